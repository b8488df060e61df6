//! How long the GPU takes for a frame. It uses timestamps, which leave a query of the host's alone.

use glow::HasContext;

use super::features::{Functions, Loader, NEVER, function};

/// A driver that has timestamps may still give them no bits. The context is current, and has them.
pub fn counts(loader: Loader<'_>) -> bool {
    type Get = unsafe extern "system" fn(u32, u32, *mut i32);
    let mut bits = 0;
    // SAFETY: this is its signature, and the answer is one number.
    unsafe {
        function::<Get>(loader(c"glGetQueryiv"))
            .inspect(|get| get(glow::TIMESTAMP, glow::QUERY_COUNTER_BITS, &mut bits));
    }
    bits > 0
}

#[derive(Default)]
pub struct Timer {
    queries: Option<[glow::Query; 2]>,
    /// Whether the next frame is to be timed, and whether the last one was.
    pub is_wanted: bool,
    is_written: bool,
}

/// The context is current for each of these.
impl Timer {
    pub fn start(&mut self, gl: &Functions) {
        self.is_wanted &= gl.features.has_timer;
        // SAFETY: the context has timer queries.
        unsafe {
            if self.is_wanted && self.queries.is_none() {
                self.queries = gl.create_query().ok().zip(gl.create_query().ok()).map(Into::into);
            }
            self.queries
                .filter(|_| self.is_wanted)
                .into_iter()
                .for_each(|[start, _]| gl.query_counter(start, glow::TIMESTAMP));
        }
    }

    pub fn stop(&mut self, gl: &Functions) {
        self.is_written = std::mem::take(&mut self.is_wanted);
        // SAFETY: the query is of this context.
        self.queries
            .filter(|_| self.is_written)
            .into_iter()
            .for_each(|[_, end]| unsafe { gl.query_counter(end, glow::TIMESTAMP) });
    }

    /// In seconds, once the GPU has finished.
    pub fn take(&mut self, gl: &Functions) -> Option<f64> {
        let queries = self.queries.filter(|_| std::mem::take(&mut self.is_written))?;
        // With a buffer there, the result would go into that.
        let has_buffers =
            gl.has("GL_ARB_query_buffer_object") || gl.features.is_at_least((4, 4), NEVER);
        if has_buffers && gl.number(glow::QUERY_BUFFER_BINDING) != 0 {
            return None;
        }
        let [start, end] = queries.map(|query| {
            let mut time = 0_u64;
            // SAFETY: with no query buffer, the offset is the address that the result goes to.
            unsafe {
                gl.get_query_parameter_u64_with_offset(
                    query,
                    glow::QUERY_RESULT,
                    (&raw mut time).expose_provenance(),
                )
            };
            time
        });
        Some(end.checked_sub(start)? as f64 / 1e9)
    }

    pub fn delete(&mut self, gl: &Functions) {
        // SAFETY: the queries are of this context.
        self.queries
            .take()
            .into_iter()
            .flatten()
            .for_each(|query| unsafe { gl.delete_query(query) });
    }
}
