//! Meshes on a device: those that last, and those of one frame.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    BufferId, BufferUsage, Capabilities, CenteredBox, Device, DrawnDetail, IndexFormat, MeshData,
    MeshPart, MeshShape, Object, SharedBuffers, Topology, VertexLayout,
    shared_buffers::{MAX_SHARED_BYTES, Share},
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
    /// Where the buffer is bound, in bytes.
    pub vertex_offset: u32,
    /// How many vertices further on the mesh starts.
    pub base_vertex: u32,
    pub indices: Option<(BufferId, IndexFormat)>,
    pub first_index: u32,
    /// Indices, or without them vertices.
    pub count: u32,
    /// Whether these elements are all that the buffers hold.
    pub is_whole: bool,
}

impl Elements {
    #[inline(always)]
    pub fn has_buffers_of(&self, other: &Self) -> bool {
        self.vertices == other.vertices
            && self.vertex_offset == other.vertex_offset
            && self.indices == other.indices
    }

    /// The same elements with no base vertex, for a device that has none, or a shader that would see it.
    #[inline(always)]
    pub fn bound_at_base(self, stride: u32) -> Self {
        Self {
            vertex_offset: self.vertex_offset + self.base_vertex * stride,
            base_vertex: 0,
            ..self
        }
    }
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
    #[inline(always)]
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
    #[inline(always)]
    pub fn excerpt(&self, excerpt: DrawRange) -> Result<Option<Elements>> {
        match self.elements {
            Some(all) if excerpt != DrawRange::default() => self.part_of(all, excerpt),
            all => Ok(all),
        }
    }

    fn part_of(&self, all: Elements, excerpt: DrawRange) -> Result<Option<Elements>> {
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
            part.base_vertex += first;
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
        part.base_vertex += base_vertex;
        part.first_index += first;
        Ok((count > 0).then_some(part))
    }
}

pub struct Geometry {
    /// `None` if its jobs are never culled: it has no position, or is of lines or points, which have a width.
    pub bounds: Option<CenteredBox>,
    /// A hash of the layout and the topology, which is never 0.
    pub layout_key: u32,
    layout: Arc<VertexLayout>,
    topology: Topology,
    elements: Option<Elements>,
    shape: MeshShape,
    /// Where the vertices and the indices are, if they are in shared buffers.
    shares: [Option<Share>; 2],
    /// A copy of the indices, to check excerpts against.
    indices: Bytes,
    /// The host's mesh with 32-bit indices, if the device holds a narrowed copy that edits must rebuild.
    wide: Option<Box<MeshData>>,
    /// Whether `wide` has writes that the device lacks.
    pub(super) has_unfinished_writes: bool,
    /// The indices of its coarser forms follow those of `elements` in their buffer.
    detail: Option<Box<DrawnDetail>>,
}

fn needs_narrowing(device: &dyn Device, data: &MeshData) -> bool {
    data.index_format == IndexFormat::U32 && !device.capabilities().has(abi::FEATURE_WIDE_INDICES)
}

impl Geometry {
    fn without_buffers(data: &MeshData) -> Self {
        let mut geometry = Self {
            bounds: None,
            layout_key: (data.layout.hash as u32 ^ data.topology as u32) << 1 | 1,
            layout: data.layout.clone(),
            topology: data.topology,
            elements: None,
            shape: data.shape(),
            shares: [None; 2],
            indices: data.indices.clone(),
            wide: None,
            has_unfinished_writes: false,
            detail: None,
        };
        geometry.update_bounds();
        geometry
    }

    fn update_bounds(&mut self) {
        let has_area = matches!(self.topology, Topology::Triangles | Topology::TriangleStrip);
        self.bounds = self.shape.safe_bounds().filter(|_| has_area);
    }

    /// Sets apart the last of its indices, as those of these forms.
    fn with_detail(mut self, detail: Option<Box<DrawnDetail>>) -> Self {
        if let (Some(elements), Some(detail)) = (&mut self.elements, &detail) {
            elements.count -= detail.indices_of(detail.forms.len());
            elements.is_whole &= detail.forms.is_empty();
        }
        Self { detail, ..self }
    }

    #[inline(always)]
    pub fn detail(&self) -> Option<&DrawnDetail> {
        self.detail.as_deref()
    }

    /// Level 0 is the mesh itself. `None` if it is empty.
    pub fn elements_at(&self, level: u8) -> Option<Elements> {
        let own = self.elements?;
        let Some((detail, form)) = self.detail().zip(usize::from(level).checked_sub(1)) else {
            return Some(own);
        };
        let first = own.count + detail.indices_of(form);
        let count = detail.forms[form].index_count;
        Some(match own.indices {
            Some(_) => Elements { first_index: own.first_index + first, count, ..own },
            None => Elements { base_vertex: own.base_vertex + first, count, ..own },
        })
    }

