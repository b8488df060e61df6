//! The process's recorders, in a fixed table, so that a recording call finds its own with no lock.

use std::sync::Mutex;

use crate::{
    error::{Error, Result, error},
    frame::Recorder,
    handle::{Handle, Kind},
    os::{biased::Biased, thread::lock},
};

pub const MAX_RECORDERS: usize = 4096;

type Slot = Biased<Option<(Handle, Box<Recorder>)>>;

static SLOTS: [Slot; MAX_RECORDERS] = [const { Biased::new(None) }; MAX_RECORDERS];

struct Indices {
    generation: u32,
    unused_from: usize,
    free: Vec<usize>,
}

static INDICES: Mutex<Indices> =
    Mutex::new(Indices { generation: 0, unused_from: 0, free: Vec::new() });

pub(super) fn create(tag: u16) -> Result<Handle> {
    let mut indices = lock(&INDICES);
    let index = match indices.free.pop() {
        Some(index) => index,
        None if indices.unused_from < MAX_RECORDERS => {
            indices.unused_from += 1;
            indices.unused_from - 1
        }
        None => return Err(error!(Limit, "at most {MAX_RECORDERS} recorders can live at once")),
    };
    indices.generation = indices.generation.wrapping_add(1);
    let handle = Handle::new(Kind::Recorder, tag, indices.generation, index);
    SLOTS[index].with(|slot| *slot = Some((handle, Box::new(Recorder::new(handle)))));
    Ok(handle)
}

/// `handle` is a live recorder. A call that another thread is making on it finishes first.
pub(super) fn destroy(handle: Handle) {
    SLOTS[handle.index()].with(|slot| *slot = None);
    lock(&INDICES).free.push(handle.index());
}

#[inline(always)]
pub fn with<R>(handle: Handle, work: impl FnOnce(&mut Recorder) -> Result<R>) -> Result<R> {
    SLOTS[handle.index() % MAX_RECORDERS].with(|slot| match slot {
        Some((held, recorder)) if *held == handle => work(recorder),
        _ => Err(not_found(handle)),
    })
}

/// A shortcut that may say no for any reason. The caller then goes through [`with`].
#[inline(always)]
pub fn try_with(handle: Handle, work: impl FnOnce(&mut Recorder) -> bool) -> bool {
    let done = SLOTS[handle.index() % MAX_RECORDERS].try_with(|slot| match slot {
        Some((held, recorder)) => *held == handle && work(recorder),
        None => false,
    });
    done == Some(true)
}

#[cold]
fn not_found(handle: Handle) -> Error {
    handle.expect(&[Kind::Recorder]).map_or_else(|error| error, Handle::stale)
}
