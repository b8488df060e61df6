//! The features of one context, behind a lock of their own that drawing a frame does not need.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Mutex, MutexGuard, Weak,
        atomic::{AtomicBool, Ordering},
    },
    thread::{Builder, JoinHandle},
};

use super::{
    feature_list::{Hosts, KINDS, each_feature, match_description, match_edit},
    feature_macros::Listed,
    resources::Resources,
    shared::Shared,
    snapshot::{Description, Document, Edit},
};
use crate::{
    error::{Result, ensure, error},
    features::{Access, Background, Feature, Scope, Services, Work},
    frame::Expansion,
    handle::Handle,
    os::{float, heap, thread::lock},
};

pub struct Features {
    shared: Arc<Shared>,
    resources: Arc<Resources>,
    hosts: Mutex<Hosts>,
    /// Set by a restore, a hot swap and a thread that failed to start. The next render call starts them.
    lacks_threads: AtomicBool,
    /// Each thread that a feature starts gets a reference of its own from this.
    this: Weak<Self>,
}

impl Features {
    pub fn new(shared: Arc<Shared>, resources: Arc<Resources>) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            shared,
            resources,
            hosts: Mutex::default(),
            lacks_threads: true.into(),
            this: this.clone(),
        })
    }

    pub fn of<F: Listed>(&self) -> &dyn Access<F> {
        self
    }

    pub fn lock(&self) -> LockedFeatures<'_> {
        LockedFeatures { hosts: lock(&self.hosts), shared: &self.shared }
    }

    /// Destroys a resource of any kind for the host. It never waits for room in the queue.
    pub fn destroy_resource(&self, handle: Handle) -> Result<()> {
        let is_of_feature = handle.kind().is_some_and(|kind| KINDS.contains(&kind));
        let mut features = is_of_feature.then(|| self.lock());
        let owner = self.shared.host()?.catalog.pool.get(handle)?.owner;
        ensure!(owner.is_null(), InvalidValue, "{handle} is a piece of {owner}, which destroys it");
        if let Some(features) = &mut features {
            features.forget(handle);
        }
        self.shared.host()?.destroy(handle)?;
        self.shared.changed.notify_all();
        Ok(())
    }

    pub fn start_missing_threads(&self) -> Result<()> {
        if self.lacks_threads.swap(false, Ordering::Relaxed) {
            each_feature!(F => F::start_threads(self)?);
        }
        Ok(())
    }

    fn start_thread<F: Listed>(&self, name: &str, work: Background<F>) -> Result<JoinHandle<()>> {
        self.shared.check_open()?;
        heap::check_room()?;
        let this = self.this.upgrade().ok_or_else(|| self.shared.handle.stale())?;
        let run = move || {
            if catch_unwind(AssertUnwindSafe(|| float::guarded(|| work(&*this)))).is_err() {
                this.shared.mark_failed();
            }
        };
        let started = Builder::new().name(name.into()).spawn(run);
        started.map_err(|cause| error!(OutOfMemory, "cannot start a loader's thread: {cause}"))
    }

    pub fn prepare_to_stop(&self) -> Result<()> {
        each_feature!(F => F::prepare_to_stop(self)?);
        Ok(())
    }

    pub fn finish_loads(&self) {
        each_feature!(F => F::finish_loads(self));
    }

    pub fn stop_threads(&self) {
        each_feature!(F => F::stop_threads(self));
        self.lacks_threads.store(true, Ordering::Relaxed);
    }

    pub fn drop_callbacks(&self, should_drop: &dyn Fn(usize) -> bool) {
        each_feature!(F => F::drop_callbacks(self, should_drop));
    }
}

impl<F: Listed> Access<F> for Features {
    fn run(&self, work: Work<'_, F>) -> Result<()> {
        self.shared.check_not_closed()?;
        loop {
            let seen = self.shared.features_changed.count();
            let Some(timeout) = work(&mut F::scope(&mut lock(&self.hosts), &*self.shared))? else {
                return Ok(());
            };
            self.shared.check_open()?;
            self.shared.features_changed.wait(seen, timeout);
            self.shared.check_open()?;
        }
    }

    fn run_even_if_closed(&self, work: &mut dyn FnMut(&mut Scope<'_, F>)) {
        work(&mut self.lock().scope());
    }

    fn wait_for_room(&self, bytes: usize) -> Result<()> {
        self.resources.host_with_room(bytes).map(drop)
    }

    fn spawn(&self, name: &str, work: Background<F>) -> Result<JoinHandle<()>> {
        self.start_thread(name, work)
            .inspect_err(|_| self.lacks_threads.store(true, Ordering::Relaxed))
    }
}

/// Passes the context's events on to the feature that each is about, or to all.
pub struct LockedFeatures<'a> {
    hosts: MutexGuard<'a, Hosts>,
    shared: &'a Shared,
}

