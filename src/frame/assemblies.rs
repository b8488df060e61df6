//! Draws [assemblies](Assembly), part by part.
//!
//! Neighbouring jobs of one family and state are collected, and each part is then drawn for all of them at once.
//! That changes the order within those jobs, so it is done only in a state where the depth test decides what
//! shows. There, blended parts also wait for all such jobs that follow, and are then drawn from back to front.

use std::ops::Range;

use glam::{Affine3A, Mat4, Vec3A, Vec4};
use rustc_hash::FxHashSet;

use super::{
    Assembly, Clusters, Frustum, Pass, PlacedPart, Run, Scene, Source, State, Vec4Bits, View,
    affine_of,
    batcher::Batcher,
    bind::Request,
    camera,
    classes::Class,
    detail::{Choice, Copies, Gauged, LEVEL_BITS},
    explain::Note,
    numbering::index_bits,
    output::Output,
    pack_transform,
    sequence::sortable,
};
use crate::{
    abi::MAX_JOB_VALUES,
    error::Result,
    fallible::try_push,
    handle::Handle,
    resources::{
        Blend, CenteredBox, Cull, DataTexture, DepthTest, DepthWrite, Raster, StencilTest,
    },
};

/// What jobs must have in common to share draws.
#[derive(Clone, Copy)]
struct Group {
    family: Handle,
    class: u32,
    /// The jobs' state. Its matrix is the identity, unless the jobs have one that instances cannot carry.
    state: State,
}

/// One part, at one place.
#[derive(Clone, Copy)]
struct Entry {
    transform: Affine3A,
    group: Group,
    /// The assembly, and the part's index in it.
    visual: Handle,
    part: u32,
    /// The part's number, if it can share a draw with the parts of other assemblies.
    shared: Option<u32>,
    raster: Raster,
    /// Where its values start in [`Assemblies::values`].
    values: u32,
    /// What `gl_InstanceID` is.
    instance: u32,
    /// Where its skinning matrices start in the joint texture, if they are there.
    first_joint: Option<u32>,
    /// The level of detail. `None` if the assembly is drawn the same at any size on screen.
    level: Option<u8>,
    /// An index into [`Assemblies::copies`], if the part is drawn at many instances of a set. `transform` is then
    /// the job's own.
    copies: Option<u32>,
}

impl Entry {
    /// The sort key for the part with this number. Entries that can share a draw get the same key.
    #[inline(always)]
    fn key(&self, number: u32) -> u32 {
        let kind = (self.raster.cull as u32) << 2
            | u32::from(self.shared.is_some()) << 1
            | u32::from(self.first_joint.is_some());
        (number << LEVEL_BITS | u32::from(self.level.unwrap_or(0))) << 4 | kind
    }
}

/// Entries, and the order in which to draw them.
#[derive(Default)]
struct Queue {
    entries: Vec<Entry>,
    /// For each entry, its sort key in the high 32 bits and its index in the low 32.
    order: Vec<u64>,
}

impl Queue {
    #[inline(always)]
    fn push(&mut self, key: u32, entry: Entry) -> Result<()> {
        self.entries.try_reserve(1)?;
        try_push(&mut self.order, u64::from(key) << 32 | self.entries.len() as u64)?;
        self.entries.push(entry);
        Ok(())
    }

    fn entry(&self, key: u64) -> &Entry {
        &self.entries[key as u32 as usize]
    }

    fn clear(&mut self) {
        self.entries.clear();
        self.order.clear();
    }
}

/// The parts that wait to be drawn. The tables are kept between frames, so that a steady one allocates nothing.
#[derive(Default)]
pub struct Assemblies {
    /// The group whose jobs are being collected.
    open: Option<Group>,
    /// The parts of that group that are drawn when it ends.
    collected: Queue,
    /// The blended parts, which wait for the opaque jobs that follow them.
    blended: Queue,
    /// The values of each job or copy, padded with zeros.
    values: Vec<[Vec4Bits; MAX_JOB_VALUES as usize]>,
    /// The classes and families of this target whose pipelines have been asked for, and those pipelines.
    probed_families: FxHashSet<(u32, Handle)>,
    probed_parts: FxHashSet<(u32, u32, u8, Raster)>,
    /// What the collected entries draw of sets, and the numbers of those instances.
    copies: Vec<Copies>,
    copy_numbers: Vec<u32>,
    /// Room for choosing the detail of a set's instances.
    pub choice: Choice,
    pub set_order: Vec<u32>,
}

