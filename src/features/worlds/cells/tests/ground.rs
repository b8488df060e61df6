use std::collections::BTreeMap;

use glam::{Vec2, Vec3};
use proptest::prelude::*;

use crate::features::worlds::cells::*;

fn sampled(size: (u32, u32), height: impl Fn(f32, f32) -> f32) -> Heights {
    let at = |x: u32, z: u32| {
        height(x as f32 / (size.0 - 1).max(1) as f32, z as f32 / (size.1 - 1).max(1) as f32)
    };
    let values: Vec<f32> =
        (0..size.1).flat_map(|z| (0..size.0).map(move |x| (x, z))).map(|(x, z)| at(x, z)).collect();
    Heights::new(size, &values, 0, None).unwrap()
}

/// The rim of one cell in a grid of 3 by 3.
fn rim_of(cells: &[Option<Heights>], at: usize) -> Option<TerrainMesh> {
    let around = |[x, z]: [i64; 2]| {
        let (x, z) = (at as i64 % 3 + x, at as i64 / 3 + z);
        ((0..3).contains(&x) && (0..3).contains(&z))
            .then(|| cells[(z * 3 + x) as usize].as_ref())?
    };
    Some(rim(cells[at].as_ref()?, around))
}

proptest! {
    #![proptest_config(crate::seeded(60))]

    /// The cells disagree on everything, and some are missing.
    #[test]
    fn triangles_cover_each_cell_and_meet_in_identical_vertices(
        shapes in prop::collection::vec(
            prop::option::weighted(0.85, (prop_oneof![1..12_u32, Just(70)], 1..12_u32, 0.0..9.0_f32)),
            9,
        ),
    ) {
        let noise = |(width, height, seed): (u32, u32, f32)|
            sampled((width, height), |x, z| (x * 31.0 + z * 17.0 + seed).sin());
        let cells: Vec<_> = shapes.into_iter().map(|shape| shape.map(noise)).collect();
        let mut edges = BTreeMap::new();
        for (at, heights) in cells.iter().enumerate().filter_map(|(at, cell)| Some((at, cell.as_ref()?))) {
            let rim = rim_of(&cells, at).unwrap();
            let mut area = 0.0;
            prop_assert!(size_of_val(&rim.vertices[..]) + size_of_val(&rim.indices[..]) <= heights.most_rim_bytes(size_of::<Vertex>()));
            for corners in heights.patches().chain([rim]).flat_map(|mesh| mesh.triangles().collect::<Vec<_>>()) {
                let [a, b, c] = corners.map(|each| each.position);
                prop_assert!((b - a).cross(c - a).y > 0.0, "it faces down");
                area += f64::from((b - a).cross(c - a).y) / 2.0;
                let shift = Vec3::new((at % 3) as f32, 0.0, (at / 3) as f32);
                let key = |each: Vertex| (
                    (each.position + shift).to_array().map(f32::to_bits),
                    (each.normal + 0.0).to_array().map(f32::to_bits),
                );
                for side in 0..3 {
                    let (from, to) = (corners[side], corners[(side + 1) % 3]);
                    let middle = (from.position + to.position) / 2.0 + shift;
                    prop_assert!(edges.insert((key(from), key(to)), middle).is_none());
                }
            }
            prop_assert!((area - 1.0).abs() < 1e-4);
        }
        let is_ground = |x: f32, z: f32|
            x.min(z) >= 0.0 && x.max(z) < 3.0 && cells[z as usize * 3 + x as usize].is_some();
        for (&(from, to), at) in &edges {
            let is_inside = is_ground(at.x - 1e-4, at.z - 1e-4) && is_ground(at.x + 1e-4, at.z + 1e-4);
            prop_assert!(!is_inside || edges.contains_key(&(to, from)), "a crack at {at}");
        }
    }
}

#[test]
fn cells_of_one_detail_are_shaded_as_one_field_would_be() {
    let field = |x: f32, z: f32| 3.0 * x * x - 2.0 * z * z + x * z;
    let cell =
        |at: usize| Some(sampled((9, 9), |x, z| field(x + (at % 3) as f32, z + (at / 3) as f32)));
    let cells: Vec<_> = (0..9).map(cell).collect();
    for Vertex { position, normal, .. } in rim_of(&cells, 4).unwrap().vertices {
        let (x, z) = (position.x + 1.0, position.z + 1.0);
        assert!((position.y - field(x, z)).abs() < 1e-5);
        assert!(
            normal.abs_diff_eq(Vec3::new(-6.0 * x - z, 1.0, 4.0 * z - x), 1e-4),
            "{normal} at {x}, {z}"
        );
    }
}

#[test]
fn the_ground_is_the_same_from_both_sides_of_a_border_and_lies_on_the_samples() {
    let mut cells = vec![None; 9];
    (cells[0], cells[1]) =
        (Some(sampled((9, 9), |x, z| x + z * z)), Some(sampled((3, 3), |_, z| 5.0 * z)));
    let height = |at: usize, x: f32, z: f32| {
        cells[at].as_ref().unwrap().ground(&rim_of(&cells, at).unwrap(), Vec2::new(x, z)).position.y
    };
    for z in (0..=20).map(|step| step as f32 / 20.0) {
        assert!((height(0, 1.0, z) - height(1, 0.0, z)).abs() < 1e-5);
    }
    assert!((height(0, 0.3, 0.5) - 0.55).abs() < 1e-6);
    assert!((height(0, 1.0, 0.5) - (1.25 + 2.5) / 2.0).abs() < 1e-6);
}
