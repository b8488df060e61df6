//! A texture on a device, which may hold it in another format or with other mips than the host's.

use std::{borrow::Cow, cell::Cell};

use super::{
    Capabilities, Device, Format, Level, Native, Object, TextureId, TextureKind, TextureShape,
    levels, union, whole,
};
use crate::{
    abi::{self, Rect},
    error::{Result, ensure},
    fallible::{try_to_vec, zeroed},
    pixels::{Layout, alpha::has_alpha, convert::convert, mips},
};

pub struct Texture {
    pub id: TextureId,
    pub shape: TextureShape,
    pub stored: TextureShape,
    /// A copy from before the frame's targets drew, once a sampler has asked for that.
    pub previous: Option<TextureId>,
    pub is_borrowed: bool,
    /// A copy with its colours multiplied by its alpha, once it has been filtered as a colour.
    pub premultiplied: Option<Box<Texture>>,
    /// The area in which the premultiplied copy is out of date, in the pixels of the first mip.
    pub stale_area: Rect,
    /// Its blurred form, once it has been a sky, and whether that is out of date.
    pub sky: Option<TextureId>,
    pub has_stale_sky: bool,
    /// Whether a texel that was written is less than opaque.
    has_alpha: Cell<bool>,
    /// Whether the first mip was written after the others were generated.
    pub(super) has_stale_mips: bool,
}

impl Texture {
    /// `pixels` holds all pictures that are not generated. With `None`, the texture is filled with zeros.
    pub fn new(
        device: &mut dyn Device,
        shape: TextureShape,
        pixels: Option<&[u8]>,
    ) -> Result<Self> {
        let stored = shape.stored_on(device.capabilities())?;
        let texture = Self::of(device.create_texture(stored)?, shape, stored);
        let filled = match pixels {
            Some(pixels) => texture.fill(device, pixels),
            None if stored.starts_clear() => Ok(()),
            None => zeroed(shape.given().bytes())
                .and_then(|zeros: Vec<u8>| texture.fill(device, &zeros)),
        };
        filled.inspect_err(|_| device.destroy(Object::Texture(texture.id)))?;
        Ok(texture)
    }

    pub fn borrow(device: &mut dyn Device, shape: TextureShape, native: Native) -> Result<Self> {
        let id = device.import_texture(shape, native)?;
        Ok(Self { is_borrowed: true, ..Self::of(id, shape, shape) })
    }

    fn of(id: TextureId, shape: TextureShape, stored: TextureShape) -> Self {
        Self {
            id,
            shape,
            stored,
            previous: None,
            is_borrowed: false,
            premultiplied: None,
            stale_area: Rect::default(),
            sky: None,
            has_stale_sky: true,
            has_alpha: Cell::new(false),
            has_stale_mips: false,
        }
    }

