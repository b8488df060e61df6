use super::sim::*;
use crate::{os::window::Sighting, pacing::*};

const SCREENS: [(Screen, f64); 6] = [
    (Screen::Fixed(59.94), 59.94),
    (Screen::Fixed(60.0), 60.0),
    (Screen::Fixed(75.0), 75.0),
    (Screen::Fixed(144.0), 144.0),
    (Screen::Variable(144.0), 144.0),
    (Screen::Variable(75.0), 75.0),
];

/// Gives the simulation 70 frames to settle.
#[track_caller]
pub fn assert_follows(sim: &mut Sim, hz: f64, case: &str) {
    let frames = &sim.run(670)[70..];
    let accuracy = accuracy(frames);
    let rate = rate(frames);
    assert!(
        accuracy >= 0.99 && (rate / hz - 1.0).abs() < 0.01,
        "{} {case}: {accuracy:.4} within 1 ms, at {rate:.2} Hz",
        sim.name()
    );
}

#[test]
fn predicts_every_display_to_a_millisecond() {
    for (screen, hz) in SCREENS {
        for (driver, seed) in cases() {
            let mut sim = Sim::new(screen, driver, seed);
            assert_follows(&mut sim, hz, &format!("seed {seed}"));
        }
    }
}

#[test]
fn follows_a_change_of_monitor() {
    let mut seed = 0;
    for from in (0..SEEDS / 2).flat_map(|_| SCREENS.map(|it| it.0)) {
        for (to, hz) in SCREENS {
            for driver in DRIVERS {
                seed += 1;
                let mut sim = Sim::new(from, driver, seed);
                sim.run(150);
                sim.screen = to;
                // At one rate, the two kinds differ in nothing until a frame is late.
                if !matches!((from, to), (Screen::Fixed(a), Screen::Variable(b)) if a == b) {
                    assert_follows(&mut sim, hz, &format!("from {from:?}"));
                }
            }
        }
    }
}

#[test]
fn finds_half_the_rate_without_a_hint() {
    for (driver, seed) in cases() {
        let mut sim = Sim::new(Screen::Fixed(120.0), driver, seed);
        sim.run(150);
        sim.screen = Screen::Fixed(60.0);
        sim.run(60);
        assert_follows(&mut sim, 60.0, "from 120 Hz");
        assert!(sim.turn().turn.scale == 1.0, "{driver:?} scale");
    }
}

/// The drivers that may ignore vsync.
fn unsynced_cases() -> impl Iterator<Item = (Driver, u64)> {
    cases().filter(|case| case.0 != Driver::Timestamps)
}

/// Finding vsync can take longer than a change of monitor, if the vblanks happen to lie on the cap's
/// grid.
#[test]
fn finds_a_vsync_that_comes_back() {
    for (driver, seed) in unsynced_cases() {
        for (screen, hz) in &SCREENS[..4] {
            let mut sim = Sim::new(Screen::Immediate, driver, seed);
            sim.run(150);
            sim.screen = *screen;
            sim.run(60);
            assert_follows(&mut sim, *hz, &format!("back, seed {seed}"));
        }
    }
}

#[test]
fn a_new_hint_finds_a_multiple_of_the_rate() {
    let mut sim = Sim::new(Screen::Fixed(60.0), Driver::Waits, 1);
    sim.run(100);
    sim.screen = Screen::Fixed(120.0);
    sim.balancer.configure(Settings { refresh_hint: Some(120.0), ..sim.driver.settings() });
    assert_follows(&mut sim, 120.0, "");
}

#[test]
fn falls_back_to_the_cap_without_vsync() {
    for (driver, seed) in unsynced_cases() {
        for first in [Screen::Immediate, Screen::Fixed(75.0), Screen::Variable(144.0)] {
            let mut sim = Sim::new(first, driver, seed);
            // Free frames then come as steadily as vblanks would.
            sim.gpu.1 = 1.0 + (seed % 4) as f64 / 2.0;
            sim.noise = 0.01;
            sim.run(100);
            sim.screen = Screen::Immediate;
            assert_follows(&mut sim, 60.0, &format!("from {first:?}, seed {seed}"));
            assert_eq!(sim.turn().turn.pace, Pace::Capped);
        }
    }
}

