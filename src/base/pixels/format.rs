//! The formats of pixels, and how many bytes they take.

use std::fmt;

use crate::error::abi_enum;

macro_rules! formats {
    ($($variant:ident = $constant:ident,)*) => {
        abi_enum!(Format { $($variant = $constant,)* });

        impl Format {
            /// Every format, in the order of their values.
            pub const ALL: [Self; [$(Self::$variant),*].len()] = [$(Self::$variant),*];
        }

        impl fmt::Display for Format {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.pad(match self {
                    $(Self::$variant => concat!("KAKAN_", stringify!($constant)),)*
                })
            }
        }
    };
}

formats! {
    Rgba8 = FORMAT_RGBA8,
    Rgba8Srgb = FORMAT_RGBA8_SRGB,
    Depth = FORMAT_DEPTH,
    Bgra8 = FORMAT_BGRA8,
    Bgra8Srgb = FORMAT_BGRA8_SRGB,
    DepthStencil = FORMAT_DEPTH_STENCIL,
    R8 = FORMAT_R8,
    Rg8 = FORMAT_RG8,
    R16 = FORMAT_R16,
    R8Signed = FORMAT_R8_SIGNED,
    Rg8Signed = FORMAT_RG8_SIGNED,
    R16f = FORMAT_R16F,
    Rg16f = FORMAT_RG16F,
    Rgba16f = FORMAT_RGBA16F,
    R32f = FORMAT_R32F,
    Rg32f = FORMAT_RG32F,
    Rgba32f = FORMAT_RGBA32F,
    Bc1 = FORMAT_BC1,
    Bc1Srgb = FORMAT_BC1_SRGB,
    Bc2 = FORMAT_BC2,
    Bc2Srgb = FORMAT_BC2_SRGB,
    Bc3 = FORMAT_BC3,
    Bc3Srgb = FORMAT_BC3_SRGB,
    Bc4 = FORMAT_BC4,
    Bc4Signed = FORMAT_BC4_SIGNED,
    Bc5 = FORMAT_BC5,
    Bc5Signed = FORMAT_BC5_SIGNED,
    Bc7 = FORMAT_BC7,
    Bc7Srgb = FORMAT_BC7_SRGB,
}

use Format::*;

/// Each linear format that has an sRGB counterpart, and that counterpart.
const SRGB_PAIRS: [(Format, Format); 6] = [
    (Rgba8, Rgba8Srgb),
    (Bgra8, Bgra8Srgb),
    (Bc1, Bc1Srgb),
    (Bc2, Bc2Srgb),
    (Bc3, Bc3Srgb),
    (Bc7, Bc7Srgb),
];

impl Format {
    pub fn is_depth(self) -> bool {
        matches!(self, Depth | DepthStencil)
    }

    pub fn is_bgra(self) -> bool {
        matches!(self, Bgra8 | Bgra8Srgb)
    }

    /// The RGBA counterpart of a BGRA format. Any other format is returned as it is.
    pub fn to_rgba_order(self) -> Self {
        match self {
            Bgra8 => Rgba8,
            Bgra8Srgb => Rgba8Srgb,
            format => format,
        }
    }

    pub fn is_srgb(self) -> bool {
        SRGB_PAIRS.iter().any(|pair| pair.1 == self)
    }

    /// Whether the format is SNORM: integers that stand for -1 to 1. Floats do not count.
    pub fn is_signed(self) -> bool {
        matches!(self, R8Signed | Rg8Signed | Bc4Signed | Bc5Signed)
    }

    pub fn is_float(self) -> bool {
        matches!(self, R16f | Rg16f | Rgba16f | R32f | Rg32f | Rgba32f)
    }

    pub fn is_compressed(self) -> bool {
        matches!(self.with_srgb(false), Bc1 | Bc2 | Bc3 | Bc4 | Bc4Signed | Bc5 | Bc5Signed | Bc7)
    }

