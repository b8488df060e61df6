//! What one cell holds. A loader's thread builds it, so that nobody else waits for the work.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::{
    Pieces,
    bounds::{PropScale, TransformRange, union},
    cells::{Cell, Heights, MAX_SAMPLES, TerrainMesh, Vertex},
    props::PropGroup,
    site::Site,
    terrain_edits::EditedTerrain,
    terrain_meshes::vertex_bytes,
};
use crate::{
    bytes::Bytes,
    error::{Result, abi_enum, ensure},
    fallible::{try_collect, try_push},
    features::{instances::InstanceData, tiles::Map, voxels::Volume},
    handle::{Handle, Kind},
    os::heap,
    pixels::convert::convert,
    resources::{EMPTY_BOUNDS, Format, MeshData, UNBOUNDED, files::Pictures},
};

abi_enum!(HeightFormat {
    Red = HEIGHTS_RED,
    TerrainRgb = HEIGHTS_TERRAIN_RGB,
});

/// How the texels of a height map become heights.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct HeightCoding {
    format: HeightFormat,
    scale: f32,
    offset: f32,
}

impl HeightCoding {
    pub fn new(format: u32, scale: f32, offset: f32) -> Result<Self> {
        ensure!(
            scale.is_finite() && offset.is_finite(),
            InvalidValue,
            "height_scale is {scale} and height_offset {offset}"
        );
        let format = HeightFormat::from_abi(format, "height_coding")?;
        Ok(Self { format, scale: if scale == 0.0 { 1.0 } else { scale }, offset })
    }

    pub fn takes_red(self) -> bool {
        self.format == HeightFormat::Red
    }

    fn decode(self, picture: &Pictures) -> Result<Vec<f32>> {
        let is_rgb = self.format == HeightFormat::TerrainRgb;
        let format = picture.shape.format;
        ensure!(
            !is_rgb || format.channels() == 4,
            InvalidValue,
            "it is {format}, which cannot be Terrain-RGB"
        );
        let value = |&texel: &[u8; 4]| match texel {
            [r, g, b, _] if is_rgb => {
                (u32::from_be_bytes([0, r, g, b]) as i32 - 100_000) as f32 / 10.0
            }
            float => f32::from_le_bytes(float),
        };
        let texels = top_level_as(picture, if is_rgb { Format::Rgba8 } else { Format::R32f })?;
        try_collect(
            texels.as_chunks().0.iter().map(|texel| Ok(self.offset + self.scale * value(texel))),
        )
    }
}

/// Checks the size of a cell's height map or splat map.
pub fn check_samples((width, height): (u32, u32)) -> Result<()> {
    ensure!(
        width.max(height) <= MAX_SAMPLES,
        Limit,
        "it is {width}x{height}, over the limit of {MAX_SAMPLES}"
    );
    Ok(())
}

/// The first image's top level, converted to `format`.
fn top_level_as(Pictures { shape, pixels }: &Pictures, format: Format) -> Result<Vec<u8>> {
    check_samples(shape.size)?;
    let first = &pixels[shape.layout().range(0, 0)];
    match shape.grey {
        Some(grey) => grey.expand(first, shape.size, shape.format, format),
        None => convert(first, shape.size, shape.format, format),
    }
}

/// The data of a resource that is yet to be created.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PieceData {
    Mesh(MeshData),
    Instances(InstanceData),
    Tilemap(Map),
    Voxels(Volume),
}

impl PieceData {
    fn bytes(&self) -> u64 {
        (match self {
            Self::Mesh(mesh) => mesh.bytes(),
            Self::Instances(data) => data.bytes.len(),
            Self::Tilemap(map) => map.grid.bytes(),
            Self::Voxels(volume) => volume.bytes(),
        }) as u64
    }
}

/// A mesh of terrain, a set of props, a tile map or voxels, as the kind of `visual` says.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Piece {
    pub visual: Handle,
    pub shader: Handle,
    pub texture: Handle,
    /// The least and the greatest corner, with X and Z in cells. Props reach as far as their mesh too.
    /// For terrain, they are in the space of its mesh.
    pub bounds: [[f32; 3]; 2],
    /// Only props have these.
    #[serde(default, rename = "spread")]
    pub transform_range: Option<TransformRange>,
    /// For props, the index of their group in the cell.
    #[serde(default)]
    pub group: u32,
}

impl Piece {
    /// A box around all that the piece may draw, with X and Z in cells. `has_hosts_shader` says whether the
    /// job's state has a shader.
    pub fn reach(&self, scale: &PropScale<'_>, has_hosts_shader: bool) -> [Vec3; 2] {
        match &self.transform_range {
            Some(range) => {
                let props = range.bounds(scale, has_hosts_shader || !self.shader.is_null());
                union(self.fixed_bounds(), props)
            }
            None => self.fixed_bounds(),
        }
    }

