//! OpenGL 3.3 and 2.1, and OpenGL ES 3.0 and 2.0: one backend, driven by what the context has.
//!
//! Textures hold their top row first, as on Vulkan, so the vertex stage mirrors what is drawn into
//! them. What the host's own GL code sees can be *bottom-up* instead, and gets programs to match.
//! Without instancing, instances go as uniforms to a mesh that is repeated many times over.

mod baseline;
mod bound;
mod buffer;
mod capabilities;
mod client_arrays;
mod copy;
mod debug;
mod devices;
mod draw;
mod features;
mod formats;
mod framebuffer;
mod host;
mod marker;
mod meter;
mod multi_draw;
#[cfg_attr(unix, path = "egl/mod.rs")]
#[cfg_attr(windows, path = "wgl.rs")]
mod own;
mod planes;
mod program;
mod sampling;
mod staying;
mod steps;
mod surface;
mod texture;
mod timer;

use std::{ffi::CStr, num::NonZeroU32};

use glow::HasContext;
use rustc_hash::FxHashMap;

pub use self::devices::devices;
use self::{
    baseline::Baseline,
    bound::StateCache,
    buffer::{Buffer, Stream},
    features::Functions,
    framebuffer::{Attached, Read},
    host::HostState,
    marker::Marker,
    meter::Meter,
    program::Program,
    sampling::Parameters,
    staying::{Entered, Streak},
    surface::{BackBuffer, Surface},
    texture::Texture,
    timer::Timer,
};
use super::{
    Backend, Counters, Host, KeptGlObjects, Measurements, Options, Picture,
    framebuffers::Framebuffers,
    samples::{Aspect, DepthPlanes},
    slots::Slots,
};
use crate::{
    abi::Rect,
    error::{Error, Log, Notice, Result, error},
    frame::{Attachment, FillInstances, Plan},
    os::{
        clock,
        window::{Feedback, Present, Sighting},
    },
    peak::Peak,
    resources::{BufferPart, *},
    shader::{ClipDepth, Interface, Source, Variant},
};

/// How often kakan's own context is asked about a reset, in seconds. Each query stalls a threaded driver, and a
/// reset takes longer than this anyway.
const RESET_POLL: f64 = 1.0;

fn failure(cause: String) -> Error {
    error!(Driver, "GL failed: {cause}")
}

pub struct Gl {
    gl: Functions,
    capabilities: Capabilities,
    bound: StateCache,
    vertex_array: Option<glow::VertexArray>,
    /// Set only in the host's context.
    marker: Option<Marker>,
    streak: Streak,
    /// Whether kakan's own context has had to be replaced, so that an earlier one keeps its objects alive.
    has_earlier_context: bool,
    /// When the driver was last asked whether the GPU has been reset.
    reset_checked: f64,
    /// Without sampler objects: each texture's parameters from before this turn, and its sampling now.
    host_parameters: FxHashMap<glow::Texture, (TextureKind, Parameters, Option<Sampling>)>,
    host_parameters_peak: Peak,
    buffers: Slots<Buffer>,
    stream: Stream,
    commands: multi_draw::Commands,
    textures: Slots<Texture>,
    framebuffers: Framebuffers<Attached, glow::Framebuffer>,
    samplers: FxHashMap<Sampling, glow::Sampler>,
    reads: Slots<Read>,
    programs: Slots<Program>,
    pipelines: Slots<PipelineDesc>,
    copy_pipeline: Option<(PipelineId, BufferId)>,
    /// The name for the next colour texture, if it is not to be a new one.
    reused_name: Option<glow::Texture>,
    is_abandoned: bool,
    timer: Timer,
    meter: Meter,
    counters: Counters,
    log: Log,
    last_report: Option<Error>,
    surfaces: Slots<Surface>,
    /// `None` in the host's context. It is dropped after the surfaces.
    own: Option<own::Context>,
}

// SAFETY: its pointers name objects of a context, which is current on one thread, for one turn.
unsafe impl Send for Gl {}

/// Makes kakan's vertex array in the context that is current, and gives that with what is known of its state.
fn start_in_context(
    gl: &Functions,
    belongs_to_host: bool,
    debug: bool,
) -> Result<(Option<glow::VertexArray>, StateCache)> {
    let baseline = Baseline::new(gl);
    let mut vertex_array = None;
    if gl.features.has_vertex_arrays {
        // SAFETY: the context is current.
        vertex_array = Some(unsafe { gl.create_vertex_array() }.map_err(failure)?);
    }
    let mut bound = StateCache::default();
    if belongs_to_host {
        bound.host = Some(HostState::new(baseline, vertex_array));
    } else {
        baseline.apply(gl, vertex_array);
        if debug {
            debug::enable_messages(gl);
        }
    }
    Ok((vertex_array, bound))
}

