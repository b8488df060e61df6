//! Culls the runs of the naive loop, many at a time.

use super::{
    IDENTITY_TRANSFORM, Recording, Run, Vec4Bits, affine_of,
    classes::Class,
    frustum::{FourBoxes, WideFrustum},
    gather::Item,
    output::Counts,
};
use crate::{
    error::Result,
    handle::Kind,
    os::prefetch::prefetch_ahead,
    resources::{CenteredBox, Entries, Geometry},
};

/// So many plain runs are tested at once.
const BATCH: usize = u64::BITS as usize;
/// After so many batches in a row that were all in view, the host has probably culled for itself. Then a batch is
/// tested only after each so many runs.
const TRUSTED_AFTER: u32 = 16;
const UNTESTED: usize = 1024;

/// The runs of the naive loop: each is one job of a mesh, with no matrix in its state, and all have the same
/// settings.
pub struct PlainRuns<'a> {
    pub recording: &'a Recording,
    pub meshes: &'a Entries<Geometry>,
    pub class: &'a Class,
    pub settings: u32,
}

/// A mesh's bounds, and the transform of a job of it.
type Placed<'a> = (&'a CenteredBox, &'a [Vec4Bits; 3]);

impl<'a> PlainRuns<'a> {
    pub fn has(&self, run: u32) -> bool {
        self.get(run, &mut 0).is_some()
    }

    /// The run, if it is one of these but for its visual.
    #[inline(always)]
    fn alike(&self, index: u32) -> Option<&Run> {
        let run = self.recording.runs.get(index as usize)?;
        prefetch_ahead(run);
        let differences =
            (run.state.settings ^ self.settings) | run.state.matrix | run.extra | (run.count ^ 1);
        (differences == 0).then_some(run)
    }

    /// The run with its mesh's bounds and its transform, if it is one of these. `layout` is the last
    /// [`Geometry::layout_key`] that was found to have been probed.
    #[inline(always)]
    fn get(&self, index: u32, layout: &mut u32) -> Option<(&Run, Placed<'a>)> {
        let run = self.alike(index)?;
        let mesh = self.meshes.find(run.visual)?;
        if mesh.layout_key != *layout {
            self.class.has_probed(mesh).then(|| *layout = mesh.layout_key)?;
        }
        let instance = self.recording.instances.get(run.first as usize..)?.first_chunk()?;
        prefetch_ahead(instance);
        Some((run, (mesh.bounds.as_ref()?, instance)))
    }

    /// Culls such runs from `next` on, and gives the first that is not one. It tests many before it looks at
    /// the outcome, which the processor could not predict.
    #[inline(never)]
    pub fn gather(
        &self,
        mut next: u32,
        frustum: &WideFrustum,
        items: &mut Vec<Item>,
        counts: &mut Counts,
    ) -> Result<u32> {
        let mut runs = [0; BATCH];
        let mut placed: [Placed<'_>; BATCH] = [(&CenteredBox::ORIGIN, &IDENTITY_TRANSFORM); BATCH];
        let mut layout = 0;
        let mut batches_in_view = 0;
        loop {
            if batches_in_view >= TRUSTED_AFTER {
                next = self.keep_untested(next, items, counts)?;
            }
            let mut count = 0;
            while count < BATCH
                && let Some((run, job)) = self.get(next, &mut layout)
            {
                runs[count] = next;
                placed[count] = job;
                count += 1;
                next = run.next;
            }
            let boxes = placed.as_chunks().0[..count.div_ceil(4)].iter().map(
                #[inline(always)]
                |&[a, b, c, d]| {
                    FourBoxes::new([in_world(a), in_world(b), in_world(c), in_world(d)])
                },
            );
            let mut visible = frustum.touched(boxes, count as u32);
            batches_in_view = if visible == u64::MAX { batches_in_view + 1 } else { 0 };
            counts.jobs += count as u32;
            counts.count_culled(count as u32 - visible.count_ones());
            items.try_reserve(visible.count_ones() as usize)?;
            while visible != 0 {
                let run = runs[visible.trailing_zeros() as usize];
                items.push(Item::whole(run, &self.recording.runs[run as usize]));
                visible &= visible - 1;
            }
            if count < BATCH {
                return Ok(next);
            }
        }
    }

    /// Keeps up to [`UNTESTED`] such runs from `next` on, and gives the one after them.
    #[inline(always)]
    fn keep_untested(
        &self,
        mut next: u32,
        items: &mut Vec<Item>,
        counts: &mut Counts,
    ) -> Result<u32> {
        items.try_reserve(UNTESTED.min(self.recording.runs.len().saturating_sub(next as usize)))?;
        for _ in 0..UNTESTED {
            let is_of_mesh = |run: &&Run| run.visual.kind() == Some(Kind::Mesh);
            let Some(run) = self.alike(next).filter(is_of_mesh) else { break };
            items.push(Item::whole(next, run));
            counts.jobs += 1;
            next = run.next;
        }
        Ok(next)
    }
}

#[inline(always)]
fn in_world((bounds, transform): Placed<'_>) -> CenteredBox {
    bounds.transformed(&affine_of(transform))
}
