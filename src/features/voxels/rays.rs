//! A segment against a volume, in voxels.

use std::cell::Cell;

use glam::IVec3;

use super::{Volume, mesher};
use crate::rays::{Contact, Segment};

const SIDE: i32 = mesher::SIDE as i32;

#[derive(Clone, Copy)]
pub struct VoxelHit {
    pub contact: Contact,
    pub voxel: IVec3,
    pub kind: u8,
}

impl Volume {
    /// The first voxel that is not air, with all edits so far.
    pub fn cast(&self, segment: Segment) -> Option<VoxelHit> {
        let nearest = Cell::new(None::<VoxelHit>);
        let rest =
            || Segment { end: nearest.get().map_or(segment.end, |hit| hit.contact.t), ..segment };
        let passes = |at: IVec3, side: i32| {
            let corners = [at, at + side].map(|corner| corner.as_dvec3() * f64::from(SIDE));
            rest().within(corners).is_some()
        };
        let test = |at: IVec3| {
            if let Some(hit) = self.cast_in_chunk(at, rest()) {
                nearest.set(Some(hit));
            }
        };
        // The search fails only if its callback does.
        _ = self.index.search(&passes, &mut |at, _| {
            test(at);
            Ok(())
        });
        // A new chunk is not in the index until the next submit.
        for at in self.edited.iter().map(|&at| IVec3::from(at)) {
            if passes(at, 1) {
                test(at);
            }
        }
        nearest.get()
    }

    fn cast_in_chunk(&self, at: IVec3, segment: Segment) -> Option<VoxelHit> {
        let (_, kinds) = self.chunks.get(&at.to_array())?;
        let corner = at * SIDE;
        segment.measured_from(corner.as_dvec3()).cubes(IVec3::splat(SIDE)).find_map(|cube| {
            let kind = kinds[(cube.x + SIDE * (cube.z + SIDE * cube.y)) as usize];
            if kind == 0 {
                return None;
            }
            let voxel = corner + cube;
            let contact = segment.meet_box([voxel.as_dvec3(), voxel.as_dvec3() + 1.0])?;
            Some(VoxelHit { contact, voxel, kind })
        })
    }
}
