//! `bench sprites`: 100,000 turning, tinted sprites, one call each, beside SDL 3's renderer on the same GL driver.

mod kakan;
mod levels;
mod sdl;

use std::{env, path::Path};

use anyhow::{Result, ensure};
use glam::Vec2;
use serde_json::{Value, json};

use crate::{
    api::Functions,
    heat, picture,
    race::{self, Pixels, Subject},
};

/// As in `bench scene`. Each round ends in a read-back, which would otherwise be a part of both sides' time.
const SIZE: u32 = 256;
const SPRITE_SIDE: f32 = 16.0;
/// The place of library CPU in [`race::FIGURES`].
const LIBRARY_CPU: usize = 1;

pub struct Mover {
    position: Vec2,
    velocity: Vec2,
    angle: f32,
    tint: [f32; 4],
    texture: usize,
}

#[derive(Clone, Copy)]
struct Swarm {
    /// With more than one, the sprites are sorted by Y.
    textures: usize,
}

/// An opaque square of its own colour, with a clear hole.
fn texels(number: usize) -> Vec<[u8; 4]> {
    let side = SPRITE_SIDE as usize;
    let color = [4, 2, 1].map(|bit| if number & bit == 0 { 255 } else { 110 });
    let is_hole = |at: usize| [at % side, at / side].iter().all(|along| (7..9).contains(along));
    (0..side * side)
        .map(|at| [color[0], color[1], color[2], if is_hole(at) { 0 } else { 255 }])
        .collect()
}

impl Subject for Swarm {
    type Pose = [Mover];

    /// All stay in view, so that culling saves neither side anything.
    fn start(&self, count: usize, round: usize) -> Box<[Mover]> {
        let mut state = round as u64 + 1;
        let mut random = || {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            (state >> 40) as f32 / (1 << 24) as f32
        };
        let mover = |_| Mover {
            position: Vec2::new(random(), random()) * (SIZE as f32 - 32.0) + 16.0,
            velocity: Vec2::new(random(), random()) * 2.0 - 1.0,
            angle: random() * std::f32::consts::TAU,
            tint: [random(), random(), random(), 1.0],
            texture: (random() * self.textures as f32) as usize,
        };
        (0..count).map(mover).collect()
    }

    fn advance(&self, movers: &mut [Mover]) {
        for mover in movers {
            mover.position += mover.velocity;
            mover.angle += 0.02;
        }
    }

    fn check(&self, picture: &[u8]) -> Result<()> {
        ensure!(picture::distinct_colors(picture) > 100, "it has hardly any colours");
        Ok(())
    }
}

/// A heat whose name ends in "pixels" compares the pictures of fewer sprites, and the others draw nothing.
pub fn heat(library: &Path, name: &str) -> Result<Value> {
    let (pixels, count, rounds) = match name.ends_with("pixels") {
        true => (Pixels::Compared, 500, 1),
        false => (Pixels::NotDrawn, 100_000, 9),
    };
    for (variable, value) in [
        ("GALLIUM_THREAD", "0"),
        ("GALLIUM_NOOP", if pixels == Pixels::Compared { "0" } else { "1" }),
    ] {
        // SAFETY: the process has no other thread yet.
        unsafe { env::set_var(variable, value) };
    }
    let api = Functions::load(library)?;
    if name == "levels" {
        return levels::run(&api);
    }
    let swarm = Swarm { textures: if name.starts_with("sorted") { 8 } else { 1 } };
    let mut sdl = sdl::Sdl::new(swarm.textures)?;
    let mut kakan = kakan::Kakan::new(&api, swarm.textures)?;
    let mut report = race::race(
        &swarm,
        vec![("sdl", count, &mut sdl), ("kakan", count, &mut kakan)],
        rounds,
        pixels,
    )?;
    report["speedup"] = race::ratio(&report, LIBRARY_CPU, "sdl", "kakan")?.into();
    race::summarize(&mut report)?;
    race::report_steady_frame(&mut report, &mut kakan, &*swarm.start(count, 0))?;
    Ok(report)
}

pub fn run(library: &Path) -> Result<Value> {
    sdl::build()?;
    let mut report = json!({"peers": {"sdl": sdl3_src::VERSION}});
    for name in ["sprite", "sorted_sprite"] {
        heat::run(library, "sprites", &format!("{name}_pixels"), &[])?;
        let result = heat::run(library, "sprites", name, &[])?;
        report[format!("{name}_speedup")] = result["speedup"].clone();
        report[name] = result;
    }
    report["levels"] = heat::run(library, "sprites", "levels", &[])?;
    report["large_level_ratio"] = report["levels"]["ratio"].clone();
    Ok(report)
}
