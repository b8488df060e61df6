//! One chunk, on the render thread's side.

use std::{
    cell::Cell,
    sync::{Arc, Mutex},
};

use serde::{Deserialize, Serialize};

use crate::{
    bytes::Bytes,
    error::{Result, ensure},
    features::voxels::mesher::{self, Mesher},
    frame::{Part, PrepareWork, Source, View, Visual},
    handle::Handle,
    os::{heap, thread::lock},
    resources::{AttributeFormat, Device, Geometry, MeshData},
    shading::MESH_SHADER,
};

const ATTRIBUTES: [(&str, AttributeFormat); 3] = [
    ("a_position", AttributeFormat::Float3),
    ("a_normal", AttributeFormat::Snorm8x4),
    ("a_color", AttributeFormat::Unorm8x4),
];

#[derive(Clone, Serialize, Deserialize)]
pub struct ChunkData {
    pub kinds: Bytes,
    /// Four bytes for each kind.
    pub palette: Bytes,
    /// In the order of [`mesher::Around`], with itself. One that is null or gone is air.
    pub around: [Handle; 27],
}

impl ChunkData {
    pub fn check(&self) -> Result<()> {
        ensure!(
            self.kinds.len() == size_of::<mesher::Chunk>() && self.palette.len() == 1024,
            InvalidValue,
            "a chunk of voxels is not whole"
        );
        Ok(())
    }
}

/// What goes to a worker and back.
#[derive(Default)]
struct Meshing {
    /// The kinds around it, and the palette.
    input: Option<([Option<Bytes>; 27], Bytes)>,
    is_current: bool,
    output: Option<Result<MeshData>>,
}

impl PrepareWork for Mutex<Meshing> {
    fn run(&self) {
        let mut meshing = lock(self);
        let Some((kinds, palette)) = meshing.input.take() else { return };
        let mesh = mesh(&kinds, &palette);
        // Only a lack of memory can fail it, so a later frame tries again.
        meshing.is_current = mesh.is_ok();
        meshing.output = Some(mesh);
    }
}

fn mesh(kinds: &[Option<Bytes>; 27], palette: &[u8]) -> Result<MeshData> {
    heap::check_room()?;
    let mut quads = Vec::new();
    Mesher::default()
        .mesh(&kinds.each_ref().map(|kinds| kinds.as_ref()?.first_chunk()), &mut quads);
    let mut vertices = Vec::new();
    vertices.try_reserve_exact(4 * quads.len())?;
    let mut indices = Vec::new();
    indices.try_reserve_exact(6 * quads.len())?;
    mesher::triangulate(&quads, bytemuck::from_bytes(palette), &mut vertices, &mut indices);
    MeshData::of(&ATTRIBUTES, &vertices, &indices)
}

pub struct VoxelChunk {
    pub data: ChunkData,
    pub was_offered: Cell<bool>,
    meshing: Arc<Mutex<Meshing>>,
    geometry: Option<Geometry>,
}

impl VoxelChunk {
    pub fn new(data: ChunkData) -> Self {
        Self { data, was_offered: false.into(), meshing: Arc::default(), geometry: None }
    }

    /// It keeps its mesh until the new one is made.
    pub fn replace(&mut self, data: &ChunkData) {
        let mut meshing = lock(&self.meshing);
        (self.data, meshing.input, meshing.is_current) = (data.clone(), None, false);
    }

    pub fn prepare_work(
        &self,
        kinds_of: impl Fn(Handle) -> Option<Bytes>,
    ) -> Option<Arc<dyn PrepareWork>> {
        let mut meshing = Some(lock(&self.meshing)).filter(|meshing| !meshing.is_current)?;
        meshing.input = Some((self.data.around.map(kinds_of), self.data.palette.clone()));
        Some(self.meshing.clone())
    }

    pub fn destroy(self, device: &mut dyn Device) {
        self.geometry.into_iter().for_each(|geometry| geometry.destroy(device));
    }
}

impl Visual for VoxelChunk {
    fn prepare(&mut self, device: &mut dyn Device, _: &View) -> Result<bool> {
        let output = &mut lock(&self.meshing).output;
        let Some(mesh) = output else { return Ok(false) };
        let new = Geometry::new(device, mesh.as_ref().map_err(|error| error.clone())?)?;
        self.geometry.replace(new).into_iter().for_each(|old| old.destroy(device));
        *output = None;
        Ok(true)
    }

    fn part(&self, index: usize) -> Option<Part<'_>> {
        Some(Part::of_job(
            Source::Given(self.geometry.as_ref().filter(|_| index == 0)?),
            &MESH_SHADER,
        ))
    }
}
