//! One turn of the paced loop. Its waits are short, so a swap waits for it to end.

use super::FrameLoop;
use super::Pacer;
use crate::{
    abi,
    context::{
        Event,
        host::timings::Shown,
        render::renderer::{Renderer, Showing},
    },
    error::{Result, ensure},
    gpu::Backend,
    handle::Handle,
    os::clock,
    pacing::{Measured, Settings, Turn},
    resources::{Device, Vsync},
};

/// A turn counts for no more silence than this, so that a pause in a debugger is none.
const MOST_SILENCE: f64 = 0.25;
/// A plan that is this far behind is made anew.
const STALE: f64 = 0.001;

/// A turn whose frame is executed.
pub struct Begun {
    turn: Turn,
    measured: Measured,
    kind: u32,
}

impl Renderer {
    /// Whether the display is meant to set the pace.
    fn has_vsync(&mut self) -> Result<bool> {
        let surface = self
            .held
            .iter()
            .flat_map(|frame| frame.drawing_targets())
            .find_map(|target| target.surface.non_null());
        let shape = surface.and_then(|surface| self.surface_shape(surface));
        let is_hosts = self.device()?.backend.capabilities().is_hosts;
        Ok(shape.map_or(is_hosts, |shape| shape.window.is_some() && shape.vsync == Vsync::On))
    }
}

