//! The order in which a target's jobs are drawn.
//!
//! Neighbouring states that have the same [`Order`], camera and viewport form a *segment*. Jobs are reordered
//! only within their segment.

use rustc_hash::FxHashMap;

use super::{Order, Recording, Run, Settings, State, Target, camera};
use crate::{
    error::Result,
    fallible::try_push,
    handle::Handle,
    os::prefetch::{prefetch, prefetch_ahead},
    resources::DrawRange,
};

/// Jobs that move together.
#[derive(Clone, Copy, Default)]
struct Item {
    key: u64,
    /// An index into the recording's runs.
    run: u32,
    /// The index of one job of that run, or [`WHOLE`] for all of them.
    job: u32,
}

const WHOLE: u32 = u32::MAX;

/// Iterates over the runs of one segment, each with its index. Leaves `next` at the run that follows.
struct Segment<'a, 'next> {
    recording: &'a Recording,
    settings: &'a Settings,
    next: &'next mut u32,
}

impl<'a> Iterator for Segment<'a, '_> {
    type Item = (u32, &'a Run);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let run = self.recording.runs.get(*self.next as usize)?;
        let a = self.recording.settings(run.state);
        let b = self.settings;
        prefetch_ahead(run);
        let belongs = a.like == b.like
            || (a.options.order, a.options.viewport) == (b.options.order, b.options.viewport)
                && self.recording.same_camera(a, b);
        belongs.then(|| (std::mem::replace(self.next, run.next), run))
    }
}

/// A stable radix sort, with a pass for each byte in which the keys differ.
fn sort(items: &mut Vec<Item>, spare: &mut Vec<Item>) {
    let differing = items.iter().fold(0, |bits, item| bits | (item.key ^ items[0].key));
    for shift in (0..64).step_by(8).filter(|shift| (differing >> shift) as u8 != 0) {
        let digit = |item: &Item| usize::from((item.key >> shift) as u8);
        let mut offsets = [0_u32; 256];
        items.iter().for_each(|item| offsets[digit(item)] += 1);
        let mut start = 0;
        for offset in &mut offsets {
            let count = *offset;
            *offset = start;
            start += count;
        }
        spare.resize(items.len(), Item::default());
        for item in &*items {
            let offset = &mut offsets[digit(item)];
            spare[*offset as usize] = *item;
            *offset += 1;
        }
        std::mem::swap(items, spare);
    }
}

/// Keeps its tables between frames, so that a steady one allocates nothing.
#[derive(Default)]
pub struct Sequencer {
    segment: Vec<Item>,
    spare: Vec<Item>,
    /// Counts the segments that are grouped.
    serial: u64,
    /// By the index of settings: the last segment that used them, and their state id in that segment.
    cached_ids: Vec<(u64, u32)>,
    /// By fingerprint: the first such state, and its id. States that are alike share an id.
    state_ids: FxHashMap<u64, (State, u32)>,
    excerpts: FxHashMap<DrawRange, u32>,
    /// Group ids, by the visual and by the ids of the state and the excerpt.
    groups: FxHashMap<(Handle, u64), u32>,
}

/// An integer that sorts as the float does, with both zeros alike.
fn sortable(value: f32) -> u64 {
    let bits = (value + 0.0).to_bits();
    u64::from(if bits >> 31 == 1 { !bits } else { bits | 1 << 31 })
}

impl Sequencer {
    /// Calls `draw` for the target's jobs, in runs. Unless `regroup`, free order stays as recorded.
    pub fn for_each_run(
        &mut self,
        recording: &Recording,
        target: &Target,
        regroup: bool,
        mut draw: impl FnMut(&Run),
    ) -> Result<()> {
        let mut next = target.first_run;
        while let Some(first) = recording.runs.get(next as usize) {
            let settings = recording.settings(first.state);
            let order = settings.options.order;
            if order == Order::Recorded || (order == Order::Free && !regroup) {
                draw(first);
                next = first.next;
                continue;
            }
            let segment = Segment { recording, settings, next: &mut next };
            self.segment.clear();
            match order {
                Order::Free | Order::Recorded => self.group(recording, segment)?,
                Order::ByKey => {
                    for (number, run) in segment {
                        let key = sortable(f32::from_bits(run.key));
                        try_push(&mut self.segment, Item { key, run: number, job: WHOLE })?;
                    }
                }
                Order::BackToFront => self.by_distance(recording, target, segment, -1.0)?,
                Order::FrontToBack => self.by_distance(recording, target, segment, 1.0)?,
            }
            self.spare.try_reserve(self.segment.len().saturating_sub(self.spare.len()))?;
            sort(&mut self.segment, &mut self.spare);
            for (at, item) in self.segment.iter().enumerate() {
                if let Some(soon) = self.segment.get(at + 16) {
                    prefetch(&recording.runs[soon.run as usize]);
                }
                let run = &recording.runs[item.run as usize];
                draw(&if item.job == WHOLE { *run } else { run.job(item.job) });
            }
        }
        Ok(())
    }

