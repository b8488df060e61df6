//! Vectors whose size the host or a file chooses. If memory is short they give an error, where the
//! standard library would abort.

use std::hash::Hash;

use rustc_hash::FxHashSet;

use crate::error::Result;

/// Like `to_vec`.
pub fn try_to_vec<T: Copy>(items: &[T]) -> Result<Vec<T>> {
    let mut copy = Vec::new();
    copy.try_reserve_exact(items.len())?;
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
pub fn try_collect<T>(mut items: impl ExactSizeIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    all.try_reserve_exact(items.len())?;
    items.try_for_each(|item| item.map(|item| all.push(item))).map(|()| all)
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

/// `count` zeroes.
pub fn zeroed<T: Clone + Default>(count: u64) -> Result<Vec<T>> {
    let count = usize::try_from(count).unwrap_or(usize::MAX);
    let mut items = Vec::new();
    items.try_reserve_exact(count)?;
    items.resize(count, T::default());
    Ok(items)
}
