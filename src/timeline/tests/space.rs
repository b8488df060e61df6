//! Plans, queries and draws.

use glam::{Quat, Vec3};
use proptest::{collection::vec, prelude::*};

use super::*;
use crate::{handle::Handle, timeline::space::Space};

#[test]
fn a_plan_is_interpolated_between_its_poses_and_held_beyond_them() {
    let turned =
        Pose { position: [8.0, 0.0, 0.0], rotation: [0.0, 3.0, 0.0, 3.0], scale: [5.0; 3] };
    let poses =
        [waypoint(-10, [0.0; 3]), Waypoint { time: 0, pose: turned }, waypoint(1, [8.0; 3])];
    let plan = plan(&poses).unwrap();
    let pose = plan.pose_at(-7.5);
    assert_eq!((pose.position, pose.scale), ([2.0, 0.0, 0.0], [1.25; 3]));
    let quarter = Quat::from_rotation_y(std::f32::consts::FRAC_PI_8);
    assert!(Quat::from_array(pose.rotation).abs_diff_eq(quarter, 1e-5), "{pose:?}");
    let positions = [-1e300, 0.25, 1e300].map(|time| plan.pose_at(time).position);
    assert_eq!(positions, [[0.0; 3], [8.0, 2.0, 2.0], [8.0; 3]]);
}

#[test]
fn a_plan_that_makes_no_sense_names_its_waypoint() {
    for (second, expected, words) in [
        (waypoint(0, [0.0; 3]), Code::InvalidValue, "waypoints[1]: time is 0"),
        (waypoint(1, [0.0, f32::NAN, 0.0]), Code::InvalidValue, "position is [0.0, NaN, 0.0]"),
        (waypoint(Time::MAX, [0.0; 3]), Code::Limit, "time is 9223372036854775807"),
    ] {
        let error = plan(&[waypoint(0, [0.0; 3]), second]).unwrap_err();
        assert!(error.code() == expected && error.message().contains(words), "{error}");
    }
}

#[test]
fn paths_that_cross_meet_only_if_they_are_there_at_one_time() {
    let mut timeline = empty();
    let detour =
        [waypoint(0, [-10.0, 0.0, 0.0]), waypoint(100, [0.0; 3]), waypoint(200, [-10.0, 0.0, 0.0])];
    timeline.spawn(0, &Change { radius: Some(0.5), kind: Some(6), ..following(&detour) }).unwrap();
    let mut finds = |from_time, to_time, kinds, ignored| {
        let position = [0.0, -10.0, 0.0];
        let travel = [0.0, 20.0, 0.0];
        let sweep = Sweep { from_time, to_time, position, travel, radius: 0.5 };
        timeline.query(0, &sweep, kinds, ignored).unwrap().len()
    };
    let spans = [(0, 200), (0, 120), (91, 91), (89, 89)];
    assert_eq!(spans.map(|(from, to)| finds(from, to, 0, 0)), [1, 0, 1, 0]);
    assert_eq!([finds(0, 200, 3, 2), finds(0, 200, 9, 0), finds(0, 200, 0, 1)], [1, 0, 0]);
}

#[test]
fn a_search_looks_at_few_of_many_boxes() {
    let mut space = Space::new(8.0);
    for slot in 0..40_000 {
        let position = [(slot % 200) as f32 * 4.0, 0.0, (slot / 200) as f32 * 4.0];
        let radius = if slot == 0 { 1e6 } else { 1.0 };
        space.set(slot, &[waypoint(0, position)], radius).unwrap();
    }
    let mut seen = Vec::new();
    space.search(&sphere(0, [400.0, 0.0, 400.0], 3.0), 40_000, &mut seen).unwrap();
    assert!((2..50).contains(&seen.len()), "{}", seen.len());
    let diagonal = Sweep { travel: [800.0, 0.0, 800.0], ..sphere(0, [0.0; 3], 0.0) };
    space.search(&diagonal, 40_000, &mut seen).unwrap();
    assert!((200..2000).contains(&seen.len()), "{}", seen.len());
}

#[test]
fn thinks_in_a_crowd_find_what_a_scan_finds() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut near = |centre: Vec3, reach: f32| {
        centre + (Vec3::new(random.f32(), random.f32(), random.f32()) * 2.0 - 1.0) * reach
    };
    let mut timeline = empty();
    for index in 0..400 {
        // Half of them overfill a few cells, and the others come and go in cells of their own.
        let place = near(Vec3::ZERO, if index % 2 == 0 { 5.0 } else { 40.0 });
        let resting = following(&[waypoint(0, place.into())]);
        timeline
            .spawn(0, &Change { radius: Some(0.7), wake: Some(index % 10), ..resting })
            .unwrap();
    }
    let mut found = 0;
    run(&mut timeline, 0, 79, |timeline, id, time| {
        let position = timeline.pose(0, id, time as f64).unwrap().unwrap().position;
        let travel = near(Vec3::ZERO, 3.0);
        let to_time = time + 10;
        let sweep =
            Sweep { from_time: time, to_time, position, travel: travel.into(), radius: 0.7 };
        let ignored = if time % 2 == 0 { id } else { 0 };
        let meets = |&other: &Id| {
            other != ignored && timeline.get(0, other).unwrap().0.plan.meets(0.7, &sweep)
        };
        let expected: Vec<Id> = (1..=400).filter(meets).collect();
        assert_eq!(timeline.query(0, &sweep, 0, ignored).unwrap(), expected);
        found += expected.len();
        let end = waypoint(to_time, (Vec3::from(position) + travel).into());
        let flight = following(&[waypoint(time, position), end]);
        timeline.change(0, id, &Change { wake: Some(to_time), ..flight }).unwrap();
    })
    .unwrap();
    assert!(found > 4000, "{found}");
}