    /// Sets keys that sort by state and then by visual, each in the order in which it first came.
    fn group<'a>(
        &mut self,
        recording: &Recording,
        runs: impl Iterator<Item = (u32, &'a Run)>,
    ) -> Result<()> {
        self.state_ids.clear();
        self.groups.clear();
        self.excerpts.clear();
        self.serial += 1;
        self.cached_ids
            .try_reserve(recording.settings.len().saturating_sub(self.cached_ids.len()))?;
        self.cached_ids.resize(self.cached_ids.len().max(recording.settings.len()), (0, 0));
        let mut count = 0;
        for (number, run) in runs {
            let cached = &mut self.cached_ids[run.state.settings as usize];
            if cached.0 != self.serial {
                self.state_ids.try_reserve(1)?;
                let (first, state_id) = *self
                    .state_ids
                    .entry(recording.fingerprint(run.state))
                    .or_insert((run.state, count));
                let state_id = if recording.alike(first, run.state) { state_id } else { count };
                count += u32::from(state_id == count);
                *cached = (self.serial, state_id);
            }
            let state_id = u64::from(cached.1) << 32;
            let excerpt = recording.excerpt(run);
            let next = self.excerpts.len() as u32 + 1;
            let next_group = self.groups.len() as u32;
            let excerpt = if run.extra == 0 || excerpt == DrawRange::default() {
                0
            } else {
                self.excerpts.try_reserve(1)?;
                *self.excerpts.entry(excerpt).or_insert(next)
            };
            self.groups.try_reserve(1)?;
            let group = self
                .groups
                .entry((run.visual, state_id | u64::from(excerpt)))
                .or_insert(next_group);
            let key = state_id | u64::from(*group);
            prefetch_ahead(self.segment.as_ptr_range().end);
            try_push(&mut self.segment, Item { key, run: number, job: WHOLE })?;
        }
        // Narrow keys take fewer passes to sort.
        let groups = self.groups.len() as u64;
        for item in &mut self.segment {
            item.key = (item.key >> 32) * groups + u64::from(item.key as u32);
        }
        Ok(())
    }

    /// Sets keys that sort by distance. Under perspective that is the distance from the camera's position, so
    /// that turning the camera changes nothing. A parallel projection has no position, and sorts by depth.
    fn by_distance(
        &mut self,
        recording: &Recording,
        target: &Target,
        runs: Segment<'_, '_>,
        sign: f32,
    ) -> Result<()> {
        let clip_from_world = recording.clip_from_world(runs.settings);
        let eye = camera::eye_of(clip_from_world).map(|eye| eye.as_vec3());
        let plane =
            camera::depth_plane(clip_from_world, camera::has_reversed_depth(target, runs.settings));
        for (number, run) in runs {
            self.segment.try_reserve(run.count as usize)?;
            for job in 0..run.count {
                let index = run.job(job).state.matrix;
                let matrix = recording.matrix(index);
                let local = recording.job(run, job).0.w_axis;
                let distance = match eye {
                    // The state's matrix has the projection in it, as old GL code has it.
                    None if !recording.is_affine(index)
                        && let Some(eye) = camera::eye_of(clip_from_world * matrix) =>
                    {
                        let scale = (clip_from_world * matrix).row(3).truncate().length();
                        local.truncate().distance(eye.as_vec3()) * scale
                    }
                    None => plane.dot(matrix * local),
                    Some(eye) => (matrix * local).truncate().distance(eye),
                };
                self.segment.push(Item { key: sortable(sign * distance), run: number, job });
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn the_sort_is_stable_whichever_bytes_differ(keys: Vec<u64>, bytes: [bool; 8], bits: u64) {
            let mask = u64::from_le_bytes(bytes.map(|is_used| u8::from(is_used) * 255)) & bits;
            let mut items: Vec<Item> =
                (0..).zip(keys).map(|(run, key)| Item { key: key & mask, run, job: 0 }).collect();
            let mut expected: Vec<_> = items.iter().map(|item| (item.key, item.run)).collect();
            expected.sort_unstable();
            sort(&mut items, &mut vec![Item::default(); 50]);
            prop_assert_eq!(items.iter().map(|item| (item.key, item.run)).collect::<Vec<_>>(), expected);
        }
    }
}
