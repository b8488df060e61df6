//! 10 ms of logic and 10 ms of GPU, which fit into a refresh only side by side.

use std::{
    ffi::CStr,
    mem::zeroed,
    ptr::{null, null_mut},
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use anyhow::{Result, anyhow, ensure};

use super::{count_refreshes, render, spin};
use crate::{
    abi::*,
    api::{Functions, call, desc},
    measure::median,
    session::Session,
};

const WORK: f64 = 0.010;
const SECONDS: f64 = 8.0;
/// A software driver draws a picture of this size on one thread, so it leaves the logic a core.
const SIZE: u32 = 64;

const VERTEX: &CStr = c"attribute vec2 a_position; varying vec2 at; varying float rounds;
    void main() { at = a_position; rounds = kakan_value().x; gl_Position = vec4(at, 0.0, 1.0); }";
const FRAGMENT: &CStr = c"varying vec2 at; varying float rounds;
    void main() {
        float x = at.x;
        for (int i = 0; i < 60000 && float(i) < rounds; i++) x = sin(x + at.y);
        gl_FragColor = vec4(x);
    }";

/// Rates are shares of the refreshes, and the rest is seconds.
pub struct Figures {
    pub rate: f64,
    pub rate_without: f64,
    pub gpu: f64,
    pub latency: f64,
    /// Of frames with no load, after the heavy ones.
    pub light_latency: f64,
    pub light_latency_without: f64,
}

fn median_seconds(frames: &[Timing], nanoseconds: fn(&Timing) -> u64) -> f64 {
    median(frames.iter().map(|frame| nanoseconds(frame) as f64 / 1e9))
}

/// `rounds` is the shader's load. With none, logic takes no time either.
fn logic(
    api: &Functions,
    context: Context,
    recorder: Recorder,
    drawn: (Shader, Mesh),
    rounds: &AtomicU32,
) -> Result<()> {
    // SAFETY: zero is valid in every record, and all that they point to is alive.
    unsafe {
        let mut wake = desc!(Wake {});
        while (api.frame_wait)(context, WAIT_FOREVER, &mut wake) == OK {
            let value = [rounds.load(Relaxed) as f32; 4];
            spin(if value[0] > 0.0 { WORK } else { 0.0 });
            call!(
                api,
                target_new(
                    recorder,
                    &desc!(TargetDesc { flags: TARGET_CLEAR_COLOR | TARGET_CLEAR_DEPTH }),
                    null_mut()
                )
            );
            call!(api, state_set_shader(recorder, drawn.0));
            call!(api, job_draw(recorder, Visual { id: drawn.1.id }, null(), value.as_ptr()));
            // The last may find the loop stopped.
            (api.frame_submit)(context, &recorder, 1, WAIT_FOREVER);
        }
    }
    Ok(())
}

fn play(api: &Functions, context: Context, rounds: &AtomicU32) -> Result<Figures> {
    let gpu_time = |frames: &[Timing]| median_seconds(frames, |frame| frame.gpu_duration);
    let latency =
        |frames: &[Timing]| median_seconds(frames, |frame| frame.predicted_time - frame.wake_time);
    let mut heavy_rounds = 100;
    for _ in 0..4 {
        rounds.store(heavy_rounds, Relaxed);
        let took = gpu_time(&render(api, context, 0.5)?);
        heavy_rounds = (f64::from(heavy_rounds) * WORK / took) as u32;
    }
    let run = |flags: u32| -> Result<[Vec<Timing>; 2]> {
        // SAFETY: zero is valid in the descriptor.
        unsafe { call!(api, pacing_configure(context, &desc!(PacingDesc { flags: flags }))) };
        rounds.store(heavy_rounds, Relaxed);
        // The time that the loop takes to change over counts.
        let heavy = render(api, context, SECONDS)?;
        rounds.store(0, Relaxed);
        render(api, context, 2.0)?;
        Ok([heavy, render(api, context, 2.0)?])
    };
    let [serial, light_serial] = run(PACING_NO_OVERLAP)?;
    let [heavy, light] = run(0)?;
    let rate = |frames: &[Timing]| {
        let (refreshes, in_time) = count_refreshes(frames);
        in_time / refreshes
    };
    Ok(Figures {
        rate: rate(&heavy),
        rate_without: rate(&serial),
        gpu: gpu_time(&heavy),
        latency: latency(&heavy),
        light_latency: latency(&light),
        light_latency_without: latency(&light_serial),
    })
}

pub fn measure(api: &Functions) -> Result<Figures> {
    let session = Session::new(api, BACKEND_VULKAN, SIZE)?;
    let Session { context, recorder, .. } = session;
    let corners = [[-1.0_f32, -1.0], [3.0, -1.0], [-1.0, 3.0]];
    let mesh =
        session.create_mesh(&[(c"a_position", ATTRIBUTE_FLOAT2, 0)], &corners, &[0, 1, 2])?;
    let shader = session.create_shader(VERTEX, FRAGMENT)?;
    let rounds = AtomicU32::new(0);
    std::thread::scope(|scope| {
        let logic = scope.spawn(|| logic(api, context, recorder, (shader, mesh), &rounds));
        let figures = play(api, context, &rounds);
        // SAFETY: it takes no pointer.
        unsafe { (api.pacing_set_stopped)(context, 1) };
        logic.join().map_err(|_| anyhow!("the logic thread panicked")).flatten().and(figures)
    })
}
