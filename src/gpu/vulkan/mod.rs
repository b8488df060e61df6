//! Vulkan 1.1, with no optional feature required. One queue does all; some devices need a second to present.
//!
//! Uploads are recorded into the same command buffer as the frame that follows them, so the order
//! of the calls is the order on the GPU. Each image remembers its last use, which gives its next
//! barrier. Nothing is destroyed before the fence of the commands that could use it.

mod allocator;
mod barriers;
mod descriptors;
mod device;
mod draw;
mod flight;
mod formats;
mod instance;
mod lavapipe;
mod memory;
mod meter;
mod passes;
mod physical;
mod pipeline;
mod pipeline_cache;
mod planes;
mod presenter;
mod steps;
mod swapchain;
mod timer;
mod transfer;

use std::{
    path::PathBuf,
    sync::{Arc, atomic::Ordering},
};

use ash::vk;
use gpu_allocator::MemoryLocation;
use smallvec::SmallVec;

#[cfg(unix)]
pub use self::device::finish_software_devices;
use self::{
    barriers::{Barriers, Use},
    descriptors::Layouts,
    device::{Gpu, Owned},
    flight::FramesInFlight,
    instance::Instance,
    memory::{Buffer, Image},
    meter::Meter,
    passes::Passes,
    pipeline::{Program, Stages},
    presenter::Presenter,
    timer::Timer,
    transfer::{BufferWrites, DeviceBuffer, Read},
};
use super::{
    Backend, Counters, Host, Measurements, Options, Picture,
    samples::{Aspect, DepthPlanes},
    slots::Slots,
};
use crate::{
    abi::Rect,
    error::{Code, Error, Log, Result, error},
    frame::{Attachment, FillInstances, Plan},
    os::window::{Feedback, Present, Sighting},
    resources::{BufferPart, *},
    shader::{ClipDepth, Interface, Source, Variant, compile_spirv},
};

fn failure(result: vk::Result) -> Error {
    let code = match result {
        vk::Result::ERROR_OUT_OF_HOST_MEMORY
        | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
        | vk::Result::ERROR_TOO_MANY_OBJECTS => Code::OutOfMemory,
        vk::Result::ERROR_DEVICE_LOST => Code::DeviceLost,
        vk::Result::ERROR_SURFACE_LOST_KHR | vk::Result::ERROR_NATIVE_WINDOW_IN_USE_KHR => {
            Code::Window
        }
        _ => Code::Driver,
    };
    Error::new(code, format!("Vulkan answered {result:?}"))
}

fn handle_of<H: vk::Handle>(address: usize) -> H {
    H::from_raw(address as u64)
}

pub fn devices() -> Result<Vec<Capabilities>> {
    let options = Options::of(BackendKind::Vulkan);
    let log: Log = Arc::new(drop);
    let instance = Instance::new(&options, &log)?;
    let usable = physical::usable(&instance, None, &options)?;
    let describe = |each: &physical::Candidate| {
        let formats = formats::Table::new(&instance, each.physical, ClipDepth::MinusOneToOne);
        physical::capabilities(each, &instance, &formats)
    };
    Ok(usable.iter().map(describe).collect())
}

struct Surface {
    /// The colour and the depth, unless the size is zero.
    images: Option<[TextureId; 2]>,
    presenter: Option<Presenter>,
}

pub struct Vulkan {
    flight: FramesInFlight,
    surfaces: Slots<Surface>,
    passes: Passes,
    buffers: Slots<DeviceBuffer>,
    images: Slots<Image>,
    /// The host's images that are not in the layout that the host keeps them in.
    host_images_in_use: Vec<TextureId>,
    reads: Slots<Read>,
    cache_folder: Option<PathBuf>,
    pipelines: Slots<Owned<vk::Pipeline>>,
    programs: Slots<Program>,
    pipeline_cache: Owned<vk::PipelineCache>,
    has_new_pipelines: bool,
    layouts: Layouts,
    barriers: Barriers,
    buffer_writes: BufferWrites,
    uploaded_bytes: u64,
    /// Made for the first frame that is timed. It holds `None` if the queue has no timestamps.
    timer: std::cell::OnceCell<Option<Timer>>,
    meter: Meter,
    gpu: Arc<Gpu>,
}

