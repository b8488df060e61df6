//! Buffers and images, with their memory.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use ash::vk;
use gpu_allocator::MemoryLocation;

use super::{
    allocator::{MemoryClass, Range},
    barriers::Use,
    device::{Gpu, Owned},
    failure,
};
use crate::{
    error::{Result, ensure, error},
    os::{heap, thread::lock},
    resources::{Format, Level, Sampling, TextureKind, TextureShape},
};

struct Memory {
    range: Range,
    gpu: Arc<Gpu>,
}

impl Memory {
    fn new(
        gpu: &Arc<Gpu>,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
        is_buffer: bool,
    ) -> Result<Self> {
        let size = requirements.size;
        let most = gpu.max_allocation;
        ensure!(size <= most, Limit, "{size} bytes are over this device's limit of {most} at once");
        heap::check_room()?;
        let class =
            MemoryClass { memory_types: requirements.memory_type_bits, location, is_buffer };
        // The CPU writes whole words, where the GPU may ask for no alignment at all.
        let range = lock(&gpu.allocator).allocate(class, size, requirements.alignment.max(16))?;
        gpu.allocated_bytes.fetch_add(size, Relaxed);
        Ok(Self { range, gpu: gpu.clone() })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.gpu.allocated_bytes.fetch_sub(self.range.size, Relaxed);
        lock(&self.gpu.allocator).free(&self.range);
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
            gpu.bind_buffer_memory(object.raw, memory.range.memory, memory.range.offset)
                .map_err(failure)?;
            Ok(Self { object, size, memory })
        }
    }

    /// The bytes of a buffer that the CPU can see. They stay mapped, and are always coherent.
    pub fn mapped(&mut self) -> &mut [u8] {
        let address = self.memory.range.address.expect("the buffer is in host memory");
        let start = std::ptr::with_exposed_provenance_mut(address);
        // SAFETY: the range is at least as long as the buffer, is its alone, and lives as long.
        unsafe { std::slice::from_raw_parts_mut(start, self.size) }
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

/// The extent of one mip, and how many layers it has. The slices of a volume are its depth.
pub fn mip_extent(shape: &TextureShape, mip: u32) -> (vk::Extent3D, u32) {
    let layout = shape.layout();
    let flat = extent(layout.mip_size(mip));
    if layout.is_volume { (flat.depth(layout.mip_layers(mip)), 1) } else { (flat, layout.layers) }
}

pub struct Image {
    /// The view that shaders sample.
    view: Owned<vk::ImageView>,
    /// The one that decodes, if its shape has that.
    srgb_view: Option<Owned<vk::ImageView>>,
    /// The attachment views, each made when it is first needed. They are sorted by mip and layer.
    pub drawn: Vec<(Level, Owned<vk::ImageView>)>,
    /// For compute shaders: a view of each mip, if its shape is storage.
    pub stored: Vec<Owned<vk::ImageView>>,
    pub raw: vk::Image,
    pub shape: TextureShape,
    /// What passes draw into, if this is a colour image with MSAA. They resolve into this image.
    pub multisampled: Option<Box<Image>>,
    /// Its latest use in the order of recording, which on one queue is the order of execution.
    pub last_use: Use,
    /// The layout that the host keeps the image in, if the image is the host's.
    pub host_layout: Option<vk::ImageLayout>,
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

/// A cube, or one format, may have lower limits than the device's own.
fn check_support(gpu: &Gpu, info: &vk::ImageCreateInfo<'_>, shape: TextureShape) -> Result<()> {
    let TextureShape { size: (width, height), format, layers, samples, .. } = shape;
    // SAFETY: the device is of this instance.
    let most = unsafe {
        gpu.instance.raw.get_physical_device_image_format_properties(
            gpu.physical,
            info.format,
            info.image_type,
            info.tiling,
            info.usage,
            info.flags,
        )
    };
    let most = most.map_err(|cause| match cause {
        vk::Result::ERROR_FORMAT_NOT_SUPPORTED => {
            error!(Unsupported, "this device has no such texture of {format}")
        }
        cause => failure(cause),
    })?;
    ensure!(
        most.sample_counts.contains(info.samples),
        Unsupported,
        "samples is {samples}, which this device lacks for {format}"
    );
    let vk::Extent3D { width: most_width, height: most_height, .. } = most.max_extent;
    let most_layers = most.max_array_layers.max(most.max_extent.depth);
    ensure!(
        width <= most_width && height <= most_height && layers <= most_layers,
        Limit,
        "{layers} layers of {width}x{height} are over this device's limit for such a texture, \
         {most_layers} of {most_width}x{most_height}"
    );
    Ok(())
}

impl Image {
    pub fn new(gpu: &Arc<Gpu>, shape: TextureShape) -> Result<Self> {
        use vk::ImageUsageFlags as Usage;
        if shape.format.is_depth() {
            let is_sampled =
                shape.samples == 1 && gpu.capabilities.formats.sampled.has(shape.format);
            let sampled = if is_sampled { Usage::SAMPLED } else { Usage::empty() };
            let copied =
                if gpu.can_copy_from(shape.format) { Usage::TRANSFER_SRC } else { Usage::empty() };
            let usage = Usage::DEPTH_STENCIL_ATTACHMENT | sampled | copied;
            return Self::allocate(gpu, shape, shape.samples, usage);
        }
        let drawn = if shape.is_target { Usage::COLOR_ATTACHMENT } else { Usage::empty() };
        let stored = if shape.is_storage { Usage::STORAGE } else { Usage::empty() };
        let mut image =
            Self::allocate(gpu, shape, 1, Usage::SAMPLED | Usage::TRANSFER_SRC | drawn | stored)?;
        if shape.samples > 1 {
            let samples = Self::allocate(gpu, shape, shape.samples, drawn | Usage::TRANSFER_SRC)?;
            image.multisampled = Some(Box::new(samples));
        }
        Ok(image)
    }

    pub fn allocate(
        gpu: &Arc<Gpu>,
        shape: TextureShape,
        samples: u32,
        usage: vk::ImageUsageFlags,
    ) -> Result<Self> {
        // As sRGB, its mips are averaged as light.
        let (format, views) = match shape.has_srgb_view {
            true => (shape.format.with_srgb(true), vk::ImageCreateFlags::MUTABLE_FORMAT),
            false => (shape.format, Default::default()),
        };
        let is_volume = shape.kind == TextureKind::Volume;
        let kind_flags = match shape.kind {
            TextureKind::Cube => vk::ImageCreateFlags::CUBE_COMPATIBLE,
            // A pass draws into a slice through a 2D view.
            TextureKind::Volume if shape.is_target => {
                vk::ImageCreateFlags::TYPE_2D_ARRAY_COMPATIBLE
            }
            _ => Default::default(),
        };
        let (extent, layers) = mip_extent(&shape, 0);
        let info = vk::ImageCreateInfo::default()
            .image_type(if is_volume { vk::ImageType::TYPE_3D } else { vk::ImageType::TYPE_2D })
            .format(gpu.formats.get(format))
            .extent(extent)
            .flags(views | kind_flags)
            .mip_levels(shape.mips)
            .array_layers(layers)
            .samples(gpu.sample_count(samples))
            .usage(usage | vk::ImageUsageFlags::TRANSFER_DST);
        check_support(gpu, &info, shape)?;
        // SAFETY: the device can have such an image, and the memory is what the image requires.
        let (object, memory) = unsafe {
            let object = gpu.own(gpu.create_image(&info, None))?;
            let requirements = gpu.get_image_memory_requirements(object.raw);
            let memory = Memory::new(gpu, requirements, MemoryLocation::GpuOnly, false)?;
            gpu.bind_image_memory(object.raw, memory.range.memory, memory.range.offset)
                .map_err(failure)?;
            (object, memory)
        };
        let image = Self::from_raw(gpu, object.raw, shape, Use::Nothing)?;
        Ok(Self { storage: Some((object, memory)), ..image })
    }

    /// Gives a view to an image that has its memory already.
    pub fn from_raw(
        gpu: &Arc<Gpu>,
        raw: vk::Image,
        shape: TextureShape,
        last_use: Use,
    ) -> Result<Self> {
        let mut range = vk::ImageSubresourceRange {
            level_count: shape.mips,
            layer_count: mip_extent(&shape, 0).1,
            ..whole_image(shape.format)
        };
        range.aspect_mask &= !vk::ImageAspectFlags::STENCIL;
        let kind = match shape.kind {
            TextureKind::Flat => vk::ImageViewType::TYPE_2D,
            TextureKind::Cube => vk::ImageViewType::CUBE,
            TextureKind::Array => vk::ImageViewType::TYPE_2D_ARRAY,
            TextureKind::Volume => vk::ImageViewType::TYPE_3D,
        };
        let view_as = |format: Format| view(gpu, raw, format, kind, range);
        Ok(Self {
            view: view_as(shape.format)?,
            srgb_view: shape
                .has_srgb_view
                .then(|| view_as(shape.format.with_srgb(true)))
                .transpose()?,
            drawn: Vec::new(),
            stored: (0..if shape.is_storage { shape.mips } else { 0 })
                .map(|mip| {
                    view(gpu, raw, shape.format, kind, range.base_mip_level(mip).level_count(1))
                })
                .collect::<Result<_>>()?,
            raw,
            shape,
            multisampled: None,
            last_use,
            host_layout: if let Use::Host(layout) = last_use { Some(layout) } else { None },
            storage: None,
        })
    }

    pub fn sampled_view(&self, sampling: Sampling) -> vk::ImageView {
        self.srgb_view.as_ref().filter(|_| !sampling.skips_decoding).unwrap_or(&self.view).raw
    }

    pub fn attachment_view(&mut self, gpu: &Arc<Gpu>, level: Level) -> Result<vk::ImageView> {
        let order = |level: Level| (level.mip, level.layer);
        let at = match self.drawn.binary_search_by_key(&order(level), |known| order(known.0)) {
            Ok(at) => return Ok(self.drawn[at].1.raw),
            Err(at) => at,
        };
        let format = self.shape.format;
        let range = whole_image(format)
            .base_mip_level(level.mip)
            .level_count(1)
            .base_array_layer(level.layer)
            .layer_count(1);
        let made = view(gpu, self.raw, format, vk::ImageViewType::TYPE_2D, range)?;
        self.drawn.insert(at, (level, made));
        Ok(self.drawn[at].1.raw)
    }

    pub fn bytes(&self) -> usize {
        let own = self.storage.as_ref().map_or(0, |(_, memory)| memory.range.size as usize);
        own + self.multisampled.as_deref().map_or(0, Self::bytes)
    }
}
