//! What the development loader and a build of kakan agree on. Hosts see none of it.

use std::ffi::c_char;

use super::Status;

/// The `major_version` for which `kakan_get_api` fills in a [`Handover`]. It changes whenever the
/// table or the meaning of its functions does.
pub const HANDOVER_VERSION: u32 = 0x8000_0001;
/// What a waiting call returns, with nothing done, when the loader wants it out of the build.
pub const INTERRUPTED: Status = 0x8000_0000;

/// A swap is `interrupt`, `suspend` in the old build, `resume` in the new one and `retire` in the
/// old. If `resume` fails, the old build goes on by itself in its next call.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Handover {
    /// Makes every context retain its resources and watch their files.
    pub develop: extern "C" fn(),
    /// While it is on, calls return [`INTERRUPTED`] instead of waiting.
    pub interrupt: extern "C" fn(is_on: u32),
    /// Saves all the contexts, with the host's pointers, and lets go of their devices. `rendering`
    /// is the context whose render thread this is. The bytes are `take`'s only during its call,
    /// whose status is returned.
    pub suspend: unsafe extern "C" fn(rendering: u64, take: Resume) -> Status,
    pub resume: Resume,
    /// Drops all that the new build has taken over.
    pub retire: extern "C" fn(),
    /// Gives every context an event.
    pub announce: unsafe extern "C" fn(kind: u32, status: Status, message: *const c_char),
}

/// Rebuilds all the contexts that `suspend` saved, or after a failure none.
pub type Resume = unsafe extern "C" fn(rendering: u64, bytes: *const u8, size: usize) -> Status;
