//! The order in which a target's jobs are drawn.
//!
//! Neighbouring states that waive their order in the same way, and have the same camera and
//! viewport, form a *stretch*. Jobs move only within their stretch.

use glam::{Vec3, Vec4};
use rustc_hash::FxHashMap;

use super::{Order, Recording, Run, State, Target};
use crate::{abi, handle::Handle, resources::Excerpt};

/// Keeps its tables between frames, so that a steady one allocates nothing.
#[derive(Default)]
pub struct Sequencer {
    /// What to sort by, the order of recording, and the jobs.
    stretch: Vec<(u64, u32, Run)>,
    /// By fingerprint: the first state of each look, and its place among them.
    looks: FxHashMap<u64, (State, u32)>,
    groups: FxHashMap<(u32, Handle, Excerpt), u32>,
}

/// An integer that sorts as the float does, with both zeros alike.
fn sortable(value: f32) -> u64 {
    let bits = (value + 0.0).to_bits();
    u64::from(if bits >> 31 == 1 { !bits } else { bits | 1 << 31 })
}

impl Sequencer {
    /// Calls `draw` for the target's jobs, in runs. Unless `regroup`, free order stays as recorded.
    pub fn each(
        &mut self,
        recording: &Recording,
        target: &Target,
        regroup: bool,
        mut draw: impl FnMut(&Run),
    ) {
        let mut runs = recording.runs_of(target).peekable();
        while let Some(first) = runs.next() {
            let settings = recording.settings(first.state);
            let order = settings.options.order;
            if order == Order::Recorded || (order == Order::Free && !regroup) {
                draw(first);
                continue;
            }
            let belongs = |run: &&Run| {
                let other = recording.settings(run.state);
                other.options.order == order
                    && other.options.viewport == settings.options.viewport
                    && recording.same_camera(other, settings)
            };
            let stretch =
                std::iter::once(first).chain(std::iter::from_fn(|| runs.next_if(belongs)));
            self.stretch.clear();
            match order {
                Order::Free | Order::Recorded => self.group(recording, stretch),
                Order::ByKey => {
                    stretch.for_each(|run| self.add(sortable(f32::from_bits(run.key)), *run))
                }
                Order::BackToFront | Order::FrontToBack => {
                    let distance = distance_from_camera(recording, first.state, target);
                    self.by_depth(
                        recording,
                        stretch,
                        if order == Order::BackToFront { -distance } else { distance },
                    );
                }
            }
            self.stretch.sort_unstable_by_key(|&(key, place, _)| (key, place));
            self.stretch.iter().for_each(|(.., run)| draw(run));
        }
    }

    fn add(&mut self, key: u64, run: Run) {
        self.stretch.push((key, self.stretch.len() as u32, run));
    }

    /// Sorts by look and then by visual, each in the order in which it first came.
    fn group<'a>(&mut self, recording: &Recording, runs: impl Iterator<Item = &'a Run>) {
        self.looks.clear();
        self.groups.clear();
        let (mut last, mut count) = (None, 0);
        for run in runs {
            let look = match last {
                Some((settings, look)) if settings == run.state.settings => look,
                _ => {
                    let (first, look) = *self
                        .looks
                        .entry(recording.fingerprint(run.state))
                        .or_insert((run.state, count));
                    let look = if recording.alike(first, run.state) { look } else { count };
                    count += u32::from(look == count);
                    look
                }
            };
            last = Some((run.state.settings, look));
            let next = self.groups.len() as u32;
            let group =
                *self.groups.entry((look, run.visual, recording.excerpt(run))).or_insert(next);
            self.add(u64::from(look) << 32 | u64::from(group), *run);
        }
    }

    fn by_depth<'a>(
        &mut self,
        recording: &Recording,
        runs: impl Iterator<Item = &'a Run>,
        plane: Vec4,
    ) {
        for run in runs {
            let plane = recording.matrix(run.state.matrix).transpose() * plane;
            for index in 0..run.count {
                let origin = recording.job(run, index).0.w_axis;
                self.add(
                    sortable(plane.dot(origin)),
                    Run { first: run.first + index * run.size, count: 1, ..*run },
                );
            }
        }
    }
}

/// The plane whose product with a point grows with its distance, for either handedness.
fn distance_from_camera(recording: &Recording, state: State, target: &Target) -> Vec4 {
    let clip = recording.clip_from_world(recording.settings(state));
    match clip.row(3).truncate() {
        Vec3::ZERO if target.has(abi::TARGET_REVERSED_DEPTH) => -clip.row(2),
        Vec3::ZERO => clip.row(2),
        _ => clip.row(3),
    }
}
