//! A frame's prepare work on one thread and on two; and the voxel mesher beside `block-mesh`.

use std::{
    ffi::CStr,
    mem::zeroed,
    path::Path,
    ptr::{null, null_mut},
};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::{
    abi::*,
    api::{Functions, call, desc},
    measure::median,
    meshing,
    session::Session,
};

const FIGURES: usize = 200;
const BONES: u32 = 16;
/// Along each side of a figure's sheet of vertices, whose lower quarter is cloth.
const SIDE: u32 = 32;
/// Chunks along each side of the ground, each of which is edited in each frame.
const CHUNKS: u32 = 4;
const ROUNDS: usize = 25;
const FRAMES: usize = 4;

struct Crowd<'a> {
    session: Session<'a>,
    figures: [Figure; FIGURES],
    ground: Voxels,
    frames: u32,
}

/// A tube on a chain of bones that bends, with a capsule inside.
fn create_model(api: &Functions, context: Context) -> Result<Model> {
    let times = [0.0_f32, 1.0];
    let turns = [0.0_f32, 0.0, 0.0, 1.0, 0.0, 0.0, 0.1, 0.995];
    let channel = |bone: u32| Channel {
        bone,
        kind: CHANNEL_ROTATION,
        interpolation: KEYS_LINEAR,
        key_count: 2,
        times: times.as_ptr(),
        values: turns.as_ptr(),
    };
    let channels: Vec<Channel> = (0..BONES).map(channel).collect();
    let clip = Clip {
        channel_count: BONES,
        channel_stride: size_of::<Channel>() as u32,
        channels: channels.as_ptr(),
        name: null(),
    };
    let corners =
        (0..SIDE - 1).flat_map(|row| (0..SIDE - 1).map(move |column| row * SIDE + column));
    let indices: Vec<u32> =
        corners.flat_map(|at| [at, at + SIDE, at + 1, at + 1, at + SIDE, at + SIDE + 1]).collect();
    let collider =
        Collider { shape: COLLIDER_CAPSULE, bone: 0, a: [0.0; 3], b: [0.0, 1.0, 0.0], radius: 0.3 };
    let mut model = Model::default();
    // SAFETY: zero is valid in every record, and all that they point to is alive.
    unsafe {
        let bones: Vec<Bone> = (0..BONES as i32)
            .map(|at| Bone { parent: at - 1, translation: [0.0, 0.1, 0.0], ..zeroed() })
            .collect();
        let vertex = |at: u32| {
            let row = at / SIDE;
            let (sine, cosine) = (at as f32 / SIDE as f32 * std::f32::consts::TAU).sin_cos();
            let position = [0.3 * cosine, row as f32 / 20.0, 0.3 * sine];
            let slack = if row < SIDE / 4 { 0.2 } else { 0.0 };
            ModelVertex {
                position,
                bones: [row / 2, (row / 2 + 1).min(BONES - 1), 0, 0],
                weights: [0.7, 0.3, 0.0, 0.0],
                slack,
                ..zeroed()
            }
        };
        let vertices: Vec<ModelVertex> = (0..SIDE * SIDE).map(vertex).collect();
        let desc = desc!(ModelDesc {
            bones: bones.as_ptr(),
            bone_count: BONES,
            bone_stride: size_of::<Bone>() as u32,
            clips: &clip,
            clip_count: 1,
            clip_stride: size_of::<Clip>() as u32,
            vertices: vertices.as_ptr(),
            vertex_count: SIDE * SIDE,
            vertex_stride: size_of::<ModelVertex>() as u32,
            indices: indices.as_ptr(),
            index_count: indices.len() as u32,
            colliders: &collider,
            collider_count: 1,
            collider_stride: size_of::<Collider>() as u32,
        });
        call!(api, model_create(context, &desc, &mut model));
    }
    Ok(model)
}

