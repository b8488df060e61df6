//! The calls of the render thread, which take from the queue.

mod capture;
mod commands;
mod contents;
mod deferred;
pub mod device_state;
pub mod devices;
mod measuring;
mod overlay;
mod pictures;
mod readbacks;
pub mod renderer;
mod replay;
mod retained;
mod watches;

use std::{
    ops::{Deref, DerefMut},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use self::renderer::Renderer;
use super::{
    State, hot_swap, shared::Shared, snapshot::Settings, tasks::check_not_in_task,
    texture_loader::TextureLoader,
};
use crate::{
    abi,
    error::{Error, Result, ensure},
    gpu::{Backend, Fault},
    handle::{Handle, Kind},
    os::{
        clock,
        thread::{ThreadId, lock},
    },
    resources::{Level, files::Pictures},
};

/// How often a render thread with nothing to draw looks for read-backs.
const READ_POLL: Duration = Duration::from_millis(2);

pub struct RenderThread {
    shared: Arc<Shared>,
    loader: Arc<TextureLoader>,
    fault: Fault,
    /// `None` once the context is destroyed.
    renderer: Mutex<Option<Renderer>>,
}

/// The renderer of a context that is not destroyed.
pub struct RendererGuard<'a>(MutexGuard<'a, Option<Renderer>>);

impl Deref for RendererGuard<'_> {
    type Target = Renderer;

    fn deref(&self) -> &Renderer {
        self.0.as_ref().expect("it was there when the lock was taken")
    }
}

impl DerefMut for RendererGuard<'_> {
    fn deref_mut(&mut self) -> &mut Renderer {
        self.0.as_mut().expect("it was there when the lock was taken")
    }
}

impl RenderThread {
    pub fn new(shared: Arc<Shared>, loader: Arc<TextureLoader>, settings: Settings) -> Self {
        let fault = Fault::default();
        let renderer =
            Renderer::new(settings, shared.names.clone(), shared.events.clone(), fault.clone());
        Self { shared, loader, fault, renderer: Mutex::new(Some(renderer)) }
    }

