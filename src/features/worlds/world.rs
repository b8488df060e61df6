//! One world, and the life of its cells.
//!
//! A world lives wholly on the host's side of the queue. At submit, its job is replaced by jobs of the pieces
//! in view, placed around that moment's origin. So the render thread never sees a load, and a frame that is
//! replayed or captured has the cells that it had.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{
    Content, Look, Pieces,
    bounds::Extent,
    cells::{Answer, Cell, CellPart, Place, Request, Residency},
    edits::Edits,
    folder::SavedLoader,
    links::{End, Links},
    saving::Ledger,
    site::Site,
};
use crate::{
    abi,
    error::{Error, Result, ensure, error},
    fallible::try_collect,
    features::tiles::{Style, grid::NEIGHBORS},
    handle::{Handle, Kind},
    os::heap,
    peak::shrink_map,
    turn::Turn,
};

/// A burst of loads is spread out: each frame uploads at most one in this many of the waiting cells.
const BURST_FRAMES: usize = 24;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct World {
    pub residency: Residency,
    pub look: Look,
    pub(super) resident: FxHashMap<Cell, Content>,
    /// Cells that are loaded, and go to the GPU as the budget allows.
    pub(super) arrived: FxHashMap<Cell, Content>,
    /// The host's edits. Those of tiles and voxels are collected only when a cell is replaced, unloaded or saved.
    #[serde(default)]
    pub(super) edits: BTreeMap<Cell, Edits>,
    #[serde(default)]
    pub(super) ledger: Ledger,
    /// Resident cells whose terrain or props have edits that are not on the GPU yet.
    #[serde(skip)]
    pub(super) stale_pieces: BTreeSet<Cell>,
    #[serde(default)]
    pub(super) links: Links,
    /// The latest style that the edits of any cell have.
    #[serde(skip)]
    last_style: Option<Arc<Style>>,
    /// The resident cells, by their tile maps.
    #[serde(skip)]
    pub(super) cells_of_maps: FxHashMap<Handle, Cell>,
    /// Its levels of far cells, the finest first. Each is a world of terrain alone, and is saved as one.
    #[serde(skip)]
    pub(super) far: Vec<World>,
    /// The level whose request is taken next.
    #[serde(skip)]
    pub(super) next_level: usize,
    /// The terrain in view.
    #[serde(skip)]
    pub(super) terrain: Vec<super::terrain_view::Placed>,
    /// `None` if the host's own threads take the requests.
    #[serde(default)]
    pub loader: Option<SavedLoader>,
    /// Cells that are no longer wanted. One stays resident while there is no memory for its edits.
    #[serde(skip)]
    leaving: BTreeSet<Cell>,
    /// Resident cells whose rims (the strips of terrain along their borders) may not fit their neighbours.
    #[serde(skip)]
    pub(super) stale_rims: BTreeSet<Cell>,
    #[serde(skip)]
    pub(super) extent: Extent,
    #[serde(skip)]
    resident_bytes: u64,
    /// Bytes that have gone into the queue and count against the next frame's budget.
    #[serde(skip)]
    pub(super) uploaded_bytes: u64,
    /// The cells in view, each with its step from the origin.
    #[serde(skip)]
    pub(super) visible: Vec<(Cell, Cell)>,
    /// The cells of a world mostly share an atlas, so one warning is enough for all of them.
    #[serde(skip)]
    has_warned_of_atlas: bool,
}

/// Only a damaged snapshot can have a cell that has arrived without content.
fn lacks_content() -> Error {
    error!(SnapshotBroken, "its content is missing")
}

fn discard(content: Option<Content>, pieces: &mut Pieces<'_>) {
    for piece in content.iter().flat_map(Content::handles) {
        pieces.destroy(piece);
    }
}

impl World {
    pub fn new(residency: Residency, look: Look) -> Self {
        let far = super::far::levels_of(&residency);
        Self { residency, look, far, ..Self::default() }
    }

