//! How far the pieces of cells reach, for culling.
//!
//! A box is its least and its greatest corner. The host may replace or write a prop's mesh at any
//! time, so the box of a set of props is worked out from the mesh's own box each time it is drawn.

use std::collections::BTreeMap;

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::Content;
use crate::{
    features::{Services, instances::InstanceData, models::Models},
    frame::affine_of,
    handle::Handle,
    resources::{EMPTY_BOUNDS, UNBOUNDED},
};

pub fn union(a: [Vec3; 2], b: [Vec3; 2]) -> [Vec3; 2] {
    [a[0].min(b[0]), a[1].max(b[1])]
}

/// The range of the transforms of a set of props.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct TransformRange {
    pub mesh: Handle,
    /// For each of the transforms' four columns, a box that holds all its values.
    columns: [[[f32; 3]; 2]; 4],
    /// How far a shader of the host's is taken to move a vertex beyond the mesh.
    sway: f32,
}

/// What the size of props depends on when they are drawn.
pub(super) struct PropScale<'a> {
    /// Gives the current box of each mesh.
    pub services: &'a dyn Services,
    pub models: &'a Models,
    pub cell_size: f32,
}

impl PropScale<'_> {
    /// `None` if the mesh or model is gone.
    pub fn bounds_of(&self, shown: Handle) -> Option<[Vec3; 2]> {
        self.models.bounds_of(shown).or_else(|| self.services.mesh_bounds(shown))
    }
}

impl TransformRange {
    /// `None` if no instance has a finite transform, so that nothing of them can be seen.
    pub fn of(data: &InstanceData, sway: f32) -> Option<Self> {
        let mut columns = [EMPTY_BOUNDS; 4];
        for item in data.bytes.chunks_exact(data.shape.item_bytes()) {
            let packed: [[u32; 4]; 3] = bytemuck::pod_read_unaligned(&item[..48]);
            let transform = glam::Mat4::from(affine_of(&packed));
            if transform.is_finite() {
                for (index, range) in columns.iter_mut().enumerate() {
                    *range = union(*range, [transform.col(index).truncate(); 2]);
                }
            }
        }
        let [low, high] = columns[3];
        let columns = columns.map(|range| range.map(Into::into));
        (low.x <= high.x).then_some(Self { mesh: data.shape.mesh, columns, sway })
    }

    fn column(&self, index: usize) -> [Vec3; 2] {
        self.columns[index].map(Vec3::from)
    }

    pub fn origins(&self) -> [Vec3; 2] {
        self.column(3)
    }

    fn include(&mut self, other: &Self) {
        for index in 0..4 {
            self.columns[index] = union(self.column(index), other.column(index)).map(Into::into);
        }
        self.sway = self.sway.max(other.sway);
    }

    /// A box that holds the box `mesh` under every one of the transforms.
    fn around(&self, mesh: [Vec3; 2]) -> [Vec3; 2] {
        let [mut low, mut high] = self.origins();
        for axis in 0..3 {
            let mut range = EMPTY_BOUNDS;
            for column in self.column(axis) {
                for corner in mesh {
                    range = union(range, [column * corner[axis]; 2]);
                }
            }
            low += range[0];
            high += range[1];
        }
        [low, high]
    }

    /// The box of the props, with X and Z in cells.
    pub fn bounds(&self, scale: &PropScale<'_>, has_hosts_shader: bool) -> [Vec3; 2] {
        let mesh = scale.bounds_of(self.mesh).unwrap_or(EMPTY_BOUNDS);
        if mesh == EMPTY_BOUNDS {
            return EMPTY_BOUNDS;
        }
        let sway = if has_hosts_shader { self.sway } else { 0.0 };
        let [low, high] = self.around(mesh);
        let cell = Vec3::new(scale.cell_size, 1.0, scale.cell_size);
        let bounds = [(low - sway) / cell, (high + sway) / cell];
        let is_known = mesh != UNBOUNDED && bounds.iter().all(|corner| corner.is_finite());
        if is_known { bounds } else { UNBOUNDED }
    }
}

/// How far the pieces of any cell of a world have ever reached from that cell's corner, with X and Z in
/// cells. Drawing uses it to skip whole rectangles of cells that are out of view.
#[derive(Clone)]
pub(super) struct Extent {
    fixed: [Vec3; 2],
    /// The transforms of all props, by their mesh.
    props: BTreeMap<Handle, TransformRange>,
}

impl Default for Extent {
    fn default() -> Self {
        Self { fixed: EMPTY_BOUNDS, props: BTreeMap::new() }
    }
}

impl Extent {
    pub fn include(&mut self, content: &Content) {
        for piece in content.pieces() {
            self.fixed = union(self.fixed, piece.fixed_bounds());
            if let Some(range) = &piece.transform_range {
                self.props.entry(range.mesh).or_insert(*range).include(range);
            }
        }
    }

    /// Also forgets the meshes that have been destroyed.
    pub fn bounds(&mut self, scale: &PropScale<'_>) -> [Vec3; 2] {
        self.props.retain(|&mesh, _| scale.bounds_of(mesh).is_some());
        self.props.values().fold(self.fixed, |all, range| union(all, range.bounds(scale, true)))
    }
}

#[cfg(test)]
mod tests {
    use glam::{Affine3A, BVec3};
    use proptest::prelude::*;

    use super::*;
    use crate::{bytes::Bytes, features::instances::InstanceShape};

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn the_box_holds_every_corner_of_every_prop_and_fits_a_single_one(
            transforms in prop::collection::vec(prop::array::uniform12(-9.0..9.0_f32), 1..4),
            corners in [[-5.0..5.0_f32, -5.0..5.0, -5.0..5.0], [-5.0..5.0, -5.0..5.0, -5.0..5.0]],
        ) {
            let mesh = union([corners[0].into(); 2], [corners[1].into(); 2]);
            let items: Vec<f32> =
                transforms.iter().flat_map(|each| each.iter().copied().chain([1.0; 4])).collect();
            let shape =
                InstanceShape { mesh: Handle::NULL, count: transforms.len() as u32, value_count: 1 };
            let data = InstanceData { shape, bytes: Bytes::of(&items).unwrap() };
            let range = TransformRange::of(&data, 0.0).unwrap();
            let [low, high] = range.around(mesh);
            let mut exact = EMPTY_BOUNDS;
            for transform in &transforms {
                for bits in 0..8 {
                    let is_high = BVec3::new(bits & 1 != 0, bits & 2 != 0, bits & 4 != 0);
                    let corner = Vec3::select(is_high, mesh[1], mesh[0]);
                    let placed = Affine3A::from_cols_array(transform).transform_point3(corner);
                    exact = union(exact, [placed; 2]);
                }
            }
            let slack = [exact[0] - low, high - exact[1]];
            prop_assert!(slack.iter().all(|slack| slack.min_element() > -1e-3));
            prop_assert!(transforms.len() > 1 || slack.iter().all(|slack| slack.max_element() < 1e-3));
        }
    }
}
