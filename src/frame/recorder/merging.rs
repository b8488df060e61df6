//! Where a job goes that cannot join the open run. All later work is done run by run, so the two
//! commonest ways of breaking runs up are undone here.

use rustc_hash::FxHashMap;

use super::{Job, Recorder};
use crate::{
    error::Result,
    frame::recording::*,
    handle::{Handle, Kind},
    os::cache::prefetch,
};

/// The most jobs that a run gets room for before they come.
pub(super) const MAX_ROOM: u32 = 32;

/// A run, with what a job must share with it, and the room that it has left in the instances.
#[derive(Default)]
struct Bin {
    run: u32,
    form: u64,
    matrix: u32,
    place: u32,
    end: u32,
}

/// In free order, a job may join the latest run of its visual and settings.
#[derive(Default)]
pub(super) struct Bins {
    latest: FxHashMap<(Handle, u32), Bin>,
    /// Runs before this one are not of the current stretch.
    from: u32,
}

impl Bins {
    pub fn clear(&mut self) {
        self.latest.clear();
        self.from = 0;
    }
}

impl Recorder {
    /// Lets no later job join any run that exists now.
    pub(super) fn end_stretch(&mut self) {
        self.bins.from = self.recording.runs.len() as u32;
    }

    /// Gives the place in the instances of `count` jobs, which the runs then count. There is no open
    /// run, the state is settled, and the instances have room for the jobs and [`MAX_ROOM`] more.
    #[inline(always)]
    pub(super) fn place(&mut self, like: Job<'_>, count: u32) -> Result<u32> {
        let (target, run) = (self.current_target()?, self.run_of(like));
        if count > 1 || !self.step(target, &run) {
            if self.recording.settings(self.state).options.order == Order::Free {
                return self.place_freely(target, run, count);
            }
            self.open_run(target, run)?;
            self.end_stretch();
        }
        self.instances_used += count * run.size;
        Ok(run.first)
    }

    #[inline(always)]
    fn place_freely(&mut self, target: usize, run: Run, count: u32) -> Result<u32> {
        let (recording, bins) = (&mut self.recording, &mut self.bins);
        let (next, mut room) = (recording.runs.len() as u32, count);
        bins.latest.try_reserve(1)?;
        let bin = bins.latest.entry((run.visual, run.state.settings)).or_default();
        if count == 1
            && bin.run >= bins.from
            && (bin.form, bin.matrix) == (run.form(), run.state.matrix)
        {
            let (place, kin) = (bin.place, &mut recording.runs[bin.run as usize]);
            if place < bin.end {
                (kin.count, bin.place) = (kin.count + 1, place + run.size);
                prefetch(
                    recording.instances.as_ptr().wrapping_add((bin.place + run.size - 1) as usize),
                );
                return Ok(place);
            } else if bin.run + 1 != next {
                room = MAX_ROOM.min(kin.count * 2);
            }
        }
        let settings = recording.settings(run.state);
        if recording
            .runs
            .last()
            .is_some_and(|last| !recording.same_stretch(recording.settings(last.state), settings))
        {
            bins.from = next;
        }
        super::reserve(&mut recording.runs, 1, "jobs")?;
        let [place, end] = [count, room].map(|jobs| run.first + jobs * run.size);
        *bin = Bin { run: next, form: run.form(), matrix: run.state.matrix, place, end };
        match room > count {
            true => self.add_run(target, run)?,
            false => self.open_run(target, run)?,
        }
        self.instances_used = end;
        Ok(run.first)
    }

    /// Counts a job into the target's last run, if that is a plain one of the same mesh, and only the
    /// state's matrix has been set since. That is how push, set matrix, job, pop goes.
    #[inline(always)]
    fn step(&mut self, target: usize, job: &Run) -> bool {
        let recording = &mut self.recording;
        let at = recording.targets[target].last_run as usize;
        let Some(run) = recording.runs.get(at) else { return false };
        let steps = run.state.matrix + run.count == job.state.matrix
            && run.state.settings == job.state.settings
            && run.visual == job.visual
            && run.form() == job.form()
            && run.first + run.count * run.size == job.first
            && recording.is_affine(job.state.matrix)
            && (run.matrix_step == 1
                || run.count == 1
                    && run.extra == 0
                    && run.state.matrix != 0
                    && run.visual.kind() == Some(Kind::Mesh)
                    && recording.carries_matrix(run.state));
        if steps {
            let run = &mut recording.runs[at];
            (run.count, run.matrix_step) = (run.count + 1, 1);
        }
        steps
    }
}
