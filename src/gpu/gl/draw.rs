//! Runs a plan's passes and draws.

use glow::HasContext;

use super::{
    Gl,
    bound::{Array, Arrays},
    buffer::{Repeated, index_type},
    framebuffer::Attached,
    program::Key,
    surface::BackBuffer,
    texture::to_gl_rect,
};
use crate::{
    error::Result,
    frame::{Destination, Draw, Pass, Plan},
    resources::{AttributeFormat, Sampling, TextureId, Topology, whole},
};

/// The framebuffer that is bound.
#[derive(Clone, Copy)]
pub struct BoundTarget {
    pub size: (u32, u32),
    pub is_bottom_up: bool,
}

impl Gl {
    /// Gives how many draw calls the pass took. A draw that fails is reported, and left out.
    pub(super) fn run_pass(&mut self, plan: &Plan, pass: &Pass) -> Result<u32> {
        let (colors, depth) = match pass.destination {
            Destination::Textures { colors, depth } => (colors, depth),
            Destination::Surface(surface) => match self.surfaces[surface.0].back {
                BackBuffer::Own([color, depth]) => {
                    ([Some(color.into()), None, None, None], Some(depth.into()))
                }
                BackBuffer::Nothing => return Ok(0),
                BackBuffer::Hosts(framebuffer) => {
                    // SAFETY: the context is current.
                    unsafe { self.bound.framebuffer(&self.gl, framebuffer, false) };
                    Default::default()
                }
            },
        };
        let first = colors[0].or(depth);
        let is_bottom_up =
            first.is_none_or(|first| self.textures[first.texture.0].shape.is_bottom_up);
        let target = BoundTarget { size: pass.size, is_bottom_up };
        if first.is_some() {
            self.bind_framebuffer(Attached::Drawn(colors, depth))?;
        }
        // SAFETY: the context is current.
        unsafe { self.bound.clear(&self.gl, pass.clear) };
        let mut calls = 0;
        for draw in &plan.draws[pass.draws.clone()] {
            let block = &plan.uniforms[draw.uniforms..];
            let textures = &plan.textures[draw.textures.clone()];
            match self.draw(draw, block, textures, target) {
                Ok(count) => calls += count,
                Err(error) => self.report(error.about("a draw was left out")),
            }
        }
        for color in colors.into_iter().flatten().filter(|_| pass.resolves) {
            let average = self.bind_framebuffer(Attached::Plain(color))?;
            self.bind_framebuffer(Attached::color_only(color))?;
            // SAFETY: the context is current, and can blit since it has samples.
            unsafe { self.bound.blit(&self.gl, average, pass.size, glow::COLOR_BUFFER_BIT) };
        }
        for id in pass.halved.into_iter().flatten() {
            self.build_mips(id);
        }
        Ok(calls)
    }

    pub(super) fn draw(
        &mut self,
        draw: &Draw,
        block: &[u32],
        textures: &[(TextureId, Sampling)],
        target: BoundTarget,
    ) -> Result<u32> {
        // Without instancing, one instance and several have a program each, and a warm-up is for both.
        let has_two = self.programs[self.pipelines[draw.pipeline.0].program.0].batch > 1;
        let mut draw_as = |is_several| self.draw_as(is_several, draw, block, textures, target);
        if has_two && draw.is_warm_up() {
            Ok(draw_as(false)? + draw_as(true)?)
        } else {
            draw_as(draw.instance_count > 1)
        }
    }

