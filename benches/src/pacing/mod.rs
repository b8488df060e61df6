//! The paced loop under a load that swells and ebbs, with its balancer and without.

mod overlap;

use std::{
    ffi::{CStr, c_void},
    mem::zeroed,
    path::Path,
    ptr::{null, null_mut},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};

use crate::{
    abi::*,
    api::{Functions, call, desc},
    measure::{cpu_time, median},
    session::Session,
};

const PERIOD: f64 = 1.0 / 60.0;
const TASKS: usize = 32;
const LOGIC: f64 = 0.002;
const SIZE: u32 = 256;
/// The load goes from a fifth of the budget to twice it and back in this many seconds.
const SWELL: f64 = 4.0;
const SECONDS: f64 = 12.0;
const ROUNDS: usize = 3;

fn spin(seconds: f64) {
    let start = Instant::now();
    while start.elapsed().as_secs_f64() < seconds {}
}

/// Spins for the job's value, and adds those nanoseconds to `user`.
unsafe extern "C" fn work(call: *const TaskCall, user: *mut c_void) {
    // SAFETY: `user` is the counter, and the record is valid during the call.
    let (seconds, done) = unsafe { (f64::from((*call).value[0]), &*user.cast::<AtomicU64>()) };
    spin(seconds);
    done.fetch_add((seconds * 1e9) as u64, Relaxed);
}

#[derive(Clone, Copy)]
struct Game<'a> {
    api: &'a Functions,
    context: Context,
    recorder: Recorder,
    tasks: &'a [Task],
    /// What the load is a multiple of. With 0 there is none, and logic takes no time either.
    budget: f64,
    start: Instant,
}

impl Game<'_> {
    fn load(&self, seconds: f64) -> f64 {
        self.budget * (1.1 - 0.9 * (seconds / SWELL * std::f64::consts::TAU).cos())
    }

    fn logic(&self) -> Result<()> {
        let Self { api, context, recorder, .. } = *self;
        // SAFETY: zero is valid in every record, and all that they point to is alive.
        unsafe {
            let mut wake = desc!(Wake {});
            while (api.frame_wait)(context, WAIT_FOREVER, &mut wake) == OK {
                call!(
                    api,
                    target_new(
                        recorder,
                        &desc!(TargetDesc { flags: TARGET_CLEAR_COLOR | TARGET_CLEAR_ALWAYS }),
                        null_mut()
                    )
                );
                let value =
                    [(self.load(self.start.elapsed().as_secs_f64()) / TASKS as f64) as f32; 4];
                for (priority, task) in (0..).zip(self.tasks) {
                    let visual = Visual { id: task.id };
                    let values = value.as_ptr();
                    let job = desc!(JobDesc {
                        visual: visual,
                        values: values,
                        value_count: 1,
                        flags: JOB_SKIPPABLE,
                        priority: priority
                    });
                    call!(api, job_new(recorder, &job, null_mut()));
                }
                if !self.tasks.is_empty() {
                    call!(
                        api,
                        job_text(recorder, &desc!(TextDesc { text: c"kakan".as_ptr(), scale: 6 }))
                    );
                    spin(LOGIC);
                }
                call!(api, frame_submit(context, &recorder, 1, WAIT_FOREVER));
            }
        }
        Ok(())
    }
}

/// Turns the loop for so long, and gives each new frame's times.
fn render(api: &Functions, context: Context, seconds: f64) -> Result<Vec<Timing>> {
    let mut frames = Vec::new();
    let start = Instant::now();
    while start.elapsed() < Duration::from_secs_f64(seconds) {
        // SAFETY: the record is valid to write to.
        unsafe {
            let mut timing = desc!(Timing {});
            if (api.frame_turn)(context) != EMPTY {
                call!(api, frame_get_timing(context, 0, &mut timing));
                frames.extend((timing.kind == SHOWN_FRAME).then_some(timing));
            }
        }
    }
    Ok(frames)
}

/// How many refreshes the frames span, and how many of those had a new frame done in time.
fn count_refreshes(frames: &[Timing]) -> (f64, f64) {
    let span = frames[frames.len() - 1].predicted_time - frames[0].predicted_time;
    let in_time = frames.iter().filter(|frame| frame.shown_time <= frame.predicted_time).count();
    ((span as f64 / 1e9 / PERIOD).round() + 1.0, in_time as f64)
}

