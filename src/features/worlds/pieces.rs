//! How a world creates, links and destroys the resources that its cells are made of.

use super::{PieceData, cells::Cell};
use crate::{
    abi,
    error::{Error, Result},
    event::Event,
    features::{Scope, Services, instances::InstanceSets, tiles::TileMaps, voxels::Volumes},
    handle::{Handle, Kind},
    resources::Payload,
    turn::Turn,
};

/// The other features and the context's services, as one world uses them.
pub struct Pieces<'a> {
    pub world: Handle,
    pub instances: &'a mut InstanceSets,
    pub tiles: &'a mut TileMaps,
    pub volumes: &'a mut Volumes,
    pub services: &'a dyn Services,
}

impl Pieces<'_> {
    pub fn tile_maps(&mut self) -> Scope<'_, TileMaps> {
        self.tiles.scope(self.services)
    }

    fn instance_sets(&mut self) -> Scope<'_, InstanceSets> {
        Scope { host: self.instances, uses: (), services: self.services }
    }

    pub fn create(&mut self, cell: Cell, data: PieceData) -> Result<Handle> {
        let world = self.world;
        let label = cell.to_string();
        match data {
            PieceData::Mesh(mesh) => self.services.create_plain(world, &label, Payload::Mesh(mesh)),
            PieceData::Instances(data) => self.instance_sets().create(world, &label, data),
            PieceData::Tilemap(map) => self.tile_maps().create(world, &label, map),
            PieceData::Voxels(volume) => {
                self.volumes.scope(self.services).create_volume(world, &label, volume)
            }
        }
    }

    pub fn destroy(&mut self, piece: Handle) {
        match piece.kind() {
            Some(Kind::Instances) => self.instance_sets().destroy(piece),
            Some(Kind::Tilemap) => self.tile_maps().destroy(piece),
            Some(Kind::Voxels) => self.volumes.scope(self.services).destroy(piece),
            _ => self.services.destroy(piece),
        }
    }

    /// Links two tile maps or two voxel volumes, unless they do not fit. A null `other` unlinks a map.
    /// `turn` leads from the piece's axes to the other's.
    pub fn link(&mut self, piece: Handle, side: usize, other: Handle, turn: Turn) {
        match piece.kind() {
            Some(Kind::Voxels) => self.volumes.link(piece, side, other, turn),
            _ => _ = self.tile_maps().link_turned(piece, side, other, turn),
        }
    }

    /// Raises an event about a cell. `kind` is one of the `abi::EVENT_` constants.
    pub fn report(&self, kind: u32, cell: Cell, lod: u8) {
        let event = Event::new(kind, self.world, String::new());
        self.services.raise(Event { cell: [cell.0, cell.1], number: lod.into(), ..event });
    }

    pub fn report_failure(&self, cell: Cell, lod: u8, error: Error) {
        let error = self.services.about(self.world, error.about(cell));
        let event = Event::failure(abi::EVENT_CELL_FAILED, self.world, &error);
        self.services.raise(Event { cell: [cell.0, cell.1], number: lod.into(), ..event });
    }
}
