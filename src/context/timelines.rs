//! The process's timelines, which belong to no context, and the host's rules for each.

use std::{
    cell::Cell,
    collections::BTreeMap,
    mem::ManuallyDrop,
    sync::{
        Mutex, MutexGuard,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use crate::{
    abi,
    context::snapshot::SwappedTimelines,
    error::{Result, ensure, error},
    handle::{Handle, Kind},
    os::{
        callback::Callback,
        heap,
        thread::{ThreadId, lock},
    },
    timeline::{Pose, Time, Timeline, Turn},
};

pub type Rules = Option<Callback<abi::Think>>;

struct Entry {
    /// `None` while a call or an advance has the timeline, so that calls on other timelines need not wait.
    timeline: Option<Box<Timeline>>,
    rules: Rules,
    advancing: Option<ThreadId>,
    /// A timeline may be all that the host uses, with no context to hold the reserve.
    _reserve: heap::ReserveHolder,
}

struct Timelines {
    last: u64,
    entries: BTreeMap<Handle, Entry>,
}

static TIMELINES: Mutex<Timelines> = Mutex::new(Timelines { last: 0, entries: BTreeMap::new() });

/// Counts the times that callbacks were taken away, so that an advance sees that with no lock.
static UNLOADS: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// The timeline whose think runs on this thread, so that its calls need no lock and no search. It is
    /// never left here, and is `ManuallyDrop` because a destructor would pin the library in memory.
    static CURRENT: Cell<Option<ManuallyDrop<CheckedOut>>> = const { Cell::new(None) };
}

impl Timelines {
    /// Finds the entry for a call that a think may make.
    fn enter(&mut self, handle: Handle) -> Result<&mut Entry> {
        let missing = || handle.expect(&[Kind::Timeline]).map_or_else(|error| error, Handle::stale);
        let entry = self.entries.get_mut(&handle).ok_or_else(missing)?;
        let is_free = entry.timeline.is_some()
            && entry.advancing.is_none_or(|thread| thread == ThreadId::current());
        ensure!(is_free, WrongThread, "{handle} is in use by another thread");
        Ok(entry)
    }

    /// Finds the entry for a call that must not be made while the timeline advances.
    fn enter_idle(&mut self, handle: Handle) -> Result<&mut Entry> {
        let entry = self.enter(handle)?;
        let is_idle = entry.advancing.is_none();
        ensure!(is_idle, Reentered, "{handle} is advancing, and a think cannot make this call");
        Ok(entry)
    }

    fn insert(&mut self, handle: Handle, timeline: Timeline, rules: Rules) {
        let timeline = Some(Box::new(timeline));
        let entry = Entry { timeline, rules, advancing: None, _reserve: Default::default() };
        self.entries.insert(handle, entry);
    }
}

/// A timeline that is out of the table. Dropping this puts it back, also after a panic, so that it can be
/// destroyed.
struct CheckedOut(Handle, Option<Box<Timeline>>);

impl Drop for CheckedOut {
    fn drop(&mut self) {
        if let Some(entry) = lock(&TIMELINES).entries.get_mut(&self.0) {
            entry.timeline = self.1.take();
        }
    }
}

impl CheckedOut {
    #[inline(always)]
    fn run<R>(&mut self, work: impl FnOnce(&mut Timeline) -> Result<R>) -> Result<R> {
        work(self.1.as_mut().ok_or_else(|| self.0.stale())?)
    }
}

#[inline]
fn take_current() -> Option<CheckedOut> {
    CURRENT.take().map(ManuallyDrop::into_inner)
}

#[inline]
fn set_current(checked_out: CheckedOut) {
    CURRENT.set(Some(ManuallyDrop::new(checked_out)));
}

/// Locks the table, after putting this thread's current timeline back into it.
fn table() -> MutexGuard<'static, Timelines> {
    drop(take_current());
    lock(&TIMELINES)
}

/// Runs `work` on this thread's current timeline, or else on the one in the table.
#[inline(always)]
pub fn with<R>(handle: Handle, work: impl FnOnce(&mut Timeline) -> Result<R>) -> Result<R> {
    let current = take_current().filter(|checked_out| checked_out.0 == handle);
    let is_current = current.is_some();
    let mut checked_out = match current {
        Some(checked_out) => checked_out,
        None => CheckedOut(handle, table().enter(handle)?.timeline.take()),
    };
    let result = checked_out.run(work);
    if is_current {
        set_current(checked_out);
    }
    result
}

/// Like [`with`], but not from a think.
pub fn with_idle<R>(handle: Handle, work: impl FnOnce(&mut Timeline) -> Result<R>) -> Result<R> {
    let timeline = table().enter_idle(handle)?.timeline.take();
    CheckedOut(handle, timeline).run(work)
}