impl Vulkan {
    pub fn new(options: &Options, clip_depth: ClipDepth, log: &Log) -> Result<Self> {
        let gpu = match &options.host {
            Some(Host::Vulkan(host)) => Gpu::adopt(host, clip_depth)?,
            _ => Gpu::best(options, clip_depth, log)?,
        };
        Ok(Self {
            flight: FramesInFlight::new(&gpu)?,
            surfaces: Slots::new(),
            passes: Passes::new(&gpu),
            buffers: Slots::new(),
            images: Slots::new(),
            host_images_in_use: Vec::new(),
            reads: Slots::new(),
            cache_folder: options.cache_folder.clone(),
            pipelines: Slots::new(),
            programs: Slots::new(),
            pipeline_cache: pipeline_cache::open(&gpu, options.cache_folder.as_deref())?,
            has_new_pipelines: false,
            layouts: Layouts::new(&gpu)?,
            barriers: Barriers::default(),
            buffer_writes: BufferWrites::default(),
            uploaded_bytes: 0,
            timer: Default::default(),
            meter: Meter::default(),
            gpu,
        })
    }

    fn destroy_back_buffer(&mut self, images: Option<[TextureId; 2]>) {
        for id in images.into_iter().flatten() {
            self.destroy(Object::Texture(id));
        }
    }

    /// Submits the frame and shows it. One window's failure does not keep it from the others.
    fn finish(&mut self, surfaces: &[SurfaceId]) -> Result<()> {
        let mut waits = SmallVec::<[_; 16]>::new();
        let mut signals = SmallVec::<[_; 16]>::new();
        let mut first_error = None;
        for id in surfaces {
            let Surface { images: Some([color, _]), presenter: Some(presenter) } =
                &mut self.surfaces[id.0]
            else {
                continue;
            };
            match presenter.blit(&mut self.images[color.0], &mut self.flight, &mut self.barriers) {
                Ok(Some([wait, signal])) => {
                    waits.push(wait);
                    signals.push(signal);
                }
                Ok(None) => {}
                Err(error) => _ = first_error.get_or_insert(error),
            }
        }
        let commands = self.flight.slot()?.commands;
        self.restore_host_layouts(commands);
        self.flight.submit(&waits, &signals)?;
        for id in surfaces {
            if let Some(presenter) = &mut self.surfaces[id.0].presenter
                && let Err(error) = presenter.present()
            {
                first_error.get_or_insert(error);
            }
        }
        first_error.map_or(Ok(()), Err)
    }
}

impl Drop for Vulkan {
    fn drop(&mut self) {
        // The wait fails only on a lost device, which uses nothing any more either.
        _ = self.flight.wait_idle();
        if let Some(folder) = &self.cache_folder
            && self.pipelines.last().is_some()
        {
            pipeline_cache::save(&self.gpu, &self.pipeline_cache, folder);
        }
    }
}

impl Device for Vulkan {
    fn capabilities(&self) -> &Capabilities {
        &self.gpu.capabilities
    }

    fn create_buffer(
        &mut self,
        usage: BufferUsage,
        size: usize,
        initial: &[u8],
    ) -> Result<BufferId> {
        use vk::BufferUsageFlags as Usage;
        let usage = match usage {
            BufferUsage::Vertices | BufferUsage::Instances => Usage::VERTEX_BUFFER,
            BufferUsage::Indices => Usage::INDEX_BUFFER,
            BufferUsage::Storage => {
                Usage::STORAGE_BUFFER
                    | Usage::VERTEX_BUFFER
                    | Usage::INDEX_BUFFER
                    | Usage::INDIRECT_BUFFER
                    | Usage::TRANSFER_SRC
            }
        };
        self.buffers.reserve()?;
        let buffer =
            Buffer::new(&self.gpu, size, usage | Usage::TRANSFER_DST, MemoryLocation::GpuOnly)?;
        let id = BufferId(self.buffers.insert(DeviceBuffer { buffer, written: None }));
        self.write_buffer(id, 0, initial).inspect_err(|_| self.destroy(Object::Buffer(id)))?;
        Ok(id)
    }

    fn write_buffer(&mut self, buffer: BufferId, offset: usize, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() { Ok(()) } else { self.upload_buffer(buffer, offset, bytes) }
    }

    fn create_texture(&mut self, shape: TextureShape) -> Result<TextureId> {
        self.flight.make_room()?;
        self.images.reserve()?;
        let id = TextureId(self.images.insert(Image::new(&self.gpu, shape)?));
        if shape.starts_clear() {
            self.clear_image(id).inspect_err(|_| self.destroy(Object::Texture(id)))?;
        }
        Ok(id)
    }

