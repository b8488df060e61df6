//! How long the GPU takes for a frame. It uses timestamps, which leave a query of the host's alone.

use glow::HasContext;

use super::{
    features::{Functions, Loader, function},
    meter::{reading_results, timestamp},
};

/// A driver that has timestamps may still give them no bits. The context must be current, and have them.
pub fn has_counter_bits(loader: Loader<'_>) -> bool {
    type Get = unsafe extern "system" fn(u32, u32, *mut i32);
    let mut bits = 0;
    // SAFETY: this is its signature, and the answer is one number.
    unsafe {
        if let Some(get) = function::<Get>(loader(c"glGetQueryiv")) {
            get(glow::TIMESTAMP, glow::QUERY_COUNTER_BITS, &mut bits);
        }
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

/// Every method needs the context to be current.
impl Timer {
    pub fn start(&mut self, gl: &Functions) {
        self.is_wanted &= gl.features.has_timer;
        if !self.is_wanted {
            return;
        }
        // SAFETY: the context has timer queries.
        unsafe {
            if self.queries.is_none() {
                self.queries = gl.create_query().ok().zip(gl.create_query().ok()).map(Into::into);
            }
            if let Some([start, _]) = self.queries {
                gl.query_counter(start, glow::TIMESTAMP);
            }
        }
    }

    pub fn stop(&mut self, gl: &Functions) {
        self.is_written = std::mem::take(&mut self.is_wanted);
        if self.is_written
            && let Some([_, end]) = self.queries
        {
            // SAFETY: the query is of this context.
            unsafe { gl.query_counter(end, glow::TIMESTAMP) };
        }
    }

    /// The seconds that the last frame took, if it was timed. The GPU must have finished it.
    pub fn take(&mut self, gl: &Functions, belongs_to_host: bool) -> Option<f64> {
        let queries = self.queries?;
        if !std::mem::take(&mut self.is_written) {
            return None;
        }
        let [start, end] =
            reading_results(gl, belongs_to_host, || queries.map(|query| timestamp(gl, query)));
        Some(end.checked_sub(start)? as f64 / 1e9)
    }

    pub fn delete(&mut self, gl: &Functions) {
        for query in self.queries.take().into_iter().flatten() {
            // SAFETY: the query is of this context.
            unsafe { gl.delete_query(query) };
        }
    }
}
