//! The calls of the render thread, which take from the queue.

pub mod contents;
pub mod deferred;
pub mod device_state;
pub mod devices;
pub mod overlay;
pub mod pictures;
pub mod readbacks;
pub mod renderer;
pub mod replay;
pub mod retained;
pub mod watches;

use std::time::Duration;

use super::{
    Context, Event, State, frame_loop,
    host::{HostState, queue::MustResume},
    hot_swap,
    render::renderer::Renderer,
};
use crate::{
    abi,
    context::snapshot::{Command, Edit},
    error::{Code, Result, ensure},
    frame::Write,
    handle::{Handle, Kind},
    os::{clock, thread::ThreadId},
    resources::{Level, files::Pictures},
};

/// How often a render thread with nothing to draw looks for read-backs.
const READ_POLL: Duration = Duration::from_millis(2);

/// What a command changes that jobs which were submitted before it must not see.
fn write_of(command: &Command) -> Option<Write> {
    match *command {
        Command::Edit(texture, Edit::Texture { level, area, .. }) => {
            Some(Write { level, area, ..Write::whole(texture) })
        }
        Command::Edit(shader, Edit::Shader { .. }) => Some(Write::whole(shader)),
        Command::Edit(handle, ref edit) if edit.changes_content() => Some(Write::whole(handle)),
        _ => None,
    }
}

impl Context {
    /// Runs `work` with the renderer, and then brings the front up to date with it. If the device
    /// is lost meanwhile and another can be had, `work` is run once more on that.
    pub fn with_renderer<R>(&self, mut work: impl FnMut(&mut Renderer) -> Result<R>) -> Result<R> {
        let mut renderer = self.renderer()?;
        if renderer.settings.overlay & abi::OVERLAY_GRAPH != 0 {
            renderer.overlay.timings.clone_from(&self.host()?.timings.recent);
        }
        let mut attempt = |renderer: &mut Renderer| {
            self.recover(renderer).and_then(|()| renderer.with_device(&mut work))
        };
        let mut result = attempt(&mut renderer);
        if renderer.notice_loss() {
            result = attempt(&mut renderer);
            renderer.notice_loss();
        }
        let mut host = self.host()?;
        host.stats = renderer.stats();
        renderer.released.drain(..).for_each(|handle| host.catalog.pool.release(handle));
        drop(host);
        self.resume_loading().and(result)
    }

    pub fn become_render_thread(&self) -> Result<()> {
        frame_loop::check_not_in_task()?;
        let mut host = self.host()?;
        (host.render_thread, host.has_rendered) = (ThreadId::current(), true);
        drop(host);
        self.run_crews()
    }

    /// Carries out the commands before the next frame, but none that come meanwhile.
    pub fn run_commands(&self, renderer: &mut Renderer) -> Result<()> {
        let mut host = self.host()?;
        host.queue.resume()?;
        let count = host.queue.len();
        drop(host);
        self.run_some(renderer, count)
    }

    /// The same, but until another frame has come, the edits of what the held one uses are set aside.
    fn run_commands_for_held_frame(&self, renderer: &mut Renderer) -> Result<()> {
        let host = self.host()?;
        let count = host.queue.len();
        let held =
            renderer.held.as_ref().map(|held| held.number).filter(|_| !host.queue.has_frame());
        drop(host);
        let Some(held) = held else { return self.run_commands(renderer) };
        for _ in 0..count {
            let mut host = self.host()?;
            let HostState { queue, catalog, .. } = &mut *host;
            // One that is destroyed since is no longer in the catalog, but the frame may still have it.
            let is_shown = |handle: Handle| {
                catalog.pool.get(handle).map_or(true, |entry| entry.last_frame >= held)
            };
            let is_set_aside = queue.set_next_aside(is_shown);
            drop(host);
            match is_set_aside {
                Ok(true) => self.changed.notify_all(),
                Ok(false) if self.run_next(renderer, 0)? => {}
                Ok(false) => break,
                Err(MustResume) => return self.run_commands(renderer),
            }
        }
        self.collect_readbacks(renderer, false)
    }

    /// Those that follow a frame must start before the host shows it, and gives its image away.
    fn start_readbacks(&self, renderer: &mut Renderer) -> Result<()> {
        let count = self.host()?.queue.commands_to_last_read();
        if count == 0 {
            Ok(())
        } else {
            self.run_some(renderer, count).and_then(|()| renderer.flush())
        }
    }

    fn run_some(&self, renderer: &mut Renderer, count: usize) -> Result<()> {
        for _ in 0..count {
            if !self.run_next(renderer, 0)? {
                break;
            }
        }
        self.collect_readbacks(renderer, false)
    }

