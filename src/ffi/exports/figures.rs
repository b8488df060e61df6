//! Figures, and what sets one apart from its model.

use glam::Mat4;

use super::resources::destroy;
use crate::{
    abi::*,
    context,
    error::{Result, known_bool},
    features::models::{
        Change, FigureData, FigureEdit, Figures, Models, PoseInput, animation::HeldBone,
    },
    ffi::{
        args::{self, Out},
        guard::on_context,
        model_args,
    },
    handle::{Handle, Kind},
};

/// Creates a figure of a model, in its rest pose. Its job places it.
///
/// Thread: any. Ownership: the host destroys it, or its context does; the model must be there when a
/// job of it is submitted. Errors: LIMIT, BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_figure_create(model: Model, figure: *mut Figure) -> Status {
    on_context(model.id, &[Kind::Model], |context| {
        let model = Handle(model.id);
        let out = Out::new(figure, "figure")?;
        context.features.of::<Models>().get(model)?;
        let created = context
            .features
            .of::<Figures>()
            .create("", FigureData { model, ..FigureData::default() })?;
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
            scope.edit(figure, FigureEdit::Pose(pose_input))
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

fn change(figure: Figure, read: impl FnOnce(&context::Context) -> Result<Change>) -> Status {
    on_context(figure.id, &[Kind::Figure], |context| {
        context.features.of::<Figures>().edit(Handle(figure.id), FigureEdit::Change(read(context)?))
    })
}

unsafe fn floats<const N: usize>(pointer: *const f32) -> Option<[f32; N]> {
    Some(args::floats(pointer)?.map(f32::from_bits))
}

/// Shows or hides a node of one figure, with all below it. As with a figure's material, morph targets and bones, that
/// holds for frames submitted from now on, and takes effect with the figure's prepare work.
///
/// Thread: any. Errors: OUT_OF_RANGE, BUSY.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_figure_set_visible(figure: Figure, node: u32, is_visible: u32) -> Status {
    change(figure, |_| Ok(Change::Hidden(node, !known_bool(is_visible, "is_visible")?)))
}

/// Replaces one of the model's materials for one figure, or with null gives it back. Start from what
/// `kakan_model_get_material` gives. The figure's jobs are dropped once one of its textures is gone.
///
/// Thread: any. Errors: OUT_OF_RANGE, INVALID_VALUE, BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_figure_set_material(
    figure: Figure,
    index: u32,
    material: *const Pbr,
) -> Status {
    change(figure, |context| {
        let given = args::optional_desc(material, "material")?;
        Ok(Change::Material(
            index,
            given
                .map(|given| model_args::read_material(context, &given))
                .transpose()?
                .map(Box::new),
        ))
    })
}

/// Holds a morph target at a weight, whatever the clips say. Null leaves it to them again.
///
/// Thread: any. Errors: OUT_OF_RANGE, INVALID_VALUE, BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_figure_set_morph(
    figure: Figure,
    morph: u32,
    weight: *const f32,
) -> Status {
    change(figure, |_| Ok(Change::Morph(morph, floats(weight).map(|[weight]| weight))))
}

/// Holds a bone's translation (3 floats), rotation (a quaternion) and scale (3 floats) in its parent's space,
/// whatever the clips say. Each that is null is left to them.
///
/// Thread: any. Errors: OUT_OF_RANGE, INVALID_VALUE, BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_figure_set_bone(
    figure: Figure,
    bone: u32,
    translation: *const f32,
    rotation: *const f32,
    scale: *const f32,
) -> Status {
    change(figure, |_| {
        let held = HeldBone {
            translation: floats(translation),
            rotation: floats(rotation),
            scale: floats(scale),
        };
        Ok(Change::Bone(bone, Some(held).filter(|held| *held != HeldBone::default())))
    })
}

/// Gives the 4x4 matrix from a bone's space to the model's, in the pose that the figure was last given and with the
/// bones that it holds, as for what a hand carries.
///
/// Thread: any. Errors: OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_figure_get_bone(
    figure: Figure,
    bone: u32,
    matrix: *mut f32,
) -> Status {
    on_context(figure.id, &[Kind::Figure], |context| {
        let out = Out::new(matrix.cast(), "matrix")?;
        let found = context
            .features
            .of::<Figures>()
            .with(|scope| scope.bone_of(Handle(figure.id), bone))?;
        out.write(Mat4::from(found).to_cols_array());
        Ok(())
    })
}
