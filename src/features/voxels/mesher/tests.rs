use std::array::from_fn;

use super::{
    quad::{GROWTH, SHADE, Vertex},
    *,
};

type Place = [i32; 3];
/// A voxel, the way that its face looks, its kind, and the occlusion at `u + 2 * v`.
type Face = (Place, u8, u8, [u8; 4]);

const SHAPES: u32 = 7;

fn hash(value: u32) -> u32 {
    let mix = |value: u32| (value ^ (value >> 15)).wrapping_mul(0x2c1b_3c6d);
    mix(mix(mix(value + 1))) >> 8
}

fn places() -> impl Iterator<Item = Place> {
    (0..32 * 32 * 32).map(|at| [at % 32, at / 1024, at / 32 % 32])
}

fn chunk(kind: impl FnMut(Place) -> u8) -> Box<Chunk> {
    places().map(kind).collect::<Vec<_>>().try_into().unwrap()
}

fn shaped(shape: u32, seed: u32) -> Box<Chunk> {
    let mut count = hash(seed);
    chunk(|[x, y, z]| {
        count += 1;
        let wave = |at: i32| (at as f32 * 0.2 + seed as f32).sin();
        match shape % SHAPES {
            0 => (hash(count) % 2 * hash(count + 1)) as u8,
            1 => u8::from(hash(count).is_multiple_of(20)),
            2 => u8::from(!hash(count).is_multiple_of(20)) * 128,
            3 => u8::from((y as f32) < 16.0 + 20.0 * wave(x) * wave(z)) * (1 + (x + y) as u8 / 9),
            4 => 255,
            5 => 0,
            _ => ((x + y + z) % 2) as u8,
        }
    })
}

/// Successive seeds put each shape in the middle, among random neighbours of which some are missing.
fn scene(seed: u32) -> [Option<Box<Chunk>>; 27] {
    from_fn(|at| match (at, hash(seed * 27 + at as u32)) {
        (13, _) => Some(shaped(seed, seed)),
        (_, pick) => (pick % 5 != 0).then(|| shaped(pick, pick)),
    })
}

fn borrowed(scene: &[Option<Box<Chunk>>; 27]) -> Around<'_> {
    scene.each_ref().map(Option::as_deref)
}

fn alone(chunk: &Chunk) -> Around<'_> {
    from_fn(|at| (at == 13).then_some(chunk))
}

fn mesh(around: &Around) -> Vec<Quad> {
    let mut quads = Vec::new();
    Mesher::default().mesh(around, &mut quads);
    quads
}

fn moved(mut place: Place, axis: usize, by: i32) -> Place {
    place[axis] += by;
    place
}

/// The axis that it faces along, its U and its V.
fn axes(face: u8) -> [usize; 3] {
    [[0, 2, 1], [1, 0, 2], [2, 0, 1]][usize::from(face / 2)]
}

fn kind_at(around: &Around, [x, y, z]: Place) -> u8 {
    around[(13 + (x >> 5) + 3 * (z >> 5) + 9 * (y >> 5)) as usize]
        .map_or(0, |chunk| chunk[((x & 31) + 32 * (z & 31) + 1024 * (y & 31)) as usize])
}

fn naive_face(around: &Around, place: Place, face: u8) -> Option<Face> {
    let [axis, u, v] = axes(face);
    let sign = |bit: usize| bit as i32 % 2 * 2 - 1;
    let kind = kind_at(around, place);
    let front = moved(place, axis, sign(face.into()));
    let solid = |du, dv| u8::from(kind_at(around, moved(moved(front, u, du), v, dv)) != 0);
    let level = |corner: usize| {
        let (du, dv) = (sign(corner), sign(corner / 2));
        match (solid(du, 0), solid(0, dv)) {
            (1, 1) => 3,
            (a, b) => a + b + solid(du, dv),
        }
    };
    (kind != 0 && solid(0, 0) == 0).then(|| (place, face, kind, from_fn(level)))
}

/// With the occlusion that the quad interpolates at each one's corners.
fn faces_of(quad: &Quad) -> impl Iterator<Item = Face> {
    let [_, u, v] = axes(quad.face);
    let [width, height] = quad.size.map(i32::from);
    let [a, b, c, d] = from_fn(|corner| i32::from(quad.occlusion >> (2 * corner)) & 3);
    let level = move |u: i32, v: i32| {
        let sum = (a * (width - u) + b * u) * (height - v) + (c * (width - u) + d * u) * v;
        assert_eq!(sum % (width * height), 0, "{quad:?} smears its occlusion");
        (sum / (width * height)) as u8
    };
    (0..width * height).map(move |at| {
        let (du, dv) = (at % width, at / width);
        let levels = from_fn(|corner| level(du + corner as i32 % 2, dv + corner as i32 / 2));
        (moved(moved(quad.voxel.map(i32::from), u, du), v, dv), quad.face, quad.kind, levels)
    })
}

