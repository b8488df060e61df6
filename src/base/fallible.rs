//! Vectors whose size the host or a file chooses. If memory is short they give an error, where the
//! standard library would abort.

use std::{
    hash::Hash,
    io::{self, Write},
};

use rustc_hash::FxHashSet;

use crate::error::Result;

/// Grows without aborting if memory is short.
pub struct FallibleBuffer(pub Vec<u8>);

impl Write for FallibleBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.try_reserve(bytes.len())?;
        self.0.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Like `Vec::with_capacity`.
pub fn try_with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(capacity)?;
    Ok(items)
}

/// Like `to_vec`.
pub fn try_to_vec<T: Copy>(items: &[T]) -> Result<Vec<T>> {
    let mut copy = try_with_capacity(items.len())?;
    copy.extend_from_slice(items);
    Ok(copy)
}

/// Like `push`.
#[inline(always)]
pub fn try_push<T>(items: &mut Vec<T>, item: T) -> Result<()> {
    items.try_reserve(1)?;
    items.push(item);
    Ok(())
}

/// Like `collect`.
pub fn try_collect<T>(items: impl ExactSizeIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut all = try_with_capacity(items.len())?;
    for item in items {
        all.push(item?);
    }
    Ok(all)
}

/// Like `extend`.
pub fn try_insert_all<T: Eq + Hash>(
    set: &mut FxHashSet<T>,
    items: impl IntoIterator<Item = T>,
) -> Result<()> {
    for item in items {
        set.try_reserve(1)?;
        set.insert(item);
    }
    Ok(())
}

/// Like `vec![T::default(); count]`.
pub fn zeroed<T: Clone + Default>(count: u64) -> Result<Vec<T>> {
    let count = usize::try_from(count).unwrap_or(usize::MAX);
    let mut items = try_with_capacity(count)?;
    items.resize(count, T::default());
    Ok(items)
}
