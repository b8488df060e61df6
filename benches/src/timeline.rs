//! Fireballs on a timeline beside the same ones stepped at 60 Hz, and what a layer costs.

use std::{
    cell::{Cell, RefCell},
    ffi::{CStr, c_void},
    mem::zeroed,
    path::Path,
    ptr::{from_ref, null_mut},
};

use anyhow::{Result, ensure};
use glam::Vec3;
use serde_json::{Value, json};

use crate::{
    abi::*,
    api::{Functions, call, desc},
    fireballs::{ARENA, Burst, COUNT, Fireball, PERIOD, RADIUS, Stepped, next_step, random},
    measure::{median, own_cpu},
};

/// Each is one second of the simulation.
const ROUNDS: i64 = 25;
/// The last rounds, in which the timeline too has every fireball think at 60 Hz.
const STEPPED_ROUNDS: i64 = 3;
const FIREBALL: u32 = 1;
const ROCK: u32 = 2;

struct Game<'a> {
    api: &'a Functions,
    timeline: Cell<Timeline>,
    /// Whether the fireballs plan only up to the next step of 60 Hz.
    is_stepped: Cell<bool>,
    bursts: RefCell<Vec<Burst>>,
    failure: RefCell<Result<()>>,
}

fn waypoint(time: i64, position: Vec3) -> Waypoint {
    let pose = ObjectPose { position: position.into(), rotation: [0.0; 4], scale: [0.0; 3] };
    Waypoint { time, pose }
}

unsafe extern "C" fn think(think: *const Think, user: *mut c_void) {
    // SAFETY: `user` is the game, and only fireballs think.
    unsafe {
        let game = &*user.cast::<Game<'_>>();
        if let Err(error) = game.think(&*think, *(*think).state.cast()) {
            _ = game.failure.replace(Err(error));
        }
    }
}

impl<'a> Game<'a> {
    /// The rocks lie as densely as the fireballs, on a strip that starts with the arena. They are
    /// in the index and in the schedule, but due only after the end.
    fn new(api: &'a Functions, fireballs: usize, rocks: usize) -> Result<Box<Self>> {
        let (timeline, is_stepped, bursts) = Default::default();
        let game =
            Box::new(Self { api, timeline, is_stepped, bursts, failure: RefCell::new(Ok(())) });
        // SAFETY: zero is valid in every descriptor, and the game outlives its timeline.
        unsafe {
            let user = from_ref(&*game).cast_mut().cast();
            let desc = desc!(TimelineDesc { callback: Some(think), user: user });
            call!(api, timeline_create(&desc, game.timeline.as_ptr()));
            for fireball in (0..fireballs).map(Fireball::waiting) {
                let desc = desc!(ObjectDesc {
                    fields: OBJECT_ALL,
                    kind: FIREBALL,
                    radius: RADIUS,
                    wake_time: fireball.start + PERIOD,
                    state: from_ref(&fireball).cast(),
                    state_size: size_of::<Fireball>(),
                });
                call!(api, object_spawn(game.timeline.get(), 0, &desc, null_mut()));
            }
            for rock in 0..rocks {
                let place = (random(rock as u64) + Vec3::X * (rock / COUNT) as f32) * ARENA;
                let waypoint = waypoint(0, place);
                let desc = desc!(ObjectDesc {
                    fields: OBJECT_ALL,
                    kind: ROCK,
                    radius: RADIUS,
                    wake_time: 1_000_000 + rock as i64,
                    waypoint_count: 1,
                    waypoint_stride: size_of::<Waypoint>() as u32,
                    waypoints: &waypoint,
                });
                call!(api, object_spawn(game.timeline.get(), 0, &desc, null_mut()));
            }
        }
        Ok(game)
    }

    /// A fireball plans up to its next tick, and sleeps until then or until its first contact.
    fn think(&self, think: &Think, mut own: Fireball) -> Result<()> {
        let api = self.api;
        let &Think { timeline, layer, id, time, .. } = think;
        if time == own.start + PERIOD {
            own.tick();
        }
        let mut wake_time =
            if self.is_stepped.get() { next_step(time) } else { own.start + PERIOD };
        let here = own.position(time);
        let there = own.position(wake_time);
        let plan = [waypoint(time, here), waypoint(wake_time, there)];
        // SAFETY: zero is valid in every descriptor, and each points to what is alive.
        unsafe {
            let query = desc!(TimelineQueryDesc {
                kinds: FIREBALL,
                ignored: id,
                from_time: time,
                to_time: wake_time,
                position: here.into(),
                travel: (there - here).into(),
                radius: RADIUS * 1.02,
            });
            let mut near = [0; 16];
            let mut count = 0;
            let size = size_of::<Fireball>();
            call!(api, timeline_query(timeline, layer, &query, near.as_mut_ptr(), 16, &mut count));
            for &id in &near[..count as usize] {
                let mut other = Fireball::default();
                let room = (&raw mut other).cast();
                call!(api, object_read_state(timeline, layer, id, room, size, null_mut()));
                match own.contact(&other, time) {
                    Some(contact) if contact > time => wake_time = wake_time.min(contact),
                    Some(_) => {
                        own.burst(time, &mut self.bursts.borrow_mut());
                        if other.has_burst == 0 {
                            call!(api, object_wake(timeline, layer, id, time));
                        }
                    }
                    None => {}
                }
            }
            let desc = desc!(ObjectDesc {
                fields: OBJECT_WAKE_TIME | OBJECT_PLAN | OBJECT_STATE,
                wake_time: wake_time,
                waypoint_count: 2,
                waypoint_stride: size_of::<Waypoint>() as u32,
                waypoints: plan.as_ptr(),
                state: from_ref(&own).cast(),
                state_size: size,
            });
            call!(api, object_set(timeline, layer, id, &desc));
        }
        Ok(())
    }

