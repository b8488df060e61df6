//! Records a plan's passes and draws.

use ash::vk;
use gpu_allocator::MemoryLocation;

use super::{
    Vulkan,
    barriers::Use,
    device::Gpu,
    memory::Buffer,
    passes::{Operations, Views},
    pipeline::{INSTANCE_BINDING, VERTEX_BINDING},
};
use crate::{
    abi::Rect,
    error::Result,
    frame::{
        Attachment, Command, Destination, Draw, FillInstances, LEAST_MULTI_DRAW, Pass, Plan,
        Stretch,
    },
    resources::{BufferId, IndexFormat, whole},
};

const COMMAND_BYTES: usize = size_of::<Command>();
/// What Vulkan promises of `maxDrawIndirectCount`, on a device that has multi-draw.
const MAX_MULTI_DRAW: usize = u16::MAX as usize;

/// Where the frame's uniforms and instances are.
pub struct Stream {
    pub commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    /// How many of its bytes the frame needs.
    size: usize,
    instances: u64,
    /// Where the indirect commands start, if the device can draw them.
    commands_offset: Option<u64>,
    pub uniforms: vk::DescriptorSet,
}

fn vk_rect(Rect { x, y, width, height }: Rect) -> vk::Rect2D {
    vk::Rect2D { offset: vk::Offset2D { x, y }, extent: vk::Extent2D { width, height } }
}

/// Only a viewport that overlaps its target is sure to be within the device's bounds. A warm-up draw's
/// viewport need not overlap it, and any other viewport does as well for a warm-up.
fn viewport(draw: &Draw) -> Rect {
    if draw.is_warm_up() { whole((1, 1)) } else { draw.viewport }
}

impl Vulkan {
    /// Gives how many draw calls the plan took.
    pub(super) fn record(&mut self, plan: &Plan, fill: FillInstances<'_>) -> Result<u32> {
        let stream = self.fill_stream(plan, fill)?;
        if let Some(Some(timer)) = self.timer.get() {
            timer.start(&self.gpu, stream.commands);
        }
        self.buffer_writes.before_draws(&self.gpu, stream.commands);
        for &(from, to) in &plan.copies {
            self.copy_image(stream.commands, from, to);
        }
        self.meter.start(&self.gpu, stream.commands, plan, self.flight.submits + 1)?;
        let calls = plan
            .passes
            .iter()
            .map(|pass| self.record_pass(&stream, plan, pass))
            .sum::<Result<u32>>();
        self.meter.stop(&self.gpu, stream.commands, calls.is_ok());
        let calls = calls?;
        if let Some(Some(timer)) = self.timer.get_mut() {
            timer.stop(&self.gpu, stream.commands);
        }
        self.flight
            .note_frame(stream.size, plan.draws.len() + plan.passes.len() + plan.steps.len());
        Ok(calls)
    }

    fn record_pass(&mut self, stream: &Stream, plan: &Plan, pass: &Pass) -> Result<u32> {
        let commands = stream.commands;
        self.meter.stamp(&self.gpu, commands, &pass.label);
        if let Some(labels) = &self.gpu.labels {
            let label = vk::DebugUtilsLabelEXT::default().label_name(pass.name());
            // SAFETY: the commands are recording.
            unsafe { labels.cmd_begin_debug_utils_label(commands, &label) };
        }
        let drawn = self.record_steps(stream, plan, pass).and_then(|()| {
            if pass.is_compute() {
                return Ok(0);
            }
            self.begin_pass(commands, plan, pass)?;
            let drawn =
                plan.stretches(pass).map(|each| self.record_stretch(stream, plan, each)).sum();
            // SAFETY: the pass has begun.
            unsafe { self.gpu.cmd_end_render_pass(commands) };
            drawn
        });
        if let Some(labels) = &self.gpu.labels {
            // SAFETY: the label has begun.
            unsafe { labels.cmd_end_debug_utils_label(commands) };
        }
        let calls = drawn?;
        for id in pass.halved.into_iter().flatten() {
            self.record_mips(commands, id);
        }
        Ok(calls)
    }

