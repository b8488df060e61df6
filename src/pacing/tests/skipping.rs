use proptest::prelude::*;

use super::sim::*;
use crate::pacing::*;

/// One frame of prepare work on one thread, with costs and time in milliseconds.
fn prepare(skipper: &mut Skipper, work: &[(Candidate, f64)], mut left: f64) -> Vec<usize> {
    skipper.offer_prepare(&work.iter().map(|it| it.0).collect::<Vec<_>>());
    let mut ran = Vec::new();
    while let Some(index) = skipper.next_prepare(left * MS) {
        skipper.prepared(index, work[index].1 * MS);
        left -= work[index].1;
        ran.push(index);
    }
    skipper.end_frame();
    ran
}

fn trained_on(work: &[(Candidate, f64)]) -> Skipper {
    let mut skipper = Skipper::default();
    prepare(&mut skipper, work, f64::INFINITY);
    skipper
}

proptest! {
    #![proptest_config(crate::seeded(48))]

    #[test]
    fn no_visual_waits_longer_than_its_patience_under_threefold_overload(
        patience in prop::array::uniform12(0..12_u32),
        jobs in prop::collection::vec((0..12_usize, -3..3, 1.0..10.0, any::<bool>()), 1..40),
        machine in 0..9_usize,
        threads in 1..4_usize,
    ) {
        let mut sim = Sim::all_at_60(1).nth(machine).unwrap();
        sim.threads = threads;
        let each = 50.0 / jobs.iter().map(|job| job.2).sum::<f64>();
        for (visual, priority, weight, is_draw) in jobs {
            let candidate = candidate(visual as u64, priority, patience[visual]);
            match is_draw {
                true => sim.draws.push((candidate, weight * each * 4.0)),
                false => sim.prepare.push((candidate, weight * each * threads as f64)),
            }
        }
        let mut waited = [[0; 12]; 2];
        for frame in sim.run(150) {
            let kinds = [(&sim.prepare, frame.prepared), (&sim.draws, frame.drawn)];
            for ((work, ran), waited) in kinds.into_iter().zip(&mut waited) {
                for (visual, waited) in waited.iter_mut().enumerate() {
                    let own = work.iter().zip(&ran).filter(|it| it.0.0.visual == visual as u64);
                    let ran: Vec<bool> = own.map(|it| *it.1).collect();
                    *waited = if ran.is_empty() || ran.contains(&true) { 0 } else { *waited + 1 };
                    prop_assert!(*waited <= patience[visual]);
                    prop_assert!(patience[visual] > 0 || !ran.contains(&false));
                }
            }
        }
    }
}

#[test]
fn runs_by_priority_and_fills_the_rest_with_what_is_cheap() {
    let work = [(1, 0.5), (5, 4.0), (9, 4.0), (3, 4.0), (0, 4.0)]
        .map(|(priority, cost)| (candidate(priority as u64, priority, 50), cost));
    assert_eq!(prepare(&mut trained_on(&work), &work, 10.0), [2, 1, 0]);
}

#[test]
fn a_low_priority_runs_no_more_often_than_it_has_to() {
    let work = tasks(3, 4.0, 9);
    let mut runs = [0; 3];
    let mut skipper = trained_on(&work);
    for index in (0..100).flat_map(|_| prepare(&mut skipper, &work, 10.0)) {
        runs[index] += 1;
    }
    assert_eq!(runs, [100, 90, 10]);
}

#[test]
fn spreads_skip_counts_that_would_overflow_together() {
    let mut mixed = tasks(30, 1.0, 0);
    mixed.iter_mut().for_each(|it| it.0.patience = [2, 5, 11][it.0.visual as usize % 3]);
    for (work, room) in [(tasks(30, 1.0, 5), 7), (mixed, 8)] {
        let mut skipper = trained_on(&work);
        for frame in 0..200 {
            let ran = prepare(&mut skipper, &work, room as f64 + 0.5);
            assert!(ran.len() <= room, "frame {frame}: {ran:?}");
        }
    }
}

#[test]
fn one_cheap_run_clears_a_stale_cost() {
    let mut skipper = trained_on(&tasks(1, 400.0, 3));
    let runs = [(); 6].map(|()| prepare(&mut skipper, &tasks(1, 1.0, 3), 5.0).len());
    assert_eq!(runs, [0, 0, 0, 1, 1, 1]);
}

#[test]
fn learns_what_each_draw_costs_from_the_total() {
    let costs = [0.5, 4.0, 1.0, 2.0];
    let counts = [1, 1, 500, 20];
    let offered =
        [0, 1, 2, 3].map(|i| Candidate { count: counts[i], ..candidate(i as u64, 0, 99) });
    let mut sim = Sim::headless(1);
    let mut errors = Vec::new();
    for _ in 0..400 {
        let some: Vec<_> = offered.into_iter().filter(|_| sim.between(0.0, 1.0) < 0.6).collect();
        let cost: f64 = some.iter().map(|it| costs[it.visual as usize]).sum();
        let _ = sim.skipper.choose_draws(&some, f64::INFINITY);
        errors.push((sim.skipper.draw_work().done / MS - cost).abs());
        let total = (5.0 + cost) * sim.between(0.95, 1.05);
        sim.skipper.learn_draws(total * MS, true);
        sim.skipper.end_frame();
    }
    let error = errors[100..].iter().sum::<f64>() / 300.0;
    assert!(error < 0.4, "off by {error} ms");
}

#[test]
fn quality_drops_by_each_skipped_job_and_recovers_gradually() {
    let job = |visual, quality_drop, count| {
        (Candidate { quality_drop, count, ..candidate(visual, 0, 99) }, 1.0)
    };
    let mut skipper = Skipper::default();
    for _ in 0..3 {
        prepare(&mut skipper, &[job(1, 0.125, 2), job(2, 0.25, 1)], -1.0);
        assert_eq!(skipper.quality(), 0.5);
    }
    prepare(&mut skipper, &[job(1, 0.75, 2)], -1.0);
    assert_eq!(skipper.quality(), 0.0);
    let recovery = [(); 31].map(|()| {
        skipper.end_frame();
        skipper.quality()
    });
    assert!(recovery.is_sorted() && recovery[14] < 0.6 && recovery[30] == 1.0);
}

#[test]
fn skip_counts_outlive_a_swap_but_not_their_visuals() {
    let work = tasks(2, 1.0, 3);
    let mut old = Skipper::default();
    prepare(&mut old, &work[..1], -1.0);
    prepare(&mut old, &work, -1.0);
    assert_eq!(old.skip_counts(), [(0, 2), (1, 1)]);
    let mut new = Skipper::with_skip_counts(&old.skip_counts());
    assert_eq!([(); 3].map(|()| prepare(&mut new, &work, -1.0)), [vec![], vec![0], vec![1]]);
    (0..300).for_each(|_| old.end_frame());
    assert_eq!(old.skip_counts(), []);
}

#[test]
fn cheap_prepare_work_still_runs_when_the_gpu_makes_each_frame_long() {
    for gpu in (100..140).step_by(3) {
        let mut sim = Sim::headless(1);
        sim.gpu = (f64::from(gpu), 0.0);
        sim.prepare = tasks(40, 0.025, 8);
        let frames = sim.run(120);
        let whole = share(&frames[40..], |frame| frame.prepared.iter().all(|&has_run| has_run));
        assert!(whole > 0.95, "{whole} at {gpu} ms");
    }
}
