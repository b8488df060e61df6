//! A plan's occlusion queries and timestamps.

use std::collections::VecDeque;

use glow::HasContext;

use super::{
    failure,
    features::{Functions, NEVER},
};
use crate::{
    error::Result,
    frame::{Label, Plan},
    gpu::{Measurements, measurements::Tally},
};

/// The queries of one plan.
#[derive(Default)]
struct Batch {
    tally: Tally,
    /// For occlusion, and for timestamps.
    queries: [Vec<glow::Query>; 2],
}

#[derive(Default)]
pub struct Meter {
    /// That of the plan which is running, if it measures anything.
    open: Option<Batch>,
    pending: VecDeque<Batch>,
    spare: Vec<Batch>,
}

/// ES can only tell whether any sample has passed.
fn occlusion_target(gl: &Functions) -> u32 {
    if gl.features.is_es { glow::ANY_SAMPLES_PASSED } else { glow::SAMPLES_PASSED }
}

/// Runs `read` with no query buffer of the host's bound, into which results would go.
pub fn reading_results<R>(gl: &Functions, belongs_to_host: bool, read: impl FnOnce() -> R) -> R {
    let has_buffers =
        gl.has("GL_ARB_query_buffer_object") || gl.features.is_at_least((4, 4), NEVER);
    // SAFETY: the context is current, and has query buffers.
    unsafe {
        let hosts = if belongs_to_host && has_buffers {
            gl.get_parameter_buffer(glow::QUERY_BUFFER_BINDING)
        } else {
            None
        };
        if hosts.is_none() {
            return read();
        }
        gl.bind_buffer(glow::QUERY_BUFFER, None);
        let result = read();
        gl.bind_buffer(glow::QUERY_BUFFER, hosts);
        result
    }
}

/// In nanoseconds. It must be called within [`reading_results`], and waits for the result.
pub fn timestamp(gl: &Functions, query: glow::Query) -> u64 {
    let mut time = 0_u64;
    let address = (&raw mut time).expose_provenance();
    // SAFETY: no query buffer is bound, so the offset is an address.
    unsafe { gl.get_query_parameter_u64_with_offset(query, glow::QUERY_RESULT, address) };
    time
}

/// Every method needs the context to be current.
impl Meter {
    pub fn start(&mut self, gl: &Functions, plan: &Plan) -> Result<()> {
        if !Tally::is_needed(plan) {
            return Ok(());
        }
        self.pending.try_reserve(1)?;
        if self.spare.is_empty() {
            self.spare.push(Batch::default());
        }
        // The batch stays among the spare ones until nothing can fail, so that its queries are not lost.
        if let Some(batch) = self.spare.last_mut() {
            for (queries, count) in batch.queries.iter_mut().zip(batch.tally.start(plan)?) {
                queries.try_reserve(count.saturating_sub(queries.len()))?;
                while queries.len() < count {
                    // SAFETY: the context has queries, or the plan would ask for none.
                    queries.push(unsafe { gl.create_query() }.map_err(failure)?);
                }
            }
        }
        self.open = self.spare.pop();
        Ok(())
    }

    /// The time from here on counts for this label.
    pub fn stamp(&mut self, gl: &Functions, label: &Label) {
        if let Some(batch) = &mut self.open
            && let Some(number) = batch.tally.stamp(label)
        {
            // SAFETY: the query is the context's, and is only ever a timestamp.
            unsafe { gl.query_counter(batch.queries[1][number], glow::TIMESTAMP) };
        }
    }

    /// Begins to count for the plan's query with this index.
    pub fn count(&mut self, gl: &Functions, query: usize) {
        if let Some(batch) = &mut self.open {
            // SAFETY: the query is the context's, and is only ever for occlusion.
            unsafe {
                gl.begin_query(occlusion_target(gl), batch.queries[0][batch.tally.count(query)])
            };
        }
    }

    pub fn end_count(&self, gl: &Functions) {
        // SAFETY: a query has begun.
        unsafe { gl.end_query(occlusion_target(gl)) };
    }

    pub fn stop(&mut self, gl: &Functions) {
        self.stamp(gl, &[0; 64]);
        self.pending.extend(self.open.take());
    }

    pub fn take(
        &mut self,
        gl: &Functions,
        belongs_to_host: bool,
        wait: bool,
        into: &mut Measurements,
    ) -> Result<bool> {
        let Some(batch) = self.pending.front() else { return Ok(false) };
        // SAFETY: the query has ended.
        let ask =
            |query: glow::Query, name: u32| unsafe { gl.get_query_parameter_u32(query, name) };
        let delivered = reading_results(gl, belongs_to_host, || {
            let taken = batch
                .queries
                .iter()
                .zip(batch.tally.taken())
                .flat_map(|(all, count)| &all[..count]);
            if !wait && taken.rev().any(|&query| ask(query, glow::QUERY_RESULT_AVAILABLE) == 0) {
                return None;
            }
            let [counts, stamps] = &batch.queries;
            let duration =
                |at: usize| timestamp(gl, stamps[at + 1]).saturating_sub(timestamp(gl, stamps[at]));
            Some(batch.tally.deliver(
                |at| ask(counts[at], glow::QUERY_RESULT).into(),
                duration,
                into,
            ))
        });
        let Some(outcome) = delivered else { return Ok(false) };
        self.spare.extend(self.pending.pop_front());
        outcome.map(|()| true)
    }

    pub fn delete(&mut self, gl: &Functions) {
        for batch in self.pending.drain(..).chain(self.spare.drain(..)) {
            // SAFETY: the queries are the context's.
            batch.queries.into_iter().flatten().for_each(|query| unsafe { gl.delete_query(query) });
        }
    }
}