impl Assemblies {
    /// Whether it holds parts that are not in the plan yet.
    #[inline(always)]
    pub fn is_waiting(&self) -> bool {
        self.open.is_some() || !self.values.is_empty()
    }
}

/// Whether jobs in this state are opaque, and hidden by what is nearer.
fn yields_to_depth(raster: &Raster, pass: &Pass) -> bool {
    pass.attachments.depth.is_some()
        && raster.blend == Blend::Off
        && raster.depth_test != DepthTest::Off
        && raster.stencil.test == StencilTest::Off
}

/// Whether the order of opaque jobs in this state shows only where their depths are equal.
pub fn is_sortable(raster: &Raster, pass: &Pass) -> bool {
    yields_to_depth(raster, pass) && raster.depth_write == DepthWrite::On
}

/// A skinned vertex is a weighted mean of where its joints put it, so it is within the box of all of those.
pub(super) fn skinned(rest: CenteredBox, joints: &[[f32; 4]]) -> CenteredBox {
    let placed = joints.as_chunks::<3>().0.iter().map(|rows| {
        let [x, y, z] = rows.map(Vec4::from);
        rest.transformed(&Affine3A::from_mat4(Mat4::from_cols(x, y, z, Vec4::W).transpose()))
    });
    placed.reduce(CenteredBox::union).map_or(rest, |bounds| bounds.grown(0.0))
}

/// How one job is seen.
struct Viewing<'a> {
    group: Group,
    raster: Raster,
    /// Whether the parts' materials decide how they are culled and blended.
    has_own_shaders: bool,
    /// Whether the order of its opaque parts shows only where their depths are equal.
    is_sortable: bool,
    /// `None` if the matrices do not tell which side faces the camera.
    camera_mirrors: Option<bool>,
    /// The frustum, and how far the shader moves vertices.
    culling: Option<(&'a Frustum, f32)>,
    /// Gives how far a point is from the camera.
    distance: &'a dyn Fn(Vec3A) -> f32,
    /// `None` if the assembly is drawn the same at any size.
    gauged: Option<Gauged>,
}

impl Viewing<'_> {
    /// The raster state for one part. The state's cull mode is meant for the job as a whole, so only a mirror
    /// within the job flips it. That of a one-sided material also flips with the job's and the camera's mirrors.
    fn raster_of(&self, part: &PlacedPart<'_>, mirrors_in_job: bool, job_mirrors: bool) -> Raster {
        let mut raster = self.raster;
        let mut is_flipped = mirrors_in_job;
        if self.has_own_shaders
            && part.material.is_one_sided
            && raster.cull == Cull::Off
            && let Some(camera_mirrors) = self.camera_mirrors
        {
            raster.cull = Cull::Back;
            is_flipped ^= job_mirrors ^ camera_mirrors;
        }
        if is_flipped {
            raster.cull = opposite(raster.cull);
        }
        if self.blends(part) {
            raster.depth_write = DepthWrite::Off;
            if raster.blend == Blend::Off {
                raster.blend = Blend::Alpha;
            }
        }
        raster
    }

    fn blends(&self, part: &PlacedPart<'_>) -> bool {
        self.has_own_shaders && part.material.is_blended
    }
}

fn opposite(cull: Cull) -> Cull {
    match cull {
        Cull::Off => Cull::Off,
        Cull::Back => Cull::Front,
        Cull::Front => Cull::Back,
    }
}

fn mirrors(matrix: &Affine3A) -> bool {
    matrix.matrix3.determinant() < 0.0
}

