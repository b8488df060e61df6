//! Contexts and their devices.

use std::sync::Arc;

use super::surfaces::surface_shape;
use crate::{
    abi::*,
    context::{self, registry, snapshot::Settings},
    error::{Result, ensure, error, known_flags},
    ffi::{
        args::{self, Out},
        guard::{self, float_guarded, on_context, preserving_message, rendering},
    },
    gpu,
    handle::{Handle, Kind},
    resources::{BackendKind, Capabilities, FormatSet, SurfaceShape},
    shader::ClipDepth,
};

const MAX_QUEUED_FRAMES: u32 = 64;

unsafe fn host(desc: &DeviceDesc) -> Result<Option<gpu::Host>> {
    ensure!(
        desc.gl.is_null() || desc.vulkan.is_null(),
        InvalidValue,
        "both gl and vulkan are given"
    );
    if let Some(GlHostDesc { padding, get_proc_address, user, .. }) =
        args::optional_desc(desc.gl, "gl")?
    {
        args::padding(padding)?;
        let load =
            get_proc_address.ok_or_else(|| error!(NullPointer, "get_proc_address is null"))?;
        let user = user.expose_provenance();
        let loader: gpu::GlLoader = Arc::new(move |name| {
            load(name.as_ptr(), std::ptr::with_exposed_provenance_mut(user)).expose_provenance()
        });
        return Ok(Some(gpu::Host::Gl(gpu::GlHost::new(loader))));
    }
    let Some(vulkan) = args::optional_desc(desc.vulkan, "vulkan")? else { return Ok(None) };
    args::non_null(vulkan.instance, "instance")?;
    args::non_null(vulkan.physical_device, "physical_device")?;
    args::non_null(vulkan.device, "device")?;
    args::non_null(vulkan.queue, "queue")?;
    Ok(Some(gpu::Host::Vulkan(gpu::VulkanHost {
        get_instance_proc_addr: vulkan.get_instance_proc_addr.expose_provenance(),
        instance: vulkan.instance.expose_provenance(),
        physical_device: vulkan.physical_device.expose_provenance(),
        device: vulkan.device.expose_provenance(),
        queue: vulkan.queue.expose_provenance(),
        queue_family: vulkan.queue_family,
    })))
}

unsafe fn device_options(desc: &DeviceDesc) -> Result<gpu::Options> {
    Ok(gpu::Options {
        device: args::optional_text(desc.device, "device")?.unwrap_or_default().to_lowercase(),
        host: host(desc)?,
        ..gpu::Options::of(BackendKind::from_abi(desc.backend, "backend")?)
    })
}

/// Returns the settings, and the first surface with its label.
pub(super) unsafe fn read_desc(
    desc: &ContextDesc,
) -> Result<(Settings, Option<(SurfaceShape, String)>)> {
    let frames = args::or(desc.max_queued_frames, 2);
    args::check_limit(frames, MAX_QUEUED_FRAMES, "max_queued_frames")?;
    let surface =
        if desc.surface.is_null() { None } else { Some(surface_shape(desc.surface, "surface")?) };
    let flags = known_flags(desc.flags, CONTEXT_NO_CULLING * 2 - 1, "flags")?;
    let ContextDesc { backend, device, gl, vulkan, .. } = *desc;
    let settings = Settings {
        gpu: gpu::Options {
            debug: flags & CONTEXT_DEBUG != 0,
            instancing: flags & CONTEXT_NO_INSTANCING == 0,
            culling: flags & CONTEXT_NO_CULLING == 0,
            cache_folder: args::optional_path(desc.cache_folder, "cache_folder")?,
            window: surface.as_ref().and_then(|(shape, _)| shape.window),
            ..device_options(&DeviceDesc { struct_size: 0, backend, device, gl, vulkan })?
        },
        retain: flags & CONTEXT_RETAIN != 0,
        quiet: flags & CONTEXT_QUIET != 0,
        watch_files: flags & CONTEXT_WATCH_FILES != 0,
        overlay: 0,
        reports_leaks: true,
        clip_depth: ClipDepth::from_abi(desc.clip_depth, "clip_depth")?,
        max_queued_frames: frames as usize,
        max_queued_bytes: (args::or(desc.max_queued_mebibytes, 256) as usize)
            .saturating_mul(1 << 20),
    };
    Ok((settings, surface))
}