    fn record_stretch(
        &mut self,
        stream: &Stream,
        plan: &Plan,
        stretch: Stretch<'_>,
    ) -> Result<u32> {
        let commands = stream.commands;
        if let Some(label) = stretch.label {
            self.meter.stamp(&self.gpu, commands, label);
        }
        // SAFETY: the commands are recording, and every pipeline has this as dynamic state.
        unsafe {
            self.gpu.cmd_set_blend_constants(
                commands,
                &stretch.extra.blend_constant.unwrap_or_default().map(f32::from_bits),
            )
        };
        let counted = stretch.query.and_then(|query| self.meter.count(&self.gpu, commands, query));
        let drawn = self.record_draws(stream, plan, &stretch);
        if let Some((pool, number)) = counted {
            // SAFETY: the query has begun in this pass.
            unsafe { self.gpu.cmd_end_query(commands, pool, number) };
        }
        drawn
    }

    fn fill_stream(&mut self, plan: &Plan, fill: FillInstances<'_>) -> Result<Stream> {
        let uniform_bytes: &[u8] = bytemuck::cast_slice(&plan.uniforms);
        let instances = uniform_bytes.len().next_multiple_of(64);
        let block = (plan.largest_block * 4).max(1).next_multiple_of(16);
        let commands = instances + (plan.instance_len * 16).max(block);
        let command_bytes: &[u8] = bytemuck::cast_slice(&plan.commands);
        let needed = commands + command_bytes.len();
        let slot = self.flight.slot()?;
        let buffer = match &mut slot.stream {
            Some(buffer) if buffer.size >= needed => buffer,
            stream => {
                let usage = vk::BufferUsageFlags::UNIFORM_BUFFER
                    | vk::BufferUsageFlags::VERTEX_BUFFER
                    | vk::BufferUsageFlags::INDIRECT_BUFFER;
                let size = needed + needed / 2;
                stream.insert(Buffer::new(&self.gpu, size, usage, MemoryLocation::CpuToGpu)?)
            }
        };
        let mapped = buffer.mapped();
        mapped[..uniform_bytes.len()].copy_from_slice(uniform_bytes);
        fill(bytemuck::cast_slice_mut(&mut mapped[instances..][..plan.instance_len * 16]));
        mapped[commands..needed].copy_from_slice(command_bytes);
        let uniforms = self.layouts.uniform_set(&mut slot.sets, buffer.object.raw, block)?;
        Ok(Stream {
            commands: slot.commands,
            buffer: buffer.object.raw,
            size: needed,
            instances: instances as u64,
            commands_offset: self.gpu.has_multi_draw.then_some(commands as u64),
            uniforms,
        })
    }

    fn begin_pass(&mut self, commands: vk::CommandBuffer, plan: &Plan, pass: &Pass) -> Result<()> {
        let (colors, depth) = match pass.destination {
            Destination::Textures { colors, depth } => (colors, depth),
            Destination::Surface(surface) => match self.surfaces[surface.0].images {
                Some([color, depth]) => {
                    ([Some(color.into()), None, None, None], Some(depth.into()))
                }
                None => ([None; 4], None),
            },
        };
        let clear = pass.clear;
        let operations = Operations {
            clears: [clear.color.is_some(), clear.depth.is_some(), clear.stencil],
            discards: pass.discards,
            resolves: pass.resolves,
        };
        let render_pass = self.passes.render_pass(pass.attachments, operations)?;
        let attached = colors
            .into_iter()
            .flatten()
            .map(|color| (color, Use::Color))
            .chain(depth.map(|depth| (depth, Use::Depth)));
        let mut views = Views::new();
        let mut resolve_targets = Views::new();
        for (Attachment { texture, level }, _) in attached.clone() {
            let image = &mut self.images[texture.0];
            let own = image.attachment_view(&self.gpu, level)?;
            if let Some(samples) = &mut image.multisampled {
                views.push(samples.attachment_view(&self.gpu, level)?);
                if pass.resolves {
                    resolve_targets.push(own);
                }
            } else {
                views.push(own);
            }
        }
        views.append(&mut resolve_targets);
        let framebuffer = self.passes.framebuffer(render_pass, views, pass.size)?;

        for &(id, _) in &plan.textures[pass.textures.clone()] {
            self.prepare_image(id, Use::Sample);
            self.barriers.record_if_long(&self.gpu, commands);
        }
        for (Attachment { texture, .. }, usage) in attached {
            self.prepare_image(texture, usage);
            if let Some(samples) = &mut self.images[texture.0].multisampled {
                self.barriers.prepare(samples, usage);
            }
        }
        self.barriers.record(&self.gpu, commands);

        let mut clears = [vk::ClearValue::default(); 5];
        for (value, format) in clears.iter_mut().zip(pass.attachments.colors.into_iter().flatten())
        {
            value.color = super::formats::clear_color(clear.color.unwrap_or_default(), format);
        }
        clears[pass.attachments.color_count()].depth_stencil =
            vk::ClearDepthStencilValue { depth: clear.depth.unwrap_or(1.0), stencil: 0 };
        let info = vk::RenderPassBeginInfo::default()
            .render_pass(render_pass)
            .framebuffer(framebuffer)
            .render_area(vk_rect(whole(pass.size)))
            .clear_values(&clears[..pass.attachments.color_count() + usize::from(depth.is_some())]);
        // SAFETY: the attachments are in the layouts that the pass expects.
        unsafe { self.gpu.cmd_begin_render_pass(commands, &info, vk::SubpassContents::INLINE) };
        Ok(())
    }

