//! The host's side of models and of their figures.

use std::sync::Arc;

use glam::{Affine3A, Vec3};

use super::{
    Change, FigureData, FigureEdit, Model,
    figure::{Figure, RestingModel},
    loading::Loads,
    model::Progress,
};
use crate::{
    error::{Error, Result, ensure},
    features::{Access, Feature, Records, Scope, VisualContext},
    frame::Visual,
    handle::{Handle, Kind},
    resources::{Device, EMPTY_BOUNDS},
};

#[derive(Default)]
pub struct Models {
    pub(super) all: Records<Arc<Model>>,
    pub(super) loads: Loads,
}

impl Models {
    /// The box around a model's rest pose, which is empty until it is loaded. `None` for any other handle.
    pub fn bounds_of(&self, model: Handle) -> Option<[Vec3; 2]> {
        let model = self.all.0.get(&model)?;
        Some(model.check_is_loaded().and_then(|()| model.rest_bounds()).unwrap_or(EMPTY_BOUNDS))
    }
}

impl Feature for Models {
    const KIND: Kind = Kind::Model;
    type Description = Arc<Model>;
    /// What has been loaded in the background.
    type Edit = Arc<Model>;
    type Saved = ();
    type Uses<'a> = ();

    fn bytes(model: &Arc<Model>) -> usize {
        model.bytes()
    }

    fn edit_bytes(model: &Arc<Model>) -> usize {
        model.bytes()
    }

    fn check(model: &Arc<Model>) -> Result<()> {
        model.asset.check(model.rig.desc())?;
        model.asset.detail.check(&model.rig)
    }

    fn base(model: &Arc<Model>) -> Handle {
        model.texture
    }

    fn neighbors(model: &Arc<Model>) -> &[Handle] {
        &model.asset.textures
    }

    fn is_loading(model: &Arc<Model>) -> bool {
        matches!(model.progress, Progress::Loading)
    }

    fn replacement(loaded: &Arc<Model>) -> Option<&Arc<Model>> {
        Some(loaded)
    }

    fn reword_failure(model: &mut Arc<Model>, reword: &dyn Fn(&mut Error)) -> Result<()> {
        if let Progress::Failed(cause) = &model.progress {
            let mut cause = cause.clone();
            reword(&mut cause);
            *model = Arc::new(Model::unloaded(Progress::Failed(cause))?);
        }
        Ok(())
    }

    fn reword_failure_in_edit(loaded: &mut Arc<Model>, reword: &dyn Fn(&mut Error)) -> Result<()> {
        Self::reword_failure(loaded, reword)
    }

    fn apply(model: &mut Arc<Model>, loaded: &Arc<Model>) {
        *model = loaded.clone();
    }

    fn create_visual(model: &Arc<Model>, site: VisualContext<'_>) -> Result<Box<dyn Visual>> {
        match &model.progress {
            Progress::Failed(cause) => Err(cause.clone()),
            _ => Ok(Box::new(RestingModel::new(model, site)?)),
        }
    }

    fn admit(scope: &mut Scope<'_, Self>, handle: Handle, model: &Arc<Model>) -> Result<()> {
        scope.services.set_textures(handle, &model.asset.textures)?;
        scope.host.all.insert(handle, model.clone())
    }

    fn admit_edit(scope: &mut Scope<'_, Self>, handle: Handle, loaded: &Arc<Model>) -> Result<()> {
        ensure!(
            Self::is_loading(scope.host.all.get(handle)?),
            InvalidValue,
            "{handle} is not being loaded"
        );
        Self::check(loaded)?;
        Self::admit(scope, handle, loaded)
    }

    fn forget(scope: &mut Scope<'_, Self>, handle: Handle) {
        scope.host.loads.cancel(handle);
        let Some(model) = scope.host.all.remove(handle) else { return };
        for &texture in model.asset.textures.iter().chain([&model.texture]) {
            if texture.kind() == Some(Kind::Texture) {
                scope.services.destroy(texture);
            }
        }
    }

