//! Sets of the resources that every context has under the same handles.

use super::{feature_list, upscale};
use crate::{
    features::text::{FONT, GLYPH, TEXT_SHADER},
    handle::Handle,
    shading::{BuiltIn, lit},
};

/// One bit for each resource, at the index of its handle.
#[derive(Clone, Copy, Default)]
pub struct BuiltIns(pub u32);

impl BuiltIns {
    pub const ALL: Self = Self(u32::MAX);
    pub const TEXT: Self = Self(1 << GLYPH.index() | 1 << FONT.index() | 1 << TEXT_SHADER.index());
    pub const UPSCALE: Self = Self(1 << GLYPH.index() | 1 << upscale::UPSCALE_SHADER.index());

    /// The set of this one resource, or `None` if it is not built in.
    pub fn of(handle: Handle) -> Option<Self> {
        let is_one = handle.generation() == 0 && Self::ALL.iter().any(|each| each.0 == handle);
        is_one.then(|| Self(1 << handle.index()))
    }

    pub fn iter(self) -> impl Iterator<Item = &'static BuiltIn> {
        let of_features = feature_list::BUILT_INS.iter().copied().flatten();
        let all = of_features.chain([&upscale::BUILT_IN]).chain(&lit::BUILT_INS);
        all.filter(move |each| self.0 >> each.0.index() & 1 != 0)
    }
}

#[test]
fn no_two_built_ins_share_an_index() {
    let indices = BuiltIns::ALL.iter().fold(0_u32, |all, each| all | 1 << each.0.index());
    assert_eq!(indices.count_ones() as usize, BuiltIns::ALL.iter().count());
}
