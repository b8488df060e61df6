//! A level as plain data, with what a game can ask of it.

use std::{ops::Range, sync::Arc};

use glam::{DAffine2, DVec2, IVec2};
use serde::{Deserialize, Serialize};

use super::{
    Property, Tags,
    buckets::{CHUNK, Cells},
    draw::ObjectIndex,
    grid::{Bounds, FARTHEST_CELL, Grid, bounds_of, corners_of},
    placing,
    tileset::{Art, Tile, Tileset},
};
use crate::{
    abi,
    error::{Result, ensure, error, unknown_enum},
    handle::Handle,
    os::heap,
    resources::Blend,
};

/// More groups than any file can nest.
const MAX_DEPTH: usize = 256;
const UNIT_SQUARE: Bounds = [DVec2::ZERO, DVec2::ONE];
const ALL_CELLS: [IVec2; 2] = [IVec2::splat(-FARTHEST_CELL), IVec2::splat(FARTHEST_CELL)];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Object {
    pub tags: Tags,
    /// The index of its template's tags, among the level's.
    pub template: Option<u32>,
    pub id: u32,
    /// An `OUTLINE_` value.
    pub outline: u32,
    pub tile: u32,
    /// `None` for a collision shape.
    pub layer: Option<u32>,
    pub is_visible: bool,
    /// On the screen, without its layer's offset. So are the points.
    pub position: [f64; 2],
    pub size: [f64; 2],
    pub degrees: f64,
    /// The Y that the file gives it, by which a layer is drawn from the top down.
    pub depth: f64,
    pub opacity: f32,
    pub points: Vec<[f64; 2]>,
    pub text: Arc<str>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Tiles {
        cells: Cells,
        /// A box that holds any tile the layer has ever had, measured from the bottom left corner of the tile's cell.
        #[serde(skip)]
        reach: Bounds,
    },
    Objects {
        objects: Range<u32>,
        /// Whether they are drawn in the file's order, and not from the top down.
        keeps_order: bool,
        #[serde(skip)]
        index: Arc<ObjectIndex>,
    },
    Image {
        art: Option<Art>,
        repeats: [bool; 2],
    },
    Group {
        inner_count: u32,
    },
}

/// The offset, the parallax and the tint include those of its groups.
#[derive(Clone, Serialize, Deserialize)]
pub struct Layer {
    pub tags: Tags,
    pub parent: Option<u32>,
    pub is_visible: bool,
    pub offset: [f32; 2],
    pub parallax: [f32; 2],
    pub tint: [f32; 4],
    /// Whether it has a tint colour, which Tiled applies differently from an opacity.
    pub is_tinted: bool,
    pub blend: Option<Blend>,
    pub content: Content,
}

impl Layer {
    pub fn offset(&self) -> DVec2 {
        self.offset.map(f64::from).into()
    }

    pub fn inner_count(&self) -> usize {
        if let Content::Group { inner_count } = self.content { inner_count as usize } else { 0 }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Level {
    pub tags: Tags,
    pub grid: Grid,
    pub is_infinite: bool,
    pub first_cell: [i32; 2],
    pub cell_count: [u32; 2],
    /// The left, top, width and height.
    pub frame: [f32; 4],
    pub background: [f32; 4],
    pub parallax_origin: [f32; 2],
    /// Sorted by their first ids.
    pub tilesets: Vec<Tileset>,
    pub templates: Vec<Tags>,
    pub layers: Vec<Layer>,
    /// Those of layers, and after them the collision shapes of tiles.
    pub objects: Vec<Object>,
    /// For each picture, the index of its texture, and where it starts in that.
    pub pictures: Vec<(u32, [u32; 2])>,
    pub textures: Vec<Handle>,
}

fn item<'a, T>(all: &'a [T], index: u32, what: &str) -> Result<&'a T> {
    all.get(index as usize)
        .ok_or_else(|| error!(OutOfRange, "it has {} {what}s, so no {what} {index}", all.len()))
}

