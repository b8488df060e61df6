//! Basis Universal data, in a KTX2 or a `.basis` file. It is transcoded to the best format of blocks that
//! the caller takes, or else to plain pixels.

use basisu::{DecodeFlags, Error as BasisError, SourceFormat, TargetFormat, Transcoder};

use super::{Image, Options, broken, check_layout, guarded, unsupported};
use crate::{
    error::{Error, Result},
    os::heap::Room,
    pixels::{Compression, Format, Layout, full_mips},
};

pub const MAGIC: &[u8] = b"sB";
const DAMAGED: &str = "its Basis Universal data is damaged";

/// The formats of blocks that the data can become, the best first.
///
/// BC7 comes before ETC2 and ASTC, though one of those would be lossless: desktop drivers that offer
/// them mostly store them decompressed.
fn block_targets(transcoder: &Transcoder<'_>) -> impl Iterator<Item = (TargetFormat, Format)> {
    let source = transcoder.source_format();
    let own_astc = match source {
        SourceFormat::AstcLdr(block) | SourceFormat::XuastcLdr(block) => {
            let is_same = |format: &Format| {
                format.compression() == Some(Compression::Astc)
                    && format.block_size() == block.dims()
            };
            Format::ALL.into_iter().find(is_same).map(|format| (block.passthrough_target(), format))
        }
        _ => None,
    };
    let astc = own_astc.unwrap_or((TargetFormat::Astc4x4Rgba, Format::Astc4x4));
    let (etc2, old_bc) = match transcoder.has_alpha() {
        true => ((TargetFormat::Etc2Rgba, Format::Etc2Rgba), (TargetFormat::Bc3Rgba, Format::Bc3)),
        false => ((TargetFormat::Etc1Rgb, Format::Etc2Rgb), (TargetFormat::Bc1Rgb, Format::Bc1)),
    };
    // ETC1S is a subset of ETC2, and the other kinds of data are subsets of ASTC.
    let [exact, other] = if source == SourceFormat::Etc1s { [etc2, astc] } else { [astc, etc2] };
    let bc7 = (TargetFormat::Bc7Rgba, Format::Bc7);
    [(TargetFormat::Bc6h, Format::Bc6h), bc7, exact, other, old_bc].into_iter()
}

fn target(transcoder: &Transcoder<'_>, options: Options, is_srgb: bool) -> (TargetFormat, Format) {
    let (width, height) = transcoder.base_dimensions();
    // Some drivers refuse a BC texture whose first mip is not a whole number of 4x4 blocks.
    let fits = |format: Format| {
        format.compression() != Some(Compression::Bc)
            || (width.is_multiple_of(4) && height.is_multiple_of(4))
    };
    let has_its_mips = !options.needs_mips || transcoder.level_count() > 1;
    let blocks = block_targets(transcoder).find(|&(target, format)| {
        has_its_mips
            && fits(format)
            && transcoder.supports(target)
            && options.basis_targets.has(format.with_srgb(is_srgb))
    });
    let (target, format) = blocks.unwrap_or(match transcoder.supports(TargetFormat::Rgba32) {
        true => (TargetFormat::Rgba32, Format::Rgba8),
        false => (TargetFormat::RgbaHalf, Format::Rgba16f),
    });
    (target, format.with_srgb(is_srgb))
}

/// In a `.basis` file each picture is a slice that has a size of its own, in pixels and in blocks. The crate
/// trusts both and reports only the first layer's, so every slice is checked against the layout here.
fn check_slices(file: &[u8], layout: Layout, block: (u32, u32)) -> Result<()> {
    const SLICE_BYTES: usize = 23;
    let cut = || failure(BasisError::Truncated);
    let header: &[u8; 69] = file.first_chunk().ok_or_else(cut)?;
    let count = u32::from_le_bytes([header[14], header[15], header[16], 0]);
    let start = u32::from_le_bytes([header[65], header[66], header[67], header[68]]);
    let slices = file.get(start as usize..).ok_or_else(cut)?.as_chunks::<SLICE_BYTES>().0;
    for slice in slices.iter().take(count as usize) {
        let mip = u32::from(slice[3]);
        if mip < layout.mips {
            let (width, height) = layout.mip_size(mip);
            let sizes = [5, 7, 9, 11].map(|at| u16::from_le_bytes([slice[at], slice[at + 1]]));
            let wanted = [width, height, width.div_ceil(block.0), height.div_ceil(block.1)];
            if sizes.map(u32::from) != wanted {
                return Err(broken(format!("mip {mip} has the wrong size")));
            }
        }
    }
    Ok(())
}

pub fn decode(file: &[u8], options: Options, is_srgb: bool) -> Result<Image> {
    let transcoder = guarded(|| Transcoder::new(file))?.map_err(failure)?;
    let (target, format) = target(&transcoder, options, is_srgb);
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
    // A device that lacks the format decodes it to RGBA8, which must be within the limit too.
    check_layout(Layout { format: Format::Rgba8, ..layout }, is_cube)?;
    if file.starts_with(MAGIC) {
        check_slices(file, layout, transcoder.source_format().block_dims())?;
    }
    // The crate aborts if an allocation fails, so check first that there is room for its buffers too.
    drop(Room::for_bytes((layout.bytes() as usize).saturating_mul(2))?);
    let mut bytes = Vec::new();
    for mip in 0..layout.mips {
        for layer in 0..layout.layers {
            let picture = guarded(|| {
                transcoder.transcode_image(
                    mip,
                    layer / faces,
                    layer % faces,
                    target,
                    DecodeFlags::NONE,
                )
            })?;
            // The crate reports a block that it cannot decode as an unsupported feature. The target is
            // known to be supported, so that means damage.
            let picture = picture.map_err(|cause| match cause {
                BasisError::UnsupportedFeature(_) => broken(DAMAGED),
                _ => failure(cause),
            })?;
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
        _ => broken(DAMAGED),
    }
}
