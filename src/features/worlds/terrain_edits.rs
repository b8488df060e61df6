//! Edits of a resident cell's heights and splat weights.
//!
//! The samples and the rims change at once, so questions about the ground get the new answer. The patches are
//! only marked, and go to the GPU at the next submit, however many edits they have had by then.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    Content, Pieces, World,
    cells::{
        Cell, CellPart, Channel, Heights, Sample, SampleArea, SampleEdits, is_valid_height, places,
    },
};
use crate::{
    abi::Rect,
    error::{Result, ensure, error},
    fallible::try_collect,
    handle::Kind,
};

/// What a cell needs beside its heights once they are edited.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct EditedTerrain {
    /// The ground as it was loaded, or `None` if it still is.
    pub loaded: Option<Heights>,
    /// The numbers of the patches whose meshes are behind the samples.
    pub stale_patches: BTreeSet<u32>,
}

/// Checks an area that the host gives, where `None` is all, against the number of its samples.
fn checked_area(heights: &Heights, area: Option<Rect>, count: usize) -> Result<Option<SampleArea>> {
    let [columns, rows] = heights.sample_counts();
    let Rect { x, y, width, height } =
        area.unwrap_or(Rect { x: 0, y: 0, width: columns, height: rows });
    let fits = |at: i32, length: u32, all: u32| {
        at >= 0 && i64::from(at) + i64::from(length) <= i64::from(all)
    };
    ensure!(
        fits(x, width, columns) && fits(y, height, rows),
        OutOfRange,
        "the area of {width}x{height} at {x},{y} is outside the {columns}x{rows} samples"
    );
    let needed = (width * height) as usize;
    ensure!(count == needed, OutOfRange, "count is {count}, but the area has {needed} samples");
    let first = [x as u32, y as u32];
    Ok((needed > 0).then(|| [first, [first[0] + width - 1, first[1] + height - 1]]))
}

/// Checks a sample that the host gives, and limits the last weight as that of a loaded splat map is.
fn checked_sample(channel: Channel, index: usize, sample: Sample) -> Result<Sample> {
    if channel == Channel::Splat {
        let [r, g, b, a] = sample;
        return Ok([r, g, b, a.min(255_u8.saturating_sub(r).saturating_sub(g).saturating_sub(b))]);
    }
    let height = f32::from_le_bytes(sample);
    ensure!(is_valid_height(sample), InvalidValue, "heights[{index}] is {height}");
    Ok(sample)
}

impl EditedTerrain {
    /// Checks this out of a snapshot, with the ground that it belongs to.
    pub fn check(&self, heights: Option<&Heights>) -> Result<()> {
        let Some(loaded) = &self.loaded else { return Ok(()) };
        ensure!(
            heights.map(Heights::sample_counts) == Some(loaded.sample_counts()),
            InvalidValue,
            "a cell's heights are not of the size that they were loaded at"
        );
        loaded.check()
    }
}

impl Content {
    /// The number of the terrain's samples along X and along Z, or zeros.
    pub fn sample_counts(&self) -> [u32; 2] {
        self.heights.as_ref().map_or([0; 2], Heights::sample_counts)
    }

    /// Puts edits into ground that is as it was loaded.
    pub(super) fn paint_terrain(&mut self, channel: Channel, edits: &SampleEdits) -> Result<()> {
        let Some(heights) = self.heights.as_mut().filter(|_| !edits.is_empty()) else {
            return Ok(());
        };
        let EditedTerrain { loaded, stale_patches } = &mut self.edited_terrain;
        let loaded = loaded.get_or_insert_with(|| heights.clone());
        edits.paint(channel, heights, |area| stale_patches.extend(loaded.patches_near(area)))
    }

    pub(super) fn revert_terrain(&mut self) {
        if let Some(loaded) = self.edited_terrain.loaded.take() {
            let all = [[0; 2], loaded.sample_counts().map(|count| count - 1)];
            self.edited_terrain.stale_patches.extend(loaded.patches_near(all));
            self.heights = Some(loaded);
        }
    }

    /// Sends the stale patches to the GPU, and returns how many bytes that was.
    pub(super) fn update_patches(&mut self, pieces: &mut Pieces<'_>) -> Result<u64> {
        let stale = &mut self.edited_terrain.stale_patches;
        let mut bytes = 0;
        // The pieces were created from the last to the first.
        let meshes = self.pieces.iter_mut().filter(|piece| piece.visual.kind() == Some(Kind::Mesh));
        for (number, piece) in (0..).zip(meshes.rev()) {
            if stale.contains(&number)
                && let Some(heights) = &self.heights
                && let Some(patch) = heights.patch(number)
            {
                let (mesh, bounds) = self.site.patch_mesh(&patch, heights)?;
                pieces.services.write_vertices(piece.visual, &mesh.vertices)?;
                piece.bounds = bounds.map(Into::into);
                bytes += mesh.vertices.len() as u64;
                stale.remove(&number);
            }
        }
        stale.clear();
        Ok(bytes)
    }
}

impl World {
    /// Returns false if the cell is not resident, or has no terrain.
    pub fn read_samples(
        &self,
        cell: Cell,
        channel: Channel,
        area: Option<Rect>,
        samples: &mut [Sample],
    ) -> Result<bool> {
        let Some(heights) = self.content(cell).and_then(|content| content.heights.as_ref()) else {
            return Ok(false);
        };
        let area = checked_area(heights, area, samples.len())?;
        for (sample, at) in samples.iter_mut().zip(area.into_iter().flat_map(places)) {
            *sample = heights.sample(channel, at);
        }
        Ok(true)
    }

    pub fn write_samples(
        &mut self,
        cell: Cell,
        channel: Channel,
        area: Option<Rect>,
        samples: &[Sample],
        pieces: &mut Pieces<'_>,
    ) -> Result<()> {
        let Some(Content { heights: Some(heights), edited_terrain, lod, .. }) =
            self.resident.get_mut(&cell)
        else {
            return Err(error!(InvalidValue, "it is not resident, or has no terrain"));
        };
        let Some(area) = checked_area(heights, area, samples.len())? else { return Ok(()) };
        let values =
            samples.iter().enumerate().map(|(at, &each)| checked_sample(channel, at, each));
        let values = try_collect(values)?;
        let loaded = &*edited_terrain.loaded.get_or_insert_with(|| heights.clone());
        let reference = (*lod == 0).then_some(loaded);
        let edits = self.edits.entry(cell).or_default();
        if !edits.samples_mut(channel).write(channel, heights, reference, area, &values)? {
            return Ok(());
        }
        edits.is_changed = true;
        edited_terrain.stale_patches.extend(heights.patches_near(area));
        let part = CellPart { area, size: heights.sample_counts() };
        self.mark_terrain_edited(cell, area);
        self.update_far_edits(cell, part, pieces);
        Ok(())
    }

    /// Puts a resident cell's ground back as it was loaded.
    pub(super) fn revert_terrain_of(&mut self, cell: Cell) {
        if let Some(content) = self.resident.get_mut(&cell)
            && content.edited_terrain.loaded.is_some()
        {
            content.revert_terrain();
            self.stale_pieces.insert(cell);
            self.mark_rims_edited(cell);
        }
    }

    /// Has a resident cell's stale patches sent to the GPU, and the rims that depend on `area` rebuilt.
    pub(super) fn mark_terrain_edited(&mut self, cell: Cell, area: SampleArea) {
        let heights = self.content(cell).and_then(|content| content.heights.as_ref());
        if heights.is_some_and(|heights| heights.is_near_border(area)) {
            self.mark_rims_edited(cell);
        }
        self.stale_pieces.insert(cell);
    }
}
