//! Starting and stopping a context's device: at its creation, after a loss, and on request.
//!
//! Each new device gets all the retained resources, so the three are one mechanism.

use std::sync::{Arc, atomic::Ordering};

use rustc_hash::FxHashSet;

use super::{
    RenderThread,
    device_state::DeviceState,
    renderer::{Renderer, device_of},
    retained::Retained,
};
use crate::{
    abi,
    context::{
        Event, State, environment,
        snapshot::{Contents, Description, Resource},
    },
    error::{Error, Log, Notice, Result, ensure, error},
    fallible::{try_insert_all, try_with_capacity},
    gpu::{self, Backend, CheckedBackend, KeptGlObjects},
    handle::Handle,
    os::{
        heap::{self, collect_checked},
        window::Window,
    },
    resources::{Device, Payload},
};

/// How a device started.
pub struct DeviceStart {
    options: gpu::Options,
    pub passed_over: Vec<String>,
    /// How the creation of each retained resource went.
    outcomes: Outcomes,
    /// Events about the contents that the device could not take.
    losses: Vec<Event>,
}

type Outcomes = Vec<(Resource, Result<()>)>;

impl DeviceStart {
    pub fn failures(&self) -> impl Iterator<Item = (Handle, Error)> {
        let outcomes = self.outcomes.iter();
        outcomes.filter_map(|(resource, outcome)| Some((resource.handle, outcome.clone().err()?)))
    }
}

/// Whether the resource is the host's own texture or framebuffer, which keeps its content by itself.
pub fn is_lent(resource: &Resource) -> bool {
    match &resource.description {
        Description::Plain(Payload::Surface(shape)) => {
            matches!(shape.window, Some(Window::GlFramebuffer(_)))
        }
        description => description.belongs_to_host(),
    }
}

impl Renderer {
    pub fn retained(&self, purpose: &str) -> Result<&Retained> {
        let missing =
            || error!(NotRetained, "{purpose} needs a context created with KAKAN_CONTEXT_RETAIN");
        self.retained.as_ref().ok_or_else(missing)
    }

    /// Lets go of the device. `contents` go into the next one.
    pub fn stop(&mut self, contents: Contents) {
        if let Some(mut device) = self.device.take() {
            let mut names: Vec<u32> = self.gl_names.iter().map(|named| named.1).collect();
            names.sort_unstable();
            device.backend.abandon(KeptGlObjects::Textures(&names));
        }
        self.contents = contents;
    }

    /// Lets go of a device that can do nothing any more.
    fn abandon_device(&mut self, cause: Error) {
        if let Some(mut device) = self.device.take() {
            device.backend.abandon(KeptGlObjects::Everything);
        }
        self.gl_names.clear();
        self.loss = Some(cause);
        self.is_blank = true;
    }

    /// Whether the device turns out to have been lost since the last look.
    pub fn detect_loss(&mut self) -> bool {
        let Some(Err(cause)) = self.device.as_ref().map(|device| device.backend.check()) else {
            return false;
        };
        self.events.push(Event::failure(abi::EVENT_DEVICE_LOST, Handle::NULL, &cause));
        self.abandon_device(cause);
        true
    }

    /// Starts a device, and puts all the retained resources on it.
    pub fn start(&mut self, mut options: gpu::Options) -> Result<DeviceStart> {
        let resources = collect_checked(self.retained.iter().flat_map(Retained::iter).cloned())?;
        if self.frames > 0 || !resources.is_empty() {
            // GL takes only the display from the earlier window, and could show no later window without
            // that.
            let earlier = options.window.filter(|_| options.backend.is_gl());
            options.window =
                resources.iter().find_map(|resource| resource.description.window()).or(earlier);
        }
        let events = self.events.clone();
        let log: Log = Arc::new(move |notice: Notice| events.push(notice.into()));
        let fault = options.debug.then(|| self.fault.clone());
        if let Some(fault) = &fault {
            fault.trigger()?;
        }
        let clip_depth = self.settings.clip_depth;
        let (backend, passed_over) = gpu::open(&mut options, clip_depth, &log)?;
        let backend = CheckedBackend::new(backend, fault, options.lent_before);
        let names = self.names.clone();
        self.device = Some(DeviceState::new(backend, names, clip_depth, &options));
        let filled = self.with_device(|renderer| renderer.fill_device(resources));
        let (outcomes, losses) = filled.inspect_err(|_| self.discard_device())?;
        Ok(DeviceStart { options, passed_over, outcomes, losses })
    }

