//! Picks a physical device, and finds what it can do.

use ash::{khr, vk};

use super::{
    descriptors::MAX_SAMPLERS,
    formats,
    instance::{Instance, WindowSurface},
};
use crate::{
    abi,
    error::{Result, ensure, error},
    gpu::Options,
    resources::{
        ALL_FEATURES, BackendKind, Capabilities, Format, LEAST_MAX_INDEX, MAX_ANISOTROPY,
        MAX_BUFFER_BYTES, MAX_JOINTS, MAX_LAYERS, MAX_TEXTURE_SIZE,
    },
};

pub struct Candidate {
    pub physical: vk::PhysicalDevice,
    pub properties: vk::PhysicalDeviceProperties,
    pub family: u32,
    /// Set only if no queue family can both draw and present to the window.
    pub present_family: Option<u32>,
    pub has_swapchain: bool,
    pub has_present_wait: bool,
}

impl Candidate {
    pub fn name(&self) -> String {
        name_of(&self.properties)
    }
}

fn name_of(properties: &vk::PhysicalDeviceProperties) -> String {
    properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn examine(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    window: Option<&WindowSurface>,
) -> Result<Candidate> {
    let raw = &instance.raw;
    // SAFETY: the device is of this instance.
    let properties = unsafe { raw.get_physical_device_properties(physical) };
    // SAFETY: the device is of this instance.
    let families = unsafe { raw.get_physical_device_queue_family_properties(physical) };
    // SAFETY: the device is of this instance.
    let extensions =
        unsafe { raw.enumerate_device_extension_properties(physical) }.unwrap_or_default();
    let name = name_of(&properties);
    ensure!(
        properties.api_version >= vk::API_VERSION_1_1,
        BackendUnavailable,
        "{name} has only Vulkan 1.0"
    );
    let has = |name: &std::ffi::CStr| {
        extensions.iter().any(|each| each.extension_name_as_c_str() == Ok(name))
    };
    let has_swapchain = instance.has_windows() && has(khr::swapchain::NAME);
    let has_present_wait =
        has_swapchain && has(khr::present_id::NAME) && has(khr::present_wait::NAME) && {
            let mut ids = vk::PhysicalDevicePresentIdFeaturesKHR::default();
            let mut waits = vk::PhysicalDevicePresentWaitFeaturesKHR::default();
            let mut all =
                vk::PhysicalDeviceFeatures2::default().push_next(&mut ids).push_next(&mut waits);
            // SAFETY: the device has Vulkan 1.1, and the extensions of both records.
            unsafe { instance.raw.get_physical_device_features2(physical, &mut all) };
            ids.present_id != 0 && waits.present_wait != 0
        };
    // A portability driver may lack parts of Vulkan that kakan uses. Newer loaders list none unless asked.
    ensure!(
        instance.belongs_to_host || !has(khr::portability_subset::NAME),
        BackendUnavailable,
        "{name} has only a subset of Vulkan"
    );
    let draws =
        |&family: &u32| families[family as usize].queue_flags.contains(vk::QueueFlags::GRAPHICS);
    let shows = |&family: &u32| {
        window.is_none_or(|window| has_swapchain && window.supports_present(physical, family))
    };
    let all = || 0..families.len() as u32;
    let lacks = |what: &str| error!(BackendUnavailable, "{name} cannot {what}");
    let (family, present_family) = match all().filter(draws).find(shows) {
        Some(both) => (both, None),
        None => (
            all().find(draws).ok_or_else(|| lacks("draw"))?,
            Some(all().find(shows).ok_or_else(|| lacks("draw to the window"))?),
        ),
    };
    if let Some(window) = window {
        _ = window.limits(physical).map_err(|cause| cause.about(&name))?;
    }
    Ok(Candidate { physical, properties, family, present_family, has_swapchain, has_present_wait })
}

/// The devices that can be used, the best first. There is at least one.
pub fn usable(
    instance: &Instance,
    window: Option<&WindowSurface>,
    options: &Options,
) -> Result<Vec<Candidate>> {
    use vk::PhysicalDeviceType as Type;
    const BEST_FIRST: [Type; 4] =
        [Type::DISCRETE_GPU, Type::INTEGRATED_GPU, Type::VIRTUAL_GPU, Type::OTHER];
    let mut reasons = vec!["no Vulkan device can be used".to_owned()];
    let check = |physical| -> Result<Candidate> {
        let candidate = examine(instance, physical, window)?;
        options.check_device(&candidate.name())?;
        Ok(candidate)
    };
    let mut usable = Vec::new();
    for physical in instance.devices() {
        match check(physical) {
            Ok(candidate) => usable.push(candidate),
            Err(reason) => reasons.push(reason.to_string()),
        }
    }
    usable.sort_by_key(|each| {
        BEST_FIRST.iter().take_while(|&&kind| kind != each.properties.device_type).count()
    });
    ensure!(!usable.is_empty(), BackendUnavailable, "{}", reasons.join("; "));
    Ok(usable)
}

/// The optional features that kakan uses. It cannot know which a device of the host's has enabled.
pub fn features(instance: &Instance, physical: vk::PhysicalDevice) -> vk::PhysicalDeviceFeatures {
    if instance.belongs_to_host {
        return Default::default();
    }
    // SAFETY: the device is of this instance.
    let offered = unsafe { instance.raw.get_physical_device_features(physical) };
    // SAFETY: likewise.
    let properties = unsafe { instance.raw.get_physical_device_properties(physical) };
    vk::PhysicalDeviceFeatures {
        // Only the workaround for lavapipe uses this.
        shader_uniform_buffer_array_dynamic_indexing: offered
            .shader_uniform_buffer_array_dynamic_indexing
            & u32::from(super::lavapipe::is_lavapipe(&properties)),
        large_points: offered.large_points,
        independent_blend: offered.independent_blend,
        depth_clamp: offered.depth_clamp,
        fill_mode_non_solid: offered.fill_mode_non_solid,
        occlusion_query_precise: offered.occlusion_query_precise,
        multi_draw_indirect: offered.multi_draw_indirect,
        draw_indirect_first_instance: offered.draw_indirect_first_instance,
        full_draw_index_uint32: offered.full_draw_index_uint32,
        sampler_anisotropy: offered.sampler_anisotropy,
        texture_compression_bc: offered.texture_compression_bc,
        texture_compression_etc2: offered.texture_compression_etc2,
        texture_compression_astc_ldr: offered.texture_compression_astc_ldr,
        // A shader that indexes past the end of a uniform array must not take the GPU down.
        robust_buffer_access: offered.robust_buffer_access,
        ..Default::default()
    }
}

pub fn capabilities(
    Candidate { physical, properties, family, .. }: &Candidate,
    instance: &Instance,
    formats: &formats::Table,
) -> Capabilities {
    let limits = &properties.limits;
    let features = features(instance, *physical);
    let [viewport_width, viewport_height] = limits.max_viewport_dimensions;
    let sizes = [
        limits.max_framebuffer_width,
        limits.max_framebuffer_height,
        viewport_width,
        viewport_height,
    ];
    // SAFETY: the device is of this instance.
    let families = unsafe { instance.raw.get_physical_device_queue_family_properties(*physical) };
    let family = families[*family as usize];
    let formats = formats.offered(instance, *physical, &features);
    let optional = [
        (abi::FEATURE_BLEND_EACH_COLOR, features.independent_blend != 0),
        (abi::FEATURE_DEPTH_CLAMP, features.depth_clamp != 0),
        (abi::FEATURE_WIREFRAME, features.fill_mode_non_solid != 0),
        (abi::FEATURE_DEPTH_COPIES, formats.sampled.has(Format::Depth)),
        (abi::FEATURE_OCCLUSION_COUNTS, features.occlusion_query_precise != 0),
        (abi::FEATURE_TIMERS, family.timestamp_valid_bits > 0),
        (
            abi::FEATURE_COMPUTE | abi::FEATURE_BUFFERS_IN_DRAWS,
            family.queue_flags.contains(vk::QueueFlags::COMPUTE),
        ),
    ];
    Capabilities {
        backend: BackendKind::Vulkan,
        device_name: name_of(properties),
        software: properties.device_type == vk::PhysicalDeviceType::CPU,
        validation: instance.validates(),
        belongs_to_host: instance.belongs_to_host,
        number: 0,
        features: optional
            .iter()
            .filter(|each| !each.1)
            .fold(ALL_FEATURES, |all, each| all & !each.0),
        formats,
        needs_all_mips: false,
        max_colors: abi::MAX_COLORS,
        max_layers: limits.max_image_array_layers.min(MAX_LAYERS),
        max_volume_size: limits.max_image_dimension3_d.min(MAX_LAYERS),
        max_anisotropy: if features.sampler_anisotropy != 0 {
            (limits.max_sampler_anisotropy as u32).clamp(1, MAX_ANISOTROPY)
        } else {
            1
        },
        max_samples: 1 << sample_counts(properties).ilog2(),
        max_texture_size: sizes
            .into_iter()
            .fold(limits.max_image_dimension2_d.min(MAX_TEXTURE_SIZE), u32::min),
        max_index: if features.full_draw_index_uint32 != 0 {
            limits.max_draw_indexed_index_value
        } else {
            LEAST_MAX_INDEX
        },
        max_attributes: limits.max_vertex_input_attributes as usize,
        max_samplers: MAX_SAMPLERS,
        max_buffer_size: limits.max_storage_buffer_range.min(MAX_BUFFER_BYTES),
        max_joints: MAX_JOINTS,
        has_base_vertex: true,
        has_srgb_views: true,
        has_precise_fragments: true,
        has_instance_attributes: true,
        uniform_alignment: (limits.min_uniform_buffer_offset_alignment as usize / 4).max(4),
    }
}

/// The memory types outside the GPU's own memory, as bits.
pub fn system_memory(instance: &Instance, physical: vk::PhysicalDevice) -> u32 {
    // SAFETY: the device is of this instance.
    let memory = unsafe { instance.raw.get_physical_device_memory_properties(physical) };
    (memory.memory_types_as_slice().iter().enumerate())
        .filter(|(_, each)| !each.property_flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL))
        .fold(0, |bits, (index, _)| bits | 1 << index)
}

/// The most bytes in one allocation. Vulkan promises 1 GiB, which a texture may pass.
pub fn max_allocation(instance: &Instance, physical: vk::PhysicalDevice) -> u64 {
    let mut limits = vk::PhysicalDeviceMaintenance3Properties::default();
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut limits);
    // SAFETY: the device is of this instance, and both have Vulkan 1.1.
    unsafe { instance.raw.get_physical_device_properties2(physical, &mut all) };
    limits.max_memory_allocation_size
}

/// The sample counts that both colour and depth can have.
pub fn sample_counts(properties: &vk::PhysicalDeviceProperties) -> u32 {
    let limits = &properties.limits;
    (limits.framebuffer_color_sample_counts
        & limits.framebuffer_depth_sample_counts
        & limits.framebuffer_stencil_sample_counts)
        .as_raw()
        | 1
}
