//! One turn of the paced loop. Its waits are short, so a swap waits for it to end.

use super::{FrameLoop, Pacer};
use crate::{
    abi,
    context::{Event, host::timings::Shown, render::renderer::Renderer},
    error::{Result, ensure},
    gpu::Backend,
    handle::Handle,
    os::clock,
    pacing::{Measured, Settings, Turn},
    resources::{Device, Vsync},
};

/// The most seconds that one turn adds to the logic thread's lateness, so that a pause in a debugger does
/// not bring up the blue screen.
const MAX_LATENESS_PER_TURN: f64 = 0.25;
/// A planned turn whose start is so many seconds past is planned anew.
const MAX_PLAN_AGE: f64 = 0.001;

/// What a turn shows.
#[derive(Clone, Copy)]
enum Showing {
    Frame,
    Replay,
    /// The logic thread is late by so many seconds.
    BlueScreen(f64),
}

/// A turn whose frame has been executed, but not yet shown.
pub struct ExecutedTurn {
    turn: Turn,
    measured: Measured,
    kind: u32,
}

impl Renderer {
    /// Whether the display is meant to set the pace.
    fn has_vsync(&mut self) -> Result<bool> {
        let surface = self
            .held
            .as_ref()
            .and_then(|frame| frame.drawing_targets().find_map(|target| target.surface.non_null()));
        let shape = surface.and_then(|surface| self.surface_shape(surface));
        let belongs_to_host = self.device()?.backend.capabilities().belongs_to_host;
        Ok(shape
            .map_or(belongs_to_host, |shape| shape.window.is_some() && shape.vsync == Vsync::On))
    }
}

impl FrameLoop {
    /// Runs one turn, and says whether it drew anything.
    pub fn turn(&self) -> Result<bool> {
        self.render.become_render_thread()?;
        let pacer = &mut *self.pacer()?;
        pacer.fine_timer.get_or_insert_with(clock::FineTimer::start);
        self.end_turn(pacer, None)?;
        self.shared.host()?.logic.check_running()?;
        let pacing = self.shared.host()?.logic.pacing;
        let start = clock::seconds();
        let turn = match pacer.next.take().filter(|turn| start - turn.wake < MAX_PLAN_AGE) {
            Some(turn) => turn,
            None => self.plan(pacer)?,
        };
        let advance_time = turn.display + (turn.period - pacing.advance_margin).max(0.0);
        self.wake_logic(abi::Wake {
            quality: pacer.skipper.quality(),
            scale: turn.scale * pacing.most_scale,
            display_time: clock::to_nanoseconds(turn.display),
            advance_time: clock::to_nanoseconds(advance_time),
            next_wake_time: clock::to_nanoseconds(turn.next_wake),
            ..Default::default()
        })?;
        self.use_idle_time(pacer, start + turn.logic, true)?;

        // A frame that is known to take longer is not late before its time.
        let deadline = (pacer.last_shown.unwrap_or(start) + pacing.wait()).max(turn.display);
        let has_frame = self.render.await_frame(deadline, false, |_| Ok(()))?;
        let now = clock::seconds();
        let mut measured = Measured {
            woke: start,
            arrived: now,
            mandatory_end: now,
            optional_end: now,
            is_replay: true,
            ..Default::default()
        };
        let showing = if has_frame {
            // The logic thread may have been working on this frame since an earlier turn.
            if let Some(woke) = self.shared.host()?.logic.woke.take() {
                measured.woke = woke.min(start);
            }
            measured.is_replay = false;
            self.prepare_frame(pacer, Some(&mut measured))?;
            Showing::Frame
        } else if let Some(showing) = self.handle_late_logic(start, now)? {
            showing
        } else {
            pacer.last_shown = None;
            return Ok(false);
        };
        self.sleep_until(pacer.balancer.draw_at(clock::seconds(), &pacer.skipper))?;

        let first_surface = self.shared.host()?.catalog.first_surface;
        let mut belongs_to_host = false;
        measured.execute_start = clock::seconds();
        let has_drawn = self.render.with_renderer(|renderer| {
            belongs_to_host = renderer.device()?.backend.capabilities().belongs_to_host;
            renderer.device()?.backend.time_next(turn.probe);
            let has_drawn = match showing {
                Showing::Frame => self.render.draw_frame(renderer)?,
                Showing::Replay => renderer.replay()?,
                Showing::BlueScreen(lateness) => {
                    renderer.draw_blue_screen(first_surface, lateness)?
                }
            };
            measured.execute_end = clock::seconds();
            measured.is_hitch = std::mem::take(&mut renderer.device()?.backend.has_compiled);
            // GL waits for the swap only while the window is still current.
            if !belongs_to_host {
                measured.gpu = renderer.device()?.backend.sync()?;
                measured.synced = clock::seconds();
            }
            Ok(has_drawn)
        })?;
        if !has_drawn {
            pacer.last_shown = None;
            return Ok(false);
        }
        let kind = match showing {
            Showing::Frame => abi::SHOWN_FRAME,
            Showing::Replay => abi::SHOWN_REPLAY,
            Showing::BlueScreen(_) => abi::SHOWN_BLUE_SCREEN,
        };
        pacer.executed = Some(ExecutedTurn { turn, measured, kind });
        if !belongs_to_host {
            self.end_turn(pacer, Some(measured.synced))?;
        }
        Ok(true)
    }

