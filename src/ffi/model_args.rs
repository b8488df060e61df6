//! Converts the API's records of models. Each function has the safety contract of `args`.

use super::args::{self, or};
use crate::{
    abi::{self, ModelDesc},
    bytes::Bytes,
    context::Context,
    error::{Result, ensure, known_flags},
    fallible::try_collect,
    features::models::{
        ModelOrder, ModelSource, Models,
        animation::{self, Interpolation, Property, RigDesc, Shape},
    },
    frame::TextureUse,
    handle::{Handle, Kind},
    os::{file::MAX_BYTES, heap},
    resources::{Filter, MAX_ANISOTROPY, MipFilter, Sampling, Wrap},
    shading::pbr::{AlphaMode, Map, Pbr},
};

const MAX_CLIP_MODELS: u32 = 4096;
const MAX_KEYS: u32 = 1 << 24;

unsafe fn read_each<T: args::Record, R>(
    items: *const T,
    count: u32,
    stride: u32,
    name: &str,
    read: impl Fn(T) -> Result<R>,
) -> Result<Vec<R>> {
    try_collect(args::items(items, count, stride, name)?.enumerate().map(|(index, item)| {
        // An item may have small allocations of its own, which add up.
        heap::check_room()?;
        read(item?).map_err(|error| error.about(format_args!("{name}[{index}]")))
    }))
}

unsafe fn copy<T: bytemuck::Pod>(first: *const T, count: usize, name: &str) -> Result<Vec<T>> {
    animation::from_bytes(args::bytes(first.cast(), count * size_of::<T>(), name)?)
}

unsafe fn channel(
    abi::Channel { bone, kind, interpolation, key_count, times, values }: abi::Channel,
) -> Result<animation::Channel> {
    args::check_limit(key_count, MAX_KEYS, "key_count")?;
    let property = Property::from_abi(kind, "kind")?;
    let interpolation = Interpolation::from_abi(interpolation, "interpolation")?;
    let times = copy(times, key_count as usize, "times")?;
    let mut channel =
        animation::Channel { bone, property, interpolation, times, values: Vec::new() };
    channel.values = copy(values, key_count as usize * channel.floats_per_key(), "values")?;
    Ok(channel)
}

unsafe fn arrays(desc: &ModelDesc) -> Result<RigDesc> {
    let bone = |bone: abi::Bone| {
        args::padding(bone.padding)?;
        Ok(animation::Bone {
            name: args::lossy_text(bone.name).into(),
            parent: bone.parent.try_into().ok(),
            translation: bone.translation,
            rotation: or(bone.rotation, [0.0, 0.0, 0.0, 1.0]),
            scale: or(bone.scale, [1.0; 3]),
            inverse_bind: Some(bone.inverse_bind).filter(|matrix| *matrix != [0.0; 16]),
        })
    };
    let clip = |abi::Clip { name, channels, channel_count, channel_stride, .. }| {
        let read = |given| channel(given);
        let channels = read_each(channels, channel_count, channel_stride, "channels", read)?;
        Ok(animation::Clip {
            name: args::lossy_text(name).into(),
            channels,
            morph_channels: Vec::new(),
        })
    };
    let vertex = |abi::ModelVertex { position, normal, texcoord, color, bones, weights, slack }| {
        let color = or(color, [255; 4]);
        let bones = bones.map(|bone| bone.try_into().unwrap_or(u16::MAX));
        Ok(animation::Vertex { position, normal, texcoord, color, bones, weights, slack })
    };
    let mut rig = RigDesc {
        bones: read_each(desc.bones, desc.bone_count, desc.bone_stride, "bones", bone)?,
        clips: read_each(desc.clips, desc.clip_count, desc.clip_stride, "clips", clip)?,
        vertices: read_each(
            desc.vertices,
            desc.vertex_count,
            desc.vertex_stride,
            "vertices",
            vertex,
        )?,
        indices: copy(desc.indices, desc.index_count as usize, "indices")?,
        ..RigDesc::default()
    };
    rig.fill_normals()?;
    Ok(rig)
}

