use proptest::prelude::*;

use crate::{
    bytes::Bytes,
    features::worlds::cells::{Channel, Heights, PropEdits, SampleArea, SampleEdits, places},
};

/// The samples along each side of a cell, by level. Not all lie on each other.
const SIDES: [u32; 4] = [37, 19, 10, 6];

fn loaded(side: u32) -> Heights {
    let values: Vec<f32> = (0..side * side).map(|at| (at % 3) as f32).collect();
    Heights::new((side, side), &values, 0, None).unwrap()
}

fn all_heights(ground: &Heights) -> Vec<f32> {
    let all = [[0; 2], ground.sample_counts().map(|count| count - 1)];
    places(all).map(|at| f32::from_le_bytes(ground.sample(Channel::Heights, at))).collect()
}

fn painted(edits: &SampleEdits, side: u32) -> (Heights, Vec<SampleArea>) {
    let mut ground = loaded(side);
    let mut areas = Vec::new();
    edits.paint(Channel::Heights, &mut ground, |area| areas.push(area)).unwrap();
    (ground, areas)
}

fn area_of([a, b, c, d]: [u32; 4], side: u32) -> SampleArea {
    let [a, b, c, d] = [a, b, c, d].map(|at| at % side);
    [[a.min(b), c.min(d)], [a.max(b), c.max(d)]]
}

/// A prop at an X, which has a mark as its value.
fn item(x: u8, mark: u8) -> [f32; 16] {
    let mut item = [0.0; 16];
    item[9] = x.into();
    item[12] = mark.into();
    item
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn written_heights_come_back_exactly_and_stay_in_range_at_other_levels(
        writes in prop::collection::vec((0..SIDES.len(), any::<[u32; 4]>(), 0_u8..6), 1..6),
    ) {
        let mut edits = SampleEdits::default();
        for (level, corners, height) in writes {
            let side = SIDES[level];
            let (mut ground, _) = painted(&edits, side);
            let area = area_of(corners, side);
            let mut expected = all_heights(&ground);
            places(area).for_each(|[x, z]| expected[(z * side + x) as usize] = height.into());
            let values = vec![f32::from(height).to_le_bytes(); places(area).count()];
            let reference = (level == 0).then(|| loaded(side));
            edits.write(Channel::Heights, &mut ground, reference.as_ref(), area, &values).unwrap();
            edits.check(Channel::Heights).unwrap();
            prop_assert_eq!(&all_heights(&ground), &expected);
            prop_assert_eq!(&all_heights(&painted(&edits, side).0), &expected);
        }
        for side in SIDES {
            let (ground, areas) = painted(&edits, side);
            let mut expected = all_heights(&loaded(side));
            let heights = all_heights(&ground);
            prop_assert!(heights.iter().all(|height| (0.0..=5.0).contains(height)));
            // Only the areas that were reported have changed.
            for [x, z] in areas.into_iter().flat_map(places) {
                expected[(z * side + x) as usize] = heights[(z * side + x) as usize];
            }
            prop_assert_eq!(heights, expected);
        }
    }

    #[test]
    fn the_patches_and_the_rim_that_an_edit_changes_are_the_ones_near_it(
        side in prop::sample::select(vec![3_u32, 4, 67, 68, 70]),
        x in prop::sample::select(vec![0_u32, 1, 2, 3, 63, 64, 65, 66, 67, 68, 69]),
        z in prop::sample::select(vec![2_u32, 3, 30, 64, 65, 66, 67]),
    ) {
        let [x, z] = [x % side, z % side];
        let before = loaded(side);
        let mut after = before.clone();
        after.samples_mut(Channel::Heights).unwrap()[(z * side + x) as usize] = 9_f32.to_le_bytes();
        let near: Vec<u32> = after.patches_near([[x, z]; 2]).collect();
        for (number, (old, new)) in (0..).zip(before.patches().zip(after.patches())) {
            prop_assert!(old == new || near.contains(&number));
            prop_assert!(after.patch(number) == Some(new));
        }
        let rim = |own| crate::features::worlds::cells::rim(own, |step| (step == [0, 0]).then_some(own));
        prop_assert!(rim(&before) == rim(&after) || after.is_near_border([[x, z]; 2]));
    }

    #[test]
    fn edited_props_behave_as_a_list_and_come_back_the_same(
        // Some props share their places.
        xs in prop::collection::vec(0_u8..4, 0..8),
        steps in prop::collection::vec((any::<bool>(), 0_usize..99, 0_usize..4, 0_u8..4, 0_u8..2), 0..12),
    ) {
        let mut list: Vec<_> = xs.iter().map(|&x| item(x, 0)).collect();
        let loaded = Bytes::of(&list).unwrap();
        let mut edits = PropEdits::default();
        let mut shown = edits.show(&loaded, 64).unwrap();
        for (is_removal, first, count, x, mark) in steps {
            let first = first % (list.len() + 1);
            let end = (first + count).min(list.len());
            let new = vec![item(x, mark); if is_removal { 0 } else { count }];
            if is_removal {
                edits.remove(&mut shown, first, end - first).unwrap();
            } else {
                edits.write(&mut shown, first, bytemuck::cast_slice(&new), true).unwrap();
            }
            list.splice(first..end, new);
            let expected: &[u8] = bytemuck::cast_slice(&list);
            prop_assert_eq!(&shown.items[..], expected);
            prop_assert_eq!(&edits.show(&loaded, 64).unwrap().items[..], expected);
        }
    }
}
