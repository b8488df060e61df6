//! One tile layer of an orthogonal map, for a tile map. Tilesets and their pictures are not read.

use super::{
    Appearance, Blocks, FLIP_SHIFT, KIND_BITS, Node, SizeCheck, choice::LayerChooser, parse,
};
use crate::{
    error::{Result, ensure},
    fallible::{try_collect, zeroed},
    features::tiles::grid::LayerInfo,
    os::heap::try_collect_checked,
};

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
    parse(bytes, "map", |map| {
        let orientation = map.required("orientation")?;
        ensure!(
            orientation == "orthogonal",
            MapOrientation,
            "the map is \"{orientation:.40}\", not orthogonal"
        );
        let mut chooser = LayerChooser::new(layer);
        let chosen = choose(map, &mut chooser)?;
        let (node, name, appearance) = chooser.finish(chosen)?;
        let is_infinite = map.flag("infinite", false);
        let layer = Blocks::of(node, is_infinite, check_size)
            .and_then(|blocks| Layer::of_blocks(&blocks, check_size))
            .map_err(|error| error.about(name))?;

        let count = |node: &Node<'_>, name| node.number(name).map(|number| number as u32);
        let first_kind = map.all("tileset").filter_map(|tileset| count(tileset, "firstgid")).min();
        let info = LayerInfo {
            first_kind: first_kind.unwrap_or(1).max(1),
            tile_size: (
                count(map, "tilewidth").unwrap_or(0),
                count(map, "tileheight").unwrap_or(0),
            ),
            offset: appearance.offset,
            tint: appearance.tint,
        };
        let frame = count(map, "width").zip(count(map, "height")).filter(|_| is_infinite);
        Ok(Layer { info, frame, ..layer })
    })
}

/// Gives the last of the tile layers that `chooser` accepts.
fn choose<'n, 'a>(
    parent: &'n Node<'a>,
    chooser: &mut LayerChooser<'_>,
) -> Result<Option<&'n Node<'a>>> {
    let mut chosen = None;
    for node in &parent.children {
        match node.tag {
            "layer" if chooser.offer(node.string("name"), Appearance::of(node)) => {
                chosen = Some(node)
            }
            "group" => {
                chooser.enter_group(node.owned("name")?, Appearance::of(node))?;
                chosen = choose(node, chooser)?.or(chosen);
                chooser.leave_group();
            }
            _ => {}
        }
    }
    Ok(chosen)
}

impl Layer {
    fn of_blocks(blocks: &Blocks<'_, '_>, check_size: SizeCheck) -> Result<Self> {
        let is_infinite = blocks.is_infinite;
        let mut blocks = try_collect_checked(blocks.decoded())?;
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
