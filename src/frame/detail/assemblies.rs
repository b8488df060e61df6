//! The level of detail of an assembly's parts. Each part has its own, so one assembly may be a whole town.

use std::ops::Range;

use glam::Affine3A;

use super::{Chooser, Gauge, Sphere, Thresholds};
use crate::{
    abi::MAX_JOB_VALUES,
    error::Result,
    frame::{
        Assembly, AssemblyDetail, Clusters, Frustum, PlacedPart, Vec4Bits, affine_of,
        assemblies::skinned, bound::Bound, numbering::index_bits, output::Output, pack_transform,
    },
    handle::Handle,
    resources::CenteredBox,
};

/// Instances of a set, at each of which one part is drawn.
pub struct Copies {
    pub set: Handle,
    /// Where the instances' numbers are in `Assemblies::copy_numbers`.
    pub numbers: Range<usize>,
}

/// Measures one assembly wherever a job places it.
pub struct Gauged {
    pub gauge: Gauge,
    pub whole: AssemblyDetail,
}

impl Gauged {
    fn is_shown(&self, detail: &AssemblyDetail, placement: &Affine3A) -> bool {
        let size = self.gauge.size(detail.sphere.transformed(placement));
        Thresholds { forms: &[], shown: detail.shown }.level(size).is_some()
    }

    /// Whether the assembly is large enough there to be drawn.
    #[inline(never)]
    pub fn shows(&self, placement: &Affine3A) -> bool {
        self.is_shown(&self.whole, placement)
    }

    /// A part's level of detail, or `None` if it is not drawn at its size on screen. `placement` is the
    /// assembly's, and `transform` the part's.
    #[inline(never)]
    pub fn level_of(
        &self,
        (assembly, index): (&dyn Assembly, u32),
        part: &PlacedPart<'_>,
        [placement, transform]: [&Affine3A; 2],
    ) -> Option<u8> {
        match (assembly.detail_of_part(index), part.geometry.bounds) {
            (Some(detail), _) => self.is_shown(&detail, placement).then_some(0),
            (None, Some(bounds)) if part.geometry.detail().is_some() => {
                let sphere = Sphere::around(skinned(bounds, part.joints)).transformed(transform);
                Thresholds::of(part.geometry).level(self.gauge.size(sphere))
            }
            _ => Some(0),
        }
    }

    /// Chooses a rigid part's level at each instance of a set. `culling` has how far the shader moves vertices.
    pub fn chooser<'a>(
        &self,
        (assembly, index): (&dyn Assembly, u32),
        part: &PlacedPart<'a>,
        (clusters, wanted): (&'a Clusters, Range<u32>),
        placement: Affine3A,
        culling: Option<(&'a Frustum, f32)>,
    ) -> Chooser<'a> {
        let bounds = part.geometry.bounds.unwrap_or(CenteredBox::ORIGIN);
        let (sphere, mut thresholds) = match assembly.detail_of_part(index) {
            Some(AssemblyDetail { sphere, shown }) => (sphere, Thresholds { forms: &[], shown }),
            None => {
                (Sphere::around(bounds).transformed(&part.matrix), Thresholds::of(part.geometry))
            }
        };
        // The part is about this large when the whole is at its least.
        let least = self.whole.shown[0] * sphere.radius / self.whole.sphere.radius;
        thresholds.shown[0] = thresholds.shown[0].max(least);
        let reached = |reach: f32| bounds.grown(reach).transformed(&part.matrix).grown(0.0);
        Chooser {
            clusters,
            wanted,
            gauge: self.gauge.inside(placement),
            sphere,
            thresholds,
            culling: culling.map(|(frustum, reach)| (frustum, reached(reach))),
        }
    }
}

impl Output {
    /// Appends these instances of a set to `picked`, each with its transform between `outer` and `inner`.
    /// `gl_InstanceID` counts from number `first`.
    #[inline(never)]
    pub fn pick_copies(
        &mut self,
        (clusters, numbers, first): (&Clusters, &[u32], u32),
        [outer, inner]: [Affine3A; 2],
        bound: &Bound,
    ) -> Result<()> {
        let size = bound.instance_size as usize;
        self.picked.try_reserve(numbers.len() * size)?;
        let mut instance = [Vec4Bits::default(); 5 + MAX_JOB_VALUES as usize];
        for &index in numbers {
            let item = clusters.items(index..index + 1);
            pack_transform((outer * affine_of(item) * inner).into(), &mut instance);
            instance[3..item.len()].copy_from_slice(&item[3..]);
            if let Some(at) = bound.inputs.index_at {
                instance[at as usize] = index_bits(index - first);
            }
            self.picked.extend_from_slice(&instance[..size]);
        }
        Ok(())
    }
}
