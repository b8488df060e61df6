//! A context's life, and the waiting that its threads do for each other.

use std::{
    sync::{
        Arc, Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use rustc_hash::FxHashSet;

use super::{
    catalog::{Body, Catalog, State},
    environment,
    events::Events,
    queue::{Creation, Queue},
    recorders, registry,
    renderer::Renderer,
    submit::Spares,
};
use crate::{
    abi,
    error::{Log, Notice, Result, error},
    frame::Checker,
    gpu,
    handle::{Handle, Kind, Pool},
    os::{
        heap,
        thread::{ThreadId, lock},
    },
    resources::{Capabilities, Names, Payload, Store, SurfaceShape},
    shader::ClipDepth,
};

pub struct Config {
    pub gpu: gpu::Options,
    pub retain: bool,
    pub quiet: bool,
    pub clip_depth: ClipDepth,
    pub max_queued_frames: usize,
    pub max_queued_bytes: usize,
    /// With its label.
    pub surface: Option<(SurfaceShape, String)>,
}

pub(super) struct Front {
    pub catalog: Catalog,
    pub queue: Queue,
    pub recorders: FxHashSet<Handle>,
    /// Maps with edits that the queue has not had yet.
    pub edited_maps: FxHashSet<Handle>,
    pub checker: Checker,
    pub spares: Spares,
    pub last_frame: u64,
    /// The thread that rendered last; until one has, the one that created the context.
    pub render_thread: ThreadId,
    pub has_rendered: bool,
    pub stats: abi::Stats,
    is_closed: bool,
}

pub struct Context {
    pub handle: Handle,
    pub capabilities: Capabilities,
    pub passed_over: String,
    pub names: Arc<Names>,
    pub events: Arc<Events>,
    front: Mutex<Front>,
    /// Signalled when the queue gains or loses an item, and when the context closes.
    pub(super) changed: Condvar,
    /// `None` once the context is destroyed.
    pub(super) renderer: Mutex<Option<Renderer>>,
    has_failed: AtomicBool,
}

impl Context {
    pub(super) fn new(tag: u16, mut config: Config) -> Result<Self> {
        environment::apply(&mut config.gpu)?;
        let events = Arc::new(Events::new(config.quiet));
        let log: Log = Arc::new({
            let events = events.clone();
            move |notice: Notice| events.push(notice.into())
        });
        let (backend, passed_over) = gpu::open(&config.gpu, &log)?;
        passed_over.iter().for_each(|reason| log(Notice::Info(format!("passed over {reason}"))));
        let capabilities = backend.capabilities().clone();
        log(Notice::Info(format!(
            "drawing with {} on {}",
            capabilities.backend.name(),
            capabilities.device_name
        )));

        let names = Arc::new(Names::new(tag));
        let store = Store::new(names.clone(), config.clip_depth, config.retain);
        let mut renderer = Renderer::new(backend, store, events.clone(), config.gpu.instancing);
        let mut catalog = Catalog { pool: Pool::new(tag), first_surface: Handle::NULL };
        if let Some((shape, label)) = config.surface {
            // Made at once, so that a window that cannot be drawn to fails this call.
            shape.check(&capabilities).map_err(|error| error.about("surface"))?;
            let handle = catalog.add(&label, Body::Surface(shape))?;
            let surface = Creation::Resource(Payload::Surface(shape));
            renderer.take_turn(|renderer| renderer.create(handle, label, surface))?;
            catalog.pool.get_mut(handle)?.state = State::Ready;
        }
        let front = Front {
            catalog,
            queue: Queue::new(config.max_queued_frames, config.max_queued_bytes),
            recorders: FxHashSet::default(),
            edited_maps: FxHashSet::default(),
            checker: Checker::default(),
            spares: Spares::default(),
            last_frame: 0,
            render_thread: ThreadId::current(),
            has_rendered: false,
            stats: renderer.stats(),
            is_closed: false,
        };
        Ok(Self {
            handle: Handle::new(Kind::Context, tag, 1, 0),
            capabilities,
            passed_over: passed_over.join(". "),
            names,
            events,
            front: Mutex::new(front),
            changed: Condvar::new(),
            renderer: Mutex::new(Some(renderer)),
            has_failed: AtomicBool::new(false),
        })
    }

    /// Calls that other threads are waiting in return an error; one that is drawing finishes first.
    pub fn destroy(&self) -> Result<()> {
        let mut front = self.front()?;
        front.is_closed = true;
        front.queue.clear();
        front.recorders.drain().for_each(recorders::destroy);
        drop(front);
        registry::remove(self.handle.tag());
        self.changed.notify_all();
        *lock(&self.renderer) = None;
        Ok(())
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    pub fn mark_failed(&self) {
        self.has_failed.store(true, Ordering::Relaxed);
        // Under the lock, so that no thread can miss it between its check and its wait.
        let _front = lock(&self.front);
        self.changed.notify_all();
    }

    pub(super) fn front(&self) -> Result<MutexGuard<'_, Front>> {
        Some(lock(&self.front)).filter(|front| !front.is_closed).ok_or_else(|| self.handle.stale())
    }

    /// Waits until `is_ready` or the time is up; the caller looks which it was.
    pub(super) fn wait<'a>(
        &self,
        front: MutexGuard<'a, Front>,
        timeout: Duration,
        is_ready: impl Fn(&Front) -> bool,
    ) -> Result<MutexGuard<'a, Front>> {
        let must_wait =
            |front: &mut Front| !front.is_closed && !self.has_failed() && !is_ready(front);
        let (front, _) = self
            .changed
            .wait_timeout_while(front, timeout, must_wait)
            .unwrap_or_else(PoisonError::into_inner);
        match (front.is_closed, self.has_failed()) {
            (true, _) => Err(self.handle.stale()),
            (_, true) => Err(error!(Panic, "the context failed on another thread")),
            _ => Ok(front),
        }
    }

    pub fn stats(&self) -> Result<abi::Stats> {
        let front = self.front()?;
        let resources = front.catalog.pool.len() as u32;
        Ok(abi::Stats {
            resources,
            heap_bytes: heap::bytes(),
            heap_allocations: heap::allocations(),
            ..front.stats
        })
    }
}

#[cfg(test)]
impl Config {
    pub fn null() -> Self {
        Self {
            gpu: gpu::Options {
                backend: crate::resources::BackendKind::Null,
                debug: false,
                instancing: true,
                device: String::new(),
                window: None,
                host: None,
            },
            retain: false,
            quiet: false,
            clip_depth: ClipDepth::ZeroToOne,
            max_queued_frames: 1,
            max_queued_bytes: 1,
            surface: None,
        }
    }
}