#[test]
fn headless_keeps_to_the_cap_from_the_first_frame() {
    let mut sim = Sim::headless(1);
    sim.balancer.configure(Settings { vsync: false, cap: 50.0, ..Default::default() });
    let frames = sim.run(200);
    assert_eq!(misses(&frames[1..]), 0);
    for pair in frames[1..].windows(2) {
        assert!((pair[1].turn.display - pair[0].turn.display - 0.02).abs() < 1e-9);
    }
}

#[test]
fn predicts_two_periods_when_mandatory_work_needs_them() {
    for seed in 0..SEEDS {
        for driver in DRIVERS {
            let mut sim = Sim::new(Screen::Fixed(60.0), driver, seed);
            sim.mandatory = 20.0;
            assert_follows(&mut sim, 30.0, "slow from the start");
            sim.mandatory = 1.0;
            assert_follows(&mut sim, 60.0, "light again");
        }
    }
}

#[test]
fn variable_refresh_runs_as_fast_as_mandatory_work_allows() {
    for (driver, seed) in unsynced_cases() {
        let mut sim = Sim::new(Screen::Variable(144.0), driver, seed);
        sim.mandatory = 7.0;
        assert_follows(&mut sim, 60.0, "taken for no vsync");
        sim.mandatory = 0.5;
        assert_follows(&mut sim, 144.0, "found out");
        sim.mandatory = 7.0;
        let frames = &sim.run(660)[60..];
        let accuracy = accuracy(frames);
        let rate = rate(frames);
        assert!(accuracy >= 0.99 && rate > 80.0, "{driver:?} slow: {accuracy:.4} at {rate:.1} Hz");
    }
}

#[test]
fn wakes_logic_late_but_leaves_room_for_optional_work() {
    for driver in DRIVERS {
        let mut sim = Sim::new(Screen::Fixed(60.0), driver, 1);
        sim.prepare = tasks(4, 1.0, 10);
        let frames = &sim.run(400)[100..];
        assert_eq!(share(frames, |frame| frame.prepared.contains(&false) || frame.missed), 0.0);
        for pair in frames.windows(2) {
            let turn = pair[0].turn;
            assert!(turn.display - turn.wake < 11.5 * MS, "for 8 ms of work: {turn:?}");
            assert!((turn.next_wake - pair[1].turn.wake).abs() < MS);
            assert!((turn.logic - MS).abs() < 0.1 * MS);
        }
    }
}

#[test]
fn allows_for_what_the_host_does_between_turns() {
    for mut sim in Sim::all_at_60(1) {
        sim.run(100);
        sim.input = 5.0;
        let frames = &sim.run(400)[20..];
        assert!(misses(frames) == 0 && rate(frames) > 59.9, "{}: {} Hz", sim.name(), rate(frames));
    }
}

#[test]
fn replays_teach_no_costs() {
    let mut sim = Sim::new(Screen::Fixed(60.0), Driver::Waits, 1);
    sim.run(100);
    sim.is_replay = true;
    sim.logic = 33.0;
    sim.gpu.1 = 40.0;
    sim.run(50);
    sim.is_replay = false;
    sim.logic = 1.0;
    sim.gpu.1 = 1.5;
    let frames = sim.run(5);
    assert_eq!((accuracy(&frames), frames[0].turn.scale), (1.0, 1.0));
    assert!(rate(&frames) > 59.0);
}

