//! Turns a checked frame into a plan, target by target.

use super::{
    Frame, Plan, Vec4Bits, Visual,
    batcher::{Batcher, Counts, Output},
    explain::Note,
    instances, passes,
    sequence::Sequencer,
    transient,
};
use crate::{
    abi::{self, Rect},
    error::Error,
    handle::Handle,
    resources::{BuiltInShader, Device, Entries, Object, Store, TextureShape},
};

/// What a frame is planned against.
pub struct Scene<'a, V> {
    pub store: &'a mut Store,
    pub visuals: &'a mut Entries<V>,
    pub mesh_shader: &'static BuiltInShader,
    pub device: &'a mut dyn Device,
    pub instancing: bool,
    /// Leave textures as they are, to show a frame again.
    pub surfaces_only: bool,
}

/// Keeps its tables between frames, so that a steady one allocates nothing.
#[derive(Default)]
pub struct Planner {
    sequencer: Sequencer,
    output: Output,
}

impl Planner {
    pub fn plan(&self) -> &Plan {
        &self.output.plan
    }

    pub fn counts(&self) -> Counts {
        self.output.counts
    }

    /// Why jobs were dropped.
    pub fn causes(&self) -> &[Error] {
        &self.output.causes
    }

    pub fn fill_instances(&self, frame: &Frame, out: &mut [Vec4Bits]) {
        instances::fill(&self.output.spans, &frame.recordings, out);
    }

    /// Plans a frame that will not be drawn. Gives why jobs were dropped, and if `explains`, what
    /// [`explain`](super::explain) needs.
    pub fn rehearse<V: Visual>(
        frame: &Frame,
        scene: &mut Scene<'_, V>,
        explains: bool,
    ) -> (Vec<Error>, Vec<Note>) {
        let has_copy = |scene: &Scene<'_, V>, handle: Handle| {
            scene.store.textures.get(handle).is_ok_and(|texture| texture.previous.is_some())
        };
        let lacking: Vec<Handle> =
            frame.previous.iter().copied().filter(|&handle| !has_copy(scene, handle)).collect();
        let mut planner = Self::default();
        planner.output.notes = explains.then(Vec::new);
        planner.build(frame, scene);
        // Nothing fills the copies that were made for it, so no later frame may take them for good.
        for handle in lacking {
            let copy = scene
                .store
                .textures
                .get_mut(handle)
                .ok()
                .and_then(|texture| texture.previous.take());
            copy.into_iter().for_each(|copy| scene.device.destroy(Object::Texture(copy)));
        }
        (planner.output.causes, planner.output.notes.unwrap_or_default())
    }

    /// Nothing fails the whole frame: what cannot be drawn is left out, with its cause.
    pub fn build<V: Visual>(&mut self, frame: &Frame, scene: &mut Scene<'_, V>) {
        let output = &mut self.output;
        output.plan.clear();
        output.spans.clear();
        output.causes.clear();
        output.counts = Counts::default();
        copy_previous(frame, scene, &mut output.plan);
        let transients = transient::upload(&frame.recordings, scene.store, scene.device);
        let mut hosts_counts = None;
        for &(recording_index, index) in &frame.order {
            let recording = &frame.recordings[recording_index];
            // kakan's overlay comes last, and does not count.
            hosts_counts = recording.recorder.is_null().then_some(output.counts);
            let target = &recording.targets[index];
            if scene.surfaces_only && target.surface.is_null() {
                continue;
            }
            let pass =
                passes::start(target, scene.store, scene.device.capabilities(), &output.plan);
            if let Some(notes) = &mut output.notes {
                let size = pass.iter().flatten().next().map(|pass| pass.size);
                notes.push(Note::Target { recording: recording_index, index, size });
            }
            let pass = match pass {
                Ok(Some(pass)) => pass,
                Ok(None) => continue,
                Err(cause) => {
                    let jobs = recording.runs_of(target).map(|run| run.count).sum();
                    output.counts.jobs += jobs;
                    output.drop_jobs(jobs, Some(cause.about(recording.target_name(index))));
                    continue;
                }
            };
            output.counts.targets += 1;
            let regroup = scene.instancing;
            let mut batcher = Batcher {
                frame,
                recording_index,
                recording,
                pass: &pass,
                scale: target.scale,
                transients: &transients,
                scene,
                output,
                batch: None,
            };
            if batcher.output.notes.is_some() {
                self.sequencer.each(recording, target, regroup, |run| batcher.add_noting(run));
            } else {
                self.sequencer.each(
                    recording,
                    target,
                    regroup,
                    #[inline(always)]
                    |run| batcher.add(run),
                );
            }
            if target.has(abi::TARGET_WARM_UP) {
                let draws = &mut output.plan.draws[pass.draws.start..];
                draws.iter_mut().for_each(|draw| draw.scissor = Rect::default());
            }
            passes::finish(pass, &mut output.plan);
        }
        output.counts = hosts_counts.unwrap_or(output.counts);
    }
}

fn copy_previous<V>(frame: &Frame, scene: &mut Scene<'_, V>, plan: &mut Plan) {
    for &handle in &frame.previous {
        // If either texture is missing, the jobs that need it are dropped and say so.
        let Ok(texture) = scene.store.textures.get_mut(handle) else { continue };
        // A frame that is shown again keeps its copy, unless that went with an earlier device.
        if scene.surfaces_only && texture.previous.is_some() {
            continue;
        }
        texture.previous = texture.previous.or_else(|| {
            scene.device.create_texture(TextureShape { samples: 1, ..texture.stored }).ok()
        });
        plan.copies.extend(texture.previous.map(|copy| (texture.id, copy)));
    }
}
