use super::*;

fn tips(rig: &Rig, pose: &Pose) -> [Vec3; 2] {
    [0, 1].map(|at| pose.bones()[at].transform_point3(rig.desc().rag_bones[at].tip.into()))
}

/// Where the hem's tip is after each tick.
fn hems(rig: &Rig, rate: u32, seconds: u32, path: impl Fn(f32) -> Mat4) -> Vec<Vec3> {
    let mut animation = playing(&[]);
    let step = 1.0 / rate as f32;
    let hem = |count| {
        tick(rig, &mut animation, step, path(count as f32 * step));
        tips(rig, &posed(rig, &animation, step))[0]
    };
    (1..=rate * seconds).map(hem).collect()
}

fn walk(time: f32) -> Mat4 {
    Mat4::from_translation(Vec3::Z * 2.0 * time)
}

fn dance(time: f32) -> Mat4 {
    let position = Vec3::new((2.0 * time).sin(), 0.0, 2.0 * (3.0 * time).cos());
    Mat4::from_rotation_translation(Quat::from_rotation_y(2.0 * time.sin()), position)
}

#[test]
fn a_cloak_trails_where_the_forces_balance_at_any_rate() {
    let rig = Rig::new(RigDesc { colliders: Vec::new(), ..figure() }).unwrap();
    // The drag of 2 × 2 is against gravity and the spring's 10 × 0.6.
    let upper = Vec3::new(0.0, -9.81 - 6.0, -4.0).normalize();
    let lower = (Vec3::new(0.0, -9.81, -4.0) + 6.0 * upper).normalize();
    let wanted = Vec3::new(0.0, 1.5, -0.25) + 0.6 * (upper + lower);
    let turned = Mat4::from_rotation_y(2.0);
    for rate in [10, 25, 60] {
        assert_near(hems(&rig, rate, 12, |time| turned * walk(time)).pop().unwrap(), wanted, 0.005);
    }
}

#[test]
fn a_turn_leaves_the_cloak_behind_and_gravity_is_the_worlds() {
    let rig = Rig::new(RigDesc { colliders: Vec::new(), ..figure() }).unwrap();
    assert!(hems(&rig, 10, 1, |time| Mat4::from_rotation_y(3.0 * time))[2].x > 0.05);
    assert!(hems(&rig, 10, 9, |_| Mat4::from_rotation_z(1.5)).pop().unwrap().x < -0.7);
}

#[test]
fn a_shift_of_the_origin_changes_nothing() {
    let rig = Rig::new(figure()).unwrap();
    let shifted =
        |time: f32| Mat4::from_translation(Vec3::X * 100.0 * (time * 0.9).floor()) * walk(time);
    for rate in [10, 60] {
        for (found, wanted) in
            hems(&rig, rate, 4, shifted).into_iter().zip(hems(&rig, rate, 4, walk))
        {
            assert_near(found, wanted, 1e-3);
        }
    }
}

#[test]
fn tips_keep_out_of_colliders_and_come_to_rest_whatever_happens() {
    let rig = Rig::new(figure()).unwrap();
    let jumps = [
        Mat4::from_translation(Vec3::splat(1e30)),
        Mat4::from_translation(Vec3::new(0.0, 1.0, 2.5)),
        Mat4::from_rotation_x(3.0),
        Mat4::from_scale(Vec3::new(-3.0, 1e-3, 50.0)),
        Mat4::from_scale(Vec3::splat(1e-30)),
        Mat4::from_cols_array(&[f32::MAX; 16]),
        Mat4::ZERO,
    ];
    for steps in [&[0.1_f32][..], &[1.0 / 60.0], &[2e-5, 1e-20, 0.0, 3.0, -1.0, 1e30, 0.02, 0.3]] {
        let mut animation = playing(&[layer(0, 0.0, 1.0)]);
        let mut touches = 0;
        for (count, &step) in steps.iter().cycle().take(600).enumerate() {
            let jump =
                if count % 13 == 0 { jumps[count / 13 % jumps.len()] } else { Mat4::IDENTITY };
            let placement =
                Some(jump * dance(count as f32 * step.min(0.1))).filter(Mat4::is_finite);
            tick(&rig, &mut animation, step, placement.unwrap_or(jump));
            for part in [0.0, 0.5, 1.0] {
                let pose = posed(&rig, &animation, part * step);
                let [hem, middle] = tips(&rig, &pose);
                assert!((hem.distance(middle) - 0.6).abs() < 1e-4, "{hem} is off {middle}");
                let least = clearance(&rig, &pose, hem).min(clearance(&rig, &pose, middle));
                assert!(
                    least > 0.049,
                    "{middle} or {hem} is {least} away, {part} after tick {count} of {step}"
                );
                touches += u32::from(least < 0.051);
            }
        }
        assert!(touches > 20);
        animation.layers[0].weight = 0.0;
        (0..150).for_each(|_| tick(&rig, &mut animation, 0.1, Mat4::IDENTITY));
        animation.rags.iter().for_each(|rag| assert_near(rag.velocity, Vec3::ZERO, 0.02));
    }
}

#[test]
fn ten_ticks_a_second_make_a_smooth_picture() {
    let rig = Rig::new(figure()).unwrap();
    let mut animation = playing(&[layer(0, 0.0, 1.0)]);
    let mut last = None;
    let mut travel = 0.0;
    for count in 0..40 {
        tick(&rig, &mut animation, 0.1, dance(count as f32 * 0.1));
        let [start, middle, end] =
            [0.0, 0.05, 0.1].map(|ahead| tips(&rig, &posed(&rig, &animation, ahead))[0]);
        assert_near(start, last.replace(end).unwrap_or(start), 1e-3);
        travel += start.distance(middle).min(middle.distance(end));
    }
    assert!(travel > 2.0, "{travel}");
}

#[test]
fn a_copy_replays_bit_for_bit() {
    let rig = Rig::new(figure()).unwrap();
    let mut scratch = Scratch::default();
    let run = |animation: &mut Animation, from: u32, scratch: &mut Scratch| {
        let mut cloth = Vec::new();
        for count in from..from + 20 {
            rig.tick(animation, 0.07, dance(count as f32 * 0.07), scratch).unwrap();
            rig.drape(&posed(&rig, animation, 0.03), scratch, &mut cloth);
        }
        [bytemuck::bytes_of(animation), bytemuck::cast_slice(&cloth)].concat()
    };
    let mut animation = playing(&[layer(0, 0.0, 0.7)]);
    let earlier = run(&mut animation, 0, &mut scratch);
    let mut copy = animation;
    let later = run(&mut animation, 20, &mut scratch);
    assert!(later != earlier && later == run(&mut copy, 20, &mut Scratch::default()));
}