impl<'a> Crowd<'a> {
    fn new(api: &'a Functions) -> Result<Self> {
        let session = Session::new(api, BACKEND_NULL, 64)?;
        let figures = [Figure::default(); FIGURES];
        let mut crowd = Self { session, figures, ground: Voxels::default(), frames: 0 };
        let side = 32 * CHUNKS;
        let hills = |at: u32| {
            14.0 + 6.0 * ((at % side) as f32 / 9.0).sin()
                + 5.0 * ((at / side % side) as f32 / 7.0).cos()
        };
        let kinds: Vec<u8> = (0..side * side * 32)
            .map(|at| u8::from(((at / side / side) as f32) < hills(at)))
            .collect();
        // SAFETY: zero is valid in every descriptor, and all that they point to is alive.
        unsafe {
            let model = create_model(api, crowd.session.context)?;
            let area = VoxelBox { x: 0, y: 0, z: 0, width: side, height: 32, depth: side };
            call!(
                api,
                voxels_create(
                    crowd.session.context,
                    &desc!(VoxelsDesc { area: area, kinds: kinds.as_ptr() }),
                    &mut crowd.ground
                )
            );
            for figure in &mut crowd.figures {
                call!(api, figure_create(model, figure));
            }
        }
        Ok(crowd)
    }

    /// Gives the milliseconds of its prepare work.
    fn frame(&mut self) -> Result<f64> {
        self.frames += 1;
        let Self { session: Session { api, context, recorder, .. }, ground, frames, .. } = *self;
        // SAFETY: zero is valid in every record, and all that they point to is alive.
        unsafe {
            let (mut animation, mut timing): (Animation, _) = (zeroed(), desc!(Timing {}));
            call!(api, target_new(recorder, null(), null_mut()));
            for (at, &figure) in self.figures.iter().enumerate() {
                animation.layers[0] = AnimationLayer {
                    clip: 0,
                    time: (at as f32 / 77.0 + frames as f32 / 60.0).fract(),
                    speed: 1.0,
                    weight: 1.0,
                    flags: 0,
                };
                call!(api, figure_set_pose(figure, &animation, 0.0));
                call!(api, job_draw(recorder, Visual { id: figure.id }, null(), null()));
            }
            for at in 0..(CHUNKS * CHUNKS) as i32 {
                let area = VoxelBox {
                    x: at % CHUNKS as i32 * 32 + 9,
                    y: 29,
                    z: at / CHUNKS as i32 * 32 + 9,
                    width: 1,
                    height: 1,
                    depth: 1,
                };
                call!(api, voxels_write(ground, &area, &(frames as u8 % 2), 1));
            }
            call!(
                api,
                job_draw(
                    recorder,
                    Visual { id: ground.id },
                    glam::Mat4::from_scale(glam::Vec3::splat(0.005)).as_ref().as_ptr(),
                    null()
                )
            );
            let stats = self.session.end_frame().and_then(|()| self.session.stats())?;
            call!(api, frame_get_timing(context, 0, &mut timing));
            ensure!(
                stats.prepared_jobs == FIGURES as u32 + CHUNKS * CHUNKS && stats.dropped_jobs == 0,
                "only {} jobs were prepared",
                stats.prepared_jobs
            );
            Ok((timing.prepare_end_time - timing.arrival_time) as f64 / 1e6)
        }
    }

    fn round(&mut self, threads: u32) -> Result<f64> {
        // SAFETY: zero is valid in the descriptor.
        unsafe {
            call!(
                self.session.api,
                pacing_configure(self.session.context, &desc!(PacingDesc { threads: threads }))
            )
        };
        self.frame()?;
        (0..FRAMES).map(|_| Ok(self.frame()? / FRAMES as f64)).sum()
    }
}

pub fn run(library: &Path) -> Result<Value> {
    let api = Functions::load(library)?;
    let mut crowd = Crowd::new(&api)?;
    let rounds =
        (0..ROUNDS).map(|_| Ok([crowd.round(1)?, crowd.round(2)?])).collect::<Result<Vec<_>>>()?;
    let mut report = meshing::run()?;
    report["two_thread_speedup"] = json!(median(rounds.iter().map(|[one, two]| one / two)));
    report["one_thread_ms"] = json!(median(rounds.iter().map(|round| round[0])));
    report["two_threads_ms"] = json!(median(rounds.iter().map(|round| round[1])));
    Ok(report)
}
