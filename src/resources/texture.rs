//! What a texture is like, whatever the device.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Capabilities, Format, check_area, require};
use crate::{
    abi::{self, Rect},
    error::{Result, abi_enum, ensure, error},
    pixels::{Grey, Layout, MAX_LAYERS, MAX_TEXTURE_SIZE},
    shader::{IMAGE_FORMATS, SamplerShape},
};

const MAX_TEXTURE_BYTES: u64 = 2 << 30;

abi_enum!(TextureKind {
    Flat = TEXTURE_KIND_2D,
    Cube = TEXTURE_KIND_CUBE,
    Array = TEXTURE_KIND_ARRAY,
    Volume = TEXTURE_KIND_3D,
});

impl TextureKind {
    /// The kind that a sampler or an image of this shape takes.
    pub fn of(shape: SamplerShape) -> Self {
        match shape {
            SamplerShape::Flat => Self::Flat,
            SamplerShape::Cube => Self::Cube,
            SamplerShape::Array => Self::Array,
            SamplerShape::Volume => Self::Volume,
        }
    }
}

impl fmt::Display for TextureKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Flat => "a 2D texture",
            Self::Cube => "a cube",
            Self::Array => "an array",
            Self::Volume => "a 3D texture",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextureShape {
    pub size: (u32, u32),
    pub format: Format,
    pub kind: TextureKind,
    pub layers: u32,
    pub mips: u32,
    pub samples: u32,
    pub is_target: bool,
    /// Whether kakan generates all the mips from the first, whenever that changes.
    pub generates_mips: bool,
    /// Whether the host's GL code sees the bottom row first. Only a GL backend cares.
    pub is_bottom_up: bool,
    /// Set if its one channel is sampled as red, green and blue alike.
    #[serde(default)]
    pub grey: Option<Grey>,
    /// Whether its file says that its colours are multiplied by its alpha.
    #[serde(default)]
    pub is_premultiplied: bool,
    /// Whether it is RGBA8 of sRGB colours, which the built-in shaders that ask for it get decoded before they are
    /// filtered. Every other shader gets them as they are stored.
    #[serde(default)]
    pub has_srgb_view: bool,
    /// Whether its depth, stencil and separate samples last only for a frame.
    #[serde(default)]
    pub is_transient: bool,
    /// Whether compute shaders can write it. It is then a target too.
    #[serde(default)]
    pub is_storage: bool,
}

/// One picture of a texture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Level {
    pub mip: u32,
    pub layer: u32,
}

/// A texture or image that stays the host's.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Native {
    pub handle: u64,
    pub vulkan_layout: u32,
    /// The `Capabilities::number` of the device that has it.
    pub device: u32,
}

pub fn check_image((width, height): (u32, u32), samples: u32, device: &Capabilities) -> Result<()> {
    ensure!(
        samples.is_power_of_two(),
        InvalidValue,
        "samples is {samples}, which is no power of two"
    );
    let most = device.max_samples;
    ensure!(
        samples <= most,
        Unsupported,
        "samples is {samples}, but this device's max_samples is {most}"
    );
    let most = device.max_texture_size;
    ensure!(
        width.max(height) <= most,
        Limit,
        "the size {width}x{height} is over this device's limit of {most}"
    );
    Ok(())
}

fn can_be_grey(format: Format) -> bool {
    format.channels() == 1 && !format.is_compressed() && !format.is_integer()
}

/// Each picture of a layout, in the order of its bytes.
pub fn levels(layout: Layout) -> impl Iterator<Item = Level> {
    (0..layout.mips)
        .flat_map(move |mip| (0..layout.mip_layers(mip)).map(move |layer| Level { mip, layer }))
}

impl TextureShape {
    /// One picture, to be sampled.
    pub const fn flat(size: (u32, u32), format: Format) -> Self {
        Self {
            size,
            format,
            kind: TextureKind::Flat,
            layers: 1,
            mips: 1,
            samples: 1,
            is_target: false,
            generates_mips: false,
            is_bottom_up: false,
            grey: None,
            is_premultiplied: false,
            has_srgb_view: false,
            is_transient: false,
            is_storage: false,
        }
    }

    /// The same shape in another format. A grey texture stays grey as long as it has one channel.
    pub fn in_format(&self, format: Format) -> Self {
        let grey = self.grey.filter(|_| can_be_grey(format));
        Self { format, grey, ..*self }
    }

