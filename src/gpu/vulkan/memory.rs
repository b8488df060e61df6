//! Buffers and images, with their memory, and the barriers between an image's uses.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use ash::vk;
use gpu_allocator::{
    AllocationError, MemoryLocation,
    vulkan::{Allocation, AllocationCreateDesc, AllocationScheme},
};

use super::{
    device::{Gpu, Owned},
    failure,
};
use crate::{
    error::{Result, error},
    os::thread::lock,
    resources::{Format, Level, TextureKind, TextureShape},
};

struct Memory {
    allocation: Allocation,
    gpu: Arc<Gpu>,
}

impl Memory {
    fn new(
        gpu: &Arc<Gpu>,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
        linear: bool,
    ) -> Result<Self> {
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let desc =
            AllocationCreateDesc { name: "", requirements, location, linear, allocation_scheme };
        let allocation = lock(&gpu.allocator).allocate(&desc).map_err(|cause| match cause {
            AllocationError::OutOfMemory => {
                error!(OutOfMemory, "the GPU has no room for {} bytes", requirements.size)
            }
            other => error!(Driver, "{other}"),
        })?;
        gpu.allocated_bytes.fetch_add(allocation.size(), Relaxed);
        Ok(Self { allocation, gpu: gpu.clone() })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.gpu.allocated_bytes.fetch_sub(self.allocation.size(), Relaxed);
        // It fails only for an allocation of another allocator.
        _ = lock(&self.gpu.allocator).free(std::mem::take(&mut self.allocation));
    }
}

pub struct Buffer {
    pub object: Owned<vk::Buffer>,
    pub size: usize,
    memory: Memory,
}

impl Buffer {
    pub fn new(
        gpu: &Arc<Gpu>,
        size: usize,
        usage: vk::BufferUsageFlags,
        location: MemoryLocation,
    ) -> Result<Self> {
        let info = vk::BufferCreateInfo::default().size(size as u64).usage(usage);
        // SAFETY: the size is not zero, and the memory is what the buffer requires.
        unsafe {
            let object = gpu.own(gpu.create_buffer(&info, None))?;
            let memory =
                Memory::new(gpu, gpu.get_buffer_memory_requirements(object.raw), location, true)?;
            gpu.bind_buffer_memory(
                object.raw,
                memory.allocation.memory(),
                memory.allocation.offset(),
            )
            .map_err(failure)?;
            Ok(Self { object, size, memory })
        }
    }

    /// The bytes of a buffer that the CPU can see. They stay mapped, and are always coherent.
    pub fn mapped(&mut self) -> &mut [u8] {
        &mut self.memory.allocation.mapped_slice_mut().expect("the buffer is in host memory")
            [..self.size]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Nothing,
    CopyFrom,
    CopyTo,
    Sample,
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
                Stage::VERTEX_SHADER | Stage::FRAGMENT_SHADER,
                Access::SHADER_READ,
            ),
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

/// All mips and layers, and both depth and stencil.
pub fn whole_image(format: Format) -> vk::ImageSubresourceRange {
    let aspect = match format {
        Format::Depth => vk::ImageAspectFlags::DEPTH,
        Format::DepthStencil => vk::ImageAspectFlags::DEPTH | vk::ImageAspectFlags::STENCIL,
        _ => vk::ImageAspectFlags::COLOR,
    };
    vk::ImageSubresourceRange::default()
        .aspect_mask(aspect)
        .level_count(vk::REMAINING_MIP_LEVELS)
        .layer_count(vk::REMAINING_ARRAY_LAYERS)
}

pub fn color_level(Level { mip, layer }: Level) -> vk::ImageSubresourceLayers {
    vk::ImageSubresourceLayers {
        aspect_mask: vk::ImageAspectFlags::COLOR,
        mip_level: mip,
        base_array_layer: layer,
        layer_count: 1,
    }
}

pub fn extent((width, height): (u32, u32)) -> vk::Extent3D {
    vk::Extent3D { width, height, depth: 1 }
}

pub struct Image {
    /// To sample it by.
    pub view: Owned<vk::ImageView>,
    /// To draw into, each made when it is first needed.
    pub drawn: Vec<(Level, Owned<vk::ImageView>)>,
    pub raw: vk::Image,
    pub shape: TextureShape,
    /// What passes draw into, for a colour image of several samples. This one is their average.
    pub multisampled: Option<Box<Image>>,
    /// Its latest use in the order of recording, which on one queue is the order of execution.
    last_use: Use,
    /// `None` if the image is the host's.
    storage: Option<(Owned<vk::Image>, Memory)>,
}

fn view(
    gpu: &Arc<Gpu>,
    image: vk::Image,
    format: Format,
    kind: vk::ImageViewType,
    range: vk::ImageSubresourceRange,
) -> Result<Owned<vk::ImageView>> {
    let info = vk::ImageViewCreateInfo::default()
        .image(image)
        .view_type(kind)
        .format(gpu.formats.get(format))
        .subresource_range(range);
    // SAFETY: the image is of this device and this format; for the host's, by its promise.
    gpu.own(unsafe { gpu.create_image_view(&info, None) })
}

impl Image {
    pub fn new(gpu: &Arc<Gpu>, shape: TextureShape) -> Result<Self> {
        use vk::ImageUsageFlags as Usage;
        if shape.format.is_depth() {
            let is_sampled =
                shape.samples == 1 && gpu.capabilities.formats.sampled.has(shape.format);
            let sampled = if is_sampled { Usage::SAMPLED } else { Usage::empty() };
            return Self::allocate(
                gpu,
                shape,
                shape.samples,
                Usage::DEPTH_STENCIL_ATTACHMENT | sampled,
            );
        }
        let drawn = if shape.is_target { Usage::COLOR_ATTACHMENT } else { Usage::empty() };
        let mut image =
            Self::allocate(gpu, shape, 1, Usage::SAMPLED | Usage::TRANSFER_SRC | drawn)?;
        if shape.samples > 1 {
            image.multisampled = Some(Box::new(Self::allocate(gpu, shape, shape.samples, drawn)?));
        }
        Ok(image)
    }