    fn draw_as(
        &mut self,
        is_several: bool,
        draw: &Draw,
        block: &[u32],
        textures: &[(TextureId, Sampling)],
        target: BoundTarget,
    ) -> Result<u32> {
        let mut bottom_up_samplers = 0;
        for (unit, &(id, sampling)) in textures.iter().enumerate() {
            self.bind_texture(unit, id, sampling)?;
            bottom_up_samplers |= u32::from(self.textures[id.0].shape.is_bottom_up) << unit;
        }
        let pipeline = &self.pipelines[draw.pipeline.0];
        let batch = self.programs[pipeline.program.0].batch;
        let stride = pipeline.vertex_stride;
        let topology = pipeline.state.topology;
        let instance_stride = pipeline.state.instance_size * 16;
        let read = self.programs[pipeline.program.0].instance_size;
        // Instances are copied to uniforms unchanged, so any larger than the program reads go one by one.
        let repeated = if batch > 1 && is_several && instance_stride == read * 16 {
            self.repeated(draw.elements, stride, topology, batch)
        } else {
            None
        };
        let key = Key {
            batch: if repeated.is_some() { batch } else { batch.min(1) },
            is_bottom_up: target.is_bottom_up,
            bottom_up_samplers,
        };

        let gl = &self.gl;
        let pipeline = &self.pipelines[draw.pipeline.0];
        let (linked, interface) =
            self.programs[pipeline.program.0].linked(gl, &mut self.bound, key)?;
        let kept = draw.instances.buffer.map(|id| &self.buffers[id.0]);
        let vertices =
            repeated.map(|each| each.vertices).or(self.buffers[draw.elements.vertices.0].raw);
        let instances = kept.map_or(self.stream.buffer(), |buffer| buffer.raw);
        let mut arrays = Arrays::default();
        let mut set_array = |location: Option<u32>, array: Array, per_instance: bool| {
            if let Some(slot) = location.and_then(|at| arrays.get_mut(at as usize)) {
                *slot = Some((array, per_instance));
            }
        };
        for (input, location) in pipeline.inputs.iter().zip(&linked.attributes) {
            let (buffer, stride, start) = match input.per_instance {
                true => (instances, instance_stride, draw.instances.first * instance_stride),
                false => (vertices, stride, draw.elements.vertex_offset),
            };
            if let Some(buffer) = buffer {
                let array =
                    Array { buffer, format: input.format, stride, offset: start + input.offset };
                set_array(*location, array, input.per_instance);
            }
        }
        if let Some(Repeated { numbers: buffer, .. }) = repeated {
            let array = Array { buffer, format: AttributeFormat::Float, stride: 4, offset: 0 };
            set_array(linked.index, array, false);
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
            Topology::LineStrip => glow::LINE_STRIP,
            Topology::Points => glow::POINTS,
        };
        let count = draw.elements.count as i32;
        let instance_count = draw.instance_count as i32;
        let index_bytes = draw.elements.indices.map_or(0, |(_, format)| format.bytes());
        let start = (draw.elements.first_index * index_bytes) as i32;
        let place = |area| to_gl_rect(area, target.size.1, target.is_bottom_up);
        // SAFETY: the context is current, and the plan is checked, so its counts and indices stay
        // inside its buffers.
        unsafe {
            self.bound.program(gl, linked.raw);
            linked.set_uniforms(gl, interface, block, target.size.1);
            self.bound.raster(gl, pipeline.state.raster, target.is_bottom_up);
            self.bound.stencil(gl, pipeline.state.raster.stencil, draw.dynamics.stencil_reference);
            self.bound
                .depth_bias(gl, pipeline.state.has_depth_bias.then_some(draw.dynamics.depth_bias));
            self.bound.viewport(gl, place(draw.viewport));
            self.bound
                .scissor(gl, (draw.scissor != whole(target.size)).then(|| place(draw.scissor)));
            self.bound.arrays(gl, &arrays);
            if let Some((buffer, _)) = indices {
                self.bound.buffer(gl, glow::ELEMENT_ARRAY_BUFFER, buffer);
            }
            if batch == 0 {
                match indices {
                    Some((_, kind)) => {
                        gl.draw_elements_instanced(mode, count, kind, start, instance_count)
                    }
                    None => gl.draw_arrays_instanced(mode, 0, count, instance_count),
                }
                return Ok(1);
            }
            let words = instance_stride as usize / 4;
            let all = kept.map_or(self.stream.copy.as_flattened(), |buffer| &buffer.copy);
            let first = draw.instances.first as usize;
            let each = repeated.map_or(1, |each| each.copies.min(batch));
            for done in (0..draw.instance_count).step_by(each as usize) {
                let now = each.min(draw.instance_count - done);
                // A copy of a picture has no instance, though a driver may keep the uniform for one.
                if let Some(location) = &linked.instances
                    && !all.is_empty()
                {
                    let values =
                        &all[(first + done as usize) * words..][..(now * read * 4) as usize];
                    gl.uniform_4_f32_slice(Some(location), bytemuck::cast_slice(values));
                }
                match indices {
                    Some((_, kind)) => gl.draw_elements(mode, count * now as i32, kind, start),
                    None => gl.draw_arrays(mode, 0, count),
                }
            }
            Ok(draw.instance_count.div_ceil(each))
        }
    }
}
