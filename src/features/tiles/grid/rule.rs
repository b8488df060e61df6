//! Which kinds of tile connect.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::Result;

/// Equal kinds always connect, and the empty kind never does.
#[derive(Clone, Debug, Default)]
pub struct Rule {
    /// The leader of each group: its first kind, whose number stands for the whole group.
    leaders: FxHashMap<u64, u32>,
    /// The leader of each other kind that is in a group.
    followers: FxHashMap<u32, u32>,
    pairs: FxHashSet<(u32, u32)>,
}

impl Rule {
    /// Goes back to the default rule, with room for so many calls of `join` and of `connect`.
    pub fn reset(&mut self, joins: usize, pairs: usize) -> Result<()> {
        self.leaders.clear();
        self.followers.clear();
        self.pairs.clear();
        self.leaders.try_reserve(joins)?;
        self.followers.try_reserve(joins)?;
        Ok(self.pairs.try_reserve(pairs)?)
    }

    /// Whether both have the same groups and pairs, however those were numbered and ordered.
    pub fn is_equivalent(&self, other: &Self) -> bool {
        let keeps_groups = |from: &Self, to: &Self| {
            from.followers.iter().all(|(&kind, &leader)| to.leader(kind) == to.leader(leader))
        };
        self.pairs == other.pairs && keeps_groups(self, other) && keeps_groups(other, self)
    }

    /// Makes `kind`, which is not 0 and in no group yet, connect with the others of `group`, both ways.
    pub fn join(&mut self, kind: u32, group: u64) {
        let leader = *self.leaders.entry(group).or_insert(kind);
        if leader != kind {
            self.followers.insert(kind, leader);
        }
    }

    /// Makes `kind` connect to `neighbor`, one way.
    pub fn connect(&mut self, kind: u32, neighbor: u32) {
        self.pairs.insert((kind, neighbor));
    }

    /// Gives all kinds of a group the same number, and leaves the others as they are.
    pub fn merge_groups(&self, kinds: &mut [u32]) {
        // Comparing with each of a few is quicker than looking every kind up.
        if self.followers.len() <= 8 {
            for (&follower, &leader) in &self.followers {
                for kind in &mut *kinds {
                    *kind = if *kind == follower { leader } else { *kind };
                }
            }
        } else {
            kinds.iter_mut().for_each(|kind| *kind = self.leader(*kind));
        }
    }

    /// Whether any kinds connect that are not of one group.
    pub fn has_pairs(&self) -> bool {
        !self.pairs.is_empty()
    }

    fn leader(&self, kind: u32) -> u32 {
        self.followers.get(&kind).copied().unwrap_or(kind)
    }

    pub fn connects(&self, kind: u32, neighbor: u32) -> bool {
        kind != 0
            && neighbor != 0
            && (kind == neighbor
                || self.leader(kind) == self.leader(neighbor)
                || self.pairs.contains(&(kind, neighbor)))
    }
}
