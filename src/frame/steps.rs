//! The work that a plan does outside its render passes.

use std::ops::Range;

use super::Attachment;
use crate::resources::{BufferId, ProgramId, SurfaceId, TextureId};

#[derive(Clone, Debug)]
pub enum Step {
    Dispatch(Dispatch),
    /// Copies a whole picture into a 2D texture of its format and size. The picture can be drawn into.
    Fetch {
        from: Fetched,
        to: TextureId,
    },
    GenerateMips(TextureId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fetched {
    /// If it is a depth, it has one sample.
    Texture(Attachment),
    /// A GL framebuffer of the host's: its depth if that is what it is copied into, and else its colour.
    HostFramebuffer(SurfaceId),
}

/// The ranges are of the plan's tables, as in a draw.
#[derive(Clone, Debug)]
pub struct Dispatch {
    pub program: ProgramId,
    pub uniforms: usize,
    pub textures: Range<usize>,
    pub storage: Range<usize>,
    pub groups: Groups,
}

/// No count is over `abi::MAX_GROUPS`.
#[derive(Clone, Copy, Debug)]
pub enum Groups {
    Given([u32; 3]),
    /// At the buffer's start.
    InBuffer(BufferId),
}

/// What a program has at one of its bindings. A buffer is at least as large as its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Buffer {
        binding: u32,
        buffer: BufferId,
    },
    /// All the layers of one mip.
    Image {
        binding: u32,
        texture: TextureId,
        mip: u32,
    },
}
