//! How a grid that fills a cell, such as its tiles or its voxels, differs from what the loader gives.
//!
//! A cell's levels may have grids of different sizes. Each change is kept at the size at which it was
//! made, so it comes back exactly there. In a grid of any size, an item shows the latest change that
//! covers its middle.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use glam::{I64Vec3, IVec3};
use serde::{Deserialize, Serialize};

use crate::{
    error::{Result, ensure},
    os::heap,
};

/// More blocks than any map or any set of voxels can have.
const MAX_BLOCKS: usize = 1 << 19;
/// Up to here, the products of sizes and coordinates fit 64 bits.
const MAX_COORDINATE: i32 = 1 << 26;

/// The place of a block among the blocks of its grid, along X, Y and Z.
pub type Block = [i32; 3];
/// How many items of a grid fit the length of a cell, along X, Y and Z.
pub type Size = [i32; 3];

/// Equal items in one row of a block: the index of the first, their number, and their value.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Run<T>(u16, u8, T);

type Runs<T> = Arc<Vec<Run<T>>>;

/// Changes that were made at one size. No two runs of a layer overlap.
#[derive(Clone, Serialize, Deserialize)]
struct Layer<T> {
    size: Size,
    blocks: BTreeMap<Block, Runs<T>>,
}

/// A block is `SIDE` items along X and Z and `HEIGHT` along Y, at `x + SIDE * (z + SIDE * y)`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Differences<T, const SIDE: usize, const HEIGHT: usize> {
    /// The oldest layer is first.
    layers: Vec<Layer<T>>,
    #[serde(skip)]
    is_changed: bool,
}

/// The differences as a grid of one size shows them.
pub struct Overlay<T, const SIDE: usize, const HEIGHT: usize> {
    size: Size,
    /// For each block of that grid, the blocks of the layers that reach into it, the oldest first.
    sources: BTreeMap<Block, Vec<(Size, Block, Runs<T>)>>,
}

impl<T: Copy + PartialEq, const SIDE: usize, const HEIGHT: usize> Overlay<T, SIDE, HEIGHT> {
    const SHAPE: I64Vec3 = I64Vec3::new(SIDE as i64, HEIGHT as i64, SIDE as i64);

    /// The items whose middles lie in a run, from the least corner up to the other, which is excluded.
    fn covered(&self, size: Size, block: Block, run: &Run<T>) -> [I64Vec3; 2] {
        let index = usize::from(run.0);
        let within = [index % SIDE, index / (SIDE * SIDE), index / SIDE % SIDE].map(|at| at as i64);
        let low = IVec3::from(block).as_i64vec3() * Self::SHAPE + I64Vec3::from(within);
        let corners = [low, low + I64Vec3::new(run.1.into(), 1, 1)];
        if size == self.size {
            return corners;
        }
        let from = IVec3::from(size).as_i64vec3();
        let to = IVec3::from(self.size).as_i64vec3();
        corners.map(|corner| (2 * corner * to + from - 1).div_euclid(2 * from))
    }

    fn add(&mut self, size: Size, block: Block, runs: &Runs<T>) -> Result<()> {
        let mut reached = BTreeSet::new();
        for run in runs.iter() {
            let [low, high] = self.covered(size, block, run);
            if low.cmpge(high).any() {
                continue;
            }
            let first = low.div_euclid(Self::SHAPE);
            let last = (high - 1).div_euclid(Self::SHAPE);
            for y in first.y..=last.y {
                for z in first.z..=last.z {
                    for x in first.x..=last.x {
                        if let Ok(target) = IVec3::try_from(I64Vec3::new(x, y, z)) {
                            reached.insert(target.to_array());
                        }
                        ensure!(
                            reached.len() <= MAX_BLOCKS,
                            Limit,
                            "the edits cover too much of a level of this size"
                        );
                    }
                }
            }
        }
        for target in reached {
            heap::check_room()?;
            self.sources.entry(target).or_default().push((size, block, runs.clone()));
        }
        Ok(())
    }

    /// The blocks that have any difference.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        self.sources.keys().copied()
    }

    /// Puts the differences into the items of a block.
    pub fn paint(&self, target: Block, items: &mut [T]) {
        let Some(sources) = self.sources.get(&target) else { return };
        let corner = IVec3::from(target).as_i64vec3() * Self::SHAPE;
        for (size, block, runs) in sources {
            for run in runs.iter() {
                let [low, high] = self
                    .covered(*size, *block, run)
                    .map(|at| (at - corner).clamp(I64Vec3::ZERO, Self::SHAPE).as_usizevec3());
                for y in low.y..high.y {
                    for z in low.z..high.z {
                        items[SIDE * (z + SIDE * y)..][low.x..high.x].fill(run.2);
                    }
                }
            }
        }
    }
}

impl<T: Copy + PartialEq, const SIDE: usize, const HEIGHT: usize> Differences<T, SIDE, HEIGHT> {
    const BLOCK_ITEMS: usize = SIDE * SIDE * HEIGHT;

