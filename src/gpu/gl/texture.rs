//! Textures, their sampling, and the framebuffers that they are attached to.

use std::{borrow::Cow, num::NonZeroU32};

use glow::HasContext;

use super::{Gl, failure, features::Functions};
use crate::{
    abi::Rect,
    error::{Code, Result, ensure, error},
    resources::{
        BackendKind, Filter, Format, Native, PIXEL_BYTES, Sampling, TextureId, TextureShape, Wrap,
    },
};

const PARAMETERS: [u32; 4] = [
    glow::TEXTURE_MIN_FILTER,
    glow::TEXTURE_MAG_FILTER,
    glow::TEXTURE_WRAP_S,
    glow::TEXTURE_WRAP_T,
];
const DEFAULT: Sampling = Sampling { filter: Filter::Linear, wrap: [Wrap::Clamp; 2] };

pub struct Texture {
    pub shape: TextureShape,
    /// `None` for depth.
    pub raw: Option<glow::Texture>,
    /// What passes draw into, for depth and for a colour of several samples.
    storage: Option<glow::Renderbuffer>,
    is_borrowed: bool,
    /// Whether `raw` is left for the next backend.
    pub is_kept: bool,
    /// Without sampler objects: its parameters now, if they are known.
    sampling: Option<Sampling>,
}

impl Texture {
    fn bytes(&self) -> u64 {
        let layers = u64::from(self.raw.is_some() && !self.is_borrowed)
            + self.storage.map_or(0, |_| self.shape.samples.into());
        self.shape.bytes() as u64 * layers
    }
}

/// What a framebuffer has attached.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Attached {
    /// What a pass draws into: the colour and the depth.
    Drawn([Option<TextureId>; 2]),
    /// The texture that is sampled.
    Plain(TextureId),
}

fn parameters(sampling: Sampling) -> [i32; 4] {
    let filter = if sampling.filter == Filter::Linear { glow::LINEAR } else { glow::NEAREST };
    let [s, t] = sampling.wrap.map(|wrap| match wrap {
        Wrap::Clamp => glow::CLAMP_TO_EDGE,
        Wrap::Repeat => glow::REPEAT,
        Wrap::Mirror => glow::MIRRORED_REPEAT,
    });
    [filter, filter, s, t].map(|value| value as i32)
}

/// # Safety
/// The context is current, and the texture is bound to the active unit.
unsafe fn set_parameters(gl: &Functions, values: [i32; 4]) {
    // SAFETY: the caller's promise.
    PARAMETERS
        .into_iter()
        .zip(values)
        .for_each(|(name, value)| unsafe { gl.tex_parameter_i32(glow::TEXTURE_2D, name, value) });
}

/// The internal format, and the format of the pixels. In ES 2.0 they must be the same.
fn formats(gl: &Functions, format: Format) -> (u32, u32) {
    match (gl.features.tier == BackendKind::Gles2, format == Format::Rgba8Srgb) {
        (true, true) => (glow::SRGB_ALPHA, glow::SRGB_ALPHA),
        (true, false) => (glow::RGBA, glow::RGBA),
        (false, true) => (glow::SRGB8_ALPHA8, glow::RGBA),
        (false, false) => (glow::RGBA8, glow::RGBA),
    }
}

/// `area` in GL's own rows, in a picture of this height.
pub fn in_gl(area: Rect, height: u32, is_bottom_up: bool) -> Rect {
    if is_bottom_up {
        Rect { y: height as i32 - area.y - area.height as i32, ..area }
    } else {
        area
    }
}

fn rows_in_gl(pixels: &[u8], width: u32, is_bottom_up: bool) -> Cow<'_, [u8]> {
    if is_bottom_up {
        pixels.rchunks(width as usize * PIXEL_BYTES).flatten().copied().collect()
    } else {
        pixels.into()
    }
}

