//! The voxel mesher beside `block-mesh`, on the same chunks.
//!
//! `block-mesh` is handed padded arrays and works out no occlusion. Ours pads for itself.

use std::{array::from_fn, hint::black_box};

use anyhow::{Result, ensure};
use block_mesh::{
    GreedyQuadsBuffer, MergeVoxel, RIGHT_HANDED_Y_UP_CONFIG, Voxel, VoxelVisibility, greedy_quads,
    ndshape::{ConstShape, ConstShape3u32},
};
use serde_json::{Value, json};

use crate::measure::{median, own_cpu};

#[allow(dead_code, unused_imports)]
#[path = "../../src/features/voxels/mesher/mod.rs"]
mod voxels;

use voxels::{Around, Chunk, Mesher, Quad, SIDE};

const ROUNDS: usize = 25;
/// Of each landscape.
const CHUNKS: usize = 8;

type Padded = ConstShape3u32<34, 34, 34>;
/// The kind at a point, in voxels.
type Landscape = fn([f32; 3]) -> u8;

const LANDSCAPES: [(&str, Landscape); 3] = [("hills", hills), ("caves", caves), ("sphere", sphere)];

/// Grass or snow, over earth, over rock.
fn hills([x, y, z]: [f32; 3]) -> u8 {
    let height =
        16.0 + 9.0 * (x * 0.11).sin() * (z * 0.09 + 1.0).cos() + 3.0 * (x * 0.23 + z * 0.31).sin();
    match height - y {
        ..0.0 => 0,
        ..1.0 if y > 22.0 => 4,
        ..1.0 => 1,
        ..4.0 => 2,
        _ => 3,
    }
}

/// Winding hollows in two kinds of rock.
fn caves([x, y, z]: [f32; 3]) -> u8 {
    let wave = |a: f32, b: f32| (a * 0.21).sin() * (b * 0.17).cos();
    if wave(x, y) + wave(y, z) + wave(z, x) > 0.4 { 0 } else { 3 + u8::from(wave(x + y, z) > 0.5) }
}

/// One in each chunk.
fn sphere(point: [f32; 3]) -> u8 {
    let square = |at: f32| (at.rem_euclid(SIDE as f32) - 15.5).powi(2);
    u8::from(point.map(square).iter().sum::<f32>() < 15.0 * 15.0)
}

#[derive(Clone, Copy)]
struct Kind(u8);

impl Voxel for Kind {
    fn get_visibility(&self) -> VoxelVisibility {
        if self.0 == 0 { VoxelVisibility::Empty } else { VoxelVisibility::Opaque }
    }
}

impl MergeVoxel for Kind {
    type MergeValue = u8;

    fn merge_value(&self) -> u8 {
        self.0
    }
}

/// One chunk, in the form that each contender takes.
struct Sample {
    chunks: Vec<Chunk>,
    padded: Vec<Kind>,
}

impl Sample {
    fn new(landscape: Landscape, column: usize) -> Self {
        let kind = |[x, y, z]: [f32; 3]| landscape([x + (column * SIDE) as f32, y, z]);
        let chunk = |at: usize| {
            let start = [at % 3, at / 9, at / 3 % 3].map(|step| (step as f32 - 1.0) * SIDE as f32);
            from_fn(|at| {
                let within = [at % SIDE, at / SIDE / SIDE, at / SIDE % SIDE];
                kind(from_fn(|axis| start[axis] + within[axis] as f32))
            })
        };
        let padded = |at: u32| Kind(kind(Padded::delinearize(at).map(|at| at as f32 - 1.0)));
        Self {
            chunks: (0..27).map(chunk).collect(),
            padded: (0..Padded::SIZE).map(padded).collect(),
        }
    }

    fn ours(&self, mesher: &mut Mesher, quads: &mut Vec<Quad>) {
        let around: Around = from_fn(|at| Some(&self.chunks[at]));
        mesher.mesh(&around, black_box(quads));
    }

    fn theirs(&self, buffer: &mut GreedyQuadsBuffer) {
        let faces = &RIGHT_HANDED_Y_UP_CONFIG.faces;
        greedy_quads(&self.padded, &Padded {}, [0; 3], [33; 3], faces, black_box(buffer));
    }
}

/// Microseconds of CPU for each chunk.
fn time(samples: &[Sample], mut mesh: impl FnMut(&Sample)) -> f64 {
    let start = own_cpu();
    samples.iter().for_each(|sample| mesh(black_box(sample)));
    (own_cpu() - start).as_secs_f64() * 1e6 / samples.len() as f64
}

/// Each round is our time and theirs.
fn figures(rounds: &[[f64; 2]]) -> Value {
    json!({
        "voxel_meshing_speedup": median(rounds.iter().map(|[ours, theirs]| theirs / ours)),
        "kakan_us_per_chunk": median(rounds.iter().map(|round| round[0])),
        "block_mesh_us_per_chunk": median(rounds.iter().map(|round| round[1])),
    })
}

pub fn run() -> Result<Value> {
    let mut mesher = Mesher::default();
    let mut quads = Vec::new();
    let mut buffer = GreedyQuadsBuffer::new(Padded::USIZE);
    let mut mixed = [[0.0; 2]; ROUNDS];
    let mut each = json!({});
    for (name, landscape) in LANDSCAPES {
        let samples: [Sample; CHUNKS] = from_fn(|column| Sample::new(landscape, column));
        let mut counts = [0; 2];
        // This also warms both up.
        for sample in &samples {
            sample.ours(&mut mesher, &mut quads);
            sample.theirs(&mut buffer);
            let area = |quad: &Quad| u32::from(quad.size[0]) * u32::from(quad.size[1]);
            let ours: u32 = quads.iter().map(area).sum();
            let theirs: u32 =
                buffer.quads.groups.iter().flatten().map(|quad| quad.width * quad.height).sum();
            ensure!(
                ours == theirs && ours > 0,
                "{name}: kakan covers {ours} faces, block-mesh {theirs}"
            );
            counts = [counts[0] + quads.len(), counts[1] + buffer.quads.num_quads()];
        }
        let rounds = mixed.each_mut().map(|mixed| {
            let round = [
                time(&samples, |sample| sample.ours(&mut mesher, &mut quads)),
                time(&samples, |sample| sample.theirs(&mut buffer)),
            ];
            *mixed = from_fn(|at| mixed[at] + round[at] / LANDSCAPES.len() as f64);
            round
        });
        each[name] = figures(&rounds);
        each[name]["kakan_quads_per_chunk"] = json!(counts[0] / CHUNKS);
        each[name]["block_mesh_quads_per_chunk"] = json!(counts[1] / CHUNKS);
    }
    let mut all = figures(&mixed);
    all["landscapes"] = each;
    Ok(all)
}
