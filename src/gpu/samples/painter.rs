//! Reads and writes planes by drawing, with nothing but ordinary plans.

use super::{Aspect, DepthPlanes, Planes, depths_from_fixed, shaders::Shader};
use crate::{
    abi,
    error::{Code, Result, ensure, error},
    fallible::zeroed,
    frame::{Attachment, Clear, Destination, Draw, Pass, Plan},
    gpu::{Backend, Picture, flip_rows, fullscreen},
    pixels::convert::convert,
    resources::*,
    shader::Interface,
};

/// What a pass draws into: a colour, or a depth, or both.
#[derive(Clone, Copy)]
struct RenderTarget {
    color: Option<(TextureId, Format)>,
    depth: Option<(Attachment, Format)>,
    size: (u32, u32),
    samples: u32,
}

/// One draw that covers the target.
#[derive(Clone, Copy)]
struct PlaneDraw {
    shader: Shader,
    raster: Raster,
    texture: Option<TextureId>,
    sample: u32,
    bit: u8,
}

impl PlaneDraw {
    fn new(shader: Shader, texture: Option<TextureId>, sample: u32) -> Self {
        Self { shader, raster: fullscreen::RASTER, texture, sample, bit: 0 }
    }
}

/// Keeps its programs from one resource to the next. Call [`PlaneRenderer::release`] after the last.
#[derive(Default)]
pub struct PlaneRenderer {
    triangle: Option<BufferId>,
    programs: Vec<(Shader, Result<(ProgramId, Interface)>)>,
    pipelines: Vec<((ProgramId, Raster, Attachments), PipelineId)>,
}

/// Runs `work`, and then destroys the texture that was made for it.
fn with_temporary<R>(
    backend: &mut dyn Backend,
    texture: TextureId,
    work: impl FnOnce(&mut dyn Backend) -> Result<R>,
) -> Result<R> {
    let result = work(backend);
    backend.destroy(Object::Texture(texture));
    result
}

fn target_shape(size: (u32, u32), format: Format) -> TextureShape {
    TextureShape { is_target: true, ..TextureShape::flat(size, format) }
}

fn read_pixels(
    backend: &mut dyn Backend,
    texture: TextureId,
    shape: &TextureShape,
) -> Result<Vec<u8>> {
    let read = backend.start_read(Picture::Texture(texture.into()))?;
    let arrived = backend.finish_read(read, true);
    backend.destroy(Object::Read(read));
    let (format, pixels) = arrived?.ok_or_else(|| error!(Driver, "a read-back did not arrive"))?;
    if format.with_srgb(false) == shape.format.with_srgb(false) {
        Ok(pixels)
    } else {
        convert(&pixels, shape.size, format, shape.format)
    }
}

/// Keeps the first byte of every four.
fn keep_red(mut pixels: Vec<u8>) -> Vec<u8> {
    let count = pixels.len() / 4;
    for index in 0..count {
        pixels[index] = pixels[index * 4];
    }
    pixels.truncate(count);
    pixels
}

impl PlaneRenderer {
    /// Reads a plane for each sample.
    pub fn read_samples(
        &mut self,
        backend: &mut dyn Backend,
        texture: TextureId,
        shape: &TextureShape,
        aspect: Aspect,
    ) -> Result<Planes> {
        let count = backend.separate_samples(texture);
        // One word of a sample mask reaches 32.
        ensure!((2..=32).contains(&count), Unsupported, "this device cannot read separate samples");
        if aspect == Aspect::Stencil {
            let shown_shape = TextureShape { format: Format::Rgba8, ..*shape };
            let shown = backend.create_texture(shown_shape)?;
            let planes = with_temporary(backend, shown, |backend| {
                self.show_stencil(backend, texture.into(), shape, shown)?;
                self.read_samples(backend, shown, &shown_shape, Aspect::Color)
            })?;
            return Ok(planes.into_iter().map(keep_red).collect());
        }
        let format = if aspect == Aspect::Depth { Format::R32f } else { shape.format };
        let plane_shape = target_shape(shape.size, format);
        // A fetch goes by the rows in memory, unlike sampling.
        let is_upside_down = shape.is_bottom_up && backend.capabilities().backend.is_gl();
        let copy = backend.copy_samples(texture)?;
        with_temporary(backend, copy, |backend| {
            let read = |sample: u32| {
                let draw = PlaneDraw::new(Shader::FetchSample, Some(copy), sample);
                let mut plane = self.draw_and_read(backend, &plane_shape, draw)?;
                if is_upside_down {
                    flip_rows(&mut plane, shape.size.1);
                }
                Ok(plane)
            };
            (0..count).map(read).collect()
        })
    }

