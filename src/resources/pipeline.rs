//! Everything about a draw that a backend may compile into one object.

use serde::{Deserialize, Serialize};

use super::{AttributeFormat, Format, ProgramId, Topology};
use crate::error::abi_enum;

abi_enum!(Blend {
    Off = BLEND_OFF,
    Alpha = BLEND_ALPHA,
    Premultiplied = BLEND_PREMULTIPLIED,
    Add = BLEND_ADD,
    Multiply = BLEND_MULTIPLY,
});

#[derive(Clone, Copy, Debug)]
pub enum Factor {
    Zero,
    One,
    SourceAlpha,
    OneMinusSourceAlpha,
    DestinationColor,
}

impl Blend {
    /// The source's and the destination's factors, for colour and then for alpha.
    pub fn factors(self) -> Option<[Factor; 4]> {
        use Factor::{DestinationColor, One, OneMinusSourceAlpha, SourceAlpha, Zero};
        match self {
            Self::Off => None,
            Self::Alpha => Some([SourceAlpha, OneMinusSourceAlpha, One, OneMinusSourceAlpha]),
            Self::Premultiplied => Some([One, OneMinusSourceAlpha, One, OneMinusSourceAlpha]),
            Self::Add => Some([SourceAlpha, One, Zero, One]),
            Self::Multiply => Some([DestinationColor, Zero, Zero, One]),
        }
    }
}

abi_enum!(DepthTest {
    LessEqual = DEPTH_TEST_LESS_EQUAL,
    Off = DEPTH_TEST_OFF,
    Less = DEPTH_TEST_LESS,
    Equal = DEPTH_TEST_EQUAL,
    Greater = DEPTH_TEST_GREATER,
    GreaterEqual = DEPTH_TEST_GREATER_EQUAL,
});

abi_enum!(DepthWrite {
    On = DEPTH_WRITE_ON,
    Off = DEPTH_WRITE_OFF,
});

abi_enum!(Cull {
    Off = CULL_OFF,
    Back = CULL_BACK,
    Front = CULL_FRONT,
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Raster {
    pub blend: Blend,
    pub depth_test: DepthTest,
    pub depth_write: DepthWrite,
    pub cull: Cull,
}

/// What a target's attachments are like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attachments {
    pub color: Option<Format>,
    pub has_depth: bool,
    pub samples: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PipelineState {
    pub topology: Topology,
    pub raster: Raster,
    pub attachments: Attachments,
}

/// Where one of a program's attributes comes from.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub per_instance: bool,
    pub format: AttributeFormat,
    pub offset: u32,
}

#[derive(Clone, Debug)]
pub struct PipelineDesc {
    pub program: ProgramId,
    pub state: PipelineState,
    /// One for each attribute of the program's interface, in the same order.
    pub inputs: Vec<Input>,
    /// In bytes.
    pub vertex_stride: u32,
    /// In bytes.
    pub instance_stride: u32,
}
