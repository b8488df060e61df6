//! Finds a file's JSON, buffers and images.

use std::{borrow::Cow, cell::Cell, path::Path};

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use gltf::json::{self, Index, Root, Value};

use super::{broken, item, unsupported};
use crate::{
    error::{Result, ensure, error},
    os::file::{self, MAX_BYTES},
    text_file,
};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Prefixes of the extensions that a file may require: kakan reads them, or they only affect shading.
const HARMLESS: [&str; 5] = [
    "KHR_mesh_quantization",
    "KHR_materials_",
    "KHR_lights_",
    "KHR_texture_basisu",
    "EXT_texture_",
];

pub struct File<'a> {
    pub root: Root,
    folder: Option<&'a Path>,
    buffers: Vec<Cow<'a, [u8]>>,
    /// The bytes of the file and of its external buffers.
    pub size: u64,
    /// How many numbers accessors have given so far. Any number of them can share the same bytes.
    pub numbers_read: Cell<u64>,
}

fn word(bytes: &[u8], at: usize) -> Result<usize> {
    let word = bytes.get(at..).and_then(|rest| rest.first_chunk());
    word.map(|&word| u32::from_le_bytes(word) as usize).ok_or_else(|| broken("it is cut short"))
}

/// The JSON and the binary chunk of a .glb.
fn chunks(bytes: &[u8]) -> Result<(&[u8], Option<&[u8]>)> {
    let version = word(bytes, 4)?;
    let length = word(bytes, 8)?;
    if version != 2 {
        return Err(unsupported(format_args!("version {version} of GLB")));
    }
    let cut = || broken(format_args!("it is cut short after {} bytes", bytes.len()));
    let mut rest = bytes.get(12..length).ok_or_else(cut)?;
    let mut json = None;
    let mut binary = None;
    while let Some((header, body)) = rest.split_at_checked(8) {
        let chunk;
        (chunk, rest) = body.split_at_checked(word(header, 0)?).ok_or_else(cut)?;
        match &header[4..] {
            b"JSON" => json = json.or(Some(chunk)),
            b"BIN\0" => binary = binary.or(Some(chunk)),
            _ => {}
        }
    }
    Ok((json.ok_or_else(|| broken("it has no JSON chunk"))?, binary))
}

/// An integer may be written as `4.0` or `4e0`, which the crate refuses.
fn round_whole_numbers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(round_whole_numbers),
        Value::Object(fields) => fields.values_mut().for_each(round_whole_numbers),
        _ => {
            let is_whole = |number: &f64| f64::from(*number as u32).to_bits() == number.to_bits();
            if let Some(whole) = value.as_f64().filter(is_whole) {
                *value = (whole as u32).into();
            }
        }
    }
}

fn parse(text: &[u8]) -> Result<Root> {
    let text = text_file::decode(text);
    // Some writers pad with zeros, where spaces are asked for.
    let text = text.trim_end_matches('\0');
    let mut root: Value = json::deserialize::from_str(text).map_err(broken)?;
    if let Some(version) = root["asset"]["version"].as_str().filter(|v| !v.starts_with("2.")) {
        return Err(unsupported(format_args!("version {version:?} of glTF")));
    }
    let required = root["extensionsRequired"].as_array().into_iter().flatten();
    let is_harmless = |name: &str| HARMLESS.iter().any(|start| name.starts_with(start));
    if let Some(name) = required.filter_map(Value::as_str).find(|name| !is_harmless(name)) {
        return Err(unsupported(format_args!("the extension {name}")));
    }

    round_whole_numbers(&mut root);
    // The crate refuses a scene with no nodes and a channel with no node, which are both valid.
    fn list<'a>(of: &'a mut Value, name: &str) -> Option<&'a mut Vec<Value>> {
        of.get_mut(name)?.as_array_mut()
    }
    for scene in list(&mut root, "scenes").into_iter().flatten().filter_map(Value::as_object_mut) {
        scene.entry("nodes").or_insert(Value::Array(Vec::new()));
    }
    let animations = list(&mut root, "animations").into_iter().flatten();
    for channels in animations.filter_map(|animation| list(animation, "channels")) {
        channels.retain(|channel| !channel["target"]["node"].is_null());
    }
    json::deserialize::from_value(root).map_err(broken)
}

