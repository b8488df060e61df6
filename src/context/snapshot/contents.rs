//! What targets have drawn, on its way from one device to another.

use crate::{bytes::Bytes, error::Result, handle::Handle};

#[derive(Default)]
pub struct Contents {
    /// Of surfaces and colour targets.
    pub pixels: Vec<(Handle, Bytes)>,
    /// Depth, stencil and separate samples, as `gpu::samples` saves them.
    pub samples: Vec<(Handle, Bytes)>,
}

impl Contents {
    /// As the renderer keeps them: the pixels, a null handle, and the samples.
    pub fn into_list(self) -> Result<Vec<(Handle, Bytes)>> {
        let mut list = self.pixels;
        list.retain(|(handle, _)| !handle.is_null());
        list.try_reserve_exact(1 + self.samples.len())?;
        list.push((Handle::NULL, Bytes::default()));
        list.extend(self.samples);
        Ok(list)
    }

    pub fn from_list(list: &[(Handle, Bytes)]) -> Result<Self> {
        let mut parts = list.splitn(2, |(handle, _)| handle.is_null());
        let mut next = || crate::os::heap::gather(parts.next().unwrap_or_default().iter().cloned());
        Ok(Self { pixels: next()?, samples: next()? })
    }
}
