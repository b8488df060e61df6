//! A segment against a set of instances whose data never changes.

use glam::{Affine3A, Vec3};

use super::InstanceData;
use crate::{
    error::Result,
    frame::affine_of,
    rays::{BoxTree, Contact, Segment, Triangles},
    resources::CenteredBox,
};

pub struct KeptInstances {
    pub data: InstanceData,
    /// The mesh's box, and the tree of the instances' boxes that was built from it. The first ray builds the
    /// tree, and so does the first after the mesh's box has changed.
    tree: Option<([Vec3; 2], BoxTree)>,
}

pub struct InstanceHit {
    pub contact: Contact,
    pub instance: u32,
    pub triangle: u32,
}

fn transform_of(data: &InstanceData, index: usize) -> Affine3A {
    let item = &data.bytes[index * data.shape.item_bytes()..];
    affine_of(&bytemuck::pod_read_unaligned::<[[u32; 4]; 3]>(&item[..48]))
}

impl KeptInstances {
    pub fn new(data: InstanceData) -> Self {
        Self { data, tree: None }
    }

    /// `triangles` and `bounds` are those that the mesh or the model has now.
    pub fn cast(
        &mut self,
        mut segment: Segment,
        triangles: &Triangles,
        bounds: [Vec3; 2],
    ) -> Result<Option<InstanceHit>> {
        let data = &self.data;
        let tree = match &mut self.tree {
            Some((known, tree)) if *known == bounds => tree,
            stale => {
                let own = CenteredBox::around(bounds);
                let tree = BoxTree::new(data.shape.count as usize, |index| {
                    let CenteredBox { center, half } = own.transformed(&transform_of(data, index));
                    [center - half, center + half].map(Vec3::from)
                })?;
                &mut stale.insert((bounds, tree)).1
            }
        };
        let mut nearest = None;
        tree.search(&mut segment, &mut |index, segment| {
            let Some(to_mesh) = inverse_of(transform_of(data, index)) else { return };
            if let Some((Contact { t, normal }, triangle)) =
                triangles.cast(segment.transformed(&to_mesh))
            {
                segment.end = t;
                let contact = Contact { t, normal: to_mesh.matrix3.transpose() * normal };
                nearest = Some(InstanceHit { contact, instance: index as u32, triangle });
            }
        });
        Ok(nearest)
    }
}

/// A flat mesh may be drawn with one axis scaled to nothing. That axis is given a tiny length here, so that
/// the transform has an inverse.
fn inverse_of(transform: Affine3A) -> Option<glam::DAffine3> {
    let mut transform = transform.as_daffine3();
    let matrix = &mut transform.matrix3;
    for axis in 0..3 {
        if matrix.col(axis) == glam::DVec3::ZERO {
            let across = matrix.col((axis + 1) % 3).cross(matrix.col((axis + 2) % 3));
            *matrix.col_mut(axis) = across * (1e-7 / across.length().sqrt());
        }
    }
    Some(transform.inverse()).filter(|inverse| inverse.is_finite())
}