/// A `%` that starts no escape stands for itself, as writers that escape nothing mean it.
fn unescape(text: &str) -> Vec<u8> {
    let mut rest = text.as_bytes();
    let mut bytes = Vec::new();
    let digit = |byte: Option<&u8>| char::from(*byte?).to_digit(16);
    while let [first, after @ ..] = rest {
        let (byte, length) = match (first, digit(after.first()), digit(after.get(1))) {
            (b'%', Some(high), Some(low)) => ((high * 16 + low) as u8, 3),
            _ => (*first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes
}

impl<'a> File<'a> {
    pub fn open(bytes: &'a [u8], folder: Option<&'a Path>) -> Result<Self> {
        let size = bytes.len() as u64;
        ensure!(size <= MAX_BYTES, Limit, "the file has {size} bytes, over the limit of 1 GiB");
        let (text, mut binary) =
            if bytes.starts_with(b"glTF") { chunks(bytes)? } else { (bytes, None) };
        let root = parse(text)?;
        let mut file = Self { root, folder, buffers: Vec::new(), size, numbers_read: Cell::new(0) };
        for (at, buffer) in file.root.buffers.iter().enumerate() {
            file.buffers.push(match &buffer.uri {
                Some(uri) => {
                    let bytes =
                        file.fetch(uri).map_err(|e| e.about(format_args!("buffers[{at}]")))?;
                    file.size += if uri.starts_with("data:") { 0 } else { bytes.len() as u64 };
                    bytes.into()
                }
                // A buffer that only a compression extension would fill stays empty.
                None => binary.take().unwrap_or_default().into(),
            });
        }
        Ok(file)
    }

    fn fetch(&self, uri: &str) -> Result<Vec<u8>> {
        if let Some(data) = uri.strip_prefix("data:") {
            let (kind, data) = data.split_once(',').ok_or_else(|| broken("a data URI is empty"))?;
            let data = unescape(data);
            return if kind.ends_with(";base64") {
                BASE64.decode(data).map_err(broken)
            } else {
                Ok(data)
            };
        }
        let name = String::from_utf8_lossy(&unescape(uri)).into_owned();
        if name.starts_with(['/', '\\']) || name.contains(':') {
            return Err(unsupported(format_args!("the absolute URI {uri:?}")));
        }
        let folder =
            self.folder.ok_or_else(|| error!(File, "no folder is given to find {name:?} in"))?;
        file::read(&folder.join(name), MAX_BYTES - self.size)
    }

    /// A buffer view's bytes, and its stride if it has one.
    pub fn view(&self, index: Index<json::buffer::View>) -> Result<(&[u8], Option<usize>)> {
        let view = item(&self.root.buffer_views, index, "bufferViews")?;
        item(&self.root.buffers, view.buffer, "buffers")?;
        let buffer = &self.buffers[view.buffer.value()];
        let start = view.byte_offset.unwrap_or_default().0;
        let length = view.byte_length.0;
        let size = buffer.len();
        if start.saturating_add(length) > size as u64 {
            return Err(broken(format_args!(
                "bufferViews[{index}] has {length} bytes from {start}, in a buffer of {size}"
            )));
        }
        Ok((&buffer[start as usize..][..length as usize], view.byte_stride.map(|stride| stride.0)))
    }

    /// `None` if the texture's image is of another kind.
    pub fn png(&self, texture: Index<json::Texture>) -> Result<Option<Vec<u8>>> {
        let source = item(&self.root.textures, texture, "textures")?.source;
        // This is how the crate marks a texture whose only image is an extension's.
        if source.value() == u32::MAX as usize {
            return Ok(None);
        }
        let image = item(&self.root.images, source, "images")?;
        let bytes = match (image.buffer_view, &image.uri) {
            (Some(view), _) => self.view(view)?.0.to_vec(),
            (_, Some(uri)) => {
                self.fetch(uri).map_err(|e| e.about(format_args!("images[{source}]")))?
            }
            _ => return Err(broken(format_args!("images[{source}] has no data"))),
        };
        Ok(bytes.starts_with(b"\x89PNG").then_some(bytes))
    }
}
