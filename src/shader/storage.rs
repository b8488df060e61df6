//! A shader's `buffer` blocks and images. They are matched by name, so kakan gives them their bindings.

use std::ops::Range;

use super::{
    Dialect, SamplerShape, Source, Stage, blocks::Blocks, subscripts, uniform_blocks::LAYOUT_MACRO,
};
use crate::{error::Result, pixels::Format};

/// The most buffers of a shader, and the most images.
pub const MAX_STORAGE: usize = 8;
/// On Vulkan, buffers and images are in this set, and the images' bindings follow the buffers'.
pub const STORAGE_SET: u32 = 2;
pub const FIRST_IMAGE_BINDING: u32 = MAX_STORAGE as u32;

/// The formats of images that GL 4.3, ES 3.1 and Vulkan all have, with their names in GLSL.
pub const IMAGE_FORMATS: [(&str, Format); 9] = [
    ("rgba8", Format::Rgba8),
    ("rgba16f", Format::Rgba16f),
    ("rgba32f", Format::Rgba32f),
    ("r32f", Format::R32f),
    ("r32ui", Format::R32Uint),
    ("r32i", Format::R32Int),
    ("rgba8ui", Format::Rgba8Uint),
    ("rgba16ui", Format::Rgba16Uint),
    ("rgba32ui", Format::Rgba32Uint),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StorageKind {
    /// The size is in bytes, with one element of an array that has no length. Only a compiler can tell it.
    Buffer {
        least_size: u64,
    },
    Image {
        shape: SamplerShape,
        format: Format,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StorageSlot {
    /// Of the block, or of the image.
    pub name: String,
    /// Buffers and images each count from 0.
    pub binding: u32,
    pub kind: StorageKind,
}

impl StorageSlot {
    pub fn is_image(&self) -> bool {
        matches!(self.kind, StorageKind::Image { .. })
    }

    #[cfg(feature = "vulkan")]
    pub fn vulkan_binding(&self) -> u32 {
        self.binding + if self.is_image() { FIRST_IMAGE_BINDING } else { 0 }
    }
}

/// The ranges and indices are into [`Blocks::code`].
pub(super) struct Declaration {
    /// All that comes before the name.
    head: Range<usize>,
    kind: StorageKind,
    /// A block's members, between its braces.
    pub members: Option<Range<usize>>,
}

impl Declaration {
    fn name(&self) -> usize {
        self.head.end
    }

    fn has(&self, text: &Blocks<'_>, word: &str) -> bool {
        self.head.clone().any(|at| text.word(at) == word)
    }
}

/// The shape of an image type, as far as kakan has it.
fn image_shape(word: &str) -> Option<Option<SamplerShape>> {
    let shape = ["image", "iimage", "uimage"].iter().find_map(|start| word.strip_prefix(start))?;
    match shape {
        "2D" => Some(Some(SamplerShape::Flat)),
        "2DArray" => Some(Some(SamplerShape::Array)),
        "3D" => Some(Some(SamplerShape::Volume)),
        "Cube" => Some(Some(SamplerShape::Cube)),
        "1D" | "1DArray" | "2DRect" | "2DMS" | "2DMSArray" | "CubeArray" | "Buffer" => Some(None),
        _ => None,
    }
}

/// `statement` is a global one, without its semicolon.
fn image(text: &Blocks<'_>, statement: Range<usize>) -> Result<Option<Declaration>> {
    let find = |word: &str| statement.clone().find(|&at| text.word(at) == word);
    let Some(uniform) = find("uniform") else { return Ok(None) };
    if let Some(at) = find("atomic_uint") {
        return Err(
            text.error(at, "Vulkan has no atomic_uint; use atomicAdd on a member of a buffer")
        );
    }
    let typed = (uniform..statement.end).find_map(|at| Some((at, image_shape(text.word(at))?)));
    let Some((at, shape)) = typed.filter(|&(at, _)| text.is_name(at + 1)) else { return Ok(None) };
    let name = text.word(at + 1);
    let Some(shape) = shape.filter(|_| at + 2 == statement.end) else {
        let message = format!(
            "`{name}` must be declared alone, as one image of the shape 2D, 2DArray, 3D or Cube"
        );
        return Err(text.error(at, message));
    };
    let Some(&(_, format)) = IMAGE_FORMATS.iter().find(|each| find(each.0).is_some()) else {
        let names = IMAGE_FORMATS.map(|each| each.0).join(", ");
        return Err(text.error(
            at,
            format!("the layout of `{name}` must spell out one of the formats {names}"),
        ));
    };
    Ok(Some(Declaration {
        head: statement.start..at + 1,
        kind: StorageKind::Image { shape, format },
        members: None,
    }))
}

fn declarations(text: &Blocks<'_>) -> Result<Vec<Declaration>> {
    let mut found = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    let mut opened = 0;
    for at in 0..text.code.len() {
        match (text.word(at), depth) {
            (";", 0) => found.extend(image(text, start..at)?),
            ("{", 0) => opened = at,
            // A function has a bracket before its brace.
            ("}", 1)
                if text.is_name(opened.wrapping_sub(1))
                    && (start..opened - 1).any(|at| text.word(at) == "buffer") =>
            {
                if text.word(at + 2) == "[" {
                    let message = format!(
                        "block `{}` is an array; put the array inside it",
                        text.word(opened - 1)
                    );
                    return Err(text.error(at, message));
                }
                let kind = StorageKind::Buffer { least_size: 0 };
                found.push(Declaration {
                    head: start..opened - 1,
                    kind,
                    members: Some(opened + 1..at),
                });
            }
            _ => {}
        }
        depth += i32::from(text.word(at) == "{") - i32::from(text.word(at) == "}");
        if depth == 0 && matches!(text.word(at), ";" | "}") {
            start = at + 1;
        }
    }
    Ok(found)
}

/// ES lets most images be only read or only written, and wants that said.
fn es_access(text: &Blocks<'_>, declaration: &Declaration, format: Format) -> &'static str {
    let name = text.word(declaration.name());
    let is_given_to = |function: &str| {
        (2..text.code.len()).any(|at| (text.word(at - 2), text.word(at)) == (function, name))
    };
    let is_stated = ["readonly", "writeonly"].iter().any(|word| declaration.has(text, word));
    match (is_given_to("imageLoad"), is_given_to("imageStore")) {
        _ if is_stated || format.channels() == 1 => "",
        (true, false) => "readonly",
        (false, _) => "writeonly",
        (true, true) => "",
    }
}

impl Source {
    /// Whether a stage may declare storage. Most sources need not be cut into tokens for that.
    fn mentions_storage(&self, stage: Stage) -> bool {
        ["buffer", "image", "atomic_uint"].iter().any(|word| self.text(stage).contains(word))
    }

    /// All the buffers and images that it declares, also under an `#if`.
    pub fn storage(&self) -> Result<Vec<StorageSlot>> {
        let mut slots: Vec<StorageSlot> = Vec::new();
        for stage in [Stage::Vertex, Stage::Fragment]
            .into_iter()
            .filter(|&stage| self.mentions_storage(stage))
        {
            let text = Blocks::new(self.text(stage), stage);
            for declaration in declarations(&text)? {
                let at = declaration.name();
                let name = text.word(at);
                let mut slot =
                    StorageSlot { name: name.into(), binding: 0, kind: declaration.kind };
                slot.binding =
                    slots.iter().filter(|known| known.is_image() == slot.is_image()).count() as u32;
                let message = match slots.iter().find(|known| known.name == name) {
                    Some(known) if known.kind == slot.kind => continue,
                    Some(_) => format!("`{name}` has another type or format elsewhere"),
                    None if slot.is_image() && !self.is_compute => {
                        format!(
                            "only a compute shader can have the image `{name}`; a draw can sample its texture"
                        )
                    }
                    None if slot.binding as usize == MAX_STORAGE => {
                        format!(
                            "`{name}` is over the limit of {MAX_STORAGE} buffers and {MAX_STORAGE} images"
                        )
                    }
                    None => {
                        slots.push(slot);
                        continue;
                    }
                };
                return Err(text.error(at, message));
            }
        }
        Ok(slots)
    }

    /// Those of [`Source::storage`], less the buffers whose members no stage names. A GL driver cannot be asked
    /// for that: Mesa says that no stage refers to a block of which only an array without a length is used.
    #[cfg(feature = "gl")]
    pub fn named_storage(&self) -> Result<Vec<StorageSlot>> {
        let mut named = Vec::new();
        for stage in [Stage::Vertex, Stage::Fragment]
            .into_iter()
            .filter(|&stage| self.mentions_storage(stage))
        {
            let text = Blocks::new(self.text(stage), stage);
            let mut mentions = rustc_hash::FxHashMap::<&str, usize>::default();
            text.tokens.iter().for_each(|token| *mentions.entry(token.text).or_default() += 1);
            for declaration in declarations(&text)? {
                let roots = subscripts::roots(&text, std::slice::from_ref(&declaration));
                if roots.iter().any(|root| mentions[root] > 1) {
                    named.push(text.word(declaration.name()));
                }
            }
        }
        let mut slots = self.storage()?;
        slots.retain(|slot| slot.is_image() || named.contains(&slot.name.as_str()));
        Ok(slots)
    }

    /// The stage with kakan's bindings, and with the subscripts of its buffers kept in bounds. Lines stay in place.
    /// `slots` are those of [`Source::storage`].
    pub(super) fn with_bindings(
        &self,
        stage: Stage,
        slots: &[StorageSlot],
        dialect: Dialect,
    ) -> Result<String> {
        let mut text = Blocks::new(self.text(stage), stage);
        let all = declarations(&text)?;
        subscripts::keep_in_bounds(&mut text, &all)?;
        // The rewrite that follows would remove the size of a group, and the layouts of members.
        let mut depth = 0;
        for at in 0..text.code.len() {
            depth += i32::from(text.word(at) == "{") - i32::from(text.word(at) == "}");
            if text.word(at) == "layout"
                && (depth > 0 || text.word(at + 2).starts_with("local_size_"))
            {
                *text.text_mut(at) = LAYOUT_MACRO.into();
            }
        }

        let mut access_of_images = [None; MAX_STORAGE];
        for declaration in &all {
            let Some(slot) = slots.iter().find(|slot| slot.name == text.word(declaration.name()))
            else {
                continue;
            };
            let has = |word: &str| declaration.has(&text, word);
            let (own, qualifiers) = match slot.kind {
                StorageKind::Buffer { .. } => {
                    let packing = if has("std140") { "std140" } else { "std430" };
                    let order = if has("row_major") { ", row_major" } else { "" };
                    // No device need let a draw write, and the planner takes it for a reader.
                    let access = if self.is_compute || has("readonly") { "" } else { "readonly" };
                    (format!("{packing}{order}"), access.into())
                }
                StorageKind::Image { format, .. } => {
                    let name = IMAGE_FORMATS
                        .iter()
                        .find(|each| each.1 == format)
                        .map_or("", |each| each.0);
                    let access = &mut access_of_images[slot.binding as usize];
                    let access = if dialect.is_es() {
                        *access.get_or_insert_with(|| es_access(&text, declaration, format))
                    } else {
                        ""
                    };
                    (name.to_owned(), access.to_owned())
                }
            };
            let binding = match dialect {
                Dialect::Vulkan if slot.is_image() => {
                    format!("set = {STORAGE_SET}, binding = {}", FIRST_IMAGE_BINDING + slot.binding)
                }
                Dialect::Vulkan => format!("set = {STORAGE_SET}, binding = {}", slot.binding),
                _ => format!("binding = {}", slot.binding),
            };
            if slot.is_image() && !["lowp", "mediump", "highp"].into_iter().any(has) {
                text.text_mut(declaration.name() - 1).to_mut().insert_str(0, "highp ");
            }
            for layout in text.layouts(declaration.head.clone()) {
                text.erase(layout);
            }
            let layout = format!("{LAYOUT_MACRO}({binding}, {own}) {qualifiers} ");
            text.text_mut(declaration.head.start).to_mut().insert_str(0, &layout);
        }
        Ok(text.texts.concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bound(text: &'static str, dialect: Dialect) -> Result<String> {
        let source = Source::built_in_compute(text);
        let bound = source.with_bindings(Stage::Vertex, &source.storage()?, dialect)?;
        assert_eq!(bound.lines().count(), text.lines().count());
        Ok(bound.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn bindings_go_by_the_order_of_names() {
        let text = "layout(binding = 5,\nstd140) buffer A { int a; };\nuniform layout(r32f, binding = 3) image3D i;\n\
                    buffer restrict B { int b; } named;";
        assert_eq!(
            bound(text, Dialect::Vulkan).unwrap(),
            "KAKAN_LAYOUT(set = 2, binding = 0, std140) buffer A { int a; }; \
             KAKAN_LAYOUT(set = 2, binding = 8, r32f) uniform highp image3D i; \
             KAKAN_LAYOUT(set = 2, binding = 1, std430) buffer restrict B { int b; } named;"
        );
    }

    #[test]
    fn every_subscript_of_a_buffer_is_kept_in_bounds() {
        let text = "buffer A { S all[]; };\n#define FIRST all[0]\n\
                    void f(float all[2]) { other.all[1]; return all[all[i].n].m[2]; }";
        let bound = bound(text, Dialect::Glsl330).unwrap();
        assert!(
            bound.contains("{ S all[]; }; #define FIRST all[kakan_within((0), all.length())] void"),
            "{bound}"
        );
        assert!(
            bound.ends_with(
                "void f(float all[2]) { other.all[1]; return all[kakan_within((all[kakan_within((i), all.length())].n), \
                 all.length())].m[kakan_within((2), all[0].m.length())]; }"
            ),
            "{bound}"
        );
    }

    #[test]
    fn what_no_device_need_have_is_refused_at_its_line() {
        for (text, words) in [
            ("\nwriteonly uniform image2D a;", "line 2: the layout of `a` must spell out"),
            ("layout(r32f) uniform image1D a;", "`a` must be declared alone"),
            ("layout(r32f) uniform image2D a[2];", "`a` must be declared alone"),
            ("buffer A { int a; } many[2];", "block `A` is an array"),
            ("layout(binding = 0) uniform atomic_uint a;", "use atomicAdd"),
        ] {
            let error = bound(text, Dialect::Vulkan).unwrap_err();
            assert!(error.message().contains(words), "{error}");
        }
    }

    #[test]
    fn an_old_shader_may_use_the_words_as_names() {
        let text =
            "uniform sampler2D image2D, buffer; float buffer2(float buffer) { return buffer; }";
        assert_eq!(Source::built_in(text, "").storage().unwrap(), []);
    }
}
