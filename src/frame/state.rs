//! A state, as a recording holds it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::binding_tree::Tree;
use crate::{
    abi::{self, Rect},
    error::abi_enum,
    handle::Handle,
    resources::{Dynamics, Filter, MipFilter, Raster, Sampling, Wrap},
    shader::UniformType,
};

abi_enum!(Order {
    Recorded = ORDER_RECORDED,
    Free = ORDER_FREE,
    BackToFront = ORDER_BACK_TO_FRONT,
    FrontToBack = ORDER_FRONT_TO_BACK,
    ByKey = ORDER_BY_KEY,
});

/// The parts of a state that are plain values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Options {
    pub shader: Handle,
    pub components: u32,
    pub order: Order,
    pub raster: Raster,
    pub dynamics: Dynamics,
    pub scissor: Option<Rect>,
    pub viewport: Rect,
    /// Whether the state's matrix stays a uniform, and is not multiplied into the instances. Jobs with exact
    /// transforms that meet exactly then still meet exactly after the matrix is applied.
    pub keeps_matrix: bool,
}

/// A fully resolved state, except for its matrix, which changes far more often than the rest.
#[derive(Clone, Debug)]
pub struct Settings {
    pub options: Options,
    /// `view` and `projection` are indices into the recording's `matrices`.
    pub view: u32,
    pub projection: u32,
    /// A range of the recording's `bindings`, sorted by name.
    pub bindings: Range<u32>,
    /// The bindings that did not fit in that range.
    pub more_bindings: Tree,
    /// The index of settings with the same options and camera. Where two settings have equal `like`, their
    /// options and cameras need no comparing.
    pub like: u32,
}

impl Settings {
    pub const DEFAULT: Self = Self {
        options: Options {
            shader: Handle::NULL,
            components: abi::COMPONENTS_ALL,
            order: Order::Recorded,
            raster: Raster::DEFAULT,
            dynamics: Dynamics { stencil_reference: 0, depth_bias: [0; 2] },
            scissor: None,
            viewport: Rect { x: 0, y: 0, width: 0, height: 0 },
            keeps_matrix: false,
        },
        view: 0,
        projection: 0,
        bindings: 0..0,
        more_bindings: Tree::EMPTY,
        like: 0,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TextureUse {
    pub texture: Handle,
    pub sampling: Sampling,
    pub previous_frame: bool,
}

/// What a state binds to a name. `W` holds the uniform's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value<W> {
    Uniform(UniformType, W),
    Texture(TextureUse),
}

/// A uniform's 32-bit words. Most uniforms are short, and are quicker to set and compare when stored inline.
#[derive(Clone, Copy, Debug)]
pub struct Words {
    /// The first four words, padded with zeros.
    pub head: [u32; 4],
    pub count: u32,
    /// Where all the words start in the recording's `uniform_words`, if there are more than four.
    pub start: u32,
}

impl Words {
    pub fn new(bytes: &[u8], table: &mut Vec<u32>) -> Self {
        let words = bytes.as_chunks().0.iter().map(|word| u32::from_ne_bytes(*word));
        let count = words.len() as u32;
        let start = table.len() as u32;
        let mut head = [0; 4];
        head.iter_mut().zip(words.clone()).for_each(|(to, word)| *to = word);
        if count > 4 {
            table.extend(words);
        }
        Self { head, count, start }
    }
}

/// A state: indices into the recording's `settings` and `matrices`. Zero is the default in both.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct State {
    pub settings: u32,
    pub matrix: u32,
}

impl TextureUse {
    /// How built-in shaders sample the host's materials.
    pub fn repeating(texture: Handle) -> Self {
        let sampling = Sampling {
            mip_filter: MipFilter::Linear,
            wrap: [Wrap::Repeat; 2],
            anisotropy: 4,
            ..Sampling::plain(Filter::Linear)
        };
        Self { texture, sampling, previous_frame: false }
    }
}
