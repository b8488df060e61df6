//! Tells whether the host's current context still has kakan's objects.
//!
//! A host that changes the device may have made another context current first. GL has no call that
//! names the current context, so kakan leaves a small buffer of a random size in the one it uses.

use std::hash::{BuildHasher, RandomState};

use glow::HasContext;

use super::features::Functions;

pub struct Marker {
    buffer: glow::Buffer,
    size: i32,
}

/// Runs `work` with the buffer bound, and gives the host its own binding back.
///
/// # Safety
/// A context is current, and has the buffer.
unsafe fn with_bound<R>(gl: &Functions, buffer: glow::Buffer, work: impl FnOnce() -> R) -> R {
    let hosts = gl.number(glow::ARRAY_BUFFER_BINDING).try_into().ok().map(glow::NativeBuffer);
    // SAFETY: the caller's promise.
    unsafe {
        gl.bind_buffer(glow::ARRAY_BUFFER, Some(buffer));
        let result = work();
        gl.bind_buffer(glow::ARRAY_BUFFER, hosts);
        result
    }
}

impl Marker {
    /// The host's context must be current.
    pub fn new(gl: &Functions) -> Option<Self> {
        // The size is odd, which that of a vertex or index buffer never is.
        let size = (RandomState::new().hash_one(0) % 16_384) as i32 | 1;
        // SAFETY: the context is current.
        unsafe {
            let buffer = gl.create_buffer().ok()?;
            with_bound(gl, buffer, || {
                gl.buffer_data_size(glow::ARRAY_BUFFER, size, glow::STATIC_DRAW)
            });
            Some(Self { buffer, size })
        }
    }

    /// Whether the current context is the marked one, or shares its objects.
    pub fn is_in_current_context(&self, gl: &Functions) -> bool {
        // SAFETY: a context is checked to be current, and to have a buffer of this name.
        unsafe {
            let size = || gl.get_buffer_parameter_i32(glow::ARRAY_BUFFER, glow::BUFFER_SIZE);
            gl.check_current().is_ok()
                && gl.is_buffer(self.buffer)
                && with_bound(gl, self.buffer, size) == self.size
        }
    }

    /// The marked context must be current.
    pub fn delete(self, gl: &Functions) {
        // SAFETY: the caller's promise.
        unsafe { gl.delete_buffer(self.buffer) };
    }
}
