//! A hot swap beside creating the same context from memory, each up to its first frame.

use std::{
    ffi::CStr,
    fs,
    mem::zeroed,
    path::Path,
    ptr::null,
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::{
    abi::*,
    api::{Functions, call, desc},
    measure::median,
    session::Session,
};

const ROUNDS: usize = 9;
const MAP_SIDE: u32 = 2048;
const TEXTURES: usize = 16;
const TEXTURE_SIDE: u32 = 1024;
const SIZE: u32 = 256;

/// What the host has in memory.
struct Level {
    kinds: Vec<u32>,
    pictures: Vec<Vec<u32>>,
}

impl Level {
    fn new() -> Self {
        let noise = |at: u32| (at ^ at >> 13).wrapping_mul(0x9E37_79B9);
        let picture = |number: u32| {
            (0..TEXTURE_SIDE * TEXTURE_SIDE).map(|at| noise(at + number) | 0xFF00_0000).collect()
        };
        Self {
            kinds: (0..MAP_SIDE * MAP_SIDE).map(|at| (noise(at) >> 29).max(4) - 3).collect(),
            pictures: (0..TEXTURES as u32).map(picture).collect(),
        }
    }
}

struct Game<'a> {
    session: Session<'a>,
    map: Tilemap,
    quad: Mesh,
    sampler: Uniform,
    textures: [Texture; TEXTURES],
}

impl<'a> Game<'a> {
    fn new(api: &'a Functions, backend: u32, level: &Level) -> Result<Self> {
        let session = Session::new(api, backend, SIZE)?;
        let (map, quad, sampler, textures) = Default::default();
        let context = session.context;
        let mut game = Self { session, map, quad, sampler, textures };
        let corners: [f32; 8] = [0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 1.0, 1.0];
        let attributes = [c"a_position", c"a_texcoord"].map(|name| Attribute {
            name: name.as_ptr(),
            format: ATTRIBUTE_FLOAT2,
            offset: 0,
        });
        let sand = TileKind { kind: 1, shape: SHAPE_SAND, group: 0, color: [0.0; 3] };
        // SAFETY: zero is valid in every descriptor, and all that they point to is alive.
        unsafe {
            call!(api, uniform_intern(context, c"u_texture".as_ptr(), &mut game.sampler));
            let style = desc!(TileStyle {
                kinds: &sand,
                kind_count: 1,
                kind_stride: size_of::<TileKind>() as u32,
                sand_subdivisions: 2
            });
            let map = desc!(TilemapDesc {
                width: MAP_SIDE,
                height: MAP_SIDE,
                kinds: level.kinds.as_ptr(),
                style: &style
            });
            call!(api, tilemap_create(context, &map, &mut game.map));
            let quad = desc!(MeshDesc {
                topology: TOPOLOGY_TRIANGLE_STRIP,
                vertices: corners.as_ptr().cast(),
                vertex_count: 4,
                vertex_stride: 8,
                attributes: attributes.as_ptr(),
                attribute_count: 2,
                attribute_stride: size_of::<Attribute>() as u32,
            });
            call!(api, mesh_create(context, &quad, &mut game.quad));
            for (pixels, texture) in level.pictures.iter().zip(&mut game.textures) {
                let desc = desc!(TextureDesc {
                    width: TEXTURE_SIDE,
                    height: TEXTURE_SIDE,
                    pixels: pixels.as_ptr().cast(),
                    pixels_size: pixels.len() * 4
                });
                call!(api, texture_create(context, &desc, texture));
            }
        }
        Ok(game)
    }

    /// Draws 32 by 32 tiles from above, and a part of each texture, and waits for the picture.
    fn frame(&self) -> Result<Vec<u8>> {
        let Session { api, recorder, .. } = self.session;
        let above = glam::Mat4::from_cols_array(&[
            0.0625, 0.0, 0.0, 0.0, 0.0, 0.0, -0.5, 0.0, 0.0, -0.0625, 0.0, 0.0, -1.0, 1.0, 0.0, 1.0,
        ]);
        self.session.begin(glam::Mat4::IDENTITY, glam::Mat4::IDENTITY)?;
        // SAFETY: each matrix has its 16 floats.
        unsafe {
            call!(
                api,
                job_draw(recorder, Visual { id: self.map.id }, above.as_ref().as_ptr(), null())
            );
            for (index, texture) in self.textures.into_iter().enumerate() {
                let place =
                    glam::Mat4::from_translation((index as f32 / 8.0 - 1.0, 0.0, -0.9).into())
                        * glam::Mat4::from_scale(glam::Vec3::splat(0.1));
                call!(api, state_set_texture(recorder, self.sampler, texture, null()));
                call!(
                    api,
                    job_draw(
                        recorder,
                        Visual { id: self.quad.id },
                        place.as_ref().as_ptr(),
                        null()
                    )
                );
            }
        }
        self.session.end_frame().and_then(|()| self.session.read())
    }

    fn has_swapped(&self) -> bool {
        // SAFETY: zero is valid in the record, and it is valid to write to.
        let poll = || unsafe {
            let mut event = desc!(Event {});
            ((self.session.api.event_poll)(self.session.context, &mut event) == OK).then_some(event)
        };
        std::iter::from_fn(poll).any(|event| event.kind == EVENT_SWAPPED && event.status == OK)
    }
}

/// Milliseconds to create and to swap, and their ratio. `rebuild` writes the library anew.
fn measure(
    api: &Functions,
    backend: u32,
    level: &Level,
    rebuild: impl Fn() -> Result<()>,
) -> Result<[f64; 3]> {
    let mut rounds = Vec::new();
    // Round 0 warms up.
    for _ in 0..=ROUNDS {
        let start = Instant::now();
        let game = Game::new(api, backend, level)?;
        let first = game.frame()?;
        let create = start.elapsed();
        ensure!(first.chunks(4).all(|pixel| pixel[3] == 255), "the map does not fill the picture");
        rebuild()?;
        let start = Instant::now();
        let second = game.frame()?;
        let swap = start.elapsed();
        ensure!(game.has_swapped() && second == first, "the swap failed, or changed the picture");
        rounds.push([
            create.as_secs_f64() * 1e3,
            swap.as_secs_f64() * 1e3,
            swap.div_duration_f64(create),
        ]);
    }
    Ok([0, 1, 2].map(|figure| median(rounds[1..].iter().map(|round| round[figure]))))
}

pub fn run(library: &Path) -> Result<Value> {
    let folder = tempfile::tempdir()?;
    let name = libloading::library_filename("kakan");
    let rebuild = || {
        fs::copy(library, folder.path().join(&name))?;
        // For the loader to take the file for finished.
        sleep(Duration::from_millis(100));
        Ok(())
    };
    rebuild()?;
    // SAFETY: no other thread has been started.
    unsafe { std::env::set_var("KAKAN_LIBRARY", folder.path().join(&name)) };
    let api = Functions::load(&library.with_file_name("dev").join(&name))?;
    let level = Level::new();
    let [create, swap, ratio] = measure(&api, BACKEND_VULKAN, &level, rebuild)?;
    let [gl_create, gl_swap, gl_ratio] = measure(&api, BACKEND_GL, &level, rebuild)?;
    Ok(json!({
        "swap_vs_create": ratio,
        "swap_ms": swap,
        "create_ms": create,
        "gl_swap_vs_create": gl_ratio,
        "gl_swap_ms": gl_swap,
        "gl_create_ms": gl_create,
        "map_tiles": level.kinds.len(),
        "texture_bytes": level.pictures.iter().map(|pixels| pixels.len() * 4).sum::<usize>(),
    }))
}
