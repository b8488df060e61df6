//! The order in which a target's jobs are drawn.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use super::{
    Order, Pass, Recording, Scene, Settings, Target,
    batcher::{Batcher, is_mesh},
    camera,
    classes::Classes,
    gather::{Item, Segment},
};
use crate::{abi, error::Result, fallible::try_push, handle::Handle, os::prefetch::prefetch};

/// The most bits of the keys that one pass of the sort looks at.
const MOST_DIGIT_BITS: u32 = 12;

/// A stable radix sort, over the bits in which the keys differ. More items take wider digits, and so fewer passes.
fn sort(items: &mut Vec<Item>, spare: &mut Vec<Item>, offsets: &mut Vec<u32>) -> Result<()> {
    let mut differing = items.iter().fold(0, |bits, item| bits | (item.key ^ items[0].key));
    let widest = (items.len() | 1).ilog2().clamp(6, MOST_DIGIT_BITS);
    spare.try_reserve(items.len().saturating_sub(spare.len()))?;
    offsets.clear();
    offsets.try_reserve(1 << MOST_DIGIT_BITS)?;
    while differing != 0 {
        let shift = differing.trailing_zeros();
        let span = differing.ilog2() + 1 - shift;
        let mask = (1 << span.div_ceil(span.div_ceil(widest))) - 1;
        differing &= !(mask << shift);
        let digit = |item: &Item| (item.key >> shift & mask) as usize;
        offsets.clear();
        offsets.resize(mask as usize + 1, 0);
        let offsets = &mut offsets[..];
        items.iter().for_each(|item| offsets[digit(item)] += 1);
        let mut start = 0;
        for offset in &mut *offsets {
            let count = *offset;
            *offset = start;
            start += count;
        }
        spare.resize(items.len(), Item::default());
        let sorted = &mut spare[..];
        for item in &*items {
            let offset = &mut offsets[digit(item)];
            sorted[*offset as usize] = *item;
            *offset += 1;
        }
        std::mem::swap(items, spare);
    }
    Ok(())
}

/// Gives each key a number, in the order in which they first come.
#[derive(Default)]
struct Ranks(FxHashMap<u64, u32>);

impl Ranks {
    #[inline(always)]
    fn of(&mut self, key: u64) -> Result<u32> {
        if let Some(&rank) = self.0.get(&key) {
            return Ok(rank);
        }
        let next = self.0.len() as u32;
        self.0.try_reserve(1)?;
        self.0.insert(key, next);
        Ok(next)
    }
}

/// Keeps its tables between frames, so that a steady one allocates nothing.
#[derive(Default)]
pub struct Sequencer {
    classes: Classes,
    segment: Segment,
    spare: Vec<Item>,
    offsets: Vec<u32>,
    /// These go by hashes. Two keys that collide only cost some draws, since the batcher compares for itself.
    states: Ranks,
    geometries: Ranks,
    buffers: Ranks,
    /// For each geometry, the rank of its buffers and its own. Later, its place in their order.
    geometry_order: Vec<(u32, u32)>,
    geometry_places: Vec<u32>,
}

/// An integer that sorts as the float does, with both zeros alike.
pub fn sortable(value: f32) -> u64 {
    let bits = (value + 0.0).to_bits();
    u64::from(if bits >> 31 == 1 { !bits } else { bits | 1 << 31 })
}

impl Sequencer {
    /// Gives the batcher all of its target's jobs that are in view.
    pub fn run(&mut self, batcher: &mut Batcher<'_, '_>) -> Result<()> {
        let Batcher { recording, target, .. } = *batcher;
        let casting = batcher.lighting.casting;
        self.classes.start_target(recording, casting.is_none_or(|casting| casting.probes))?;
        let mut next = target.first_run;
        while let Some(first) = recording.runs.get(next as usize) {
            let settings = recording.settings(first.state);
            // The jobs are counted only once nothing can fail, or they could not be counted as dropped.
            let mut counts = batcher.output.counts;
            self.segment.gather(&mut next, settings, &mut self.classes, batcher, &mut counts)?;
            if batcher.scene.store.has_had_detail {
                self.segment.choose_detail(&mut self.spare, &self.classes, batcher, &mut counts)?;
            }
            self.classes.decide(recording, target, batcher.scene, &mut batcher.output.lanes)?;
            self.order(
                recording,
                target,
                batcher.pass,
                settings,
                casting.is_some(),
                batcher.scene,
            )?;
            batcher.output.counts = counts;
            for item in &self.segment.probes {
                let run = item.jobs(recording);
                batcher.probe(&run, self.classes.of(run.state), self.segment.set_of(item));
            }
            if target.has(abi::TARGET_WARM_UP) {
                self.warm_up(batcher);
            } else {
                self.draw(batcher);
            }
        }
        Ok(())
    }

