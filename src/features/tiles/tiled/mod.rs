//! Reads Tiled's files. A map, a tileset or a template, in XML or in JSON, becomes one kind of tree, from which
//! both a tile map and a level are made.
//!
//! The `tiled` crate does not fit here: it reads no JSON, opens every file that a map names, hides global ids,
//! and aborts when memory runs out.

mod choice;
mod data;
mod json;
mod layer;
mod tmx;
mod tree;

pub use self::{
    choice::{Appearance, MAX_GROUP_DEPTH},
    data::{Blocks, read_base64},
    layer::import,
    tree::{Node, read_color},
};
use crate::{
    error::{Error, Result, ensure, error},
    os::{file::MAX_BYTES, heap::Room},
};

/// A global id has its three flips from this bit on.
const FLIP_SHIFT: u32 = 29;
/// The other bits of a global id, except for one that only hexagonal maps use.
const KIND_BITS: u32 = 0x0FFF_FFFF;

/// Refuses a width and height that are too large, before anything of that size is allocated.
pub type SizeCheck = fn(u64, u64) -> Result<()>;

/// Gives `read` the file's tree. `tag` is "map", "tileset" or "template".
pub fn parse<T>(
    bytes: &[u8],
    tag: &'static str,
    read: impl FnOnce(&Node<'_>) -> Result<T>,
) -> Result<T> {
    let size = bytes.len() as u64;
    ensure!(size <= MAX_BYTES, Limit, "the file has {size} bytes, over the limit of 1 GiB");
    let is_utf8 = str::from_utf8(bytes).is_ok();
    // Any other encoding is converted, which makes at most three bytes of one.
    Room::for_bytes(if is_utf8 { 0 } else { bytes.len().saturating_mul(4) })?;
    let declared = if is_utf8 { None } else { declared_encoding(bytes) };
    // A byte order mark overrules the rest. Bad bytes can only spoil a name, so they may pass.
    let (text, ..) = declared.unwrap_or(encoding_rs::UTF_8).decode(bytes);
    let text = text.trim_start().trim_end_matches('\0');
    let root = match text.bytes().next() {
        Some(b'<') => tmx::parse(text)?,
        Some(b'{') => json::parse(text, tag)?,
        Some(_) => return Err(broken("it is neither TMX nor JSON")),
        None => return Err(broken("it is empty")),
    };
    match root.tag {
        found if found == tag => read(&root),
        found @ ("map" | "tileset" | "template") => {
            Err(broken(format!("it is a {found}, where a {tag} is needed")))
        }
        _ => Err(broken(format!("it does not start with <{tag}>"))),
    }
}

/// The encoding that the file's XML declaration names, if it has one.
fn declared_encoding(bytes: &[u8]) -> Option<&'static encoding_rs::Encoding> {
    let first = quick_xml::Reader::from_reader(bytes).read_event().ok()?;
    let quick_xml::events::Event::Decl(declaration) = first else { return None };
    let named = encoding_rs::Encoding::for_label(&declaration.encoding()?.ok()?);
    named.filter(|encoding| encoding.is_ascii_compatible())
}

pub fn broken(cause: impl std::fmt::Display) -> Error {
    error!(MapBroken, "not a valid Tiled map: {cause}")
}

#[cfg(test)]
mod tests;
