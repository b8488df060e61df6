//! What the GPU has measured.

use std::ffi::c_char;

/// What a query counted in the latest frame that has come back with it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct QueryResult {
    pub struct_size: u32,
    /// Always 0.
    pub padding: u32,
    /// The `frames` of `kakan_stats` just after that frame was rendered.
    pub frame: u64,
    /// How many samples of its jobs passed the depth and stencil tests. Without
    /// `KAKAN_FEATURE_OCCLUSION_COUNTS`, it only tells 0 from more.
    pub samples: u64,
}

/// The GPU's time for all of a frame's targets that have one label.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TargetTime {
    pub struct_size: u32,
    /// Always 0.
    pub padding: u32,
    /// As in `kakan_query_result`.
    pub frame: u64,
    /// In nanoseconds.
    pub duration: u64,
    pub debug_label: [c_char; 72],
}