    /// Says whether the next item was a command. A task's edit is meant for the deferred jobs of
    /// `tasks_frame` and of later frames.
    fn run_next(&self, renderer: &mut Renderer, tasks_frame: u64) -> Result<bool> {
        let mut host = self.host()?;
        let has_deferred_groups = host.deferred_groups.len() > 0;
        let first_to_see = if host.queue.urgent_len() > 0 {
            tasks_frame
        } else {
            host.deferred_groups.last_frame + 1
        };
        let Some(command) = host.queue.pop_command() else { return Ok(false) };
        drop(host);
        self.changed.notify_all();
        let mut outcome = Ok(());
        if has_deferred_groups && let Some(write) = write_of(&command) {
            outcome = self.run_deferred_groups_before_edit(renderer, write, first_to_see);
        }
        if let Err(loss) = outcome.and_then(|()| self.run_command(renderer, &command)) {
            self.host()?.queue.put_back(command);
            return Err(loss);
        }
        if let Command::Edit(
            _,
            Edit::Texture { pixels: bytes, .. }
            | Edit::MeshPart { bytes, .. }
            | Edit::Instances { bytes, .. },
        ) = command
        {
            self.host()?.edit_buffers.give_back(bytes);
        }
        Ok(true)
    }

    fn run_command(&self, renderer: &mut Renderer, command: &Command) -> Result<()> {
        match command {
            Command::Create(resource) => match renderer.create(resource)? {
                Ok(()) if resource.description.is_underway() => Ok(()),
                outcome => self.report_outcome(renderer, resource.handle, outcome),
            },
            Command::Edit(handle, edit) => self.run_edit(renderer, *handle, edit),
            Command::Destroy { handle, last_frame } => renderer.destroy(*handle, *last_frame),
        }
    }

