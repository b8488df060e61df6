//! Grey pictures of more than 8 bits. They are often heights, so they keep their one channel and its
//! exact values, and are marked to be sampled as grey. Grey of fewer bits is simply loaded as RGBA.

use glam::Vec4;
use serde::{Deserialize, Serialize};

use super::{Format, check_picture, convert::through_texels};
use crate::error::Result;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grey {
    /// The 16-bit value that a PNG's `tRNS` chunk makes transparent.
    pub hidden: Option<u16>,
}

impl Grey {
    /// Converts a picture of one channel to a format of four, as grey with alpha.
    pub fn expand(
        self,
        bytes: &[u8],
        size: (u32, u32),
        from: Format,
        to: Format,
    ) -> Result<Vec<u8>> {
        check_picture(bytes, size, from)?;
        let hidden = self.hidden.map(|value| f32::from(value) / 65535.0);
        through_texels(bytes, size, from, to, |texel| {
            let alpha = if Some(texel.x) == hidden { 0.0 } else { 1.0 };
            Vec4::new(texel.x, texel.x, texel.x, alpha)
        })
    }
}
