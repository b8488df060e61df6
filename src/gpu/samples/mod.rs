//! Saves and restores what a target holds beside the pixels that a host can read: its depth, its
//! stencil, and the separate samples of each pixel.
//!
//! The saved form is the same for every backend. A backend copies depth and stencil itself where
//! its API has a call for that, and [`PlaneRenderer`] draws the rest, since no API can copy samples from
//! or to the CPU.

mod encoding;
mod painter;
mod shaders;

use std::fmt;

use self::encoding::Planes;
pub use self::painter::PlaneRenderer;
use super::{Backend, Picture};
use crate::{
    error::{Code, Error, Result, error},
    frame::Attachment,
    resources::{Format, Level, TextureId, TextureShape},
};

/// A *plane* is one aspect of one sample of each pixel, with its rows from the top.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    /// Pixels in the texture's format.
    Color,
    /// A float for each pixel.
    Depth,
    /// A byte for each pixel.
    Stencil,
}

impl Aspect {
    const ALL: [Self; 3] = [Self::Color, Self::Depth, Self::Stencil];

    fn is_in(self, format: Format) -> bool {
        match self {
            Self::Color => !format.is_depth(),
            Self::Depth => format.is_depth(),
            Self::Stencil => format == Format::DepthStencil,
        }
    }

    pub(super) fn plane_bytes(self, shape: &TextureShape) -> u64 {
        match self {
            Self::Color => shape.format.bytes(shape.size),
            Self::Depth => Format::R32f.bytes(shape.size),
            Self::Stencil => Format::R8.bytes(shape.size),
        }
    }

    /// Whether a new texture has this plane already.
    fn is_initial(self, plane: &[u8]) -> bool {
        match self {
            Self::Color => false,
            Self::Depth => plane.as_chunks().0.iter().all(|&each| each == 1.0_f32.to_le_bytes()),
            Self::Stencil => plane.iter().all(|&each| each == 0),
        }
    }
}

impl fmt::Display for Aspect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Color => "colour",
            Self::Depth => "depth",
            Self::Stencil => "stencil",
        })
    }
}

/// The depth and the stencil of a plane, for a backend whose format holds them together.
pub struct DepthPlanes<'a> {
    /// `None` means that each depth is 1.
    depth: Option<&'a [u8]>,
    /// `None` means that each value is 0.
    stencil: Option<&'a [u8]>,
}

impl DepthPlanes<'_> {
    /// The depth is clamped to 0..=1, whatever a file held.
    pub fn depth(&self, pixel: usize) -> f32 {
        let Some(plane) = self.depth else { return 1.0 };
        let depth = f32::from_le_bytes(plane.as_chunks().0[pixel]);
        if depth >= 0.0 { depth.min(1.0) } else { 0.0 }
    }

    /// The depth as an unsigned normalised integer of `bits` bits.
    pub fn fixed_depth(&self, pixel: usize, bits: u32) -> u32 {
        // A float has too few bits to show the last 1 of 32, so drivers scale by the power of two.
        let scale = if bits == 32 { (1_u64 << 32) as f64 } else { f64::from((1_u32 << bits) - 1) };
        (f64::from(self.depth(pixel)) * scale + 0.5) as u32
    }

    pub fn stencil(&self, pixel: usize) -> u8 {
        self.stencil.map_or(0, |plane| plane[pixel])
    }
}

/// Turns unsigned normalised integers, each in the low `bits` of a word, into a plane of float depths.
pub fn depths_from_fixed(plane: &mut [u8], bits: u32) {
    let most = u32::MAX >> (32 - bits);
    for word in plane.as_chunks_mut().0 {
        let depth = f64::from(u32::from_le_bytes(*word) & most) / f64::from(most);
        *word = (depth as f32).to_le_bytes();
    }
}

/// A texture, or the colour or the depth of a surface.
#[derive(Clone, Copy)]
pub struct Part {
    /// This is a surface only if it is a framebuffer of the host's.
    pub picture: Picture,
    pub shape: TextureShape,
}

impl Part {
    pub fn of(texture: TextureId, shape: TextureShape) -> Self {
        Self { picture: Picture::Texture(texture.into()), shape }
    }

    fn layer(&self, layer: u32) -> Picture {
        match self.picture {
            Picture::Texture(Attachment { texture, .. }) => {
                Picture::Texture(Attachment { texture, level: Level { mip: 0, layer } })
            }
            surface => surface,
        }
    }
}

/// What a device could not keep of one resource.
#[derive(Default)]
pub struct Losses {
    /// At most one error for each aspect.
    pub aspects: Vec<(Aspect, Error)>,
    /// Whether all the samples of a pixel had to get one value.
    pub merges_samples: bool,
}

