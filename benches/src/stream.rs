//! A flight over a streamed world, beside standing still in it: on a plane, and over a corner of a sphere.

use std::{
    f64::consts::FRAC_PI_2,
    ffi::{CStr, c_void},
    mem::zeroed,
    path::Path,
    ptr::null,
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use glam::{
    Mat4, Vec3,
    camera::rh::{proj::opengl, view::look_to_mat4},
};
use serde_json::{Value, json};

use crate::{
    abi::*,
    api::{Functions, call, desc},
    measure::{median, own_cpu, percentile},
    session::Session,
};

const CROSSINGS: usize = 10_000;
/// Memory is weighed in flight, with the buffers for uploads that kakan frees once the observer rests.
const WEIGHED_CROSSINGS: usize = 50;
const CELL: f64 = 100.0;
const SPHERE_CELLS: u32 = 4096;
const SIZE: u32 = 64;
const SLOW_LOAD: Duration = Duration::from_millis(50);
const PERIOD: Duration = Duration::from_micros(16_667);
const FRAMES_A_CROSSING: usize = 30;
/// Each is this many crossings, and as long of standing still.
const ROUNDS: usize = 5;
const CROSSINGS_A_ROUND: usize = 10;

struct Loader {
    api: Functions,
    is_round: bool,
    is_slow: AtomicBool,
    loads: AtomicU64,
}

unsafe extern "C" fn load(request: *const CellRequest, user: *mut c_void) {
    // SAFETY: `user` is the loader, and the descriptors point to what is alive.
    unsafe {
        let loader = &*user.cast::<Loader>();
        let CellRequest { lod, cell, .. } = *request;
        if loader.is_slow.load(Relaxed) {
            sleep(SLOW_LOAD);
        }
        let side = (32 >> lod) + 1;
        let mut directions = vec![[0.0; 3]; (side * side) as usize];
        if loader.is_round {
            (loader.api.cell_get_directions)(request, side, directions.as_mut_ptr().cast());
        }
        let height = |at: u32| {
            let along = |cell: i64, at: u32| cell as f64 + f64::from(at) / f64::from(side - 1);
            let [x, z, _] = match loader.is_round {
                true => {
                    directions[at as usize].map(|part| part * f64::from(SPHERE_CELLS) / FRAC_PI_2)
                }
                false => [along(cell.column, at % side), along(cell.row, at / side), 0.0],
            };
            (32_768.0 + 30_000.0 * (2.3 * x).sin() * (1.7 * z).cos()) as u16
        };
        let mut heights: Vec<u16> = (0..side * side).map(height).collect();
        let image = desc!(Image {
            width: side,
            height: side,
            format: FORMAT_R16,
            pixels: heights.as_mut_ptr().cast(),
            pixels_size: heights.len() * 2
        });
        (loader.api.cell_answer)(request, &desc!(CellDesc { heights: &image, height_scale: 20.0 }));
        loader.loads.fetch_add(1, Relaxed);
    }
}

struct Flight<'a> {
    session: Session<'a>,
    world: World,
    place: Place,
    direction: [f64; 3],
    /// How many cell lengths it has gone.
    crossings: f64,
}

impl<'a> Flight<'a> {
    fn new(loader: &'a Loader) -> Result<Self> {
        let api = &loader.api;
        let session = Session::new(&loader.api, BACKEND_VULKAN, SIZE)?;
        let place = Place { cell: Cell::default(), x: CELL / 2.0, y: 80.0, z: CELL / 2.0 };
        let mut flight = Self {
            session,
            world: World::default(),
            place,
            direction: [1.0, 0.0, 0.0],
            crossings: 0.0,
        };
        let sphere_cells = if loader.is_round { SPHERE_CELLS } else { 0 };
        // SAFETY: zero is valid in every descriptor, and the loader outlives the context.
        unsafe {
            let residency = desc!(Residency { ring_count: 3, radii: [1, 3, 6, 0, 0, 0, 0, 0] });
            let user = std::ptr::from_ref(loader).cast_mut().cast();
            let loader = desc!(LoaderDesc { threads: 8, callback: Some(load), user: user });
            let world = desc!(WorldDesc {
                cell_size: CELL as f32,
                residency: &residency,
                loader: &loader,
                sphere_cells: sphere_cells
            });
            call!(api, world_create(flight.session.context, &world, &mut flight.world));
        }
        flight.go(0.0, WAIT_FOREVER).map(|_| flight)
    }

    /// Jumps to where a round's flight has a corner of the sphere in its middle.
    fn jump_before_corner(&mut self) -> Result<()> {
        let latitude = (1.0_f64 / 3.0).sqrt().asin().to_degrees();
        let corner = Geographic { latitude, longitude: 45.0, height: self.place.y, heading: 70.0 };
        // SAFETY: the place and the direction are valid to write to.
        unsafe {
            call!(
                self.session.api,
                world_from_geographic(
                    self.world,
                    &corner,
                    &mut self.place,
                    self.direction.as_mut_ptr()
                )
            )
        };
        self.go(-CELL * CROSSINGS_A_ROUND as f64 / 2.0, WAIT_FOREVER).map(drop)
    }

