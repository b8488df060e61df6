//! The plan: a frame as flat, checked tables of a device's own objects.

use std::{ffi::CStr, ops::Range};

use bytemuck::{Pod, Zeroable};

use super::{DrawExtra, Label, Step, Storage};
use crate::{
    abi::Rect,
    error::{Result, ensure},
    handle::Handle,
    resources::{
        Attachments, BufferId, Dynamics, Elements, Level, PipelineId, Sampling, SurfaceId,
        TextureId,
    },
};

pub(super) const MAX_UNIFORM_WORDS: usize = 1 << 28;

/// A backend makes the copies, and then runs the passes.
#[derive(Default)]
pub struct Plan {
    /// Copies of whole textures, as source and destination.
    pub copies: Vec<(TextureId, TextureId)>,
    pub passes: Vec<Pass>,
    pub draws: Vec<Draw>,
    /// The draws' uniform blocks.
    pub uniforms: Vec<u32>,
    /// The size of the largest uniform block, in words.
    pub largest_block: usize,
    pub textures: Vec<(TextureId, Sampling)>,
    /// The size of the frame's instance data, in vec4.
    pub instance_len: usize,
    /// The surfaces to show once the passes have run.
    pub surfaces: Vec<SurfaceId>,
    /// The ranges of the draws that have several.
    pub commands: Vec<Command>,
    pub steps: Vec<Step>,
    pub storage: Vec<Storage>,
    pub extras: Vec<DrawExtra>,
    /// The index of each target's first draw, in rising order, with its label.
    pub labels: Vec<(usize, Label)>,
    /// Sorted. The queries to report, even if no draw has them.
    pub queries: Vec<Handle>,
    /// Whether to measure the time of each pass and of each of `labels`.
    pub is_timed: bool,
    pub moment: Moment,
}

/// When a plan was executed. It comes back with what the plan has measured.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Moment {
    /// As in `abi::QueryResult`.
    pub frame: u64,
    /// In seconds.
    pub time: f64,
}

impl Plan {
    pub fn list_surfaces_once(&mut self) {
        self.surfaces.sort_unstable_by_key(|surface| surface.0);
        self.surfaces.dedup();
    }

    #[inline(always)]
    pub fn commands_of(&self, draw: &Draw) -> &[Command] {
        &self.commands[draw.commands.start as usize..draw.commands.end as usize]
    }

    /// Adds a block of uniforms that are all zero, and returns where it starts.
    #[inline]
    pub(super) fn add_block(&mut self, words: usize, alignment: usize) -> Result<usize> {
        let start = self.uniforms.len().next_multiple_of(alignment);
        ensure!(
            start < MAX_UNIFORM_WORDS,
            Limit,
            "the frame's uniforms are over the limit of 1 GiB"
        );
        self.uniforms.try_reserve(alignment + words)?;
        self.uniforms.resize(start + words, 0);
        self.largest_block = self.largest_block.max(words);
        Ok(start)
    }

    pub(super) fn clear(&mut self) {
        self.copies.clear();
        self.passes.clear();
        self.draws.clear();
        self.uniforms.clear();
        self.largest_block = 0;
        self.textures.clear();
        self.instance_len = 0;
        self.surfaces.clear();
        self.commands.clear();
        self.steps.clear();
        self.storage.clear();
        self.extras.clear();
        self.labels.clear();
        self.queries.clear();
        self.is_timed = false;
    }
}

/// Fills the frame's instance data, in the backend's memory, so that it is copied only once.
/// It never reads that memory, which may be write-combined.
pub type FillInstances<'a> = &'a dyn Fn(&mut [[u32; 4]]);

/// One picture of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attachment {
    pub texture: TextureId,
    pub level: Level,
}

impl From<TextureId> for Attachment {
    fn from(texture: TextureId) -> Self {
        Self { texture, level: Level::default() }
    }
}

/// A pass's colour attachments, with no gaps.
pub type Colors = [Option<Attachment>; 4];

