//! The 47 patterns of a "blob" autotile set.

/// Clears each corner whose two edges are not both connected: it makes no difference to the look.
pub const fn reduce(connected: u8) -> u8 {
    const EDGES: u8 = 0b0101_0101;
    let edges = connected & EDGES;
    edges | (connected & edges.rotate_left(1) & edges.rotate_right(1))
}

/// The rank of the reduced mask among all 47, from 0 (alone) to 46 (surrounded).
pub fn pattern(connected: u8) -> u8 {
    const RANKS: [u8; 256] = {
        let mut ranks = [0; 256];
        let mut mask = 0;
        let mut next = 0;
        while mask < 256 {
            if reduce(mask as u8) == mask as u8 {
                ranks[mask] = next;
                next += 1;
            }
            mask += 1;
        }
        ranks
    };
    RANKS[reduce(connected) as usize]
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_corner_counts_only_between_two_edges() {
        for mask in 0..=255_u8 {
            let mut expected = mask;
            for (corner, edges) in [(2, 1 | 4), (8, 4 | 16), (32, 16 | 64), (128, 64 | 1)] {
                if mask & edges != edges {
                    expected &= !corner;
                }
            }
            assert_eq!(reduce(mask), expected);
        }
    }

    #[test]
    fn patterns_number_the_reduced_masks_in_order() {
        let reduced: Vec<u8> = (0..=255).map(reduce).collect::<BTreeSet<_>>().into_iter().collect();
        assert_eq!(reduced.len(), 47);
        for mask in 0..=255 {
            assert_eq!(reduced[pattern(mask) as usize], reduce(mask));
        }
    }
}
