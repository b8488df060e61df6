//! The material of glTF 2.0: metallic-roughness or specular-glossiness, with five maps.

use glam::Vec4;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{
    error::{Result, abi_enum, ensure},
    frame::{Material, TextureUse},
    handle::{Handle, Kind},
    resources::{BuiltInShader, MAX_ANISOTROPY, Sampling, VertexLayout},
    shader::Source,
};

/// The attributes that the shader reads beside the standard ones. Its `a_color` has the base colour multiplied in,
/// and is encoded, as any other shader wants it.
pub const TANGENT: &str = "kakan_a_tangent";
pub const LINEAR_COLOR: &str = "kakan_a_linear_color";
/// Each has two sets of texture coordinates. `a_texcoord` is set 0.
pub const MORE_TEXCOORDS: [&str; 2] = ["kakan_a_texcoords12", "kakan_a_texcoords34"];

static SHADER: BuiltInShader = BuiltInShader {
    name: "glTF",
    source: Source::built_in(
        concat!(
            include_str!("options.glsl"),
            include_str!("../outdoors.glsl"),
            include_str!("pbr.vert")
        ),
        concat!(
            include_str!("options.glsl"),
            include_str!("../outdoors.glsl"),
            include_str!("pbr.frag")
        ),
    ),
};

/// The samplers, in the order of [`Pbr::maps`].
const SAMPLERS: [&str; 5] = [
    "u_texture",
    "kakan_pbr_surface_map",
    "kakan_pbr_normal_map",
    "kakan_pbr_occlusion_map",
    "kakan_pbr_emissive_map",
];
pub const BASE_MAP: usize = 0;
pub const NORMAL_MAP: usize = 2;
pub const EMISSIVE_MAP: usize = 4;

// The bits of the shader's options. Bits 0 to 3 say which of the maps 1 to 4 the material has.
const HAS_MORE_TEXCOORDS: u8 = 1 << 4;
const HAS_VERTEX_COLORS: u8 = 1 << 5;
const IS_MASKED: u8 = 1 << 6;
const HAS_ALL_TEXCOORDS: u8 = 1 << 7;

abi_enum!(AlphaMode {
    Opaque = ALPHA_OPAQUE,
    Mask = ALPHA_MASK,
    Blend = ALPHA_BLEND,
});

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Map {
    pub texture: Handle,
    pub sampling: Sampling,
    /// Which of the vertices' five sets of coordinates it has. The base colour's is always 0.
    pub set: u8,
}

/// A glTF material. Its colours are linear.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pbr {
    pub base_color: [f32; 4],
    pub metalness: f32,
    pub roughness: f32,
    /// Set for specular-glossiness: the metalness is ignored, and `maps[1]` holds a specular colour and a glossiness.
    pub specular: Option<[f32; 3]>,
    pub emissive: [f32; 3],
    pub normal_scale: f32,
    pub occlusion_strength: f32,
    pub alpha_mode: AlphaMode,
    pub alpha_cutoff: f32,
    pub is_two_sided: bool,
    pub is_unlit: bool,
    /// Base colour, metalness and roughness, normals, occlusion, and emission.
    pub maps: [Option<Map>; 5],
}

impl Default for Pbr {
    fn default() -> Self {
        Self {
            base_color: [1.0; 4],
            metalness: 1.0,
            roughness: 1.0,
            specular: None,
            emissive: [0.0; 3],
            normal_scale: 1.0,
            occlusion_strength: 1.0,
            alpha_mode: AlphaMode::Opaque,
            alpha_cutoff: 0.5,
            is_two_sided: false,
            is_unlit: false,
            maps: [None; 5],
        }
    }
}

impl Pbr {
    pub fn check(&self) -> Result<()> {
        let specular = self.specular.unwrap_or_default();
        let others = [
            self.metalness,
            self.roughness,
            self.normal_scale,
            self.occlusion_strength,
            self.alpha_cutoff,
        ];
        let mut numbers =
            [&self.base_color[..], &self.emissive, &specular, &others].into_iter().flatten();
        ensure!(
            numbers.all(|number| number.is_finite()),
            InvalidValue,
            "one of its numbers is not finite"
        );
        for Map { texture, sampling, .. } in self.maps.iter().flatten() {
            texture.expect(&[Kind::Texture])?;
            ensure!(
                u32::from(sampling.anisotropy) <= MAX_ANISOTROPY,
                OutOfRange,
                "its anisotropy is too high"
            );
        }
        Ok(())
    }

