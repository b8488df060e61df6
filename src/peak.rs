//! Says when memory that is kept from frame to frame has become much more than the frames need.

/// Long enough that a large frame every second or two keeps its memory.
pub const WINDOW_FRAMES: u32 = 240;
/// Less than this is not worth allocating again.
const LEAST_BYTES: usize = 128 << 10;

#[derive(Default)]
pub struct Peak {
    /// The most that a frame has needed since the memory was last freed, and in this window.
    held: usize,
    recent: usize,
    frames: u32,
}

impl Peak {
    /// Counts a frame that needs `bytes`. If it says yes, the caller frees what it keeps.
    pub fn has_passed(&mut self, bytes: usize) -> bool {
        self.note_held(bytes);
        self.recent = self.recent.max(bytes);
        self.frames += 1;
        if self.frames < WINDOW_FRAMES {
            return false;
        }
        let has_passed = self.held > LEAST_BYTES && self.held / 3 > self.recent;
        *self = Self { held: if has_passed { bytes } else { self.held }, ..Self::default() };
        has_passed
    }

    /// For memory that grew with no frame to show for it.
    pub fn note_held(&mut self, bytes: usize) {
        self.held = self.held.max(bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frees(sizes: impl Iterator<Item = usize>) -> usize {
        let mut peak = Peak::default();
        sizes.filter(|&bytes| peak.has_passed(bytes)).count()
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
}
