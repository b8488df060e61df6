//! Materials, and the images that they use.

use glam::{Affine2, Vec2, Vec3};
use rustc_hash::FxHashMap;

use super::{
    broken, item,
    json::{self, Root, TextureInfo},
};
use crate::{
    error::{Error, Result, ensure, error},
    handle::{Handle, Kind},
    resources::{Filter, MipFilter, Sampling, Wrap},
    shading::pbr::{AlphaMode, BASE_MAP, Map, Pbr},
};

const NEAREST: u32 = 9728;
const LINEAR: u32 = 9729;
const NEAREST_MIPMAP_NEAREST: u32 = 9984;
const LINEAR_MIPMAP_NEAREST: u32 = 9985;
const CLAMP_TO_EDGE: u32 = 33071;
const MIRRORED_REPEAT: u32 = 33648;
const ANISOTROPY: u8 = 4;
const MAX_IMAGES: usize = 1 << 14;

/// One of the file's sets of texture coordinates, with a transform. The importer applies that to the vertices, so
/// that any shader finds the base colour at `a_texcoord`.
#[derive(Clone, Copy, PartialEq)]
pub struct Mapping {
    pub set: u32,
    pub transform: Affine2,
}

impl Mapping {
    const PLAIN: Self = Self { set: 0, transform: Affine2::IDENTITY };

    fn of(info: &TextureInfo) -> Self {
        let json::TextureTransform { offset, rotation, scale, tex_coord } =
            info.extensions.transform;
        // V points down, so a turn that is counter-clockwise in the picture is negative.
        let transform = Affine2::from_scale_angle_translation(
            scale.map_or(Vec2::ONE, Vec2::from),
            -rotation,
            offset.into(),
        );
        Self { set: tex_coord.unwrap_or(info.tex_coord), transform }
    }
}

pub struct Materials {
    /// The file's, and then the default one.
    pub all: Vec<Pbr>,
    /// For each of those, what its maps' `set` stand for. There is at least one.
    pub mappings: Vec<Vec<Mapping>>,
    /// The images that they use, each once.
    pub images: Vec<usize>,
    /// The index in `images` of each buffer view or URI.
    by_source: FxHashMap<(Option<usize>, Option<String>), usize>,
    by_image: FxHashMap<usize, usize>,
}

fn sampling(sampler: &json::Sampler) -> Sampling {
    let wrap = |mode: u32| match mode {
        CLAMP_TO_EDGE => Wrap::Clamp,
        MIRRORED_REPEAT => Wrap::Mirror,
        _ => Wrap::Repeat,
    };
    // kakan has one filter. That for magnifying shows the most.
    let is_nearest = sampler.mag_filter == NEAREST;
    Sampling {
        filter: if is_nearest { Filter::Nearest } else { Filter::Linear },
        mip_filter: match sampler.min_filter {
            NEAREST | LINEAR => MipFilter::Off,
            NEAREST_MIPMAP_NEAREST | LINEAR_MIPMAP_NEAREST => MipFilter::Nearest,
            _ => MipFilter::Linear,
        },
        wrap: [wrap(sampler.wrap_s), wrap(sampler.wrap_t)],
        wrap_w: Wrap::Clamp,
        anisotropy: ANISOTROPY,
        compare: None,
        skips_decoding: false,
    }
}

impl Materials {
    /// Only the materials that `is_used` get their maps.
    pub fn read(root: &Root, is_used: &[bool], warnings: &mut Vec<Error>) -> Result<Self> {
        let mut this = Self {
            all: Vec::new(),
            mappings: Vec::new(),
            images: Vec::new(),
            by_source: FxHashMap::default(),
            by_image: FxHashMap::default(),
        };
        for (index, material) in root.materials.iter().enumerate() {
            let about = |error: Error| error.about(format_args!("materials[{index}]"));
            let (mut pbr, infos) = factors(material).map_err(about)?;
            // A texture of the state's goes by the first set, if the material has no base colour's to say otherwise.
            let mut mappings = Vec::from_iter(infos[BASE_MAP].is_none().then_some(Mapping::PLAIN));
            for (map, info) in pbr.maps.iter_mut().zip(infos).filter(|_| is_used[index]) {
                let Some(info) = info else { continue };
                *map = this.map(root, info, &mut mappings).map_err(about)?;
                if map.is_none() {
                    warnings.push(error!(
                        Unsupported,
                        "textures[{}] has no image that kakan reads", info.index
                    ));
                }
            }
            if mappings.is_empty() {
                mappings.push(Mapping::PLAIN);
            }
            this.all.push(pbr);
            this.mappings.push(mappings);
        }
        this.all.push(Pbr::default());
        this.mappings.push(vec![Mapping::PLAIN]);
        Ok(this)
    }