    /// Runs all the ticks before `time`, in one call for each frame of 60 Hz.
    fn run_until(&self, layer: u32, time: i64) -> Result<()> {
        let from = self.info(layer)?.time;
        for frame in (from + 17..time - 1).step_by(17).chain([time - 1]) {
            // SAFETY: it takes no pointer.
            unsafe { call!(self.api, timeline_advance(self.timeline.get(), layer, frame)) };
        }
        self.failure.replace(Ok(()))
    }

    fn info(&self, layer: u32) -> Result<TimelineInfo> {
        // SAFETY: zero is valid in the record.
        unsafe {
            let mut info = desc!(TimelineInfo {});
            call!(self.api, timeline_get_info(self.timeline.get(), layer, &mut info));
            Ok(info)
        }
    }

    /// Forks a layer, runs it for one period and drops it. Gives how many objects it copied.
    fn run_ahead(&self) -> Result<u32> {
        let api = self.api;
        let timeline = self.timeline.get();
        // SAFETY: they take no pointer.
        unsafe {
            call!(api, timeline_fork_layer(timeline, 1));
            self.run_until(1, 2 * PERIOD)?;
            let copies = self.info(1)?.copies;
            call!(api, timeline_drop_layer(timeline, 1));
            Ok(copies)
        }
    }
}

impl Drop for Game<'_> {
    fn drop(&mut self) {
        // SAFETY: it takes no pointer.
        unsafe { (self.api.timeline_destroy)(self.timeline.get()) };
    }
}

/// In milliseconds of this thread's CPU time.
fn timed(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = own_cpu();
    work().map(|()| (own_cpu() - start).as_secs_f64() * 1e3)
}

/// The times of a layer in three worlds: a small one, one with 100 times the rocks, and that with 10
/// times the fireballs.
fn layer_rounds(api: &Functions) -> Result<Vec<[f64; 3]>> {
    let mut rounds = vec![[0.0; 3]; ROUNDS as usize];
    let mut games = Vec::new();
    for (fireballs, rocks) in [(100, 10_000), (100, 1_000_000), (1000, 1_000_000)] {
        let game = Game::new(api, fireballs, rocks)?;
        game.run_until(0, PERIOD)?;
        let copies = game.run_ahead()?;
        ensure!(
            copies as usize == fireballs,
            "{fireballs} objects thought, and {copies} were copied"
        );
        games.push(game);
    }
    for round in &mut rounds {
        for (time, game) in round.iter_mut().zip(&games) {
            *time = timed(|| game.run_ahead().map(drop))?;
        }
    }
    Ok(rounds)
}

pub fn run(library: &Path) -> Result<Value> {
    let api = Functions::load(library)?;
    let game = Game::new(&api, COUNT, 0)?;
    let mut stepped = Stepped::new();
    let mut round = |second: i64| -> Result<[f64; 2]> {
        let free = timed(|| game.run_until(0, second * 1000))?;
        let fixed = timed(|| {
            stepped.run_until(second * 1000);
            Ok(())
        })?;
        Ok([free, fixed])
    };
    // The first second launches them, and warms up. So does the first of thinking at 60 Hz.
    let rounds = (1..=ROUNDS + 1).map(&mut round).collect::<Result<Vec<_>>>()?.split_off(1);
    let thinks = game.info(0)?.thinks / (ROUNDS as u64 + 1);
    game.is_stepped.set(true);
    let seconds = (0..=STEPPED_ROUNDS).map(|second| ROUNDS + 2 + second);
    let stepped_rounds = seconds.map(round).collect::<Result<Vec<_>>>()?.split_off(1);
    let [free, stepped_thinks] =
        [&rounds, &stepped_rounds].map(|rounds| median(rounds.iter().map(|round| round[0])));

    let mut bursts = game.bursts.take();
    bursts.sort_unstable();
    stepped.bursts.sort_unstable();
    let counts = (bursts.len(), stepped.bursts.len());
    ensure!(counts.0 > 0 && bursts == stepped.bursts, "the two differ in their {counts:?} bursts");

    let layers = layer_rounds(&api)?;
    let layer = |figure: fn(&[f64; 3]) -> f64| median(layers.iter().map(figure));
    Ok(json!({
        "speedup_vs_60hz": median(rounds.iter().map(|[free, fixed]| fixed / free)),
        "timeline_ms_per_second": free,
        "stepped_ms_per_second": median(rounds.iter().map(|round| round[1])),
        "speedup_vs_thinking_at_60hz": stepped_thinks / free,
        "thinking_at_60hz_ms_per_second": stepped_thinks,
        "thinks_per_second": thinks,
        "bursts": bursts.len(),
        "layer_ms_100_of_10k": layer(|round| round[0]),
        "layer_ms_100_of_1m": layer(|round| round[1]),
        "layer_ms_1000_of_1m": layer(|round| round[2]),
        "layer_ratio_100x_world": layer(|round| round[1] / round[0]),
        "layer_ratio_10x_touched": layer(|round| round[2] / round[1]),
    }))
}
