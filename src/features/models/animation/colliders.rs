//! Keeps points out of spheres, capsules and planes.

use glam::{Affine3A, Vec3A};

use super::{Collider, Shape, mesh::scale_of};
use crate::abi::MAX_COLLIDERS;

/// Points stay clear by this fraction of their coordinates' size, so that rounding leaves none inside.
const MARGIN: f32 = 1e-5;
/// How often a point is pushed out of each collider in turn, before it counts as caught.
const ROUNDS: usize = 4;
const BISECTIONS: usize = 12;
/// The cotangents of the angles at which a wedged rag bone looks for room.
const CONES: [f32; 8] = [16.0, 6.0, 3.0, 1.5, 0.7, 0.0, -0.7, -3.0];

/// A collider in the model's space.
#[derive(Clone, Copy)]
struct PlacedCollider {
    is_plane: bool,
    start: Vec3A,
    /// From a capsule's start to its end, or a plane's normal.
    axis: Vec3A,
    /// 1 over the square of the axis, or 0 for a sphere.
    inverse_square: f32,
    radius: f32,
    margin: f32,
}

/// The points whose product with `normal` is at least `level`.
#[derive(Clone, Copy, Default)]
struct HalfSpace {
    normal: Vec3A,
    level: f32,
}

impl HalfSpace {
    fn shortfall(self, point: Vec3A) -> f32 {
        self.level - self.normal.dot(point)
    }
}

fn margin_at(point: Vec3A) -> f32 {
    MARGIN * point.abs().max_element()
}

impl PlacedCollider {
    /// `None` for a collider that its bone has shrunk to nothing.
    fn new(collider: &Collider, bone: Affine3A) -> Option<Self> {
        let a = Vec3A::from(collider.a);
        let b = Vec3A::from(collider.b);
        let axis = match collider.shape {
            Shape::Sphere => Vec3A::ZERO,
            Shape::Capsule => bone.matrix3 * (b - a),
            Shape::Plane => (bone.matrix3.inverse().transpose() * b).try_normalize()?,
        };
        let is_plane = collider.shape == Shape::Plane;
        let square = axis.length_squared();
        let start = bone.transform_point3a(a);
        let radius = collider.radius * scale_of(bone.matrix3);
        let margin = margin_at(start.abs() + radius + if is_plane { 0.0 } else { square.sqrt() });
        let inverse_square = if square.is_normal() { square.recip() } else { 0.0 };
        (is_plane || radius > 0.0).then_some(Self {
            is_plane,
            start,
            axis,
            inverse_square,
            radius: radius + margin,
            margin,
        })
    }

    /// The direction and the distance out, if the point is inside or less than `gap` away.
    #[inline]
    fn contact(&self, point: Vec3A, gap: f32) -> Option<(Vec3A, f32)> {
        let offset = point - self.start;
        let reach = self.radius + gap;
        let along = offset.dot(self.axis);
        if self.is_plane {
            return (along < reach).then_some((self.axis, reach - along));
        }
        let away = offset - self.axis * (along * self.inverse_square).clamp(0.0, 1.0);
        let square = away.length_squared();
        (square < reach * reach).then(|| {
            let across = || self.axis.normalize_or(Vec3A::X).any_orthonormal_vector();
            (away.try_normalize().unwrap_or_else(across), reach - square.sqrt())
        })
    }

    /// Where a ray from inside a sphere or capsule has just left it.
    fn exit(&self, inside: Vec3A, direction: Vec3A) -> Vec3A {
        let outside = inside + direction * (3.0 * self.radius + self.axis.length());
        bisect(inside, outside, |point| self.contact(point, self.margin).is_some())
    }
}

/// Bisects the line between the two points, to find one that is only just outside.
fn bisect(mut inside: Vec3A, mut outside: Vec3A, is_inside: impl Fn(Vec3A) -> bool) -> Vec3A {
    for _ in 0..BISECTIONS {
        let middle = inside.midpoint(outside);
        if is_inside(middle) {
            inside = middle;
        } else {
            outside = middle;
        }
    }
    outside
}

/// The point nearest to `to` that is in all the half-spaces, if there is one. When the best so far
/// fails one, the new best lies on that one's border: so the search goes from space to a plane, and
/// from that to a line.
fn nearest(to: Vec3A, spaces: &[HalfSpace]) -> Vec3A {
    let mut best = to;
    for (at, first) in spaces.iter().enumerate() {
        if first.shortfall(best) <= 0.0 {
            continue;
        }
        let on_plane = to + first.normal * first.shortfall(to);
        best = on_plane;
        for (at, second) in spaces[..at].iter().enumerate() {
            let line = first.normal.cross(second.normal);
            if second.shortfall(best) <= 0.0 || line.length() < MARGIN {
                continue;
            }
            let across = line.cross(first.normal) / line.length_squared();
            best = on_plane + across * second.shortfall(on_plane);
            for third in &spaces[..at] {
                let rate = third.normal.dot(line);
                if third.shortfall(best) > 0.0 && rate.abs() > MARGIN {
                    best += line * (third.shortfall(best) / rate);
                }
            }
        }
    }
    best
}