pub fn create(time: Time, cell_size: f32, rules: Rules) -> Result<Handle> {
    // The entry's own holder comes too late for this check.
    let _reserve = heap::ReserveHolder::default();
    heap::check_room()?;
    let timeline = Timeline::new(time, cell_size)?;
    let mut timelines = lock(&TIMELINES);
    timelines.last += 1;
    let handle = Handle::with_serial(Kind::Timeline, timelines.last, 0);
    timelines.insert(handle, timeline, rules);
    Ok(handle)
}

pub fn destroy(handle: Handle) -> Result<()> {
    let mut timelines = table();
    timelines.enter_idle(handle)?;
    let entry = timelines.entries.remove(&handle);
    heap::free_if_empty(&mut timelines.entries);
    // Freeing a large timeline takes a while, so the lock goes first.
    drop((timelines, entry));
    Ok(())
}

pub fn set_rules(handle: Handle, rules: Rules) -> Result<()> {
    table().enter_idle(handle)?.rules = rules;
    Ok(())
}

#[inline(always)]
pub fn pose_record(pose: Pose) -> abi::ObjectPose {
    let Pose { position, rotation, scale } = pose.for_host();
    abi::ObjectPose { position, rotation, scale }
}

#[inline(always)]
fn think_record(handle: Handle, layer: u32, turn: &Turn<'_>) -> abi::Think {
    abi::Think {
        struct_size: size_of::<abi::Think>() as u32,
        layer,
        timeline: abi::Timeline { id: handle.0 },
        id: turn.object.id,
        time: turn.time,
        last_time: turn.last_time,
        kind: turn.object.kind,
        is_early: turn.is_early.into(),
        pose: pose_record(*turn.pose),
        state: turn.state.as_ptr().cast(),
        state_size: turn.state.len(),
    }
}

/// Keeps other threads out between the calls of an advance.
struct Advancing(Handle);

impl Drop for Advancing {
    fn drop(&mut self) {
        if let Some(entry) = table().entries.get_mut(&self.0) {
            entry.advancing = None;
        }
    }
}

/// The caller must not have changed the floating-point environment, since the host's rules run in it.
pub fn advance(handle: Handle, layer: u32, to: Time) -> Result<()> {
    table().enter_idle(handle)?.advancing = Some(ThreadId::current());
    let _advancing = Advancing(handle);
    let mut advance = with(handle, |timeline| timeline.advance(layer as usize, to))?;
    let no_rules = || error!(NoCallback, "{handle} has no callback, or its module was unloaded");
    // The outer loop goes round again when a think has put the timeline back, or a module has gone.
    loop {
        let mut timelines = table();
        let entry = timelines.enter(handle)?;
        let rules = entry.rules.ok_or_else(no_rules)?;
        let unloads = UNLOADS.load(Ordering::Relaxed);
        let mut checked_out = CheckedOut(handle, entry.timeline.take());
        drop(timelines);
        while UNLOADS.load(Ordering::Relaxed) == unloads {
            let mut think = None;
            checked_out.run(|timeline| {
                if let Some(turn) = timeline.next_turn(&mut advance)? {
                    think = Some(think_record(handle, layer, &turn));
                }
                Ok(())
            })?;
            let Some(think) = &think else { return Ok(()) };
            set_current(checked_out);
            rules.call(think);
            let Some(kept) = take_current() else { break };
            checked_out = kept;
        }
    }
}

/// Unregisters the callbacks at these addresses, and waits until no other thread runs one.
pub fn drop_rules_if(should_drop: impl Fn(usize) -> bool) {
    let mut dropped = Vec::new();
    for (&handle, entry) in &mut lock(&TIMELINES).entries {
        if entry.rules.take_if(|rules| should_drop(rules.address())).is_some() {
            dropped.push(handle);
        }
    }
    UNLOADS.fetch_add(1, Ordering::Relaxed);
    let is_running = |handle| {
        let advancing = lock(&TIMELINES).entries.get(handle).and_then(|entry| entry.advancing);
        advancing.is_some_and(|thread| thread != ThreadId::current())
    };
    while dropped.iter().any(is_running) {
        std::thread::sleep(Duration::from_micros(200));
    }
}

/// Copies all timelines, since this build goes on if the next one fails.
pub fn hand_over() -> SwappedTimelines {
    let timelines = table();
    let all = timelines.entries.iter().filter_map(|(&handle, entry)| {
        Some((handle, entry.timeline.as_deref()?.clone(), entry.rules))
    });
    SwappedTimelines { last: timelines.last, all: all.collect() }
}

/// Replaces all the timelines that this build has.
pub fn take_over(swapped: SwappedTimelines) {
    let mut timelines = table();
    *timelines = Timelines { last: swapped.last, entries: BTreeMap::new() };
    for (handle, timeline, rules) in swapped.all {
        timelines.insert(handle, timeline, rules);
    }
}
