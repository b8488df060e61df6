//! The triangles of a mesh, as a device draws them.

use bytemuck::pod_read_unaligned as read;
use glam::Vec3;

use super::{IndexFormat, MeshData, Topology};
use crate::{error::Result, fallible::try_with_capacity};

impl MeshData {
    /// The corners of each triangle. Lines, points and a mesh with no `a_position` have none.
    pub fn triangles(&self) -> Result<Vec<[Vec3; 3]>> {
        let Some(position) = self.layout.find("a_position") else { return Ok(Vec::new()) };
        let elements = self.element_count() as usize;
        let count = match self.topology {
            Topology::Triangles => elements / 3,
            Topology::TriangleStrip => elements.saturating_sub(2),
            Topology::Lines | Topology::LineStrip | Topology::Points => 0,
        };
        let stride = self.layout.stride as usize;
        let corner = |element: usize| {
            let vertex = match self.index_format {
                _ if self.indices.is_empty() => element,
                IndexFormat::U16 => read::<u16>(&self.indices[2 * element..][..2]).into(),
                IndexFormat::U32 => read::<u32>(&self.indices[4 * element..][..4]) as usize,
            };
            position.format.point(&self.vertices[vertex * stride + position.offset as usize..])
        };
        let elements_of = |index: usize| match self.topology {
            Topology::TriangleStrip if index % 2 == 1 => [index + 1, index, index + 2],
            Topology::TriangleStrip => [index, index + 1, index + 2],
            _ => [3 * index, 3 * index + 1, 3 * index + 2],
        };
        let mut triangles = try_with_capacity(count)?;
        triangles.extend((0..count).map(|index| elements_of(index).map(corner)));
        Ok(triangles)
    }
}