    fn import_texture(&mut self, shape: TextureShape, native: Native) -> Result<TextureId> {
        let raw = vk::Handle::from_raw(native.handle);
        let layout = vk::ImageLayout::from_raw(native.vulkan_layout as i32);
        self.images.reserve()?;
        Ok(TextureId(self.images.insert(Image::from_raw(
            &self.gpu,
            raw,
            shape,
            Use::Host(layout),
        )?)))
    }

    fn write_texture(
        &mut self,
        texture: TextureId,
        level: Level,
        area: Rect,
        pixels: &[u8],
    ) -> Result<()> {
        self.upload_image(texture, transfer::region(level, area), pixels)?;
        self.uploaded_bytes += pixels.len() as u64;
        Ok(())
    }

    fn generate_mips(&mut self, texture: TextureId) -> Result<()> {
        let commands = self.flight.slot()?.commands;
        self.record_mips(commands, texture);
        Ok(())
    }

    fn create_program(
        &mut self,
        source: &Source,
        variant: Variant,
    ) -> Result<(ProgramId, Interface)> {
        let spirv = compile_spirv(source, variant, self.cache_folder.as_deref())?;
        self.add_program(spirv)
    }

    fn create_pipeline(&mut self, desc: &PipelineDesc) -> Result<PipelineId> {
        self.pipelines.reserve()?;
        let pipeline = self.build_pipeline(desc)?;
        self.has_new_pipelines = true;
        Ok(PipelineId(self.pipelines.insert(pipeline)))
    }

    fn create_surface(&mut self, shape: &SurfaceShape) -> Result<SurfaceId> {
        self.surfaces.reserve()?;
        let mut presenter = None;
        if let Some(window) = shape.window {
            let mut made = Presenter::new(&self.gpu, window, shape.vsync)?;
            made.rebuild(shape.size, &mut self.flight)?;
            presenter = Some(made);
        }
        let images = create_back_buffer(self, shape)?;
        Ok(SurfaceId(self.surfaces.insert(Surface { images, presenter })))
    }

    fn configure_surface(&mut self, id: SurfaceId, shape: &SurfaceShape) -> Result<()> {
        let old = self.surfaces[id.0].images;
        if old.map(|[color, _]| self.images[color.0].shape.size) != Some(shape.size) {
            self.surfaces[id.0].images = create_back_buffer(self, shape)?;
            self.destroy_back_buffer(old);
        }
        if let Some(presenter) = &mut self.surfaces[id.0].presenter {
            presenter.configure(shape.vsync);
        }
        Ok(())
    }

    fn back_buffer(&self, surface: SurfaceId) -> Option<TextureId> {
        self.surfaces[surface.0].images.map(|[color, _]| color)
    }

    fn depth_buffer(&self, surface: SurfaceId) -> Option<TextureId> {
        self.surfaces[surface.0].images.map(|[_, depth]| depth)
    }

    fn label(&mut self, object: Object, label: &str) {
        match object {
            Object::Buffer(id) => self.gpu.label(self.buffers[id.0].buffer.object.raw, label),
            Object::Texture(id) => self.gpu.label(self.images[id.0].raw, label),
            Object::Program(id) => self.programs[id.0].label(&self.gpu, label),
            Object::Pipeline(_) | Object::Surface(_) | Object::Read(_) => {}
        }
    }

    fn destroy(&mut self, object: Object) {
        match object {
            Object::Buffer(id) => {
                let DeviceBuffer { buffer, .. } = self.buffers.remove(id.0);
                let bytes = buffer.size;
                self.flight.retire(buffer, bytes);
            }
            Object::Read(id) => {
                let buffer = self.reads.remove(id.0).buffer;
                let bytes = buffer.size;
                self.flight.retire(buffer, bytes);
            }
            Object::Pipeline(id) => self.flight.retire(self.pipelines.remove(id.0), 0),
            Object::Program(id) => {
                if let Stages::Compute(pipeline) = self.programs.remove(id.0).stages {
                    self.flight.retire(pipeline, 0);
                }
            }
            Object::Texture(id) => {
                let image = self.images.remove(id.0);
                let samples = image.multisampled.iter().flat_map(|samples| &samples.drawn);
                for (_, view) in image.drawn.iter().chain(samples) {
                    self.passes.forget(view.raw, &mut self.flight);
                }
                if image.host_layout.is_some() {
                    // An edit that is still recording must run while the host has the image.
                    self.host_images_in_use.retain(|&each| each != id);
                    _ = self.flight.submit(&[], &[]);
                }
                let bytes = image.bytes();
                self.flight.retire(image, bytes);
            }
            Object::Surface(id) => {
                let Surface { images, presenter } = self.surfaces.remove(id.0);
                self.destroy_back_buffer(images);
                // No fence covers a present, and the host may close its window next.
                if presenter.is_some() {
                    _ = self.flight.wait_idle();
                }
            }
        }
    }
}

