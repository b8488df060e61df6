//! Buffers: those that last, each frame's instances, and meshes repeated for the uniform path.

use glow::HasContext;

use super::{Gl, failure};
use crate::{
    error::Result,
    fallible::{try_with_capacity, zeroed},
    frame::FillInstances,
    peak::Peak,
    resources::{BufferId, BufferUsage, Elements, IndexFormat, Topology},
};

/// The GPU may be this many frames behind, less one, before filling a buffer has to wait.
const RING: usize = 3;
/// ES always takes the last 16-bit index as the end of a strip, so it is never used.
const MAX_REPEATED_VERTICES: u32 = u16::MAX as u32;

/// The memory of a storage buffer is a multiple of so many bytes.
pub const STORAGE_PADDING: usize = 16;

pub struct Buffer {
    /// `None` for instances that go as uniforms.
    pub raw: Option<glow::Buffer>,
    target: u32,
    pub size: usize,
    /// The content, kept only without instancing. It is in words so that it can go to `glUniform` as it is.
    pub copy: Vec<u32>,
    /// How often it has been written.
    writes: u64,
    /// The mesh several times over, if this buffer holds a mesh's vertices.
    pub repeated: Option<Repeated>,
}

/// A mesh as many times as a batch has instances, each vertex with the number of its copy.
#[derive(Clone, Copy)]
pub struct Repeated {
    pub copies: u32,
    /// The `writes` of the indices that it was made from.
    index_writes: u64,
    pub vertices: glow::Buffer,
    pub numbers: glow::Buffer,
    pub indices: glow::Buffer,
}

#[derive(Default)]
pub struct Stream {
    ring: [Option<(glow::Buffer, usize, Option<glow::Fence>)>; RING],
    current: usize,
    peak: Peak,
    /// The frame's instances, where they cannot be written straight to a buffer.
    pub copy: Vec<[u32; 4]>,
}

impl Stream {
    pub fn buffer(&self) -> Option<glow::Buffer> {
        self.ring[self.current].map(|each| each.0)
    }
}

impl Gl {
    fn new_buffer(&mut self, target: u32, size: usize, initial: &[u8]) -> Result<glow::Buffer> {
        self.report_earlier_error();
        let gl = &self.gl;
        // SAFETY: the context is current, and `initial` is no longer than `size`.
        unsafe {
            let raw = gl.create_buffer().map_err(failure)?;
            self.bound.buffer(gl, target, raw);
            if initial.len() == size {
                gl.buffer_data_u8_slice(target, initial, glow::STATIC_DRAW);
            } else {
                gl.buffer_data_size(target, size as i32, glow::DYNAMIC_DRAW);
                gl.buffer_sub_data_u8_slice(target, 0, initial);
            }
            self.gl.take_error().inspect_err(|_| self.delete_buffers([raw]))?;
            Ok(raw)
        }
    }

    pub(super) fn delete_buffers(&mut self, buffers: impl IntoIterator<Item = glow::Buffer>) {
        for raw in buffers {
            // SAFETY: the context is current. GL keeps what draws still use.
            unsafe { self.gl.delete_buffer(raw) };
        }
        self.bound.forget_objects();
    }

    pub(super) fn add_buffer(
        &mut self,
        usage: BufferUsage,
        size: usize,
        initial: &[u8],
    ) -> Result<BufferId> {
        let target = if usage == BufferUsage::Indices {
            glow::ELEMENT_ARRAY_BUFFER
        } else {
            glow::ARRAY_BUFFER
        };
        self.buffers.reserve()?;
        let mut copy = Vec::new();
        if !self.gl.features.uses_instancing && usage != BufferUsage::Storage {
            copy = zeroed(size.div_ceil(4) as u64)?;
            bytemuck::cast_slice_mut(&mut copy)[..initial.len()].copy_from_slice(initial);
        }
        let is_on_gpu = usage != BufferUsage::Instances || self.gl.features.uses_instancing;
        let padded = if usage == BufferUsage::Storage {
            size.next_multiple_of(STORAGE_PADDING)
        } else {
            size
        };
        let raw = if is_on_gpu { Some(self.new_buffer(target, padded, initial)?) } else { None };
        self.counters.gpu_bytes += size as u64;
        self.counters.uploaded_bytes += initial.len() as u64;
        let buffer = Buffer { raw, target, size, copy, writes: 0, repeated: None };
        Ok(BufferId(self.buffers.insert(buffer)))
    }

