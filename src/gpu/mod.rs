//! The backends. Each executes a whole plan, and knows nothing of states or jobs.

mod ending;
#[cfg(any(feature = "gl", feature = "vulkan"))]
mod framebuffers;
mod fullscreen;
#[cfg(feature = "gl")]
mod gl;
mod measurements;
mod null;
mod options;
pub mod samples;
mod select;
mod slots;
#[cfg(feature = "vulkan")]
mod vulkan;
mod watched;

pub use measurements::Measurements;
pub use options::{GlHost, GlLoader, Host, Options, VulkanHost};
pub use watched::{CheckedBackend, Fault};

use self::samples::{Aspect, DepthPlanes};
use crate::{
    error::{Error, Log, Result, error},
    frame::{Attachment, FillInstances, Plan},
    os::window::{Feedback, Present, Sighting},
    resources::{
        BackendKind, BufferId, BufferPart, Capabilities, Device, Format, ProgramId, ReadId,
        SurfaceId, TextureId,
    },
    shader::{ClipDepth, Interface, Source, Variant},
};

#[derive(Clone, Copy, Debug)]
pub enum Picture {
    Texture(Attachment),
    Surface(SurfaceId),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counters {
    pub uploaded_bytes: u64,
    pub device_waits: u64,
    pub gpu_bytes: u64,
}

/// What stays in the host's GL context when the backend is dropped.
pub enum KeptGlObjects<'a> {
    /// The GL names of the textures that stay, sorted.
    Textures(&'a [u32]),
    /// The host's context is lost, or may no longer be the current one.
    Everything,
}

pub trait Backend: Device + Send {
    /// All other calls come between this and `end_turn`, on one thread. Between turns the host may
    /// do as it likes, and the next turn may be on another thread.
    fn begin_turn(&mut self) -> Result<()> {
        Ok(())
    }

    fn end_turn(&mut self) {}

    /// Lets go of all that the backend keeps on this thread between turns. It comes outside a turn.
    fn leave_thread(&mut self) {}

    /// The name by which the host's GL context knows a colour texture.
    fn gl_texture(&self, _texture: TextureId) -> Option<u32> {
        None
    }

    /// Makes the next colour texture reuse a GL name that an earlier backend kept.
    fn reuse_gl_name(&mut self, _name: Option<u32>) {}

    /// Comes before the last turn on a device of the host's, outside a turn, and says whether
    /// there can be one: the host may have moved on to another GL context already.
    fn prepare_last_turn(&mut self) -> bool {
        true
    }

