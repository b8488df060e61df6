//! The world: cells that come and go, each a set of ordinary meshes, instances, tiles and voxels.
//!
//! It lives wholly on the host's side of the queue. At submit, its job gives way to jobs of the
//! pieces in view, placed around that moment's origin. So the render thread never sees a load, and
//! a frame that is shown again, or captured, has the cells that it had.

mod content;
mod draw;
pub mod folder;
mod look;

pub use content::{Coding, Content, Stuff, check_samples};
pub use draw::{PAYLOADS, Uniforms};
pub use look::{Layer, Look};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{
    abi,
    cells::{self, Answer, Cell, Place, Request, Residency, Sheet},
    error::{Result, ensure},
    handle::{Handle, Kind},
    tiles::NEIGHBORS,
};

/// Each frame takes at most one in so many of the cells that have arrived.
const BURST_FRAMES: usize = 24;

/// What a world asks of its context.
pub trait Keeper {
    fn create(&mut self, cell: Cell, stuff: Stuff) -> Result<Handle>;
    fn rewrite(&mut self, mesh: Handle, vertices: &[u8]) -> Result<()>;
    fn destroy(&mut self, handle: Handle);
    /// Of two tile maps, or two sets of voxels. It does nothing if they do not fit.
    fn link(&mut self, map: Handle, side: usize, other: Handle);
    /// Of an `abi::EVENT_`.
    fn tell(&mut self, kind: u32, cell: Cell, lod: u8);
}

#[derive(Clone, Serialize, Deserialize)]
pub struct World {
    pub residency: Residency,
    pub look: Look,
    resident: FxHashMap<Cell, Content>,
    /// Cells that are loaded, and go to the GPU as the budget allows.
    arrived: FxHashMap<Cell, Content>,
    /// Resident cells whose rims may no longer fit their neighbours.
    #[serde(skip)]
    frayed: Vec<Cell>,
    /// Bytes that have gone into the queue and count against the next frame's budget.
    #[serde(skip)]
    spent: u64,
    /// The cells in view, each with its step from the origin.
    #[serde(skip)]
    visible: Vec<(Cell, Cell)>,
}

impl World {
    pub fn new(residency: Residency, look: Look) -> Self {
        let (resident, arrived, frayed, visible) = Default::default();
        Self { residency, look, resident, arrived, frayed, spent: 0, visible }
    }

    /// For one out of a snapshot. [`World::settle`] must follow.
    pub fn check_restored(&mut self) -> Result<()> {
        self.residency.check().and(self.look.check())?;
        self.resident.values().chain(self.arrived.values()).try_for_each(Content::check)?;
        let is_canonical = |cell: &Cell| self.residency.space.canonical(*cell) == *cell;
        ensure!(self.resident.keys().all(is_canonical), OutOfRange, "a cell is outside the world");
        self.frayed.extend(self.resident.keys());
        Ok(())
    }

    /// The resources that it has made.
    pub fn pieces(&self) -> impl Iterator<Item = Handle> {
        self.resident.values().chain(self.arrived.values()).flat_map(Content::handles)
    }

    pub fn content(&self, cell: Cell) -> Option<&Content> {
        self.resident.get(&cell)
    }

    /// How many cells are resident, and their bytes.
    pub fn totals(&self) -> (usize, u64) {
        (self.resident.len(), self.resident.values().map(Content::bytes).sum())
    }

    /// The height and the normal of the terrain at a place that is rebased.
    pub fn ground(&self, place: Place) -> Option<(f32, glam::Vec3)> {
        let (content, space) = (self.resident.get(&place.cell)?, self.residency.space);
        let vertex =
            content.heights.as_ref()?.ground(&content.rim, space.in_cells(place.local).as_vec2());
        Some((vertex.position.y, (vertex.normal / space.cell_size).with_y(1.0).normalize()))
    }

    /// Drops what is no longer wanted. It comes after any change of the residency.
    pub fn settle(&mut self, keeper: &mut impl Keeper) -> Result<()> {
        let mut dropped = Vec::new();
        self.residency.plan(|cell, is_unloaded| dropped.push((cell, is_unloaded)));
        for (cell, is_unloaded) in dropped {
            self.discard(cell, keeper);
            if is_unloaded {
                self.unload(cell, keeper);
            }
        }
        self.mend(keeper)
    }

