//! Turns a checked frame into a plan, target by target.

use rustc_hash::FxHashSet;

use super::{
    Draw, Frame, Moment, OwnShaders, Plan, SmallSets, Target, Vec4Bits, Visuals,
    detail::DetailCounts,
    explain::Note,
    instances::{self, Span},
    lifetimes::{Lifetimes, Planes},
    lighting::Lights,
    output::{Counts, Output},
    pictures::{JobTables, Picture, continues},
    premultiply::Premultiplier,
    transient,
};
use crate::{
    abi::{self, Rect},
    error::{Error, Result, error},
    handle::{Handle, Kind},
    os::clock,
    peak::Peak,
    resources::{
        BuiltInShader, Capabilities, DataTexture, Device, Object, Store, SurfaceId, TextureShape,
    },
};

/// What a frame is planned against.
pub struct Scene<'a> {
    pub store: &'a mut Store,
    pub visuals: &'a mut Visuals,
    pub small_sets: &'a mut SmallSets,
    pub mesh_shader: &'static BuiltInShader,
    pub shaders: &'static OwnShaders,
    pub device: &'a mut dyn Device,
    pub instancing: bool,
    pub culling: bool,
    /// Set when a frame is drawn again. The plan then draws into these textures only, and leaves all others.
    pub redrawn: Option<&'a FxHashSet<Handle>>,
}

/// Keeps its tables between frames, so that a steady one allocates nothing.
#[derive(Default)]
pub struct Planner {
    tables: JobTables,
    lights: Lights,
    premultiplier: Premultiplier,
    lifetimes: Lifetimes,
    output: Output,
    /// Where each recording's transient meshes start.
    transient_starts: Vec<[u32; 2]>,
    peak: Peak,
}

impl Planner {
    pub fn plan(&self) -> &Plan {
        &self.output.plan
    }

    pub fn counts(&self) -> Counts {
        self.output.counts
    }

    pub fn detail_counts(&self) -> DetailCounts {
        self.output.detail
    }

    /// How many of the plan's draws are for the frame's jobs.
    pub fn draw_count(&self) -> u32 {
        self.output.draw_count() as u32 - self.premultiplier.draws
    }

    /// Why jobs were dropped.
    pub fn causes(&self) -> &[Error] {
        &self.output.causes
    }

    pub fn fill_instances(&self, frame: &Frame, out: &mut [Vec4Bits]) {
        instances::fill(&self.output, &frame.recordings, out);
    }

    /// Call after the plan was executed. Returns how many of its draw calls were not for the frame's jobs.
    pub fn note_executed(&self, store: &mut Store) -> u32 {
        for &handle in &self.premultiplier.drawn {
            if let Ok(texture) = store.textures.get_mut(handle) {
                texture.stale_area = Rect::default();
            }
        }
        self.lights.skies.note_executed(store);
        self.premultiplier.draws
    }

    /// Has the plan count for the frame's queries, and time its targets if it asks for that or `is_timed`.
    /// `number` comes back with the measurements.
    pub fn measure(&mut self, frame: &Frame, number: u64, is_timed: bool, device: &Capabilities) {
        let plan = &mut self.output.plan;
        let is_asked = frame.targets().any(|target| target.has(abi::TARGET_TIMED));
        plan.moment = Moment { frame: number, time: clock::seconds() };
        plan.is_timed = (is_timed || is_asked) && device.has(abi::FEATURE_TIMERS);
        if device.has(abi::FEATURE_OCCLUSION_QUERIES)
            && plan.queries.try_reserve(frame.queries.len()).is_ok()
        {
            plan.queries.extend(&frame.queries);
        }
    }

    /// Has the plan show these surfaces, in place of those that it draws to.
    pub fn show(&mut self, surfaces: impl Iterator<Item = SurfaceId>) {
        let shown = &mut self.output.plan.surfaces;
        shown.clear();
        shown.extend(surfaces);
        self.output.plan.list_surfaces_once();
    }

