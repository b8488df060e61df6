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

abi_enum!(StencilTest {
    Off = STENCIL_TEST_OFF,
    Always = STENCIL_TEST_ALWAYS,
    Equal = STENCIL_TEST_EQUAL,
    NotEqual = STENCIL_TEST_NOT_EQUAL,
    Less = STENCIL_TEST_LESS,
    LessEqual = STENCIL_TEST_LESS_EQUAL,
    Greater = STENCIL_TEST_GREATER,
    GreaterEqual = STENCIL_TEST_GREATER_EQUAL,
});

abi_enum!(StencilAction {
    Keep = STENCIL_KEEP,
    Zero = STENCIL_ZERO,
    Replace = STENCIL_REPLACE,
    Increment = STENCIL_INCREMENT,
    Decrement = STENCIL_DECREMENT,
    IncrementWrap = STENCIL_INCREMENT_WRAP,
    DecrementWrap = STENCIL_DECREMENT_WRAP,
    Invert = STENCIL_INVERT,
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stencil {
    pub test: StencilTest,
    pub ignored_bits: u8,
    pub kept_bits: u8,
    /// The actions for when the stencil test fails, when the depth test fails, and when both pass.
    pub actions: [StencilAction; 3],
}

/// The settings that change too often to be compiled into a pipeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Dynamics {
    pub stencil_reference: u8,
    /// The bits of the constant and of the slope's factor.
    pub depth_bias: [u32; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Raster {
    pub blend: Blend,
    pub depth_test: DepthTest,
    pub depth_write: DepthWrite,
    pub cull: Cull,
    /// `abi::KEEP_` flags.
    pub color_mask: u8,
    pub stencil: Stencil,
}

impl Raster {
    pub const DEFAULT: Self = Self {
        blend: Blend::Off,
        depth_test: DepthTest::LessEqual,
        depth_write: DepthWrite::On,
        cull: Cull::Off,
        color_mask: 0,
        stencil: Stencil {
            test: StencilTest::Off,
            ignored_bits: 0,
            kept_bits: 0,
            actions: [StencilAction::Keep; 3],
        },
    };
}

/// The formats and the sample count of a target's attachments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attachments {
    /// With no gaps.
    pub colors: [Option<Format>; 4],
    pub depth: Option<Format>,
    pub samples: u32,
}

impl Attachments {
    pub fn color_count(&self) -> usize {
        self.colors.iter().flatten().count()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PipelineState {
    pub topology: Topology,
    pub raster: Raster,
    pub attachments: Attachments,
    pub has_depth_bias: bool,
    /// In vec4. The program may read less of each instance.
    pub instance_size: u32,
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
}