impl Assemblies {
    /// Collects the parts in view of one assembly at one place.
    fn collect(
        &mut self,
        (visual, assembly): (Handle, &dyn Assembly),
        (placement, values, instance): (Affine3A, &[Vec4Bits], u32),
        viewing: &Viewing<'_>,
        mut joint_texture: Option<&mut DataTexture>,
        output: &mut Output,
    ) -> Result<()> {
        let culled = &mut output.counts.culled_instances;
        if let Some(gauged) = &viewing.gauged {
            output.detail.measured += 1;
            if !gauged.shows(&placement) {
                *culled = culled.saturating_add(1);
                return Ok(());
            }
        }
        if let (Some((frustum, 0.0)), Some(bounds)) = (viewing.culling, assembly.bounds())
            && frustum.excludes(bounds.transformed(&placement))
        {
            *culled = culled.saturating_add(1);
            return Ok(());
        }
        let padded = std::array::from_fn(|at| values.get(at).copied().unwrap_or_default());
        let values = self.values.len() as u32;
        try_push(&mut self.values, padded)?;
        let is_sortable = viewing.is_sortable;
        let job_mirrors = mirrors(&placement);
        for (index, part) in (0..).map_while(|index| Some((index, assembly.placed_part(index)?))) {
            let reach = viewing.culling.map_or(0.0, |culling| culling.1);
            let bounds =
                part.geometry.bounds.map(|bounds| skinned(bounds.grown(reach), part.joints));
            for repeat in 0..part.repeats.len().max(1) {
                let local =
                    part.repeats.get(repeat).map_or(part.matrix, |repeat| part.matrix * *repeat);
                let transform = placement * local;
                let bounds = bounds.map(|bounds| bounds.transformed(&transform));
                if let (Some((frustum, _)), Some(bounds)) = (viewing.culling, bounds)
                    && frustum.excludes(bounds.grown(0.0))
                {
                    *culled = culled.saturating_add(1);
                    continue;
                }
                let level = viewing.gauged.as_ref().and_then(|gauged| {
                    gauged.level_of((assembly, index), &part, [&placement, &transform])
                });
                if viewing.gauged.is_some() && level.is_none() {
                    *culled = culled.saturating_add(1);
                    continue;
                }
                let joints = joint_texture.as_mut().filter(|_| !part.joints.is_empty());
                let first_joint =
                    joints.map(|texture| texture.add_joints(part.joints)).transpose()?;
                let is_shared = part.is_shared && (part.joints.is_empty() || first_joint.is_some());
                let raster =
                    viewing.raster_of(&part, mirrors(&local) ^ part.is_skin_mirrored, job_mirrors);
                let shared = is_shared.then_some(part.number);
                let entry = Entry {
                    transform,
                    group: viewing.group,
                    visual,
                    part: index,
                    shared,
                    raster,
                    values,
                    instance,
                    first_joint,
                    level,
                    copies: None,
                };
                if !viewing.blends(&part) {
                    self.collected
                        .push(if is_sortable { entry.key(part.number) } else { 0 }, entry)?;
                    continue;
                }
                let center = bounds.map_or(transform.translation, |bounds| bounds.center);
                let key = sortable(-(viewing.distance)(center)) as u32;
                // What is seen from both sides may cover itself, unless it is flat. So its back faces go first.
                let is_thick =
                    |own: CenteredBox| own.half.min_element() > 1e-3 * own.half.max_element();
                if raster.cull == Cull::Off && part.geometry.bounds.is_some_and(is_thick) {
                    let is_flipped = mirrors(&transform)
                        ^ part.is_skin_mirrored
                        ^ viewing.camera_mirrors.unwrap_or(false);
                    let first = if is_flipped { Cull::Back } else { Cull::Front };
                    for cull in [first, opposite(first)] {
                        self.blended
                            .push(key, Entry { raster: Raster { cull, ..raster }, ..entry })?;
                    }
                } else {
                    self.blended.push(key, entry)?;
                }
            }
        }
        if !is_sortable {
            self.blended.order.sort_unstable();
            for &key in &self.blended.order {
                self.collected.push(0, *self.blended.entry(key))?;
            }
            self.blended.clear();
        }
        Ok(())
    }

