//! Meshes on a device: those that last, and those of one frame.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    BufferId, BufferUsage, Capabilities, Device, IndexFormat, MeshData, MeshPart, Object, Topology,
    VertexLayout,
};
use crate::{
    abi,
    bytes::Bytes,
    error::{Result, ensure},
    peak::Peak,
};

/// A part of a mesh, or of a set of instances. The default is all of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DrawRange {
    pub first: u32,
    /// 0 is all from `first` on.
    pub count: u32,
    pub base_vertex: u32,
}

impl DrawRange {
    /// Gives the count, out of `all` items.
    pub fn check(self, all: u32, items: &str) -> Result<u32> {
        let Self { first, count, .. } = self;
        ensure!(
            first.saturating_add(count) <= all,
            OutOfRange,
            "first is {first} and count {count}, but there are {all} {items}"
        );
        Ok(if count == 0 { all - first } else { count })
    }
}

/// A mesh's buffers, as a draw names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Elements {
    pub vertices: BufferId,
    /// Where vertex 0 is, in bytes.
    pub vertex_offset: u32,
    pub indices: Option<(BufferId, IndexFormat)>,
    pub first_index: u32,
    /// Indices, or without them vertices.
    pub count: u32,
    /// Whether these elements are all that the buffers hold.
    pub is_whole: bool,
}

/// What is needed to draw a mesh, or any part of it.
#[derive(Clone, Copy)]
pub struct Drawable<'a> {
    pub layout: &'a Arc<VertexLayout>,
    pub topology: Topology,
    /// `None` if the mesh is empty, as a chunk of air may well be.
    pub elements: Option<Elements>,
    pub vertex_count: u32,
    pub indices: &'a [u8],
}

impl Drawable<'_> {
    /// Checks that the device's indices can address every vertex. It goes by the vertex count, since reading
    /// the indices would cost time in each frame.
    pub fn check_index_limit(&self, device: &Capabilities) -> Result<()> {
        let count = self.vertex_count;
        let most = device.max_index;
        let is_wide =
            matches!(self.elements.and_then(|all| all.indices), Some((_, IndexFormat::U32)));
        ensure!(
            !is_wide || count.saturating_sub(1) <= most,
            Limit,
            "it has {count} vertices, but this device's limit for an index is {most}"
        );
        Ok(())
    }

    /// No index may point past the last vertex, even with the base added.
    pub fn excerpt(&self, excerpt: DrawRange) -> Result<Option<Elements>> {
        let Some(all) = self.elements.filter(|_| excerpt != DrawRange::default()) else {
            return Ok(self.elements);
        };
        let DrawRange { first, base_vertex, .. } = excerpt;
        let count =
            excerpt.check(all.count, if all.indices.is_some() { "indices" } else { "vertices" })?;
        self.topology.check_count("count", count)?;
        let mut part = Elements { count, is_whole: false, ..all };
        let Some((_, format)) = all.indices else {
            ensure!(
                base_vertex == 0,
                Unsupported,
                "base_vertex is {base_vertex}, but on this device the mesh has no indices"
            );
            part.vertex_offset += first * self.layout.stride;
            return Ok((count > 0).then_some(part));
        };
        if base_vertex > 0 {
            let bytes = |index: u32| (index * format.bytes()) as usize;
            let last = format.greatest(&self.indices[bytes(first)..bytes(first + count)]);
            let vertices = self.vertex_count;
            ensure!(
                last.saturating_add(base_vertex) < vertices,
                OutOfRange,
                "base_vertex is {base_vertex} and an index {last}, but there are {vertices} vertices"
            );
        }
        part.vertex_offset += base_vertex * self.layout.stride;
        part.first_index += first;
        Ok((count > 0).then_some(part))
    }
}

pub struct Geometry {
    layout: Arc<VertexLayout>,
    topology: Topology,
    elements: Option<Elements>,
    vertex_count: u32,
    /// A copy of the indices, to check excerpts against.
    indices: Bytes,
    /// The host's mesh with 32-bit indices, if the device holds a narrowed copy that edits must rebuild.
    wide: Option<MeshData>,
    /// Whether `wide` has writes that the device lacks.
    pub(super) has_unfinished_writes: bool,
}

