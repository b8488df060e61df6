//! Contexts.
//!
//! A context has two halves. `host` is what any thread sees: the catalog of resources, and one ordered
//! queue of creates, edits, destroys and frames. `render` is the device and its objects, and takes from
//! that queue. Each field of [`Context`] does one job, and has its own lock if it has any state. The locks
//! are taken in this order: pacer, renderer, submitter, features, tasks, host state, a recorder.

mod built_in;
mod debug;
mod environment;
mod events;
pub mod feature_list;
mod feature_macros;
mod features;
mod frame_loop;
mod host;
pub mod hot_swap;
pub mod modules;
pub mod recorders;
pub mod registry;
mod render;
mod resources;
mod restore;
mod save;
mod services;
mod shared;
pub mod snapshot;
mod submit;
mod tasks;
mod texture_loader;
#[cfg(feature = "timeline")]
pub mod timelines;
mod upscale;

use std::sync::Arc;

pub use host::catalog::State;
pub use restore::load;

use self::{
    features::Features,
    frame_loop::FrameLoop,
    render::RenderThread,
    resources::Resources,
    shared::Shared,
    snapshot::{Description, Resource, Settings},
    submit::Submitter,
    tasks::Tasks,
    texture_loader::TextureLoader,
};
use crate::{
    abi,
    error::Result,
    event::Event,
    handle::Handle,
    resources::{Payload, SurfaceShape},
};

pub struct Context {
    pub shared: Arc<Shared>,
    pub resources: Arc<Resources>,
    pub features: Arc<Features>,
    pub submitter: Submitter,
    pub render: Arc<RenderThread>,
    pub frame_loop: FrameLoop,
    pub tasks: Arc<Tasks>,
    loader: Arc<TextureLoader>,
    reports_leaks: bool,
}

/// `surface` is the context's first surface, with its label.
pub fn create(mut settings: Settings, surface: Option<(SurfaceShape, String)>) -> Result<Handle> {
    environment::apply(&mut settings)?;
    let reservation = registry::reserve(None)?;
    let options = settings.gpu.clone();
    let context = Context::new(reservation.tag(), settings);
    let Context { shared, render, .. } = &context;
    let mut renderer = render.renderer()?;
    let started = renderer.start(options)?;
    render.adopt_device(&mut renderer, started)?;
    render.announce_device(abi::EVENT_INFO)?;
    if let Some((shape, label)) = surface {
        // Made at once, so that a window that cannot be drawn to fails this call.
        shape.check(&*shared.capabilities()?).map_err(|error| error.about("surface"))?;
        let description = Description::Plain(Payload::Surface(shape));
        let handle = shared.host()?.catalog.add(&label, &description)?;
        renderer.with_device(|renderer| {
            renderer.create(&Resource { handle, label, description, origin: None })
        })??;
        let mut host = shared.host()?;
        host.catalog.pool.get_mut(handle)?.state = State::Ready;
        host.device.stats = renderer.stats();
    }
    drop(renderer);
    Ok(reservation.fill(context))
}

impl Context {
    /// The new context has no device yet.
    fn new(tag: u16, settings: Settings) -> Self {
        let reports_leaks = settings.gpu.debug && settings.reports_leaks;
        let can_capture = settings.retain;
        let clip_depth = settings.clip_depth;
        let shared = Arc::new(Shared::new(tag, &settings));
        let loader = Arc::new(TextureLoader::new(shared.clone()));
        let tasks = Arc::new(Tasks::new(shared.clone()));
        let render = Arc::new(RenderThread::new(shared.clone(), loader.clone(), settings));
        let resources = Arc::new(Resources::new(shared.clone(), render.clone(), loader.clone()));
        let features = Features::new(shared.clone(), resources.clone());
        let submitter = Submitter::new(shared.clone(), features.clone(), can_capture, clip_depth);
        let frame_loop = FrameLoop::new(shared.clone(), render.clone(), tasks.clone());
        Self {
            shared,
            resources,
            features,
            submitter,
            render,
            frame_loop,
            tasks,
            loader,
            reports_leaks,
        }
    }

    /// Calls that other threads are waiting in return an error; one that is drawing finishes first.
    pub fn destroy(&self) -> Result<()> {
        tasks::check_not_in_task()?;
        self.close(false)
    }

    /// `is_handed_over` says that another build of the library goes on with the context.
    fn close(&self, is_handed_over: bool) -> Result<()> {
        let host = self.shared.host()?;
        if self.reports_leaks && !is_handed_over {
            self.shared.report_leaks(&host);
        }
        self.shared.close(host);
        self.submitter.destroy_recorders();
        // A swap has stopped the features of each context that it took along. To do that again would write files
        // which are the next build's by now.
        if !is_handed_over || self.shared.has_failed() {
            self.features.stop_threads();
        }
        registry::remove(self.shared.handle.tag());
        self.loader.pause();
        self.frame_loop.close(is_handed_over);
        self.render.close();
        Ok(())
    }
}
