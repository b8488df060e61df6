//! `bench tiles`: a map of 4096×4096, beside one of 256×256 and a plain copy of its grid.

use std::{ffi::CStr, hint::black_box, mem::zeroed, path::Path, ptr::null};

use anyhow::{Result, ensure};
use glam::{
    Mat4, Vec3,
    camera::rh::{proj::opengl, view::look_at_mat4},
};
use serde_json::{Value, json};

use crate::{
    abi::*,
    api::{Functions, call, desc},
    measure::{median, own_cpu},
    session::Session,
};

const SIDES: [u32; 2] = [256, 4096];
const ROUNDS: usize = 15;
const FRAMES: u32 = 20;

/// Patches of four kinds, with some holes.
pub fn kinds(side: u32) -> Vec<u32> {
    let kind = |x: u32, y: u32| (x / 3 * 7919 + y / 2).wrapping_mul(0x9E37_79B9).rotate_left(7) % 5;
    (0..side * side).map(|at| kind(at % side, at / side)).collect()
}

/// Kind 1 is sand. With `groups`, kinds 2 and 3 connect.
pub fn create(session: &Session<'_>, kinds: &[u32], groups: bool) -> Result<Tilemap> {
    let kind = |kind: u32, shape: u32, group: bool| TileKind {
        kind,
        shape,
        group: group.into(),
        color: [0.0; 3],
    };
    let looks =
        [kind(1, SHAPE_SAND, false), kind(2, SHAPE_BLOCK, groups), kind(3, SHAPE_BLOCK, groups)];
    let side = kinds.len().isqrt() as u32;
    let mut map = Tilemap::default();
    // SAFETY: zero is valid in both descriptors, and all that they point to is alive.
    unsafe {
        let style = desc!(TileStyle {
            kinds: looks.as_ptr(),
            kind_count: 3,
            kind_stride: size_of::<TileKind>() as u32,
            sand_subdivisions: 2
        });
        let desc =
            desc!(TilemapDesc { width: side, height: side, kinds: kinds.as_ptr(), style: &style });
        call!(session.api, tilemap_create(session.context, &desc, &mut map));
    }
    Ok(map)
}

/// Records a square of `span` tiles in the north-west corner, from above.
pub fn record(session: &Session<'_>, map: Tilemap, flags: u32, span: f32) -> Result<()> {
    let middle = Vec3::new(span / 2.0, 0.0, span / 2.0);
    let half = span / 2.0 - 0.5;
    let view: Mat4 = look_at_mat4(middle + Vec3::Y * 10.0, middle, Vec3::NEG_Z);
    session.begin_in(
        session.recorder,
        flags,
        view,
        opengl::orthographic(-half, half, -half, half, 1.0, 20.0),
    )?;
    // SAFETY: null is the identity.
    unsafe {
        call!(session.api, job_draw(session.recorder, Visual { id: map.id }, null(), null()))
    };
    Ok(())
}

fn cpu_ms<R>(work: impl FnOnce() -> Result<R>) -> Result<(f64, R)> {
    let start = own_cpu();
    work().map(|made| ((own_cpu() - start).as_secs_f64() * 1e3, made))
}

/// Microseconds of CPU for each frame, which follows so many edits of single tiles in view.
fn frames(session: &Session<'_>, map: Tilemap, span: u32, edits: u32) -> Result<(f64, Vec<u8>)> {
    let frame = |number: u32| {
        for edit in 0..edits {
            let area = Rect {
                x: (edit * 7 % span) as i32,
                y: (edit * 13 / 5 % span) as i32,
                width: 1,
                height: 1,
            };
            // SAFETY: there is one kind for the one tile.
            unsafe { call!(session.api, tilemap_write(map, &area, &((number + edit) % 4 + 1), 1)) };
        }
        record(session, map, TARGET_CLEAR_COLOR | TARGET_CLEAR_DEPTH, span as f32)?;
        session.end_frame()
    };
    frame(FRAMES - 1)?;
    let (ms, ()) = cpu_ms(|| (0..FRAMES).try_for_each(frame))?;
    Ok((ms * 1e3 / f64::from(FRAMES), session.read()?))
}

pub fn run(library: &Path) -> Result<Value> {
    let api = &Functions::load(library)?;
    let grids = SIDES.map(kinds);
    let mut report = json!({});
    let session = Session::new(api, BACKEND_VULKAN, 64)?;
    let small = create(&session, &grids[0], false)?;
    frames(&session, small, 32, 0)?;
    let used = || session.stats().map(|stats| stats.heap_bytes + stats.gpu_bytes);
    let before = used()?;
    let large = create(&session, &grids[1], false)?;
    frames(&session, large, 32, 0)?;
    report["bytes_per_tile"] = ((used()? - before) as f64 / grids[1].len() as f64).into();

    for (name, span, edits) in
        [("unchanged_frame", 32, 0), ("wide_frame", 128, 0), ("edit", 32, 100)]
    {
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            let small = frames(&session, small, span, edits)?;
            let large = frames(&session, large, span, edits)?;
            let lit = small.1.chunks(4).filter(|pixel| pixel[3] != 0).count();
            ensure!(small.1 == large.1 && lit > 2048, "the two maps do not show the same tiles");
            rounds.push((small.0, large.0));
        }
        report[format!("{name}_us")] = median(rounds.iter().map(|round| round.1)).into();
        report[format!("{name}_ratio")] =
            median(rounds.iter().map(|round| round.1 / round.0)).into();
    }

    // Both take fresh memory from the system, as a level that loads does.
    let null = || Session::new(api, BACKEND_NULL, 1);
    for (name, groups) in [("masks", false), ("grouped_masks", true)] {
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            let session = null()?;
            let copy = cpu_ms(|| Ok(black_box(grids[1].clone())))?.0;
            rounds.push((cpu_ms(|| create(&session, &grids[1], groups))?.0, copy));
            drop(session);
            // SAFETY: it takes no pointer.
            unsafe { libc::malloc_trim(0) };
        }
        report[format!("{name}_ms")] = median(rounds.iter().map(|round| round.0)).into();
        report["copy_ms"] = median(rounds.iter().map(|round| round.1)).into();
        report[format!("{name}_vs_copy")] =
            median(rounds.iter().map(|round| round.0 / round.1)).into();
    }
    Ok(report)
}