    /// The part of [`Piece::reach`] that does not depend on a mesh of the host's.
    pub fn fixed_bounds(&self) -> [Vec3; 2] {
        let is_unknown =
            self.visual.kind() == Some(Kind::Instances) && self.transform_range.is_none();
        if is_unknown { UNBOUNDED } else { self.bounds.map(Vec3::from) }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Content {
    pub lod: u8,
    pub data: Bytes,
    pub(super) heights: Option<Heights>,
    /// The size of the tile map.
    pub(super) tile_count: (u32, u32),
    /// The number of voxels along one side of the cell.
    pub(super) voxel_count: i32,
    /// The bytes of all pieces but the rim, which is the strip of terrain along the cell's borders.
    piece_bytes: u64,
    pub(super) pieces: Vec<Piece>,
    /// The pieces that are yet to be created, the next one last.
    #[serde(rename = "unmade")]
    pending: Vec<(Piece, PieceData)>,
    rim_piece: Option<Piece>,
    /// A resident cell's tile map as it was loaded. Edits are found by comparing with it.
    #[serde(default)]
    pub(super) loaded_map: Option<Map>,
    #[serde(default)]
    pub(super) edited_terrain: EditedTerrain,
    #[serde(default)]
    pub(super) props: Vec<PropGroup>,
    #[serde(skip)]
    pub(super) rim: TerrainMesh,
    /// In a world with far cells, the hash of the rim that this one morphs into. `None` has the rim built again.
    #[serde(skip)]
    pub(super) coarse_rim_hash: Option<u64>,
    #[serde(skip)]
    pub(super) site: Site,
    /// In a world with far cells, the least and the greatest height.
    #[serde(skip)]
    pub(super) height_range: [f32; 2],
}

impl Content {
    pub fn new(site: Site, lod: u8, data: Bytes) -> Self {
        Self { site, lod, data, ..Self::default() }
    }

    fn add(&mut self, piece: Piece, piece_data: PieceData) -> Result<()> {
        heap::check_room()?;
        self.piece_bytes += piece_data.bytes();
        try_push(&mut self.pending, (piece, piece_data))
    }

    /// `thinning` is as for [`Heights::new`].
    pub fn add_terrain(
        &mut self,
        heights: &Pictures,
        coding: HeightCoding,
        splat: Option<&Pictures>,
        thinning: u8,
    ) -> Result<()> {
        let values = coding.decode(heights).map_err(|error| error.about("heights"))?;
        let weights;
        let splat = match splat {
            Some(splat) => {
                weights =
                    top_level_as(splat, Format::Rgba8).map_err(|error| error.about("splat"))?;
                Some((splat.shape.size, &weights[..]))
            }
            None => None,
        };
        let heights = Heights::new(heights.shape.size, &values, thinning, splat)?;
        for patch in heights.patches() {
            let (mesh, bounds) = self.site.patch_mesh(&patch, &heights)?;
            self.add(
                Piece { bounds: bounds.map(Into::into), ..Piece::default() },
                PieceData::Mesh(mesh),
            )?;
        }
        self.heights = Some(heights);
        Ok(())
    }

    pub fn add_tiles(&mut self, map: Map) -> Result<()> {
        self.tile_count = map.grid.size();
        // The host may restyle a map to any height, and a map culls its own chunks. Before far cells it sinks.
        let lowest = if self.site.space.far_levels > 0 { -1e30 } else { 0.0 };
        let bounds = [[0.0, lowest, 0.0], [1.0, 1e30, 1.0]];
        let map = Map { origin: (0, 0), repeats: true, ..map };
        self.add(Piece { bounds, ..Piece::default() }, PieceData::Tilemap(map))
    }

    pub fn add_voxels(&mut self, volume: Volume) -> Result<()> {
        self.voxel_count = volume.side().unwrap_or(1);
        let bounds = [[0.0, -1e30, 0.0], [1.0, 1e30, 1.0]];
        self.add(Piece { bounds, ..Piece::default() }, PieceData::Voxels(volume))
    }

    /// `radius` is how far a shader may take a vertex from its instance's origin, or 0.
    pub fn add_props(
        &mut self,
        data: InstanceData,
        [shader, texture]: [Handle; 2],
        radius: f32,
    ) -> Result<()> {
        let group =
            PropGroup { loaded: data, shader, texture, radius, is_stale: false, shown: None };
        let drawn = group.drawn(self.props.len() as u32, &self.site)?;
        try_push(&mut self.props, group)?;
        let Some((piece, data)) = drawn else { return Ok(()) };
        self.add(piece, PieceData::Instances(data))
    }

    /// Checks content out of a snapshot. Its handles are checked later, as those of any job are.
    pub(super) fn check(&self) -> Result<()> {
        ensure!(self.piece_bytes < 1 << 48, Limit, "a cell has {} bytes", self.piece_bytes);
        if let Some(heights) = &self.heights {
            heights.check()?;
        }
        self.edited_terrain.check(self.heights.as_ref())?;
        self.props.iter().try_for_each(|group| group.loaded.check())?;
        self.pending.iter().try_for_each(|(_, piece_data)| match piece_data {
            PieceData::Mesh(mesh) => mesh.check(),
            PieceData::Instances(data) => data.check(),
            PieceData::Tilemap(_) => Ok(()),
            PieceData::Voxels(volume) => volume.check(),
        })
    }

    /// How much GPU and CPU memory the cell takes, together, without its edits.
    pub fn bytes(&self) -> u64 {
        let props: usize = self.props.iter().map(|group| group.loaded.bytes.len()).sum();
        let terrain =
            self.edited_terrain.loaded.as_ref().or(self.heights.as_ref()).map_or(0, |heights| {
                let rims = [size_of::<Vertex>(), vertex_bytes(&self.site)]
                    .map(|bytes| heights.most_rim_bytes(bytes));
                heights.bytes() + rims[0] + rims[1]
            });
        self.piece_bytes + (terrain + props + self.data.len()) as u64
    }

    pub(super) fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.pieces.iter().chain(&self.rim_piece)
    }

    pub(super) fn terrain_meshes(&self) -> impl Iterator<Item = &Piece> {
        self.pieces().filter(|piece| piece.visual.kind() == Some(Kind::Mesh))
    }

    /// The box around the terrain, in the space of its meshes.
    pub(super) fn terrain_bounds(&self) -> [Vec3; 2] {
        self.terrain_meshes().map(Piece::fixed_bounds).fold(EMPTY_BOUNDS, union)
    }

    pub(super) fn handles(&self) -> impl Iterator<Item = Handle> {
        self.pieces().map(|piece| piece.visual)
    }

    /// The cell's tile map or its voxels.
    pub fn piece(&self, kind: Kind) -> Option<Handle> {
        self.handles().find(|handle| handle.kind() == Some(kind))
    }

    /// The size of the next piece that is to be created.
    pub(super) fn next_upload(&self) -> Option<u64> {
        self.pending.last().map(|(_, piece_data)| piece_data.bytes())
    }

    pub(super) fn create_next(&mut self, cell: Cell, pieces: &mut Pieces<'_>) -> Result<()> {
        if let Some((piece, piece_data)) = self.pending.last() {
            heap::check_room()?;
            self.pieces.try_reserve_exact(self.pending.len())?;
            let visual = pieces.create(cell, piece_data.clone())?;
            self.pieces.push(Piece { visual, ..*piece });
            self.pending.pop();
        }
        if self.pending.is_empty() {
            self.pending = Vec::new();
        }
        Ok(())
    }

    /// Replaces the rim, and returns how many bytes went to the GPU. `coarse` is as for [`Site::rim_mesh`].
    pub(super) fn set_rim(
        &mut self,
        rim: TerrainMesh,
        coarse: Option<TerrainMesh>,
        cell: Cell,
        pieces: &mut Pieces<'_>,
    ) -> Result<u64> {
        let Some(heights) = &self.heights else { return Ok(0) };
        if coarse.is_some() {
            self.height_range = heights.range();
        }
        // The coarse rim depends on more samples, so it can change alone.
        let coarse_rim_hash = coarse.as_ref().map(TerrainMesh::hash_of_vertices);
        if rim == self.rim && coarse_rim_hash == self.coarse_rim_hash {
            return Ok(0);
        }
        heap::check_room()?;
        let (mesh, bounds) = self.site.rim_mesh(&rim, coarse, heights)?;
        let bounds = bounds.map(Into::into);
        let bytes = match &mut self.rim_piece {
            // Most changes are of normals alone, and a write costs far less than a new mesh.
            Some(piece) if rim.indices == self.rim.indices => {
                pieces.services.write_vertices(piece.visual, &mesh.vertices)?;
                piece.bounds = bounds;
                mesh.vertices.len() as u64
            }
            old => {
                let bytes = mesh.bytes() as u64;
                let visual = pieces.create(cell, PieceData::Mesh(mesh))?;
                let piece = Piece { visual, bounds, ..Piece::default() };
                if let Some(old) = old.replace(piece) {
                    pieces.destroy(old.visual);
                }
                bytes
            }
        };
        self.rim = rim;
        self.coarse_rim_hash = coarse_rim_hash;
        Ok(bytes)
    }
}
