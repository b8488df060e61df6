//! Reading surfaces and textures back: at once, or while frames go on.

use std::ffi::{c_char, c_void};

use super::{images::write_image, resources::destroy};
use crate::{
    abi::*,
    ffi::{
        args::{self, Out},
        guard::on_context,
    },
    handle::{Handle, Kind},
    resources::{Level, Rows},
};

unsafe fn read(
    id: u64,
    kind: Kind,
    level: Level,
    pixels: *mut c_void,
    pixels_size: usize,
    row_pitch: u32,
) -> Status {
    on_context(id, &[kind], |context| {
        args::non_null(pixels, "pixels")?;
        context.render.read(Handle(id), level, |picture| {
            let rows = Rows::new(picture.shape.format, picture.shape.size, row_pitch, pixels_size)?;
            rows.unpack(&picture.pixels, args::bytes_mut(pixels, rows.span(), "pixels")?);
            Ok(())
        })
    })
}

/// Waits for the GPU, and gives what the frames rendered so far left in the surface: RGBA rows
/// from the top down, `row_pitch` bytes apart, or with no padding if that is 0.
///
/// Thread: the render thread. Errors: OUT_OF_RANGE if `pixels_size` is too small, RESOURCE_FAILED,
/// BUSY if the surface was created after a frame that is still queued.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_surface_read(
    surface: Surface,
    pixels: *mut c_void,
    pixels_size: usize,
    row_pitch: u32,
) -> Status {
    read(surface.id, Kind::Surface, Level::default(), pixels, pixels_size, row_pitch)
}

/// Like `kakan_surface_read`, for one picture of a colour texture, in its own format. One that is not
/// among the device's `target_formats` needs `KAKAN_CONTEXT_RETAIN`.
///
/// Thread: the render thread. Errors: UNSUPPORTED, and those of `kakan_surface_read`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_texture_read(
    texture: Texture,
    mip: u32,
    layer: u32,
    pixels: *mut c_void,
    pixels_size: usize,
    row_pitch: u32,
) -> Status {
    read(texture.id, Kind::Texture, Level { mip, layer }, pixels, pixels_size, row_pitch)
}

/// Reads a surface or a colour texture into a PNG file. A surface is saved opaque, as it is shown;
/// a texture as by `kakan_image_write`.
///
/// Thread: the render thread. Errors: FILE, and those of `kakan_surface_read`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_visual_save_png(visual: Visual, path: *const c_char) -> Status {
    on_context(visual.id, &[Kind::Surface, Kind::Texture], |context| {
        let handle = Handle(visual.id);
        let path = args::text(path, "path")?;
        context.render.read(handle, Level::default(), |picture| {
            picture.save_png(path, handle.kind() == Some(Kind::Texture))
        })
    })
}

/// Asks for a picture of a surface or a colour texture, as the frames submitted so far will leave
/// it. Nothing waits for the GPU: `KAKAN_EVENT_READY` follows in a later frame or flush.
///
/// Thread: any. Ownership: the host destroys it, or its context does. Errors: OUT_OF_RANGE, BUSY;
/// and later, as a failed resource, those of `kakan_texture_read` and DEVICE_LOST.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_readback_start(
    visual: Visual,
    mip: u32,
    layer: u32,
    readback: *mut Readback,
) -> Status {
    on_context(visual.id, &[Kind::Surface, Kind::Texture], |context| {
        Out::new(readback, "readback")?.write(Readback {
            id: context.resources.start_readback(Handle(visual.id), Level { mip, layer })?.0,
        });
        Ok(())
    })
}

/// Gives the picture, as `kakan_texture_read` would. Set `image` as for `kakan_image_read`.
///
/// Thread: any. Errors: BUSY until it is ready, OUT_OF_RANGE, and that with which it failed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_readback_get(readback: Readback, image: *mut Image) -> Status {
    on_context(readback.id, &[Kind::Readback], |context| {
        write_image(image, "image", |_| context.resources.readback(Handle(readback.id)))
    })
}

/// Destroys a read-back, whether or not it has arrived.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_readback_destroy(readback: Readback) -> Status {
    destroy(readback.id, Kind::Readback)
}