    fn save(_: &mut Scope<'_, Self>) -> Result<()> {
        Ok(())
    }

    fn finish_loads(access: &dyn Access<Self>) {
        access.wait_for_loads();
    }

    fn stop_threads(access: &dyn Access<Self>) {
        access.wait_for_loads();
    }
}

impl dyn Access<Models> + '_ {
    /// Fails unless the model is loaded.
    pub fn get(&self, handle: Handle) -> Result<Arc<Model>> {
        self.with(|scope| {
            let model = scope.host.all.get(handle)?;
            model.check_is_loaded().map_err(|error| scope.services.about(handle, error))?;
            Ok(model.clone())
        })
    }
}

/// Each figure, as the host has left it.
#[derive(Default)]
pub struct Figures(Records<FigureData>);

impl Scope<'_, Figures> {
    pub fn model_of(&self, figure: Handle) -> Result<&Arc<Model>> {
        let model = self.uses.0.all.get(self.host.0.get(figure)?.model);
        model.map_err(|error| error.about(format_args!("the model of {figure}")))
    }

    /// From a bone's space to the model's, in the figure's pose.
    pub fn bone_of(&self, figure: Handle, bone: u32) -> Result<Affine3A> {
        let FigureData { pose_input, changes, .. } = self.host.0.get(figure)?;
        let model = self.model_of(figure)?;
        changes.check(model)?;
        let given =
            pose_input.as_ref().map(|pose_input| pose_input.read(&model.rig)).transpose()?;
        let (animation, ahead) = given.unwrap_or_else(bytemuck::Zeroable::zeroed);
        model.bone_in(&animation, ahead, changes.held(), bone)
    }
}

impl Feature for Figures {
    const KIND: Kind = Kind::Figure;
    type Description = FigureData;
    type Edit = FigureEdit;
    type Saved = ();
    type Uses<'a> = (&'a mut Models,);

    fn check(figure: &FigureData) -> Result<()> {
        figure.model.expect(&[Kind::Model]).map(drop)
    }

    fn base(figure: &FigureData) -> Handle {
        figure.model
    }

    fn neighbors(figure: &FigureData) -> &[Handle] {
        &figure.changes.textures
    }

    fn apply(figure: &mut FigureData, edit: &FigureEdit) {
        figure.apply(edit);
    }

    fn create_visual(figure: &FigureData, _: VisualContext<'_>) -> Result<Box<dyn Visual>> {
        Ok(Box::new(Figure::new(figure)))
    }

    fn edit_visual(visual: &mut dyn Visual, _: &mut dyn Device, edit: &FigureEdit) -> Result<()> {
        if let Some(figure) = visual.downcast::<Figure>() {
            figure.edit(edit);
        }
        Ok(())
    }

    fn admit(scope: &mut Scope<'_, Self>, handle: Handle, figure: &FigureData) -> Result<()> {
        scope.services.set_textures(handle, &figure.changes.textures)?;
        scope.host.0.insert(handle, figure.clone())
    }

    fn admit_edit(scope: &mut Scope<'_, Self>, figure: Handle, edit: &FigureEdit) -> Result<()> {
        let model = scope.model_of(figure)?;
        match edit {
            FigureEdit::Pose(pose) => drop(pose.read(&model.rig)?),
            FigureEdit::Change(change) => change.check(model)?,
        }
        scope.services.reserve_edits(1)?;
        let data = scope.host.0.get_mut(figure)?;
        data.apply(edit);
        match edit {
            FigureEdit::Change(Change::Material(..)) => {
                scope.services.set_textures(figure, &data.changes.textures)
            }
            _ => Ok(()),
        }
    }

    fn forget(scope: &mut Scope<'_, Self>, figure: Handle) {
        scope.host.0.remove(figure);
    }

    fn save(_: &mut Scope<'_, Self>) -> Result<()> {
        Ok(())
    }
}
