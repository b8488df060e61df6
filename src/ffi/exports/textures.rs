//! Textures.

use std::ffi::c_void;

use super::{
    images::{image_file, image_record, shape_of},
    resources::{about_new, create, creating, destroy},
};
use crate::{
    abi::*,
    context::snapshot::Origin,
    error::{Result, ensure, known_flags},
    fallible::try_to_vec,
    ffi::{
        args::{self, Out},
        guard::on_context,
    },
    handle::{Handle, Kind},
    resources::{Format, Level, Native, Payload, Rows, TextureShape},
};

unsafe fn pack(
    format: Format,
    size: (u32, u32),
    pixels: *const c_void,
    pixels_size: usize,
    row_pitch: u32,
    packed: &mut Vec<u8>,
) -> Result<()> {
    let rows = Rows::new(format, size, row_pitch, pixels_size)?;
    rows.pack(args::bytes(pixels, rows.span(), "pixels")?, packed)
}

fn with_flags(shape: TextureShape, flags: u32, known: u32) -> Result<TextureShape> {
    let has = |flag: u32| flags & flag != 0;
    known_flags(flags, known, "flags")?;
    let shape = TextureShape {
        is_target: has(TEXTURE_TARGET | TEXTURE_STORAGE) || shape.format.is_depth(),
        is_storage: has(TEXTURE_STORAGE),
        generates_mips: has(TEXTURE_GENERATE_MIPS),
        is_bottom_up: has(TEXTURE_BOTTOM_UP),
        ..shape
    };
    shape.check()?;
    Ok(shape)
}

unsafe fn texture_payload(desc: &TextureDesc) -> Result<Payload> {
    let TextureDesc { width, height, flags, pixels, pixels_size, row_pitch, .. } = *desc;
    let mut shape = TextureShape {
        samples: desc.samples.max(1),
        ..shape_of((width, height), desc.format, desc.kind, desc.layers, desc.mips)?
    };
    if desc.mips == 0 && flags & TEXTURE_GENERATE_MIPS != 0 {
        shape.mips = shape.layout().full_mips();
    }
    let shape = with_flags(
        shape,
        flags,
        TEXTURE_TARGET | TEXTURE_BOTTOM_UP | TEXTURE_GENERATE_MIPS | TEXTURE_STORAGE,
    )?;
    if pixels.is_null() && pixels_size == 0 {
        return Ok(Payload::Texture { shape, pixels: None });
    }
    let given = shape.given();
    let pixels = if given.mips * given.layers == 1 {
        let mut packed = Vec::new();
        pack(shape.format, shape.size, pixels, pixels_size, row_pitch, &mut packed)?;
        packed
    } else {
        let needed = given.bytes() as usize;
        ensure!(
            row_pitch == 0,
            InvalidValue,
            "row_pitch is {row_pitch}, but with mips or layers it must be 0"
        );
        ensure!(
            pixels_size >= needed,
            OutOfRange,
            "pixels_size is {pixels_size}, but {} mips of {} layers need {needed} bytes",
            given.mips,
            given.layers
        );
        try_to_vec(args::bytes(pixels, needed, "pixels")?)?
    };
    Ok(Payload::Texture { shape, pixels: Some(pixels.into()) })
}

/// Says what the context's device can do with a `KAKAN_FORMAT_` value, and how large its blocks are. Set
/// `struct_size` first.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_context_get_format_info(
    context: Context,
    format: u32,
    info: *mut FormatInfo,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        let out = Out::record(info, "info")?;
        let format = Format::from_abi(format, "format")?;
        let (block_width, block_height) = format.block_size();
        out.write(FormatInfo {
            struct_size: 0,
            support: context.shared.capabilities()?.formats.support(format),
            block_width,
            block_height,
            block_bytes: format.block_bytes() as u32,
        });
        Ok(())
    })
}

/// Creates a texture.
///
/// Thread: any. Ownership: the host destroys it, or its context does. Errors: OUT_OF_RANGE if
/// `pixels_size` is too small, UNSUPPORTED, LIMIT, BUSY; later, as a failed resource, OUT_OF_MEMORY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_texture_create(
    context: Context,
    desc: *const TextureDesc,
    texture: *mut Texture,
) -> Status {
    creating(context, desc, texture, "texture", |context, desc| {
        let label = args::label(desc.debug_label);
        Ok(Texture { id: create(context, Kind::Texture, &label, texture_payload(desc), None)? })
    })
}

