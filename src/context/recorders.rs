//! The process's recorders, in a fixed table, so that a recording call finds its own with no lock.

use std::sync::{Arc, Mutex, atomic::AtomicU32};

use crate::{
    error::{Error, Result, ensure, error},
    frame::{Recorder, SavedRecorder},
    handle::{Handle, Kind},
    os::{biased::Biased, thread::lock},
};

pub const MAX_RECORDERS: usize = 4096;

/// Recorders are stored inline: one more pointer to follow made each recording call 20% slower. Unlike
/// `None`, `Free` is all zeros, so the table takes no room in the library's file, and no memory until it is
/// used.
#[repr(u8)]
#[expect(clippy::large_enum_variant)]
enum Slot {
    Free,
    Held(Handle, Recorder),
}

static SLOTS: [Biased<Slot>; MAX_RECORDERS] = [const { Biased::new(Slot::Free) }; MAX_RECORDERS];

struct Indices {
    generation: u32,
    unused_from: usize,
    free: Vec<usize>,
}

static INDICES: Mutex<Indices> =
    Mutex::new(Indices { generation: 0, unused_from: 0, free: Vec::new() });

/// `features` are as in [`Recorder::features`].
pub fn create(tag: u16, features: &Arc<AtomicU32>) -> Result<Handle> {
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
    let mut recorder = Recorder::new(handle);
    recorder.features = Some(features.clone());
    SLOTS[index].with(|slot| *slot = Slot::Held(handle, recorder));
    SLOTS[index].take_handovers();
    Ok(handle)
}

pub fn restore(saved: &SavedRecorder, features: &Arc<AtomicU32>) -> Result<Handle> {
    let handle = saved.handle();
    let mut recorder = Recorder::restore(saved)?;
    recorder.features = Some(features.clone());
    let index = handle.index();
    let mut indices = lock(&INDICES);
    ensure!(index < MAX_RECORDERS, OutOfRange, "{handle} is impossible");
    let unused = indices.unused_from..index + 1;
    indices.unused_from = indices.unused_from.max(unused.end);
    indices.free.extend(unused);
    let taken = || {
        error!(Busy, "another context has a recorder in the place of {handle}; destroy that first")
    };
    let at = indices.free.iter().position(|&free| free == index).ok_or_else(taken)?;
    indices.free.swap_remove(at);
    indices.generation = indices.generation.max(handle.generation());
    SLOTS[index].with(|slot| *slot = Slot::Held(handle, recorder));
    Ok(handle)
}

pub fn last_generation() -> u32 {
    lock(&INDICES).generation
}

pub fn set_last_generation(generation: u32) {
    lock(&INDICES).generation = generation;
}

/// How often the recorder has gone from one thread to another, since this was last asked.
pub fn take_handovers(handle: Handle) -> u32 {
    SLOTS[handle.index()].take_handovers()
}

/// `handle` is a live recorder. A call that another thread is making on it finishes first.
pub fn destroy(handle: Handle) {
    SLOTS[handle.index()].with(|slot| *slot = Slot::Free);
    let mut indices = lock(&INDICES);
    indices.free.push(handle.index());
    // The empty list is freed, since unloading the library would leak it.
    if indices.free.len() == indices.unused_from {
        indices.unused_from = 0;
        indices.free = Vec::new();
    }
}

#[inline(always)]
pub fn with<R>(handle: Handle, work: impl FnOnce(&mut Recorder) -> Result<R>) -> Result<R> {
    SLOTS[handle.index() % MAX_RECORDERS].with(|slot| match slot {
        Slot::Held(held, recorder) if *held == handle => work(recorder),
        _ => Err(not_found(handle)),
    })
}

/// A fast path that may return false for any reason. The caller then goes through [`with`].
#[inline(always)]
pub fn try_with(handle: Handle, work: impl FnOnce(&mut Recorder) -> bool) -> bool {
    let done = SLOTS[handle.index() % MAX_RECORDERS].try_with(|slot| match slot {
        Slot::Held(held, recorder) => *held == handle && work(recorder),
        Slot::Free => false,
    });
    done == Some(true)
}

#[cold]
fn not_found(handle: Handle) -> Error {
    handle.expect(&[Kind::Recorder]).map_or_else(|error| error, Handle::stale)
}
