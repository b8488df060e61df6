//! Lines, circles and polygons. Each triangle of them is a job, so that any number of shapes is one draw.

use std::f32::consts::TAU;

use glam::{Affine2, Vec2, Vec4};
use smallvec::SmallVec;

use super::{Picture, SHADERS, TRIANGLE};
use crate::{
    error::Result,
    frame::{Recorder, TexturedJob},
    handle::Handle,
    os::heap::Room,
    resources::Filter,
};

/// A corner whose point would stick out by more than so many half widths is cut off.
const MITRE_LIMIT: f32 = 4.0;
/// The most memory that cutting a polygon into triangles takes for each point.
const BYTES_PER_POINT: usize = 256;

pub type Points = SmallVec<[Vec2; 128]>;

pub struct Pen<'a> {
    pub recorder: &'a mut Recorder,
    pub color: Vec4,
    /// Of lines. With 0, closed shapes are filled.
    pub width: f32,
}

/// The points to the left and the right of a line, where one stretch ends and where the next starts.
fn joint(point: Vec2, before: Vec2, after: Vec2, half_width: f32) -> [[Vec2; 2]; 2] {
    let pair = |offset: Vec2| [point + offset * half_width, point - offset * half_width];
    let nearness = 1.0 + before.dot(after);
    if nearness * MITRE_LIMIT * MITRE_LIMIT >= 2.0 {
        [pair((before + after).perp() / nearness); 2]
    } else {
        [pair(before.perp()), pair(after.perp())]
    }
}

impl Pen<'_> {
    fn triangle(&mut self, [first, second, third]: [Vec2; 3]) -> Result<()> {
        let picture = Picture {
            texture: Handle::NULL,
            part: Vec4::ZERO,
            filter: Filter::Linear,
            tint: self.color,
        };
        let job = picture.job(Affine2::from_cols(second - first, third - first, first));
        // Where jobs are sorted by their keys, shapes lie on top.
        self.recorder.add_textured(
            &SHADERS,
            TexturedJob { mesh: TRIANGLE, key: f32::MAX.to_bits(), ..job },
            0,
        )
    }

    fn band(&mut self, from: [Vec2; 2], to: [Vec2; 2]) -> Result<()> {
        self.triangle([from[0], from[1], to[0]])?;
        self.triangle([to[1], to[0], from[1]])
    }

    pub fn line(&mut self, mut points: Points, is_closed: bool) -> Result<()> {
        points.dedup();
        if is_closed && points.len() > 1 && points.first() == points.last() {
            points.pop();
        }
        let count = points.len();
        if count < 2 {
            return Ok(());
        }
        let stretches = if is_closed && count > 2 { count } else { count - 1 };
        self.recorder.reserve_jobs(4 * stretches, 3, 1)?;
        let direction = |at: usize| (points[(at + 1) % count] - points[at]).normalize_or_zero();
        let half_width = self.width / 2.0;
        let joint_at = |at: usize| {
            let (before, after) = match stretches == count {
                true => ((at + count - 1) % count, at % count),
                false => (at.saturating_sub(1), at.min(stretches - 1)),
            };
            joint(points[at % count], direction(before), direction(after), half_width)
        };
        let [_, mut start] = joint_at(0);
        for at in 1..=stretches {
            let [end, next] = joint_at(at);
            self.band(start, end)?;
            if end != next {
                let point = points[at % count];
                let outer = usize::from((end[0] - point).perp_dot(next[0] - point) > 0.0);
                self.triangle([point, end[outer], next[outer]])?;
            }
            start = next;
        }
        Ok(())
    }

    /// It may be concave.
    pub fn polygon(&mut self, points: Points) -> Result<()> {
        if self.width > 0.0 {
            return self.line(points, true);
        }
        Room::for_bytes(points.len() * BYTES_PER_POINT)?;
        let mut corners: Vec<u32> = Vec::new();
        let exact = points.iter().map(|point| point.as_dvec2().to_array());
        earcut::Earcut::new().earcut(exact, &[], &mut corners);
        self.recorder.reserve_jobs(corners.len() / 3, 3, 1)?;
        for triangle in corners.as_chunks::<3>().0 {
            self.triangle(triangle.map(|corner| points[corner as usize]))?;
        }
        Ok(())
    }

    pub fn circle(&mut self, center: Vec2, radius: f32) -> Result<()> {
        // The edge is then within a tenth of a unit, and round enough where a unit has many pixels.
        let sides = (8.0 * radius.sqrt()).clamp(48.0, 128.0) as usize;
        let point = |at: usize| {
            center + Vec2::from_angle(TAU * (at % sides) as f32 / sides as f32) * radius
        };
        if self.width > 0.0 && self.width < 2.0 * radius {
            return self.line((0..sides).map(point).collect(), true);
        } else if self.width > 0.0 {
            let radius = radius + std::mem::take(&mut self.width) / 2.0;
            return self.circle(center, radius);
        }
        self.recorder.reserve_jobs(sides, 3, 1)?;
        (0..sides).try_for_each(|at| self.triangle([center, point(at), point(at + 1)]))
    }
}
