//! Stands between the renderer and any backend. It remembers that the device was lost, whichever
//! call found that out, and it can make a call fail on purpose.

use std::sync::{Arc, Mutex};

use super::{
    Backend, Counters, Kept, Picture,
    ending::{self, Visit},
    samples::{Aspect, DepthPlanes},
};
use crate::{
    abi::Rect,
    error::{Code, Error, Result},
    frame::{Attachment, FillInstances, Plan},
    os::thread::lock,
    resources::*,
    shader::{Interface, Source, Variant},
};

/// An error, and how many calls are to succeed before it. It outlasts a change of device.
#[derive(Clone, Default)]
pub struct Fault(Arc<Mutex<Option<(u32, Error)>>>);

impl Fault {
    pub fn set(&self, fault: Option<(u32, Error)>) {
        *lock(&self.0) = fault;
    }

    pub fn trigger(&self) -> Result<()> {
        let mut fault = lock(&self.0);
        let due = fault.take_if(|(calls, _)| *calls == 0);
        fault.iter_mut().for_each(|(calls, _)| *calls -= 1);
        due.map_or(Ok(()), |(_, error)| Err(error))
    }
}

pub struct Watched {
    inner: Box<dyn Backend>,
    capabilities: Capabilities,
    /// Only with the debug checks, since it costs each call a lock.
    fault: Option<Fault>,
    lost: Option<Error>,
    /// Whether it has made a program or a pipeline since somebody last reset this.
    pub has_compiled: bool,
    pub compilations: u64,
    /// During a turn, and while `inner` is dropped.
    visit: Option<Visit>,
    /// `compilations`, when a plan was last executed.
    executed_with: u64,
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.visit.get_or_insert_with(Visit::begin);
    }
}

impl Watched {
    pub fn new(inner: Box<dyn Backend>, fault: Option<Fault>, number: u32) -> Self {
        let capabilities = Capabilities { number, ..inner.capabilities().clone() };
        Self {
            inner,
            capabilities,
            fault,
            lost: None,
            has_compiled: false,
            compilations: 0,
            visit: None,
            executed_with: 0,
        }
    }

    /// Fails once the device is lost.
    pub fn check(&self) -> Result<()> {
        self.lost.clone().map_or(Ok(()), Err)
    }

    fn note<T>(&mut self, result: Result<T>) -> Result<T> {
        if let Err(error) = &result
            && error.code() == Code::DeviceLost
        {
            self.lost = Some(error.clone());
        }
        result
    }

    fn call<T>(&mut self, call: impl FnOnce(&mut dyn Backend) -> Result<T>) -> Result<T> {
        self.check()?;
        let result = self
            .fault
            .as_ref()
            .map_or(Ok(()), Fault::trigger)
            .and_then(|()| call(&mut *self.inner));
        self.note(result)
    }

    fn compile<T>(&mut self, call: impl FnOnce(&mut dyn Backend) -> Result<T>) -> Result<T> {
        self.has_compiled = true;
        self.compilations += 1;
        self.call(call)
    }
}

impl Device for Watched {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn create_buffer(
        &mut self,
        usage: BufferUsage,
        size: usize,
        initial: &[u8],
    ) -> Result<BufferId> {
        self.call(|inner| inner.create_buffer(usage, size, initial))
    }

    fn write_buffer(&mut self, buffer: BufferId, offset: usize, bytes: &[u8]) -> Result<()> {
        self.call(|inner| inner.write_buffer(buffer, offset, bytes))
    }

    fn create_texture(&mut self, shape: TextureShape) -> Result<TextureId> {
        self.call(|inner| inner.create_texture(shape))
    }

    fn import_texture(&mut self, shape: TextureShape, native: Native) -> Result<TextureId> {
        self.call(|inner| inner.import_texture(shape, native))
    }

    fn write_texture(
        &mut self,
        texture: TextureId,
        level: Level,
        area: Rect,
        pixels: &[u8],
    ) -> Result<()> {
        self.call(|inner| inner.write_texture(texture, level, area, pixels))
    }

    fn generate_mips(&mut self, texture: TextureId) -> Result<()> {
        self.call(|inner| inner.generate_mips(texture))
    }

