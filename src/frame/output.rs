//! A plan while it is being built.

use super::{
    Command, Draw, Instances, Plan, Run, Vec4Bits,
    clusters::Marks,
    detail::DetailCounts,
    explain::Note,
    instances::{Lanes, NO_LANES, PICKED, Span},
    numbering::Indices,
};
use crate::{
    error::{Error, Result, ensure},
    fallible::try_push,
    os::{heap, prefetch::prefetch_ahead},
    resources::Elements,
};

/// 1 GiB of instance data, in vec4.
const MAX_INSTANCE_LEN: usize = 1 << 26;
const STARTED: &str = "a draw was started";
/// More causes than this in one frame are counted, but not described.
const MAX_CAUSES: usize = 32;

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub targets: u32,
    pub jobs: u32,
    pub dropped_jobs: u32,
    pub prepared_jobs: u32,
    pub instances: u32,
    pub culled_jobs: u32,
    pub culled_instances: u32,
    pub lifted_jobs: u32,
}

impl Counts {
    /// For jobs of meshes, each of which is one instance.
    #[inline(always)]
    pub fn count_culled(&mut self, jobs: u32) {
        self.culled_jobs += jobs;
        self.culled_instances = self.culled_instances.saturating_add(jobs);
    }
}

/// A plan that is being built, with its statistics and errors.
#[derive(Default)]
pub struct Output {
    pub plan: Plan,
    pub spans: Vec<Span>,
    pub lanes: Vec<Lanes>,
    pub indices: Vec<Indices>,
    /// Copies of those of visuals' own instances that are in view.
    pub picked: Vec<Vec4Bits>,
    /// Room for finding those.
    pub marks: Marks,
    pub counts: Counts,
    pub detail: DetailCounts,
    /// The size of the picture that is being drawn, which its shadow maps choose their detail by too.
    pub picture_size: (u32, u32),
    /// Whether the device can take several commands for one draw.
    pub joins_draws: bool,
    /// How many of the plan's draws have commands.
    pub joined_draws: usize,
    pub causes: Vec<Error>,
    /// Only while a frame is being explained.
    pub notes: Option<Vec<Note>>,
}

impl Output {
    /// Does nothing unless notes are wanted. If there is no memory for this note, all notes are dropped.
    pub fn note(&mut self, note: Note) {
        let Some(notes) = &mut self.notes else { return };
        if heap::check_room().is_err() || try_push(notes, note).is_err() {
            self.notes = None;
        }
    }

    /// Starts a draw whose instances, of `size` vec4 each, are in the frame's instance data.
    #[inline(always)]
    pub fn start_draw(&mut self, draw: &Draw, size: u32) -> Result<()> {
        let length = self.plan.instance_len as u32;
        let first = length.div_ceil(size);
        self.plan.instance_len = first as usize * size as usize;
        self.push_draw(draw, Instances { buffer: None, first }, draw.instance_count)
    }

    /// Adds a draw, or joins it to the last if the two differ only in their ranges.
    #[inline(always)]
    pub fn push_draw(
        &mut self,
        draw: &Draw,
        instances: Instances,
        instance_count: u32,
    ) -> Result<()> {
        if let Some(last) = self.plan.draws.last()
            && draw.keeps_state
            && (draw.uniforms, draw.textures.start, instances.buffer)
                == (last.uniforms, last.textures.start, last.instances.buffer)
            && draw.elements.has_buffers_of(&last.elements)
            && self.join(Command::new(&draw.elements, instances.first, instance_count))?
        {
            return Ok(());
        }
        prefetch_ahead(self.plan.draws.as_ptr_range().end);
        try_push(&mut self.plan.draws, Draw { instances, instance_count, ..draw.clone() })
    }

    /// Has the last draw go on with other elements of its buffers, if it can and is of the frame's instance data.
    #[inline(always)]
    pub fn continue_with(&mut self, elements: &Elements) -> Result<bool> {
        if self.plan.draws.last().is_none_or(|last| last.instances.buffer.is_some()) {
            return Ok(false);
        }
        let last = self.last_command();
        self.join(Command::new(elements, last.first_instance + last.instance_count, 0))
    }