#[derive(Default)]
pub struct Colliders(Vec<PlacedCollider>);

impl Colliders {
    pub fn place(&mut self, colliders: &[Collider], bones: &[Affine3A]) {
        self.0.clear();
        self.0.extend(colliders.iter().filter_map(|collider| {
            PlacedCollider::new(
                collider,
                collider.bone.map_or(Affine3A::IDENTITY, |at| bones[at as usize]),
            )
        }));
    }

    pub fn is_near(&self, point: Vec3A, distance: f32) -> bool {
        let gap = distance + margin_at(point.abs() + distance);
        self.0.iter().any(|collider| collider.contact(point, gap).is_some())
    }

    /// Pushes the point out of each collider in turn, maybe into another. Returns whether it moved.
    pub fn push(&self, point: &mut Vec3A) -> bool {
        let gap = margin_at(*point);
        let mut is_pushed = false;
        for collider in &self.0 {
            if let Some((direction, depth)) = collider.contact(*point, gap) {
                *point += direction * (depth + gap + collider.margin);
                is_pushed = true;
            }
        }
        is_pushed
    }

    /// A point nearby that is outside all colliders. That can only fail where planes close in on every side.
    pub fn free(&self, start: Vec3A) -> Vec3A {
        let mut point = start;
        if (0..ROUNDS).all(|_| self.push(&mut point)) {
            self.escape(point, point - start).unwrap_or(point)
        } else {
            point
        }
    }

    /// Frees a point that overlapping colliders push back and forth. A ray never comes back into a convex
    /// shape, so one that meets no plane gets out of all.
    fn escape(&self, point: Vec3A, hint: Vec3A) -> Option<Vec3A> {
        let gap = self.0.iter().fold(margin_at(point), |gap, collider| gap.max(collider.margin));
        let mut planes = [HalfSpace::default(); MAX_COLLIDERS as usize];
        let mut count = 0;
        for PlacedCollider { axis, start, radius, .. } in
            self.0.iter().filter(|collider| collider.is_plane)
        {
            planes[count] =
                HalfSpace { normal: *axis, level: axis.dot(*start) + radius + 4.0 * gap };
            count += 1;
        }
        let start = nearest(point, &planes[..count]);
        let open_directions = planes.map(|plane| HalfSpace { level: 0.0, ..plane });
        let follow = |direction: Vec3A| {
            let open = nearest(direction, &open_directions[..count]);
            let direction = if open.length() > 0.01 { open.normalize() } else { direction };
            let mut end = start;
            for _ in 0..=self.0.len() {
                match self.0.iter().find(|collider| collider.contact(end, 0.0).is_some()) {
                    None => return Some(end),
                    Some(collider) if collider.is_plane => break,
                    Some(collider) => end = collider.exit(end, direction),
                }
            }
            None
        };
        let directions = Vec3A::AXES.into_iter().flat_map(|axis| [axis, -axis]);
        let ends = hint.try_normalize().into_iter().chain(directions).filter_map(follow);
        ends.min_by(|a, b| a.distance_squared(start).total_cmp(&b.distance_squared(start)))
    }

    /// Turns `arm` about `pivot` until its tip is `radius` away from all colliders, as far as that is
    /// possible.
    pub fn turn_clear(&self, pivot: Vec3A, mut arm: Vec3A, radius: f32) -> Vec3A {
        let length = arm.length();
        let gap = radius + margin_at(pivot.abs() + arm.abs());
        for _ in 0..2 * ROUNDS {
            let mut is_clear = true;
            for collider in &self.0 {
                let Some((direction, depth)) = collider.contact(pivot + arm, gap) else { continue };
                is_clear = false;
                // Move the tip to the circle where its sphere meets the collider's tangent plane.
                let height = (arm.dot(direction) + depth + collider.margin).min(length);
                let aside = arm.reject_from_normalized(direction).try_normalize();
                let aside = aside.unwrap_or_else(|| direction.any_orthonormal_vector());
                arm = direction * height
                    + aside * (length * length - height * height).max(0.0).sqrt();
            }
            if is_clear {
                return arm;
            }
        }
        self.search_around(pivot, arm, radius).unwrap_or(arm)
    }

    /// Frees a tip that is wedged between colliders, by trying ever wider cones around the arm.
    fn search_around(&self, pivot: Vec3A, arm: Vec3A, radius: f32) -> Option<Vec3A> {
        let length = arm.length();
        let caught = arm.try_normalize()?;
        let is_caught = |direction: Vec3A| self.is_near(pivot + direction * length, radius);
        let (x, y) = caught.any_orthonormal_pair();
        let sides = [x, y, (x + y).normalize(), (x - y).normalize()];
        let mut directions = CONES.into_iter().flat_map(|cotangent| {
            let both = sides.into_iter().flat_map(|side| [side, -side]);
            both.map(move |side| (side + caught * cotangent).normalize())
        });
        let clear = directions.find(|&direction| !is_caught(direction))?;
        let direction = |between: Vec3A| between.normalize_or(clear);
        Some(direction(bisect(caught, clear, |between| is_caught(direction(between)))) * length)
    }
}
