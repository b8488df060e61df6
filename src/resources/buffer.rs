//! Buffers that shaders read and write: the host's, and those that a plan fills for its own ends.

use serde::{Deserialize, Serialize};

use super::{BufferId, BufferUsage, Capabilities, Device, Object, require};
use crate::{
    bytes::Bytes,
    error::{Result, ensure},
    fallible::zeroed,
};

pub const MAX_BUFFER_BYTES: u32 = 1 << 30;

/// A buffer as the host has written it.
#[derive(Clone, Serialize, Deserialize)]
pub struct BufferData {
    pub size: u32,
    /// Its start. The rest is zero.
    pub bytes: Bytes,
}

/// Some of a buffer's bytes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct BufferPart {
    pub offset: u32,
    pub size: u32,
}

impl BufferPart {
    /// Checks the host's numbers against a buffer of `all` bytes.
    pub fn new(offset: u32, size: usize, all: u32) -> Result<Self> {
        ensure!(
            size <= all.saturating_sub(offset) as usize && offset <= all,
            OutOfRange,
            "it has {all} bytes, so not {size} from byte {offset} on"
        );
        Ok(Self { offset, size: size as u32 })
    }
}

impl BufferData {
    pub fn check(&self) -> Result<()> {
        let size = self.size;
        ensure!(size <= MAX_BUFFER_BYTES, Limit, "size is {size}, over the limit of 1 GiB");
        ensure!(
            size > 0 && size.is_multiple_of(4),
            InvalidValue,
            "size is {size}, but must be a multiple of 4, and not 0"
        );
        BufferPart::new(0, self.bytes.len(), size).map(drop)
    }

    pub fn check_for(&self, device: &Capabilities) -> Result<()> {
        require!(device.features, FEATURE_COMPUTE, "a buffer");
        let size = self.size;
        let most = device.max_buffer_size;
        ensure!(size <= most, Limit, "size is {size}, over this device's limit of {most}");
        Ok(())
    }

    /// Makes the allocations that [`BufferData::write`] needs.
    pub fn reserve(&mut self, end: usize) -> Result<()> {
        self.bytes.unshare()?;
        let bytes = self.bytes.make_mut();
        bytes.try_reserve(end.saturating_sub(bytes.len()))?;
        bytes.resize(bytes.len().max(end), 0);
        Ok(())
    }

    pub fn write(&mut self, offset: u32, bytes: &[u8]) {
        self.bytes.make_mut()[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }
}

/// A buffer on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub id: BufferId,
    pub size: u32,
}

impl Buffer {
    pub fn new(device: &mut dyn Device, data: &BufferData) -> Result<Self> {
        data.check_for(device.capabilities())?;
        let size = data.size;
        let id = if data.bytes.len() == size as usize {
            device.create_buffer(BufferUsage::Storage, size as usize, &data.bytes)?
        } else {
            let mut all: Vec<u8> = zeroed(size.into())?;
            all[..data.bytes.len()].copy_from_slice(&data.bytes);
            device.create_buffer(BufferUsage::Storage, all.len(), &all)?
        };
        Ok(Self { id, size })
    }
}

/// A steady frame asks for the same sizes in the same order, and so gets the same buffers.
#[derive(Default)]
pub struct ScratchBuffers {
    all: Vec<Buffer>,
    taken: usize,
    /// The most that one plan has taken since the last call of [`ScratchBuffers::free_unused`].
    most_taken: usize,
}

impl ScratchBuffers {
    pub fn start_plan(&mut self) {
        self.taken = 0;
    }

    /// A buffer of at least this size, with any content, that nothing else of this plan has.
    pub fn take(&mut self, device: &mut dyn Device, size: u32) -> Result<BufferId> {
        let at = self.taken;
        if self.all.get(at).is_none_or(|known| known.size < size) {
            self.all.try_reserve(1)?;
            let id = device.create_buffer(BufferUsage::Storage, size as usize, &[])?;
            device.label(Object::Buffer(id), "kakan's own buffer");
            match self.all.get_mut(at) {
                Some(small) => {
                    device.destroy(Object::Buffer(small.id));
                    *small = Buffer { id, size };
                }
                None => self.all.push(Buffer { id, size }),
            }
        }
        self.taken += 1;
        self.most_taken = self.most_taken.max(self.taken);
        Ok(self.all[at].id)
    }

    pub fn free_unused(&mut self, device: &mut dyn Device) {
        for buffer in self.all.drain(std::mem::take(&mut self.most_taken)..) {
            device.destroy(Object::Buffer(buffer.id));
        }
    }
}
