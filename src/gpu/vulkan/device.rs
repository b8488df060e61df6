//! Picks a device, and ties the life of each Vulkan object to it.

use std::{
    ops::Deref,
    sync::{Arc, Mutex, atomic::AtomicU64},
};

use ash::{khr, prelude::VkResult, vk};
use gpu_allocator::{
    AllocationSizes,
    vulkan::{Allocator, AllocatorCreateDesc},
};

use super::{
    failure,
    instance::{Instance, WindowSurface},
};
use crate::{
    error::{Result, ensure, error},
    resources::{BackendKind, Capabilities},
};

const MIB: u64 = 1 << 20;
pub const MAX_SAMPLERS: usize = 16;

/// The logical device. Dropping it destroys it.
pub struct Logical(ash::Device);

impl Drop for Logical {
    fn drop(&mut self) {
        // SAFETY: every object of the device holds an `Arc` of its `Gpu`, so all of them are gone.
        unsafe { self.0.destroy_device(None) };
    }
}

/// The fields are dropped in this order.
pub struct Gpu {
    pub allocator: Mutex<Allocator>,
    logical: Logical,
    pub instance: Arc<Instance>,
    pub physical: vk::PhysicalDevice,
    pub family: u32,
    pub queue: vk::Queue,
    /// `None` if the device cannot show windows.
    pub swapchains: Option<khr::swapchain::Device>,
    pub depth_format: vk::Format,
    pub capabilities: Capabilities,
    pub allocated_bytes: AtomicU64,
}

impl Deref for Gpu {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.logical.0
    }
}

struct Candidate {
    physical: vk::PhysicalDevice,
    properties: vk::PhysicalDeviceProperties,
    family: u32,
    has_swapchain: bool,
}

fn name_of(properties: &vk::PhysicalDeviceProperties) -> String {
    properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned()
}

fn examine(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    window: Option<&WindowSurface>,
) -> Result<Candidate> {
    // SAFETY: the device is of this instance.
    let (properties, families, extensions) = unsafe {
        (
            instance.raw.get_physical_device_properties(physical),
            instance.raw.get_physical_device_queue_family_properties(physical),
            instance.raw.enumerate_device_extension_properties(physical).unwrap_or_default(),
        )
    };
    let name = name_of(&properties);
    ensure!(
        properties.api_version >= vk::API_VERSION_1_1,
        BackendUnavailable,
        "{name} has only Vulkan 1.0"
    );
    let has_swapchain = instance.has_windows()
        && extensions.iter().any(|each| each.extension_name_as_c_str() == Ok(khr::swapchain::NAME));
    let fits = |&family: &u32| {
        families[family as usize].queue_flags.contains(vk::QueueFlags::GRAPHICS)
            && window.is_none_or(|window| has_swapchain && window.is_shown_by(physical, family))
    };
    let lack = if window.is_some() { "draw to the window" } else { "draw" };
    let family = (0..families.len() as u32)
        .find(fits)
        .ok_or_else(|| error!(BackendUnavailable, "{name} cannot {lack}"))?;
    Ok(Candidate { physical, properties, family, has_swapchain })
}

fn choose(instance: &Instance, window: Option<&WindowSurface>) -> Result<Candidate> {
    use vk::PhysicalDeviceType as Type;
    const BEST_FIRST: [Type; 4] =
        [Type::DISCRETE_GPU, Type::INTEGRATED_GPU, Type::VIRTUAL_GPU, Type::OTHER];
    // SAFETY: the instance is alive.
    let devices = unsafe { instance.raw.enumerate_physical_devices() }.unwrap_or_default();
    let mut reasons = vec!["no Vulkan device can be used".to_owned()];
    let examined = devices.into_iter().map(|physical| examine(instance, physical, window));
    let usable =
        examined.filter_map(|each| each.map_err(|reason| reasons.push(reason.to_string())).ok());
    let best = usable.min_by_key(|each| {
        BEST_FIRST.iter().take_while(|&&kind| kind != each.properties.device_type).count()
    });
    best.ok_or_else(|| error!(BackendUnavailable, "{}", reasons.join("; ")))
}

