//! The habits of real compositors and drivers.

use super::{prediction::assert_follows, sim::*};
use crate::{os::window::Feedback, pacing::*};

#[test]
fn holds_the_rate_and_the_scale_however_early_frames_are_taken() {
    for latch in [1.0, 3.0, 7.0, 11.0, 13.0, 15.0] {
        for (driver, seed) in cases() {
            let mut sim = Sim::new(Screen::Fixed(60.0), driver, seed);
            sim.latch = latch;
            // A present that blocks leaves the whole frame only what the lead leaves of a period.
            if driver == Driver::Blocks && latch > 12.0 {
                (sim.logic, sim.mandatory, sim.execute, sim.gpu) = (0.2, 0.1, 0.2, (0.1, 0.2));
            }
            let first = sim.run(60);
            assert_follows(&mut sim, 60.0, &format!("{latch} ms early, seed {seed}"));
            assert_eq!(scales(&[first, sim.run(100)].concat()), [1.0], "{driver:?} {latch}");
        }
    }
}

#[test]
fn follows_a_lead_that_drifts() {
    for (driver, seed) in cases() {
        let mut sim = Sim::new(Screen::Fixed(60.0), driver, seed);
        sim.latch = 3.0;
        sim.run(60);
        let mut frames = Vec::new();
        for second in 0..120 {
            sim.latch = 6.5 - 3.5 * (f64::from(second) / 10.0).cos();
            frames.extend(sim.run(60));
        }
        let accuracy = accuracy(&frames);
        assert!(
            accuracy > 0.99 && scales(&frames) == [1.0],
            "{driver:?}: {accuracy} {:?}",
            scales(&frames)
        );
    }
}

#[test]
fn finds_that_a_long_lead_has_gone() {
    for seed in 0..SEEDS {
        let mut sim = Sim::new(Screen::Fixed(60.0), Driver::Blocks, seed);
        sim.latch = 15.0;
        let slow = &sim.run(1000)[100..];
        assert!((rate(slow) - 30.0).abs() < 0.5 && accuracy(slow) > 0.99, "{}", accuracy(slow));
        assert_eq!(scales(slow), [1.0], "no resolution would have helped");
        sim.latch = 2.0;
        sim.run(2500);
        assert_follows(&mut sim, 60.0, "with a short lead");
    }
}

#[test]
fn keeps_the_scale_when_a_lower_one_would_cost_the_gpu_as_much() {
    for mut sim in (0..SEEDS).flat_map(Sim::all_at_60) {
        sim.run(100);
        sim.gpu = (22.0, 1.5);
        let frames = sim.run(1000);
        assert_eq!(scales(&frames[40..]), [1.0], "{} {:?}", sim.name(), scales(&frames));
        // The scene changes to one that a lower resolution does help.
        sim.gpu = (1.0, 32.0);
        let frames = &sim.run(300)[60..];
        assert!(rate(frames) > 59.0, "{} {:?}", sim.name(), scales(frames));
    }
}

#[test]
fn a_hidden_window_teaches_nothing() {
    for (driver, seed) in cases() {
        let mut sim = Sim::new(Screen::Fixed(60.0), driver, seed);
        sim.latch = 7.0;
        sim.run(200);
        sim.is_hidden = true;
        let hidden = sim.run(200);
        sim.is_hidden = false;
        let back = sim.run(200);
        assert_eq!((misses(&hidden), scales(&hidden), scales(&back)), (0, vec![1.0], vec![1.0]));
        assert_eq!(accuracy(&back[2..]), 1.0, "{driver:?}");
    }
}

#[test]
fn distrusts_waits_that_follow_another_monitor() {
    for (own, other) in [(144.0, 60.0), (60.0, 144.0), (75.0, 60.0), (60.0, 10.0), (120.0, 5.0)] {
        for seed in 0..SEEDS {
            let mut sim = Sim::new(Screen::Fixed(own), Driver::Waits, seed);
            sim.waits_follow = Some(other);
            let frames = &sim.run(700)[100..];
            let case = format!("{own} Hz beside {other} Hz");
            assert!((rate(frames) / own - 1.0).abs() < 0.01, "{case}: {} Hz", rate(frames));
            assert_eq!(share(frames, |frame| frame.turn.feedback == Feedback::None), 1.0, "{case}");
        }
    }
}

#[test]
fn follows_a_window_to_a_monitor_whose_waits_are_wrong_and_back() {
    for seed in 0..SEEDS {
        let mut sim = Sim::new(Screen::Fixed(60.0), Driver::Waits, seed);
        sim.run(200);
        (sim.screen, sim.waits_follow) = (Screen::Fixed(75.0), Some(10.0));
        let frames = &sim.run(700)[100..];
        assert!((rate(frames) - 75.0).abs() < 0.75, "{} Hz", rate(frames));
        (sim.screen, sim.waits_follow) = (Screen::Fixed(60.0), None);
        sim.run(100);
        assert_follows(&mut sim, 60.0, "back");
        assert_eq!(sim.turn().turn.feedback, Feedback::Wait);
    }
}

#[test]
fn a_compositor_that_starts_its_period_at_each_frame_is_predicted() {
    let mut sim = Sim::new(Screen::Variable(60.0), Driver::Timestamps, 1);
    sim.latch = 17.0;
    let frames = &sim.run(600)[100..];
    assert!(
        accuracy(frames) > 0.99 && rate(frames) > 40.0,
        "{} {}",
        accuracy(frames),
        rate(frames)
    );
    assert_eq!(sim.turn().turn.pace, Pace::Variable);
}

/// The gaps are those of Weston at 58 Hz, whose grid each hiccup moves. A frame that is not queued takes it two refreshes.
#[test]
fn a_survey_that_hiccups_have_spoilt_is_made_again() {
    let free = [
        34.3, 34.4, 34.4, 34.3, 34.3, 34.3, 34.4, 34.4, 34.4, 37.4, 34.5, 34.4, 34.4, 37.9, 34.3,
        34.3,
    ];
    let spoilt = [70.0, 69.7, 52.5, 70.1, 69.2, 86.6, 71.6, 51.5, 70.9, 51.4, 52.7, 69.6];
    let of_no_grid = [61.0, 48.2, 69.3, 56.4, 43.5, 64.6, 51.7, 72.8, 59.9, 47.0, 38.1, 55.2];
    for (held, pace_then) in [(spoilt, Pace::Unknown), (of_no_grid, Pace::Variable)] {
        let mut display = display::Display::new(&Driver::Timestamps.settings());
        let mut now = 0.0;
        let mut show = |gap: f64| {
            now += gap * MS;
            display.observe(&Turn::default(), now - 25.0 * MS, now);
            display.pace()
        };
        let paces: Vec<Pace> = free.into_iter().chain(held).map(&mut show).collect();
        assert_eq!(paces.last(), Some(&Pace::Variable));
        assert_eq!(show(34.4), pace_then);
    }
}
