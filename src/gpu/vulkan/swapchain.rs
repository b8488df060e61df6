//! Shows a surface's back buffer in its window.
//!
//! Frames are drawn off screen and blitted to the swapchain. That costs one copy, and in return
//! the back buffer keeps its content, can be read back, and has one format on every display; and
//! the swapchain image is acquired last, when the frame is all but done.

use std::sync::Arc;

use ash::{khr, vk};

use super::{
    device::{Gpu, Owned},
    failure,
    flight::{Flight, SLOTS},
    formats,
    instance::WindowSurface,
    memory::{Barriers, Image, Use, color_level, whole_image},
};
use crate::{
    error::{Result, ensure, error},
    os::{wayland::FrameClock, window::Window},
    resources::{Format, Level, Vsync},
};

/// A hidden window may never give an image back or show one, and must not stop the host.
const HIDDEN_TIMEOUT_NS: u64 = 100_000_000;

struct Swapchain {
    object: Owned<vk::SwapchainKHR>,
    size: (u32, u32),
    /// Each with the semaphore that its present waits for, which is free again only when that
    /// same image is acquired.
    images: Vec<(vk::Image, Owned<vk::Semaphore>)>,
    /// One for each slot, free again when the slot is.
    acquired: Vec<Owned<vk::Semaphore>>,
    /// The id of the last present, and whether that is still to be waited for.
    presents: u64,
    is_unseen: bool,
}

/// The fields are dropped in this order.
pub struct Presenter {
    swapchain: Option<Swapchain>,
    /// On Wayland, this keeps to the display's pace instead of the driver.
    clock: Option<FrameClock>,
    window: WindowSurface,
    gpu: Arc<Gpu>,
    functions: khr::swapchain::Device,
    /// The image that is acquired, and not yet presented.
    pending: Option<u32>,
    pub is_outdated: bool,
    pub vsync: Vsync,
}

impl Presenter {
    pub fn new(gpu: &Arc<Gpu>, window: Window, vsync: Vsync) -> Result<Self> {
        let (clock, window) = (FrameClock::of(window)?, gpu.instance.open_window(window)?);
        let functions =
            gpu.swapchains.clone().filter(|_| window.is_shown_by(gpu.physical, gpu.family));
        let functions = functions.ok_or_else(|| {
            error!(Window, "{} cannot draw to the window", gpu.capabilities.device_name)
        })?;
        Ok(Self {
            swapchain: None,
            clock,
            window,
            gpu: gpu.clone(),
            functions,
            pending: None,
            is_outdated: true,
            vsync,
        })
    }

