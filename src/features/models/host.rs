//! The host's side of models and of their figures.

use std::sync::Arc;

use super::{
    FigureData, Model, PoseInput,
    figure::{Figure, SharedModel},
};
use crate::{
    error::Result,
    features::{Access, Feature, Records, Scope, VisualContext},
    frame::Visual,
    handle::{Handle, Kind},
    resources::{Device, Geometry, files::Pictures},
};

#[derive(Default)]
pub struct Models(Records<Arc<Model>>);

impl Feature for Models {
    const KIND: Kind = Kind::Model;
    type Description = Arc<Model>;
    type Edit = ();
    type Saved = ();
    type Uses<'a> = ();

    fn bytes(model: &Arc<Model>) -> usize {
        model.bytes()
    }

    fn base(model: &Arc<Model>) -> Handle {
        model.texture
    }

    fn create_visual(model: &Arc<Model>, site: VisualContext<'_>) -> Result<Box<dyn Visual>> {
        let mesh = model.rest_mesh(site.device.capabilities())?;
        site.store.meshes.reserve(site.handle)?;
        let geometry = Geometry::new(site.device, &mesh)?;
        geometry.label(site.device, site.label);
        site.store.meshes.insert(site.handle, site.label, Ok(geometry))?;
        Ok(Box::new(SharedModel(model.clone())))
    }

    fn admit(scope: &mut Scope<'_, Self>, handle: Handle, model: &Arc<Model>) -> Result<()> {
        scope.host.0.insert(handle, model.clone())
    }

    fn forget(scope: &mut Scope<'_, Self>, handle: Handle) {
        if let Some(model) = scope.host.0.remove(handle)
            && model.texture.kind() == Some(Kind::Texture)
        {
            scope.services.destroy(model.texture);
        }
    }

    fn save(_: &mut Scope<'_, Self>) -> Result<()> {
        Ok(())
    }
}

impl dyn Access<Models> + '_ {
    /// `picture` becomes the model's texture.
    pub fn create_model(
        &self,
        label: &str,
        model: Model,
        picture: Option<Pictures>,
    ) -> Result<Handle> {
        let picture_bytes = picture.as_ref().map_or(0, |picture| picture.pixels.len());
        self.wait_for_room(model.bytes() + picture_bytes)?;
        self.with(|scope| {
            // The texture gets a placeholder owner, or the host would be told that it is ready.
            let owner = Handle::built_in(Kind::Model, 0);
            let texture = match picture {
                Some(picture) => scope.services.create_plain(owner, label, picture.into())?,
                None => Handle::NULL,
            };
            let created = scope.create(Handle::NULL, label, Arc::new(Model { texture, ..model }));
            match created {
                Ok(handle) => scope.services.set_owner(texture, handle),
                Err(_) => scope.services.destroy(texture),
            }
            created
        })
    }

    pub fn get(&self, model: Handle) -> Result<Arc<Model>> {
        self.with(|scope| scope.host.0.get(model).cloned())
    }
}

/// The model of each figure.
#[derive(Default)]
pub struct Figures(Records<Handle>);

impl Scope<'_, Figures> {
    pub fn model_of(&self, figure: Handle) -> Result<&Arc<Model>> {
        let model = self.uses.0.0.get(*self.host.0.get(figure)?);
        model.map_err(|error| error.about(format_args!("the model of {figure}")))
    }
}

impl Feature for Figures {
    const KIND: Kind = Kind::Figure;
    type Description = FigureData;
    type Edit = PoseInput;
    type Saved = ();
    type Uses<'a> = (&'a mut Models,);

    fn check(figure: &FigureData) -> Result<()> {
        figure.model.expect(&[Kind::Model]).map(drop)
    }

    fn base(figure: &FigureData) -> Handle {
        figure.model
    }

    fn apply(figure: &mut FigureData, pose: &PoseInput) {
        figure.pose_input = Some(pose.clone());
    }

    fn create_visual(figure: &FigureData, _: VisualContext<'_>) -> Result<Box<dyn Visual>> {
        Ok(Box::new(Figure::new(figure)))
    }

    fn edit_visual(visual: &mut dyn Visual, _: &mut dyn Device, pose: &PoseInput) -> Result<()> {
        if let Some(figure) = visual.downcast::<Figure>() {
            figure.set_pose_input(pose);
        }
        Ok(())
    }

    fn admit(scope: &mut Scope<'_, Self>, handle: Handle, figure: &FigureData) -> Result<()> {
        scope.host.0.insert(handle, figure.model)
    }

    fn admit_edit(scope: &mut Scope<'_, Self>, figure: Handle, pose: &PoseInput) -> Result<()> {
        pose.read(&scope.model_of(figure)?.rig).map(drop)
    }

    fn forget(scope: &mut Scope<'_, Self>, figure: Handle) {
        scope.host.0.remove(figure);
    }

    fn save(_: &mut Scope<'_, Self>) -> Result<()> {
        Ok(())
    }
}
