//! The moment of first contact.

use glam::Vec3;
use proptest::{collection::vec, prelude::*};

use super::*;

fn ball(timeline: &mut Timeline, radius: f32, path: &[Waypoint]) -> Id {
    timeline.spawn(0, &Change { radius: Some(radius), ..following(path) }).unwrap()
}

fn along_x(times: [Time; 2], travel: f32, radius: f32) -> Sweep {
    Sweep { to_time: times[1], travel: [travel, 0.0, 0.0], ..sphere(times[0], [0.0; 3], radius) }
}

#[test]
fn a_contact_that_falls_on_a_tick_has_that_tick_at_any_time() {
    for start in [0, -777, MAX_TIME - 1000] {
        for tick in 1..998 {
            let mut timeline = empty();
            ball(&mut timeline, 1.5, &[waypoint(0, [tick as f32 + 2.0, 0.0, 0.0])]);
            let sweep = along_x([start, start + 999], 999.0, 0.5);
            assert_eq!(timeline.contacts(0, &sweep, 0, 0).unwrap()[0].tick, start + tick);
        }
    }
}

#[test]
fn a_shot_meets_small_objects_on_a_long_way_in_their_order() {
    let mut timeline = empty();
    for x in [6e7, 2e7, 0.0, 2e7] {
        ball(&mut timeline, 0.25, &[waypoint(0, [x, 0.0, 0.0])]);
    }
    let contacts = timeline.contacts(0, &along_x([7, 7], 1e8, 0.0), 0, 0).unwrap();
    assert_eq!(Vec::from_iter(contacts.iter().map(|each| each.id)), [3, 2, 4, 1]);
    for (contact, distance) in contacts.iter().zip([0.0, 2e7 - 0.25, 2e7 - 0.25, 6e7 - 0.25]) {
        assert_eq!((contact.tick, contact.time), (7, 7.0));
        assert!((contact.share * 1e8 - distance).abs() < 1e-6, "{contact:?}");
    }
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn the_spheres_touch_at_the_contact_and_never_before(
        paths in vec(vec([-9.0_f32..9.0, -9.0_f32..9.0, -1.0_f32..1.0], 1..6), 6),
        position in [-9.0_f32..9.0, -9.0_f32..9.0, -1.0_f32..1.0],
        from_time in -10..40_i64,
        span in 0..40_i64,
    ) {
        let mut timeline = empty();
        for points in paths {
            let path = Vec::from_iter((0..).zip(points).map(|(at, point)| waypoint(at * 10, point)));
            ball(&mut timeline, 2.0, &path);
        }
        let travel = Vec3::from(position) * -2.0;
        let to_time = from_time + span;
        let sweep = Sweep { from_time, to_time, position, travel: travel.into(), radius: 1.0 };
        let contacts = timeline.contacts(0, &sweep, 0, 0).unwrap().to_vec();
        prop_assert!(contacts.is_sorted_by_key(|each| each.share));
        let mut ids = Vec::from_iter(contacts.iter().map(|each| each.id));
        ids.sort_unstable();
        prop_assert_eq!(timeline.query(0, &sweep, 0, 0).unwrap(), ids);
        for Contact { id, tick, time, share } in contacts {
            let time_at = |share: f64| from_time as f64 + span as f64 * share;
            let distance = |share: f64| {
                let pose = timeline.pose(0, id, time_at(share)).unwrap().unwrap();
                Vec3::from(pose.position).distance(Vec3::from(position) + travel * share as f32)
            };
            prop_assert!((time - time_at(share)).abs() < 1e-9 && tick == time.ceil() as Time);
            prop_assert!(distance(share) < 3.001);
            if share > 0.0 {
                prop_assert!((0..=100).all(|step| distance(share * f64::from(step) / 100.0) > 2.999));
            }
        }
    }
}
