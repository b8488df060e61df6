//! Buffers, which compute shaders write and draws read.

use std::ffi::{c_char, c_void};

/// The most groups of a dispatch along each axis.
pub const MAX_GROUPS: u32 = 65535;
/// The most draws whose arguments one job takes from a buffer.
pub const MAX_INDIRECT_DRAWS: u32 = 65535;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct BufferDesc {
    pub struct_size: u32,
    /// In bytes, a multiple of 4. 0 is `data_size`.
    pub size: u32,
    /// What it starts with. The rest is zero.
    pub data: *const c_void,
    pub data_size: usize,
    /// Names the buffer in messages. May be null.
    pub debug_label: *const c_char,
    /// Must be 0.
    pub padding: usize,
}
