//! A layer's tile data: its blocks, and the encodings that Tiled writes them in.

use std::{
    cmp::Ordering,
    io::{ErrorKind, Read},
};

use base64::Engine;

use super::{SizeCheck, broken};
use crate::{
    error::{Result, ensure, error},
    fallible::{try_collect, try_push, zeroed},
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
    pub fn check_all(areas: impl Iterator<Item = Self>, check_size: SizeCheck) -> Result<()> {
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

    pub fn check_count(self, count: usize) -> Result<()> {
        let Self { width, height, .. } = self;
        match count.cmp(&self.tiles()) {
            Ordering::Equal => Ok(()),
            Ordering::Less => Err(broken(format!("{count} tiles do not fill {width}x{height}"))),
            Ordering::Greater => Err(broken(format!("there are more tiles than {width}x{height}"))),
        }
    }
}

/// Reads global ids that have commas between them, and no white space.
pub fn read_csv(text: &str, area: Area) -> Result<Vec<u32>> {
    let mut ids = Vec::new();
    for word in text.trim_end_matches(',').split_terminator(',').take(area.tiles() + 1) {
        let id = word.parse().map_err(|_| broken(format!("\"{word:.40}\" is not a tile id")))?;
        try_push(&mut ids, id)?;
    }
    area.check_count(ids.len())?;
    Ok(ids)
}

/// Unpacks base64 data that has no white space to global ids. Reading stops just past the area's size,
/// however far the data would inflate.
pub fn unpack(text: &str, compression: &str, area: Area) -> Result<Vec<u32>> {
    let mut packed = zeroed::<u8>(base64::decoded_len_estimate(text.len()) as u64)?;
    let length = base64::engine::general_purpose::STANDARD.decode_slice(text, &mut packed);
    let packed = &packed[..length.map_err(|cause| broken(format!("bad base64: {cause}")))?];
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
