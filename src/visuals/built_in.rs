//! Resources that every context has under the same handles, and creates when a frame first uses them.

use super::{lit, text, upscale, world};
use crate::{
    error::Result,
    frame::{TextureUse, Value},
    handle::Handle,
    resources::{Filter, MipFilter, Payload, Sampling, Wrap},
};

/// A handle, its label, and what makes it. Captures hold these handles, so they never change.
pub type Recipe = (Handle, &'static str, fn() -> Result<Payload>);

/// How built-in shaders sample the host's materials.
pub fn repeating<W>(texture: Handle) -> Value<W> {
    let sampling = Sampling {
        mip_filter: MipFilter::Linear,
        wrap: [Wrap::Repeat; 2],
        anisotropy: 4,
        ..Sampling::plain(Filter::Linear)
    };
    Value::Texture(TextureUse { texture, sampling, previous_frame: false })
}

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
            .chain(&lit::PAYLOADS)
            .filter(move |recipe| self.0 >> recipe.0.index() & 1 != 0)
    }
}
