//! Finds a file's JSON, buffers and images.

use std::{borrow::Cow, path::Path};

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};

use super::{
    broken,
    compression::decode_meshopt,
    item,
    json::{self, Root},
    unsupported,
};
use crate::{
    error::{Result, ensure, error},
    fallible::try_to_vec,
    os::file::{self, MAX_BYTES},
};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub struct File<'a> {
    pub root: Root,
    folder: Option<&'a Path>,
    buffers: Vec<Cow<'a, [u8]>>,
    /// For each buffer view, what meshopt's compression holds.
    decoded: Vec<Option<Vec<u8>>>,
    /// The bytes of the file, of its external buffers and of what has been decoded.
    pub size: u64,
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
        let root = json::parse(text)?;
        let mut file = Self { root, folder, buffers: Vec::new(), decoded: Vec::new(), size };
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
        for (at, view) in file.root.buffer_views.iter().enumerate() {
            let decoded = view.extensions.meshopt.as_ref().map(|packed| {
                let bytes = file.part(packed.buffer, packed.byte_offset, packed.byte_length)?;
                decode_meshopt(packed, bytes, MAX_BYTES.saturating_sub(file.size))
            });
            let decoded = decoded
                .transpose()
                .map_err(|error| error.about(format_args!("bufferViews[{at}]")))?;
            file.size += decoded.as_ref().map_or(0, |bytes| bytes.len() as u64);
            file.decoded.push(decoded);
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
        let name = String::from_utf8_lossy(&unescape(uri)).replace('\\', "/");
        if name.starts_with('/') || name.contains(':') {
            return Err(unsupported(format_args!("the absolute URI {uri:?}")));
        }
        let folder =
            self.folder.ok_or_else(|| error!(File, "no folder is given to find {name:?} in"))?;
        file::read(&folder.join(name), MAX_BYTES.saturating_sub(self.size))
    }

    fn part(&self, buffer: usize, start: u64, length: u64) -> Result<&[u8]> {
        let buffer = item(&self.buffers, buffer, "buffers")?;
        let size = buffer.len();
        if start.saturating_add(length) > size as u64 {
            return Err(broken(format_args!(
                "it has {length} bytes from {start}, in a buffer of {size}"
            )));
        }
        Ok(&buffer[start as usize..][..length as usize])
    }

    /// A buffer view's bytes, and its stride or 0.
    pub fn view(&self, index: usize) -> Result<(&[u8], usize)> {
        let view = item(&self.root.buffer_views, index, "bufferViews")?;
        let bytes = match &self.decoded[index] {
            Some(decoded) => decoded,
            None => self
                .part(view.buffer, view.byte_offset, view.byte_length)
                .map_err(|error| error.about(format_args!("bufferViews[{index}]")))?,
        };
        Ok((bytes, view.byte_stride))
    }

    /// The file of an image.
    pub fn image(&self, image: &json::Image) -> Result<Vec<u8>> {
        match (image.buffer_view, &image.uri) {
            (Some(view), _) => try_to_vec(self.view(view)?.0),
            (_, Some(uri)) => self.fetch(uri),
            _ => Err(broken("it has no data")),
        }
    }
}