    /// Reads the depth or the stencil of one sample, where the backend has no call for that.
    pub fn read_plane(
        &mut self,
        backend: &mut dyn Backend,
        attachment: Attachment,
        shape: &TextureShape,
        aspect: Aspect,
    ) -> Result<Vec<u8>> {
        if shape.samples > 1 || shape.kind != TextureKind::Flat {
            let flat = TextureShape { kind: TextureKind::Flat, layers: 1, samples: 1, ..*shape };
            let copy = backend.create_texture(flat)?;
            return with_temporary(backend, copy, |backend| {
                backend.copy_depth(attachment, copy)?;
                match backend.read_plane(Picture::Texture(copy.into()), aspect) {
                    Ok(Some(plane)) => Ok(plane),
                    Err(error) if error.code() != Code::Unsupported => Err(error),
                    _ => self.read_plane(backend, copy.into(), &flat, aspect),
                }
            });
        }
        let bytes_shape = TextureShape { format: Format::Rgba8, ..*shape };
        if aspect == Aspect::Stencil {
            let shown = backend.create_texture(bytes_shape)?;
            return with_temporary(backend, shown, |backend| {
                self.show_stencil(backend, attachment, shape, shown)?;
                read_pixels(backend, shown, &bytes_shape).map(keep_red)
            });
        }
        let device = backend.capabilities();
        let format = shape.format;
        ensure!(
            device.formats.sampled.has(format),
            Unsupported,
            "this device cannot sample {format}"
        );
        let has_integers = device.has(abi::FEATURE_MODERN_GLSL);
        let shader = if has_integers { Shader::FetchDepthBits } else { Shader::FetchFixedDepth };
        let draw = PlaneDraw::new(shader, Some(attachment.texture), 0);
        let mut plane = self.draw_and_read(backend, &bytes_shape, draw)?;
        if !has_integers {
            depths_from_fixed(&mut plane, 32);
        }
        Ok(plane)
    }

    /// Writes a plane into one sample of each pixel, or into all. A stencil must still be zero.
    pub fn write(
        &mut self,
        backend: &mut dyn Backend,
        attachment: Attachment,
        shape: &TextureShape,
        aspect: Aspect,
        sample: Option<u32>,
        plane: &[u8],
    ) -> Result<()> {
        let source = upload(backend, shape, aspect, plane)?;
        let is_masked = sample.is_some();
        let draw = |shader: Shader| PlaneDraw::new(shader, Some(source), sample.unwrap_or(0));
        let mut render_target =
            RenderTarget { color: None, depth: None, size: shape.size, samples: shape.samples };
        if aspect == Aspect::Color {
            render_target.color = Some((attachment.texture, shape.format));
        } else {
            render_target.depth = Some((attachment, shape.format));
        }
        let mut draws = Vec::new();
        match aspect {
            Aspect::Color => draws.push(draw(Shader::PutColor { is_masked })),
            Aspect::Depth => {
                let mut draw = draw(Shader::PutDepth { is_masked });
                draw.raster.depth_write = DepthWrite::On;
                draws.push(draw);
            }
            Aspect::Stencil => {
                let used_bits = plane.iter().fold(0, |all, value| all | value);
                for bit in (0..8).map(|index| 1 << index).filter(|bit| used_bits & bit != 0) {
                    let mut draw = PlaneDraw { bit, ..draw(Shader::PutBit { is_masked }) };
                    draw.raster.stencil = Stencil {
                        test: StencilTest::Always,
                        ignored_bits: 0,
                        kept_bits: !bit,
                        actions: [StencilAction::Replace; 3],
                    };
                    draws.push(draw);
                }
            }
        }
        with_temporary(backend, source, |backend| self.draw(backend, render_target, &draws))
    }

    pub fn release(self, backend: &mut dyn Backend) {
        for (_, pipeline) in self.pipelines {
            backend.destroy(Object::Pipeline(pipeline));
        }
        for (program, _) in self.programs.into_iter().filter_map(|(_, made)| made.ok()) {
            backend.destroy(Object::Program(program));
        }
        if let Some(triangle) = self.triangle {
            backend.destroy(Object::Buffer(triangle));
        }
    }

    /// Adds up the stencil's bits in the red of `shown`, which is still clear.
    fn show_stencil(
        &mut self,
        backend: &mut dyn Backend,
        attachment: Attachment,
        shape: &TextureShape,
        shown: TextureId,
    ) -> Result<()> {
        let draws: [PlaneDraw; 8] = std::array::from_fn(|index| {
            let mut draw =
                PlaneDraw { bit: 1 << index, ..PlaneDraw::new(Shader::ShowBit, None, 0) };
            draw.raster.blend = Blend::Add;
            draw.raster.stencil.test = StencilTest::Equal;
            draw.raster.stencil.ignored_bits = !draw.bit;
            draw
        });
        let render_target = RenderTarget {
            color: Some((shown, Format::Rgba8)),
            depth: Some((attachment, shape.format)),
            size: shape.size,
            samples: shape.samples,
        };
        self.draw(backend, render_target, &draws)
    }

    fn draw_and_read(
        &mut self,
        backend: &mut dyn Backend,
        shape: &TextureShape,
        draw: PlaneDraw,
    ) -> Result<Vec<u8>> {
        let target = backend.create_texture(*shape)?;
        let render_target = RenderTarget {
            color: Some((target, shape.format)),
            depth: None,
            size: shape.size,
            samples: 1,
        };
        with_temporary(backend, target, |backend| {
            self.draw(backend, render_target, &[draw])?;
            read_pixels(backend, target, shape)
        })
    }