    /// `wanted` is the size to take where the window system leaves that to us.
    pub fn rebuild(&mut self, wanted: (u32, u32), flight: &mut Flight) -> Result<()> {
        let (gpu, surface) = (&self.gpu, self.window.raw);
        let queries = &gpu.instance.surfaces;
        // SAFETY: the surface and the device are of this instance.
        let (limits, formats, modes) = unsafe {
            (
                queries
                    .get_physical_device_surface_capabilities(gpu.physical, surface)
                    .map_err(failure)?,
                queries
                    .get_physical_device_surface_formats(gpu.physical, surface)
                    .map_err(failure)?,
                queries
                    .get_physical_device_surface_present_modes(gpu.physical, surface)
                    .map_err(failure)?,
            )
        };
        if self.swapchain.is_some() {
            flight.wait_idle()?;
        }
        let old = self.swapchain.take();
        let (least, most) = (limits.min_image_extent, limits.max_image_extent);
        let size = match limits.current_extent {
            vk::Extent2D { width: u32::MAX, .. } => (
                wanted.0.max(least.width).min(most.width),
                wanted.1.max(least.height).min(most.height),
            ),
            vk::Extent2D { width, height } => (width, height),
        };
        if size.0 == 0 || size.1 == 0 {
            return Ok(());
        }
        let usage = vk::ImageUsageFlags::TRANSFER_DST;
        ensure!(
            limits.supported_usage_flags.contains(usage),
            Window,
            "the driver cannot copy to the window"
        );
        // The back buffer holds what the display should get, so the blit must not encode it again.
        let format = [
            vk::Format::B8G8R8A8_UNORM,
            vk::Format::R8G8B8A8_UNORM,
            vk::Format::A2R10G10B10_UNORM_PACK32,
            vk::Format::A2B10G10R10_UNORM_PACK32,
        ]
        .into_iter()
        .map(|format| vk::SurfaceFormatKHR {
            format,
            color_space: vk::ColorSpaceKHR::SRGB_NONLINEAR,
        })
        .filter(|each| {
            formats::features(&gpu.instance, gpu.physical, each.format)
                .contains(vk::FormatFeatureFlags::BLIT_DST)
        })
        .find(|each| formats.contains(each))
        .ok_or_else(|| error!(Window, "the window has no usable format among {formats:?}"))?;
        let unpaced = [vk::PresentModeKHR::IMMEDIATE, vk::PresentModeKHR::MAILBOX]
            .into_iter()
            .find(|mode| modes.contains(mode));
        let alphas = limits.supported_composite_alpha.as_raw();
        let most_images =
            if limits.max_image_count == 0 { u32::MAX } else { limits.max_image_count };
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(surface)
            .min_image_count(limits.min_image_count.max(3).min(most_images))
            .image_format(format.format)
            .image_color_space(format.color_space)
            .image_extent(vk::Extent2D { width: size.0, height: size.1 })
            .image_array_layers(1)
            .image_usage(usage)
            .pre_transform(limits.current_transform)
            // The lowest bit, which is `OPAQUE` wherever that is offered.
            .composite_alpha(vk::CompositeAlphaFlagsKHR::from_raw(alphas & alphas.wrapping_neg()))
            .present_mode(
                unpaced
                    .filter(|_| self.vsync == Vsync::Off || self.clock.is_some())
                    .unwrap_or(vk::PresentModeKHR::FIFO),
            )
            .clipped(true)
            .old_swapchain(old.as_ref().map_or(vk::SwapchainKHR::null(), |old| old.object.raw));
        // SAFETY: `info` keeps within what the surface offers.
        unsafe {
            let object = gpu.own(self.functions.create_swapchain(&info, None))?;
            let semaphore = || gpu.own(gpu.create_semaphore(&Default::default(), None));
            let images = self.functions.get_swapchain_images(object.raw).map_err(failure)?;
            let images =
                images.into_iter().map(|image| Ok((image, semaphore()?))).collect::<Result<_>>()?;
            let acquired = (0..SLOTS).map(|_| semaphore()).collect::<Result<_>>()?;
            self.swapchain =
                Some(Swapchain { object, size, images, acquired, presents: 0, is_unseen: false });
        }
        self.is_outdated = false;
        Ok(())
    }

    fn acquire(&mut self, size: (u32, u32), flight: &mut Flight) -> Result<Option<u32>> {
        for _ in 0..2 {
            if self.is_outdated {
                self.rebuild(size, flight)?;
            }
            let Some(swapchain) = &self.swapchain else { break };
            let semaphore = swapchain.acquired[flight.index()].raw;
            // SAFETY: the slot's last submit, which waited for the semaphore, has finished.
            match unsafe {
                self.functions.acquire_next_image(
                    swapchain.object.raw,
                    HIDDEN_TIMEOUT_NS,
                    semaphore,
                    vk::Fence::null(),
                )
            } {
                Ok((index, is_suboptimal)) => {
                    self.is_outdated = is_suboptimal;
                    return Ok(Some(index));
                }
                Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => self.is_outdated = true,
                Err(vk::Result::TIMEOUT | vk::Result::NOT_READY) => break,
                Err(cause) => return Err(failure(cause)),
            }
        }
        Ok(None)
    }

