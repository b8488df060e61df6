//! A state, as a recording holds it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{
    binding_tree::Tree,
    bindings::{Binding, BindingKind, RowMask},
};
use crate::{
    abi::{self, Rect},
    error::abi_enum,
    handle::Handle,
    resources::{Blend, Dynamics, Filter, MipFilter, Raster, RasterDetails, Sampling, Wrap},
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
    /// 1 more than an index into the recording's `lights`, or 0 for none.
    #[serde(default)]
    pub light: u32,
    /// `None` stands for the default, which nearly all states have, and is quick to compare.
    #[serde(default)]
    pub details: Option<Details>,
}

/// The options that few states set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Details {
    pub raster: RasterDetails,
    /// The bits of four floats.
    pub blend_constant: [u32; 4],
    pub query: Handle,
}

impl Details {
    pub const DEFAULT: Self =
        Self { raster: RasterDetails::DEFAULT, blend_constant: [0; 4], query: Handle::NULL };
}

impl Options {
    pub fn details(&self) -> &Details {
        self.details.as_ref().unwrap_or(&Details::DEFAULT)
    }

    pub fn change_details(&mut self, change: impl FnOnce(&mut Details)) {
        let mut details = *self.details();
        change(&mut details);
        self.details = (details != Details::DEFAULT).then_some(details);
    }

    /// Whether it has this `abi::RASTER_` flag.
    #[inline]
    pub fn has_raster_flag(&self, flag: u32) -> bool {
        self.details.as_ref().is_some_and(|details| details.raster.has(flag))
    }

    /// Whether its blending lets what is opaque hide what is behind it.
    #[inline]
    pub fn covers(&self) -> bool {
        match self.raster.blend {
            Blend::Off | Blend::Alpha | Blend::Premultiplied => true,
            Blend::Add | Blend::Multiply => false,
            Blend::Custom => self.details().raster.colors[0].covers(),
        }
    }
}

/// A fully resolved state, except for its matrix and its row of values, which change far more often.
#[derive(Clone, Debug)]
pub struct Settings {
    pub options: Options,
    /// `view` and `projection` are indices into the recording's `matrices`.
    pub view: u32,
    pub projection: u32,
    /// A range of the recording's `bindings`, sorted by name.
    pub bindings: Range<u32>,
    /// Which of those are textures, and which are uniforms of more than four words.
    pub texture_places: RowMask,
    pub long_places: RowMask,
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
            dynamics: Dynamics { stencil_reference: 0, back_reference: None, depth_bias: [0; 2] },
            scissor: None,
            viewport: Rect { x: 0, y: 0, width: 0, height: 0 },
            keeps_matrix: false,
            light: 0,
            details: None,
        },
        view: 0,
        projection: 0,
        bindings: 0..0,
        texture_places: 0,
        long_places: 0,
        more_bindings: Tree::EMPTY,
        like: 0,
    };

    /// `list` is the part of the recording's bindings from `first` on.
    pub(super) fn set_list(&mut self, first: usize, list: &[Binding]) {
        self.bindings = first as u32..(first + list.len()) as u32;
        self.texture_places = 0;
        self.long_places = 0;
        for (place, binding) in list.iter().enumerate() {
            self.texture_places |= RowMask::from(binding.kind == BindingKind::Texture) << place;
            self.long_places |= RowMask::from(binding.kind.is_long()) << place;
        }
    }

    pub fn all_places(&self) -> RowMask {
        ((1_u64 << self.bindings.len()) - 1) as RowMask
    }
}

/// A texture or a buffer, as a state gives it to shaders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TextureUse {
    pub texture: Handle,
    pub sampling: Sampling,
    pub previous_frame: bool,
    /// Set for storage, which a compute shader may write: the mip of an image, or 0 for a buffer.
    #[serde(default)]
    pub storage: Option<u8>,
}

/// What a state binds to a name. `W` holds the uniform's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value<W> {
    Uniform(UniformType, W),
    Texture(TextureUse),
}

impl<'a> Value<&'a [u32]> {
    pub fn as_bytes(self) -> Value<&'a [u8]> {
        match self {
            Self::Uniform(kind, words) => Value::Uniform(kind, bytemuck::cast_slice(words)),
            Self::Texture(used) => Value::Texture(used),
        }
    }
}

/// A state: indices into the recording's `settings`, `matrices` and `rows`. Zero is the default in each.
#[derive(Clone, Copy, Debug, Default)]
pub struct State {
    pub settings: u32,
    pub matrix: u32,
    /// Where the values of the settings' listed bindings start. It is 0 if they list none.
    pub row: u32,
}

impl State {
    /// Equal for states that are the same apart from their matrix.
    #[inline(always)]
    pub fn without_matrix(self) -> (u32, u32) {
        (self.settings, self.row)
    }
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
        Self::sampled(texture, sampling)
    }

    pub fn sampled(texture: Handle, sampling: Sampling) -> Self {
        Self { texture, sampling, previous_frame: false, storage: None }
    }

    pub fn storage(resource: Handle, mip: u8) -> Self {
        Self { storage: Some(mip), ..Self::sampled(resource, Sampling::plain(Filter::Nearest)) }
    }
}
