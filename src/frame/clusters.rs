//! Culls instances that stay on the GPU, at a cost that follows how many are in view.
//!
//! A tree of boxes groups the instances by where they are. It marks those in view by their numbers, so that
//! they are still drawn in the host's order.

use std::ops::Range;

use glam::{Vec3, Vec3A};

use super::{
    Frustum, Vec4Bits, affine_of,
    detail::scale_of,
    frustum::{FourBoxes, WideFrustum},
};
use crate::{error::Result, fallible::zeroed, resources::CenteredBox};

/// The most instances in a leaf of the tree.
const LEAF: usize = 32;
/// Up to so many instances need no tree.
pub const FEW_INSTANCES: u32 = u64::BITS;
/// A tree that writes have made useless is built again once they are few, but not sooner than this many frames
/// after the last time.
const FRAMES_BETWEEN_BUILDS: u64 = 256;

/// A bit for each instance.
#[derive(Default)]
pub struct Marks(Vec<u64>);

impl Marks {
    fn reset(&mut self, count: u32) -> Result<()> {
        let words = count.div_ceil(64) as usize;
        self.0.clear();
        self.0.try_reserve(words)?;
        self.0.resize(words, 0);
        Ok(())
    }

    /// Returns whether the mark is new.
    #[inline(always)]
    fn set(&mut self, index: u32) -> bool {
        let word = &mut self.0[index as usize / 64];
        let bit = 1 << (index % 64);
        std::mem::replace(word, *word | bit) & bit == 0
    }

    #[inline(always)]
    fn has(&self, index: u32) -> bool {
        self.0[index as usize / 64] >> (index % 64) & 1 != 0
    }

    /// The first index of `range` that is marked, or with `is_marked` false, that is not. Otherwise its end.
    #[inline(always)]
    fn find(&self, Range { mut start, end }: Range<u32>, is_marked: bool) -> u32 {
        while start < end {
            let word = self.0[start as usize / 64];
            let rest = if is_marked { word } else { !word } >> (start % 64);
            if rest != 0 {
                return end.min(start + rest.trailing_zeros());
            }
            start = (start + 1).next_multiple_of(64);
        }
        end
    }

    /// The stretches of marked instances within `range`.
    pub fn stretches(
        &self,
        Range { mut start, end }: Range<u32>,
    ) -> impl Iterator<Item = Range<u32>> {
        std::iter::from_fn(move || {
            let first = self.find(start..end, true);
            start = self.find(first..end, false);
            (first < end).then_some(first..start)
        })
    }
}

/// The extent of some instances. It does not depend on the mesh, so an edit of the mesh changes no node.
#[derive(Clone, Copy)]
struct Node {
    origins: CenteredBox,
    /// How far an instance reaches from its origin on each axis, for a mesh that reaches 1 from its own.
    spread: Vec3A,
}

/// A node of the tree, with its members.
pub struct Branch {
    node: usize,
    members: Range<usize>,
}

impl Branch {
    pub fn count(&self) -> usize {
        self.members.len()
    }

    /// `None` for a leaf.
    pub fn halves(&self) -> Option<[Self; 2]> {
        let halves = children(self.node, self.members.clone());
        (self.count() > LEAF).then(|| halves.map(|(node, members)| Self { node, members }))
    }
}

/// A copy of a visual's instances, with their tree.
pub struct Clusters {
    items: Vec<Vec4Bits>,
    count: u32,
    size: usize,
    /// Each instance's origin and number, in the order of the leaves.
    members: Vec<(Vec3, u32)>,
    /// Node N has half of its members in node 2N + 1 and the rest in 2N + 2. Empty while there is no tree.
    nodes: Vec<Node>,
    /// For each node, the least and the greatest scale of its instances.
    scales: Vec<[f32; 2]>,
    /// While there is a tree, this is true if any instance is mirrored.
    may_mirror: bool,
    /// The instances that were written since the tree was built, which are tested one by one.
    moved: Marks,
    moved_count: u32,
    /// The frame of the last build, the last frame that drew them, and how many were written since.
    built_at: Option<u64>,
    drawn_at: u64,
    recent_writes: usize,
}