    pub(super) fn update_buffer(&mut self, id: BufferId, offset: usize, bytes: &[u8]) {
        let buffer = &mut self.buffers[id.0];
        buffer.writes += 1;
        if !buffer.copy.is_empty() {
            bytemuck::cast_slice_mut(&mut buffer.copy)[offset..][..bytes.len()]
                .copy_from_slice(bytes);
        }
        if let Some(raw) = buffer.raw {
            // SAFETY: the context is current, and the range lies inside the buffer.
            unsafe {
                self.bound.buffer(&self.gl, buffer.target, raw);
                self.gl.buffer_sub_data_u8_slice(buffer.target, offset as i32, bytes);
            }
        }
        self.counters.uploaded_bytes += bytes.len() as u64;
        self.forget_repeated(id);
    }

    fn forget_repeated(&mut self, id: BufferId) {
        if let Some(Repeated { vertices, numbers, indices, .. }) =
            self.buffers[id.0].repeated.take()
        {
            self.delete_buffers([vertices, numbers, indices]);
        }
    }

    pub(super) fn remove_buffer(&mut self, id: BufferId) {
        self.forget_repeated(id);
        let buffer = self.buffers.remove(id.0);
        self.counters.gpu_bytes -= buffer.size as u64;
        self.delete_buffers(buffer.raw);
    }

    /// The mesh `wanted` times over, or as often as fits; or `None` if once is all that there can be.
    pub(super) fn repeated(
        &mut self,
        elements: Elements,
        stride: u32,
        topology: Topology,
        wanted: u32,
    ) -> Option<Repeated> {
        let source = &self.buffers[elements.vertices.0];
        let vertex_count = source.size as u32 / stride;
        let index_writes = elements.indices.map_or(0, |(id, _)| self.buffers[id.0].writes);
        let copies =
            wanted.min(MAX_REPEATED_VERTICES / vertex_count).min((1 << 20) / elements.count);
        if copies < 2
            || !elements.is_whole
            || matches!(topology, Topology::TriangleStrip | Topology::LineStrip)
        {
            return None;
        }
        if let Some(known) = source.repeated
            && known.copies >= copies
            && known.index_writes == index_writes
        {
            return Some(known);
        }
        let once: Vec<u32> = match elements.indices {
            Some((id, format)) => format
                .read(&bytemuck::cast_slice(&self.buffers[id.0].copy)[..self.buffers[id.0].size])
                .collect(),
            None => (0..vertex_count).collect(),
        };
        let mut vertices = try_with_capacity(source.copy.len() * copies as usize).ok()?;
        for _ in 0..copies {
            vertices.extend_from_slice(&source.copy);
        }
        let numbers: Vec<f32> =
            (0..copies * vertex_count).map(|vertex| (vertex / vertex_count) as f32).collect();
        let indices: Vec<u16> = (0..copies)
            .flat_map(|copy| once.iter().map(move |index| (copy * vertex_count + index) as u16))
            .collect();
        let parts: [(u32, &[u8]); 3] = [
            (glow::ARRAY_BUFFER, bytemuck::cast_slice(&vertices)),
            (glow::ARRAY_BUFFER, bytemuck::cast_slice(&numbers)),
            (glow::ELEMENT_ARRAY_BUFFER, bytemuck::cast_slice(&indices)),
        ];
        self.forget_repeated(elements.vertices);
        match parts.map(|(target, bytes)| self.new_buffer(target, bytes.len(), bytes).ok()) {
            [Some(vertices), Some(numbers), Some(indices)] => {
                let repeated = Repeated { copies, index_writes, vertices, numbers, indices };
                self.buffers[elements.vertices.0].repeated = Some(repeated);
                Some(repeated)
            }
            // With no memory for it, one instance a draw gives the same picture.
            some => {
                self.delete_buffers(some.into_iter().flatten());
                None
            }
        }
    }

