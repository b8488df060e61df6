//! The coarser forms of a mesh.
//!
//! Each is another list of triangles over the mesh's own vertices. So whatever writes, morphs or skins the vertices
//! reaches all of them, and they need no other pipeline.

use serde::{Deserialize, Serialize};

use super::{IndexFormat, MeshData, Topology, buffer_bytes, mesh::narrow};
use crate::{
    abi::MAX_DETAIL_LEVELS,
    bytes::Bytes,
    error::{Result, ensure},
    fallible::{try_push, try_with_capacity},
};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CoarseForm {
    /// It is drawn below this size on screen, in pixels across.
    pub size: f32,
    pub index_count: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Detail {
    /// From fine to coarse. Number N is level of detail N + 1, since the mesh itself is 0.
    pub forms: Vec<CoarseForm>,
    /// Those of all the forms, one after the other, with 32 bits each.
    pub indices: Bytes,
    /// Below this size nothing is drawn.
    pub least_size: f32,
}

/// Checks the sizes at which one level of detail gives way to the next.
pub fn check_detail_sizes(sizes: impl IntoIterator<Item = f32>) -> Result<()> {
    let mut before = f32::INFINITY;
    for (index, size) in sizes.into_iter().enumerate() {
        ensure!(
            size > 0.0 && size < before,
            InvalidValue,
            "the size of level {index} is {size}, but must be positive, finite and less than the one before"
        );
        before = size;
    }
    Ok(())
}

impl Detail {
    pub fn add(&mut self, size: f32, indices: &[u32]) -> Result<()> {
        let all = self.indices.make_mut();
        all.try_reserve(size_of_val(indices))?;
        all.extend_from_slice(bytemuck::cast_slice(indices));
        try_push(&mut self.forms, CoarseForm { size, index_count: indices.len() as u32 })
    }

    /// The format in which a device has the mesh's indices together with these.
    fn format_for(mesh: &MeshData) -> IndexFormat {
        match mesh.vertex_count() {
            _ if !mesh.indices.is_empty() => mesh.index_format,
            ..=0x10000 => IndexFormat::U16,
            _ => IndexFormat::U32,
        }
    }

    pub fn check(&self, mesh: &MeshData) -> Result<()> {
        ensure!(
            mesh.topology == Topology::Triangles && mesh.layout.find("a_position").is_some(),
            InvalidValue,
            "only a list of triangles with an a_position can have a level of detail"
        );
        let least = self.least_size;
        ensure!(least >= 0.0 && least.is_finite(), InvalidValue, "least_size is {least}");
        ensure!(
            self.forms.len() <= MAX_DETAIL_LEVELS as usize,
            Limit,
            "it has more than {MAX_DETAIL_LEVELS} coarser forms"
        );
        check_detail_sizes(self.forms.iter().map(|form| form.size))?;
        let reachable = match Self::format_for(mesh) {
            IndexFormat::U16 => mesh.vertex_count().min(0x10000),
            IndexFormat::U32 => mesh.vertex_count(),
        };
        let mut rest = &self.indices[..];
        for (index, &CoarseForm { index_count, .. }) in self.forms.iter().enumerate() {
            let bytes = buffer_bytes("index_count", index_count, 4)?;
            ensure!(
                index_count > 0 && index_count.is_multiple_of(3) && bytes <= rest.len(),
                InvalidValue,
                "the {index_count} indices of level {index} are not one or more whole triangles"
            );
            let own;
            (own, rest) = rest.split_at(bytes);
            let checked = IndexFormat::U32.check(own, reachable);
            checked.map_err(|error| error.about(format_args!("level {index}")))?;
        }
        ensure!(rest.is_empty(), InvalidValue, "some indices are of no level");
        let total = mesh.element_count().saturating_add((self.indices.len() / 4) as u32);
        buffer_bytes("the count of all indices", total, Self::format_for(mesh).bytes()).map(drop)
    }

    /// A plain mesh that has the indices of all the forms after its own.
    pub(super) fn joined_to(&self, mesh: &MeshData) -> Result<MeshData> {
        let index_format = Self::format_for(mesh);
        let all = mesh.elements().chain(IndexFormat::U32.read(&self.indices));
        let count = mesh.element_count() as usize + self.indices.len() / 4;
        let mut indices: Vec<u8> = try_with_capacity(count * index_format.bytes() as usize)?;
        match index_format {
            IndexFormat::U16 => indices.extend(narrow(all)),
            IndexFormat::U32 => indices.extend(all.flat_map(u32::to_ne_bytes)),
        }
        Ok(MeshData { index_format, indices: indices.into(), detail: None, ..mesh.clone() })
    }
}

/// What the simplifier cannot tell from a vertex itself.
#[derive(Clone, Copy, Default)]
#[cfg_attr(not(feature = "simplify"), allow(dead_code))]
pub struct VertexHint {
    /// How it moves when the mesh is deformed, as a share of the mesh's diameter.
    pub motion: glam::Vec3,
    /// Whether another mesh meets this one there, so that moving it would open a crack.
    pub is_joined: bool,
}

#[cfg(not(feature = "simplify"))]
pub fn simplify(_: &MeshData, _: &[VertexHint], _: f32, _: f32) -> Result<Detail> {
    Err(crate::error::error!(Unsupported, "the simplifier is not built in"))
}

/// What a [`super::Geometry`] keeps of its [`Detail`].
pub struct DrawnDetail {
    pub forms: Vec<CoarseForm>,
    pub least_size: f32,
}

impl DrawnDetail {
    pub(super) fn of(detail: &Detail) -> Self {
        Self { forms: detail.forms.clone(), least_size: detail.least_size }
    }

    /// How many indices the first so many forms have.
    pub(super) fn indices_of(&self, forms: usize) -> u32 {
        self.forms[..forms].iter().map(|form| form.index_count).sum()
    }
}
