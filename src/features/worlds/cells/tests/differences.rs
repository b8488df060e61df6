use proptest::prelude::*;

use crate::features::worlds::cells::Differences;

const BLOCK: usize = 4;
type Kept = Differences<u8, BLOCK, 1>;

/// The sides of a cell's square grids, by level. Not all divide each other, or are whole blocks.
const SIDES: [usize; 4] = [10, 10, 5, 3];

fn loaded(level: usize) -> Vec<u8> {
    (0..SIDES[level].pow(2)).map(|at| ((at + level) % 3) as u8).collect()
}

/// For each item of a block that is in the grid, its index in the block and in the grid.
fn items(side: usize, [column, _, row]: [i32; 3]) -> impl Iterator<Item = (usize, usize)> {
    (0..BLOCK * BLOCK).filter_map(move |at| {
        let x = column as usize * BLOCK + at % BLOCK;
        let z = row as usize * BLOCK + at / BLOCK;
        (x < side && z < side).then_some((at, x + side * z))
    })
}

fn read(grid: &[u8], side: usize, block: [i32; 3], out: &mut [u8]) {
    out.fill(0);
    for (to, from) in items(side, block) {
        out[to] = grid[from];
    }
}

fn load(kept: &Kept, level: usize) -> Vec<u8> {
    let side = SIDES[level];
    let mut grid = loaded(level);
    let overlay = kept.overlay([side as i32, 1, side as i32]).unwrap();
    for block in overlay.blocks() {
        let mut values = [0; BLOCK * BLOCK];
        read(&grid, side, block, &mut values);
        overlay.paint(block, &mut values);
        for (from, to) in items(side, block) {
            grid[to] = values[from];
        }
    }
    grid
}

fn unload(kept: &mut Kept, level: usize, grid: &[u8], is_finest: bool) {
    let side = SIDES[level];
    let count = side.div_ceil(BLOCK) as i32;
    let all = (0..count * count).map(|at| [at % count, 0, at / count]);
    let both = |block, old: &mut [u8], new: &mut [u8]| {
        read(&loaded(level), side, block, old);
        read(grid, side, block, new);
        true
    };
    kept.collect([side as i32, 1, side as i32], is_finest, all, both).unwrap();
    kept.check().unwrap();
}

fn visits() -> impl Strategy<Value = Vec<(usize, Vec<(prop::sample::Index, u8)>)>> {
    let writes = prop::collection::vec((any::<prop::sample::Index>(), 0..4_u8), 0..40);
    prop::collection::vec((0..SIDES.len(), writes), 0..12)
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn each_item_shows_the_latest_change_that_covers_its_middle(visits in visits()) {
        let mut kept = Kept::default();
        // The model: every change, with the side of its grid.
        let mut log: Vec<(usize, usize, u8)> = Vec::new();
        for (level, writes) in visits {
            let side = SIDES[level];
            let mut expected = loaded(level);
            for (at, value) in expected.iter_mut().enumerate() {
                for &(other, place, changed) in &log {
                    let under = |along: usize| (2 * along + 1) * other / (2 * side);
                    if place == under(at % side) + other * under(at / side) {
                        *value = changed;
                    }
                }
            }
            let mut grid = load(&kept, level);
            prop_assert_eq!(&grid, &expected);
            for (place, value) in writes {
                *place.get_mut(&mut grid) = value;
            }
            let changed = (0..grid.len()).filter(|&at| grid[at] != expected[at]);
            log.extend(changed.map(|at| (side, at, grid[at])));
            unload(&mut kept, level, &grid, false);
        }
    }

    #[test]
    fn a_level_comes_back_as_it_was_left_and_undoing_all_at_the_finest_leaves_nothing(visits in visits()) {
        let mut kept = Kept::default();
        let is_one_size = visits.iter().all(|visit| visit.0 == 0);
        for (level, writes) in visits {
            let mut grid = load(&kept, level);
            for (place, value) in writes {
                *place.get_mut(&mut grid) = value;
            }
            unload(&mut kept, level, &grid, level == 0);
            prop_assert_eq!(load(&kept, level), grid);
        }
        unload(&mut kept, 0, &loaded(0), true);
        prop_assert_eq!(load(&kept, 0), loaded(0));
        prop_assert!(kept.is_empty() || !is_one_size);
    }
}
