//! Gives each instance its index within its own job, for the shaders that read `gl_InstanceID`.
//!
//! The device's index counts from the start of a draw, which merging and culling move. So the index travels in the
//! instance, after the job's values. Only a set that is always drawn whole goes by the device's.

use std::ops::Range;

use super::{
    Frustum, Recording, Run, Vec4Bits, affine_of,
    bound::Bound,
    clusters::{Clusters, FEW_INSTANCES},
    output::Output,
    visual::InstanceBuffer,
};
use crate::{
    error::{Result, ensure},
    fallible::try_push,
    resources::CenteredBox,
    shader::{Numbering, lifting::lifted_integer},
};

/// Jobs that came from one bulk call. Runs do not tell: they join the jobs of any calls.
pub struct Bulk {
    /// A part of the recording's instances.
    pub instances: Range<u32>,
    pub first_index: u32,
}

/// The jobs of a run that are of one bulk: the first of them, how many they are, and the first one's index.
pub type BulkPart = [u32; 3];

/// Indices to write over the frame's instance data. Offsets are in vec4.
pub struct Indices {
    to: u32,
    stride: u32,
    count: u32,
    first: u32,
    step: u32,
}

pub fn index_bits(index: u32) -> Vec4Bits {
    bytemuck::cast(lifted_integer(index as i32))
}

pub fn write_indices(all: &[Indices], out: &mut [Vec4Bits]) {
    for &Indices { to, stride, count, first, step } in all {
        for at in 0..count {
            out[(to + at * stride) as usize] = index_bits(first + at * step);
        }
    }
}

impl Recording {
    pub fn bulks_in(&self, run: &Run) -> impl Iterator<Item = BulkPart> {
        let Run { first, size, count, .. } = *run;
        let end = first + count * size;
        let after = &self.bulks[self.bulks.partition_point(|bulk| bulk.instances.end <= first)..];
        after.iter().take_while(move |bulk| bulk.instances.start < end).map(move |bulk| {
            let start = bulk.instances.start.max(first);
            let index = bulk.first_index + (start - bulk.instances.start) / size;
            [(start - first) / size, (bulk.instances.end.min(end) - start) / size, index]
        })
    }

    /// The index of the run's first job in its bulk, or 0 for a plain job.
    pub fn index_of(&self, run: &Run) -> u32 {
        self.bulks_in(&run.job(0)).next().map_or(0, |[.., index]| index)
    }

    /// Takes over what [`Recording::bulks_in`] gave, for a run whose instances are this recording's last.
    pub fn add_bulks(&mut self, run: &Run, parts: impl Iterator<Item = BulkPart>) -> Result<()> {
        let mut next = 0;
        for [job, count, first_index] in parts {
            ensure!(
                (next..run.count).contains(&job)
                    && (1..=run.count - job).contains(&count)
                    && first_index <= i32::MAX as u32 - count,
                OutOfRange,
                "a bulk of {count} jobs from job {job} on does not fit among {} jobs",
                run.count
            );
            next = job + count;
            let instances = run.first + job * run.size..run.first + next * run.size;
            try_push(&mut self.bulks, Bulk { instances, first_index })?;
        }
        Ok(())
    }
}

/// How a part's own instances are told their indices. `is_whole` says that all those wanted are always in one draw.
pub fn numbering_of(kept: &InstanceBuffer<'_>, is_whole: bool) -> Numbering {
    match kept.clusters {
        // They are no set of the host's, but pieces of one job.
        None => Numbering::Zero,
        Some(_) if is_whole && kept.instances.start == 0 => Numbering::Device,
        Some(_) => Numbering::Carried,
    }
}

impl Output {
    /// Like [`Output::add_jobs`], for instances that have their index in vec4 number `at`.
    #[inline(never)]
    pub fn add_numbered_jobs(
        &mut self,
        (recording_index, recording): (usize, &Recording),
        run: &Run,
        matrix: u32,
        [size, at]: [u32; 2],
        lanes: u32,
    ) {
        if let Err(cause) = self.indices.try_reserve(1 + recording.bulks_in(run).count()) {
            return self.drop_jobs(run.count, Some(cause.into()));
        }
        let start = self.plan.instance_len;
        self.add_jobs(recording_index, run, matrix, size, lanes);
        if self.plan.instance_len == start {
            return;
        }
        let indices = |[job, count, first]: BulkPart, step| Indices {
            to: start as u32 + job * size + at,
            stride: size,
            count,
            first,
            step,
        };
        self.indices.push(indices([0, run.count, 0], 0));
        self.indices.extend(recording.bulks_in(run).map(|part| indices(part, 1)));
    }

    /// Appends those of the `wanted` instances that may be in view to `picked`, each with room for an index, and
    /// returns how many they are. The index is in that room until [`Output::move_indices`].
    pub fn pick_numbered(
        &mut self,
        clusters: &Clusters,
        wanted: Range<u32>,
        culling: Option<(&Frustum, CenteredBox)>,
    ) -> Result<u32> {
        let Self { picked, marks, .. } = self;
        let size = clusters.size() as usize;
        let start = picked.len();
        let few = culling.filter(|_| wanted.len() <= FEW_INSTANCES as usize);
        let mut pick = |stretch: Range<u32>| -> Result<()> {
            picked.try_reserve(stretch.len() * (size + 1))?;
            for (index, item) in stretch.clone().zip(clusters.items(stretch).chunks_exact(size)) {
                if !few.is_some_and(|(frustum, mesh)| {
                    frustum.excludes(mesh.transformed(&affine_of(item)))
                }) {
                    picked.extend_from_slice(item);
                    picked.push(index_bits(index - wanted.start));
                }
            }
            Ok(())
        };
        match culling {
            Some((frustum, mesh))
                if few.is_none() && clusters.mark_visible(frustum, mesh, marks)? =>
            {
                marks.stretches(wanted.clone()).try_for_each(pick)?
            }
            _ => pick(wanted.clone())?,
        }
        Ok(((picked.len() - start) / (size + 1)) as u32)
    }

    /// Puts the indices of the instances picked from `start` on where the program reads them, which is over the
    /// first value that it does not read.
    pub fn move_indices(&mut self, start: usize, bound: &Bound) {
        let Some(at) = bound.inputs.index_at else { return };
        for instance in self.picked[start..].chunks_exact_mut(bound.instance_size as usize) {
            instance[at as usize] = instance[instance.len() - 1];
        }
    }
}
