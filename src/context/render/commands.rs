//! Carries out the queue's creates, edits and destroys, and the edits that saved files make.

use super::{RenderThread, renderer::Renderer};
use crate::{
    abi,
    context::{
        State,
        host::{HostState, queue::MustResume},
        snapshot::{Command, Edit},
    },
    error::{Code, Result},
    event::Event,
    frame::Write,
    handle::Handle,
    resources::Device,
};

/// The change that a command makes, if jobs that were submitted before it must not see that change.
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

impl RenderThread {
    /// Carries out the commands before the next frame, but none that come meanwhile.
    pub fn run_commands(&self, renderer: &mut Renderer) -> Result<()> {
        let mut host = self.shared.host()?;
        host.queue.resume()?;
        let count = host.queue.len();
        drop(host);
        self.run_some(renderer, count)
    }

    /// Like [`Self::run_commands`], but sets aside edits of what the held frame uses until another frame
    /// has come.
    pub(super) fn run_commands_for_held_frame(&self, renderer: &mut Renderer) -> Result<()> {
        let host = self.shared.host()?;
        let count = host.queue.len();
        let held =
            renderer.held.as_ref().map(|held| held.number).filter(|_| !host.queue.has_frame());
        drop(host);
        let Some(held) = held else { return self.run_commands(renderer) };
        for _ in 0..count {
            let mut host = self.shared.host()?;
            let HostState { queue, catalog, .. } = &mut *host;
            // A resource that was destroyed since is no longer in the catalog, but the frame may still use
            // it.
            let is_shown = |handle: Handle| {
                catalog.pool.get(handle).map_or(true, |entry| entry.last_frame >= held)
            };
            let is_set_aside = queue.set_next_aside(is_shown);
            drop(host);
            match is_set_aside {
                Ok(true) => self.shared.changed.notify_all(),
                Ok(false) if self.run_next(renderer, 0)? => {}
                Ok(false) => break,
                Err(MustResume) => return self.run_commands(renderer),
            }
        }
        self.collect_readbacks(renderer, false)
    }

    /// Read-backs that follow a frame must start before the host shows that frame and gives its image away.
    pub(super) fn start_readbacks(&self, renderer: &mut Renderer) -> Result<()> {
        let count = self.shared.host()?.queue.commands_to_last_read();
        if count == 0 {
            return Ok(());
        }
        self.run_some(renderer, count)?;
        renderer.flush()
    }

    fn run_some(&self, renderer: &mut Renderer, count: usize) -> Result<()> {
        for _ in 0..count {
            if !self.run_next(renderer, 0)? {
                break;
            }
        }
        self.collect_readbacks(renderer, false)
    }

    /// Runs the next item if it is a command, and says whether it was. A task's edit is meant for the
    /// deferred jobs of `tasks_frame` and of later frames.
    fn run_next(&self, renderer: &mut Renderer, tasks_frame: u64) -> Result<bool> {
        let mut host = self.shared.host()?;
        let has_deferred_groups = host.deferred_groups.len() > 0;
        let is_urgent = host.queue.urgent_len() > 0;
        let first_to_see =
            if is_urgent { tasks_frame } else { host.deferred_groups.last_frame + 1 };
        let Some(command) = host.queue.pop_command() else { return Ok(false) };
        drop(host);
        self.shared.changed.notify_all();
        let mut outcome = Ok(());
        if has_deferred_groups && let Some(write) = write_of(&command) {
            outcome = self.run_deferred_groups_before_write(renderer, write, first_to_see);
        }
        if let Err(loss) = outcome.and_then(|()| self.run_command(renderer, &command)) {
            self.shared.host()?.queue.put_back(command);
            return Err(loss);
        }
        if let Command::Edit(_, edit) = command
            && let Some(bytes) = edit.into_buffer()
        {
            self.shared.host()?.edit_buffers.give_back(bytes);
        }
        Ok(true)
    }

    fn run_command(&self, renderer: &mut Renderer, command: &Command) -> Result<()> {
        match command {
            Command::Create(resource) => match renderer.create(resource)? {
                Ok(()) if resource.description.is_asynchronous() => Ok(()),
                outcome => self.report_outcome(renderer, resource.handle, outcome),
            },
            Command::Edit(handle, edit) => self.run_edit(renderer, *handle, edit),
            Command::Destroy { handle, last_frame } => renderer.destroy(*handle, *last_frame),
        }
    }

    fn run_edit(&self, renderer: &mut Renderer, handle: Handle, edit: &Edit) -> Result<()> {
        let outcome = renderer.edit(handle, edit)?;
        let has_failed = outcome.is_err() && !renderer.device()?.store.is_ready(handle);
        let should_report = match edit {
            Edit::Shader { .. } => outcome.is_ok(),
            Edit::Image(_) | Edit::Failure(_) => outcome.is_ok() || has_failed,
            // A mesh may be replaced in every frame, so only a change of its state is reported.
            Edit::Mesh(_) => {
                matches!(self.shared.state(handle), Ok(State::Failed(_))) != has_failed
            }
            _ => edit.ends_load(),
        };
        if should_report {
            return self.report_outcome(renderer, handle, outcome);
        }
        // A resource that has failed has reported that already.
        if let Err(error) = outcome
            && error.code() != Code::ResourceFailed
        {
            self.shared.events.push(Event::failure(abi::EVENT_WARNING, handle, &error));
            // The catalog gets the old shape back, so that asking for the same size is tried again.
            if let Some(old) = renderer.surface_shape(handle)
                && let Ok((shape, _)) = self.shared.host()?.catalog.surface(handle)
            {
                *shape = old;
            }
        }
        Ok(())
    }

    pub(super) fn reload_files(&self, renderer: &mut Renderer) -> Result<()> {
        // A texture that is still loading is not polled, since the outcome of its load would replace the
        // newer file.
        let textures = renderer.device.as_ref().map(|device| &device.store.textures);
        let is_loading = |handle| textures.is_some_and(|textures| textures.is_pending(handle));
        let native =
            renderer.device.as_ref().map(|device| device.backend.capabilities().formats.sampled);
        renderer.watches.poll(native.unwrap_or_default(), is_loading);
        while let Some((handle, edit)) = renderer.watches.edits.pop() {
            // A saved file must show at once, even while the game submits no frames.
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
                    self.shared.events.push(Event::failure(abi::EVENT_WARNING, handle, &error));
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
        let event = Event::of_outcome(handle, &outcome);
        // For a piece, and for a resource that is destroyed already, only a failure is reported.
        let mut should_report = outcome.is_err();
        if let Ok(entry) = self.shared.host()?.catalog.pool.get_mut(handle) {
            entry.state = outcome.map_or_else(State::Failed, |()| State::Ready);
            renderer.update_entry(handle, &mut entry.body);
            should_report |= entry.owner.is_null();
        }
        if should_report {
            self.shared.events.push(event);
        }
        Ok(())
    }

    /// Carries out the edits that tasks have just made. The deferred jobs of the frames before `frame`
    /// do not see them.
    pub fn run_urgent(&self, renderer: &mut Renderer, frame: u64) -> Result<()> {
        let count = self.shared.host()?.queue.urgent_len();
        for _ in 0..count {
            self.run_next(renderer, frame)?;
        }
        Ok(())
    }
}
