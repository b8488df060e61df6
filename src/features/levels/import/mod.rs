//! Imports a Tiled map, with the tilesets, templates and pictures that it names, as a level.

mod layers;
mod objects;
mod pictures;
mod properties;
mod tilesets;

use std::path::{Component, Path, PathBuf};

use glam::{DVec2, IVec2};
use rustc_hash::FxHashMap;

use self::{objects::Template, pictures::Gallery};
use super::{
    Content, Level,
    buckets::CHUNK,
    grid::{Grid, Orientation},
    host::Loaded,
    level::Object,
};
use crate::{
    error::{Error, Result, ensure, error},
    features::tiles::tiled::{self, Node, read_color},
    os::heap,
};

/// A map with all its files may be no larger than this in memory, however small the files are.
const MAX_BYTES: u64 = 4 << 30;
const MOST_WARNINGS: usize = 16;

/// Reads a whole file.
pub type Reader<'a> = &'a mut dyn FnMut(&Path) -> Result<Vec<u8>>;

/// The folder of the file that is being read, relative to the map's folder.
#[derive(Clone, Copy)]
struct Folder<'a>(&'a Path);

impl Folder<'_> {
    /// As in Tiled, ".." removes the name before it, even if that is a symbolic link. A backslash is a
    /// separator on every system.
    fn resolve(self, reference: &str) -> Result<PathBuf> {
        const MAX_PATH_BYTES: usize = 4096;
        ensure!(
            reference.len() <= MAX_PATH_BYTES,
            Limit,
            "a path is over the limit of {MAX_PATH_BYTES} bytes"
        );
        Ok(cleaned(&self.0.join(reference.replace('\\', "/"))))
    }
}

fn cleaned(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir
                if matches!(clean.components().next_back(), Some(Component::Normal(_))) =>
            {
                _ = clean.pop()
            }
            _ => clean.push(part),
        }
    }
    clean
}

fn folder_of(file: &Path) -> Folder<'_> {
    Folder(file.parent().unwrap_or(Path::new("")))
}

struct Importer<'a> {
    level: Level,
    map_folder: &'a Path,
    read: Reader<'a>,
    gallery: Gallery,
    /// The first ids of the tilesets that have files of their own.
    tileset_files: FxHashMap<PathBuf, u32>,
    /// The templates read so far, by their file and by whether their tileset was resolved.
    templates: FxHashMap<(PathBuf, bool), Template>,
    /// The collision shapes, which go after the layers' objects in the end.
    shapes: Vec<Object>,
    bytes: u64,
    warnings: Vec<Error>,
}

pub fn import(path: &Path, max_texture_size: u32, read: Reader<'_>) -> Result<Loaded> {
    let file = read(path)?;
    tiled::parse(&file, "map", |map| {
        let mut importer = Importer {
            level: empty_level(map)?,
            map_folder: folder_of(path).0,
            read,
            gallery: Gallery::new(max_texture_size),
            tileset_files: FxHashMap::default(),
            templates: FxHashMap::default(),
            shapes: Vec::new(),
            bytes: 0,
            warnings: Vec::new(),
        };
        let here = Folder(Path::new(""));
        importer.level.tags = importer.tags(map, here)?;
        for tileset in map.all("tileset") {
            importer.add_tileset(tileset, tileset.whole("firstgid")?, here)?;
        }
        importer.level.tilesets.sort_by_key(|tileset| tileset.first_id);
        importer.add_layers(map, None, 0)?;
        importer.finish()
    })
}

