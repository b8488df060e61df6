//! A context's life, and the waiting that its threads do for each other.

pub mod catalog;
pub mod deferred_groups;
pub mod edit_buffers;
pub mod logic_thread;
pub mod queue;
pub mod tasks;
pub mod timings;

use std::{
    ops::{Deref, DerefMut},
    path::PathBuf,
    sync::{
        Arc, Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    State, environment,
    events::Events,
    frame_loop::{self, DeferredGroups, LogicThread, Pacer, Tasks, Timings},
    host::{catalog::Catalog, edit_buffers::EditBuffers, queue::Queue},
    hot_swap, recorders, registry,
    render::renderer::{Renderer, no_device},
    submit::Spares,
    texture_loader::{LoadThread, Loads},
};
use crate::{
    abi,
    context::snapshot::{Description, Resource, Settings},
    error::{Result, error},
    features::{
        voxels::Volume,
        worlds::{host::Worlds, loaders::Crews},
    },
    frame::Checker,
    gpu::Fault,
    handle::{Handle, Kind, Pool},
    os::{
        heap,
        thread::{ThreadId, lock},
    },
    resources::{Capabilities, Names, Payload, SurfaceShape},
};

pub struct HostState {
    pub catalog: Catalog,
    pub queue: Queue,
    pub recorders: FxHashSet<Handle>,
    /// Maps with edits that the queue has not had yet.
    pub edited_maps: FxHashSet<Handle>,
    pub loads: Loads,
    pub volumes: FxHashMap<Handle, Volume>,
    pub worlds: Worlds,
    pub crews: Crews,
    pub logic: LogicThread,
    pub deferred_groups: DeferredGroups,
    pub tasks: Tasks,
    pub timings: Timings,
    /// For each surface, the textures of its scaled targets.
    pub scaled_buffers: FxHashMap<Handle, [Handle; 2]>,
    pub checker: Checker,
    pub spares: Spares,
    pub edit_buffers: EditBuffers,
    pub last_frame: u64,
    /// The thread that rendered last; until one has, the one that created the context.
    pub render_thread: ThreadId,
    pub has_rendered: bool,
    pub has_warned_of_thread: bool,
    /// Where the next frame that is submitted is to be written.
    pub capture: Option<PathBuf>,
    /// Of the latest device. `None` only while the context is being created.
    pub capabilities: Option<Arc<Capabilities>>,
    pub passed_over: String,
    pub stats: abi::Stats,
    is_closed: bool,
}

impl HostState {
    pub fn capabilities(&self) -> Result<Arc<Capabilities>> {
        self.capabilities.clone().ok_or_else(no_device)
    }
}

pub struct Context {
    pub handle: Handle,
    pub names: Arc<Names>,
    pub events: Arc<Events>,
    pub debug: bool,
    pub retains: bool,
    pub fault: Fault,
    reports_leaks: bool,
    host: Mutex<HostState>,
    /// Signalled when the queue gains or loses an item, and when the context closes.
    pub changed: Condvar,
    /// Signalled when a world may have a request or has made progress, and when the context closes.
    pub cells_changed: Condvar,
    /// Likewise for a wake-up or a stop, and for the end of a task that somebody waits for.
    pub woken: Condvar,
    pub task_ended: Condvar,
    pub pacer: Mutex<Pacer>,
    /// `None` once the context is destroyed.
    renderer: Mutex<Option<Renderer>>,
    /// It is locked after the front.
    pub load_thread: LoadThread,
    has_failed: AtomicBool,
    _reserve: heap::ReserveHolder,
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

/// `surface` is the first one, with its label.
pub fn create(mut settings: Settings, surface: Option<(SurfaceShape, String)>) -> Result<Handle> {
    environment::apply(&mut settings)?;
    let (reservation, options) = (registry::reserve(None)?, settings.gpu.clone());
    let context = Context::new(reservation.tag(), settings);
    let mut renderer = context.renderer()?;
    let started = renderer.start(options)?;
    context.adopt_device(&mut renderer, started)?;
    context.announce_device(abi::EVENT_INFO)?;
    if let Some((shape, label)) = surface {
        // Made at once, so that a window that cannot be drawn to fails this call.
        shape.check(&*context.capabilities()?).map_err(|error| error.about("surface"))?;
        let description = Description::Plain(Payload::Surface(shape));
        let handle = context.host()?.catalog.add(&label, &description)?;
        renderer.with_device(|renderer| {
            renderer.create(&Resource { handle, label, description, origin: None })
        })??;
        let mut host = context.host()?;
        (host.catalog.pool.get_mut(handle)?.state, host.stats) = (State::Ready, renderer.stats());
    }
    drop(renderer);
    Ok(reservation.fill(context))
}

impl Drop for Context {
    /// For one that was never registered. Any other is closed already.
    fn drop(&mut self) {
        lock(&self.host).recorders.drain().for_each(recorders::destroy);
    }
}

impl Context {
    /// It has no device yet.
    pub fn new(tag: u16, settings: Settings) -> Self {
        let (events, names, fault) =
            (Arc::new(Events::new(settings.quiet)), Arc::new(Names::new(tag)), Fault::default());
        let renderer =
            Renderer::new(settings.clone(), names.clone(), events.clone(), fault.clone());
        let host = HostState {
            catalog: Catalog { pool: Pool::new(tag), first_surface: Handle::NULL },
            queue: Queue::new(settings.max_queued_frames, settings.max_queued_bytes),
            recorders: FxHashSet::default(),
            edited_maps: FxHashSet::default(),
            loads: Loads::default(),
            volumes: FxHashMap::default(),
            worlds: Worlds::default(),
            crews: Crews::default(),
            logic: LogicThread::default(),
            deferred_groups: DeferredGroups::default(),
            tasks: Tasks::default(),
            timings: Timings::default(),
            scaled_buffers: FxHashMap::default(),
            checker: Checker::default(),
            spares: Spares::default(),
            edit_buffers: EditBuffers::default(),
            last_frame: 0,
            render_thread: ThreadId::current(),
            has_rendered: false,
            has_warned_of_thread: false,
            capture: None,
            capabilities: None,
            passed_over: String::new(),
            stats: renderer.stats(),
            is_closed: false,
        };
        Self {
            handle: Handle::new(Kind::Context, tag, 1, 0),
            names,
            events,
            debug: settings.gpu.debug,
            retains: settings.retain,
            fault,
            reports_leaks: settings.gpu.debug && settings.reports_leaks,
            host: Mutex::new(host),
            changed: Condvar::new(),
            cells_changed: Condvar::new(),
            woken: Condvar::new(),
            task_ended: Condvar::new(),
            pacer: Mutex::default(),
            renderer: Mutex::new(Some(renderer)),
            load_thread: LoadThread::default(),
            has_failed: AtomicBool::new(false),
            _reserve: heap::ReserveHolder::default(),
        }
    }

    /// Calls that other threads are waiting in return an error; one that is drawing finishes first.
    pub fn destroy(&self) -> Result<()> {
        frame_loop::check_not_in_task().and_then(|()| self.close(false))
    }

    /// It `is_handed_over` if another build goes on with it.
    pub fn close(&self, is_handed_over: bool) -> Result<()> {
        let mut host = self.host()?;
        if self.reports_leaks && !is_handed_over {
            self.report_leaks(&host);
        }
        host.is_closed = true;
        host.queue.clear();
        host.recorders.drain().for_each(recorders::destroy);
        self.stop_crews(host);
        registry::remove(self.handle.tag());
        self.pause_loading();
        self.close_loop(is_handed_over);
        *lock(&self.renderer) = None;
        Ok(())
    }

    pub fn capabilities(&self) -> Result<Arc<Capabilities>> {
        self.host()?.capabilities()
    }

    pub fn set_overlay(&self, flags: u32) -> Result<()> {
        let mut renderer = self.renderer()?;
        renderer.is_picture_kept &= renderer.settings.overlay == flags;
        renderer.settings.overlay = flags;
        Ok(())
    }

    pub fn passed_over(&self) -> Result<String> {
        Ok(self.host()?.passed_over.clone())
    }

    pub fn renderer(&self) -> Result<RendererGuard<'_>> {
        Some(lock(&self.renderer))
            .filter(|held| held.is_some())
            .map(RendererGuard)
            .ok_or_else(|| self.handle.stale())
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    pub fn mark_failed(&self) {
        self.has_failed.store(true, Ordering::Relaxed);
        self.wake_all();
    }

    /// Has the waiting threads look again at what is not in the front.
    pub fn wake_all(&self) {
        // Under the lock, so that no thread can miss it between its check and its wait.
        let _host = lock(&self.host);
        [&self.changed, &self.cells_changed, &self.woken, &self.task_ended]
            .into_iter()
            .for_each(Condvar::notify_all);
    }

    pub fn host(&self) -> Result<MutexGuard<'_, HostState>> {
        Some(lock(&self.host)).filter(|host| !host.is_closed).ok_or_else(|| self.handle.stale())
    }

    /// Waits until `is_ready` or the time is up; the caller looks which it was.
    pub fn wait<'a>(
        &self,
        host: MutexGuard<'a, HostState>,
        timeout: Duration,
        is_ready: impl Fn(&HostState) -> bool,
    ) -> Result<MutexGuard<'a, HostState>> {
        let must_wait = |host: &mut HostState| {
            !(host.is_closed || self.has_failed() || hot_swap::is_interrupted() || is_ready(host))
        };
        let (host, _) = self
            .changed
            .wait_timeout_while(host, timeout, must_wait)
            .unwrap_or_else(PoisonError::into_inner);
        self.check_open(&host)?;
        if !is_ready(&host) {
            hot_swap::check_not_interrupted()?;
        }
        Ok(host)
    }

    /// Waits once, for a signal or until the time is up.
    pub fn wait_for_signal<'a>(
        &self,
        host: MutexGuard<'a, HostState>,
        signal: &Condvar,
        timeout: Duration,
    ) -> Result<MutexGuard<'a, HostState>> {
        self.check_open(&host)?;
        let (host, _) = signal.wait_timeout(host, timeout).unwrap_or_else(PoisonError::into_inner);
        self.check_open(&host).map(|()| host)
    }

    fn check_open(&self, host: &HostState) -> Result<()> {
        match (host.is_closed, self.has_failed()) {
            (true, _) => Err(self.handle.stale()),
            (_, true) => Err(error!(Panic, "the context failed on another thread")),
            _ => Ok(()),
        }
    }

    pub fn stats(&self) -> Result<abi::Stats> {
        let host = self.host()?;
        let resources = host.catalog.pool.len() as u32;
        let totals = host.timings.totals;
        Ok(abi::Stats {
            resources,
            missed_frames: totals.missed,
            replayed_frames: totals.replayed,
            blue_screen_frames: totals.blue,
            skipped_jobs: totals.skipped,
            deferred_groups: host.deferred_groups.len() as u64,
            heap_bytes: heap::bytes(),
            heap_allocations: heap::allocations(),
            ..host.stats
        })
    }
}
