use super::*;
use crate::abi::PLAY_ONCE;

/// One bone, which rests at Z = 8, with a clip for each channel.
fn lone_bone<const N: usize>(channels: [Channel; N]) -> Rig {
    let clip =
        |channel| Clip { name: String::new(), channels: vec![channel], morph_channels: Vec::new() };
    let bones = vec![bone("", None, [0.0, 0.0, 8.0])];
    let clips = channels.map(clip).into();
    Rig::new(RigDesc { bones, clips, ..RigDesc::default() }).unwrap()
}

fn slide(to: [f32; 3]) -> Channel {
    linear(0, Property::Translation, &[1.0, 3.0], [[0.0; 3], to].as_flattened())
}

fn place(rig: &Rig, layers: &[AnimationLayer], ahead_seconds: f32) -> Vec3 {
    posed(rig, &playing(layers), ahead_seconds).bones()[0].translation.into()
}

#[test]
fn keys_are_joined_in_three_ways() {
    // X is t³, and the slopes that lead nowhere are nonsense.
    let values = [99.0, 1.0, 3.0, 27.0, 27.0, 99.0].map(|x| [x, 0.0, 0.0]).as_flattened().to_vec();
    let rig = lone_bone([
        slide([4.0, 0.0, 0.0]),
        Channel { interpolation: Interpolation::Step, ..slide([4.0, 0.0, 0.0]) },
        Channel { interpolation: Interpolation::Cubic, values, ..slide([0.0; 3]) },
    ]);
    for (time, wanted) in
        [(0.5, [0.0, 0.0, 1.0]), (1.5, [1.0, 0.0, 3.375]), (9.0, [4.0, 4.0, 27.0])]
    {
        let once = |clip| AnimationLayer { flags: PLAY_ONCE, ..layer(clip, time, 1.0) };
        assert_near([0, 1, 2].map(|clip| place(&rig, &[once(clip)], 0.0).x), wanted, 1e-5);
    }
}

#[test]
fn layers_share_the_weight_and_the_rest_pose_takes_what_is_left() {
    let rig = lone_bone([slide([8.0, 0.0, 0.0]), slide([0.0, 8.0, 0.0])]);
    let blend = |a, b| place(&rig, &[layer(0, 2.0, a), layer(1, 2.0, b)], 0.0);
    assert_near(blend(0.0, 0.0), [0.0, 0.0, 8.0], 0.0);
    assert_near(blend(0.5, 0.25), [2.0, 1.0, 2.0], 1e-6);
    assert_near(blend(6.0, 2.0), [3.0, 1.0, 0.0], 1e-6);
}

#[test]
fn rotations_take_the_shortest_way() {
    let [left, right] = [3.0, -3.0].map(|angle| Quat::from_rotation_z(angle).to_array());
    let turn =
        |keys: [[f32; 4]; 2]| linear(0, Property::Rotation, &[0.0, 1.0], keys.as_flattened());
    let rig = lone_bone([turn([left, right]), turn([right, left])]);
    for layers in [&[layer(0, 0.5, 1.0)][..], &[layer(0, 0.0, 1.0), layer(1, 0.0, 1.0)]] {
        assert_near(posed(&rig, &playing(layers), 0.0).bones()[0].x_axis, -Vec3::X, 1e-4);
    }
}

#[test]
fn time_loops_or_stops_and_a_pose_looks_ahead() {
    let rig = lone_bone([slide([2.0, 0.0, 0.0])]);
    let first = layer(0, 2.0, 1.0);
    let mut animation = playing(&[
        first,
        AnimationLayer { flags: PLAY_ONCE, ..first },
        AnimationLayer { speed: -2.0, weight: 0.0, ..first },
    ]);
    tick(&rig, &mut animation, 1.5, Mat4::IDENTITY);
    assert_eq!(animation.layers.map(|layer| layer.time), [0.5, 3.0, 2.0, 0.0]);
    assert_near(place(&rig, &[first], 0.5), [1.5, 0.0, 0.0], 1e-6);
}

#[test]
fn the_body_follows_its_bones_or_else_the_model() {
    let rig = Rig::new(figure()).unwrap();
    assert_eq!((rig.find_bone("leg"), rig.find_bone("arm")), (Some(2), None));
    assert_eq!((rig.clip(0), rig.clip(1)), (Some(("kick", 1.0)), None));
    assert_eq!((&rig.body().indices[..], rig.body().joint_count), (&[0, 1, 2][..], 2));
    assert_eq!((rig.cloth().vertices.len() as u32, rig.cloth().joint_count), (ROWS * COLUMNS, 4));

    let mut body = Vec::new();
    rig.skin_body(&posed(&rig, &playing(&[layer(0, 0.5, 1.0)]), 0.0), &mut body);
    let (sin, cos) = 0.8_f32.sin_cos();
    assert_near(body[0].position, [0.0, 1.0 - cos, -sin], 1e-5);
    assert_near(body[0].normal, [0.0, -sin, cos], 1e-5);
    assert_near(body[1].position, Vec3::X, 0.0);
}

#[test]
fn a_model_needs_no_bones() {
    let vertices = Vec3::AXES.map(|axis| Vertex { position: axis.into(), ..Vertex::default() });
    let desc = RigDesc { vertices: vertices.into(), indices: vec![0, 1, 2], ..RigDesc::default() };
    let rig = Rig::new(desc).unwrap();
    let mut animation = playing(&[]);
    let mut body = Vec::new();
    tick(&rig, &mut animation, 0.1, Mat4::IDENTITY);
    let pose = posed(&rig, &animation, 0.0);
    rig.skin_body(&pose, &mut body);
    assert_near(body[2].position, Vec3::Z, 0.0);
    assert_near(body[2].normal, Vec3::ONE.normalize(), 1e-6);
    assert!(draped(&rig, &pose).is_empty());
}

#[test]
fn a_model_that_is_mirrored_at_rest_has_no_mirrored_joint_and_faces_as_it_is_wound() {
    let inverse_bind = Some(Mat4::IDENTITY.to_cols_array());
    let mirror = Bone { scale: [1.0, 1.0, -1.0], inverse_bind, ..bone("mirror", None, [0.0; 3]) };
    // As the glTF importer gives it: turned around already, and with or without normals.
    for normal in [[1.0; 3], [0.0; 3]] {
        let weights = [1.0, 0.0, 0.0, 0.0];
        let corner =
            |axis: Vec3| Vertex { position: axis.into(), normal, weights, ..Vertex::default() };
        let rig = Rig::new(RigDesc {
            bones: vec![mirror.clone()],
            vertices: Vec3::AXES.map(corner).into(),
            indices: vec![0, 2, 1],
            ..RigDesc::default()
        })
        .unwrap();
        let pose = posed(&rig, &playing(&[]), 0.0);
        assert!(!rig.body().is_mirrored(&pose));
        let mut body = Vec::new();
        rig.skin_body(&pose, &mut body);
        for (&index, position) in rig.body().indices.iter().zip([Vec3::X, -Vec3::Z, Vec3::Y]) {
            assert_near(body[index as usize].position, position, 0.0);
            assert_near(body[index as usize].normal, Vec3::new(1.0, 1.0, -1.0).normalize(), 1e-6);
        }
    }
}
