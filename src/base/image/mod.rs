//! Reads picture files, and writes DDS.
//!
//! No allocation trusts a header alone: sizes are checked against the file, or the output grows
//! as the data really decodes.

mod basis;
mod common;
mod dds;
mod dds_formats;
mod ktx2;
mod ktx2_formats;
mod png;
mod stored;
mod swizzle;
#[cfg(test)]
mod tests;

pub use common::resize;
pub use dds::to_dds;

use crate::{
    error::{Error, Result, ensure, error},
    fallible::try_with_capacity,
    pixels::{Format, FormatSet, Grey, Layout, MAX_LAYERS, MAX_TEXTURE_SIZE},
};

const MAX_BYTES: u64 = 1 << 30;

/// Files that are often given by mistake, by how they start.
const OTHER_KINDS: [(&[u8], &str); 2] = [(b"GIF8", "GIF"), (b"\xabKTX 11", "KTX1")];
const KINDS: &str = "DDS, KTX2, Basis, PNG, JPEG, WebP, TGA, BMP or Radiance HDR";

/// A decoded image, with only the mips that its file holds. Its format is never BGRA or depth.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub layout: Layout,
    /// A cube's layers are the faces +X, -X, +Y, -Y, +Z and -Z.
    pub is_cube: bool,
    /// An array of cubes loads as a plain array of their faces, without `is_cube`.
    pub is_array: bool,
    /// Set if the format has one channel, and the file says that it is a brightness.
    pub grey: Option<Grey>,
    /// Whether the file says that its colours are multiplied by its alpha.
    pub is_premultiplied: bool,
    pub bytes: Vec<u8>,
}

/// What the caller prefers, where a file can be read in several ways. The default is plain pixels.
#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Whether a 16-bit PNG keeps only its first channel, with the exact values.
    pub wants_heights: bool,
    /// Whether the packed formats stay as they are. Otherwise they become `Rgba16f`.
    pub keeps_packed: bool,
    /// The compressed formats to which Basis Universal data may be transcoded.
    pub basis_targets: FormatSet,
    /// Whether mips will be generated if the file has none. That takes plain pixels.
    pub needs_mips: bool,
}

impl Image {
    /// Changes the format. `convert` is given the bytes and size of each layer of each mip.
    fn convert_pictures(
        self,
        format: Format,
        convert: impl Fn(&[u8], (u32, u32)) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let from = self.layout;
        let layout = Layout { format, ..from };
        check_layout(layout, self.is_cube)?;
        let mut bytes = try_with_capacity(layout.bytes() as usize)?;
        for mip in 0..from.mips {
            for layer in 0..from.mip_layers(mip) {
                bytes.extend(convert(&self.bytes[from.range(mip, layer)], from.mip_size(mip))?);
            }
        }
        Ok(Self { layout, bytes, ..self })
    }
}

pub fn decode(file: &[u8], options: Options) -> Result<Image> {
    if let Some(rest) = file.strip_prefix(&::dds::header::Header::MAGIC) {
        dds::decode(rest, options)
    } else if file.starts_with(&::ktx2::MAGIC) {
        ktx2::decode(file, options)
    } else if file.starts_with(png::MAGIC) {
        png::decode(file, options.wants_heights)
    } else if file.starts_with(basis::MAGIC) {
        basis::decode(file, options, false)
    } else if let Some(kind) = common::kind_of(file) {
        common::decode(file, kind)
    } else if let Some((_, kind)) = OTHER_KINDS.iter().find(|(magic, _)| file.starts_with(magic)) {
        Err(error!(Unsupported, "the file is a {kind}, and not a {KINDS}"))
    } else {
        Err(error!(ImageBroken, "the {} bytes are not a {KINDS} file", file.len()))
    }
}

/// The bytes that [`decode`] will give, by the header alone. `None` for a damaged header, and for DDS and `.basis`
/// files.
pub fn decoded_bytes(file: &[u8]) -> Option<u64> {
    let read_header = || {
        let layout = if file.starts_with(png::MAGIC) {
            png::open(file, false).ok()?.1
        } else if file.starts_with(&::ktx2::MAGIC) {
            ktx2::expected_layout(file)?
        } else {
            common::open(file, common::kind_of(file)?).ok()?.1
        };
        Some(layout.bytes())
    };
    guarded(read_header).ok().flatten()
}

fn broken(cause: impl std::fmt::Display) -> Error {
    error!(ImageBroken, "not a whole image file: {cause}")
}

/// Turns a decoder's panic into an error. The crates that read WebP and Basis Universal panic on some
/// files whose inner sizes contradict each other.
fn guarded<T>(read: impl FnOnce() -> T) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(read))
        .map_err(|_| broken("its data is damaged"))
}

fn unsupported(what: impl std::fmt::Display) -> Error {
    error!(Unsupported, "the file holds {what}, which kakan does not read")
}

/// Refuses a layout that is empty or over a limit. No arithmetic can overflow on one that passes.
fn check_layout(layout: Layout, is_cube: bool) -> Result<()> {
    let Layout { size: (width, height), layers, format, .. } = layout;
    ensure!(width > 0 && height > 0, ImageBroken, "the size {width}x{height} has no pixels");
    ensure!(
        width.max(height) <= MAX_TEXTURE_SIZE,
        Limit,
        "the size {width}x{height} is over the limit of {MAX_TEXTURE_SIZE}"
    );
    ensure!(
        layers <= MAX_LAYERS,
        Limit,
        "there are {layers} layers, over the limit of {MAX_LAYERS}"
    );
    ensure!(
        !is_cube || width == height,
        ImageBroken,
        "the cube's faces of {width}x{height} are not square"
    );
    let bytes = layout.bytes();
    ensure!(
        bytes <= MAX_BYTES,
        Limit,
        "the pixels have {bytes} bytes as {format}, over the limit of 1 GiB"
    );
    Ok(())
}