    /// 1, 2 or 4. Stencil is not counted.
    pub fn channels(self) -> usize {
        match self {
            Depth | DepthStencil | R8 | R16 | R8Signed | R16f | R32f | Bc4 | Bc4Signed => 1,
            Rg8 | Rg8Signed | Rg16f | Rg32f | Bc5 | Bc5Signed => 2,
            Rgba8 | Rgba8Srgb | Bgra8 | Bgra8Srgb | Rgba16f | Rgba32f => 4,
            Bc1 | Bc1Srgb | Bc2 | Bc2Srgb | Bc3 | Bc3Srgb | Bc7 | Bc7Srgb => 4,
        }
    }

    /// The width and height of a block, in pixels. The block of an uncompressed format is one pixel.
    pub fn block_side(self) -> u32 {
        if self.is_compressed() { 4 } else { 1 }
    }

    pub fn block_bytes(self) -> usize {
        match self {
            R8 | R8Signed => 1,
            Rg8 | Rg8Signed | R16 | R16f => 2,
            Rgba8 | Rgba8Srgb | Bgra8 | Bgra8Srgb | Depth | DepthStencil | Rg16f | R32f => 4,
            Rgba16f | Rg32f | Bc1 | Bc1Srgb | Bc4 | Bc4Signed => 8,
            Rgba32f | Bc2 | Bc2Srgb | Bc3 | Bc3Srgb | Bc5 | Bc5Signed | Bc7 | Bc7Srgb => 16,
        }
    }

    /// The bytes in one row of blocks.
    pub fn row_bytes(self, width: u32) -> usize {
        (width.div_ceil(self.block_side()) as usize).saturating_mul(self.block_bytes())
    }

    /// How many rows of blocks there are.
    pub fn rows(self, height: u32) -> usize {
        height.div_ceil(self.block_side()) as usize
    }

    /// The bytes in one picture. The result saturates, so any size may be given.
    pub fn bytes(self, (width, height): (u32, u32)) -> u64 {
        let blocks = |pixels: u32| u64::from(pixels.div_ceil(self.block_side()));
        (blocks(width) * blocks(height)).saturating_mul(self.block_bytes() as u64)
    }

    /// The sRGB or linear counterpart with the same bytes, or this format if it has none.
    pub fn with_srgb(self, is_srgb: bool) -> Self {
        let pair = SRGB_PAIRS.iter().find(|pair| pair.0 == self || pair.1 == self);
        pair.map_or(self, |&(linear, srgb)| if is_srgb { srgb } else { linear })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_say_what_formats_are() {
        assert_eq!(Bc4Signed.to_string(), "KAKAN_FORMAT_BC4_SIGNED");
        for (value, format) in (0..).zip(Format::ALL) {
            assert_eq!(Format::from_abi(value, "format"), Ok(format));
            let name = format.to_string();
            assert_eq!(format.is_srgb(), name.ends_with("_SRGB"), "{name}");
            assert_eq!(format.is_signed(), name.ends_with("_SIGNED"), "{name}");
            assert_eq!(format.is_float(), name.ends_with('F'), "{name}");
            assert_eq!(format.is_compressed(), name.contains("_BC"), "{name}");
            assert_eq!(format.with_srgb(false).to_string(), name.trim_end_matches("_SRGB"));
        }
        assert_eq!([Bc7, Bc4].map(|format| format.with_srgb(true)), [Bc7Srgb, Bc4]);
    }

    #[test]
    fn sizes_round_up_to_blocks_and_saturate() {
        assert_eq!((Bc1.row_bytes(129), Bc1.rows(66), Bc1.bytes((129, 66))), (264, 17, 4488));
        assert_eq!((Bc5.bytes((1, 1)), Rg16f.bytes((3, 5))), (16, 60));
        assert_eq!(Rgba32f.bytes((u32::MAX, u32::MAX)), u64::MAX);
    }
}