    pub fn renderer(&self) -> Result<RendererGuard<'_>> {
        let renderer = lock(&self.renderer);
        if renderer.is_none() {
            return Err(self.shared.handle.stale());
        }
        Ok(RendererGuard(renderer))
    }

    pub fn close(&self) {
        *lock(&self.renderer) = None;
    }

    pub fn set_overlay(&self, flags: u32) -> Result<()> {
        let mut renderer = self.renderer()?;
        renderer.is_picture_kept &= renderer.settings.overlay == flags;
        renderer.settings.overlay = flags;
        Ok(())
    }

    /// Makes a later call into the backend fail, or with `None` takes that back.
    pub fn inject_fault(&self, fault: Option<(u32, Error)>) -> Result<()> {
        ensure!(
            self.shared.debug,
            Unsupported,
            "a fault needs a context created with KAKAN_CONTEXT_DEBUG"
        );
        self.fault.set(fault);
        Ok(())
    }

    /// Runs `work` with the renderer, and then brings the host state up to date with it. If the device
    /// is lost meanwhile and another can be had, `work` is run once more on that.
    pub fn with_renderer<R>(&self, mut work: impl FnMut(&mut Renderer) -> Result<R>) -> Result<R> {
        let mut renderer = self.renderer()?;
        if renderer.settings.overlay & abi::OVERLAY_GRAPH != 0 {
            renderer.overlay.timings.clone_from(&self.shared.host()?.timings.recent);
        }
        let mut attempt = |renderer: &mut Renderer| {
            self.recover(renderer)?;
            renderer.with_device(&mut work)
        };
        let mut result = attempt(&mut renderer);
        if renderer.detect_loss() {
            result = attempt(&mut renderer);
            renderer.detect_loss();
        }
        let mut host = self.shared.host()?;
        host.device.stats = renderer.stats();
        renderer.released.drain(..).for_each(|handle| host.catalog.pool.release(handle));
        drop(host);
        self.loader.resume()?;
        result
    }

    pub fn become_render_thread(&self) -> Result<()> {
        check_not_in_task()?;
        let mut host = self.shared.host()?;
        host.render_thread = ThreadId::current();
        host.has_rendered = true;
        Ok(())
    }

    pub fn catch_up(&self) -> Result<()> {
        self.with_renderer(|renderer| {
            self.run_commands(renderer)?;
            renderer.device()?.finish_writes()?;
            renderer.flush()
        })
    }

    pub fn flush(&self) -> Result<()> {
        self.become_render_thread()?;
        let outcome = self.catch_up();
        self.leave_thread().and(outcome)
    }

    /// Lets go of all that the backend keeps on this thread between turns.
    pub fn leave_thread(&self) -> Result<()> {
        if let Some(device) = &mut self.renderer()?.device {
            device.backend.leave_thread();
        }
        Ok(())
    }

    /// Makes the next frame in the queue the held one, and says whether there was one.
    fn take_frame(&self, renderer: &mut Renderer) -> Result<bool> {
        self.run_commands_for_held_frame(renderer)?;
        self.reload_files(renderer)?;
        let Some(frame) = self.shared.host()?.queue.pop_frame() else { return Ok(false) };
        self.shared.host()?.deferred_groups.last_frame = frame.number;
        if let Some(old) = renderer.hold(frame)? {
            self.shared.host()?.finished_frames.push(old);
        }
        self.shared.changed.notify_all();
        Ok(true)
    }

    /// Holds the next frame, if one comes by `end`, and runs `then` without letting go of the device. A hot
    /// swap interrupts only a wait that `may_be_long`, and a stop of the loop ends only one that may not.
    pub fn await_frame(
        &self,
        end: f64,
        may_be_long: bool,
        mut then: impl FnMut(&mut Renderer) -> Result<()>,
    ) -> Result<bool> {
        loop {
            let mut has_frame = false;
            let mut is_reading = false;
            self.with_renderer(|renderer| {
                has_frame = has_frame || self.take_frame(renderer)?;
                is_reading = !renderer.device()?.pending_readbacks.is_empty();
                if has_frame { then(renderer) } else { renderer.flush() }
            })?;
            let left = clock::until(end);
            let host = self.shared.host()?;
            if has_frame || left.is_zero() || (!may_be_long && host.logic.is_stopped) {
                return Ok(has_frame);
            }
            if host.queue.len() == 0 {
                if may_be_long {
                    hot_swap::check_not_interrupted()?;
                }
                let timeout = if is_reading { left.min(READ_POLL) } else { left };
                drop(self.shared.wait_for_signal(host, &self.shared.changed, timeout)?);
            }
        }
    }

    /// Draws the held frame, which is new and prepared.
    pub fn draw_frame(&self, renderer: &mut Renderer) -> Result<bool> {
        self.run_deferred_groups_before_frame(renderer)?;
        self.run_urgent(renderer, renderer.held.as_ref().map_or(0, |frame| frame.number))?;
        renderer.remove_blue_screen()?;
        self.capture_if_asked(renderer)?;
        let has_drawn = renderer.draw(None)?;
        self.start_readbacks(renderer)?;
        Ok(has_drawn)
    }

    /// Shows the last frame again, and says whether there was such a frame.
    pub fn repeat(&self) -> Result<bool> {
        self.become_render_thread()?;
        self.with_renderer(|renderer| {
            self.reload_files(renderer)?;
            renderer.replay()
        })
    }

    pub fn explain(&self) -> Result<Option<String>> {
        self.shared.check_thread("kakan_frame_explain")?;
        self.with_renderer(Renderer::explain)
    }

    /// Runs `work` on a resource, once the commands before the next frame have been carried out.
    fn with_resource<R>(
        &self,
        handle: Handle,
        work: impl Fn(&mut Renderer) -> Result<R>,
    ) -> Result<R> {
        let name = self.shared.host()?.catalog.name(handle)?.to_string();
        self.shared.check_thread(format_args!("a call that reads {name}"))?;
        let done = self.with_renderer(|renderer| {
            if handle.kind() == Some(Kind::Surface) {
                self.run_commands_for_held_frame(renderer)?;
            } else {
                self.run_commands(renderer)?;
            }
            ensure!(
                !matches!(self.shared.state(handle)?, State::Pending),
                Busy,
                "it is still being loaded, or is queued behind a frame that must be rendered first"
            );
            work(renderer)
        });
        done.map_err(|error| error.about(name))
    }

    pub fn gl_texture(&self, texture: Handle) -> Result<u32> {
        self.with_resource(texture, |renderer| renderer.gl_texture(texture))
    }

    /// Fills `into` from a buffer, as that is before the next frame in the queue.
    pub fn read_buffer(&self, handle: Handle, offset: u32, into: &mut [u8]) -> Result<()> {
        let part = self.shared.host()?.catalog.buffer_part(handle, offset, into.len())?;
        let bytes =
            self.with_resource(handle, |renderer| renderer.device()?.read_buffer(handle, part))?;
        into.copy_from_slice(&bytes);
        Ok(())
    }

    /// Gives `take` a picture of a texture or surface, as it is before the next frame in the queue.
    /// Nothing else can fail once it has been called, so it may write the host's memory.
    pub fn read(
        &self,
        handle: Handle,
        level: Level,
        take: impl FnOnce(&Pictures) -> Result<()>,
    ) -> Result<()> {
        let name = self.shared.host()?.catalog.name(handle)?.to_string();
        let picture = self.with_resource(handle, |renderer| renderer.read(handle, level))?;
        take(&picture).map_err(|error| error.about(name))
    }
}
