//! Textures, their pixels in the host's memory, and how they are sampled.

use serde::{Deserialize, Serialize};

use super::Capabilities;
use crate::{
    abi::{self, Rect},
    error::{Result, abi_enum, ensure},
};

/// Every format that takes pixels has this many bytes for each.
pub const PIXEL_BYTES: usize = 4;

/// On any device.
pub const MAX_TEXTURE_SIZE: u32 = 16_384;

abi_enum!(Format {
    Rgba8 = FORMAT_RGBA8,
    Rgba8Srgb = FORMAT_RGBA8_SRGB,
    Depth = FORMAT_DEPTH,
    Bgra8 = FORMAT_BGRA8,
    Bgra8Srgb = FORMAT_BGRA8_SRGB,
});

impl Format {
    pub fn is_bgra(self) -> bool {
        matches!(self, Self::Bgra8 | Self::Bgra8Srgb)
    }
}

abi_enum!(Filter {
    Linear = FILTER_LINEAR,
    Nearest = FILTER_NEAREST,
});

abi_enum!(Wrap {
    Clamp = WRAP_CLAMP,
    Repeat = WRAP_REPEAT,
    Mirror = WRAP_MIRROR,
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sampling {
    pub filter: Filter,
    pub wrap: [Wrap; 2],
}

impl std::fmt::Display for Sampling {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { filter, wrap: [u, v] } = self;
        f.write_str(&format!("{filter:?}, {u:?}, {v:?}").to_lowercase())
    }
}

/// `abi` imports nothing, so a snapshot holds a rectangle through this.
impl Serialize for Rect {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        (self.x, self.y, self.width, self.height).serialize(to)
    }
}

impl<'de> Deserialize<'de> for Rect {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Deserialize::deserialize(from).map(|(x, y, width, height)| Self { x, y, width, height })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextureShape {
    pub size: (u32, u32),
    pub format: Format,
    pub samples: u32,
    pub is_target: bool,
    /// How the host's GL code sees it. Only a GL backend cares.
    pub is_bottom_up: bool,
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

pub fn whole((width, height): (u32, u32)) -> Rect {
    Rect { x: 0, y: 0, width, height }
}

/// Checks that `area` lies inside something of `size`.
pub fn check_area(area: Rect, size: (u32, u32)) -> Result<()> {
    let Rect { x, y, width, height } = area;
    let fits = |start: i32, length: u32, room: u32| {
        start >= 0 && i64::from(start) + i64::from(length) <= room.into()
    };
    ensure!(
        fits(x, width, size.0) && fits(y, height, size.1),
        OutOfRange,
        "the area of {width}x{height} at {x}, {y} reaches outside {}x{}",
        size.0,
        size.1
    );
    Ok(())
}

impl TextureShape {
    pub fn check(&self) -> Result<()> {
        let (width, height) = self.size;
        ensure!(
            width.max(height) <= MAX_TEXTURE_SIZE,
            Limit,
            "the size {width}x{height} is over the limit of {MAX_TEXTURE_SIZE}"
        );
        ensure!(
            self.format != Format::Depth || self.is_target,
            InvalidValue,
            "a depth texture is always a target"
        );
        ensure!(width > 0 && height > 0, InvalidValue, "the size {width}x{height} has no pixels");
        ensure!(
            self.samples == 1 || self.is_target,
            InvalidValue,
            "samples is {}, but only a target can have several",
            self.samples
        );
        Ok(())
    }

    pub fn check_for(&self, device: &Capabilities) -> Result<()> {
        let is_srgb = self.format == Format::Rgba8Srgb;
        ensure!(
            !is_srgb || device.has(abi::FEATURE_SRGB),
            Unsupported,
            "format is sRGB, but this device lacks KAKAN_FEATURE_SRGB"
        );
        check_image(self.size, self.samples, device)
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

    /// Whether old GL would sample it as black.
    pub fn lacks_wrap(&self, sampling: Sampling, device: &Capabilities) -> bool {
        let is_npot = !(self.size.0.is_power_of_two() && self.size.1.is_power_of_two());
        is_npot && sampling.wrap != [Wrap::Clamp; 2] && !device.has(abi::FEATURE_NPOT_WRAP)
    }

    pub fn check_has_pixels(&self) -> Result<()> {
        ensure!(
            self.format != Format::Depth,
            InvalidValue,
            "a depth texture has no pixels to write or read"
        );
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.size.0 as usize * self.size.1 as usize * PIXEL_BYTES
    }
}

/// How the host lays out rows of pixels.
#[derive(Clone, Copy)]
pub struct Rows {
    length: usize,
    pitch: usize,
    count: usize,
}

impl Rows {
    /// `available` is the size of the host's buffer. Its last row needs no padding.
    pub fn new((width, height): (u32, u32), row_pitch: u32, available: usize) -> Result<Self> {
        let length = width as usize * PIXEL_BYTES;
        let pitch = if row_pitch == 0 { length } else { row_pitch as usize };
        ensure!(
            pitch >= length,
            InvalidValue,
            "row_pitch is {pitch}, but a row of {width} pixels has {length} bytes"
        );
        let needed =
            u64::from(height).checked_sub(1).map_or(0, |rows| rows * pitch as u64 + length as u64);
        ensure!(
            needed <= available as u64,
            OutOfRange,
            "pixels_size is {available}, but {width}x{height} pixels need {needed} bytes"
        );
        Ok(Self { length, pitch, count: if width == 0 { 0 } else { height as usize } })
    }

    /// The bytes from the first pixel to the last.
    pub fn span(&self) -> usize {
        self.count.checked_sub(1).map_or(0, |rows| rows * self.pitch + self.length)
    }

    pub fn pack(&self, padded: &[u8]) -> Result<Vec<u8>> {
        let mut packed = Vec::new();
        packed.try_reserve_exact(self.length * self.count)?;
        for row in 0..self.count {
            packed.extend_from_slice(&padded[row * self.pitch..][..self.length]);
        }
        Ok(packed)
    }

    pub fn unpack(&self, packed: &[u8], padded: &mut [u8]) {
        for row in 0..self.count {
            padded[row * self.pitch..][..self.length]
                .copy_from_slice(&packed[row * self.length..][..self.length]);
        }
    }
}

/// Copies the rows of `area` into a whole picture of `width`.
pub fn paste(picture: &mut [u8], width: u32, area: Rect, pixels: &[u8]) {
    let pitch = width as usize * PIXEL_BYTES;
    let rows =
        Rows { length: area.width as usize * PIXEL_BYTES, pitch, count: area.height as usize };
    rows.unpack(pixels, &mut picture[area.y as usize * pitch + area.x as usize * PIXEL_BYTES..]);
}
