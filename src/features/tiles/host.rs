//! The host's side of tile maps.

use rustc_hash::FxHashSet;

use super::{
    Changes, EditableMap, Map, StyleDesc,
    grid::{Patch, flips},
    visual::Tilemap,
};
use crate::{
    abi::{self, Rect},
    error::{Error, Result},
    event::Event,
    features::{Feature, Queued, Records, Scope, Services, Site},
    frame::Visual,
    handle::{Handle, Kind},
    os::heap::gather,
    resources::{Device, check_area, whole},
};

#[derive(Default)]
pub struct TileMaps {
    pub maps: Records<EditableMap>,
    /// Those with edits that the queue has not had yet.
    pub(super) edited: FxHashSet<Handle>,
}

/// Edits that go into the queue with the next frame.
pub type Unsent = Vec<(Handle, Changes)>;
/// Each map that has any link, with its eight neighbours.
pub type SavedLinks = Vec<(Handle, [Handle; 8])>;

impl TileMaps {
    pub fn scope<'a>(&'a mut self, services: &'a dyn Services) -> Scope<'a, Self> {
        Scope { host: self, uses: (), services }
    }

    /// A map that is about to change.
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
    type Saved = (Unsent, SavedLinks);
    type Uses<'a> = ();

    fn bytes(map: &Map) -> usize {
        map.grid.bytes()
    }

    fn apply(map: &mut Map, changes: &Changes) {
        map.apply(changes);
    }

    fn create_visual(map: &Map, site: Site<'_>) -> Result<Box<dyn Visual>> {
        let visual = Tilemap::new(site.device, map.clone())?;
        visual.label(site.device, site.label);
        Ok(Box::new(visual))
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
        let linked = maps().filter(|(_, map)| map.links != [Handle::NULL; 8]);
        Ok((
            gather(unsent.map(|(handle, map)| (*handle, map.changes())))?,
            gather(linked.map(|(handle, map)| (*handle, map.links)))?,
        ))
    }

    fn restore(scope: &mut Scope<'_, Self>, (unsent, links): Self::Saved) -> Result<()> {
        for (map, changes) in &unsent {
            scope.host.edit(*map)?.restore(changes, false)?;
        }
        for (map, neighbors) in links {
            for (side, other) in neighbors.into_iter().enumerate().filter(|each| !each.1.is_null())
            {
                scope.link(map, side, other)?;
            }
        }
        Ok(())
    }
}

impl Scope<'_, TileMaps> {
    /// Looks at a map with all the edits so far.
    pub fn read<R>(&self, map: Handle, read: impl FnOnce(&EditableMap) -> Result<R>) -> Result<R> {
        read(self.host.maps.get(map)?).map_err(|error| self.services.about(map, error))
    }

    /// Warns, once for each map, if it has a kind that its atlas has no cell for. Says whether it did.
    pub fn warn_of_missing_cells(&mut self, map: Handle) -> bool {
        let warning: Option<Error> =
            self.host.maps.0.get_mut(&map).and_then(EditableMap::take_warning);
        let Some(warning) = warning else { return false };
        self.services.raise(Event::failure(
            abi::EVENT_WARNING,
            map,
            &self.services.about(map, warning),
        ));
        true
    }

    /// Checks the area of a write, which is the whole map unless one is given. `values` gets its number of tiles.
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
            flips::check(values).map(|()| values)
        })?;
        self.patch(map, Patch { area, kinds: None, flips: Some(flips) })
    }

    /// `describe` overwrites a description with that of the new style.
    pub fn restyle(
        &mut self,
        map: Handle,
        describe: impl FnOnce(&mut StyleDesc) -> Result<()>,
    ) -> Result<()> {
        let editable = self.host.maps.get_mut(map)?;
        let restyled = editable.new_style(describe).and_then(|style| editable.set_style(style));
        restyled.map_err(|error| self.services.about(map, error))?;
        self.host.edited.insert(map);
        self.warn_of_missing_cells(map);
        Ok(())
    }
}
