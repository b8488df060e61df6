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
    flight::FramesInFlight,
    instance::WindowSurface,
    memory::{Image, color_level, extent, whole_image},
    swapchain::{Request, Swapchain, size_within},
    transfer::{BlitSide, record_blit},
};
use crate::{
    error::{Error, Result, ensure, error},
    os::{
        clock,
        wayland::FrameClock,
        window::{Feedback, Present, Sighting, Window},
    },
    resources::{Format, Level, Vsync},
};

/// A hidden window may never give an image back or show one, and must not stop the host.
const HIDDEN_TIMEOUT_NS: u64 = 100_000_000;

/// How well the swapchain suits its window, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Good,
    Suboptimal,
    Outdated,
    /// The Vulkan surface must be made anew too.
    Lost,
}

/// A window's Vulkan surface, with the queue that presents to it.
struct PresentSurface {
    surface: WindowSurface,
    family: u32,
    queue: vk::Queue,
}

impl PresentSurface {
    fn open(gpu: &Gpu, window: Window) -> Result<Self> {
        let surface = gpu.instance.open_window(window)?;
        let (family, queue) = (gpu.queues())
            .find(|&(family, _)| surface.supports_present(gpu.physical, family))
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
    present_surface: Option<PresentSurface>,
    window: Window,
    gpu: Arc<Gpu>,
    functions: khr::swapchain::Device,
    /// The image that is acquired, and not yet presented.
    pending: Option<u32>,
    status: Status,
    /// Whether the swapchain replaced a suboptimal one of its own size. Some drivers call every
    /// swapchain suboptimal, and each new one waits for the GPU, so there is no third.
    is_second_try: bool,
    vsync: Vsync,
    /// Whether the window did not take the last frame.
    pub is_hidden: bool,
}

impl Presenter {
    pub fn new(gpu: &Arc<Gpu>, window: Window, vsync: Vsync) -> Result<Self> {
        let clock = FrameClock::of(window)?;
        let present_surface = PresentSurface::open(gpu, window)?;
        Ok(Self {
            swapchain: None,
            clock,
            present_surface: Some(present_surface),
            window,
            gpu: gpu.clone(),
            functions: gpu.swapchains.clone().ok_or_else(|| cannot_show(gpu))?,
            pending: None,
            status: Status::Outdated,
            is_second_try: false,
            vsync,
            is_hidden: false,
        })
    }

    /// The next frame gets a new swapchain.
    pub fn configure(&mut self, vsync: Vsync) {
        self.vsync = vsync;
        self.status = self.status.max(Status::Outdated);
    }

    /// Updates the swapchain's status from a driver result. Fails unless a new swapchain can mend it.
    fn handle_result(&mut self, raw_result: vk::Result) -> Result<()> {
        let (status, outcome) = match raw_result {
            vk::Result::SUCCESS | vk::Result::TIMEOUT | vk::Result::NOT_READY => {
                (Status::Good, Ok(()))
            }
            vk::Result::SUBOPTIMAL_KHR => (Status::Suboptimal, Ok(())),
            vk::Result::ERROR_OUT_OF_DATE_KHR => (Status::Outdated, Ok(())),
            vk::Result::ERROR_SURFACE_LOST_KHR => (Status::Lost, Ok(())),
            // The image of a present that failed stays acquired for as long as its swapchain lives.
            cause => (Status::Outdated, Err(failure(cause))),
        };
        self.status = self.status.max(status);
        outcome
    }