impl Level {
    /// Checks a level that may come from a damaged snapshot, and works out what is not stored. Gives a global id
    /// that is in use but has no picture, if there is one.
    pub fn prepare(&mut self) -> Result<Option<u32>> {
        self.grid.check()?;
        let mut missing = None;
        let mut next_object = 0;
        for at in 0..self.layers.len() {
            heap::check_room()?;
            let layer = &self.layers[at];
            let is_nested = layer.parent.is_none_or(|parent| (parent as usize) < at)
                && layer.inner_count() < self.layers.len() - at;
            ensure!(
                is_nested && self.outwards(layer).nth(MAX_DEPTH).is_none(),
                InvalidValue,
                "layer {at} is not in its group"
            );
            match &layer.content {
                Content::Tiles { cells, .. } => {
                    cells.check()?;
                    let found = self.reach_of(cells, &mut missing)?;
                    if let Content::Tiles { reach, .. } = &mut self.layers[at].content {
                        *reach = found;
                    }
                }
                Content::Objects { objects, keeps_order, .. } => {
                    let follows = std::mem::replace(&mut next_object, objects.end) == objects.start;
                    let own = self
                        .objects
                        .get(objects.start as usize..objects.end as usize)
                        .filter(|_| follows);
                    let own = own.ok_or_else(|| {
                        error!(OutOfRange, "the objects of layer {at} are not there")
                    })?;
                    let mut tiles = own.iter().map(|object| object.tile & abi::LEVEL_TILE_BITS);
                    missing = missing.or(tiles.find(|&tile| tile != 0 && self.art(tile).is_none()));
                    let found = ObjectIndex::new(self, objects.clone(), *keeps_order)?;
                    if let Content::Objects { index, .. } = &mut self.layers[at].content {
                        *index = Arc::new(found);
                    }
                }
                Content::Image { .. } | Content::Group { .. } => {}
            }
        }
        Ok(missing)
    }

    fn reach_of(&self, cells: &Cells, missing: &mut Option<u32>) -> Result<Bounds> {
        let mut reach = bounds_of([]);
        // A direct-mapped cache, so that most cells skip working out their tile's box.
        let mut known = [0; 256];
        cells.visit(ALL_CELLS, |_, tile| {
            if std::mem::replace(&mut known[tile as usize % 256], tile) != tile {
                match self.placing_in_cell(tile) {
                    Some(placing) => reach = grown(reach, placing),
                    None => *missing = Some(tile & abi::LEVEL_TILE_BITS),
                }
            }
            Ok(())
        })?;
        Ok(reach)
    }

    /// The index of a global id's tileset, and the tile's number in that.
    pub fn locate(&self, tile: u32) -> Option<(usize, u32)> {
        let id = tile & abi::LEVEL_TILE_BITS;
        let at = self.tilesets.partition_point(|tileset| tileset.first_id <= id).checked_sub(1)?;
        Some((at, id.checked_sub(self.tilesets[at].first_id).filter(|_| id != 0)?))
    }

    pub fn tileset_of(&self, tile: u32) -> Option<(&Tileset, u32)> {
        self.locate(tile).map(|(at, number)| (&self.tilesets[at], number))
    }

    /// `None` for a tile that its file says nothing about.
    pub fn tile(&self, tile: u32) -> Option<&Tile> {
        self.tileset_of(tile).and_then(|(tileset, number)| tileset.tiles.get(&number))
    }

    pub fn art(&self, tile: u32) -> Option<Art> {
        self.tileset_of(tile).and_then(|(tileset, number)| tileset.art(number))
    }

    pub fn check_tile(&self, tile: u32) -> Result<()> {
        let id = tile & abi::LEVEL_TILE_BITS;
        ensure!(
            self.art(tile).is_some() || self.tile(tile).is_some(),
            OutOfRange,
            "no tileset has a tile {id}"
        );
        Ok(())
    }

    /// The texture, and the part of it.
    pub fn picture(&self, art: Art) -> Option<(Handle, glam::Vec4)> {
        let &(texture, start) = self.pictures.get(art.picture as usize)?;
        Some((*self.textures.get(texture as usize)?, art.part(start)))
    }

    /// From the unit square to a tile's picture, in a cell whose foot is at 0, 0.
    pub fn placing_in_cell(&self, tile: u32) -> Option<DAffine2> {
        let (tileset, number) = self.tileset_of(tile)?;
        Some(placing::in_cell(&self.grid, tileset, [tileset.art(number)?; 2], tile))
    }

    pub fn layer(&self, index: u32) -> Result<&Layer> {
        item(&self.layers, index, "layer")
    }