    /// Records the blit, and gives the semaphores that the submit must wait for and signal; or
    /// `None` if the window cannot show a frame now.
    pub fn blit(
        &mut self,
        back: &mut Image,
        flight: &mut Flight,
        barriers: &mut Barriers,
    ) -> Result<Option<[vk::Semaphore; 2]>> {
        let commands = flight.slot()?.commands;
        self.pending = self.acquire(back.shape.size, flight)?;
        let (Some(index), Some(swapchain)) = (self.pending, &self.swapchain) else {
            return Ok(None);
        };
        let (image, ready) = &swapchain.images[index as usize];
        let corners = |(x, y): (u32, u32)| {
            [vk::Offset3D::default(), vk::Offset3D { x: x as i32, y: y as i32, z: 1 }]
        };
        let blit = vk::ImageBlit {
            src_subresource: color_level(Level::default()),
            src_offsets: corners(back.shape.size),
            dst_subresource: color_level(Level::default()),
            dst_offsets: corners(swapchain.size),
        };
        let filter = if back.shape.size == swapchain.size {
            vk::Filter::NEAREST
        } else {
            vk::Filter::LINEAR
        };
        barriers
            .prepare(back, Use::CopyFrom)
            .add(*image, whole_image(Format::Rgba8), Use::Acquired, Use::CopyTo)
            .record(&self.gpu, commands);
        // SAFETY: both images are in those layouts, and their formats can be blitted.
        unsafe {
            self.gpu.cmd_blit_image(
                commands,
                back.raw,
                Use::CopyFrom.layout(),
                *image,
                Use::CopyTo.layout(),
                &[blit],
                filter,
            )
        };
        barriers
            .add(*image, whole_image(Format::Rgba8), Use::CopyTo, Use::Present)
            .record(&self.gpu, commands);
        Ok(Some([swapchain.acquired[flight.index()].raw, ready.raw]))
    }

    /// For the last present, where the driver can tell.
    pub fn wait_until_seen(&mut self) -> Result<()> {
        let (Some(waits), Some(swapchain)) = (&self.gpu.present_waits, &mut self.swapchain) else {
            return Ok(());
        };
        if !std::mem::take(&mut swapchain.is_unseen) || self.vsync == Vsync::Off {
            return Ok(());
        }
        // SAFETY: the swapchain is not retired, and a present of it had this id.
        match unsafe {
            waits.wait_for_present(swapchain.object.raw, swapchain.presents, HIDDEN_TIMEOUT_NS)
        } {
            Ok(()) | Err(vk::Result::TIMEOUT) => {}
            Err(vk::Result::SUBOPTIMAL_KHR | vk::Result::ERROR_OUT_OF_DATE_KHR) => {
                self.is_outdated = true
            }
            Err(cause) => return Err(failure(cause)),
        }
        Ok(())
    }

    /// Follows the submit of a [`Presenter::blit`].
    pub fn present(&mut self) -> Result<()> {
        let (Some(index), Some(swapchain)) = (self.pending.take(), &mut self.swapchain) else {
            return Ok(());
        };
        let (waits, swapchains, indices) =
            ([swapchain.images[index as usize].1.raw], [swapchain.object.raw], [index]);
        swapchain.presents += 1;
        let numbers = [swapchain.presents];
        let mut ids = vk::PresentIdKHR::default().present_ids(&numbers);
        let mut info = vk::PresentInfoKHR::default()
            .wait_semaphores(&waits)
            .swapchains(&swapchains)
            .image_indices(&indices);
        if self.gpu.present_waits.is_some() {
            info = info.push_next(&mut ids);
        }
        if let (Some(clock), Vsync::On) = (&mut self.clock, self.vsync) {
            clock.wait_for_turn();
        }
        // SAFETY: the image is acquired, and the submit that signals its semaphore is queued.
        match unsafe { self.functions.queue_present(self.gpu.queue, &info) } {
            Ok(false) => swapchain.is_unseen = true,
            Ok(true) | Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => self.is_outdated = true,
            Err(cause) => return Err(failure(cause)),
        }
        Ok(())
    }
}
