//! A map's packs, one for each set of chunks that a camera sees, and how a job finds its own.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Map, pack::Pack, spares::Demand};
use crate::{
    error::{Result, ensure},
    features::tiles::grid::{CHUNK_TILES, visible_chunks},
    frame::{IDLE_FRAMES, View},
    os::heap,
    resources::Device,
};

const MAX_TILES_IN_VIEW: usize = 1 << 22;
/// A pack of so many chunks is not worth making smaller.
const SMALL_PACK_CHUNKS: usize = 16;

#[derive(Default)]
struct Entry {
    pack: Pack,
    /// The hash of the chunks that the pack is for.
    key: u64,
    last_frame: u64,
    demand: Demand,
}

#[derive(Default)]
pub struct Views {
    entries: Vec<Entry>,
    /// The place in `entries` for each key.
    places: FxHashMap<u64, usize>,
    /// The frame that is being planned, which has used all the entries before `next_spare`.
    frame: u64,
    next_spare: usize,
    prepared: usize,
    visible: Vec<u32>,
    /// Instances on their way to the device.
    upload: Vec<[f32; 4]>,
}

impl Views {
    /// Gets a pack ready for this view, and says whether it had to be filled.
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
        self.prepared = match self.places.get(&key) {
            Some(&place) if self.entries[place].pack.is_for(&self.visible) => place,
            _ => self.assign_spare(key, view.frame)?,
        };
        let Entry { pack, last_frame, demand, .. } = &mut self.entries[self.prepared];
        *last_frame = view.frame;
        demand.note(self.visible.len() + 1);
        if pack.is_filled && pack.is_for(&self.visible) {
            return Ok(false);
        }
        pack.fill(device, map, &self.visible, &mut self.upload)?;
        Ok(true)
    }

    /// Gives `key` to an entry that this frame has not used. Jobs come in the same order in each
    /// frame, so the first such entry is most likely this camera's own from the last.
    fn assign_spare(&mut self, key: u64, frame: u64) -> Result<usize> {
        heap::check_room()?;
        self.places.try_reserve(1)?;
        if self.frame != frame {
            self.frame = frame;
            self.next_spare = 0;
        }
        while self.entries.get(self.next_spare).is_some_and(|entry| entry.last_frame == frame) {
            self.next_spare += 1;
        }
        let place = self.next_spare;
        if place == self.entries.len() {
            self.entries.try_reserve(1)?;
            self.entries.push(Entry::default());
        }
        let old_key = std::mem::replace(&mut self.entries[place].key, key);
        if self.places.get(&old_key) == Some(&place) {
            self.places.remove(&old_key);
        }
        self.places.insert(key, place);
        Ok(place)
    }

    pub fn prepared(&self) -> Option<&Pack> {
        self.entries.get(self.prepared).map(|entry| &entry.pack)
    }

    /// Rewrites the instances of these tiles, which are in the order of their chunks.
    pub fn update(&mut self, device: &mut dyn Device, map: &Map, tiles: &[(u32, u32)]) {
        for entry in &mut self.entries {
            entry.pack.update(device, map, tiles, &mut self.upload);
        }
    }

    /// Has each pack filled anew, in the buffers that it has, when a job next needs it.
    pub fn invalidate(&mut self) {
        for entry in &mut self.entries {
            entry.pack.is_filled = false;
        }
    }

    /// Frees the packs that no frame has used for a while, or that have grown far too large.
    pub fn sweep(&mut self, device: &mut dyn Device, frame: u64) {
        let count = self.entries.len();
        let is_unwanted = |entry: &mut Entry| {
            entry.demand.has_fallen(SMALL_PACK_CHUNKS) || entry.last_frame + IDLE_FRAMES < frame
        };
        for entry in self.entries.extract_if(.., is_unwanted) {
            entry.pack.destroy(device);
        }
        if self.entries.len() == count {
            return;
        }
        self.entries.shrink_to_fit();
        // Should there be no memory for the index, the views are only packed again.
        self.places = FxHashMap::default();
        if self.places.try_reserve(self.entries.len()).is_ok() {
            let places = self.entries.iter().enumerate().map(|(place, entry)| (entry.key, place));
            self.places.extend(places);
        }
        self.next_spare = 0;
        self.visible = Vec::new();
        self.upload = Vec::new();
    }

    pub fn destroy(self, device: &mut dyn Device) {
        for entry in self.entries {
            entry.pack.destroy(device);
        }
    }
}