    fn order(
        &mut self,
        recording: &Recording,
        target: &Target,
        pass: &Pass,
        settings: &Settings,
        is_casting: bool,
        scene: &Scene<'_>,
    ) -> Result<()> {
        match if is_casting { Order::Free } else { settings.options.order } {
            Order::Recorded if self.segment.has_detail => {
                self.segment.key_by_stretch(recording, pass);
                self.segment.add_level_to_keys();
            }
            Order::Recorded => return Ok(()),
            Order::Free if !scene.instancing || self.segment.items.len() < 3 => return Ok(()),
            Order::Free => {
                self.group(recording, is_casting, scene)?;
                if self.segment.has_detail {
                    self.segment.add_level_to_keys();
                }
            }
            Order::ByKey => {
                for item in &mut self.segment.items {
                    item.key = sortable(f32::from_bits(recording.runs[item.run as usize].key));
                }
            }
            Order::BackToFront => self.by_distance(recording, target, settings, -1.0)?,
            Order::FrontToBack => self.by_distance(recording, target, settings, 1.0)?,
        }
        sort(&mut self.segment.items, &mut self.spare, &mut self.offsets)
    }

    fn draw(&self, batcher: &mut Batcher<'_, '_>) {
        let recording = batcher.recording;
        batcher.start_segment();
        let is_usual = batcher.output.notes.is_none() && !self.segment.has_detail;
        for (at, item) in self.segment.items.iter().enumerate() {
            if let Some(soon) = self.segment.items.get(at + 16) {
                let run = recording.runs.as_ptr().wrapping_add(soon.run as usize);
                prefetch(run);
                prefetch(run.wrapping_add(1).wrapping_byte_sub(1));
                recording.prefetch_row(soon.row);
                if let Some(set) = self.segment.set_of(soon) {
                    prefetch(set);
                }
            }
            let run = item.jobs(recording);
            let class = self.classes.of(run.state);
            if batcher.assemblies.is_waiting() {
                batcher.make_way_for(&run, class);
            }
            match self.segment.set_of(item) {
                set if !is_usual => {
                    batcher.set_level(item.level());
                    match set {
                        _ if batcher.output.notes.is_some() => {
                            batcher.add_with_notes(&run, class, set)
                        }
                        Some(set) => batcher.add_set(&run, class, set),
                        None => batcher.add_at_level(&run, class),
                    }
                }
                Some(set) => batcher.add_set(&run, class, set),
                None => batcher.add(&run, class),
            }
        }
        batcher.set_level(0);
    }

    /// Draws each job with the plain variant of its shader, and then with the lifted one, since later frames
    /// may need either. The second time does not count.
    fn warm_up(&self, batcher: &mut Batcher<'_, '_>) {
        batcher.lifts = false;
        self.draw(batcher);
        batcher.finish_assemblies();
        batcher.lifts = true;
        batcher.batch = None;
        let counts = batcher.output.counts;
        let notes = batcher.output.notes.take();
        for run in self.segment.items.iter().map(|item| item.jobs(batcher.recording)) {
            let class = self.classes.of(run.state);
            if class.lifting.is_ok() && is_mesh(run.visual) {
                batcher.add(&run.job(0), class);
            }
        }
        batcher.output.counts = counts;
        batcher.output.notes = notes;
    }

