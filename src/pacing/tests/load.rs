use super::sim::*;
use crate::pacing::*;

#[test]
fn lowers_the_scale_while_the_gpu_load_is_doubled() {
    for mut sim in (0..SEEDS).flat_map(Sim::all_at_60) {
        sim.gpu = (1.0, 8.0);
        assert_eq!(scales(&sim.run(200)), [1.0]);
        sim.gpu = (2.0, 16.0);
        let heavy = sim.run(1230);
        sim.gpu = (1.0, 8.0);
        let after = sim.run(1300);
        let settled = heavy[..30].iter().rposition(|frame| frame.missed);
        let late = misses(&heavy[30..]);
        let steps = scales(&heavy[30..]);
        let back = after.iter().rposition(|frame| frame.turn.scale < 1.0).unwrap();
        let is_ok = late <= 1 && steps.len() <= 2 && back < 60;
        assert!(
            is_ok && rate(&heavy[30..]) > 59.0 && steps.iter().all(|&scale| scale >= 0.6),
            "{}: last miss {settled:?}, then {late}; {steps:?}; back after {back}",
            sim.name()
        );
    }
}

#[test]
fn keeps_the_scale_when_the_cpu_is_late() {
    let loads =
        [(13.0, 0.5, 0.0), (25.0, 0.5, 0.0), (1.0, 13.0, 0.0), (1.0, 25.0, 0.0), (1.0, 0.5, 4.0)];
    for (logic, execute, each_task) in loads {
        for mut sim in Sim::all_at_60(SEEDS) {
            sim.gpu = (1.0, 4.0);
            sim.run(100);
            sim.logic = logic;
            sim.execute = execute;
            sim.prepare = tasks(10, each_task, 30);
            let mut frames = sim.run(300);
            sim.logic = 1.0;
            sim.execute = 0.5;
            frames.extend(sim.run(100));
            assert!(
                scales(&frames) == [1.0],
                "{} {logic} {execute} {:?}",
                sim.name(),
                scales(&frames)
            );
        }
    }
}

#[test]
fn is_back_at_the_full_rate_after_ten_slow_frames() {
    for (logic, gpu) in [(25.0, 1.5), (1.0, 25.0), (1.0, 100.0)] {
        for mut sim in (0..SEEDS).flat_map(Sim::all_at_60) {
            sim.run(100);
            sim.logic = logic;
            sim.gpu.1 = gpu;
            sim.run(10);
            sim.logic = 1.0;
            sim.gpu.1 = 1.5;
            let frames = sim.run(100);
            let is_slow = |pair: &[Frame]| pair[1].shown - pair[0].shown > 0.025;
            let slow = frames.windows(2).rposition(is_slow);
            assert!(slow < Some(5), "{} {logic} {gpu}: slow until {slow:?}", sim.name());
        }
    }
}

#[test]
fn lowers_the_scale_before_it_skips_draws() {
    for mut sim in (0..SEEDS).flat_map(Sim::all_at_60) {
        sim.draws = tasks(8, 0.8, 20);
        sim.run(100);
        sim.draws = tasks(8, 2.5, 20);
        let scaled = sim.run(400);
        let skipping = share(&scaled[30..], |frame| frame.drawn.contains(&false));
        sim.draws = tasks(8, 12.0, 20);
        let least = &sim.run(500)[100..];
        let [first, last] = [0, 7].map(|index| share(least, |frame| frame.drawn[index]));
        let late = misses(least);
        let hz = rate(least);
        sim.draws = tasks(8, 0.8, 20);
        let end = sim.run(1500).pop().unwrap();
        let name = sim.name();
        assert_eq!(
            (scales(least), end.turn.scale, sim.skipper.quality()),
            (vec![0.5], 1.0, 1.0),
            "{name}"
        );
        assert!(skipping <= 0.01, "{name}: {skipping:.3} skip");
        let is_ok = late <= 2 && hz > 59.5 && first > 0.9;
        assert!(
            is_ok && last < 0.3,
            "{name}: {first:.2} to {last:.2} drawn, {late} late, {hz:.1} Hz"
        );
    }
}

/// Host tasks whose sum swings between nothing and twice the budget, on a noisy machine. Gives the
/// missed deadlines, and the work done over what would have fitted into the time that passed.
fn bench(mut sim: Sim, vsync: bool, is_balancing: bool, is_abrupt: bool) -> (usize, f64) {
    const TASKS: u64 = 16;
    sim.balancer.configure(Settings { vsync, is_balancing, ..sim.driver.settings() });
    sim.noise = 0.2;
    sim.oversleep = (0.1, 1.0);
    sim.hiccups = 0.005;
    sim.run(60);
    let threads = sim.threads as f64;
    let budget = threads * (1000.0 / 60.0 - 4.0);
    let mut missed = 0;
    let mut done = 0.0;
    let mut fitted = 0.0;
    let mut load = 0.0;
    for index in 0..1200 {
        if !is_abrupt {
            load = 1.0 - (f64::from(index) / 30.0).cos();
        } else if index % 20 == 0 {
            load = sim.between(0.0, 2.0);
        }
        let each = load * budget / TASKS as f64;
        let began = sim.now;
        sim.prepare = tasks(TASKS, each, 8);
        let frame = sim.turn();
        missed += usize::from(frame.missed);
        done += each * frame.prepared.iter().filter(|&&ran| ran).count() as f64;
        fitted += load.min(1.0) * budget * (sim.now - began) * 60.0;
    }
    (missed, done / fitted)
}

#[test]
fn misses_a_tenth_as_often_as_without_balancing_and_keeps_most_work() {
    let machines = [
        (Screen::Immediate, false, Driver::Blocks),
        (Screen::Immediate, true, Driver::Waits),
        (Screen::Fixed(60.0), true, Driver::Waits),
        (Screen::Fixed(60.0), true, Driver::Blocks),
    ];
    for (screen, vsync, driver) in machines {
        for seed in 0..SEEDS {
            let [(missed, kept), (baseline, _)] = [true, false].map(|is_balancing| {
                let mut sim = Sim::new(screen, driver, seed);
                sim.threads = 1 + (seed / 2 % 2) as usize;
                bench(sim, vsync, is_balancing, seed % 2 == 1)
            });
            assert!(
                missed * 10 <= baseline && kept >= 0.7,
                "{screen:?} {vsync} {driver:?}: {missed} of {baseline} missed, {kept:.2} kept"
            );
        }
    }
}

#[test]
fn without_balancing_nothing_is_skipped_scaled_or_slept() {
    let mut sim = Sim::new(Screen::Fixed(60.0), Driver::Waits, 1);
    sim.balancer.configure(Settings { is_balancing: false, ..sim.driver.settings() });
    sim.run(100);
    assert_eq!(sim.balancer.plan(sim.now).wake, sim.now);
    sim.prepare = tasks(8, 4.0, 9);
    sim.draws = tasks(8, 4.0, 9);
    sim.gpu.1 = 20.0;
    let frames = sim.run(50);
    assert_eq!((scales(&frames), sim.skipper.quality()), (vec![1.0], 1.0));
}
