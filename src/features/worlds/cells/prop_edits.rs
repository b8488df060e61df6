//! How one group of a cell's props differs from what the loader gives.
//!
//! A coarse level may have fewer props, in another order, and on ground of another height. So a loaded prop is
//! known by the X and Z at which the loader puts it, and not by its index.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{
    abi::MAX_JOB_VALUES,
    bytes::Bytes,
    error::{Result, ensure},
    fallible::try_with_capacity,
    os::heap,
};

/// An item starts with four columns of three floats, the last of which is its position.
const TRANSFORM_BYTES: usize = 48;
const VALUE_BYTES: usize = 16;

/// The bits of a loaded prop's X and Z, and how many before it in its group have the same.
type Place = (u32, u32, u32);

/// Where a prop that is shown comes from.
#[derive(Clone, Copy)]
enum Origin {
    /// Its index among the loaded items, and its place.
    Loaded(usize, Place),
    Added(u32),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PropEdits {
    /// The item that replaces a loaded prop, or `None` if it is removed.
    changed: BTreeMap<Place, Option<Bytes>>,
    /// The host's own props, by rising numbers that give their order.
    added: BTreeMap<u32, Bytes>,
}

/// A group's props with its edits: the loaded ones that are left, and then the added ones.
#[derive(Clone)]
pub struct ShownProps {
    pub items: Bytes,
    origins: Vec<Origin>,
    loaded: Bytes,
    item_bytes: usize,
}

impl PropEdits {
    pub fn is_empty(&self) -> bool {
        self.changed.is_empty() && self.added.is_empty()
    }

    /// Checks edits out of a file.
    pub fn check(&self) -> Result<()> {
        let is_item = |item: &Bytes| {
            (1..=MAX_JOB_VALUES as usize)
                .any(|values| item.len() == TRANSFORM_BYTES + values * VALUE_BYTES)
        };
        ensure!(
            self.changed.values().flatten().chain(self.added.values()).all(is_item),
            InvalidValue,
            "an edited prop is not whole"
        );
        Ok(())
    }

    /// Applies the edits to loaded items of `item_bytes` each.
    pub fn show(&self, loaded: &Bytes, item_bytes: usize) -> Result<ShownProps> {
        let most = loaded.len() / item_bytes + self.added.len();
        let mut items = try_with_capacity(most * item_bytes)?;
        let mut origins = try_with_capacity(most)?;
        let mut push = |origin: Origin, item: &[u8]| {
            // The group may have had another number of values when the edit was made.
            items.extend(item.iter().copied().chain(std::iter::repeat(0)).take(item_bytes));
            origins.push(origin);
        };
        let mut seen = FxHashMap::<(u32, u32), u32>::default();
        seen.try_reserve(loaded.len() / item_bytes)?;
        for (index, item) in loaded.chunks_exact(item_bytes).enumerate() {
            let [x, _, z]: [u32; 3] = bytemuck::pod_read_unaligned(&item[36..TRANSFORM_BYTES]);
            let before = seen.entry((x, z)).or_default();
            let place = (x, z, *before);
            *before += 1;
            match self.changed.get(&place) {
                None => push(Origin::Loaded(index, place), item),
                Some(Some(new)) => push(Origin::Loaded(index, place), new),
                Some(None) => {}
            }
        }
        for (&number, item) in &self.added {
            push(Origin::Added(number), item);
        }
        Ok(ShownProps { items: items.into(), origins, loaded: loaded.clone(), item_bytes })
    }

    /// Overwrites the props from `first` on, which is at most their count, and appends the items that are left
    /// over. A failure changes nothing. At the finest level, a prop that gets its loaded value back is no
    /// longer an edit.
    pub fn write(
        &mut self,
        shown: &mut ShownProps,
        first: usize,
        items: &[u8],
        is_finest: bool,
    ) -> Result<()> {
        let size = shown.item_bytes;
        let more = (first + items.len() / size).saturating_sub(shown.origins.len());
        let mut next = self.added.last_key_value().map_or(0, |(&last, _)| u64::from(last) + 1);
        ensure!(next + more as u64 <= u32::MAX.into(), Limit, "too many props have been added");
        shown.items.unshare()?;
        let all = shown.items.make_mut();
        all.try_reserve(more * size)?;
        shown.origins.try_reserve(more)?;
        drop(heap::Room::for_bytes(4 * items.len())?);
        for (index, item) in (first..).zip(items.chunks_exact(size)) {
            if index == shown.origins.len() {
                shown.origins.push(Origin::Added(next as u32));
                next += 1;
                all.extend_from_slice(item);
            } else if all[index * size..][..size] == *item {
                continue;
            } else {
                all[index * size..][..size].copy_from_slice(item);
            }
            match shown.origins[index] {
                Origin::Added(number) => _ = self.added.insert(number, item.to_vec().into()),
                Origin::Loaded(at, place) => {
                    if is_finest && shown.loaded[at * size..][..size] == *item {
                        self.changed.remove(&place);
                    } else {
                        self.changed.insert(place, Some(item.to_vec().into()));
                    }
                }
            }
        }
        Ok(())
    }

    /// Removes props that exist. A failure changes nothing.
    pub fn remove(&mut self, shown: &mut ShownProps, first: usize, count: usize) -> Result<()> {
        let size = shown.item_bytes;
        shown.items.unshare()?;
        drop(heap::Room::for_bytes(count * size)?);
        shown.items.make_mut().drain(first * size..(first + count) * size);
        for origin in shown.origins.drain(first..first + count) {
            match origin {
                Origin::Loaded(_, place) => _ = self.changed.insert(place, None),
                Origin::Added(number) => _ = self.added.remove(&number),
            }
        }
        Ok(())
    }
}
