//! Loading other people's glTF files, beside decoding them alone; and a crowd of one model, each in its own pose.

mod decoding;

use std::{
    collections::BTreeSet,
    env,
    ffi::{CStr, CString},
    fs,
    mem::zeroed,
    path::{Path, PathBuf},
    ptr::null,
    time::Instant,
};

use anyhow::{Context as _, Result, ensure};
use glam::{Mat4, Vec3};
use serde_json::{Value, json};

use crate::{
    abi::*,
    api::{Functions, call, desc},
    measure::{cpu_time, median, own_cpu},
    picture,
    session::Session,
};

const ROUNDS: usize = 9;
const COPIES: usize = 1000;

fn load(session: &Session<'_>, file: &Path) -> Result<Model> {
    let path = CString::new(file.as_os_str().as_encoded_bytes())?;
    let mut model = Model::default();
    // SAFETY: zero is valid in the descriptor, and the path is alive.
    unsafe {
        call!(
            session.api,
            model_create(session.context, &desc!(ModelDesc { path: path.as_ptr() }), &mut model)
        );
        call!(session.api, context_flush(session.context));
    }
    Ok(model)
}

/// The milliseconds that pass, and those of every thread's CPU.
fn time(work: impl FnOnce() -> Result<()>) -> Result<[f64; 2]> {
    let (start, cpu) = (Instant::now(), cpu_time(libc::CLOCK_PROCESS_CPUTIME_ID));
    work()?;
    Ok([start.elapsed(), cpu_time(libc::CLOCK_PROCESS_CPUTIME_ID) - cpu]
        .map(|each| each.as_secs_f64() * 1e3))
}

fn loading(api: &Functions, folder: &Path) -> Result<Value> {
    let views: Vec<Value> = serde_json::from_slice(&fs::read(folder.join("views.json"))?)?;
    let names: BTreeSet<&str> = views.iter().filter_map(|view| view["file"].as_str()).collect();
    let mut files = json!({});
    let mut sums = [0.0; 3];
    for name in names {
        let file = folder.join(name);
        let round = |_| {
            let session = Session::new(api, BACKEND_NULL, 1)?;
            let [decode, _] = time(|| decoding::decode(&file))?;
            let [passed, cpu] = time(|| load(&session, &file).map(drop))?;
            Ok([decode, passed, cpu])
        };
        let rounds: Vec<[f64; 3]> =
            (0..ROUNDS).map(round).collect::<Result<_>>().context(name.to_owned())?;
        let medians = [0, 1, 2].map(|at| median(rounds.iter().map(|round| round[at])));
        sums = [0, 1, 2].map(|at| sums[at] + medians[at]);
        files[name] =
            json!({"decode_ms": medians[0], "load_ms": medians[1], "load_cpu_ms": medians[2]});
    }
    let [decode, passed, cpu] = sums;
    Ok(json!({
        "files": files,
        "decode_ms": decode,
        "load_ms": passed,
        "load_vs_decode": passed / decode,
        "load_cpu_vs_decode": cpu / decode,
    }))
}

/// The CPU is that of the host's thread, which has no workers to help it.
fn crowd(api: &Functions, file: &Path, backend: u32) -> Result<Value> {
    let session = Session::new(api, backend, 256)?;
    let model = load(&session, file)?;
    let mut figures = [Figure::default(); COPIES];
    // SAFETY: zero is valid in each record, and all that the calls point to is alive.
    let (info, mut animation) = unsafe {
        call!(api, pacing_configure(session.context, &desc!(PacingDesc { threads: 1 })));
        for figure in &mut figures {
            call!(api, figure_create(model, figure));
        }
        let mut info = desc!(ModelInfo {});
        call!(api, model_get_info(model, &mut info));
        (info, zeroed::<Animation>())
    };
    let size = (Vec3::from(info.high) - Vec3::from(info.low)).max_element();
    let view = Mat4::from_translation(Vec3::new(-16.0, -16.0, 0.0));
    let projection = Mat4::from_scale(Vec3::new(1.0, 1.0, -1.0) / 17.0);
    let mut frame = |number: usize| {
        let start = own_cpu();
        session.begin(view, projection)?;
        for (at, &figure) in figures.iter().enumerate() {
            let time = (at as f32 * 0.37 + number as f32 / 60.0) % 1.0;
            animation.layers[0] =
                AnimationLayer { clip: 0, time, speed: 1.0, weight: 1.0, flags: 0 };
            let place = Mat4::from_translation(Vec3::new((at % 32) as f32, (at / 32) as f32, 0.0));
            let transform = place * Mat4::from_scale(Vec3::splat(1.0 / size));
            // SAFETY: the matrix has its 16 floats.
            unsafe {
                call!(api, figure_set_pose(figure, &animation, 0.0));
                call!(
                    api,
                    job_draw(
                        session.recorder,
                        Visual { id: figure.id },
                        transform.as_ref().as_ptr(),
                        null()
                    )
                );
            }
        }
        session.end_frame()?;
        let spent = own_cpu() - start;
        session.ensure_nothing_dropped()?;
        ensure!(picture::covered(&session.read()?) > 2 * COPIES, "the crowd is not in the picture");
        Ok(spent.as_secs_f64() * 1e3)
    };
    let times: Vec<f64> = (0..=ROUNDS).map(&mut frame).collect::<Result<_>>()?;
    Ok(json!({"cpu_ms": median(times.into_iter().skip(1)), "draws": session.stats()?.draw_calls}))
}

pub fn run(library: &Path) -> Result<Value> {
    let data =
        env::var_os("KAKAN_TEST_DATA").context("KAKAN_TEST_DATA does not name the public files")?;
    let folder = PathBuf::from(data).join("models");
    let api = Functions::load(library)?;
    let mut report = loading(&api, &folder)?;
    let views: Vec<Value> = serde_json::from_slice(&fs::read(folder.join("views.json"))?)?;
    let mage = views
        .iter()
        .find(|view| view["name"] == "meshopt-mage")
        .and_then(|view| view["file"].as_str());
    for (key, file) in [("foxes", "fox.glb"), ("mages", mage.context("the views have no mage")?)] {
        report[key] = crowd(&api, &folder.join(file), BACKEND_VULKAN)?;
    }
    Ok(report)
}
