//! Replaces a level's job with a sprite for each tile, object and picture in view.

use std::ops::Range;

use glam::{DAffine2, DVec2, IVec2, Mat4, Vec4};

use super::{
    buckets::{Buckets, Cells},
    grid::{Bounds, Orientation, bounds_of},
    level::{Content, Layer, Level, grown},
    placing,
    sight::Sight,
    tileset::Art,
};
use crate::{
    abi,
    error::{Result, ensure},
    fallible::{try_collect, try_push},
    features::sprites::{Picture, SHADERS},
    frame::{Expansion, TexturedJob, Vec4Bits},
    os::heap,
    resources::Filter,
};

/// The side of the smallest squares that objects are found by, in pixels.
const BUCKET_SIDE: f64 = 256.0;
const SIZE_CLASSES: usize = 40;
/// The most repeats of an image layer's picture along one axis. Small pictures were made larger when they were loaded.
const MOST_REPEATS: f64 = 256.0;
const MOST_TILES_IN_VIEW: usize = 1 << 22;
const REMEMBERED_TILES: usize = 256;

/// The second value of a level's job. `time` is in seconds.
pub fn job_values(time: f64, flags: u32) -> Vec4Bits {
    let bits = time.to_bits();
    [bits as u32, (bits >> 32) as u32, flags, 0]
}

pub fn milliseconds(seconds: f64) -> i64 {
    (seconds * 1000.0).round() as i64
}

/// The tile objects of one layer.
#[derive(Default)]
pub struct ObjectIndex {
    /// Their indices in the order of drawing.
    drawn: Vec<u32>,
    /// Places in `drawn`, by the square that has the object's top left corner. The squares of each further item
    /// are twice as large, and an object is in the first whose squares are no smaller than it is.
    buckets: Vec<Buckets<Vec<u32>>>,
}

fn bucket_side(size_class: usize) -> f64 {
    BUCKET_SIDE * 2.0_f64.powi(size_class as i32)
}

fn bucket_of(pixel: DVec2, size_class: usize) -> IVec2 {
    (pixel / bucket_side(size_class)).floor().as_ivec2()
}

impl ObjectIndex {
    pub fn new(level: &Level, objects: Range<u32>, keeps_order: bool) -> Result<Self> {
        let mut index = Self { drawn: try_collect(objects.map(Ok))?, ..Self::default() };
        let object = |at: u32| &level.objects[at as usize];
        index.drawn.retain(|&at| level.art(object(at).tile).is_some());
        if !keeps_order {
            // Tiled goes by the Y that the file has, also where that is not the Y on the screen.
            index.drawn.sort_unstable_by(|&a, &b| {
                object(a).depth.total_cmp(&object(b).depth).then(a.cmp(&b))
            });
        }
        for (place, &at) in (0..).zip(&index.drawn) {
            let object = object(at);
            let Some(((tileset, _), art)) =
                level.tileset_of(object.tile).zip(level.art(object.tile))
            else {
                continue;
            };
            let [least, greatest] = grown(bounds_of([]), object.placing(&level.grid, tileset, art));
            heap::check_room()?;
            let size_class = (0..SIZE_CLASSES - 1)
                .take_while(|&class| (greatest - least).max_element() > bucket_side(class))
                .count();
            index.buckets.resize_with(index.buckets.len().max(size_class + 1), Buckets::default);
            let buckets = &mut index.buckets[size_class].0;
            buckets.try_reserve(1)?;
            try_push(buckets.entry(bucket_of(least, size_class).to_array()).or_default(), place)?;
        }
        Ok(index)
    }
}

/// Memory that is used again, so that a steady frame allocates nothing.
#[derive(Default)]
pub struct Scratch {
    cells: Vec<(IVec2, u32)>,
    objects: Vec<u32>,
}

/// Draws one layer.
struct Painter<'a> {
    level: &'a Level,
    layer: &'a Layer,
    /// What is in view, in the layer's own pixels.
    seen: Bounds,
    tint: Vec4,
    filter: Filter,
    /// In milliseconds.
    time: i64,
}

pub fn draw(
    level: &Level,
    layers: Range<usize>,
    filter: Filter,
    scratch: &mut Scratch,
    job: &mut Expansion<'_>,
) -> Result<()> {
    let [low, high, flags, _] = job.value(1);
    let time = milliseconds(f64::from_bits(u64::from(high) << 32 | u64::from(low)));
    let tint: Vec4 = bytemuck::cast(job.value(0));
    let sight = Sight::new(job.clip_from_job());
    let Some(seen) = sight.bounds() else { return Ok(()) };
    // Tiled's editor adds the origin, though its manual reads as if it took it away.
    let from_origin = match sight.center().filter(|_| flags & abi::LEVEL_JOB_NO_PARALLAX == 0) {
        Some(center) => center + DVec2::from(level.parallax_origin.map(f64::from)),
        None => DVec2::ZERO,
    };
    for layer in &level.layers[layers] {
        if matches!(layer.content, Content::Group { .. })
            || !level.outwards(layer).all(|each| each.is_visible)
        {
            continue;
        }
        let offset =
            layer.offset() + (1.0 - DVec2::from(layer.parallax.map(f64::from))) * from_origin;
        let painter = Painter {
            level,
            layer,
            seen: seen.map(|corner| corner - offset),
            tint: tint * Vec4::from(layer.tint),
            filter,
            time,
        };
        // Tiles keep their whole coordinates, and so meet exactly wherever the layer is.
        let transform = job.transform() * Mat4::from_translation(offset.as_vec2().extend(0.0));
        job.painted(transform, layer.blend, |job| match &layer.content {
            Content::Tiles { cells, reach } => {
                painter.tiles(cells, *reach, &mut scratch.cells, job)
            }
            Content::Objects { index, .. } => painter.objects(index, &mut scratch.objects, job),
            Content::Image { art: Some(art), repeats } => painter.image(*art, *repeats, job),
            Content::Image { .. } | Content::Group { .. } => Ok(()),
        })?;
    }
    Ok(())
}

