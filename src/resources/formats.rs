//! The formats that a device has, and the fallbacks for those that it lacks.

use super::Format;
use crate::abi;
pub use crate::pixels::FormatSet;

#[derive(Clone, Copy, Debug, Default)]
pub struct Formats {
    pub sampled: FormatSet,
    /// Sampled with linear filtering.
    pub filtered: FormatSet,
    /// Drawn into, and read back.
    pub drawn: FormatSet,
    pub blended: FormatSet,
    /// The formats whose mips the device can generate.
    pub halved: FormatSet,
    /// The compressed formats that a 3D texture can have.
    pub compressed_volumes: FormatSet,
}

/// The formats that hold the same values, the smallest first.
fn fallbacks(format: Format) -> &'static [Format] {
    use Format::*;
    match format {
        R8 | Rg8 => &[Rgba8],
        Bc4 => &[R8, Rgba8],
        Bc5 => &[Rg8, Rgba8],
        Bc4Signed | R8Signed => &[R8Signed, R16f, Rgba16f, Rgba32f],
        Bc5Signed | Rg8Signed => &[Rg8Signed, Rg16f, Rgba16f, Rgba32f],
        R16 | R32f => &[R32f, Rgba32f],
        R16f | Rg16f | Rgba16f => &[Rgba16f, Rgba32f],
        Rg32f => &[Rgba32f],
        Rg11b10f | Rgb9e5 | Rgb10a2 | Bc6h | Bc6hSigned => &[Rgba16f, Rgba32f],
        // A device with no floats still draws these two, in 8 bits.
        EacR11 => &[R16, R16f, Rgba16f, Rgba32f, Rgba8],
        EacRg11 => &[Rg16f, Rgba16f, Rgba32f, Rgba8],
        EacR11Signed => &[R16f, Rgba16f, Rgba32f],
        EacRg11Signed => &[Rg16f, Rgba16f, Rgba32f],
        _ if format.is_compressed() && format.is_srgb() => &[Rgba8Srgb],
        _ if format.is_compressed() => &[Rgba8],
        _ => &[],
    }
}

impl Formats {
    /// The format in which to hold a texture that is only sampled, preferring one that can be filtered.
    pub fn sampled_format(&self, format: Format, may_be_compressed: bool) -> Option<Format> {
        let all = [format].into_iter().chain(fallbacks(format).iter().copied());
        let mut usable = all
            .filter(|&each| self.sampled.has(each) && (may_be_compressed || !each.is_compressed()));
        usable.clone().find(|&each| self.filtered.has(each)).or_else(|| usable.next())
    }

    /// The `abi::SUPPORT_` flags of a format.
    pub fn support(&self, format: Format) -> u32 {
        let held = self.sampled_format(format, true).filter(|_| !format.is_bgra());
        let flags = [
            (abi::SUPPORT_SAMPLED, held.is_some()),
            (abi::SUPPORT_NATIVE, self.sampled.has(format)),
            (abi::SUPPORT_FILTERED, held.is_some_and(|held| self.filtered.has(held))),
            (abi::SUPPORT_TARGET, self.drawn.has(format)),
            (abi::SUPPORT_BLENDED, self.blended.has(format) && !format.is_depth()),
        ];
        flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0).sum()
    }

    /// The format of four channels in which to hold a grey texture. A device with no floats still
    /// draws it, in 8 bits.
    pub fn format_for_grey(&self, format: Format) -> Option<Format> {
        let exact = if format == Format::R16f { Format::Rgba16f } else { Format::Rgba32f };
        let bytes = (format == Format::R16).then_some(Format::Rgba8);
        self.sampled_format(exact, false).or(bytes)
    }
}
