//! Shows the edits of terrain in the far cells, so that a hill that the player has built stays on the horizon.
//!
//! A far cell stores no edits. It takes them from the cells that it holds: all of them when it is loaded, from memory
//! and from their files, and then each further edit as it is made.

use super::{
    Content, Pieces, World, Worlds,
    cells::{Cell, CellPart, Channel, FarGrid, SampleArea, places},
    edits::Edits,
    saving::{Found, Revisions, Store},
    terrain_edits::EditedTerrain,
};
use crate::{error::Result, fallible::try_push, features::Access, handle::Handle};

impl Content {
    /// `None` for a far cell that has no terrain.
    fn far_grid(&self) -> Option<FarGrid> {
        let size = self.heights.as_ref()?.sample_counts();
        Some(FarGrid::new(self.site.cell, self.site.space.level, size))
    }

    /// Brings a far cell's samples in a part of `cell` up to that cell's edits, and returns their area if any changed.
    fn show_edits_of(
        &mut self,
        cell: Cell,
        part: CellPart,
        edits: &Edits,
    ) -> Result<Option<SampleArea>> {
        let Some((grid, heights)) = self.far_grid().zip(self.heights.as_mut()) else {
            return Ok(None);
        };
        let Some(area) = grid.samples_of(cell, part) else { return Ok(None) };
        let size = heights.sample_counts();
        let EditedTerrain { loaded, stale_patches } = &mut self.edited_terrain;
        let mut has_changed = false;
        for channel in [Channel::Heights, Channel::Splat] {
            let edits = edits.samples(channel);
            if edits.is_empty() && loaded.is_none() {
                continue;
            }
            for at @ [x, z] in places(area) {
                let unedited = loaded.as_ref().unwrap_or(heights).sample(channel, at);
                let value = edits.resample(channel, size, grid.place_in(cell, at), unedited);
                if value == heights.sample(channel, at) {
                    continue;
                }
                if !has_changed {
                    has_changed = true;
                    loaded.get_or_insert_with(|| heights.clone());
                    stale_patches.extend(heights.patches_near(area));
                }
                heights.samples_mut(channel)?[(z * size[0] + x) as usize] = value;
                if channel == Channel::Heights {
                    let height = f32::from_le_bytes(value);
                    let [low, high] = self.height_range;
                    self.height_range = [low.min(height), high.max(height)];
                }
            }
        }
        Ok(has_changed.then_some(area))
    }

    /// A damaged file counts as none. The host hears of it when its own cell is loaded.
    fn show_file_of(&mut self, cell: Cell, store: &Store) -> Result<()> {
        let edits = match store.read(cell)? {
            Found::Edits(edits) => *edits,
            Found::Nothing | Found::Damaged(_) => Edits::default(),
        };
        self.show_edits_of(cell, CellPart::WHOLE, &edits).map(drop)
    }
}

impl dyn Access<Worlds> + '_ {
    /// Puts the saved edits into a far cell that has been loaded, without the lock, and says which files it has read.
    /// [`World::complete_far_edits`] must follow.
    pub(super) fn read_far_edits(&self, world: Handle, content: &mut Content) -> Result<Revisions> {
        let Some(grid) = content.far_grid() else { return Ok(Revisions::new()) };
        let (store, files) = self.with(|scope| {
            let ledger = &mut scope.host.all.get_mut(world)?.world.ledger;
            Ok((ledger.store.clone(), ledger.files_to_read(grid)?))
        })?;
        if let Some(store) = &store {
            files.keys().try_for_each(|&cell| content.show_file_of(cell, store))?;
        }
        Ok(files)
    }
}

impl World {
    /// Puts the edits in memory into a far cell that has been loaded, and whatever has become of the files since they
    /// were `read`.
    pub(super) fn complete_far_edits(
        &mut self,
        content: &mut Content,
        read: &Revisions,
    ) -> Result<()> {
        let Some(grid) = content.far_grid() else { return Ok(()) };
        let files = self.ledger.files_to_read(grid)?;
        for &cell in read.keys().filter(|cell| !files.contains_key(cell)) {
            content.show_edits_of(cell, CellPart::WHOLE, &Edits::default())?;
        }
        for (&cell, revision) in &files {
            if let Some(store) = &self.ledger.store
                && read.get(&cell) != Some(revision)
            {
                content.show_file_of(cell, store)?;
            }
        }
        for (cell, edits) in grid.sampled(&self.edits) {
            content.show_edits_of(cell, CellPart::WHOLE, edits)?;
        }
        Ok(())
    }

    /// Passes a change of the edits in a part of a cell on to the far cells that hold it.
    pub(super) fn update_far_edits(&mut self, cell: Cell, part: CellPart, pieces: &mut Pieces<'_>) {
        let none = Edits::default();
        let edits = self.edits.get(&cell).unwrap_or(&none);
        for level in &mut self.far {
            let far_cell = cell.at_level(level.residency.space.level);
            if level.change_far_cell(far_cell, cell, part, edits).is_err() {
                // The edit stands, so a far cell that has no memory for it gets it with its next load.
                level.reload(far_cell, pieces);
            }
        }
    }

    /// This is a level of far cells, and `far_cell` is one of its own.
    fn change_far_cell(
        &mut self,
        far_cell: Cell,
        cell: Cell,
        part: CellPart,
        edits: &Edits,
    ) -> Result<()> {
        if let Some(content) = self.arrived.get_mut(&far_cell) {
            content.show_edits_of(cell, part, edits)?;
        }
        if let Some(content) = self.resident.get_mut(&far_cell)
            && let Some(area) = content.show_edits_of(cell, part, edits)?
        {
            self.mark_terrain_edited(far_cell, area);
        }
        Ok(())
    }

    /// Puts all far cells back as they were loaded.
    pub(super) fn revert_far_cells(&mut self) -> Result<()> {
        for level in &mut self.far {
            level.arrived.values_mut().for_each(Content::revert_terrain);
            let mut edited = Vec::new();
            for (&cell, content) in &level.resident {
                if content.edited_terrain.loaded.is_some() {
                    try_push(&mut edited, cell)?;
                }
            }
            edited.into_iter().for_each(|cell| level.revert_terrain_of(cell));
        }
        Ok(())
    }

    /// Requests the far cells again that a new save folder may change.
    pub(super) fn reload_far_edits(&mut self, pieces: &mut Pieces<'_>) -> Result<()> {
        for level in &mut self.far {
            let mut outdated = Vec::new();
            for (&cell, content) in level.resident.iter().chain(&level.arrived) {
                let Some(grid) = content.far_grid() else { continue };
                // If the folder cannot be listed, the load says so.
                let has_no_file = self.ledger.files_to_read(grid).is_ok_and(|all| all.is_empty());
                let has_edits = grid.sampled(&self.edits).next().is_some();
                if !has_no_file || has_edits || content.edited_terrain.loaded.is_some() {
                    try_push(&mut outdated, cell)?;
                }
            }
            for cell in outdated {
                level.reload(cell, pieces);
            }
        }
        Ok(())
    }
}
