use proptest::{collection::vec, prelude::*};

use super::*;

/// The figure at rest with these colliders, and its cloth.
fn hang(desc: RigDesc, colliders: &[Collider]) -> (Rig, Vec<SkinnedVertex>) {
    let rig = Rig::new(RigDesc { colliders: colliders.to_vec(), ..desc }).unwrap();
    let cloth = draped(&rig, &posed(&rig, &playing(&[]), 0.0));
    (rig, cloth)
}

fn ball() -> Collider {
    collider(Shape::Sphere, None, [0.02, 0.62, -0.2], [0.0; 3], 0.2)
}

#[test]
fn cloth_that_nothing_touches_hangs_as_it_is_skinned_at_any_scale() {
    for scale in [1.0, 3.0] {
        let mut desc = figure();
        desc.bones[1].inverse_bind =
            Some(Mat4::from_translation(Vec3::new(0.0, -1.5, 0.25)).to_cols_array());
        desc.bones[0].inverse_bind =
            Some(Mat4::from_translation(Vec3::new(0.0, -0.9, 0.25)).to_cols_array());
        (desc.bones[3].scale, desc.bones[3].translation) = ([scale; 3], [0.0, scale, 0.0]);
        let (rig, cloth) = hang(desc, &[]);
        for (found, rest) in cloth.iter().zip(&rig.cloth().vertices) {
            assert_near(found.position, Vec3::from(rest.position) * scale, 1e-5);
            assert_near(found.normal, -Vec3::Z, 1e-5);
        }
    }
}

#[test]
fn a_push_draws_the_neighbours_along_within_their_slack_and_turns_their_normals() {
    let mut desc = figure();
    desc.vertices.iter_mut().for_each(|vertex| vertex.slack = vertex.slack.min(0.01));
    let (rig, cloth) = hang(desc, &[ball()]);
    let pose = posed(&rig, &playing(&[]), 0.0);
    let mut drawn = 0;
    for (found, rest) in cloth.iter().zip(&rig.cloth().vertices) {
        let moved = Vec3::from(found.position).distance(rest.position.into());
        if clearance(&rig, &pose, rest.position.into()) > 0.01 {
            assert!(moved < 0.0101, "{rest:?} has moved by {moved}");
            drawn += u32::from(moved > 0.001);
        }
    }
    assert!(drawn > 4, "{drawn}");
    assert!(cloth.iter().any(|vertex| vertex.normal[0] > 0.3));
}

#[test]
fn seams_stay_shut_and_the_back_of_a_sheet_keeps_its_own_normals() {
    let mut desc = figure();
    let front: Vec<_> = desc.indices.iter().map(|&at| desc.vertices[at as usize]).collect();
    let back = front.iter().rev().map(|&vertex| Vertex { slack: vertex.slack * 2.0, ..vertex });
    desc.vertices = front.iter().copied().chain(back).collect();
    desc.indices = (0..desc.vertices.len() as u32).collect();
    let (rig, cloth) = hang(desc, &[ball()]);
    let (whole_rig, whole) = hang(figure(), &[ball()]);
    for (found, rest) in cloth.iter().zip(&rig.cloth().vertices) {
        let at = whole_rig.cloth().vertices.iter().position(|each| each.position == rest.position);
        let wanted = whole[at.unwrap()];
        assert_near(found.position, wanted.position, 1e-5);
        assert_near(found.normal, Vec3::from(wanted.normal) * -rest.normal[2], 1e-3);
    }
}

/// The planes all face somewhat toward +Z, so there is a way out.
fn colliders() -> impl Strategy<Value = Collider> {
    let point = || [-0.5_f32..0.5, -0.6_f32..0.6, -0.6_f32..0.3];
    (0..6, 0..4_u32, point(), point(), 0.0_f32..0.5).prop_map(|(shape, bone, a, b, radius)| {
        match shape {
            0 | 1 => collider(Shape::Sphere, Some(bone), a, b, radius),
            2 | 3 => collider(Shape::Capsule, Some(bone), a, b, radius),
            _ => collider(Shape::Plane, None, a, [b[0], b[1], b[2].abs() * 0.3 + 0.01], radius),
        }
    })
}

proptest! {
    #![proptest_config(crate::seeded(400))]

    #[test]
    fn no_cloth_vertex_ends_inside_a_collider_and_pins_stay(
        colliders in vec(colliders(), 1..=32),
        time in 0.0_f32..1.0,
        scale in 0.2_f32..5.0,
    ) {
        let mut desc = RigDesc { colliders, ..figure() };
        desc.bones[2].scale = [scale; 3];
        let rig = Rig::new(desc).unwrap();
        let mut animation = playing(&[layer(0, time, 1.0)]);
        tick(&rig, &mut animation, 0.1, Mat4::from_rotation_x(time));
        let pose = posed(&rig, &animation, 0.1);
        for (found, rest) in draped(&rig, &pose).iter().zip(&rig.cloth().vertices) {
            if rest.position[1] == 1.5 {
                prop_assert_eq!(found, &rest.skin(rest.matrix(pose.joints())));
            } else {
                let clearance = clearance(&rig, &pose, found.position.into());
                prop_assert!(clearance >= 0.0, "{:?} is {} inside", found, -clearance);
                prop_assert!(Vec3::from(found.normal).is_normalized());
            }
        }
    }
}

#[test]
fn cloth_gets_out_of_a_ball_between_floor_and_ceiling_and_off_a_capsules_axis() {
    let colliders = [
        collider(Shape::Capsule, None, [0.0, 0.0, -0.25], [0.0, 2.0, -0.25], 0.05),
        collider(Shape::Plane, None, [0.0, 0.8, 0.0], [0.0, 1.0, 0.0], 0.0),
        collider(Shape::Plane, None, [0.0, 0.9, 0.0], [0.0, -1.0, 0.0], 0.0),
        collider(Shape::Sphere, None, [0.0, 0.5, -0.25], [0.0; 3], 2.0),
    ];
    for colliders in [&colliders[..1], &colliders] {
        let (rig, cloth) = hang(figure(), colliders);
        let pose = posed(&rig, &playing(&[]), 0.0);
        for vertex in cloth.iter().filter(|vertex| (vertex.position[1] - 1.5).abs() > 1e-3) {
            assert!((0.0..0.5).contains(&clearance(&rig, &pose, vertex.position.into())));
        }
    }
}
