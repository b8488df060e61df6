//! Decides when a buffer that one large frame made grow is to shrink again.

/// A large frame that comes every second keeps its buffers, at any usual refresh rate.
pub const HOLD_FRAMES: u32 = 300;
/// Less than this is not worth an allocation in an otherwise steady frame.
const NEGLIGIBLE_BYTES: usize = 128 << 10;

/// The most bytes that recent frames have needed of one buffer.
#[derive(Default)]
pub struct Peak {
    bytes: usize,
    /// How many frames in a row have needed under half of that, and the most that one of those did.
    small_frames: u32,
    small_bytes: usize,
}

impl Peak {
    /// Call this once for each frame.
    pub fn note(&mut self, bytes: usize) {
        if bytes >= self.bytes / 2 {
            *self = Self { bytes: bytes.max(self.bytes), ..Self::default() };
            return;
        }
        self.small_frames += 1;
        self.small_bytes = self.small_bytes.max(bytes);
        if self.small_frames == HOLD_FRAMES {
            *self = Self { bytes: self.small_bytes, ..Self::default() };
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether a buffer of `capacity` bytes is far larger than recent frames have needed.
    pub fn is_oversized(&self, capacity: usize) -> bool {
        capacity > NEGLIGIBLE_BYTES && capacity / 4 > self.bytes
    }

    /// Gives `items` the length that this frame needs, and frees it first if it is oversized.
    pub fn resize<T: Clone + Default>(
        &self,
        items: &mut Vec<T>,
        length: usize,
    ) -> crate::error::Result<()> {
        if self.is_oversized(items.capacity() * size_of::<T>()) {
            *items = Vec::new();
        }
        items.try_reserve(length.saturating_sub(items.len()))?;
        items.resize(length, T::default());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LARGE: usize = 1 << 24;

    #[test]
    fn a_single_large_frame_is_forgotten() {
        let mut peak = Peak::default();
        peak.note(LARGE);
        for frame in 0..HOLD_FRAMES {
            assert!(!peak.is_oversized(LARGE));
            peak.note(frame as usize % 100);
        }
        assert!(peak.is_oversized(LARGE));
        assert_eq!(peak.bytes(), 99);
    }

    #[test]
    fn a_large_frame_that_keeps_coming_is_not() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut peak = Peak::default();
        for _ in 0..50 {
            peak.note(random.usize(LARGE / 2..=LARGE));
            for _ in 0..random.u32(..HOLD_FRAMES) {
                peak.note(random.usize(..1000));
                assert!(!peak.is_oversized(LARGE + LARGE / 2));
            }
        }
    }
}