    /// Lets go of a device that was not adopted, and keeps the contents for the next.
    fn discard_device(&mut self) {
        let contents = std::mem::take(&mut self.contents);
        self.stop(contents);
    }

    fn fill_device(&mut self, resources: Vec<Resource>) -> Result<(Outcomes, Vec<Event>)> {
        let mut names = collect_checked(self.gl_names.iter().copied())?;
        names.sort_unstable();
        let device = device_of(&mut self.device)?;
        let mut outcomes = try_with_capacity(resources.len())?;
        for resource in resources {
            heap::check_room()?;
            let name = names.binary_search_by_key(&resource.handle, |named| named.0);
            device.backend.reuse_gl_name(name.ok().map(|at| names[at].1));
            let outcome = device.create(&resource);
            outcomes.push((resource, outcome));
        }
        device.backend.reuse_gl_name(None);
        Ok((outcomes, device.restore_contents(&self.contents)?))
    }
}

impl RenderThread {
    /// Makes a device that has started the context's own, and reports the resources whose state that
    /// changes.
    pub fn adopt_device(&self, renderer: &mut Renderer, started: DeviceStart) -> Result<()> {
        let DeviceStart { options, passed_over, outcomes, losses } = started;
        let capabilities = renderer.device()?.backend.capabilities().clone();
        let was_lost = renderer.loss.is_some();
        renderer.settings.gpu = options;
        renderer.loss = None;
        renderer.contents = Contents::default();
        let mut host = self.shared.host()?;
        for (resource, outcome) in outcomes {
            let Ok(entry) = host.catalog.pool.get_mut(resource.handle) else { continue };
            let is_loading = matches!(resource.description, Description::Loading(_));
            let should_report = match entry.state {
                State::Pending => was_lost && outcome.is_err(),
                State::Ready => outcome.is_err(),
                State::Failed(_) => outcome.is_ok(),
            };
            if matches!(entry.state, State::Pending) {
                renderer.watch(&resource, &outcome);
            }
            if should_report {
                self.shared.events.push(Event::of_outcome(resource.handle, &outcome));
            }
            renderer.update_entry(resource.handle, &mut entry.body);
            entry.state = match outcome {
                Ok(()) if is_loading => State::Pending,
                Ok(()) => State::Ready,
                Err(cause) => State::Failed(cause),
            };
        }
        for loss in losses {
            self.shared.events.push(loss);
        }
        host.device.passed_over = passed_over.join(". ");
        self.shared.device_features.store(capabilities.features, Ordering::Relaxed);
        host.device.capabilities = Some(Arc::new(capabilities));
        host.device.stats = renderer.stats();
        Ok(())
    }

    /// Fails with the error of the first resource that newly failed: one that is not in `failed`, and that
    /// the host has not destroyed.
    pub fn check_started(&self, started: &DeviceStart, failed: Vec<Handle>) -> Result<()> {
        let mut known = FxHashSet::default();
        try_insert_all(&mut known, failed)?;
        let mut new = started
            .failures()
            .filter(|(handle, _)| !known.contains(handle) && self.shared.state(*handle).is_ok());
        new.next().map_or(Ok(()), |(_, error)| Err(error))
    }

