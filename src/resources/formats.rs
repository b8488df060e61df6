//! The formats that a device has, and the fallbacks for those that it lacks.

use super::Format;

#[derive(Clone, Copy, Debug, Default)]
pub struct FormatSet(pub u64);

impl FormatSet {
    pub fn of(has: impl Fn(Format) -> bool) -> Self {
        let formats = Format::ALL.into_iter().filter(|&format| has(format));
        Self(formats.fold(0, |bits, format| bits | 1 << format as u8))
    }

    pub fn has(self, format: Format) -> bool {
        self.0 >> format as u8 & 1 == 1
    }
}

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
}

/// The formats that hold the same values, the smallest first.
fn fallbacks(format: Format) -> &'static [Format] {
    use Format::*;
    match format {
        Bc1 | Bc2 | Bc3 | Bc7 | R8 | Rg8 => &[Rgba8],
        Bc1Srgb | Bc2Srgb | Bc3Srgb | Bc7Srgb => &[Rgba8Srgb],
        Bc4 => &[R8, Rgba8],
        Bc5 => &[Rg8, Rgba8],
        Bc4Signed | R8Signed => &[R8Signed, R16f, Rgba16f, Rgba32f],
        Bc5Signed | Rg8Signed => &[Rg8Signed, Rg16f, Rgba16f, Rgba32f],
        R16 | R32f => &[R32f, Rgba32f],
        R16f | Rg16f | Rgba16f => &[Rgba16f, Rgba32f],
        Rg32f => &[Rgba32f],
        Rgba8 | Rgba8Srgb | Bgra8 | Bgra8Srgb | Depth | DepthStencil | Rgba32f => &[],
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

    /// The format of four channels in which to hold a grey texture. A device with no floats still
    /// draws it, in 8 bits.
    pub fn format_for_grey(&self, format: Format) -> Option<Format> {
        let exact = if format == Format::R16f { Format::Rgba16f } else { Format::Rgba32f };
        let bytes = (format == Format::R16).then_some(Format::Rgba8);
        self.sampled_format(exact, false).or(bytes)
    }
}
