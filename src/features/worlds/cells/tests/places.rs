use proptest::prelude::*;

use crate::{error::Code, features::worlds::cells::*};

fn index() -> impl Strategy<Value = i64> {
    prop_oneof![-20..20_i64, any::<i64>(), Just(i64::MAX), Just(i64::MIN)]
}

fn wrap() -> impl Strategy<Value = i64> {
    prop_oneof![1..9_i64, 1..=i64::MAX, Just(i64::MAX)]
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn steps_and_ways_are_those_of_wide_integers(from in index(), to in index(), wrap in wrap()) {
        let space = Space { cell_size: 1.0, wrap: [wrap, 0], ..Space::default() };
        let wide = i128::from(from) + i128::from(to);
        let round = i128::from(wrap);
        let stepped = space.step(Cell(from, from), Cell(to, to));
        prop_assert_eq!(stepped, Cell(((wide % round + round) % round) as i64, wide as i64));
        let way = space.between(Cell(from, from), Cell(to, to));
        prop_assert_eq!(space.step(Cell(from, from), way), space.canonical(Cell(to, to)));
        prop_assert!(2 * i128::from(way.0).abs() <= round);
    }

    #[test]
    fn a_rebased_place_is_in_its_cell_and_as_far_from_home_as_it_went(
        cell in index(),
        x in prop_oneof![-1e4..1e4_f64, -1e-20..1e-20_f64, (-50..50).prop_map(|n| f64::from(n) * 12.5)],
        cell_size in prop_oneof![Just(12.5_f32), 0.1..300.0_f32],
        wrap in 0..9_i64,
    ) {
        let space = Space { cell_size, wrap: [wrap; 2], ..Space::default() };
        let home = Place { cell: space.canonical(Cell(cell, cell)), local: [0.0; 3] };
        let (place, carry) = space.rebase(Place { cell: Cell(cell, cell), local: [x, 3.0, 0.0] }).unwrap();
        let size = f64::from(cell_size);
        let round = wrap as f64 * f64::from(cell_size);
        prop_assert!((0.0..size).contains(&place.local[0]));
        prop_assert!((carry.0 as f64 * size + place.local[0] - x).abs() < 1e-9);
        let way = space.offset(home, place);
        let laps = if wrap == 0 { 0.0 } else { ((x - way.x) / round).round() };
        prop_assert!((way.x + laps * round - x).abs() < 1e-6 && way.y == 3.0);
        prop_assert!(wrap == 0 || way.x.abs() <= round / 2.0 + 1e-9);
    }
}

#[test]
fn a_position_that_is_no_number_or_too_far_is_refused() {
    let space = Space { cell_size: 1.0, wrap: [0; 2], ..Space::default() };
    let code =
        |x| space.rebase(Place { cell: Cell(0, 0), local: [x, 0.0, 0.0] }).unwrap_err().code();
    assert_eq!(
        [f64::NAN, f64::INFINITY, 1e17].map(code),
        [Code::InvalidValue, Code::InvalidValue, Code::OutOfRange]
    );
}