impl Gl {
    pub fn new(
        tier: BackendKind,
        options: &Options,
        clip_depth: ClipDepth,
        log: &Log,
    ) -> Result<Self> {
        let (mut own, mut gl) = match &options.host {
            Some(Host::Gl(host)) => {
                let address = |name: &CStr| host.address(name);
                #[cfg(windows)]
                let address = |name: &CStr| own::complete(address(name), name);
                let gl = Functions::load(&address, tier)?;
                gl.check_current()?;
                (None, gl)
            }
            _ => {
                let (mut context, gl) = devices::start(tier, options)?;
                context.enter()?;
                (Some(context), gl)
            }
        };
        if clip_depth == ClipDepth::ZeroToOne {
            gl.clip_depth_from_zero();
        }
        let mut capabilities = gl.capabilities(own.is_none(), options.debug);
        let (vertex_array, bound) = start_in_context(&gl, own.is_none(), options.debug)?;
        gl.features.uses_instancing = gl.features.has_instancing && options.instancing;
        capabilities.has_base_vertex &= gl.features.uses_instancing;
        capabilities.has_instance_attributes = gl.features.uses_instancing;
        let marker = if own.is_none() { Marker::new(&gl) } else { None };
        if let Some(own) = &mut own {
            own.leave(false);
        }
        Ok(Self {
            gl,
            capabilities,
            bound,
            vertex_array,
            marker,
            streak: Streak::default(),
            has_earlier_context: false,
            reset_checked: clock::seconds(),
            host_parameters: FxHashMap::default(),
            host_parameters_peak: Peak::default(),
            buffers: Slots::new(),
            stream: Stream::default(),
            commands: Default::default(),
            textures: Slots::new(),
            framebuffers: Framebuffers::new(),
            samplers: FxHashMap::default(),
            reads: Slots::new(),
            programs: Slots::new(),
            pipelines: Slots::new(),
            copy_pipeline: None,
            reused_name: None,
            is_abandoned: false,
            timer: Timer::default(),
            meter: Meter::default(),
            counters: Counters::default(),
            log: log.clone(),
            last_report: None,
            surfaces: Slots::new(),
            own,
        })
    }

    fn add_program(
        &mut self,
        source: &Source,
        variant: Variant,
        fetches_samples: bool,
    ) -> Result<(ProgramId, Interface)> {
        self.programs.reserve()?;
        let program = Program::new(&self.gl, &mut self.bound, source, variant, fetches_samples)?;
        let interface = program.interface.clone();
        Ok((ProgramId(self.programs.insert(program)), interface))
    }

    /// Goes on in a new context of kakan's own, which shares the objects of the last.
    fn start_over(&mut self) -> Result<()> {
        self.has_earlier_context = true;
        self.streak.note_new_context();
        self.framebuffers = Framebuffers::new();
        self.timer = Timer::default();
        self.meter = Meter::default();
        self.wait_for_stream();
        (self.vertex_array, self.bound) =
            start_in_context(&self.gl, false, self.capabilities.validation)?;
        Ok(())
    }

    fn check_reset(&mut self) -> Result<()> {
        if self.own.is_some() {
            let now = clock::seconds();
            if now - self.reset_checked < RESET_POLL {
                return Ok(());
            }
            self.reset_checked = now;
        }
        self.gl.check_reset()
    }

    /// Logs an error that no call can return, unless it repeats the last one.
    fn report(&mut self, error: Error) {
        if self.last_report.as_ref() != Some(&error) {
            self.last_report = Some(error.clone());
            (self.log)(Notice::Warning(error));
        }
    }
}

impl Drop for Gl {
    fn drop(&mut self) {
        // kakan's own context takes its objects with it, unless another thread keeps it alive. The host's lives on.
        let is_shared = self.has_earlier_context
            || self.own.as_ref().is_none_or(own::Context::is_on_other_thread);
        self.leave_thread();
        if !is_shared || self.is_abandoned || std::thread::panicking() || self.begin_turn().is_err()
        {
            return;
        }
        while let Some(index) = self.buffers.last() {
            self.destroy(Object::Buffer(BufferId(index)));
        }
        while let Some(index) = self.textures.last() {
            self.destroy(Object::Texture(TextureId(index)));
        }
        while let Some(index) = self.programs.last() {
            self.destroy(Object::Program(ProgramId(index)));
        }
        while let Some(index) = self.reads.last() {
            self.destroy(Object::Read(ReadId(index)));
        }
        self.delete_stream();
        let commands = self.commands.buffer.take();
        self.delete_buffers(commands);
        self.timer.delete(&self.gl);
        self.meter.delete(&self.gl);
        if let Some(marker) = self.marker.take() {
            marker.delete(&self.gl);
        }
        // SAFETY: the context is current.
        unsafe {
            self.samplers.values().for_each(|&sampler| self.gl.delete_sampler(sampler));
            if let Some(array) = self.vertex_array {
                self.gl.delete_vertex_array(array);
            }
        }
        self.end_turn();
    }
}