    /// Comes just before the backend is dropped, outside a turn.
    fn abandon(&mut self, _kept: KeptGlObjects<'_>) {}

    /// Draws a plan and then shows the surfaces `shown`. Returns how many draw calls that took. It may wait
    /// for a frame before the last one, and for a driver's compiler, but never for a GPU to go idle.
    fn execute(&mut self, plan: &Plan, fill: FillInstances<'_>, shown: &[SurfaceId])
    -> Result<u32>;

    /// Shows these surfaces as they are.
    fn show(&mut self, _surfaces: &[SurfaceId]) -> Result<()> {
        Ok(())
    }

    /// Asks that the next plan be timed for [`Backend::sync`].
    fn time_next(&mut self) {}

    /// Waits until the GPU has finished. Gives the seconds that it took for the last plan, if that was timed
    /// and the driver has a timer.
    fn sync(&mut self) -> Result<Option<f64>> {
        Ok(None)
    }

    fn feedback(&self, _surface: SurfaceId) -> Feedback {
        Feedback::None
    }

    /// Whether the surface's window did not take the last frame.
    fn is_hidden(&self, _surface: SurfaceId) -> bool {
        false
    }

    /// Waits by the surface's [`Backend::feedback`], but not for ever.
    fn wait_until_seen(&mut self, _surface: SurfaceId, _which: Present) -> Result<Sighting> {
        Ok(Sighting::Unwatched)
    }

    /// Starts the uploads that are waiting, and frees what the GPU has finished with.
    fn flush(&mut self) -> Result<()>;

    /// Starts copying a colour picture that has pixels to where the CPU can see it.
    fn start_read(&mut self, picture: Picture) -> Result<ReadId>;

    /// Like [`Backend::start_read`], for some bytes of a buffer of `BufferUsage::Storage`. They come as one row of R8.
    fn start_buffer_read(&mut self, buffer: BufferId, part: BufferPart) -> Result<ReadId>;

    /// Gives the results of the oldest plan that has measured anything, once only. Without `wait`, it returns
    /// false while the GPU has not finished that plan.
    fn take_measurements(&mut self, wait: bool, into: &mut Measurements) -> Result<bool>;

    /// Gives the picture's rows once only, from the top and with no padding, in a format that holds them
    /// exactly. Without `wait`, it gives `None` while the GPU is still copying.
    fn finish_read(&mut self, read: ReadId, wait: bool) -> Result<Option<(Format, Vec<u8>)>>;

    fn counters(&self) -> Counters;

    // The rest is for `samples`. A backend answers `Unsupported` for what its API has no call for.

    /// Reads a plane of depth or stencil, and waits for it. `None` if the host's framebuffer has none.
    fn read_plane(&mut self, _picture: Picture, _aspect: Aspect) -> Result<Option<Vec<u8>>> {
        Err(cannot("read depth"))
    }

    /// Replaces a picture of a depth texture with one sample.
    fn write_depth(&mut self, _to: Attachment, _planes: &DepthPlanes<'_>) -> Result<()> {
        Err(cannot("write depth"))
    }

    /// Copies one sample's depth and stencil into a flat texture of the same format and size.
    fn copy_depth(&mut self, _from: Attachment, _to: TextureId) -> Result<()> {
        Err(cannot("read depth of this kind"))
    }

    /// How many samples the texture really has, or 1 if shaders cannot reach them one by one.
    fn separate_samples(&self, _texture: TextureId) -> u32 {
        1
    }

    /// Copies a texture's separate samples into one that a sample program can read. Only one such
    /// copy exists at a time.
    fn copy_samples(&mut self, _texture: TextureId) -> Result<TextureId> {
        Err(cannot("read separate samples"))
    }

    /// Like `create_program`, but its `sampler2D` is a `sampler2DMS`.
    fn create_sample_program(
        &mut self,
        _source: &Source,
        _variant: Variant,
    ) -> Result<(ProgramId, Interface)> {
        Err(cannot("read separate samples"))
    }
}

fn cannot(what: &str) -> Error {
    error!(Unsupported, "this device cannot {what}")
}

/// Turns a picture of `height` rows upside down.
fn flip_rows(pixels: &mut [u8], height: u32) {
    let mut rows = pixels.chunks_exact_mut(pixels.len() / height as usize);
    while let (Some(upper), Some(lower)) = (rows.next(), rows.next_back()) {
        upper.swap_with_slice(lower);
    }
}

/// The capabilities of each device that a backend can use.
pub fn devices(kind: BackendKind) -> Result<Vec<Capabilities>> {
    match kind {
        BackendKind::Auto => Err(error!(
            InvalidValue,
            "backend is KAKAN_BACKEND_AUTO, which has no devices of its own"
        )),
        BackendKind::Null => Ok(vec![null::Null::new().capabilities().clone()]),
        #[cfg(feature = "vulkan")]
        BackendKind::Vulkan => vulkan::devices(),
        #[cfg(feature = "gl")]
        _ if kind != BackendKind::Vulkan => gl::devices(kind),
        _ => Err(not_built_in(kind)),
    }
}

fn not_built_in(kind: BackendKind) -> Error {
    error!(Unsupported, "the backend {} is not built in", kind.name())
}

/// Starts a backend, and also gives the reason for each backend that was passed over.
///
/// Reversed depth needs a float depth buffer, and gains nothing from one unless `clip_depth` runs
/// from 0 to 1. So only such a context gets the larger formats.
pub fn open(
    options: &mut Options,
    clip_depth: ClipDepth,
    log: &Log,
) -> Result<(Box<dyn Backend>, Vec<String>)> {
    let _guard = ending::BackendGuard::begin();
    ending::compact_exit_handlers();
    let opened = choose(options, clip_depth, log).inspect(|_| ending::add_exit_handler());
    options.has_started |= opened.is_ok();
    if let Some(Host::Gl(host)) = &mut options.host {
        host.loader = None;
    }
    opened
}

fn choose(
    options: &Options,
    clip_depth: ClipDepth,
    log: &Log,
) -> Result<(Box<dyn Backend>, Vec<String>)> {
    let open = |kind: BackendKind| -> Result<Box<dyn Backend>> {
        match kind {
            BackendKind::Null => Ok(Box::new(null::Null::new())),
            #[cfg(feature = "vulkan")]
            BackendKind::Vulkan => Ok(Box::new(vulkan::Vulkan::new(options, clip_depth, log)?)),
            #[cfg(feature = "gl")]
            _ if kind != BackendKind::Vulkan => {
                Ok(Box::new(gl::Gl::new(kind, options, clip_depth, log)?))
            }
            _ => Err(not_built_in(kind)),
        }
    };
    options.check()?;
    let kind = match (&options.host, options.backend) {
        (None, BackendKind::Auto) => {
            let try_window =
                |backend: &mut Box<dyn Backend>| select::try_window(&mut **backend, options);
            return select::best(open, |backend| backend.capabilities(), try_window);
        }
        (Some(Host::Vulkan(_)), _) => BackendKind::Vulkan,
        // With the host's GL, `Auto` is whichever tier that context is.
        (_, kind) => kind,
    };
    Ok((open(kind)?, Vec::new()))
}
