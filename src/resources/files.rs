//! Image files as textures, and back.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Capabilities, Payload, TextureShape, levels};
use crate::{
    abi,
    bytes::Bytes,
    error::{Result, ensure, error},
    fallible::try_with_capacity,
    os::file,
    pixels::{Format, FormatSet, convert, encode::encode, full_mips},
    png_writer,
};

/// The limit of an image file: 1 GiB of pixels, and its headers.
pub const MAX_FILE_BYTES: u64 = (1 << 30) + (1 << 20);

/// The pixels of all of a texture's mips and layers, except the mips that are generated.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pictures {
    pub shape: TextureShape,
    pub pixels: Bytes,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Path(PathBuf),
    Data(Bytes),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ImageFile {
    pub input: Input,
    /// `abi::TEXTURE_` flags.
    pub flags: u32,
}

#[cfg(feature = "images")]
mod codec {
    use super::Pictures;
    use crate::{
        abi,
        error::Result,
        fallible::try_to_vec,
        image::{self, Image, Options},
        pixels::FormatSet,
        resources::{TextureKind, TextureShape},
    };

    pub fn decode(file: &[u8], flags: u32, basis_targets: FormatSet) -> Result<Pictures> {
        let options = Options {
            wants_heights: false,
            keeps_packed: flags & abi::TEXTURE_KEEP_PACKED != 0,
            basis_targets,
            needs_mips: flags & abi::TEXTURE_GENERATE_MIPS != 0,
        };
        image::decode(file, options).map(pictures)
    }

    pub fn decode_heights(file: &[u8]) -> Result<Pictures> {
        image::decode(file, Options { wants_heights: true, ..Options::default() }).map(pictures)
    }

    fn pictures(
        Image { layout, is_cube, is_array, grey, is_premultiplied, bytes }: Image,
    ) -> Pictures {
        let kind = match (is_cube, is_array) {
            _ if layout.is_volume => TextureKind::Volume,
            (true, _) => TextureKind::Cube,
            (_, true) => TextureKind::Array,
            _ => TextureKind::Flat,
        };
        let shape = TextureShape {
            kind,
            layers: layout.layers,
            mips: layout.mips,
            grey,
            is_premultiplied,
            has_srgb_view: false,
            is_transient: false,
            ..TextureShape::flat(layout.size, layout.format)
        };
        Pictures { shape, pixels: bytes.into() }
    }

    pub use crate::image::{decoded_bytes, resize};

    pub fn to_dds(Pictures { shape, pixels }: &Pictures) -> Result<Vec<u8>> {
        image::to_dds(&Image {
            layout: shape.layout(),
            is_cube: shape.kind == TextureKind::Cube,
            is_array: shape.kind == TextureKind::Array,
            grey: shape.grey,
            is_premultiplied: shape.is_premultiplied,
            bytes: try_to_vec(pixels)?,
        })
    }
}

#[cfg(not(feature = "images"))]
mod codec {
    use super::{FormatSet, Pictures, Result, error};

    pub fn decode(file: &[u8], _: u32, _: FormatSet) -> Result<Pictures> {
        decode_heights(file)
    }

    pub fn decode_heights(_: &[u8]) -> Result<Pictures> {
        Err(error!(Unsupported, "the reading of images is not built in"))
    }

    pub fn decoded_bytes(_: &[u8]) -> Option<u64> {
        None
    }

    pub fn resize(_: &[u8], _: (u32, u32), _: (u32, u32)) -> Result<Vec<u8>> {
        Err(error!(Unsupported, "the scaling of images is not built in"))
    }

    pub fn to_dds(_: &Pictures) -> Result<Vec<u8>> {
        Err(error!(Unsupported, "the writing of DDS is not built in"))
    }
}

/// The memory that an image file takes, as it is or once it is decoded, as far as its header tells.
pub fn least_bytes(file: &[u8]) -> u64 {
    codec::decoded_bytes(file).unwrap_or(0).max(file.len() as u64)
}

impl ImageFile {
    /// Basis Universal data becomes plain pixels.
    pub fn load(&self) -> Result<Pictures> {
        self.load_for(FormatSet::default())
    }

