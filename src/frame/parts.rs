//! Draws the parts of a visual that is more than a mesh, as far as they are in view.

use std::ops::Range;

use super::{
    Clusters, Frustum, InstanceBuffer, Instances, Part, Run, Scene, Source, View, batcher::Batcher,
    bind::Request, bound::Bound, classes::Class, clusters::FEW_INSTANCES, culling::NotCulled,
    frustum::WideFrustum, instances::NO_LANES, numbering::numbering_of, output::Output,
};
use crate::{
    error::Result,
    resources::{CenteredBox, Geometry, Store},
    shader::Numbering,
};

/// A stretch of instances is drawn from the visual's own buffer if the stretches in view are so long on average.
/// Shorter ones are copied into the frame's instance data, which costs less than a draw for each.
const LONG_STRETCH: u32 = 128;

/// Which of a part's own instances are drawn, and from where.
enum Selection {
    Nothing,
    All,
    /// The output's marks.
    Marked,
    /// The output's `picked`, from this vec4 on.
    Picked(usize),
}

impl Batcher<'_, '_> {
    /// Whether a group's piece, which has this box in the world, is out of view.
    #[inline]
    pub(super) fn excludes_piece(&mut self, run: &Run, class: &Class, bounds: CenteredBox) -> bool {
        let settings = self.recording.settings(run.state);
        let frustum =
            self.piece_frustums.of_state(self.recording, settings, 0, self.scene.store.clip_depth);
        run.count == 1
            && !matches!(
                class.reach,
                Err(NotCulled::Off | NotCulled::WarmUp | NotCulled::DepthClamp)
            )
            && frustum.is_some_and(|frustum| frustum.excludes(bounds))
    }

    pub(super) fn add_visual(&mut self, job: &Run, class: &Class) -> Result<()> {
        let recording = self.recording;
        let (transform, values) = recording.job(job, 0);
        let (carried, uncarried) = self.split_matrix(job);
        let matrix = if job.state.matrix == 0 {
            transform
        } else {
            recording.matrix(job.state.matrix) * transform
        };
        let request = self.request(job.state, matrix);
        let camera = self.camera_of(class, request.settings);
        let view = View {
            frame: self.frame.number,
            clip_from_local: camera * matrix,
            value: values[0].map(f32::from_bits),
            excerpt: recording.excerpt(job),
        };
        if self.scene.store.has_had_detail
            && let Some(set) = self.detailed_set(job)
        {
            return self.add_detailed_set(job, class, set, request, &view);
        }
        let Self { scene, output, binder, frustums, .. } = self;
        let Scene { store, visuals, device, instancing, mesh_shader, .. } = &mut **scene;
        let visual = visuals.get_mut(job.visual)?;
        output.counts.prepared_jobs += u32::from(visual.prepare(*device, &view)?);
        let culls =
            !matches!(class.reach, Err(NotCulled::Off | NotCulled::WarmUp | NotCulled::DepthClamp));
        let frustum =
            if culls { frustums.of_matrix(&view.clip_from_local, store.clip_depth) } else { None };
        let before = output.counts;
        for part in (0..).map_while(|index| visual.part(index)) {
            let Part { geometry, material, ref instances, .. } = part;
            let has_own_shader = material.under(request.settings.options.shader, false).0.is_null();
            let reach = match has_own_shader && !std::ptr::eq(material.shader, *mesh_shader) {
                true => store.built_in_shaders.get(material.shader).reach,
                false => class.reach.ok(),
            };
            let numbered = instances.as_ref().filter(|_| class.is_numbered);
            let numbering = numbered.map(|kept| {
                // Unlike `reach`, this is the same in a warm-up.
                let shader = store.shaders.find(request.settings.options.shader);
                numbering_of(
                    kept,
                    *instancing && shader.is_some_and(|shader| shader.reach.is_none()),
                )
            });
            let selection = match (numbered, numbering) {
                (
                    Some(InstanceBuffer { instances, clusters: Some(all), .. }),
                    Some(Numbering::Carried),
                ) => {
                    let bounds = reach
                        .and_then(|reach| Some(geometry_of(geometry, store)?.bounds?.grown(reach)));
                    select_numbered(all, instances.clone(), frustum.zip(bounds), output)?
                }
                _ => select(&part, frustum, reach, has_own_shader, store, output)?,
            };
            let numbering = numbering.unwrap_or(Numbering::Carried);
            let value_count = instances.as_ref().map(|kept| kept.value_count);
            let matrix = if instances.is_some() { matrix } else { recording.matrix(uncarried) };
            let request = Request { geometry, material, value_count, numbering, matrix, ..request };
            if let Selection::Nothing = selection {
                if geometry_of(geometry, store).is_some_and(|each| class.needs_probe(each)) {
                    request.probe(store, *device, &mut output.plan);
                }
                continue;
            }
            let Some(bound) = binder.bind(&request, class, store, *device, output)? else {
                continue;
            };
            bound.draw.keeps_state &= *instancing;
            if let Selection::Picked(start) = selection {
                output.move_indices(start, bound);
            }
            match instances {
                Some(kept) => draw_selection(kept, selection, bound, *instancing, output)?,
                None if let Some(at) = bound.inputs.index_at => {
                    let size = bound.instance_size;
                    output.start_draw(&bound.draw, size)?;
                    let recording = (self.recording_index, recording);
                    output.add_numbered_jobs(recording, job, carried, [size, at], NO_LANES);
                }
                None => {
                    output.start_draw(&bound.draw, bound.instance_size)?;
                    output.add_jobs(
                        self.recording_index,
                        job,
                        carried,
                        bound.instance_size,
                        NO_LANES,
                    );
                }
            }
        }
        let after = &mut output.counts;
        after.culled_jobs += u32::from(
            after.instances == before.instances
                && after.culled_instances != before.culled_instances,
        );
        Ok(())
    }
}