    fn create_program(
        &mut self,
        source: &Source,
        variant: Variant,
    ) -> Result<(ProgramId, Interface)> {
        self.compile(|inner| inner.create_program(source, variant))
    }

    fn create_pipeline(&mut self, desc: &PipelineDesc) -> Result<PipelineId> {
        self.compile(|inner| inner.create_pipeline(desc))
    }

    fn create_surface(&mut self, shape: &SurfaceShape) -> Result<SurfaceId> {
        self.call(|inner| inner.create_surface(shape))
    }

    fn configure_surface(&mut self, surface: SurfaceId, shape: &SurfaceShape) -> Result<()> {
        self.call(|inner| inner.configure_surface(surface, shape))
    }

    fn back_buffer(&self, surface: SurfaceId) -> Option<TextureId> {
        self.inner.back_buffer(surface)
    }

    fn depth_buffer(&self, surface: SurfaceId) -> Option<TextureId> {
        self.inner.depth_buffer(surface)
    }

    fn label(&mut self, object: Object, label: &str) {
        if self.lost.is_none() {
            self.inner.label(object, label);
        }
    }

    fn destroy(&mut self, object: Object) {
        self.inner.destroy(object);
    }
}

impl Backend for Watched {
    fn begin_turn(&mut self) -> Result<()> {
        let visit = Visit::begin();
        let begun = self.check().and_then(|()| self.inner.begin_turn());
        self.visit = begun.is_ok().then_some(visit);
        self.note(begun)
    }

    fn end_turn(&mut self) {
        self.inner.end_turn();
        self.visit = None;
    }

    fn gl_texture(&self, texture: TextureId) -> Option<u32> {
        self.inner.gl_texture(texture)
    }

    fn reuse_gl_name(&mut self, name: Option<u32>) {
        self.inner.reuse_gl_name(name);
    }

    fn prepare_last_turn(&mut self) -> bool {
        let _visit = Visit::begin();
        self.lost.is_none() && self.inner.prepare_last_turn()
    }

    fn abandon(&mut self, kept: Kept<'_>) {
        self.inner.abandon(kept);
    }

    fn execute(&mut self, plan: &Plan, fill: FillInstances<'_>) -> Result<u32> {
        let calls = self.call(|inner| inner.execute(plan, fill));
        // A driver may compile only when it draws.
        if std::mem::replace(&mut self.executed_with, self.compilations) != self.compilations {
            ending::watch();
        }
        calls
    }

    fn time_next(&mut self, probe: bool) {
        self.inner.time_next(probe);
    }

    fn sync(&mut self) -> Result<Option<f64>> {
        self.call(|inner| inner.sync())
    }

    fn flush(&mut self) -> Result<()> {
        self.call(|inner| inner.flush())
    }

    fn start_read(&mut self, picture: Picture) -> Result<ReadId> {
        self.call(|inner| inner.start_read(picture))
    }

    fn finish_read(&mut self, read: ReadId, wait: bool) -> Result<Option<(Format, Vec<u8>)>> {
        self.call(|inner| inner.finish_read(read, wait))
    }

    fn counters(&self) -> Counters {
        self.inner.counters()
    }

    fn read_plane(&mut self, picture: Picture, aspect: Aspect) -> Result<Option<Vec<u8>>> {
        self.call(|inner| inner.read_plane(picture, aspect))
    }

    fn write_depth(&mut self, to: Attachment, planes: &DepthPlanes<'_>) -> Result<()> {
        self.call(|inner| inner.write_depth(to, planes))
    }

    fn copy_depth(&mut self, from: Attachment, to: TextureId) -> Result<()> {
        self.call(|inner| inner.copy_depth(from, to))
    }

    fn separate_samples(&self, texture: TextureId) -> u32 {
        self.inner.separate_samples(texture)
    }

    fn copy_samples(&mut self, texture: TextureId) -> Result<TextureId> {
        self.call(|inner| inner.copy_samples(texture))
    }

    fn create_sample_program(
        &mut self,
        source: &Source,
        variant: Variant,
    ) -> Result<(ProgramId, Interface)> {
        self.compile(|inner| inner.create_sample_program(source, variant))
    }
}