    /// A count of 0 is all from `first` on. A range that ends on a group takes in all of that.
    pub fn range_of_layers(&self, first: u32, count: u32) -> Result<Range<usize>> {
        let total = self.layers.len();
        let fits = u64::from(first) + u64::from(count) <= total as u64;
        ensure!(fits, OutOfRange, "it has {total} layers, so not {count} from layer {first} on");
        let end = if count == 0 { total } else { (first + count) as usize };
        Ok(first as usize..end + self.layers[..end].last().map_or(0, Layer::inner_count))
    }

    /// A layer, and then the groups that it lies in.
    pub fn outwards<'a>(&'a self, layer: &'a Layer) -> impl Iterator<Item = &'a Layer> {
        std::iter::successors(Some(layer), |inner| self.layers.get(inner.parent? as usize))
    }

    pub fn object(&self, index: u32) -> Result<&Object> {
        item(&self.objects, index, "object")
    }

    /// How many objects the layers have.
    pub fn object_count(&self) -> usize {
        self.objects.partition_point(|object| object.layer.is_some())
    }

    /// The offset of an object's layer.
    pub fn offset_of(&self, object: &Object) -> DVec2 {
        object
            .layer
            .and_then(|layer| self.layers.get(layer as usize))
            .map_or(DVec2::ZERO, Layer::offset)
    }

    pub fn cells(&self, layer: u32) -> Result<&Cells> {
        match self.layer(layer)? {
            Layer { content: Content::Tiles { cells, .. }, .. } => Ok(cells),
            other => {
                Err(error!(MapLayer, "layer {layer}, {:?}, is no tile layer", other.tags.name))
            }
        }
    }

    pub fn set_cell(&mut self, layer: u32, cell: IVec2, tile: u32) -> Result<()> {
        self.cells(layer)?;
        let [columns, rows] = self.cell_count;
        let is_inside = match self.is_infinite {
            true => cell.cmpgt(ALL_CELLS[0]).all() && cell.cmplt(ALL_CELLS[1]).all(),
            false => (cell.x as u32) < columns && (cell.y as u32) < rows,
        };
        ensure!(is_inside, OutOfRange, "the cell {}, {} is outside the map", cell.x, cell.y);
        if tile != 0 {
            self.check_tile(tile)?;
        }
        if self.is_infinite && tile != 0 {
            let chunk = cell & !(CHUNK - 1);
            let first = IVec2::from(self.first_cell);
            let end = first.saturating_add_unsigned(self.cell_count.into()).max(chunk + CHUNK);
            self.first_cell = first.min(chunk).into();
            self.cell_count = end.wrapping_sub(first.min(chunk)).as_uvec2().into();
        }
        let placing = self.placing_in_cell(tile);
        if let Content::Tiles { cells, reach } = &mut self.layers[layer as usize].content {
            cells.set_row(cell, &[tile])?;
            *reach = placing.map_or(*reach, |placing| grown(*reach, placing));
        }
        Ok(())
    }

    pub fn set_visible(&mut self, kind: u32, index: u32, is_visible: bool) -> Result<()> {
        self.tags_of(kind, index).map(drop)?;
        match kind {
            abi::LEVEL_ITEM_LAYER => self.layers[index as usize].is_visible = is_visible,
            abi::LEVEL_ITEM_OBJECT => self.objects[index as usize].is_visible = is_visible,
            _ => return Err(error!(InvalidValue, "only a layer or an object can be hidden")),
        }
        Ok(())
    }

    /// An item's own tags, and then those that it inherits from. `kind` is a `LEVEL_ITEM_` value.
    pub fn tags_of(&self, kind: u32, index: u32) -> Result<impl Iterator<Item = &Tags> + Clone> {
        let of_tile = |tile: u32| self.tile(tile).map(|each| &each.tags);
        let chain = match kind {
            abi::LEVEL_ITEM_MAP => {
                [Some(item(std::slice::from_ref(&self.tags), index, "map")?), None, None]
            }
            abi::LEVEL_ITEM_LAYER => [Some(&self.layer(index)?.tags), None, None],
            abi::LEVEL_ITEM_TILESET => {
                [Some(&item(&self.tilesets, index, "tileset")?.tags), None, None]
            }
            abi::LEVEL_ITEM_TILE => {
                self.check_tile(index).map(|()| [of_tile(index), None, None])?
            }
            abi::LEVEL_ITEM_OBJECT => {
                let object = self.object(index)?;
                let template = object.template.and_then(|at| self.templates.get(at as usize));
                [Some(&object.tags), template, of_tile(object.tile)]
            }
            _ => return Err(unknown_enum(kind, "item", &["the KAKAN_LEVEL_ITEM_ values"])),
        };
        Ok(chain.into_iter().flatten())
    }

