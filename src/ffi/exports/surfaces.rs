//! Surfaces.

use super::resources::{about_new, destroy};
use crate::{
    abi::*,
    context::snapshot::Description,
    error::{Result, ensure, error, known_flags},
    ffi::{
        args::{self, Out},
        guard::on_context,
    },
    handle::{Handle, Kind},
    os::window::Window,
    resources::{Payload, SurfaceShape, Vsync},
};

/// Returns the surface's shape and its label.
pub(super) unsafe fn surface_shape(
    desc: *const SurfaceDesc,
    name: &str,
) -> Result<(SurfaceShape, String)> {
    let desc = args::desc(desc, name)?;
    args::padding(desc.padding)?;
    let window = match desc.window_system {
        WINDOW_NONE => {
            ensure!(
                desc.window == 0,
                InvalidValue,
                "a window is given, but window_system is KAKAN_WINDOW_NONE"
            );
            None
        }
        WINDOW_WIN32 if cfg!(windows) => {
            ensure!(desc.window != 0, Window, "window is 0");
            Some(Window::Win32 { window: desc.window as usize })
        }
        WINDOW_X11 | WINDOW_WAYLAND if cfg!(unix) => {
            args::non_null(desc.display, "display")?;
            ensure!(desc.window != 0, Window, "window is 0");
            let display = desc.display.expose_provenance();
            Some(match desc.window_system {
                WINDOW_X11 => Window::X11 { display, window: desc.window },
                _ => Window::Wayland { display, surface: desc.window as usize },
            })
        }
        other @ (WINDOW_WIN32 | WINDOW_X11 | WINDOW_WAYLAND) => {
            let own = if cfg!(windows) { "_WIN32" } else { "_X11 and _WAYLAND" };
            return Err(error!(
                Unsupported,
                "window_system is {other}, but this system has only KAKAN_WINDOW{own}"
            ));
        }
        WINDOW_GL_FRAMEBUFFER => {
            let name = desc
                .window
                .try_into()
                .map_err(|_| error!(Window, "window is {}, which is no GL name", desc.window))?;
            Some(Window::GlFramebuffer(name))
        }
        other => {
            return Err(error!(
                UnknownEnum,
                "window_system is {other}, which is no KAKAN_WINDOW_ value"
            ));
        }
    };
    let flags = known_flags(desc.flags, SURFACE_STENCIL | SURFACE_TRANSIENT, "flags")?;
    let shape = SurfaceShape {
        window,
        size: (desc.width, desc.height),
        vsync: Vsync::from_abi(desc.vsync, "vsync")?,
        samples: desc.samples.max(1),
        has_stencil: flags & SURFACE_STENCIL != 0,
        is_transient: flags & SURFACE_TRANSIENT != 0,
    };
    Ok((shape, args::label(desc.debug_label).into_owned()))
}

/// Creates a further surface. If the context has no first one, it becomes that.
///
/// Thread: any. Ownership: the host destroys it, or its context does. Errors: LIMIT, BUSY; and
/// later, as a failed resource, WINDOW or OUT_OF_MEMORY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_surface_create(
    context: Context,
    desc: *const SurfaceDesc,
    surface: *mut Surface,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        let (shape, label) = surface_shape(desc, "desc")?;
        let out = Out::new(surface, "surface")?;
        shape.check(&*context.shared.capabilities()?).map_err(about_new(Kind::Surface, &label))?;
        let description = Description::Plain(Payload::Surface(shape));
        out.write(Surface { id: context.resources.create(&label, description, None)?.0 });
        Ok(())
    })
}

/// Gives the surface that targets draw to by default.
///
/// Thread: any. Ownership: it is the surface itself, not a copy, and its context destroys it unless
/// the host does. Errors: NULL_HANDLE if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_context_get_surface(
    context: Context,
    surface: *mut Surface,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        Out::new(surface, "surface")?.write(Surface { id: context.resources.first_surface()?.0 });
        Ok(())
    })
}

/// Destroys a surface. Close its window only once the render thread has come to this, such as
/// after a `kakan_context_flush` with no frame queued.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_surface_destroy(surface: Surface) -> Status {
    destroy(surface.id, Kind::Surface)
}

/// Gives the size and the settings that frames submitted from now on will have. Set `struct_size`
/// first.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_surface_get_info(
    surface: Surface,
    info: *mut SurfaceInfo,
) -> Status {
    on_context(surface.id, &[Kind::Surface], |context| {
        let SurfaceShape {
            size: (width, height), vsync, samples, has_stencil, is_transient, ..
        } = context.resources.surface_shape(Handle(surface.id))?;
        let vsync = vsync as u32;
        let flags =
            u32::from(has_stencil) * SURFACE_STENCIL + u32::from(is_transient) * SURFACE_TRANSIENT;
        let record = SurfaceInfo { struct_size: 0, width, height, vsync, samples, flags };
        Out::record(info, "info").map(|out| out.write(record))
    })
}

/// Sets the size in pixels for frames submitted from now on, and clears the surface if it is a new
/// one. Call it when the window's size changes, or each frame; until then the picture is stretched.
///
/// Thread: any. Errors: LIMIT, BUSY.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_surface_resize(surface: Surface, width: u32, height: u32) -> Status {
    on_context(surface.id, &[Kind::Surface], |context| {
        context
            .resources
            .configure_surface(Handle(surface.id), |shape| shape.size = (width, height))
    })
}

/// Sets a `KAKAN_VSYNC_` value for frames submitted from now on.
///
/// Thread: any. Errors: BUSY.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_surface_set_vsync(surface: Surface, vsync: u32) -> Status {
    on_context(surface.id, &[Kind::Surface], |context| {
        let vsync = Vsync::from_abi(vsync, "vsync")?;
        context.resources.configure_surface(Handle(surface.id), |shape| shape.vsync = vsync)
    })
}