    pub fn layout(&self) -> Layout {
        let Self { format, size, layers, mips, .. } = *self;
        Layout { format, size, layers, mips, is_volume: self.kind == TextureKind::Volume }
    }

    /// The pictures that are not generated.
    pub fn given(&self) -> Layout {
        Layout { mips: if self.generates_mips { 1 } else { self.mips }, ..self.layout() }
    }

    /// The size of the pictures that are not generated. A layout has at least one pixel, but the picture of a
    /// minimised window has none.
    pub fn given_bytes(&self) -> u64 {
        if self.is_one_picture() { self.format.bytes(self.size) } else { self.given().bytes() }
    }

    pub fn is_one_picture(&self) -> bool {
        self.kind == TextureKind::Flat && self.mips == 1
    }

    /// Whether a device clears the texture when it creates it. Any other texture is written at once.
    pub fn starts_clear(&self) -> bool {
        self.is_target && (self.is_one_picture() || self.format.is_depth())
    }

    pub fn is_power_of_two(&self) -> bool {
        self.size.0.is_power_of_two() && self.size.1.is_power_of_two()
    }

    pub fn check(&self) -> Result<()> {
        let Self { size: (width, height), format, kind, layers, mips, samples, .. } = *self;
        ensure!(width > 0 && height > 0, InvalidValue, "the size {width}x{height} has no pixels");
        ensure!(
            width.max(height) <= MAX_TEXTURE_SIZE,
            Limit,
            "the size {width}x{height} is over the limit of {MAX_TEXTURE_SIZE}"
        );
        ensure!(layers <= MAX_LAYERS, Limit, "layers is {layers}, over the limit of {MAX_LAYERS}");
        let (fits, wanted) = match kind {
            TextureKind::Flat => (layers == 1, "a 2D texture has one"),
            TextureKind::Cube => (layers == 6, "a cube has six"),
            TextureKind::Array => (layers > 0, "an array has at least one"),
            TextureKind::Volume => (layers > 0, "a 3D texture has at least one"),
        };
        ensure!(fits, InvalidValue, "layers is {layers}, but {wanted}");
        ensure!(
            kind != TextureKind::Cube || width == height,
            InvalidValue,
            "the size {width}x{height} of a cube is not square"
        );
        ensure!(
            kind != TextureKind::Volume || !format.is_depth(),
            InvalidValue,
            "format is {format}, which no 3D texture can have"
        );
        let full_mips = self.layout().full_mips();
        let most = if format.is_depth() { 1 } else { full_mips };
        ensure!(
            (1..=most).contains(&mips) && (!self.generates_mips || mips == full_mips),
            InvalidValue,
            "mips is {mips}, but {width}x{height} of {format} can have {most}"
        );
        let bytes = self.layout().bytes();
        ensure!(bytes <= MAX_TEXTURE_BYTES, Limit, "its {bytes} bytes are over the limit of 2 GiB");
        ensure!(
            !format.is_depth() || self.is_target,
            InvalidValue,
            "a depth texture is always a target"
        );
        ensure!(
            samples == 1 || (self.is_target && self.is_one_picture()),
            InvalidValue,
            "samples is {samples}, but only a 2D target without mips can have several"
        );
        ensure!(
            !self.is_bottom_up || (self.is_one_picture() && !format.is_compressed()),
            InvalidValue,
            "KAKAN_TEXTURE_BOTTOM_UP is only for an uncompressed 2D texture without mips"
        );
        ensure!(
            self.grey.is_none() || (can_be_grey(format) && !self.is_target),
            InvalidValue,
            "this texture of {format} cannot be grey"
        );
        ensure!(
            !format.is_compressed() || !(self.is_target || self.generates_mips),
            InvalidValue,
            "format is {format}, which can be no target and have no mips generated"
        );
        ensure!(
            !self.is_storage || (self.is_target && samples == 1 && !self.is_bottom_up),
            InvalidValue,
            "KAKAN_TEXTURE_STORAGE is only for a texture of one sample whose top row comes first"
        );
        ensure!(
            !self.is_storage || IMAGE_FORMATS.iter().any(|each| each.1 == format),
            Unsupported,
            "format is {format}, which compute shaders cannot write on every device"
        );
        ensure!(
            !format.is_integer() || (samples == 1 && !self.generates_mips),
            InvalidValue,
            "format is {format}, whose numbers cannot be averaged, so it has one sample and no mips generated"
        );
        Ok(())
    }

