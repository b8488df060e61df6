//! Puts targets in the order that their textures demand.
//!
//! Writers of a texture keep their order of declaration. A reader sees the writers declared before
//! it and runs before later ones; if none came before it, it runs after them all. Buffers are ordered alike.
//! But they have no copy of the previous frame, so where that would make a cycle they keep the declared order.

use std::{cmp::Reverse, collections::BinaryHeap};

use crate::{
    error::Error,
    handle::{Handle, Kind},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Access {
    pub resource: Handle,
    /// The target's index in the order of declaration.
    pub target: usize,
    pub writes: bool,
}

/// Keeps its tables between frames, so that a steady one allocates nothing.
#[derive(Default)]
pub struct TargetSorter {
    /// Each is a target and one that must wait for it.
    edges: Vec<(usize, usize)>,
    waits_for: Vec<usize>,
    ready: BinaryHeap<Reverse<usize>>,
    sorted: Vec<usize>,
}

impl TargetSorter {
    /// Reserves enough that sorting so many targets and accesses allocates nothing.
    pub fn reserve(&mut self, count: usize, accesses: usize) -> Result<(), Error> {
        self.edges.clear();
        self.waits_for.clear();
        self.sorted.clear();
        // A read waits for one writer, and the next one waits for it.
        self.edges.try_reserve(2 * accesses)?;
        self.waits_for.try_reserve(count)?;
        self.ready.try_reserve(count)?;
        Ok(self.sorted.try_reserve(count)?)
    }

    /// The targets `0..count` in running order, as near to their declared one as can be. The error
    /// is a cycle, in which each target needs the next, and the last one the first.
    pub fn sort(&mut self, count: usize, accesses: &mut [Access]) -> Result<&[usize], Vec<usize>> {
        if self.sort_once(count, accesses).is_err() {
            for access in accesses.iter_mut() {
                access.writes |= access.resource.kind() == Some(Kind::Buffer);
            }
            self.sort_once(count, accesses)?;
        }
        Ok(&self.sorted)
    }

    fn sort_once(&mut self, count: usize, accesses: &mut [Access]) -> Result<(), Vec<usize>> {
        accesses.sort_unstable();
        self.edges.clear();
        for group in accesses.chunk_by(|a, b| a.resource == b.resource) {
            self.add_edges(group)?;
        }
        self.edges.sort_unstable();
        self.waits_for.clear();
        self.waits_for.resize(count, 0);
        for &(_, later) in &self.edges {
            self.waits_for[later] += 1;
        }
        self.sorted.clear();
        self.ready.extend((0..count).filter(|&target| self.waits_for[target] == 0).map(Reverse));
        while let Some(Reverse(target)) = self.ready.pop() {
            self.sorted.push(target);
            let from = self.edges.partition_point(|edge| edge.0 < target);
            for &(_, later) in self.edges[from..].iter().take_while(|edge| edge.0 == target) {
                self.waits_for[later] -= 1;
                if self.waits_for[later] == 0 {
                    self.ready.push(Reverse(later));
                }
            }
        }
        if self.sorted.len() == count { Ok(()) } else { Err(self.find_cycle()) }
    }

    /// After a sort, brings each target next to the one that it `continues`, if those between them need not come
    /// after that. They then go before it, and before those that it continues in turn.
    pub fn keep_together(&mut self, continues: impl Fn(usize, usize) -> bool) -> &[usize] {
        /// Looking only so far back keeps the time linear.
        const REACH: usize = 64;
        for at in 1..self.sorted.len() {
            let sorted = &self.sorted;
            let nearest = at.saturating_sub(REACH);
            let earlier = (nearest..at).rfind(|&earlier| continues(sorted[earlier], sorted[at]));
            let Some(last) = earlier.filter(|last| last + 1 < at) else { continue };
            let follows = |place: &usize| continues(sorted[place - 1], sorted[*place]);
            let first = last - (nearest + 1..=last).rev().take_while(follows).count();
            let is_tied = sorted[first..=last].iter().any(|&own| {
                sorted[last + 1..at]
                    .iter()
                    .any(|&other| self.edges.binary_search(&(own, other)).is_ok())
            });
            if !is_tied {
                self.sorted[first..at].rotate_left(last + 1 - first);
            }
        }
        &self.sorted
    }

    fn add_edges(&mut self, group: &[Access]) -> Result<(), Vec<usize>> {
        if let Some(both) =
            group.windows(2).find(|w| w[0].target == w[1].target && w[0].writes != w[1].writes)
        {
            return Err(vec![both[0].target]);
        }
        let Some(final_writer) = group.iter().rfind(|access| access.writes) else { return Ok(()) };
        let mut last_write: Option<usize> = None;
        for (at, access) in group.iter().enumerate() {
            match (access.writes, last_write) {
                (false, None) => self.edges.push((final_writer.target, access.target)),
                (false, Some(write)) => self.edges.push((group[write].target, access.target)),
                (true, None) => {}
                // A writer runs after the previous writer, and after the targets that read that one's output.
                (true, Some(write)) => {
                    let others =
                        group[write..at].iter().filter(|other| other.target != access.target);
                    self.edges.extend(others.map(|other| (other.target, access.target)))
                }
            }
            if access.writes {
                last_write = Some(at);
            }
        }
        Ok(())
    }

    /// Every unsorted target waits for another unsorted one, so following those edges must reach a cycle.
    fn find_cycle(&self) -> Vec<usize> {
        let mut needs = vec![0; self.waits_for.len()];
        let mut target = 0;
        for &(earlier, later) in self.edges.iter().filter(|edge| self.waits_for[edge.0] > 0) {
            needs[later] = earlier;
            target = later;
        }
        let on_cycle = (0..needs.len()).fold(target, |target, _| needs[target]);
        let rest = std::iter::successors(Some(needs[on_cycle]), |&target| Some(needs[target]));
        rest.take_while(|&target| target != on_cycle).chain([on_cycle]).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Each target writes one texture and reads some.
    type Targets = [(u64, Vec<u64>)];

    fn sort(targets: &Targets) -> Result<Vec<usize>, Vec<usize>> {
        let mut accesses = Vec::new();
        for (target, (written, read)) in targets.iter().enumerate() {
            accesses.push(Access { resource: Handle(*written), target, writes: true });
            accesses.extend(read.iter().map(|&id| Access {
                resource: Handle(id),
                target,
                writes: false,
            }));
        }
        let mut sorter = TargetSorter::default();
        sorter.sort(targets.len(), &mut accesses)?;
        Ok(sorter.keep_together(|a, b| targets[a].0 == targets[b].0).to_vec())
    }

    /// The rule, read straight from its wording.
    fn must_precede(targets: &Targets, a: usize, b: usize) -> bool {
        let has_earlier_writer =
            |reader: usize, id: u64| targets[..reader].iter().any(|t| t.0 == id);
        let (a_writes, a_reads) = &targets[a];
        let (b_writes, b_reads) = &targets[b];
        (a < b && a_writes == b_writes)
            || (b_reads.contains(a_writes) && (a <= b || !has_earlier_writer(b, *a_writes)))
            || (a < b && a_reads.contains(b_writes) && has_earlier_writer(a, *b_writes))
    }

    #[test]
    fn chains_run_backwards_and_ping_pong_runs_as_declared() {
        assert_eq!(sort(&[(3, vec![2]), (2, vec![1]), (1, vec![])]), Ok(vec![2, 1, 0]));
        assert_eq!(sort(&[(1, vec![]), (2, vec![1]), (1, vec![2])]), Ok(vec![0, 1, 2]));
    }

    #[test]
    fn a_target_between_two_of_one_picture_goes_first_if_it_can() {
        assert_eq!(sort(&[(1, vec![]), (2, vec![]), (1, vec![2])]), Ok(vec![1, 0, 2]));
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn the_order_keeps_the_rule_or_the_cycle_is_real(
            targets in prop::collection::vec((0..8_u64, prop::collection::vec(0..8_u64, 0..2)), 0..7),
        ) {
            match sort(&targets) {
                Ok(order) => {
                    prop_assert_eq!(order.len(), targets.len());
                    for (at, &earlier) in order.iter().enumerate() {
                        prop_assert!(order[at..].iter().all(|&later| !must_precede(&targets, later, earlier)));
                    }
                }
                Err(cycle) => {
                    for (at, &target) in cycle.iter().enumerate() {
                        prop_assert!(must_precede(&targets, cycle[(at + 1) % cycle.len()], target));
                    }
                }
            }
        }
    }
}
