//! What all the parts of a context hold, and the waiting that its threads do for each other.

use std::{
    sync::{
        Arc, Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicU32, Ordering},
    },
    time::Duration,
};

use super::{
    State,
    events::Events,
    host::HostState,
    hot_swap,
    snapshot::{Command, Settings},
};
use crate::{
    abi,
    error::{Result, ensure},
    handle::{Handle, Kind},
    os::{
        heap,
        thread::{Signal, lock},
    },
    resources::{Capabilities, Names},
};

/// How long a call waits for a render thread that may not exist, or may be waiting for this one.
pub const LONGEST_WAIT: Duration = Duration::from_secs(2);

pub struct Shared {
    pub handle: Handle,
    pub names: Arc<Names>,
    pub events: Arc<Events>,
    pub debug: bool,
    pub watch_files: bool,
    pub has_warned_of_thread: AtomicBool,
    /// The `abi::FEATURE_` flags of the present device, for the recording calls, which take no lock.
    pub device_features: Arc<AtomicU32>,
    host: Mutex<HostState>,
    /// Signalled when the queue gains or loses an item, and when the context closes.
    pub changed: Condvar,
    /// Signalled when the logic thread is to wake, and when the frame loop stops.
    pub woken: Condvar,
    /// Signalled when anything changes that a feature's threads wait for.
    pub features_changed: Signal,
    is_closed: AtomicBool,
    has_failed: AtomicBool,
    _reserve: heap::ReserveHolder,
}

impl Shared {
    pub fn new(tag: u16, settings: &Settings) -> Self {
        Self {
            handle: Handle::new(Kind::Context, tag, 1, 0),
            names: Arc::new(Names::new(tag)),
            events: Arc::new(Events::new(settings.quiet)),
            debug: settings.gpu.debug,
            watch_files: settings.watch_files,
            has_warned_of_thread: false.into(),
            device_features: Arc::default(),
            host: Mutex::new(HostState::new(tag, settings)),
            changed: Condvar::new(),
            woken: Condvar::new(),
            features_changed: Signal::default(),
            is_closed: false.into(),
            has_failed: false.into(),
            _reserve: heap::ReserveHolder::default(),
        }
    }

    pub fn host(&self) -> Result<MutexGuard<'_, HostState>> {
        let host = lock(&self.host);
        self.check_not_closed()?;
        Ok(host)
    }

    pub fn enqueue(&self, host: &mut HostState, command: Command) {
        host.queue.push(command);
        self.changed.notify_all();
    }

    /// From here on, [`Shared::host`] fails.
    pub fn close(&self, mut host: MutexGuard<'_, HostState>) {
        self.is_closed.store(true, Ordering::Relaxed);
        host.queue.clear();
        drop(host);
        self.wake_all();
    }

    fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    pub fn mark_failed(&self) {
        self.has_failed.store(true, Ordering::Relaxed);
        self.wake_all();
    }

    pub fn check_not_closed(&self) -> Result<()> {
        if self.is_closed() { Err(self.handle.stale()) } else { Ok(()) }
    }

    /// Also fails after a panic on another thread.
    pub fn check_open(&self) -> Result<()> {
        self.check_not_closed()?;
        ensure!(!self.has_failed(), Panic, "the context failed on another thread");
        Ok(())
    }

    /// Makes every waiting thread check its condition again.
    pub fn wake_all(&self) {
        // The lock is held, so that no thread can miss the signal between its check and its wait.
        let _host = lock(&self.host);
        self.changed.notify_all();
        self.woken.notify_all();
        self.features_changed.notify();
    }

    /// Waits until `is_ready` holds or the time is up. The caller checks which of the two it was.
    pub fn wait<'a>(
        &self,
        host: MutexGuard<'a, HostState>,
        timeout: Duration,
        is_ready: impl Fn(&HostState) -> bool,
    ) -> Result<MutexGuard<'a, HostState>> {
        let must_wait = |host: &mut HostState| {
            !(self.is_closed() || self.has_failed() || hot_swap::is_interrupted() || is_ready(host))
        };
        let (host, _) = self
            .changed
            .wait_timeout_while(host, timeout, must_wait)
            .unwrap_or_else(PoisonError::into_inner);
        self.check_open()?;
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
        self.check_open()?;
        let (host, _) = signal.wait_timeout(host, timeout).unwrap_or_else(PoisonError::into_inner);
        self.check_open()?;
        Ok(host)
    }

    pub fn state(&self, handle: Handle) -> Result<State> {
        Ok(self.host()?.catalog.pool.get(handle)?.state.clone())
    }

    pub fn capabilities(&self) -> Result<Arc<Capabilities>> {
        self.host()?.capabilities()
    }

    pub fn passed_over(&self) -> Result<String> {
        Ok(self.host()?.device.passed_over.clone())
    }

    pub fn stats(&self) -> Result<abi::Stats> {
        let host = self.host()?;
        let totals = host.timings.totals;
        Ok(abi::Stats {
            resources: host.catalog.pool.len() as u32,
            missed_frames: totals.missed,
            replayed_frames: totals.replayed,
            blue_screen_frames: totals.blue,
            skipped_jobs: totals.skipped,
            deferred_groups: host.deferred_groups.len() as u64,
            heap_bytes: heap::bytes(),
            heap_allocations: heap::allocations(),
            ..host.device.stats
        })
    }
}
