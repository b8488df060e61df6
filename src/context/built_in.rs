//! Resources that every context has under the same handles, and creates when a frame first uses them.

use super::upscale;
use crate::{
    error::Result,
    features::{text, worlds},
    frame::{TextureUse, Value},
    handle::{Handle, Kind},
    resources::{Filter, MipFilter, Payload, Sampling, Wrap},
    shading::lit,
};

// Captures hold these handles, so they never change. No two share an index, whatever their kinds.
pub const GLYPH: Handle = Handle::built_in(Kind::Mesh, 0);
pub const FONT: Handle = Handle::built_in(Kind::Texture, 1);
pub const TEXT_SHADER: Handle = Handle::built_in(Kind::Shader, 2);
pub const WHITE: Handle = Handle::built_in(Kind::Texture, 3);
pub const PLAIN_TERRAIN: Handle = Handle::built_in(Kind::Shader, 4);
pub const TEXTURED_TERRAIN: Handle = Handle::built_in(Kind::Shader, 5);
pub const PROPS: Handle = Handle::built_in(Kind::Shader, 6);
pub const UPSCALE_SHADER: Handle = Handle::built_in(Kind::Shader, 7);
pub const PLAIN_MATERIAL: Handle = Handle::built_in(Kind::Shader, 8);
pub const BUMPED_MATERIAL: Handle = Handle::built_in(Kind::Shader, 9);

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
            .chain(&worlds::PAYLOADS)
            .chain([&upscale::PAYLOAD])
            .chain(&lit::PAYLOADS)
            .filter(move |recipe| self.0 >> recipe.0.index() & 1 != 0)
    }
}
