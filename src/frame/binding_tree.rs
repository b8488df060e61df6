//! The uniforms and textures of a state beyond those that its settings list.
//!
//! A state inherits all that was set before it. Copying a short list for each new state is the quickest
//! way to do that, but a long one would make a frame cost the square of its size. So the rest are in a
//! tree that is never changed: setting a name copies only the path to it, and states share all else.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::{
    Recording, Value, Vec4Bits,
    bindings::{Binding, BindingKind},
};
use crate::{error::Result, handle::Handle};

/// Each level of the tree branches on this many bits of the name, from the lowest.
const DIGIT_BITS: u32 = 2;
/// The most nodes that setting one name adds.
pub const MAX_PATH: usize = (u64::BITS / DIGIT_BITS) as usize + 1;

/// A node's index in its recording plus one, so that the default is the empty tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tree(u32);

impl Tree {
    pub const EMPTY: Self = Self(0);
}

#[derive(Clone, Copy)]
enum Content {
    Leaf(Binding, Vec4Bits),
    Branch([Tree; 1 << DIGIT_BITS]),
}

#[derive(Clone, Copy)]
pub struct Node {
    content: Content,
    /// The sum of the hashes of its leaves.
    hash: u64,
}

fn digit(name: Handle, depth: u32) -> usize {
    (name.0 >> (depth * DIGIT_BITS)) as usize % (1 << DIGIT_BITS)
}

impl Recording {
    fn content(&self, tree: Tree) -> Option<&Content> {
        Some(&self.nodes[(tree.0 as usize).checked_sub(1)?].content)
    }

    /// Equal for trees with the same names and values.
    pub(super) fn hash_of(&self, tree: Tree) -> u64 {
        (tree.0 as usize).checked_sub(1).map_or(0, |index| self.nodes[index].hash)
    }

    fn add_node(&mut self, content: Content) -> Tree {
        let hash = match &content {
            Content::Leaf(binding, bits) => {
                FxBuildHasher.hash_one((binding.name, self.value(binding.kind, bits)))
            }
            Content::Branch(children) => {
                children.iter().fold(0, |sum: u64, &child| sum.wrapping_add(self.hash_of(child)))
            }
        };
        self.nodes.push(Node { content, hash });
        Tree(self.nodes.len() as u32)
    }

    pub(super) fn find_in(&self, mut tree: Tree, name: Handle) -> Option<(BindingKind, &Vec4Bits)> {
        let mut depth = 0;
        loop {
            match self.content(tree)? {
                Content::Leaf(binding, bits) => {
                    return (binding.name == name).then_some((binding.kind, bits));
                }
                Content::Branch(children) => tree = children[digit(name, depth)],
            }
            depth += 1;
        }
    }

    /// A tree like this one, in which `name` has this value or none.
    pub(super) fn set_in(
        &mut self,
        tree: Tree,
        name: Handle,
        value: Option<(BindingKind, Vec4Bits)>,
    ) -> Tree {
        self.set_below(tree, name, value, 0)
    }

    fn set_below(
        &mut self,
        tree: Tree,
        name: Handle,
        value: Option<(BindingKind, Vec4Bits)>,
        depth: u32,
    ) -> Tree {
        let mut children = [Tree::EMPTY; 1 << DIGIT_BITS];
        match self.content(tree) {
            Some(Content::Branch(old)) => children = *old,
            Some(Content::Leaf(other, _)) if other.name != name => {
                children[digit(other.name, depth)] = tree
            }
            _ => {
                return value.map_or(Tree::EMPTY, |(kind, bits)| {
                    self.add_node(Content::Leaf(Binding { name, kind }, bits))
                });
            }
        }
        let child = &mut children[digit(name, depth)];
        *child = self.set_below(*child, name, value, depth + 1);
        self.add_node(Content::Branch(children))
    }

