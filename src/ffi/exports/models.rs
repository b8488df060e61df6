//! Animated models, their figures and their animations.

use std::ffi::c_char;

use glam::Mat4;

use super::resources::{about_new, creating, destroy};
use crate::{
    abi::*,
    error::{Result, error},
    features::models::{self, FigureData, Figures, Models, PoseInput},
    ffi::{
        args::{self, Out},
        guard::{Outcome, on_context},
        model_args,
    },
    handle::{Handle, Kind},
};

fn with_model<T: Outcome>(model: Model, work: impl FnOnce(&models::Model) -> Result<T>) -> Status {
    on_context(model.id, &[Kind::Model], |context| {
        work(&*context.features.of::<Models>().get(Handle(model.id))?)
    })
}

/// Creates a model: a skeleton, its clips and a skinned mesh, which its figures share.
///
/// Thread: any; a file is read on it. Ownership: the host destroys it, or its context does. Errors:
/// INVALID_VALUE and OUT_OF_RANGE for arrays that do not fit together; FILE, MODEL_BROKEN, UNSUPPORTED;
/// LIMIT, OUT_OF_MEMORY, BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_model_create(
    context: Context,
    desc: *const ModelDesc,
    model: *mut Model,
) -> Status {
    creating(context, desc, model, "model", |context, desc| {
        let label = args::label_or_path(desc.debug_label, desc.path);
        let (model, picture) = model_args::read(desc).map_err(about_new(Kind::Model, &label))?;
        let handle = context.features.of::<Models>().create_model(&label, model, picture)?;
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
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_model_get_info(model: Model, info: *mut ModelInfo) -> Status {
    on_context(model.id, &[Kind::Model], |context| {
        let model = context.features.of::<Models>().get(Handle(model.id))?;
        let [low, high] = model.rig.rest_bounds()?.map(Into::into);
        Out::record(info, "info")?.write(ModelInfo {
            struct_size: 0,
            bone_count: model.rig.desc().bones.len() as u32,
            clip_count: model.rig.desc().clips.len() as u32,
            gpu_skinning: model.is_skinned_on(&*context.shared.capabilities()?).into(),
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
        let found = model.spares.with_scratch(|scratch| {
            model.rig.pose(&state, ahead, &mut scratch.pose);
            let bones = scratch.pose.bones();
            let missing = || error!(OutOfRange, "bone is {bone}, but there are {}", bones.len());
            bones.get(bone as usize).copied().ok_or_else(missing)
        })?;
        Out::new(matrix.cast(), "matrix").map(|out| out.write(Mat4::from(found).to_cols_array()))
    })
}

/// Creates a figure of a model, in its rest pose. Its job places it, and gives it the model's texture
/// unless the state has one.
///
/// Thread: any. Ownership: the host destroys it, or its context does; the model must be there when a
/// job of it is submitted. Errors: LIMIT, BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_figure_create(model: Model, figure: *mut Figure) -> Status {
    on_context(model.id, &[Kind::Model], |context| {
        let model = Handle(model.id);
        let out = Out::new(figure, "figure")?;
        context.features.of::<Models>().get(model)?;
        let created =
            context.features.of::<Figures>().create("", FigureData { model, pose_input: None })?;
        out.write(Figure { id: created.0 });
        Ok(())
    })
}

/// Poses a figure as the animation is `ahead` seconds after its last tick, for frames submitted from
/// now on. Turning that into matrices and vertices is the prepare work of its next job.
///
/// Thread: any. Errors: as `kakan_animation_tick`; BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_figure_set_pose(
    figure: Figure,
    animation: *const Animation,
    ahead: f32,
) -> Status {
    on_context(figure.id, &[Kind::Figure], |context| {
        let figure = Handle(figure.id);
        let animation = args::plain(animation, "animation")?;
        let figures = context.features.of::<Figures>();
        figures.wait_for_room(0)?;
        figures.with(|scope| {
            let pose_input = PoseInput::new(&animation, ahead, &scope.model_of(figure)?.spares)?;
            scope.edit(figure, pose_input)
        })
    })
}

/// Destroys a figure. Frames that are submitted already still have it.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_figure_destroy(figure: Figure) -> Status {
    destroy(figure.id, Kind::Figure)
}
