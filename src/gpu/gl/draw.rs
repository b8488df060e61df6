//! Runs a plan's passes and draws.

use glow::HasContext;

use super::{
    Gl,
    bound::{Array, Arrays},
    buffer::index_type,
    program::Key,
    surface::Back,
    texture::{Attached, in_gl},
};
use crate::{
    error::Result,
    frame::{Destination, Draw, Pass, Plan},
    resources::{AttributeFormat, Sampling, TextureId, Topology, whole},
};

/// The framebuffer that is bound.
#[derive(Clone, Copy)]
pub struct Canvas {
    pub size: (u32, u32),
    pub is_bottom_up: bool,
}

impl Gl {
    /// Gives how many draw calls it took. A draw that fails is reported, and left out.
    pub(super) fn run_pass(&mut self, plan: &Plan, pass: &Pass) -> Result<u32> {
        let ids = match pass.destination {
            Destination::Textures { color, depth } => [color, depth],
            Destination::Surface(surface) => match self.surfaces[surface.0].back {
                Back::Own(ids) => ids.map(Some),
                Back::Nothing => return Ok(0),
                Back::Hosts(framebuffer) => {
                    // SAFETY: the context is current.
                    unsafe { self.bound.framebuffer(&self.gl, framebuffer, false) };
                    [None; 2]
                }
            },
        };
        let first = ids.into_iter().flatten().next();
        let canvas = Canvas {
            size: pass.size,
            is_bottom_up: first.is_none_or(|id| self.textures[id.0].shape.is_bottom_up),
        };
        let average = ids[0]
            .filter(|_| pass.attachments.samples > 1)
            .map(|id| self.bind_framebuffer(Attached::Plain(id)))
            .transpose()?;
        first.map(|_| self.bind_framebuffer(Attached::Drawn(ids))).transpose()?;
        // SAFETY: the context is current.
        unsafe { self.bound.clear(&self.gl, pass.clear_color, pass.clear_depth) };
        let mut calls = 0;
        for draw in &plan.draws[pass.draws.clone()] {
            match self.draw(
                draw,
                &plan.uniforms[draw.uniforms..],
                &plan.textures[draw.textures.clone()],
                canvas,
            ) {
                Ok(count) => calls += count,
                Err(error) => self.report(error.about("a draw was left out")),
            }
        }
        // SAFETY: the context is current, and can blit since it has samples.
        average
            .into_iter()
            .for_each(|into| unsafe { self.bound.resolve(&self.gl, into, pass.size) });
        Ok(calls)
    }

    pub(super) fn draw(
        &mut self,
        draw: &Draw,
        block: &[u32],
        textures: &[(TextureId, Sampling)],
        canvas: Canvas,
    ) -> Result<u32> {
        let mut bottom_up_samplers = 0;
        for (unit, &(id, sampling)) in textures.iter().enumerate() {
            self.bind_texture(unit, id, sampling)?;
            bottom_up_samplers |= u32::from(self.textures[id.0].shape.is_bottom_up) << unit;
        }
        let pipeline = &self.pipelines[draw.pipeline.0];
        let (batch, stride, topology) = (
            self.programs[pipeline.program.0].batch,
            pipeline.vertex_stride,
            pipeline.state.topology,
        );
        let repeated = if batch > 1 && draw.instance_count > 1 {
            self.repeated(draw.elements, stride, topology, batch)
        } else {
            None
        };
        let key = Key {
            batch: if repeated.is_some() { batch } else { batch.min(1) },
            is_bottom_up: canvas.is_bottom_up,
            bottom_up_samplers,
        };

        let (gl, pipeline) = (&self.gl, &self.pipelines[draw.pipeline.0]);
        let (linked, interface) =
            self.programs[pipeline.program.0].linked(gl, &mut self.bound, key)?;
        let kept = draw.instances.buffer.map(|id| &self.buffers[id.0]);
        let vertices =
            repeated.map(|each| each.vertices).or(self.buffers[draw.elements.vertices.0].raw);
        let instances = kept.map_or(self.stream.buffer(), |buffer| buffer.raw);
        let mut arrays = Arrays::default();
        for (input, location) in pipeline.inputs.iter().zip(&linked.attributes) {
            let (buffer, stride, start) = match input.per_instance {
                true => (
                    instances,
                    pipeline.instance_stride,
                    draw.instances.first * pipeline.instance_stride,
                ),
                false => (vertices, stride, 0),
            };
            if let (Some(slot), Some(buffer)) =
                (location.and_then(|at| arrays.get_mut(at as usize)), buffer)
            {
                *slot = Some((
                    Array { buffer, format: input.format, stride, offset: start + input.offset },
                    input.per_instance,
                ));
            }
        }
        if let (Some(slot), Some(repeated)) =
            (linked.index.and_then(|at| arrays.get_mut(at as usize)), repeated)
        {
            *slot = Some((
                Array {
                    buffer: repeated.numbers,
                    format: AttributeFormat::Float,
                    stride: 4,
                    offset: 0,
                },
                false,
            ));
        }
        let own_indices = draw
            .elements
            .indices
            .and_then(|(id, format)| Some((self.buffers[id.0].raw?, index_type(format))));
        let indices = repeated.map(|each| (each.indices, glow::UNSIGNED_SHORT)).or(own_indices);
        let mode = match topology {
            Topology::Triangles => glow::TRIANGLES,
            Topology::TriangleStrip => glow::TRIANGLE_STRIP,
            Topology::Lines => glow::LINES,
            Topology::Points => glow::POINTS,
        };
        let (count, instance_count) = (draw.elements.count as i32, draw.instance_count as i32);
        let place = |area| in_gl(area, canvas.size.1, canvas.is_bottom_up);
        // SAFETY: the context is current, and the plan is checked, so its counts and indices stay
        // inside its buffers.
        unsafe {
            self.bound.program(gl, linked.raw);
            linked.set_uniforms(gl, interface, block, canvas.size.1);
            self.bound.raster(gl, pipeline.state.raster, canvas.is_bottom_up);
            self.bound.viewport(gl, place(draw.viewport));
            self.bound
                .scissor(gl, (draw.scissor != whole(canvas.size)).then(|| place(draw.scissor)));
            self.bound.arrays(gl, &arrays);
            indices
                .into_iter()
                .for_each(|(buffer, _)| self.bound.buffer(gl, glow::ELEMENT_ARRAY_BUFFER, buffer));
            if batch == 0 {
                match indices {
                    Some((_, kind)) => {
                        gl.draw_elements_instanced(mode, count, kind, 0, instance_count)
                    }
                    None => gl.draw_arrays_instanced(mode, 0, count, instance_count),
                }
                return Ok(1);
            }
            let words = pipeline.instance_stride as usize / 4;
            let all = kept.map_or(self.stream.copy.as_flattened(), |buffer| &buffer.copy);
            let (first, each) =
                (draw.instances.first as usize, repeated.map_or(1, |each| each.copies.min(batch)));
            for done in (0..draw.instance_count).step_by(each as usize) {
                let now = each.min(draw.instance_count - done);
                if let Some(location) = &linked.instances {
                    let values = &all[(first + done as usize) * words..][..now as usize * words];
                    gl.uniform_4_f32_slice(Some(location), bytemuck::cast_slice(values));
                }
                match indices {
                    Some((_, kind)) => gl.draw_elements(mode, count * now as i32, kind, 0),
                    None => gl.draw_arrays(mode, 0, count),
                }
            }
            Ok(draw.instance_count.div_ceil(each))
        }
    }
}
