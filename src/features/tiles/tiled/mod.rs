//! Imports one tile layer of an orthogonal Tiled map. Tilesets and their pictures are never read.

mod choice;
mod data;
mod json;
mod tmx;

use choice::Appearance;
use data::Area;

use crate::{
    error::{Error, Result, ensure, error},
    fallible::{try_collect, zeroed},
    features::tiles::grid::LayerInfo,
    os::{
        file::MAX_BYTES,
        heap::{self, Room},
    },
};

/// A global id has its three flips from this bit on.
const FLIP_SHIFT: u32 = 29;
/// The other bits of a global id, except for one that only hexagonal maps use.
const KIND_BITS: u32 = 0x0FFF_FFFF;

/// Refuses a width and height that are too large, before anything of that size is allocated.
pub type SizeCheck = fn(u64, u64) -> Result<()>;

#[derive(Debug, PartialEq)]
pub struct Layer {
    pub width: u32,
    pub height: u32,
    /// Tiled's position of the first tile. An infinite map is cut down to the tiles that it has.
    pub origin: (i32, i32),
    /// Global ids without the flip bits, row by row.
    pub kinds: Vec<u32>,
    /// The tiles' `TILE_FLIP_` flags, or nothing if no tile has any.
    pub flips: Vec<u8>,
    pub info: LayerInfo,
    /// The width and height that an infinite map was made with.
    pub frame: Option<(u32, u32)>,
}

/// `layer` is a name or a path through groups; `None` takes the first tile layer.
pub fn import(bytes: &[u8], layer: Option<&str>, check_size: SizeCheck) -> Result<Layer> {
    let size = bytes.len() as u64;
    ensure!(size <= MAX_BYTES, Limit, "the file has {size} bytes, over the limit of 1 GiB");
    let is_utf8 = str::from_utf8(bytes).is_ok();
    // Any other encoding is converted, which makes at most three bytes of one.
    Room::for_bytes(if is_utf8 { 0 } else { bytes.len().saturating_mul(4) })?;
    let declared = if is_utf8 { None } else { declared_encoding(bytes) };
    // A byte order mark overrules the rest. Bad bytes can only spoil a name, so they may pass.
    let (text, ..) = declared.unwrap_or(encoding_rs::UTF_8).decode(bytes);
    let text = text.trim_start().trim_end_matches('\0');
    match text.bytes().next() {
        Some(b'<') => tmx::import(text, layer, check_size),
        Some(b'{') => json::import(text, layer, check_size),
        Some(_) => Err(broken("it is neither TMX nor JSON")),
        None => Err(broken("it is empty")),
    }
}

/// The encoding that the file's XML declaration names, if it has one.
fn declared_encoding(bytes: &[u8]) -> Option<&'static encoding_rs::Encoding> {
    let first = quick_xml::Reader::from_reader(bytes).read_event().ok()?;
    let quick_xml::events::Event::Decl(declaration) = first else { return None };
    let named = encoding_rs::Encoding::for_label(&declaration.encoding()?.ok()?);
    named.filter(|encoding| encoding.is_ascii_compatible())
}

fn broken(cause: impl std::fmt::Display) -> Error {
    error!(MapBroken, "not a valid Tiled map: {cause}")
}

fn check_orientation(orientation: &str) -> Result<()> {
    ensure!(
        orientation == "orthogonal",
        MapOrientation,
        "the map is \"{orientation:.40}\", not orthogonal"
    );
    Ok(())
}

/// `first_kind` is the least `firstgid` of the map's tilesets.
fn layer_info(first_kind: Option<u32>, tile_size: (u32, u32), appearance: Appearance) -> LayerInfo {
    let first_kind = first_kind.unwrap_or(1).max(1);
    LayerInfo { first_kind, tile_size, offset: appearance.offset, tint: appearance.tint }
}

impl Layer {
    /// Builds a finite layer from its one block, or an infinite one from its chunks. `decode` gives the
    /// global ids in a block's data.
    fn of_blocks<D>(
        blocks: impl ExactSizeIterator<Item = (Area, D)> + Clone,
        is_infinite: bool,
        check_size: SizeCheck,
        decode: impl Fn(D, Area) -> Result<Vec<u32>>,
    ) -> Result<Self> {
        Area::check_all(blocks.clone().map(|(area, _)| area), check_size)?;
        let mut blocks = try_collect(blocks.map(|(area, data)| {
            heap::check_room()?;
            Ok((area, decode(data, area)?))
        }))?;
        if !is_infinite && let Some((area, ids)) = blocks.pop() {
            return Self::finite(area.width, area.height, ids);
        }
        let tiles = || {
            blocks.iter().flat_map(|(area, ids)| {
                let width = area.width as i32;
                (0..).zip(ids).map(move |(at, &id)| (area.x + at % width, area.y + at / width, id))
            })
        };
        Self::infinite(tiles, check_size)
    }

    /// Gives a layer of an infinite map the place and the size that a finite one would have.
    pub fn fill_frame(self, check_size: SizeCheck) -> Result<Self> {
        let Some((width, height)) = self.frame else { return Ok(self) };
        check_size(width.into(), height.into())?;
        let (left, top) = self.origin;
        let fits = |start: i32, length: u32, room: u32| start >= 0 && start as u32 + length <= room;
        ensure!(
            fits(left, self.width, width) && fits(top, self.height, height),
            OutOfRange,
            "it has tiles outside its {width}x{height}, which are all that a cell can show"
        );
        let count = u64::from(width) * u64::from(height);
        let mut kinds = zeroed(count)?;
        let mut flips = zeroed(count)?;
        for (from, &kind) in self.kinds.iter().enumerate() {
            let row = top as usize + from / self.width as usize;
            let to = row * width as usize + left as usize + from % self.width as usize;
            kinds[to] = kind;
            flips[to] = self.flips.get(from).copied().unwrap_or(0);
        }
        Ok(Self { width, height, origin: (0, 0), kinds, flips, ..self })
    }

    fn finite(width: u32, height: u32, mut ids: Vec<u32>) -> Result<Self> {
        let mut flips = Vec::new();
        if ids.iter().any(|id| id >> FLIP_SHIFT != 0) {
            flips = try_collect(ids.iter().map(|id| Ok((id >> FLIP_SHIFT) as u8)))?;
        }
        for id in &mut ids {
            *id &= KIND_BITS;
        }
        let info = LayerInfo::default();
        Ok(Self { width, height, origin: (0, 0), kinds: ids, flips, info, frame: None })
    }

    /// Crops an infinite layer to the bounding rectangle of its tiles, each given as x, y and id.
    fn infinite<I>(tiles: impl Fn() -> I, check_size: SizeCheck) -> Result<Self>
    where
        I: Iterator<Item = (i32, i32, u32)>,
    {
        let present = || tiles().filter(|tile| tile.2 & KIND_BITS != 0);
        let bounds = present()
            .map(|(x, y, _)| [x, y, x, y])
            .reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])]);
        let [left, top, right, bottom] = bounds.unwrap_or_default();
        let width = u64::from(right.abs_diff(left)) + 1;
        let height = u64::from(bottom.abs_diff(top)) + 1;
        check_size(width, height)?;
        let mut ids = zeroed(width * height)?;
        for (x, y, id) in present() {
            ids[(y - top) as usize * width as usize + (x - left) as usize] = id;
        }
        Ok(Self { origin: (left, top), ..Self::finite(width as u32, height as u32, ids)? })
    }
}

#[cfg(test)]
mod tests;
