//! Decides when kakan's own context stays current between turns.
//!
//! Making a context current flushes, and can take milliseconds. But only the thread that has a context can let go
//! of it. Another thread that wants to render has to go on in a new context that shares the objects. So a context
//! stays only with a thread that keeps drawing frames, and is slower to stay after each such change.

use std::cell::Cell;

use crate::os::thread::ThreadId;

/// How many frames in a row a thread must draw at first, and by what that is multiplied at each change.
const FIRST_STREAK: u32 = 2;
const GROWTH: u32 = 16;

pub struct Streak {
    thread: ThreadId,
    frames: u32,
    needed: u32,
}

impl Default for Streak {
    fn default() -> Self {
        Self { thread: ThreadId::current(), frames: 0, needed: FIRST_STREAK }
    }
}

impl Streak {
    pub fn note_turn(&mut self) {
        let thread = ThreadId::current();
        if std::mem::replace(&mut self.thread, thread) != thread {
            self.end();
        }
    }

    pub fn note_frame(&mut self) {
        self.frames = self.frames.saturating_add(1);
    }

    pub fn note_new_context(&mut self) {
        self.needed = self.needed.saturating_mul(GROWTH);
    }

    pub fn end(&mut self) {
        self.frames = 0;
    }

    pub fn may_stay(&self) -> bool {
        self.frames >= self.needed
    }
}

/// What a thread has got by entering a context.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entered {
    Same,
    /// The context was current on another thread. This one shares its objects, but not its framebuffers, vertex
    /// arrays, queries or state.
    New,
}

thread_local! {
    /// The handle of the context that kakan last left current on this thread, or 0.
    static STAYED: Cell<usize> = const { Cell::new(0) };
}

pub fn note_stayed(context: usize) {
    STAYED.set(context);
}

/// Whether the thread's context is one that kakan has left there, and so not the host's. `current` gives its handle.
pub fn has_stayed(current: impl FnOnce() -> usize) -> bool {
    if STAYED.get() != 0 && STAYED.get() != current() {
        STAYED.set(0);
    }
    STAYED.get() != 0
}
