//! The unit cubes of a grid that a segment passes.

use glam::{DVec3, IVec3};

use super::Segment;

impl Segment {
    /// The cubes that it passes, in order, of a grid of `size` cubes whose least corner is at 0.
    pub fn cubes(self, size: IVec3) -> impl Iterator<Item = IVec3> {
        let inside = self.within([DVec3::ZERO, size.as_dvec3()]);
        let end = inside.map_or(self.end, |inside| inside.end);
        let first = inside
            .map(|inside| inside.at(inside.start).floor().as_ivec3().clamp(IVec3::ZERO, size - 1));
        std::iter::successors(first, move |&cube| {
            let exit = |axis: usize| {
                let speed = self.direction[axis];
                let wall = f64::from(cube[axis] + i32::from(speed > 0.0));
                if speed == 0.0 { f64::INFINITY } else { (wall - self.origin[axis]) / speed }
            };
            let exits = DVec3::new(exit(0), exit(1), exit(2));
            let axis = exits.min_position();
            let mut next = cube;
            next[axis] += if self.direction[axis] > 0.0 { 1 } else { -1 };
            let goes_on = exits[axis] <= end && exits[axis].is_finite();
            (goes_on && (0..size[axis]).contains(&next[axis])).then_some(next)
        })
    }

    /// The columns along X and the rows along Z that it passes, in order, at any height.
    pub fn squares(self, [columns, rows]: [u32; 2]) -> impl Iterator<Item = [u32; 2]> {
        let cubes = self.flattened().cubes(IVec3::new(columns as i32, 1, rows as i32));
        cubes.map(|cube| [cube.x as u32, cube.z as u32])
    }
}
