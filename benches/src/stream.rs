//! A flight over a streamed world, beside standing still in it.

use std::{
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
    Vec3,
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
const CELL: f64 = 100.0;
const SIZE: u32 = 64;
const SLOW_LOAD: Duration = Duration::from_millis(50);
const PERIOD: Duration = Duration::from_micros(16_667);
const FRAMES_A_CROSSING: usize = 30;
/// Each is this many crossings, and as long of standing still.
const ROUNDS: usize = 5;
const CROSSINGS_A_ROUND: usize = 10;

struct Loader {
    api: Functions,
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
        let height = |at: u32| {
            let along = |cell: i64, at: u32| cell as f64 + f64::from(at) / f64::from(side - 1);
            (32_768.0
                + 30_000.0
                    * (2.3 * along(cell.column, at % side)).sin()
                    * (1.7 * along(cell.row, at / side)).cos()) as u16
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
}

impl<'a> Flight<'a> {
    fn new(loader: &'a Loader) -> Result<Self> {
        let api = &loader.api;
        let session = Session::new(&loader.api, BACKEND_VULKAN, SIZE)?;
        let place = Place { cell: Cell::default(), x: CELL / 2.0, y: 80.0, z: CELL / 2.0 };
        let mut flight = Self { session, world: World::default(), place };
        // SAFETY: zero is valid in every descriptor, and the loader outlives the context.
        unsafe {
            let residency = desc!(Residency { ring_count: 3, radii: [1, 3, 6, 0, 0, 0, 0, 0] });
            let user = std::ptr::from_ref(loader).cast_mut().cast();
            let loader = desc!(LoaderDesc { threads: 8, callback: Some(load), user: user });
            let world =
                desc!(WorldDesc { cell_size: CELL as f32, residency: &residency, loader: &loader });
            call!(api, world_create(flight.session.context, &world, &mut flight.world));
        }
        flight.go(0.0, WAIT_FOREVER).map(|_| flight)
    }

    /// Moves east, and gives the share of the cells that are ready.
    fn go(&mut self, way: f64, timeout_ms: u32) -> Result<f64> {
        self.place.x += way;
        // SAFETY: the records are valid to write to.
        unsafe {
            let mut progress = desc!(WorldProgress {});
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
        let Self {
            session: Session { api, context, recorder, .. },
            place: Place { x, y, z, .. },
            ..
        } = *self;
        let view = look_to_mat4(
            Vec3::new(x as f32, y as f32, z as f32),
            Vec3::new(1.0, -0.3, 0.0).normalize(),
            Vec3::Y,
        );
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

    /// On kakan's heap and on the GPU, once all has settled. It fails unless there is ground in view.
    fn bytes(&mut self) -> Result<u64> {
        self.go(0.0, WAIT_FOREVER)?;
        (0..5).try_for_each(|_| self.frame().map(drop))?;
        let pixels = self.session.read()?;
        ensure!(
            pixels[pixels.len() / 2..].chunks(4).all(|pixel| pixel[3] == 255),
            "the ground has holes"
        );
        self.session.stats().map(|stats| stats.heap_bytes + stats.gpu_bytes)
    }

    /// One frame for each crossing, up to this one.
    fn hurry_to(&mut self, crossing: usize) -> Result<()> {
        while self.place.cell.column < crossing as i64 {
            self.go(CELL, WAIT_FOREVER).and_then(|_| self.frame())?;
        }
        Ok(())
    }
}

pub fn run(library: &Path) -> Result<Value> {
    let loader = Loader { api: Functions::load(library)?, is_slow: false.into(), loads: 0.into() };
    let mut flight = Flight::new(&loader)?;
    flight.hurry_to(100)?;
    let early = flight.bytes()?;

    loader.is_slow.store(true, Relaxed);
    let mut rounds = Vec::new();
    let mut longest = 0.0_f64;
    let mut least = 1.0_f64;
    for _ in 0..ROUNDS {
        flight.bytes()?;
        let (still, _) = flight.paced(0.0)?;
        let (moving, ready) = flight.paced(CELL / FRAMES_A_CROSSING as f64)?;
        longest = moving.iter().map(|frame| frame[1]).fold(longest, f64::max);
        least = least.min(ready);
        let [still, moving] =
            [still, moving].map(|frames| percentile(frames.iter().map(|frame| frame[0]), 0.99));
        rounds.push([moving / still, moving, still]);
    }
    loader.is_slow.store(false, Relaxed);

    flight.hurry_to(CROSSINGS)?;
    let [ratio, moving, still] =
        [0, 1, 2].map(|figure| median(rounds.iter().map(|round| round[figure])));
    let late = flight.bytes()?;
    Ok(json!({
        "crossing_p99_ratio": ratio,
        "moving_p99_ms": moving,
        "still_p99_ms": still,
        "longest_render_call_ms": longest,
        "least_share_ready": least,
        "memory_growth": late as f64 / early as f64,
        "bytes_after_100": early,
        "bytes_at_end": late,
        "crossings": flight.place.cell.column,
        "cells_loaded": loader.loads.load(Relaxed),
    }))
}
