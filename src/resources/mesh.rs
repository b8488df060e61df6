//! Meshes: the host's vertices, and their layout.

use std::{hash::BuildHasher, sync::Arc};

use glam::Vec3;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::{CenteredBox, Detail, DrawRange};
use crate::{
    bytes::Bytes,
    error::{Error, Result, abi_enum, ensure},
    fallible::{try_to_vec, try_with_capacity},
    shader::COMPONENTS,
};

/// The greatest stride that Vulkan guarantees.
const MAX_VERTEX_STRIDE: u32 = 2048;
const MAX_BUFFER_BYTES: u64 = 1 << 30;

/// Bounds that contain nothing. Bounds are the least and the greatest corner of a box.
pub const EMPTY_BOUNDS: [Vec3; 2] = [Vec3::MAX, Vec3::MIN];
/// Bounds that contain everything. They are finite so that culling can calculate with them.
pub const UNBOUNDED: [Vec3; 2] = [Vec3::splat(-1e30), Vec3::splat(1e30)];

abi_enum!(AttributeFormat {
    Float3 = ATTRIBUTE_FLOAT3,
    Float = ATTRIBUTE_FLOAT,
    Float2 = ATTRIBUTE_FLOAT2,
    Float4 = ATTRIBUTE_FLOAT4,
    Unorm8x4 = ATTRIBUTE_UNORM8X4,
    Snorm8x4 = ATTRIBUTE_SNORM8X4,
    Unorm16x2 = ATTRIBUTE_UNORM16X2,
    Unorm16x4 = ATTRIBUTE_UNORM16X4,
    Snorm16x2 = ATTRIBUTE_SNORM16X2,
    Snorm16x4 = ATTRIBUTE_SNORM16X4,
});

impl AttributeFormat {
    pub fn bytes(self) -> u32 {
        match self {
            Self::Float | Self::Unorm8x4 | Self::Snorm8x4 | Self::Unorm16x2 | Self::Snorm16x2 => 4,
            Self::Float2 | Self::Unorm16x4 | Self::Snorm16x4 => 8,
            Self::Float3 => 12,
            Self::Float4 => 16,
        }
    }

    /// The value at the start of `bytes`, as a shader's `vec3` has it.
    pub(super) fn point(self, bytes: &[u8]) -> Vec3 {
        // The box around one vertex is that vertex, and is empty if it has a NaN.
        let [low, high] = self.bounds(&bytes[..self.bytes() as usize], self.bytes(), 0);
        if low == high { low } else { Vec3::NAN }
    }

    /// The box around this attribute of each of the vertices, as a shader's `vec3` has it.
    fn bounds(self, vertices: &[u8], stride: u32, offset: u32) -> [Vec3; 2] {
        use bytemuck::pod_read_unaligned as read;

        let size = self.bytes() as usize;
        let items = vertices.chunks_exact(stride as usize);
        let items = items.map(|vertex| &vertex[offset as usize..][..size]);
        match self {
            Self::Float3 | Self::Float4 => bounds_of(items.map(|item| read(&item[..12]))),
            Self::Float | Self::Float2 => {
                bounds_of(items.map(|item| widen(item, |part: f32| part)))
            }
            Self::Unorm8x4 => {
                bounds_of(items.map(|item| widen(item, |part: u8| f32::from(part) / 255.0)))
            }
            Self::Snorm8x4 => {
                bounds_of(items.map(|item| widen(item, |part: i8| f32::from(part) / 127.0)))
            }
            Self::Unorm16x2 | Self::Unorm16x4 => {
                bounds_of(items.map(|item| widen(item, |part: u16| f32::from(part) / 65535.0)))
            }
            Self::Snorm16x2 | Self::Snorm16x4 => {
                bounds_of(items.map(|item| widen(item, |part: i16| f32::from(part) / 32767.0)))
            }
        }
    }
}

/// The first three components of an attribute. Missing components are 0.
fn widen<T: bytemuck::Pod>(item: &[u8], decode: impl Fn(T) -> f32) -> Vec3 {
    let mut point = [0.0; 3];
    for (component, bytes) in point.iter_mut().zip(item.chunks_exact(size_of::<T>())) {
        *component = decode(bytemuck::pod_read_unaligned(bytes));
    }
    point.into()
}

/// A NaN fails both comparisons, and so is left out.
fn bounds_of(points: impl Iterator<Item = Vec3>) -> [Vec3; 2] {
    points.fold(EMPTY_BOUNDS, |[low, high], point| {
        [Vec3::select(point.cmplt(low), point, low), Vec3::select(point.cmpgt(high), point, high)]
    })
}