    /// All the tree's bindings. This allocates, unless the tree is empty.
    pub(super) fn leaves(&self, tree: Tree) -> impl Iterator<Item = (Binding, &Vec4Bits)> {
        let mut unvisited = if tree == Tree::EMPTY { Vec::new() } else { vec![tree] };
        std::iter::from_fn(move || {
            loop {
                match self.content(unvisited.pop()?) {
                    Some(Content::Leaf(binding, bits)) => return Some((*binding, bits)),
                    Some(Content::Branch(children)) => unvisited.extend(children),
                    None => {}
                }
            }
        })
    }

    /// Visits the leaves whose nodes do not have `stamp` yet, and stamps them. `stamps` has an item for each
    /// node. In this way, states that share most of a tree cost only what they have added to it.
    pub(super) fn visit_new_leaves(
        &self,
        tree: Tree,
        stamps: &mut [usize],
        stamp: usize,
        visit: &mut impl FnMut(Handle, Value<&[u32]>) -> Result<()>,
    ) -> Result<()> {
        let Some(content) = self.content(tree) else { return Ok(()) };
        if std::mem::replace(&mut stamps[tree.0 as usize - 1], stamp) == stamp {
            return Ok(());
        }
        match content {
            Content::Leaf(binding, bits) => visit(binding.name, self.value(binding.kind, bits)),
            Content::Branch(children) => children
                .iter()
                .try_for_each(|&child| self.visit_new_leaves(child, stamps, stamp, visit)),
        }
    }

    /// Whether two trees have the same bindings. It may return false for equal trees, if names were removed
    /// from one.
    pub(super) fn same_trees(&self, a: Tree, b: Tree) -> bool {
        a == b
            || match (self.content(a), self.content(b)) {
                (Some(Content::Leaf(binding, a)), Some(Content::Leaf(other, b))) => {
                    binding == other && self.value(binding.kind, a) == self.value(other.kind, b)
                }
                (Some(Content::Branch(a)), Some(Content::Branch(b))) => {
                    a.iter().zip(b).all(|(&a, &b)| self.same_trees(a, b))
                }
                _ => false,
            }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use crate::{
        frame::{Job, Recorder, Recording, Target, Value},
        handle::{Handle, Kind},
        shader::UniformType,
    };

    #[test]
    fn each_job_has_what_was_set_for_it_however_many_names_there_are() {
        let name = |index: usize| Handle::new(Kind::Uniform, 1, 0, index);
        for seed in 0..20 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut recorder = Recorder::new(Handle::NULL);
            recorder.new_target(Target::labelled("")).unwrap();
            let mut set = BTreeMap::new();
            let mut stack = Vec::new();
            let mut expected = Vec::new();
            for key in 0..2000 {
                let name = name(random.usize(..150));
                match random.u8(..10) {
                    0 => {
                        recorder.push().unwrap();
                        stack.push(set.clone());
                    }
                    1 if !stack.is_empty() => {
                        recorder.pop().unwrap();
                        set = stack.pop().unwrap();
                    }
                    2 => {
                        recorder.bind(name, None).unwrap();
                        set.remove(&name);
                    }
                    3..=5 => {
                        let transform = glam::Mat4::IDENTITY;
                        let job = Job {
                            visual: name,
                            transform,
                            value: None,
                            more_values: &[],
                            key,
                            extra: 0,
                        };
                        recorder.add_job(job).unwrap();
                        expected.push(set.clone());
                    }
                    _ => {
                        let words = vec![random.u32(..2); 4 * random.usize(1..3)];
                        let value = Value::Uniform(UniformType::Vec4, bytemuck::cast_slice(&words));
                        if !recorder.try_bind(name, value) {
                            recorder.bind(name, Some(value)).unwrap();
                        }
                        set.insert(name, words);
                    }
                }
            }
            let recording = recorder.take(Recording::default());
            assert!(!recording.nodes.is_empty() && recording.runs.len() == expected.len());
            for (run, set) in recording.runs.iter().zip(&expected) {
                assert_eq!(recording.bindings(run.state).count(), set.len());
                for (name, words) in set {
                    let value = Value::Uniform(UniformType::Vec4, &words[..]);
                    assert_eq!(recording.binding(run.state, *name), Some(value));
                }
            }
        }
    }
}
