//! Reads a model from the host's arrays or from a file. Each function has the safety contract of `args`.

use std::path::Path;

use super::args::{self, or};
use crate::{
    abi::{self, ModelDesc},
    error::{Result, ensure, known_flags},
    fallible::try_collect,
    features::models::{
        Model,
        animation::{self, Interpolation, Property, Rig, RigDesc, Shape},
    },
    handle::Handle,
    os::{
        file::{self, MAX_BYTES},
        heap,
    },
    resources::files::{ImageFile, Input, Pictures},
};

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
        Ok(animation::Clip { name: args::lossy_text(name).into(), channels })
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

/// An imported rig, its metalness and roughness, and the PNG file of its texture.
type Imported = (RigDesc, [f32; 2], Option<Vec<u8>>);

#[cfg(feature = "gltf")]
fn import(bytes: &[u8], folder: Option<&Path>) -> Result<Imported> {
    let found = crate::features::models::gltf::import(bytes, folder)?;
    Ok((found.rig, [found.metalness, found.roughness], found.png))
}

#[cfg(not(feature = "gltf"))]
fn import(_: &[u8], _: Option<&Path>) -> Result<Imported> {
    Err(crate::error::error!(Unsupported, "the import of glTF is not built in"))
}

/// Returns the model and the picture of its texture.
pub unsafe fn read(desc: &ModelDesc) -> Result<(Model, Option<Pictures>)> {
    heap::check_room()?;
    let cpu_skinning = known_flags(desc.flags, abi::MODEL_CPU_SKINNING, "flags")? != 0;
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
    let (rig, [metalness, roughness], png) = match sources {
        [true, ..] => (arrays(desc)?, [0.0, 1.0], None),
        [_, true, _] => {
            let path = args::path(desc.path, "path")?;
            import(&file::read(&path, MAX_BYTES)?, path.parent())?
        }
        _ => import(args::bytes(desc.data, desc.data_size, "data")?, None)?,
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
    let rig = Rig::new(RigDesc {
        rag_bones: read_each(rag_bones, rag_bone_count, rag_bone_stride, "rag_bones", rag_bone)?,
        colliders: read_each(colliders, collider_count, collider_stride, "colliders", collider)?,
        gravity,
        ..rig
    })?;
    let picture = png.map(|png| {
        ImageFile { input: Input::Data(png.into()), flags: abi::TEXTURE_GENERATE_MIPS }.load()
    });
    let model = Model {
        rig,
        cpu_skinning,
        texture: Handle::NULL,
        metalness,
        roughness,
        spares: Default::default(),
    };
    Ok((model, picture.transpose().map_err(|error| error.about("its texture"))?))
}