abi_enum!(Topology {
    Triangles = TOPOLOGY_TRIANGLES,
    TriangleStrip = TOPOLOGY_TRIANGLE_STRIP,
    Lines = TOPOLOGY_LINES,
    Points = TOPOLOGY_POINTS,
    LineStrip = TOPOLOGY_LINE_STRIP,
});

impl Topology {
    pub fn check_count(self, field: &str, count: u32) -> Result<()> {
        let group = match self {
            Self::Triangles => 3,
            Self::Lines => 2,
            Self::TriangleStrip | Self::LineStrip | Self::Points => 1,
        };
        ensure!(
            count.is_multiple_of(group),
            InvalidValue,
            "{field} is {count}, but the topology needs a multiple of {group}"
        );
        Ok(())
    }

    /// Gives the count that is drawn: that of the indices, if there are any.
    pub fn check_mesh(self, vertex_count: u32, index_count: u32) -> Result<u32> {
        let (field, count) = match index_count {
            0 => ("vertex_count", vertex_count),
            _ => ("index_count", index_count),
        };
        self.check_count(field, count)?;
        Ok(count)
    }
}

abi_enum!(IndexFormat {
    U16 = INDEX_UINT16,
    U32 = INDEX_UINT32,
});

impl IndexFormat {
    pub fn bytes(self) -> u32 {
        if self == Self::U16 { 2 } else { 4 }
    }

    pub fn greatest(self, indices: &[u8]) -> u32 {
        match self {
            Self::U16 => {
                let indices = indices.as_chunks().0.iter();
                indices.map(|index| u16::from_ne_bytes(*index)).fold(0, u16::max).into()
            }
            Self::U32 => {
                let indices = indices.as_chunks().0.iter();
                indices.map(|index| u32::from_ne_bytes(*index)).fold(0, u32::max)
            }
        }
    }

    /// A GPU would read whatever lies past the last vertex, so no index may point there.
    pub fn check(self, indices: &[u8], vertex_count: u32) -> Result<()> {
        if self.greatest(indices) < vertex_count {
            return Ok(());
        }
        for (at, index) in self.read(indices).enumerate() {
            ensure!(
                index < vertex_count,
                OutOfRange,
                "indices[{at}] is {index}, but vertex_count is {vertex_count}"
            );
        }
        Ok(())
    }

    /// As `check`, for the bytes of a whole mesh.
    pub fn check_buffers(self, indices: &[u8], vertices: &[u8], stride: u32) -> Result<()> {
        let is_whole = |bytes: &[u8], item: u32| {
            bytes.len() as u64 <= MAX_BUFFER_BYTES && bytes.len().is_multiple_of(item as usize)
        };
        ensure!(
            is_whole(vertices, stride) && is_whole(indices, self.bytes()),
            InvalidValue,
            "the vertices or the indices are not whole"
        );
        self.check(indices, vertices.len() as u32 / stride)
    }

    pub fn read(self, indices: &[u8]) -> impl Iterator<Item = u32> + Clone {
        indices.chunks_exact(self.bytes() as usize).map(|bytes| match *bytes {
            [a, b] => u16::from_ne_bytes([a, b]).into(),
            _ => bytemuck::pod_read_unaligned(bytes),
        })
    }
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Attribute {
    pub name: String,
    pub format: AttributeFormat,
    pub offset: u32,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "SavedLayout")]
pub struct VertexLayout {
    /// A hash of the stride and the attributes.
    #[serde(skip)]
    pub hash: u64,
    /// The standard attributes among `attributes`.
    #[serde(skip)]
    pub components: u32,
    pub stride: u32,
    pub attributes: Vec<Attribute>,
}

#[derive(Deserialize)]
struct SavedLayout {
    stride: u32,
    attributes: Vec<Attribute>,
}

impl TryFrom<SavedLayout> for VertexLayout {
    type Error = Error;

    fn try_from(saved: SavedLayout) -> Result<Self> {
        Self::new(saved.stride, saved.attributes)
    }
}

pub fn check_stride(stride: u32) -> Result<()> {
    ensure!(
        stride > 0 && stride.is_multiple_of(4),
        InvalidValue,
        "vertex_stride is {stride}, not a positive multiple of 4"
    );
    Ok(())
}

