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
    registry::all().iter().for_each(|context| context.wake_all());
}

pub fn announce(event: &Event) {
    registry::all().iter().for_each(|context| context.events.push(event.clone()));
}

impl Context {
    fn check_can_hand_over(&self, rendering: Handle) -> Result<()> {
        ensure!(
            self.handle == rendering || self.renderer()?.settings.gpu.host.is_none(),
            WrongThread,
            "{} draws with a device of the host's, which only its own calls may use",
            self.handle
        );
        Ok(())
    }

    fn hand_over(&self) -> Result<SwappedContext> {
        let frame_loop = self.hand_over_loop()?;
        self.with_renderer(|renderer| {
            self.pause_loading();
            self.collect_readbacks(renderer, true)?;
            let dropped_jobs = renderer.dry_run().is_err();
            let contents = renderer.read_contents(|resource| !is_lent(resource))?;
            let document = self.whole_document(renderer, contents)?;
            let (host, mut settings) = (self.host()?, renderer.settings.clone());
            // The very same kind of device, with no search for a better one.
            settings.gpu.backend = host.capabilities()?.backend;
            Ok(SwappedContext {
                document,
                frame_loop: frame_loop.clone(),
                settings,
                callback: self.events.callback(),
                loaders: host
                    .worlds
                    .all
                    .iter()
                    .filter_map(|(world, each)| Some((*world, each.crew.loader.clone()?)))
                    .collect(),
                failed: host.catalog.failed(),
                dropped_jobs,
                gl_names: renderer.gl_names.clone(),
                passed_over: host.passed_over.clone(),
                capture: host.capture.clone(),
            })
        })
    }

    fn take_over(&self, live: SwappedContext, is_rendering: bool) -> Result<()> {
        self.renderer()?.gl_names = live.gl_names;
        self.events.set_callback(live.callback);
        self.take_over_loop(live.frame_loop)?;
        let mut started = self.restore(live.document)?;
        let mut renderer = self.renderer()?;
        self.check_started(&started, live.failed)?;
        if !live.dropped_jobs {
            renderer.with_device(|renderer| renderer.dry_run())?;
        }
        started.passed_over = vec![live.passed_over];
        self.adopt_device(&mut renderer, started)?;
        let mut host = self.host()?;
        for (world, loader) in live.loaders {
            host.streamed(world)?.crew.loader = Some(loader);
        }
        (host.capture, host.has_rendered) = (live.capture, is_rendering);
        Ok(())
    }
}

/// A context that has failed is left behind.
fn living() -> Vec<Arc<Context>> {
    registry::all().into_iter().filter(|context| !context.has_failed()).collect()
}

/// No other thread is in the library.
pub fn suspend(rendering: Handle) -> Result<Vec<u8>> {
    let contexts = living();
    // Before any work, since the loader tries again in each frame.
    contexts.iter().try_for_each(|each| each.check_can_hand_over(rendering))?;
    let truces: Vec<Result<()>> = contexts.iter().map(|each| each.call_truce()).collect();
    truces.into_iter().collect::<Result<()>>()?;
    contexts.iter().try_for_each(|each| each.host().map(|host| each.stop_crews(host)))?;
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
        context.pause_loading();
        context.renderer()?.stop(contents);
    }
    // Their hold on a display must not outlast the new build's start, which shares it.
    for context in registry::all().iter().filter(|context| context.has_failed()) {
        _ = context.renderer().map(|mut renderer| renderer.stop(Vec::new()));
    }
    Ok(bytes)
}

/// Contexts that go back to the old build, unless they are taken out.
struct Heirs(Vec<(Reservation, Context)>);

impl Drop for Heirs {
    fn drop(&mut self) {
        for (_, context) in &self.0 {
            _ = context.renderer().map(|mut renderer| renderer.stop(Vec::new()));
        }
    }
}

pub fn resume(rendering: Handle, bytes: &[u8]) -> Result<()> {
    let (swap_state, mut heirs): (SwapState, _) = (snapshot::decode(bytes)?, Heirs(Vec::new()));
    shader::cache::replace(swap_state.compiled);
    for live in swap_state.contexts {
        let tag = live.document.tag;
        heirs.0.push((registry::reserve(Some(tag))?, Context::new(tag, live.settings.clone())));
        let (_, context) = &heirs.0[heirs.0.len() - 1];
        context.take_over(live, context.handle == rendering)?;
    }
    modules::take_over(swap_state.modules, swap_state.last_module)?;
    for (reservation, context) in heirs.0.drain(..) {
        reservation.fill(context);
    }
    living().iter().for_each(|context| _ = context.run_crews());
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
