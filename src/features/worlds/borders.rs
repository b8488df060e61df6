//! Joins each resident cell to its neighbours: by the links of its tiles and voxels, and by the rim of its terrain.

use super::{
    Pieces, World,
    cells::{self, Cell},
    links::End,
    site::SeenHeights,
};
use crate::{
    error::Result,
    features::tiles::grid::NEIGHBORS,
    handle::{Handle, Kind},
    turn::Turn,
};

impl World {
    pub(super) fn mark_rims_stale(&mut self, cell: Cell) {
        for each in self.with_neighbors(cell) {
            if self.resident.get(&each).is_some_and(|content| content.heights.is_some()) {
                self.stale_rims.insert(each);
            }
        }
    }

    /// As [`World::mark_rims_stale`], after the cell's samples have changed. Its own rim's mesh depends on more of
    /// them than [`Content::set_rim`](super::Content::set_rim) compares.
    pub(super) fn mark_rims_edited(&mut self, cell: Cell) {
        if let Some(content) = self.resident.get_mut(&cell) {
            content.coarse_rim_hash = None;
        }
        self.mark_rims_stale(cell);
    }

    /// In the order of [`NEIGHBORS`], each with the turn to its axes.
    fn neighbors(&self, cell: Cell) -> [Option<(Cell, Turn)>; 8] {
        NEIGHBORS.map(|(x, y)| self.residency.space.neighbor(cell, Cell(x.into(), y.into())))
    }

    fn with_neighbors(&self, cell: Cell) -> impl Iterator<Item = Cell> + use<> {
        self.neighbors(cell).into_iter().flatten().map(|(neighbor, _)| neighbor).chain([cell])
    }

    /// Takes note of a link that the host has made between any two maps. A null `other` undid it.
    pub fn note_link(&mut self, map: Handle, side: usize, other: Handle) {
        let end = |map: Handle| {
            self.cells_of_maps.get(&map).map_or(End::Map(map), |&cell| End::Cell(cell))
        };
        self.links.set(end(map), side, other.non_null().map(end));
    }

    pub(super) fn map_at(&self, end: End) -> Option<Handle> {
        match end {
            End::Cell(cell) => self.resident.get(&cell)?.piece(Kind::Tilemap),
            End::Map(map) => Some(map),
        }
    }

    /// What the host has chosen for one side of a cell's map, unless that was a map which is gone.
    fn chosen_link(&self, cell: Cell, side: usize, pieces: &Pieces<'_>) -> Option<Option<End>> {
        match self.links.get(cell, side)? {
            Some(End::Map(map)) if !pieces.tiles.maps.0.contains_key(&map) => None,
            end => Some(end),
        }
    }

    /// Links the sides whose turn `is_due`.
    pub(super) fn link_sides(
        &self,
        cell: Cell,
        pieces: &mut Pieces<'_>,
        is_due: impl Fn(Turn) -> bool,
    ) {
        let voxels = |cell: Cell| self.resident.get(&cell)?.piece(Kind::Voxels);
        for (side, neighbor) in self.neighbors(cell).into_iter().enumerate() {
            if !is_due(neighbor.map_or(Turn::NONE, |(_, turn)| turn)) {
                continue;
            }
            if let Some((neighbor, turn)) = neighbor
                && let Some((own, other)) = voxels(cell).zip(voxels(neighbor))
            {
                pieces.link(own, side, other, turn);
            }
            let free = neighbor.filter(|&(neighbor, turn)| {
                self.chosen_link(neighbor, turn.way_back(side), pieces).is_none()
            });
            let end = match self.chosen_link(cell, side, pieces) {
                Some(chosen) => chosen.map(|end| (end, Turn::NONE)),
                None => free.map(|(neighbor, turn)| (End::Cell(neighbor), turn)),
            };
            if let Some((end, turn)) = end
                && let Some((own, other)) = self.map_at(End::Cell(cell)).zip(self.map_at(end))
            {
                pieces.link(own, side, other, turn);
            }
        }
    }

    pub(super) fn link(&mut self, cell: Cell, pieces: &mut Pieces<'_>) {
        self.link_sides(cell, pieces, |_| true);
        for each in self.with_neighbors(cell) {
            if let Some(content) = self.resident.get_mut(&each) {
                // Sharing only saves memory, so a failure does no harm.
                _ = content.share_loaded_map(pieces);
            }
        }
    }

    fn rim_of(&self, cell: Cell, is_coarse: bool) -> Option<cells::TerrainMesh> {
        let from = &self.resident.get(&cell)?.site;
        let around = |[x, y]: [i64; 2]| {
            let step = Cell(x, y);
            let (cell, turn) = self.residency.space.neighbor(cell, step)?;
            let heights = self.resident.get(&cell)?.heights.as_ref()?;
            Some(SeenHeights { heights, is_coarse, from, step, cell, turn })
        };
        let own = around([0, 0])?;
        let mut rim = cells::rim(own, around);
        if self.residency.space.far_levels > 0 {
            cells::morphing::cut_evenly(&mut rim, own.heights.quads());
        }
        Some(rim)
    }

    /// Rebuilds each stale rim to fit the cell's neighbours.
    pub(super) fn update_rims(&mut self, pieces: &mut Pieces<'_>) -> Result<()> {
        while let Some(&cell) = self.stale_rims.last() {
            let rim = self.rim_of(cell, false);
            let coarse =
                if self.residency.space.far_levels > 0 { self.rim_of(cell, true) } else { None };
            if let Some((rim, content)) = rim.zip(self.resident.get_mut(&cell)) {
                self.uploaded_bytes += content.set_rim(rim, coarse, cell, pieces)?;
                self.extent.include(content);
            }
            self.stale_rims.pop_last();
        }
        Ok(())
    }
}