    /// Collects the parts of an assembly for all of a set's instances at once, with an entry for each part and level
    /// of detail. Returns false, and collects nothing, if the instances must be collected one by one.
    #[inline(never)]
    fn collect_copies(
        &mut self,
        (visual, assembly): (Handle, &dyn Assembly),
        (set, clusters, wanted): (Handle, &Clusters, Range<u32>),
        (placement, frustum): (Affine3A, Option<Frustum>),
        viewing: &Viewing<'_>,
        output: &mut Output,
    ) -> Result<bool> {
        let parts = || (0..).map_while(|index| Some((index, assembly.placed_part(index)?)));
        let is_simple = |part: &PlacedPart<'_>| {
            part.joints.is_empty()
                && part.repeats.is_empty()
                && !viewing.blends(part)
                && part.geometry.bounds.is_some()
        };
        let Some(gauged) = &viewing.gauged else { return Ok(false) };
        if !(viewing.is_sortable
            && clusters.is_unmirrored()
            && parts().all(|each| is_simple(&each.1)))
        {
            return Ok(false);
        }
        let values = self.values.len() as u32;
        try_push(&mut self.values, Default::default())?;
        let culling = frustum.as_ref().zip(viewing.culling.map(|culling| culling.1));
        for (index, part) in parts() {
            let chooser = gauged.chooser(
                (assembly, index),
                &part,
                (clusters, wanted.clone()),
                placement,
                culling,
            );
            chooser.choose(&mut self.choice)?;
            output.detail.measured += self.choice.measured;
            let culled = &mut output.counts.culled_instances;
            *culled = culled.saturating_add(wanted.len() as u32 - self.choice.count());
            let is_mirrored = mirrors(&part.matrix) ^ part.is_skin_mirrored;
            for (level, numbers) in self.choice.groups() {
                let entry = Entry {
                    transform: placement,
                    group: viewing.group,
                    visual,
                    part: index,
                    shared: part.is_shared.then_some(part.number),
                    raster: viewing.raster_of(&part, is_mirrored, mirrors(&placement)),
                    values,
                    instance: wanted.start,
                    first_joint: None,
                    level: Some(level),
                    copies: Some(self.copies.len() as u32),
                };
                let start = self.copy_numbers.len();
                self.copy_numbers.try_reserve(numbers.len())?;
                self.copy_numbers.extend_from_slice(numbers);
                try_push(
                    &mut self.copies,
                    Copies { set, numbers: start..self.copy_numbers.len() },
                )?;
                self.collected.push(entry.key(part.number), entry)?;
            }
        }
        Ok(true)
    }
}

impl Batcher<'_, '_> {
    pub fn family_of(&self, visual: Handle) -> Option<Handle> {
        self.scene.visuals.find(visual)?.family()
    }

    fn group_of(&self, job: &Run, family: Handle, class: &Class) -> Group {
        Group {
            family,
            class: class.id,
            state: State { matrix: self.split_matrix(job).1, ..job.state },
        }
    }

    fn are_alike(&self, a: &Group, b: &Group) -> bool {
        let settings = self.recording.settings(a.state);
        (a.family, a.class) == (b.family, b.class)
            && self.recording.same_matrix(a.state.matrix, b.state.matrix)
            && self.recording.differing(settings, [a.state.row, b.state.row], settings.all_places())
                == 0
    }

    /// Whether the job goes with those that are being collected.
    pub fn joins_assemblies(&self, job: &Run, class: &Class) -> bool {
        let both = self.assemblies.open.and_then(|open| Some((open, self.family_of(job.visual)?)));
        both.is_some_and(|(open, family)| self.are_alike(&open, &self.group_of(job, family, class)))
    }

    /// Draws what has to come before these jobs.
    #[inline(never)]
    pub fn make_way_for(&mut self, jobs: &Run, class: &Class) {
        if !self.joins_assemblies(jobs, class) {
            self.draw_collected();
            let settings = self.recording.settings(jobs.state);
            // Blended parts go on waiting past a job that writes no depth only if it has their projection, as a
            // sky does. A HUD has another projection, and must be drawn over them.
            let is_in_scene = |entry: &Entry| {
                settings.options.raster.depth_write == DepthWrite::On
                    || self.recording.same_matrix(
                        settings.projection,
                        self.recording.settings(entry.group.state).projection,
                    )
            };
            if !(self.assemblies.blended.entries.last().is_some_and(is_in_scene)
                && self.recording.copied(jobs).is_none()
                && yields_to_depth(&settings.options.raster, self.pass))
            {
                self.draw_blended();
            }
        }
    }

