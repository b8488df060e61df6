//! Jobs that copy a part of one picture into their target.
//!
//! A copy is a draw that samples its source. So it scales, converts formats and keeps its place among the
//! target's jobs on every device. A source that a `sampler2D` cannot reach is first fetched into a texture that
//! it can: another mip or layer, the target's own picture, or a framebuffer of the host's.

use glam::Vec2;

use super::{
    Attachment, CopiedPart, Fetched, Run, Step, TARGET_DEPTH_ONLY, batcher::Batcher,
    own_draws::OwnDraw, scaled,
};
use crate::{
    abi::Rect,
    error::{Result, ensure},
    fallible::try_push,
    handle::{Handle, Kind},
    resources::{
        BackendKind, Filter, Format, Level, Sampling, TextureId, TextureKind, TextureShape,
        check_area, has_pixels, numbers_of, require, whole,
    },
    shader::{Numbers, SamplerType},
};

/// Copies of one target share what is fetched, if no more than so many other steps lie between them.
const SHARING_REACH: usize = 64;

/// The picture that a copy reads, with the shape of all its texture.
struct Original {
    picture: Fetched,
    shape: TextureShape,
}

impl Batcher<'_, '_> {
    /// `None` for a surface with no pixels.
    fn original(&self, source: Handle, part: &CopiedPart) -> Result<Option<Original>> {
        let store = &self.scene.store;
        let device = &self.scene.device;
        if source.kind() != Some(Kind::Surface) {
            let texture = store.textures.get(source)?;
            let format = texture.shape.format;
            ensure!(
                !part.is_depth || format.is_depth(),
                InvalidValue,
                "it is of {format}, so it has no depth to copy"
            );
            texture.stored.check_level(part.level)?;
            if !texture.can_attach(part.level.mip, device.capabilities()) {
                require!(
                    device.capabilities().features,
                    FEATURE_DRAWN_MIPS,
                    "a copy from a later mip"
                );
            }
            let picture = Fetched::Texture(Attachment { texture: texture.id, level: part.level });
            return Ok(Some(Original { picture, shape: texture.stored }));
        }

        let surface = store.surfaces.get(source)?;
        if surface.shape.is_empty() {
            return Ok(None);
        }
        let shape = surface.shape.textures()[usize::from(part.is_depth)];
        shape.check_level(part.level)?;
        let own = if part.is_depth {
            device.depth_buffer(surface.id)
        } else {
            device.back_buffer(surface.id)
        };
        if let Some(texture) = own {
            return Ok(Some(Original { picture: Fetched::Texture(texture.into()), shape }));
        }
        ensure!(
            !part.is_depth
                || !matches!(device.capabilities().backend, BackendKind::Gles | BackendKind::Gles2),
            Unsupported,
            "GL ES cannot copy the depth of the host's framebuffer"
        );
        // The host's framebuffer may have no stencil, whatever its surface says.
        let format = if part.is_depth { Format::Depth } else { shape.format };
        let shape = TextureShape { format, is_bottom_up: true, ..shape };
        Ok(Some(Original { picture: Fetched::HostFramebuffer(surface.id), shape }))
    }

    /// A 2D texture that has the picture as its first mip, with its shape.
    fn sampled(
        &mut self,
        source: Handle,
        Original { picture, shape }: Original,
        level: Level,
    ) -> Result<(TextureId, TextureShape)> {
        if let Fetched::Texture(Attachment { texture, .. }) = picture
            && (shape.kind, level.mip) == (TextureKind::Flat, 0)
            && self.target.pictures().all(|own| own != source)
        {
            return Ok((texture, shape));
        }
        let format = shape.format;
        ensure!(
            self.scene.device.capabilities().formats.drawn.has(format),
            Unsupported,
            "this device cannot draw into {format}, so only the first mip of a 2D texture of it can be copied"
        );
        let flat = TextureShape {
            is_target: true,
            is_bottom_up: shape.is_bottom_up,
            ..TextureShape::flat(shape.layout().mip_size(level.mip), format)
        };
        let steps = &mut self.output.plan.steps;
        let known =
            steps[self.pass.steps.start..].iter().rev().take(SHARING_REACH).find_map(|step| {
                match *step {
                    Step::Fetch { from, to }
                        if from == picture && matches!(from, Fetched::Texture(_)) =>
                    {
                        Some(to)
                    }
                    _ => None,
                }
            });
        if let Some(known) = known {
            return Ok((known, flat));
        }
        let to = self.scene.store.scratch.take(self.scene.device, flat)?;
        try_push(steps, Step::Fetch { from: picture, to })?;
        Ok((to, flat))
    }

