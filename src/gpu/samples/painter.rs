//! Reads and writes planes by drawing, with nothing but ordinary plans.

use super::{Aspect, DepthPlanes, Planes, depths_from_fixed, shaders::Shader};
use crate::{
    abi,
    error::{Code, Result, ensure, error},
    fallible::zeroed,
    frame::{Attachment, Clear, Destination, Draw, Instances, Pass, Plan},
    gpu::{Backend, Picture, flip_rows},
    pixels::convert::convert,
    resources::*,
    shader::{ClipDepth, Interface, Variant},
};

/// Draws into a colour, or a depth, or both.
#[derive(Clone, Copy)]
struct Canvas {
    color: Option<(TextureId, Format)>,
    depth: Option<(Attachment, Format)>,
    size: (u32, u32),
    samples: u32,
}

/// One draw that covers the canvas.
#[derive(Clone, Copy)]
struct Stroke {
    shader: Shader,
    raster: Raster,
    texture: Option<TextureId>,
    sample: u32,
    bit: u8,
}

impl Stroke {
    fn new(shader: Shader, texture: Option<TextureId>, sample: u32) -> Self {
        let raster =
            Raster { depth_test: DepthTest::Off, depth_write: DepthWrite::Off, ..Raster::DEFAULT };
        Self { shader, raster, texture, sample, bit: 0 }
    }
}

/// Keeps its programs from one resource to the next. Call [`Painter::release`] after the last.
#[derive(Default)]
pub struct Painter {
    triangle: Option<BufferId>,
    programs: Vec<(Shader, Result<(ProgramId, Interface)>)>,
    pipelines: Vec<(ProgramId, PipelineState, PipelineId)>,
}

