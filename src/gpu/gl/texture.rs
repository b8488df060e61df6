//! Textures and their pixels.

use std::{borrow::Cow, num::NonZeroU32};

use glow::{CompressedPixelUnpackData as Blocks, HasContext, PixelUnpackData as Pixels};

use super::{
    Gl, failure, features::Functions, formats, framebuffer::Attached, host::Part, sampling,
};
use crate::{
    abi::Rect,
    error::{Code, Result, ensure, error},
    fallible::{try_to_vec, zeroed},
    frame::{Attachment, Clear, Colors},
    gpu::flip_rows,
    pixels::integers::clear_value,
    resources::{
        BackendKind, Format, Level, Native, Sampling, TextureId, TextureKind, TextureShape,
    },
};

pub struct Texture {
    pub shape: TextureShape,
    /// `None` for depth that cannot be sampled.
    pub raw: Option<glow::Texture>,
    /// What passes draw into instead, if there are several samples or there is no `raw`.
    pub storage: Option<glow::Renderbuffer>,
    is_borrowed: bool,
    /// Whether `raw` is a multisampled texture, as only a copy made for reading samples is.
    pub is_multisampled: bool,
    /// Whether `raw` is left for the next backend.
    pub is_kept: bool,
    /// The texture's own parameters now, if they are known. They count only without sampler objects.
    pub sampling: Option<Sampling>,
    /// As in `StateCache`.
    pub has_fine_depth: Option<bool>,
}

impl Texture {
    fn new(shape: TextureShape, borrowed: Option<glow::Texture>) -> Self {
        Self {
            shape,
            raw: borrowed,
            storage: None,
            is_borrowed: borrowed.is_some(),
            is_multisampled: false,
            is_kept: false,
            sampling: None,
            has_fine_depth: None,
        }
    }

    pub fn of_samples(shape: TextureShape, raw: glow::Texture) -> Self {
        let shape = TextureShape { is_bottom_up: false, ..shape };
        Self { raw: Some(raw), is_multisampled: true, ..Self::new(shape, None) }
    }

    pub fn bytes(&self) -> u64 {
        let copies = u64::from(self.raw.is_some() && !self.is_borrowed)
            + self.storage.map_or(0, |_| self.shape.samples.into());
        self.shape.layout().bytes() * copies
    }
}

pub fn target(kind: TextureKind) -> u32 {
    match kind {
        TextureKind::Flat => glow::TEXTURE_2D,
        TextureKind::Cube => glow::TEXTURE_CUBE_MAP,
        TextureKind::Array => glow::TEXTURE_2D_ARRAY,
        TextureKind::Volume => glow::TEXTURE_3D,
    }
}

/// Whether GL's calls take a layer of this kind as a third coordinate.
pub fn is_layered(kind: TextureKind) -> bool {
    matches!(kind, TextureKind::Array | TextureKind::Volume)
}

/// The target that `glTexImage` takes for one layer, which for a cube is that of the face.
pub fn image_target(kind: TextureKind, layer: u32) -> u32 {
    if kind == TextureKind::Cube { glow::TEXTURE_CUBE_MAP_POSITIVE_X + layer } else { target(kind) }
}

/// `area` in GL's own rows, in a picture of this height.
pub fn to_gl_rect(area: Rect, height: u32, is_bottom_up: bool) -> Rect {
    if is_bottom_up {
        Rect { y: height as i32 - area.y - area.height as i32, ..area }
    } else {
        area
    }
}

