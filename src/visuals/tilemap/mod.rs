//! The tile map: all the sand in view is one instanced draw, and all the blocks another.

mod atlas;
mod editable;
mod map;
mod meshes;
mod pack;
mod style;

pub use atlas::AtlasDesc;
pub use editable::EditableMap;
pub use map::{Changes, Map};
use pack::Pack;
pub use style::{KindDesc, Style, StyleDesc};

use crate::{
    error::Result,
    frame::{self, Kept, Part, View, Visual},
    resources::{BuiltInShader, Device, Geometry},
    shader::Source,
    tiles::visible_chunks,
};

macro_rules! shader {
    ($defines:literal) => {
        BuiltInShader {
            name: "tile",
            source: Source::built_in(
                concat!($defines, include_str!("../fog.glsl"), include_str!("tile.vert")),
                concat!(
                    $defines,
                    include_str!("../../shader/mask.glsl"),
                    include_str!("tile.frag")
                ),
            ),
        }
    };
}

/// Sand and blocks share a program, so that the vertices where they meet land on the same spot.
static SHADER: BuiltInShader = shader!("");
static ATLAS_SHADER: BuiltInShader = shader!("#define TILE_ATLAS\n");
static FLAT_SHADER: BuiltInShader = shader!("#define TILE_FLAT\n");
static FLAT_ATLAS_SHADER: BuiltInShader = shader!("#define TILE_FLAT\n#define TILE_ATLAS\n");

/// A view that no frame has used for this long gives up its buffers.
pub const IDLE_FRAMES: u64 = 120;
/// The patterns in the shaders repeat after this many tiles, which keeps their numbers small.
const PATTERN_PERIOD: i32 = 256;

/// The render thread's side of a map.
pub struct Tilemap {
    map: Map,
    /// Blocks, then sand, as [`style::Shape`] numbers them.
    geometry: [Geometry; 2],
    /// One for each set of chunks that a camera sees.
    packs: Vec<Pack>,
    prepared: usize,
    visible: Vec<u32>,
    uniforms: [(&'static str, [f32; 4]); 7],
}

impl Tilemap {
    pub fn new(device: &mut dyn Device, map: Map) -> Result<Self> {
        Ok(Self {
            geometry: Self::geometry(device, &map.style)?,
            uniforms: Self::uniforms(&map),
            map,
            packs: Vec::new(),
            prepared: 0,
            visible: Vec::new(),
        })
    }

    fn geometry(device: &mut dyn Device, style: &Style) -> Result<[Geometry; 2]> {
        let (blocks, sand) = match style.is_flat {
            true => (meshes::flat()?, meshes::flat()?),
            false => (meshes::block()?, meshes::sand(style.sand_subdivisions)?),
        };
        let blocks = Geometry::new(device, &blocks)?;
        match Geometry::new(device, &sand) {
            Ok(sand) => Ok([blocks, sand]),
            Err(error) => {
                blocks.destroy(device);
                Err(error)
            }
        }
    }

    fn uniforms(Map { grid, style, origin, repeats }: &Map) -> [(&'static str, [f32; 4]); 7] {
        let [x, y] = [origin.0, origin.1].map(|at| at.rem_euclid(PATTERN_PERIOD) as f32);
        let (across, down) =
            if *repeats { grid.size() } else { (PATTERN_PERIOD as u32, PATTERN_PERIOD as u32) };
        let [sizes, grid] =
            style.atlas.as_ref().map_or_else(Default::default, |atlas| atlas.uniforms);
        [
            ("u_tile_tint", [1.0; 4]),
            ("u_tile_shape", [style.block_height, style.dune_height, x, y]),
            ("u_tile_period", [across as f32, down as f32, 0.0, 0.0]),
            ("u_tile_side", style.side_color.extend(1.0).into()),
            ("u_tile_sun", style.sun.extend(0.0).into()),
            ("u_tile_sizes", sizes),
            ("u_tile_grid", grid),
        ]
    }

    /// Frees the instances of views that no frame has used for a while.
    pub fn sweep(&mut self, device: &mut dyn Device, frame: u64) {
        let idle = self.packs.extract_if(.., |pack| pack.last_frame + IDLE_FRAMES < frame);
        idle.for_each(|pack| pack.destroy(device));
    }

    /// The tiles always change, even if new meshes cannot be made.
    pub fn apply(&mut self, device: &mut dyn Device, changes: &Changes) -> Result<()> {
        let shape_of = |style: &Style| (style.is_flat, style.sand_subdivisions);
        let shape = shape_of(&self.map.style);
        self.map.apply(changes);
        let Map { grid, style, .. } = &self.map;
        if let Changes::Tiles { tiles, .. } = changes {
            self.packs.iter_mut().for_each(|pack| pack.update(device, grid, style, tiles));
            return Ok(());
        }
        self.packs.drain(..).for_each(|pack| pack.destroy(device));
        self.uniforms = Self::uniforms(&self.map);
        if shape != shape_of(style) {
            let old = std::mem::replace(&mut self.geometry, Self::geometry(device, style)?);
            old.into_iter().for_each(|geometry| geometry.destroy(device));
        }
        Ok(())
    }

    pub fn label(&self, device: &mut dyn Device, label: &str) {
        self.geometry.iter().for_each(|geometry| geometry.label(device, label));
    }

    pub fn destroy(self, device: &mut dyn Device) {
        self.geometry.into_iter().for_each(|geometry| geometry.destroy(device));
        self.packs.into_iter().for_each(|pack| pack.destroy(device));
    }
}

impl Visual for Tilemap {
    fn prepare(&mut self, device: &mut dyn Device, view: &View) -> Result<bool> {
        view.check_is_whole("a tile map")?;
        self.uniforms[0].1 = view.value;
        visible_chunks(
            &view.clip_from_local,
            self.map.grid.size(),
            self.map.style.block_height,
            &mut self.visible,
        );
        let packed = self.packs.iter().position(|pack| pack.holds(&self.visible));
        // Jobs come in the same order each frame, so the first pack that this frame has not used
        // yet is most likely this camera's own from the last.
        let spare =
            || self.packs.iter().position(|pack| pack.last_frame != view.frame || !pack.is_filled);
        self.prepared = packed.or_else(spare).unwrap_or_else(|| {
            self.packs.push(Pack::default());
            self.packs.len() - 1
        });
        let pack = &mut self.packs[self.prepared];
        pack.last_frame = view.frame;
        if packed.is_none() {
            pack.fill(device, &self.map.grid, &self.map.style, &self.visible)?;
        }
        Ok(packed.is_none())
    }

    fn part(&self, index: usize) -> Option<Part<'_>> {
        let layers = self.packs.get(self.prepared)?.layers().zip(&self.geometry);
        let mut parts = layers.filter_map(|(layer, geometry)| {
            let (buffer, count) = layer?;
            let shader = match (self.map.style.is_flat, &self.map.style.atlas) {
                (false, None) => &SHADER,
                (false, Some(_)) => &ATLAS_SHADER,
                (true, None) => &FLAT_SHADER,
                (true, Some(_)) => &FLAT_ATLAS_SHADER,
            };
            let kept = Some(Kept { buffer, instances: 0..count, value_count: 1 });
            Some(Part {
                kept,
                uniforms: &self.uniforms,
                ..Part::of_job(frame::Source::Given(geometry), shader)
            })
        });
        parts.nth(index)
    }
}
