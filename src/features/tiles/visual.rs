//! A map on the device: all the sand in view is one instanced draw, and all the blocks another.

use glam::Vec4;

use super::{Map, Style, instance_cache, map::Changes, meshes, views::Views};
use crate::{
    error::Result,
    frame::{self, InstanceBuffer, Material, Part, View, Visual},
    os::{heap, thread::lock},
    resources::{BuiltInShader, Device, Geometry},
    shader::Source,
};

/// Only a map with an atlas has a second value for each instance. A shader whose text names
/// `kakan_value1` needs that value, even inside an `#ifdef`, so only these defines name it.
macro_rules! atlas {
    () => {
        "#define TILE_ATLAS\n#define TILE_FLIPS kakan_value1()\n"
    };
}

macro_rules! shader {
    ($defines:expr) => {
        BuiltInShader {
            name: "tile",
            source: Source::built_in(
                concat!(
                    $defines,
                    include_str!("../../shading/outdoors.glsl"),
                    include_str!("tile.vert")
                ),
                concat!(
                    $defines,
                    include_str!("../../shading/outdoors.glsl"),
                    include_str!("mask.glsl"),
                    include_str!("cell.glsl"),
                    include_str!("tile.frag")
                ),
            ),
        }
    };
}

/// Sand and blocks share a program, so that the vertices where they meet land on the same spot.
static SHADER: BuiltInShader = shader!("");
static ATLAS_SHADER: BuiltInShader = shader!(atlas!());
static FLAT_SHADER: BuiltInShader = shader!("#define TILE_FLAT\n");
static FLAT_ATLAS_SHADER: BuiltInShader = shader!(concat!("#define TILE_FLAT\n", atlas!()));

/// The render thread's side of a map.
pub struct Tilemap {
    map: Map,
    /// Blocks, then sand, as [`super::style::Shape`] numbers them.
    geometry: [Geometry; 2],
    /// Whether `geometry` is flat, and the subdivisions of its sand.
    geometry_key: (bool, u32),
    views: Views,
    uniforms: [(&'static str, [f32; 4]); 8],
}

impl Tilemap {
    pub fn new(device: &mut dyn Device, map: Map, label: &str) -> Result<Self> {
        heap::check_room()?;
        let geometry = Self::geometry(device, &map.style)?;
        geometry.iter().for_each(|geometry| geometry.label(device, label));
        Ok(Self {
            geometry,
            geometry_key: (map.style.is_flat, map.style.sand_subdivisions),
            uniforms: Self::uniforms(&map),
            map,
            views: Views::default(),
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

    fn uniforms(map: &Map) -> [(&'static str, [f32; 4]); 8] {
        let style = &map.style;
        let (origin, [across, down]) = map.pattern();
        let [x, y] = origin.map(|at| at as f32);
        let [sizes, grid, mips] =
            style.atlas.as_ref().map_or_else(Default::default, |atlas| atlas.uniforms);
        [
            ("u_tile_tint", [1.0; 4]),
            ("u_tile_shape", [style.block_height, style.dune_height, x, y]),
            ("u_tile_period", [across as f32, down as f32, 0.0, 0.0]),
            ("u_tile_side", style.side_color.extend(1.0).into()),
            ("u_tile_sun", style.sun.extend(0.0).into()),
            ("u_tile_sizes", sizes),
            ("u_tile_grid", grid),
            ("u_tile_mips", mips),
        ]
    }

    /// The tiles always change, even if new meshes cannot be made.
    pub fn apply(&mut self, device: &mut dyn Device, changes: &Changes) -> Result<()> {
        let old_style = self.map.style.clone();
        self.map.apply(changes);
        let style = &self.map.style;
        match changes {
            Changes::Tiles(edits)
                if !edits.has_unlisted_tiles
                    && (edits.style.is_none() || style.has_instances_of(&old_style)) =>
            {
                self.views.update(device, &self.map, &edits.tiles)
            }
            _ => self.views.invalidate(),
        }
        self.uniforms = Self::uniforms(&self.map);
        let geometry_key = (style.is_flat, style.sand_subdivisions);
        if geometry_key != self.geometry_key {
            let old = std::mem::replace(&mut self.geometry, Self::geometry(device, style)?);
            self.geometry_key = geometry_key;
            old.into_iter().for_each(|geometry| geometry.destroy(device));
        }
        Ok(())
    }
}

impl Visual for Tilemap {
    fn prepare(&mut self, device: &mut dyn Device, view: &View) -> Result<bool> {
        view.check_is_whole("a tile map")?;
        // A Tiled layer's tint is meant for its art, and not for colours that a style gives.
        let tint = if self.map.style.atlas.is_some() { self.map.layer.tint } else { [1.0; 4] };
        self.uniforms[0].1 = (Vec4::from(view.value) * Vec4::from(tint)).into();
        self.views.prepare(device, &self.map, view)
    }

    fn part(&self, index: usize) -> Option<Part<'_>> {
        let shapes = self.views.prepared()?.buffers().zip(&self.geometry);
        let mut drawn = shapes.filter_map(|(instances, geometry)| Some((instances?, geometry)));
        let ((buffer, count), geometry) = drawn.nth(index)?;
        let shader = match (self.map.style.is_flat, &self.map.style.atlas) {
            (false, None) => &SHADER,
            (false, Some(_)) => &ATLAS_SHADER,
            (true, None) => &FLAT_SHADER,
            (true, Some(_)) => &FLAT_ATLAS_SHADER,
        };
        let value_count = instance_cache::value_count(&self.map.style);
        let instances =
            Some(InstanceBuffer { buffer, instances: 0..count, value_count, clusters: None });
        let material =
            Material { uniforms: &self.uniforms, lit_options: Some(1), ..Material::of(shader) };
        Some(Part { instances, ..Part::new(frame::Source::Given(geometry), material) })
    }

    fn free_unused(&mut self, device: &mut dyn Device, frame: u64) {
        self.views.free_unused(device, frame);
        lock(&self.map.spares).free_unused();
    }

    fn destroy(self: Box<Self>, device: &mut dyn Device) {
        self.geometry.into_iter().for_each(|geometry| geometry.destroy(device));
        self.views.destroy(device);
    }
}
