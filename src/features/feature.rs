//! The trait by which a feature adds a kind of resource.

use rustc_hash::FxHashMap;

use super::{Access, Queued, Services};
use crate::{
    bytes::Bytes,
    error::{Error, Result, error},
    frame::{Expansion, Visual},
    handle::{Handle, Kind},
    peak::shrink_map,
    resources::Device,
    shading::BuiltIn,
};

/// The host's side of one kind of resource: the state that API calls see at once, on any thread.
///
/// The queue carries descriptions and edits to the device, and `KAKAN_CONTEXT_RETAIN` keeps the
/// descriptions current. So snapshots, captures, a hot swap and a change of device need nothing more.
/// A *group* has no side on the device, and is drawn through pieces of other kinds.
#[expect(unused_variables, reason = "the defaults do nothing")]
pub trait Feature: Default + Send + 'static {
    const KIND: Kind;
    const BUILT_INS: &[BuiltIn] = &[];
    /// The names and texts of the GLSL includes that the feature offers to the host's shaders.
    const INCLUDES: &[(&str, &str)] = &[];

    /// Everything needed to create the resource on any device. A group's description is `()`.
    type Description: Clone + 'static;
    type Edit: 'static;
    /// What a snapshot holds of the host's side, as a tuple in the order of the feature list's `saves`.
    type Saved;
    /// The features that this one builds on, as a tuple in the order of the feature list's `uses`.
    type Uses<'a>;

    // Descriptions and edits, as plain data.

    /// How much of the queue and of the retained memory a description takes.
    fn bytes(description: &Self::Description) -> usize {
        0
    }

    fn edit_bytes(edit: &Self::Edit) -> usize {
        0
    }

    /// Validates a description, which may come from a corrupt file.
    fn check(description: &Self::Description) -> Result<()> {
        Ok(())
    }

    /// A resource that is used whenever this one is drawn, such as its mesh, or null.
    fn base(description: &Self::Description) -> Handle {
        Handle::NULL
    }

    /// Other resources that a capture must hold with this one, if they still exist.
    fn neighbors(description: &Self::Description) -> &[Handle] {
        &[]
    }

    /// Whether the resource is still being loaded, and waits for an edit with its [`Feature::replacement`].
    fn is_loading(description: &Self::Description) -> bool {
        false
    }

    /// The description that an edit puts in place of one that was being loaded.
    fn replacement(edit: &Self::Edit) -> Option<&Self::Description> {
        None
    }

    /// Has `reword` change why a load failed, if the description says so. A file must not hold its folders.
    fn reword_failure(
        description: &mut Self::Description,
        reword: &dyn Fn(&mut Error),
    ) -> Result<()> {
        Ok(())
    }

    /// The same for an edit that ends a load.
    fn reword_failure_in_edit(edit: &mut Self::Edit, reword: &dyn Fn(&mut Error)) -> Result<()> {
        Ok(())
    }

    /// Makes the allocations that [`Feature::apply`] needs, while the edit can still be refused.
    fn reserve_for(description: &mut Self::Description, edit: &Self::Edit) -> Result<()> {
        Ok(())
    }

    /// Brings a retained description up to date. The edit has been validated.
    fn apply(description: &mut Self::Description, edit: &Self::Edit) {}

    /// Gives up the edit's buffer once the device has its bytes, so that a later edit can use it.
    fn into_buffer(edit: Self::Edit) -> Option<Bytes> {
        None
    }

    // The device's side, on the render thread.

    fn create_visual(
        description: &Self::Description,
        site: VisualContext<'_>,
    ) -> Result<Box<dyn Visual>> {
        Err(error!(Unsupported, "a {} has no side on the device", Self::KIND))
    }

    /// `visual` is what [`Feature::create_visual`] gave.
    fn edit_visual(
        visual: &mut dyn Visual,
        device: &mut dyn Device,
        edit: &Self::Edit,
    ) -> Result<()> {
        Ok(())
    }

    // The host's side.

    /// Registers a resource that is new, or comes from a snapshot.
    fn admit(
        scope: &mut Scope<'_, Self>,
        handle: Handle,
        description: &Self::Description,
    ) -> Result<()> {
        Ok(())
    }

    /// Checks an edit that the host makes, or that a snapshot has in its queue.
    fn admit_edit(scope: &mut Scope<'_, Self>, handle: Handle, edit: &Self::Edit) -> Result<()> {
        Ok(())
    }

    /// Called just before the resource is destroyed. This must work however short memory is.
    fn forget(scope: &mut Scope<'_, Self>, handle: Handle) {}

    /// Queues the edits that the feature has gathered for the frame that is being submitted.
    fn before_submit(scope: &mut Scope<'_, Self>) -> Result<()> {
        Ok(())
    }

    /// Adds the pieces of a group that a job has in view.
    fn expand(scope: &mut Scope<'_, Self>, job: &mut Expansion<'_>) -> Result<()> {
        Ok(())
    }

    fn save(scope: &mut Scope<'_, Self>) -> Result<Self::Saved>;

    /// Leaves out what only makes sense in this process, for a snapshot that is a file.
    fn make_portable(saved: &mut Self::Saved) {}

    /// Called after all the resources of the snapshot have been admitted.
    fn restore(scope: &mut Scope<'_, Self>, saved: Self::Saved) -> Result<()> {
        Ok(())
    }

    // Background threads, and the host's callbacks.

    /// Called before a hot swap. Fails while a thread cannot be stopped without waiting for the host.
    fn prepare_to_stop(access: &dyn Access<Self>) -> Result<()> {
        Ok(())
    }

    /// Returns once nothing is being loaded that a snapshot would lose.
    fn finish_loads(access: &dyn Access<Self>) {}

    /// Returns once the feature's threads have ended.
    fn stop_threads(access: &dyn Access<Self>) {}

    /// Starts the threads that are missing, as they are after a snapshot or a swap.
    fn start_threads(access: &dyn Access<Self>) -> Result<()> {
        Ok(())
    }

    /// Unregisters the callbacks whose addresses `should_drop` picks, and waits until none of them is running.
    fn drop_callbacks(access: &dyn Access<Self>, should_drop: &dyn Fn(usize) -> bool) {}

    /// Serializes state that only the next build in this process may get, such as the host's pointers.
    fn hand_over(scope: &mut Scope<'_, Self>) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn take_over(scope: &mut Scope<'_, Self>, state: &[u8]) -> Result<()> {
        Ok(())
    }
}

/// The resource that a visual is being created for, and the device that it is created on.
pub struct VisualContext<'a> {
    pub handle: Handle,
    pub label: &'a str,
    pub device: &'a mut dyn Device,
}