    /// Says which device the context draws with, and why not with a better one.
    pub fn announce_device(&self, kind: u32) -> Result<()> {
        let device = self.shared.capabilities()?;
        let passed_over = self.shared.passed_over()?;
        if !passed_over.is_empty() {
            self.shared.events.push(Notice::Info(format!("passed over {passed_over}")).into());
        }
        let message = format!("drawing with {} on {}", device.backend.name(), device.device_name);
        self.shared.events.push(Event::new(kind, Handle::NULL, message));
        Ok(())
    }

    /// Makes sure that there is a device, if kakan can see to that by itself.
    pub fn recover(&self, renderer: &mut Renderer) -> Result<()> {
        if renderer.device.is_some() {
            return Ok(());
        }
        let options = renderer.settings.gpu.clone();
        let loss = renderer.loss.clone();
        if let Some(loss) = &loss {
            ensure!(
                renderer.retained.is_some(),
                DeviceLost,
                "{loss}; kakan can go on only with KAKAN_CONTEXT_RETAIN"
            );
            ensure!(
                options.host.is_none(),
                DeviceLost,
                "{loss}; lend a new one with kakan_context_change_device"
            );
        }
        let started = renderer
            .start(options)
            .map_err(|cause| error!(DeviceLost, "no new device could be started yet: {cause}"))?;
        self.adopt_device(renderer, started)?;
        if loss.is_some() {
            self.announce_device(abi::EVENT_DEVICE_CHANGED)?;
        }
        Ok(())
    }

    /// Stops using the host's device, and keeps the pictures if it can still be reached. Its objects are
    /// left to the host, which may be about to destroy it.
    fn leave_hosts_device(&self, renderer: &mut Renderer) -> Result<()> {
        let gone = error!(DeviceLost, "the host's device is no longer in use");
        if renderer.device.as_mut().is_some_and(|device| device.backend.prepare_last_turn()) {
            let read = renderer.with_device(|renderer| {
                self.collect_readbacks(renderer, true)?;
                renderer.read_contents(|resource| !is_lent(resource))
            });
            if !renderer.detect_loss() {
                renderer.contents = read?;
                let was_blank = renderer.is_blank;
                renderer.abandon_device(gone);
                renderer.is_blank = was_blank;
            }
        } else {
            renderer.report_lost_contents(|resource| !is_lent(resource), &gone);
            renderer.abandon_device(gone);
        }
        Ok(())
    }

    /// After a failure, the context goes on with the kind of device that it had.
    pub fn change_device(&self, choose: impl FnOnce(&mut gpu::Options)) -> Result<()> {
        self.shared.check_thread("kakan_context_change_device")?;
        let mut renderer = self.renderer()?;
        renderer.retained("a change of device")?;
        let mut options = renderer.settings.gpu.clone();
        let was_lent = options.host.is_some();
        // The host may have closed a display that only Vulkan was using.
        let was_gl = self.shared.capabilities()?.backend.is_gl();
        let queued = self.shared.host()?.queue.window();
        options.window = queued.or(options.window.filter(|_| was_gl));
        choose(&mut options);
        environment::apply_choice(&mut options)?;
        options.check()?;
        options.lent_before += u32::from(was_lent);
        if was_lent {
            self.leave_hosts_device(&mut renderer)?;
        } else if renderer.device.is_some() {
            let read = renderer.with_device(|renderer| {
                self.collect_readbacks(renderer, true)?;
                renderer.read_contents(|_| true)
            });
            match read {
                Err(_) if renderer.detect_loss() => {}
                contents => renderer.stop(contents?),
            }
        }
        let failed = self.shared.host()?.catalog.failed();
        let started = renderer.start(options).and_then(|started| {
            // If the old device is lost, a resource that the new one cannot have does not fail the whole
            // change.
            if renderer.loss.is_none() {
                self.check_started(&started, failed)?;
            }
            Ok(started)
        });
        match started {
            Ok(started) => self.adopt_device(&mut renderer, started)?,
            Err(error) => {
                renderer.discard_device();
                _ = self.recover(&mut renderer);
                return Err(error);
            }
        }
        self.announce_device(abi::EVENT_DEVICE_CHANGED)
    }
}
