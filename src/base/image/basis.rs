//! Basis Universal data, in a KTX2 or a `.basis` file. It is transcoded to plain pixels, which loses nothing more.

use basisu::{DecodeFlags, Error as BasisError, TargetFormat, Transcoder};

use super::{Image, broken, check_layout, unsupported};
use crate::{
    error::{Error, Result},
    os::heap::Room,
    pixels::{Format, Layout, full_mips},
};

pub const MAGIC: &[u8] = b"sB";

pub fn decode(file: &[u8]) -> Result<Image> {
    let transcoder = Transcoder::new(file).map_err(failure)?;
    let (target, format) = match transcoder.supports(TargetFormat::Rgba32) {
        true => (TargetFormat::Rgba32, Format::Rgba8),
        false => (TargetFormat::RgbaHalf, Format::Rgba16f),
    };
    let faces = transcoder.face_count().max(1);
    let layout = Layout {
        format,
        size: transcoder.base_dimensions(),
        layers: transcoder.layer_count().max(1).saturating_mul(faces),
        mips: transcoder.level_count(),
        is_volume: false,
    };
    if layout.mips > full_mips(layout.size) {
        return Err(broken(format!("it has {} mips, which go past 1x1", layout.mips)));
    }
    let is_cube = faces == 6 && layout.layers == 6;
    check_layout(layout, is_cube)?;
    // The crate's allocations cannot fail, so there must be room for them too.
    drop(Room::for_bytes((layout.bytes() as usize).saturating_mul(2))?);
    let mut bytes = Vec::new();
    for mip in 0..layout.mips {
        let level = transcoder.image_level_info(mip).map_err(failure)?;
        if (level.width, level.height) != layout.mip_size(mip) {
            return Err(broken(format!("mip {mip} has the wrong size")));
        }
        for layer in 0..layout.layers {
            let picture = transcoder.transcode_image(
                mip,
                layer / faces,
                layer % faces,
                target,
                DecodeFlags::NONE,
            );
            let picture = picture.map_err(failure)?;
            if picture.len() != layout.range(mip, layer).len() {
                return Err(broken(format!("mip {mip} has the wrong size")));
            }
            bytes.try_reserve_exact(layout.bytes() as usize - bytes.len())?;
            bytes.extend(picture);
        }
    }
    let is_array = layout.layers > 1 && !is_cube;
    Ok(Image { layout, is_cube, is_array, grey: None, is_premultiplied: false, bytes })
}

fn failure(cause: BasisError) -> Error {
    match cause {
        BasisError::UnsupportedFeature(what) => unsupported(what),
        BasisError::VideoRequiresState => unsupported("a video"),
        BasisError::Truncated => broken("its Basis Universal data is cut short"),
        _ => broken("its Basis Universal data is damaged"),
    }
}
