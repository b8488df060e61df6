use std::f64::consts::TAU;

use glam::{DVec2, DVec3};
use proptest::prelude::*;

use crate::features::worlds::cells::*;

/// From a moon of six cells to the Earth.
fn space() -> impl Strategy<Value = Space> {
    let cells = prop_oneof![1..6_i64, Just(64), Just(65_536)];
    (cells, 20.0..200.0_f32).prop_map(|(sphere_cells, cell_size)| Space {
        cell_size,
        sphere_cells,
        ..Space::default()
    })
}

/// Most are at an edge or a corner of their face.
fn place() -> impl Strategy<Value = (Space, Place)> {
    space().prop_flat_map(|space| {
        let cells = space.sphere_cells;
        let index = move || prop_oneof![Just(0), Just(cells - 1), 0..cells];
        let size = f64::from(space.cell_size);
        let within = move || prop_oneof![Just(0.0), Just(size - 1e-6), 0.0..size];
        (0..6_i64, index(), index(), within(), 0.0..9000.0, within()).prop_map(
            move |(face, column, row, x, y, z)| {
                (space, Place { cell: Cell(face * cells + column, row), local: [x, y, z] })
            },
        )
    })
}

fn heading(space: Space, place: Place, degrees: f64) -> DVec3 {
    let [latitude, longitude, _] = space.geographic(place, None).unwrap();
    let (found, direction) = space.at_geographic([latitude, longitude, degrees], 0.0).unwrap();
    space.rotation(found.cell, place.cell) * direction
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn neighbours_share_their_border_and_know_the_way_back((space, Place { cell, .. }) in place()) {
        let sphere = space.round().unwrap();
        let mut count = 0;
        for step in (0..9).map(|at| [at % 3 - 1, at / 3 - 1]).filter(|step| *step != [0, 0]) {
            let Some((other, turn)) = space.neighbor(cell, Cell(step[0], step[1])) else { continue };
            count += 1;
            let [x, y] = turn.step(step);
            prop_assert_eq!(space.neighbor(other, Cell(-x, -y)), Some((cell, turn.reversed())));
            // A point of the border that is not its middle, in sixths of a cell.
            let own = step.map(|step| if step == 0 { 1 } else { 3 + 3 * step });
            let theirs = turn.place([0, 1].map(|axis| own[axis] - 6 * step[axis]), [7; 2]);
            let up = |cell: Cell, [x, y]: [i64; 2]| sphere.point(cell, DVec2::new(x as f64, y as f64) / 6.0).up;
            prop_assert!(up(cell, own).distance(up(other, theirs)) < 1e-14);
        }
        let ends = |index: i64| [0, sphere.cells - 1].iter().filter(|&&end| index % sphere.cells == end).count();
        prop_assert_eq!(count, 8 - ends(cell.0) * ends(cell.1));
    }

    #[test]
    fn a_lap_on_any_heading_comes_home_in_steps_of_one_length((space, home) in place(), degrees in 0.0..360.0) {
        let sphere = space.round().unwrap();
        let first = heading(space, home, degrees) * 7.0;
        let chord = 2.0 * (TAU / 80.0).sin() * (sphere.radius() + home.local[1]);
        let (mut place, mut direction) = (home, first);
        for _ in 0..40 {
            let last = place;
            (place, direction) = space.travel(place, direction, TAU * sphere.radius() / 40.0).unwrap();
            prop_assert_eq!(space.rebase(place).unwrap().0, place);
            prop_assert!((space.offset(last, place).length() - chord).abs() < 1e-6);
        }
        prop_assert!(space.offset(home, place).length() < 1e-5);
        prop_assert!((space.rotation(place.cell, home.cell) * direction).distance(first) < 1e-9);
    }

    #[test]
    fn a_millimetre_across_an_edge_or_a_corner_is_no_jump((space, start) in place(), degrees in 0.0..360.0) {
        let start = Place { local: [start.local[0], 0.0, start.local[2]], ..start };
        let direction = heading(space, start, degrees);
        let (end, carried) = space.travel(start, direction, 1e-3).unwrap();
        prop_assert!(space.offset(start, end).distance(direction * 1e-3) < 1e-7);
        prop_assert!((space.rotation(end.cell, start.cell) * carried).distance(direction) < 1e-4);
        let [before, after] = [(start, direction), (end, carried)].map(|(place, way)| space.pose(start, place, Some(way)).unwrap());
        prop_assert!(before.abs_diff_eq(after, 2e-3));

        // So is one that the host adds to X and Z.
        let (sine, cosine) = degrees.to_radians().sin_cos();
        let [x, y, z] = start.local;
        let (nudged, _) = space.rebase(Place { local: [x + sine * 1e-3, y, z + cosine * 1e-3], ..start }).unwrap();
        prop_assert!((0.5e-3..1.5e-3).contains(&space.offset(start, nudged).length()));
    }

    #[test]
    fn positions_and_angles_give_their_place_back((space, place) in place(), degrees in -179.0..179.0) {
        let position = space.position_for(place, place);
        prop_assert!(space.offset(place, space.place_at(place.cell, position).unwrap()).length() < 1e-6);
        let angles = space.geographic(place, Some(heading(space, place, degrees))).unwrap();
        let (found, _) = space.at_geographic(angles, place.local[1]).unwrap();
        prop_assert!(space.offset(place, found).length() < 1e-6);
        prop_assert!(angles[0].abs() > 89.999 || (angles[2] - degrees).abs() < 1e-6);
    }

    #[test]
    fn the_rings_hold_every_cell_that_is_near((space, place) in place(), degrees in 0.0..360.0, part in 0.0..1.0) {
        let rules = Rules { radii: vec![7], retry: 1.0, ..Rules::default() };
        let mut residency = Residency::new(space, rules);
        residency.observe(0, Some(Observer { place, velocity: [0.0; 3] })).unwrap();
        residency.plan(|_, _| {});
        let way = part * 7.0 * 0.707 * f64::from(space.cell_size);
        let (near, _) = space.travel(place, heading(space, place, degrees), way).unwrap();
        prop_assert!(residency.cells().any(|cell| cell == near.cell));
        prop_assert_eq!(residency.progress(place.cell).wanted as usize, residency.cells().count());
    }
}
