//! One type for each kind of handle, so that the host's compiler catches a mix-up.

/// One instance of the graphics subsystem: a device, its resources and its queue.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Context {
    pub id: u64,
}

/// A back buffer with depth, shown in a window or kept off screen.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Surface {
    pub id: u64,
}

/// A picture to sample, or to draw into.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Texture {
    pub id: u64,
}

/// A vertex and a fragment program, or a compute program.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Shader {
    pub id: u64,
}

/// Vertices in the host's layout, with or without indices.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Mesh {
    pub id: u64,
}

/// A grid of tile kinds, drawn as sand and blocks.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Tilemap {
    pub id: u64,
}

/// Instances of a mesh that stay on the GPU, for scenery that seldom changes.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Instances {
    pub id: u64,
}

/// An endless grid of cells, of which those near its observers are loaded.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct World {
    pub id: u64,
}

/// A callback of the host's that runs as a job.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Task {
    pub id: u64,
}

/// Meshes with their nodes, materials and clips: a glTF file, or one skinned mesh from arrays.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Model {
    pub id: u64,
}

/// One of a model in a pose: the visual that an animation and its owner share.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Figure {
    pub id: u64,
}

/// Unit cubes on a grid with no bounds.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Voxels {
    pub id: u64,
}

/// A whole Tiled map with its art.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Level {
    pub id: u64,
}

/// A typeface with its fallbacks, for text of any size.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Font {
    pub id: u64,
}

/// Objects that plan ahead and sleep, in layers that run ahead of one another. It has no context.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Timeline {
    pub id: u64,
}

/// A picture on its way back from the GPU.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Readback {
    pub id: u64,
}

/// Bytes on the GPU, which compute shaders write and draws read.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Buffer {
    pub id: u64,
}

/// Counts how much of a group of jobs can be seen.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Query {
    pub id: u64,
}

/// Any resource, such as a texture, a mesh or a tile map: copy the `id` of its handle.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Visual {
    pub id: u64,
}

/// A library of the host's, such as its game code, that is loaded again when it is rebuilt.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Module {
    pub id: u64,
}

/// The name of a uniform or sampler, valid for the life of its context.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Uniform {
    pub id: u64,
}

/// Collects targets, states and jobs for a frame.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Recorder {
    pub id: u64,
}

/// A target of one recorder, valid until that recorder is submitted or reset.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Target {
    pub id: u64,
}

/// A job of one recorder, valid until that recorder is submitted or reset.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Job {
    pub id: u64,
}
