//! The fonts of a context. A snapshot holds only their files, since all else can be made again.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Layout, Style,
    atlas::{Atlas, GlyphKey, Placed},
    draw,
    layout::LayoutCache,
    typeface::Typeface,
};
use crate::{
    abi,
    bytes::Bytes,
    error::{Code, Error, Result, ensure, error},
    event::Event,
    features::{Access, Feature, Records, Scope, Services},
    frame::Expansion,
    handle::{Handle, Kind},
    os::heap,
};

const MAX_FACES: usize = 256;

/// One font of a file.
#[derive(Clone, Serialize, Deserialize)]
pub struct Face<File = Bytes> {
    pub file: File,
    pub index: u32,
    pub weight: u16,
}

pub struct Font {
    /// Its own, and then its fallbacks.
    faces: Vec<Face>,
    typeface: Typeface,
    layouts: LayoutCache,
    atlas: Atlas,
    shaped_texts: u32,
    has_warned: bool,
}

#[derive(Default)]
pub struct Fonts {
    all: Records<Font>,
    /// The atlases of a snapshot, which its queued frames have needed.
    old_textures: Vec<Handle>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct SavedFonts {
    /// Each is there once, however many fonts fall back on it.
    files: Vec<Bytes>,
    faces: Vec<(Handle, Vec<Face<usize>>)>,
    textures: Vec<Handle>,
}

/// A damaged font may pass the checks at loading, and then upset the crates that read it.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(error!(FontBroken, "its tables are damaged")))
}

impl Font {
    fn new(faces: Vec<Face>) -> Result<Self> {
        let count = faces.len();
        ensure!(
            (1..=MAX_FACES).contains(&count),
            Limit,
            "with its fallbacks it has {count} fonts, but the limit is {MAX_FACES}"
        );
        heap::check_room()?;
        let typeface = guarded(|| Typeface::new(&faces))?;
        Ok(Self {
            faces,
            typeface,
            layouts: LayoutCache::default(),
            atlas: Atlas::default(),
            shaped_texts: 0,
            has_warned: false,
        })
    }

    pub fn lay_out(&mut self, text: &str, style: Style) -> Result<Arc<Layout>> {
        self.layouts.get(text, style, || {
            self.shaped_texts = self.shaped_texts.wrapping_add(1);
            guarded(|| self.typeface.lay_out(text, style))
        })
    }

    pub(super) fn glyph(
        &mut self,
        key: GlyphKey,
        handle: Handle,
        services: &dyn Services,
    ) -> Result<Option<Placed>> {
        let mut damage = None;
        let rasterize = |max_side| match guarded(|| self.typeface.rasterize(key, max_side)) {
            Err(cause) if cause.code() == Code::FontBroken => {
                damage = Some(cause);
                Ok(None)
            }
            drawn => drawn,
        };
        let placed = self.atlas.get(key, handle, services, rasterize);
        if let Some(cause) = damage {
            self.warn(handle, services, cause);
        }
        placed
    }

    /// A damaged glyph or table costs only the text that needs it, and not the frame.
    fn warn(&mut self, handle: Handle, services: &dyn Services, cause: Error) {
        if !std::mem::replace(&mut self.has_warned, true) {
            services.raise(Event::failure(
                abi::EVENT_WARNING,
                handle,
                &services.about(handle, cause),
            ));
        }
    }

    pub fn info(&self) -> abi::FontInfo {
        let [ascent, descent, line_height] = self.typeface.metrics();
        abi::FontInfo {
            struct_size: 0,
            ascent,
            descent,
            line_height,
            shaped_texts: self.shaped_texts,
            drawn_glyphs: self.atlas.drawn_glyphs,
            atlas_bytes: self.atlas.bytes(),
        }
    }
}

impl Feature for Fonts {
    const KIND: Kind = Kind::Font;
    type Description = ();
    type Edit = ();
    type Saved = (SavedFonts,);
    type Uses<'a> = ();