impl FrameLoop {
    /// Says whether it drew anything.
    pub fn turn(&self) -> Result<bool> {
        self.render.become_render_thread()?;
        let pacer = &mut *self.pacer()?;
        pacer.fine_timer.get_or_insert_with(clock::FineTimer::start);
        self.end_turn(pacer, None)?;
        self.shared.host()?.logic.check_running()?;
        let pacing = self.shared.host()?.logic.pacing;
        let start = clock::seconds();
        let turn = match pacer.next.take().filter(|turn| start - turn.wake < STALE) {
            Some(turn) => turn,
            None => self.plan(pacer)?,
        };
        let scale = turn.scale * pacing.most_scale;
        self.post(abi::Wake {
            quality: pacer.skipper.quality(),
            scale,
            display_time: clock::to_nanoseconds(turn.display),
            advance_time: clock::to_nanoseconds(
                turn.display + (turn.period - pacing.advance_margin).max(0.0),
            ),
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
            // Logic may have been at it since an earlier turn.
            let woke = self.shared.host()?.logic.woke.take().map_or(start, |woke| woke.min(start));
            measured = Measured { woke, is_replay: false, ..measured };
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
        let mut is_hosts = false;
        measured.execute_start = clock::seconds();
        let has_drawn = self.render.with_renderer(|renderer| {
            is_hosts = renderer.device()?.backend.capabilities().is_hosts;
            renderer.device()?.backend.time_next(turn.probe);
            let has_drawn = match showing {
                Showing::Frame => self.render.draw_frame(renderer)?,
                Showing::Again => renderer.replay()?,
                Showing::Blue(silence) => renderer.draw_blue_screen(first_surface, silence)?,
            };
            measured.execute_end = clock::seconds();
            measured.is_hitch = std::mem::take(&mut renderer.device()?.backend.has_compiled);
            // GL waits for the swap only while the window is still current.
            if !is_hosts {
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
            Showing::Again => abi::SHOWN_REPLAY,
            Showing::Blue(_) => abi::SHOWN_BLUE_SCREEN,
        };
        pacer.begun = Some(Begun { turn, measured, kind });
        if !is_hosts {
            self.end_turn(pacer, Some(measured.synced))?;
        }
        Ok(true)
    }

    /// For a host that has swapped. `time` is when the frame was seen, if it knows.
    pub fn shown(&self, time: Option<f64>) -> Result<()> {
        let off = time.map_or(0.0, |time| time - clock::seconds());
        ensure!(
            off.abs() < 60.0,
            InvalidValue,
            "time is {off:.0} s from now, so not on the clock of kakan_clock_read"
        );
        let pacer = &mut *self.pacer()?;
        pacer.begun.iter_mut().for_each(|begun| {
            begun.measured.execute_end = clock::seconds().min(time.unwrap_or(f64::MAX))
        });
        self.end_turn(pacer, time)
    }

    /// Learns from the frame, plans the next turn, and sleeps until that.
    fn end_turn(&self, pacer: &mut Pacer, time: Option<f64>) -> Result<()> {
        let Some(Begun { turn, mut measured, kind }) = pacer.begun.take() else { return Ok(()) };
        if measured.synced == 0.0 {
            measured.gpu =
                self.render.with_renderer(|renderer| renderer.device()?.backend.sync())?;
        }
        measured.synced = time.unwrap_or_else(clock::seconds);
        let mut host = self.shared.host()?;
        if !measured.is_replay {
            host.timings.note_skipped(pacer.skipper.skipped());
        }
        let is_missed = pacer.balancer.learn(&measured, &mut pacer.skipper) && !measured.is_replay;
        let shown = Shown {
            kind,
            is_missed,
            quality: pacer.skipper.quality(),
            scale: host.logic.scale,
            turn: Some(turn),
        };
        let timing = host.timings.add(&measured, shown);
        drop(host);
        pacer.trace.iter_mut().for_each(|trace| trace.frame(&timing));
        pacer.last_shown = Some(measured.synced.max(if is_missed {
            0.0
        } else {
            turn.display.min(measured.synced + turn.period)
        }));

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
            device.backend.capabilities().backend.is_gl() && !device.backend.capabilities().is_hosts
        });
        pacer.balancer.configure(Settings {
            vsync: renderer.has_vsync().unwrap_or(false),
            may_probe: pacing.balancer.may_probe && can_probe,
            least_scale: pacing.balancer.least_scale / pacing.most_scale,
            ..pacing.balancer
        });
        Ok(pacer.balancer.plan(clock::seconds()))
    }

    fn post(&self, wake: abi::Wake) -> Result<()> {
        let mut host = self.shared.host()?;
        // Logic would else stay a frame ahead for good.
        if !host.queue.has_frame() {
            host.logic.wake = Some(wake);
            drop(host);
            self.shared.woken.notify_all();
        }
        Ok(())
    }

    /// What to show after waiting in vain, if anything.
    fn handle_late_logic(&self, start: f64, now: f64) -> Result<Option<Showing>> {
        let logic = &mut self.shared.host()?.logic;
        logic.check_running()?;
        let before = logic.silence;
        let pacing = logic.pacing;
        let waited = now - logic.counted_to.replace(now).unwrap_or(start);
        logic.silence +=
            if logic.is_suspended { 0.0 } else { waited.min(MOST_SILENCE.max(pacing.wait())) };
        let is_blue = |silence| pacing.blue_screen.is_some_and(|after| silence >= after);
        if !is_blue(before) && is_blue(logic.silence) {
            let message =
                format!("the logic thread has sent no frame for {:.0} ms", logic.silence * 1e3);
            self.shared.events.push(Event::new(abi::EVENT_BLUE_SCREEN, Handle::NULL, message));
        }
        Ok(if is_blue(logic.silence) {
            Some(Showing::Blue(logic.silence))
        } else {
            pacing.replay.map(|_| Showing::Again)
        })
    }

    /// It ends early if the loop is stopped.
    fn sleep_until(&self, time: f64) -> Result<()> {
        let mut host = self.shared.host()?;
        while clock::seconds() < time && !host.logic.is_stopped {
            let Some(most) = clock::until(time).checked_sub(clock::WAIT_GRAIN) else {
                drop(host);
                std::thread::sleep(clock::until(time));
                break;
            };
            host = self.shared.wait_for_signal(host, &self.shared.woken, most)?;
        }
        Ok(())
    }
}
