//! The logical device, which ties the life of each Vulkan object to it.

use std::{
    ffi::CString,
    ops::Deref,
    sync::{Arc, Mutex, Weak, atomic::AtomicU64},
};

use ash::{ext, khr, prelude::VkResult, vk};

use super::{
    allocator::Allocator,
    failure, formats, handle_of,
    instance::Instance,
    physical::{
        Candidate, capabilities, examine, features, max_allocation, sample_counts, system_memory,
        usable,
    },
};
use crate::{
    abi,
    error::{Log, Notice, Result, ensure},
    gpu::{Options, VulkanHost},
    os::thread::lock,
    resources::{Capabilities, Format},
    shader::ClipDepth,
};

/// kakan's own devices that draw on the CPU, whose threads work on between turns. A GPU's driver
/// is left alone at an exit: NVIDIA's is known to crash if it is called then.
static SOFTWARE: Mutex<Vec<Weak<Gpu>>> = Mutex::new(Vec::new());

/// Waits for the software devices to go idle. No thread may be inside a backend.
#[cfg(unix)]
pub fn finish_software_devices() {
    for gpu in std::mem::take(&mut *lock(&SOFTWARE)).iter().filter_map(Weak::upgrade) {
        // SAFETY: no other thread uses the queues.
        _ = unsafe { gpu.device_wait_idle() };
    }
}

/// Dropping it destroys the device, unless that is the host's.
struct Logical {
    raw: ash::Device,
    belongs_to_host: bool,
}

impl Drop for Logical {
    fn drop(&mut self) {
        if !self.belongs_to_host {
            // SAFETY: every object of the device holds an `Arc` of its `Gpu`, so all of them are gone.
            unsafe { self.raw.destroy_device(None) };
        }
    }
}

/// The fields are dropped in this order.
pub struct Gpu {
    pub allocator: Mutex<Allocator>,
    logical: Logical,
    pub instance: Arc<Instance>,
    pub physical: vk::PhysicalDevice,
    pub properties: vk::PhysicalDeviceProperties,
    pub family: u32,
    pub queue: vk::Queue,
    /// A second queue and its family, if `queue` cannot present to the window.
    present_queue: Option<(u32, vk::Queue)>,
    /// `None` if the device cannot show windows.
    pub swapchains: Option<khr::swapchain::Device>,
    /// `None` unless the driver can tell when a frame is on screen.
    pub present_waits: Option<khr::present_wait::Device>,
    /// Names objects for tools. `None` without the debug checks.
    pub labels: Option<ext::debug_utils::Device>,
    pub formats: formats::Table,
    pub max_allocation: u64,
    /// Whether one indirect call can draw many meshes, each with its own instances.
    pub has_multi_draw: bool,
    /// Whether shaders go through [`super::lavapipe::hide_uniforms`].
    pub hides_uniforms: bool,
    pub capabilities: Capabilities,
    pub allocated_bytes: AtomicU64,
}

impl Deref for Gpu {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.logical.raw
    }
}

impl Gpu {
    pub fn adopt(host: &VulkanHost, clip_depth: ClipDepth) -> Result<Arc<Self>> {
        let instance = Instance::adopt(host)?;
        let candidate = Candidate {
            family: host.queue_family,
            ..examine(&instance, handle_of(host.physical_device), None)?
        };
        // SAFETY: the host promises that these are its device and its physical device.
        let (raw, families) = unsafe {
            let families =
                instance.raw.get_physical_device_queue_family_properties(candidate.physical);
            (ash::Device::load(instance.raw.fp_v1_0(), handle_of(host.device)), families)
        };
        let draws = families
            .get(candidate.family as usize)
            .is_some_and(|each| each.queue_flags.contains(vk::QueueFlags::GRAPHICS));
        ensure!(draws, InvalidValue, "queue_family is {}, which cannot draw", candidate.family);
        let logical = Logical { raw, belongs_to_host: true };
        Self::from_device(instance, &candidate, logical, handle_of(host.queue), clip_depth)
    }

    /// Starts the best device that will start. One that is listed may still be asleep, or hung.
    pub fn best(options: &Options, clip_depth: ClipDepth, log: &Log) -> Result<Arc<Self>> {
        let instance = Instance::new(options, log)?;
        let window = options.window.map(|window| instance.open_window(window)).transpose()?;
        let start = |candidate: &Candidate| {
            Self::new(instance.clone(), candidate, clip_depth)
                .map_err(|cause| cause.about(format_args!("{} did not start", candidate.name())))
        };
        let candidates = usable(&instance, window.as_ref(), options)?;
        let mut started = start(&candidates[0]);
        for next in &candidates[1..] {
            let Err(cause) = started else { break };
            log(Notice::Warning(cause));
            started = start(next);
        }
        started
    }

