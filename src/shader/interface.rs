//! What a compiled program reads, in terms that hold for every backend.

use std::fmt;

use super::StorageSlot;
use crate::error::abi_enum;

abi_enum!(UniformType {
    Float = UNIFORM_FLOAT,
    Vec2 = UNIFORM_VEC2,
    Vec3 = UNIFORM_VEC3,
    Vec4 = UNIFORM_VEC4,
    Int = UNIFORM_INT,
    Ivec2 = UNIFORM_IVEC2,
    Ivec3 = UNIFORM_IVEC3,
    Ivec4 = UNIFORM_IVEC4,
    Mat2 = UNIFORM_MAT2,
    Mat3 = UNIFORM_MAT3,
    Mat4 = UNIFORM_MAT4,
});

impl UniformType {
    /// Columns and rows.
    pub fn shape(self) -> (usize, usize) {
        match self {
            Self::Float | Self::Int => (1, 1),
            Self::Vec2 | Self::Ivec2 => (1, 2),
            Self::Vec3 | Self::Ivec3 => (1, 3),
            Self::Vec4 | Self::Ivec4 => (1, 4),
            Self::Mat2 => (2, 2),
            Self::Mat3 => (3, 3),
            Self::Mat4 => (4, 4),
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Int | Self::Ivec2 | Self::Ivec3 | Self::Ivec4)
    }

    /// The size of one value as the host gives it, in 32-bit words.
    pub fn words(self) -> usize {
        self.shape().0 * self.shape().1
    }
}

impl fmt::Display for UniformType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

abi_enum!(SamplerType {
    Flat = SAMPLER_TYPE_2D,
    Cube = SAMPLER_TYPE_CUBE,
    Array = SAMPLER_TYPE_ARRAY,
    FlatShadow = SAMPLER_TYPE_2D_SHADOW,
    CubeShadow = SAMPLER_TYPE_CUBE_SHADOW,
    ArrayShadow = SAMPLER_TYPE_ARRAY_SHADOW,
    Volume = SAMPLER_TYPE_3D,
    FlatUnsigned = SAMPLER_TYPE_2D_UINT,
    CubeUnsigned = SAMPLER_TYPE_CUBE_UINT,
    ArrayUnsigned = SAMPLER_TYPE_ARRAY_UINT,
    VolumeUnsigned = SAMPLER_TYPE_3D_UINT,
    FlatSigned = SAMPLER_TYPE_2D_INT,
    CubeSigned = SAMPLER_TYPE_CUBE_INT,
    ArraySigned = SAMPLER_TYPE_ARRAY_INT,
    VolumeSigned = SAMPLER_TYPE_3D_INT,
});

/// The kind of texture that a sampler reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SamplerShape {
    Flat,
    Cube,
    Array,
    Volume,
}

/// The numbers that a sampler reads, or that a fragment stage writes to a colour.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Numbers {
    #[default]
    Float,
    Signed,
    Unsigned,
}

impl SamplerType {
    /// The GLSL type names, in the order of the variants' values.
    pub const NAMES: [&str; 15] = [
        "sampler2D",
        "samplerCube",
        "sampler2DArray",
        "sampler2DShadow",
        "samplerCubeShadow",
        "sampler2DArrayShadow",
        "sampler3D",
        "usampler2D",
        "usamplerCube",
        "usampler2DArray",
        "usampler3D",
        "isampler2D",
        "isamplerCube",
        "isampler2DArray",
        "isampler3D",
    ];

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::NAMES.len() as u32).filter_map(|value| Self::from_abi(value, "").ok())
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub fn shape(self) -> SamplerShape {
        match self {
            Self::Flat | Self::FlatShadow | Self::FlatUnsigned | Self::FlatSigned => {
                SamplerShape::Flat
            }
            Self::Cube | Self::CubeShadow | Self::CubeUnsigned | Self::CubeSigned => {
                SamplerShape::Cube
            }
            Self::Array | Self::ArrayShadow | Self::ArrayUnsigned | Self::ArraySigned => {
                SamplerShape::Array
            }
            Self::Volume | Self::VolumeUnsigned | Self::VolumeSigned => SamplerShape::Volume,
        }
    }

    pub fn numbers(self) -> Numbers {
        match self {
            Self::FlatUnsigned
            | Self::CubeUnsigned
            | Self::ArrayUnsigned
            | Self::VolumeUnsigned => Numbers::Unsigned,
            Self::FlatSigned | Self::CubeSigned | Self::ArraySigned | Self::VolumeSigned => {
                Numbers::Signed
            }
            _ => Numbers::Float,
        }
    }

    pub fn is_shadow(self) -> bool {
        matches!(self, Self::FlatShadow | Self::CubeShadow | Self::ArrayShadow)
    }
}

