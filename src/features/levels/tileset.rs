//! Tilesets: where each tile's picture is, and what else is known of it.

use std::{collections::BTreeMap, ops::Range};

use glam::{Vec2, Vec4};
use serde::{Deserialize, Serialize};

use super::Tags;

/// A rectangle of one of the level's pictures.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Art {
    pub picture: u32,
    pub corner: [u32; 2],
    pub size: [u32; 2],
}

impl Art {
    pub fn size(&self) -> Vec2 {
        self.size.map(|side| side as f32).into()
    }

    /// As a sprite's part, if the picture starts at this place of its texture.
    pub fn part(&self, start: [u32; 2]) -> Vec4 {
        let corner = std::array::from_fn(|axis| start[axis] as f32 + self.corner[axis] as f32);
        (Vec2::from(corner), self.size()).into()
    }
}

/// One picture that is cut into tiles.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sheet {
    pub first: Art,
    /// From one tile's corner to the next one's.
    pub step: [u32; 2],
    pub columns: u32,
    pub count: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tile {
    pub tags: Tags,
    /// In a collection of pictures.
    pub art: Option<Art>,
    /// Each frame's tile, and the millisecond at which it ends. A frame with no duration never ends.
    pub frames: Vec<(u32, u64)>,
    /// Its collision shapes, among the level's objects.
    pub shapes: Range<u32>,
}

impl Tile {
    /// As in Tiled, a frame still shows at the very millisecond at which it ends.
    fn frame_at(&self, time: i64) -> Option<u32> {
        let &(_, period) = self.frames.last()?;
        let within = match (time, i64::try_from(period)) {
            (0, _) => 0,
            (_, Ok(period @ 1..)) => (i128::from(time) - 1).rem_euclid(period.into()) as u64,
            _ => time.max(1) as u64 - 1,
        };
        self.frames.get(self.frames.partition_point(|frame| frame.1 <= within)).map(|frame| frame.0)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tileset {
    pub tags: Tags,
    pub first_id: u32,
    pub sheet: Option<Sheet>,
    /// The tiles that the file says anything about.
    pub tiles: BTreeMap<u32, Tile>,
    pub offset: [f32; 2],
    /// Where a tile object's position lies in it, as fractions of its size. `None` leaves that to the map.
    pub alignment: Option<[f32; 2]>,
    /// Whether tiles are drawn at the size of the map's cells.
    pub fills_cells: bool,
    /// Whether a tile that is drawn at another size keeps its shape.
    pub keeps_aspect: bool,
}

impl Tileset {
    pub fn art(&self, tile: u32) -> Option<Art> {
        let Some(sheet) = &self.sheet else { return self.tiles.get(&tile)?.art };
        let place = [tile.checked_rem(sheet.columns)?, tile / sheet.columns];
        let corner = std::array::from_fn(|axis| {
            sheet.first.corner[axis].wrapping_add(place[axis].wrapping_mul(sheet.step[axis]))
        });
        (tile < sheet.count).then_some(Art { corner, ..sheet.first })
    }

    /// `time` is in milliseconds.
    pub fn art_at(&self, tile: u32, time: i64) -> Option<Art> {
        self.art(self.tiles.get(&tile).and_then(|each| each.frame_at(time)).unwrap_or(tile))
    }
}

#[test]
fn an_animation_loops_unless_a_frame_has_no_duration() {
    let looping = Tile { frames: vec![(5, 100), (6, 300)], ..Tile::default() };
    let shown = [0, 100, 101, 300, 301, -1].map(|time| looping.frame_at(time).unwrap());
    assert_eq!(shown, [5, 5, 6, 6, 5, 6]);
    let stopping = Tile { frames: vec![(5, 100), (6, u64::MAX)], ..Tile::default() };
    assert_eq!([100, 101, i64::MAX].map(|time| stopping.frame_at(time).unwrap()), [5, 6, 6]);
}
