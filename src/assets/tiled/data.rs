//! A layer's tile data: its blocks, and the encodings that Tiled writes them in.

use std::io::Read;

use base64::Engine;

use super::{SizeCheck, broken};
use crate::error::{Result, ensure};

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
            std::cmp::Ordering::Equal => Ok(()),
            std::cmp::Ordering::Less => {
                Err(broken(format!("{count} tiles do not fill {width}x{height}")))
            }
            std::cmp::Ordering::Greater => {
                Err(broken(format!("there are more tiles than {width}x{height}")))
            }
        }
    }
}

/// Unpacks base64 data to four bytes a tile. It stops just past the area's size, however far the
/// data would inflate.
pub fn unpack(text: &str, compression: &str, area: Area) -> Result<Vec<u8>> {
    let text: Vec<u8> = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let packed = base64::engine::general_purpose::STANDARD.decode(text);
    let packed = packed.map_err(|cause| broken(format!("bad base64: {cause}")))?;
    let failure = |cause: std::io::Error| broken(format!("bad {compression} data: {cause}"));
    let reader: Box<dyn Read + '_> = match compression {
        "" => Box::new(&packed[..]),
        "zlib" => Box::new(flate2::bufread::ZlibDecoder::new(&packed[..])),
        "gzip" => Box::new(flate2::bufread::GzDecoder::new(&packed[..])),
        "zstd" => Box::new(zstd::Decoder::with_buffer(&packed[..]).map_err(failure)?),
        _ => return Err(broken(format!("the compression {compression:?} is unknown"))),
    };
    let mut bytes = Vec::new();
    reader.take(area.tiles() as u64 * 4 + 4).read_to_end(&mut bytes).map_err(failure)?;
    area.check_count(bytes.len() / 4)?;
    Ok(bytes)
}
