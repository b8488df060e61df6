//! The host's side of tile maps.

use rustc_hash::FxHashSet;

use super::{
    Map, StyleDesc,
    editable::EditableMap,
    grid::{Patch, flips},
    map::Changes,
    visual::Tilemap,
};
use crate::{
    abi::{self, Rect},
    error::Result,
    event::Event,
    features::{Feature, Queued, Records, Scope, Services, VisualContext},
    frame::Visual,
    handle::{Handle, Kind},
    os::heap::collect_checked,
    resources::{Device, check_area, whole},
    turn::Turn,
};

#[derive(Default)]
pub struct TileMaps {
    pub maps: Records<EditableMap>,
    /// The maps with edits that have not been queued yet.
    pub(super) edited: FxHashSet<Handle>,
}

/// Edits that go into the queue with the next frame.
pub type UnsentChanges = Vec<(Handle, Changes)>;
/// Each map that has any link, with its eight neighbours.
pub type SavedLinks = Vec<(Handle, [Handle; 8])>;

impl TileMaps {
    pub fn scope<'a>(&'a mut self, services: &'a dyn Services) -> Scope<'a, Self> {
        Scope { host: self, uses: (), services }
    }

    /// Returns a map for changing, and marks it as edited.
    pub fn edit(&mut self, map: Handle) -> Result<&mut EditableMap> {
        let editable = self.maps.get_mut(map)?;
        self.edited.insert(map);
        Ok(editable)
    }
}

impl Feature for TileMaps {
    const KIND: Kind = Kind::Tilemap;
    const INCLUDES: &[(&str, &str)] = &[("kakan/mask.glsl", include_str!("mask.glsl"))];
    type Description = Map;
    type Edit = Changes;
    type Saved = (UnsentChanges, SavedLinks);
    type Uses<'a> = ();

    fn bytes(map: &Map) -> usize {
        map.grid.bytes()
    }

    fn apply(map: &mut Map, changes: &Changes) {
        map.apply(changes);
    }

    fn create_visual(map: &Map, site: VisualContext<'_>) -> Result<Box<dyn Visual>> {
        Ok(Box::new(Tilemap::new(site.device, map.clone(), site.label)?))
    }

    fn edit_visual(
        visual: &mut dyn Visual,
        device: &mut dyn Device,
        changes: &Changes,
    ) -> Result<()> {
        visual.downcast_mut::<Tilemap>().map_or(Ok(()), |map| map.apply(device, changes))
    }

    fn admit(scope: &mut Scope<'_, Self>, handle: Handle, map: &Map) -> Result<()> {
        scope.host.maps.insert(handle, map.clone().into())
    }

    fn admit_edit(scope: &mut Scope<'_, Self>, handle: Handle, changes: &Changes) -> Result<()> {
        scope.host.maps.get_mut(handle)?.restore(changes, true)
    }

    fn forget(scope: &mut Scope<'_, Self>, map: Handle) {
        _ = scope.unlink_all(map);
        scope.host.edited.remove(&map);
        scope.host.maps.remove(map);
    }

    fn before_submit(scope: &mut Scope<'_, Self>) -> Result<()> {
        let TileMaps { maps, edited } = scope.host;
        if edited.is_empty() {
            return Ok(());
        }
        scope.services.reserve_edits(edited.len())?;
        for map in edited.drain() {
            scope.services.edit::<Self>(map, maps.get_mut(map)?.take_changes(), Queued::Last)?;
        }
        Ok(())
    }

    fn save(scope: &mut Scope<'_, Self>) -> Result<Self::Saved> {
        let maps = || scope.host.maps.0.iter();
        let unsent = maps().filter(|(handle, _)| scope.host.edited.contains(handle));
        // A world makes the links that turn again.
        let straight = |map: &EditableMap| {
            std::array::from_fn(|side| {
                if map.turns[side] == Turn::NONE { map.links[side] } else { Handle::NULL }
            })
        };
        let links = maps().map(|(handle, map)| (*handle, straight(map)));
        Ok((
            collect_checked(unsent.map(|(handle, map)| (*handle, map.changes())))?,
            collect_checked(links.filter(|(_, links)| *links != [Handle::NULL; 8]))?,
        ))
    }

    fn restore(scope: &mut Scope<'_, Self>, (unsent, links): Self::Saved) -> Result<()> {
        for (map, changes) in &unsent {
            scope.host.edit(*map)?.restore(changes, false)?;
        }
        for (map, neighbors) in links {
            for (side, other) in neighbors.into_iter().enumerate() {
                if !other.is_null() {
                    scope.link(map, side, other)?;
                }
            }
        }
        Ok(())
    }
}

impl Scope<'_, TileMaps> {
    /// Reads a map with all the edits so far. An error gets the map's name.
    pub fn read<R>(&self, map: Handle, read: impl FnOnce(&EditableMap) -> Result<R>) -> Result<R> {
        read(self.host.maps.get(map)?).map_err(|error| self.services.about(map, error))
    }

    /// Warns, once for each map, if it has a kind that its atlas has no cell for. Says whether it did.
    pub fn warn_of_missing_cells(&mut self, map: Handle) -> bool {
        let Some(editable) = self.host.maps.0.get_mut(&map) else { return false };
        let Some(warning) = editable.missing_cells.take_warning(&editable.map) else {
            return false;
        };
        let warning = self.services.about(map, warning);
        self.services.raise(Event::failure(abi::EVENT_WARNING, map, &warning));
        true
    }

    /// Checks the area of a write, which defaults to the whole map, and calls `values` with its tile count.
    fn values_for<V>(
        &self,
        map: Handle,
        area: Option<Rect>,
        values: impl FnOnce(usize) -> Result<V>,
    ) -> Result<(Rect, V)> {
        self.read(map, |editable| {
            let area = area.unwrap_or(whole(editable.map.grid.size()));
            check_area(area, editable.map.grid.size())?;
            Ok((area, values(area.width as usize * area.height as usize)?))
        })
    }

    pub fn write_kinds<K: AsRef<[u32]>>(
        &mut self,
        map: Handle,
        area: Option<Rect>,
        kinds: impl FnOnce(usize) -> Result<K>,
    ) -> Result<()> {
        let (area, kinds) = self.values_for(map, area, kinds)?;
        self.patch(map, Patch { area, kinds: Some(kinds.as_ref()), flips: None })?;
        self.warn_of_missing_cells(map);
        Ok(())
    }

    pub fn write_flips<'a>(
        &mut self,
        map: Handle,
        area: Option<Rect>,
        given: impl FnOnce(usize) -> Result<&'a [u8]>,
    ) -> Result<()> {
        let (area, flips) = self.values_for(map, area, |count| {
            let values = given(count)?;
            flips::check(values)?;
            Ok(values)
        })?;
        self.patch(map, Patch { area, kinds: None, flips: Some(flips) })
    }

    /// `describe` overwrites a description with that of the new style.
    pub fn restyle(
        &mut self,
        map: Handle,
        describe: impl FnOnce(&mut StyleDesc) -> Result<()>,
    ) -> Result<()> {
        let restyled = self.host.maps.get_mut(map)?.restyle(describe);
        restyled.map_err(|error| self.services.about(map, error))?;
        self.host.edited.insert(map);
        self.warn_of_missing_cells(map);
        Ok(())
    }
}
