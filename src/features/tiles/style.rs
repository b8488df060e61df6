//! How a map's kinds connect and look.

use glam::Vec3;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{
    atlas::{Atlas, AtlasDesc},
    grid::Rule,
};
use crate::{
    abi::{SHAPE_SAND, TILE_STYLE_FLAT},
    error::{Error, Result, abi_enum, ensure, known_flags},
    os::heap,
    shading::SUN,
};

const MAX_SUBDIVISIONS: u32 = 64;
/// The group of all sand kinds. Its number is above every one that a host can give.
const SAND_GROUP: u64 = u64::MAX;
const SAND_COLOR: Vec3 = Vec3::new(0.90, 0.77, 0.54);

abi_enum!(Shape {
    Block = SHAPE_BLOCK,
    Sand = SHAPE_SAND,
});

#[derive(Clone, Copy)]
pub struct KindStyle {
    pub shape: Shape,
    /// Red × 65536 + green × 256 + blue, which a float holds exactly.
    pub color: f32,
}

/// A style as the host gave it, with zeros for defaults. The fields are those of `abi::TileStyle`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StyleDesc {
    pub flags: u32,
    pub sand_subdivisions: u32,
    pub block_height: f32,
    pub dune_height: f32,
    pub side_color: [f32; 3],
    pub sun: [f32; 3],
    pub kinds: Vec<KindDesc>,
    pub connections: Vec<(u32, u32)>,
    pub atlas: Option<AtlasDesc>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct KindDesc {
    pub kind: u32,
    pub shape: u32,
    pub group: u32,
    pub color: [f32; 3],
}

/// The default is only a blank for [`Style::rebuild`] to fill.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "StyleDesc")]
pub struct Style {
    given: StyleDesc,
    pub rule: Rule,
    kind_styles: FxHashMap<u32, KindStyle>,
    pub is_flat: bool,
    pub sand_subdivisions: u32,
    pub block_height: f32,
    pub dune_height: f32,
    pub side_color: Vec3,
    pub sun: Vec3,
    pub atlas: Option<Atlas>,
}

fn pack_color(color: Vec3) -> f32 {
    (color.clamp(Vec3::ZERO, Vec3::ONE) * 255.0).round().dot(Vec3::new(65536.0, 256.0, 1.0))
}

/// Tilesets keep related tiles near each other, so near kinds get shades of one colour.
fn default_color(kind: u32) -> Vec3 {
    const PALETTE: [Vec3; 6] = [
        Vec3::new(0.80, 0.47, 0.33),
        Vec3::new(0.76, 0.53, 0.36),
        Vec3::new(0.72, 0.63, 0.51),
        Vec3::new(0.60, 0.63, 0.62),
        Vec3::new(0.49, 0.62, 0.58),
        Vec3::new(0.52, 0.64, 0.39),
    ];
    let step = (kind / 9) as usize;
    let part = (kind % 9) as f32 / 9.0;
    let shade = 0.94 + 0.12 * (kind.wrapping_mul(0x9E37_79B9) >> 24) as f32 / 255.0;
    PALETTE[step % PALETTE.len()].lerp(PALETTE[(step + 1) % PALETTE.len()], part) * shade
}

fn vector_or(values: [f32; 3], default: Vec3, field: &str) -> Result<Vec3> {
    let vector = Vec3::from(values);
    ensure!(vector.is_finite(), InvalidValue, "{field} is {values:?}");
    Ok(if vector == Vec3::ZERO { default } else { vector })
}

impl Serialize for Style {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.given.serialize(to)
    }
}

impl TryFrom<StyleDesc> for Style {
    type Error = Error;

    fn try_from(given: StyleDesc) -> Result<Self> {
        let mut style = Self { given, ..Self::default() };
        style.rebuild(|_| Ok(()))?;
        Ok(style)
    }
}

