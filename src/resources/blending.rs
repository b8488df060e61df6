//! Blending by factors and equations, and the other parts of rasterising that few states set.

use serde::{Deserialize, Serialize};

use super::{Blend, Stencil, require};
use crate::{
    abi,
    error::{Result, abi_enum, ensure},
};

abi_enum!(Factor {
    Zero = FACTOR_ZERO,
    One = FACTOR_ONE,
    SourceColor = FACTOR_SOURCE_COLOR,
    OneMinusSourceColor = FACTOR_ONE_MINUS_SOURCE_COLOR,
    SourceAlpha = FACTOR_SOURCE_ALPHA,
    OneMinusSourceAlpha = FACTOR_ONE_MINUS_SOURCE_ALPHA,
    DestinationColor = FACTOR_DESTINATION_COLOR,
    OneMinusDestinationColor = FACTOR_ONE_MINUS_DESTINATION_COLOR,
    DestinationAlpha = FACTOR_DESTINATION_ALPHA,
    OneMinusDestinationAlpha = FACTOR_ONE_MINUS_DESTINATION_ALPHA,
    Constant = FACTOR_CONSTANT,
    OneMinusConstant = FACTOR_ONE_MINUS_CONSTANT,
    SourceAlphaSaturated = FACTOR_SOURCE_ALPHA_SATURATED,
});

abi_enum!(Equation {
    Add = EQUATION_ADD,
    Subtract = EQUATION_SUBTRACT,
    ReverseSubtract = EQUATION_REVERSE_SUBTRACT,
    Min = EQUATION_MIN,
    Max = EQUATION_MAX,
});

/// How one colour of a target is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ColorBlend {
    /// The source's and the destination's, for colour and then for alpha.
    pub factors: [Factor; 4],
    /// For colour and for alpha.
    pub equations: [Equation; 2],
    /// `abi::KEEP_` flags.
    pub color_mask: u8,
}

impl ColorBlend {
    pub const OFF: Self = Self::adding([Factor::One, Factor::Zero, Factor::One, Factor::Zero]);

    const fn adding(factors: [Factor; 4]) -> Self {
        Self { factors, equations: [Equation::Add; 2], color_mask: 0 }
    }

    pub fn of_preset(blend: Blend) -> Self {
        use Factor::{DestinationColor, One, OneMinusSourceAlpha, SourceAlpha, Zero};
        match blend {
            Blend::Off | Blend::Custom => Self::OFF,
            Blend::Alpha => {
                Self::adding([SourceAlpha, OneMinusSourceAlpha, One, OneMinusSourceAlpha])
            }
            Blend::Premultiplied => {
                Self::adding([One, OneMinusSourceAlpha, One, OneMinusSourceAlpha])
            }
            Blend::Add => Self::adding([SourceAlpha, One, Zero, One]),
            Blend::Multiply => Self::adding([DestinationColor, Zero, Zero, One]),
        }
    }

    pub fn is_on(&self) -> bool {
        (self.factors, self.equations) != (Self::OFF.factors, Self::OFF.equations)
    }

    /// Whether an opaque source hides the destination.
    pub fn covers(&self) -> bool {
        self.equations[0] == Equation::Add
            && matches!(
                self.factors[..2],
                [Factor::One | Factor::SourceAlpha, Factor::Zero | Factor::OneMinusSourceAlpha]
            )
    }
}

/// They are apart from [`super::Raster`], which the planner copies and compares for each part that it draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RasterDetails {
    /// These count only with [`Blend::Custom`].
    pub colors: [ColorBlend; 4],
    /// For clockwise triangles, if they have a test of their own.
    pub back_stencil: Option<Stencil>,
    /// `abi::RASTER_` flags.
    pub flags: u8,
}

impl RasterDetails {
    pub const DEFAULT: Self = Self { colors: [ColorBlend::OFF; 4], back_stencil: None, flags: 0 };

    pub fn has(&self, flag: u32) -> bool {
        u32::from(self.flags) & flag != 0
    }

    /// Refuses what a device with these `abi::FEATURE_` flags cannot do.
    pub fn check(&self, features: u32) -> Result<()> {
        for color in &self.colors {
            ensure!(
                ![color.factors[1], color.factors[3]].contains(&Factor::SourceAlphaSaturated),
                InvalidValue,
                "KAKAN_FACTOR_SOURCE_ALPHA_SATURATED is only for the source"
            );
            if color.equations.iter().any(|each| matches!(each, Equation::Min | Equation::Max)) {
                require!(features, FEATURE_BLEND_MIN_MAX, "blending by the least or the greatest");
            }
            if *color != self.colors[0] {
                require!(features, FEATURE_BLEND_EACH_COLOR, "blending each colour in its own way");
            }
        }
        if self.has(abi::RASTER_DEPTH_CLAMP) {
            require!(features, FEATURE_DEPTH_CLAMP, "KAKAN_RASTER_DEPTH_CLAMP");
        }
        if self.has(abi::RASTER_WIREFRAME) {
            require!(features, FEATURE_WIREFRAME, "KAKAN_RASTER_WIREFRAME");
        }
        Ok(())
    }
}
