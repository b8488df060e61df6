//! Models and their animations.

use std::ffi::c_char;

use glam::Mat4;

use super::resources::{about_new, creating, destroy};
use crate::{
    abi::*,
    error::Result,
    features::models::{self, Models, animation::Held},
    ffi::{
        args::{self, Out},
        guard::{Outcome, on_context},
        model_args,
    },
    handle::{Handle, Kind},
};

pub(super) fn with_model<T: Outcome>(
    model: Model,
    work: impl FnOnce(&models::Model) -> Result<T>,
) -> Status {
    on_context(model.id, &[Kind::Model], |context| {
        work(&*context.features.of::<Models>().get(Handle(model.id))?)
    })
}

/// Creates a model, from a glTF file or from arrays. A job draws it in its rest pose, and its figures in theirs.
///
/// Thread: any; a file is read on it, unless the flags say otherwise. Ownership: the host destroys it, or its
/// context does. Errors: INVALID_VALUE and OUT_OF_RANGE for arrays that do not fit together; FILE, MODEL_BROKEN,
/// IMAGE_BROKEN, UNSUPPORTED, LIMIT, BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_model_create(
    context: Context,
    desc: *const ModelDesc,
    model: *mut Model,
) -> Status {
    creating(context, desc, model, "model", |context, desc| {
        let label = args::label_or_path(desc.debug_label, desc.path);
        let order = model_args::read(context, desc).map_err(about_new(Kind::Model, &label))?;
        let models = context.features.of::<Models>();
        let handle = match desc.flags & MODEL_BACKGROUND {
            0 => models.load(&label, order, about_new(Kind::Model, &label))?,
            _ => models.load_in_background(&label, order)?,
        };
        Ok(Model { id: handle.0 })
    })
}

/// Destroys a model. Frames that are submitted already still have it.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_model_destroy(model: Model) -> Status {
    destroy(model.id, Kind::Model)
}

/// Says what a model has. Set `struct_size` first.
///
/// Thread: any. Errors: BUSY or RESOURCE_FAILED for one that is not loaded, as for each call that asks about it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_model_get_info(model: Model, info: *mut ModelInfo) -> Status {
    on_context(model.id, &[Kind::Model], |context| {
        let model = context.features.of::<Models>().get(Handle(model.id))?;
        let [low, high] = model.rest_bounds()?.map(Into::into);
        Out::record(info, "info")?.write(ModelInfo {
            struct_size: 0,
            bone_count: model.rig.desc().bones.len() as u32,
            clip_count: model.rig.desc().clips.len() as u32,
            gpu_skinning: model.skins_all_on(&*context.shared.capabilities()?).into(),
            low,
            high,
            metalness: model.metalness,
            roughness: model.roughness,
            texture: Texture { id: model.texture.0 },
        });
        Ok(())
    })
}

/// Gives the name and the length of a clip. Set `struct_size` first.
///
/// Thread: any. Errors: EMPTY past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_model_get_clip(
    model: Model,
    index: u32,
    info: *mut ClipInfo,
) -> Status {
    with_model(model, |model| {
        let out = Out::record(info, "info")?;
        let Some((name, seconds)) = model.rig.clip(index) else { return Ok(false) };
        out.write(ClipInfo { struct_size: 0, seconds, name: args::fixed_text(name) });
        Ok(true)
    })
}

/// Gives the index of the first bone with this name. In a glTF file, each node is a bone.
///
/// Thread: any. Errors: EMPTY if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_model_find_bone(
    model: Model,
    name: *const c_char,
    bone: *mut u32,
) -> Status {
    with_model(model, |model| {
        let out = Out::new(bone, "bone")?;
        Ok(out.write_if_some(model.rig.find_bone(args::text(name, "name")?)))
    })
}

/// Moves an animation's clips and rag bones on by `seconds`. `placement` is the 4x4 matrix that its
/// owner has by then, whose movement the rag bones feel, or null if it stands still.
///
/// Thread: any. Errors: INVALID_VALUE for a number that is not finite, OUT_OF_RANGE for a clip.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_animation_tick(
    model: Model,
    animation: *mut Animation,
    seconds: f32,
    placement: *const f32,
) -> Status {
    with_model(model, |model| {
        let mut state = args::plain(animation, "animation")?;
        let placement = args::floats::<16>(placement)
            .map_or(Mat4::IDENTITY, |bits| Mat4::from_cols_array(&bytemuck::cast(bits)));
        model
            .spares
            .with_scratch(|scratch| model.rig.tick(&mut state, seconds, placement, scratch))?;
        Out::optional(animation).write(state);
        Ok(())
    })
}

/// Gives the 4x4 matrix from a bone's space to the model's, `ahead` seconds after the animation's
/// last tick, as for what a hand holds.
///
/// Thread: any. Errors: as `kakan_animation_tick`, and OUT_OF_RANGE for the bone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_animation_get_bone(
    model: Model,
    animation: *const Animation,
    ahead: f32,
    bone: u32,
    matrix: *mut f32,
) -> Status {
    with_model(model, |model| {
        let state = args::plain(animation, "animation")?;
        model.rig.check_ahead(&state, ahead)?;
        let found = model.bone_in(&state, ahead, Held::default(), bone)?;
        Out::new(matrix.cast(), "matrix").map(|out| out.write(Mat4::from(found).to_cols_array()))
    })
}
