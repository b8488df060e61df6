//! DDS files. Each layer holds all its mips, which is the other way round from a [`Layout`]. A volume is
//! one such layer, in which each mip holds its slices.

use dds::header::{
    AlphaMode, Caps, Caps2, DdsFlags, Dx9Header, FourCC, Header, MiscFlags, RawHeader,
    ResourceDimension,
};

use super::{
    Image, Options, broken, check_layout, dds_formats, stored::Stored, swizzle, unsupported,
};
use crate::{
    error::{Result, ensure, error},
    fallible::try_with_capacity,
    pixels::{Format, Grey, Layout, full_mips},
};

/// Where the rows lie in the file.
#[derive(Clone, Copy)]
struct FileLayout {
    layout: Layout,
    stored: Stored,
    alignment: usize,
}

impl FileLayout {
    fn pitch(&self, mip: u32) -> usize {
        self.stored.row_bytes(self.layout.mip_size(mip).0).next_multiple_of(self.alignment)
    }

    /// The bytes of one layer's first `mips`.
    fn layer_bytes(&self, mips: u32) -> u64 {
        let rows = |mip| self.layout.format.rows(self.layout.mip_size(mip).1) as u64;
        let slices = |mip| u64::from(self.layout.mip_layers(mip) / self.layers());
        (0..mips).map(|mip| self.pitch(mip) as u64 * rows(mip) * slices(mip)).sum()
    }

    fn layers(&self) -> u32 {
        if self.layout.is_volume { 1 } else { self.layout.layers }
    }

    fn bytes(&self, mips: u32) -> u64 {
        self.layer_bytes(mips) * u64::from(self.layers())
    }
}

/// `data` is what follows the magic.
pub fn decode(mut data: &[u8], options: Options) -> Result<Image> {
    let header = RawHeader::read(&mut data).map_err(|_| broken("the DDS header is cut short"))?;
    // The files of some old games give the size as 24.
    if !matches!(header.size, 124 | 24) {
        return Err(broken(format!("the DDS header's size is {}, not 124", header.size)));
    }
    let is_volume = is_volume(&header);
    let (layers, is_cube) = if is_volume { (slices(&header)?, false) } else { layers(&header)? };
    let stored = dds_formats::stored(&header)?.with_options(options);
    let size = (header.width, header.height);
    let layout = Layout { format: stored.format(), size, layers, mips: 1, is_volume };
    check_layout(layout, is_cube)?;

    let mut rows = FileLayout { layout, stored, alignment: 1 };
    let length = data.len() as u64;
    let mips = mips(&header, rows, length);
    rows.layout.mips = mips;
    check_layout(rows.layout, is_cube)?;
    // The header's pitch is often wrong. It is believed only if it says that rows are padded to four
    // bytes, as in a BMP.
    let packed = rows.pitch(0);
    let padded = packed.next_multiple_of(4);
    if padded != packed
        && header.flags.contains(DdsFlags::PITCH)
        && header.pitch_or_linear_size as usize == padded
        && length != rows.bytes(mips)
    {
        rows.alignment = 4;
    }
    let needed = rows.bytes(mips);
    if length < needed {
        return Err(broken(format!(
            "the DDS file has {length} bytes of pixels, but its header needs {needed}"
        )));
    }
    let alpha = alpha_mode(&header);
    let image = Image {
        layout: rows.layout,
        is_cube,
        is_array: layers > 1 && !is_cube && !is_volume,
        grey: dds_formats::is_deep_grey(&header, stored).then(Grey::default),
        is_premultiplied: alpha == Some(AlphaMode::Premultiplied),
        bytes: read_pixels(rows, data)?,
    };
    // In a file marked opaque, an uncompressed pixel's alpha may hold anything, so it is set to 1.
    // Compressed blocks are taken to be opaque already.
    if alpha == Some(AlphaMode::Opaque)
        && !layout.format.is_compressed()
        && !layout.format.is_integer()
    {
        return swizzle::apply(image, b"rgb1");
    }
    Ok(image)
}

fn alpha_mode(header: &RawHeader) -> Option<AlphaMode> {
    match &header.dx10 {
        Some(dx10) => AlphaMode::try_from(dx10.misc_flags2 & 7).ok(),
        None if [FourCC::DXT2, FourCC::DXT4].contains(&header.pixel_format.four_cc) => {
            Some(AlphaMode::Premultiplied)
        }
        None => None,
    }
}