    /// `wanted` is the size to take where the window system leaves that to us.
    pub fn rebuild(&mut self, wanted: (u32, u32), flight: &mut FramesInFlight) -> Result<()> {
        // After a failure, the next try starts from the window.
        let status = std::mem::replace(&mut self.status, Status::Lost);
        let gpu = &self.gpu;
        let mut take_idle = |swapchain: &mut Option<Swapchain>| -> Result<Option<Swapchain>> {
            if swapchain.is_some() {
                flight.wait_idle()?;
            }
            Ok(swapchain.take())
        };
        if status == Status::Lost {
            take_idle(&mut self.swapchain)?;
            self.present_surface = None;
        }
        let PresentSurface { surface, family, .. } = match &mut self.present_surface {
            Some(present_surface) => present_surface,
            none => none.insert(PresentSurface::open(gpu, self.window)?),
        };
        let limits = surface.limits(gpu.physical)?;
        let size = size_within(&limits, wanted);
        let is_retry = status == Status::Suboptimal
            && self.swapchain.as_ref().is_some_and(|old| old.size == size);
        if !(is_retry && self.is_second_try) {
            use vk::PresentModeKHR as Mode;
            let modes: &[Mode] = match (self.vsync, &self.clock) {
                (Vsync::Off, _) => &[Mode::IMMEDIATE, Mode::MAILBOX],
                // Neither `IMMEDIATE` nor `MAILBOX` blocks, but only `MAILBOX` never tears.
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
        self.status = if self.swapchain.is_some() { Status::Good } else { Status::Outdated };
        Ok(())
    }

    fn acquire(&mut self, size: (u32, u32), flight: &mut FramesInFlight) -> Result<Option<u32>> {
        for _ in 0..2 {
            if self.status != Status::Good {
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
            self.handle_result(raw_result(acquired.map(|(_, is_suboptimal)| is_suboptimal)))?;
            if acquired.is_ok() || self.status == Status::Good {
                return Ok(acquired.ok().map(|(index, _)| index));
            }
        }
        ensure!(self.status != Status::Lost, Window, "the driver has lost the window");
        Ok(None)
    }

    /// Records the blit, and gives the semaphores that the submit must wait for and signal; or
    /// `None` if the window cannot show a frame now.
    pub fn blit(
        &mut self,
        back: &mut Image,
        flight: &mut FramesInFlight,
        barriers: &mut Barriers,
    ) -> Result<Option<[vk::Semaphore; 2]>> {
        let commands = flight.slot()?.commands;
        self.pending = self.acquire(back.shape.size, flight)?;
        self.is_hidden = self.pending.is_none();
        let (Some(index), Some(swapchain)) = (self.pending, &self.swapchain) else {
            return Ok(None);
        };
        let (image, ready) = &swapchain.images[index as usize];
        let layers = color_level(Level::default());
        let from = BlitSide { image: back.raw, layers, extent: extent(back.shape.size) };
        let to = BlitSide { image: *image, layers, extent: extent(swapchain.size) };
        let filter =
            if from.extent == to.extent { vk::Filter::NEAREST } else { vk::Filter::LINEAR };
        barriers
            .prepare(back, Use::CopyFrom)
            .add(*image, whole_image(Format::Rgba8), Use::Acquired, Use::CopyTo)
            .record(&self.gpu, commands);
        record_blit(&self.gpu, commands, from, to, filter);
        barriers
            .add(*image, whole_image(Format::Rgba8), Use::CopyTo, Use::Present)
            .record(&self.gpu, commands);
        Ok(Some([swapchain.acquired[flight.index()].raw, ready.raw]))
    }

    pub fn feedback(&self) -> Feedback {
        match &self.clock {
            Some(clock) if clock.has_timestamps() => Feedback::Timestamps,
            _ if self.gpu.present_waits.is_some() => Feedback::Wait,
            _ => Feedback::None,
        }
    }

    pub fn wait_until_seen(&mut self, which: Present) -> Result<Sighting> {
        if let Some(clock) = self.clock.as_mut().filter(|clock| clock.has_timestamps()) {
            return Ok(clock.wait_until_seen(which));
        }
        let (Some(waits), Some(swapchain)) = (&self.gpu.present_waits, &self.swapchain) else {
            return Ok(Sighting::Hidden);
        };
        let id = swapchain.presents.saturating_sub(u64::from(which == Present::BeforeLast));
        // The frame went to an earlier swapchain, or its present has failed.
        if id == 0 || self.status > Status::Suboptimal {
            return Ok(Sighting::Hidden);
        }
        // SAFETY: the swapchain is not retired, and a present of it had this id.
        match unsafe { waits.wait_for_present(swapchain.object.raw, id, HIDDEN_TIMEOUT_NS) } {
            Ok(()) | Err(vk::Result::SUBOPTIMAL_KHR) => Ok(Sighting::At(clock::seconds())),
            Err(vk::Result::TIMEOUT) => Ok(Sighting::TimedOut),
            Err(raw_result) => self.handle_result(raw_result).map(|()| Sighting::Hidden),
        }
    }

    /// Follows the submit of a [`Presenter::blit`].
    pub fn present(&mut self) -> Result<()> {
        let (Some(index), Some(swapchain), Some(present_surface)) =
            (self.pending.take(), &mut self.swapchain, &self.present_surface)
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
            self.is_hidden = !clock.wait_for_turn();
        }
        // SAFETY: the image is acquired, and the submit that signals its semaphore is queued.
        let presented = unsafe { self.functions.queue_present(present_surface.queue, &info) };
        self.handle_result(raw_result(presented))
    }
}

/// Recovers the driver's `vk::Result` from whether `ash` says that the swapchain is suboptimal.
fn raw_result(is_suboptimal: VkResult<bool>) -> vk::Result {
    match is_suboptimal {
        Ok(false) => vk::Result::SUCCESS,
        Ok(true) => vk::Result::SUBOPTIMAL_KHR,
        Err(cause) => cause,
    }
}