/// Starts a device or adopts the host's, and creates the first surface if one is described.
///
/// Thread: any; it is the render thread until another one renders. Ownership: the host destroys
/// the context. Errors: BACKEND_UNAVAILABLE, UNSUPPORTED, WINDOW, LIMIT, WRONG_THREAD.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_context_create(
    desc: *const ContextDesc,
    context: *mut Context,
) -> Status {
    float_guarded(0, || {
        let desc = args::desc(desc, "desc")?;
        let out = Out::new(context, "context")?;
        let (settings, surface) = read_desc(&desc)?;
        out.write(Context { id: context::create(settings, surface)?.0 });
        Ok(())
    })
}

/// Goes on with another backend or device, with the same handles, windows and pictures. If the
/// new one cannot start, or cannot hold every resource, the context stays with what it had. A
/// device of the host's counts as lost when it is left: this is how to lend a new one.
///
/// Thread: the render thread. Ownership: a GL context or Vulkan device stays the host's. Errors:
/// NOT_RETAINED, and those of `kakan_context_create`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_context_change_device(
    context: Context,
    desc: *const DeviceDesc,
) -> Status {
    rendering(context, |context| {
        let gpu::Options { backend, device, host, .. } =
            device_options(&args::desc(desc, "desc")?)?;
        context.render.change_device(|options| {
            options.backend = backend;
            options.device = device;
            options.host = host;
        })
    })
}

/// Destroys a context with all that it holds, queued frames too. Calls that other threads are
/// waiting in return `KAKAN_ERROR_STALE_HANDLE`. The event callback gets the last events.
/// Do this before the library is unloaded, and best before the process exits: see docs/embedding.md.
///
/// Thread: any; but the host's GL context must be current, or kakan's objects stay in it. Errors:
/// only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_context_destroy(context: Context) -> Status {
    let mut events = None;
    let status = float_guarded(context.id, || {
        let context = registry::find_any(Handle(context.id).expect(&[Kind::Context])?)?;
        context.destroy()?;
        events = Some(context.shared.events.clone());
        Ok(())
    });
    let Some(events) = events else { return status };
    preserving_message(status, || {
        events.deliver(guard::call_back);
        events.set_callback(None);
    })
}

fn info_record(device: &Capabilities, passed_over: &str) -> ContextInfo {
    ContextInfo {
        struct_size: 0,
        backend: device.backend as u32,
        validation: device.validation.into(),
        software: device.software.into(),
        max_texture_size: device.max_texture_size,
        features: device.features,
        max_samples: device.max_samples,
        max_attributes: device.max_attributes as u32,
        max_samplers: device.max_samplers as u32,
        max_colors: device.max_colors,
        max_layers: device.max_layers,
        max_anisotropy: device.max_anisotropy,
        texture_formats: FormatSet::of(|format| {
            device.formats.support(format) & SUPPORT_SAMPLED != 0
        })
        .mask(),
        native_formats: device.formats.sampled.mask(),
        target_formats: device.formats.drawn.mask(),
        max_volume_size: device.max_volume_size,
        padding: 0,
        passed_over: args::fixed_text(passed_over),
        backend_name: args::fixed_text(&device.backend.name()),
        device_name: args::fixed_text(&device.device_name),
    }
}

/// Says what a backend's device number `index` can do, counting from the best. It starts the
/// driver to find out, which takes a while. Set `struct_size` first.
///
/// Thread: any. Errors: EMPTY past the last device, BACKEND_UNAVAILABLE, UNSUPPORTED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_backend_get_device(
    backend: u32,
    index: u32,
    info: *mut ContextInfo,
) -> Status {
    float_guarded(0, || {
        let out = Out::record(info, "info")?;
        let devices = gpu::devices(BackendKind::from_abi(backend, "backend")?)?;
        Ok(out.write_if_some(devices.get(index as usize).map(|device| info_record(device, ""))))
    })
}

/// Says what the context runs on, and what that can do. Set `struct_size` first.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_context_get_info(
    context: Context,
    info: *mut ContextInfo,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        Out::record(info, "info")?
            .write(info_record(&*context.shared.capabilities()?, &context.shared.passed_over()?));
        Ok(())
    })
}

/// Gives the counters. Set `struct_size` first.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_context_get_stats(context: Context, stats: *mut Stats) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        Out::record(stats, "stats")?.write(context.shared.stats()?);
        Ok(())
    })
}