impl VertexLayout {
    pub fn find(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|each| each.name == name)
    }

    pub fn new(stride: u32, attributes: Vec<Attribute>) -> Result<Self> {
        check_stride(stride)?;
        ensure!(
            stride <= MAX_VERTEX_STRIDE,
            Limit,
            "vertex_stride is {stride}, over the limit of {MAX_VERTEX_STRIDE}"
        );
        ensure!(!attributes.is_empty(), InvalidValue, "attribute_count is 0");
        for (index, Attribute { name, format, offset }) in attributes.iter().enumerate() {
            ensure!(
                offset.is_multiple_of(4),
                InvalidValue,
                "attribute {name:?} has the offset {offset}, not a multiple of 4"
            );
            ensure!(
                offset.saturating_add(format.bytes()) <= stride,
                OutOfRange,
                "attribute {name:?}, of {} bytes at offset {offset}, ends past the vertex_stride of {stride}",
                format.bytes()
            );
            ensure!(
                attributes[..index].iter().all(|other| other.name != *name),
                InvalidValue,
                "attribute {name:?} is given twice"
            );
        }
        let standard =
            COMPONENTS.iter().filter(|each| attributes.iter().any(|given| given.name == each.1));
        let components = standard.fold(0, |mask, each| mask | each.0);
        Ok(Self {
            hash: FxBuildHasher.hash_one((stride, &attributes)),
            components,
            stride,
            attributes,
        })
    }
}

/// The bytes of indices that fit 16 bits.
pub fn narrow(indices: impl Iterator<Item = u32>) -> impl Iterator<Item = u8> {
    indices.flat_map(|index| (index as u16).to_ne_bytes())
}

fn try_narrow(indices: impl Iterator<Item = u32>, count: usize) -> Result<Vec<u8>> {
    let mut bytes = try_with_capacity(2 * count)?;
    bytes.extend(narrow(indices));
    Ok(bytes)
}

/// The size of `count` items, if a buffer can hold them.
pub fn buffer_bytes(field: &str, count: u32, item_bytes: u32) -> Result<usize> {
    let bytes = u64::from(count) * u64::from(item_bytes);
    ensure!(
        bytes <= MAX_BUFFER_BYTES,
        Limit,
        "{field} is {count}, which makes {bytes} bytes, over the limit of 1 GiB"
    );
    Ok(bytes as usize)
}

#[derive(Clone, Serialize, Deserialize)]
pub struct MeshData {
    pub layout: Arc<VertexLayout>,
    pub topology: Topology,
    pub vertices: Bytes,
    pub index_format: IndexFormat,
    /// Empty if the vertices are drawn in their order.
    pub indices: Bytes,
    #[serde(default)]
    pub detail: Option<Arc<Detail>>,
}

impl MeshData {
    /// Triangles of kakan's own, whose attributes follow each other with no gap.
    pub fn of<V: bytemuck::Pod>(
        attributes: &[(&str, AttributeFormat)],
        vertices: &[V],
        indices: &[u32],
    ) -> Result<Self> {
        let mut offset = 0;
        let attributes = attributes.iter().map(|&(name, format)| {
            let attribute = Attribute { name: name.into(), format, offset };
            offset += format.bytes();
            attribute
        });
        let (index_format, indices) = if vertices.len() <= 1 << 16 {
            (IndexFormat::U16, try_narrow(indices.iter().copied(), indices.len())?)
        } else {
            (IndexFormat::U32, try_to_vec(bytemuck::cast_slice(indices))?)
        };
        let layout = Arc::new(VertexLayout::new(size_of::<V>() as u32, attributes.collect())?);
        Ok(Self {
            layout,
            topology: Topology::Triangles,
            vertices: try_to_vec(bytemuck::cast_slice(vertices))?.into(),
            index_format,
            indices: indices.into(),
            detail: None,
        })
    }

    pub fn bytes(&self) -> usize {
        let coarser = self.detail.as_ref().map_or(0, |detail| detail.indices.len());
        self.vertices.len() + self.indices.len() + coarser
    }

    pub fn vertex_count(&self) -> u32 {
        self.vertices.len() as u32 / self.layout.stride
    }

    fn index_count(&self) -> u32 {
        self.indices.len() as u32 / self.index_format.bytes()
    }

    /// Reads every vertex, to find the bounds.
    pub fn shape(&self) -> MeshShape {
        let position = self.layout.find("a_position");
        let mut shape = MeshShape {
            vertex_count: self.vertex_count(),
            stride: self.layout.stride,
            index_count: self.index_count(),
            index_format: self.index_format,
            position: position.map(|attribute| (attribute.format, attribute.offset)),
            bounds: UNBOUNDED,
        };
        shape.update_bounds(&self.vertices);
        shape
    }

    pub fn element_count(&self) -> u32 {
        if self.index_count() == 0 { self.vertex_count() } else { self.index_count() }
    }

