//! Makes a swapchain within what its surface offers.

use std::sync::Arc;

use ash::{khr, vk};

use super::{
    device::{Gpu, Owned},
    failure,
    flight::SLOTS,
    formats,
};
use crate::error::{Result, error};

/// The back buffer holds what the display should get, so the blit must not encode it again.
const FORMATS: [vk::Format; 4] = [
    vk::Format::B8G8R8A8_UNORM,
    vk::Format::R8G8B8A8_UNORM,
    vk::Format::A2R10G10B10_UNORM_PACK32,
    vk::Format::A2B10G10R10_UNORM_PACK32,
];

pub struct Swapchain {
    pub object: Owned<vk::SwapchainKHR>,
    pub size: (u32, u32),
    /// Each image with the semaphore that its present waits for, which is free again only when that
    /// same image is acquired.
    pub images: Vec<(vk::Image, Owned<vk::Semaphore>)>,
    /// The acquire semaphores, one for each frame in flight. Each is free again when its slot is.
    pub acquired: Vec<Owned<vk::Semaphore>>,
    /// The id of the last present.
    pub presents: u64,
}

pub struct Request<'a> {
    pub surface: vk::SurfaceKHR,
    pub limits: &'a vk::SurfaceCapabilitiesKHR,
    /// Neither side is zero.
    pub size: (u32, u32),
    /// The wanted modes, the best first. If the surface has none of them, the mode is FIFO.
    pub modes: &'a [vk::PresentModeKHR],
    /// The queue family that presents.
    pub family: u32,
    /// The swapchain to replace, which the GPU has finished with.
    pub old: Option<Swapchain>,
}

/// The window's size, or where the window system leaves that to us, the nearest to `wanted`.
pub fn size_within(limits: &vk::SurfaceCapabilitiesKHR, wanted: (u32, u32)) -> (u32, u32) {
    let (least, most) = (limits.min_image_extent, limits.max_image_extent);
    let (width, height) = match limits.current_extent {
        vk::Extent2D { width: u32::MAX, .. } => {
            (wanted.0.max(least.width), wanted.1.max(least.height))
        }
        vk::Extent2D { width, height } => (width, height),
    };
    (width.min(most.width), height.min(most.height))
}

impl Swapchain {
    /// `None` if the window has changed since its limits were asked for.
    pub fn new(
        gpu: &Arc<Gpu>,
        functions: &khr::swapchain::Device,
        Request { surface, limits, size, modes, family, old }: Request<'_>,
    ) -> Result<Option<Self>> {
        let queries = &gpu.instance.surfaces;
        // SAFETY: the surface is of this instance, and the device can show it.
        let offered_formats =
            unsafe { queries.get_physical_device_surface_formats(gpu.physical, surface) }
                .map_err(failure)?;
        // SAFETY: the surface is of this instance, and the device can show it.
        let offered_modes =
            unsafe { queries.get_physical_device_surface_present_modes(gpu.physical, surface) }
                .map_err(failure)?;
        let color_space = vk::ColorSpaceKHR::SRGB_NONLINEAR;
        let format = FORMATS
            .into_iter()
            .filter(|&format| {
                offered_formats.contains(&vk::SurfaceFormatKHR { format, color_space })
            })
            .find(|&format| {
                formats::features(&gpu.instance, gpu.physical, format)
                    .contains(vk::FormatFeatureFlags::BLIT_DST)
            })
            .ok_or_else(|| {
                error!(Window, "the window has no usable format among {offered_formats:?}")
            })?;
        let mode = modes.iter().copied().find(|mode| offered_modes.contains(mode));
        // Any transform but the identity would claim that kakan has rotated the picture itself.
        let upright = Some(vk::SurfaceTransformFlagsKHR::IDENTITY)
            .filter(|&identity| limits.supported_transforms.contains(identity));
        let alphas = limits.supported_composite_alpha.as_raw();
        let most_images =
            if limits.max_image_count == 0 { u32::MAX } else { limits.max_image_count };
        let families = [gpu.family, family];
        let mut info = vk::SwapchainCreateInfoKHR::default()
            .surface(surface)
            .min_image_count(limits.min_image_count.max(3).min(most_images))
            .image_format(format)
            .image_color_space(color_space)
            .image_extent(vk::Extent2D { width: size.0, height: size.1 })
            .image_array_layers(1)
            // Every surface has `COLOR_ATTACHMENT`, which a player's overlay needs to draw on the frame.
            .image_usage(vk::ImageUsageFlags::TRANSFER_DST | vk::ImageUsageFlags::COLOR_ATTACHMENT)
            .pre_transform(upright.unwrap_or(limits.current_transform))
            // The lowest bit, which is `OPAQUE` wherever that is offered.
            .composite_alpha(vk::CompositeAlphaFlagsKHR::from_raw(alphas & alphas.wrapping_neg()))
            .present_mode(mode.unwrap_or(vk::PresentModeKHR::FIFO))
            .clipped(true)
            .old_swapchain(old.as_ref().map_or(vk::SwapchainKHR::null(), |old| old.object.raw));
        if family != gpu.family {
            info = info
                .image_sharing_mode(vk::SharingMode::CONCURRENT)
                .queue_family_indices(&families);
        }
        // SAFETY: `info` keeps within what the surface offers.
        unsafe {
            let object = match functions.create_swapchain(&info, None) {
                Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => return Ok(None),
                made => gpu.own(made)?,
            };
            let semaphore = || gpu.own(gpu.create_semaphore(&Default::default(), None));
            let images = functions.get_swapchain_images(object.raw).map_err(failure)?;
            let images =
                images.into_iter().map(|image| Ok((image, semaphore()?))).collect::<Result<_>>()?;
            let acquired = (0..SLOTS).map(|_| semaphore()).collect::<Result<_>>()?;
            Ok(Some(Self { object, size, images, acquired, presents: 0 }))
        }
    }
}
