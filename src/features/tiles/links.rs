//! Writes and links, which keep the masks of neighbouring maps right across their edges.

use super::{
    TileMaps,
    grid::{NEIGHBORS, Patch},
};
use crate::{
    abi::Rect,
    error::{Result, error},
    features::Scope,
    handle::{Handle, Kind},
    os::heap::Room,
    turn::Turn,
};

impl Scope<'_, TileMaps> {
    /// The map that is linked to `map` on `side`, or null.
    fn neighbor(&self, map: Handle, side: usize) -> Result<Handle> {
        Ok(self.host.maps.get(map)?.links[side])
    }

    /// The side on which the map that is linked to `map` on `side` has that link.
    fn way_back(&self, map: Handle, side: usize) -> Result<usize> {
        Ok(self.host.maps.get(map)?.turns[side].way_back(side))
    }

    /// Copies the tiles of `area` that touch the neighbour on `side` into that neighbour's border.
    /// Unless `is_present`, it clears them there instead.
    fn share_edge(
        &mut self,
        map: Handle,
        side: usize,
        area: Option<Rect>,
        is_present: bool,
    ) -> Result<()> {
        let editable = self.host.maps.get(map)?;
        let Some(other) = editable.links[side].non_null() else { return Ok(()) };
        let turn = editable.turns[side];
        let (width, height) = editable.map.grid.size();
        for (x, y) in editable.edge(side, area) {
            let kind =
                if is_present { self.host.maps.get(map)?.map.grid.tile(x, y).kind } else { 0 };
            let [x, y] = turn.place([x.into(), y.into()], [width.into(), height.into()]);
            self.host.maps.get_mut(other)?.set_border_tile(
                turn.side(side),
                x as u32,
                y as u32,
                kind,
            );
            self.host.edited.insert(other);
        }
        Ok(())
    }

    /// Reserves room in `other` for `share_edge`, and returns about how many more bytes that will
    /// allocate. Sharing an edge cannot fail, so that a link is never left half done.
    fn reserve_edge(
        &mut self,
        map: Handle,
        side: usize,
        area: Option<Rect>,
        other: Handle,
    ) -> Result<usize> {
        if other.is_null() {
            return Ok(0);
        }
        let tiles = self.host.maps.get(map)?.edge(side, area).len();
        self.host.maps.get_mut(other)?.reserve_edge(tiles)
    }

    /// Like `reserve_edge`, for making or undoing a whole link, in both directions.
    fn reserve_link(
        &mut self,
        map: Handle,
        side: usize,
        other: Handle,
        way_back: usize,
    ) -> Result<usize> {
        if other.is_null() {
            return Ok(0);
        }
        let there = self.reserve_edge(map, side, None, other)?;
        Ok(there + self.reserve_edge(other, way_back, None, map)?)
    }

    fn reserve_unlink(&mut self, map: Handle, side: usize) -> Result<usize> {
        self.reserve_link(map, side, self.neighbor(map, side)?, self.way_back(map, side)?)
    }

    /// Writes a patch that lies inside the map, and updates the borders of the linked maps.
    pub fn patch(&mut self, map: Handle, patch: Patch<'_>) -> Result<()> {
        let links = self.host.maps.get(map)?.links;
        let mut edge_bytes = 0;
        for (side, other) in links.into_iter().enumerate() {
            edge_bytes += self.reserve_edge(map, side, Some(patch.area), other)?;
        }
        let room = Room::for_bytes(edge_bytes)?;
        let written = self.host.maps.get_mut(map)?.write(patch);
        written.map_err(|error| self.services.about(map, error))?;
        self.host.edited.insert(map);
        drop(room);
        (0..NEIGHBORS.len()).try_for_each(|side| self.share_edge(map, side, Some(patch.area), true))
    }

    fn unlink(&mut self, map: Handle, side: usize) -> Result<()> {
        let Some(other) = self.neighbor(map, side)?.non_null() else { return Ok(()) };
        for (map, side) in [(map, side), (other, self.way_back(map, side)?)] {
            self.share_edge(map, side, None, false)?;
            self.host.maps.get_mut(map)?.links[side] = Handle::NULL;
        }
        Ok(())
    }

    /// A null `other` only undoes the link on that side.
    pub fn link(&mut self, map: Handle, side: usize, other: Handle) -> Result<()> {
        self.link_turned(map, side, other, Turn::NONE)
    }

    /// `turn` leads from the axes of `map` to those of `other`.
    pub fn link_turned(
        &mut self,
        map: Handle,
        side: usize,
        other: Handle,
        turn: Turn,
    ) -> Result<()> {
        let [width, height] = turn.size(self.host.maps.get(map)?.map.grid.size().into());
        let mut bytes = self.reserve_unlink(map, side)?;
        if other.is_null() {
            Room::for_bytes(bytes)?;
            return self.unlink(map, side);
        }
        self.services.check(other, Kind::Tilemap)?;
        let (other_width, other_height) = self.host.maps.get(other)?.map.grid.size();
        let (dx, dy) = NEIGHBORS[turn.side(side)];
        if (dx == 0 && other_width != width) || (dy == 0 && other_height != height) {
            let error = error!(
                InvalidValue,
                "it is {other_width}x{other_height}, so its edge does not fit a map of \
                 {width}x{height}"
            );
            return Err(self.services.about(other, error));
        }
        let way_back = turn.way_back(side);
        bytes += self.reserve_unlink(other, way_back)?;
        bytes += self.reserve_link(map, side, other, way_back)?;
        Room::for_bytes(bytes)?;
        self.unlink(map, side)?;
        self.unlink(other, way_back)?;
        for (map, side, other, turn) in
            [(map, side, other, turn), (other, way_back, map, turn.reversed())]
        {
            let editable = self.host.maps.get_mut(map)?;
            editable.links[side] = other;
            editable.turns[side] = turn;
            self.share_edge(map, side, None, true)?;
        }
        Ok(())
    }

    /// Unlinks a map that is about to be destroyed. This must work however short memory is.
    pub(super) fn unlink_all(&mut self, map: Handle) -> Result<()> {
        for side in 0..NEIGHBORS.len() {
            let Some(other) = self.neighbor(map, side)?.non_null() else { continue };
            if other != map {
                self.share_edge(map, side, None, false)?;
            }
            let way_back = self.way_back(map, side)?;
            self.host.maps.get_mut(other)?.links[way_back] = Handle::NULL;
            self.host.maps.get_mut(map)?.links[side] = Handle::NULL;
        }
        Ok(())
    }
}