    /// Uploads the frame's instances without a stall. Old GL gets new storage each frame, and modern GL has
    /// a ring of buffers with fences.
    pub(super) fn stream_instances(
        &mut self,
        length: usize,
        fill: FillInstances<'_>,
    ) -> Result<()> {
        let bytes = length * 16;
        self.stream.peak.note(bytes);
        for index in 0..RING {
            if self.stream.ring[index].is_some_and(|each| self.stream.peak.is_oversized(each.1)) {
                self.delete_stream_buffer(index);
            }
        }
        let gl = &self.gl;
        let stream = &mut self.stream;
        if !(gl.features.is_modern && gl.features.uses_instancing) {
            stream.peak.resize(&mut stream.copy, length)?;
            fill(&mut stream.copy);
        }
        if !gl.features.uses_instancing || length == 0 {
            return Ok(());
        }
        stream.current = (stream.current + 1) % RING;
        // SAFETY: the context is current, and the mapping is used only until it is unmapped.
        unsafe {
            let (raw, capacity, fence) = match &mut stream.ring[stream.current] {
                Some(known) => known,
                empty => empty.insert((gl.create_buffer().map_err(failure)?, 0, None)),
            };
            self.bound.buffer(gl, glow::ARRAY_BUFFER, *raw);
            if !gl.features.is_modern {
                *capacity = bytes;
                let data = bytemuck::cast_slice(&stream.copy);
                gl.buffer_data_u8_slice(glow::ARRAY_BUFFER, data, glow::STREAM_DRAW);
                return Ok(());
            }
            if let Some(fence) = fence.take() {
                while gl.client_wait_sync(fence, glow::SYNC_FLUSH_COMMANDS_BIT, i32::MAX)
                    == glow::TIMEOUT_EXPIRED
                {}
                gl.delete_sync(fence);
            }
            if *capacity < bytes {
                *capacity = bytes.saturating_add(bytes / 2).min(i32::MAX as usize);
                gl.buffer_data_size(glow::ARRAY_BUFFER, *capacity as i32, glow::STREAM_DRAW);
            }
            let access =
                glow::MAP_WRITE_BIT | glow::MAP_INVALIDATE_RANGE_BIT | glow::MAP_UNSYNCHRONIZED_BIT;
            let mapped = gl.map_buffer_range(glow::ARRAY_BUFFER, 0, bytes as i32, access);
            if mapped.is_null() {
                *capacity = 0;
                return Err(gl.mapping_failure());
            }
            fill(std::slice::from_raw_parts_mut(mapped.cast(), length));
            gl.unmap_buffer(glow::ARRAY_BUFFER);
        }
        Ok(())
    }

    /// Call this after the draws that read the frame's instances.
    pub(super) fn fence_stream(&mut self) {
        if self.gl.features.is_modern
            && let Some((_, _, fence @ None)) = &mut self.stream.ring[self.stream.current]
        {
            // SAFETY: the context is current, and has fences.
            *fence = unsafe { self.gl.fence_sync(glow::SYNC_GPU_COMMANDS_COMPLETE, 0) }.ok();
        }
    }

    /// Waits for the frames that are fenced. Another context has no other way to follow them.
    pub(super) fn wait_for_stream(&self) {
        for fence in self.stream.ring.iter().flatten().filter_map(|each| each.2) {
            // SAFETY: the context is current, and shares the fence, which has been flushed.
            unsafe { self.gl.client_wait_sync(fence, 0, i32::MAX) };
        }
    }

    fn delete_stream_buffer(&mut self, index: usize) {
        let Some((raw, _, fence)) = self.stream.ring[index].take() else { return };
        if let Some(fence) = fence {
            // SAFETY: the context is current.
            unsafe { self.gl.delete_sync(fence) };
        }
        self.delete_buffers([raw]);
    }

    pub(super) fn delete_stream(&mut self) {
        (0..RING).for_each(|index| self.delete_stream_buffer(index));
    }
}

pub fn index_type(format: IndexFormat) -> u32 {
    if format == IndexFormat::U16 { glow::UNSIGNED_SHORT } else { glow::UNSIGNED_INT }
}
