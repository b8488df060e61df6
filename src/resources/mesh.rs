//! Meshes: the host's vertices, their layout, and the buffers that they become.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{BufferId, BufferUsage, Device, Object};
use crate::{
    abi,
    bytes::Bytes,
    error::{Error, Result, abi_enum, ensure, error},
    shader::COMPONENTS,
};

/// The least that Vulkan guarantees.
const MAX_VERTEX_STRIDE: u32 = 2048;
const MAX_BUFFER_BYTES: u64 = 1 << 30;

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
    fn bytes(self) -> u32 {
        match self {
            Self::Float | Self::Unorm8x4 | Self::Snorm8x4 | Self::Unorm16x2 | Self::Snorm16x2 => 4,
            Self::Float2 | Self::Unorm16x4 | Self::Snorm16x4 => 8,
            Self::Float3 => 12,
            Self::Float4 => 16,
        }
    }
}

abi_enum!(Topology {
    Triangles = TOPOLOGY_TRIANGLES,
    TriangleStrip = TOPOLOGY_TRIANGLE_STRIP,
    Lines = TOPOLOGY_LINES,
    Points = TOPOLOGY_POINTS,
});

abi_enum!(IndexFormat {
    U16 = INDEX_UINT16,
    U32 = INDEX_UINT32,
});

impl IndexFormat {
    pub fn bytes(self) -> u32 {
        if self == Self::U16 { 2 } else { 4 }
    }

    pub fn read(self, indices: &[u8]) -> impl Iterator<Item = u32> + Clone {
        indices.chunks_exact(self.bytes() as usize).map(|bytes| match *bytes {
            [a, b] => u16::from_ne_bytes([a, b]).into(),
            _ => bytemuck::pod_read_unaligned(bytes),
        })
    }
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attribute {
    pub name: String,
    pub format: AttributeFormat,
    pub offset: u32,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "SavedLayout")]
pub struct VertexLayout {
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

impl VertexLayout {
    pub fn new(stride: u32, attributes: Vec<Attribute>) -> Result<Self> {
        ensure!(
            stride > 0 && stride.is_multiple_of(4),
            InvalidValue,
            "vertex_stride is {stride}, not a positive multiple of 4"
        );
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
        Ok(Self { components: standard.fold(0, |mask, each| mask | each.0), stride, attributes })
    }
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
}

impl MeshData {
    pub fn bytes(&self) -> usize {
        self.vertices.len() + self.indices.len()
    }

    fn vertex_count(&self) -> u32 {
        self.vertices.len() as u32 / self.layout.stride
    }

    fn element_count(&self) -> u32 {
        if self.indices.is_empty() {
            self.vertex_count()
        } else {
            self.indices.len() as u32 / self.index_format.bytes()
        }
    }

    /// The same mesh with 16-bit indices, or where those cannot reach, with none.
    fn narrowed(&self) -> Result<Self> {
        let (indices, stride) = (self.index_format.read(&self.indices), self.layout.stride);
        let (vertices, indices) = if indices.clone().all(|index| index <= u16::MAX.into()) {
            (
                self.vertices.clone(),
                indices.flat_map(|index| (index as u16).to_ne_bytes()).collect::<Vec<u8>>().into(),
            )
        } else {
            buffer_bytes("index_count", self.element_count(), stride)?;
            let vertex =
                |index: u32| &self.vertices[(index * stride) as usize..][..stride as usize];
            (indices.flat_map(vertex).copied().collect::<Vec<u8>>().into(), Bytes::default())
        };
        Ok(Self {
            layout: self.layout.clone(),
            topology: self.topology,
            vertices,
            index_format: IndexFormat::U16,
            indices,
        })
    }

    /// A GPU would read whatever lies past the last vertex, so no index may point there.
    pub fn check(&self) -> Result<()> {
        let is_whole = |bytes: &[u8], item: u32| {
            bytes.len() as u64 <= MAX_BUFFER_BYTES && bytes.len().is_multiple_of(item as usize)
        };
        ensure!(
            is_whole(&self.vertices, self.layout.stride)
                && is_whole(&self.indices, self.index_format.bytes()),
            InvalidValue,
            "the vertices or the indices are not whole"
        );
        let vertex_count = self.vertex_count();
        if let Some((at, index)) = self
            .index_format
            .read(&self.indices)
            .enumerate()
            .find(|&(_, index)| index >= vertex_count)
        {
            return Err(error!(
                OutOfRange,
                "indices[{at}] is {index}, but vertex_count is {vertex_count}"
            ));
        }
        let group = match self.topology {
            Topology::Triangles => 3,
            Topology::Lines => 2,
            Topology::TriangleStrip | Topology::Points => 1,
        };
        let (count, field) = (
            self.element_count(),
            if self.indices.is_empty() { "vertex_count" } else { "index_count" },
        );
        ensure!(
            count.is_multiple_of(group),
            InvalidValue,
            "{field} is {count}, but the topology needs a multiple of {group}"
        );
        Ok(())
    }
}

/// A mesh's buffers, as a draw names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Elements {
    pub vertices: BufferId,
    pub indices: Option<(BufferId, IndexFormat)>,
    /// Indices, or without them vertices.
    pub count: u32,
}

/// A mesh on a device.
pub struct Geometry {
    pub layout: Arc<VertexLayout>,
    pub topology: Topology,
    /// `None` if the mesh is empty, as a chunk of air may well be.
    pub elements: Option<Elements>,
}

impl Geometry {
    pub fn new(device: &mut dyn Device, data: &MeshData) -> Result<Self> {
        if data.index_format == IndexFormat::U32
            && !device.capabilities().has(abi::FEATURE_WIDE_INDICES)
        {
            return Self::new(device, &data.narrowed()?);
        }
        let mut geometry =
            Self { layout: data.layout.clone(), topology: data.topology, elements: None };
        if data.vertices.is_empty() {
            return Ok(geometry);
        }
        let vertices =
            device.create_buffer(BufferUsage::Vertices, data.vertices.len(), &data.vertices)?;
        let mut indices = None;
        if !data.indices.is_empty() {
            let buffer =
                device.create_buffer(BufferUsage::Indices, data.indices.len(), &data.indices);
            indices = Some((
                buffer.inspect_err(|_| device.destroy(Object::Buffer(vertices)))?,
                data.index_format,
            ));
        }
        geometry.elements = Some(Elements { vertices, indices, count: data.element_count() });
        Ok(geometry)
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