impl Clusters {
    pub fn new(bytes: &[u8], size: usize) -> Result<Self> {
        let mut items: Vec<Vec4Bits> = zeroed(bytes.len() as u64 / 16)?;
        bytemuck::cast_slice_mut(&mut items).copy_from_slice(bytes);
        Ok(Self {
            count: (items.len() / size) as u32,
            items,
            size,
            members: Vec::new(),
            nodes: Vec::new(),
            scales: Vec::new(),
            may_mirror: false,
            moved: Marks::default(),
            moved_count: 0,
            built_at: None,
            drawn_at: 0,
            recent_writes: 0,
        })
    }

    #[inline(always)]
    pub fn count(&self) -> u32 {
        self.count
    }

    /// The size of one instance, in vec4.
    #[inline(always)]
    pub fn size(&self) -> u32 {
        self.size as u32
    }

    #[inline(always)]
    pub fn items(&self, instances: Range<u32>) -> &[Vec4Bits] {
        &self.items[instances.start as usize * self.size..instances.end as usize * self.size]
    }

    /// Overwrites the instances from number `first` on. The bytes must be whole instances that exist.
    pub fn write(&mut self, first: u32, bytes: &[u8]) {
        let items: &mut [u8] =
            bytemuck::cast_slice_mut(&mut self.items[first as usize * self.size..]);
        items[..bytes.len()].copy_from_slice(bytes);
        let count = bytes.len() / 16 / self.size;
        self.recent_writes = self.recent_writes.saturating_add(count);
        if self.nodes.is_empty() {
            return;
        }
        for index in first..first + count as u32 {
            self.moved_count += u32::from(self.moved.set(index));
            self.may_mirror = self.may_mirror || mirrors(self.items(index..index + 1));
        }
        // Each moved instance is tested by itself, so with this many the tree saves little. Without a tree the
        // set is drawn whole.
        if self.moved_count > self.count() / 4 {
            self.nodes.clear();
        }
    }

    /// Builds the tree if it is due. With no memory for that, there is none.
    #[inline(always)]
    pub fn prepare(&mut self, frame: u64) {
        if self.count <= FEW_INSTANCES || self.drawn_at == frame {
            return;
        }
        self.drawn_at = frame;
        let is_calm = std::mem::take(&mut self.recent_writes) <= self.count() as usize / 64;
        let is_due =
            self.built_at.is_none_or(|last| is_calm && frame >= last + FRAMES_BETWEEN_BUILDS);
        if self.nodes.is_empty() && is_due {
            self.built_at = Some(frame);
            _ = self.build();
        }
    }

    fn build(&mut self) -> Result<()> {
        let count = self.count();
        self.moved.reset(count)?;
        self.moved_count = 0;
        self.members.clear();
        self.members.try_reserve_exact(count as usize)?;
        let origins =
            self.items.chunks_exact(self.size).map(|item| affine_of(item).translation.into());
        self.members.extend(origins.zip(0..count));
        let node_count = (count as usize).div_ceil(LEAF).next_power_of_two() * 2;
        self.scales.clear();
        self.scales.try_reserve_exact(node_count)?;
        self.scales.resize(node_count, [0.0; 2]);
        self.may_mirror = self.items.chunks_exact(self.size).any(mirrors);
        self.nodes.try_reserve_exact(node_count)?;
        let empty = Node { origins: CenteredBox::ORIGIN, spread: Vec3A::ZERO };
        self.nodes.resize(node_count, empty);
        self.split(0, 0..count as usize);
        Ok(())
    }