#[test]
fn draws_come_by_visual_and_then_by_id_in_the_layers_own_versions() {
    let mut timeline = empty();
    let flight = [waypoint(0, [0.0; 3]), waypoint(2, [1.0, 0.0, 0.0])];
    for (index, visual) in [9, 7, 0, 9, 7, 7, 7].into_iter().enumerate() {
        let look = Some(Look { visual: Handle(visual), value: [index as f32 + 1.0; 4] });
        timeline.spawn(0, &Change { look, kind: Some(1), ..following(&flight) }).unwrap();
    }
    timeline.fork(1).unwrap();
    timeline.change(1, 2, &following(&[waypoint(0, [5.0; 3])])).unwrap();
    timeline.change(1, 4, &following(&[])).unwrap();
    timeline.change(1, 7, &Change { kind: Some(2), ..Change::default() }).unwrap();
    timeline.kill(1, 6).unwrap();
    let draws = timeline.draws(1, 0.5, 1).unwrap();
    let drawn: Vec<_> = draws.map(|(look, matrix)| (look.value[0], matrix.w_axis.x)).collect();
    assert_eq!(drawn, [(2.0, 5.0), (5.0, 0.25), (1.0, 0.25)]);
    assert_eq!(code(timeline.draws(1, f64::NAN, 0)), Some(Code::InvalidValue));
}

/// Mostly within a few cells, and now and then as large as a float can be.
fn length() -> impl Strategy<Value = f32> {
    prop_oneof![
        20 => -30.0_f32..30.0,
        3 => -1e4_f32..1e4,
        1 => Just(f32::MAX),
        1 => Just(-1e30_f32),
    ]
}

fn point() -> impl Strategy<Value = [f32; 3]> {
    [length(), length(), length()]
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn the_index_finds_what_a_scan_of_all_objects_finds(
        moves in vec((1..60_u64, vec(point(), 0..3), length()), 1..200),
        sweeps in vec((point(), point(), length(), 0..30_i64), 8),
    ) {
        let mut timeline = empty();
        (1..60).for_each(|_| _ = timeline.spawn(0, &Change::default()).unwrap());
        for (id, points, radius) in moves {
            let path: Vec<_> =
                (0..).zip(points).map(|(at, point)| waypoint(at * 10, point)).collect();
            let change = Change { radius: Some(radius.abs() / 8.0), ..following(&path) };
            timeline.change(0, id, &change).unwrap();
        }
        for (position, travel, radius, to_time) in sweeps {
            let radius = radius.abs() / 4.0;
            let sweep = Sweep { from_time: 0, to_time, position, travel, radius };
            let meets = |&id: &Id| {
                let Object { plan, radius, .. } = timeline.get(0, id).unwrap().0;
                !plan.is_empty() && plan.meets(*radius, &sweep)
            };
            let expected: Vec<Id> = (1..60).filter(meets).collect();
            prop_assert_eq!(timeline.query(0, &sweep, 0, 0).unwrap(), expected);
        }
    }

    #[test]
    fn the_index_loses_no_sphere_that_only_just_touches(
        centre in prop::array::uniform3(-1000..1000_i32),
        unit in prop_oneof![Just(1e-3_f32), Just(0.0625), Just(0.1), Just(777.7), Just(1e7), Just(1e30)],
        axis in 0..3_usize,
        radius in 0.0_f32..3.0,
    ) {
        let position = centre.map(|each| each as f32 * unit);
        let mut timeline = empty();
        let resting = following(&[waypoint(0, position)]);
        timeline.spawn(0, &Change { radius: Some(radius), ..resting }).unwrap();
        let mut beside = position;
        beside[axis] += 3.0 + unit;
        let gap = f64::from(beside[axis]) - f64::from(position[axis]) - f64::from(radius);
        let sweep = sphere(0, beside, (gap.max(0.0) as f32).next_up());
        prop_assert_eq!(timeline.query(0, &sweep, 0, 0).unwrap(), [1]);
    }

    #[test]
    fn a_query_agrees_with_the_poses_of_its_span(
        points in vec([-9.0_f32..9.0, -9.0_f32..9.0, -1.0_f32..1.0], 2..7),
        from_time in -10..40_i64,
        span in 1..40_i64,
    ) {
        let position = points[0];
        let path: Vec<_> =
            (0..).zip(&points[1..]).map(|(at, point)| waypoint(at * 10, *point)).collect();
        let travel = Vec3::from(position) * -2.0;
        let gaps = (0..=2000).map(|step| {
            let share = f64::from(step) / 2000.0;
            let pose = plan(&path).unwrap().pose_at(from_time as f64 + span as f64 * share);
            Vec3::from(pose.position).distance(Vec3::from(position) + travel * share as f32)
        });
        let gap = gaps.fold(f32::MAX, f32::min);
        let mut timeline = empty();
        timeline.spawn(0, &Change { radius: Some(gap / 2.0), ..following(&path) }).unwrap();
        for (more, count) in [(0.001, 1), (-0.04, 0)].into_iter().filter(|_| gap > 0.1) {
            let to_time = from_time + span;
            let travel = travel.into();
            let radius = gap / 2.0 + more;
            let sweep = Sweep { from_time, to_time, position, travel, radius };
            prop_assert_eq!(timeline.query(0, &sweep, 0, 0).unwrap().len(), count);
        }
    }
}
