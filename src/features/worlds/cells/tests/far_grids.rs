use std::collections::BTreeMap;

use proptest::prelude::*;

use crate::features::worlds::cells::{
    Cell, CellPart, Channel, FarGrid, Heights, SampleEdits, places,
};

proptest! {
    #![proptest_config(crate::seeded(48))]

    #[test]
    fn each_sample_of_a_far_cell_belongs_to_the_one_cell_that_it_lies_in(
        level in 1_u8..6,
        size in [3_u32..20, 3_u32..20],
        column in prop_oneof![-3_i64..3, Just(i64::MAX), Just(i64::MIN)],
    ) {
        let far_cell = Cell(column, -1).at_level(level);
        let grid = FarGrid::new(far_cell, level, size);
        let first = far_cell.first_within(level);
        let span = 1_u32 << level;
        let around = places([[0; 2], [span + 1; 2]]).map(|[x, z]| {
            let step = |first: i64, at: u32| first.wrapping_add(i64::from(at) - 1);
            (Cell(step(first.0, x), step(first.1, z)), [x, z])
        });
        let mut owned = Vec::new();
        for (cell, in_map) in grid.sampled(&around.collect::<BTreeMap<_, _>>()) {
            for sample in places(grid.samples_of(cell, CellPart::WHOLE).unwrap()) {
                let place = grid.place_in(cell, sample);
                for axis in 0..2 {
                    let quads = size[axis] - 1;
                    prop_assert!(place[axis] <= quads);
                    prop_assert_eq!((in_map[axis] - 1) * quads + place[axis], sample[axis] * span);
                }
                owned.push(sample);
            }
        }
        owned.sort_by_key(|&[x, z]| [z, x]);
        prop_assert_eq!(owned, places([[0; 2], size.map(|count| count - 1)]).collect::<Vec<_>>());
    }

    #[test]
    fn an_edit_changes_only_the_far_samples_of_its_part(
        level in 1_u8..3,
        far_side in 3_u32..40,
        side in 3_u32..12,
        at in any::<[u32; 2]>(),
    ) {
        let mut ground = Heights::new((side, side), &vec![0.0; (side * side) as usize], 0, None).unwrap();
        let mut edits = SampleEdits::default();
        let area = [at.map(|at| at % side); 2];
        edits.write(Channel::Heights, &mut ground, None, area, &[1_f32.to_le_bytes()]).unwrap();
        let size = [far_side; 2];
        let grid = FarGrid::new(Cell(0, 0), level, size);
        let cell = Cell(0, 1);
        let changed_in = |part: CellPart| -> Vec<_> {
            let is_changed = |&sample: &[u32; 2]| {
                edits.resample(Channel::Heights, size, grid.place_in(cell, sample), [0; 4]) != [0; 4]
            };
            grid.samples_of(cell, part).into_iter().flat_map(places).filter(is_changed).collect()
        };
        prop_assert_eq!(changed_in(CellPart { area, size: [side; 2] }), changed_in(CellPart::WHOLE));
    }
}