    fn split(&mut self, node: usize, members: Range<usize>) {
        let own = &mut self.members[members.clone()];
        // A NaN fails both comparisons. Such an instance draws nothing, wherever it is put.
        let [low, high] = own.iter().fold([Vec3::MAX, Vec3::MIN], |[low, high], &(origin, _)| {
            [
                Vec3::select(origin.cmplt(low), origin, low),
                Vec3::select(origin.cmpgt(high), origin, high),
            ]
        });
        let widest = |a: [f32; 2], b: [f32; 2]| [a[0].min(b[0]), a[1].max(b[1])];
        let spread = if own.len() <= LEAF {
            let scales = own.iter().map(|&(_, index)| {
                [scale_of(&affine_of(&self.items[index as usize * self.size..])); 2]
            });
            self.scales[node] = scales.fold([f32::MAX, 0.0], widest);
            let spread_of = |&(_, index): &(Vec3, u32)| {
                affine_of(&self.items[index as usize * self.size..]).matrix3.abs() * Vec3A::ONE
            };
            own.iter()
                .map(spread_of)
                .fold(Vec3A::ZERO, |most, each| Vec3A::select(each.cmpgt(most), each, most))
        } else {
            let axis = (high - low).max_position();
            own.select_nth_unstable_by(own.len() / 2, |a, b| a.0[axis].total_cmp(&b.0[axis]));
            for (child, half) in children(node, members) {
                self.split(child, half);
            }
            self.scales[node] = widest(self.scales[2 * node + 1], self.scales[2 * node + 2]);
            self.nodes[2 * node + 1].spread.max(self.nodes[2 * node + 2].spread)
        };
        self.nodes[node] = Node { origins: CenteredBox::around([low, high]).grown(0.0), spread };
    }

    #[inline(always)]
    fn is_visible(&self, index: u32, frustum: &Frustum, mesh: CenteredBox) -> bool {
        !frustum.excludes(mesh.transformed(&affine_of(&self.items[index as usize * self.size..])))
    }

    /// Appends those of at most [`FEW_INSTANCES`] that may be in view to `picked`, and returns how many they are.
    #[inline(always)]
    pub fn pick_visible(
        &self,
        instances: Range<u32>,
        frustum: &WideFrustum,
        mesh: CenteredBox,
        picked: &mut Vec<Vec4Bits>,
    ) -> Result<u32> {
        let items = self.items(instances.clone());
        let visible = frustum.touched(boxes_of(items, self.size, mesh), instances.len() as u32);
        pick(items, self.size, visible, picked)
    }

    /// Marks the instances that may be in view, and returns true. If it returns false, all are to be drawn.
    pub fn mark_visible(
        &self,
        frustum: &Frustum,
        mesh: CenteredBox,
        marks: &mut Marks,
    ) -> Result<bool> {
        if self.nodes.is_empty() || frustum.contains(self.bounds_of(0, mesh)) {
            return Ok(false);
        }
        marks.reset(self.count())?;
        self.mark_below(0, 0..self.members.len(), frustum, mesh, marks);
        if self.moved_count > 0 {
            for index in self.moved.stretches(0..self.count()).flatten() {
                if self.is_visible(index, frustum, mesh) {
                    marks.set(index);
                }
            }
        }
        Ok(true)
    }

    /// `None` while there is no tree.
    pub fn root(&self) -> Option<Branch> {
        (!self.nodes.is_empty()).then_some(Branch { node: 0, members: 0..self.members.len() })
    }

    /// Whether there is a tree, and it knows that no instance is mirrored.
    pub fn is_unmirrored(&self) -> bool {
        !self.nodes.is_empty() && !self.may_mirror
    }

    /// The box around a branch's instances of a mesh.
    pub fn box_of(&self, branch: &Branch, mesh: CenteredBox) -> CenteredBox {
        self.bounds_of(branch.node, mesh)
    }

    /// The box around the origins of a branch's instances, and their least and greatest scale.
    pub fn placing_of(&self, branch: &Branch) -> (CenteredBox, [f32; 2]) {
        (self.nodes[branch.node].origins, self.scales[branch.node])
    }

    /// The instances of a branch that are still where the tree has them.
    pub fn unmoved_in(&self, branch: &Branch) -> impl Iterator<Item = u32> {
        let members = self.members[branch.members.clone()].iter().map(|member| member.1);
        members.filter(|&index| self.moved_count == 0 || !self.moved.has(index))
    }

    /// The instances that have been written since the tree was built.
    pub fn moved(&self) -> impl Iterator<Item = u32> {
        self.moved.stretches(0..if self.moved_count == 0 { 0 } else { self.count }).flatten()
    }

    fn bounds_of(&self, node: usize, mesh: CenteredBox) -> CenteredBox {
        let Node { origins, spread } = self.nodes[node];
        CenteredBox { half: origins.half + spread * mesh.farthest().max_element(), ..origins }
    }