    #[inline(always)]
    fn last_command(&self) -> Command {
        let draw = self.plan.draws.last().expect(STARTED);
        self.plan.commands_of(draw).last().copied().unwrap_or_else(|| draw.command())
    }

    #[inline(always)]
    fn count_instances(&mut self, count: u32) {
        let draw = self.plan.draws.last_mut().expect(STARTED);
        match self.plan.commands.last_mut().filter(|_| !draw.commands.is_empty()) {
            Some(command) => command.instance_count += count,
            None => draw.instance_count += count,
        }
    }

    #[inline(always)]
    fn join(&mut self, next: Command) -> Result<bool> {
        let last = self.last_command();
        let goes_on = (
            last.count,
            last.first_index,
            last.base_vertex,
            last.first_instance + last.instance_count,
        ) == (next.count, next.first_index, next.base_vertex, next.first_instance);
        if goes_on {
            self.count_instances(next.instance_count);
        } else if self.joins_draws {
            let Plan { draws, commands, .. } = &mut self.plan;
            let draw = draws.last_mut().expect(STARTED);
            commands.try_reserve(2)?;
            if draw.commands.is_empty() {
                draw.commands.start = commands.len() as u32;
                commands.push(last);
                self.joined_draws += 1;
            }
            commands.push(next);
            draw.commands.end = commands.len() as u32;
        }
        Ok(goes_on || self.joins_draws)
    }

    /// How many draws the plan has, counting each command as one.
    pub fn draw_count(&self) -> usize {
        self.plan.draws.len() - self.joined_draws + self.plan.commands.len()
    }

    /// Adds instances to the last draw. The span's `to` does not count.
    #[inline(always)]
    fn add_span(&mut self, span: Span) -> Result<()> {
        let to = self.plan.instance_len;
        let length = span.count as usize * span.to_size as usize;
        ensure!(
            to + length <= MAX_INSTANCE_LEN,
            Limit,
            "the frame's instances are over the limit of 1 GiB"
        );
        prefetch_ahead(self.spans.as_ptr_range().end);
        try_push(&mut self.spans, Span { to: to as u32, ..span })?;
        self.count_instances(span.count);
        self.plan.instance_len += length;
        self.counts.instances += span.count;
        Ok(())
    }

    /// Adds the run's jobs to the last draw, with the state's `matrix` multiplied in.
    #[inline(always)]
    pub fn add_jobs(&mut self, recording: usize, run: &Run, matrix: u32, size: u32, lanes: u32) {
        let added = self.add_span(Span {
            recording: recording as u32,
            from: run.first,
            from_size: run.size,
            to: 0,
            to_size: size,
            count: run.count,
            matrix,
            matrix_step: run.matrix_step,
            row: run.state.row,
            lanes,
        });
        match added {
            Ok(()) => self.counts.lifted_jobs += if lanes == NO_LANES { 0 } else { run.count },
            Err(cause) => self.drop_jobs(run.count, Some(cause)),
        }
    }

    /// Adds `count` instances of `picked`, from the vec4 `from` on, to the last draw.
    #[inline(always)]
    pub fn add_picked(&mut self, from: usize, count: u32, size: u32) -> Result<()> {
        self.add_span(Span {
            recording: PICKED,
            from: from as u32,
            from_size: size,
            to: 0,
            to_size: size,
            count,
            matrix: 0,
            matrix_step: 0,
            row: 0,
            lanes: NO_LANES,
        })
    }

    pub fn drop_jobs(&mut self, count: u32, cause: Option<Error>) {
        self.counts.dropped_jobs += count;
        if let Some([.., Note::Batch(batch)]) = self.notes.as_deref_mut() {
            batch.dropped = batch.dropped.take().or(cause.clone());
        }
        if let Some(cause) = cause
            && self.causes.len() < MAX_CAUSES
            && !self.causes.contains(&cause)
        {
            self.causes.push(cause);
        }
    }
}
