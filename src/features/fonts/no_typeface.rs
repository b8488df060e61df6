//! Stands for the shaper and the rasteriser in a build that has neither.

use super::{
    Face, Layout, Style,
    atlas::{Bitmap, GlyphKey},
};
use crate::error::{Result, error};

pub enum Typeface {}

impl Typeface {
    pub fn new(_: &[Face]) -> Result<Self> {
        Err(error!(Unsupported, "fonts are not built in"))
    }

    pub fn metrics(&self) -> [f32; 3] {
        match *self {}
    }

    pub fn lay_out(&mut self, _: &str, _: Style) -> Result<Layout> {
        match *self {}
    }

    pub fn rasterize(&mut self, _: GlyphKey, _: u32) -> Result<Option<Bitmap>> {
        match *self {}
    }
}