/// A volume of one slice is read as a 2D picture.
fn is_volume(header: &RawHeader) -> bool {
    let is_marked = match &header.dx10 {
        Some(dx10) => dx10.resource_dimension == u32::from(ResourceDimension::Texture3D),
        None => header.caps2.contains(Caps2::VOLUME) || header.flags.contains(DdsFlags::DEPTH),
    };
    is_marked && header.depth > 1
}

fn slices(header: &RawHeader) -> Result<u32> {
    match layers(header)? {
        (1, _) => Ok(header.depth),
        _ => Err(unsupported("an array or a cube of 3D textures")),
    }
}

/// How many layers there are, and whether they are a cube's faces.
fn layers(header: &RawHeader) -> Result<(u32, bool)> {
    let (count, is_cube) = match &header.dx10 {
        Some(dx10) => (dx10.array_size.max(1), dx10.misc_flag.contains(MiscFlags::TEXTURE_CUBE)),
        None => (1, header.caps2.contains(Caps2::CUBE_MAP)),
    };
    let faces = (header.caps2 & Caps2::CUBE_MAP_ALL_FACES).bits().count_ones();
    if !is_cube {
        Ok((count, false))
    } else if count > 1 {
        Ok((count.saturating_mul(6), false))
    } else if (1..6).contains(&faces) {
        Err(unsupported(format!("a cube with only {faces} faces")))
    } else {
        Ok((6, true))
    }
}

/// The number of mips. A count that the header's flags confirm is never lowered to fit the file's
/// length, or a truncated file would load.
fn mips(header: &RawHeader, rows: FileLayout, length: u64) -> u32 {
    let full = rows.layout.full_mips();
    let is_flagged =
        header.flags.contains(DdsFlags::MIPMAP_COUNT) || header.caps.contains(Caps::MIPMAP);
    match header.mipmap_count {
        0 if length == rows.bytes(full) => full,
        _ if !is_flagged && length == rows.bytes(1) => 1,
        count => count.clamp(1, full),
    }
}

fn read_pixels(rows: FileLayout, data: &[u8]) -> Result<Vec<u8>> {
    let FileLayout { layout, stored, .. } = rows;
    let mut bytes = try_with_capacity(layout.bytes() as usize)?;
    let layers = data.chunks(rows.layer_bytes(layout.mips) as usize).take(rows.layers() as usize);
    for mip in 0..layout.mips {
        let width = layout.mip_size(mip).0;
        let picture = rows.layer_bytes(mip) as usize..rows.layer_bytes(mip + 1) as usize;
        for layer in layers.clone() {
            for row in layer[picture.clone()].chunks(rows.pitch(mip)) {
                stored.append_row(&row[..stored.row_bytes(width)], width, &mut bytes)?;
            }
        }
    }
    Ok(bytes)
}

/// Writes one layer of BC4 or BC5 with its mips, under the old header that every tool reads.
pub fn to_dds(image: &Image) -> Result<Vec<u8>> {
    let Layout { format, size: (width, height), layers, mips, .. } = image.layout;
    // Not ATI2, which some tools take to have green first.
    let code = match format {
        Format::Bc4 => FourCC::BC4U,
        Format::Bc4Signed => FourCC::BC4S,
        Format::Bc5 => FourCC::BC5U,
        Format::Bc5Signed => FourCC::BC5S,
        _ => {
            return Err(error!(
                Unsupported,
                "the format is {format}, but only BC4 and BC5 are written"
            ));
        }
    };
    ensure!(layers == 1, Unsupported, "there are {layers} layers, but only one is written");
    ensure!(width > 0 && height > 0, InvalidValue, "the size {width}x{height} has no pixels");
    let most = full_mips((width, height));
    ensure!(
        (1..=most).contains(&mips),
        InvalidValue,
        "mips is {mips}, which is not from 1 to {most}"
    );
    let given = image.bytes.len() as u64;
    let needed = image.layout.bytes();
    ensure!(given == needed, OutOfRange, "there are {given} bytes, but the image has {needed}");

    let header =
        Header::from(Dx9Header::new_image(width, height, code.into())).with_mipmap_count(mips);
    let mut file = Vec::new();
    header
        .write(&mut file)
        .map_err(|cause| error!(File, "cannot write the DDS header: {cause}"))?;
    file.try_reserve_exact(image.bytes.len())?;
    file.extend_from_slice(&image.bytes);
    Ok(file)
}