    /// `which` is a `LEVEL_TEXT_` value.
    pub fn text(&self, kind: u32, index: u32, which: u32) -> Result<&str> {
        let mut chain = self.tags_of(kind, index)?;
        let mut first = |field: fn(&Tags) -> &str| {
            chain.find_map(|tags| Some(field(tags)).filter(|text| !text.is_empty()))
        };
        Ok(match which {
            abi::LEVEL_TEXT_NAME => first(|tags| &tags.name),
            abi::LEVEL_TEXT_CLASS => first(|tags| &tags.class),
            abi::LEVEL_TEXT_CONTENT if kind == abi::LEVEL_ITEM_OBJECT => {
                Some(&*self.object(index)?.text)
            }
            abi::LEVEL_TEXT_CONTENT => None,
            _ => return Err(unknown_enum(which, "which", &["the KAKAN_LEVEL_TEXT_ values"])),
        }
        .unwrap_or_default())
    }

    pub fn property(&self, kind: u32, index: u32, name: &str) -> Result<Option<&Property>> {
        Ok(self.tags_of(kind, index)?.find_map(|tags| tags.property(name)))
    }

    /// An item's own properties come first, and then the inherited ones that those do not hide.
    pub fn property_at(&self, kind: u32, index: u32, mut at: usize) -> Result<Option<&Property>> {
        let chain = self.tags_of(kind, index)?;
        for (depth, tags) in chain.clone().enumerate() {
            let is_hidden = |each: &&Property| {
                chain.clone().take(depth).any(|nearer| nearer.property(&each.name).is_some())
            };
            let shown = tags.properties.iter().filter(|each| !is_hidden(each));
            let found = if depth == 0 { tags.properties.get(at) } else { shown.clone().nth(at) };
            if found.is_some() {
                return Ok(found);
            }
            at -= shown.count();
        }
        Ok(None)
    }

    /// The first item from `start` on that has this name, or for a tile this class. A layer also goes by its path.
    pub fn find(&self, kind: u32, name: &str, start: u32) -> Result<Option<u32>> {
        let count = match kind {
            abi::LEVEL_ITEM_LAYER => self.layers.len(),
            abi::LEVEL_ITEM_OBJECT => self.object_count(),
            abi::LEVEL_ITEM_TILESET => self.tilesets.len(),
            abi::LEVEL_ITEM_TILE => {
                let mut tiles = self.tilesets.iter().flat_map(|tileset| {
                    tileset
                        .tiles
                        .iter()
                        .map(|(number, tile)| (tileset.first_id.saturating_add(*number), tile))
                });
                return Ok(tiles
                    .find(|(id, tile)| *id >= start && *tile.tags.class == *name)
                    .map(|found| found.0));
            }
            _ => return self.tags_of(kind, 0).map(|_| None),
        };
        Ok((start..count as u32).find(|&index| {
            self.text(kind, index, abi::LEVEL_TEXT_NAME) == Ok(name)
                || kind == abi::LEVEL_ITEM_LAYER && self.has_path(index, name)
        }))
    }

    fn has_path(&self, layer: u32, path: &str) -> bool {
        let layer = &self.layers[layer as usize];
        let rest = path.strip_suffix(&*layer.tags.name).and_then(|rest| {
            self.outwards(layer).skip(1).try_fold(rest, |rest, group| {
                rest.strip_suffix('/')?.strip_suffix(&*group.tags.name)
            })
        });
        rest == Some("")
    }
}

/// Grows the bounds to hold the unit square as `placing` transforms it.
pub fn grown([least, greatest]: Bounds, placing: DAffine2) -> Bounds {
    let own = bounds_of(corners_of(UNIT_SQUARE).map(|corner| placing.transform_point2(corner)));
    [least.min(own[0]), greatest.max(own[1])]
}