    fn allocate(
        gpu: &Arc<Gpu>,
        shape: TextureShape,
        samples: u32,
        usage: vk::ImageUsageFlags,
    ) -> Result<Self> {
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(gpu.formats.get(shape.format))
            .extent(extent(shape.size))
            .flags(if shape.kind == TextureKind::Cube {
                vk::ImageCreateFlags::CUBE_COMPATIBLE
            } else {
                Default::default()
            })
            .mip_levels(shape.mips)
            .array_layers(shape.layers)
            .samples(gpu.sample_count(samples))
            .usage(usage | vk::ImageUsageFlags::TRANSFER_DST);
        // SAFETY: the size is within the device's limit, the device has this format for these
        // uses, and the memory is what the image requires.
        let (object, memory) = unsafe {
            let object = gpu.own(gpu.create_image(&info, None))?;
            let memory = Memory::new(
                gpu,
                gpu.get_image_memory_requirements(object.raw),
                MemoryLocation::GpuOnly,
                false,
            )?;
            let Memory { allocation, .. } = &memory;
            gpu.bind_image_memory(object.raw, allocation.memory(), allocation.offset())
                .map_err(failure)?;
            (object, memory)
        };
        let image = Self::around(gpu, object.raw, shape, Use::Nothing)?;
        Ok(Self { storage: Some((object, memory)), ..image })
    }

    /// Gives a view to an image that has its memory already.
    pub fn around(
        gpu: &Arc<Gpu>,
        raw: vk::Image,
        shape: TextureShape,
        last_use: Use,
    ) -> Result<Self> {
        let mut range = vk::ImageSubresourceRange {
            level_count: shape.mips,
            layer_count: shape.layers,
            ..whole_image(shape.format)
        };
        range.aspect_mask &= !vk::ImageAspectFlags::STENCIL;
        let kind = match shape.kind {
            TextureKind::Flat => vk::ImageViewType::TYPE_2D,
            TextureKind::Cube => vk::ImageViewType::CUBE,
            TextureKind::Array => vk::ImageViewType::TYPE_2D_ARRAY,
        };
        let view = view(gpu, raw, shape.format, kind, range)?;
        Ok(Self {
            view,
            drawn: Vec::new(),
            raw,
            shape,
            multisampled: None,
            last_use,
            storage: None,
        })
    }

    pub fn drawn_view(&mut self, gpu: &Arc<Gpu>, level: Level) -> Result<vk::ImageView> {
        if let Some((_, known)) = self.drawn.iter().find(|known| known.0 == level) {
            return Ok(known.raw);
        }
        let (format, whole) = (self.shape.format, whole_image(self.shape.format));
        let range = whole
            .base_mip_level(level.mip)
            .level_count(1)
            .base_array_layer(level.layer)
            .layer_count(1);
        self.drawn.push((level, view(gpu, self.raw, format, vk::ImageViewType::TYPE_2D, range)?));
        self.drawn_view(gpu, level)
    }

    pub fn bytes(&self) -> usize {
        let own = self.storage.as_ref().map_or(0, |(_, memory)| memory.allocation.size() as usize);
        own + self.multisampled.as_deref().map_or(0, Self::bytes)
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
        let ((old_layout, last_stage, last_access), (new_layout, next_stage, next_access)) =
            (last.scope(), next.scope());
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

    pub fn record(&mut self, gpu: &Gpu, commands: vk::CommandBuffer) {
        if !self.images.is_empty() {
            let (before, after) = std::mem::take(&mut self.stages);
            // SAFETY: the command buffer is recording, outside a render pass, and the images live.
            unsafe {
                gpu.cmd_pipeline_barrier(
                    commands,
                    before,
                    after,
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
            before.0,
            after.0,
            Default::default(),
            &[barrier],
            &[],
            &[],
        )
    };
}
