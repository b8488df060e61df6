//! How textures are sampled.

use serde::{Deserialize, Serialize};

use super::{Capabilities, DepthTest, Format, TextureKind, TextureShape};
use crate::{
    abi,
    error::{Result, abi_enum, ensure},
    shader::{Numbers, SamplerType},
};

pub const MAX_ANISOTROPY: u32 = 16;

abi_enum!(Filter {
    Linear = FILTER_LINEAR,
    Nearest = FILTER_NEAREST,
});

abi_enum!(MipFilter {
    Linear = MIP_FILTER_LINEAR,
    Nearest = MIP_FILTER_NEAREST,
    Off = MIP_FILTER_OFF,
});

abi_enum!(Wrap {
    Clamp = WRAP_CLAMP,
    Repeat = WRAP_REPEAT,
    Mirror = WRAP_MIRROR,
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sampling {
    pub filter: Filter,
    pub mip_filter: MipFilter,
    pub wrap: [Wrap; 2],
    /// Through the slices of a volume.
    #[serde(default = "clamp")]
    pub wrap_w: Wrap,
    pub anisotropy: u8,
    pub compare: Option<DepthTest>,
    /// Whether a texture that `has_srgb_view` gives its values as they are stored. Only a plan's samplings say so.
    #[serde(skip)]
    pub skips_decoding: bool,
}

fn clamp() -> Wrap {
    Wrap::Clamp
}

impl std::fmt::Display for Sampling {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { filter, mip_filter, wrap: [u, v], anisotropy, .. } = self;
        let text =
            format!("{filter:?}, mips {mip_filter:?}, {u:?}, {v:?}, anisotropy {anisotropy}");
        f.write_str(&text.to_lowercase())?;
        match self.wrap_w {
            Wrap::Clamp => Ok(()),
            Wrap::Repeat => f.write_str(", slices repeat"),
            Wrap::Mirror => f.write_str(", slices mirror"),
        }
    }
}

/// What a sampler must read from this format, and a shader write to it.
pub fn numbers_of(format: Format) -> Numbers {
    match format {
        Format::R32Int => Numbers::Signed,
        _ if format.is_integer() => Numbers::Unsigned,
        _ => Numbers::Float,
    }
}

impl Sampling {
    /// Samples only the first mip, clamped to the edge.
    pub const fn plain(filter: Filter) -> Self {
        Self {
            filter,
            mip_filter: MipFilter::Off,
            wrap: [Wrap::Clamp; 2],
            wrap_w: Wrap::Clamp,
            anisotropy: 1,
            compare: None,
            skips_decoding: false,
        }
    }

    /// Adjusts and checks the sampling, for a sampler of this type on a texture that `device` holds as
    /// `shape`.
    #[inline(always)]
    pub fn fitted(
        mut self,
        sampler: SamplerType,
        shape: &TextureShape,
        device: &Capabilities,
    ) -> Result<Self> {
        // Every device can sample and filter the commonest kind of picture.
        let is_plain = (sampler, shape.kind) == (SamplerType::Flat, TextureKind::Flat)
            && shape.format == Format::Rgba8;
        if shape.mips == 1 {
            self.mip_filter = MipFilter::Off;
        }
        if is_plain {
            self.compare = None;
            self.wrap_w = Wrap::Clamp;
        } else {
            self = self.fitted_to_format(sampler, shape, device)?;
        }
        self.skips_decoding = shape.has_srgb_view;
        let has_use = self.filter == Filter::Linear && self.mip_filter != MipFilter::Off;
        self.anisotropy =
            self.anisotropy.clamp(1, if has_use { device.max_anisotropy as u8 } else { 1 });
        // Old GL would sample such a texture as black.
        ensure!(
            shape.is_power_of_two()
                || self.wrap == [Wrap::Clamp; 2]
                || device.has(abi::FEATURE_NPOT_WRAP),
            Unsupported,
            "it wraps a texture whose sides are not powers of two, but this device lacks KAKAN_FEATURE_NPOT_WRAP"
        );
        Ok(self)
    }

    #[inline(never)]
    fn fitted_to_format(
        mut self,
        sampler: SamplerType,
        shape: &TextureShape,
        device: &Capabilities,
    ) -> Result<Self> {
        let format = shape.format;
        let is_shadow = sampler.is_shadow();
        let kind = TextureKind::of(sampler.shape());
        ensure!(
            kind == shape.kind
                && sampler.numbers() == numbers_of(format)
                && (!is_shadow || format.is_depth()),
            UniformType,
            "it is a {sampler}, but is given {} of {format}",
            shape.kind
        );
        ensure!(
            device.formats.sampled.has(format),
            Unsupported,
            "this device cannot sample {format}"
        );
        self.compare = is_shadow.then(|| self.compare.unwrap_or(DepthTest::LessEqual));
        if kind == TextureKind::Cube {
            self.wrap = [Wrap::Clamp; 2];
        }
        if kind != TextureKind::Volume {
            self.wrap_w = Wrap::Clamp;
        }
        // Whole numbers are never averaged, whatever the sampler says.
        if format.is_integer() {
            self.filter = Filter::Nearest;
            if self.mip_filter == MipFilter::Linear {
                self.mip_filter = MipFilter::Nearest;
            }
        }
        // Depths themselves are never averaged; the outcomes of comparing them are, where that can be.
        if format.is_depth() && !(is_shadow && device.formats.filtered.has(format)) {
            self.filter = Filter::Nearest;
        }
        let is_filtered = self.filter == Filter::Linear || self.mip_filter == MipFilter::Linear;
        ensure!(
            !is_filtered || device.formats.filtered.has(format),
            Unsupported,
            "this device cannot filter {format}; sample it by the nearest"
        );
        Ok(self)
    }
}