    /// A mesh with buffers of its own.
    pub fn new(device: &mut dyn Device, data: &MeshData) -> Result<Self> {
        if let Some(detail) = &data.detail {
            let joined = Self::new(device, &detail.joined_to(data)?)?;
            return Ok(joined.with_detail(Some(Box::new(DrawnDetail::of(detail)))));
        }
        if needs_narrowing(device, data) {
            let wide = Some(Box::new(data.clone()));
            return Ok(Self { wide, ..Self::new(device, &data.narrowed()?)? });
        }
        let mut geometry = Self::without_buffers(data);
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
            base_vertex: 0,
            indices,
            first_index: 0,
            count: data.element_count(),
            is_whole: true,
        });
        Ok(geometry)
    }

    /// A mesh in these buffers for vertices and for indices, if it is small. [`Geometry::destroy_in`] ends it.
    pub(super) fn new_in(
        shared: &mut [SharedBuffers; 2],
        device: &mut dyn Device,
        data: &MeshData,
    ) -> Result<Self> {
        if let Some(detail) = &data.detail {
            let joined = Self::new_in(shared, device, &detail.joined_to(data)?)?;
            return Ok(joined.with_detail(Some(Box::new(DrawnDetail::of(detail)))));
        }
        let [for_vertices, for_indices] = shared;
        let is_small = data.vertices.len().max(data.indices.len()) <= MAX_SHARED_BYTES;
        if !is_small || data.vertices.is_empty() || needs_narrowing(device, data) {
            return Self::new(device, data);
        }
        let vertices = for_vertices.add(device, &data.vertices, data.layout.stride)?;
        let mut indices = None;
        if !data.indices.is_empty() {
            let added = for_indices.add(device, &data.indices, 4);
            indices = Some(added.inspect_err(|_| for_vertices.remove(device, vertices))?);
        }
        let elements = Some(Elements {
            vertices: vertices.buffer,
            vertex_offset: 0,
            base_vertex: vertices.offset / data.layout.stride,
            indices: indices.map(|share| (share.buffer, data.index_format)),
            first_index: indices.map_or(0, |share| share.offset / data.index_format.bytes()),
            count: data.element_count(),
            is_whole: false,
        });
        Ok(Self { elements, shares: [Some(vertices), indices], ..Self::without_buffers(data) })
    }

    pub(super) fn destroy_in(self, shared: &mut [SharedBuffers; 2], device: &mut dyn Device) {
        for (buffers, share) in shared.iter_mut().zip(self.shares) {
            if let Some(share) = share {
                buffers.remove(device, share);
            }
        }
        self.destroy(device);
    }

    /// All of the mesh, if it has exactly this layout and topology. The layout is compared by its address.
    #[inline(always)]
    pub fn elements_like(
        &self,
        layout: &Arc<VertexLayout>,
        topology: Topology,
    ) -> Option<&Elements> {
        self.elements
            .as_ref()
            .filter(|_| Arc::ptr_eq(&self.layout, layout) && self.topology == topology)
    }

    /// Takes the layout that `recent` has for its hash, if that is equal, or else leaves its own there.
    pub(super) fn share_layout(&mut self, recent: &mut [Option<Arc<VertexLayout>>]) {
        match &mut recent[self.layout.hash as usize % recent.len()] {
            Some(known) if *known == self.layout => self.layout = known.clone(),
            other => *other = Some(self.layout.clone()),
        }
    }

    #[inline(always)]
    pub fn drawable(&self) -> Drawable<'_> {
        let Self { layout, topology, elements, shape, indices, .. } = self;
        Drawable {
            layout,
            topology: *topology,
            elements: *elements,
            vertex_count: shape.vertex_count,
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
                    self.write_vertices(device, elements, offset, bytes)?;
                }
                _ => self.has_unfinished_writes = true,
            }
        } else if let (MeshPart::Vertices, Some(elements)) = (part, self.elements) {
            self.write_vertices(device, elements, offset, bytes)?;
        } else if let Some((buffer, _)) = self.elements.and_then(|elements| elements.indices) {
            self.indices.unshare()?;
            let start = self.shares[1].map_or(0, |share| share.offset as usize);
            device.write_buffer(buffer, start + offset, bytes)?;
            self.indices.make_mut()[offset..][..bytes.len()].copy_from_slice(bytes);
        }
        Ok(())
    }

    fn write_vertices(
        &mut self,
        device: &mut dyn Device,
        elements: Elements,
        offset: usize,
        bytes: &[u8],
    ) -> Result<()> {
        let start = self.shares[0].map_or(0, |share| share.offset as usize);
        device.write_buffer(elements.vertices, start + offset, bytes)?;
        self.shape.update_bounds(bytes);
        self.update_bounds();
        Ok(())
    }

    /// Narrows the mesh once for any number of writes.
    pub fn finish_writes(&mut self, device: &mut dyn Device) -> Result<()> {
        if self.has_unfinished_writes
            && let Some(wide) = &self.wide
        {
            let new = Self::new(device, wide)?.with_detail(self.detail.take());
            std::mem::replace(self, new).destroy(device);
        }
        Ok(())
    }

    /// The buffers that are the mesh's alone.
    fn buffers(&self) -> impl Iterator<Item = Object> + use<> {
        let buffers =
            |elements: Elements| [Some(elements.vertices), elements.indices.map(|each| each.0)];
        let own = self.elements.filter(|_| self.shares[0].is_none());
        own.into_iter().flat_map(buffers).flatten().map(Object::Buffer)
    }

    pub fn label(&self, device: &mut dyn Device, label: &str) {
        self.buffers().for_each(|buffer| device.label(buffer, label));
    }

    pub fn destroy(self, device: &mut dyn Device) {
        self.destroy_buffers(device);
    }

    /// For a mesh that others still hold. It must never be drawn again.
    pub fn destroy_buffers(&self, device: &mut dyn Device) {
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
