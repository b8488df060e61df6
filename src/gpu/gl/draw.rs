//! Runs a plan's passes and draws.

use glow::HasContext;
use smallvec::SmallVec;

use super::{
    Gl,
    bound::{Array, Arrays, StateCache},
    buffer::{Repeated, index_type},
    features::Functions,
    framebuffer::Attached,
    program::{Key, Linked},
    surface::BackBuffer,
    texture::to_gl_rect,
};
use crate::{
    error::Result,
    frame::{Command, Destination, Discards, Draw, Pass, Plan, Stretch},
    resources::{
        AttributeFormat, BackendKind, BufferId, Elements, Format, PipelineDesc, Sampling,
        TextureId, Topology, whole,
    },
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
        self.meter.stamp(&self.gl, &pass.label);
        self.run_steps(plan, pass);
        if pass.is_compute() {
            return Ok(0);
        }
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
        self.clear_bound(colors, pass.clear);
        self.bound.has_fine_depth =
            depth.and_then(|depth| self.textures[depth.texture.0].has_fine_depth);
        let calls =
            plan.stretches(pass).map(|stretch| self.run_stretch(plan, stretch, target)).sum();
        // Some drivers draw mips and blits with the mode that they find.
        // SAFETY: the context is current.
        unsafe { self.bound.wireframe(&self.gl, false) };
        if let Some(depth) = depth {
            self.textures[depth.texture.0].has_fine_depth = self.bound.has_fine_depth;
        }
        let mut discards = pass.discards;
        // On ES 2.0, either half of a packed buffer takes the other with it.
        if self.gl.features.tier == BackendKind::Gles2
            && pass.attachments.depth == Some(Format::DepthStencil)
        {
            discards.depth &= discards.stencil;
            discards.stencil = discards.depth;
        }
        // Samples that are still to be resolved go after that.
        self.invalidate(if pass.resolves {
            Discards { colors: [false; 4], ..discards }
        } else {
            discards
        });
        let resolved = colors.into_iter().flatten().filter(|_| pass.resolves);
        for (color, is_discarded) in resolved.zip(discards.colors) {
            let average = self.bind_framebuffer(Attached::Plain(color))?;
            self.bind_framebuffer(Attached::color_only(color))?;
            // SAFETY: the context is current, and can blit since it has samples.
            unsafe { self.bound.blit(&self.gl, average, pass.size, glow::COLOR_BUFFER_BIT) };
            if is_discarded {
                self.bind_framebuffer(Attached::color_only(color))?;
                self.invalidate(Discards {
                    colors: [true, false, false, false],
                    ..Discards::default()
                });
            }
        }
        for id in pass.halved.into_iter().flatten() {
            self.build_mips(id);
        }
        Ok(calls)
    }

    /// Tells the driver that it need not store these attachments of the framebuffer that is bound.
    fn invalidate(&self, Discards { colors, depth, stencil }: Discards) {
        let Some(invalidate) = self.gl.invalidate else { return };
        let others = [(glow::DEPTH_ATTACHMENT, depth), (glow::STENCIL_ATTACHMENT, stencil)];
        let places = (glow::COLOR_ATTACHMENT0..).zip(colors).chain(others);
        let places: SmallVec<[u32; 6]> = places.filter(|each| each.1).map(|each| each.0).collect();
        if !places.is_empty() {
            // SAFETY: the context is current, and there are so many.
            unsafe { invalidate(glow::FRAMEBUFFER, places.len() as i32, places.as_ptr()) };
        }
    }

    fn run_stretch(&mut self, plan: &Plan, stretch: Stretch<'_>, target: BoundTarget) -> u32 {
        let Stretch { draws, extra, label, query } = stretch;
        if let Some(label) = label {
            self.meter.stamp(&self.gl, label);
        }
        if let Some(constant) = extra.blend_constant {
            // SAFETY: the context is current.
            unsafe { self.bound.blend_constant(&self.gl, constant) };
        }
        self.bind_storage(&plan.storage[extra.storage.clone()]);
        if let Some(query) = query {
            self.meter.count(&self.gl, query);
        }
        let calls = match (extra.arguments, draws) {
            (Some(arguments), [draw]) => self.draw_indirect(plan, draw, arguments, target),
            _ => self.run_draws(plan, draws, target),
        };
        if query.is_some() {
            self.meter.end_count(&self.gl);
        }
        calls
    }

    fn draw_indirect(
        &mut self,
        plan: &Plan,
        draw: &Draw,
        (buffer, count): (BufferId, u32),
        target: BoundTarget,
    ) -> u32 {
        let textures = &plan.textures[draw.textures.clone()];
        if let Err(error) =
            self.set_state(draw, &plan.uniforms[draw.uniforms..], textures, target, None)
        {
            self.report(error.about("a draw was left out"));
            return 0;
        }
        let mode = mode(self.pipelines[draw.pipeline.0].state.topology);
        self.with_arguments(glow::DRAW_INDIRECT_BUFFER, buffer, || {
            for offset in (0..count as i32).map(|index| index * size_of::<Command>() as i32) {
                // SAFETY: all that the draw uses is bound, and a guard has kept its arguments within its buffers.
                unsafe {
                    match draw.elements.indices {
                        Some((_, format)) => {
                            self.gl.draw_elements_indirect_offset(mode, index_type(format), offset)
                        }
                        None => self.gl.draw_arrays_indirect_offset(mode, offset),
                    }
                }
            }
        });
        count
    }

    fn run_draws(&mut self, plan: &Plan, draws: &[Draw], target: BoundTarget) -> u32 {
        let mut calls = 0;
        // The last draw, while all of its state is still set.
        let mut last = None;
        for draw in draws {
            let block = &plan.uniforms[draw.uniforms..];
            let textures = &plan.textures[draw.textures.clone()];
            let drawn = if self.gl.features.uses_instancing {
                let before = last.take().filter(|_| draw.keeps_state);
                self.set_state(draw, block, textures, target, before).map(|key| {
                    last = Some((draw, key));
                    self.draw_instanced(draw, plan.commands_of(draw))
                })
            } else {
                self.draw(draw, block, textures, target)
            };
            match drawn {
                Ok(count) => calls += count,
                Err(error) => self.report(error.about("a draw was left out")),
            }
        }
        calls
    }

    pub(super) fn draw(
        &mut self,
        draw: &Draw,
        block: &[u32],
        textures: &[(TextureId, Sampling)],
        target: BoundTarget,
    ) -> Result<u32> {
        // A draw from buffers is instanced even if merging is not.
        if self.programs[self.pipelines[draw.pipeline.0].program.0].batch == 0 {
            self.set_state(draw, block, textures, target, None)?;
            return Ok(self.draw_instanced(draw, &[]));
        }
        // Without instancing, one instance and several have a program each, and a warm-up is for both.
        let has_two = self.programs[self.pipelines[draw.pipeline.0].program.0].batch > 1;
        let mut draw_as =
            |is_several| self.draw_by_uniforms(is_several, draw, block, textures, target);
        if has_two && draw.is_warm_up() {
            Ok(draw_as(false)? + draw_as(true)?)
        } else {
            draw_as(draw.instance_count > 1)
        }
    }

    /// Gives a bit for each texture whose bottom row comes first.
    #[inline(always)]
    pub(super) fn bind_textures(&mut self, textures: &[(TextureId, Sampling)]) -> Result<u32> {
        let mut bottom_up_samplers = 0;
        for (unit, &(id, sampling)) in textures.iter().enumerate() {
            self.bind_texture(unit, id, sampling)?;
            bottom_up_samplers |= u32::from(self.textures[id.0].shape.is_bottom_up) << unit;
        }
        Ok(bottom_up_samplers)
    }

    /// Sets all that an instanced draw needs, and gives the key of its program. `before` is the last draw with
    /// its key, if that differs at most in its inputs.
    #[inline(always)]
    fn set_state(
        &mut self,
        draw: &Draw,
        block: &[u32],
        textures: &[(TextureId, Sampling)],
        target: BoundTarget,
        before: Option<(&Draw, Key)>,
    ) -> Result<Key> {
        let key = match before {
            Some((last, key)) if last.textures == draw.textures => key,
            _ => Key {
                batch: 0,
                is_bottom_up: target.is_bottom_up,
                bottom_up_samplers: self.bind_textures(textures)?,
            },
        };
        let last = before.filter(|before| before.1 == key).map(|before| before.0);
        // With no base instance, the arrays have to start at the draw's first.
        let first_instance =
            |draw: &Draw| if self.capabilities.has_base_vertex { 0 } else { draw.instances.first };
        let buffers = |draw: &Draw| {
            let Elements { vertices, vertex_offset, indices, .. } = draw.elements;
            (vertices, vertex_offset, indices, draw.instances.buffer, first_instance(draw))
        };
        let has_uniforms = last.is_some_and(|last| last.uniforms == draw.uniforms);
        let has_buffers = last.is_some_and(|last| buffers(last) == buffers(draw));
        if has_uniforms && has_buffers {
            return Ok(key);
        }
        let gl = &self.gl;
        let pipeline = &self.pipelines[draw.pipeline.0];
        let (linked, interface) =
            self.programs[pipeline.program.0].linked(gl, &mut self.bound, key)?;
        // SAFETY: the context is current.
        unsafe {
            if last.is_none() {
                self.bound.program(gl, linked.raw);
                self.bound.fixed_state(gl, pipeline, draw, target);
            }
            if !has_uniforms {
                linked.set_uniforms(gl, interface, block, target.size.1);
            }
            if !has_buffers {
                let vertices = self.buffers[draw.elements.vertices.0].raw;
                let instances =
                    draw.instances.buffer.map_or(self.stream.buffer(), |id| self.buffers[id.0].raw);
                let arrays = arrays_of(
                    pipeline,
                    linked,
                    [
                        (vertices, draw.elements.vertex_offset),
                        (instances, first_instance(draw) * pipeline.state.instance_size * 16),
                    ],
                );
                self.bound.arrays(gl, &arrays);
                if let Some(indices) =
                    draw.elements.indices.and_then(|(id, _)| self.buffers[id.0].raw)
                {
                    self.bound.buffer(gl, glow::ELEMENT_ARRAY_BUFFER, indices);
                }
            }
        }
        Ok(key)
    }

    /// Makes the calls for a draw whose state is set, and gives how many that took.
    #[inline(always)]
    fn draw_instanced(&self, draw: &Draw, commands: &[Command]) -> u32 {
        let Draw { pipeline, elements, instance_count, .. } = *draw;
        let mode = mode(self.pipelines[pipeline.0].state.topology);
        let index_type = elements.indices.map(|(_, format)| (index_type(format), format.bytes()));
        let count = elements.count as i32;
        let instances = instance_count as i32;
        // SAFETY: the context is current, and the plan is checked, so its counts and indices stay
        // inside its buffers.
        unsafe {
            match (&self.gl.base_draws, index_type) {
                (Some(base_draws), _) => return base_draws.draw(mode, index_type, draw, commands),
                (None, Some((kind, bytes))) => self.gl.draw_elements_instanced(
                    mode,
                    count,
                    kind,
                    (elements.first_index * bytes) as i32,
                    instances,
                ),
                (None, None) => self.gl.draw_arrays_instanced(mode, 0, count, instances),
            }
        }
        1
    }

    /// Draws with no instancing: the instances go as uniforms.
    fn draw_by_uniforms(
        &mut self,
        is_several: bool,
        draw: &Draw,
        block: &[u32],
        textures: &[(TextureId, Sampling)],
        target: BoundTarget,
    ) -> Result<u32> {
        let bottom_up_samplers = self.bind_textures(textures)?;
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
            batch: if repeated.is_some() { batch } else { 1 },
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
        let mut arrays =
            arrays_of(pipeline, linked, [(vertices, draw.elements.vertex_offset), (None, 0)]);
        if let Some(Repeated { numbers: buffer, .. }) = repeated
            && let Some(slot) = linked.index.and_then(|at| arrays.get_mut(at as usize))
        {
            *slot = Some((
                Array { buffer, format: AttributeFormat::Float, stride: 4, offset: 0 },
                false,
            ));
        }
        let own_indices = draw
            .elements
            .indices
            .and_then(|(id, format)| Some((self.buffers[id.0].raw?, index_type(format))));
        let indices = repeated.map(|each| (each.indices, glow::UNSIGNED_SHORT)).or(own_indices);
        let mode = mode(topology);
        let count = draw.elements.count as i32;
        let index_bytes = draw.elements.indices.map_or(0, |(_, format)| format.bytes());
        let start = (draw.elements.first_index * index_bytes) as i32;
        // SAFETY: the context is current, and the plan is checked, so its counts and indices stay
        // inside its buffers.
        unsafe {
            self.bound.program(gl, linked.raw);
            linked.set_uniforms(gl, interface, block, target.size.1);
            self.bound.fixed_state(gl, pipeline, draw, target);
            self.bound.arrays(gl, &arrays);
            if let Some((buffer, _)) = indices {
                self.bound.buffer(gl, glow::ELEMENT_ARRAY_BUFFER, buffer);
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

fn mode(topology: Topology) -> u32 {
    match topology {
        Topology::Triangles => glow::TRIANGLES,
        Topology::TriangleStrip => glow::TRIANGLE_STRIP,
        Topology::Lines => glow::LINES,
        Topology::LineStrip => glow::LINE_STRIP,
        Topology::Points => glow::POINTS,
    }
}

/// The buffer of the vertices, and that of the instances, each with the offset of its first item.
type Sources = [(Option<glow::Buffer>, u32); 2];

fn arrays_of(pipeline: &PipelineDesc, linked: &Linked, sources: Sources) -> Arrays {
    let strides = [pipeline.vertex_stride, pipeline.state.instance_size * 16];
    let mut arrays = Arrays::default();
    for (input, location) in pipeline.inputs.iter().zip(&linked.attributes) {
        let source = usize::from(input.per_instance);
        if let (Some(buffer), start) = sources[source]
            && let Some(slot) = location.and_then(|at| arrays.get_mut(at as usize))
        {
            let array = Array {
                buffer,
                format: input.format,
                stride: strides[source],
                offset: start + input.offset,
            };
            *slot = Some((array, input.per_instance));
        }
    }
    arrays
}

impl StateCache {
    /// # Safety
    /// The context is current.
    unsafe fn fixed_state(
        &mut self,
        gl: &Functions,
        pipeline: &PipelineDesc,
        draw: &Draw,
        target: BoundTarget,
    ) {
        let place = |area| to_gl_rect(area, target.size.1, target.is_bottom_up);
        // SAFETY: the caller's promise.
        unsafe {
            self.raster(gl, &pipeline.state, target.is_bottom_up);
            self.stencil(gl, &pipeline.state, draw.dynamics.stencil_references());
            self.depth_bias(gl, pipeline.state.has_depth_bias.then_some(draw.dynamics.depth_bias));
            self.viewport(gl, place(draw.viewport));
            self.scissor(gl, (draw.scissor != whole(target.size)).then(|| place(draw.scissor)));
        }
    }
}
