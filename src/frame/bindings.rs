//! The uniforms and textures of a recording's states.
//!
//! Settings list only the names and their types. The values are apart, in a *row* with one vec4 for each
//! name of that list. So a host that sets a texture and a colour for each object adds one short row for
//! each, and all its jobs share their settings.

use std::hash::Hasher;

use super::{
    Options, Recording, Settings, State, TextureUse, Value, Vec4Bits, binding_tree::MAX_PATH,
};
use crate::{
    error::Result,
    fallible::try_push,
    handle::Handle,
    resources::{DepthTest, Filter, MipFilter, Sampling, Wrap},
    shader::UniformType,
};

/// The most names in the list of one settings. The rest go into their tree.
pub const MAX_LISTED: usize = RowMask::BITS as usize;

/// A bit for each place in a row.
pub type RowMask = u32;

/// The places whose bits are set.
#[inline(always)]
pub fn places(mut mask: RowMask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        place
    })
}

/// How to read the vec4 that stands for a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BindingKind {
    /// With its length in words. Up to four are in the vec4 itself, padded with zeros. Of a longer uniform
    /// it holds the start in the recording's `uniform_words`.
    Uniform(UniformType, u32),
    Texture,
}

impl BindingKind {
    #[inline(always)]
    pub fn of(value: Value<&[u8]>) -> Self {
        match value {
            Value::Uniform(kind, bytes) => Self::Uniform(kind, bytes.len() as u32 / 4),
            Value::Texture(_) => Self::Texture,
        }
    }

    /// Different for each kind of texture or short uniform.
    #[inline(always)]
    pub fn short_code(self) -> u32 {
        match self {
            Self::Uniform(kind, words) => words << 8 | kind as u32,
            Self::Texture => 1 << 16,
        }
    }

    #[inline(always)]
    pub fn is_long(self) -> bool {
        matches!(self, Self::Uniform(_, 5..))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    pub name: Handle,
    pub kind: BindingKind,
}

impl TextureUse {
    #[inline(always)]
    fn to_bits(self) -> Vec4Bits {
        let Sampling { filter, mip_filter, wrap: [u, v], wrap_w, anisotropy, compare, .. } =
            self.sampling;
        let compare = compare.map_or(u8::MAX, |test| test as u8);
        // 1 is the previous frame, and the mips of storage count from 2.
        let special = self.storage.map_or(self.previous_frame.into(), |mip| mip.saturating_add(2));
        [
            self.texture.0 as u32,
            (self.texture.0 >> 32) as u32,
            u32::from_le_bytes([filter as u8, mip_filter as u8, u as u8, v as u8]),
            u32::from_le_bytes([anisotropy, compare, wrap_w as u8, special]),
        ]
    }

    /// The texture or buffer, and whether the use is any other than sampling it as it is now.
    #[inline(always)]
    pub fn texture_of_bits(bits: &Vec4Bits) -> (Handle, bool) {
        (Handle(u64::from(bits[0]) | u64::from(bits[1]) << 32), bits[3] >> 24 != 0)
    }

    #[inline]
    pub fn from_bits(bits: &Vec4Bits) -> Self {
        const VALID: &str = "the bits are of `to_bits`";
        let (texture, _) = Self::texture_of_bits(bits);
        let [filter, mip_filter, u, v] = bits[2].to_le_bytes().map(u32::from);
        let [anisotropy, compare, w, special] = bits[3].to_le_bytes();
        let sampling = Sampling {
            filter: Filter::from_abi(filter, "").expect(VALID),
            mip_filter: MipFilter::from_abi(mip_filter, "").expect(VALID),
            wrap: [Wrap::from_abi(u, "").expect(VALID), Wrap::from_abi(v, "").expect(VALID)],
            wrap_w: Wrap::from_abi(w.into(), "").expect(VALID),
            anisotropy,
            compare: (compare != u8::MAX)
                .then(|| DepthTest::from_abi(compare.into(), "").expect(VALID)),
            skips_decoding: false,
        };
        Self { texture, sampling, previous_frame: special == 1, storage: special.checked_sub(2) }
    }
}

/// The vec4 of a value, unless it is a long uniform.
#[inline(always)]
pub fn short_bits(value: Value<&[u8]>) -> Option<Vec4Bits> {
    match value {
        Value::Texture(used) => Some(used.to_bits()),
        Value::Uniform(_, bytes) => {
            let mut bits = Vec4Bits::default();
            bytemuck::bytes_of_mut(&mut bits).get_mut(..bytes.len())?.copy_from_slice(bytes);
            Some(bits)
        }
    }
}

impl Recording {
    /// The vec4 of a value. `uniform_words` must have room for a long one.
    pub(super) fn store(&mut self, value: Value<&[u8]>) -> Vec4Bits {
        let start = self.uniform_words.len() as u32;
        if let Value::Uniform(_, bytes) = value
            && BindingKind::of(value).is_long()
        {
            let words = bytes.as_chunks().0.iter().map(|word| u32::from_ne_bytes(*word));
            self.uniform_words.extend(words);
        }
        short_bits(value).unwrap_or([start, 0, 0, 0])
    }

