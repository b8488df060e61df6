//! `bench startup`: the time to a first picture, and the hitch at a shader's first use.

use std::{env, ffi::CString, fs, mem::zeroed, path::Path, time::Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    abi::*,
    api::{Functions, desc},
    heat,
    measure::median,
    session::Session,
    tiles,
};

const ROUNDS: usize = 7;
const CACHE: &str = "KAKAN_BENCH_CACHE";

/// `name` is a backend, and then "first_frame" or "warmed_up".
pub fn heat(library: &Path, name: &str) -> Result<Value> {
    let kinds = tiles::kinds(32);
    let folder = CString::new(env::var(CACHE)?)?;
    let backend = if name.starts_with("gl") { BACKEND_GL } else { BACKEND_VULKAN };
    let start = Instant::now();
    let api = Functions::load(library)?;
    // SAFETY: zero is valid in the descriptor.
    let options = unsafe { desc!(ContextDesc { backend: backend, cache_folder: folder.as_ptr() }) };
    let session = Session::with(&api, options, 256)?;
    let map = tiles::create(&session, &kinds, false)?;
    let frame = |flags: u32| -> Result<(f64, bool)> {
        let start = Instant::now();
        tiles::record(&session, map, flags | TARGET_CLEAR_COLOR | TARGET_CLEAR_DEPTH, 32.0)?;
        let pixels = session.end_frame().and_then(|()| session.read())?;
        Ok((start.elapsed().as_secs_f64() * 1e3, pixels.iter().any(|&byte| byte != 0)))
    };
    if name.ends_with("warmed_up") {
        ensure!(!frame(TARGET_WARM_UP)?.1, "the warm-up drew something");
    }
    let (first, has_drawn) = frame(0)?;
    ensure!(has_drawn, "the first frame is empty");
    let total = start.elapsed().as_secs_f64() * 1e3;
    let later = (0..5).map(|_| frame(0).map(|frame| frame.0)).collect::<Result<Vec<f64>>>()?;
    Ok(json!([total, first / median(later.into_iter())]))
}

pub fn run(library: &Path) -> Result<Value> {
    let mut report = json!({"library_bytes": fs::metadata(library)?.len()});
    for backend in ["vulkan", "gl"] {
        let mut rounds: Vec<[[f64; 2]; 3]> = Vec::new();
        for _ in 0..ROUNDS {
            let folders = [tempfile::tempdir()?, tempfile::tempdir()?];
            let run = |what: &str, folder: &tempfile::TempDir| -> Result<[f64; 2]> {
                let folder = folder.path().to_str().context("the folder's name is not UTF-8")?;
                let settings = [(CACHE, folder), ("MESA_SHADER_CACHE_DIR", folder)];
                Ok(serde_json::from_value(heat::run(
                    library,
                    "startup",
                    &format!("{backend} {what}"),
                    &settings,
                )?)?)
            };
            rounds.push([
                run("first_frame", &folders[0])?,
                run("first_frame", &folders[0])?,
                run("warmed_up", &folders[1])?,
            ]);
        }
        let of = |run: usize, figure: usize| median(rounds.iter().map(|round| round[run][figure]));
        report[backend] = json!({
            "first_frame_cold_ms": of(0, 0),
            "first_frame_warm_ms": of(1, 0),
            "first_use_vs_steady": of(0, 1),
            "warmed_up_vs_steady": of(2, 1),
        });
    }
    Ok(report)
}