    /// Frees the tables long after a large plan. Call once a frame, before [`Planner::build`].
    pub fn trim(&mut self) {
        let Output { plan, spans, picked, counts, .. } = &self.output;
        let bytes = plan.draws.len() * size_of::<Draw>()
            + size_of_val(&plan.uniforms[..])
            + size_of_val(&plan.passes[..])
            + size_of_val(&plan.commands[..])
            + size_of_val(&plan.steps[..])
            + size_of_val(&plan.extras[..])
            + size_of_val(&picked[..])
            + spans.len().max(counts.jobs as usize) * size_of::<Span>();
        if self.peak.should_free(bytes) {
            *self = Self::default();
        }
    }

    /// Forgets the plan, so that it no longer counts for [`Planner::trim`].
    pub fn clear(&mut self) {
        let output = &mut self.output;
        output.plan.clear();
        output.spans.clear();
        output.lanes.clear();
        output.indices.clear();
        output.joined_draws = 0;
        output.picked.clear();
        output.causes.clear();
        output.counts = Counts::default();
        output.detail = DetailCounts::default();
        self.lights.skies.start_plan();
        self.premultiplier.drawn.clear();
        self.premultiplier.draws = 0;
    }

    /// Plans a frame that will not be drawn. Gives why jobs were dropped, and if `explains`, what
    /// [`explain`](super::explain) needs.
    pub fn dry_run(
        frame: &Frame,
        scene: &mut Scene<'_>,
        explains: bool,
    ) -> (Vec<Error>, Result<Vec<Note>>) {
        let lacks_copy = |&handle: &Handle| {
            scene.store.textures.find(handle).is_none_or(|each| each.previous.is_none())
        };
        let lacking: Vec<Handle> = frame.previous.iter().copied().filter(lacks_copy).collect();
        let mut planner = Self::default();
        planner.output.notes = explains.then(Vec::new);
        planner.build(frame, scene);
        // Nothing fills the previous-frame copies that this run created, so no later frame may take them as
        // valid.
        for handle in lacking {
            if let Ok(texture) = scene.store.textures.get_mut(handle)
                && let Some(copy) = texture.previous.take()
            {
                scene.device.destroy(Object::Texture(copy));
            }
        }
        let Output { causes, notes, .. } = planner.output;
        (causes, notes.ok_or_else(|| error!(OutOfMemory, "there is no memory for the report")))
    }

    /// Nothing fails the whole frame: what cannot be drawn is left out, with its cause.
    pub fn build(&mut self, frame: &Frame, scene: &mut Scene<'_>) {
        self.clear();
        let output = &mut self.output;
        output.joins_draws = scene.device.capabilities().has_base_vertex;
        scene.store.data.trim(scene.device);
        scene.store.data.clear();
        scene.store.scratch.start_plan();
        scene.store.scratch_buffers.start_plan();
        copy_previous(frame, scene, &mut output.plan);
        let transients = transient::upload(&frame.recordings, scene.store, scene.device);
        transient::find_starts(&frame.recordings, &mut self.transient_starts);
        let mut hosts_counts = None;
        let target =
            |&(recording, index): &(usize, usize)| &frame.recordings[recording].targets[index];
        // kakan's overlay comes last, and does not count.
        let is_overlay = |place: &(usize, usize)| frame.recordings[place.0].recorder.is_null();
        for group in frame.order.chunk_by(|a, b| continues(target(a), target(b)) && !is_overlay(b))
        {
            hosts_counts = is_overlay(&group[0]).then_some(output.counts);
            let first = target(&group[0]);
            // This also keeps a frame that is drawn again from running its dispatches again.
            if let Some(redrawn) = scene.redrawn
                && first.surface.is_null()
                && !first.pictures().any(|each| redrawn.contains(&each))
            {
                continue;
            }
            let mut picture = Picture {
                frame,
                group,
                transients: &transients,
                transient_starts: &self.transient_starts,
                tables: &mut self.tables,
                scene,
                output,
            };
            picture.add(&mut self.lights);
            scene.store.scratch.give_back_all();
        }
        upload_data(scene, output);
        self.premultiplier.add_passes(scene, output);
        output.plan.list_surfaces_once();
        output.counts = hosts_counts.unwrap_or(output.counts);
        // If there is no memory to find the lifetimes, every attachment is loaded and stored.
        _ = self.settle_lifetimes(frame, scene);
    }

