//! A bounding volume hierarchy: finds the nearest of many items without testing the others.

use glam::{DVec3, Vec3};

use super::Segment;
use crate::{error::Result, fallible::try_with_capacity};

const LEAF_ITEMS: usize = 4;

/// Each node has half of its parent's items, so the tree needs no links: node N's children are 2N + 1 and
/// 2N + 2.
pub struct BoxTree {
    nodes: Vec<[Vec3; 2]>,
    items: Vec<u32>,
}

impl BoxTree {
    /// `bounds_of` gives the box of each of `count` items. An item whose box is not finite is left out.
    pub fn new(count: usize, bounds_of: impl Fn(usize) -> [Vec3; 2]) -> Result<Self> {
        let mut boxes = try_with_capacity(count)?;
        let all = (0..count).map(|item| (item as u32, bounds_of(item)));
        boxes.extend(all.filter(|(_, [low, high])| low.is_finite() && high.is_finite()));

        let node_count = 2 * boxes.len().div_ceil(LEAF_ITEMS).next_power_of_two() - 1;
        let mut nodes = try_with_capacity(node_count)?;
        nodes.resize(node_count, [Vec3::ZERO; 2]);
        divide(&mut nodes, 0, &mut boxes);

        let mut items = try_with_capacity(boxes.len())?;
        items.extend(boxes.iter().map(|&(item, _)| item));
        Ok(Self { nodes, items })
    }

    /// Calls `test` for the items that the segment may meet, roughly the nearest first. `test` shortens the
    /// segment to each contact that it finds, and the items beyond that are skipped.
    pub fn search(&self, segment: &mut Segment, test: &mut impl FnMut(usize, &mut Segment)) {
        if !self.items.is_empty() && self.entry(0, segment).is_some() {
            self.search_node(0, &self.items, segment, test);
        }
    }

    fn entry(&self, node: usize, segment: &Segment) -> Option<f64> {
        // The margin covers the rounding of a box to floats.
        let [low, high] = self.nodes[node].map(|corner| corner.as_dvec3());
        let margin = DVec3::splat(1e-6 * low.abs().max(high.abs()).max_element());
        Some(segment.within([low - margin, high + margin])?.start)
    }

    fn search_node(
        &self,
        node: usize,
        items: &[u32],
        segment: &mut Segment,
        test: &mut impl FnMut(usize, &mut Segment),
    ) {
        if items.len() <= LEAF_ITEMS {
            for &item in items {
                test(item as usize, segment);
            }
            return;
        }
        let (left, right) = items.split_at(items.len() / 2);
        let mut children = [(2 * node + 1, left), (2 * node + 2, right)]
            .map(|(child, items)| (self.entry(child, segment), child, items));
        if children[1].0 < children[0].0 {
            children.reverse();
        }
        for (entry, child, items) in children {
            if entry.is_some_and(|entry| entry <= segment.end) {
                self.search_node(child, items, segment, test);
            }
        }
    }
}

/// Gives a node its box, and each of its children half of the items along its longest side.
fn divide(nodes: &mut [[Vec3; 2]], node: usize, boxes: &mut [(u32, [Vec3; 2])]) {
    let [low, high] = boxes.iter().fold([Vec3::MAX, Vec3::MIN], |all, (_, [low, high])| {
        [all[0].min(*low), all[1].max(*high)]
    });
    nodes[node] = [low, high];
    if boxes.len() <= LEAF_ITEMS {
        return;
    }
    let axis = (high - low).max_position();
    let middle = |(_, [low, high]): &(u32, [Vec3; 2])| low[axis] + high[axis];
    let half = boxes.len() / 2;
    boxes.select_nth_unstable_by(half, |a, b| middle(a).total_cmp(&middle(b)));
    let (left, right) = boxes.split_at_mut(half);
    divide(nodes, 2 * node + 1, left);
    divide(nodes, 2 * node + 2, right);
}
