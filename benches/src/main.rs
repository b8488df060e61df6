//! kakan beside its peers. `cargo xtask bench` runs it; `docs/performance.md` gives the method.

#[allow(dead_code, unused_imports)]
#[path = "../../src/base/abi/mod.rs"]
mod abi;
mod api;
mod draws;
mod fireballs;
mod growth;
mod heat;
mod lighting;
mod measure;
mod meshing;
mod models;
mod pacing;
mod peers;
mod picture;
mod prepare;
mod race;
mod records;
mod scene;
mod session;
mod sprites;
mod startup;
mod stream;
mod swap;
mod tiles;
mod timeline;

use std::{env, fs, path::Path, process::ExitCode};

use anyhow::{Context, Result, bail};

fn run() -> Result<()> {
    let args: Vec<String> = env::args().skip(1).collect();
    let (library, name, file) = match &args[..] {
        [library, name, flag, heat] if flag == heat::FLAG => {
            let run = match name.as_str() {
                "draws" => draws::heat,
                "scene" => scene::heat,
                "sprites" => sprites::heat,
                _ => startup::heat,
            };
            return run(Path::new(library), heat).map(|report| println!("{report}"));
        }
        [library, name] => (library, name, None),
        [library, name, flag, file] if flag == "--json" => (library, name, Some(file)),
        _ => bail!("usage: cargo xtask bench NAME [--json FILE]"),
    };
    let report = match name.as_str() {
        "draws" => draws::run(Path::new(library))?,
        "growth" => growth::run(Path::new(library))?,
        "lighting" => lighting::run(Path::new(library))?,
        "models" => models::run(Path::new(library))?,
        "pacing" => pacing::run(Path::new(library))?,
        "prepare" => prepare::run(Path::new(library))?,
        "records" => records::run(Path::new(library))?,
        "scene" => scene::run(Path::new(library))?,
        "sprites" => sprites::run(Path::new(library))?,
        "startup" => startup::run(Path::new(library))?,
        "stream" => stream::run(Path::new(library))?,
        "swap" => swap::run(Path::new(library))?,
        "tiles" => tiles::run(Path::new(library))?,
        "timeline" => timeline::run(Path::new(library))?,
        _ => bail!(
            "there is no benchmark {name:?}, only draws, growth, lighting, models, pacing, prepare, records, scene, sprites, startup, stream, swap, tiles and timeline"
        ),
    };
    let text = format!("{report:#}\n");
    print!("{text}");
    file.map_or(Ok(()), |file| {
        fs::write(file, text).with_context(|| format!("cannot write {file:?}"))
    })
}

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("bench: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