    fn new(
        instance: Arc<Instance>,
        candidate: &Candidate,
        clip_depth: ClipDepth,
    ) -> Result<Arc<Self>> {
        let Candidate { physical, family, present_family, has_swapchain, has_present_wait, .. } =
            *candidate;
        let features = features(&instance, physical);
        let queue = vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0]);
        let queues: Vec<_> = ([family].into_iter().chain(present_family))
            .map(|family| queue.queue_family_index(family))
            .collect();
        let extensions = [khr::swapchain::NAME, khr::present_id::NAME, khr::present_wait::NAME]
            .map(std::ffi::CStr::as_ptr);
        let mut ids = vk::PhysicalDevicePresentIdFeaturesKHR::default().present_id(true);
        let mut waits = vk::PhysicalDevicePresentWaitFeaturesKHR::default().present_wait(true);
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(
                &extensions[..usize::from(has_swapchain) + 2 * usize::from(has_present_wait)],
            )
            .enabled_features(&features);
        if has_present_wait {
            info = info.push_next(&mut ids).push_next(&mut waits);
        }
        // SAFETY: the device offers all that `info` asks for.
        let raw = unsafe { instance.raw.create_device(physical, &info, None) }.map_err(failure)?;
        // SAFETY: the device was made with this queue.
        let queue = unsafe { raw.get_device_queue(family, 0) };
        let logical = Logical { raw, belongs_to_host: false };
        let gpu = Self::from_device(instance, candidate, logical, queue, clip_depth)?;
        let mut software = lock(&SOFTWARE);
        software.retain(|each| each.strong_count() > 0);
        if gpu.is_own_software() {
            software.push(Arc::downgrade(&gpu));
        }
        Ok(gpu)
    }

    fn from_device(
        instance: Arc<Instance>,
        candidate: &Candidate,
        logical: Logical,
        queue: vk::Queue,
        clip_depth: ClipDepth,
    ) -> Result<Arc<Self>> {
        let Candidate { physical, properties, family, has_swapchain, has_present_wait, .. } =
            *candidate;
        let system_memory = system_memory(&instance, physical);
        let allocator = Allocator::new(&instance.raw, &logical.raw, physical, system_memory)?;
        let formats = formats::Table::new(&instance, physical, clip_depth);
        let features = features(&instance, physical);
        Ok(Arc::new(Self {
            has_multi_draw: features.multi_draw_indirect != 0
                && features.draw_indirect_first_instance != 0,
            hides_uniforms: features.shader_uniform_buffer_array_dynamic_indexing != 0,
            allocator: Mutex::new(allocator),
            queue,
            present_queue: candidate.present_family.map(|family| {
                // SAFETY: only a device of kakan's has this family, and was made with a queue of it.
                (family, unsafe { logical.raw.get_device_queue(family, 0) })
            }),
            swapchains: has_swapchain
                .then(|| khr::swapchain::Device::new(&instance.raw, &logical.raw)),
            present_waits: has_present_wait
                .then(|| khr::present_wait::Device::new(&instance.raw, &logical.raw)),
            labels: instance
                .has_labels()
                .then(|| ext::debug_utils::Device::new(&instance.raw, &logical.raw)),
            formats,
            capabilities: capabilities(candidate, &instance, &formats),
            properties,
            max_allocation: max_allocation(&instance, physical),
            allocated_bytes: AtomicU64::new(0),
            logical,
            instance,
            physical,
            family,
        }))
    }

    /// Those of these stages that the queue has.
    pub fn stages(&self, stages: vk::PipelineStageFlags) -> vk::PipelineStageFlags {
        if self.capabilities.has(abi::FEATURE_COMPUTE) {
            stages
        } else {
            stages & !vk::PipelineStageFlags::COMPUTE_SHADER
        }
    }

    pub fn is_own_software(&self) -> bool {
        self.capabilities.software && !self.capabilities.belongs_to_host
    }

    /// Each queue with its family. The graphics queue comes first.
    pub fn queues(&self) -> impl Iterator<Item = (u32, vk::Queue)> {
        [(self.family, self.queue)].into_iter().chain(self.present_queue)
    }

    pub fn label(&self, object: impl vk::Handle, label: &str) {
        if let Some(labels) = &self.labels
            && !label.is_empty()
        {
            let name = CString::new(label).unwrap_or_default();
            let info =
                vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object).object_name(&name);
            // SAFETY: the object is of this device. With no memory for its name, it has none.
            _ = unsafe { labels.set_debug_utils_object_name(&info) };
        }
    }

    /// Vulkan promises `TRANSFER_SRC` only for formats that can be sampled.
    pub fn can_copy_from(&self, format: Format) -> bool {
        formats::features(&self.instance, self.physical, self.formats.get(format))
            .contains(vk::FormatFeatureFlags::TRANSFER_SRC)
    }

    /// The lowest sample count that the device has, from `samples` up.
    pub fn sample_count(&self, samples: u32) -> vk::SampleCountFlags {
        let counts = sample_counts(&self.properties);
        vk::SampleCountFlags::from_raw(samples << (counts / samples).trailing_zeros())
    }

    /// Takes charge of an object that was just made from this device.
    pub fn own<T: Destroy>(self: &Arc<Self>, made: VkResult<T>) -> Result<Owned<T>> {
        Ok(Owned { raw: made.map_err(failure)?, gpu: self.clone() })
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
    QueryPool: destroy_query_pool,
    RenderPass: destroy_render_pass,
    Sampler: destroy_sampler,
    Semaphore: destroy_semaphore,
    ShaderModule: destroy_shader_module,
}

impl Destroy for vk::SwapchainKHR {
    unsafe fn destroy(self, gpu: &Gpu) {
        if let Some(swapchains) = &gpu.swapchains {
            // SAFETY: the caller's promise.
            unsafe { swapchains.destroy_swapchain(self, None) };
        }
    }
}

/// Destroys its object when dropped. If commands may still use it, give it to `FramesInFlight::retire`.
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
