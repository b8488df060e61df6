//! Sorts the instances of a set by their level of detail.
//!
//! It goes down the set's tree only where the instances of a node may differ. A node whose instances are all of one
//! level is taken whole, and one whose instances are all too small is left at no cost.

use std::ops::Range;

use super::{Gauge, Sphere, TOO_LARGE, Thresholds};
use crate::{
    error::Result,
    fallible::try_push,
    frame::{Clusters, Frustum, affine_of, clusters::Branch},
    resources::CenteredBox,
};

/// For each level of detail, the numbers of the instances that are drawn at it. It keeps its tables between frames.
#[derive(Default)]
pub struct Choice {
    by_level: [Vec<u32>; TOO_LARGE as usize],
    /// How many instances were looked at one by one.
    pub measured: u64,
}

impl Choice {
    /// Each level that has any instances, from fine to coarse, with their numbers.
    pub fn groups(&self) -> impl Iterator<Item = (u8, &[u32])> {
        (0..)
            .zip(&self.by_level)
            .map(|(level, all)| (level, &all[..]))
            .filter(|each| !each.1.is_empty())
    }

    pub fn count(&self) -> u32 {
        self.by_level.iter().map(Vec::len).sum::<usize>() as u32
    }
}

/// Chooses the level of detail of each wanted instance of a set. The sphere and the box are in an instance's own
/// space; the gauge and the frustum are in the set's.
pub struct Chooser<'a> {
    pub clusters: &'a Clusters,
    pub wanted: Range<u32>,
    pub gauge: Gauge,
    pub sphere: Sphere,
    pub thresholds: Thresholds<'a>,
    pub culling: Option<(&'a Frustum, CenteredBox)>,
}

