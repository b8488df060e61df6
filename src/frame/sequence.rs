//! The order in which a target's jobs are drawn.
//!
//! Neighbouring states that waive their order in the same way, and have the same camera and
//! viewport, form a *stretch*. Jobs move only within their stretch.

use glam::{Vec3, Vec4};
use rustc_hash::FxHashMap;

use super::{Order, Recording, Run, Settings, State, Target};
use crate::{
    abi,
    handle::Handle,
    os::prefetch::{prefetch, prefetch_ahead},
    resources::Excerpt,
};

/// Jobs that move together.
#[derive(Clone, Copy, Default)]
struct Item {
    key: u64,
    /// An index into the recording's runs.
    run: u32,
    /// One job of that, or [`WHOLE`].
    job: u32,
}

const WHOLE: u32 = u32::MAX;

/// The runs of one, each with its index. It leaves `next` at the run that follows.
struct Stretch<'a, 'next> {
    recording: &'a Recording,
    settings: &'a Settings,
    next: &'next mut u32,
}

impl<'a> Iterator for Stretch<'a, '_> {
    type Item = (u32, &'a Run);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let run = self.recording.runs.get(*self.next as usize)?;
        let (a, b) = (self.recording.settings(run.state), self.settings);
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
        let (digit, mut places) =
            (|item: &Item| usize::from((item.key >> shift) as u8), [0_u32; 256]);
        items.iter().for_each(|item| places[digit(item)] += 1);
        places.iter_mut().fold(0, |start, place| start + std::mem::replace(place, start));
        spare.resize(items.len(), Item::default());
        for item in &*items {
            let place = &mut places[digit(item)];
            spare[*place as usize] = *item;
            *place += 1;
        }
        std::mem::swap(items, spare);
    }
}

/// Keeps its tables between frames, so that a steady one allocates nothing.
#[derive(Default)]
pub struct Sequencer {
    stretch: Vec<Item>,
    spare: Vec<Item>,
    /// Counts the stretches that are grouped.
    serial: u64,
    /// By settings: the last stretch that had them, and their look in it.
    known: Vec<(u64, u32)>,
    /// By fingerprint: the first state of each look, and its place among them.
    looks: FxHashMap<u64, (State, u32)>,
    excerpts: FxHashMap<Excerpt, u32>,
    /// By the visual, and by the places of the look and the excerpt.
    groups: FxHashMap<(Handle, u64), u32>,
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
        let mut next = target.first_run;
        while let Some(first) = recording.runs.get(next as usize) {
            let settings = recording.settings(first.state);
            let order = settings.options.order;
            if order == Order::Recorded || (order == Order::Free && !regroup) {
                draw(first);
                next = first.next;
                continue;
            }
            let stretch = Stretch { recording, settings, next: &mut next };
            self.stretch.clear();
            match order {
                Order::Free | Order::Recorded => self.group(recording, stretch),
                Order::ByKey => self.stretch.extend(stretch.map(|(number, run)| Item {
                    key: sortable(f32::from_bits(run.key)),
                    run: number,
                    job: WHOLE,
                })),
                Order::BackToFront | Order::FrontToBack => {
                    let distance = distance_from_camera(recording, first.state, target);
                    self.by_depth(
                        recording,
                        stretch,
                        if order == Order::BackToFront { -distance } else { distance },
                    );
                }
            }
            sort(&mut self.stretch, &mut self.spare);
            for (at, item) in self.stretch.iter().enumerate() {
                if let Some(soon) = self.stretch.get(at + 16) {
                    prefetch(&recording.runs[soon.run as usize]);
                }
                let run = &recording.runs[item.run as usize];
                draw(&if item.job == WHOLE { *run } else { run.job(item.job) });
            }
        }
    }

    /// Sorts by look and then by visual, each in the order in which it first came.
    fn group<'a>(&mut self, recording: &Recording, runs: impl Iterator<Item = (u32, &'a Run)>) {
        self.looks.clear();
        self.groups.clear();
        self.excerpts.clear();
        self.serial += 1;
        self.known.resize(self.known.len().max(recording.settings.len()), (0, 0));
        let mut count = 0;
        for (number, run) in runs {
            let known = &mut self.known[run.state.settings as usize];
            if known.0 != self.serial {
                let (first, look) = *self
                    .looks
                    .entry(recording.fingerprint(run.state))
                    .or_insert((run.state, count));
                let look = if recording.alike(first, run.state) { look } else { count };
                count += u32::from(look == count);
                *known = (self.serial, look);
            }
            let (look, excerpt) = (u64::from(known.1) << 32, recording.excerpt(run));
            let (next, next_group) = (self.excerpts.len() as u32 + 1, self.groups.len() as u32);
            let excerpt = match run.extra == 0 || excerpt == Excerpt::default() {
                true => 0,
                false => *self.excerpts.entry(excerpt).or_insert(next),
            };
            let group =
                self.groups.entry((run.visual, look | u64::from(excerpt))).or_insert(next_group);
            let key = look | u64::from(*group);
            prefetch_ahead(self.stretch.as_ptr_range().end);
            self.stretch.push(Item { key, run: number, job: WHOLE });
        }
        // Narrow keys take fewer passes to sort.
        let groups = self.groups.len() as u64;
        self.stretch
            .iter_mut()
            .for_each(|item| item.key = (item.key >> 32) * groups + u64::from(item.key as u32));
    }

    fn by_depth<'a>(
        &mut self,
        recording: &Recording,
        runs: impl Iterator<Item = (u32, &'a Run)>,
        plane: Vec4,
    ) {
        for (number, run) in runs {
            self.stretch.extend((0..run.count).map(|job| {
                let matrix = recording.matrix(run.job(job).state.matrix);
                let origin = matrix * recording.job(run, job).0.w_axis;
                Item { key: sortable(plane.dot(origin)), run: number, job }
            }));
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
