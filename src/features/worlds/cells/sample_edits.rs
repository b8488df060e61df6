//! How the heights or the splat weights of a cell differ from what the loader gives.
//!
//! A cell's levels have grids of different sizes, whose outer samples all lie on the cell's borders. Each
//! change is kept at the size at which it was made, so it comes back exactly there. In a grid of another
//! size, a sample is interpolated between the four around it, and keeps its own value in place of those
//! that have no change. So an edit at a coarse level has slopes at a fine one, and no steps.

use std::collections::{BTreeMap, BTreeSet};

use glam::DVec4;
use serde::{Deserialize, Serialize};

use super::{Channel, Heights, MAX_SAMPLES, Sample, SampleArea};
use crate::{
    bytes::Bytes,
    error::{Result, ensure},
    os::heap,
};

/// The samples along each side of a block.
const SIDE: u32 = 16;

/// A sample's index in its block, and then its value.
type Record = [u8; 5];

/// Changes that were made at one size.
#[derive(Clone, Serialize, Deserialize)]
struct Layer {
    size: [u32; 2],
    /// The records of each block, by rising index.
    blocks: BTreeMap<[u32; 2], Bytes>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SampleEdits {
    /// The oldest layer is first.
    layers: Vec<Layer>,
}

fn records(block: &Bytes) -> &[Record] {
    block.as_chunks().0
}

fn value_of(&[_, value @ ..]: &Record) -> Sample {
    value
}

fn index_in_block([x, z]: [u32; 2]) -> u8 {
    (x % SIDE + SIDE * (z % SIDE)) as u8
}

fn place_in_grid(block: [u32; 2], index: u8) -> [u32; 2] {
    [block[0] * SIDE + u32::from(index) % SIDE, block[1] * SIDE + u32::from(index) / SIDE]
}

/// The places in a rectangle, row by row.
pub fn places([first, last]: SampleArea) -> impl Iterator<Item = [u32; 2]> {
    (first[1]..=last[1]).flat_map(move |z| (first[0]..=last[0]).map(move |x| [x, z]))
}

/// Whether a height is one that terrain may have.
pub fn is_valid_height(sample: Sample) -> bool {
    f32::from_le_bytes(sample).abs() < 1e30
}

/// The weights add up to 1.
fn mix(channel: Channel, parts: [(Sample, f64); 4]) -> Sample {
    match channel {
        Channel::Heights => {
            let heights = parts.map(|(part, weight)| f64::from(f32::from_le_bytes(part)) * weight);
            (heights.iter().sum::<f64>() as f32).to_le_bytes()
        }
        Channel::Splat => {
            let weights = parts.map(|(part, weight)| DVec4::from(part.map(f64::from)) * weight);
            weights.iter().sum::<DVec4>().to_array().map(|weight| (weight + 0.5) as u8)
        }
    }
}

impl Layer {
    fn get(&self, at: [u32; 2]) -> Option<Sample> {
        let records = records(self.blocks.get(&at.map(|at| at / SIDE))?);
        let found = records.binary_search_by_key(&index_in_block(at), |record| record[0]).ok()?;
        Some(value_of(&records[found]))
    }

    /// Replaces a block with what `change` makes of its records.
    fn change_block(&mut self, block: [u32; 2], change: impl FnOnce(&mut Vec<Record>)) {
        let mut all = self.blocks.remove(&block).map_or(Vec::new(), |old| records(&old).to_vec());
        change(&mut all);
        all.sort_unstable();
        if !all.is_empty() {
            self.blocks.insert(block, all.as_flattened().to_vec().into());
        }
    }

    /// What becomes of the sample `own`, which is at `at` in a grid of another size.
    fn resample(&self, channel: Channel, size: [u32; 2], at: [u32; 2], own: Sample) -> Sample {
        let [(x, east), (z, south)] = [0, 1].map(|axis| {
            let scaled = at[axis] * (self.size[axis] - 1);
            let quads = size[axis] - 1;
            (scaled / quads, f64::from(scaled % quads) / f64::from(quads))
        });
        let corners = [
            ([x, z], (1.0 - east) * (1.0 - south)),
            ([x + 1, z], east * (1.0 - south)),
            ([x, z + 1], (1.0 - east) * south),
            ([x + 1, z + 1], east * south),
        ];
        let parts = corners.map(|(corner, weight)| (self.get(corner).unwrap_or(own), weight));
        if parts.iter().all(|&(part, weight)| part == own || weight == 0.0) {
            return own;
        }
        mix(channel, parts)
    }

    /// The samples of a grid of `size` that lie in quads whose north-west corners are in a block.
    fn reach(&self, block: [u32; 2], size: [u32; 2]) -> SampleArea {
        let first_of = |axis: usize, block: u32| {
            (block * SIDE * (size[axis] - 1)).div_ceil(self.size[axis] - 1)
        };
        [
            [0, 1].map(|axis| first_of(axis, block[axis])),
            [0, 1].map(|axis| first_of(axis, block[axis] + 1).min(size[axis]) - 1),
        ]
    }