impl fmt::Display for SamplerType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Where a uniform lies in its program's block, in 32-bit words. A struct's members are uniforms
/// of their own, named as in GLSL: `lights[1].color`. A matrix that is not square is an array of its columns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UniformSlot {
    pub name: String,
    pub kind: UniformType,
    /// The array's length, or 1.
    pub count: usize,
    pub offset: usize,
    pub element_stride: usize,
    pub column_stride: usize,
}

impl UniformSlot {
    /// Spreads tightly packed `values` over the block. Elements past the array's end are ignored.
    pub fn write(&self, values: &[u32], block: &mut [u32]) {
        let (columns, rows) = self.kind.shape();
        if values.len() == columns * rows && (columns == 1 || self.column_stride == rows) {
            return block[self.offset..][..values.len()].copy_from_slice(values);
        }
        for (index, element) in values.chunks_exact(self.kind.words()).take(self.count).enumerate()
        {
            for (column, words) in element.chunks_exact(rows).enumerate() {
                let at = self.offset + index * self.element_stride + column * self.column_stride;
                block[at..at + rows].copy_from_slice(words);
            }
        }
    }
}

/// Where a member lies in its uniform block, in 32-bit words. It is named as a [`UniformSlot`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlockMember {
    /// How the member is set by name, and where it is. The `column_stride` is that of rows, if they come first.
    pub slot: UniformSlot,
    /// How many columns each element has. If that is not as in `slot`, it is a matrix that is not square.
    pub columns: usize,
    pub is_row_major: bool,
}

impl BlockMember {
    /// Where the number in this row is, of a column that is counted through all the elements.
    fn place(&self, column: usize, row: usize) -> usize {
        let UniformSlot { offset, element_stride, column_stride, .. } = self.slot;
        let within = column % self.columns;
        let (line, along) = if self.is_row_major { (row, within) } else { (within, row) };
        offset + column / self.columns * element_stride + line * column_stride + along
    }

    /// Copies its value from `given`, which is all of its block, to the uniform that stands for it. What `given`
    /// is too short for is zero.
    pub fn copy(&self, given: &[u32], to: &UniformSlot, block: &mut [u32]) {
        let (columns, rows) = to.kind.shape();
        for element in 0..to.count {
            for column in 0..columns {
                let at = to.offset + element * to.element_stride + column * to.column_stride;
                for (row, word) in block[at..at + rows].iter_mut().enumerate() {
                    *word = given
                        .get(self.place(element * columns + column, row))
                        .copied()
                        .unwrap_or(0);
                }
            }
        }
    }
}

/// A uniform block in the std140 layout. Those of its members that the program reads are among its uniforms.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UniformBlock {
    pub name: String,
    pub members: Vec<BlockMember>,
}

impl UniformBlock {
    /// Its size in vec4.
    pub fn size(&self) -> usize {
        let last = |member: &BlockMember| {
            let (columns, rows) = member.slot.kind.shape();
            member.place((member.slot.count * columns).saturating_sub(1), rows - 1)
        };
        self.members.iter().map(|member| last(member) / 4 + 1).max().unwrap_or(0)
    }
}

/// Attributes and samplers that the program never reads are left out.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub attributes: Vec<(String, UniformType)>,
    pub samplers: Vec<(String, SamplerType)>,
    pub uniforms: Vec<UniformSlot>,
    pub blocks: Vec<UniformBlock>,
    pub block_words: usize,
    /// How many locations the varyings take in SPIR-V. GL's linker counts for itself.
    pub varyings: u32,
    pub storage: Vec<StorageSlot>,
    /// Of a compute program in SPIR-V: the size of a group, and the bytes of its shared variables.
    pub group_size: [u32; 3],
    pub shared_size: u32,
}
