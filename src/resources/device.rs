//! The half of a backend that makes and destroys objects. `gpu::Backend` adds the drawing.

use super::{Formats, Level, Native, PipelineDesc, SurfaceShape, TextureShape};
use crate::{
    abi::Rect,
    error::{Result, abi_enum},
    shader::{Interface, Source, Variant},
};

abi_enum!(BackendKind {
    Auto = BACKEND_AUTO,
    Vulkan = BACKEND_VULKAN,
    Gl = BACKEND_GL,
    Gles = BACKEND_GLES,
    Gl21 = BACKEND_GL21,
    Gles2 = BACKEND_GLES2,
    Null = BACKEND_NULL,
});

impl BackendKind {
    /// The backends that draw, best first.
    pub const DRAWING: [Self; 5] = [Self::Vulkan, Self::Gl, Self::Gles, Self::Gl21, Self::Gles2];

    pub fn is_gl(self) -> bool {
        matches!(self, Self::Gl | Self::Gles | Self::Gl21 | Self::Gles2)
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Clone, Debug)]
pub struct Capabilities {
    pub backend: BackendKind,
    pub device_name: String,
    pub software: bool,
    pub validation: bool,
    /// Whether the context or device is the host's, so that textures can be shared with it.
    pub belongs_to_host: bool,
    /// How many devices the host has lent before this one.
    pub number: u32,
    /// `abi::FEATURE_` flags.
    pub features: u32,
    pub formats: Formats,
    /// Whether a texture with mips must have them all, as on ES 2.0.
    pub needs_all_mips: bool,
    pub max_samples: u32,
    pub max_colors: u32,
    pub max_layers: u32,
    /// Of each side of a 3D texture, or 0 if there are none.
    pub max_volume_size: u32,
    pub max_anisotropy: u32,
    /// Also the limit of a target's and a viewport's size.
    pub max_texture_size: u32,
    /// The greatest value of an index.
    pub max_index: u32,
    /// The limit on the attributes of the mesh and of the instance together.
    pub max_attributes: usize,
    pub max_samplers: usize,
    /// In bytes, of a buffer that shaders read.
    pub max_buffer_size: u32,
    /// How many skinning matrices fit beside a shader's own uniforms: a multiple of [`JOINT_STEP`].
    pub max_joints: usize,
    /// Whether a draw can have a base vertex, and a first instance, with no rebinding.
    pub has_base_vertex: bool,
    /// Otherwise an instance's matrix and values are uniforms, and it can have nothing more.
    pub has_instance_attributes: bool,
    /// Whether one texture can be sampled both with and without decoding its sRGB.
    pub has_srgb_views: bool,
    /// Whether a fragment stage has `highp`, which shadows need.
    pub has_precise_fragments: bool,
    /// A uniform block starts at a multiple of this many 32-bit words.
    pub uniform_alignment: usize,
}

impl Capabilities {
    pub fn has(&self, feature: u32) -> bool {
        self.features & feature != 0
    }

    /// Whether skinning matrices go into a texture, so that many poses share a draw. `max_joints` does not count then.
    pub fn has_joint_texture(&self) -> bool {
        self.has(crate::abi::FEATURE_MODERN_GLSL)
            && self.has_instance_attributes
            && self.formats.sampled.has(super::Format::Rgba32f)
            && self.max_joints > 0
    }
}

/// What `max_index` is at least, by Vulkan and by ES 3.0.
pub const LEAST_MAX_INDEX: u32 = (1 << 24) - 1;

/// Programs have room for a multiple of this many joints, so that models share them.
pub const JOINT_STEP: usize = 16;
/// So many joints take 12 of the 16 KiB that Vulkan promises for a uniform block.
pub const MAX_JOINTS: usize = 256;

pub const ALL_FEATURES: u32 = crate::abi::FEATURE_BUFFERS_IN_DRAWS * 2 - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferId(pub usize);
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureId(pub usize);
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProgramId(pub usize);
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PipelineId(pub usize);
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SurfaceId(pub usize);
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ReadId(pub usize);

#[derive(Clone, Copy, Debug)]
pub enum Object {
    Buffer(BufferId),
    Texture(TextureId),
    Program(ProgramId),
    Pipeline(PipelineId),
    Surface(SurfaceId),
    Read(ReadId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferUsage {
    Vertices,
    Indices,
    Instances,
    /// For shaders to read and write, and for all of the above and the arguments of indirect calls.
    Storage,
}

/// All arguments are checked already, so a device reports only what cannot be foreseen. Calls take
/// effect in order: a write or a destroy never disturbs a plan that was executed before it.
pub trait Device {
    fn capabilities(&self) -> &Capabilities;

    /// `size` is not zero, and `initial` fills the buffer from its start.
    fn create_buffer(
        &mut self,
        usage: BufferUsage,
        size: usize,
        initial: &[u8],
    ) -> Result<BufferId>;
    fn write_buffer(&mut self, buffer: BufferId, offset: usize, bytes: &[u8]) -> Result<()>;

    /// If the shape starts clear, colour and stencil start as zero and depth as 1.
    fn create_texture(&mut self, shape: TextureShape) -> Result<TextureId>;
    /// Borrows a texture of the host's. Only a device that is the host's is asked.
    fn import_texture(&mut self, shape: TextureShape, native: Native) -> Result<TextureId>;
    /// Rows have no padding.
    fn write_texture(
        &mut self,
        texture: TextureId,
        level: Level,
        area: Rect,
        pixels: &[u8],
    ) -> Result<()>;
    /// Generates each mip after the first from the one before it.
    fn generate_mips(&mut self, texture: TextureId) -> Result<()>;

    fn create_program(
        &mut self,
        source: &Source,
        variant: Variant,
    ) -> Result<(ProgramId, Interface)>;
    fn create_pipeline(&mut self, desc: &PipelineDesc) -> Result<PipelineId>;

    fn create_surface(&mut self, shape: &SurfaceShape) -> Result<SurfaceId>;
    /// Changes the size or the vsync. A new size clears the content.
    fn configure_surface(&mut self, surface: SurfaceId, shape: &SurfaceShape) -> Result<()>;

    /// The colour that targets draw into, unless the surface has no pixels or is the host's.
    /// It can be sampled and copied like any other target.
    fn back_buffer(&self, surface: SurfaceId) -> Option<TextureId>;
    /// The depth texture that goes with the back buffer, on a device that draws.
    fn depth_buffer(&self, _surface: SurfaceId) -> Option<TextureId> {
        None
    }

    /// Names an object for the driver's messages and for tools, if the debug checks are on.
    fn label(&mut self, _object: Object, _label: &str) {}

    /// A program's pipelines are destroyed before it is.
    fn destroy(&mut self, object: Object);
}
