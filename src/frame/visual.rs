//! What the planner asks of a visual that is more than a mesh.

use std::ops::Range;

use glam::Mat4;

use super::Source;
use crate::{
    error::Result,
    resources::{BufferId, BuiltIn, Device, Excerpt},
};

/// How one job sees its visual.
pub struct View {
    /// The frame's number. What was prepared for a frame must stay as it is until the next.
    pub frame: u64,
    pub clip_from_local: Mat4,
    /// The job's first value.
    pub value: [f32; 4],
    pub excerpt: Excerpt,
}

/// One draw of instances that the visual keeps on the GPU.
pub struct Part<'a> {
    pub geometry: Source<'a>,
    /// Used unless the state has a shader.
    pub shader: &'static BuiltIn,
    pub buffer: BufferId,
    /// Not empty.
    pub instances: Range<u32>,
    /// Of each instance.
    pub value_count: u32,
    /// vec4 uniforms, used unless the state sets them.
    pub uniforms: &'a [(&'static str, [f32; 4])],
}

/// A visual's prepare work, which needs no device and runs on any thread. The visual finds the
/// result when it is next drawn.
pub trait Chore: Send + Sync {
    fn run(&self);
}

pub trait Visual: Send {
    /// Gets ready to draw for this view, and says whether that took any work.
    fn prepare(&mut self, device: &mut dyn Device, view: &View) -> Result<bool>;

    /// The draws for the view last prepared, counted from 0.
    fn part(&self, index: usize) -> Option<Part<'_>>;
}