    fn record_draws(&mut self, stream: &Stream, plan: &Plan, stretch: &Stretch<'_>) -> Result<u32> {
        const GRAPHICS: vk::PipelineBindPoint = vk::PipelineBindPoint::GRAPHICS;
        let gpu = &*self.gpu;
        let commands = stream.commands;
        let pools = &mut self.flight.slot()?.sets;
        let textures_of = |draw: &Draw| &plan.textures[draw.textures.clone()];
        let mut last: Option<&Draw> = None;
        let mut calls = 0;
        let storage = &plan.storage[stretch.extra.storage.clone()];
        for draw in stretch.draws {
            let may_differ = !draw.keeps_state || last.is_none();
            let differs =
                |field: fn(&Draw, &Draw) -> bool| last.is_none_or(|last| field(last, draw));
            let textures = textures_of(draw);
            let layout = self.layouts.pipeline_layout(textures.len());
            let raw_buffer = |id: BufferId| self.buffers[id.0].buffer.object.raw;
            // SAFETY: the plan is checked, so its objects are alive, its sets fit its pipelines,
            // and its counts and indices stay inside its buffers.
            unsafe {
                if may_differ && differs(|a, b| a.pipeline != b.pipeline) {
                    gpu.cmd_bind_pipeline(commands, GRAPHICS, self.pipelines[draw.pipeline.0].raw);
                }
                if may_differ && differs(|a, b| viewport(a) != viewport(b)) {
                    let Rect { x, y, width, height } = viewport(draw);
                    let [x, y, width, height] = [x as f32, y as f32, width as f32, height as f32];
                    let area = vk::Viewport { x, y, width, height, min_depth: 0.0, max_depth: 1.0 };
                    gpu.cmd_set_viewport(commands, 0, &[area]);
                }
                if may_differ && differs(|a, b| a.scissor != b.scissor) {
                    gpu.cmd_set_scissor(commands, 0, &[vk_rect(draw.scissor)]);
                }
                if may_differ && differs(|a, b| a.dynamics != b.dynamics) {
                    let [constant, slope] = draw.dynamics.depth_bias.map(f32::from_bits);
                    gpu.cmd_set_depth_bias(commands, constant, 0.0, slope);
                    let faces = [vk::StencilFaceFlags::FRONT, vk::StencilFaceFlags::BACK];
                    for (face, reference) in
                        faces.into_iter().zip(draw.dynamics.stencil_references())
                    {
                        gpu.cmd_set_stencil_reference(commands, face, reference.into());
                    }
                }
                if differs(|a, b| a.uniforms != b.uniforms) {
                    let sets = [stream.uniforms];
                    let offset = draw.uniforms as u32 * 4;
                    gpu.cmd_bind_descriptor_sets(commands, GRAPHICS, layout, 0, &sets, &[offset]);
                }
                if !textures.is_empty() && last.is_none_or(|last| textures_of(last) != textures) {
                    let views = textures.iter().map(|&(id, sampling)| {
                        (self.images[id.0].sampled_view(sampling), Use::Sample.layout(), sampling)
                    });
                    let set = self.layouts.texture_set(pools, views)?;
                    gpu.cmd_bind_descriptor_sets(commands, GRAPHICS, layout, 1, &[set], &[]);
                }
                // The draws of a stretch with storage have one program.
                if last.is_none() && !storage.is_empty() {
                    let objects = (&self.buffers, &self.images);
                    let (layout, set) =
                        self.layouts.storage_set(pools, textures.len(), storage, objects)?;
                    gpu.cmd_bind_descriptor_sets(commands, GRAPHICS, layout, 2, &[set], &[]);
                }
                if differs(|a, b| a.instances.buffer != b.instances.buffer) {
                    let (raw, offset) = match draw.instances.buffer {
                        Some(id) => (raw_buffer(id), 0),
                        None => (stream.buffer, stream.instances),
                    };
                    gpu.cmd_bind_vertex_buffers(commands, INSTANCE_BINDING, &[raw], &[offset]);
                }
                let elements = draw.elements;
                if last.is_none_or(|Draw { elements: last, .. }| {
                    (last.vertices, last.vertex_offset)
                        != (elements.vertices, elements.vertex_offset)
                }) {
                    let raw = raw_buffer(elements.vertices);
                    let offset = elements.vertex_offset.into();
                    gpu.cmd_bind_vertex_buffers(commands, VERTEX_BINDING, &[raw], &[offset]);
                }
                if let Some((indices, format)) = elements.indices
                    && differs(|a, b| a.elements.indices != b.elements.indices)
                {
                    let kind = match format {
                        IndexFormat::U16 => vk::IndexType::UINT16,
                        IndexFormat::U32 => vk::IndexType::UINT32,
                    };
                    gpu.cmd_bind_index_buffer(commands, raw_buffer(indices), 0, kind);
                }
                calls += match stretch.extra.arguments {
                    None => stream.draw(gpu, draw, plan.commands_of(draw)),
                    Some((id, count)) => stream.draw_indirect(gpu, draw, raw_buffer(id), count),
                };
            }
            last = Some(draw);
        }
        Ok(calls)
    }
}