    fn discard(&mut self, cell: Cell, keeper: &mut impl Keeper) {
        self.arrived
            .remove(&cell)
            .iter()
            .flat_map(Content::handles)
            .for_each(|each| keeper.destroy(each));
    }

    fn unload(&mut self, cell: Cell, keeper: &mut impl Keeper) {
        if let Some(content) = self.resident.remove(&cell) {
            content.handles().for_each(|each| keeper.destroy(each));
            keeper.tell(abi::EVENT_CELL_UNLOADED, cell, content.lod);
            self.frayed.extend(self.neighbors(cell));
        }
    }

    fn neighbors(&self, cell: Cell) -> [Cell; 8] {
        NEIGHBORS.map(|(x, y)| self.residency.space.step(cell, Cell(x.into(), y.into())))
    }

    pub fn reload(&mut self, cell: Cell, keeper: &mut impl Keeper) {
        self.residency.reload(cell);
        self.discard(cell, keeper);
    }

    /// `None` is no such cell, and an error a failure. Says whether the request was still wanted.
    pub fn answer(
        &mut self,
        request: Request,
        loaded: Result<Option<Content>, ()>,
        now: f64,
        keeper: &mut impl Keeper,
    ) -> bool {
        let answer = match &loaded {
            Ok(Some(content)) => Answer::Loaded { bytes: content.bytes() },
            Ok(None) => Answer::Absent,
            Err(()) => Answer::Failed,
        };
        let is_wanted = self.residency.answer(request, answer, now);
        match loaded {
            Ok(Some(content)) if is_wanted => _ = self.arrived.insert(request.cell, content),
            Ok(None) if is_wanted => self.unload(request.cell, keeper),
            _ => {}
        }
        is_wanted
    }

    /// Sends what has arrived to the GPU, the most urgent first: one frame's worth, or all of it.
    pub fn upload(&mut self, is_all: bool, keeper: &mut impl Keeper) -> Result<()> {
        let budget = self.residency.rules().upload_budget;
        // A small cell costs more in calls than in bytes, so a burst of them is spread too.
        let mut cells = if is_all { usize::MAX } else { self.arrived.len().div_ceil(BURST_FRAMES) };
        'cells: while cells > 0
            && let Some(cell) = self.residency.first_of(self.arrived.keys().copied())
            && let Some(content) = self.arrived.get_mut(&cell)
        {
            while let Some(bytes) = content.next_upload() {
                // A piece that is larger than the budget goes alone.
                if !is_all && self.spent > 0 && self.spent + bytes > budget {
                    break 'cells;
                }
                content.make_next(|stuff| keeper.create(cell, stuff))?;
                self.spent += bytes;
            }
            self.admit(cell, keeper);
            cells -= 1;
        }
        self.spent = 0;
        self.mend(keeper)
    }

    fn admit(&mut self, cell: Cell, keeper: &mut impl Keeper) {
        let Some(content) = self.arrived.remove(&cell) else { return };
        self.unload(cell, keeper);
        keeper.tell(abi::EVENT_CELL_LOADED, cell, content.lod);
        self.resident.insert(cell, content);
        self.residency.admit(cell);
        for kind in [Kind::Tilemap, Kind::Voxels] {
            let piece = |cell: Cell| self.resident.get(&cell)?.piece(kind);
            for (side, neighbor) in self.neighbors(cell).into_iter().enumerate() {
                piece(cell)
                    .zip(piece(neighbor))
                    .into_iter()
                    .for_each(|(own, other)| keeper.link(own, side, other));
            }
        }
        self.frayed.extend(self.neighbors(cell).into_iter().chain([cell]));
    }

    /// Fits the rim of each frayed cell to its neighbours.
    fn mend(&mut self, keeper: &mut impl Keeper) -> Result<()> {
        self.frayed.sort_unstable();
        self.frayed.dedup();
        while let Some(&cell) = self.frayed.last() {
            let heights = |[x, y]: [i64; 2]| {
                self.resident.get(&self.residency.space.step(cell, Cell(x, y)))?.heights.as_ref()
            };
            let rim: Option<Sheet> = heights([0, 0]).map(|own| cells::rim(own, heights));
            if let Some((rim, content)) = rim.zip(self.resident.get_mut(&cell)) {
                self.spent += content.set_rim(rim, cell, keeper)?;
            }
            self.frayed.pop();
        }
        Ok(())
    }
}
