//! The GLSL dialect: one source for every backend. `docs/shaders.md` is its manual.

pub mod cache;
mod flavor;
#[cfg(feature = "vulkan")]
mod glslang;
mod interface;
mod log;
mod rewrite;
#[cfg(feature = "vulkan")]
mod spirv;
mod tokens;

use std::borrow::Cow;

pub use flavor::{Dialect, Flavor, translate};
pub use interface::{Interface, UniformSlot, UniformType};
pub use log::{compile_error, link_error};
pub use rewrite::{Stage, original};

use serde::{Deserialize, Serialize};

use crate::{
    abi,
    error::{Result, abi_enum, ensure},
};

pub const MAX_SOURCE_BYTES: usize = 1 << 20;

/// Each component, with the name that it stands for and the macro that tells a shader of it.
pub const COMPONENTS: [(u32, &str, &str); 5] = [
    (abi::COMPONENT_POSITION, "a_position", "KAKAN_HAS_POSITION"),
    (abi::COMPONENT_NORMAL, "a_normal", "KAKAN_HAS_NORMAL"),
    (abi::COMPONENT_COLOR, "a_color", "KAKAN_HAS_COLOR"),
    (abi::COMPONENT_TEXCOORD, "a_texcoord", "KAKAN_HAS_TEXCOORD"),
    (abi::COMPONENT_TEXTURE, "u_texture", "KAKAN_HAS_TEXTURE"),
];
pub const ALL_COMPONENTS: u32 = (1 << COMPONENTS.len()) - 1;

/// The instance's attributes in their order in memory: the packed transform, then values.
pub const INSTANCE_ATTRIBUTES: [&str; 7] = [
    "kakan_i_place0",
    "kakan_i_place1",
    "kakan_i_place2",
    "kakan_i_value0",
    "kakan_i_value1",
    "kakan_i_value2",
    "kakan_i_value3",
];

abi_enum!(ClipDepth {
    MinusOneToOne = CLIP_DEPTH_MINUS_ONE_TO_ONE,
    ZeroToOne = CLIP_DEPTH_ZERO_TO_ONE,
});

/// What sets one program of a shader apart from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub components: u32,
    /// Whether the target has a colour attachment.
    pub writes_color: bool,
    pub draws_points: bool,
    pub clip_depth: ClipDepth,
}

/// A shader as the host wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    vertex: Cow<'static, str>,
    fragment: Cow<'static, str>,
}

impl Source {
    pub const fn built_in(vertex: &'static str, fragment: &'static str) -> Self {
        Self { vertex: Cow::Borrowed(vertex), fragment: Cow::Borrowed(fragment) }
    }

    pub fn new(vertex: &str, fragment: &str) -> Result<Self> {
        let copy = |text: &str| -> Cow<'static, str> {
            let text = text.strip_prefix('\u{FEFF}').unwrap_or(text);
            text.replace("\r\n", "\n").replace('\r', "\n").into()
        };
        let source = Self { vertex: copy(vertex), fragment: copy(fragment) };
        source.check().map(|()| source)
    }

    pub fn check(&self) -> Result<()> {
        for stage in [Stage::Vertex, Stage::Fragment] {
            let size = self.text(stage).len();
            ensure!(
                size <= MAX_SOURCE_BYTES,
                Limit,
                "{stage} has {size} bytes, over the limit of 1 MiB"
            );
        }
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.vertex.len() + self.fragment.len()
    }

    pub fn text(&self, stage: Stage) -> &str {
        match stage {
            Stage::Vertex => &self.vertex,
            Stage::Fragment => &self.fragment,
        }
    }

    /// The components whose macros the source tests. Only these make variants differ.
    pub fn components(&self) -> u32 {
        let names = [&self.vertex, &self.fragment].map(|text| tokens::identifiers(text));
        let tested = COMPONENTS.iter().filter(|each| names.iter().any(|set| set.contains(each.2)));
        tested.fold(0, |mask, each| mask | each.0)
    }

    /// How many vec4 values of a job the shader reads. Every instance has at least one.
    pub fn value_count(&self) -> u32 {
        let names = tokens::identifiers(&self.vertex);
        let read = |index: &u32| names.contains(format!("kakan_value{index}").as_str());
        (1..abi::MAX_JOB_VALUES).rev().find(read).map_or(1, |index| index + 1)
    }
}

/// A program for Vulkan. Attribute `i` of the interface has location `i`, the uniform block is
/// binding 0 of set 0, and sampler `i` is binding `i` of set 1.
#[cfg(feature = "vulkan")]
pub struct Spirv {
    pub vertex: Vec<u32>,
    pub fragment: Vec<u32>,
    pub interface: Interface,
}

#[cfg(feature = "vulkan")]
pub fn compile_spirv(source: &Source, variant: Variant) -> Result<Spirv> {
    let vertex = translate(source, Stage::Vertex, variant, &Flavor::of(Dialect::Vulkan))?;
    let fragment = translate(source, Stage::Fragment, variant, &Flavor::of(Dialect::Vulkan))?;
    let [mut vertex, mut fragment] =
        cache::get([&vertex, &fragment], || glslang::compile(&vertex, &fragment))?;
    let interface = spirv::link(&mut vertex, &mut fragment)?;
    Ok(Spirv { vertex, fragment, interface })
}

/// Frees the compiler's tables, in a build that will never compile again.
pub fn retire_compiler() {
    cache::replace(Vec::new());
    #[cfg(feature = "vulkan")]
    glslang::retire();
}

/// A program's interface, with no device to ask. Without the compiler it is empty.
pub fn reflect(source: &Source, variant: Variant) -> Result<Interface> {
    #[cfg(feature = "vulkan")]
    return Ok(compile_spirv(source, variant)?.interface);
    #[cfg(not(feature = "vulkan"))]
    translate(source, Stage::Vertex, variant, &Flavor::of(Dialect::Vulkan))
        .map(|_| Interface::default())
}