    fn map(
        &mut self,
        root: &Root,
        info: &TextureInfo,
        mappings: &mut Vec<Mapping>,
    ) -> Result<Option<Map>> {
        let json::Texture { source, sampler, extensions } =
            item(&root.textures, info.index, "textures")?;
        let Some(source) = extensions.basis.source.or(extensions.webp.source).or(*source) else {
            return Ok(None);
        };
        let image = item(&root.images, source, "images")?;
        let next = self.images.len();
        let picture = *self.by_image.entry(source).or_insert_with(|| {
            *self.by_source.entry((image.buffer_view, image.uri.clone())).or_insert(next)
        });
        if picture == next {
            self.images.push(source);
        }
        ensure!(
            picture < MAX_IMAGES,
            Limit,
            "the materials use more images than the limit of {MAX_IMAGES}"
        );
        let mapping = Mapping::of(info);
        if !mapping.transform.is_finite() {
            return Err(broken("a texture's transform is not finite"));
        }
        if !mappings.contains(&mapping) {
            mappings.push(mapping);
        }
        let sampler =
            sampler.map(|sampler| item(&root.samplers, sampler, "samplers")).transpose()?;
        Ok(Some(Map {
            texture: Handle::with_serial(Kind::Texture, 1, picture),
            sampling: sampling(sampler.unwrap_or(&json::Sampler::default())),
            set: mappings.iter().take_while(|each| **each != mapping).count() as u8,
        }))
    }
}

/// The material without its maps, and what the file says of those.
fn factors(material: &json::Material) -> Result<(Pbr, [Option<&TextureInfo>; 5])> {
    let json::Material {
        pbr_metallic_roughness: metal,
        normal_texture,
        occlusion_texture,
        extensions,
        ..
    } = material;
    let strength = extensions.emission.emissive_strength.unwrap_or(1.0);
    let mut pbr = Pbr {
        base_color: metal.base_color_factor.unwrap_or([1.0; 4]),
        metalness: metal.metallic_factor.unwrap_or(1.0),
        roughness: metal.roughness_factor.unwrap_or(1.0),
        emissive: (Vec3::from(material.emissive_factor) * strength).into(),
        normal_scale: normal_texture.as_ref().and_then(|info| info.scale).unwrap_or(1.0),
        occlusion_strength: occlusion_texture
            .as_ref()
            .and_then(|info| info.strength)
            .unwrap_or(1.0),
        alpha_mode: match material.alpha_mode.as_deref() {
            None | Some("OPAQUE") => AlphaMode::Opaque,
            Some("MASK") => AlphaMode::Mask,
            Some("BLEND") => AlphaMode::Blend,
            Some(other) => return Err(broken(format_args!("alphaMode is {other:?}"))),
        },
        alpha_cutoff: material.alpha_cutoff.unwrap_or(0.5),
        is_two_sided: material.double_sided,
        is_unlit: extensions.unlit.is_some(),
        ..Pbr::default()
    };
    let mut infos = [
        &metal.base_color_texture,
        &metal.metallic_roughness_texture,
        normal_texture,
        occlusion_texture,
        &material.emissive_texture,
    ];
    if pbr.is_unlit {
        infos[1..].fill(&None);
    } else if let Some(glossy) = &extensions.specular_glossiness {
        pbr.base_color = glossy.diffuse_factor.unwrap_or([1.0; 4]);
        pbr.metalness = 0.0;
        pbr.roughness = 1.0 - glossy.glossiness_factor.unwrap_or(1.0);
        pbr.specular = Some(glossy.specular_factor.unwrap_or([1.0; 3]));
        infos[0] = &glossy.diffuse_texture;
        infos[1] = &glossy.specular_glossiness_texture;
    }
    Ok((pbr, infos.map(Option::as_ref)))
}