    /// Basis Universal data becomes the best of a device's `native` formats. Any other device can decode that.
    pub fn load_for(&self, native: FormatSet) -> Result<Pictures> {
        let is_srgb = self.flags & abi::TEXTURE_SRGB != 0;
        let targets = FormatSet::of(|format| {
            native.has(if is_srgb { format.with_srgb(true) } else { format })
        });
        let decode = |file: &[u8]| codec::decode(file, self.flags, targets);
        let mut pictures = match &self.input {
            Input::Path(path) => decode(&file::read(path, MAX_FILE_BYTES)?),
            Input::Data(bytes) => decode(bytes),
        }?;
        // The sRGB flag says that the image is a colour, and only 8-bit formats are decoded from sRGB.
        let is_deep_grey = pictures.shape.grey.is_some() && !pictures.shape.format.is_float();
        if is_srgb && is_deep_grey {
            pictures = pictures.converted(Format::Rgba8)?;
        }
        let shape = &mut pictures.shape;
        if is_srgb {
            shape.format = shape.format.with_srgb(true);
        }
        if self.flags & abi::TEXTURE_GENERATE_MIPS != 0
            && shape.mips == 1
            && !shape.format.is_compressed()
            && !shape.format.is_integer()
        {
            shape.generates_mips = true;
            shape.mips = shape.layout().full_mips();
        }
        pictures.check()?;
        Ok(pictures)
    }
}

impl From<Pictures> for Payload {
    fn from(Pictures { shape, pixels }: Pictures) -> Self {
        Self::Texture { shape, pixels: Some(pixels) }
    }
}

impl Pictures {
    /// Loads a height map. Of a 16-bit PNG, that is the first channel with its exact values.
    pub fn load_heights(path: &Path) -> Result<Self> {
        let pictures = codec::decode_heights(&file::read(path, MAX_FILE_BYTES)?)?;
        pictures.check()?;
        Ok(pictures)
    }

    pub fn check(&self) -> Result<()> {
        self.shape.check()?;
        self.shape.check_is_writable()?;
        let size = self.pixels.len();
        let needed = self.shape.given().bytes();
        ensure!(
            size as u64 == needed,
            InvalidValue,
            "{size} bytes are not its {needed} bytes of pixels"
        );
        Ok(())
    }

    /// Converts the pixels to `format`, and encodes them if that is a compressed one.
    pub fn converted(&self, format: Format) -> Result<Self> {
        let shape = self.shape.in_format(format);
        let layout = self.shape.layout();
        shape.check()?;
        shape.check_has_pixels()?;
        let mut pixels = try_with_capacity(shape.layout().bytes() as usize)?;
        for level in levels(layout) {
            let picture = &self.pixels[layout.range(level.mip, level.layer)];
            let size = layout.mip_size(level.mip);
            pixels.extend(match self.shape.grey {
                _ if format.is_compressed() => encode(picture, size, layout.format, format)?,
                Some(grey) => grey.expand(picture, size, layout.format, format)?,
                None => convert::convert(picture, size, layout.format, format)?,
            });
        }
        Ok(Self { shape, pixels: pixels.into() })
    }

    /// A 2D picture at a size that the device can hold, and if it `wraps`, can wrap. Mostly that is the picture itself.
    pub fn fitted(self, device: &Capabilities, wraps: bool) -> Result<Self> {
        let needs_powers_of_two = wraps && !device.has(abi::FEATURE_NPOT_WRAP);
        let fit = |side: u32| {
            if needs_powers_of_two { side.next_power_of_two() } else { side }
                .min(device.max_texture_size)
        };
        let old = self.shape.size;
        let size = (fit(old.0), fit(old.1));
        if size == old {
            return Ok(self);
        }
        let first = Bytes::of(&self.pixels[self.shape.layout().range(0, 0)])?;
        let one_picture = TextureShape { mips: 1, generates_mips: false, ..self.shape };
        let plain = Self { shape: one_picture, pixels: first }.converted(Format::Rgba8)?;
        let pixels = codec::resize(&plain.pixels, old, size)?;
        let shape =
            TextureShape { size, mips: full_mips(size), generates_mips: true, ..plain.shape };
        Ok(Self { shape, pixels: pixels.into() })
    }

    /// Saves the first picture. Without `alpha` it is opaque.
    pub fn save_png(&self, path: &str, alpha: bool) -> Result<()> {
        let TextureShape { size: size @ (width, height), format, .. } = self.shape;
        ensure!(
            width > 0 && height > 0,
            InvalidValue,
            "it is {width}x{height}, but a PNG file needs a pixel"
        );
        let pixels = convert::preview(&self.pixels[self.shape.layout().range(0, 0)], size, format)?;
        png_writer::save(path, size, &pixels, alpha)
    }

    /// Saves as PNG or DDS, by the path's extension.
    pub fn save(&self, path: &str) -> Result<()> {
        let extension = Path::new(path).extension().and_then(|extension| extension.to_str());
        match extension.map(str::to_lowercase).as_deref() {
            Some("png") => self.save_png(path, self.shape.format.channels() == 4),
            Some("dds") => {
                file::AtomicFile::new(file::absolute(path)?)?.finish(&codec::to_dds(self)?)
            }
            _ => Err(error!(InvalidValue, "{path:?} ends in neither .png nor .dds")),
        }
    }
}