    /// Ends the turn for a host that has swapped its own buffers. `time` is when the frame was seen, if the
    /// host knows.
    pub fn shown(&self, time: Option<f64>) -> Result<()> {
        let off = time.map_or(0.0, |time| time - clock::seconds());
        ensure!(
            off.abs() < 60.0,
            InvalidValue,
            "time is {off:.0} s from now, so not on the clock of kakan_clock_read"
        );
        let pacer = &mut *self.pacer()?;
        if let Some(executed) = &mut pacer.executed {
            executed.measured.execute_end = clock::seconds().min(time.unwrap_or(f64::MAX));
        }
        self.end_turn(pacer, time)
    }

    /// Learns from the frame, plans the next turn, and sleeps until that.
    fn end_turn(&self, pacer: &mut Pacer, time: Option<f64>) -> Result<()> {
        let Some(ExecutedTurn { turn, mut measured, kind }) = pacer.executed.take() else {
            return Ok(());
        };
        if measured.synced == 0.0 {
            measured.gpu =
                self.render.with_renderer(|renderer| renderer.device()?.backend.sync())?;
        }
        measured.synced = time.unwrap_or_else(clock::seconds);
        let mut host = self.shared.host()?;
        if !measured.is_replay {
            host.timings.skipped.clear();
            host.timings.skipped.extend(pacer.skipper.skipped());
        }
        let is_missed = pacer.balancer.learn(&measured, &mut pacer.skipper) && !measured.is_replay;
        let quality = pacer.skipper.quality();
        let shown = Shown { kind, is_missed, quality, scale: host.logic.scale, turn };
        let timing = host.timings.add(&measured, shown);
        drop(host);
        if let Some(trace) = &mut pacer.trace {
            trace.frame(&timing);
        }
        let planned = if is_missed { 0.0 } else { turn.display.min(measured.synced + turn.period) };
        pacer.last_shown = Some(measured.synced.max(planned));

        let next = self.plan(pacer)?;
        self.use_idle_time(pacer, next.wake, false)?;
        pacer.next = Some(next);
        self.sleep_until(next.wake)
    }

    fn plan(&self, pacer: &mut Pacer) -> Result<Turn> {
        let pacing = self.shared.host()?.logic.pacing;
        let mut renderer = self.render.renderer()?;
        // Only kakan's own GL can leave out vsync for one frame.
        let can_probe = renderer.device().is_ok_and(|device| {
            let capabilities = device.backend.capabilities();
            capabilities.backend.is_gl() && !capabilities.belongs_to_host
        });
        pacer.balancer.configure(Settings {
            vsync: renderer.has_vsync().unwrap_or(false),
            may_probe: pacing.balancer.may_probe && can_probe,
            least_scale: pacing.balancer.least_scale / pacing.most_scale,
            ..pacing.balancer
        });
        Ok(pacer.balancer.plan(clock::seconds()))
    }

    fn wake_logic(&self, wake: abi::Wake) -> Result<()> {
        let mut host = self.shared.host()?;
        // With a frame still queued, a wake-up would leave the logic thread a frame ahead for good.
        if !host.queue.has_frame() {
            host.logic.wake = Some(wake);
            drop(host);
            self.shared.woken.notify_all();
        }
        Ok(())
    }

    /// Decides what to show, if anything, when no frame has come in time.
    fn handle_late_logic(&self, start: f64, now: f64) -> Result<Option<Showing>> {
        let logic = &mut self.shared.host()?.logic;
        logic.check_running()?;
        let before = logic.lateness;
        let pacing = logic.pacing;
        let waited = now - logic.counted_to.replace(now).unwrap_or(start);
        if !logic.is_suspended {
            logic.lateness += waited.min(MAX_LATENESS_PER_TURN.max(pacing.wait()));
        }
        let is_blue = |lateness| pacing.blue_screen.is_some_and(|after| lateness >= after);
        if !is_blue(before) && is_blue(logic.lateness) {
            let message =
                format!("the logic thread has sent no frame for {:.0} ms", logic.lateness * 1e3);
            self.shared.events.push(Event::new(abi::EVENT_BLUE_SCREEN, Handle::NULL, message));
        }
        if is_blue(logic.lateness) {
            return Ok(Some(Showing::BlueScreen(logic.lateness)));
        }
        Ok(pacing.replay.map(|_| Showing::Replay))
    }

    /// The sleep ends early if the loop is stopped.
    fn sleep_until(&self, time: f64) -> Result<()> {
        let mut host = self.shared.host()?;
        while clock::seconds() < time && !host.logic.is_stopped {
            let Some(most) = clock::until(time).checked_sub(clock::WAIT_RESOLUTION) else {
                drop(host);
                std::thread::sleep(clock::until(time));
                break;
            };
            host = self.shared.wait_for_signal(host, &self.shared.woken, most)?;
        }
        Ok(())
    }
}
