//! The host's meshes, kept on its side of the queue so that rays can meet their triangles.
//!
//! Nobody says at a mesh's creation whether a ray will need it, and a device cannot always give it back. So
//! small meshes are kept up to a total, which bounds what a program with no rays pays. A context that retains
//! its resources keeps all, since the two share their bytes.
//!
//! A flag on the mesh would spare that memory. But a game that forgot it would work while it is developed, where
//! all is retained, and fail once it is shipped.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::{
    error::Result,
    handle::Handle,
    peak::shrink_map,
    rays::Triangles,
    resources::{MeshData, MeshPart},
};

pub const MAX_MESH_BYTES: usize = 4 << 20;
pub const MAX_TOTAL_BYTES: usize = 64 << 20;

/// Filled by the first ray that needs it. A write to the mesh leaves it behind.
pub type LazyTriangles = Arc<OnceLock<Arc<Triangles>>>;

struct KeptMesh {
    data: MeshData,
    triangles: Option<LazyTriangles>,
}

pub struct KeptMeshes {
    pub keeps_all: bool,
    meshes: FxHashMap<Handle, KeptMesh>,
    bytes: usize,
}

impl KeptMeshes {
    pub fn new(keeps_all: bool) -> Self {
        Self { keeps_all, meshes: FxHashMap::default(), bytes: 0 }
    }

    /// Keeps a mesh that is new or replaced, if there is room.
    pub fn offer(&mut self, mesh: Handle, data: &MeshData) {
        self.remove(mesh);
        let fits = data.bytes() <= MAX_MESH_BYTES && self.bytes + data.bytes() <= MAX_TOTAL_BYTES;
        if (fits || self.keeps_all) && self.meshes.try_reserve(1).is_ok() {
            self.bytes += data.bytes();
            self.meshes.insert(mesh, KeptMesh { data: data.clone(), triangles: None });
        }
    }

    fn remove(&mut self, mesh: Handle) {
        if let Some(kept) = self.meshes.remove(&mesh) {
            self.bytes -= kept.data.bytes();
        }
    }

    pub fn forget(&mut self, mesh: Handle) {
        self.remove(mesh);
        shrink_map(&mut self.meshes);
    }

    /// Makes the allocation that [`KeptMeshes::write`] needs, while the write can still be refused.
    pub fn reserve_write(&mut self, mesh: Handle, part: MeshPart) -> Result<()> {
        match (self.meshes.get_mut(&mesh), part) {
            (Some(kept), MeshPart::Vertices) => kept.data.vertices.unshare(),
            (Some(kept), MeshPart::Indices) => kept.data.indices.unshare(),
            (None, _) => Ok(()),
        }
    }

    /// The write has been checked.
    pub fn write(&mut self, mesh: Handle, part: MeshPart, offset: usize, bytes: &[u8]) {
        if let Some(kept) = self.meshes.get_mut(&mesh) {
            kept.data.write(part, offset, bytes);
            kept.triangles = None;
        }
    }

    /// The caller arranges the triangles, so that it can do that without the queue's lock.
    pub fn get(&mut self, mesh: Handle) -> Option<(MeshData, LazyTriangles)> {
        let kept = self.meshes.get_mut(&mesh)?;
        Some((kept.data.clone(), kept.triangles.get_or_insert_default().clone()))
    }
}
