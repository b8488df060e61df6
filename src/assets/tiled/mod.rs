//! Imports one tile layer of an orthogonal Tiled map. Tilesets and their pictures are never read.

mod data;
mod json;
mod tmx;

use super::MAX_FILE_BYTES;
use crate::error::{Error, Result, ensure, error};

/// The bits of a global id that say how the tile is flipped or turned.
const FLIP_BITS: u32 = 0xF000_0000;

/// Refuses a width and height that are too large, before anything of that size is allocated.
pub type SizeCheck = fn(u64, u64) -> Result<()>;

#[derive(Debug, PartialEq, Eq)]
pub struct Layer {
    pub width: u32,
    pub height: u32,
    /// Tiled's position of the first tile. An infinite map is cut down to the tiles that it has.
    pub origin: (i32, i32),
    /// Global ids without the flip bits, row by row.
    pub kinds: Vec<u32>,
}

fn check_file_size(size: u64) -> Result<()> {
    ensure!(size <= MAX_FILE_BYTES, Limit, "the file has {size} bytes, over the limit of 1 GiB");
    Ok(())
}

/// `layer` is a name or a path through groups; `None` takes the first tile layer.
pub fn import(bytes: &[u8], layer: Option<&str>, check_size: SizeCheck) -> Result<Layer> {
    check_file_size(bytes.len() as u64)?;
    // A byte order mark overrules the rest. Bad bytes can only spoil a name, so they may pass.
    let (text, ..) = declared_encoding(bytes).unwrap_or(encoding_rs::UTF_8).decode(bytes);
    let text = text.trim_start().trim_end_matches('\0');
    match text.bytes().next() {
        Some(b'<') => tmx::import(text, layer, check_size),
        Some(b'{') => json::import(text, layer, check_size),
        Some(_) => Err(broken("it is neither TMX nor JSON")),
        None => Err(broken("it is empty")),
    }
}

/// That of an XML declaration, unless the file is UTF-8 whatever it says.
fn declared_encoding(bytes: &[u8]) -> Option<&'static encoding_rs::Encoding> {
    str::from_utf8(bytes).err()?;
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
        "the map is {orientation:?}, not orthogonal"
    );
    Ok(())
}

/// Picks from the tile layers, each given with its groups' names and then its own.
fn choose<T>(mut layers: Vec<(Vec<String>, T)>, wanted: Option<&str>) -> Result<(String, T)> {
    ensure!(!layers.is_empty(), MapLayer, "the map has no tile layer");
    let paths: Vec<String> = layers.iter().map(|(path, _)| path.join("/")).collect();
    let index = wanted.map_or(Ok(0), |wanted| {
        let by_name =
            || layers.iter().position(|(path, _)| path.last().is_some_and(|name| name == wanted));
        let found = paths.iter().position(|path| path == wanted).or_else(by_name);
        found
            .ok_or_else(|| error!(MapLayer, "the map has no tile layer {wanted:?}, only {paths:?}"))
    })?;
    Ok((format!("layer {:?}", paths[index]), layers.swap_remove(index).1))
}

impl Layer {
    fn finite(width: u32, height: u32, mut ids: Vec<u32>) -> Self {
        ids.iter_mut().for_each(|id| *id &= !FLIP_BITS);
        Self { width, height, origin: (0, 0), kinds: ids }
    }

    /// The least rectangle around the tiles of an infinite layer, each given as x, y and id.
    fn around<I>(tiles: impl Fn() -> I, check_size: SizeCheck) -> Result<Self>
    where
        I: Iterator<Item = (i32, i32, u32)>,
    {
        let present = || tiles().filter(|tile| tile.2 & !FLIP_BITS != 0);
        let bounds = present()
            .map(|(x, y, _)| [x, y, x, y])
            .reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])]);
        let [left, top, right, bottom] = bounds.unwrap_or_default();
        let (width, height) =
            (u64::from(right.abs_diff(left)) + 1, u64::from(bottom.abs_diff(top)) + 1);
        check_size(width, height)?;
        let mut ids = vec![0; (width * height) as usize];
        for (x, y, id) in present() {
            ids[(y - top) as usize * width as usize + (x - left) as usize] = id;
        }
        Ok(Self { origin: (left, top), ..Self::finite(width as u32, height as u32, ids) })
    }
}

#[cfg(test)]
mod tests;