/// Gives storage to each mip and layer. A compressed texture is filled with zeros.
///
/// # Safety
/// The context is current and has the format, and the texture is bound to the active unit.
unsafe fn allocate_mips(gl: &Functions, shape: &TextureShape) -> Result<()> {
    let TextureShape { format, kind, layers, mips, size, .. } = *shape;
    let held = if shape.has_srgb_view { format.with_srgb(true) } else { format };
    let formats::GlFormat { internal, external, kind: data_type } = formats::names(gl, held);
    if shape.is_storage {
        let [mips, width, height, depth] = [mips, size.0, size.1, layers].map(|each| each as i32);
        // SAFETY: the caller's contract. ES makes images only of immutable textures.
        unsafe {
            match kind {
                // It is one that an earlier backend has kept.
                _ if gl.get_tex_parameter_i32(target(kind), glow::TEXTURE_IMMUTABLE_FORMAT)
                    != 0 => {}
                TextureKind::Flat | TextureKind::Cube => {
                    gl.tex_storage_2d(target(kind), mips, internal, width, height)
                }
                _ => gl.tex_storage_3d(target(kind), mips, internal, width, height, depth),
            }
        }
        return Ok(());
    }
    let layout = shape.layout();
    let layers_per_call = if is_layered(kind) { layers } else { 1 };
    let mut zeros: Vec<u8> = Vec::new();
    if format.is_compressed() {
        zeros = zeroed(format.bytes(size) * u64::from(layers_per_call))?;
    }
    let calls = layers / layers_per_call;
    for (mip, layer) in (0..mips).flat_map(|mip| (0..calls).map(move |layer| (mip, layer))) {
        let target = image_target(kind, layer);
        let (w, h) = layout.mip_size(mip);
        let depth = layout.mip_layers(mip).min(layers_per_call);
        let bytes = layout.range(mip, 0).len() * depth as usize;
        let [mip, internal, w, h, d, length] =
            [mip, internal, w, h, depth, bytes as u32].map(|each| each as i32);
        let none = Pixels::Slice(None);
        // SAFETY: the caller's promise, and the zeros are as many as the mip has.
        unsafe {
            match (is_layered(kind), format.is_compressed()) {
                (true, true) => {
                    let zeros = &zeros[..bytes];
                    gl.compressed_tex_image_3d(target, mip, internal, w, h, d, 0, length, zeros)
                }
                (true, false) => {
                    gl.tex_image_3d(target, mip, internal, w, h, d, 0, external, data_type, none)
                }
                (_, true) => {
                    let zeros = &zeros[..bytes];
                    gl.compressed_tex_image_2d(target, mip, internal, w, h, 0, length, zeros)
                }
                (_, false) => {
                    gl.tex_image_2d(target, mip, internal, w, h, 0, external, data_type, none)
                }
            }
        }
    }
    Ok(())
}

impl Gl {
    pub(super) fn add_texture(&mut self, shape: TextureShape) -> Result<TextureId> {
        if shape.kind == TextureKind::Cube {
            let side = shape.size.0;
            let most = self.gl.number(glow::MAX_CUBE_MAP_TEXTURE_SIZE);
            ensure!(
                side <= most,
                Limit,
                "a cube's side of {side} is over this device's limit of {most}"
            );
        }
        self.report_earlier_error();
        self.textures.reserve()?;
        let id = TextureId(self.textures.insert(Texture::new(shape, None)));
        let mut made = self.allocate(id);
        if made.is_ok() && shape.starts_clear() {
            made = self.clear_texture(id);
        }
        self.counters.gpu_bytes += self.textures[id.0].bytes();
        made.inspect_err(|_| self.remove_texture(id))?;
        Ok(id)
    }

