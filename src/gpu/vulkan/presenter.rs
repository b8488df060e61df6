//! Shows a surface's back buffer in its window.
//!
//! Frames are drawn off screen and blitted to the swapchain. That costs one copy, and in return
//! the back buffer keeps its content, can be read back, and has one format on every display; and
//! the swapchain image is acquired last, when the frame is all but done.

use std::sync::Arc;

use ash::{khr, prelude::VkResult, vk};

use super::{
    barriers::{Barriers, Use},
    device::Gpu,
    failure,
    flight::Flight,
    instance::WindowSurface,
    memory::{Image, color_level, whole_image},
    swapchain::{Request, Swapchain, size_within},
};
use crate::{
    error::{Error, Result, ensure, error},
    os::{wayland::FrameClock, window::Window},
    resources::{Format, Level, Vsync},
};

/// A hidden window may never give an image back or show one, and must not stop the host.
const HIDDEN_TIMEOUT_NS: u64 = 100_000_000;

/// How well the swapchain suits its window, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Good,
    Suboptimal,
    Outdated,
    /// The Vulkan surface must be made anew too.
    Lost,
}

/// A window's Vulkan surface, with the queue that presents to it.
struct Outlet {
    surface: WindowSurface,
    family: u32,
    queue: vk::Queue,
}

impl Outlet {
    fn open(gpu: &Gpu, window: Window) -> Result<Self> {
        let surface = gpu.instance.open_window(window)?;
        let (family, queue) = (gpu.queues())
            .find(|&(family, _)| surface.is_shown_by(gpu.physical, family))
            .ok_or_else(|| cannot_show(gpu))?;
        Ok(Self { surface, family, queue })
    }
}

fn cannot_show(gpu: &Gpu) -> Error {
    error!(Window, "{} cannot draw to the window", gpu.capabilities.device_name)
}

/// The fields are dropped in this order.
pub struct Presenter {
    swapchain: Option<Swapchain>,
    /// On Wayland, this keeps to the display's pace instead of the driver.
    clock: Option<FrameClock>,
    outlet: Option<Outlet>,
    window: Window,
    gpu: Arc<Gpu>,
    functions: khr::swapchain::Device,
    /// The image that is acquired, and not yet presented.
    pending: Option<u32>,
    fit: Fit,
    /// Whether the swapchain replaced a suboptimal one of its own size. Some drivers call every
    /// swapchain suboptimal, and each new one waits for the GPU, so there is no third.
    is_second_try: bool,
    vsync: Vsync,
}

impl Presenter {
    pub fn new(gpu: &Arc<Gpu>, window: Window, vsync: Vsync) -> Result<Self> {
        let clock = FrameClock::of(window)?;
        let outlet = Outlet::open(gpu, window)?;
        Ok(Self {
            swapchain: None,
            clock,
            outlet: Some(outlet),
            window,
            gpu: gpu.clone(),
            functions: gpu.swapchains.clone().ok_or_else(|| cannot_show(gpu))?,
            pending: None,
            fit: Fit::Outdated,
            is_second_try: false,
            vsync,
        })
    }

    /// The next frame gets a new swapchain.
    pub fn configure(&mut self, vsync: Vsync) {
        (self.vsync, self.fit) = (vsync, self.fit.max(Fit::Outdated));
    }

    /// Takes in what the driver says of the swapchain, and fails unless a new one can mend that.
    fn heed(&mut self, answer: vk::Result) -> Result<()> {
        let (fit, outcome) = match answer {
            vk::Result::SUCCESS | vk::Result::TIMEOUT | vk::Result::NOT_READY => {
                (Fit::Good, Ok(()))
            }
            vk::Result::SUBOPTIMAL_KHR => (Fit::Suboptimal, Ok(())),
            vk::Result::ERROR_OUT_OF_DATE_KHR => (Fit::Outdated, Ok(())),
            vk::Result::ERROR_SURFACE_LOST_KHR => (Fit::Lost, Ok(())),
            // The image of a present that failed stays acquired for as long as its swapchain lives.
            cause => (Fit::Outdated, Err(failure(cause))),
        };
        self.fit = self.fit.max(fit);
        outcome
    }

