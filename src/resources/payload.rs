//! Textures, meshes, shaders, surfaces and buffers, as any device can create them.

use serde::{Deserialize, Serialize};

use super::{BackendKind, BufferData, Capabilities, MeshData, Native, SurfaceShape, TextureShape};
use crate::{
    bytes::Bytes,
    error::{Result, ensure},
    shader::Source,
};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    Texture { shape: TextureShape, pixels: Option<Bytes> },
    Borrowed { shape: TextureShape, native: Native },
    Mesh(MeshData),
    Shader(Source),
    Surface(SurfaceShape),
    Buffer(BufferData),
}

impl Payload {
    pub fn pixels(&self) -> Option<&[u8]> {
        if let Self::Texture { pixels, .. } = self { pixels.as_deref() } else { None }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Mesh(data) => data.bytes(),
            Self::Shader(source) => source.bytes(),
            Self::Buffer(data) => data.bytes.len(),
            _ => self.pixels().map_or(0, <[u8]>::len),
        }
    }

    /// The checks that do not depend on the device.
    pub fn check(&self) -> Result<()> {
        match self {
            Self::Texture { shape, pixels } => {
                shape.check()?;
                ensure!(
                    !shape.format.is_bgra(),
                    Unsupported,
                    "format is BGRA, which is only for a Vulkan image of the host's"
                );
                let Some(size) = pixels.as_ref().map(|pixels| pixels.len()) else { return Ok(()) };
                ensure!(
                    size as u64 == shape.given().bytes(),
                    InvalidValue,
                    "{size} bytes are not its pixels"
                );
                shape.check_is_writable()
            }
            Self::Borrowed { shape, native } => {
                ensure!(native.handle != 0, InvalidValue, "native is 0");
                shape.check()?;
                shape.check_has_pixels()
            }
            Self::Mesh(data) => data.check(),
            Self::Shader(source) => source.check(),
            Self::Buffer(data) => data.check(),
            Self::Surface(_) => Ok(()),
        }
    }

    pub fn check_for(&self, device: &Capabilities) -> Result<()> {
        match self {
            Self::Texture { shape, .. } => shape.stored_on(device).map(drop),
            Self::Borrowed { shape, native } => check_borrowed(shape, native, device),
            Self::Surface(shape) => shape.check(device),
            Self::Buffer(data) => data.check_for(device),
            Self::Shader(source) => source.check_for(device.features),
            Self::Mesh(_) => Ok(()),
        }
    }
}

fn check_borrowed(shape: &TextureShape, native: &Native, device: &Capabilities) -> Result<()> {
    ensure!(
        device.belongs_to_host,
        Unsupported,
        "the context was created with neither the host's `gl` nor its `vulkan`"
    );
    ensure!(
        native.device == device.number,
        DeviceLost,
        "it is the host's, on a device that is no longer in use"
    );
    let is_vulkan = device.backend == BackendKind::Vulkan;
    ensure!(
        is_vulkan || !shape.format.is_bgra(),
        Unsupported,
        "format is BGRA, but to GL such a texture is RGBA"
    );
    let format = shape.format;
    ensure!(
        shape.stored_on(device)?.format == format,
        Unsupported,
        "format is {format}, which this device does not have"
    );
    if !is_vulkan {
        return Ok(());
    }
    // General, attachment, shader, transfer source and destination, present and shared present,
    // read-only, any attachment, and feedback loop. A driver may crash on another number.
    const LAYOUTS: [u32; 10] =
        [1, 2, 5, 6, 7, 1_000_001_002, 1_000_111_000, 1_000_314_000, 1_000_314_001, 1_000_339_000];
    let layout = native.vulkan_layout;
    ensure!(
        LAYOUTS.contains(&layout),
        InvalidValue,
        "vulkan_layout is {layout}, which is no layout that keeps a colour image's content"
    );
    ensure!(!shape.is_bottom_up, Unsupported, "a Vulkan image cannot be KAKAN_TEXTURE_BOTTOM_UP");
    Ok(())
}
