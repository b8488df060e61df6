//! One build's side of a hot swap. `abi::handover` gives the steps.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use super::{
    Context, Event, modules, recorders,
    registry::{self, Reservation},
    render::devices::is_lent,
};
use crate::{
    context::snapshot::{self, SwapState, SwappedContext},
    error::{Result, ensure},
    frame::SERIAL,
    handle::Handle,
    shader,
};

static IS_DEVELOPING: AtomicBool = AtomicBool::new(false);
static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub fn develop() {
    IS_DEVELOPING.store(true, Ordering::Relaxed);
}

pub fn is_developing() -> bool {
    IS_DEVELOPING.load(Ordering::Relaxed)
}

pub fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Ordering::Relaxed)
}

/// For a call that is about to wait. The loader makes it again in the new build.
pub fn check_not_interrupted() -> Result<()> {
    ensure!(!is_interrupted(), Interrupted, "kakan is being swapped");
    Ok(())
}

pub fn interrupt(is_on: bool) {
    IS_INTERRUPTED.store(is_on, Ordering::Relaxed);
    registry::all().iter().for_each(|context| context.shared.wake_all());
}

pub fn announce(event: &Event) {
    registry::all().iter().for_each(|context| context.shared.events.push(event.clone()));
}

impl Context {
    fn check_can_hand_over(&self, rendering: Handle) -> Result<()> {
        ensure!(
            self.shared.handle == rendering || self.render.renderer()?.settings.gpu.host.is_none(),
            WrongThread,
            "{} draws with a device of the host's, which only its own calls may use",
            self.shared.handle
        );
        Ok(())
    }

    fn hand_over(&self) -> Result<SwappedContext> {
        let frame_loop = self.frame_loop.hand_over()?;
        self.render.with_renderer(|renderer| {
            self.loader.pause();
            self.render.collect_readbacks(renderer, true)?;
            let dropped_jobs = renderer.dry_run().is_err();
            let contents = renderer.read_contents(|resource| !is_lent(resource))?;
            let document = self.whole_document(renderer, contents)?;
            let mut settings = renderer.settings.clone();
            // The very same kind of device, with no search for a better one.
            settings.gpu.backend = self.shared.capabilities()?.backend;
            let capture = self.submitter.lock().capture.clone();
            let features = self.features.lock().hand_over()?;
            let host = self.shared.host()?;
            Ok(SwappedContext {
                document,
                frame_loop: frame_loop.clone(),
                settings,
                callback: self.shared.events.callback(),
                features,
                failed: host.catalog.failed(),
                dropped_jobs,
                gl_names: renderer.gl_names.clone(),
                passed_over: host.device.passed_over.clone(),
                capture,
            })
        })
    }

    fn take_over(&self, live: SwappedContext, is_rendering: bool) -> Result<()> {
        self.render.renderer()?.gl_names = live.gl_names;
        self.shared.events.set_callback(live.callback);
        self.frame_loop.take_over(live.frame_loop)?;
        let mut started = self.restore(live.document)?;
        let mut renderer = self.render.renderer()?;
        self.render.check_started(&started, live.failed)?;
        if !live.dropped_jobs {
            renderer.with_device(|renderer| renderer.dry_run())?;
        }
        started.passed_over = vec![live.passed_over];
        self.render.adopt_device(&mut renderer, started)?;
        self.submitter.lock().capture = live.capture;
        self.features.lock().take_over(&live.features)?;
        self.shared.host()?.has_rendered = is_rendering;
        Ok(())
    }
}

/// A context that has failed is left behind.
fn living() -> Vec<Arc<Context>> {
    registry::all().into_iter().filter(|context| !context.shared.has_failed()).collect()
}

/// No other thread is in the library.
pub fn suspend(rendering: Handle) -> Result<Vec<u8>> {
    let contexts = living();
    // Before any work, since the loader tries again in each frame.
    contexts.iter().try_for_each(|each| each.check_can_hand_over(rendering))?;
    // Each is asked, even if one refuses, so that all are ready when the loader tries again.
    let answers: Vec<Result<()>> =
        contexts.iter().map(|each| each.features.prepare_to_stop()).collect();
    answers.into_iter().collect::<Result<()>>()?;
    for context in &contexts {
        context.features.stop_threads();
    }
    let (modules, last_module) = modules::hand_over();
    let swap_state = SwapState {
        contexts: contexts.iter().map(|each| each.hand_over()).collect::<Result<_>>()?,
        modules,
        #[cfg(feature = "timeline")]
        timelines: super::timelines::hand_over(),
        compiled: shader::cache::all(),
        last_tag: registry::last_tag(),
        last_recorder: recorders::last_generation(),
        last_module,
        next_serial: SERIAL.load(Ordering::Relaxed),
    };
    let bytes = snapshot::encode(&swap_state)?;
    let contents =
        swap_state.contexts.into_iter().map(|mut live| live.document.take_contents().into_list());
    let contents = contents.collect::<Result<Vec<_>>>()?;
    // A window can be drawn to by one device only.
    for (context, contents) in contexts.iter().zip(contents) {
        context.loader.pause();
        context.render.renderer()?.stop(contents);
    }
    // Their hold on a display must not outlast the new build's start, which shares it.
    for context in registry::all().iter().filter(|context| context.shared.has_failed()) {
        _ = context.render.renderer().map(|mut renderer| renderer.stop(Vec::new()));
    }
    Ok(bytes)
}

/// Contexts that go back to the old build, unless they are taken out.
struct Unregistered(Vec<(Reservation, Context)>);

impl Drop for Unregistered {
    fn drop(&mut self) {
        for (_, context) in &self.0 {
            _ = context.render.renderer().map(|mut renderer| renderer.stop(Vec::new()));
        }
    }
}

pub fn resume(rendering: Handle, bytes: &[u8]) -> Result<()> {
    let (swap_state, mut taken_over): (SwapState, _) =
        (snapshot::decode(bytes)?, Unregistered(Vec::new()));
    shader::cache::replace(swap_state.compiled);
    for live in swap_state.contexts {
        let tag = live.document.tag;
        taken_over
            .0
            .push((registry::reserve(Some(tag))?, Context::new(tag, live.settings.clone())));
        let (_, context) = &taken_over.0[taken_over.0.len() - 1];
        context.take_over(live, context.shared.handle == rendering)?;
    }
    modules::take_over(swap_state.modules, swap_state.last_module)?;
    for (reservation, context) in taken_over.0.drain(..) {
        reservation.fill(context);
    }
    living().iter().for_each(|context| _ = context.features.start_missing_threads());
    registry::set_last_tag(swap_state.last_tag);
    recorders::set_last_generation(swap_state.last_recorder);
    #[cfg(feature = "timeline")]
    super::timelines::take_over(swap_state.timelines);
    SERIAL.fetch_max(swap_state.next_serial, Ordering::Relaxed);
    Ok(())
}

/// Frees all that this build can, since it stays in memory.
pub fn retire() {
    registry::all().iter().for_each(|context| _ = context.close(true));
    modules::leave_all();
    #[cfg(feature = "timeline")]
    super::timelines::take_over(Default::default());
    shader::retire_compiler();
}