impl Losses {
    /// Records an error that means that the device lacks the ability, and passes on any other error.
    pub fn record_unsupported<T>(
        &mut self,
        aspect: Aspect,
        result: Result<T>,
    ) -> Result<Option<T>> {
        match result {
            Err(error) if is_unsupported(&error) => {
                if !self.aspects.iter().any(|known| known.0 == aspect) {
                    self.aspects.push((aspect, error));
                }
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}

fn is_unsupported(error: &Error) -> bool {
    matches!(error.code(), Code::Unsupported | Code::Driver | Code::Shader | Code::Limit)
}

/// Saves and restores the parts of one resource.
pub struct Transfer<'a> {
    pub backend: &'a mut dyn Backend,
    pub painter: &'a mut PlaneRenderer,
    pub losses: &'a mut Losses,
}

impl Transfer<'_> {
    /// Appends to `saved` all of the part that differs from a new one with the same pixels.
    pub fn save(&mut self, part: &Part, saved: &mut Vec<u8>) -> Result<()> {
        for layer in 0..part.shape.layers {
            for aspect in Aspect::ALL.into_iter().filter(|each| each.is_in(part.shape.format)) {
                let read = self.read(part.layer(layer), &part.shape, aspect);
                let mut planes = self.losses.record_unsupported(aspect, read)?.unwrap_or_default();
                if planes.windows(2).all(|pair| pair[0] == pair[1]) {
                    // The pixels are the average, and so say all about samples that are equal.
                    planes.truncate(usize::from(aspect != Aspect::Color));
                }
                if !planes.iter().all(|plane| aspect.is_initial(plane)) {
                    encoding::append(saved, layer, aspect, &planes)?;
                }
            }
        }
        Ok(())
    }

    fn read(&mut self, picture: Picture, shape: &TextureShape, aspect: Aspect) -> Result<Planes> {
        if let Picture::Texture(Attachment { texture, .. }) = picture
            && shape.samples > 1
        {
            match self.painter.read_samples(self.backend, texture, shape, aspect) {
                Err(error) if is_unsupported(&error) => self.losses.merges_samples = true,
                planes => return planes,
            }
        }
        if aspect == Aspect::Color {
            return Ok(Vec::new());
        }
        match (self.backend.read_plane(picture, aspect), picture) {
            (Err(error), Picture::Texture(attachment)) if error.code() == Code::Unsupported => {
                Ok(vec![self.painter.read_plane(self.backend, attachment, shape, aspect)?])
            }
            (plane, _) => Ok(plane?.into_iter().collect()),
        }
    }

    /// Fills new parts with what [`Transfer::save`] gave. `pixels` are those of the colour, and
    /// replace samples that were not saved or do not suit this device.
    pub fn restore(
        &mut self,
        parts: &[Part],
        mut saved: &[u8],
        pixels: Option<&[u8]>,
    ) -> Result<()> {
        let mut colors = Planes::new();
        let part_with = |aspect: Aspect| parts.iter().find(|part| aspect.is_in(part.shape.format));
        while let Some((layer, aspect)) = encoding::peek(saved)? {
            let part = part_with(aspect).filter(|part| layer < part.shape.layers);
            let part = part.ok_or_else(|| error!(SnapshotBroken, "it has no {aspect} {layer}"))?;
            let mut take = |aspect: Aspect| match encoding::peek(saved)? {
                Some(next) if next == (layer, aspect) && aspect.is_in(part.shape.format) => {
                    encoding::take(&mut saved, aspect.plane_bytes(&part.shape))
                }
                _ => Ok(Planes::new()),
            };
            if aspect == Aspect::Color {
                colors = take(aspect)?;
            } else {
                let depths = take(Aspect::Depth)?;
                let stencils = take(Aspect::Stencil)?;
                self.write_depth(part.layer(layer), &part.shape, &depths, &stencils)?;
            }
        }
        if let (Some(part), Some(pixels)) = (part_with(Aspect::Color), pixels)
            && let Picture::Texture(attachment) = part.picture
            && part.shape.samples > 1
        {
            self.paint(attachment, &part.shape, Aspect::Color, &colors, pixels)?;
        }
        Ok(())
    }

    fn write_depth(
        &mut self,
        picture: Picture,
        shape: &TextureShape,
        depths: &Planes,
        stencils: &Planes,
    ) -> Result<()> {
        // A framebuffer of the host's keeps its own depth and stencil.
        let Picture::Texture(attachment) = picture else { return Ok(()) };
        if shape.samples == 1 {
            let planes = DepthPlanes {
                depth: depths.first().map(Vec::as_slice),
                stencil: stencils.first().map(Vec::as_slice),
            };
            match self.backend.write_depth(attachment, &planes) {
                Err(error) if is_unsupported(&error) => {}
                outcome => return outcome,
            }
        }
        for (aspect, planes) in [(Aspect::Depth, depths), (Aspect::Stencil, stencils)] {
            if let Some(first) = planes.first() {
                self.paint(attachment, shape, aspect, planes, first)?;
            }
        }
        Ok(())
    }

    /// Gives each sample its plane, or if that cannot be done, gives `common` to all.
    fn paint(
        &mut self,
        attachment: Attachment,
        shape: &TextureShape,
        aspect: Aspect,
        planes: &Planes,
        common: &[u8],
    ) -> Result<()> {
        let count = self.backend.separate_samples(attachment.texture);
        let is_separate = planes.len() > 1 && planes.len() == count as usize;
        self.losses.merges_samples |= planes.len() > 1 && !is_separate;
        let mut write = |sample: Option<u32>, plane: &[u8]| {
            self.painter.write(self.backend, attachment, shape, aspect, sample, plane)
        };
        let written = if is_separate {
            (0..).zip(planes).try_for_each(|(sample, plane)| write(Some(sample), plane))
        } else {
            write(None, common)
        };
        self.losses.record_unsupported(aspect, written).map(drop)
    }
}
