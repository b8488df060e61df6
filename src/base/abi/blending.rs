//! Blending by any factors and equations.

pub const FACTOR_ZERO: u32 = 0;
pub const FACTOR_ONE: u32 = 1;
/// The source is what the shader writes.
pub const FACTOR_SOURCE_COLOR: u32 = 2;
pub const FACTOR_ONE_MINUS_SOURCE_COLOR: u32 = 3;
pub const FACTOR_SOURCE_ALPHA: u32 = 4;
pub const FACTOR_ONE_MINUS_SOURCE_ALPHA: u32 = 5;
/// The destination is what the target holds.
pub const FACTOR_DESTINATION_COLOR: u32 = 6;
pub const FACTOR_ONE_MINUS_DESTINATION_COLOR: u32 = 7;
pub const FACTOR_DESTINATION_ALPHA: u32 = 8;
pub const FACTOR_ONE_MINUS_DESTINATION_ALPHA: u32 = 9;
/// The `constant` of `kakan_blending`. For its alpha alone, give it that four times.
pub const FACTOR_CONSTANT: u32 = 10;
pub const FACTOR_ONE_MINUS_CONSTANT: u32 = 11;
/// The lesser of the source's alpha and 1 - the destination's; for alpha, 1. Only the source can have it.
pub const FACTOR_SOURCE_ALPHA_SATURATED: u32 = 12;

/// source + destination, each times its factor.
pub const EQUATION_ADD: u32 = 0;
/// source - destination, each times its factor.
pub const EQUATION_SUBTRACT: u32 = 1;
/// destination - source, each times its factor.
pub const EQUATION_REVERSE_SUBTRACT: u32 = 2;
/// These two take no factors, and need `KAKAN_FEATURE_BLEND_MIN_MAX`.
pub const EQUATION_MIN: u32 = 3;
pub const EQUATION_MAX: u32 = 4;

/// How one colour of a target is blended. Set all four factors, since with zeros it writes zero. A source of
/// `KAKAN_FACTOR_ONE` and a destination of `KAKAN_FACTOR_ZERO` leave it unblended.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct ColorBlending {
    /// For red, green and blue: a `KAKAN_FACTOR_` value.
    pub source: u32,
    /// A `KAKAN_FACTOR_` value.
    pub destination: u32,
    /// A `KAKAN_EQUATION_` value.
    pub equation: u32,
    /// For alpha: a `KAKAN_FACTOR_` value.
    pub source_alpha: u32,
    /// A `KAKAN_FACTOR_` value.
    pub destination_alpha: u32,
    /// A `KAKAN_EQUATION_` value.
    pub alpha_equation: u32,
    /// `KAKAN_KEEP_` flags, which add to the state's.
    pub color_mask: u32,
}

/// Blending that none of the presets gives.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Blending {
    /// With 0 or 1, the first of `colors` is for every colour of the target. With more, each has its own,
    /// the rest are not blended, and the device needs `KAKAN_FEATURE_BLEND_EACH_COLOR` if they differ.
    pub color_count: u32,
    pub colors: [ColorBlending; 4],
    /// Red, green, blue and alpha, each from 0 to 1. A new value compiles nothing.
    pub constant: [f32; 4],
}