    /// The number of each vertex, in the order in which they are drawn.
    pub fn elements(&self) -> impl Iterator<Item = u32> {
        let unindexed = 0..if self.indices.is_empty() { self.vertex_count() } else { 0 };
        self.index_format.read(&self.indices).chain(unindexed)
    }

    /// The same mesh with 16-bit indices, or with no indices if one of them does not fit 16 bits.
    pub(super) fn narrowed(&self) -> Result<Self> {
        let indices = self.index_format.read(&self.indices);
        let stride = self.layout.stride;
        let (vertices, indices) = if indices.clone().all(|index| index <= u16::MAX.into()) {
            (self.vertices.clone(), try_narrow(indices, self.index_count() as usize)?.into())
        } else {
            let size = buffer_bytes("index_count", self.element_count(), stride)?;
            let mut vertices = try_with_capacity(size)?;
            for index in indices {
                vertices.extend(&self.vertices[(index * stride) as usize..][..stride as usize]);
            }
            (vertices.into(), Bytes::default())
        };
        Ok(Self { vertices, index_format: IndexFormat::U16, indices, ..self.clone() })
    }

    pub fn check(&self) -> Result<()> {
        self.index_format.check_buffers(&self.indices, &self.vertices, self.layout.stride)?;
        self.topology.check_mesh(self.vertex_count(), self.index_count())?;
        self.detail.as_ref().map_or(Ok(()), |detail| detail.check(self))
    }

    /// The write must have passed [`MeshShape::check_write`].
    pub fn write(&mut self, part: MeshPart, offset: usize, bytes: &[u8]) {
        let all = if part == MeshPart::Vertices { &mut self.vertices } else { &mut self.indices };
        all.make_mut()[offset..][..bytes.len()].copy_from_slice(bytes);
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MeshPart {
    Vertices,
    Indices,
}

/// What edits of a mesh are checked against, and what it is culled by.
#[derive(Clone, Copy)]
pub struct MeshShape {
    pub vertex_count: u32,
    stride: u32,
    index_count: u32,
    index_format: IndexFormat,
    /// The format and the offset of `a_position`.
    position: Option<(AttributeFormat, u32)>,
    /// The box around all vertices. A mesh with no `a_position` is unbounded.
    pub bounds: [Vec3; 2],
}

impl MeshShape {
    /// Bounds that hold whatever a device makes of the vertices: old GL reads normalised integers half a step
    /// off. `None` if the mesh has no position.
    pub(super) fn safe_bounds(&self) -> Option<CenteredBox> {
        let (format, _) = self.position?;
        let is_float = matches!(
            format,
            AttributeFormat::Float
                | AttributeFormat::Float2
                | AttributeFormat::Float3
                | AttributeFormat::Float4
        );
        Some(CenteredBox::around(self.bounds).grown(if is_float { 0.0 } else { 0.02 }))
    }

    /// The old vertices are not at hand, so the bounds only shrink when all of them are replaced.
    pub(super) fn update_bounds(&mut self, vertices: &[u8]) {
        let Some((format, offset)) = self.position else { return };
        let [low, high] = format.bounds(vertices, self.stride, offset);
        self.bounds = if vertices.len() / self.stride as usize == self.vertex_count as usize {
            [low, high]
        } else {
            [low.min(self.bounds[0]), high.max(self.bounds[1])]
        };
    }

    /// Gives the offset and the size of these items in bytes.
    pub fn locate(&self, part: MeshPart, first: u32, count: u32) -> Result<(usize, usize)> {
        let (all, size, items) = match part {
            MeshPart::Vertices => (self.vertex_count, self.stride, "vertices"),
            MeshPart::Indices => (self.index_count, self.index_format.bytes(), "indices"),
        };
        DrawRange { first, count, base_vertex: 0 }.check(all, items)?;
        Ok(((first * size) as usize, (count * size) as usize))
    }

    /// Checks a write that is about to be queued, and keeps the bounds current.
    pub fn check_write(&mut self, part: MeshPart, offset: usize, bytes: &[u8]) -> Result<()> {
        let (size, all) = match part {
            MeshPart::Vertices => (self.stride as usize, self.vertex_count as usize),
            MeshPart::Indices => (self.index_format.bytes() as usize, self.index_count as usize),
        };
        let is_whole =
            offset.is_multiple_of(size) && bytes.len().is_multiple_of(size) && !bytes.is_empty();
        ensure!(
            is_whole && offset.saturating_add(bytes.len()) <= size * all,
            OutOfRange,
            "the edit does not fit the mesh"
        );
        if part == MeshPart::Indices {
            self.index_format.check(bytes, self.vertex_count)
        } else {
            self.update_bounds(bytes);
            Ok(())
        }
    }
}
