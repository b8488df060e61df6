//! The calls of the render thread, which take from the queue.

use std::time::{Duration, Instant};

use super::{Context, Event, State, renderer::Renderer};
use crate::{
    abi,
    bytes::Bytes,
    error::{Code, Result, ensure},
    handle::{Handle, Labelled},
    os::thread::ThreadId,
    snapshot::{Command, Edit},
};

impl Context {
    /// Runs `work` with the renderer, and then brings the front up to date with it. If the device
    /// is lost meanwhile and another can be had, `work` is run once more on that.
    pub(super) fn with_renderer<R>(
        &self,
        mut work: impl FnMut(&mut Renderer) -> Result<R>,
    ) -> Result<R> {
        let mut renderer = self.renderer()?;
        let mut attempt = |renderer: &mut Renderer| {
            self.recover(renderer).and_then(|()| renderer.take_turn(&mut work))
        };
        let mut result = attempt(&mut renderer);
        if renderer.notice_loss() {
            result = attempt(&mut renderer);
            renderer.notice_loss();
        }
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
    pub(super) fn run_commands(&self, renderer: &mut Renderer) -> Result<()> {
        let count = self.front()?.queue.len();
        for _ in 0..count {
            let Some(command) = self.front()?.queue.pop_command() else { break };
            self.changed.notify_all();
            if let Err(loss) = self.run_command(renderer, &command) {
                self.front()?.queue.put_back(command);
                return Err(loss);
            }
        }
        Ok(())
    }

    fn run_command(&self, renderer: &mut Renderer, command: &Command) -> Result<()> {
        match command {
            Command::Create(resource) => self.announce(resource.handle, renderer.create(resource)?),
            Command::Edit(handle, edit) => self.run_edit(renderer, *handle, edit),
            Command::Destroy { handle, last_frame } => renderer.destroy(*handle, *last_frame),
        }
    }

    fn run_edit(&self, renderer: &mut Renderer, handle: Handle, edit: &Edit) -> Result<()> {
        match renderer.edit(handle, edit)? {
            Ok(()) if matches!(edit, Edit::Shader { .. }) => return self.announce(handle, Ok(())),
            // A resource that failed has said so already.
            Err(error) if error.code() != Code::ResourceFailed => {
                self.events.push(Event::failure(abi::EVENT_WARNING, handle, &error));
                // So that asking for the same size again is a change, and is tried again.
                if let Some(kept) = renderer.surface_shape(handle)
                    && let Ok((shape, _)) = self.front()?.catalog.surface(handle)
                {
                    *shape = kept;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn reload_files(&self, renderer: &mut Renderer) -> Result<()> {
        for (handle, edit) in renderer.watches.poll() {
            match edit {
                Ok(edit) => self.run_edit(renderer, handle, &edit)?,
                Err(error) => {
                    self.events.push(Event::failure(abi::EVENT_WARNING, handle, &error));
                    renderer.watches.fail(handle, error);
                }
            }
        }
        Ok(())
    }

    fn announce(&self, handle: Handle, outcome: Result<()>) -> Result<()> {
        let event = Event::of_outcome(handle, &outcome);
        // The host may have destroyed it already.
        if let Ok(entry) = self.front()?.catalog.pool.get_mut(handle) {
            entry.state = outcome.map_or_else(State::Failed, |()| State::Ready);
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

    /// Makes the next frame in the queue the held one, and says whether there was one.
    fn take_frame(&self, renderer: &mut Renderer) -> Result<bool> {
        self.run_commands(renderer)?;
        self.reload_files(renderer)?;
        let Some(frame) = self.front()?.queue.pop_frame() else { return Ok(false) };
        if let Some(old) = renderer.hold(frame)? {
            self.front()?.recycle(old);
        }
        self.changed.notify_all();
        Ok(true)
    }

    /// Draws the next frame, and says whether one came in time.
    pub fn render(&self, timeout: Duration) -> Result<bool> {
        self.become_render_thread()?;
        let start = Instant::now();
        loop {
            let mut has_frame = false;
            let has_drawn = self.with_renderer(|renderer| {
                has_frame = has_frame || self.take_frame(renderer)?;
                if !has_frame {
                    return renderer.flush().map(|()| false);
                }
                self.capture_if_asked(renderer)?;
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
        self.with_renderer(|renderer| {
            self.reload_files(renderer).and_then(|()| renderer.draw(true))
        })
    }

    pub fn explain(&self) -> Result<Option<String>> {
        self.check_thread("kakan_frame_explain")?;
        self.with_renderer(Renderer::explain)
    }

    /// Runs `work` on a resource, once the commands before the next frame have been carried out.
    fn with_resource<R>(
        &self,
        handle: Handle,
        work: impl Fn(&mut Renderer) -> Result<R>,
    ) -> Result<R> {
        let name = Labelled(handle, &self.front()?.catalog.pool.get(handle)?.label).to_string();
        self.check_thread(format_args!("a call that reads {name}"))?;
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
        take: impl Fn((u32, u32), &Bytes) -> Result<()>,
    ) -> Result<()> {
        self.with_resource(handle, |renderer| {
            renderer.read(handle).and_then(|(size, pixels)| take(size, &pixels))
        })
    }
}
