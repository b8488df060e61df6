//! What a context does for its features.

use std::{any::Any, sync::Arc, thread::JoinHandle, time::Duration};

use glam::Vec3;

use super::{Feature, Scope};
use crate::{
    abi::Rect,
    error::{Error, Result},
    event::Event,
    handle::{Handle, Kind},
    os::clock,
    rays::Triangles,
    resources::{Format, Names, Payload},
};

/// Where an edit goes in the queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Queued {
    /// At the front if a task makes the call, so that the task's own frame has the edit. Else at the back.
    FirstInTask,
    /// At the back. Queueing cannot fail after [`Services::reserve_edits`].
    Last,
}

/// Each call is short, and locks the context's queue and catalog only for itself.
pub trait Services {
    /// `description` is an `Option` of the kind's description. Call the typed method `create` instead.
    fn create_any(
        &self,
        kind: Kind,
        owner: Handle,
        label: &str,
        description: &mut dyn Any,
    ) -> Result<Handle>;
    /// `edit` is an `Option` of the kind's edit. Call the typed method `edit` instead.
    fn edit_any(&self, handle: Handle, edit: &mut dyn Any, queued: Queued) -> Result<()>;
    /// Creates a mesh or a texture, as a piece of `owner`.
    fn create_plain(&self, owner: Handle, label: &str, payload: Payload) -> Result<Handle>;
    fn write_vertices(&self, mesh: Handle, vertices: &[u8]) -> Result<()>;
    /// Writes RGBA8 pixels into the first picture of a texture.
    fn write_pixels(&self, texture: Handle, area: Rect, pixels: &[u8]) -> Result<()>;
    fn reserve_edits(&self, count: usize) -> Result<()>;
    /// Does nothing for a resource that is gone, and does not call [`Feature::forget`].
    fn destroy(&self, handle: Handle);
    fn set_owner(&self, piece: Handle, owner: Handle);
    /// Has each frame that draws the visual keep these textures alive.
    fn set_textures(&self, visual: Handle, textures: &[Handle]) -> Result<()>;

    /// Fails unless `handle` is a live resource of this kind and this context.
    fn check(&self, handle: Handle, kind: Kind) -> Result<()>;
    /// Puts the resource's name and label before the error's message.
    fn about(&self, handle: Handle, error: Error) -> Error;
    /// `None` while the texture is being loaded.
    fn texture_format(&self, texture: Handle) -> Result<Option<Format>>;
    /// The size of a texture or a surface, or for null that of the first surface.
    fn picture_size(&self, picture: Handle) -> Option<(u32, u32)>;
    fn max_texture_size(&self) -> Result<u32>;
    /// Whether resources are loaded again when their files are saved.
    fn watches_files(&self) -> bool;
    fn mesh_bounds(&self, mesh: Handle) -> Option<[Vec3; 2]>;

    /// The triangles that a mesh of the host's has now. Fails if there was no room to keep the mesh.
    fn mesh_triangles(&self, mesh: Handle) -> Result<Arc<Triangles>>;

    /// Whether the resource has an owner, or may yet get one: a context that retains its resources can be
    /// restored, and learns the owners last.
    fn may_be_piece(&self, handle: Handle) -> bool;
    /// How many frames in a row the visual may be skipped. `None` stands for the default.
    fn patience(&self, visual: Handle) -> Option<u32>;
    fn set_patience(&self, visual: Handle, frames: Option<u32>);
    fn names(&self) -> &Names;

    fn raise(&self, event: Event);
    /// Wakes the threads that wait in [`Access::run`], so that they try again.
    fn wake_waiters(&self);
    /// Fails during a hot swap. An API call checks this before it waits, and is repeated after the swap.
    fn check_may_wait(&self) -> Result<()>;
}

impl dyn Services + '_ {
    /// Queues a resource, and does not call [`Feature::admit`].
    pub fn create<F: Feature>(
        &self,
        owner: Handle,
        label: &str,
        description: F::Description,
    ) -> Result<Handle> {
        self.create_any(F::KIND, owner, label, &mut Some(description))
    }

    /// Queues an edit, and does not call [`Feature::admit_edit`].
    pub fn edit<F: Feature>(&self, handle: Handle, edit: F::Edit, queued: Queued) -> Result<()> {
        self.edit_any(handle, &mut Some(edit), queued)
    }
}

/// The outcome of one attempt in `wait_for`.
pub enum Step<R> {
    Done(R),
    /// Try again when the waiters are woken, or at this time on the clock.
    Wait(Option<f64>),
}

/// What [`Access::run`] runs under the lock. It returns how long to wait before it runs again, if it is to.
pub type Work<'a, F> = &'a mut dyn FnMut(&mut Scope<'_, F>) -> Result<Option<Duration>>;
/// The body of a thread that [`Access::spawn`] starts.
pub type Background<F> = Box<dyn FnOnce(&dyn Access<F>) + Send>;

/// Reaches one feature of a context from code that does not hold the features' lock.
pub trait Access<F: Feature> {
    /// Runs `work` under the lock. If `work` returns a duration, this waits without the lock for
    /// [`Services::wake_waiters`] or for that long, and then runs `work` again.
    fn run(&self, work: Work<'_, F>) -> Result<()>;
    /// For stopping threads. [`Access::run`] fails once the context has begun to close.
    fn run_even_if_closed(&self, work: &mut dyn FnMut(&mut Scope<'_, F>));
    /// Waits until the queue has room for so many bytes of descriptions and edits.
    fn wait_for_room(&self, bytes: usize) -> Result<()>;
    /// A panic in `work` fails the context.
    fn spawn(&self, name: &str, work: Background<F>) -> Result<JoinHandle<()>>;
}

impl<F: Feature> dyn Access<F> + '_ {
    /// Runs `work` once, under the lock.
    pub fn with<R>(&self, work: impl FnOnce(&mut Scope<'_, F>) -> Result<R>) -> Result<R> {
        let mut work = Some(work);
        let mut result = None;
        self.run(&mut |scope| {
            if let Some(work) = work.take() {
                result = Some(work(scope)?);
            }
            Ok(None)
        })?;
        Ok(result.expect("the work has run once"))
    }

    /// Tries `step` until it is done. `None` if the time is up first.
    pub fn wait_for<R>(
        &self,
        timeout: Duration,
        mut step: impl FnMut(&mut Scope<'_, F>) -> Result<Step<R>>,
    ) -> Result<Option<R>> {
        let end = clock::seconds() + timeout.as_secs_f64();
        let mut result = None;
        self.run(&mut |scope| match step(scope)? {
            Step::Done(done) => {
                result = Some(done);
                Ok(None)
            }
            Step::Wait(_) if clock::seconds() >= end => Ok(None),
            Step::Wait(due) => Ok(Some(clock::until(due.unwrap_or(end).min(end)))),
        })?;
        Ok(result)
    }

    /// Creates a resource for the host, once the queue has room for it.
    pub fn create(&self, label: &str, description: F::Description) -> Result<Handle> {
        self.wait_for_room(F::bytes(&description))?;
        self.with(|scope| scope.create(Handle::NULL, label, description))
    }

    /// Edits a resource for the host, once the queue has room for the edit.
    pub fn edit(&self, handle: Handle, edit: F::Edit) -> Result<()> {
        self.wait_for_room(F::edit_bytes(&edit))?;
        self.with(|scope| scope.edit(handle, edit))
    }
}
