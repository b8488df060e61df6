//! A chunk of voxels as a resource. Meshing it is its prepare work.

use std::{
    cell::Cell,
    sync::{Arc, Mutex},
};

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::mesher::{self, Mesher};
use crate::{
    bytes::Bytes,
    error::{Result, ensure},
    fallible::try_with_capacity,
    features::{Feature, Scope, VisualContext},
    frame::{Material, Part, PrepareWork, Source, View, Visual, Visuals},
    handle::{Handle, Kind},
    os::{heap, thread::lock},
    resources::{AttributeFormat, Capabilities, Device, Geometry, MeshData},
    shading::MESH_SHADER,
    turn::Turn,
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
    /// This chunk and its neighbours, in the order of [`mesher::Around`]. A null or destroyed one is air.
    pub around: [Handle; 27],
    /// From its axes to those of the chunks in each of the nine columns around it.
    #[serde(default)]
    pub turns: [Turn; 9],
}

/// The input and the output of meshing, which a worker thread does.
#[derive(Default)]
struct Meshing {
    /// The kinds of the chunk and of its neighbours, and the rest of what it has.
    input: Option<([Option<Bytes>; 27], ChunkData)>,
    is_current: bool,
    output: Option<Result<MeshData>>,
}

impl PrepareWork for Mutex<Meshing> {
    fn run(&self) {
        let mut meshing = lock(self);
        let Some((kinds, data)) = meshing.input.take() else { return };
        let mesh = mesh(kinds, &data);
        // Only a lack of memory can make meshing fail, so a later frame tries again.
        meshing.is_current = mesh.is_ok();
        meshing.output = Some(mesh);
    }
}

/// A neighbour's kinds, along the axes of the chunk that `turn` leads from.
fn turned_back(kinds: &[u8], turn: Turn) -> Bytes {
    let side = mesher::SIDE as i64;
    let kind_at = |index: i64| {
        let [x, z] = turn.place([index % side, index / side % side], [side; 2]);
        kinds[(index - index % (side * side) + z * side + x) as usize]
    };
    (0..side * side * side).map(kind_at).collect::<Vec<u8>>().into()
}

fn mesh(
    mut kinds: [Option<Bytes>; 27],
    ChunkData { palette, turns, .. }: &ChunkData,
) -> Result<MeshData> {
    heap::check_room()?;
    for (kinds, &turn) in
        kinds.iter_mut().zip(turns.iter().cycle()).filter(|each| *each.1 != Turn::NONE)
    {
        *kinds = kinds.as_ref().map(|kinds| turned_back(kinds, turn));
    }
    let around = kinds.each_ref().map(|kinds| kinds.as_ref()?.first_chunk());
    let mut quads = Vec::new();
    Mesher::default().mesh(&around, &mut quads);
    let mut vertices = try_with_capacity(4 * quads.len())?;
    let mut indices = try_with_capacity(6 * quads.len())?;
    mesher::triangulate(&quads, bytemuck::from_bytes(palette), &mut vertices, &mut indices);
    MeshData::of(&ATTRIBUTES, &vertices, &indices)
}

struct VoxelChunk {
    data: ChunkData,
    was_asked_for_work: Cell<bool>,
    meshing: Arc<Mutex<Meshing>>,
    geometry: Option<Geometry>,
}

/// The chunks' feature has no state, because each volume keeps the host's side of its own chunks.
#[derive(Default)]
pub struct Chunks;

impl Feature for Chunks {
    const KIND: Kind = Kind::Chunk;
    type Description = Box<ChunkData>;
    type Edit = Box<ChunkData>;
    type Saved = ();
    type Uses<'a> = ();

    fn bytes(chunk: &Self::Description) -> usize {
        chunk.kinds.len()
    }

    fn check(chunk: &Self::Description) -> Result<()> {
        ensure!(
            chunk.kinds.len() == size_of::<mesher::Chunk>() && chunk.palette.len() == 1024,
            InvalidValue,
            "a chunk of voxels is not whole"
        );
        Ok(())
    }

    fn neighbors(chunk: &Self::Description) -> &[Handle] {
        &chunk.around
    }

    fn apply(old: &mut Self::Description, new: &Self::Edit) {
        old.clone_from(new);
    }

    fn create_visual(chunk: &Self::Description, _: VisualContext<'_>) -> Result<Box<dyn Visual>> {
        Ok(Box::new(VoxelChunk {
            data: ChunkData::clone(chunk),
            was_asked_for_work: false.into(),
            meshing: Arc::default(),
            geometry: None,
        }))
    }

    /// The chunk keeps its old mesh until the new one is made.
    fn edit_visual(visual: &mut dyn Visual, _: &mut dyn Device, new: &Self::Edit) -> Result<()> {
        if let Some(VoxelChunk { data, meshing, .. }) = visual.downcast_mut() {
            *data = ChunkData::clone(new);
            let mut meshing = lock(meshing);
            meshing.input = None;
            meshing.is_current = false;
        }
        Ok(())
    }

    fn admit_edit(_: &mut Scope<'_, Self>, _: Handle, chunk: &Self::Edit) -> Result<()> {
        Self::check(chunk)
    }

    fn save(_: &mut Scope<'_, Self>) -> Result<()> {
        Ok(())
    }
}

impl Visual for VoxelChunk {
    fn prepare(&mut self, device: &mut dyn Device, _: &View) -> Result<bool> {
        let output = &mut lock(&self.meshing).output;
        let Some(mesh) = output else { return Ok(false) };
        let new = Geometry::new(device, mesh.as_ref().map_err(|error| error.clone())?)?;
        if let Some(old) = self.geometry.replace(new) {
            old.destroy(device);
        }
        *output = None;
        Ok(true)
    }

    fn part(&self, index: usize) -> Option<Part<'_>> {
        let geometry = Source::Given(self.geometry.as_ref().filter(|_| index == 0)?);
        // The margin covers the mesher's growing each quad a little, to close cracks.
        let bounds = [Vec3::splat(-0.5), Vec3::splat(mesher::SIDE as f32 + 0.5)];
        Some(Part { bounds: Some(bounds), ..Part::new(geometry, Material::of(&MESH_SHADER)) })
    }

    fn prepare_work(&self, others: &Visuals, _: &Capabilities) -> Option<Arc<dyn PrepareWork>> {
        self.was_asked_for_work.set(true);
        let mut meshing = lock(&self.meshing);
        if meshing.is_current {
            return None;
        }
        let kinds_of = |other| Some(others.find(other)?.downcast::<Self>()?.data.kinds.clone());
        meshing.input = Some((self.data.around.map(kinds_of), self.data.clone()));
        Some(self.meshing.clone())
    }

    fn is_unprepared(&self) -> bool {
        !self.was_asked_for_work.get()
    }

    fn destroy(self: Box<Self>, device: &mut dyn Device) {
        if let Some(geometry) = self.geometry {
            geometry.destroy(device);
        }
    }
}