    fn allocate(&mut self, id: TextureId) -> Result<()> {
        let gl = &self.gl;
        let texture = &mut self.textures[id.0];
        let TextureShape { format, kind, mips, samples, size, .. } = texture.shape;
        // SAFETY: the context is current, and has the format.
        unsafe {
            if !format.is_depth() || (samples == 1 && self.capabilities.formats.sampled.has(format))
            {
                let raw = match self.reused_name.take() {
                    Some(name) => name,
                    None => gl.create_texture().map_err(failure)?,
                };
                texture.raw = Some(raw);
                self.bound.edit_texture(gl, 0, kind, raw);
                texture.sampling = Some(sampling::set_initial_parameters(gl, &texture.shape));
                if gl.features.tier != BackendKind::Gles2 {
                    gl.tex_parameter_i32(target(kind), glow::TEXTURE_MAX_LEVEL, mips as i32 - 1);
                }
                self.bound.save(gl, Part::Pixels);
                allocate_mips(gl, &texture.shape)?;
            }
            if texture.raw.is_none() || samples > 1 {
                let internal = formats::storage(gl, format);
                let width = size.0 as i32;
                let height = size.1 as i32;
                texture.storage = Some(gl.create_renderbuffer().map_err(failure)?);
                self.bound.save(gl, Part::Renderbuffer);
                gl.bind_renderbuffer(glow::RENDERBUFFER, texture.storage);
                match samples {
                    1 => gl.renderbuffer_storage(glow::RENDERBUFFER, internal, width, height),
                    _ => gl.renderbuffer_storage_multisample(
                        glow::RENDERBUFFER,
                        samples as i32,
                        internal,
                        width,
                        height,
                    ),
                }
            }
        }
        // A driver may refuse more samples than this format can have, or blocks that do not fill the picture.
        gl.take_error().map_err(|error| match error.code() {
            Code::Driver => error!(
                Unsupported,
                "this device refuses {}x{} of {format}, where samples is {samples}: {}",
                size.0,
                size.1,
                error.message()
            ),
            _ => error,
        })
    }

    fn clear_texture(&mut self, id: TextureId) -> Result<()> {
        let shape = self.textures[id.0].shape;
        let is_depth = shape.format.is_depth();
        let clear = Clear {
            color: (!is_depth).then_some([0.0; 4]),
            depth: is_depth.then_some(1.0),
            stencil: is_depth,
        };
        let attached = if is_depth { Attached::depth_only } else { Attached::color_only };
        let layers = (0..shape.layers)
            .map(|layer| attached(Attachment { texture: id, level: Level { mip: 0, layer } }));
        let resolved = (!is_depth && shape.samples > 1).then_some(Attached::Plain(id.into()));
        for attached in layers.chain(resolved) {
            match self.bind_framebuffer(attached) {
                // ES 2.0 need not draw to depth alone. A target that clears it still works.
                Err(error) if is_depth && error.code() == Code::Unsupported => continue,
                bound => bound?,
            };
            self.clear_bound([Some(id.into()), None, None, None], clear);
        }
        Ok(())
    }

    /// Clears the framebuffer that is bound, whose colours these are. `glClear` is undefined for integers, so
    /// with any of those each colour is cleared by itself.
    pub(super) fn clear_bound(&mut self, colors: Colors, mut clear: Clear) {
        let gl = &self.gl;
        let formats =
            colors.iter().flatten().map(|color| self.textures[color.texture.0].shape.format);
        // SAFETY: the context is current, and one that has integers has these calls.
        unsafe {
            if let Some(color) = clear.color.take_if(|_| formats.clone().any(Format::is_integer)) {
                self.bound.color_mask(gl, 0);
                self.bound.scissor(gl, None);
                for (index, format) in (0..).zip(formats) {
                    let bits = || clear_value(color, format);
                    match format {
                        Format::R32Int => gl.clear_buffer_i32_slice(
                            glow::COLOR,
                            index,
                            &bits().map(u32::cast_signed),
                        ),
                        _ if format.is_integer() => {
                            gl.clear_buffer_u32_slice(glow::COLOR, index, &bits())
                        }
                        _ => gl.clear_buffer_f32_slice(glow::COLOR, index, &color),
                    }
                }
            }
            self.bound.clear(gl, clear);
        }
    }

    pub(super) fn borrow_texture(
        &mut self,
        shape: TextureShape,
        Native { handle, .. }: Native,
    ) -> Result<TextureId> {
        self.report_earlier_error();
        self.textures.reserve()?;
        let raw = u32::try_from(handle).ok().and_then(NonZeroU32::new).map(glow::NativeTexture);
        // SAFETY: the context is current.
        let raw = raw.filter(|&raw| unsafe { self.gl.is_texture(raw) });
        if let Some(raw) = raw {
            // SAFETY: the context is current. Binding a texture of another kind only sets an error.
            unsafe { self.bound.edit_texture(&self.gl, 0, TextureKind::Flat, raw) };
        }
        self.bound.forget_objects();
        ensure!(
            raw.is_some() && self.gl.take_error().is_ok(),
            InvalidValue,
            "native is {handle}, which is no 2D texture of the host's context"
        );
        Ok(TextureId(self.textures.insert(Texture::new(shape, raw))))
    }