impl Device for Gl {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn create_buffer(
        &mut self,
        usage: BufferUsage,
        size: usize,
        initial: &[u8],
    ) -> Result<BufferId> {
        self.add_buffer(usage, size, initial)
    }

    fn write_buffer(&mut self, buffer: BufferId, offset: usize, bytes: &[u8]) -> Result<()> {
        self.update_buffer(buffer, offset, bytes);
        Ok(())
    }

    fn create_texture(&mut self, shape: TextureShape) -> Result<TextureId> {
        self.add_texture(shape)
    }

    fn import_texture(&mut self, shape: TextureShape, native: Native) -> Result<TextureId> {
        self.borrow_texture(shape, native)
    }

    fn write_texture(
        &mut self,
        texture: TextureId,
        level: Level,
        area: Rect,
        pixels: &[u8],
    ) -> Result<()> {
        self.update_texture(texture, level, area, pixels)
    }

    fn generate_mips(&mut self, texture: TextureId) -> Result<()> {
        self.build_mips(texture);
        Ok(())
    }

    fn create_program(
        &mut self,
        source: &Source,
        variant: Variant,
    ) -> Result<(ProgramId, Interface)> {
        self.add_program(source, variant, false)
    }

    fn create_pipeline(&mut self, desc: &PipelineDesc) -> Result<PipelineId> {
        self.pipelines.reserve()?;
        Ok(PipelineId(self.pipelines.insert(desc.clone())))
    }

    fn create_surface(&mut self, shape: &SurfaceShape) -> Result<SurfaceId> {
        self.add_surface(shape)
    }

    fn configure_surface(&mut self, surface: SurfaceId, shape: &SurfaceShape) -> Result<()> {
        self.reshape_surface(surface, shape)
    }

    fn back_buffer(&self, surface: SurfaceId) -> Option<TextureId> {
        if let BackBuffer::Own([color, _]) = self.surfaces[surface.0].back {
            Some(color)
        } else {
            None
        }
    }

    fn depth_buffer(&self, surface: SurfaceId) -> Option<TextureId> {
        if let BackBuffer::Own([_, depth]) = self.surfaces[surface.0].back {
            Some(depth)
        } else {
            None
        }
    }

    fn label(&mut self, object: Object, label: &str) {
        self.label_object(object, label);
    }

    fn destroy(&mut self, object: Object) {
        match object {
            Object::Buffer(id) => self.remove_buffer(id),
            Object::Texture(id) => self.remove_texture(id),
            Object::Surface(id) => self.remove_surface(id),
            Object::Read(id) => self.remove_read(id),
            Object::Pipeline(id) => _ = self.pipelines.remove(id.0),
            Object::Program(id) => {
                self.programs.remove(id.0).delete(&self.gl);
                self.bound.forget_objects();
            }
        }
    }
}

impl Backend for Gl {
    fn begin_turn(&mut self) -> Result<()> {
        if let Some(own) = &mut self.own {
            self.streak.note_turn();
            if own.enter()? == Entered::New {
                self.start_over().inspect_err(|_| self.end_turn())?;
            }
            return Ok(());
        }
        self.gl.check_current()?;
        // Errors that the host has not looked at would pass for kakan's own.
        _ = self.gl.take_error();
        Ok(())
    }

    fn end_turn(&mut self) {
        self.restore_host_parameters();
        self.bound.restore_host(&self.gl);
        if self.capabilities.validation {
            self.report_messages();
        }
        if self.own.as_mut().is_some_and(|own| own.leave(self.streak.may_stay())) {
            // SAFETY: the context is still current. Letting go of it would have flushed.
            unsafe { self.gl.flush() };
        }
    }

    fn leave_thread(&mut self) {
        self.streak.end();
        if let Some(own) = &mut self.own {
            own.release();
        }
    }

    fn gl_texture(&self, texture: TextureId) -> Option<u32> {
        self.textures[texture.0]
            .raw
            .filter(|_| self.capabilities.belongs_to_host)
            .map(|raw| raw.0.get())
    }

    fn reuse_gl_name(&mut self, name: Option<u32>) {
        self.reused_name = name.and_then(NonZeroU32::new).map(glow::NativeTexture);
    }