/// Access to a feature while its context's features are locked. Drawing a frame does not need that lock.
pub struct Scope<'a, F: Feature> {
    pub host: &'a mut F,
    pub uses: F::Uses<'a>,
    pub services: &'a dyn Services,
}

impl<F: Feature> Scope<'_, F> {
    /// `owner` is the resource that this is a piece of, or null. The description has been validated.
    pub fn create(
        &mut self,
        owner: Handle,
        label: &str,
        description: F::Description,
    ) -> Result<Handle> {
        let handle = self.services.create::<F>(owner, label, description.clone())?;
        F::admit(self, handle, &description).inspect_err(|_| self.destroy(handle))?;
        Ok(handle)
    }

    /// Validates and queues an edit that the host makes through the API.
    pub fn edit(&mut self, handle: Handle, edit: F::Edit) -> Result<()> {
        F::admit_edit(self, handle, &edit)?;
        self.services.edit::<F>(handle, edit, Queued::FirstInTask)
    }

    pub fn destroy(&mut self, handle: Handle) {
        F::forget(self, handle);
        self.services.destroy(handle);
    }
}

/// What a feature keeps for each of its resources.
pub struct Records<T>(pub FxHashMap<Handle, T>);

impl<T> Default for Records<T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<T> Records<T> {
    pub fn get(&self, handle: Handle) -> Result<&T> {
        self.0.get(&handle).ok_or_else(|| handle.stale())
    }

    pub fn get_mut(&mut self, handle: Handle) -> Result<&mut T> {
        self.0.get_mut(&handle).ok_or_else(|| handle.stale())
    }

    pub fn insert(&mut self, handle: Handle, record: T) -> Result<()> {
        self.0.try_reserve(1)?;
        self.0.insert(handle, record);
        Ok(())
    }

    pub fn remove(&mut self, handle: Handle) -> Option<T> {
        let record = self.0.remove(&handle);
        shrink_map(&mut self.0);
        record
    }
}
