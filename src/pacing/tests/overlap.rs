use super::{prediction::assert_follows, sim::*};
use crate::pacing::*;

#[test]
fn logic_overlaps_the_gpu_for_as_long_as_that_doubles_the_rate() {
    for is_scaled in [false, true] {
        for mut sim in (0..SEEDS).flat_map(Sim::all_at_60) {
            sim.is_scaled = is_scaled;
            let light = latency(&sim.run(200)[100..]);
            (sim.logic, sim.gpu) = (10.0, (1.0, 9.0));
            let heavy = sim.run(600);
            let settled = &heavy[10..];
            let name = sim.name();
            // A variable refresh loses too little without it.
            if matches!(sim.screen, Screen::Variable(_)) && !heavy[599].turn.is_logic_awake {
                assert!(rate(settled) > 42.0, "{name}: {} Hz", rate(settled));
            } else {
                assert!(
                    rate(settled) > 59.5 && misses(settled) <= 1,
                    "{name}: {} Hz",
                    rate(settled)
                );
            }
            assert_eq!(scales(&heavy), [1.0], "{name}");
            (sim.logic, sim.gpu) = (1.0, (0.5, 1.5));
            let after = sim.run(500);
            assert_eq!(misses(&after), 0, "{name}");
            assert_eq!(share(&after[60..], |frame| frame.turn.is_logic_awake), 0.0, "{name}");
            assert!(latency(&after[400..]) < light + 1.0 && light < 7.0, "{name}: {light} ms");
        }
    }
}

#[test]
fn predictions_stay_true_while_frames_overlap() {
    for (driver, seed) in cases() {
        let mut sim = Sim::new(Screen::Fixed(60.0), driver, seed);
        (sim.logic, sim.gpu) = (14.0, (10.0, 0.0));
        assert_follows(&mut sim, 60.0, "from the start");
        (sim.logic, sim.gpu) = (25.0, (20.0, 0.0));
        assert_follows(&mut sim, 30.0, "twice the load");
        let mut sim = Sim::new(Screen::Variable(144.0), driver, seed);
        sim.run(100);
        (sim.logic, sim.gpu) = (10.0, (9.0, 0.0));
        let frames = &sim.run(700)[100..];
        assert!(
            accuracy(frames) > 0.99 && rate(frames) > 80.0,
            "{} {}",
            accuracy(frames),
            rate(frames)
        );
    }
}

#[test]
fn a_frame_is_drawn_while_the_last_waits_for_the_compositor() {
    for (logic, gpu, latch) in
        [(1.0, 10.0, 7.0), (1.0, 8.0, 15.0), (10.0, 10.0, 15.0), (1.0, 4.0, 21.0)]
    {
        for (driver, seed) in cases().filter(|case| case.0 != Driver::Blocks) {
            let mut sim = Sim::new(Screen::Fixed(60.0), driver, seed);
            (sim.logic, sim.gpu, sim.latch) = (logic, (0.5, gpu), latch);
            assert_follows(&mut sim, 60.0, &format!("{logic} + {gpu} + {latch} ms"));
            assert_eq!(sim.turn().turn.scale, 1.0);
        }
    }
}

#[test]
fn a_long_lead_leaves_skippable_work_its_time() {
    let mut sim = Sim::new(Screen::Fixed(60.0), Driver::Waits, 1);
    sim.latch = 11.0;
    sim.prepare = tasks(6, 1.0, 30);
    let frames = &sim.run(600)[200..];
    assert_eq!(share(frames, |frame| frame.prepared.contains(&false) || frame.missed), 0.0);
}

#[test]
fn a_host_can_have_the_least_latency_instead() {
    let mut sim = Sim::new(Screen::Fixed(60.0), Driver::Waits, 1);
    sim.balancer.configure(Settings { may_overlap: false, ..sim.driver.settings() });
    (sim.logic, sim.gpu) = (10.0, (10.0, 0.0));
    assert_follows(&mut sim, 30.0, "");
}
