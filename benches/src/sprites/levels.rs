//! What a frame of a level costs, on a map of 4096x4096 cells and on one of 128x128, with the same cells in view.

use std::{
    ffi::{CStr, CString},
    fs,
    mem::zeroed,
    path::Path,
    ptr::null,
    time::Instant,
};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::kakan::begin;
use crate::{
    abi::*,
    api::{Functions, call, desc},
    measure::{median, own_cpu},
    session::Session,
};

const SIZE: u32 = 1024;
const SIDES: [usize; 2] = [128, 4096];
const ROUNDS: usize = 9;
const FRAMES: u32 = 100;

/// Also gives the seconds that loading took.
fn load(session: &Session<'_>, folder: &Path, side: usize) -> Result<(Level, f64)> {
    let row: Vec<String> = (0..side).map(|column| (1 + column * 7 % 64).to_string()).collect();
    let cells = vec![row.join(","); side].join(",\n");
    let map = format!(
        r#"<map orientation="orthogonal" width="{side}" height="{side}" tilewidth="16" tileheight="16">
        <tileset firstgid="1" tilewidth="16" tileheight="16"><image source="tiles.png"/></tileset>
        <layer width="{side}" height="{side}"><data encoding="csv">{cells}</data></layer></map>"#
    );
    let file = folder.join(format!("{side}.tmx"));
    fs::write(&file, map)?;
    let path = CString::new(file.into_os_string().into_encoded_bytes())?;
    let mut level = Level::default();
    let start = Instant::now();
    // SAFETY: zero is valid in the descriptor, and the path ends in a zero.
    unsafe {
        call!(
            session.api,
            level_load(session.context, &desc!(LevelDesc { path: path.as_ptr() }), &mut level)
        )
    };
    Ok((level, start.elapsed().as_secs_f64()))
}

/// In microseconds.
fn frame_cost(session: &Session<'_>, level: Level) -> Result<f64> {
    let start = own_cpu();
    for frame in 0..FRAMES {
        begin(session, SIZE, [frame as f32 * 7.3; 2])?;
        // SAFETY: both pointers may be null.
        unsafe {
            call!(session.api, job_draw(session.recorder, Visual { id: level.id }, null(), null()))
        };
        session.end_frame()?;
    }
    session.ensure_nothing_dropped()?;
    Ok((own_cpu() - start).as_secs_f64() * 1e6 / f64::from(FRAMES))
}

pub fn run(api: &Functions) -> Result<Value> {
    let folder = tempfile::tempdir()?;
    image::RgbaImage::from_pixel(128, 128, image::Rgba([255; 4]))
        .save(folder.path().join("tiles.png"))?;
    let session = Session::new(api, BACKEND_GL, SIZE)?;
    let (small, _) = load(&session, folder.path(), SIDES[0])?;
    let (large, load_seconds) = load(&session, folder.path(), SIDES[1])?;
    let round = |_| Ok([frame_cost(&session, small)?, frame_cost(&session, large)?]);
    let rounds: Vec<[f64; 2]> = (0..ROUNDS).map(round).collect::<Result<_>>()?;
    Ok(json!({
        "small_frame_us": median(rounds.iter().map(|round| round[0])),
        "large_frame_us": median(rounds.iter().map(|round| round[1])),
        "ratio": median(rounds.iter().map(|round| round[1] / round[0])),
        "tiles_in_view": session.stats()?.instances,
        "large_load_seconds": load_seconds,
    }))
}
