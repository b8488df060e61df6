//! A backend that checks, plans and counts like the others, but draws nothing.

use super::{Backend, Counters, Measurements, Picture, measurements::Tally, slots::Slots};
use crate::{
    abi::{self, Rect},
    error::Result,
    frame::{FillInstances, Plan},
    peak::Peak,
    resources::{BufferPart, MAX_BUFFER_BYTES, *},
    shader::{Interface, Source, Variant},
};

pub struct Null {
    capabilities: Capabilities,
    /// The size that each object would have on a GPU.
    objects: Slots<usize>,
    /// Each surface's colour, unless it has no pixels.
    surfaces: Slots<Option<TextureId>>,
    counters: Counters,
    instances: Vec<[u32; 4]>,
    instance_peak: Peak,
    /// Of the last plan that has measured anything, and whether that is still to be taken.
    tally: Tally,
    has_measured: bool,
}

impl Null {
    pub fn new() -> Self {
        let all = FormatSet::of(|_| true);
        let drawn = FormatSet::of(|format| !format.is_compressed());
        let filtered = FormatSet::of(|format| !format.is_integer());
        let blended = FormatSet::of(|format| drawn.has(format) && filtered.has(format));
        let capabilities = Capabilities {
            backend: BackendKind::Null,
            device_name: "no device".into(),
            software: false,
            validation: false,
            belongs_to_host: false,
            number: 0,
            features: ALL_FEATURES,
            formats: Formats {
                sampled: all,
                filtered,
                drawn,
                blended,
                halved: blended,
                compressed_volumes: all,
            },
            needs_all_mips: false,
            max_colors: abi::MAX_COLORS,
            max_layers: MAX_LAYERS,
            max_volume_size: MAX_LAYERS,
            max_anisotropy: MAX_ANISOTROPY,
            max_samples: 16,
            max_texture_size: MAX_TEXTURE_SIZE,
            max_index: u32::MAX,
            max_attributes: 16,
            max_samplers: 16,
            max_buffer_size: MAX_BUFFER_BYTES,
            max_joints: MAX_JOINTS,
            has_base_vertex: true,
            has_srgb_views: true,
            has_precise_fragments: true,
            has_instance_attributes: true,
            uniform_alignment: 4,
        };
        Self {
            capabilities,
            objects: Slots::new(),
            surfaces: Slots::new(),
            counters: Counters::default(),
            instances: Vec::new(),
            instance_peak: Peak::default(),
            tally: Tally::default(),
            has_measured: false,
        }
    }

    fn add(&mut self, size: usize, uploaded: usize) -> Result<usize> {
        self.objects.reserve()?;
        self.counters.gpu_bytes += size as u64;
        self.counters.uploaded_bytes += uploaded as u64;
        Ok(self.objects.insert(size))
    }
}

impl Device for Null {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn create_buffer(&mut self, _: BufferUsage, size: usize, initial: &[u8]) -> Result<BufferId> {
        Ok(BufferId(self.add(size, initial.len())?))
    }

    fn write_buffer(&mut self, buffer: BufferId, offset: usize, bytes: &[u8]) -> Result<()> {
        assert!(offset + bytes.len() <= self.objects[buffer.0]);
        self.counters.uploaded_bytes += bytes.len() as u64;
        Ok(())
    }

    fn create_texture(&mut self, shape: TextureShape) -> Result<TextureId> {
        Ok(TextureId(self.add(shape.layout().bytes() as usize, 0)?))
    }

    fn generate_mips(&mut self, _: TextureId) -> Result<()> {
        Ok(())
    }

    fn import_texture(&mut self, _: TextureShape, _: Native) -> Result<TextureId> {
        Ok(TextureId(self.add(0, 0)?))
    }

    fn write_texture(&mut self, _: TextureId, _: Level, _: Rect, pixels: &[u8]) -> Result<()> {
        self.counters.uploaded_bytes += pixels.len() as u64;
        Ok(())
    }

    /// Where the compiler is built in, a shader's mistakes are found here too.
    fn create_program(
        &mut self,
        source: &Source,
        variant: Variant,
    ) -> Result<(ProgramId, Interface)> {
        let interface = crate::shader::reflect(source, variant)?;
        Ok((ProgramId(self.add(0, 0)?), interface))
    }

    fn create_pipeline(&mut self, _: &PipelineDesc) -> Result<PipelineId> {
        Ok(PipelineId(self.add(0, 0)?))
    }

    fn create_surface(&mut self, shape: &SurfaceShape) -> Result<SurfaceId> {
        self.surfaces.reserve()?;
        let color = if shape.is_empty() { None } else { Some(TextureId(self.add(0, 0)?)) };
        Ok(SurfaceId(self.surfaces.insert(color)))
    }

    fn configure_surface(&mut self, surface: SurfaceId, shape: &SurfaceShape) -> Result<()> {
        match (self.surfaces[surface.0], shape.is_empty()) {
            (None, false) => self.surfaces[surface.0] = Some(TextureId(self.add(0, 0)?)),
            (Some(color), true) => {
                self.objects.remove(color.0);
                self.surfaces[surface.0] = None;
            }
            _ => {}
        }
        Ok(())
    }

    fn back_buffer(&self, surface: SurfaceId) -> Option<TextureId> {
        self.surfaces[surface.0]
    }

    fn destroy(&mut self, object: Object) {
        let index = match object {
            Object::Surface(surface) => match self.surfaces.remove(surface.0) {
                Some(color) => color.0,
                None => return,
            },
            Object::Buffer(BufferId(index))
            | Object::Texture(TextureId(index))
            | Object::Program(ProgramId(index))
            | Object::Pipeline(PipelineId(index))
            | Object::Read(ReadId(index)) => index,
        };
        self.counters.gpu_bytes -= self.objects.remove(index) as u64;
    }
}

impl Backend for Null {
    fn execute(&mut self, plan: &Plan, fill: FillInstances<'_>, _: &[SurfaceId]) -> Result<u32> {
        self.instance_peak.note(plan.instance_len * 16);
        self.instance_peak.resize(&mut self.instances, plan.instance_len)?;
        fill(&mut self.instances);
        if Tally::is_needed(plan) {
            self.tally.start(plan)?;
            let targets = plan.labels.iter().map(|each| &each.1);
            for label in plan.passes.iter().map(|pass| &pass.label).chain(targets).chain([&[0; 64]])
            {
                self.tally.stamp(label);
            }
            self.has_measured = true;
        }
        Ok(plan.draws.len() as u32)
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn start_read(&mut self, _: Picture) -> Result<ReadId> {
        Ok(ReadId(self.add(0, 0)?))
    }

    fn start_buffer_read(&mut self, _: BufferId, _: BufferPart) -> Result<ReadId> {
        Ok(ReadId(self.add(0, 0)?))
    }

    /// Nothing is seen, and nothing takes time.
    fn take_measurements(&mut self, _: bool, into: &mut Measurements) -> Result<bool> {
        if !std::mem::take(&mut self.has_measured) {
            return Ok(false);
        }
        self.tally.deliver(|_| 0, |_| 0, into).map(|()| true)
    }

    /// The caller reads an empty list of pixels as all zeros.
    fn finish_read(&mut self, _: ReadId, _: bool) -> Result<Option<(Format, Vec<u8>)>> {
        Ok(Some((Format::Rgba8, Vec::new())))
    }

    fn counters(&self) -> Counters {
        self.counters
    }
}
