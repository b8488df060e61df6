//! The schedule, the table of cells and a crowded cell, against plain collections.

use std::collections::{BTreeMap, BTreeSet};

use proptest::{collection::vec, prelude::*};
use wide::i32x4;

use crate::timeline::{
    addresses::Addresses,
    cell::{Cell, Limits, NO_CELL},
    memory::Slots,
    schedule::Schedule,
};

#[test]
fn the_cells_of_a_line_a_plane_or_a_block_seldom_share_a_chain() {
    for sides in [[4000, 1, 1], [1, 4000, 1], [1, 1, 4000], [63, 63, 1], [63, 1, 63], [16, 16, 15]]
    {
        for spacing in [1, 3, 1024] {
            let mut cells = Slots::default();
            let mut addresses = Addresses::default();
            for at in 0..sides.iter().product() {
                let place = [at % sides[0], at / sides[0] % sides[1], at / sides[0] / sides[1], 0];
                addresses.add(&mut cells, i32x4::from_array(place) * spacing).unwrap();
            }
            let chained = cells.all().iter().filter(|cell| cell.next != NO_CELL).count();
            assert!(chained < cells.len() / 2, "{chained} of {sides:?}, {spacing} apart");
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn the_schedule_is_an_ordered_set(steps in vec((0..8_u8, 0..20_i64, 0..30_u64), 0..1500)) {
        let mut schedule = Schedule::default();
        let mut set = BTreeSet::new();
        for (step, time, id) in steps {
            let due = match (step, set.first(), set.last()) {
                (0, Some(&first), _) => first,
                (1..3, _, Some(&(time, last))) => (time, last + 1 + id),
                _ => (time, id),
            };
            if set.remove(&due) {
                schedule.remove(due);
            } else {
                set.insert(due);
                schedule.reserve().unwrap();
                schedule.insert(due, 0);
            }
            let next = set.range((time, id + 1)..).next().copied();
            prop_assert_eq!(schedule.first_after((time, id)), next);
        }
        for due in set {
            prop_assert_eq!(schedule.first().map(|entry| entry.due), Some(due));
            schedule.remove(due);
        }
        prop_assert!(schedule.first().is_none());
    }

    #[test]
    fn the_table_of_cells_is_a_map(steps in vec(prop::array::uniform4(-2..2_i32), 0..600)) {
        let mut cells = Slots::default();
        let mut addresses = Addresses::default();
        let mut map = BTreeMap::new();
        for address in steps {
            prop_assert_eq!(addresses.find(&cells, address.into()), map.get(&address).copied());
            match map.remove(&address) {
                Some(slot) => addresses.remove(&mut cells, slot),
                None => _ = map.insert(address, addresses.add(&mut cells, address.into()).unwrap()),
            }
        }
        let mut all = Vec::from_iter(addresses.cells(&cells).map(|cell| cell.address.to_array()));
        all.sort_unstable();
        prop_assert_eq!(addresses.len(), map.len());
        prop_assert_eq!(all, Vec::from_iter(map.into_keys()));
    }

    #[test]
    fn a_cell_finds_the_boxes_within_the_limits(
        sides in vec(prop::array::uniform6(0..128_u8), 0..80),
        removed in vec(any::<usize>(), 0..60),
        limits in prop::array::uniform6(90..128_u8),
    ) {
        let mut cell = Cell::default();
        let mut slots = Vec::from_iter(0..sides.len());
        slots.iter().for_each(|&slot| _ = cell.push(sides[slot], slot as u32).unwrap());
        for dice in removed.into_iter().take(sides.len()) {
            let at = dice % slots.len();
            prop_assert_eq!(Some(&(cell.swap_remove(at) as usize)), slots.last());
            slots.swap_remove(at);
        }
        slots.retain(|&slot| sides[slot].iter().zip(limits).all(|(&side, limit)| side <= limit));
        let mut found = Vec::new();
        let mut note = |slot| {
            found.push(slot as usize);
            Ok(())
        };
        let lanes = |at: usize| i32x4::from_array([limits[at], limits[at + 1], limits[at + 2], 0].map(i32::from));
        let limits = Limits::new(lanes(0), lanes(3));
        for block in [&cell.first].into_iter().chain(cell.overflow()) {
            block.visit(block.hits(&limits), &mut note).unwrap();
        }
        found.sort_unstable();
        slots.sort_unstable();
        prop_assert_eq!(found, slots);
    }
}
