//! Models and figures as visuals.

use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::{
    FigureEdit, Model, PoseInput,
    changes::Changes,
    posed::{Posed, SharedGeometry},
    posing::Posing,
};
use crate::{
    error::{Error, Result},
    features::VisualContext,
    frame::{Assembly, PrepareWork, View, Visual, Visuals},
    handle::Handle,
    os::{heap, thread::lock},
    resources::{Capabilities, CenteredBox, Device},
};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FigureData {
    pub model: Handle,
    /// `None` is the rest pose.
    #[serde(rename = "stance")]
    pub pose_input: Option<PoseInput>,
    #[serde(default)]
    pub changes: Changes,
}

impl FigureData {
    pub fn apply(&mut self, edit: &FigureEdit) {
        match edit {
            FigureEdit::Pose(pose) => self.pose_input = Some(pose.clone()),
            FigureEdit::Change(change) => self.changes.apply(change),
        }
    }
}

/// A model on the device. A job draws it in its rest pose, and its figures find their geometry here.
pub struct RestingModel {
    handle: Handle,
    posed: Posed,
}

impl RestingModel {
    pub fn new(
        model: &Arc<Model>,
        VisualContext { handle, label, device }: VisualContext<'_>,
    ) -> Result<Self> {
        heap::check_room()?;
        let bounds = CenteredBox::around(model.rest_bounds()?);
        let mut posing = Posing::new(model.clone(), device.capabilities());
        let at_rest = FigureData::default();
        posing.run(&at_rest)?;
        let shared = Arc::new(SharedGeometry::new(model.clone(), device, label)?);
        let mut this = Self { handle, posed: Posed::new(shared.clone()) };
        // The margin is for what a GPU makes of the same matrices.
        this.posed.bounds =
            shared.has_bounds().then(|| bounds.grown(1e-4 * bounds.farthest().max_element()));
        match this.posed.take_pose(&mut posing, &at_rest.changes, device) {
            Ok(()) => Ok(this),
            Err(error) => {
                Box::new(this).destroy(device);
                Err(error)
            }
        }
    }
}

impl Visual for RestingModel {
    fn prepare(&mut self, _: &mut dyn Device, view: &View) -> Result<bool> {
        view.check_is_whole("a model").map(|()| false)
    }

    fn family(&self) -> Option<Handle> {
        Some(self.handle)
    }

    fn as_assembly(&self) -> Option<&dyn Assembly> {
        Some(&self.posed)
    }

    fn destroy(self: Box<Self>, device: &mut dyn Device) {
        self.posed.shared.destroy(device);
        self.posed.destroy(device);
    }
}

/// A figure's prepare work, which a worker thread runs.
#[derive(Default)]
struct PoseWork {
    data: FigureData,
    /// `None` until the figure has been asked for prepare work.
    posing: Option<(Posing, Arc<SharedGeometry>)>,
    was_asked_for: bool,
    /// Whether `posing` has run since `data` changed, and whether the figure has yet to take what it gave.
    is_current: bool,
    has_result: bool,
    has_run: bool,
    /// Why the last run failed. The next job tries again.
    failure: Option<Error>,
}

impl PoseWork {
    fn run(&mut self) -> Result<()> {
        let Some((posing, _)) = &mut self.posing else { return Ok(()) };
        if !self.has_run {
            heap::check_room()?;
            self.data.changes.check(&posing.model)?;
        }
        posing.run(&self.data)?;
        self.is_current = true;
        self.has_result = true;
        self.has_run = true;
        Ok(())
    }
}

impl PrepareWork for Mutex<PoseWork> {
    fn run(&self) {
        let mut work = lock(self);
        work.failure = work.run().err();
    }

    fn is_needed(&self) -> bool {
        !lock(self).has_run
    }
}

/// A figure on the render thread.
pub struct Figure {
    model: Handle,
    work: Arc<Mutex<PoseWork>>,
    /// `None` until it has had a pose.
    posed: Option<Posed>,
}

impl Figure {
    pub fn new(data: &FigureData) -> Self {
        let work = PoseWork { data: data.clone(), ..PoseWork::default() };
        Self { model: data.model, work: Arc::new(Mutex::new(work)), posed: None }
    }

    pub fn edit(&self, edit: &FigureEdit) {
        let mut work = lock(&self.work);
        work.data.apply(edit);
        work.is_current = false;
    }
}

impl Visual for Figure {
    fn prepare(&mut self, device: &mut dyn Device, view: &View) -> Result<bool> {
        view.check_is_whole("a figure")?;
        let PoseWork { data, posing, has_result, failure, .. } = &mut *lock(&self.work);
        if let Some(failure) = failure {
            return Err(failure.clone());
        }
        let Some((posing, shared)) = posing.as_mut().filter(|_| *has_result) else {
            return Ok(false);
        };
        self.posed.get_or_insert_with(|| Posed::new(shared.clone())).take_pose(
            posing,
            &data.changes,
            device,
        )?;
        *has_result = false;
        Ok(true)
    }

    fn family(&self) -> Option<Handle> {
        Some(self.model)
    }

    fn as_assembly(&self) -> Option<&dyn Assembly> {
        Some(self.posed.as_ref()?)
    }

    fn prepare_work(
        &self,
        others: &Visuals,
        device: &Capabilities,
    ) -> Option<Arc<dyn PrepareWork>> {
        let mut work = lock(&self.work);
        work.was_asked_for = true;
        let found = others.get(self.model).inspect_err(|error| work.failure = Some(error.clone()));
        let shared = &found.ok()?.downcast::<RestingModel>()?.posed.shared;
        work.posing
            .get_or_insert_with(|| (Posing::new(shared.model.clone(), device), shared.clone()));
        (!work.is_current).then(|| self.work.clone() as _)
    }

    fn is_unprepared(&self) -> bool {
        !lock(&self.work).was_asked_for
    }

    fn destroy(self: Box<Self>, device: &mut dyn Device) {
        if let Some(posed) = self.posed {
            posed.destroy(device);
        }
    }
}