    /// Checks a world out of a snapshot. [`World::resume`] must follow.
    pub fn check_restored(&self) -> Result<()> {
        self.residency.check()?;
        self.look.check()?;
        self.resident.values().chain(self.arrived.values()).try_for_each(Content::check)?;
        let is_canonical = |cell: &Cell| self.residency.space.canonical(*cell) == *cell;
        ensure!(self.resident.keys().all(is_canonical), OutOfRange, "a cell is outside the world");
        self.edits.values().try_for_each(Edits::check)?;
        self.check_far_cells()?;
        self.loader.as_ref().map_or(Ok(()), SavedLoader::check)
    }

    /// Works out what a snapshot leaves out. [`World::apply_plan`] must follow.
    pub fn resume(&mut self, pieces: &mut Pieces<'_>) -> Result<()> {
        self.far.iter_mut().try_for_each(|level| level.resume(pieces))?;
        self.residency.make_room()?;
        let space = self.residency.space;
        for (&cell, content) in self.resident.iter_mut().chain(&mut self.arrived) {
            content.site = Site::new(space, cell);
        }
        // Tile maps do not save their links across the edges of a sphere.
        if space.sphere().is_some() {
            for cell in try_collect(self.resident.keys().map(|&cell| Ok(cell)))? {
                self.link_sides(cell, pieces, |turn| turn != Turn::NONE);
            }
        }
        for (&cell, content) in &mut self.resident {
            heap::check_room()?;
            content.share_loaded_map(pieces)?;
            self.edits.get(&cell).map_or(Ok(()), |edits| edits.show_props(content))?;
            self.stale_pieces.extend(content.has_stale_pieces().then_some(cell));
            self.cells_of_maps.try_reserve(1)?;
            if let Some(map) = content.piece(Kind::Tilemap) {
                self.cells_of_maps.insert(map, cell);
            }
            self.resident_bytes = self.resident_bytes.wrapping_add(content.bytes());
            self.extent.include(content);
            self.stale_rims.insert(cell);
            if !self.residency.holds(cell) {
                self.leaving.insert(cell);
            }
        }
        Ok(())
    }

    /// Whether [`World::upload`] has anything to do.
    pub fn has_uploads(&self) -> bool {
        self.levels().any(|each| {
            !each.arrived.is_empty()
                || !each.stale_rims.is_empty()
                || !each.stale_pieces.is_empty()
                || each.uploaded_bytes > 0
        })
    }

    /// The resources that the world has created for its cells.
    pub fn pieces(&self) -> impl Iterator<Item = Handle> {
        self.levels()
            .flat_map(|each| each.resident.values().chain(each.arrived.values()))
            .flat_map(Content::handles)
    }

    pub fn content(&self, cell: Cell) -> Option<&Content> {
        self.resident.get(&cell)
    }

    /// How many cells are resident, and their bytes.
    pub fn totals(&self) -> (usize, u64) {
        let bytes = self.levels().fold(0, |sum: u64, each| sum.wrapping_add(each.resident_bytes));
        (self.levels().map(|each| each.resident.len()).sum(), bytes)
    }

    /// The height and the normal of the terrain at a rebased place.
    pub fn ground(&self, place: Place) -> Option<(f32, glam::Vec3)> {
        let content = self.resident.get(&place.cell)?;
        let space = self.residency.space;
        let vertex =
            content.heights.as_ref()?.ground(&content.rim, space.in_cells(place.local).as_vec2());
        Some((vertex.position.y, content.site.normal(&vertex)))
    }

    /// Unloads what is no longer wanted. Call this after any change of the residency.
    pub fn apply_plan(&mut self, pieces: &mut Pieces<'_>) -> Result<()> {
        self.far.iter_mut().try_for_each(|level| level.apply_plan(pieces))?;
        self.residency.plan(|cell, is_unloaded| {
            discard(self.arrived.remove(&cell), pieces);
            if is_unloaded {
                self.leaving.insert(cell);
            }
        });
        while let Some(&cell) = self.leaving.first() {
            if self.collect_edits(cell, pieces).is_err() {
                break;
            }
            self.unload(cell, pieces);
        }
        self.release_saved_edits();
        shrink_map(&mut self.resident);
        shrink_map(&mut self.arrived);
        shrink_map(&mut self.cells_of_maps);
        self.update_rims(pieces)
    }

