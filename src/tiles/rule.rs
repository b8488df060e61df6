//! Which kinds of tile connect.

use rustc_hash::{FxHashMap, FxHashSet};

/// Equal kinds always connect, and the empty kind never does.
#[derive(Clone, Debug, Default)]
pub struct Rule {
    groups: FxHashMap<u32, u64>,
    pairs: FxHashSet<(u32, u32)>,
}

impl Rule {
    /// Makes `kind` connect with every other kind of `group`, both ways.
    pub fn join(&mut self, kind: u32, group: u64) {
        self.groups.insert(kind, group);
    }

    /// Makes `kind` connect to `neighbor`, one way.
    pub fn connect(&mut self, kind: u32, neighbor: u32) {
        self.pairs.insert((kind, neighbor));
    }

    /// Whether only equal kinds connect.
    pub fn is_plain(&self) -> bool {
        self.groups.len() < 2 && self.pairs.is_empty()
    }

    pub fn connects(&self, kind: u32, neighbor: u32) -> bool {
        if kind == 0 || neighbor == 0 {
            return false;
        }
        kind == neighbor
            || self.pairs.contains(&(kind, neighbor))
            || self.groups.get(&kind).is_some_and(|group| self.groups.get(&neighbor) == Some(group))
    }
}
