//! A layer's tile data: its blocks, and the encodings that Tiled writes them in.

use std::{
    cmp::Ordering,
    io::{ErrorKind, Read},
};

use base64::Engine;

use super::{Node, SizeCheck, broken, tree::read_whole};
use crate::{
    error::{Result, ensure, error},
    fallible::{try_collect, try_push, try_with_capacity, zeroed},
    os::heap::try_collect_checked,
};

/// The whole of a finite layer, or a chunk of an infinite one.
#[derive(Clone, Copy, Default)]
pub struct Area {
    pub x: i32,
    pub y: i32,
    pub width: u32,
    pub height: u32,
}

impl Area {
    pub fn tiles(self) -> usize {
        self.width as usize * self.height as usize
    }

    /// Refuses a layer whose areas, alone or together, are over the limit.
    fn check_all(areas: impl Iterator<Item = Self>, check_size: SizeCheck) -> Result<()> {
        const ROW: u64 = 4096;
        let mut total = 0;
        for Self { x, y, width, height } in areas {
            check_size(width.into(), height.into())?;
            total += u64::from(width) * u64::from(height);
            check_size(ROW, total.div_ceil(ROW))
                .map_err(|error| error.about("its chunks together"))?;
            let near = x.unsigned_abs().max(y.unsigned_abs()) < 1 << 30;
            ensure!(
                near,
                Limit,
                "the chunk at {x}, {y} is over the limit of 2^30 tiles from the origin"
            );
        }
        Ok(())
    }

    fn check_count(self, count: usize) -> Result<()> {
        let Self { width, height, .. } = self;
        match count.cmp(&self.tiles()) {
            Ordering::Equal => Ok(()),
            Ordering::Less => Err(broken(format!("{count} tiles do not fill {width}x{height}"))),
            Ordering::Greater => Err(broken(format!("there are more tiles than {width}x{height}"))),
        }
    }
}

/// A tile layer's data, still encoded.
pub struct Blocks<'n, 'a> {
    pub is_infinite: bool,
    data: &'n Node<'a>,
    blocks: Vec<(Area, &'n Node<'a>)>,
}

impl<'n, 'a> Blocks<'n, 'a> {
    pub fn of(
        layer: &'n Node<'a>,
        is_in_infinite_map: bool,
        check_size: SizeCheck,
    ) -> Result<Self> {
        let area_of = |node: &Node<'_>| -> Result<Area> {
            Ok(Area {
                width: node.whole("width")?,
                height: node.whole("height")?,
                ..Area::default()
            })
        };
        let data = layer.child("data");
        let has_chunks =
            data.is_some_and(|data| data.child("chunk").is_some() || data.flag("infinite", false));
        let is_infinite =
            has_chunks || is_in_infinite_map && data.is_none_or(|data| data.text.is_empty());
        let blocks = match data {
            Some(data) if is_infinite => try_collect_checked(data.all("chunk").map(|chunk| {
                Ok((Area { x: chunk.whole("x")?, y: chunk.whole("y")?, ..area_of(chunk)? }, chunk))
            }))?,
            Some(data) => vec![(area_of(layer)?, data)],
            None if is_infinite => Vec::new(),
            None => return Err(broken("the layer has no data")),
        };
        Area::check_all(blocks.iter().map(|block| block.0), check_size)?;
        Ok(Self { is_infinite, data: data.unwrap_or(layer), blocks })
    }

    /// Each block's area, and its global ids row by row.
    pub fn decoded(&self) -> impl Iterator<Item = Result<(Area, Vec<u32>)>> {
        let [encoding, compression] =
            ["encoding", "compression"].map(|name| self.data.string(name));
        self.blocks.iter().map(move |&(area, block)| {
            let ids = match block.get("encoding").unwrap_or(encoding) {
                "" | "csv" => read_csv(&block.text, area),
                "base64" => unpack(&block.text, compression, area),
                other => Err(broken(format!("the encoding \"{other:.40}\" is unknown"))),
            };
            Ok((area, ids?))
        })
    }
}

fn read_csv(text: &str, area: Area) -> Result<Vec<u32>> {
    let mut ids = Vec::new();
    for word in text.trim_ascii().trim_end_matches(',').split_terminator(',').take(area.tiles() + 1)
    {
        let word = word.trim_ascii();
        let id =
            read_whole(word).ok_or_else(|| broken(format!("\"{word:.40}\" is not a tile id")))?;
        try_push(&mut ids, id)?;
    }
    area.check_count(ids.len())?;
    Ok(ids)
}

pub fn read_base64(text: &str) -> Result<Vec<u8>> {
    let mut letters = try_with_capacity(text.len())?;
    letters.extend(text.bytes().filter(|letter| !letter.is_ascii_whitespace()));
    let mut bytes = zeroed::<u8>(base64::decoded_len_estimate(letters.len()) as u64)?;
    let length = base64::engine::general_purpose::STANDARD.decode_slice(letters, &mut bytes);
    bytes.truncate(length.map_err(|cause| broken(format!("bad base64: {cause}")))?);
    Ok(bytes)
}

/// Unpacks base64 data to global ids. Reading stops just past the area's size, however far the data would inflate.
fn unpack(text: &str, compression: &str, area: Area) -> Result<Vec<u32>> {
    let packed = read_base64(text)?;
    let packed = &packed[..];
    let failure = |cause: std::io::Error| match cause.kind() {
        ErrorKind::OutOfMemory => error!(OutOfMemory, "there is no room for the tile data"),
        _ => broken(format!("bad {compression} data: {cause}")),
    };
    let mut context;
    let reader: Box<dyn Read + '_> = match compression {
        "" => Box::new(packed),
        "zlib" => Box::new(flate2::bufread::ZlibDecoder::new(packed)),
        "gzip" => Box::new(flate2::bufread::GzDecoder::new(packed)),
        "zstd" => {
            // The decoder's own constructor panics if it gets no memory.
            context = zstd::zstd_safe::DCtx::try_create()
                .ok_or_else(|| failure(ErrorKind::OutOfMemory.into()))?;
            Box::new(zstd::Decoder::with_context(packed, &mut context))
        }
        _ => return Err(broken(format!("the compression \"{compression:.40}\" is unknown"))),
    };
    let mut bytes = Vec::new();
    reader.take(area.tiles() as u64 * 4 + 4).read_to_end(&mut bytes).map_err(failure)?;
    area.check_count(bytes.len() / 4)?;
    try_collect(bytes.as_chunks().0.iter().map(|id| Ok(u32::from_le_bytes(*id))))
}