    /// Draws all the parts that still wait, at the end of a target.
    pub fn finish_assemblies(&mut self) {
        self.draw_collected();
        self.draw_blended();
        self.assemblies.probed_families.clear();
        self.assemblies.probed_parts.clear();
    }

    /// Collects one job. [`Batcher::make_way_for`] has come first.
    pub(super) fn add_assembly(&mut self, job: &Run, family: Handle, class: &Class) -> Result<()> {
        let recording = self.recording;
        let group = self.group_of(job, family, class);
        self.assemblies.open = Some(group);
        let (transform, values) = recording.job(job, 0);
        let placement = Affine3A::from_mat4(recording.matrix(self.split_matrix(job).0) * transform);
        let request = self.request(job.state, recording.matrix(group.state.matrix));
        let settings = request.settings;
        let clip_from_space = self.camera_of(class, settings) * request.matrix;
        let view = View {
            frame: self.frame.number,
            clip_from_local: clip_from_space * placement,
            value: values[0].map(f32::from_bits),
            excerpt: recording.excerpt(job),
        };
        let detail = self.scene.visuals.find(family).and_then(|each| each.as_assembly()?.detail());
        let gauged =
            detail.and_then(|whole| Some(Gauged { gauge: self.gauge(group.state)?, whole }));
        let Self { scene, output, frustums, assemblies, .. } = self;
        let Scene { store, visuals, device, .. } = &mut **scene;
        output.counts.prepared_jobs +=
            u32::from(visuals.get_mut(job.visual)?.prepare(*device, &view)?);
        let copies = visuals.get(job.visual)?.copies();
        let visual = if copies.is_some() { family } else { job.visual };
        let Some(assembly) = visuals.get(visual)?.as_assembly() else { return Ok(()) };

        let is_reversed = camera::has_reversed_depth(request.target, settings);
        let eye = std::cell::LazyCell::new(|| {
            camera::eye_of(clip_from_space).map(|eye| Vec3A::from(eye.as_vec3()))
        });
        let distance = |point: Vec3A| match *eye {
            Some(eye) => point.distance(eye),
            None => camera::depth_plane(clip_from_space, is_reversed).dot(point.extend(1.0)),
        };
        let frustum = frustums.of_matrix(&clip_from_space, store.clip_depth);
        let [camera, projection] = request.lighting.camera(recording, settings);
        // A parallel projection in the place of another matrix looks like a mirror.
        let outer = camera * recording.matrix(job.state.matrix);
        let shows_sides = projection != Mat4::IDENTITY
            || outer == Mat4::IDENTITY
            || camera::has_perspective(outer);
        let is_casting = request.lighting.casting.is_some();
        let raster = if is_casting { Raster::DEFAULT } else { settings.options.raster };
        let viewing = Viewing {
            group,
            raster,
            has_own_shaders: settings.options.shader.is_null() && !is_casting,
            is_sortable: is_sortable(&raster, request.pass),
            gauged,
            camera_mirrors: shows_sides
                .then(|| camera::mirrors(camera * request.matrix, projection, is_reversed)),
            culling: frustum.zip(class.reach.ok()),
            distance: &distance,
        };
        let count = |all: &Assemblies| all.collected.entries.len() + all.blended.entries.len();
        let entries_before = count(assemblies);
        let culled_before = output.counts.culled_instances;
        let mut joints = device.capabilities().has_joint_texture().then_some(&mut store.data);
        let is_collected = match (&copies, &viewing.gauged) {
            (Some((clusters, wanted)), Some(_)) => assemblies.collect_copies(
                (visual, assembly),
                (job.visual, clusters, wanted.clone()),
                (placement, Frustum::with_depth(&view.clip_from_local, store.clip_depth)),
                &viewing,
                output,
            )?,
            _ => false,
        };
        let mut collect = |place: (Affine3A, &[Vec4Bits], u32), output: &mut Output| {
            assemblies.collect((visual, assembly), place, &viewing, joints.as_deref_mut(), output)
        };
        match copies {
            _ if is_collected => {}
            None => collect((placement, values, recording.index_of(job)), output)?,
            Some((clusters, wanted)) => {
                let mut marks = std::mem::take(&mut output.marks);
                let is_marked = match (viewing.culling, assembly.bounds()) {
                    (Some((_, 0.0)), Some(bounds))
                        if let Some(frustum) =
                            Frustum::with_depth(&view.clip_from_local, store.clip_depth) =>
                    {
                        clusters.mark_visible(&frustum, bounds, &mut marks)?
                    }
                    _ => false,
                };
                let first = wanted.start;
                let mut left_out = wanted.len() as u32;
                let mut collect_all = |stretch: Range<u32>| {
                    left_out -= stretch.len() as u32;
                    let items =
                        clusters.items(stretch.clone()).chunks_exact(clusters.size() as usize);
                    stretch.zip(items).try_for_each(|(index, item)| {
                        collect((placement * affine_of(item), &item[3..], index - first), output)
                    })
                };
                match is_marked {
                    true => marks.stretches(wanted).try_for_each(collect_all)?,
                    false => collect_all(wanted)?,
                }
                output.counts.culled_instances =
                    output.counts.culled_instances.saturating_add(left_out);
                output.marks = marks;
            }
        }
        if output.counts.culled_instances == culled_before {
            return Ok(());
        }
        output.counts.culled_jobs += u32::from(count(assemblies) == entries_before);

        // What is out of view is compiled all the same, or turning the camera would stall a frame.
        assemblies.probed_families.try_reserve(1)?;
        if class.probes() && assemblies.probed_families.insert((class.id, family)) {
            for part in (0..).map_while(|index| assembly.placed_part(index)) {
                let raster = viewing.raster_of(
                    &part,
                    mirrors(&part.matrix) ^ part.is_skin_mirrored,
                    mirrors(&placement),
                );
                assemblies.probed_parts.try_reserve(1)?;
                if assemblies.probed_parts.insert((
                    class.id,
                    part.geometry.layout_key,
                    part.material.options,
                    raster,
                )) {
                    request_of(&part, raster, request).probe(store, *device, &mut output.plan);
                }
            }
        }
        Ok(())
    }

