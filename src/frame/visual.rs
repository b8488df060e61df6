//! What the planner asks of a visual that is more than a mesh.

use std::ops::Range;

use glam::Mat4;

use super::Source;
use crate::{
    error::{Result, ensure},
    resources::{BufferId, BuiltInShader, Device, Excerpt},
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

impl View {
    pub fn check_is_whole(&self, visual: &str) -> Result<()> {
        ensure!(
            self.excerpt == Excerpt::default(),
            InvalidValue,
            "first, count and base_vertex are not for {visual}"
        );
        Ok(())
    }
}

/// Instances that a visual keeps on the GPU.
pub struct Kept {
    pub buffer: BufferId,
    /// Not empty.
    pub instances: Range<u32>,
    /// Of each instance.
    pub value_count: u32,
}

/// One draw.
pub struct Part<'a> {
    pub geometry: Source<'a>,
    /// Used unless the state has a shader.
    pub shader: &'static BuiltInShader,
    /// With none, the job itself is the instance.
    pub kept: Option<Kept>,
    /// vec4 uniforms, used unless the state sets them.
    pub uniforms: &'a [(&'static str, [f32; 4])],
    /// Three rows for each skinning matrix, if the geometry is to be skinned.
    pub joints: &'a [[f32; 4]],
}

impl<'a> Part<'a> {
    pub fn of_job(geometry: Source<'a>, shader: &'static BuiltInShader) -> Self {
        Self { geometry, shader, kept: None, uniforms: &[], joints: &[] }
    }
}

/// A visual's prepare work, which needs no device and runs on any thread. The visual finds the
/// result when it is next drawn.
pub trait PrepareWork: Send + Sync {
    fn run(&self);

    /// Whether it may not be skipped this time.
    fn is_needed(&self) -> bool {
        false
    }
}

pub trait Visual: Send {
    /// Gets ready to draw for this view, and says whether that took any work.
    fn prepare(&mut self, device: &mut dyn Device, view: &View) -> Result<bool>;

    /// The draws for the view last prepared, counted from 0.
    fn part(&self, index: usize) -> Option<Part<'_>>;
}