struct Outcome {
    frames: Vec<Timing>,
    /// Of the optional work that would have fitted into the budget.
    work_kept: f64,
    share_of_a_core: f64,
}

impl Outcome {
    /// Refreshes for which no new frame was done in time.
    fn missed(&self) -> f64 {
        let (refreshes, in_time) = count_refreshes(&self.frames);
        refreshes - in_time
    }
}

/// `budget` is `None` for a loop that has nothing to do.
fn play(
    api: &Functions,
    backend: u32,
    flags: u32,
    budget: Option<f64>,
    seconds: f64,
) -> Result<Outcome> {
    let done = AtomicU64::new(0);
    let mut tasks = [Task::default(); TASKS];
    let session = Session::new(api, backend, SIZE)?;
    let Session { context, recorder, .. } = session;
    // SAFETY: zero is valid in every descriptor, and `done` outlives the context.
    unsafe {
        call!(api, pacing_configure(context, &desc!(PacingDesc { flags: flags })));
        for task in &mut tasks {
            let desc = desc!(TaskDesc {
                callback: Some(work),
                user: done.as_ptr().cast(),
                debug_label: null()
            });
            call!(api, task_create(context, &desc, task));
        }
    }
    let tasks = if budget.is_some() { &tasks[..] } else { &[] };
    let game = Game {
        api,
        context,
        recorder,
        tasks,
        budget: budget.unwrap_or(0.0),
        start: Instant::now(),
    };
    std::thread::scope(|scope| {
        let logic = scope.spawn(|| game.logic());
        let cpu = || cpu_time(libc::CLOCK_PROCESS_CPUTIME_ID);
        // The first second warms up.
        let outcome = render(api, context, 1.0).and_then(|_| {
            let from = game.start.elapsed().as_secs_f64();
            let before = cpu();
            let done_before = done.load(Relaxed);
            let frames = render(api, context, seconds)?;
            let fitted = (0..(seconds / PERIOD) as u32)
                .map(|frame| game.load(from + f64::from(frame) * PERIOD).min(game.budget));
            let work_kept = (done.load(Relaxed) - done_before) as f64 / 1e9 / fitted.sum::<f64>();
            Ok(Outcome {
                frames,
                work_kept,
                share_of_a_core: (cpu() - before).as_secs_f64() / seconds,
            })
        });
        // SAFETY: it takes no pointer.
        unsafe { (api.pacing_set_stopped)(context, 1) };
        logic.join().map_err(|_| anyhow!("the logic thread panicked")).flatten().and(outcome)
    })
}

pub fn run(library: &Path) -> Result<Value> {
    let api = Functions::load(library)?;
    let unloaded = play(&api, BACKEND_VULKAN, 0, Some(0.0), 2.0)?.frames;
    let fixed = |frame: &Timing| {
        (frame.prepare_end_time - frame.wake_time + frame.shown_time - frame.execute_start_time)
            as f64
            / 1e9
    };
    let budget = PERIOD - median(unloaded.iter().map(fixed));
    ensure!(budget > PERIOD / 4.0, "a frame with no load leaves only {budget} s");
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let [with, without] = [0, PACING_NO_BALANCING]
            .map(|flags| play(&api, BACKEND_VULKAN, flags, Some(budget), SECONDS));
        let with = with?;
        let without = without?;
        rounds.push([
            with.missed() / without.missed(),
            with.work_kept,
            with.missed(),
            without.missed(),
        ]);
    }
    let [missed_ratio, work_kept, with, without] =
        [0, 1, 2, 3].map(|figure| median(rounds.iter().map(|round| round[figure])));
    let overlap = overlap::measure(&api)?;
    Ok(json!({
        "overlap_rate": overlap.rate,
        "rate_without_overlap": overlap.rate_without,
        "overlap_gpu_ms": overlap.gpu * 1e3,
        "overlap_latency_ms": overlap.latency * 1e3,
        "light_latency_ms": overlap.light_latency * 1e3,
        "light_latency_without_overlap_ms": overlap.light_latency_without * 1e3,
        "missed_ratio": missed_ratio,
        "work_kept": work_kept,
        "missed_with_balancer": with,
        "missed_without_balancer": without,
        "refreshes": SECONDS / PERIOD,
        "budget_ms": budget * 1e3,
        "waiting_share_of_a_core": play(&api, BACKEND_NULL, 0, None, 5.0)?.share_of_a_core,
    }))
}
