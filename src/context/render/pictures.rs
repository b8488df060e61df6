//! Reading surfaces, textures and buffers back from a device, and putting their content into another.

use super::device_state::DeviceState;
use crate::{
    bytes::Bytes,
    error::{Result, ensure},
    fallible::{try_to_vec, zeroed},
    frame::Attachment,
    gpu::{Backend, Picture},
    handle::{Handle, Kind},
    pixels::{Format, convert::convert},
    resources::{
        BufferPart, Device, Level, Object, ReadId, TextureShape, files::Pictures, levels, whole,
    },
};

/// One picture on its way back.
#[derive(Clone, Copy)]
pub struct Reading {
    /// `None` for a surface with no pixels.
    id: Option<ReadId>,
    shape: TextureShape,
}

impl DeviceState {
    /// The shape in which a texture's or surface's pixels are given to the host.
    fn shape(&self, handle: Handle) -> Result<TextureShape> {
        if handle.kind() == Some(Kind::Surface) {
            let size = self.store.surfaces.get(handle)?.shape.size;
            return Ok(TextureShape::flat(size, Format::Rgba8));
        }
        let shape = self.store.textures.get(handle)?.shape;
        shape.check_has_pixels()?;
        Ok(TextureShape { format: shape.format.to_rgba_order(), ..shape })
    }

    fn picture(&self, handle: Handle, level: Level) -> Result<Picture> {
        if handle.kind() == Some(Kind::Surface) {
            return Ok(Picture::Surface(self.store.surfaces.get(handle)?.id));
        }
        let texture = self.store.textures.get(handle)?;
        let device = self.backend.capabilities();
        let format = texture.shape.format;
        ensure!(
            !format.is_compressed() && device.formats.drawn.has(texture.stored.format),
            Unsupported,
            "this device cannot give back {format}; with KAKAN_CONTEXT_RETAIN kakan can"
        );
        ensure!(
            texture.can_attach(level.mip, device),
            Unsupported,
            "reading mip {} needs KAKAN_FEATURE_DRAWN_MIPS, which this device lacks",
            level.mip
        );
        Ok(Picture::Texture(Attachment { texture: texture.id, level }))
    }

    pub fn start_read(&mut self, handle: Handle, level: Level) -> Result<Reading> {
        let shape = self.shape(handle)?;
        shape.check_level(level)?;
        let size = if level.mip == 0 { shape.size } else { shape.layout().mip_size(level.mip) };
        let picture = self.picture(handle, level)?;
        let is_empty = size.0 == 0 || size.1 == 0;
        let id = if is_empty { None } else { Some(self.backend.start_read(picture)?) };
        Ok(Reading { id, shape: TextureShape::flat(size, shape.format) })
    }

    /// The bytes come as a picture of one row.
    pub fn start_buffer_read(&mut self, handle: Handle, part: BufferPart) -> Result<Reading> {
        let buffer = self.store.buffers.get(handle)?;
        BufferPart::new(part.offset, part.size as usize, buffer.size)?;
        let id = if part.size == 0 {
            None
        } else {
            Some(self.backend.start_buffer_read(buffer.id, part)?)
        };
        Ok(Reading { id, shape: TextureShape::flat((part.size, 1), Format::R8) })
    }

    pub fn read_buffer(&mut self, handle: Handle, part: BufferPart) -> Result<Bytes> {
        let reading = self.start_buffer_read(handle, part)?;
        Ok(self.finish_read(reading, true).expect("a backend that waits gives an answer")?.pixels)
    }

    /// Returns `None` while the picture has not arrived. Any other result ends the reading.
    pub fn finish_read(&mut self, reading: Reading, wait: bool) -> Option<Result<Pictures>> {
        let Reading { id, shape } = reading;
        let read = match id {
            Some(id) => self.backend.finish_read(id, wait).transpose()?,
            None => Ok((shape.format, Vec::new())),
        };
        self.cancel_read(reading);
        let pixels = read.and_then(|(format, pixels)| match format {
            _ if pixels.is_empty() => zeroed(shape.format.bytes(shape.size)),
            _ if format.with_srgb(false) == shape.format.with_srgb(false) => Ok(pixels),
            _ => convert(&pixels, shape.size, format, shape.format),
        });
        Some(pixels.map(|pixels| Pictures { shape, pixels: pixels.into() }))
    }

    pub fn cancel_read(&mut self, reading: Reading) {
        if let Some(id) = reading.id {
            self.backend.destroy(Object::Read(id));
        }
    }

    pub fn read(&mut self, handle: Handle, level: Level) -> Result<Pictures> {
        let reading = self.start_read(handle, level)?;
        self.finish_read(reading, true).expect("a backend that waits gives an answer")
    }

    /// Reads all the mips and layers that the host gives. Those that no target can have drawn into are
    /// taken from `written`.
    pub fn read_content(&mut self, handle: Handle, written: Option<&[u8]>) -> Result<Bytes> {
        if let Some(buffer) = self.store.buffers.find(handle) {
            return self.read_buffer(handle, BufferPart { offset: 0, size: buffer.size });
        }
        let layout = self.shape(handle)?.given();
        if layout.mips * layout.layers == 1 {
            return Ok(self.read(handle, Level::default())?.pixels);
        }
        let mut all = written.map_or_else(|| zeroed(layout.bytes()), try_to_vec)?;
        for level in levels(layout) {
            if self.picture(handle, level).is_ok() {
                all[layout.range(level.mip, level.layer)]
                    .copy_from_slice(&self.read(handle, level)?.pixels);
            }
        }
        Ok(all.into())
    }

    /// Puts back what [`DeviceState::read_content`] gave, unless the picture could not be created.
    pub fn refill(&mut self, handle: Handle, pixels: &[u8]) -> Result<()> {
        if let Some(buffer) = self.store.buffers.find(handle) {
            ensure!(
                pixels.len() == buffer.size as usize,
                SnapshotBroken,
                "the content of {handle} is of another size"
            );
            return self.backend.write_buffer(buffer.id, 0, pixels);
        }
        let Ok(shape) = self.shape(handle) else { return Ok(()) };
        ensure!(
            pixels.len() as u64 == shape.given_bytes(),
            SnapshotBroken,
            "the content of {handle} is of another size"
        );
        if let Ok(texture) = self.store.textures.get(handle) {
            return texture.fill(&mut self.backend, pixels);
        }
        let color = self.backend.back_buffer(self.store.surfaces.get(handle)?.id);
        let Some(color) = color else { return Ok(()) };
        self.backend.write_texture(color, Level::default(), whole(shape.size), pixels)
    }
}