impl Stream {
    /// Records `count` draws whose arguments are in the buffer, and gives how many calls that took.
    ///
    /// # Safety
    /// All that the draw uses is bound.
    #[inline(never)]
    unsafe fn draw_indirect(
        &self,
        gpu: &Gpu,
        draw: &Draw,
        arguments: vk::Buffer,
        count: u32,
    ) -> u32 {
        let (calls, each) = if gpu.has_multi_draw { (1, count) } else { (count, 1) };
        let stride = COMMAND_BYTES as u32;
        for offset in (0..calls).map(|call| u64::from(call * stride)) {
            // SAFETY: the buffer has so many arguments, which a guard has kept within the draw's buffers.
            unsafe {
                if draw.elements.indices.is_some() {
                    gpu.cmd_draw_indexed_indirect(self.commands, arguments, offset, each, stride);
                } else {
                    gpu.cmd_draw_indirect(self.commands, arguments, offset, each, stride);
                }
            }
        }
        calls
    }

    /// Records a draw with its commands, and gives how many calls that took.
    ///
    /// # Safety
    /// All that the draw uses is bound.
    unsafe fn draw(&self, gpu: &Gpu, draw: &Draw, commands: &[Command]) -> u32 {
        let is_indexed = draw.elements.indices.is_some();
        if let Some(start) = self.commands_offset
            && commands.len() >= LEAST_MULTI_DRAW
            && is_indexed
        {
            for first in (0..commands.len()).step_by(MAX_MULTI_DRAW) {
                let offset =
                    start + ((draw.commands.start as usize + first) * COMMAND_BYTES) as u64;
                let count = (commands.len() - first).min(MAX_MULTI_DRAW) as u32;
                // SAFETY: the caller's promise, and the stream has the plan's commands.
                unsafe {
                    gpu.cmd_draw_indexed_indirect(
                        self.commands,
                        self.buffer,
                        offset,
                        count,
                        COMMAND_BYTES as u32,
                    )
                };
            }
            return commands.len().div_ceil(MAX_MULTI_DRAW) as u32;
        }
        let own = [draw.command()];
        let commands = if commands.is_empty() { &own } else { commands };
        for &Command { count, instance_count, first_index, base_vertex, first_instance } in commands
        {
            // SAFETY: the caller's promise.
            unsafe {
                if is_indexed {
                    gpu.cmd_draw_indexed(
                        self.commands,
                        count,
                        instance_count,
                        first_index,
                        base_vertex as i32,
                        first_instance,
                    );
                } else {
                    gpu.cmd_draw(self.commands, count, instance_count, base_vertex, first_instance);
                }
            }
        }
        commands.len() as u32
    }
}
