//! Records the dispatches and the copies that come before a pass.

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};

use super::{
    Vulkan,
    barriers::{Use, buffer_uses, memory_barrier},
    draw::Stream,
    memory::{color_level, extent, whole_image},
    pipeline::Stages,
};
use crate::{
    error::{Result, ensure, error},
    frame::{Attachment, Dispatch, Fetched, Groups, Pass, Plan, Step, Storage},
    resources::{Level, TextureId, TextureKind},
};

const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
const WRITTEN: (Stage, Access) = (Stage::COMPUTE_SHADER, Access::SHADER_WRITE);

impl Vulkan {
    /// No buffer remembers its last use. Dispatches wait for all earlier uses of any, and all later uses for them.
    pub(super) fn record_steps(&mut self, stream: &Stream, plan: &Plan, pass: &Pass) -> Result<()> {
        let commands = stream.commands;
        let (stages, access) = buffer_uses();
        let anything =
            (stages | Stage::TRANSFER, access | Access::TRANSFER_READ | Access::TRANSFER_WRITE);
        let mut has_dispatched = false;
        let recorded = plan.steps[pass.steps.clone()].iter().try_for_each(|step| match *step {
            Step::Dispatch(ref dispatch) => {
                if !std::mem::replace(&mut has_dispatched, true) || pass.is_compute() {
                    memory_barrier(&self.gpu, commands, (anything.0, WRITTEN.1), buffer_uses());
                }
                self.record_dispatch(stream, plan, dispatch)
            }
            Step::Fetch { from: Fetched::Texture(from), to } => {
                self.record_fetch(commands, from, to)
            }
            Step::Fetch { .. } => Err(error!(Driver, "Vulkan has no framebuffer of the host's")),
            Step::GenerateMips(id) => {
                self.record_mips(commands, id);
                Ok(())
            }
        });
        if has_dispatched {
            memory_barrier(&self.gpu, commands, WRITTEN, anything);
        }
        recorded
    }

    fn record_dispatch(&mut self, stream: &Stream, plan: &Plan, dispatch: &Dispatch) -> Result<()> {
        let commands = stream.commands;
        let textures = &plan.textures[dispatch.textures.clone()];
        let storage = &plan.storage[dispatch.storage.clone()];
        let has_image = |storage: &[Storage], id: TextureId| {
            storage
                .iter()
                .any(|each| matches!(each, Storage::Image { texture, .. } if *texture == id))
        };
        for (at, each) in storage.iter().enumerate() {
            if let Storage::Image { texture, .. } = *each
                && !has_image(&storage[..at], texture)
            {
                self.prepare_image(texture, Use::Storage);
            }
        }
        for &(id, _) in textures.iter().filter(|each| !has_image(storage, each.0)) {
            self.prepare_image(id, Use::Sample);
        }
        self.barriers.record(&self.gpu, commands);

        let gpu = &*self.gpu;
        let program = &self.programs[dispatch.program.0];
        let Stages::Compute(pipeline) = &program.stages else {
            return Err(error!(Shader, "it is no compute shader"));
        };
        let pools = &mut self.flight.slot()?.sets;
        let bind = |number: u32, set: vk::DescriptorSet, offsets: &[u32]| {
            // SAFETY: the set has the layout that the program has at this number.
            unsafe {
                gpu.cmd_bind_descriptor_sets(
                    commands,
                    COMPUTE,
                    program.layout,
                    number,
                    &[set],
                    offsets,
                )
            };
        };
        bind(0, stream.uniforms, &[dispatch.uniforms as u32 * 4]);
        if !textures.is_empty() {
            let views = textures.iter().map(|&(id, sampling)| {
                let image = &self.images[id.0];
                (image.sampled_view(sampling), image.last_use.layout(), sampling)
            });
            bind(1, self.layouts.texture_set(pools, views)?, &[]);
        }
        if !storage.is_empty() {
            let objects = (&self.buffers, &self.images);
            bind(2, self.layouts.storage_set(pools, textures.len(), storage, objects)?.1, &[]);
        }
        // SAFETY: all that the program uses is bound, and no count is over what every device takes.
        unsafe {
            gpu.cmd_bind_pipeline(commands, COMPUTE, pipeline.raw);
            match dispatch.groups {
                Groups::Given([x, y, z]) => gpu.cmd_dispatch(commands, x, y, z),
                Groups::InBuffer(id) => {
                    gpu.cmd_dispatch_indirect(commands, self.buffers[id.0].buffer.object.raw, 0)
                }
            }
        }
        Ok(())
    }

    fn record_fetch(
        &mut self,
        commands: vk::CommandBuffer,
        from: Attachment,
        to: TextureId,
    ) -> Result<()> {
        let shape = self.images[to.0].shape;
        ensure!(
            self.gpu.can_copy_from(shape.format),
            Unsupported,
            "this device cannot copy {}",
            shape.format
        );
        self.prepare_image(from.texture, Use::CopyFrom);
        self.prepare_image(to, Use::CopyTo);
        self.barriers.record(&self.gpu, commands);

        let source = &self.images[from.texture.0];
        let aspect = whole_image(shape.format).aspect_mask & !vk::ImageAspectFlags::STENCIL;
        let Level { mip, layer } = from.level;
        let (layer, slice) =
            if source.shape.kind == TextureKind::Volume { (0, layer) } else { (layer, 0) };
        let copy = vk::ImageCopy::default()
            .src_subresource(color_level(Level { mip, layer }).aspect_mask(aspect))
            .src_offset(vk::Offset3D::default().z(slice as i32))
            .dst_subresource(color_level(Level::default()).aspect_mask(aspect))
            .extent(extent(shape.size));
        let [from_layout, to_layout] = [Use::CopyFrom, Use::CopyTo].map(Use::layout);
        // SAFETY: the pictures have one format and size, and are in these layouts.
        unsafe {
            self.gpu.cmd_copy_image(
                commands,
                source.raw,
                from_layout,
                self.images[to.0].raw,
                to_layout,
                &[copy],
            )
        };
        Ok(())
    }
}
