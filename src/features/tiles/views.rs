//! A map's instance caches, one for each set of chunks that a camera sees, and how a job finds its own.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{
    Map,
    grid::{CHUNK_TILES, visible_chunks},
    instance_cache::InstanceCache,
    spares::Usage,
};
use crate::{
    error::{Result, ensure},
    fallible::try_push,
    frame::{IDLE_FRAMES, View},
    os::heap,
    resources::Device,
};

const MAX_TILES_IN_VIEW: usize = 1 << 22;
/// A cache of up to this many chunks is not worth making smaller.
const SMALL_CACHE_CHUNKS: usize = 16;

#[derive(Default)]
struct Entry {
    cache: InstanceCache,
    /// The hash of the chunks that the cache is for.
    key: u64,
    last_frame: u64,
    usage: Usage,
}

#[derive(Default)]
pub struct Views {
    entries: Vec<Entry>,
    /// Where each key's entry is in `entries`.
    index_by_key: FxHashMap<u64, usize>,
    /// The frame that is being planned, which has used all the entries before `next_spare`.
    frame: u64,
    next_spare: usize,
    /// The index of the entry that the last job used.
    prepared: usize,
    visible: Vec<u32>,
    /// Instances on their way to the device.
    staging: Vec<[f32; 4]>,
}

impl Views {
    /// Gets a cache ready for this view, and says whether it had to be filled.
    pub fn prepare(&mut self, device: &mut dyn Device, map: &Map, view: &View) -> Result<bool> {
        let top = map.style.block_height;
        visible_chunks(&view.clip_from_local, map.grid.size(), top, &mut self.visible);
        let count = self.visible.len() * CHUNK_TILES;
        ensure!(
            count <= MAX_TILES_IN_VIEW,
            Limit,
            "{count} tiles are in view, over the limit of {MAX_TILES_IN_VIEW}"
        );
        let key = FxBuildHasher.hash_one(&self.visible);
        self.prepared = match self.index_by_key.get(&key) {
            Some(&index) if self.entries[index].cache.is_for(&self.visible) => index,
            _ => self.assign_spare(key, view.frame)?,
        };
        let Entry { cache, last_frame, usage, .. } = &mut self.entries[self.prepared];
        *last_frame = view.frame;
        usage.note(self.visible.len() + 1);
        if cache.is_filled && cache.is_for(&self.visible) {
            return Ok(false);
        }
        cache.fill(device, map, &self.visible, &mut self.staging)?;
        Ok(true)
    }

    /// Gives `key` to an entry that this frame has not used. Jobs come in the same order in each
    /// frame, so the first such entry is most likely this camera's own from the last.
    fn assign_spare(&mut self, key: u64, frame: u64) -> Result<usize> {
        heap::check_room()?;
        self.index_by_key.try_reserve(1)?;
        if self.frame != frame {
            self.frame = frame;
            self.next_spare = 0;
        }
        while self.entries.get(self.next_spare).is_some_and(|entry| entry.last_frame == frame) {
            self.next_spare += 1;
        }
        let index = self.next_spare;
        if index == self.entries.len() {
            try_push(&mut self.entries, Entry::default())?;
        }
        let old_key = std::mem::replace(&mut self.entries[index].key, key);
        if self.index_by_key.get(&old_key) == Some(&index) {
            self.index_by_key.remove(&old_key);
        }
        self.index_by_key.insert(key, index);
        Ok(index)
    }

    pub fn prepared(&self) -> Option<&InstanceCache> {
        self.entries.get(self.prepared).map(|entry| &entry.cache)
    }

    /// Rewrites the instances of these tiles, which are in the order of their chunks.
    pub fn update(&mut self, device: &mut dyn Device, map: &Map, tiles: &[(u32, u32)]) {
        for entry in &mut self.entries {
            entry.cache.update(device, map, tiles, &mut self.staging);
        }
    }

    /// Marks each cache to be refilled when a job next needs it. The buffers are kept.
    pub fn invalidate(&mut self) {
        for entry in &mut self.entries {
            entry.cache.is_filled = false;
        }
    }

    /// Frees the caches that no frame has used for a while, or that have grown far too large.
    pub fn free_unused(&mut self, device: &mut dyn Device, frame: u64) {
        let count = self.entries.len();
        let is_unwanted = |entry: &mut Entry| {
            entry.usage.has_dropped(SMALL_CACHE_CHUNKS) || entry.last_frame + IDLE_FRAMES < frame
        };
        for entry in self.entries.extract_if(.., is_unwanted) {
            entry.cache.destroy(device);
        }
        if self.entries.len() == count {
            return;
        }
        self.entries.shrink_to_fit();
        // If there is no memory for the index, the only harm is that the caches are refilled.
        self.index_by_key = FxHashMap::default();
        if self.index_by_key.try_reserve(self.entries.len()).is_ok() {
            for (index, entry) in self.entries.iter().enumerate() {
                self.index_by_key.insert(entry.key, index);
            }
        }
        self.next_spare = 0;
        self.visible = Vec::new();
        self.staging = Vec::new();
    }

    pub fn destroy(self, device: &mut dyn Device) {
        for entry in self.entries {
            entry.cache.destroy(device);
        }
    }
}