fn empty_level(map: &Node<'_>) -> Result<Level> {
    let orientation = match map.required("orientation")? {
        "orthogonal" => Orientation::Orthogonal,
        "isometric" => Orientation::Isometric,
        "staggered" => Orientation::Staggered,
        "hexagonal" => Orientation::Hexagonal,
        other => {
            return Err(error!(
                MapOrientation,
                "the map is \"{other:.40}\", which kakan cannot draw"
            ));
        }
    };
    let count = |name: &str| map.number(name).unwrap_or(0.0) as u32;
    let order = map.string("renderorder");
    let grid = Grid {
        orientation,
        cell_size: [map.whole("tilewidth")?, map.whole("tileheight")?],
        is_reversed: [order.starts_with("left"), order.ends_with("up")],
        rows: count("height"),
        side_length: if orientation == Orientation::Hexagonal { count("hexsidelength") } else { 0 },
        staggers_columns: map.string("staggeraxis") == "x",
        shifts_even: map.string("staggerindex") == "even",
    };
    grid.check()?;
    let is_infinite = map.flag("infinite", false);
    let cell_count = ["width", "height"].map(count);
    if !is_infinite {
        layers::check_size(cell_count[0].into(), cell_count[1].into())?;
    }
    Ok(Level {
        tags: Default::default(),
        grid,
        is_infinite,
        first_cell: [0; 2],
        cell_count,
        frame: [0.0; 4],
        background: color_of(map.string("backgroundcolor")),
        parallax_origin: map.pair(["parallaxoriginx", "parallaxoriginy"], 0.0),
        tilesets: Vec::new(),
        templates: Vec::new(),
        layers: Vec::new(),
        objects: Vec::new(),
        pictures: Vec::new(),
        textures: Vec::new(),
    })
}

/// All zero if the text is no colour.
fn color_of(text: &str) -> [f32; 4] {
    read_color(text).unwrap_or_default().map(|byte| f32::from(byte) / 255.0)
}

impl Importer<'_> {
    /// Joins `path` to the map's folder and normalises it, so that spellings of one path compare equal.
    fn whole_path(&self, path: &Path) -> PathBuf {
        cleaned(&self.map_folder.join(path))
    }

    fn read_file(&mut self, path: &Path) -> Result<Vec<u8>> {
        let path = self.whole_path(path);
        let bytes = (self.read)(&path)?;
        self.count(bytes.len())?;
        Ok(bytes)
    }

    /// Counts memory that the level is about to take.
    fn count(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes as u64;
        ensure!(
            self.bytes <= MAX_BYTES,
            Limit,
            "the map with all that it names is over the limit of 4 GiB"
        );
        heap::check_room()
    }

    fn warn(&mut self, warning: Error) {
        if self.warnings.len() < MOST_WARNINGS {
            self.warnings.push(warning);
        }
    }

    fn finish(mut self) -> Result<Loaded> {
        let level = &mut self.level;
        let first_shape = level.objects.len() as u32;
        for tile in level.tilesets.iter_mut().flat_map(|tileset| tileset.tiles.values_mut()) {
            tile.shapes = tile.shapes.start + first_shape..tile.shapes.end + first_shape;
        }
        level.objects.try_reserve(self.shapes.len())?;
        level.objects.append(&mut self.shapes);
        measure(level);
        if let Some(tile) = level.prepare()? {
            // This one is given however many came before, since the picture has holes.
            self.warnings.push(error!(
                MapBroken,
                "it uses tiles that have no picture, such as {tile}; those are not drawn"
            ));
        }
        let textures = self.gallery.pack(&mut self.level.pictures)?;
        Ok(Loaded { level: self.level, textures, warnings: self.warnings })
    }
}

/// Finds the cells of an infinite map, and the rectangle that Tiled would export.
fn measure(level: &mut Level) {
    if level.is_infinite {
        let chunks = (0..level.layers.len() as u32)
            .filter_map(|layer| level.cells(layer).ok())
            .flat_map(|cells| cells.chunks());
        let bounds =
            chunks.map(|first| (first, first + CHUNK)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (first, end) = bounds.unwrap_or((IVec2::ZERO, IVec2::ONE));
        level.first_cell = first.into();
        level.cell_count = end.saturating_sub(first).as_uvec2().into();
    }
    let count = level.cell_count.map(|count| count as i32);
    let [mut least, mut greatest] = level.grid.frame(level.first_cell.into(), count.into());
    let mut margins = [DVec2::ZERO; 2];
    for layer in &level.layers {
        let offset = layer.offset();
        match layer.content {
            Content::Tiles { .. } => {
                margins = [margins[0].min(offset.floor()), margins[1].max(offset.ceil())]
            }
            Content::Image { art: Some(art), repeats } => {
                let counts = !glam::BVec2::from(repeats);
                let end = offset + art.size().as_dvec2();
                least = DVec2::select(counts, least.min(offset.floor()), least);
                greatest = DVec2::select(counts, greatest.max(end.ceil()), greatest);
            }
            _ => {}
        }
    }
    let corner = least + margins[0];
    let size = greatest + margins[1] - corner;
    level.frame = [corner.x, corner.y, size.x, size.y].map(|number| number as f32);
}
