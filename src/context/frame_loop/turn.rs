//! One turn of the paced loop. Its waits are short, so a swap waits for it to end.

use super::{FrameLoop, Pacer, sighting::PresentedFrame};
use crate::{
    abi,
    context::{Event, host::timings::Shown},
    error::{Code, Result, ensure},
    gpu::Backend,
    handle::Handle,
    os::{clock, window::Present},
    pacing::{Measured, Settings, Turn},
    resources::Device,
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

impl FrameLoop {
    /// Runs one turn, and says whether it drew anything.
    pub fn turn(&self) -> Result<bool> {
        self.render.become_render_thread()?;
        let pacer = &mut *self.pacer()?;
        pacer.fine_timer.get_or_insert_with(clock::FineTimer::start);
        let outcome = self.run_turn(pacer);
        if !matches!(outcome, Ok(true)) {
            pacer.balancer.after_logic(clock::seconds(), false);
            pacer.next = None;
            _ = self.see_queued(pacer, Present::Last);
            pacer.last_shown = None;
        }
        if outcome.as_ref().is_err_and(|error| error.code() == Code::Stopped) {
            // The thread is about to end, or to leave the context to another.
            _ = self.render.leave_thread();
        }
        outcome
    }

    fn run_turn(&self, pacer: &mut Pacer) -> Result<bool> {
        self.end_hosts_turn(pacer, None)?;
        self.shared.host()?.logic.check_running()?;
        let start = clock::seconds();
        let turn = match pacer.next.take().filter(|turn| start - turn.wake < MAX_PLAN_AGE) {
            Some(turn) => turn,
            None => self.plan(pacer)?,
        };
        let Some((showing, mut frame)) = self.take_frame(pacer, turn, start)? else {
            return Ok(false);
        };
        let Some(belongs_to_host) = self.draw(showing, &mut frame)? else { return Ok(false) };
        let presenting = pacer.balancer.presenting(frame.measured.done);
        if presenting.follows_sighting
            || pacer.queued.is_some_and(|old| old.surface != frame.surface)
        {
            self.see_queued(pacer, Present::Last)?;
        }
        self.sleep_until(presenting.time)?;
        frame.measured.presented = clock::seconds();
        if belongs_to_host {
            pacer.awaiting_host = Some(frame);
            return Ok(true);
        }
        self.render.with_renderer(|renderer| renderer.device()?.show_held_back())?;
        self.see_queued(pacer, Present::BeforeLast)?;
        self.end_turn(pacer, frame, None)?;
        Ok(true)
    }

    /// Wakes logic, waits for its frame and prepares that. Gives what to show, if there is anything.
    fn take_frame(
        &self,
        pacer: &mut Pacer,
        turn: Turn,
        start: f64,
    ) -> Result<Option<(Showing, PresentedFrame)>> {
        // A stop of the loop takes back a wake-up that was given early.
        if !turn.is_logic_awake || !self.shared.host()?.logic.has_wake() {
            self.wake_logic(pacer, &turn)?;
        }
        self.use_idle_time(pacer, start + turn.logic, true)?;
        // A frame that is known to take longer is not late before its time.
        let wait = self.shared.host()?.logic.pacing.wait();
        let deadline = (pacer.last_shown.unwrap_or(start) + wait).max(turn.display);
        let has_frame = self.render.await_frame(deadline, false, |_| Ok(()))?;
        let now = clock::seconds();
        let mut measured = Measured {
            woke: start,
            arrived: now,
            started: start,
            taken: now,
            mandatory_end: now,
            optional_end: now,
            is_replay: !has_frame,
            ..Default::default()
        };
        let mut host = self.shared.host()?;
        let scale = host.logic.scale;
        if has_frame {
            // The logic thread may have been working on this frame since an earlier turn.
            measured.woke = host.logic.woke.take().map_or(start, |woke| woke.min(start));
            measured.arrived = host.logic.submitted.max(measured.woke).min(now);
        }
        drop(host);
        if let Some(next) = pacer.balancer.after_logic(now, has_frame) {
            self.wake_logic(pacer, &next)?;
        }
        let (showing, kind) = if has_frame {
            self.prepare_frame(pacer, Some(&mut measured))?;
            (Showing::Frame, abi::SHOWN_FRAME)
        } else {
            match self.handle_late_logic(start, now)? {
                Some(showing @ Showing::BlueScreen(_)) => (showing, abi::SHOWN_BLUE_SCREEN),
                Some(showing) => (showing, abi::SHOWN_REPLAY),
                None => return Ok(None),
            }
        };
        let shown = Shown { kind, scale, turn, ..Shown::default() };
        Ok(Some((showing, PresentedFrame { measured, shown, surface: Handle::NULL })))
    }

    /// Draws without presenting, and waits for the GPU. Only so can the frame's own cost be told from a wait
    /// for the display. If it has drawn anything, it says whether the device is the host's.
    fn draw(&self, showing: Showing, frame: &mut PresentedFrame) -> Result<Option<bool>> {
        let first_surface = self.shared.host()?.catalog.first_surface;
        let measured = &mut frame.measured;
        measured.execute_start = clock::seconds();
        self.render.with_renderer(|renderer| {
            renderer.device()?.hold_back();
            let drawn = match showing {
                Showing::Frame => self.render.draw_frame(renderer),
                Showing::Replay => renderer.replay(),
                Showing::BlueScreen(lateness) => renderer.draw_blue_screen(first_surface, lateness),
            };
            measured.execute_end = clock::seconds();
            frame.surface = renderer.paced_surface();
            let device = renderer.device()?;
            device.stop_holding_back();
            if drawn.is_err() {
                // One pass that fails does not keep the frame from the windows.
                _ = device.show_held_back();
            }
            if !drawn? {
                return Ok(None);
            }
            measured.is_hitch = std::mem::take(&mut device.backend.has_compiled);
            measured.gpu = device.backend.sync()?;
            measured.done = clock::seconds();
            Ok(Some(device.backend.capabilities().belongs_to_host))
        })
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
        self.end_hosts_turn(&mut *self.pacer()?, time)
    }

    fn end_hosts_turn(&self, pacer: &mut Pacer, time: Option<f64>) -> Result<()> {
        match pacer.awaiting_host.take() {
            Some(frame) => self.end_turn(pacer, frame, time),
            None => Ok(()),
        }
    }

    /// Learns from the frame, which has been presented, plans the next turn, and sleeps until that.
    fn end_turn(
        &self,
        pacer: &mut Pacer,
        mut frame: PresentedFrame,
        time: Option<f64>,
    ) -> Result<()> {
        if !frame.measured.is_replay {
            let skipped = &mut self.shared.host()?.timings.skipped;
            skipped.clear();
            skipped.extend(pacer.skipper.skipped());
            frame.shown.skipped_jobs =
                skipped.iter().map(|each| each.count).fold(0, u32::saturating_add);
        }
        pacer.balancer.learn(&frame.measured, &mut pacer.skipper);
        frame.shown.quality = pacer.skipper.quality();
        if pacer.balancer.queues() {
            pacer.last_shown = Some(frame.shown.turn.display);
            pacer.queued = Some(frame);
        } else {
            self.see_at_once(pacer, frame, time)?;
        }
        let next = self.plan(pacer)?;
        self.use_idle_time(pacer, next.wake, false)?;
        pacer.next = Some(next);
        self.sleep_until(next.wake)
    }

    fn plan(&self, pacer: &mut Pacer) -> Result<Turn> {
        let pacing = self.shared.host()?.logic.pacing;
        let (vsync, feedback) = self.render.renderer()?.display_traits().unwrap_or_default();
        pacer.balancer.configure(Settings {
            vsync,
            feedback,
            least_scale: pacing.balancer.least_scale / pacing.most_scale,
            ..pacing.balancer
        });
        Ok(pacer.balancer.plan(clock::seconds()))
    }

    fn wake_logic(&self, pacer: &Pacer, turn: &Turn) -> Result<()> {
        let mut host = self.shared.host()?;
        // With a frame still queued, a wake-up would leave the logic thread a frame ahead for good.
        if host.queue.has_frame() {
            return Ok(());
        }
        let pacing = host.logic.pacing;
        let advance_time = turn.promised + (turn.period - pacing.advance_margin).max(0.0);
        host.logic.wake = Some(abi::Wake {
            quality: pacer.skipper.quality(),
            scale: turn.scale * pacing.most_scale,
            display_time: clock::to_nanoseconds(turn.promised),
            advance_time: clock::to_nanoseconds(advance_time),
            next_wake_time: clock::to_nanoseconds(turn.next_wake),
            ..Default::default()
        });
        drop(host);
        self.shared.woken.notify_all();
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