    fn run_edit(&self, renderer: &mut Renderer, handle: Handle, edit: &Edit) -> Result<()> {
        let outcome = renderer.edit(handle, edit)?;
        let has_failed = outcome.is_err() && !renderer.device()?.store.is_ready(handle);
        let is_news = match edit {
            Edit::Shader { .. } => outcome.is_ok(),
            Edit::Image(_) | Edit::Failure(_) => outcome.is_ok() || has_failed,
            // It may be replaced in every frame, so only a change of its state is told.
            Edit::Mesh(_) => matches!(self.state(handle), Ok(State::Failed(_))) != has_failed,
            _ => false,
        };
        match outcome {
            _ if is_news => return self.report_outcome(renderer, handle, outcome),
            // A resource that failed has said so already.
            Err(error) if error.code() != Code::ResourceFailed => {
                self.events.push(Event::failure(abi::EVENT_WARNING, handle, &error));
                // So that asking for the same size again is a change, and is tried again.
                if let Some(kept) = renderer.surface_shape(handle)
                    && let Ok((shape, _)) = self.host()?.catalog.surface(handle)
                {
                    *shape = kept;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn reload_files(&self, renderer: &mut Renderer) -> Result<()> {
        // The outcome of a load is yet to come, and must not replace a newer one.
        let textures = renderer.device.as_ref().map(|device| &device.store.textures);
        renderer
            .watches
            .poll(|handle| textures.is_some_and(|textures| textures.is_pending(handle)));
        while let Some((handle, edit)) = renderer.watches.edits.pop() {
            // Who saves a file wants to see it, also while the game stands still.
            renderer.is_picture_kept = false;
            match edit {
                Ok(edit) => {
                    if let Err(loss) = self.run_edit(renderer, handle, &edit) {
                        renderer.watches.edits.push((handle, Ok(edit)));
                        return Err(loss);
                    }
                }
                Err(error) => {
                    let error = error.about(renderer.device()?.name(handle));
                    self.events.push(Event::failure(abi::EVENT_WARNING, handle, &error));
                    renderer.watches.set_error(handle, Some(error));
                }
            }
        }
        Ok(())
    }

    pub fn report_outcome(
        &self,
        renderer: &Renderer,
        handle: Handle,
        outcome: Result<()>,
    ) -> Result<()> {
        let mut event = Some(Event::of_outcome(handle, &outcome));
        // Of a world's piece, and of one that is destroyed already, only a failure is news.
        if let Ok(entry) = self.host()?.catalog.pool.get_mut(handle) {
            entry.state = outcome.map_or_else(State::Failed, |()| State::Ready);
            renderer.update_entry(handle, &mut entry.body);
            event.take_if(|event| event.status == abi::OK && !entry.owner.is_null());
        } else {
            event.take_if(|event| event.status == abi::OK);
        }
        event.into_iter().for_each(|event| self.events.push(event));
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
        self.catch_up()
    }

    /// Makes the next frame in the queue the held one, and says whether there was one.
    fn take_frame(&self, renderer: &mut Renderer) -> Result<bool> {
        self.run_commands_for_held_frame(renderer)?;
        self.reload_files(renderer)?;
        let Some(frame) = self.host()?.queue.pop_frame() else { return Ok(false) };
        self.host()?.deferred_groups.last_frame = frame.number;
        if let Some(old) = renderer.hold(frame)? {
            self.host()?.recycle(old);
        }
        self.changed.notify_all();
        Ok(true)
    }

    /// Holds the next frame, if one comes by `end`, and runs `then` in the same turn of the device.
    /// Only a wait that `may_be_long` gives way to a swap, and only a short one to a stop.
    pub fn await_frame(
        &self,
        end: f64,
        may_be_long: bool,
        mut then: impl FnMut(&mut Renderer) -> Result<()>,
    ) -> Result<bool> {
        loop {
            let (mut has_frame, mut is_reading) = (false, false);
            self.with_renderer(|renderer| {
                has_frame = has_frame || self.take_frame(renderer)?;
                is_reading = !renderer.device()?.pending_readbacks.is_empty();
                if has_frame { then(renderer) } else { renderer.flush() }
            })?;
            let (left, host) = (clock::until(end), self.host()?);
            if has_frame || left.is_zero() || (!may_be_long && host.logic.is_stopped) {
                return Ok(has_frame);
            }
            if host.queue.len() == 0 {
                may_be_long.then(hot_swap::check_not_interrupted).transpose()?;
                drop(self.wait_for_signal(
                    host,
                    &self.changed,
                    if is_reading { left.min(READ_POLL) } else { left },
                )?);
            }
        }
    }

    /// Carries out the edits that tasks have just made. The deferred jobs of the frames before `frame`
    /// do not see them.
    pub fn run_urgent(&self, renderer: &mut Renderer, frame: u64) -> Result<()> {
        let count = self.host()?.queue.urgent_len();
        for _ in 0..count {
            self.run_next(renderer, frame)?;
        }
        Ok(())
    }

    /// The held frame, which is new and prepared.
    pub fn draw_frame(&self, renderer: &mut Renderer) -> Result<bool> {
        self.run_deferred_groups_before_frame(renderer)?;
        self.run_urgent(renderer, renderer.held.as_ref().map_or(0, |frame| frame.number))?;
        renderer.uncover()?;
        self.capture_if_asked(renderer)?;
        renderer.draw(None).and_then(|has_drawn| self.start_readbacks(renderer).map(|()| has_drawn))
    }

    /// Draws the next frame, and says whether one came in time. Nothing is skipped.
    pub fn render(&self, timeout: Duration) -> Result<bool> {
        self.become_render_thread()?;
        self.run_deferred_group(&mut *self.pacer()?, false)?;
        let (mut arrived, mut has_work) = (0.0, false);
        let has_frame =
            self.await_frame(clock::seconds() + timeout.as_secs_f64(), true, |renderer| {
                (arrived, has_work) = (
                    clock::seconds(),
                    renderer.held.as_ref().is_some_and(|frame| !frame.choices.prepare.is_empty()),
                );
                if has_work { Ok(()) } else { self.draw_frame(renderer).map(drop) }
            })?;
        if !has_frame {
            return Ok(false);
        }
        if !has_work {
            self.pacer()?.note_frame_without_work();
        }
        let prepared =
            if has_work { self.prepare_frame(&mut *self.pacer()?, None)? } else { arrived };
        has_work.then(|| self.with_renderer(|renderer| self.draw_frame(renderer))).transpose()?;
        self.note_unpaced([arrived, prepared, clock::seconds()]).map(|()| true)
    }

    /// Shows the last frame again, and says whether there was such a frame.
    pub fn repeat(&self) -> Result<bool> {
        self.become_render_thread()?;
        self.with_renderer(|renderer| self.reload_files(renderer).and_then(|()| renderer.replay()))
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
        let name = self.host()?.catalog.name(handle)?.to_string();
        self.check_thread(format_args!("a call that reads {name}"))?;
        let done = self.with_renderer(|renderer| {
            if handle.kind() == Some(Kind::Surface) {
                self.run_commands_for_held_frame(renderer)?;
            } else {
                self.run_commands(renderer)?;
            }
            ensure!(
                !matches!(self.state(handle)?, State::Pending),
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

    /// Gives `take` a picture of a texture or surface, as it is before the next frame in the queue.
    /// Nothing else can fail once it has been called, so it may write the host's memory.
    pub fn read(
        &self,
        handle: Handle,
        level: Level,
        take: impl FnOnce(&Pictures) -> Result<()>,
    ) -> Result<()> {
        let name = self.host()?.catalog.name(handle)?.to_string();
        let picture = self.with_resource(handle, |renderer| renderer.read(handle, level))?;
        take(&picture).map_err(|error| error.about(name))
    }
}
