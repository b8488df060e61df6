//! A wrapper around any backend. It remembers that the device was lost, whichever call found that
//! out, and it can inject a failure for tests.

use std::sync::{Arc, Mutex};

use super::{
    Backend, Counters, KeptGlObjects, Measurements, Picture,
    ending::{self, BackendGuard},
    samples::{Aspect, DepthPlanes},
};
use crate::{
    abi::Rect,
    error::{Code, Error, Result},
    frame::{Attachment, FillInstances, Plan},
    os::{
        thread::lock,
        window::{Feedback, Present, Sighting},
    },
    resources::{BufferPart, *},
    shader::{Interface, Source, Variant},
};

/// An error to inject, and how many calls are to succeed before it. It outlasts a change of device.
#[derive(Clone, Default)]
pub struct Fault(Arc<Mutex<Option<(u32, Error)>>>);

impl Fault {
    pub fn set(&self, fault: Option<(u32, Error)>) {
        *lock(&self.0) = fault;
    }

    pub fn trigger(&self) -> Result<()> {
        let mut fault = lock(&self.0);
        if let Some((_, error)) = fault.take_if(|(calls, _)| *calls == 0) {
            return Err(error);
        }
        if let Some((calls, _)) = &mut *fault {
            *calls -= 1;
        }
        Ok(())
    }
}

pub struct CheckedBackend {
    inner: Box<dyn Backend>,
    capabilities: Capabilities,
    /// Set only with the debug checks, since it costs each call a lock.
    fault: Option<Fault>,
    lost: Option<Error>,
    /// Whether a program or a pipeline was made since the frame loop last reset this.
    pub has_compiled: bool,
    pub compilations: u64,
    /// Held during a turn, and while `inner` is dropped.
    guard: Option<BackendGuard>,
    /// `compilations`, when a plan was last executed.
    compilations_at_last_plan: u64,
}

impl Drop for CheckedBackend {
    fn drop(&mut self) {
        self.guard.get_or_insert_with(BackendGuard::begin);
    }
}

impl CheckedBackend {
    pub fn new(inner: Box<dyn Backend>, fault: Option<Fault>, number: u32) -> Self {
        let capabilities = Capabilities { number, ..inner.capabilities().clone() };
        Self {
            inner,
            capabilities,
            fault,
            lost: None,
            has_compiled: false,
            compilations: 0,
            guard: None,
            compilations_at_last_plan: 0,
        }
    }

    /// Fails once the device is lost.
    pub fn check(&self) -> Result<()> {
        self.lost.clone().map_or(Ok(()), Err)
    }

    fn remember_loss<T>(&mut self, result: Result<T>) -> Result<T> {
        if let Err(error) = &result
            && error.code() == Code::DeviceLost
        {
            self.lost = Some(error.clone());
        }
        result
    }

    fn call<T>(&mut self, call: impl FnOnce(&mut dyn Backend) -> Result<T>) -> Result<T> {
        self.check()?;
        if let Some(fault) = &self.fault {
            let injected = fault.trigger();
            self.remember_loss(injected)?;
        }
        let result = call(&mut *self.inner);
        self.remember_loss(result)
    }

    fn compile<T>(&mut self, call: impl FnOnce(&mut dyn Backend) -> Result<T>) -> Result<T> {
        self.has_compiled = true;
        self.compilations += 1;
        self.call(call)
    }
}

/// Implements each listed method by passing it on to the inner backend through [`CheckedBackend::call`].
macro_rules! forward_checked {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&mut self, $($argument: $type),*) -> $result {
            self.call(|inner| inner.$name($($argument),*))
        }
    )*};
}

