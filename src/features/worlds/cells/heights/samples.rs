//! Reads and changes single samples of a cell's ground, and finds the patches that show them.

use super::{Heights, PATCH_QUADS, TerrainMesh};
use crate::{error::Result, fallible::zeroed};

/// A height as a little-endian float, or the weights of the four layers.
pub type Sample = [u8; 4];

/// The first sample of a rectangle and its last, as X and Z.
pub type SampleArea = [[u32; 2]; 2];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    Heights,
    Splat,
}

impl Heights {
    /// The number of samples along X and along Z.
    pub fn sample_counts(&self) -> [u32; 2] {
        self.size.into()
    }

    /// Ground with no splat map has weights of 0.
    pub fn sample(&self, channel: Channel, [x, z]: [u32; 2]) -> Sample {
        let bytes = if channel == Channel::Heights { &self.values } else { &self.splat };
        bytes.as_chunks().0.get((z * self.size.0 + x) as usize).copied().unwrap_or_default()
    }

    /// All samples, row by row. Each height must stay finite.
    pub fn samples_mut(&mut self, channel: Channel) -> Result<&mut [Sample]> {
        if channel == Channel::Splat && self.splat.is_empty() {
            self.splat = zeroed(self.values.len() as u64)?.into();
        }
        let bytes = if channel == Channel::Heights { &mut self.values } else { &mut self.splat };
        bytes.unshare()?;
        Ok(bytes.make_mut().as_chunks_mut().0)
    }

    fn patch_counts(&self) -> [u32; 2] {
        self.quads().map(|quads| (quads - 2).div_ceil(PATCH_QUADS))
    }

    /// The numbers of the patches that have these samples, or slopes or a coarse shape that depend on them.
    pub fn patches_near(&self, [first, last]: SampleArea) -> impl Iterator<Item = u32> + use<> {
        let counts = self.patch_counts();
        let [columns, rows] = [0, 1].map(|axis| {
            let start = first[axis].saturating_sub(5) / PATCH_QUADS;
            start..((last[axis] + 2) / PATCH_QUADS + 1).min(counts[axis])
        });
        rows.flat_map(move |row| columns.clone().map(move |column| row * counts[0] + column))
    }

    /// Whether a rim, of this cell or of a neighbour, depends on these samples.
    pub fn is_near_border(&self, [first, last]: SampleArea) -> bool {
        (0..2).any(|axis| first[axis] <= 4 || last[axis] + 4 >= self.quads()[axis])
    }

    /// One of [`Heights::patches`], by its number.
    pub fn patch(&self, number: u32) -> Option<TerrainMesh> {
        let [columns, rows] = self.patch_counts();
        if number >= columns * rows {
            return None;
        }
        let from = [number % columns, number / columns].map(|at| 1 + at * PATCH_QUADS);
        let to = [0, 1].map(|axis| (from[axis] + PATCH_QUADS).min(self.quads()[axis] - 1));
        Some(self.mesh(from, to))
    }
}
