//! Drapes cloth over the colliders. The solver starts from the skinned vertices each time and keeps no state,
//! so it cannot blow up.

use std::collections::HashMap;

use glam::{Mat3A, Vec3A};

use super::{
    Part, Pose, Rig, Scratch, SkinnedVertex,
    mesh::{face_normal, is_mirror, is_triangle_mirrored, scale_of},
};
use crate::{error::Result, fallible::try_push, fallible::try_with_capacity};

/// The iterations of the edge constraints. Each spreads a push at least one edge farther.
const ROUNDS: usize = 3;
/// Welded vertices share a normal if theirs have more than this cosine at rest. So a seam does not
/// show, while a crease and the two sides of a sheet stay apart.
const SMOOTH_COSINE: f32 = 0.5;

/// How a cloth vertex is welded. Vertices at one position all follow the first of them, their leader.
struct Weld {
    /// A leader has the least slack of the vertices that follow it. With 0 the vertex is pinned, and not
    /// welded.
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
pub struct ClothTopology {
    welds: Vec<Weld>,
    /// The leaders that are not pinned.
    movable: Vec<usize>,
    edges: Vec<Edge>,
}

/// A cloth vertex while it is draped.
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

impl ClothTopology {
    pub fn new(part: &Part, slacks: &[f32]) -> Result<Self> {
        let mut welds = Vec::<Weld>::new();
        welds.try_reserve_exact(slacks.len())?;
        let mut movable = Vec::new();
        let mut leaders = HashMap::new();
        // The normal leaders at one place form a list, from that place's leader on.
        let mut next_normal_leader = HashMap::new();
        for (at, (vertex, &slack)) in part.vertices.iter().zip(slacks).enumerate() {
            welds.push(Weld { slack, leader: at, normal_leader: at });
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
            welds[at].normal_leader = other;
            welds[at].leader = leader;
            welds[leader].slack = welds[leader].slack.min(slack);
            if leader == at {
                try_push(&mut movable, at)?;
            }
        }

        let mut pairs = try_with_capacity(part.indices.len())?;
        for triangle in part.indices.as_chunks::<3>().0 {
            let [a, b, c] = triangle.map(|at| welds[at as usize].leader as u32);
            pairs.extend([(a, b), (b, c), (c, a)].map(|(a, b)| [a.min(b), a.max(b)]));
        }
        pairs.sort_unstable();
        pairs.dedup();
        let mut edges = try_with_capacity(pairs.len())?;
        edges.extend(pairs.into_iter().filter_map(|ends| {
            let [a, b] = ends.map(|at| Vec3A::from(part.vertices[at as usize].position));
            let gives = ends.map(|at| f32::from(welds[at as usize].slack > 0.0));
            let total = gives[0] + gives[1];
            let shares = gives.map(|give| give / total);
            (total > 0.0).then(|| Edge { ends, length: a.distance(b), shares })
        }));
        Ok(Self { edges, welds, movable })
    }

    /// Shortens the edges that are stretched. Cloth folds freely, so compressed edges are left alone.
    fn shorten_edges(&self, particles: &mut [Particle]) {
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
        let ClothTopology { welds, movable, .. } = &self.cloth_topology;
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

        for &at in movable {
            let Particle { position, scale, is_near, .. } = &mut particles[at];
            *is_near = pose.colliders.is_near(*position, welds[at].slack * *scale);
            if *is_near {
                pose.colliders.push(position);
            }
        }
        for round in 1..=ROUNDS {
            self.cloth_topology.shorten_edges(particles);
            for &at in movable {
                let Particle { position, skinned, scale, is_near, .. } = &mut particles[at];
                let offset = *position - *skinned;
                let slack = welds[at].slack * *scale;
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
            let corners = triangle.map(|at| &welds[at as usize]);
            let normal = face_normal(corners.map(|weld| particles[weld.leader].position));
            let is_mirrored =
                is_triangle_mirrored(triangle.map(|at| particles[at as usize].is_mirrored));
            let normal = if is_mirrored { -normal } else { normal };
            for weld in corners {
                particles[weld.normal_leader].normal += normal;
            }
        }
        for (vertex, weld) in draped.iter_mut().zip(welds).filter(|(_, weld)| weld.slack > 0.0) {
            let normal = particles[weld.normal_leader].normal;
            vertex.position = particles[weld.leader].position.into();
            vertex.normal = normal.normalize_or(vertex.normal.into()).into();
        }
    }
}
