//! Plans that cross the world, which the index splits into pieces.

use fastrand::Rng;

use super::*;

const MINUTE: Time = 60_000;

fn anywhere(random: &mut Rng, side: f32) -> [f32; 3] {
    [random.f32() * side, 0.0, random.f32() * side]
}

/// A plan of `legs` legs, which starts at `start` and takes about `span`.
fn roaming(random: &mut Rng, side: f32, start: Time, span: Time, legs: Time) -> Change<'static> {
    let times = (0..=legs).map(|leg| start + leg * (span / legs).max(1));
    let path: Vec<_> = times.map(|time| waypoint(time, anywhere(random, side))).collect();
    Change { radius: Some(0.5), ..following(&path) }
}

/// How many objects a small query at one of these times looks at on average, once others have run.
fn looked_at(timeline: &mut Timeline, random: &mut Rng, side: f32, times: [Time; 2]) -> usize {
    let mut next = || sphere(random.i64(times[0]..=times[1]), anywhere(random, side), 0.5);
    for _ in 0..3000 {
        timeline.query(0, &next(), 0, 0).unwrap();
    }
    let mut candidates = Vec::new();
    let counts = (0..100).map(|_| {
        timeline.layers[0].store.search(&next(), &mut candidates).unwrap();
        candidates.len()
    });
    counts.sum::<usize>() / 100
}

#[test]
fn a_query_looks_at_few_of_the_objects_whose_plans_pass_it_at_any_time() {
    let mut random = Rng::with_seed(1);
    let mut timeline = empty();
    for _ in 0..3000 {
        timeline.spawn(0, &roaming(&mut random, 500.0, -1000, MINUTE, 1)).unwrap();
    }
    let count = looked_at(&mut timeline, &mut random, 500.0, [-MINUTE, 2 * MINUTE]);
    assert!(count < 20, "{count}");
}

#[test]
fn the_pieces_of_a_plan_of_many_legs_follow_the_queries_and_do_not_pile_up() {
    let mut random = Rng::with_seed(2);
    let mut timeline = empty();
    for _ in 0..300 {
        timeline.spawn(0, &roaming(&mut random, 500.0, 0, 100 * MINUTE, 200)).unwrap();
    }
    for time in (0..10).map(|step| step * 10 * MINUTE) {
        let count = looked_at(&mut timeline, &mut random, 500.0, [time, time + 100]);
        assert!(count < 20, "{count} at {time}");
        assert!(timeline.layers[0].store.space().piece_count() < 300 * 400);
    }
}

#[test]
fn queries_find_what_a_scan_finds_while_plans_are_split_changed_and_cut_short() {
    const SIDE: f32 = 200.0;
    let mut random = Rng::with_seed(3);
    let mut timeline = empty();
    let mut found = 0;
    let mut most_pieces = 0;
    for round in 0..6000 {
        let layer = random.usize(..timeline.layer_count());
        let now = timeline.layer(layer).unwrap().now;
        let id = random.u64(1..400);
        let span = [3, 1000, MINUTE, 1 << 40][random.usize(..4)];
        let start = now - random.i64(..).rem_euclid(span);
        let legs = [1, 1, 3, 40][random.usize(..4)];
        let change = roaming(&mut random, SIDE, start, span, legs);
        // The object may be dead.
        match if round < 400 { 0 } else { random.u32(..40) } {
            0 => _ = timeline.spawn(layer, &change).unwrap(),
            1 => _ = timeline.kill(layer, id),
            2..5 => _ = timeline.change(layer, id, &change),
            5 => _ = timeline.change(layer, id, &Change { radius: Some(9.0), ..Change::default() }),
            6..8 => _ = timeline.wake(layer, id, now + 5),
            8..12 => run(&mut timeline, layer, now + 9, |_, _, _| {}).unwrap(),
            12 => timeline.fork(1).unwrap(),
            _ => {}
        }
        let from_time = now + random.i64(-50..50) * [1, 20, 1000][random.usize(..3)];
        let to_time = from_time + [0, 16, MINUTE, 1 << 45][random.usize(..4)];
        let position = anywhere(&mut random, SIDE);
        let reach = [0.0, 10.0, SIDE][random.usize(..3)];
        let travel = anywhere(&mut random, 2.0 * reach).map(|length| length - reach / 2.0);
        let sweep = Sweep { from_time, to_time, position, travel, radius: 3.0 };
        let meets = |&id: &Id| {
            timeline.find(layer, id).is_some_and(|object| object.plan.meets(object.radius, &sweep))
        };
        let expected: Vec<Id> = (1..700).filter(meets).collect();
        assert_eq!(timeline.query(layer, &sweep, 0, 0).unwrap(), expected, "{sweep:?}");
        found += expected.len();
        most_pieces = most_pieces.max(timeline.layers[0].store.space().piece_count());
    }
    assert!(found > 10_000 && most_pieces > 10_000, "{found} found, {most_pieces} pieces");
}
