//! The calls of the render thread, which take from the queue.

use std::time::{Duration, Instant};

use super::{Context, Event, State, queue::Command, renderer::Renderer};
use crate::{
    abi,
    error::{Result, ensure},
    handle::{Handle, Labelled},
    os::thread::{ThreadId, lock},
};

impl Context {
    /// Runs `work` with the renderer, and then brings the front up to date with it.
    fn with_renderer<R>(&self, work: impl FnOnce(&mut Renderer) -> Result<R>) -> Result<R> {
        let mut renderer = lock(&self.renderer);
        let renderer = renderer.as_mut().ok_or_else(|| self.handle.stale())?;
        let result = renderer.take_turn(work);
        let mut front = self.front()?;
        front.stats = renderer.stats();
        renderer.released.drain(..).for_each(|handle| front.catalog.pool.release(handle));
        result
    }

    fn become_render_thread(&self) -> Result<()> {
        let mut front = self.front()?;
        (front.render_thread, front.has_rendered) = (ThreadId::current(), true);
        Ok(())
    }

    /// Carries out the commands before the next frame, but none that come meanwhile.
    fn run_commands(&self, renderer: &mut Renderer) -> Result<()> {
        let count = self.front()?.queue.len();
        for _ in 0..count {
            let Some(command) = self.front()?.queue.pop_command() else { break };
            self.changed.notify_all();
            match command {
                Command::Create { handle, label, creation } => {
                    self.announce(handle, renderer.create(handle, label, creation))?
                }
                Command::Edit(handle, edit) => {
                    // So that asking for the same size again is a change, and is tried again.
                    if let Some(kept) = renderer.edit(handle, edit)
                        && let Ok((shape, _)) = self.front()?.catalog.surface(handle)
                    {
                        *shape = kept;
                    }
                }
                Command::Destroy { handle, last_frame } => renderer.destroy(handle, last_frame),
            }
        }
        Ok(())
    }

    fn announce(&self, handle: Handle, outcome: Result<()>) -> Result<()> {
        let (event, state) = match outcome {
            Ok(()) => (Event::new(abi::EVENT_READY, handle, String::new()), State::Ready),
            Err(error) => (Event::failure(abi::EVENT_FAILED, handle, &error), State::Failed(error)),
        };
        // The host may have destroyed it already.
        if let Ok(entry) = self.front()?.catalog.pool.get_mut(handle) {
            entry.state = state;
        }
        self.events.push(event);
        Ok(())
    }

    pub(super) fn catch_up(&self) -> Result<()> {
        self.with_renderer(|renderer| self.run_commands(renderer).and_then(|()| renderer.flush()))
    }

    pub fn flush(&self) -> Result<()> {
        self.become_render_thread()?;
        self.catch_up()
    }

    /// Draws the next frame, and says whether one came in time.
    pub fn render(&self, timeout: Duration) -> Result<bool> {
        self.become_render_thread()?;
        let start = Instant::now();
        loop {
            let has_drawn = self.with_renderer(|renderer| {
                self.run_commands(renderer)?;
                let Some(frame) = self.front()?.queue.pop_frame() else {
                    return renderer.flush().map(|()| false);
                };
                if let Some(old) = renderer.hold(frame) {
                    self.front()?.recycle(old);
                }
                self.changed.notify_all();
                renderer.draw(false)
            })?;
            let left = timeout.saturating_sub(start.elapsed());
            if has_drawn || left.is_zero() {
                return Ok(has_drawn);
            }
            drop(self.wait(self.front()?, left, |front| front.queue.len() > 0)?);
        }
    }

    /// Draws the last frame's targets on surfaces again, and says whether there was such a frame.
    pub fn repeat(&self) -> Result<bool> {
        self.become_render_thread()?;
        self.with_renderer(|renderer| renderer.draw(true))
    }

    /// Runs `work` on a resource, once the commands before the next frame have been carried out.
    fn with_resource<R>(
        &self,
        handle: Handle,
        work: impl FnOnce(&mut Renderer) -> Result<R>,
    ) -> Result<R> {
        let name = Labelled(handle, &self.front()?.catalog.pool.get(handle)?.label).to_string();
        let done = self.with_renderer(|renderer| {
            self.run_commands(renderer)?;
            ensure!(
                !matches!(self.state(handle)?, State::Pending),
                Busy,
                "it is queued behind a frame; render that first"
            );
            work(renderer)
        });
        done.map_err(|error| error.about(name))
    }

    pub fn gl_texture(&self, texture: Handle) -> Result<u32> {
        self.with_resource(texture, |renderer| renderer.gl_texture(texture))
    }

    /// Gives `take` the size and the pixels of a texture or surface, as they are before the next
    /// frame in the queue.
    pub fn read(
        &self,
        handle: Handle,
        take: impl FnOnce((u32, u32), &[u8]) -> Result<()>,
    ) -> Result<()> {
        self.with_resource(handle, |renderer| {
            renderer.read(handle).and_then(|(size, pixels)| take(size, &pixels))
        })
    }
}