/// Creates a texture from a picture file. With `KAKAN_CONTEXT_WATCH_FILES` it follows its path. Basis
/// Universal becomes the best format that the device has, which `kakan_texture_get_info` tells.
///
/// Thread: any; the file is read on it, unless in the background. Ownership: as for
/// `kakan_texture_create`. Errors: FILE, IMAGE_BROKEN, UNSUPPORTED, LIMIT, BUSY; in the background,
/// all but the last come later, as a failed resource.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_texture_load(
    context: Context,
    desc: *const ImageFileDesc,
    texture: *mut Texture,
) -> Status {
    creating(context, desc, texture, "texture", |context, desc| {
        let label = args::label_or_path(desc.debug_label, desc.path);
        let known =
            TEXTURE_SRGB | TEXTURE_KEEP_PACKED | TEXTURE_GENERATE_MIPS | TEXTURE_IN_BACKGROUND;
        let file = image_file(desc, known).map_err(about_new(Kind::Texture, &label))?;
        if desc.flags & TEXTURE_IN_BACKGROUND != 0 {
            return Ok(Texture { id: context.resources.load_in_background(&label, file)?.0 });
        }
        let payload = file.load_for(context.shared.capabilities()?.formats.sampled).map(Into::into);
        Ok(Texture {
            id: create(context, Kind::Texture, &label, payload, Origin::of_image(&file))?,
        })
    })
}

/// Says what a texture is like. `pixels` is null, and `pixels_size` is that of all its pictures. Set
/// `struct_size` first.
///
/// Thread: any. Errors: BUSY while it is being loaded, RESOURCE_FAILED if it could not be.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_texture_get_info(texture: Texture, info: *mut Image) -> Status {
    on_context(texture.id, &[Kind::Texture], |context| {
        let out = Out::record(info, "info")?;
        let shape = context.resources.texture_shape(Handle(texture.id))?;
        out.write(image_record(&shape, shape.layout().bytes() as usize));
        Ok(())
    })
}

fn borrowed_payload(desc: &NativeTextureDesc, device: u32) -> Result<Payload> {
    args::padding(desc.padding as u64)?;
    let shape = shape_of((desc.width, desc.height), desc.format, TEXTURE_KIND_2D, 1, 1)?;
    let shape = with_flags(shape, desc.flags, TEXTURE_TARGET | TEXTURE_BOTTOM_UP)?;
    let native = Native { handle: desc.native, vulkan_layout: desc.vulkan_layout, device };
    Ok(Payload::Borrowed { shape, native })
}

/// Makes a texture of one that the host's GL context or Vulkan device has, with no copy.
///
/// Thread: any. Ownership: the original stays the host's, and must last until the render thread has
/// come to this one's destroy. Errors: UNSUPPORTED, LIMIT, BUSY; and later, as a failed resource,
/// INVALID_VALUE if GL has no such 2D texture.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_texture_import(
    context: Context,
    desc: *const NativeTextureDesc,
    texture: *mut Texture,
) -> Status {
    creating(context, desc, texture, "texture", |context, desc| {
        let label = args::label(desc.debug_label);
        let payload = borrowed_payload(desc, context.shared.capabilities()?.number);
        Ok(Texture { id: create(context, Kind::Texture, &label, payload, None)? })
    })
}

/// Gives the name under which the host's GL context can sample a colour texture. Its first row is
/// the top one, unless it was made with `KAKAN_TEXTURE_BOTTOM_UP`.
///
/// Thread: the render thread. Ownership: the name stays kakan's, and lasts as long as the texture
/// and the device do, through a hot swap too; but a file that is reloaded gets a new one.
/// Errors: UNSUPPORTED unless the context has the host's GL, and those of `kakan_surface_read`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_texture_get_gl_name(texture: Texture, name: *mut u32) -> Status {
    on_context(texture.id, &[Kind::Texture], |context| {
        Out::new(name, "name")?.write(context.render.gl_texture(Handle(texture.id))?);
        Ok(())
    })
}

/// Replaces the pixels of `area`, or of the whole picture if that is null, for frames submitted
/// from now on. The rows are `row_pitch` bytes apart, or have no padding if that is 0. In a
/// compressed format they are rows of whole blocks. The layers of a 3D texture are its slices.
///
/// Thread: any. Errors: OUT_OF_RANGE, BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_texture_write(
    texture: Texture,
    mip: u32,
    layer: u32,
    area: *const Rect,
    pixels: *const c_void,
    pixels_size: usize,
    row_pitch: u32,
) -> Status {
    on_context(texture.id, &[Kind::Texture], |context| {
        let level = Level { mip, layer };
        let handle = Handle(texture.id);
        context.resources.write_texture(handle, level, args::rect(area), |format, area, packed| {
            pack(format, (area.width, area.height), pixels, pixels_size, row_pitch, packed)
        })
    })
}

/// Destroys a texture. Frames that are submitted already still have it.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_texture_destroy(texture: Texture) -> Status {
    destroy(texture.id, Kind::Texture)
}