    fn prepare_last_turn(&mut self) -> bool {
        if !self.marker.as_ref().is_some_and(|marker| marker.is_in_current_context(&self.gl)) {
            return false;
        }
        // This may be another context that shares objects, but never framebuffers or vertex arrays.
        self.framebuffers = Framebuffers::new();
        if self.vertex_array.is_some() {
            // SAFETY: a context is current.
            self.vertex_array = unsafe { self.gl.create_vertex_array() }.ok();
            if let Some(host) = &mut self.bound.host {
                host.vertex_array = self.vertex_array;
            }
            return self.vertex_array.is_some();
        }
        true
    }

    fn abandon(&mut self, kept: KeptGlObjects<'_>) {
        let KeptGlObjects::Textures(names) = kept else {
            self.is_abandoned = true;
            return;
        };
        for texture in self.textures.values_mut() {
            texture.is_kept |=
                texture.raw.is_some_and(|raw| names.binary_search(&raw.0.get()).is_ok());
        }
    }

    fn execute(
        &mut self,
        plan: &Plan,
        fill: FillInstances<'_>,
        shown: &[SurfaceId],
    ) -> Result<u32> {
        self.check_reset()?;
        self.streak.note_frame();
        self.timer.start(&self.gl);
        self.stream_instances(plan.instance_len, fill)?;
        plan.copies.iter().try_for_each(|&(from, to)| self.copy_texture(from.into(), to))?;
        self.meter.start(&self.gl, plan)?;
        self.bind_commands(plan).inspect_err(|_| self.meter.stop(&self.gl))?;
        // One pass or window that fails does not keep the frame from the others.
        let mut outcome = Ok(0);
        for pass in &plan.passes {
            let calls = self.in_debug_group(pass, |gl| gl.run_pass(plan, pass));
            outcome = outcome.and_then(|sum| Ok(sum + calls?));
        }
        self.meter.stop(&self.gl);
        self.unbind_commands();
        self.fence_stream();
        self.timer.stop(&self.gl);
        self.show(shown).and(outcome)
    }

    fn show(&mut self, surfaces: &[SurfaceId]) -> Result<()> {
        let mut outcome = Ok(());
        for &surface in surfaces {
            outcome = self.present(surface).and(outcome);
        }
        outcome
    }

    fn time_next(&mut self) {
        self.timer.is_wanted = true;
    }

    fn sync(&mut self) -> Result<Option<f64>> {
        // SAFETY: the context is current.
        unsafe { self.gl.finish() };
        self.check_reset()?;
        Ok(self.timer.take(&self.gl, self.capabilities.belongs_to_host))
    }

    fn feedback(&self, surface: SurfaceId) -> Feedback {
        self.surfaces[surface.0].window.as_ref().map_or(Feedback::None, |window| window.feedback())
    }

    fn is_hidden(&self, surface: SurfaceId) -> bool {
        self.surfaces[surface.0].is_hidden
    }

    fn wait_until_seen(&mut self, surface: SurfaceId, which: Present) -> Result<Sighting> {
        let window = self.surfaces[surface.0].window.as_mut();
        Ok(window.map_or(Sighting::Unwatched, |window| window.wait_until_seen(which)))
    }

    fn flush(&mut self) -> Result<()> {
        // SAFETY: the context is current.
        unsafe { self.gl.flush() };
        self.check_reset()
    }

    fn start_read(&mut self, picture: Picture) -> Result<ReadId> {
        self.add_read(picture)
    }

    fn start_buffer_read(&mut self, buffer: BufferId, part: BufferPart) -> Result<ReadId> {
        self.add_buffer_read(buffer, part)
    }

    fn take_measurements(&mut self, wait: bool, into: &mut Measurements) -> Result<bool> {
        self.meter.take(&self.gl, self.capabilities.belongs_to_host, wait, into)
    }

    fn finish_read(&mut self, read: ReadId, wait: bool) -> Result<Option<(Format, Vec<u8>)>> {
        self.take_read(read, wait)
    }

    fn read_plane(&mut self, picture: Picture, aspect: Aspect) -> Result<Option<Vec<u8>>> {
        self.download_plane(picture, aspect)
    }

    fn write_depth(&mut self, to: Attachment, planes: &DepthPlanes<'_>) -> Result<()> {
        self.upload_depth(to, planes)
    }

    fn copy_depth(&mut self, from: Attachment, to: TextureId) -> Result<()> {
        self.blit_depth(from, to)
    }

    fn separate_samples(&self, texture: TextureId) -> u32 {
        self.count_samples(texture)
    }

    fn copy_samples(&mut self, texture: TextureId) -> Result<TextureId> {
        self.add_sampled_copy(texture)
    }

    fn create_sample_program(
        &mut self,
        source: &Source,
        variant: Variant,
    ) -> Result<(ProgramId, Interface)> {
        self.add_program(source, variant, true)
    }

    fn counters(&self) -> Counters {
        self.counters
    }
}
