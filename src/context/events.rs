//! Events and log messages. Any thread queues them; only a thread of the host's delivers them.

use std::{
    collections::VecDeque,
    io::Write,
    sync::{Condvar, Mutex, PoisonError},
};

use crate::{
    abi,
    error::Result,
    event::Event,
    handle::Handle,
    os::{
        heap::collect_checked,
        thread::{ThreadId, lock},
    },
};

type Callback = crate::os::callback::Callback<abi::Event>;

const MAX_WAITING: usize = 16_384;
/// An emptied queue keeps room for this many.
const KEPT_ROOM: usize = 1024;

/// When too many events wait, the least important go first. 0 is the routine news that loading a level
/// gives by the thousand, and 3 is a problem.
fn importance(event: &Event) -> usize {
    match event.kind {
        _ if event.status != abi::OK || event.kind == abi::EVENT_JOBS_DROPPED => 3,
        abi::EVENT_READY | abi::EVENT_INFO | abi::EVENT_CELL_LOADED | abi::EVENT_CELL_UNLOADED => 0,
        abi::EVENT_DEFERRED_DONE => 1,
        _ => 2,
    }
}

/// The waiting events, in one queue for each importance. Their numbers give the order of arrival.
#[derive(Default)]
struct Waiting {
    queues: [VecDeque<(u64, Event)>; 4],
    next_number: u64,
}

impl Waiting {
    fn len(&self) -> usize {
        self.queues.iter().map(VecDeque::len).sum()
    }

    /// Says whether an event was dropped, which may be the new one.
    fn push(&mut self, event: Event) -> bool {
        let importance = importance(&event);
        let is_full = self.len() == MAX_WAITING;
        if is_full && self.queues[..=importance].iter_mut().find_map(VecDeque::pop_front).is_none()
        {
            return true;
        }
        self.queues[importance].push_back((self.next_number, event));
        self.next_number += 1;
        is_full
    }

    fn pop(&mut self) -> Option<Event> {
        let filled = self.queues.iter_mut().filter(|queue| !queue.is_empty());
        let queue = filled.min_by_key(|queue| queue[0].0)?;
        let (_, event) = queue.pop_front()?;
        if queue.is_empty() {
            queue.shrink_to(KEPT_ROOM);
        }
        Some(event)
    }
}

#[derive(Default)]
struct Inner {
    waiting: Waiting,
    lost: u64,
    callback: Option<Callback>,
    /// The thread that is in the callback.
    running: Option<ThreadId>,
    /// How many calls of the callback have begun.
    calls: u64,
}

impl Inner {
    fn pop(&mut self) -> Option<Event> {
        let lost = std::mem::take(&mut self.lost);
        if lost == 0 {
            return self.waiting.pop();
        }
        Some(Event::new(abi::EVENT_OVERFLOW, Handle::NULL, format!("{lost} events were lost")))
    }
}

pub struct Events {
    is_quiet: bool,
    inner: Mutex<Inner>,
    returned: Condvar,
}

impl Events {
    pub fn new(is_quiet: bool) -> Self {
        Self { is_quiet, inner: Mutex::default(), returned: Condvar::new() }
    }

    pub fn push(&self, event: Event) {
        let mut inner = lock(&self.inner);
        if event.status != abi::OK && !self.is_quiet && inner.callback.is_none() {
            // A GUI program may have no stderr, which must not be a panic as in `eprintln!`.
            _ = writeln!(std::io::stderr(), "kakan: {}", event.message);
        }
        inner.lost += u64::from(inner.waiting.push(event));
    }

    pub fn poll(&self) -> Option<Event> {
        lock(&self.inner).pop()
    }

    pub fn waiting(&self) -> Result<Vec<Event>> {
        let mut all = collect_checked(lock(&self.inner).waiting.queues.iter().flatten().cloned())?;
        all.sort_unstable_by_key(|(number, _)| *number);
        collect_checked(all.into_iter().map(|(_, event)| event))
    }

    /// Replaces the waiting events. It prints none, since they were printed when they were first raised.
    pub fn restore(&self, events: Vec<Event>) {
        let mut waiting = Waiting::default();
        for event in events {
            waiting.push(event);
        }
        lock(&self.inner).waiting = waiting;
    }

    pub fn callback(&self) -> Option<Callback> {
        lock(&self.inner).callback
    }

    /// Returns once no other thread is still in the old callback.
    pub fn set_callback(&self, callback: Option<Callback>) {
        self.change_callback(|held| *held = callback);
    }

    pub fn drop_callback_if(&self, should_drop: impl Fn(usize) -> bool) {
        self.change_callback(|held| _ = held.take_if(|held| should_drop(held.address())));
    }

    fn change_callback(&self, change: impl FnOnce(&mut Option<Callback>)) {
        let mut inner = lock(&self.inner);
        change(&mut inner.callback);
        let call = inner.calls;
        let is_in_old = |inner: &mut Inner| {
            inner.calls == call && inner.running.is_some_and(|thread| thread != ThreadId::current())
        };
        drop(self.returned.wait_while(inner, is_in_old).unwrap_or_else(PoisonError::into_inner));
    }

    /// Gives the waiting events to the callback, if there is one. The caller holds no lock, so the
    /// callback may call kakan; events that it causes wait for the next delivery.
    pub fn deliver(&self, call: impl Fn(Callback, &Event)) {
        let mut inner = lock(&self.inner);
        for _ in 0..inner.waiting.len() + usize::from(inner.lost > 0) {
            let Some(callback) = inner.callback.filter(|_| inner.running.is_none()) else {
                return;
            };
            let Some(event) = inner.pop() else { return };
            inner.running = Some(ThreadId::current());
            inner.calls += 1;
            drop(inner);
            call(callback, &event);
            inner = lock(&self.inner);
            inner.running = None;
            self.returned.notify_all();
        }
    }
}