    pub(super) fn collect_edits(&mut self, cell: Cell, pieces: &mut Pieces<'_>) -> Result<()> {
        let Some(content) = self.resident.get(&cell) else { return Ok(()) };
        let edits = self.edits.entry(cell).or_default();
        let result = edits.collect(content, pieces);
        edits.share_style(&mut self.last_style);
        if result.is_ok() && edits.take_changed() {
            self.ledger.note_change(cell, edits, pieces.services);
        }
        if result.is_ok() && edits.is_empty() {
            self.edits.remove(&cell);
        }
        result
    }

    /// The cell's edits must have been collected.
    pub(super) fn unload(&mut self, cell: Cell, pieces: &mut Pieces<'_>) {
        self.leaving.remove(&cell);
        self.ledger.note_absence(cell);
        if let Some(content) = self.resident.remove(&cell) {
            let lod = content.lod;
            if let Some(map) = content.piece(Kind::Tilemap) {
                self.cells_of_maps.remove(&map);
            }
            self.resident_bytes = self.resident_bytes.wrapping_sub(content.bytes());
            discard(Some(content), pieces);
            self.report(abi::EVENT_CELL_UNLOADED, cell, lod, pieces);
            self.mark_rims_stale(cell);
        }
    }

    pub fn reload(&mut self, cell: Cell, pieces: &mut Pieces<'_>) {
        self.residency.reload(cell);
        discard(self.arrived.remove(&cell), pieces);
        for level in &mut self.far {
            level.reload(cell.at_level(level.residency.space.level), pieces);
        }
    }

    /// Forgets the edits of one cell or of all, and puts resident cells back as they were loaded.
    pub fn discard_edits(&mut self, cell: Option<Cell>, pieces: &mut Pieces<'_>) -> Result<()> {
        if let Some(cell) = cell {
            return self.discard_edits_of(cell, pieces);
        }
        for cell in try_collect(self.resident.keys().map(|&cell| Ok(cell)))? {
            self.discard_edits_of(cell, pieces)?;
        }
        self.discard_saved_edits(pieces.services)?;
        self.edits.clear();
        self.links = Links::default();
        self.revert_far_cells()
    }

    fn discard_edits_of(&mut self, cell: Cell, pieces: &mut Pieces<'_>) -> Result<()> {
        if let Some(content) = self.resident.get_mut(&cell) {
            content.revert(pieces)?;
            self.stale_pieces.extend(content.has_stale_pieces().then_some(cell));
        }
        self.revert_terrain_of(cell);
        self.edits.remove(&cell);
        self.update_far_edits(cell, CellPart::WHOLE, pieces);
        self.ledger.note_change(cell, &Edits::default(), pieces.services);
        for side in 0..NEIGHBORS.len() {
            let Some(other) = self.links.forget(End::Cell(cell), side) else { continue };
            if let Some(map) = self.map_at(End::Cell(cell)) {
                pieces.link(map, side, Handle::NULL, Turn::NONE);
            }
            self.link(cell, pieces);
            if let Some(End::Cell(other)) = other {
                self.link(other, pieces);
            }
        }
        Ok(())
    }

    /// `Ok(None)` in `loaded` means that there is no such cell. Returns whether the request was still wanted.
    pub fn answer(
        &mut self,
        request: Request,
        loaded: Result<Option<Content>>,
        now: f64,
        pieces: &mut Pieces<'_>,
    ) -> bool {
        if let Some(level) = self.far_index(request) {
            return self
                .far
                .get_mut(level)
                .is_some_and(|far| far.answer(Request { lod: 0, ..request }, loaded, now, pieces));
        }
        if !self.residency.is_wanted(request) {
            return false;
        }
        let answer = match self.receive(request.cell, loaded) {
            Ok(answer) => answer,
            Err(error) => {
                self.report_failure(request.cell, request.lod, error, pieces);
                Answer::Failed
            }
        };
        self.residency.answer(request, answer, now)
    }

    fn receive(&mut self, cell: Cell, loaded: Result<Option<Content>>) -> Result<Answer> {
        let Some(content) = loaded? else {
            self.leaving.insert(cell);
            return Ok(Answer::Absent);
        };
        heap::check_room()?;
        self.arrived.try_reserve(1)?;
        let bytes = content.bytes();
        self.arrived.insert(cell, content);
        Ok(Answer::Loaded { bytes })
    }