    fn mark_below(
        &self,
        node: usize,
        members: Range<usize>,
        frustum: &Frustum,
        mesh: CenteredBox,
        marks: &mut Marks,
    ) {
        let bounds = self.bounds_of(node, mesh);
        if frustum.excludes(bounds) {
            return;
        }
        let is_inside = frustum.contains(bounds);
        if is_inside || members.len() <= LEAF {
            for &(_, index) in &self.members[members] {
                if is_inside || self.is_visible(index, frustum, mesh) {
                    marks.set(index);
                }
            }
            return;
        }
        for (child, half) in children(node, members) {
            self.mark_below(child, half, frustum, mesh, marks);
        }
    }
}

/// The boxes of instances of `size` vec4 each. The last is repeated to make up four.
#[inline(always)]
pub fn boxes_of(
    items: &[Vec4Bits],
    size: usize,
    mesh: CenteredBox,
) -> impl Iterator<Item = FourBoxes> {
    items.chunks(4 * size).map(move |four| {
        let placed = |index: usize| {
            mesh.transformed(&affine_of(&four[(index * size).min(four.len() - size)..]))
        };
        FourBoxes::new([placed(0), placed(1), placed(2), placed(3)])
    })
}

/// Appends the instances whose bits are set in `chosen` to `picked`, and returns how many they are.
#[inline(always)]
pub fn pick(
    items: &[Vec4Bits],
    size: usize,
    mut chosen: u64,
    picked: &mut Vec<Vec4Bits>,
) -> Result<u32> {
    picked.try_reserve(items.len())?;
    let mut count = 0;
    while chosen != 0 {
        let item = &items[chosen.trailing_zeros() as usize * size..][..size];
        // Most instances have one value, and a copy of known length needs no call.
        match item {
            [_, _, _, _] => picked.extend_from_slice(&item[..4]),
            _ => picked.extend_from_slice(item),
        }
        chosen &= chosen - 1;
        count += 1;
    }
    Ok(count)
}

fn mirrors(instance: &[Vec4Bits]) -> bool {
    affine_of(instance).matrix3.determinant() < 0.0
}

fn children(node: usize, members: Range<usize>) -> [(usize, Range<usize>); 2] {
    let middle = members.start + members.len() / 2;
    [(2 * node + 1, members.start..middle), (2 * node + 2, middle..members.end)]
}

#[cfg(test)]
mod tests {
    use glam::{Mat4, camera::rh::proj::opengl};

    use super::*;

    fn random_instances(random: &mut fastrand::Rng, count: u32) -> Vec<u8> {
        let number = |at: u32| (random.f32() * 2.0 - 1.0) * if at % 16 < 9 { 2.0 } else { 100.0 };
        (0..count * 16).map(number).flat_map(f32::to_ne_bytes).collect()
    }

    #[test]
    fn the_tree_marks_every_instance_in_view_and_few_others_whatever_is_written() {
        let mut random = fastrand::Rng::with_seed(5);
        let mesh = CenteredBox::around([Vec3::new(-1.0, 0.0, 2.0), Vec3::new(1.0, 3.0, 2.5)]);
        let mut marks = Marks::default();
        for count in [100, 1000, 4097] {
            let mut clusters = Clusters::new(&random_instances(&mut random, count), 4).unwrap();
            let mut culled_frames = 0;
            for frame in (1..40).map(|step| step * 100) {
                clusters.prepare(frame);
                let camera =
                    opengl::perspective(1.0, 1.0, 1.0, 90.0) * Mat4::from_rotation_y(frame as f32);
                let frustum = Frustum::new(&camera).unwrap();
                if clusters.mark_visible(&frustum, mesh, &mut marks).unwrap() {
                    culled_frames += 1;
                    let marked: Vec<u32> = marks.stretches(0..count).flatten().collect();
                    let visible: Vec<u32> =
                        (0..count).filter(|&at| clusters.is_visible(at, &frustum, mesh)).collect();
                    assert!(visible.iter().all(|index| marked.binary_search(index).is_ok()));
                    assert!(marked.len() <= visible.len() + count as usize / 50);
                }
                let length = if frame % 1000 == 0 { count / 2 } else { count / 100 };
                clusters
                    .write(random.u32(..count - length), &random_instances(&mut random, length));
            }
            assert!(
                (30..39).contains(&culled_frames),
                "{culled_frames} frames of {count} instances"
            );
        }
    }
}