#[inline(always)]
fn geometry_of<'a>(source: Source<'a>, store: &'a Store) -> Option<&'a Geometry> {
    match source {
        Source::Mesh(mesh) => store.meshes.find(mesh),
        Source::Given(geometry) => Some(geometry),
        Source::Transient(..) | Source::Buffers(_) => None,
    }
}

/// Also counts what is culled.
#[inline(always)]
fn select(
    part: &Part<'_>,
    frustum: Option<&Frustum>,
    reach: Option<f32>,
    has_own_shader: bool,
    store: &Store,
    output: &mut Output,
) -> Result<Selection> {
    let Some(frustum) = frustum else { return Ok(Selection::All) };
    let count = part.instances.as_ref().map_or(1, |kept| kept.instances.len() as u32);
    let bounds =
        reach.and_then(|reach| Some(geometry_of(part.geometry, store)?.bounds?.grown(reach)));
    let stated = part.bounds.filter(|_| has_own_shader);
    let (selection, visible) = match (&part.instances, bounds) {
        _ if stated.is_some_and(|corners| !frustum.touches(corners)) => (Selection::Nothing, 0),
        (None, Some(bounds)) if frustum.excludes(bounds) => (Selection::Nothing, 0),
        (Some(InstanceBuffer { instances, clusters: Some(clusters), .. }), Some(bounds)) => {
            select_instances(clusters, instances.clone(), frustum, bounds, output)?
        }
        _ => (Selection::All, count),
    };
    output.counts.culled_instances = output.counts.culled_instances.saturating_add(count - visible);
    Ok(if visible == 0 { Selection::Nothing } else { selection })
}

/// Like [`select`], for instances that carry their indices, which the visual's own buffer has no room for.
#[inline(never)]
fn select_numbered(
    clusters: &Clusters,
    wanted: Range<u32>,
    culling: Option<(&Frustum, CenteredBox)>,
    output: &mut Output,
) -> Result<Selection> {
    let start = output.picked.len();
    let visible = output.pick_numbered(clusters, wanted.clone(), culling)?;
    let culled = &mut output.counts.culled_instances;
    *culled = culled.saturating_add(wanted.len() as u32 - visible);
    Ok(if visible == 0 { Selection::Nothing } else { Selection::Picked(start) })
}

/// Also returns how many it has selected.
#[inline(always)]
fn select_instances(
    clusters: &Clusters,
    wanted: Range<u32>,
    frustum: &Frustum,
    mesh: CenteredBox,
    Output { picked, marks, .. }: &mut Output,
) -> Result<(Selection, u32)> {
    let count = wanted.len() as u32;
    let start = picked.len();
    if count <= FEW_INSTANCES {
        let visible = clusters.pick_visible(wanted, &WideFrustum::new(frustum), mesh, picked)?;
        return Ok((Selection::Picked(start), visible));
    }
    if !clusters.mark_visible(frustum, mesh, marks)? {
        return Ok((Selection::All, count));
    }
    let mut visible = 0;
    let mut stretches = 0;
    for stretch in marks.stretches(wanted.clone()) {
        visible += stretch.len() as u32;
        stretches += 1;
    }
    if stretches <= visible / LONG_STRETCH {
        return Ok((Selection::Marked, visible));
    }
    // Copying so many would cost more than the GPU saves on the rest.
    if visible > count / 4 * 3 {
        return Ok((Selection::All, count));
    }
    picked.try_reserve(clusters.items(0..visible).len())?;
    for stretch in marks.stretches(wanted) {
        picked.extend_from_slice(clusters.items(stretch));
    }
    Ok((Selection::Picked(start), visible))
}

#[inline(always)]
fn draw_selection(
    kept: &InstanceBuffer<'_>,
    selection: Selection,
    Bound { draw, instance_size, .. }: &mut Bound,
    instancing: bool,
    output: &mut Output,
) -> Result<()> {
    let size = *instance_size;
    if let Selection::Picked(start) = selection {
        let length = output.picked.len() - start;
        let each = if instancing { length } else { size as usize };
        let mut from = start;
        while from < start + length {
            output.start_draw(draw, size)?;
            output.add_picked(from, each as u32 / size, size)?;
            from += each;
        }
        return Ok(());
    }
    let marks = std::mem::take(&mut output.marks);
    let mut draw_stretch = |stretch: Range<u32>| -> Result<()> {
        let each = if instancing { stretch.len() } else { 1 };
        for first in stretch.step_by(each) {
            output.push_draw(draw, Instances { buffer: Some(kept.buffer), first }, each as u32)?;
            output.counts.instances += each as u32;
            draw.keeps_state = instancing;
        }
        Ok(())
    };
    let drawn = match selection {
        Selection::Marked => marks.stretches(kept.instances.clone()).try_for_each(draw_stretch),
        _ => draw_stretch(kept.instances.clone()),
    };
    output.marks = marks;
    drawn
}
