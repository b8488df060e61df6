//! Events and log messages. Any thread queues them; only a thread of the host's delivers them.

use std::{
    collections::VecDeque,
    io::Write,
    sync::{Condvar, Mutex, PoisonError},
};

use crate::{
    abi,
    error::{Error, Notice, Result},
    handle::Handle,
    os::thread::{ThreadId, lock},
    snapshot::Event,
};

type Callback = crate::os::callback::Callback<abi::Event>;

const MAX_WAITING: usize = 16_384;

impl Event {
    pub fn new(kind: u32, visual: Handle, message: String) -> Self {
        Self { kind, visual, message, ..Self::default() }
    }

    pub fn failure(kind: u32, visual: Handle, error: &Error) -> Self {
        Self { status: error.code() as u32, ..Self::new(kind, visual, error.to_string()) }
    }

    /// That a resource is ready, or has failed.
    pub fn of_outcome(visual: Handle, outcome: &Result<()>) -> Self {
        match outcome {
            Ok(()) => Self::new(abi::EVENT_READY, visual, String::new()),
            Err(error) => Self::failure(abi::EVENT_FAILED, visual, error),
        }
    }
}

impl From<Notice> for Event {
    fn from(notice: Notice) -> Self {
        match notice {
            Notice::Info(message) => Self::new(abi::EVENT_INFO, Handle::NULL, message),
            Notice::Warning(error) => Self::failure(abi::EVENT_WARNING, Handle::NULL, &error),
        }
    }
}

#[derive(Default)]
struct Inner {
    waiting: VecDeque<Event>,
    lost: u64,
    callback: Option<Callback>,
    /// The thread that is in the callback, and how many calls of it have begun.
    running: Option<ThreadId>,
    calls: u64,
}

impl Inner {
    fn pop(&mut self) -> Option<Event> {
        match std::mem::take(&mut self.lost) {
            0 => self.waiting.pop_front(),
            lost => Some(Event::new(
                abi::EVENT_OVERFLOW,
                Handle::NULL,
                format!("{lost} events were lost"),
            )),
        }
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
        if inner.waiting.len() == MAX_WAITING {
            inner.waiting.pop_front();
            inner.lost += 1;
        }
        inner.waiting.push_back(event);
    }

    pub fn poll(&self) -> Option<Event> {
        lock(&self.inner).pop()
    }

    pub fn waiting(&self) -> Vec<Event> {
        lock(&self.inner).waiting.iter().cloned().collect()
    }

    /// They were printed when they first came.
    pub fn restore(&self, events: Vec<Event>) {
        lock(&self.inner).waiting = events.into_iter().take(MAX_WAITING).collect();
    }

    pub fn callback(&self) -> Option<Callback> {
        lock(&self.inner).callback
    }

    /// Returns once no other thread is still in the old callback.
    pub fn set_callback(&self, callback: Option<Callback>) {
        self.change_callback(|held| *held = callback);
    }

    pub fn drop_callback_if(&self, is_doomed: impl Fn(Callback) -> bool) {
        self.change_callback(|held| _ = held.take_if(|held| is_doomed(*held)));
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
            (inner.running, inner.calls) = (Some(ThreadId::current()), inner.calls + 1);
            drop(inner);
            call(callback, &event);
            inner = lock(&self.inner);
            inner.running = None;
            self.returned.notify_all();
        }
    }
}