pub unsafe fn read(context: &Context, desc: &ModelDesc) -> Result<ModelOrder> {
    heap::check_room()?;
    let flags = known_flags(desc.flags, abi::MODEL_CPU_SKINNING | abi::MODEL_BACKGROUND, "flags")?;
    let bones = desc.bone_count;
    ensure!(
        bones <= abi::MAX_BONES,
        Limit,
        "there are {bones} bones, over the limit of {}",
        abi::MAX_BONES
    );
    args::check_limit(desc.clip_model_count, MAX_CLIP_MODELS, "clip_model_count")?;
    let counts = [
        desc.bone_count,
        desc.clip_count,
        desc.vertex_count,
        desc.index_count,
        desc.rag_bone_count,
        desc.collider_count,
    ];
    animation::check_counts(counts.map(|count| count as usize))?;
    let has_arrays = desc.bone_count | desc.clip_count | desc.vertex_count | desc.index_count != 0;
    let sources = [has_arrays, !desc.path.is_null(), !desc.data.is_null()];
    ensure!(
        sources.iter().filter(|&&is_given| is_given).count() == 1,
        InvalidValue,
        "give just one of path, data and the arrays"
    );
    ensure!(!has_arrays || desc.scene == 0, InvalidValue, "scene is only for a file");
    let source = match sources {
        [true, ..] => ModelSource::Arrays(arrays(desc)?),
        [_, true, _] => ModelSource::Path(args::path(desc.path, "path")?),
        _ => {
            let size = desc.data_size;
            ensure!(
                size as u64 <= MAX_BYTES,
                Limit,
                "the file has {size} bytes, over the limit of 1 GiB"
            );
            ModelSource::Data(Bytes::of(args::bytes(desc.data, size, "data")?)?)
        }
    };
    let clip_model = |model: abi::Model| {
        context.features.of::<Models>().get(Handle(model.id).expect(&[Kind::Model])?)
    };
    let rag_bone = |abi::RagBone { bone, tip, stiffness, damping, radius }| {
        Ok(animation::RagBone { bone, tip, stiffness, damping, radius })
    };
    let collider = |abi::Collider { shape, bone, a, b, radius }| {
        let shape = Shape::from_abi(shape, "shape")?;
        Ok(animation::Collider { shape, bone: bone.try_into().ok(), a, b, radius })
    };
    // Bits are compared, so that a negative zero can ask for no gravity.
    let gives_gravity = desc.gravity.map(f32::to_bits) != [0; 3];
    let gravity = if gives_gravity { desc.gravity } else { [0.0, -9.81, 0.0] };
    let ModelDesc { rag_bones, rag_bone_count, rag_bone_stride, .. } = *desc;
    let ModelDesc { colliders, collider_count, collider_stride, .. } = *desc;
    let model_stride = size_of::<abi::Model>() as u32;
    Ok(ModelOrder {
        source,
        scene: desc.scene.checked_sub(1).map(|scene| scene as usize),
        rag_bones: read_each(rag_bones, rag_bone_count, rag_bone_stride, "rag_bones", rag_bone)?,
        colliders: read_each(colliders, collider_count, collider_stride, "colliders", collider)?,
        gravity,
        detail: super::detail_args::of_model(desc.detail)?,
        cpu_skinning: flags & abi::MODEL_CPU_SKINNING != 0,
        clip_models: read_each(
            desc.clip_models,
            desc.clip_model_count,
            model_stride,
            "clip_models",
            clip_model,
        )?,
        device: context.shared.capabilities()?,
    })
}

pub fn read_material(context: &Context, given: &abi::Pbr) -> Result<Pbr> {
    let flags =
        known_flags(given.flags, abi::PBR_TWO_SIDED | abi::PBR_UNLIT | abi::PBR_SPECULAR, "flags")?;
    let map = |given: abi::PbrMap, field: &str| {
        let read = |texture: Handle| {
            context.shared.state(texture.expect(&[Kind::Texture])?)?;
            ensure!(
                given.coordinates < 5,
                OutOfRange,
                "coordinates is {}, but there are at most 5",
                given.coordinates
            );
            let sampling = Sampling {
                skips_decoding: false,
                filter: Filter::from_abi(given.filter, "filter")?,
                mip_filter: MipFilter::from_abi(given.mip_filter, "mip_filter")?,
                wrap_w: Wrap::Clamp,
                wrap: [
                    Wrap::from_abi(given.wrap_u, "wrap_u")?,
                    Wrap::from_abi(given.wrap_v, "wrap_v")?,
                ],
                anisotropy: given.anisotropy.clamp(1, MAX_ANISOTROPY) as u8,
                compare: None,
            };
            Ok(Map { texture, sampling, set: given.coordinates as u8 })
        };
        Handle(given.texture.id)
            .non_null()
            .map(read)
            .transpose()
            .map_err(|error| error.about(field))
    };
    Ok(Pbr {
        base_color: given.base_color,
        metalness: given.metalness,
        roughness: given.roughness,
        specular: (flags & abi::PBR_SPECULAR != 0).then_some(given.specular),
        emissive: given.emissive,
        normal_scale: given.normal_scale,
        occlusion_strength: given.occlusion_strength,
        alpha_mode: AlphaMode::from_abi(given.alpha_mode, "alpha_mode")?,
        alpha_cutoff: given.alpha_cutoff,
        is_two_sided: flags & abi::PBR_TWO_SIDED != 0,
        is_unlit: flags & abi::PBR_UNLIT != 0,
        maps: [
            map(given.base_map, "base_map")?,
            map(given.surface_map, "surface_map")?,
            map(given.normal_map, "normal_map")?,
            map(given.occlusion_map, "occlusion_map")?,
            map(given.emissive_map, "emissive_map")?,
        ],
    })
}

pub fn material_record(material: &Pbr) -> abi::Pbr {
    let flag = |is_set: bool, flag: u32| if is_set { flag } else { 0 };
    let [base_map, surface_map, normal_map, occlusion_map, emissive_map] =
        material.maps.map(|map| {
            let none = Map {
                set: 0,
                texture: Handle::NULL,
                sampling: TextureUse::repeating(Handle::NULL).sampling,
            };
            let Map { texture, sampling, set } = map.unwrap_or(none);
            abi::PbrMap {
                texture: abi::Texture { id: texture.0 },
                filter: sampling.filter as u32,
                mip_filter: sampling.mip_filter as u32,
                wrap_u: sampling.wrap[0] as u32,
                wrap_v: sampling.wrap[1] as u32,
                anisotropy: sampling.anisotropy.into(),
                coordinates: set.into(),
            }
        });
    abi::Pbr {
        struct_size: 0,
        flags: flag(material.is_two_sided, abi::PBR_TWO_SIDED)
            | flag(material.is_unlit, abi::PBR_UNLIT)
            | flag(material.specular.is_some(), abi::PBR_SPECULAR),
        alpha_mode: material.alpha_mode as u32,
        alpha_cutoff: material.alpha_cutoff,
        base_color: material.base_color,
        metalness: material.metalness,
        roughness: material.roughness,
        specular: material.specular.unwrap_or_default(),
        emissive: material.emissive,
        normal_scale: material.normal_scale,
        occlusion_strength: material.occlusion_strength,
        base_map,
        surface_map,
        normal_map,
        occlusion_map,
        emissive_map,
    }
}
