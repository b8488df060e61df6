//! One build's side of a hot swap. `abi::handover` gives the steps.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use super::{
    Context, Event, modules, recorders,
    registry::{self, Reservation},
    render::devices::is_lent,
    snapshot::{self, Contents, SwapState, SwappedContext},
};
use crate::{
    error::{Result, ensure},
    frame::SERIAL,
    handle::Handle,
    os::loan::{self, Offered},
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

/// Fails a call that is about to wait during a swap. The loader makes that call again in the new build.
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
    fn drop_device(&self) {
        if let Ok(mut renderer) = self.render.renderer() {
            renderer.stop(Contents::default());
        }
    }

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
            // The next build starts the same kind of device, with no search for a better one.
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

    fn take_over(&self, swapped: SwappedContext, is_rendering: bool) -> Result<()> {
        self.render.renderer()?.gl_names = swapped.gl_names;
        self.shared.events.set_callback(swapped.callback);
        self.frame_loop.take_over(swapped.frame_loop)?;
        let mut started = self.restore(swapped.document)?;
        let mut renderer = self.render.renderer()?;
        self.render.check_started(&started, swapped.failed)?;
        if !swapped.dropped_jobs {
            renderer.with_device(|renderer| renderer.dry_run())?;
        }
        started.passed_over = vec![swapped.passed_over];
        self.render.adopt_device(&mut renderer, started)?;
        self.submitter.lock().capture = swapped.capture;
        self.features.lock().take_over(&swapped.features)?;
        self.shared.host()?.has_rendered = is_rendering;
        Ok(())
    }
}

/// The contexts that a swap takes along. One that has failed is left behind.
fn working_contexts() -> Vec<Arc<Context>> {
    registry::all().into_iter().filter(|context| !context.shared.has_failed()).collect()
}

/// Stops this build, and returns its state for the next, which refers to `offered`. No other thread may be in the
/// library.
pub fn suspend(rendering: Handle, offered: &mut Offered) -> Result<Vec<u8>> {
    let contexts = working_contexts();
    // This check comes before any work, since the loader tries again in each frame.
    contexts.iter().try_for_each(|each| each.check_can_hand_over(rendering))?;
    // Each context is asked, even if one refuses, so that all are ready when the loader tries again.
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
    let bytes = loan::lending(offered, || snapshot::encode(&swap_state))?;
    // A window can be drawn to by one device only.
    for (context, mut swapped) in contexts.iter().zip(swap_state.contexts) {
        context.loader.pause();
        context.render.renderer()?.stop(swapped.document.take_contents());
    }
    // A failed context's hold on a display must not outlast the start of the new build, which shares it.
    for context in registry::all().iter().filter(|context| context.shared.has_failed()) {
        context.drop_device();
    }
    Ok(bytes)
}

/// Contexts that are being taken over. If the swap fails, dropping this frees their devices for the old
/// build.
struct Unregistered(Vec<(Reservation, Context)>);

impl Drop for Unregistered {
    fn drop(&mut self) {
        for (_, context) in &self.0 {
            context.drop_device();
        }
    }
}

/// # Safety
/// The bytes are what [`suspend`] has returned in a build of this process, and what that offered is alive.
pub unsafe fn resume(rendering: Handle, bytes: &[u8]) -> Result<()> {
    // SAFETY: the caller's promise.
    let swap_state: SwapState = unsafe { loan::borrowing(|| snapshot::decode(bytes)) }?;
    let mut taken_over = Unregistered(Vec::new());
    shader::cache::replace(swap_state.compiled);
    for swapped in swap_state.contexts {
        let tag = swapped.document.tag;
        let reservation = registry::reserve(Some(tag))?;
        let context = Context::new(tag, swapped.settings.clone());
        let (_, context) = taken_over.0.push_mut((reservation, context));
        context.take_over(swapped, context.shared.handle == rendering)?;
    }
    modules::take_over(swap_state.modules, swap_state.last_module)?;
    for (reservation, context) in taken_over.0.drain(..) {
        reservation.fill(context);
    }
    working_contexts().iter().for_each(|context| _ = context.features.start_missing_threads());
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
    shader::shut_down_compiler();
}