    fn draw_collected(&mut self) {
        self.assemblies.open = None;
        let mut queue = std::mem::take(&mut self.assemblies.collected);
        self.draw_queue(&mut queue);
        self.assemblies.collected = queue;
        self.assemblies.copies.clear();
        self.assemblies.copy_numbers.clear();
    }

    fn draw_blended(&mut self) {
        let mut queue = std::mem::take(&mut self.assemblies.blended);
        self.draw_queue(&mut queue);
        self.assemblies.blended = queue;
        self.assemblies.values.clear();
    }

    /// Sorts the queue, draws each run of entries that can share a draw, and leaves the queue empty.
    fn draw_queue(&mut self, queue: &mut Queue) {
        if queue.entries.is_empty() {
            return;
        }
        self.batch = None;
        self.binder.forget();
        let draws_before = self.output.draw_count();
        let instances_before = self.output.counts.instances;
        queue.order.sort_unstable();
        // A job counts as dropped once, however many of its parts are.
        let mut dropped = FxHashSet::default();
        let mut rest = &queue.order[..];
        while let [first, others @ ..] = rest {
            let first = queue.entry(*first);
            let joins = |other: &Entry| {
                let is_same_part = (other.visual, other.part) == (first.visual, first.part)
                    || (other.shared.is_some() && other.shared == first.shared);
                is_same_part
                    && other.raster == first.raster
                    && other.level == first.level
                    && other.first_joint.is_some() == first.first_joint.is_some()
                    && self.are_alike(&other.group, &first.group)
            };
            let keys;
            (keys, rest) = rest
                .split_at(1 + others.iter().take_while(|&&key| joins(queue.entry(key))).count());
            let entries = keys.iter().map(|&key| queue.entry(key));
            if let Err(cause) = self.draw_entries(first, entries.clone()) {
                let can_count = dropped.try_reserve(keys.len()).is_ok();
                let jobs =
                    entries.filter(|entry| !can_count || dropped.insert(entry.values)).count();
                let counts = &self.output.counts;
                let jobs = (jobs as u32).min(counts.jobs.saturating_sub(counts.dropped_jobs));
                self.output
                    .drop_jobs(jobs, Some(cause.about(self.scene.visuals.labelled(first.visual))));
            }
        }
        queue.clear();
        let draws = self.output.draw_count() - draws_before;
        let Output { notes, counts, .. } = self.output;
        let last_batch = notes.iter_mut().flatten().rev().find_map(|note| match note {
            Note::Batch(batch) if self.scene.visuals.find(batch.run.visual)?.family().is_some() => {
                Some(batch)
            }
            _ => None,
        });
        if let Some(batch) = last_batch {
            batch.draws += draws;
            batch.instances += counts.instances - instances_before;
        }
    }