impl Device for CheckedBackend {
    forward_checked! {
        fn create_buffer(usage: BufferUsage, size: usize, initial: &[u8]) -> Result<BufferId>;
        fn write_buffer(buffer: BufferId, offset: usize, bytes: &[u8]) -> Result<()>;
        fn create_texture(shape: TextureShape) -> Result<TextureId>;
        fn import_texture(shape: TextureShape, native: Native) -> Result<TextureId>;
        fn write_texture(texture: TextureId, level: Level, area: Rect, pixels: &[u8]) -> Result<()>;
        fn generate_mips(texture: TextureId) -> Result<()>;
        fn create_surface(shape: &SurfaceShape) -> Result<SurfaceId>;
        fn configure_surface(surface: SurfaceId, shape: &SurfaceShape) -> Result<()>;
    }

    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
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

impl Backend for CheckedBackend {
    forward_checked! {
        fn sync() -> Result<Option<f64>>;
        fn show(surfaces: &[SurfaceId]) -> Result<()>;
        fn wait_until_seen(surface: SurfaceId, which: Present) -> Result<Sighting>;
        fn flush() -> Result<()>;
        fn start_read(picture: Picture) -> Result<ReadId>;
        fn start_buffer_read(buffer: BufferId, part: BufferPart) -> Result<ReadId>;
        fn finish_read(read: ReadId, wait: bool) -> Result<Option<(Format, Vec<u8>)>>;
        fn read_plane(picture: Picture, aspect: Aspect) -> Result<Option<Vec<u8>>>;
        fn write_depth(to: Attachment, planes: &DepthPlanes<'_>) -> Result<()>;
        fn copy_depth(from: Attachment, to: TextureId) -> Result<()>;
        fn copy_samples(texture: TextureId) -> Result<TextureId>;
    }

    fn begin_turn(&mut self) -> Result<()> {
        let guard = BackendGuard::begin();
        let begun = self.check().and_then(|()| self.inner.begin_turn());
        self.guard = begun.is_ok().then_some(guard);
        self.remember_loss(begun)
    }

    fn end_turn(&mut self) {
        self.inner.end_turn();
        self.guard = None;
    }

    fn gl_texture(&self, texture: TextureId) -> Option<u32> {
        self.inner.gl_texture(texture)
    }

    fn reuse_gl_name(&mut self, name: Option<u32>) {
        self.inner.reuse_gl_name(name);
    }

    fn prepare_last_turn(&mut self) -> bool {
        let _guard = BackendGuard::begin();
        self.lost.is_none() && self.inner.prepare_last_turn()
    }

    fn abandon(&mut self, kept: KeptGlObjects<'_>) {
        self.inner.abandon(kept);
    }

    fn execute(
        &mut self,
        plan: &Plan,
        fill: FillInstances<'_>,
        shown: &[SurfaceId],
    ) -> Result<u32> {
        let calls = self.call(|inner| inner.execute(plan, fill, shown));
        // A driver may compile only when it draws.
        if std::mem::replace(&mut self.compilations_at_last_plan, self.compilations)
            != self.compilations
        {
            ending::add_exit_handler();
        }
        calls
    }

    /// It is asked in every frame, mostly for nothing, so no injected fault counts it.
    fn take_measurements(&mut self, wait: bool, into: &mut Measurements) -> Result<bool> {
        self.check()?;
        let taken = self.inner.take_measurements(wait, into);
        self.remember_loss(taken)
    }

    fn time_next(&mut self) {
        self.inner.time_next();
    }

    fn feedback(&self, surface: SurfaceId) -> Feedback {
        self.inner.feedback(surface)
    }

    fn is_hidden(&self, surface: SurfaceId) -> bool {
        self.inner.is_hidden(surface)
    }

    fn leave_thread(&mut self) {
        let _guard = BackendGuard::begin();
        self.inner.leave_thread();
    }

    fn counters(&self) -> Counters {
        self.inner.counters()
    }

    fn separate_samples(&self, texture: TextureId) -> u32 {
        self.inner.separate_samples(texture)
    }

    fn create_sample_program(
        &mut self,
        source: &Source,
        variant: Variant,
    ) -> Result<(ProgramId, Interface)> {
        self.compile(|inner| inner.create_sample_program(source, variant))
    }
}
