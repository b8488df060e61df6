//! The uses of an image, and the barriers between them.

use ash::vk;

use super::{
    device::Gpu,
    memory::{Image, whole_image},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Nothing,
    CopyFrom,
    CopyTo,
    Sample,
    /// A compute shader reads and writes it, and may sample it too.
    Storage,
    Color,
    Depth,
    /// A swapchain image whose semaphore the transfer stage waits for.
    Acquired,
    Present,
    /// Whatever the host does with its own image, between kakan's submits.
    Host(vk::ImageLayout),
}

impl Use {
    pub fn layout(self) -> vk::ImageLayout {
        self.scope().0
    }

    fn scope(self) -> (vk::ImageLayout, vk::PipelineStageFlags, vk::AccessFlags) {
        use vk::{AccessFlags as Access, ImageLayout as Layout, PipelineStageFlags as Stage};
        match self {
            Self::Nothing => (Layout::UNDEFINED, Stage::TOP_OF_PIPE, Access::NONE),
            Self::Host(layout) => {
                (layout, Stage::ALL_COMMANDS, Access::MEMORY_READ | Access::MEMORY_WRITE)
            }
            Self::Acquired => (Layout::UNDEFINED, Stage::TRANSFER, Access::NONE),
            Self::Present => (Layout::PRESENT_SRC_KHR, Stage::BOTTOM_OF_PIPE, Access::NONE),
            Self::CopyFrom => {
                (Layout::TRANSFER_SRC_OPTIMAL, Stage::TRANSFER, Access::TRANSFER_READ)
            }
            Self::CopyTo => (Layout::TRANSFER_DST_OPTIMAL, Stage::TRANSFER, Access::TRANSFER_WRITE),
            Self::Sample => (
                Layout::SHADER_READ_ONLY_OPTIMAL,
                Stage::VERTEX_SHADER | Stage::FRAGMENT_SHADER | Stage::COMPUTE_SHADER,
                Access::SHADER_READ,
            ),
            Self::Storage => {
                (Layout::GENERAL, Stage::COMPUTE_SHADER, Access::SHADER_READ | Access::SHADER_WRITE)
            }
            Self::Color => (
                Layout::COLOR_ATTACHMENT_OPTIMAL,
                Stage::COLOR_ATTACHMENT_OUTPUT,
                Access::COLOR_ATTACHMENT_READ | Access::COLOR_ATTACHMENT_WRITE,
            ),
            Self::Depth => (
                Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
                Stage::EARLY_FRAGMENT_TESTS | Stage::LATE_FRAGMENT_TESTS,
                Access::DEPTH_STENCIL_ATTACHMENT_READ | Access::DEPTH_STENCIL_ATTACHMENT_WRITE,
            ),
        }
    }
}

/// Gathers the barriers that the next commands need, to record them as one.
#[derive(Default)]
pub struct Barriers {
    images: Vec<vk::ImageMemoryBarrier<'static>>,
    stages: (vk::PipelineStageFlags, vk::PipelineStageFlags),
}

impl Barriers {
    pub fn prepare(&mut self, image: &mut Image, next: Use) -> &mut Self {
        let last = std::mem::replace(&mut image.last_use, next);
        if last != next || !matches!(next, Use::Sample | Use::CopyFrom | Use::Host(_)) {
            self.add(image.raw, whole_image(image.shape.format), last, next);
        }
        self
    }

    pub fn add(
        &mut self,
        image: vk::Image,
        range: vk::ImageSubresourceRange,
        last: Use,
        next: Use,
    ) -> &mut Self {
        let (old_layout, last_stage, last_access) = last.scope();
        let (new_layout, next_stage, next_access) = next.scope();
        self.stages = (self.stages.0 | last_stage, self.stages.1 | next_stage);
        self.images.push(
            vk::ImageMemoryBarrier::default()
                .image(image)
                .subresource_range(range)
                .old_layout(old_layout)
                .new_layout(new_layout)
                .src_access_mask(last_access)
                .dst_access_mask(next_access)
                .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED),
        );
        self
    }

    /// Records the gathered barriers if there are many, so that the list stays short.
    pub fn record_if_long(&mut self, gpu: &Gpu, commands: vk::CommandBuffer) {
        if self.images.len() >= 256 {
            self.record(gpu, commands);
        }
    }

    pub fn record(&mut self, gpu: &Gpu, commands: vk::CommandBuffer) {
        if !self.images.is_empty() {
            let (before, after) = std::mem::take(&mut self.stages);
            // SAFETY: the command buffer is recording, outside a render pass, and the images live.
            unsafe {
                gpu.cmd_pipeline_barrier(
                    commands,
                    gpu.stages(before),
                    gpu.stages(after),
                    Default::default(),
                    &[],
                    &[],
                    &self.images,
                )
            };
            self.images.clear();
        }
    }
}

/// All the ways in which draws and dispatches use buffers.
pub fn buffer_uses() -> (vk::PipelineStageFlags, vk::AccessFlags) {
    use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
    (
        Stage::DRAW_INDIRECT
            | Stage::VERTEX_INPUT
            | Stage::VERTEX_SHADER
            | Stage::FRAGMENT_SHADER
            | Stage::COMPUTE_SHADER,
        Access::INDIRECT_COMMAND_READ
            | Access::VERTEX_ATTRIBUTE_READ
            | Access::INDEX_READ
            | Access::SHADER_READ
            | Access::SHADER_WRITE,
    )
}

/// A barrier for all buffers, from one stage and access to another.
pub fn memory_barrier(
    gpu: &Gpu,
    commands: vk::CommandBuffer,
    before: (vk::PipelineStageFlags, vk::AccessFlags),
    after: (vk::PipelineStageFlags, vk::AccessFlags),
) {
    let barrier = vk::MemoryBarrier::default().src_access_mask(before.1).dst_access_mask(after.1);
    // SAFETY: the command buffer is recording, outside a render pass.
    unsafe {
        gpu.cmd_pipeline_barrier(
            commands,
            gpu.stages(before.0),
            gpu.stages(after.0),
            Default::default(),
            &[barrier],
            &[],
            &[],
        )
    };
}