    fn draw(
        &mut self,
        backend: &mut dyn Backend,
        render_target: RenderTarget,
        draws: &[PlaneDraw],
    ) -> Result<()> {
        let attachments = Attachments {
            colors: [render_target.color.map(|(_, format)| format), None, None, None],
            depth: render_target.depth.map(|(_, format)| format),
            samples: render_target.samples,
        };
        let triangle = match self.triangle {
            Some(known) => known,
            None => *self.triangle.insert(fullscreen::create_triangle(backend)?),
        };
        let mut plan = Plan::default();
        for draw in draws {
            let (pipeline, interface) = self.pipeline(backend, draw, attachments)?;
            let block =
                plan.uniforms.len().next_multiple_of(backend.capabilities().uniform_alignment);
            plan.uniforms.resize(block + interface.block_words, 0);
            plan.largest_block = plan.largest_block.max(interface.block_words);
            for slot in &interface.uniforms {
                let value = match slot.name.as_str() {
                    "u_bit" => draw.bit.into(),
                    "u_sample" => draw.sample,
                    // The size of a pixel: these passes are never scaled.
                    _ => 1,
                };
                plan.uniforms[block + slot.offset] = (value as f32).to_bits();
            }
            let first_texture = plan.textures.len();
            if let Some(texture) = draw.texture {
                plan.textures.push((texture, Sampling::plain(Filter::Nearest)));
            }
            plan.draws.push(Draw {
                dynamics: Dynamics { stencil_reference: u8::MAX, ..Dynamics::default() },
                uniforms: block,
                textures: first_texture..plan.textures.len(),
                ..fullscreen::draw(pipeline, triangle, render_target.size)
            });
        }
        plan.passes.push(Pass {
            label: [0; 64],
            destination: Destination::Textures {
                colors: [render_target.color.map(|(texture, _)| texture.into()), None, None, None],
                depth: render_target.depth.map(|(attachment, _)| attachment),
            },
            attachments,
            size: render_target.size,
            clear: Clear::default(),
            far_depth: Some(1.0),
            discards: Default::default(),
            resolves: false,
            halved: [None; 4],
            steps: 0..0,
            draws: 0..plan.draws.len(),
            textures: 0..plan.textures.len(),
        });
        let calls = backend.execute(&plan, &|_| {}, &[])?;
        ensure!(calls as usize == draws.len(), Driver, "the device left out a draw");
        Ok(())
    }

    fn pipeline(
        &mut self,
        backend: &mut dyn Backend,
        draw: &PlaneDraw,
        attachments: Attachments,
    ) -> Result<(PipelineId, &Interface)> {
        let known = self.programs.iter().position(|known| known.0 == draw.shader);
        if known.is_none() {
            let variant = fullscreen::variant(attachments);
            let made = match draw.shader {
                Shader::FetchSample => {
                    backend.create_sample_program(&draw.shader.source(), variant)
                }
                shader => backend.create_program(&shader.source(), variant),
            };
            self.programs.push((draw.shader, made));
        }
        let made = &self.programs[known.unwrap_or(self.programs.len() - 1)].1;
        let (program, interface) = made.as_ref().map_err(Clone::clone)?;
        let key = (*program, draw.raster, attachments);
        if let Some(&(_, pipeline)) = self.pipelines.iter().find(|known| known.0 == key) {
            return Ok((pipeline, interface));
        }
        let desc = fullscreen::pipeline_desc(*program, interface, draw.raster, attachments);
        let pipeline = backend.create_pipeline(&desc)?;
        self.pipelines.push((key, pipeline));
        Ok((pipeline, interface))
    }
}

/// Makes a texture that has the plane: its colour, or its value in red.
fn upload(
    backend: &mut dyn Backend,
    shape: &TextureShape,
    aspect: Aspect,
    plane: &[u8],
) -> Result<TextureId> {
    let sampled = backend.capabilities().formats.sampled;
    let format = match aspect {
        Aspect::Color => shape.format,
        Aspect::Depth if sampled.has(Format::R32f) => Format::R32f,
        Aspect::Depth => Format::Depth,
        Aspect::Stencil => Format::Rgba8,
    };
    ensure!(sampled.has(format), Unsupported, "this device cannot sample {format}");
    let mut widened: Vec<u8> = Vec::new();
    if aspect == Aspect::Stencil {
        widened = zeroed(format.bytes(shape.size))?;
        for (pixel, &value) in widened.chunks_exact_mut(4).zip(plane) {
            pixel[0] = value;
        }
    }
    let pixels = if aspect == Aspect::Stencil { &widened } else { plane };
    let flat = TextureShape::flat(shape.size, format);
    let texture = backend.create_texture(TextureShape { is_target: format.is_depth(), ..flat })?;
    let written = if format.is_depth() {
        backend.write_depth(texture.into(), &DepthPlanes { depth: Some(plane), stencil: None })
    } else {
        backend.write_texture(texture, Level::default(), whole(shape.size), pixels)
    };
    written.inspect_err(|_| backend.destroy(Object::Texture(texture)))?;
    Ok(texture)
}