    pub(super) fn update_texture(
        &mut self,
        id: TextureId,
        Level { mip, layer }: Level,
        area: Rect,
        pixels: &[u8],
    ) -> Result<()> {
        let Texture { shape, raw: Some(raw), .. } = self.textures[id.0] else { return Ok(()) };
        let Rect { x, y, width, height } = to_gl_rect(area, shape.size.1, shape.is_bottom_up);
        let gl = &self.gl;
        let kind = shape.kind;
        let mut rows = Cow::Borrowed(pixels);
        if shape.is_bottom_up {
            rows = Cow::Owned(try_to_vec(pixels)?);
            flip_rows(rows.to_mut(), height);
        }
        let formats::GlFormat { internal, external, kind: data_type } =
            formats::names(gl, shape.format);
        let target = image_target(kind, layer);
        let [mip, z, w, h] = [mip, layer, width, height].map(|each| each as i32);
        let blocks = Blocks::Slice(pixels);
        let rows = Pixels::Slice(Some(&rows));
        // SAFETY: the context is current, the area lies inside, and `pixels` are as many as it has.
        unsafe {
            self.bound.save(gl, Part::Pixels);
            self.bound.edit_texture(gl, 0, kind, raw);
            match (is_layered(kind), shape.format.is_compressed()) {
                (true, true) => {
                    gl.compressed_tex_sub_image_3d(target, mip, x, y, z, w, h, 1, internal, blocks)
                }
                (true, false) => {
                    gl.tex_sub_image_3d(target, mip, x, y, z, w, h, 1, external, data_type, rows)
                }
                (_, true) => {
                    gl.compressed_tex_sub_image_2d(target, mip, x, y, w, h, internal, blocks)
                }
                (_, false) => {
                    gl.tex_sub_image_2d(target, mip, x, y, w, h, external, data_type, rows)
                }
            }
        }
        self.counters.uploaded_bytes += pixels.len() as u64;
        Ok(())
    }

    pub(super) fn build_mips(&mut self, id: TextureId) {
        let Texture { shape, raw: Some(raw), .. } = self.textures[id.0] else { return };
        let gl = &self.gl;
        // SAFETY: the context is current, and can generate mips in this format.
        unsafe {
            // Some drivers draw the mips, with the state that they find.
            self.bound.save(gl, Part::Drawing);
            self.bound.edit_texture(gl, 0, shape.kind, raw);
            // Old drivers of ATI's do nothing unless the fixed functions would use the texture.
            let enables = gl.features.is_compatibility
                && shape.kind == TextureKind::Flat
                && !gl.is_enabled(glow::TEXTURE_2D);
            if enables {
                gl.enable(glow::TEXTURE_2D);
            }
            let decode = |mode: u32| {
                if shape.has_srgb_view {
                    gl.tex_parameter_i32(
                        target(shape.kind),
                        sampling::TEXTURE_SRGB_DECODE,
                        mode as i32,
                    );
                }
            };
            decode(sampling::DECODE);
            gl.generate_mipmap(target(shape.kind));
            decode(sampling::SKIP_DECODE);
            if enables {
                gl.disable(glow::TEXTURE_2D);
            }
        }
    }

    pub(super) fn remove_texture(&mut self, id: TextureId) {
        self.restore_host_parameters();
        self.forget_framebuffers(id);
        let gl = &self.gl;
        let texture = self.textures.remove(id.0);
        self.counters.gpu_bytes -= texture.bytes();
        // SAFETY: the context is current. GL keeps what draws still use.
        unsafe {
            if let Some(storage) = texture.storage {
                gl.delete_renderbuffer(storage);
            }
            if let Some(raw) = texture.raw
                && !texture.is_borrowed
                && !texture.is_kept
            {
                if let Some(host) = &mut self.bound.host {
                    host.forget_texture(raw.0.get());
                }
                gl.delete_texture(raw);
            }
        }
        self.bound.forget_objects();
    }
}
