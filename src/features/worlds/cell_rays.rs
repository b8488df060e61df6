//! A straight segment against what one cell holds, in that cell's own space.

use glam::{DVec2, DVec3, IVec3};

use super::{Content, bounds::PropScale, content::Piece};
use crate::{
    abi,
    error::Result,
    features::{
        Services,
        instances::{InstanceHit, InstanceSets},
        models::Models,
        tiles::{TileHit, TileMaps},
        voxels::{Volumes, VoxelHit},
    },
    handle::{Handle, Kind},
    rays::{Contact, Segment},
    resources::EMPTY_BOUNDS,
};

/// What a segment has met.
#[derive(Clone, Copy)]
pub enum Thing {
    Terrain,
    Tile { map: Handle, position: [u32; 2], kind: u32 },
    Voxel { volume: Handle, position: IVec3, kind: u8 },
    Prop { shown: Handle, props_index: u32, instance: u32, triangle: u32 },
}

/// What a cast needs beside a cell's content.
pub struct Caster<'a> {
    pub instances: &'a mut InstanceSets,
    pub tiles: &'a TileMaps,
    pub volumes: &'a Volumes,
    pub models: &'a Models,
    pub services: &'a dyn Services,
    pub cell_size: f32,
    /// The ray's `abi::RAY_SKIP_` flags.
    pub skipped: u32,
}

type Found = Option<(Contact, Thing)>;

impl Content {
    /// The size of a tile in the cell's space. Heights are scaled as X is.
    fn tile_size(&self, cell_size: f32) -> DVec3 {
        let (columns, rows) = self.tile_count;
        f64::from(cell_size) / DVec3::new(columns.into(), columns.into(), rows.into())
    }

    /// The height and the normal of the top of the tile at a point of the cell.
    pub fn tile_top(&self, tiles: &TileMaps, cell_size: f32, at: DVec3) -> Option<(f64, DVec3)> {
        let map = &tiles.maps.0.get(&self.piece(Kind::Tilemap)?)?.map;
        let unit = self.tile_size(cell_size);
        let (height, normal) = map.top(DVec2::new(at.x / unit.x, at.z / unit.z))?;
        Some((height * unit.y, normal / unit))
    }
}

/// Runs `cast` in the space of the cell's tiles and voxels. On a sphere that differs from the cell's rigid space,
/// so the segment is transformed into it, and the normal back.
fn in_flat_space(
    content: &Content,
    segment: Segment,
    cast: impl FnOnce(Segment) -> Result<Found>,
) -> Result<Found> {
    let Some(bend) = &content.site.bend else { return cast(segment) };
    let to_flat = bend.flat_frame.inverse() * bend.frame;
    let found = cast(segment.transformed(&to_flat))?;
    Ok(found.map(|(Contact { t, normal }, thing)| {
        (Contact { t, normal: to_flat.matrix3.transpose() * normal }, thing)
    }))
}

impl Caster<'_> {
    pub(super) fn prop_scale(&self) -> PropScale<'_> {
        PropScale { services: self.services, models: self.models, cell_size: self.cell_size }
    }

    fn cell_unit(&self) -> DVec3 {
        DVec3::new(self.cell_size.into(), 1.0, self.cell_size.into())
    }

    /// The nearest contact between the segment's start and its end. The segment and the normal are in world
    /// units in the cell's rigid space. Props are met outside the cell too.
    pub fn cast_in_cell(&mut self, content: &Content, mut segment: Segment) -> Result<Found> {
        let skipped = self.skipped;
        let wants = |flag: u32| skipped & flag == 0;
        let mut nearest = None;
        let mut keep = |found: Found, segment: &mut Segment| {
            if let Some((contact, _)) = found {
                segment.end = contact.t;
                nearest = found;
            }
        };
        if wants(abi::RAY_SKIP_TERRAIN) {
            keep(self.cast_at_terrain(content, segment), &mut segment);
        }
        for piece in content.pieces() {
            let found = match piece.visual.kind() {
                Some(Kind::Tilemap) if wants(abi::RAY_SKIP_TILES) => {
                    in_flat_space(content, segment, |flat| {
                        self.cast_at_tiles(content, piece.visual, flat)
                    })?
                }
                Some(Kind::Voxels) if wants(abi::RAY_SKIP_VOXELS) => {
                    in_flat_space(content, segment, |flat| {
                        self.cast_at_voxels(content, piece.visual, flat)
                    })?
                }
                Some(Kind::Instances) if wants(abi::RAY_SKIP_PROPS) => {
                    self.cast_at_props(piece, segment)?
                }
                _ => None,
            };
            keep(found, &mut segment);
        }
        Ok(nearest)
    }

    fn cast_at_terrain(&self, content: &Content, segment: Segment) -> Found {
        if content.site.bend.is_some() {
            return Some((content.cast_at_bent_terrain(segment)?, Thing::Terrain));
        }
        let heights = content.heights.as_ref()?;
        let levels = content.terrain_bounds().map(|corner| corner.y);
        let unit = self.cell_unit();
        let contact = heights.cast(&content.rim, levels, segment.in_units(unit))?;
        Some((contact.out_of_units(unit), Thing::Terrain))
    }

    fn cast_at_tiles(&self, content: &Content, map: Handle, segment: Segment) -> Result<Found> {
        let unit = content.tile_size(self.cell_size);
        let hit = self.tiles.maps.get(map)?.map.cast(segment.in_units(unit));
        Ok(hit.map(|TileHit { contact, position, kind }| {
            (contact.out_of_units(unit), Thing::Tile { map, position, kind })
        }))
    }

    fn cast_at_voxels(&self, content: &Content, volume: Handle, segment: Segment) -> Result<Found> {
        let unit = DVec3::splat(f64::from(self.cell_size) / f64::from(content.voxel_count));
        let hit = self.volumes.all.get(volume)?.cast(segment.in_units(unit));
        Ok(hit.map(|VoxelHit { contact, voxel, kind }| {
            (contact, Thing::Voxel { volume, position: voxel, kind })
        }))
    }

    fn cast_at_props(&mut self, piece: &Piece, segment: Segment) -> Result<Found> {
        // The margin covers the rounding of the box to floats.
        let [low, high] = piece.reach(&self.prop_scale(), false).map(|corner| corner.as_dvec3());
        let margin = 1e-6 * low.abs().max(high.abs());
        if segment.in_units(self.cell_unit()).within([low - margin, high + margin]).is_none() {
            return Ok(None);
        }
        let shown = self.instances.kept.get(piece.visual)?.data.shape.mesh;
        // Nothing is drawn of a model that is being loaded, or of a mesh that is gone.
        let bounds = self.prop_scale().bounds_of(shown).filter(|bounds| *bounds != EMPTY_BOUNDS);
        let Some(bounds) = bounds else { return Ok(None) };
        let triangles = match shown.kind() {
            Some(Kind::Model) => self.models.triangles_of(shown),
            _ => self.services.mesh_triangles(shown),
        };
        let triangles = triangles.map_err(|error| self.services.about(shown, error))?;
        let hit = self.instances.kept.get_mut(piece.visual)?.cast(segment, &triangles, bounds)?;
        Ok(hit.map(|InstanceHit { contact, instance, triangle }| {
            (contact, Thing::Prop { shown, props_index: piece.group, instance, triangle })
        }))
    }
}