#[test]
fn recovers_from_pauses_and_a_hidden_window() {
    type Disruption = fn(&mut Sim);
    let disruptions: [(&str, Disruption); 4] = [
        ("no frames", |sim| {
            sim.is_hidden = true;
            sim.run(40);
            sim.is_hidden = false;
        }),
        ("a pause", |sim| sim.now += 5.003),
        ("a pause in logic", |sim| {
            sim.logic = 5003.0;
            sim.run(1);
            sim.logic = 1.0;
        }),
        ("hidden", |sim| {
            sim.blocked = 1003.0;
            sim.run(40);
            sim.blocked = 0.0;
        }),
    ];
    for (name, disrupt) in disruptions {
        for before in [10, 100] {
            for mut sim in Sim::all_at_60(SEEDS) {
                sim.run(before);
                disrupt(&mut sim);
                let frames = &sim.run(200)[80..];
                let is_ok = share(frames, |it| !it.missed && it.turn.scale == 1.0) == 1.0;
                assert!(
                    is_ok && (rate(frames) - 60.0).abs() < 0.5,
                    "{name} {before}: {}",
                    sim.name()
                );
            }
        }
    }
}

#[test]
fn survives_garbage() {
    const ODD: [f64; 9] =
        [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, -1.0, 1e300, -1e300, 1e-300, 2e3];
    for mut sim in (0..SEEDS).flat_map(Sim::all_at_60) {
        sim.prepare = tasks(3, 0.3, 5);
        sim.draws = tasks(3, 0.3, 5);
        sim.run(50);
        let settings = sim.driver.settings();
        let mut random = Sim::headless(sim.between(0.0, 1e9) as u64);
        let mut odd = |sound: f64| match ODD.get(random.between(0.0, 40.0) as usize) {
            Some(&odd) => odd,
            None => sound + random.between(-0.002, 0.004),
        };
        for _ in 0..200 {
            sim.now += 0.016;
            let now = sim.now;
            let balancer = &mut sim.balancer;
            let skipper = &mut sim.skipper;
            let time = odd(now);
            let turn = balancer.plan(time);
            let times = [turn.wake, turn.display, turn.period, turn.next_wake, turn.logic];
            assert!(times.iter().all(|time| time.is_finite()) && turn.scale >= 0.5, "{turn:?}");
            assert!(!time.is_finite() || (time..=time + 5.0).contains(&turn.wake), "{turn:?}");
            balancer.after_logic(odd(now), false);
            let quality_drop = odd(0.1) as f32;
            let offered =
                [Candidate { quality_drop, count: odd(1.0) as u32, ..candidate(1, 0, 2) }];
            skipper.offer_prepare(&offered);
            skipper.next_prepare(balancer.prepare_time(odd(now)));
            skipper.prepared(odd(0.0) as usize, odd(0.0));
            let _ = skipper.choose_draws(&offered, balancer.draw_budget(odd(now)));
            assert!(balancer.presenting(odd(now)).time.is_finite());
            let frame = Measured {
                woke: odd(now),
                arrived: odd(now + 0.002),
                started: odd(now),
                taken: odd(now + 0.002),
                mandatory_end: odd(now + 0.004),
                optional_end: odd(now + 0.006),
                execute_start: odd(now + 0.008),
                execute_end: odd(now + 0.01),
                done: odd(now + 0.011),
                presented: odd(now + 0.011),
                gpu: Some(odd(0.002)),
                has_scaled_targets: true,
                is_replay: false,
                is_hitch: false,
            };
            balancer.learn(&frame, skipper);
            assert!(
                balancer.see(Sighting::At(odd(now + 0.012)), odd(now + 0.012)).time.is_finite()
            );
            assert!((0.0..=1.0).contains(&skipper.quality()));
        }
        let frames = &sim.run(800)[600..];
        let is_ok =
            misses(frames) <= 1 && frames[0].turn.scale == 1.0 && sim.skipper.quality() == 1.0;
        assert!(
            is_ok && (rate(frames) - 60.0).abs() < 0.5,
            "{} {} {} {} {}",
            sim.name(),
            misses(frames),
            frames[0].turn.scale,
            sim.skipper.quality(),
            rate(frames)
        );
        let cap = odd(f64::NAN);
        let least_scale = odd(f64::NAN) as f32;
        sim.balancer.configure(Settings { cap, least_scale, refresh_hint: Some(cap), ..settings });
        assert!(sim.balancer.plan(sim.now).display.is_finite());
    }
}
