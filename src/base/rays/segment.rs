//! A straight part of a ray, and where it meets a box or a triangle.

use glam::{DAffine3, DVec3};

/// The points `origin + t * direction`, for each `t` from `start` to `end`.
///
/// `direction` need not be a unit vector. So `t` names the same point in every space that the segment is
/// taken into, and contacts from different spaces can be compared.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub origin: DVec3,
    pub direction: DVec3,
    pub start: f64,
    pub end: f64,
    /// Whether it passes through the triangles that it sees clockwise.
    pub skips_back_faces: bool,
}

/// Where a segment meets a surface.
#[derive(Clone, Copy, Debug)]
pub struct Contact {
    pub t: f64,
    /// In the segment's space, on the side that the segment comes from, and of any length.
    pub normal: DVec3,
}

impl Contact {
    /// Takes a contact of [`Segment::in_units`] back to the space before.
    pub fn out_of_units(self, unit: DVec3) -> Self {
        Self { normal: self.normal / unit, ..self }
    }
}

impl Segment {
    pub fn at(&self, t: f64) -> DVec3 {
        self.origin + t * self.direction
    }

    /// The same segment, measured from `corner`.
    pub fn measured_from(self, corner: DVec3) -> Self {
        Self { origin: self.origin - corner, ..self }
    }

    /// The same segment, measured in boxes of this size.
    pub fn in_units(self, unit: DVec3) -> Self {
        Self { origin: self.origin / unit, direction: self.direction / unit, ..self }
    }

    pub fn transformed(self, matrix: &DAffine3) -> Self {
        let origin = matrix.transform_point3(self.origin);
        Self { origin, direction: matrix.transform_vector3(self.direction), ..self }
    }

    /// The segment's shadow on the plane where Y is 0.
    pub fn flattened(self) -> Self {
        Self { origin: self.origin.with_y(0.0), direction: self.direction.with_y(0.0), ..self }
    }

    /// The part that lies in a box, which is given by its least and its greatest corner.
    pub fn within(mut self, [low, high]: [DVec3; 2]) -> Option<Self> {
        for axis in 0..3 {
            let origin = self.origin[axis];
            let speed = self.direction[axis];
            if speed == 0.0 {
                if !(low[axis]..=high[axis]).contains(&origin) {
                    return None;
                }
                continue;
            }
            let [near, far] = if speed > 0.0 { [low, high] } else { [high, low] };
            self.start = self.start.max((near[axis] - origin) / speed);
            self.end = self.end.min((far[axis] - origin) / speed);
        }
        (self.start <= self.end).then_some(self)
    }

    /// Where the segment enters a solid box. If it starts inside, that is at once, and the normal is against
    /// its direction. A segment that only leaves the box has no contact.
    pub fn meet_box(&self, [low, high]: [DVec3; 2]) -> Option<Contact> {
        let line = Self { start: f64::NEG_INFINITY, end: f64::INFINITY, ..*self };
        let inside = line.within([low, high])?;
        if inside.start > self.end || inside.end <= self.start {
            return None;
        }
        if inside.start < self.start {
            return Some(Contact { t: self.start, normal: -self.direction });
        }
        let near = DVec3::select(self.direction.cmpgt(DVec3::ZERO), low, high);
        let entries = (near - self.origin) / self.direction;
        let axis =
            (0..3).find(|&axis| self.direction[axis] != 0.0 && entries[axis] == inside.start)?;
        Some(Contact {
            t: inside.start,
            normal: DVec3::AXES[axis] * -self.direction[axis].signum(),
        })
    }

    /// Gives the contact with a triangle, and the weights of its corners there. The triangle is widened by
    /// `slack` of its size, so that rounding lets no segment through between two of them.
    pub fn meet_triangle(&self, [a, b, c]: [DVec3; 3], slack: f64) -> Option<(Contact, DVec3)> {
        let normal = (b - a).cross(c - a);
        let approach = -self.direction.dot(normal);
        if approach == 0.0 || (approach < 0.0 && self.skips_back_faces) {
            return None;
        }
        let offset = self.origin - a;
        let t = offset.dot(normal) / approach;
        if !(self.start..=self.end).contains(&t) {
            return None;
        }
        let turned = offset.cross(self.direction);
        let of_b = (c - a).dot(turned) / approach;
        let of_c = -(b - a).dot(turned) / approach;
        let weights = DVec3::new(1.0 - of_b - of_c, of_b, of_c);
        let contact = Contact { t, normal: normal * approach.signum() };
        weights.cmpge(DVec3::splat(-slack)).all().then_some((contact, weights))
    }
}
