//! Reading, editing and linking tile maps, from any thread.

use crate::{
    abi::{self, Rect},
    context::{
        Context,
        host::HostState,
        snapshot::{Description, Event},
    },
    error::{Result, ensure},
    features::tiles::{
        EditableMap, Map, StyleDesc,
        grid::{NEIGHBORS, Patch, flips, opposite},
    },
    handle::Handle,
    os::heap::Room,
    resources::{check_area, whole},
};

impl HostState {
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
        for (x, y) in editable.edge(side, area) {
            let kind = self.catalog.tilemap(map)?.0.map.grid.tile(x, y).kind;
            self.catalog.tilemap(other)?.0.set_beyond(side, x, y, if present { kind } else { 0 });
            self.edited_maps.insert(other);
        }
        Ok(())
    }

    /// Readies `other` to hear of the tiles of `area` on one side of `map`, and gives about how many
    /// bytes that will take. Sharing an edge cannot fail, so that a link is never left half done.
    fn prepare_edge(
        &mut self,
        map: Handle,
        side: usize,
        area: Option<Rect>,
        other: Handle,
    ) -> Result<usize> {
        if other.is_null() {
            return Ok(0);
        }
        let tiles = self.catalog.tilemap(map)?.0.edge(side, area).len();
        self.catalog.tilemap(other)?.0.prepare_edge(tiles)
    }

    /// Like `prepare_edge`, for both directions of a whole link.
    fn prepare_link(&mut self, map: Handle, side: usize, other: Handle) -> Result<usize> {
        if other.is_null() {
            return Ok(0);
        }
        let there = self.prepare_edge(map, side, None, other)?;
        Ok(there + self.prepare_edge(other, opposite(side), None, map)?)
    }

    fn prepare_unlink(&mut self, map: Handle, side: usize) -> Result<usize> {
        let other = self.catalog.tilemap(map)?.0.links[side];
        self.prepare_link(map, side, other)
    }

    /// Writes a patch that lies inside the map, and tells the maps next door.
    pub fn patch_tilemap(&mut self, map: Handle, patch: Patch<'_>) -> Result<()> {
        let links = self.catalog.tilemap(map)?.0.links;
        let mut edge_bytes = 0;
        for (side, other) in links.into_iter().enumerate() {
            edge_bytes += self.prepare_edge(map, side, Some(patch.area), other)?;
        }
        let room = Room::for_bytes(edge_bytes)?;
        let (editable, name) = self.catalog.tilemap(map)?;
        editable.write(patch).map_err(|error| error.about(name))?;
        self.edited_maps.insert(map);
        drop(room);
        (0..NEIGHBORS.len()).try_for_each(|side| self.share_edge(map, side, Some(patch.area), true))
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
        let mut bytes = self.prepare_unlink(map, side)?;
        if other.is_null() {
            Room::for_bytes(bytes)?;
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
        bytes += self.prepare_unlink(other, opposite(side))?;
        bytes += self.prepare_link(map, side, other)?;
        Room::for_bytes(bytes)?;
        self.unlink(map, side)?;
        self.unlink(other, opposite(side))?;
        for (map, side, other) in [(map, side, other), (other, opposite(side), map)] {
            self.catalog.tilemap(map)?.0.links[side] = other;
            self.share_edge(map, side, None, true)?;
        }
        Ok(())
    }

    /// For a map that is about to be destroyed, which has to work however short memory is.
    pub fn unlink_all(&mut self, map: Handle) -> Result<()> {
        for side in 0..NEIGHBORS.len() {
            let Some(other) = self.catalog.tilemap(map)?.0.links[side].non_null() else { continue };
            if other != map {
                self.share_edge(map, side, None, false)?;
            }
            self.catalog.tilemap(other)?.0.links[opposite(side)] = Handle::NULL;
            self.catalog.tilemap(map)?.0.links[side] = Handle::NULL;
        }
        Ok(())
    }
}

impl Context {
    /// Looks at a map with all the edits so far.
    pub fn read_tilemap<R>(
        &self,
        map: Handle,
        read: impl FnOnce(&EditableMap) -> Result<R>,
    ) -> Result<R> {
        let mut host = self.host()?;
        let (editable, name) = host.catalog.tilemap(map)?;
        read(editable).map_err(|error| error.about(name))
    }

    /// Warns, once for each map, if it has a kind that its atlas has no cell for. Any other
    /// resource, and a map that is gone, is passed over.
    pub fn warn_of_missing_cells(&self, host: &mut HostState, map: Handle) {
        if let Ok((editable, name)) = host.catalog.tilemap(map)
            && let Some(warning) = editable.take_warning()
        {
            self.events.push(Event::failure(abi::EVENT_WARNING, map, &warning.about(name)));
        }
    }

    pub fn create_tilemap(&self, label: &str, map: Map) -> Result<Handle> {
        let handle = self.create(label, Description::Tilemap(map), None)?;
        self.warn_of_missing_cells(&mut *self.host()?, handle);
        Ok(handle)
    }

    /// `kinds` gets the number of tiles, once the area is known to fit. No area is the whole map.
    pub fn write_tilemap<K: AsRef<[u32]>>(
        &self,
        map: Handle,
        area: Option<Rect>,
        kinds: impl FnOnce(usize) -> Result<K>,
    ) -> Result<()> {
        let mut host = self.host()?;
        let (area, kinds) = values_for(&mut host, map, area, kinds)?;
        host.patch_tilemap(map, Patch { area, kinds: Some(kinds.as_ref()), flips: None })?;
        self.warn_of_missing_cells(&mut host, map);
        Ok(())
    }

    /// Like [`Context::write_tilemap`].
    pub fn flip_tiles<'a>(
        &self,
        map: Handle,
        area: Option<Rect>,
        given: impl FnOnce(usize) -> Result<&'a [u8]>,
    ) -> Result<()> {
        let mut host = self.host()?;
        let (area, flips) = values_for(&mut host, map, area, |count| {
            let values = given(count)?;
            flips::check(values).map(|()| values)
        })?;
        host.patch_tilemap(map, Patch { area, kinds: None, flips: Some(flips) })
    }

    /// `describe` overwrites a description with that of the new style.
    pub fn restyle_tilemap(
        &self,
        map: Handle,
        describe: impl FnOnce(&mut StyleDesc) -> Result<()>,
    ) -> Result<()> {
        let mut host = self.host()?;
        let (editable, name) = host.catalog.tilemap(map)?;
        let style = editable.new_style(describe);
        style.and_then(|style| editable.set_style(style)).map_err(|error| error.about(name))?;
        host.edited_maps.insert(map);
        self.warn_of_missing_cells(&mut host, map);
        Ok(())
    }

    pub fn link_tilemaps(&self, map: Handle, side: usize, other: Handle) -> Result<()> {
        let mut host = self.host()?;
        host.link(map, side, other)?;
        for streamed in host.worlds.all.values_mut() {
            streamed.world.note_link(map, side, other);
        }
        Ok(())
    }
}

/// Checks the area of a write, and gets its values.
fn values_for<V>(
    host: &mut HostState,
    map: Handle,
    area: Option<Rect>,
    values: impl FnOnce(usize) -> Result<V>,
) -> Result<(Rect, V)> {
    let (editable, name) = host.catalog.tilemap(map)?;
    let area = area.unwrap_or(whole(editable.map.grid.size()));
    let values = check_area(area, editable.map.grid.size())
        .and_then(|()| values(area.width as usize * area.height as usize))
        .map_err(|error| error.about(name))?;
    Ok((area, values))
}