    /// Sets keys that sort by state, then by the buffers that the geometry is in, and then by the geometry, each
    /// in the order in which it first came. Values that are lifted, or that the shader ignores, do not count.
    fn group(&mut self, recording: &Recording, is_casting: bool, scene: &Scene<'_>) -> Result<()> {
        self.states.0.clear();
        self.geometries.0.clear();
        self.buffers.0.clear();
        self.geometry_order.clear();
        let has_extras = recording.extras.len() > 1;
        for at in 0..self.segment.items.len() {
            self.segment.prefetch_row(at + 16, recording);
            let item = &mut self.segment.items[at];
            let visual = Handle(item.key);
            let class = self.classes.of(item.state());
            let is_mesh = is_mesh(visual);
            let lifted = class.lifting.ok().filter(|_| is_mesh).map_or(0, |lifting| lifting.places);
            let mut state = FxHasher::default();
            state.write_u64(u64::from(class.id) << 1 | u64::from(is_mesh && lifted != 0));
            // A shadow seldom depends on the values of a shader that cuts no holes.
            let shader =
                || scene.store.shaders.find(recording.settings(item.state()).options.shader);
            if !is_casting || shader().is_some_and(|shader| shader.discards) {
                recording.hash_values(item.state(), class.changing & !lifted, &mut state);
            }
            let state = self.states.of(state.finish())?;

            let mesh = self.segment.sets.get(item.set as usize).map(|set| set.mesh);
            let family = || scene.visuals.find(visual)?.family();
            let visual =
                if is_mesh || mesh.is_some() { visual } else { family().unwrap_or(visual) };
            let mut geometry = FxHasher::default();
            geometry.write_u64(mesh.map_or(visual.0, |mesh| !mesh.0));
            if has_extras
                && let excerpt = recording.excerpt(&recording.runs[item.run as usize])
                && excerpt != Default::default()
            {
                excerpt.hash(&mut geometry);
            }
            let geometry = self.geometries.of(geometry.finish())?;
            if geometry as usize == self.geometry_order.len() {
                let buffers = self.buffers.of(buffers_key(mesh.unwrap_or(visual), scene))?;
                try_push(&mut self.geometry_order, (buffers, geometry))?;
            }
            item.key = u64::from(state) << 32 | u64::from(geometry);
        }
        let count = self.geometry_order.len();
        self.geometry_order.sort_unstable();
        self.geometry_places.clear();
        self.geometry_places.try_reserve(count)?;
        self.geometry_places.resize(count, 0);
        for (place, &(_, geometry)) in (0..).zip(&self.geometry_order) {
            self.geometry_places[geometry as usize] = place;
        }
        // Narrow keys take fewer passes to sort.
        for item in &mut self.segment.items {
            item.key = (item.key >> 32) * count as u64
                + u64::from(self.geometry_places[item.key as u32 as usize]);
        }
        Ok(())
    }

    /// Gives each job an item, with a key that sorts by distance. Under perspective that is the distance from the
    /// camera's position, so that turning the camera changes nothing. A parallel projection has no position, and
    /// sorts by depth.
    fn by_distance(
        &mut self,
        recording: &Recording,
        target: &Target,
        settings: &Settings,
        sign: f32,
    ) -> Result<()> {
        let clip_from_world = recording.clip_from_world(settings);
        let eye = camera::eye_of(clip_from_world).map(|eye| eye.as_vec3());
        let plane =
            camera::depth_plane(clip_from_world, camera::has_reversed_depth(target, settings));
        self.spare.clear();
        for item in &self.segment.items {
            let run = &recording.runs[item.run as usize];
            self.spare.try_reserve(item.count as usize)?;
            for job in item.job..item.job + item.count {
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
                self.spare.push(Item { key: sortable(sign * distance), job, count: 1, ..*item });
            }
        }
        std::mem::swap(&mut self.segment.items, &mut self.spare);
        Ok(())
    }
}

/// Equal for meshes that can be drawn one after another with no other pipeline or buffers.
fn buffers_key(visual: Handle, scene: &Scene<'_>) -> u64 {
    let Some(mesh) = scene.store.meshes.find(visual).map(|mesh| mesh.drawable()) else {
        return visual.0;
    };
    let mut hasher = FxHasher::default();
    (mesh.layout.hash, mesh.topology, mesh.elements.map(|each| (each.vertices, each.indices)))
        .hash(&mut hasher);
    hasher.finish()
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
                (0..).zip(keys).map(|(run, key)| Item { key: key & mask, run, ..Item::default() }).collect();
            let mut expected: Vec<_> = items.iter().map(|item| (item.key, item.run)).collect();
            expected.sort_unstable();
            sort(&mut items, &mut vec![Item::default(); 50], &mut Vec::new()).unwrap();
            prop_assert_eq!(items.iter().map(|item| (item.key, item.run)).collect::<Vec<_>>(), expected);
        }
    }
}