    fn check_kind(&self, device: &Capabilities) -> Result<()> {
        let Self { size: (width, height), format, kind, layers, .. } = *self;
        if kind == TextureKind::Volume {
            require!(device.features, FEATURE_VOLUME_TEXTURES, kind);
            let most = device.max_volume_size;
            ensure!(
                width.max(height).max(layers) <= most,
                Limit,
                "the size {width}x{height}x{layers} is over this device's max_volume_size of {most}"
            );
            return Ok(());
        }
        ensure!(
            kind == TextureKind::Flat
                || (kind == TextureKind::Cube && !format.is_depth())
                || device.has(abi::FEATURE_ARRAYS),
            Unsupported,
            "an array, or a cube of depth, needs KAKAN_FEATURE_ARRAYS, which this device lacks"
        );
        let most = device.max_layers.max(6);
        ensure!(layers <= most, Limit, "layers is {layers}, over this device's limit of {most}");
        Ok(())
    }

    /// The shape in which `device` holds it: in the nearest format that it has, with the mips that
    /// it can sample.
    pub fn stored_on(&self, device: &Capabilities) -> Result<Self> {
        let format = self.format;
        check_image(self.size, self.samples, device)?;
        if self.is_storage {
            require!(device.features, FEATURE_COMPUTE, "KAKAN_TEXTURE_STORAGE");
        }
        self.check_kind(device)?;
        if format.is_integer() {
            require!(device.features, FEATURE_INTEGER_TEXTURES, format);
        }
        let mips = match self.mips {
            _ if !self.is_power_of_two() && !device.has(abi::FEATURE_NPOT_WRAP) => 1,
            2.. if device.needs_all_mips => self.layout().full_mips(),
            mips => mips,
        };
        let formats = &device.formats;
        let stored = match self.is_target {
            true => Some(format).filter(|&format| {
                formats.drawn.has(format) && (!self.generates_mips || formats.halved.has(format))
            }),
            false if self.grey.is_some() => formats.format_for_grey(format),
            false => {
                let fits_kind =
                    self.kind != TextureKind::Volume || formats.compressed_volumes.has(format);
                formats.sampled_format(format, mips <= self.mips && fits_kind)
            }
        };
        let lacking = if self.is_target { "draw into" } else { "sample" };
        let format = stored.ok_or_else(|| {
            error!(Unsupported, "format is {format}, which this device cannot {lacking}")
        })?;
        let has_srgb_view = self.has_srgb_view
            && device.has_srgb_views
            && format == Format::Rgba8
            && !self.is_target;
        Ok(Self { format, mips, grey: None, has_srgb_view, ..*self })
    }

    /// Gives the picture's size.
    pub fn check_level(&self, Level { mip, layer }: Level) -> Result<(u32, u32)> {
        let mips = self.mips;
        let layers = self.layout().mip_layers(if mip < mips { mip } else { 0 });
        ensure!(
            mip < mips && layer < layers,
            OutOfRange,
            "it has {mips} mips and {layers} layers, so no mip {mip} of layer {layer}"
        );
        Ok(self.layout().mip_size(mip))
    }

    pub fn check_is_writable(&self) -> Result<()> {
        ensure!(
            self.samples == 1,
            InvalidValue,
            "a texture of {} samples takes no pixels",
            self.samples
        );
        ensure!(!self.format.is_bgra(), InvalidValue, "a BGRA texture takes no pixels");
        self.check_has_pixels()
    }

    /// Gives how many bytes the area takes.
    pub fn check_write(&self, level: Level, area: Rect) -> Result<usize> {
        self.check_is_writable()?;
        let size = self.check_level(level)?;
        let (across, down) = self.format.block_size();
        check_area(area, size)?;
        ensure!(level.mip < self.given().mips, InvalidValue, "mip {} is generated", level.mip);
        let is_aligned = |start: i32, length: u32, end: u32, side: u32| {
            (start as u32).is_multiple_of(side)
                && (length.is_multiple_of(side) || start as u32 + length == end)
        };
        let Rect { x, y, width, height } = area;
        ensure!(
            is_aligned(x, width, size.0, across) && is_aligned(y, height, size.1, down),
            InvalidValue,
            "the area of {width}x{height} at {x}, {y} cuts through blocks of {across}x{down}"
        );
        Ok(self.format.bytes((width, height)) as usize)
    }

    pub fn check_has_pixels(&self) -> Result<()> {
        ensure!(
            !self.format.is_depth(),
            InvalidValue,
            "a depth texture has no pixels to write or read"
        );
        Ok(())
    }
}