    fn paint(
        &self,
        channel: Channel,
        heights: &mut Heights,
        changed: &mut impl FnMut(SampleArea),
    ) -> Result<()> {
        let size = heights.sample_counts();
        let samples = heights.samples_mut(channel)?;
        let index = |[x, z]: [u32; 2]| (z * size[0] + x) as usize;
        if size == self.size {
            for (&block, bytes) in &self.blocks {
                for record in records(bytes) {
                    samples[index(place_in_grid(block, record[0]))] = value_of(record);
                }
                changed(self.reach(block, size));
            }
            return Ok(());
        }
        // A block's first column and row are also corners of quads in the blocks before it.
        let with_those_before =
            |&block: &[u32; 2]| places([block.map(|at| at.saturating_sub(1)), block]);
        let blocks: BTreeSet<_> = self.blocks.keys().flat_map(with_those_before).collect();
        for block in blocks {
            let area = self.reach(block, size);
            for at in places(area) {
                samples[index(at)] = self.resample(channel, size, at, samples[index(at)]);
            }
            changed(area);
        }
        Ok(())
    }

    fn is_valid_block(&self, channel: Channel, block: [u32; 2], bytes: &Bytes) -> bool {
        let is_inside = |at: [u32; 2]| at[0] < self.size[0] && at[1] < self.size[1];
        let is_valid = |record: &Record| {
            is_inside(place_in_grid(block, record[0]))
                && (channel == Channel::Splat || is_valid_height(value_of(record)))
        };
        is_inside(block)
            && !bytes.is_empty()
            && bytes.len().is_multiple_of(size_of::<Record>())
            && records(bytes).is_sorted_by(|a, b| a[0] < b[0])
            && records(bytes).iter().all(is_valid)
    }
}

impl SampleEdits {
    pub fn is_empty(&self) -> bool {
        self.layers.is_empty()
    }

    /// Checks edits out of a file.
    pub fn check(&self, channel: Channel) -> Result<()> {
        for layer in &self.layers {
            ensure!(
                layer.size.iter().all(|count| (3..=MAX_SAMPLES).contains(count))
                    && layer.blocks.iter().all(|(&at, all)| layer.is_valid_block(channel, at, all)),
                OutOfRange,
                "an edit of the terrain is outside its grid, or is not a height"
            );
        }
        Ok(())
    }

    /// Puts the edits into ground that is as it was loaded. `changed` gets areas that cover them.
    pub fn paint(
        &self,
        channel: Channel,
        heights: &mut Heights,
        mut changed: impl FnMut(SampleArea),
    ) -> Result<()> {
        self.layers.iter().try_for_each(|layer| layer.paint(channel, heights, &mut changed))
    }

    /// What the edits make of the sample `own`, which is at `at` in a grid of `size`.
    pub fn resample(&self, channel: Channel, size: [u32; 2], at: [u32; 2], own: Sample) -> Sample {
        self.layers.iter().fold(own, |own, layer| layer.resample(channel, size, at, own))
    }

    /// Writes `values`, row by row, into an area of ground that shows these edits, and records those that
    /// differ. Returns whether any did. A failure changes nothing.
    ///
    /// `reference` is the ground as it was loaded, if it is of the finest level. A sample that has that value
    /// again is no longer an edit.
    pub fn write(
        &mut self,
        channel: Channel,
        heights: &mut Heights,
        reference: Option<&Heights>,
        area: SampleArea,
        values: &[Sample],
    ) -> Result<bool> {
        let size = heights.sample_counts();
        // A change that was made at another size would show through where this one is forgotten.
        let reference = reference.filter(|_| self.layers.iter().all(|layer| layer.size == size));
        let samples = heights.samples_mut(channel)?;
        drop(heap::Room::for_bytes(2 * size_of::<Record>() * values.len())?);
        let [first, last] = area;
        let width = last[0] - first[0] + 1;
        let mut has_changed = false;
        for block in places(area.map(|corner| corner.map(|at| at / SIDE))) {
            let part = [
                [0, 1].map(|axis| first[axis].max(block[axis] * SIDE)),
                [0, 1].map(|axis| last[axis].min(block[axis] * SIDE + SIDE - 1)),
            ];
            let mut is_replaced = [false; (SIDE * SIDE) as usize];
            let mut new = Vec::new();
            for at @ [x, z] in places(part) {
                let value = values[((z - first[1]) * width + x - first[0]) as usize];
                if std::mem::replace(&mut samples[(z * size[0] + x) as usize], value) == value {
                    continue;
                }
                is_replaced[usize::from(index_in_block(at))] = true;
                if reference.is_none_or(|loaded| loaded.sample(channel, at) != value) {
                    new.push([index_in_block(at), value[0], value[1], value[2], value[3]]);
                }
            }
            if is_replaced.contains(&true) {
                self.replace(size, block, &is_replaced, new);
                has_changed = true;
            }
        }
        Ok(has_changed)
    }

    /// Drops the older changes of this size that new ones replace, so that a sample is kept only once.
    fn replace(&mut self, size: [u32; 2], block: [u32; 2], is_replaced: &[bool], new: Vec<Record>) {
        for layer in self.layers.iter_mut().filter(|layer| layer.size == size) {
            layer.change_block(block, |all| all.retain(|old| !is_replaced[usize::from(old[0])]));
        }
        if self.layers.last().is_none_or(|layer| layer.size != size) {
            self.layers.push(Layer { size, blocks: BTreeMap::new() });
        }
        let newest = self.layers.len() - 1;
        self.layers[newest].change_block(block, |all| all.extend(new));
        self.layers.retain(|layer| !layer.blocks.is_empty());
    }
}
