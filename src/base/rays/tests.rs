//! Each shortcut is compared with testing everything.

use fastrand::Rng;
use glam::{DVec3, IVec3};

use super::{Segment, Triangles};

fn point(random: &mut Rng) -> DVec3 {
    DVec3::from_array(std::array::from_fn(|_| 12.0 * random.f64() - 2.0))
}

/// Some are parallel to an axis or two.
fn segment(random: &mut Rng) -> Segment {
    let origin = point(random);
    let mut direction = point(random) - origin;
    for _ in 0..random.usize(..3) {
        direction[random.usize(..3)] = 0.0;
    }
    let end = if random.bool() { f64::INFINITY } else { 0.2 + random.f64() };
    Segment { origin, direction, start: 0.2 * random.f64(), end, skips_back_faces: random.bool() }
}

#[test]
fn a_tree_finds_the_nearest_of_all_triangles() {
    let random = &mut Rng::with_seed(1);
    let mut hits = 0;
    for count in (0..40).chain([257, 1000]) {
        let triangle = |_| {
            let middle = point(random);
            [(); 3].map(|()| (middle + 0.3 * point(random)).as_vec3())
        };
        let corners: Vec<_> = (0..count).map(triangle).collect();
        let triangles = Triangles::new(corners.clone()).unwrap();
        for _ in 0..100 {
            let segment = segment(random);
            let contacts = corners.iter().filter_map(|corners| {
                let corners = corners.map(|corner| corner.as_dvec3());
                let (contact, weights) = segment.meet_triangle(corners, 0.0)?;
                let mixed: DVec3 = (0..3).map(|at| corners[at] * weights[at]).sum();
                assert!(mixed.distance(segment.at(contact.t)) < 1e-6);
                assert!(contact.normal.dot(segment.direction) < 0.0);
                Some(contact.t)
            });
            let nearest = contacts.min_by(f64::total_cmp);
            assert_eq!(triangles.cast(segment).map(|(contact, _)| contact.t), nearest);
            hits += usize::from(nearest.is_some());
        }
    }
    assert!(hits > 100, "{hits}");
}

#[test]
fn a_walk_passes_the_cubes_that_the_segment_meets_in_their_order() {
    let random = &mut Rng::with_seed(2);
    let size = IVec3::new(7, 5, 8);
    for _ in 0..500 {
        let segment = segment(random);
        let all = (0..size.element_product()).map(|at| IVec3::new(at % 7, at / 7 % 5, at / 35));
        let entry = |cube: IVec3| {
            Some((segment.meet_box([cube.as_dvec3(), cube.as_dvec3() + 1.0])?.t, cube))
        };
        let mut met: Vec<_> = all.filter_map(entry).collect();
        met.sort_by(|a, b| a.0.total_cmp(&b.0));
        assert!(segment.cubes(size).eq(met.into_iter().map(|(_, cube)| cube)), "{segment:?}");
    }
}