    /// Draws the entries as instances. All of them are of the same part as `first`.
    fn draw_entries<'e>(
        &mut self,
        first: &Entry,
        entries: impl Iterator<Item = &'e Entry>,
    ) -> Result<()> {
        let state = first.group.state;
        let request = self.request(state, self.recording.matrix(state.matrix));
        let Self { scene, output, assemblies, .. } = self;
        let Scene { store, visuals, device, instancing, .. } = &mut **scene;
        let assembly = visuals.get(first.visual)?.as_assembly();
        let Some(part) = assembly.and_then(|assembly| assembly.placed_part(first.part)) else {
            return Ok(());
        };
        let Some(mut bound) =
            request_of(&part, first.raster, request).bind(store, *device, &mut output.plan)?
        else {
            return Ok(());
        };
        let size = bound.instance_size as usize;
        let start = output.picked.len();
        for entry in entries {
            if let Some(copies) = entry.copies {
                let Copies { set, numbers } = &assemblies.copies[copies as usize];
                let Some((clusters, _)) = visuals.get(*set)?.copies() else { continue };
                let numbers = &assemblies.copy_numbers[numbers.clone()];
                // The entry's part may be at another node than the first one's.
                let own = visuals
                    .get(entry.visual)?
                    .as_assembly()
                    .and_then(|all| all.placed_part(entry.part));
                let matrices = [entry.transform, own.map_or(part.matrix, |own| own.matrix)];
                output.pick_copies((clusters, numbers, entry.instance), matrices, &bound)?;
                continue;
            }
            output.picked.try_reserve(size)?;
            let mut instance = [Vec4Bits::default(); 5 + MAX_JOB_VALUES as usize];
            pack_transform(entry.transform.into(), &mut instance);
            instance[3..][..MAX_JOB_VALUES as usize]
                .copy_from_slice(&assemblies.values[entry.values as usize]);
            if let Some(at) = bound.inputs.index_at {
                instance[at as usize] = index_bits(entry.instance);
            }
            if let Some(joint) = entry.first_joint {
                instance[size - 1] = [(joint as f32).to_bits(), 0, 0, 0];
            }
            output.picked.extend_from_slice(&instance[..size]);
        }
        let count = (output.picked.len() - start) / size;
        if let Some(level) = first.level
            && let Some(elements) = part.geometry.elements_at(level)
        {
            bound.set_elements(elements);
            output.detail.count_drawn(part.geometry, level, count);
        }
        let each = if *instancing { count } else { 1 };
        for at in (0..count).step_by(each) {
            output.start_draw(&bound.draw, size as u32)?;
            output.add_picked(start + at * size, each as u32, size as u32)?;
        }
        Ok(())
    }
}

fn request_of<'a>(part: &PlacedPart<'a>, raster: Raster, request: Request<'a>) -> Request<'a> {
    Request {
        geometry: Source::Given(part.geometry),
        material: part.material,
        joints: part.joints,
        is_inside_out: part.is_skin_mirrored && part.joints.is_empty(),
        raster: Some(raster),
        ..request
    }
}