    pub fn is_empty(&self) -> bool {
        self.layers.is_empty()
    }

    /// Whether anything has been collected since the last call.
    pub fn take_changed(&mut self) -> bool {
        std::mem::take(&mut self.is_changed)
    }

    /// Checks differences out of a file.
    pub fn check(&self) -> Result<()> {
        let is_in_row = |&Run(start, length, _): &Run<T>| {
            usize::from(start) < Self::BLOCK_ITEMS
                && usize::from(start) % SIDE + usize::from(length) <= SIDE
        };
        let is_near = |at: &i32| at.unsigned_abs() <= MAX_COORDINATE as u32 / SIDE as u32;
        for Layer { size, blocks } in &self.layers {
            ensure!(
                size.iter().all(|count| (1..=MAX_COORDINATE).contains(count))
                    && blocks.keys().flatten().all(is_near)
                    && blocks.values().all(|runs| runs.iter().all(is_in_row)),
                OutOfRange,
                "an edit is outside its grid"
            );
        }
        Ok(())
    }

    pub fn overlay(&self, size: Size) -> Result<Overlay<T, SIDE, HEIGHT>> {
        let mut overlay = Overlay { size, sources: BTreeMap::new() };
        for layer in &self.layers {
            for (&block, runs) in &layer.blocks {
                overlay.add(layer.size, block, runs)?;
            }
        }
        Ok(overlay)
    }

    /// Records what has changed in a grid since it was given these differences. `touched` has each
    /// block that may not be as it was loaded, and `read` gives a block as loaded and as it is now,
    /// or false for one that the grid cannot hold.
    ///
    /// The finest level is the reference, so an item that has its loaded value again there is no
    /// longer a difference. After a failure some blocks are recorded, and a second call does the rest.
    pub fn collect(
        &mut self,
        size: Size,
        is_finest: bool,
        touched: impl Iterator<Item = Block>,
        mut read: impl FnMut(Block, &mut [T], &mut [T]) -> bool,
    ) -> Result<()>
    where
        T: Default,
    {
        let overlay = self.overlay(size)?;
        let others = touched.filter(|block| !overlay.sources.contains_key(block));
        // Allocated in the loop, since a grid that nobody has touched needs no buffers.
        let mut buffers = Vec::new();
        for block in overlay.blocks().chain(others) {
            buffers.resize(3 * Self::BLOCK_ITEMS, T::default());
            let (loaded, rest) = buffers.split_at_mut(Self::BLOCK_ITEMS);
            let (shown, now) = rest.split_at_mut(Self::BLOCK_ITEMS);
            if !read(block, loaded, now) {
                continue;
            }
            shown.copy_from_slice(loaded);
            overlay.paint(block, shown);
            if shown == now {
                continue;
            }
            heap::check_room()?;
            self.layers.try_reserve(1)?;
            // A change that was made at another size would show through where this one is forgotten.
            let mut sources = overlay.sources.get(&block).into_iter().flatten();
            let may_forget = is_finest && sources.all(|source| source.0 == size);
            let mut runs = Vec::new();
            for (index, &value) in now.iter().enumerate() {
                if value != shown[index] && !(may_forget && value == loaded[index]) {
                    Self::push(&mut runs, index, value);
                }
            }
            self.forget(size, block, |index| shown[index] != now[index]);
            self.add(size, block, runs);
            self.is_changed = true;
        }
        Ok(())
    }

    fn push(runs: &mut Vec<Run<T>>, index: usize, value: T) {
        if let Some(Run(start, length, last)) = runs.last_mut()
            && *last == value
            && usize::from(*start) + usize::from(*length) == index
            && !index.is_multiple_of(SIDE)
        {
            *length += 1;
        } else {
            runs.push(Run(index as u16, 1, value));
        }
    }

    /// Drops the changes of this size that newer ones replace, so that an item is kept only once.
    fn forget(&mut self, size: Size, block: Block, is_replaced: impl Fn(usize) -> bool) {
        for layer in self.layers.iter_mut().filter(|layer| layer.size == size) {
            let Some(old) = layer.blocks.remove(&block) else { continue };
            let mut runs = Vec::new();
            for &Run(start, length, value) in old.iter() {
                for index in (usize::from(start)..).take(length.into()) {
                    if !is_replaced(index) {
                        Self::push(&mut runs, index, value);
                    }
                }
            }
            if !runs.is_empty() {
                runs.shrink_to_fit();
                layer.blocks.insert(block, Arc::new(runs));
            }
        }
        self.layers.retain(|layer| !layer.blocks.is_empty());
    }

    fn add(&mut self, size: Size, block: Block, runs: Vec<Run<T>>) {
        if runs.is_empty() {
            return;
        }
        if self.layers.last().is_none_or(|layer| layer.size != size) {
            self.layers.push(Layer { size, blocks: BTreeMap::new() });
        }
        let newest = self.layers.len() - 1;
        let all = Arc::make_mut(self.layers[newest].blocks.entry(block).or_default());
        all.reserve_exact(runs.len());
        all.extend(runs);
    }
}