impl Chooser<'_> {
    /// The step that all of a branch's instances are at, if that is sure.
    fn common_step(&self, branch: &Branch) -> Option<u8> {
        let (origins, scales) = self.clusters.placing_of(branch);
        let centers = origins.grown(scales[1] * self.sphere.center.abs().element_sum());
        let sizes = self.gauge.sizes(centers, scales.map(|scale| scale * self.sphere.radius));
        let [coarsest, finest] = sizes.map(|size| self.thresholds.step(size));
        (coarsest == finest).then_some(finest)
    }

    /// The level of all the instances, if the tree's root tells that they have one and are in view.
    pub fn common_level(&self) -> Option<u8> {
        let root = self.clusters.root().filter(|_| self.clusters.moved().next().is_none())?;
        let is_inside = self
            .culling
            .is_none_or(|(frustum, mesh)| frustum.contains(self.clusters.box_of(&root, mesh)));
        self.common_step(&root).filter(|&step| is_inside && step < TOO_LARGE)
    }

    pub fn choose(&self, choice: &mut Choice) -> Result<()> {
        choice.by_level.iter_mut().for_each(Vec::clear);
        choice.measured = 0;
        let Some(root) = self.clusters.root() else {
            return self.wanted.clone().try_for_each(|index| self.measure(index, true, choice));
        };
        self.visit(root, self.culling.is_some(), choice)?;
        let mut moved = self.clusters.moved().filter(|index| self.wanted.contains(index));
        moved.try_for_each(|index| self.measure(index, true, choice))
    }

    fn visit(&self, branch: Branch, mut may_be_outside: bool, choice: &mut Choice) -> Result<()> {
        if may_be_outside && let Some((frustum, mesh)) = self.culling {
            let bounds = self.clusters.box_of(&branch, mesh);
            if frustum.excludes(bounds) {
                return Ok(());
            }
            may_be_outside = !frustum.contains(bounds);
        }
        let members = self.clusters.unmoved_in(&branch);
        let mut members = members.filter(|index| self.wanted.contains(index));
        match (self.common_step(&branch), branch.halves()) {
            (Some(TOO_LARGE..), _) => Ok(()),
            // A leaf at the edge of the view is taken whole too, since its instances are mostly far away.
            (Some(level), halves) if !may_be_outside || halves.is_none() => {
                let chosen = &mut choice.by_level[usize::from(level)];
                chosen.try_reserve(branch.count())?;
                chosen.extend(members);
                Ok(())
            }
            (_, Some(halves)) => {
                halves.into_iter().try_for_each(|half| self.visit(half, may_be_outside, choice))
            }
            (_, None) => members.try_for_each(|index| self.measure(index, may_be_outside, choice)),
        }
    }

    #[inline(always)]
    fn measure(&self, index: u32, may_be_outside: bool, choice: &mut Choice) -> Result<()> {
        choice.measured += 1;
        let transform = affine_of(self.clusters.items(index..index + 1));
        if may_be_outside
            && let Some((frustum, mesh)) = self.culling
            && frustum.excludes(mesh.transformed(&transform))
        {
            return Ok(());
        }
        match self.thresholds.level(self.gauge.size(self.sphere.transformed(&transform))) {
            Some(level) => try_push(&mut choice.by_level[usize::from(level)], index),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::{Affine3A, Mat4, Vec3, camera::rh::proj::opengl};

    use super::*;
    use crate::resources::CoarseForm;

    fn random_instances(random: &mut fastrand::Rng, count: u32) -> Vec<u8> {
        let number = |at: u32| match at % 16 {
            0 | 4 | 8 => 1.0 + 0.2 * random.f32(),
            9 | 11 => 600.0 * random.f32() - 300.0,
            _ => 0.1 * random.f32(),
        };
        (0..count * 16).map(number).flat_map(f32::to_ne_bytes).collect()
    }

    #[test]
    fn the_tree_gives_each_instance_in_view_the_level_that_it_has_alone_whatever_is_written() {
        let mut random = fastrand::Rng::with_seed(9);
        let mesh = CenteredBox::around([Vec3::new(-1.0, 0.0, 2.0), Vec3::new(1.0, 3.0, 2.5)]);
        let forms = [90.0, 30.0].map(|size| CoarseForm { size, index_count: 3 });
        let count = 8000;
        let mut clusters = Clusters::new(&random_instances(&mut random, count), 4).unwrap();
        let mut choice = Choice::default();
        for frame in 1..20 {
            clusters.prepare(frame);
            let camera =
                opengl::perspective(1.5, 1.0, 1.0, 900.0) * Mat4::from_rotation_y(frame as f32);
            let placement = Affine3A::from_scale(Vec3::new(1.0, 2.0, 0.5 + random.f32()));
            let frustum = Frustum::new(&(camera * placement)).unwrap();
            let chooser = Chooser {
                clusters: &clusters,
                wanted: random.u32(..100)..count - random.u32(..100),
                gauge: Gauge::new(camera, (500, 500)).inside(placement),
                sphere: Sphere::around(mesh),
                thresholds: Thresholds { forms: &forms, shown: [12.0, 300.0] },
                culling: Some((&frustum, mesh)),
            };
            chooser.choose(&mut choice).unwrap();
            let mut chosen = vec![None; count as usize];
            for (level, numbers) in choice.groups() {
                assert!(numbers.iter().all(|&at| chosen[at as usize].replace(level).is_none()));
            }
            for (index, level) in (0..).zip(chosen) {
                let transform = affine_of(clusters.items(index..index + 1));
                let size = chooser.gauge.size(chooser.sphere.transformed(&transform));
                let own =
                    chooser.thresholds.level(size).filter(|_| chooser.wanted.contains(&index));
                let is_outside = frustum.excludes(mesh.transformed(&transform));
                assert!(level == own || (is_outside && level.is_none()), "{index} in {frame}");
            }
            assert_eq!(choice.groups().count(), 3);
            assert!(choice.measured < u64::from(count) / 3);
            clusters.write(random.u32(..count - 20), &random_instances(&mut random, 20));
        }
    }
}
