mod checks;
mod clips;
mod cloth;
mod rags;

use bytemuck::Zeroable;
use glam::{Mat4, Quat, Vec3};

use super::*;
use crate::abi::AnimationLayer;

const COLUMNS: u32 = 9;
const ROWS: u32 = 13;

fn bone(name: &str, parent: Option<u32>, translation: [f32; 3]) -> Bone {
    let name = name.to_owned();
    let rotation = Quat::IDENTITY.into();
    Bone { name, parent, translation, rotation, scale: [1.0; 3], inverse_bind: None }
}

fn linear(bone: u32, property: Property, times: &[f32], values: &[f32]) -> Channel {
    let times = times.to_vec();
    let values = values.to_vec();
    Channel { bone, property, interpolation: Interpolation::Linear, times, values }
}

fn collider(shape: Shape, bone: Option<u32>, a: [f32; 3], b: [f32; 3], radius: f32) -> Collider {
    Collider { shape, bone, a, b, radius }
}

/// A figure that faces +Z and kicks back, into a cloak that hangs from two rag bones. The cloak's
/// vertices come first, row by row from the top one, which is pinned. Children precede their parents.
fn figure() -> RigDesc {
    let mut vertices = Vec::new();
    for (row, column) in (0..ROWS).flat_map(|row| (0..COLUMNS).map(move |column| (row, column))) {
        let down = row as f32 / (ROWS - 1) as f32;
        vertices.push(Vertex {
            position: [column as f32 * 0.1 - 0.4, 1.5 - 1.2 * down, -0.25],
            bones: [1, 0, 0, 0],
            weights: [1.0 - down, down, 0.0, 0.0],
            slack: 0.3 * down,
            ..Vertex::default()
        });
    }
    let corners = (0..(ROWS - 1) * COLUMNS).filter(|at| at % COLUMNS != COLUMNS - 1);
    let quad = |at| [at, at + 1, at + COLUMNS, at + 1, at + COLUMNS + 1, at + COLUMNS];
    let mut indices: Vec<_> = corners.flat_map(quad).collect();
    let on_leg = Vertex { bones: [2, 0, 0, 0], weights: [3.0, 0.0, 0.0, 0.0], ..Vertex::default() };
    vertices.extend([on_leg, Vertex { position: [1.0, 0.0, 0.0], ..Vertex::default() }]);
    vertices.push(Vertex { position: [0.0, 1.0, 0.0], ..on_leg });
    indices.extend((0..3).map(|at| ROWS * COLUMNS + at));

    let kick = [-0.6, 0.8, -0.6].map(|angle| Quat::from_rotation_x(angle).to_array());
    let kick = linear(2, Property::Rotation, &[0.0, 0.5, 1.0], kick.as_flattened());
    let rag =
        RagBone { bone: 0, tip: [0.0, -0.6, 0.0], stiffness: 10.0, damping: 2.0, radius: 0.05 };
    RigDesc {
        bones: vec![
            bone("hem", Some(1), [0.0, -0.6, 0.0]),
            bone("cloak", Some(3), [0.0, 0.5, -0.25]),
            bone("leg", Some(3), [0.0; 3]),
            bone("hips", None, [0.0, 1.0, 0.0]),
        ],
        clips: vec![Clip { name: "kick".into(), channels: vec![kick], morph_channels: Vec::new() }],
        morphs: Vec::new(),
        vertices,
        indices,
        rag_bones: vec![rag, RagBone { bone: 1, ..rag }],
        colliders: vec![
            collider(Shape::Capsule, Some(2), [0.0; 3], [0.0, -0.9, 0.0], 0.12),
            collider(Shape::Sphere, Some(3), [0.0; 3], [0.0; 3], 0.22),
            collider(Shape::Plane, None, [0.0, 0.3, 0.0], [0.0, 1.0, 0.0], 0.0),
        ],
        gravity: [0.0, -9.81, 0.0],
    }
}

fn layer(clip: u32, time: f32, weight: f32) -> AnimationLayer {
    AnimationLayer { clip, time, speed: 1.0, weight, flags: 0 }
}

fn playing(layers: &[AnimationLayer]) -> Animation {
    let mut animation = Animation::zeroed();
    animation.layers[..layers.len()].copy_from_slice(layers);
    animation
}

fn posed(rig: &Rig, animation: &Animation, ahead_seconds: f32) -> Pose {
    let mut pose = Pose::default();
    rig.pose(animation, ahead_seconds, &mut pose);
    pose
}

fn draped(rig: &Rig, pose: &Pose) -> Vec<SkinnedVertex> {
    let mut vertices = Vec::new();
    rig.drape(pose, &mut Scratch::default(), &mut vertices);
    vertices
}

fn tick(rig: &Rig, animation: &mut Animation, seconds: f32, placement: Mat4) {
    rig.tick(animation, seconds, placement, &mut Scratch::default()).unwrap();
}

/// How far the point is outside the nearest collider. It is measured in the collider's own space, and
/// in doubles.
fn clearance(rig: &Rig, pose: &Pose, point: Vec3) -> f64 {
    let distance = |collider: &Collider| {
        let space = collider.bone.map_or(Mat4::IDENTITY, |at| pose.bones()[at as usize].into());
        let point = space.as_dmat4().inverse().transform_point3(point.as_dvec3());
        let [a, b] = [collider.a, collider.b].map(|each| Vec3::from(each).as_dvec3());
        let along = ((point - a).dot(b - a) / a.distance_squared(b)).clamp(0.0, 1.0);
        -f64::from(collider.radius)
            + match collider.shape {
                Shape::Sphere => point.distance(a),
                Shape::Capsule => point.distance(a.lerp(b, along)),
                Shape::Plane => (point - a).dot(b.normalize()),
            }
    };
    rig.desc().colliders.iter().map(distance).fold(f64::INFINITY, f64::min)
}

#[track_caller]
fn assert_near(found: impl Into<Vec3>, wanted: impl Into<Vec3>, tolerance: f32) {
    let found = found.into();
    let wanted = wanted.into();
    assert!(found.distance(wanted) <= tolerance, "{found} is not {wanted}");
}