    /// Sends what has arrived to the GPU, the most urgent first: one frame's worth, or all of it.
    /// A cell that there is no room for fails, and is requested again later.
    pub fn upload(&mut self, is_all: bool, now: f64, pieces: &mut Pieces<'_>) -> Result<()> {
        let mut spent = self.upload_own(0, is_all, now, pieces)?;
        for level in self.far.iter_mut().rev() {
            spent = level.upload_own(spent, is_all, now, pieces)?;
        }
        Ok(())
    }

    /// Uploads this level's cells. `spent` and the result are the bytes of the frame's budget used before and after.
    fn upload_own(
        &mut self,
        spent: u64,
        is_all: bool,
        now: f64,
        pieces: &mut Pieces<'_>,
    ) -> Result<u64> {
        self.uploaded_bytes += spent;
        // A small cell costs more in calls than in bytes, so a burst of them is spread too.
        let cells = if is_all { usize::MAX } else { self.arrived.len().div_ceil(BURST_FRAMES) };
        for _ in 0..cells {
            let Some(cell) = self.residency.first_arrived() else { break };
            match self.upload_cell(cell, is_all, pieces) {
                Ok(true) => {}
                Ok(false) => break,
                Err(error) => {
                    let content = self.arrived.remove(&cell);
                    self.report_failure(
                        cell,
                        content.as_ref().map_or(0, |each| each.lod),
                        error,
                        pieces,
                    );
                    discard(content, pieces);
                    self.residency.fail(cell, now);
                }
            }
        }
        let spent = std::mem::take(&mut self.uploaded_bytes);
        self.uploaded_bytes = self.update_edited_pieces(pieces)?;
        self.update_rims(pieces).map(|()| spent)
    }

    /// Returns true if the cell is resident now, and false if it has to wait for the next frame's budget.
    fn upload_cell(&mut self, cell: Cell, is_all: bool, pieces: &mut Pieces<'_>) -> Result<bool> {
        let budget = self.residency.rules().upload_budget;
        let content = self.arrived.get_mut(&cell).ok_or_else(lacks_content)?;
        while let Some(bytes) = content.next_upload() {
            // A piece that is larger than the budget goes alone.
            if !is_all && self.uploaded_bytes > 0 && self.uploaded_bytes + bytes > budget {
                return Ok(false);
            }
            content.create_next(cell, pieces)?;
            self.uploaded_bytes += bytes;
        }
        self.admit(cell, pieces)?;
        Ok(true)
    }

    /// Replaces the cell's content with what has arrived. The edits move over only now, since the host can
    /// make more until this moment. After a failure the cell keeps its old content.
    fn admit(&mut self, cell: Cell, pieces: &mut Pieces<'_>) -> Result<()> {
        self.resident.try_reserve(1)?;
        self.cells_of_maps.try_reserve(1)?;
        self.collect_edits(cell, pieces)?;
        let content = self.arrived.get_mut(&cell).ok_or_else(lacks_content)?;
        content.mark_unedited(pieces)?;
        if let Some(edits) = self.edits.get(&cell) {
            edits.apply(content, pieces)?;
        }
        let content = self.arrived.remove(&cell).ok_or_else(lacks_content)?;
        self.unload(cell, pieces);
        self.report(abi::EVENT_CELL_LOADED, cell, content.lod, pieces);
        if let Some(map) = content.piece(Kind::Tilemap) {
            if !self.has_warned_of_atlas {
                self.has_warned_of_atlas = pieces.tile_maps().warn_of_missing_cells(map);
            }
            self.cells_of_maps.insert(map, cell);
        }
        self.resident_bytes = self.resident_bytes.wrapping_add(content.bytes());
        self.extent.include(&content);
        self.stale_pieces.extend(content.has_stale_pieces().then_some(cell));
        self.resident.insert(cell, content);
        self.residency.admit(cell);
        self.link(cell, pieces);
        self.mark_rims_stale(cell);
        Ok(())
    }
}