    /// Moves straight on, and gives the share of the cells that are ready.
    fn go(&mut self, way: f64, timeout_ms: u32) -> Result<f64> {
        self.crossings += way.max(0.0) / CELL;
        // SAFETY: the records are valid to write to.
        unsafe {
            let mut progress = desc!(WorldProgress {});
            call!(
                self.session.api,
                world_travel(self.world, &mut self.place, self.direction.as_mut_ptr(), way)
            );
            call!(self.session.api, world_observe(self.world, 0, &mut self.place, null()));
            call!(
                self.session.api,
                world_get_progress(self.world, null(), timeout_ms, &mut progress)
            );
            Ok(f64::from(progress.ready) / f64::from(progress.wanted))
        }
    }

    /// Gives the CPU time of the render call, and how long it took.
    fn frame(&self) -> Result<[Duration; 2]> {
        let Session { api, context, recorder, .. } = self.session;
        let mut pose = [0.0; 16];
        // SAFETY: the matrix has room.
        unsafe {
            call!(
                api,
                world_get_pose(
                    self.world,
                    0,
                    &self.place,
                    self.direction.as_ptr(),
                    pose.as_mut_ptr()
                )
            )
        };
        let down = look_to_mat4(Vec3::ZERO, Vec3::new(0.0, -0.3, -1.0).normalize(), Vec3::Y);
        let view = down * Mat4::from_cols_array(&pose).inverse();
        let projection = opengl::perspective(1.0, 16.0 / 9.0, 1.0, 2000.0);
        self.session.begin(view, projection)?;
        // SAFETY: null is the identity, and the event is valid to write to.
        unsafe {
            call!(api, job_draw(recorder, Visual { id: self.world.id }, null(), null()));
            self.session.submit()?;
            let start = Instant::now();
            let cpu = own_cpu();
            self.session.render()?;
            let times = [own_cpu() - cpu, start.elapsed()];
            let mut event = desc!(Event {});
            while (api.event_poll)(context, &mut event) == OK {
                ensure!(event.status == OK, "{:?}", CStr::from_ptr(event.message.as_ptr()));
            }
            Ok(times)
        }
    }

    /// Frames at 60 Hz. Gives each one's milliseconds of CPU and in all, and the least share of cells ready.
    fn paced(&mut self, step: f64) -> Result<(Vec<[f64; 2]>, f64)> {
        let mut frames = Vec::new();
        let mut least = 1.0_f64;
        for _ in 0..CROSSINGS_A_ROUND * FRAMES_A_CROSSING {
            let start = Instant::now();
            least = least.min(self.go(step, 0)?);
            frames.push(self.frame()?.map(|time| time.as_secs_f64() * 1e3));
            sleep(PERIOD.saturating_sub(start.elapsed()));
        }
        Ok((frames, least))
    }

    /// Lets all cells come. It fails unless there is ground in view.
    fn settle(&mut self) -> Result<()> {
        self.go(0.0, WAIT_FOREVER)?;
        (0..5).try_for_each(|_| self.frame().map(drop))?;
        let pixels = self.session.read()?;
        ensure!(
            pixels[pixels.len() / 2..].chunks(4).all(|pixel| pixel[3] == 255),
            "the ground has holes"
        );
        Ok(())
    }

    /// One frame for each crossing, up to this one. Gives the most bytes that kakan has had on its heap and on the
    /// GPU during the last of them.
    fn hurry_to(&mut self, crossing: usize) -> Result<u64> {
        let mut most = 0;
        while self.crossings.round() < crossing as f64 {
            self.go(CELL, WAIT_FOREVER).and_then(|_| self.frame())?;
            if self.crossings > (crossing - WEIGHED_CROSSINGS) as f64 {
                let stats = self.session.stats()?;
                most = most.max(stats.heap_bytes + stats.gpu_bytes);
            }
        }
        self.settle().map(|()| most)
    }
}

pub fn run(library: &Path) -> Result<Value> {
    let mut figures = fly(library, false)?;
    figures["sphere"] = fly(library, true)?;
    Ok(figures)
}

fn fly(library: &Path, is_round: bool) -> Result<Value> {
    let loader =
        Loader { api: Functions::load(library)?, is_round, is_slow: false.into(), loads: 0.into() };
    let mut flight = Flight::new(&loader)?;
    let early = flight.hurry_to(100)?;

    loader.is_slow.store(true, Relaxed);
    let mut rounds = Vec::new();
    let mut longest = 0.0_f64;
    let mut least = 1.0_f64;
    for _ in 0..ROUNDS {
        if is_round {
            flight.jump_before_corner()?;
        }
        flight.settle()?;
        let (still, _) = flight.paced(0.0)?;
        let (moving, ready) = flight.paced(CELL / FRAMES_A_CROSSING as f64)?;
        longest = moving.iter().map(|frame| frame[1]).fold(longest, f64::max);
        least = least.min(ready);
        let [still, moving] =
            [still, moving].map(|frames| percentile(frames.iter().map(|frame| frame[0]), 0.99));
        rounds.push([moving / still, moving, still]);
    }
    loader.is_slow.store(false, Relaxed);

    let late = flight.hurry_to(CROSSINGS)?;
    let [ratio, moving, still] =
        [0, 1, 2].map(|figure| median(rounds.iter().map(|round| round[figure])));
    Ok(json!({
        "crossing_p99_ratio": ratio,
        "moving_p99_ms": moving,
        "still_p99_ms": still,
        "longest_render_call_ms": longest,
        "least_share_ready": least,
        "memory_growth": late as f64 / early as f64,
        "bytes_after_100": early,
        "bytes_at_end": late,
        "crossings": flight.crossings.round(),
        "cells_loaded": loader.loads.load(Relaxed),
    }))
}
