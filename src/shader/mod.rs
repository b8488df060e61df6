//! The GLSL dialect: one source for every backend. `docs/shaders.md` is its manual.

mod blocks;
pub mod cache;
mod casting;
mod flavor;
#[cfg(feature = "vulkan")]
mod glslang;
mod initialisers;
mod interface;
pub mod lifting;
mod log;
mod modern;
mod precision;
mod reach;
mod rewrite;
mod source;
#[cfg(feature = "vulkan")]
mod spirv;
mod storage;
mod subscripts;
mod tokens;
mod uniform_blocks;
mod varying_blocks;

#[cfg(feature = "vulkan")]
use std::path::Path;

pub use flavor::{Dialect, Flavor, translate};
pub use interface::{
    BlockMember, Interface, Numbers, SamplerShape, SamplerType, UniformBlock, UniformSlot,
    UniformType,
};
pub use log::{compile_error, hidden_block, link_error};
pub use modern::color_numbers;
pub use reach::reach;
pub use rewrite::{Stage, restore_names};
pub use source::{Input, MAX_SOURCE_BYTES, Source, SourceDesc};
#[cfg(feature = "vulkan")]
pub use spirv::link;
pub use storage::*;

use crate::{
    abi,
    error::{Result, abi_enum},
};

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

abi_enum!(#[derive(Default)] ClipDepth {
    #[default]
    MinusOneToOne = CLIP_DEPTH_MINUS_ONE_TO_ONE,
    ZeroToOne = CLIP_DEPTH_ZERO_TO_ONE,
});

/// What sets one program of a shader apart from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub components: u32,
    /// How many colour attachments the target has.
    pub colors: u8,
    pub draws_points: bool,
    pub skinning: Skinning,
    /// Bit N defines the macro `KAKAN_OPTION_N`. Only built-in shaders have options.
    pub options: u8,
    /// Which parts of the lighting model it has. See the constants.
    pub light: u8,
    pub role: Role,
    pub numbering: Numbering,
    pub instances: InstanceSource,
    pub clip_depth: ClipDepth,
}

/// Where a program gets its instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InstanceSource {
    /// From the planner, in whatever way the backend has.
    Merged,
    /// As attributes, from a buffer that the CPU cannot see.
    Buffer,
    /// All have the same, in [`JOB_UNIFORM`]. So it is for every compute shader, whatever its variant says.
    Job,
}

/// The job's instance, as an array of vec4.
pub const JOB_UNIFORM: &str = "kakan_u_job";

/// Where `gl_InstanceID` comes from, in a shader that reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Numbering {
    /// Each instance has it in one more vec4, after the job's values.
    Carried,
    /// It is the device's own index. The draw's first instance must be 0, since only Vulkan counts that in.
    Device,
    Zero,
}

/// The instance's attribute that has its index, as [`lifting::lifted_integer`] gives that.
pub const INDEX_ATTRIBUTE: &str = "kakan_i_instance";

/// What becomes of the colour that a fragment stage writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Plain,
    /// Its alpha becomes 1.
    Covering,
    /// It draws into a shadow map, where the colour does not count.
    Casting,
    /// Likewise, but only where its alpha is a half or more.
    CastingByAlpha,
}

impl Variant {
    pub const PLAIN: Self = Self {
        components: 0,
        colors: 1,
        draws_points: false,
        skinning: Skinning::Off,
        options: 0,
        light: 0,
        role: Role::Plain,
        numbering: Numbering::Carried,
        instances: InstanceSource::Merged,
        clip_depth: ClipDepth::MinusOneToOne,
    };

    /// The state sets a light.
    pub const LIGHT: u8 = 1;
    /// There is a shadow map, and the sun has a part in it.
    pub const SHADOWS: u8 = 2;
    pub const SUN_SHADOWS: u8 = 4;
    pub const LAMPS: u8 = 8;
    pub const SKY_PICTURE: u8 = 16;
    /// The shader applies the target's exposure and tone mapping.
    pub const MAPS_TONES: u8 = 32;
    /// The shader is to leave out what it can do without, since it was over a limit of the device.
    pub const SPARING: u8 = 64;
    /// The macro that each of those bits defines.
    const LIGHT_MACROS: [&str; 7] = [
        "KAKAN_LIGHT",
        "KAKAN_SHADOWS",
        "KAKAN_SUN_SHADOWS",
        "KAKAN_LAMPS",
        "KAKAN_SKY_PICTURE",
        "KAKAN_MAPS_TONES",
        "KAKAN_SPARING",
    ];
}

/// A stage that names this macro gets the lighting model before its own text.
const LIGHTING_MARK: &str = "KAKAN_LIGHTING";

/// Where a program finds its skinning matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Skinning {
    Off,
    /// In an array with room for so many.
    Uniforms(u16),
    /// In [`JOINT_SAMPLER`], from where each instance says. Only modern GLSL can read that.
    Texture {
        has_eight_weights: bool,
    },
}

pub const JOINT_SAMPLER: &str = "kakan_u_joint_rows";
/// The instance's attribute that says which matrix of that texture is its first.
pub const JOINT_ATTRIBUTE: &str = "kakan_i_first_joint";
/// So many matrices, of three texels each, are in a row of that texture.
pub const JOINTS_IN_ROW: usize = 512;

/// A program for Vulkan. Attribute `i` of the interface has location `i`, the uniform block is
/// binding 0 of set 0, and sampler `i` is binding `i` of set 1. Buffers and images are in
/// [`STORAGE_SET`]. A compute program has its one stage in `vertex`, and no `fragment`.
#[cfg(feature = "vulkan")]
pub struct Spirv {
    pub vertex: Vec<u32>,
    pub fragment: Vec<u32>,
    pub interface: Interface,
}

#[cfg(feature = "vulkan")]
pub fn compile_spirv(
    source: &Source,
    variant: Variant,
    cache_folder: Option<&Path>,
) -> Result<Spirv> {
    let flavor = Flavor::of(Dialect::Vulkan);
    let compile = |source: &Source| {
        let vertex = translate(source, Stage::Vertex, variant, &flavor)?;
        let fragment = if source.is_compute {
            String::new()
        } else {
            translate(source, Stage::Fragment, variant, &flavor)?
        };
        cache::get([&vertex, &fragment], cache_folder, || glslang::compile(&vertex, &fragment))
    };
    let (blocks, [mut vertex, mut fragment]) = match source.block_forms()? {
        Some(forms) => (spirv::blocks(&compile(&forms.laid_out)?)?, compile(&forms.plain)?),
        None => (Vec::new(), compile(source)?),
    };
    let mut interface = Interface { blocks, ..link(&mut vertex, &mut fragment)? };
    spirv::add_storage([&vertex, &fragment], source.storage()?, &mut interface)?;
    Ok(Spirv { vertex, fragment, interface })
}

/// Frees the compiler's tables and its cache. No thread may be compiling.
pub fn shut_down_compiler() {
    cache::replace(Vec::new());
    #[cfg(feature = "vulkan")]
    glslang::retire();
}

/// A program's interface, with no device to ask. Without the compiler it is empty.
pub fn reflect(source: &Source, variant: Variant) -> Result<Interface> {
    #[cfg(feature = "vulkan")]
    return Ok(compile_spirv(source, variant, None)?.interface);
    #[cfg(not(feature = "vulkan"))]
    translate(source, Stage::Vertex, variant, &Flavor::of(Dialect::Vulkan))
        .map(|_| Interface::default())
}
