//! Detects buffers that are kept from frame to frame and have become far larger than frames need.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::error::Result;

/// Long enough that a large frame every second or two keeps its memory.
pub const WINDOW_FRAMES: u32 = 240;
/// A buffer of up to this size is not worth freeing and allocating again.
const MIN_FREED_BYTES: usize = 128 << 10;

/// The most bytes that recent frames have needed.
#[derive(Default)]
pub struct Peak {
    this_window: usize,
    last_window: usize,
    frames: u32,
    /// For [`Peak::should_free`]: the most that a frame has needed since the memory was last freed.
    held: usize,
}

impl Peak {
    /// Call this once for each frame.
    pub fn note(&mut self, bytes: usize) {
        self.this_window = self.this_window.max(bytes);
        self.frames = (self.frames + 1) % WINDOW_FRAMES;
        if self.frames == 0 {
            self.last_window = std::mem::take(&mut self.this_window);
        }
    }

    pub fn bytes(&self) -> usize {
        self.this_window.max(self.last_window)
    }

    /// Whether a buffer of `capacity` bytes is far larger than recent frames have needed.
    pub fn is_oversized(&self, capacity: usize) -> bool {
        capacity > MIN_FREED_BYTES && capacity / 3 > self.bytes()
    }

    /// Gives `items` the length that this frame needs, and frees it first if it is oversized.
    pub fn resize<T: Clone + Default>(&self, items: &mut Vec<T>, length: usize) -> Result<()> {
        if self.is_oversized(items.capacity() * size_of::<T>()) {
            *items = Vec::new();
        }
        items.try_reserve(length.saturating_sub(items.len()))?;
        items.resize(length, T::default());
        Ok(())
    }

    /// [`Peak::note`] for a caller with many buffers, whose capacities it does not add up. If the
    /// result is true, the peak is over and the caller should free them all.
    pub fn should_free(&mut self, bytes: usize) -> bool {
        self.note(bytes);
        self.record_held(bytes);
        let should_free = self.frames == 0 && self.is_oversized(self.held);
        if should_free {
            self.held = bytes;
        }
        should_free
    }

    /// Records memory that grew outside any frame, so that [`Peak::should_free`] counts it.
    pub fn record_held(&mut self, bytes: usize) {
        self.held = self.held.max(bytes);
    }
}

/// Shrinks a map that once held far more. Unlike `shrink_to`, it does nothing if memory is short.
pub fn shrink_map<K: Eq + Hash, V>(map: &mut FxHashMap<K, V>) {
    let mut smaller = FxHashMap::default();
    if map.capacity() > 8 * map.len() + 64 && smaller.try_reserve(2 * map.len()).is_ok() {
        smaller.extend(map.drain());
        *map = smaller;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frees(sizes: impl Iterator<Item = usize>) -> usize {
        let mut peak = Peak::default();
        sizes.filter(|&bytes| peak.should_free(bytes)).count()
    }

    #[test]
    fn one_large_frame_is_freed_once_and_regular_ones_never() {
        let sizes = |is_large: fn(u32) -> bool| {
            (0..5000).map(move |frame| if is_large(frame) { 1 << 28 } else { 1000 })
        };
        assert_eq!(frees(sizes(|frame| frame == 7).take(2 * WINDOW_FRAMES as usize)), 1);
        assert_eq!(frees(sizes(|frame| frame == 7)), 1);
        assert_eq!(frees(sizes(|frame| frame % 120 == 0)), 0);
        assert_eq!(frees(sizes(|_| false)), 0);
    }

    #[test]
    fn a_buffer_is_oversized_only_once_large_frames_have_stopped_coming() {
        const LARGE: usize = 1 << 24;
        let mut random = fastrand::Rng::with_seed(1);
        let mut peak = Peak::default();
        for _ in 0..50 {
            peak.note(random.usize(LARGE / 2..=LARGE));
            for _ in 0..random.u32(..WINDOW_FRAMES) {
                peak.note(random.usize(..1000));
                assert!(!peak.is_oversized(LARGE + LARGE / 2));
            }
        }
        (0..2 * WINDOW_FRAMES).for_each(|_| peak.note(99));
        assert!(peak.is_oversized(LARGE));
        assert_eq!(peak.bytes(), 99);
    }
}
