//! Levels of detail. A size is that of the sphere around a mesh, in pixels across.

/// The most levels that can be given, beside the finest.
pub const MAX_DETAIL_LEVELS: u32 = 12;

/// A coarser form of a mesh or of a model.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct DetailLevel {
    /// It is drawn below this size, in pixels across. Each level's is less than that of the one before.
    pub size: f32,
    /// Three for each triangle. It is 0 for a model, whose file has the levels.
    pub index_count: u32,
    /// Into the mesh's vertices, which may include some that only this level uses.
    pub indices: *const u32,
}

/// Levels of detail, of which kakan draws the one that suits the size on screen. That size is of the sphere around
/// the mesh or the model.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct DetailDesc {
    pub struct_size: u32,
    /// With 0, kakan makes levels by simplifying. Those that a model's file has are kept.
    pub level_count: u32,
    /// `sizeof(kakan_detail_level)`.
    pub level_stride: u32,
    /// About how many pixels a simplified surface may be off. 0 is 1.
    pub tolerance: f32,
    /// Below this size, in pixels across, nothing is drawn. With 0 something always is.
    pub least_size: f32,
    /// Must be 0.
    pub padding: u32,
    /// From fine to coarse, without the finest.
    pub levels: *const DetailLevel,
}
