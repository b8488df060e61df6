//! What targets have drawn, on its way from one device to another.

use crate::{bytes::Bytes, handle::Handle};

#[derive(Default)]
pub struct Contents {
    /// The pixels of surfaces and colour targets.
    pub pixels: Vec<(Handle, Bytes)>,
    /// Depth, stencil and separate samples, as `gpu::samples` saves them.
    pub samples: Vec<(Handle, Bytes)>,
}