/// What a pass clears. It names only attachments that the pass has.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Clear {
    pub color: Option<[f32; 4]>,
    pub depth: Option<f32>,
    pub stencil: bool,
}

/// What nothing reads after a pass, so that it need not be stored. Of a multisampled colour, that is its samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Discards {
    pub colors: [bool; 4],
    pub depth: bool,
    pub stencil: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    Surface(SurfaceId),
    Textures { colors: Colors, depth: Option<Attachment> },
}

/// No pass samples a texture that it draws into.
#[derive(Clone, Debug)]
pub struct Pass {
    /// The label of the pass's first target, padded with zeros.
    pub label: Label,
    pub destination: Destination,
    pub attachments: Attachments,
    pub size: (u32, u32),
    pub clear: Clear,
    /// The depth of the far plane, or `None` if no draw of the pass tests or writes depth or stencil.
    pub far_depth: Option<f32>,
    pub discards: Discards,
    /// Whether the pass resolves multisampled colours. A warm-up does not: a picture that came from a
    /// snapshot has its resolved pixels and no samples.
    pub resolves: bool,
    /// The colour textures whose mips are generated after the pass.
    pub halved: [Option<TextureId>; 4],
    /// The plan's `steps` that come before it. None of them depends on another, unless it has no attachments.
    pub steps: Range<usize>,
    pub draws: Range<usize>,
    /// The range of the plan's `textures` that the pass's draws sample.
    pub textures: Range<usize>,
}

impl Pass {
    /// Whether it has no attachments and no draws, and so is nothing but its steps.
    pub fn is_compute(&self) -> bool {
        self.attachments.colors[0].is_none() && self.attachments.depth.is_none()
    }

    /// The name for graphics debuggers.
    pub fn name(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.label)
            .ok()
            .filter(|name| !name.is_empty())
            .unwrap_or(c"kakan target")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instances {
    /// A buffer that a visual keeps, or with `None` the frame's instance data.
    pub buffer: Option<BufferId>,
    /// Counted in the pipeline's stride.
    pub first: u32,
}

/// A device that can draw several ranges with one call does so from this many on.
pub const LEAST_MULTI_DRAW: usize = 4;

/// A range of indices or vertices, and of instances. It is the record of an indexed indirect draw, in both
/// Vulkan and GL.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Command {
    pub count: u32,
    pub instance_count: u32,
    pub first_index: u32,
    pub base_vertex: u32,
    pub first_instance: u32,
}

impl Command {
    #[inline(always)]
    pub fn new(elements: &Elements, first_instance: u32, instance_count: u32) -> Self {
        let Elements { count, first_index, base_vertex, .. } = *elements;
        Self { count, instance_count, first_index, base_vertex, first_instance }
    }
}

#[derive(Clone, Debug)]
pub struct Draw {
    /// Whether it has the pipeline, dynamics, viewport and scissor of the draw before it in its pass.
    pub keeps_state: bool,
    /// If this part of the plan's commands is not empty, they take the place of the draw's own ranges. Only a
    /// device with a base vertex gets any.
    pub commands: Range<u32>,
    /// 0, or 1 more than an index into the plan's `extras`.
    pub extra: u32,
    pub pipeline: PipelineId,
    pub dynamics: Dynamics,
    pub elements: Elements,
    pub instances: Instances,
    pub instance_count: u32,
    /// Where the program's block starts in `uniforms`.
    pub uniforms: usize,
    /// One for each of the program's samplers.
    pub textures: Range<usize>,
    /// Never empty, but it may reach outside the target. Row 0 is the top one.
    pub viewport: Rect,
    /// Inside both the viewport and the target; or all zeros, for a draw that only warms up.
    pub scissor: Rect,
}

impl Draw {
    pub fn is_warm_up(&self) -> bool {
        self.scissor.width == 0
    }

    /// The draw's own ranges.
    #[inline(always)]
    pub fn command(&self) -> Command {
        Command::new(&self.elements, self.instances.first, self.instance_count)
    }
}