    /// Adds settings with these bindings, and gives a state of them that has the identity for its matrix.
    pub(super) fn add_state<'a>(
        &mut self,
        options: Options,
        [view, projection]: [u32; 2],
        bindings: impl Iterator<Item = (Handle, Value<&'a [u8]>)>,
    ) -> Result<State> {
        let index = self.settings.len() as u32;
        let mut settings = Settings { options, view, projection, like: index, ..Settings::DEFAULT };
        let first = self.bindings.len();
        let row = self.rows.len();
        for (name, value) in bindings {
            let kind = BindingKind::of(value);
            if let BindingKind::Uniform(_, words) = kind {
                self.uniform_words.try_reserve(words as usize)?;
            }
            let bits = self.store(value);
            if self.bindings.len() - first == MAX_LISTED {
                self.nodes.try_reserve(MAX_PATH)?;
                settings.more_bindings =
                    self.set_in(settings.more_bindings, name, Some((kind, bits)));
                continue;
            }
            self.bindings.try_reserve(1)?;
            self.rows.try_reserve(1)?;
            let place = self.bindings[first..].partition_point(|binding| binding.name < name);
            self.bindings.insert(first + place, Binding { name, kind });
            self.rows.insert(row + place, bits);
        }
        settings.set_list(first, &self.bindings[first..]);
        let row = if settings.bindings.is_empty() { 0 } else { row as u32 };
        try_push(&mut self.settings, settings)?;
        Ok(State { settings: index, matrix: 0, row })
    }

    /// The names that have a place in the row, which leaves out `more_bindings`.
    #[inline(always)]
    pub fn listed(&self, settings: &Settings) -> &[Binding] {
        &self.bindings[settings.bindings.start as usize..settings.bindings.end as usize]
    }

    #[inline(always)]
    pub fn place_of(&self, settings: &Settings, name: Handle) -> Option<usize> {
        self.listed(settings).iter().position(|binding| binding.name == name)
    }

    #[inline(always)]
    pub(super) fn value<'a>(&'a self, kind: BindingKind, bits: &'a Vec4Bits) -> Value<&'a [u32]> {
        match kind {
            BindingKind::Uniform(kind, count) => Value::Uniform(kind, self.words(count, bits)),
            BindingKind::Texture => Value::Texture(TextureUse::from_bits(bits)),
        }
    }

    #[inline(always)]
    pub(super) fn words<'a>(&'a self, count: u32, bits: &'a Vec4Bits) -> &'a [u32] {
        let count = count as usize;
        bits.get(..count).unwrap_or_else(|| &self.uniform_words[bits[0] as usize..][..count])
    }

    #[inline(always)]
    pub fn value_at(&self, state: State, place: usize) -> Value<&[u32]> {
        let kind = self.listed(self.settings(state))[place].kind;
        self.value(kind, &self.rows[state.row as usize + place])
    }

    pub fn bindings(
        &self,
        state: State,
    ) -> impl Iterator<Item = (Handle, Value<&[u32]>)> + use<'_> {
        let settings = self.settings(state);
        let listed = self.listed(settings).iter().copied().zip(&self.rows[state.row as usize..]);
        listed
            .chain(self.leaves(settings.more_bindings))
            .map(|(binding, bits)| (binding.name, self.value(binding.kind, bits)))
    }

    #[inline(always)]
    pub fn binding(&self, state: State, name: Handle) -> Option<Value<&[u32]>> {
        let settings = self.settings(state);
        if let Some(place) = self.place_of(settings, name) {
            return Some(self.value_at(state, place));
        }
        let (kind, bits) = self.find_in(settings.more_bindings, name)?;
        Some(self.value(kind, bits))
    }

    /// The places of `among` at which two rows of these settings have different values.
    #[inline(always)]
    pub fn differing(&self, settings: &Settings, [a, b]: [u32; 2], among: RowMask) -> RowMask {
        if a == b {
            return 0;
        }
        let mut differing = 0;
        for place in places(among) {
            differing |=
                RowMask::from(self.rows[a as usize + place] != self.rows[b as usize + place])
                    << place;
        }
        // Two long uniforms can be equal although they are stored apart.
        for place in places(differing & settings.long_places) {
            let kind = self.listed(settings)[place].kind;
            let [a, b] = [a, b].map(|row| self.value(kind, &self.rows[row as usize + place]));
            differing ^= RowMask::from(a == b) << place;
        }
        differing
    }

    /// Hashes the values at some places of a state's row.
    #[inline(always)]
    pub fn hash_values(&self, state: State, among: RowMask, hasher: &mut impl Hasher) {
        let long_places = self.settings(state).long_places;
        for place in places(among & !long_places) {
            hasher.write_u128(bytemuck::cast(self.rows[state.row as usize + place]));
        }
        for place in places(among & long_places) {
            if let Value::Uniform(_, words) = self.value_at(state, place) {
                hasher.write(bytemuck::cast_slice(words));
            }
        }
    }
}