    /// Converts pixels that are about to be written to the device's format, and updates `has_alpha`.
    fn converted<'a>(&self, size: (u32, u32), pixels: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        let from = self.shape.format;
        let to = self.stored.format;
        let pixels: Cow<'a, [u8]> = match self.shape.grey {
            _ if from == to => pixels.into(),
            Some(grey) => grey.expand(pixels, size, from, to)?.into(),
            None => convert(pixels, size, from, to)?.into(),
        };
        self.has_alpha.set(self.has_alpha.get() || has_alpha(&pixels, to));
        Ok(pixels)
    }

    /// Whether its own colours are multiplied by its alpha. In blocks with one bit of alpha, a hidden
    /// texel is always black.
    pub fn is_premultiplied(&self) -> bool {
        self.shape.is_premultiplied
            || matches!(self.shape.format.with_srgb(false), Format::Bc1 | Format::Etc2RgbA1)
    }

    /// The copy in which hidden texels cannot tint their neighbours, if it needs one and the device
    /// can make it. The copy is blank until it is drawn.
    pub fn premultiplied(&mut self, device: &mut dyn Device) -> Option<TextureId> {
        // Whether what a target holds is weighted by its alpha depends on how it was drawn.
        let is_plain =
            self.shape.kind == TextureKind::Flat && !self.shape.is_target && !self.is_borrowed;
        let can_draw_mips =
            self.regenerates() || self.can_attach(self.stored.mips - 1, device.capabilities());
        if !(is_plain && can_draw_mips && self.has_alpha.get()) {
            return None;
        }
        if self.premultiplied.is_none() {
            let drawn = device.capabilities().formats.drawn;
            let bytes = Format::Rgba8.with_srgb(self.stored.format.is_srgb());
            let format = [self.stored.format, bytes].into_iter().find(|&each| drawn.has(each))?;
            let shape = TextureShape {
                format,
                is_target: true,
                generates_mips: self.regenerates(),
                ..self.stored
            };
            self.premultiplied = Self::new(device, shape, None).ok().map(Box::new);
            self.stale_area = whole(self.shape.size);
        }
        self.premultiplied.as_ref().map(|copy| copy.id)
    }

    /// Writes all its pictures, from the given ones.
    pub fn fill(&self, device: &mut dyn Device, pixels: &[u8]) -> Result<()> {
        let given =
            Layout { mips: self.shape.given().mips.min(self.stored.mips), ..self.shape.given() };
        let stored = self.stored.layout();
        let mut cpu_mips = Vec::new();
        let on_device =
            self.shape.generates_mips && device.capabilities().formats.halved.has(stored.format);
        let on_cpu = stored.mips > given.mips && !on_device;
        for level in levels(given) {
            let size = given.mip_size(level.mip);
            let picture = self.converted(size, &pixels[given.range(level.mip, level.layer)])?;
            device.write_texture(self.id, level, whole(size), &picture)?;
            if on_cpu {
                cpu_mips.append(&mut try_to_vec(&picture)?);
            }
        }
        if on_cpu {
            mips::complete(stored, given.mips, &mut cpu_mips)?;
            for level in levels(stored).filter(|level| level.mip >= given.mips) {
                let picture = &cpu_mips[stored.range(level.mip, level.layer)];
                device.write_texture(self.id, level, whole(stored.mip_size(level.mip)), picture)?;
            }
        } else if stored.mips > given.mips {
            device.generate_mips(self.id)?;
        }
        Ok(())
    }

    /// Whether this mip can be drawn into and read.
    pub fn can_attach(&self, mip: u32, device: &Capabilities) -> bool {
        mip == 0 || (device.has(abi::FEATURE_DRAWN_MIPS) && mip < self.stored.mips)
    }

    /// Whether a change of its first mip must be followed by generating the others.
    pub fn regenerates(&self) -> bool {
        self.shape.generates_mips && self.stored.mips > 1
    }

    /// The write is checked again, since a file may have replaced the texture meanwhile. Generated mips wait
    /// for [`Texture::finish_writes`].
    pub fn write(
        &mut self,
        device: &mut dyn Device,
        level: Level,
        area: Rect,
        pixels: &[u8],
    ) -> Result<()> {
        let format = self.stored.format;
        let length = self.shape.check_write(level, area)?;
        ensure!(pixels.len() == length, InvalidValue, "its format has changed");
        ensure!(
            !self.regenerates() || device.capabilities().formats.halved.has(format),
            Unsupported,
            "this device cannot generate the mips of {format} again"
        );
        if area == whole(self.shape.size) && self.shape.given().mips == 1 {
            self.has_alpha.set(false);
        }
        if level.mip < self.stored.mips {
            let pixels = self.converted((area.width, area.height), pixels)?;
            device.write_texture(self.id, level, area, &pixels)?;
        }
        self.has_stale_mips = self.regenerates();
        self.has_stale_sky = true;
        let changed = if self.shape.given().mips == 1 { area } else { whole(self.shape.size) };
        self.stale_area = union(self.stale_area, changed);
        Ok(())
    }

    /// Generates the mips once for any number of writes.
    pub fn finish_writes(&mut self, device: &mut dyn Device) -> Result<()> {
        if self.has_stale_mips {
            device.generate_mips(self.id)?;
            self.has_stale_mips = false;
        }
        Ok(())
    }

    pub fn destroy(self, device: &mut dyn Device) {
        if let Some(copy) = self.premultiplied {
            copy.destroy(device);
        }
        for copy in self.previous.into_iter().chain(self.sky) {
            device.destroy(Object::Texture(copy));
        }
        device.destroy(Object::Texture(self.id));
    }
}