    pub fn textures(&self) -> impl Iterator<Item = Handle> {
        self.maps.iter().flatten().map(|map| map.texture)
    }
}

/// A material as the shader takes it, for one kind of vertices.
#[derive(Clone)]
pub struct Look {
    options: u8,
    uniforms: [(&'static str, [f32; 4]); 7],
    textures: SmallVec<[(&'static str, TextureUse); 5]>,
    stand_in: Handle,
    is_one_sided: bool,
    is_blended: bool,
}

/// What [`Look::new`] needs to know about the geometry that is drawn with the material.
pub struct Wearer<'a> {
    pub layout: &'a VertexLayout,
    /// Whether it is made of triangles, and not of lines or points.
    pub has_area: bool,
    /// Whether its normals were worked out, and not given.
    pub lacks_normals: bool,
    /// As in [`Material`].
    pub stand_in: Handle,
    /// The base colour's texture if the material has none. It may be null.
    pub white: Handle,
}

impl Look {
    pub fn new(pbr: &Pbr, wearer: &Wearer<'_>) -> Self {
        let has = |attribute: &str| wearer.layout.find(attribute).is_some();
        let is_unlit = pbr.is_unlit || (wearer.lacks_normals && !wearer.has_area);
        let mut maps = pbr.maps.map(|map| map.map(|map| (map.texture, map.sampling, map.set)));
        if is_unlit {
            maps[1..].fill(None);
        }
        maps[NORMAL_MAP].take_if(|_| !has(TANGENT));
        let white =
            wearer.white.non_null().map(|white| (white, TextureUse::repeating(white).sampling, 0));
        maps[BASE_MAP] = maps[BASE_MAP].or(white);

        let flag = |is_set: bool, option: u8| if is_set { option } else { 0 };
        let mut options = flag(has(MORE_TEXCOORDS[0]), HAS_MORE_TEXCOORDS)
            | flag(has(MORE_TEXCOORDS[1]), HAS_ALL_TEXCOORDS)
            | flag(has(LINEAR_COLOR), HAS_VERTEX_COLORS)
            | flag(pbr.alpha_mode == AlphaMode::Mask, IS_MASKED);
        let mut textures = SmallVec::new();
        for (index, map) in maps.iter().enumerate() {
            if let Some((texture, sampling, _)) = *map {
                // Map `n` sets bit `n - 1`. The base colour's map has no bit.
                options |= 1 << index >> 1;
                textures.push((SAMPLERS[index], TextureUse::sampled(texture, sampling)));
            }
        }

        let is_blended = pbr.alpha_mode == AlphaMode::Blend;
        let with = |[red, green, blue]: [f32; 3], last: f32| [red, green, blue, last];
        let [metalness, roughness] =
            [pbr.metalness, pbr.roughness].map(|amount| amount.clamp(0.0, 1.0));
        let uniforms = [
            ("kakan_pbr_base", Vec4::from(pbr.base_color).max(Vec4::ZERO).into()),
            (
                "kakan_pbr_kind",
                [is_unlit.into(), wearer.lacks_normals.into(), is_blended.into(), pbr.alpha_cutoff],
            ),
            ("kakan_pbr_surface", [metalness, roughness, pbr.normal_scale, pbr.occlusion_strength]),
            (
                "kakan_pbr_specular",
                with(pbr.specular.unwrap_or_default(), pbr.specular.is_some().into()),
            ),
            ("kakan_pbr_emissive", with(pbr.emissive, pbr.is_two_sided.into())),
            (
                "kakan_pbr_sets",
                [1, 2, 3, 4].map(|index| maps[index].map_or(0.0, |map| map.2.into())),
            ),
            // For the lit material.
            ("kakan_encoded", [1.0; 4]),
        ];
        let is_one_sided = !pbr.is_two_sided;
        Self { options, uniforms, textures, stand_in: wearer.stand_in, is_one_sided, is_blended }
    }

    #[inline]
    pub fn material(&self) -> Material<'_> {
        Material {
            shader: &SHADER,
            options: self.options,
            // A blended part casts a shadow where it would pass as a masked one.
            casting_options: match self.is_blended || self.options & IS_MASKED != 0 {
                true => self.options & HAS_VERTEX_COLORS | IS_MASKED,
                false => 0,
            },
            lit_options: None,
            uniforms: &self.uniforms,
            textures: &self.textures,
            stand_in: self.stand_in,
            is_one_sided: self.is_one_sided,
            is_blended: self.is_blended,
        }
    }
}
