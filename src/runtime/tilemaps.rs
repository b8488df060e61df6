//! Reading, editing and linking tile maps, from any thread.

use super::{Context, context::Front};
use crate::{
    abi::Rect,
    error::{Result, ensure},
    handle::Handle,
    resources::{check_area, whole},
    tiles::{NEIGHBORS, opposite},
    visuals::tilemap::{EditableMap, Style},
};

impl Front {
    /// Tells the map on `side` of `map` about the tiles of `area` that touch it; or, unless
    /// `present`, that they are gone.
    fn share_edge(
        &mut self,
        map: Handle,
        side: usize,
        area: Option<Rect>,
        present: bool,
    ) -> Result<()> {
        let (editable, _) = self.catalog.tilemap(map)?;
        let Some(other) = editable.links[side].non_null() else { return Ok(()) };
        let edge = editable.edge(side, area.unwrap_or(whole(editable.map.grid.size())));
        let (editable, _) = self.catalog.tilemap(other)?;
        for &(x, y, kind) in &edge {
            editable.set_beyond(side, x, y, if present { kind } else { 0 });
        }
        self.edited_maps.extend(edge.first().map(|_| other));
        Ok(())
    }

    fn unlink(&mut self, map: Handle, side: usize) -> Result<()> {
        let Some(other) = self.catalog.tilemap(map)?.0.links[side].non_null() else {
            return Ok(());
        };
        for (map, side) in [(map, side), (other, opposite(side))] {
            self.share_edge(map, side, None, false)?;
            self.catalog.tilemap(map)?.0.links[side] = Handle::NULL;
        }
        Ok(())
    }

    /// A null `other` only undoes the link on that side.
    pub fn link(&mut self, map: Handle, side: usize, other: Handle) -> Result<()> {
        let (width, height) = self.catalog.tilemap(map)?.0.map.grid.size();
        if other.is_null() {
            return self.unlink(map, side);
        }
        let (editable, name) = self.catalog.tilemap(other)?;
        let (size, (dx, dy)) = (editable.map.grid.size(), NEIGHBORS[side]);
        ensure!(
            (dx != 0 || size.0 == width) && (dy != 0 || size.1 == height),
            InvalidValue,
            "{name} is {}x{}, so its edge does not fit a map of {width}x{height}",
            size.0,
            size.1
        );
        self.unlink(map, side)?;
        self.unlink(other, opposite(side))?;
        for (map, side, other) in [(map, side, other), (other, opposite(side), map)] {
            self.catalog.tilemap(map)?.0.links[side] = other;
            self.share_edge(map, side, None, true)?;
        }
        Ok(())
    }

    pub fn unlink_all(&mut self, map: Handle) -> Result<()> {
        (0..NEIGHBORS.len()).try_for_each(|side| self.unlink(map, side))
    }
}

impl Context {
    /// Looks at a map with all the edits so far.
    pub fn read_tilemap<R>(
        &self,
        map: Handle,
        read: impl FnOnce(&EditableMap) -> Result<R>,
    ) -> Result<R> {
        let mut front = self.front()?;
        let (editable, name) = front.catalog.tilemap(map)?;
        read(editable).map_err(|error| error.about(name))
    }

    /// `kinds` gets the number of tiles, once the area is known to fit. No area is the whole map.
    pub fn write_tilemap<K: AsRef<[u32]>>(
        &self,
        map: Handle,
        area: Option<Rect>,
        kinds: impl FnOnce(usize) -> Result<K>,
    ) -> Result<()> {
        let mut front = self.front()?;
        let (editable, name) = front.catalog.tilemap(map)?;
        let area = area.unwrap_or(whole(editable.map.grid.size()));
        let kinds = check_area(area, editable.map.grid.size())
            .and_then(|()| kinds(area.width as usize * area.height as usize))
            .map_err(|error| error.about(name))?;
        editable.write(area, kinds.as_ref());
        front.edited_maps.insert(map);
        (0..NEIGHBORS.len()).try_for_each(|side| front.share_edge(map, side, Some(area), true))
    }

    pub fn restyle_tilemap(
        &self,
        map: Handle,
        style: impl FnOnce() -> Result<Style>,
    ) -> Result<()> {
        let mut front = self.front()?;
        let (editable, name) = front.catalog.tilemap(map)?;
        editable.set_style(style().map_err(|error| error.about(name))?);
        front.edited_maps.insert(map);
        Ok(())
    }

    pub fn link_tilemaps(&self, map: Handle, side: usize, other: Handle) -> Result<()> {
        self.front()?.link(map, side, other)
    }
}
