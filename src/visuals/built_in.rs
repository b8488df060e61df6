//! Resources that every context has under the same handles, and creates when a frame first uses them.

use super::{text, upscale, world};
use crate::{error::Result, handle::Handle, resources::Payload};

/// A handle, its label, and what makes it. Captures hold these handles, so they never change.
pub type Recipe = (Handle, &'static str, fn() -> Result<Payload>);

/// A set of them.
#[derive(Clone, Copy, Default)]
pub struct BuiltIns(pub u32);

impl BuiltIns {
    pub const ALL: Self = Self(u32::MAX);
    pub const TEXT: Self = Self(0b111);

    /// `None` if it is not one of them.
    pub fn of(handle: Handle) -> Option<Self> {
        let is_one =
            handle.generation() == 0 && Self::ALL.recipes().any(|recipe| recipe.0 == handle);
        is_one.then(|| Self(1 << handle.index()))
    }

    pub fn recipes(self) -> impl Iterator<Item = &'static Recipe> {
        text::PAYLOADS
            .iter()
            .chain(&world::PAYLOADS)
            .chain([&upscale::PAYLOAD])
            .filter(move |recipe| self.0 >> recipe.0.index() & 1 != 0)
    }
}