impl Style {
    /// Replaces this style and reuses its allocations, so that a new style in every frame allocates
    /// nothing. `describe` overwrites the description. After a failure the style must not be used.
    pub fn rebuild(&mut self, describe: impl FnOnce(&mut StyleDesc) -> Result<()>) -> Result<()> {
        heap::check_room()?;
        describe(&mut self.given)?;
        let desc = &self.given;
        let sand_subdivisions =
            if desc.sand_subdivisions == 0 { 8 } else { desc.sand_subdivisions };
        ensure!(
            sand_subdivisions <= MAX_SUBDIVISIONS,
            Limit,
            "sand_subdivisions is {sand_subdivisions}, over the limit of {MAX_SUBDIVISIONS}"
        );
        let block_height = if desc.block_height == 0.0 { 0.8 } else { desc.block_height };
        ensure!(
            block_height > 0.0 && block_height.is_finite(),
            InvalidValue,
            "block_height is {block_height}"
        );
        let dune_height =
            if desc.dune_height == 0.0 { block_height / 4.0 } else { desc.dune_height };
        ensure!(
            dune_height <= block_height,
            InvalidValue,
            "dune_height is {dune_height}, but block_height is {block_height}"
        );
        let sun = vector_or(desc.sun, SUN, "sun")?.normalize_or_zero();
        ensure!(sun.y > 0.0, InvalidValue, "sun is {:?}, which is not above the map", desc.sun);
        self.is_flat = known_flags(desc.flags, TILE_STYLE_FLAT, "flags")? != 0;
        self.sand_subdivisions = sand_subdivisions;
        self.block_height = block_height;
        self.dune_height = dune_height.max(0.0);
        self.side_color = vector_or(desc.side_color, Vec3::new(0.78, 0.60, 0.43), "side_color")?;
        self.sun = sun;
        if let Some(atlas) = &desc.atlas {
            let rebuilt = self.atlas.get_or_insert_default().rebuild(atlas);
            rebuilt.map_err(|error| error.about("atlas"))?;
        } else {
            self.atlas = None;
        }
        self.rebuild_kinds()
    }

    fn rebuild_kinds(&mut self) -> Result<()> {
        let StyleDesc { kinds, connections, .. } = &self.given;
        let grouped = kinds.iter().filter(|kind| kind.group != 0 || kind.shape == SHAPE_SAND);
        self.rule.reset(grouped.count(), connections.len())?;
        self.kind_styles.clear();
        self.kind_styles.try_reserve(kinds.len())?;
        for index in 0..kinds.len() {
            let added = self.add_kind(self.given.kinds[index]);
            added.map_err(|error| error.about(format_args!("kinds[{index}]")))?;
        }
        // The sand draws the face of every neighbour that it does not connect with. Were that
        // anything but exactly the blocks, there would be a hole, or a wall of no thickness.
        for (index, &(kind, neighbor)) in self.given.connections.iter().enumerate() {
            let is_block = |kind: u32| kind != 0 && self.of_kind(kind).shape == Shape::Block;
            ensure!(
                is_block(kind) && is_block(neighbor),
                InvalidValue,
                "connections[{index}] joins {kind} and {neighbor}, which are not both blocks"
            );
            self.rule.connect(kind, neighbor);
        }
        Ok(())
    }

    fn add_kind(&mut self, KindDesc { kind, shape, group, color }: KindDesc) -> Result<()> {
        ensure!(kind != 0, InvalidValue, "kind is 0, the empty tile");
        let shape = Shape::from_abi(shape, "shape")?;
        let default = if shape == Shape::Sand { SAND_COLOR } else { default_color(kind) };
        let color = pack_color(vector_or(color, default, "color")?);
        let is_new = self.kind_styles.insert(kind, KindStyle { shape, color }).is_none();
        ensure!(is_new, InvalidValue, "kind {kind} is listed twice");
        match (shape, group) {
            (Shape::Sand, _) => self.rule.join(kind, SAND_GROUP),
            (Shape::Block, 1..) => self.rule.join(kind, group.into()),
            (Shape::Block, 0) => {}
        }
        Ok(())
    }

    /// Whether both give every tile the same instance, and so differ at most in uniforms and meshes.
    pub fn has_instances_of(&self, other: &Self) -> bool {
        self.is_flat == other.is_flat
            && self.given.kinds == other.given.kinds
            && self.given.atlas == other.given.atlas
    }

    /// An estimate of the memory that the style's lists take.
    pub fn bytes(&self) -> usize {
        let StyleDesc { kinds, connections, atlas, .. } = &self.given;
        let cells = atlas.as_ref().map_or(0, |atlas| atlas.cells.len());
        64 * (kinds.len() + connections.len() + cells)
    }

    pub fn of_kind(&self, kind: u32) -> KindStyle {
        let unlisted = || KindStyle { shape: Shape::Block, color: pack_color(default_color(kind)) };
        self.kind_styles.get(&kind).copied().unwrap_or_else(unlisted)
    }
}
