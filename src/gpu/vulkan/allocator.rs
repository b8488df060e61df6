//! Divides blocks of device memory among buffers and images.
//!
//! `gpu-allocator` chooses each block's memory type and maps it. It could divide the blocks too, but
//! it looks at every free range for each allocation, which gets slow as a game replaces textures.

use ash::vk;
use gpu_allocator::{
    AllocationError, AllocationSizes, MemoryLocation,
    vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, AllocatorCreateDesc},
};

use crate::free_ranges::{BlockOffset, FreeRanges};
use crate::{
    error::{Result, error},
    gpu::slots::Slots,
};

const MIB: u64 = 1 << 20;
/// This is larger than the blocks of `gpu-allocator`, so each of our blocks gets its own device memory.
const MIN_BLOCK: u64 = 8 * MIB;

/// What the allocations in one block have in common. Buffers and images never share one, so
/// `bufferImageGranularity` does not matter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct MemoryClass {
    pub memory_types: u32,
    pub location: MemoryLocation,
    pub is_buffer: bool,
}

struct Pool {
    class: MemoryClass,
    /// Each block with whether it is shared, as opposed to made for one large object.
    blocks: Slots<(Allocation, bool)>,
    shared_bytes: u64,
    free: FreeRanges,
    /// A small block that was kept when it emptied, so that an object which comes and goes in each
    /// frame does not take a block with it.
    spare: Option<usize>,
}

pub struct Range {
    pub memory: vk::DeviceMemory,
    pub offset: u64,
    pub size: u64,
    /// The address of its first byte, if the CPU can see it.
    pub address: Option<usize>,
    pool: usize,
    place: BlockOffset,
}

pub struct Allocator {
    pools: Vec<Pool>,
    source: gpu_allocator::vulkan::Allocator,
    /// The memory types that take what the GPU's own memory has no room for, as bits.
    system_memory: u32,
}

impl Allocator {
    pub fn new(
        instance: &ash::Instance,
        device: &ash::Device,
        physical_device: vk::PhysicalDevice,
        system_memory: u32,
    ) -> Result<Self> {
        let source = gpu_allocator::vulkan::Allocator::new(&AllocatorCreateDesc {
            instance: instance.clone(),
            device: device.clone(),
            physical_device,
            debug_settings: Default::default(),
            buffer_device_address: false,
            allocation_sizes: AllocationSizes::new(MIN_BLOCK / 2, MIN_BLOCK / 2),
        });
        let source = source.map_err(|cause| error!(Driver, "{cause}"))?;
        Ok(Self { pools: Vec::new(), source, system_memory })
    }

    pub fn allocate(&mut self, class: MemoryClass, size: u64, alignment: u64) -> Result<Range> {
        let pool = self.pool_of(class);
        let place = match self.pools[pool].free.take(size, alignment) {
            Some(place) => place,
            None => (self.add_block(pool, size)?, 0),
        };
        let (block, _) = &self.pools[pool].blocks[place.0];
        let start = block.mapped_ptr().map(|start| start.as_ptr().expose_provenance());
        Ok(Range {
            // SAFETY: the memory is only bound to, and only within this range.
            memory: unsafe { block.memory() },
            offset: block.offset() + place.1,
            size,
            address: start.map(|start| start + place.1 as usize),
            pool,
            place,
        })
    }

    pub fn free(&mut self, range: &Range) {
        let pool = &mut self.pools[range.pool];
        let index = range.place.0;
        let size = pool.blocks[index].0.size();
        pool.free.give_back(range.place, range.size);
        if pool.free.size_at((index, 0)) != Some(size) {
            return;
        }
        let is_other_spare =
            |spare: usize| spare != index && pool.free.size_at((spare, 0)) == Some(MIN_BLOCK);
        if size == MIN_BLOCK && !pool.spare.is_some_and(is_other_spare) {
            pool.spare = Some(index);
            return;
        }
        pool.free.remove((index, 0));
        let (block, is_shared) = pool.blocks.remove(index);
        if is_shared {
            pool.shared_bytes -= size;
        }
        // Freeing fails only for a block of another allocator.
        _ = self.source.free(block);
    }

    fn pool_of(&mut self, class: MemoryClass) -> usize {
        if let Some(index) = self.pools.iter().position(|pool| pool.class == class) {
            return index;
        }
        self.pools.push(Pool {
            class,
            blocks: Slots::new(),
            shared_bytes: 0,
            free: FreeRanges::default(),
            spare: None,
        });
        self.pools.len() - 1
    }

    /// Gives the index of a new block, of which the first `size` bytes are taken.
    fn add_block(&mut self, pool: usize, size: u64) -> Result<usize> {
        self.pools[pool].blocks.reserve()?;
        let Pool { class, shared_bytes, .. } = self.pools[pool];
        // Blocks grow with the pool, since a driver may allow as few as 4,096 of them.
        let largest = if class.location == MemoryLocation::GpuOnly { 256 * MIB } else { 64 * MIB };
        let least = size.max(MIN_BLOCK);
        let wanted = shared_bytes.min(largest).max(least);
        let mut block = self.new_block(class, wanted);
        if block.is_err() && wanted > least {
            block = self.new_block(class, least);
        }
        if block.is_err() && class.location == MemoryLocation::GpuOnly {
            // Slower, but not every driver moves things there by itself when its own memory is full.
            let memory_types = class.memory_types & self.system_memory;
            let slow = MemoryClass { memory_types, location: MemoryLocation::Unknown, ..class };
            block = self.new_block(slow, wanted).or(block);
        }
        let block = block.map_err(|cause| match cause {
            AllocationError::OutOfMemory => {
                error!(OutOfMemory, "the GPU has no room for {size} bytes")
            }
            // This is how `gpu-allocator` reports a lack of system memory or of address space.
            AllocationError::Internal(cause) | AllocationError::FailedToMap(cause) => {
                error!(OutOfMemory, "the driver has no room for {size} bytes: {cause}")
            }
            other => error!(Driver, "{other}"),
        })?;
        let pool = &mut self.pools[pool];
        let block_size = block.size();
        let is_shared = size < block_size || size <= largest / 8;
        let index = pool.blocks.insert((block, is_shared));
        if is_shared {
            pool.shared_bytes += block_size;
        }
        pool.free.give_back((index, size), block_size - size);
        Ok(index)
    }

    fn new_block(&mut self, class: MemoryClass, size: u64) -> gpu_allocator::Result<Allocation> {
        self.source.allocate(&AllocationCreateDesc {
            name: "",
            requirements: vk::MemoryRequirements {
                size,
                alignment: 1,
                memory_type_bits: class.memory_types,
            },
            location: class.location,
            linear: class.is_buffer,
            allocation_scheme: AllocationScheme::GpuAllocatorManaged,
        })
    }
}