impl Geometry {
    pub fn new(device: &mut dyn Device, data: &MeshData) -> Result<Self> {
        if data.index_format == IndexFormat::U32
            && !device.capabilities().has(abi::FEATURE_WIDE_INDICES)
        {
            return Ok(Self { wide: Some(data.clone()), ..Self::new(device, &data.narrowed()?)? });
        }
        let mut geometry = Self {
            layout: data.layout.clone(),
            topology: data.topology,
            elements: None,
            vertex_count: data.vertex_count(),
            indices: data.indices.clone(),
            wide: None,
            has_unfinished_writes: false,
        };
        if data.vertices.is_empty() {
            return Ok(geometry);
        }
        let vertices =
            device.create_buffer(BufferUsage::Vertices, data.vertices.len(), &data.vertices)?;
        let mut indices = None;
        if !data.indices.is_empty() {
            let buffer = device
                .create_buffer(BufferUsage::Indices, data.indices.len(), &data.indices)
                .inspect_err(|_| device.destroy(Object::Buffer(vertices)))?;
            indices = Some((buffer, data.index_format));
        }
        geometry.elements = Some(Elements {
            vertices,
            vertex_offset: 0,
            indices,
            first_index: 0,
            count: data.element_count(),
            is_whole: true,
        });
        Ok(geometry)
    }

    pub fn drawable(&self) -> Drawable<'_> {
        let Self { layout, topology, elements, vertex_count, indices, .. } = self;
        Drawable {
            layout,
            topology: *topology,
            elements: *elements,
            vertex_count: *vertex_count,
            indices,
        }
    }

    /// The write is checked already, and not empty. A narrowed mesh may need [`Geometry::finish_writes`]
    /// after it.
    pub fn write(
        &mut self,
        device: &mut dyn Device,
        part: MeshPart,
        offset: usize,
        bytes: &[u8],
    ) -> Result<()> {
        if let Some(wide) = &mut self.wide {
            wide.vertices.unshare()?;
            wide.indices.unshare()?;
            wide.write(part, offset, bytes);
            // While it has indices, the narrowed mesh has the same vertices.
            match self.elements.filter(|elements| elements.indices.is_some()) {
                Some(elements) if part == MeshPart::Vertices => {
                    device.write_buffer(elements.vertices, offset, bytes)?;
                }
                _ => self.has_unfinished_writes = true,
            }
        } else if let (MeshPart::Vertices, Some(elements)) = (part, self.elements) {
            device.write_buffer(elements.vertices, offset, bytes)?;
        } else if let Some((buffer, _)) = self.elements.and_then(|elements| elements.indices) {
            self.indices.unshare()?;
            device.write_buffer(buffer, offset, bytes)?;
            self.indices.make_mut()[offset..][..bytes.len()].copy_from_slice(bytes);
        }
        Ok(())
    }

    /// Narrows the mesh once for any number of writes.
    pub fn finish_writes(&mut self, device: &mut dyn Device) -> Result<()> {
        if self.has_unfinished_writes
            && let Some(wide) = &self.wide
        {
            let new = Self::new(device, wide)?;
            std::mem::replace(self, new).destroy(device);
        }
        Ok(())
    }

    fn buffers(&self) -> impl Iterator<Item = Object> + use<> {
        let buffers =
            |elements: Elements| [Some(elements.vertices), elements.indices.map(|each| each.0)];
        self.elements.into_iter().flat_map(buffers).flatten().map(Object::Buffer)
    }

    pub fn label(&self, device: &mut dyn Device, label: &str) {
        self.buffers().for_each(|buffer| device.label(buffer, label));
    }

    pub fn destroy(self, device: &mut dyn Device) {
        self.buffers().for_each(|buffer| device.destroy(buffer));
    }
}

/// A buffer that each frame fills anew.
#[derive(Default)]
pub struct Scratch {
    /// The buffer, with its size in bytes.
    buffer: Option<(BufferId, usize)>,
    peak: Peak,
}

impl Scratch {
    /// Writes the parts one after the other. Each is a whole number of words.
    pub fn fill<'a>(
        &mut self,
        device: &mut dyn Device,
        usage: BufferUsage,
        parts: impl Iterator<Item = &'a [u8]> + Clone,
    ) -> Result<Option<BufferId>> {
        let size: usize = parts.clone().map(<[u8]>::len).sum();
        ensure!(size <= 1 << 30, Limit, "the frame's transient meshes are over the limit of 1 GiB");
        let is_too_large = self.peak.should_free(size);
        if let Some((old, _)) =
            self.buffer.take_if(|(_, capacity)| *capacity < size || is_too_large)
        {
            device.destroy(Object::Buffer(old));
        }
        if self.buffer.is_none() && size > 0 {
            let capacity = size.next_power_of_two();
            self.buffer = Some((device.create_buffer(usage, capacity, &[])?, capacity));
        }
        let Some((buffer, _)) = self.buffer else { return Ok(None) };
        let mut offset = 0;
        for part in parts.filter(|part| !part.is_empty()) {
            device.write_buffer(buffer, offset, part)?;
            offset += part.len();
        }
        Ok(Some(buffer))
    }
}