#[test]
fn quads_cover_exactly_the_faces_of_a_naive_mesher() {
    let mut mesher = Mesher::default();
    let mut quads = Vec::new();
    for seed in 0..3 * SHAPES {
        let scene = scene(seed);
        let around = &borrowed(&scene);
        mesher.mesh(around, &mut quads);
        let mut faces: Vec<Face> = quads.iter().flat_map(faces_of).collect();
        let mut expected: Vec<Face> = places()
            .flat_map(|place| (0..6).filter_map(move |face| naive_face(around, place, face)))
            .collect();
        faces.sort_unstable();
        expected.sort_unstable();
        assert_eq!(faces.iter().zip(&expected).find(|(a, b)| a != b), None, "seed {seed}");
        assert_eq!(faces.len(), expected.len(), "seed {seed}");
    }
    mesher.mesh(&[None; 27], &mut quads);
    assert_eq!(quads, []);
}

#[test]
fn a_flat_floor_is_one_quad() {
    let floor = chunk(|[_, y, _]| u8::from(y < 5) * 7);
    let rock = chunk(|_| 1);
    let around = from_fn(|at| [Some(&*rock), Some(&*floor), None][at / 9]);
    let top = Quad { voxel: [0, 4, 0], size: [32, 32], face: 3, kind: 7, occlusion: 0 };
    assert_eq!(mesh(&around), [top]);
}

#[test]
fn the_shadow_along_a_wall_is_one_quad() {
    let quads = mesh(&alone(&chunk(|[x, y, _]| u8::from(x == 0 || y == 0))));
    let strip = Quad { voxel: [1, 0, 1], size: [1, 30], face: 3, kind: 1, occlusion: 0b10_0010 };
    assert!(quads.contains(&strip));
}

#[test]
fn triangles_face_outward_and_carry_their_quads() {
    let quads = [1, 3].map(|shape| mesh(&alone(&shaped(shape, 1)))).concat();
    let palette = from_fn(|kind| [255, 0, 255, kind as u8]);
    let mut vertices = vec![bytemuck::Zeroable::zeroed()];
    let mut indices = vec![9];
    triangulate(&quads, &palette, &mut vertices, &mut indices);
    assert_eq!([vertices.len(), indices.len()], [4 * quads.len(), 6 * quads.len()]);
    for (quad, indices) in quads.iter().zip(indices.as_chunks::<6>().0) {
        let [axis, u, v] = axes(quad.face);
        let side = quad.face % 2;
        let normal = from_fn(|at| if at == axis { [-127, 127][usize::from(side)] } else { 0 });
        let level = |corner: usize| (quad.occlusion >> (2 * corner)) & 3;
        let expected: [Vertex; 4] = from_fn(|corner| {
            let mut position = quad.voxel.map(f32::from);
            position[axis] += f32::from(side);
            position[u] += [-GROWTH, f32::from(quad.size[0]) + GROWTH][corner % 2];
            position[v] += [-GROWTH, f32::from(quad.size[1]) + GROWTH][corner / 2];
            let light = 255 - SHADE as u8 * level(corner);
            Vertex { position, normal, color: [light, 0, light, quad.kind] }
        });
        let corners = indices
            .map(|at| expected.iter().position(|each| *each == vertices[at as usize]).unwrap());
        for triangle in corners.as_chunks::<3>().0 {
            let [a, b, c] = triangle.map(|corner| expected[corner].position);
            let i = (axis + 1) % 3;
            let j = (axis + 2) % 3;
            let area = (b[i] - a[i]) * (c[j] - a[j]) - (b[j] - a[j]) * (c[i] - a[i]);
            assert!(area * f32::from(normal[axis]) > 0.0, "{quad:?} faces inward");
        }
        let (diagonal, tips): (Vec<usize>, Vec<usize>) = (0..4)
            .partition(|corner| corners[..3].contains(corner) && corners[3..].contains(corner));
        assert!(diagonal == [0, 3] || diagonal == [1, 2]);
        assert!(level(diagonal[0]) + level(diagonal[1]) <= level(tips[0]) + level(tips[1]));
    }
}

#[test]
fn an_edit_changes_just_the_meshes_that_it_touches() {
    // Each neighbour is all rock and alone, so it shows any voxel beside it.
    let rock = chunk(|_| 1);
    let plain = mesh(&alone(&rock));
    let spans = [(0, 1), (1, 31), (31, 32), (0, 32), (0, 0)];
    for pick in 0..125 {
        let spans = [pick % 5, pick / 5 % 5, pick / 25].map(|at| spans[at]);
        let (low, high) = (spans.map(|span| span.0), spans.map(|span| span.1));
        let edited = chunk(|place| {
            u8::from((0..3).all(|axis| (low[axis]..high[axis]).contains(&(place[axis] as u32))))
        });
        let changed = (0..27).filter(|&at| {
            let mut around = alone(&rock);
            around[26 - at] = Some(&edited);
            at != 13 && mesh(&around) != plain
        });
        assert_eq!(
            Vec::from_iter(affected_neighbors(low, high)),
            Vec::from_iter(changed),
            "{spans:?}"
        );
    }
}