    fn settle_lifetimes(
        &mut self,
        frame: &Frame,
        Scene { store, device, .. }: &Scene<'_>,
    ) -> Result<()> {
        let buffers_of = |surface: SurfaceId| {
            Some([device.back_buffer(surface)?, device.depth_buffer(surface)?])
        };
        let lifetimes = &mut self.lifetimes;
        lifetimes.clear();
        for id in store.scratch.ids() {
            lifetimes.add_transient(id, Planes::ALL)?;
        }
        for handle in frame.targets().flat_map(Target::pictures) {
            if handle.kind() == Some(Kind::Surface) {
                let surface = store.surfaces.find(handle).filter(|each| each.shape.is_transient);
                for id in surface.and_then(|surface| buffers_of(surface.id)).into_iter().flatten() {
                    lifetimes.add_transient(id, Planes::ALL_BUT_PICTURE)?;
                }
            } else if let Some(texture) =
                store.textures.find(handle).filter(|each| each.shape.is_transient)
            {
                lifetimes.add_transient(texture.id, Planes::ALL_BUT_PICTURE)?;
            }
        }
        lifetimes.settle(&mut self.output.plan, buffers_of)
    }
}

/// Uploads the data texture. If that fails, all jobs are dropped: the draws that are skinned or have lamps
/// cannot run, and it is too late to leave out only those.
fn upload_data(scene: &mut Scene<'_>, output: &mut Output) {
    let Plan { textures, passes, .. } = &mut output.plan;
    match scene.store.data.upload(scene.device) {
        Ok(None) => {}
        Ok(Some(texture)) => {
            let readers = textures.iter_mut().filter(|each| each.0 == DataTexture::PLACEHOLDER);
            readers.for_each(|each| each.0 = texture);
        }
        Err(cause) => {
            for pass in passes {
                pass.steps.end = pass.steps.start;
                pass.draws.end = pass.draws.start;
                pass.textures.end = pass.textures.start;
            }
            output.drop_jobs(output.counts.jobs - output.counts.dropped_jobs, Some(cause));
        }
    }
}

fn copy_previous(frame: &Frame, scene: &mut Scene<'_>, plan: &mut Plan) {
    for &handle in &frame.previous {
        if handle.kind() == Some(Kind::Surface) {
            copy_surface(handle, scene, plan);
            continue;
        }
        // If either texture is missing, the jobs that need it are dropped and say so.
        let Ok(texture) = scene.store.textures.get_mut(handle) else { continue };
        // A frame that is shown again keeps its copy, unless that went with an earlier device.
        if scene.redrawn.is_some() && texture.previous.is_some() {
            continue;
        }
        if texture.previous.is_none() {
            let shape = TextureShape { samples: 1, is_storage: false, ..texture.stored };
            texture.previous = scene.device.create_texture(shape).ok();
        }
        plan.copies.extend(texture.previous.map(|copy| (texture.id, copy)));
    }
}

/// Keeps the picture that the blue screen is about to cover, unless it is kept already.
fn copy_surface(handle: Handle, scene: &mut Scene<'_>, plan: &mut Plan) {
    if let Ok(surface) = scene.store.surfaces.get_mut(handle)
        && surface.previous.is_none()
        && let Some(picture) = scene.device.back_buffer(surface.id)
    {
        let [color, _] = surface.shape.textures();
        surface.previous = scene.device.create_texture(TextureShape { samples: 1, ..color }).ok();
        plan.copies.extend(surface.previous.map(|copy| (picture, copy)));
    }
}
