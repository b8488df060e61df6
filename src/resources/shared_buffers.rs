//! Buffers that many small meshes share, so that drawing one after another binds nothing.

use super::{BufferId, BufferUsage, Device, Object};
use crate::{error::Result, fallible::try_push, free_ranges::FreeRanges};

/// A mesh with more bytes of vertices or of indices has buffers of its own.
pub const MAX_SHARED_BYTES: usize = 512 << 10;
/// Each new buffer is three times as large as all before it, within these limits. So a few buffers hold all
/// meshes, and a context with few meshes pays little.
const BUFFER_BYTES: [usize; 2] = [64 << 10, 4 << 20];

/// A part of a shared buffer.
#[derive(Clone, Copy)]
pub struct Share {
    pub buffer: BufferId,
    pub offset: u32,
    block: usize,
    size: u64,
}

/// The shared buffers of one usage.
pub struct SharedBuffers {
    usage: BufferUsage,
    /// Each buffer with its size, by its number in `free`.
    blocks: Vec<Option<(BufferId, usize)>>,
    free: FreeRanges,
}

impl SharedBuffers {
    pub fn new(usage: BufferUsage) -> Self {
        Self { usage, blocks: Vec::new(), free: FreeRanges::default() }
    }

    /// Puts the bytes at a multiple of `alignment`, which is itself a multiple of 4.
    pub fn add(&mut self, device: &mut dyn Device, bytes: &[u8], alignment: u32) -> Result<Share> {
        let size = bytes.len().next_multiple_of(4) as u64;
        let (block, offset) = loop {
            match self.free.take(size, alignment.into()) {
                Some(place) => break place,
                None => self.grow(device, size as usize + alignment as usize)?,
            }
        };
        let (buffer, _) = self.blocks[block].expect("only a buffer that exists has free ranges");
        let share = Share { buffer, offset: offset as u32, block, size };
        device
            .write_buffer(buffer, offset as usize, bytes)
            .inspect_err(|_| self.remove(device, share))?;
        Ok(share)
    }

    fn grow(&mut self, device: &mut dyn Device, least: usize) -> Result<()> {
        let block = self.blocks.iter().position(Option::is_none).unwrap_or(self.blocks.len());
        if block == self.blocks.len() {
            try_push(&mut self.blocks, None)?;
        }
        let total: usize = self.blocks.iter().flatten().map(|(_, size)| size).sum();
        let size = total.saturating_mul(3).clamp(BUFFER_BYTES[0], BUFFER_BYTES[1]).max(least);
        let buffer = device.create_buffer(self.usage, size, &[])?;
        device.label(Object::Buffer(buffer), "kakan's shared meshes");
        self.blocks[block] = Some((buffer, size));
        self.free.give_back((block, 0), size as u64);
        Ok(())
    }

    /// A buffer goes with its last share.
    pub fn remove(&mut self, device: &mut dyn Device, Share { block, offset, size, .. }: Share) {
        self.free.give_back((block, offset.into()), size);
        let free = self.free.size_at((block, 0));
        if let Some((buffer, _)) =
            self.blocks[block].take_if(|(_, size)| free == Some(*size as u64))
        {
            self.free.remove((block, 0));
            device.destroy(Object::Buffer(buffer));
        }
    }
}