impl Backend for Vulkan {
    fn execute(
        &mut self,
        plan: &Plan,
        fill: FillInstances<'_>,
        shown: &[SurfaceId],
    ) -> Result<u32> {
        let recorded = self.record(plan, fill);
        // Submit even after a failure: the tracked image layouts assume the commands recorded so far.
        let finished = self.finish(if recorded.is_ok() { shown } else { &[] });
        // lavapipe compiles new pipelines only now, on a thread of its own, which `ending` cannot wait for.
        if std::mem::take(&mut self.has_new_pipelines) && self.gpu.is_own_software() {
            self.flight.finish()?;
        }
        let calls = recorded?;
        finished?;
        Ok(calls)
    }

    fn show(&mut self, surfaces: &[SurfaceId]) -> Result<()> {
        let has_window = |id: &SurfaceId| self.surfaces[id.0].presenter.is_some();
        if surfaces.iter().any(has_window) { self.finish(surfaces) } else { Ok(()) }
    }

    fn feedback(&self, surface: SurfaceId) -> Feedback {
        self.surfaces[surface.0].presenter.as_ref().map_or(Feedback::None, Presenter::feedback)
    }

    fn is_hidden(&self, surface: SurfaceId) -> bool {
        self.surfaces[surface.0].presenter.as_ref().is_some_and(|presenter| presenter.is_hidden)
    }

    fn wait_until_seen(&mut self, surface: SurfaceId, which: Present) -> Result<Sighting> {
        let presenter = self.surfaces[surface.0].presenter.as_mut();
        presenter.map_or(Ok(Sighting::Unwatched), |presenter| presenter.wait_until_seen(which))
    }

    fn time_next(&mut self) {
        self.timer.get_or_init(|| Timer::new(&self.gpu));
        if let Some(Some(timer)) = self.timer.get_mut() {
            timer.is_wanted = true;
        }
    }

    fn sync(&mut self) -> Result<Option<f64>> {
        self.flight.finish()?;
        Ok(self.timer.get_mut().and_then(|timer| timer.as_mut()?.take(&self.gpu)))
    }

    fn flush(&mut self) -> Result<()> {
        self.flight.flush()
    }

    fn start_read(&mut self, picture: Picture) -> Result<ReadId> {
        let attachment = match picture {
            Picture::Texture(attachment) => Some(attachment),
            Picture::Surface(id) => self.back_buffer(id).map(Attachment::from),
        };
        self.add_read(attachment.ok_or_else(|| error!(Driver, "the surface has no pixels"))?)
    }

    fn start_buffer_read(&mut self, buffer: BufferId, part: BufferPart) -> Result<ReadId> {
        self.add_buffer_read(buffer, part)
    }

    fn take_measurements(&mut self, wait: bool, into: &mut Measurements) -> Result<bool> {
        self.meter.take(&self.gpu, &mut self.flight, wait, into)
    }

    fn finish_read(&mut self, read: ReadId, wait: bool) -> Result<Option<(Format, Vec<u8>)>> {
        self.take_read(read, wait)
    }

    fn read_plane(&mut self, picture: Picture, aspect: Aspect) -> Result<Option<Vec<u8>>> {
        match picture {
            Picture::Texture(attachment) => self.download_plane(attachment, aspect).map(Some),
            Picture::Surface(_) => Ok(None),
        }
    }

    fn write_depth(&mut self, to: Attachment, planes: &DepthPlanes<'_>) -> Result<()> {
        self.upload_depth(to, planes)
    }

    fn separate_samples(&self, texture: TextureId) -> u32 {
        self.gpu.sample_count(self.images[texture.0].shape.samples).as_raw()
    }

    fn copy_samples(&mut self, texture: TextureId) -> Result<TextureId> {
        self.add_sampled_copy(texture)
    }

    fn create_sample_program(
        &mut self,
        source: &Source,
        variant: Variant,
    ) -> Result<(ProgramId, Interface)> {
        let mut spirv = compile_spirv(source, variant, self.cache_folder.as_deref())?;
        planes::patch_to_multisampled(&mut spirv.fragment);
        self.add_program(spirv)
    }

    fn counters(&self) -> Counters {
        Counters {
            uploaded_bytes: self.uploaded_bytes,
            device_waits: self.flight.idle_waits,
            gpu_bytes: self.gpu.allocated_bytes.load(Ordering::Relaxed),
        }
    }
}
