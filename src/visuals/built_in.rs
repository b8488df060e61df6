//! Resources that every context has under the same handles, and creates when a frame first uses them.

use super::{lit, text, upscale, world};
use crate::{
    error::Result,
    frame::{TextureUse, Value},
    handle::{Handle, Kind},
    resources::{Filter, MipFilter, Payload, Sampling, Wrap},
};

// Captures hold these handles, so they never change. No two share an index, whatever their kinds.
pub(super) const GLYPH: Handle = Handle::built_in(Kind::Mesh, 0);
pub(super) const FONT: Handle = Handle::built_in(Kind::Texture, 1);
pub(super) const TEXT_SHADER: Handle = Handle::built_in(Kind::Shader, 2);
pub(super) const WHITE: Handle = Handle::built_in(Kind::Texture, 3);
pub(super) const PLAIN_TERRAIN: Handle = Handle::built_in(Kind::Shader, 4);
pub(super) const TEXTURED_TERRAIN: Handle = Handle::built_in(Kind::Shader, 5);
pub(super) const PROPS: Handle = Handle::built_in(Kind::Shader, 6);
pub(super) const UPSCALE_SHADER: Handle = Handle::built_in(Kind::Shader, 7);
pub(super) const PLAIN_MATERIAL: Handle = Handle::built_in(Kind::Shader, 8);
pub(super) const BUMPED_MATERIAL: Handle = Handle::built_in(Kind::Shader, 9);

/// A handle, its label, and what makes it.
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

/// A set of them, with a bit for each index.
#[derive(Clone, Copy, Default)]
pub struct BuiltIns(pub u32);

impl BuiltIns {
    pub const ALL: Self = Self(u32::MAX);
    pub const TEXT: Self = Self(1 << GLYPH.index() | 1 << FONT.index() | 1 << TEXT_SHADER.index());
    pub const UPSCALE: Self = Self(1 << GLYPH.index() | 1 << UPSCALE_SHADER.index());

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