impl Painter<'_> {
    fn sprite(&self, art: Art, placing: DAffine2, tint: Vec4) -> Option<TexturedJob> {
        let (texture, part) = self.level.picture(art)?;
        let job = Picture { texture, part, filter: self.filter, tint }.job(placing.as_affine2());
        Some(TexturedJob { is_marked: self.layer.is_tinted, ..job })
    }

    /// The sprite of a tile in a cell whose foot (its bottom left corner) is at 0, 0.
    fn sprite_of_tile(&self, tile: u32) -> Option<TexturedJob> {
        let (tileset, number) = self.level.tileset_of(tile)?;
        let shown = tileset.art_at(number, self.time)?;
        self.sprite(
            shown,
            placing::in_cell(&self.level.grid, tileset, [tileset.art(number)?, shown], tile),
            self.tint,
        )
    }

    fn tiles(
        &self,
        cells: &Cells,
        reach: Bounds,
        found: &mut Vec<(IVec2, u32)>,
        job: &mut Expansion<'_>,
    ) -> Result<()> {
        let grid = &self.level.grid;
        // A tile shows only if its cell's foot is in here.
        let [least, greatest] = [self.seen[0] - reach[1], self.seen[1] - reach[0]];
        if !least.cmple(greatest).all() {
            return Ok(());
        }
        found.clear();
        cells.visit(grid.cells_in([least - grid.size() * DVec2::Y, greatest]), |cell, tile| {
            let foot = grid.foot(cell);
            if foot.cmpge(least).all() && foot.cmple(greatest).all() {
                ensure!(
                    found.len() < MOST_TILES_IN_VIEW,
                    Limit,
                    "a layer has over the limit of {MOST_TILES_IN_VIEW} tiles in view"
                );
                try_push(found, (cell, tile))?;
            }
            Ok(())
        })?;
        let stays_in_cells = grid.orientation == Orientation::Orthogonal
            && (reach[1] - reach[0]).cmple(grid.size()).all();
        if !stays_in_cells {
            found.sort_unstable_by_key(|each| grid.order(each.0));
        }
        let mut remembered = [(0, None); REMEMBERED_TILES];
        for &(cell, tile) in &*found {
            let known = &mut remembered[tile as usize % REMEMBERED_TILES];
            if known.0 != tile {
                *known = (tile, self.sprite_of_tile(tile));
            }
            if let Some(mut sprite) = known.1 {
                let foot = grid.foot(cell).as_vec2();
                sprite.transform[2] += Vec4::new(0.0, foot.x, foot.y, 0.0);
                job.add_textured(&SHADERS, sprite)?;
            }
        }
        Ok(())
    }

    fn objects(
        &self,
        index: &ObjectIndex,
        found: &mut Vec<u32>,
        job: &mut Expansion<'_>,
    ) -> Result<()> {
        found.clear();
        for (size_class, buckets) in index.buckets.iter().enumerate() {
            let corners = [self.seen[0] - bucket_side(size_class), self.seen[1]];
            buckets.visit(corners.map(|corner| bucket_of(corner, size_class)), |_, places| {
                found.try_reserve(places.len())?;
                found.extend(places);
                Ok(())
            })?;
        }
        found.sort_unstable();
        for &place in &*found {
            let object = &self.level.objects[index.drawn[place as usize] as usize];
            if object.is_visible
                && let Some((tileset, number)) = self.level.tileset_of(object.tile)
                && let Some(art) = tileset.art_at(number, self.time)
                && let Some(sprite) = self.sprite(
                    art,
                    object.placing(&self.level.grid, tileset, art),
                    self.tint.with_w(self.tint.w * object.opacity),
                )
            {
                job.add_textured(&SHADERS, sprite)?;
            }
        }
        Ok(())
    }

    fn image(&self, art: Art, repeats: [bool; 2], job: &mut Expansion<'_>) -> Result<()> {
        let size = art.size().as_dvec2();
        let [least, greatest] = self.seen.map(|corner| (corner / size).floor());
        let [columns, rows] = [0, 1].map(|axis| {
            let surplus = ((greatest[axis] - least[axis] - MOST_REPEATS) / 2.0).max(0.0);
            let first = (least[axis] + surplus) as i64;
            let last =
                ((greatest[axis] - surplus) as i64).min(first.saturating_add(MOST_REPEATS as i64));
            if repeats[axis] { first..=last } else { 0..=0 }
        });
        for row in rows {
            for column in columns.clone() {
                let placing = DAffine2::from_scale(size)
                    * DAffine2::from_translation(DVec2::new(column as f64, row as f64));
                if let Some(sprite) = self.sprite(art, placing, self.tint) {
                    job.add_textured(&SHADERS, sprite)?;
                }
            }
        }
        Ok(())
    }
}
