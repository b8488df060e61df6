//! Triangles, arranged for rays.

use glam::Vec3;

use super::{BoxTree, Contact, Segment};
use crate::error::Result;

/// Neighbours share their corners exactly, so only the rounding of doubles has to be covered.
const SLACK: f64 = 1e-9;

pub struct Triangles {
    corners: Vec<[Vec3; 3]>,
    /// For each triangle, whether every ray passes through its back. Empty if that is so for none.
    one_sided: Vec<bool>,
    tree: BoxTree,
}

impl Triangles {
    /// Each triangle is counter-clockwise from its front.
    pub fn new(corners: Vec<[Vec3; 3]>) -> Result<Self> {
        let tree = BoxTree::new(corners.len(), |index| {
            let [a, b, c] = corners[index];
            [a.min(b).min(c), a.max(b).max(c)]
        })?;
        Ok(Self { corners, one_sided: Vec::new(), tree })
    }

    pub fn with_one_sided(self, one_sided: Vec<bool>) -> Self {
        Self { one_sided, ..self }
    }

    /// The nearest contact, and the index of its triangle.
    pub fn cast(&self, mut segment: Segment) -> Option<(Contact, u32)> {
        let mut nearest = None;
        self.tree.search(&mut segment, &mut |index, segment| {
            let corners = self.corners[index].map(|corner| corner.as_dvec3());
            let skips_back_faces =
                segment.skips_back_faces || self.one_sided.get(index) == Some(&true);
            let sided = Segment { skips_back_faces, ..*segment };
            if let Some((contact, _)) = sided.meet_triangle(corners, SLACK) {
                segment.end = contact.t;
                nearest = Some((contact, index as u32));
            }
        });
        nearest
    }
}
