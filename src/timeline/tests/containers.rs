//! The schedule and a crowded cell, against plain collections.

use std::collections::BTreeSet;

use proptest::{collection::vec, prelude::*};

use crate::timeline::{cell::Cell, schedule::Schedule};

proptest! {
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
        cell.search(limits, &mut note).unwrap();
        found.sort_unstable();
        slots.sort_unstable();
        prop_assert_eq!(found, slots);
    }
}
