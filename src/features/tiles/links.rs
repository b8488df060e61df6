//! Writes and links, which keep the masks of neighbouring maps right across their edges.

use super::{
    TileMaps,
    grid::{NEIGHBORS, Patch, opposite},
};
use crate::{
    abi::Rect,
    error::{Result, error},
    features::Scope,
    handle::{Handle, Kind},
    os::heap::Room,
};

impl Scope<'_, TileMaps> {
    /// The map that is linked to `map` on `side`, or null.
    fn neighbor(&self, map: Handle, side: usize) -> Result<Handle> {
        Ok(self.host.maps.get(map)?.links[side])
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
        for (x, y) in editable.edge(side, area) {
            let kind =
                if is_present { self.host.maps.get(map)?.map.grid.tile(x, y).kind } else { 0 };
            self.host.maps.get_mut(other)?.set_border_tile(side, x, y, kind);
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
    fn reserve_link(&mut self, map: Handle, side: usize, other: Handle) -> Result<usize> {
        if other.is_null() {
            return Ok(0);
        }
        let there = self.reserve_edge(map, side, None, other)?;
        Ok(there + self.reserve_edge(other, opposite(side), None, map)?)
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
        for (map, side) in [(map, side), (other, opposite(side))] {
            self.share_edge(map, side, None, false)?;
            self.host.maps.get_mut(map)?.links[side] = Handle::NULL;
        }
        Ok(())
    }

    /// A null `other` only undoes the link on that side.
    pub fn link(&mut self, map: Handle, side: usize, other: Handle) -> Result<()> {
        let (width, height) = self.host.maps.get(map)?.map.grid.size();
        let mut bytes = self.reserve_link(map, side, self.neighbor(map, side)?)?;
        if other.is_null() {
            Room::for_bytes(bytes)?;
            return self.unlink(map, side);
        }
        self.services.check(other, Kind::Tilemap)?;
        let (other_width, other_height) = self.host.maps.get(other)?.map.grid.size();
        let (dx, dy) = NEIGHBORS[side];
        if (dx == 0 && other_width != width) || (dy == 0 && other_height != height) {
            let error = error!(
                InvalidValue,
                "it is {other_width}x{other_height}, so its edge does not fit a map of \
                 {width}x{height}"
            );
            return Err(self.services.about(other, error));
        }
        bytes += self.reserve_link(other, opposite(side), self.neighbor(other, opposite(side))?)?;
        bytes += self.reserve_link(map, side, other)?;
        Room::for_bytes(bytes)?;
        self.unlink(map, side)?;
        self.unlink(other, opposite(side))?;
        for (map, side, other) in [(map, side, other), (other, opposite(side), map)] {
            self.host.maps.get_mut(map)?.links[side] = other;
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
            self.host.maps.get_mut(other)?.links[opposite(side)] = Handle::NULL;
            self.host.maps.get_mut(map)?.links[side] = Handle::NULL;
        }
        Ok(())
    }
}
