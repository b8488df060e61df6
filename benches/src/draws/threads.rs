//! Two recorders, filled by one thread and by two; and the memory that a job takes.

use std::{
    ffi::CStr,
    sync::Barrier,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{
    cubes::{self, COUNT, Case},
    kakan::Kakan,
};
use crate::{
    abi::*,
    api::{Functions, call},
    measure::median,
    race::Contender,
};

const ROUNDS: usize = 25;

fn bytes_per_job(api: &Functions) -> Result<[f64; 2]> {
    // With a value each, these jobs would just fill kakan's tables, which grow by doubling.
    let mut kakan = Kakan::new(api, BACKEND_VULKAN, Case::Each)?;
    let count = 1 << 16;
    let mut after = |count: usize| -> Result<[u64; 2]> {
        for _ in 0..6 {
            kakan.record(&cubes::pose(count, 0.0)).and_then(|()| kakan.end_frame())?;
        }
        kakan.session.stats().map(|stats| [stats.heap_bytes, stats.gpu_bytes])
    };
    let few = after(1)?;
    let many = after(count)?;
    Ok([0, 1].map(|at| (many[at] - few[at]) as f64 / count as f64))
}

pub fn run(api: &Functions) -> Result<Value> {
    let [heap, gpu] = bytes_per_job(api)?;
    let kakan = Kakan::new(api, BACKEND_VULKAN, Case::Each)?;
    let context = kakan.session.context;
    let mut recorders = [kakan.session.recorder; 2];
    // SAFETY: the output is valid to write to.
    unsafe { call!(api, recorder_create(context, &mut recorders[1])) };
    let pose = cubes::pose(COUNT, 0.0);
    let clear = TARGET_CLEAR_COLOR | TARGET_CLEAR_DEPTH;
    // From when all its threads are ready until this one has recorded its halves of the cubes.
    let record = |halves: &[usize], ready: &Barrier| -> Result<(Instant, Instant)> {
        ready.wait();
        let start = Instant::now();
        for &half in halves {
            kakan.record_in(
                recorders[half],
                [clear, 0][half],
                &pose[half * COUNT / 2..][..COUNT / 2],
            )?;
        }
        Ok((start, Instant::now()))
    };
    let frame = |shares: &[&[usize]]| -> Result<(Duration, Vec<u8>)> {
        let ready = Barrier::new(shares.len());
        let spans = thread::scope(|scope| {
            let threads: Vec<_> =
                shares.iter().map(|halves| scope.spawn(|| record(halves, &ready))).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().expect("it does not panic"))
                .collect::<Result<Vec<_>>>()
        })?;
        // SAFETY: there are two recorders.
        unsafe {
            call!(api, frame_submit(context, recorders.as_ptr(), 2, WAIT_FOREVER));
            call!(api, frame_render(context, 0));
        }
        let (first, last) =
            spans.iter().fold(spans[0], |all, span| (all.0.min(span.0), all.1.max(span.1)));
        Ok((last - first, kakan.session.read()?))
    };
    let mut ratios = Vec::new();
    for _ in 0..ROUNDS {
        let one = frame(&[&[0, 1]])?;
        let two = frame(&[&[0], &[1]])?;
        ensure!(one.1 == two.1 && one.1.contains(&255), "two threads drew another picture");
        ratios.push(one.0.div_duration_f64(two.0));
    }
    Ok(json!({
        "two_thread_record_speedup": median(ratios.into_iter()),
        "heap_bytes_per_job": heap,
        "gpu_bytes_per_job": gpu,
    }))
}
