//! The culling that a host does by hand for the peers: bounding spheres against six planes.

use glam::Vec4;

use super::field::{Camera, Field, Pose};

/// Four spheres side by side, so that one vector instruction works on them all.
#[derive(Clone, Copy, Default)]
struct Four {
    x: Vec4,
    y: Vec4,
    z: Vec4,
    radius: Vec4,
}

#[derive(Default)]
pub struct Spheres {
    fours: Vec<Four>,
}

impl Spheres {
    /// Follows the objects, whose count is a multiple of four. For a still field that is done once.
    pub fn update(&mut self, field: &Field, pose: &Pose) {
        if field.is_still && !self.fours.is_empty() {
            return;
        }
        let (objects, rest) = field.objects.as_chunks::<4>();
        assert!(rest.is_empty());
        let (transforms, _) = pose.transforms.as_chunks::<4>();
        self.fours.clear();
        self.fours.extend(objects.iter().zip(transforms).map(|(objects, transforms)| Four {
            x: transforms.each_ref().map(|transform| transform.w_axis.x).into(),
            y: transforms.each_ref().map(|transform| transform.w_axis.y).into(),
            z: transforms.each_ref().map(|transform| transform.w_axis.z).into(),
            radius: objects.each_ref().map(|object| object.radius).into(),
        }));
    }

    /// Replaces `seen` with the numbers of the objects that the camera may see.
    pub fn cull(&self, camera: &Camera, seen: &mut Vec<u32>) {
        let planes = planes(camera);
        seen.resize(self.fours.len() * 4, 0);
        let mut count = 0;
        for (first, four) in (0..).step_by(4).zip(&self.fours) {
            let distance =
                |plane: &Vec4| four.x * plane.x + four.y * plane.y + four.z * plane.z + plane.w;
            let least = planes.iter().map(distance).fold(Vec4::INFINITY, Vec4::min);
            let inside = least.cmpge(-four.radius).bitmask();
            // The objects are in no order, so a branch here would often be mispredicted.
            for lane in 0..4 {
                seen[count] = first + lane;
                count += (inside >> lane & 1) as usize;
            }
        }
        seen.truncate(count);
    }
}

/// Each has a unit normal that points into the view.
fn planes(camera: &Camera) -> [Vec4; 6] {
    let to_clip = camera.to_clip();
    let [x, y, z, w] = [0, 1, 2, 3].map(|row| to_clip.row(row));
    [w + x, w - x, w + y, w - y, z, w - z].map(|plane| plane / plane.truncate().length())
}