impl Gl {
    pub(super) fn add_texture(
        &mut self,
        shape: TextureShape,
        pixels: Option<&[u8]>,
    ) -> Result<TextureId> {
        let id = TextureId(self.textures.insert(Texture {
            shape,
            raw: None,
            storage: None,
            is_borrowed: false,
            is_kept: false,
            sampling: Some(DEFAULT),
        }));
        let filled = self.allocate(id, pixels);
        self.counters.gpu_bytes += self.textures[id.0].bytes();
        filled.map(|()| id).inspect_err(|_| self.remove_texture(id))
    }

    fn allocate(&mut self, id: TextureId, pixels: Option<&[u8]>) -> Result<()> {
        let (gl, texture) = (&self.gl, &mut self.textures[id.0]);
        let TextureShape { size, format, samples, is_bottom_up, .. } = texture.shape;
        let ((width, height), (internal, external), is_depth) =
            ((size.0 as i32, size.1 as i32), formats(gl, format), format == Format::Depth);
        // SAFETY: the context is current, and `pixels` are as many as the texture has.
        unsafe {
            if !is_depth {
                self.bound.edit_texture(
                    gl,
                    0,
                    *texture.raw.insert(
                        self.reused_name
                            .take()
                            .map_or_else(|| gl.create_texture(), Ok)
                            .map_err(failure)?,
                    ),
                );
                set_parameters(gl, parameters(DEFAULT));
                let rows = pixels.map(|pixels| rows_in_gl(pixels, size.0, is_bottom_up));
                let rows = glow::PixelUnpackData::Slice(rows.as_deref());
                gl.tex_image_2d(
                    glow::TEXTURE_2D,
                    0,
                    internal as i32,
                    width,
                    height,
                    0,
                    external,
                    glow::UNSIGNED_BYTE,
                    rows,
                );
                self.counters.uploaded_bytes += pixels.map_or(0, |pixels| pixels.len() as u64);
            }
            if is_depth || samples > 1 {
                let internal = if is_depth { gl.features.depth_format } else { internal };
                gl.bind_renderbuffer(
                    glow::RENDERBUFFER,
                    Some(*texture.storage.insert(gl.create_renderbuffer().map_err(failure)?)),
                );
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
            gl.take_error()?;
            let (has_storage, has_texture) =
                (texture.storage.is_some(), !is_depth && pixels.is_none());
            let drawn = Attached::Drawn(if is_depth { [None, Some(id)] } else { [Some(id), None] });
            for attached in
                [has_storage.then_some(drawn), has_texture.then_some(Attached::Plain(id))]
                    .into_iter()
                    .flatten()
            {
                match self.bind_framebuffer(attached) {
                    // ES 2.0 need not draw to depth alone. A target that clears it still works.
                    Err(error) if is_depth && error.code() == Code::Unsupported => continue,
                    bound => bound?,
                };
                self.bound.clear(
                    &self.gl,
                    (!is_depth).then_some([0.0; 4]),
                    is_depth.then_some(1.0),
                );
            }
        }
        Ok(())
    }

    pub(super) fn borrow_texture(
        &mut self,
        shape: TextureShape,
        Native { handle, .. }: Native,
    ) -> Result<TextureId> {
        let raw = u32::try_from(handle).ok().and_then(NonZeroU32::new).map(glow::NativeTexture);
        // SAFETY: the context is current.
        let raw = raw.filter(|&raw| unsafe { self.gl.is_texture(raw) });
        // SAFETY: likewise. Binding a texture of another kind is an error, and no more.
        raw.into_iter().for_each(|raw| unsafe { self.bound.edit_texture(&self.gl, 0, raw) });
        self.bound.forget_objects();
        ensure!(
            raw.is_some() && self.gl.take_error().is_ok(),
            InvalidValue,
            "native is {handle}, which is no 2D texture of the host's context"
        );
        Ok(TextureId(self.textures.insert(Texture {
            shape,
            raw,
            storage: None,
            is_borrowed: true,
            is_kept: false,
            sampling: None,
        })))
    }

    pub(super) fn update_texture(&mut self, id: TextureId, area: Rect, pixels: &[u8]) {
        let Texture { shape, raw: Some(raw), .. } = self.textures[id.0] else { return };
        let Rect { x, y, width, height } = in_gl(area, shape.size.1, shape.is_bottom_up);
        let (rows, format) =
            (rows_in_gl(pixels, width, shape.is_bottom_up), formats(&self.gl, shape.format).1);
        // SAFETY: the context is current, the area lies inside, and `pixels` are as many as it has.
        unsafe {
            self.bound.edit_texture(&self.gl, 0, raw);
            let rows = glow::PixelUnpackData::Slice(Some(&rows));
            self.gl.tex_sub_image_2d(
                glow::TEXTURE_2D,
                0,
                x,
                y,
                width as i32,
                height as i32,
                format,
                glow::UNSIGNED_BYTE,
                rows,
            );
        }
        self.counters.uploaded_bytes += pixels.len() as u64;
    }

    pub(super) fn remove_texture(&mut self, id: TextureId) {
        self.return_parameters();
        let (gl, texture) = (&self.gl, self.textures.remove(id.0));
        self.counters.gpu_bytes -= texture.bytes();
        let has_it = |attached: &Attached| matches!(attached, Attached::Drawn(ids) if ids.contains(&Some(id)));
        let mut framebuffers: Vec<_> =
            self.framebuffers.remove(&Attached::Plain(id)).into_iter().collect();
        if texture.shape.is_target {
            framebuffers.extend(
                self.framebuffers.extract_if(|attached, _| has_it(attached)).map(|each| each.1),
            );
        }
        // SAFETY: the context is current. GL keeps what draws still use.
        unsafe {
            framebuffers.into_iter().for_each(|framebuffer| gl.delete_framebuffer(framebuffer));
            texture.storage.into_iter().for_each(|storage| gl.delete_renderbuffer(storage));
            if let Some(raw) = texture.raw.filter(|_| !texture.is_borrowed && !texture.is_kept) {
                self.saved.iter_mut().for_each(|saved| saved.forget_texture(raw.0.get()));
                gl.delete_texture(raw);
            }
        }
        self.bound.forget_objects();
    }

    /// Binds a framebuffer with these attachments, made once. Only drawing encodes sRGB.
    pub(super) fn bind_framebuffer(&mut self, attached: Attached) -> Result<glow::Framebuffer> {
        let (gl, texture) = (&self.gl, |id: Option<TextureId>| id.map(|id| &self.textures[id.0]));
        let (color, depth, is_drawn) = match attached {
            Attached::Drawn([color, depth]) => (texture(color), texture(depth), true),
            Attached::Plain(id) => (texture(Some(id)), None, false),
        };
        let is_srgb =
            is_drawn && color.is_some_and(|color| color.shape.format == Format::Rgba8Srgb);
        // SAFETY: the context is current, and the attachments are alive.
        unsafe {
            if let Some(&known) = self.framebuffers.get(&attached) {
                self.bound.framebuffer(gl, Some(known), is_srgb);
                return Ok(known);
            }
            let made = gl.create_framebuffer().map_err(failure)?;
            self.bound.framebuffer(gl, Some(made), is_srgb);
            let attach = |place: u32, storage: Option<glow::Renderbuffer>| {
                gl.framebuffer_renderbuffer(glow::FRAMEBUFFER, place, glow::RENDERBUFFER, storage)
            };
            depth.into_iter().for_each(|depth| attach(glow::DEPTH_ATTACHMENT, depth.storage));
            match color {
                Some(Texture { storage: storage @ Some(_), .. }) if is_drawn => {
                    attach(glow::COLOR_ATTACHMENT0, *storage)
                }
                Some(color) => gl.framebuffer_texture_2d(
                    glow::FRAMEBUFFER,
                    glow::COLOR_ATTACHMENT0,
                    glow::TEXTURE_2D,
                    color.raw,
                    0,
                ),
                None if gl.features.is_es => {}
                None => {
                    gl.draw_buffer(glow::NONE);
                    gl.read_buffer(glow::NONE);
                }
            }
            let status = gl.check_framebuffer_status(glow::FRAMEBUFFER);
            if status != glow::FRAMEBUFFER_COMPLETE {
                gl.delete_framebuffer(made);
                self.bound.forget_objects();
                return Err(error!(
                    Unsupported,
                    "GL cannot draw into these textures: the framebuffer's status is {status:#06x}"
                ));
            }
            self.framebuffers.insert(attached, made);
            Ok(made)
        }
    }

    pub(super) fn copy_texture(&mut self, from: TextureId, to: TextureId) -> Result<()> {
        self.bind_framebuffer(Attached::Plain(from))?;
        let Texture { shape: TextureShape { size, .. }, raw: Some(raw), .. } = self.textures[to.0]
        else {
            return Ok(());
        };
        // SAFETY: the context is current, and the textures are of one shape.
        unsafe {
            self.bound.edit_texture(&self.gl, 0, raw);
            self.gl.copy_tex_sub_image_2d(
                glow::TEXTURE_2D,
                0,
                0,
                0,
                0,
                0,
                size.0 as i32,
                size.1 as i32,
            );
        }
        Ok(())
    }

    /// Reads all of the bound framebuffer.
    pub(super) fn read_pixels(
        &mut self,
        (width, height): (u32, u32),
        is_bottom_up: bool,
        pixels: &mut [u8],
    ) -> Result<()> {
        self.counters.device_waits += 1;
        // SAFETY: the context is current, and `pixels` has room for them all.
        unsafe {
            self.gl.read_pixels(
                0,
                0,
                width as i32,
                height as i32,
                glow::RGBA,
                glow::UNSIGNED_BYTE,
                glow::PixelPackData::Slice(Some(pixels)),
            )
        };
        if let Cow::Owned(rows) = rows_in_gl(pixels, width, is_bottom_up) {
            pixels.copy_from_slice(&rows);
        }
        self.gl.take_error()
    }

    pub(super) fn bind_texture(
        &mut self,
        unit: usize,
        id: TextureId,
        sampling: Sampling,
    ) -> Result<()> {
        let (gl, texture) = (&self.gl, &mut self.textures[id.0]);
        let Some(raw) = texture.raw else { return Ok(()) };
        // SAFETY: the context is current.
        unsafe {
            self.bound.texture(gl, unit, raw);
            if gl.features.is_modern {
                if let std::collections::hash_map::Entry::Vacant(entry) =
                    self.samplers.entry(sampling)
                {
                    let sampler = *entry.insert(gl.create_sampler().map_err(failure)?);
                    PARAMETERS
                        .into_iter()
                        .zip(parameters(sampling))
                        .for_each(|(name, value)| gl.sampler_parameter_i32(sampler, name, value));
                }
                self.bound.sampler(gl, unit, self.samplers[&sampling]);
                return Ok(());
            }
            let mut current = &mut texture.sampling;
            if self.capabilities.is_hosts {
                // The host sees every texture's parameters, and may have changed them.
                let lent = self.lent_parameters.entry(raw).or_insert_with(|| {
                    self.bound.edit_texture(gl, unit, raw);
                    (PARAMETERS.map(|name| gl.get_tex_parameter_i32(glow::TEXTURE_2D, name)), None)
                });
                current = &mut lent.1;
            }
            if current.replace(sampling) != Some(sampling) {
                self.bound.edit_texture(gl, unit, raw);
                set_parameters(gl, parameters(sampling));
            }
        }
        Ok(())
    }

    /// Gives each texture the parameters that it had before this turn.
    pub(super) fn return_parameters(&mut self) {
        for (raw, (values, _)) in self.lent_parameters.drain() {
            // SAFETY: the context is current.
            unsafe {
                self.bound.edit_texture(&self.gl, 0, raw);
                set_parameters(&self.gl, values);
            }
        }
    }
}