impl Gpu {
    pub fn new(instance: Arc<Instance>, window: Option<&WindowSurface>) -> Result<Arc<Self>> {
        let Candidate { physical, properties, family, has_swapchain } = choose(&instance, window)?;
        // SAFETY: the device is of this instance.
        let offered = unsafe { instance.raw.get_physical_device_features(physical) };
        let features = vk::PhysicalDeviceFeatures {
            large_points: offered.large_points,
            full_draw_index_uint32: offered.full_draw_index_uint32,
            // A shader that indexes past the end of a uniform array must not take the GPU down.
            robust_buffer_access: offered.robust_buffer_access,
            ..Default::default()
        };
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(family)
            .queue_priorities(&[1.0])];
        let extensions = [khr::swapchain::NAME.as_ptr()];
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions[..usize::from(has_swapchain)])
            .enabled_features(&features);
        // SAFETY: the device offers all that `info` asks for.
        let logical =
            Logical(unsafe { instance.raw.create_device(physical, &info, None) }.map_err(failure)?);
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.raw.clone(),
            device: logical.0.clone(),
            physical_device: physical,
            debug_settings: Default::default(),
            buffer_device_address: false,
            allocation_sizes: AllocationSizes::new(16 * MIB, 8 * MIB)
                .with_max_device_memblock_size(256 * MIB)
                .with_max_host_memblock_size(64 * MIB),
        });
        let is_drawable = |format: &vk::Format| {
            let needed = vk::FormatFeatureFlags::DEPTH_STENCIL_ATTACHMENT
                | vk::FormatFeatureFlags::TRANSFER_DST;
            format_features(&instance, physical, *format).contains(needed)
        };
        let depth_format =
            [vk::Format::D32_SFLOAT, vk::Format::X8_D24_UNORM_PACK32].into_iter().find(is_drawable);
        Ok(Arc::new(Self {
            allocator: Mutex::new(allocator.map_err(|cause| error!(Driver, "{cause}"))?),
            // SAFETY: the device was made with this queue.
            queue: unsafe { logical.0.get_device_queue(family, 0) },
            swapchains: has_swapchain
                .then(|| khr::swapchain::Device::new(&instance.raw, &logical.0)),
            depth_format: depth_format.unwrap_or(vk::Format::D16_UNORM),
            capabilities: capabilities(&properties, instance.validates()),
            allocated_bytes: AtomicU64::new(0),
            logical,
            instance,
            physical,
            family,
        }))
    }

    /// Takes charge of an object that was just made from this device.
    pub fn own<T: Destroy>(self: &Arc<Self>, made: VkResult<T>) -> Result<Owned<T>> {
        Ok(Owned { raw: made.map_err(failure)?, gpu: self.clone() })
    }
}

pub fn format_features(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    format: vk::Format,
) -> vk::FormatFeatureFlags {
    // SAFETY: the device is of this instance.
    unsafe { instance.raw.get_physical_device_format_properties(physical, format) }
        .optimal_tiling_features
}

fn capabilities(properties: &vk::PhysicalDeviceProperties, validation: bool) -> Capabilities {
    let limits = &properties.limits;
    let [viewport_width, viewport_height] = limits.max_viewport_dimensions;
    let sizes = [
        limits.max_framebuffer_width,
        limits.max_framebuffer_height,
        viewport_width,
        viewport_height,
    ];
    Capabilities {
        backend: BackendKind::Vulkan,
        device_name: name_of(properties),
        software: properties.device_type == vk::PhysicalDeviceType::CPU,
        validation,
        max_texture_size: sizes
            .into_iter()
            .fold(limits.max_image_dimension2_d.min(16_384), u32::min),
        max_attributes: limits.max_vertex_input_attributes as usize,
        max_samplers: MAX_SAMPLERS,
        uniform_alignment: (limits.min_uniform_buffer_offset_alignment as usize / 4).max(4),
    }
}

pub trait Destroy: Copy {
    /// # Safety
    /// The object is of this device, and the GPU has finished with it.
    unsafe fn destroy(self, gpu: &Gpu);
}

macro_rules! destroy_with {
    ($($object:ident: $function:ident,)*) => {$(
        impl Destroy for vk::$object {
            unsafe fn destroy(self, gpu: &Gpu) {
                // SAFETY: the caller's promise.
                unsafe { gpu.$function(self, None) }
            }
        }
    )*};
}

destroy_with! {
    Buffer: destroy_buffer,
    CommandPool: destroy_command_pool,
    DescriptorPool: destroy_descriptor_pool,
    DescriptorSetLayout: destroy_descriptor_set_layout,
    Fence: destroy_fence,
    Framebuffer: destroy_framebuffer,
    Image: destroy_image,
    ImageView: destroy_image_view,
    Pipeline: destroy_pipeline,
    PipelineCache: destroy_pipeline_cache,
    PipelineLayout: destroy_pipeline_layout,
    RenderPass: destroy_render_pass,
    Sampler: destroy_sampler,
    Semaphore: destroy_semaphore,
    ShaderModule: destroy_shader_module,
}

impl Destroy for vk::SwapchainKHR {
    unsafe fn destroy(self, gpu: &Gpu) {
        // SAFETY: the caller's promise.
        gpu.swapchains
            .iter()
            .for_each(|swapchains| unsafe { swapchains.destroy_swapchain(self, None) });
    }
}

/// Destroys its object when dropped. One that commands may still use goes to `Flight::retire`.
pub struct Owned<T: Destroy> {
    pub raw: T,
    gpu: Arc<Gpu>,
}

impl<T: Destroy> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the object is of this device, and is retired until the GPU has finished with it.
        unsafe { self.raw.destroy(&self.gpu) }
    }
}