impl LockedFeatures<'_> {
    fn scope<F: Listed>(&mut self) -> Scope<'_, F> {
        F::scope(&mut self.hosts, self.shared)
    }

    pub fn admit(&mut self, handle: Handle, description: &Description) -> Result<()> {
        match_description!(description,
            F(own) => F::admit(&mut self.scope(), handle, own),
            _ => Ok(()),
        )
    }

    pub fn admit_edit(&mut self, handle: Handle, edit: &Edit) -> Result<()> {
        match_edit!(edit,
            F(own) => F::admit_edit(&mut self.scope(), handle, own),
            _ => Ok(()),
        )
    }

    pub fn forget(&mut self, handle: Handle) {
        each_feature!(F => if handle.kind() == Some(F::KIND) {
            F::forget(&mut self.scope(), handle);
        });
    }

    /// Goes through the list backwards, since a feature may edit the features that it uses.
    pub fn before_submit(&mut self) -> Result<()> {
        for &kind in KINDS.iter().rev() {
            each_feature!(F => if kind == F::KIND {
                F::before_submit(&mut self.scope())?;
            });
        }
        Ok(())
    }

    pub fn expand(&mut self, job: &mut Expansion<'_>) -> Result<()> {
        let group = job.group();
        self.shared.host()?.catalog.name(group).map_err(|error| error.about("a job's visual"))?;
        each_feature!(F => if group.kind() == Some(F::KIND) {
            F::expand(&mut self.scope(), job).map_err(|error| self.shared.about(group, error))?;
        });
        Ok(())
    }

    pub fn save(&mut self, document: &mut Document) -> Result<()> {
        each_feature!(F => F::put_saved(document, F::save(&mut self.scope())?));
        Ok(())
    }

    pub fn restore(&mut self, document: &mut Document) -> Result<()> {
        each_feature!(F => F::restore(&mut self.scope(), F::take_saved(document))?);
        Ok(())
    }

    /// Each feature's state for the next build, by the number of its kind.
    pub fn hand_over(&mut self) -> Result<Vec<(u8, Vec<u8>)>> {
        let mut states = Vec::new();
        each_feature!(F => states.push((F::KIND as u8, F::hand_over(&mut self.scope())?)));
        Ok(states)
    }

    pub fn take_over(&mut self, states: &[(u8, Vec<u8>)]) -> Result<()> {
        for (kind, state) in states {
            each_feature!(F => if *kind == F::KIND as u8 {
                F::take_over(&mut self.scope(), state)?;
            });
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use crate::{
        abi,
        context::registry,
        error::Result,
        features::worlds::{
            Look, World, Worlds,
            cells::{Residency, Rules, Space},
        },
        handle::{Handle, Kind},
    };

    unsafe extern "C" {
        fn kakan_context_create(desc: *const u32, context: *mut abi::Context) -> abi::Status;
    }

    fn new_world() -> World {
        let rules = Rules {
            radii: vec![1],
            hysteresis: 0.0,
            look_ahead: 0.0,
            retry: 1.0,
            memory_budget: 0,
            upload_budget: 1,
        };
        let look = Look {
            layers: Vec::new(),
            sun: [0.0; 3],
            fog_color: [0.0; 3],
            fog_start: 0.0,
            fog_end: 0.0,
        };
        World::new(
            Residency::new(Space { cell_size: 1.0, wrap: [0; 2], ..Space::default() }, rules),
            look,
        )
    }

    #[test]
    fn a_panic_in_one_world_loses_neither_it_nor_any_other() {
        let desc = [8, abi::BACKEND_NULL];
        let mut created = abi::Context::default();
        // SAFETY: the descriptor has the 8 bytes that it says.
        assert_eq!(unsafe { kakan_context_create(desc.as_ptr(), &mut created) }, abi::OK);
        let context = registry::find(Handle(created.id), &[Kind::Context]).unwrap();
        let access = context.features.of::<Worlds>();
        let worlds = ["a", "b"].map(|label| access.create_world(label, new_world()).unwrap());
        let work = || access.with_world(worlds[0], |_, _| -> Result<()> { panic!("boom") });
        assert!(catch_unwind(AssertUnwindSafe(work)).is_err());
        for world in worlds {
            assert_eq!(access.with_world(world, |world, _| Ok(world.totals())), Ok((0, 0)));
        }
        context.destroy().unwrap();
    }
}