    fn forget(scope: &mut Scope<'_, Self>, handle: Handle) {
        if let Some(font) = scope.host.all.remove(handle) {
            font.atlas.textures().for_each(|texture| scope.services.destroy(texture));
        }
        scope.host.old_textures.drain(..).for_each(|texture| scope.services.destroy(texture));
    }

    fn before_submit(scope: &mut Scope<'_, Self>) -> Result<()> {
        scope.host.old_textures.drain(..).for_each(|texture| scope.services.destroy(texture));
        for font in scope.host.all.0.values_mut() {
            font.layouts.count_frame();
            font.atlas.evict(scope.services);
        }
        Ok(())
    }

    fn expand(scope: &mut Scope<'_, Self>, job: &mut Expansion<'_>) -> Result<()> {
        let font = scope.host.all.get_mut(job.group())?;
        match draw::draw(font, scope.services, job) {
            Err(cause) if cause.code() == Code::FontBroken => {
                font.warn(job.group(), scope.services, cause)
            }
            drawn => drawn?,
        }
        Ok(())
    }

    fn save(scope: &mut Scope<'_, Self>) -> Result<Self::Saved> {
        let mut saved =
            SavedFonts { textures: scope.host.old_textures.clone(), ..SavedFonts::default() };
        let mut places = rustc_hash::FxHashMap::default();
        for (&handle, font) in &scope.host.all.0 {
            heap::check_room()?;
            let faces = font.faces.iter().map(|&Face { ref file, index, weight }| {
                let file = *places.entry(file.as_ptr()).or_insert_with(|| {
                    saved.files.push(file.clone());
                    saved.files.len() - 1
                });
                Face { file, index, weight }
            });
            saved.faces.push((handle, faces.collect()));
            saved.textures.extend(font.atlas.textures());
        }
        Ok((saved,))
    }

    fn restore(scope: &mut Scope<'_, Self>, (saved,): Self::Saved) -> Result<()> {
        for (handle, faces) in saved.faces {
            scope.services.check(handle, Kind::Font)?;
            let faces = faces.into_iter().map(|Face { file, index, weight }| {
                let file = saved
                    .files
                    .get(file)
                    .ok_or_else(|| error!(OutOfRange, "there is no font file {file}"))?;
                Ok(Face { file: file.clone(), index, weight })
            });
            scope.host.all.insert(handle, Font::new(faces.collect::<Result<_>>()?)?)?;
        }
        saved
            .textures
            .iter()
            .try_for_each(|&texture| scope.services.check(texture, Kind::Texture))?;
        scope.host.old_textures = saved.textures;
        Ok(())
    }
}

impl dyn Access<Fonts> + '_ {
    pub fn load(
        &self,
        label: &str,
        face: Face,
        fallbacks: impl Iterator<Item = Result<Handle>>,
    ) -> Result<Handle> {
        let mut faces = vec![face];
        for (at, fallback) in fallbacks.enumerate() {
            self.with(|scope| {
                let fallback = fallback?;
                scope.services.check(fallback, Kind::Font)?;
                let more = &scope.host.all.get(fallback)?.faces;
                ensure!(
                    faces.len() + more.len() <= MAX_FACES,
                    Limit,
                    "the fonts are over the limit of {MAX_FACES}"
                );
                faces.extend_from_slice(more);
                Ok(())
            })
            .map_err(|error| error.about(format_args!("fallbacks[{at}]")))?;
        }
        let font = Font::new(faces)?;
        self.with(|scope| {
            scope.host.all.0.try_reserve(1)?;
            let handle = scope.create(Handle::NULL, label, ())?;
            scope.host.all.insert(handle, font).map(|()| handle)
        })
    }

    pub fn with_font<R>(
        &self,
        handle: Handle,
        work: impl FnOnce(&mut Font) -> Result<R>,
    ) -> Result<R> {
        self.with(|scope| {
            work(scope.host.all.get_mut(handle)?)
                .map_err(|error| scope.services.about(handle, error))
        })
    }
}