/// Runs `work`, and then destroys the texture that was made for it.
fn using<R>(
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

impl Painter {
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
            let planes = using(backend, shown, |backend| {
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
        using(backend, copy, |backend| {
            let read = |sample: u32| {
                let stroke = Stroke::new(Shader::FetchSample, Some(copy), sample);
                let mut plane = self.draw_and_read(backend, &plane_shape, stroke)?;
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
            return using(backend, copy, |backend| {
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
            return using(backend, shown, |backend| {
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
        let stroke = Stroke::new(shader, Some(attachment.texture), 0);
        let mut plane = self.draw_and_read(backend, &bytes_shape, stroke)?;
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
        let stroke = |shader: Shader| Stroke::new(shader, Some(source), sample.unwrap_or(0));
        let mut canvas =
            Canvas { color: None, depth: None, size: shape.size, samples: shape.samples };
        let mut strokes = Vec::new();
        if aspect == Aspect::Color {
            canvas.color = Some((attachment.texture, shape.format));
            strokes.push(stroke(Shader::PutColor { is_masked }));
        } else {
            canvas.depth = Some((attachment, shape.format));
        }
        if aspect == Aspect::Depth {
            let mut stroke = stroke(Shader::PutDepth { is_masked });
            stroke.raster.depth_write = DepthWrite::On;
            strokes.push(stroke);
        } else if aspect == Aspect::Stencil {
            let used_bits = plane.iter().fold(0, |all, value| all | value);
            for bit in (0..8).map(|index| 1 << index).filter(|bit| used_bits & bit != 0) {
                let mut stroke = Stroke { bit, ..stroke(Shader::PutBit { is_masked }) };
                stroke.raster.stencil = Stencil {
                    test: StencilTest::Always,
                    ignored_bits: 0,
                    kept_bits: !bit,
                    actions: [StencilAction::Replace; 3],
                };
                strokes.push(stroke);
            }
        }
        using(backend, source, |backend| self.draw(backend, canvas, &strokes))
    }

    pub fn release(self, backend: &mut dyn Backend) {
        for (.., pipeline) in self.pipelines {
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
        let strokes: [Stroke; 8] = std::array::from_fn(|index| {
            let mut stroke = Stroke { bit: 1 << index, ..Stroke::new(Shader::ShowBit, None, 0) };
            stroke.raster.blend = Blend::Add;
            stroke.raster.stencil.test = StencilTest::Equal;
            stroke.raster.stencil.ignored_bits = !stroke.bit;
            stroke
        });
        let canvas = Canvas {
            color: Some((shown, Format::Rgba8)),
            depth: Some((attachment, shape.format)),
            size: shape.size,
            samples: shape.samples,
        };
        self.draw(backend, canvas, &strokes)
    }

    fn draw_and_read(
        &mut self,
        backend: &mut dyn Backend,
        shape: &TextureShape,
        stroke: Stroke,
    ) -> Result<Vec<u8>> {
        let target = backend.create_texture(*shape)?;
        let canvas = Canvas {
            color: Some((target, shape.format)),
            depth: None,
            size: shape.size,
            samples: 1,
        };
        using(backend, target, |backend| {
            self.draw(backend, canvas, &[stroke])?;
            read_pixels(backend, target, shape)
        })
    }

    fn draw(
        &mut self,
        backend: &mut dyn Backend,
        canvas: Canvas,
        strokes: &[Stroke],
    ) -> Result<()> {
        let attachments = Attachments {
            colors: [canvas.color.map(|(_, format)| format), None, None, None],
            depth: canvas.depth.map(|(_, format)| format),
            samples: canvas.samples,
        };
        let elements = self.triangle(backend)?;
        let mut plan = Plan::default();
        for stroke in strokes {
            let (pipeline, interface) = self.pipeline(backend, stroke, attachments)?;
            let block =
                plan.uniforms.len().next_multiple_of(backend.capabilities().uniform_alignment);
            plan.uniforms.resize(block + interface.block_words, 0);
            plan.largest_block = plan.largest_block.max(interface.block_words);
            for slot in &interface.uniforms {
                let value = match slot.name.as_str() {
                    "u_bit" => stroke.bit.into(),
                    "u_sample" => stroke.sample,
                    // The size of a pixel: these passes are never scaled.
                    _ => 1,
                };
                plan.uniforms[block + slot.offset] = (value as f32).to_bits();
            }
            let first_texture = plan.textures.len();
            if let Some(texture) = stroke.texture {
                plan.textures.push((texture, Sampling::plain(Filter::Nearest)));
            }
            plan.draws.push(Draw {
                pipeline,
                dynamics: Dynamics { stencil_reference: u8::MAX, ..Dynamics::default() },
                elements,
                instances: Instances { buffer: None, first: 0 },
                instance_count: 1,
                uniforms: block,
                textures: first_texture..plan.textures.len(),
                viewport: whole(canvas.size),
                scissor: whole(canvas.size),
            });
        }
        plan.passes.push(Pass {
            label: [0; 64],
            destination: Destination::Textures {
                colors: [canvas.color.map(|(texture, _)| texture.into()), None, None, None],
                depth: canvas.depth.map(|(attachment, _)| attachment),
            },
            attachments,
            size: canvas.size,
            clear: Clear::default(),
            resolves: false,
            halved: [None; 4],
            draws: 0..plan.draws.len(),
            textures: 0..plan.textures.len(),
        });
        let calls = backend.execute(&plan, &|_| {})?;
        ensure!(calls as usize == strokes.len(), Driver, "the device left out a draw");
        Ok(())
    }

    fn triangle(&mut self, backend: &mut dyn Backend) -> Result<Elements> {
        let corners: &[u8] = bytemuck::cast_slice(&[-1.0_f32, -1.0, 3.0, -1.0, -1.0, 3.0]);
        let vertices = match self.triangle {
            Some(known) => known,
            None => backend.create_buffer(BufferUsage::Vertices, corners.len(), corners)?,
        };
        self.triangle = Some(vertices);
        Ok(Elements {
            vertices,
            vertex_offset: 0,
            indices: None,
            first_index: 0,
            count: 3,
            is_whole: true,
        })
    }

    fn pipeline(
        &mut self,
        backend: &mut dyn Backend,
        stroke: &Stroke,
        attachments: Attachments,
    ) -> Result<(PipelineId, &Interface)> {
        let known = self.programs.iter().position(|known| known.0 == stroke.shader);
        if known.is_none() {
            let variant = Variant {
                components: 0,
                colors: attachments.color_count() as u8,
                draws_points: false,
                joints: 0,
                clip_depth: ClipDepth::MinusOneToOne,
            };
            let made = match stroke.shader {
                Shader::FetchSample => {
                    backend.create_sample_program(&stroke.shader.source(), variant)
                }
                shader => backend.create_program(&shader.source(), variant),
            };
            self.programs.push((stroke.shader, made));
        }
        let made = &self.programs[known.unwrap_or(self.programs.len() - 1)].1;
        let (program, interface) = made.as_ref().map_err(Clone::clone)?;
        let state = PipelineState {
            topology: Topology::Triangles,
            raster: stroke.raster,
            attachments,
            has_depth_bias: false,
            instance_size: 4,
        };
        if let Some(known) =
            self.pipelines.iter().find(|known| known.0 == *program && known.1 == state)
        {
            return Ok((known.2, interface));
        }
        let position = Input { per_instance: false, format: AttributeFormat::Float2, offset: 0 };
        let pipeline = backend.create_pipeline(&PipelineDesc {
            program: *program,
            state,
            inputs: vec![position; interface.attributes.len()],
            vertex_stride: 8,
        })?;
        self.pipelines.push((*program, state, pipeline));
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
    written.map(|()| texture).inspect_err(|_| backend.destroy(Object::Texture(texture)))
}