    /// `wanted` is the size to take where the window system leaves that to us.
    pub fn rebuild(&mut self, wanted: (u32, u32), flight: &mut Flight) -> Result<()> {
        // After a failure, the next try starts from the window.
        let fit = std::mem::replace(&mut self.fit, Fit::Lost);
        let gpu = &self.gpu;
        let mut take_idle = |swapchain: &mut Option<Swapchain>| {
            swapchain.is_some().then(|| flight.wait_idle()).transpose().map(|_| swapchain.take())
        };
        if fit == Fit::Lost {
            take_idle(&mut self.swapchain)?;
            self.outlet = None;
        }
        let Outlet { surface, family, .. } = match &mut self.outlet {
            Some(outlet) => outlet,
            none => none.insert(Outlet::open(gpu, self.window)?),
        };
        let limits = surface.limits(gpu.physical)?;
        let size = size_within(&limits, wanted);
        let is_retry =
            fit == Fit::Suboptimal && self.swapchain.as_ref().is_some_and(|old| old.size == size);
        if !(is_retry && self.is_second_try) {
            use vk::PresentModeKHR as Mode;
            let modes: &[Mode] = match (self.vsync, &self.clock) {
                (Vsync::Off, _) => &[Mode::IMMEDIATE, Mode::MAILBOX],
                // Neither blocks, but only this one never tears.
                (Vsync::On, Some(_)) => &[Mode::MAILBOX],
                (Vsync::On, None) => &[],
            };
            let surface = surface.raw;
            let family = *family;
            let old = take_idle(&mut self.swapchain)?;
            if size.0 > 0 && size.1 > 0 {
                let request = Request { surface, limits: &limits, size, modes, family, old };
                self.swapchain = Swapchain::new(gpu, &self.functions, request)?;
            }
        }
        self.is_second_try = is_retry;
        self.fit = if self.swapchain.is_some() { Fit::Good } else { Fit::Outdated };
        Ok(())
    }

    fn acquire(&mut self, size: (u32, u32), flight: &mut Flight) -> Result<Option<u32>> {
        for _ in 0..2 {
            if self.fit != Fit::Good {
                self.rebuild(size, flight)?;
            }
            let Some(swapchain) = &self.swapchain else { continue };
            let semaphore = swapchain.acquired[flight.index()].raw;
            // SAFETY: the slot's last submit, which waited for the semaphore, has finished.
            let acquired = unsafe {
                self.functions.acquire_next_image(
                    swapchain.object.raw,
                    HIDDEN_TIMEOUT_NS,
                    semaphore,
                    vk::Fence::null(),
                )
            };
            self.heed(answer(acquired.map(|(_, is_suboptimal)| is_suboptimal)))?;
            if acquired.is_ok() || self.fit == Fit::Good {
                return Ok(acquired.ok().map(|(index, _)| index));
            }
        }
        ensure!(self.fit != Fit::Lost, Window, "the driver has lost the window");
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
        let waited = unsafe {
            waits.wait_for_present(swapchain.object.raw, swapchain.presents, HIDDEN_TIMEOUT_NS)
        };
        waited.or_else(|answer| self.heed(answer))
    }

    /// Follows the submit of a [`Presenter::blit`].
    pub fn present(&mut self) -> Result<()> {
        let (Some(index), Some(swapchain), Some(outlet)) =
            (self.pending.take(), &mut self.swapchain, &self.outlet)
        else {
            return Ok(());
        };
        let waits = [swapchain.images[index as usize].1.raw];
        let swapchains = [swapchain.object.raw];
        let indices = [index];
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
        let presented = unsafe { self.functions.queue_present(outlet.queue, &info) };
        swapchain.is_unseen = presented.is_ok();
        self.heed(answer(presented))
    }
}

/// The driver's own answer, from whether `ash` says that the swapchain is suboptimal.
fn answer(is_suboptimal: VkResult<bool>) -> vk::Result {
    match is_suboptimal {
        Ok(false) => vk::Result::SUCCESS,
        Ok(true) => vk::Result::SUBOPTIMAL_KHR,
        Err(cause) => cause,
    }
}
