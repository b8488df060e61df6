//! Drapes cloth over the colliders. It starts from the skinned vertices each time and keeps
//! nothing, so it cannot blow up.

use std::collections::HashMap;

use glam::{Mat3A, Vec3A};

use super::{
    Part, Pose, Rig, Scratch, SkinnedVertex,
    mesh::{face_normal, is_mirror, is_mostly, scale_of},
};
use crate::error::Result;

/// How often the edges pull. Each time spreads a push at least one edge farther.
const ROUNDS: usize = 3;
/// Welded vertices share a normal if theirs have more than this cosine at rest. So a seam does not
/// show, while a crease and the two sides of a sheet stay apart.
const SMOOTH_COSINE: f32 = 0.5;

/// A vertex of the cloth's part. Those at one place all follow the first of them, their leader.
struct Knot {
    /// The leader's is the least of them all. With 0 it is a pin, and is welded to nothing.
    slack: f32,
    leader: usize,
    normal_leader: usize,
}

struct Edge {
    ends: [u32; 2],
    length: f32,
    /// How much of a pull each end takes.
    shares: [f32; 2],
}

/// How the cloth's vertices hang together.
pub struct Weave {
    knots: Vec<Knot>,
    /// The leaders that are not pins.
    loose: Vec<usize>,
    edges: Vec<Edge>,
}

/// A knot while it is draped.
#[derive(Clone, Copy)]
pub struct Particle {
    position: Vec3A,
    skinned: Vec3A,
    normal: Vec3A,
    /// How much its bones enlarge it.
    scale: f32,
    /// Whether its slack lets it reach a collider.
    is_near: bool,
    is_mirrored: bool,
}

impl Weave {
    pub fn new(part: &Part, slacks: &[f32]) -> Result<Self> {
        let mut knots = Vec::<Knot>::new();
        knots.try_reserve_exact(slacks.len())?;
        let mut loose = Vec::new();
        let mut leaders = HashMap::new();
        // The normal leaders at one place form a list, from that place's leader on.
        let mut next_normal_leader = HashMap::new();
        for (at, (vertex, &slack)) in part.vertices.iter().zip(slacks).enumerate() {
            knots.push(Knot { slack, leader: at, normal_leader: at });
            if slack == 0.0 {
                continue;
            }
            // Adding 0 makes -0 and 0 one place.
            let place = vertex.position.map(|value| (value + 0.0).to_bits());
            leaders.try_reserve(1)?;
            let leader = *leaders.entry(place).or_insert(at);
            let is_alike = |other: usize| {
                Vec3A::from(part.vertices[other].normal).dot(vertex.normal.into()) > SMOOTH_COSINE
            };
            let mut other = leader;
            while other != at && !is_alike(other) {
                next_normal_leader.try_reserve(1)?;
                other = *next_normal_leader.entry(other).or_insert(at);
            }
            knots[at].normal_leader = other;
            knots[at].leader = leader;
            knots[leader].slack = knots[leader].slack.min(slack);
            if leader == at {
                loose.try_reserve(1)?;
                loose.push(at);
            }
        }

        let mut pairs = Vec::new();
        pairs.try_reserve_exact(part.indices.len())?;
        for triangle in part.indices.as_chunks::<3>().0 {
            let [a, b, c] = triangle.map(|at| knots[at as usize].leader as u32);
            pairs.extend([(a, b), (b, c), (c, a)].map(|(a, b)| [a.min(b), a.max(b)]));
        }
        pairs.sort_unstable();
        pairs.dedup();
        let mut edges = Vec::new();
        edges.try_reserve_exact(pairs.len())?;
        edges.extend(pairs.into_iter().filter_map(|ends| {
            let [a, b] = ends.map(|at| Vec3A::from(part.vertices[at as usize].position));
            let gives = ends.map(|at| f32::from(knots[at as usize].slack > 0.0));
            let total = gives[0] + gives[1];
            let shares = gives.map(|give| give / total);
            (total > 0.0).then(|| Edge { ends, length: a.distance(b), shares })
        }));
        Ok(Self { edges, knots, loose })
    }

    /// Shortens the edges that are stretched. Cloth folds freely, so short ones are let be.
    fn pull(&self, particles: &mut [Particle]) {
        for &Edge { ends, length, shares } in &self.edges {
            let [a, b] = ends.map(|at| at as usize);
            let span = particles[b].position - particles[a].position;
            let length = length * particles[a].scale.max(particles[b].scale);
            let square = span.length_squared();
            if square > length * length {
                let excess = span * (1.0 - length / square.sqrt());
                particles[a].position += excess * shares[0];
                particles[b].position -= excess * shares[1];
            }
        }
    }
}

impl Rig {
    /// Makes room for [`Rig::drape`], which would abort if memory were short.
    pub fn reserve_drape(
        &self,
        scratch: &mut Scratch,
        draped: &mut Vec<SkinnedVertex>,
    ) -> Result<()> {
        let count = self.cloth.vertices.len();
        scratch.particles.try_reserve_exact(count.saturating_sub(scratch.particles.len()))?;
        Ok(draped.try_reserve_exact(count.saturating_sub(draped.len()))?)
    }

    /// Replaces `draped` with the cloth's vertices, in the model's space. One with no slack is as
    /// skinning leaves it. The others are outside all colliders, even if that takes more than their
    /// slack.
    pub fn drape(&self, pose: &Pose, scratch: &mut Scratch, draped: &mut Vec<SkinnedVertex>) {
        let Weave { knots, loose, .. } = &self.weave;
        let particles = &mut scratch.particles;
        draped.clear();
        particles.clear();
        for rest in &self.cloth.vertices {
            let matrix = rest.matrix(&pose.joints);
            let vertex = rest.skin(matrix);
            let skinned = vertex.position.into();
            let linear = Mat3A::from_mat4(matrix);
            particles.push(Particle {
                position: skinned,
                skinned,
                normal: Vec3A::ZERO,
                scale: scale_of(linear),
                is_near: false,
                is_mirrored: is_mirror(linear),
            });
            draped.push(vertex);
        }

        for &at in loose {
            let Particle { position, scale, is_near, .. } = &mut particles[at];
            *is_near = pose.colliders.is_near(*position, knots[at].slack * *scale);
            if *is_near {
                pose.colliders.push(position);
            }
        }
        for round in 1..=ROUNDS {
            self.weave.pull(particles);
            for &at in loose {
                let Particle { position, skinned, scale, is_near, .. } = &mut particles[at];
                let offset = *position - *skinned;
                let slack = knots[at].slack * *scale;
                if offset.length_squared() > slack * slack {
                    *position = *skinned + offset * (slack / offset.length());
                }
                if *is_near && round == ROUNDS {
                    *position = pose.colliders.free(*position);
                } else if *is_near {
                    pose.colliders.push(position);
                }
            }
        }

        for triangle in self.cloth.indices.as_chunks::<3>().0 {
            let corners = triangle.map(|at| &knots[at as usize]);
            let normal = face_normal(corners.map(|knot| particles[knot.leader].position));
            let is_mirrored = is_mostly(triangle.map(|at| particles[at as usize].is_mirrored));
            let normal = if is_mirrored { -normal } else { normal };
            corners.iter().for_each(|knot| particles[knot.normal_leader].normal += normal);
        }
        for (vertex, knot) in draped.iter_mut().zip(knots).filter(|(_, knot)| knot.slack > 0.0) {
            let normal = particles[knot.normal_leader].normal;
            vertex.position = particles[knot.leader].position.into();
            vertex.normal = normal.normalize_or(vertex.normal.into()).into();
        }
    }
}
