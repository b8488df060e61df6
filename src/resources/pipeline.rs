//! Everything about a draw that a backend may compile into one object.

use serde::{Deserialize, Serialize};

use super::{AttributeFormat, ColorBlend, Format, ProgramId, RasterDetails, Topology};
use crate::{abi, error::abi_enum};

abi_enum!(Blend {
    Off = BLEND_OFF,
    Alpha = BLEND_ALPHA,
    Premultiplied = BLEND_PREMULTIPLIED,
    Add = BLEND_ADD,
    Multiply = BLEND_MULTIPLY,
    Custom = BLEND_CUSTOM,
});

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
    /// For clockwise triangles, if they have a test of their own.
    #[serde(default)]
    pub back_reference: Option<u8>,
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
    pub const KEEP_ALL: u8 =
        (abi::KEEP_RED | abi::KEEP_GREEN | abi::KEEP_BLUE | abi::KEEP_ALPHA) as u8;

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
    pub details: Option<RasterDetails>,
    pub attachments: Attachments,
    pub has_depth_bias: bool,
    /// In vec4. The program may read less of each instance.
    pub instance_size: u32,
}

impl PipelineState {
    /// How the colour at this index is written. Integers are never blended.
    pub fn color_blend(&self, index: usize) -> ColorBlend {
        let own = match &self.details {
            Some(details) if self.raster.blend == Blend::Custom => details.colors[index],
            _ => ColorBlend::of_preset(self.raster.blend),
        };
        let is_integer = self.attachments.colors[index].is_some_and(Format::is_integer);
        let color_mask = own.color_mask | self.raster.color_mask;
        ColorBlend { color_mask, ..if is_integer { ColorBlend::OFF } else { own } }
    }

    /// For counter-clockwise triangles, and for clockwise ones.
    pub fn stencils(&self) -> [Stencil; 2] {
        let front = self.raster.stencil;
        [front, self.details.and_then(|details| details.back_stencil).unwrap_or(front)]
    }

    /// Whether this `abi::RASTER_` flag is in effect. With one sample, only Vulkan would apply alpha to coverage.
    pub fn has(&self, flag: u32) -> bool {
        self.details.is_some_and(|details| details.has(flag))
            && (flag != abi::RASTER_ALPHA_TO_COVERAGE || self.attachments.samples > 1)
    }
}

impl Dynamics {
    /// In the order of [`PipelineState::stencils`].
    pub fn stencil_references(&self) -> [u8; 2] {
        [self.stencil_reference, self.back_reference.unwrap_or(self.stencil_reference)]
    }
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
