//! Buffers for the bytes of edits, which are used again so that a steady frame with writes allocates nothing.

use crate::{
    bytes::Bytes, error::Result, fallible::try_with_capacity, os::heap, peak::WINDOW_FRAMES,
};

/// Each class has buffers of twice the size of the one before.
const CLASSES: usize = 21;
const SMALLEST: usize = 64;
const LARGEST: usize = SMALLEST << (CLASSES - 1);
/// The limit on all free buffers together.
const MAX_BYTES: usize = 4 * LARGEST;

#[derive(Default)]
struct Class {
    free: Vec<Bytes>,
    /// How many buffers have been free all through this window of frames.
    unneeded: usize,
}

#[derive(Default)]
pub struct EditBuffers {
    classes: [Class; CLASSES],
    bytes: usize,
    frames: u32,
}

fn class_of(capacity: usize) -> usize {
    (capacity / SMALLEST).ilog2() as usize
}

impl EditBuffers {
    /// An empty buffer with room for `size` bytes.
    pub fn take(&mut self, size: usize) -> Result<Bytes> {
        heap::check_room()?;
        let mut capacity = size;
        if size <= LARGEST {
            capacity = size.max(SMALLEST).next_power_of_two();
            let class = &mut self.classes[class_of(capacity)];
            if let Some(buffer) = class.free.pop() {
                class.unneeded = class.unneeded.min(class.free.len());
                self.bytes -= capacity;
                return Ok(buffer);
            }
        }
        Ok(try_with_capacity(capacity)?.into())
    }

    /// Keeps the buffer for reuse, if it fits one of the size classes.
    pub fn give_back(&mut self, mut buffer: Bytes) {
        if buffer.is_shared() {
            return;
        }
        buffer.make_mut().clear();
        let capacity = buffer.make_mut().capacity();
        let has_class = capacity.is_power_of_two() && (SMALLEST..=LARGEST).contains(&capacity);
        if !has_class || self.bytes + capacity > MAX_BYTES || heap::check_room().is_err() {
            return;
        }
        let free = &mut self.classes[class_of(capacity)].free;
        if free.try_reserve(1).is_ok() {
            free.push(buffer);
            self.bytes += capacity;
        }
    }

    /// Frees the buffers that no frame has needed for a while. It is called once a frame.
    pub fn trim(&mut self) {
        self.frames = (self.frames + 1) % WINDOW_FRAMES;
        if self.frames > 0 {
            return;
        }
        for (index, class) in self.classes.iter_mut().enumerate() {
            class.free.truncate(class.free.len() - class.unneeded);
            if class.unneeded > class.free.len() {
                class.free.shrink_to(2 * class.free.len());
            }
            self.bytes -= class.unneeded * (SMALLEST << index);
            class.unneeded = class.free.len();
        }
    }
}
