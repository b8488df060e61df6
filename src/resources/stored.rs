//! A texture on a device, which may hold it in another format or with other mips than the host's.

use std::borrow::Cow;

use super::{Capabilities, Device, Level, Native, Object, TextureId, TextureShape, levels, whole};
use crate::{
    abi::{self, Rect},
    error::{Result, ensure},
    fallible::{try_to_vec, zeroed},
    pixels::{Layout, convert::convert, mips},
};

pub struct Texture {
    pub id: TextureId,
    pub shape: TextureShape,
    pub stored: TextureShape,
    /// A copy from before the frame's targets drew, once a sampler has asked for that.
    pub previous: Option<TextureId>,
    pub is_borrowed: bool,
}

impl Texture {
    /// `pixels` are all its given pictures. Without them it is zero.
    pub fn new(
        device: &mut dyn Device,
        shape: TextureShape,
        pixels: Option<&[u8]>,
    ) -> Result<Self> {
        let stored = shape.stored_on(device.capabilities())?;
        let texture = Self {
            id: device.create_texture(stored)?,
            shape,
            stored,
            previous: None,
            is_borrowed: false,
        };
        let filled = match pixels {
            Some(pixels) => texture.fill(device, pixels),
            None if stored.starts_clear() => Ok(()),
            None => zeroed(shape.given().bytes())
                .and_then(|zeros: Vec<u8>| texture.fill(device, &zeros)),
        };
        filled.inspect_err(|_| device.destroy(Object::Texture(texture.id))).map(|()| texture)
    }

    pub fn borrow(device: &mut dyn Device, shape: TextureShape, native: Native) -> Result<Self> {
        Ok(Self {
            id: device.import_texture(shape, native)?,
            shape,
            stored: shape,
            previous: None,
            is_borrowed: true,
        })
    }

    fn converted<'a>(&self, size: (u32, u32), pixels: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        let (from, to) = (self.shape.format, self.stored.format);
        if from == to { Ok(pixels.into()) } else { convert(pixels, size, from, to).map(Cow::Owned) }
    }

    /// Writes all its pictures, from the given ones.
    pub fn fill(&self, device: &mut dyn Device, pixels: &[u8]) -> Result<()> {
        let given =
            Layout { mips: self.shape.given().mips.min(self.stored.mips), ..self.shape.given() };
        let (stored, mut lesser) = (self.stored.layout(), Vec::new());
        let on_device =
            self.shape.generates_mips && device.capabilities().formats.halved.has(stored.format);
        let on_cpu = stored.mips > given.mips && !on_device;
        for level in levels(given) {
            let size = given.mip_size(level.mip);
            let picture = self.converted(size, &pixels[given.range(level.mip, level.layer)])?;
            device.write_texture(self.id, level, whole(size), &picture)?;
            if on_cpu {
                lesser.append(&mut try_to_vec(&picture)?);
            }
        }
        if on_cpu {
            mips::complete(stored, given.mips, &mut lesser)?;
            for level in levels(stored).filter(|level| level.mip >= given.mips) {
                let picture = &lesser[stored.range(level.mip, level.layer)];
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

    /// It is checked again, since a file may have replaced the texture meanwhile.
    pub fn write(
        &self,
        device: &mut dyn Device,
        level: Level,
        area: Rect,
        pixels: &[u8],
    ) -> Result<()> {
        let (format, length) = (self.stored.format, self.shape.check_write(level, area)?);
        ensure!(pixels.len() == length, InvalidValue, "its format has changed");
        ensure!(
            !self.regenerates() || device.capabilities().formats.halved.has(format),
            Unsupported,
            "this device cannot generate the mips of {format} again"
        );
        if level.mip < self.stored.mips {
            device.write_texture(
                self.id,
                level,
                area,
                &self.converted((area.width, area.height), pixels)?,
            )?;
        }
        if self.regenerates() { device.generate_mips(self.id) } else { Ok(()) }
    }

    pub fn destroy(self, device: &mut dyn Device) {
        self.previous
            .into_iter()
            .chain([self.id])
            .for_each(|id| device.destroy(Object::Texture(id)));
    }
}
