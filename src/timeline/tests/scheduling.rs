//! The order of turns, early wakes, and the named errors.

use super::*;

#[test]
fn turns_go_by_time_and_then_by_id_and_a_wake_joins_the_present_tick() {
    let mut timeline = empty();
    for wake in [NEVER, 7, 3, 7, 9] {
        timeline.spawn(0, &waking(wake)).unwrap();
    }
    let mut turns = Vec::new();
    let rules = |timeline: &mut Timeline, id, time| {
        turns.push((time, id));
        if id == 2 {
            timeline.wake(0, 1, time).unwrap();
        }
    };
    run(&mut timeline, 0, 8, rules).unwrap();
    assert_eq!(turns, [(3, 3), (7, 2), (7, 1), (7, 4)]);
    assert_eq!(timeline.layer(0).map(|layer| (layer.now, layer.thinks)), Ok((8, 4)));
}

#[test]
fn an_early_wake_brings_the_object_to_the_present_and_ends_its_plan() {
    let mut timeline = empty();
    let flight = [waypoint(0, [0.0; 3]), waypoint(500, [100.0, 0.0, 0.0])];
    let [hit, missed] = [500, 200]
        .map(|wake| timeline.spawn(0, &Change { wake: Some(wake), ..following(&flight) }).unwrap());
    timeline.wake(0, hit, 200).unwrap();
    timeline.wake(0, hit, 300).unwrap();
    timeline.wake(0, missed, 200).unwrap();
    let mut advance = timeline.advance(0, 1000).unwrap();
    for (id, is_early) in [(hit, true), (missed, false)] {
        let turn = timeline.next_turn(&mut advance).unwrap().unwrap();
        assert_eq!((turn.object.id, turn.is_early), (id, is_early));
        assert_eq!((turn.time, turn.last_time, turn.pose.position), (200, 0, [40.0, 0.0, 0.0]));
    }
    assert!(timeline.next_turn(&mut advance).unwrap().is_none());
    let x = |id, time| timeline.pose(0, id, time).unwrap().unwrap().position[0];
    assert_eq!([x(hit, 100.0), x(hit, 500.0), x(missed, 500.0)], [20.0, 40.0, 100.0]);
    assert_eq!(timeline.query(0, &sphere(500, [40.0, 0.0, 0.0], 1.0), 0, 0), Ok(&[hit][..]));
}

#[test]
fn the_past_and_the_dead_are_refused_and_nothing_is_copied_for_it() {
    let mut timeline = empty();
    let [alive, dead] = [(); 2].map(|()| timeline.spawn(0, &Change::default()).unwrap());
    timeline.kill(0, dead).unwrap();
    run(&mut timeline, 0, 10, |_, _, _| {}).unwrap();
    timeline.fork(1).unwrap();
    let past = Some(Code::InThePast);
    assert_eq!(code(timeline.advance(1, 9)), past);
    assert_eq!(code(timeline.spawn(1, &waking(9))), past);
    assert_eq!(code(timeline.change(1, alive, &waking(9))), past);
    assert_eq!(code(timeline.wake(1, alive, Time::MIN)), past);
    assert_eq!(code(timeline.advance(1, MAX_TIME + 1)), Some(Code::Limit));
    for (id, words) in [(dead, "was killed"), (0, "never spawned"), (3, "never spawned")] {
        let results = [
            timeline.wake(1, id, 10),
            timeline.change(1, id, &Change::default()),
            timeline.kill(1, id),
            timeline.pose(1, id, 0.0).map(drop),
        ];
        for error in results.map(Result::unwrap_err) {
            assert!(error.code() == Code::ObjectDead && error.message().contains(words), "{error}");
        }
    }
    assert_eq!(timeline.layer(1).map(|layer| (layer.copies(), layer.objects)), Ok((0, 1)));
}

#[test]
fn waking_or_spawning_without_end_is_an_error_after_which_the_layer_goes_on() {
    let wake_the_other: fn(&mut Timeline, Id, Time) =
        |timeline, id, time| timeline.wake(0, 3 - id, time).unwrap();
    let spawn_the_next: fn(&mut Timeline, Id, Time) =
        |timeline, _, time| _ = timeline.spawn(0, &waking(time)).unwrap();
    for rules in [wake_the_other, spawn_the_next] {
        let mut timeline = empty();
        timeline.spawn(0, &waking(5)).unwrap();
        timeline.spawn(0, &waking(NEVER)).unwrap();
        assert_eq!(code(run(&mut timeline, 0, 10, rules)), Some(Code::EndlessWake));
        assert_eq!(timeline.layer(0).unwrap().now, 5);
        run(&mut timeline, 0, 10, |_, _, _| {}).unwrap();
    }
}

#[test]
fn neither_a_crowded_tick_nor_a_long_advance_counts_as_endless() {
    for (objects, to) in [(100_000, 0), (1, 100_000)] {
        let mut timeline = empty();
        (0..objects).for_each(|_| _ = timeline.spawn(0, &waking(0)).unwrap());
        let again =
            |timeline: &mut Timeline, id, time| timeline.change(0, id, &waking(time + 1)).unwrap();
        run(&mut timeline, 0, to, again).unwrap();
        assert!(timeline.layer(0).unwrap().thinks >= 100_000);
    }
}