    fn check_destination(&self, source: &TextureShape) -> Result<()> {
        let attachments = &self.pass.attachments;
        let format = source.format;
        if format.is_depth() {
            require!(
                self.scene.device.capabilities().features,
                FEATURE_DEPTH_COPIES,
                "a copy of depth"
            );
            ensure!(
                attachments.depth.is_some(),
                Attachment,
                "its depth is copied into a target that has none"
            );
            ensure!(
                source.samples == 1,
                Unsupported,
                "a depth of several samples cannot be copied"
            );
            return Ok(());
        }
        ensure!(
            attachments.color_count() == 1,
            Attachment,
            "its colour can be copied only into a target of one colour"
        );
        let to = attachments.colors[0].unwrap_or(format);
        ensure!(
            numbers_of(format) == numbers_of(to),
            Attachment,
            "it is of {format}, which cannot be copied into {to}"
        );
        Ok(())
    }

    pub(super) fn add_copy(&mut self, job: &Run, part: &CopiedPart) -> Result<()> {
        let source = job.visual;
        let Some(original) = self.original(source, part)? else { return Ok(()) };
        let format = original.shape.format;
        let size = original.shape.layout().mip_size(part.level.mip);
        let from = if part.area == Rect::default() { whole(size) } else { part.area };
        check_area(from, size).map_err(|error| error.about("source_area"))?;
        self.check_destination(&original.shape)?;
        let to = self.recording.settings(job.state).options.viewport;
        let to = if to == Rect::default() { whole(self.pass.size) } else { to };
        let most = self.scene.device.capabilities().max_texture_size;
        ensure!(
            to.width.max(to.height) <= most,
            Limit,
            "the area of {}x{} is over this device's limit of {most}",
            to.width,
            to.height
        );

        // Under dynamic resolution, only the top left part of either picture is in use.
        let is_scaled = self.frame.scaled_textures.binary_search(&source).is_ok();
        let from = scaled(from, if is_scaled { self.frame.texture_scale } else { 1.0 });
        let to = scaled(to, self.target.scale);
        if !has_pixels(from)
            || !has_pixels(to)
            || (self.target.has(TARGET_DEPTH_ONLY) && !format.is_depth())
        {
            return Ok(());
        }

        let (texture, shape) = self.sampled(source, original, part.level)?;
        let shaders = self.scene.shaders;
        let numbers = numbers_of(format);
        let (shader, sampler) = match numbers {
            Numbers::Signed => (&shaders.copy_signed, SamplerType::FlatSigned),
            Numbers::Unsigned => (&shaders.copy_unsigned, SamplerType::FlatUnsigned),
            Numbers::Float if format.is_depth() => (&shaders.copy_depth, SamplerType::Flat),
            Numbers::Float => (&shaders.copy, SamplerType::Flat),
        };
        let keeps_size = (from.width, from.height) == (to.width, to.height);
        let filter =
            if keeps_size || numbers != Numbers::Float { Filter::Nearest } else { part.filter };
        let sampling =
            Sampling::plain(filter).fitted(sampler, &shape, self.scene.device.capabilities())?;

        let all = Vec2::new(size.0 as f32, size.1 as f32);
        let corner = Vec2::new(from.x as f32, from.y as f32);
        let extent = Vec2::new(from.width as f32, from.height as f32);
        let pair = |a: Vec2, b: Vec2| [a.x / all.x, a.y / all.y, b.x / all.x, b.y / all.y];
        let draw = OwnDraw {
            uniforms: &[
                ("u_from", pair(corner, extent)),
                ("u_inside", pair(corner + 0.5, corner + extent - 0.5)),
            ],
            textures: &[("u_source", texture, sampling)],
            viewport: Some(to),
            writes_depth: format.is_depth(),
            ..OwnDraw::of(shader)
        };
        self.output.counts.instances += 1;
        draw.add(self.pass, self.scene, self.output)
    }
}
