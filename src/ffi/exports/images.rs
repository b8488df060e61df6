//! Pictures in the host's memory, and their files.

use std::ffi::c_char;

use crate::{
    abi::*,
    error::{Result, ensure, known_flags},
    fallible::try_to_vec,
    ffi::{
        args::{self, Out},
        guard::float_guarded,
    },
    pixels::Grey,
    resources::{
        Format, TextureKind, TextureShape,
        files::{ImageFile, Input, MAX_FILE_BYTES, Pictures},
    },
};

pub(super) unsafe fn image_file(desc: &ImageFileDesc, known: u32) -> Result<ImageFile> {
    let flags = known_flags(desc.flags, known, "flags")?;
    args::path_or_data(desc.path, desc.data)?;
    if !desc.path.is_null() {
        return Ok(ImageFile { input: Input::Path(args::path(desc.path, "path")?), flags });
    }
    let size = desc.data_size;
    args::check_limit(size as u64, MAX_FILE_BYTES, "data_size")?;
    let data = try_to_vec(args::bytes(desc.data, size, "data")?)?;
    Ok(ImageFile { input: Input::Data(data.into()), flags })
}

/// Builds a shape without validating it. A count of 0 means the default.
pub(super) fn shape_of(
    size: (u32, u32),
    format: u32,
    kind: u32,
    layers: u32,
    mips: u32,
) -> Result<TextureShape> {
    let kind = TextureKind::from_abi(kind, "kind")?;
    let layers = if layers == 0 && kind == TextureKind::Cube { 6 } else { layers.max(1) };
    Ok(TextureShape {
        kind,
        layers,
        mips: mips.max(1),
        ..TextureShape::flat(size, Format::from_abi(format, "format")?)
    })
}

pub(super) fn image_record(shape: &TextureShape, pixels_size: usize) -> Image {
    let TextureShape { size: (width, height), format, kind, layers, mips, .. } = *shape;
    Image {
        struct_size: 0,
        width,
        height,
        format: format as u32,
        kind: kind as u32,
        layers,
        mips,
        flags: if shape.grey.is_some() { IMAGE_GREY } else { 0 },
        pixels: std::ptr::null_mut(),
        pixels_size,
    }
}

fn check_room(size: usize, needed: usize) -> Result<()> {
    ensure!(size >= needed, OutOfRange, "pixels_size is {size}, but the image has {needed} bytes");
    Ok(())
}

pub(super) unsafe fn read_image(image: *const Image, name: &str) -> Result<Pictures> {
    let image = args::desc(image, name)?;
    let is_grey = known_flags(image.flags, IMAGE_GREY, "flags")? != 0;
    let mut shape =
        shape_of((image.width, image.height), image.format, image.kind, image.layers, image.mips)?;
    shape.grey = is_grey.then(Grey::default);
    shape = shape.in_format(shape.format);
    shape.check_has_pixels()?;
    shape.check()?;
    let needed = shape.layout().bytes() as usize;
    check_room(image.pixels_size, needed)?;
    Ok(Pictures { shape, pixels: try_to_vec(args::bytes(image.pixels, needed, "pixels")?)?.into() })
}

/// Fills in the host's image. `make` is told whether the host wants the pixels, or only their shape.
pub(super) unsafe fn write_image(
    image: *mut Image,
    name: &str,
    make: impl FnOnce(bool) -> Result<Pictures>,
) -> Result<()> {
    let Image { pixels: room, pixels_size: size, .. } = args::desc(image, name)?;
    let out = Out::record(image, name)?;
    let Pictures { shape, pixels } = make(!room.is_null())?;
    let needed = shape.given_bytes() as usize;
    if !room.is_null() {
        check_room(size, needed)?;
        args::bytes_mut(room, needed, "pixels")?.copy_from_slice(&pixels);
    }
    out.write(Image { pixels: room, ..image_record(&shape, needed) });
    Ok(())
}

/// Decodes a file into the host's memory, in the format that it holds, and needs no context. Basis
/// Universal gives plain pixels. Set `struct_size`, `pixels` and `pixels_size` of `image` first.
///
/// Thread: any. Errors: FILE, IMAGE_BROKEN, UNSUPPORTED, LIMIT, OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_image_read(desc: *const ImageFileDesc, image: *mut Image) -> Status {
    float_guarded(0, || {
        let desc = args::desc(desc, "desc")?;
        let file = image_file(&desc, TEXTURE_SRGB | TEXTURE_KEEP_PACKED)?;
        let name = args::label(desc.path);
        write_image(image, "image", |_| {
            file.load().map_err(|error| {
                if name.is_empty() { error } else { error.about(format_args!("{name:?}")) }
            })
        })
    })
}

/// Gives all of an image's pictures in another `KAKAN_FORMAT_`: any that is not compressed, or BC4
/// or BC5. Values stay as they would be sampled, and sRGB is left as it is; but to a signed BC
/// format, unsigned 0 to 1 becomes -1 to 1, as in a normal map. Whole numbers stay exact from
/// one format of integers to another, or are clamped. Set `converted` as for `kakan_image_read`.
///
/// Thread: any. Errors: UNSUPPORTED, LIMIT, OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_image_convert(
    image: *const Image,
    format: u32,
    converted: *mut Image,
) -> Status {
    float_guarded(0, || {
        let pictures = read_image(image, "image")?;
        let format = Format::from_abi(format, "format")?;
        write_image(converted, "converted", |is_wanted| {
            let shape = pictures.shape.in_format(format);
            shape.check_has_pixels()?;
            shape.check()?;
            if is_wanted { pictures.converted(format) } else { Ok(Pictures { shape, ..pictures }) }
        })
    })
}

/// Writes a file, as its name ends. A DDS file holds all the pictures, which must be BC4 or BC5. A
/// PNG file shows the first in 8 bits: one channel as grey, two as red and green, signed -1 to 1
/// as 0 to 255, and whole numbers clamped to that.
///
/// Thread: any. Errors: FILE, UNSUPPORTED, OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_image_write(image: *const Image, path: *const c_char) -> Status {
    float_guarded(0, || read_image(image, "image")?.save(args::text(path, "path")?))
}
