//! Creating and editing the core's resources, from any thread.

use std::sync::{Arc, MutexGuard};

use super::{
    State,
    host::{HostState, catalog::Body},
    render::RenderThread,
    shared::{LONGEST_WAIT, Shared},
    snapshot::{Command, Counted, Description, Edit, Origin},
    tasks::is_in_task,
    texture_loader::TextureLoader,
};
use crate::{
    abi::Rect,
    bytes::Bytes,
    error::{Result, ensure, error},
    handle::{Handle, Kind},
    os::{heap, thread::ThreadId},
    resources::{
        Format, Level, MeshPart, SurfaceShape, TextureShape, Variable,
        files::{ImageFile, Pictures},
        require, whole,
    },
};

pub struct Resources {
    shared: Arc<Shared>,
    render: Arc<RenderThread>,
    loader: Arc<TextureLoader>,
}

impl Resources {
    pub fn new(shared: Arc<Shared>, render: Arc<RenderThread>, loader: Arc<TextureLoader>) -> Self {
        Self { shared, render, loader }
    }

    /// The host state, with room in its queue for `bytes` of data.
    pub fn host_with_room(&self, bytes: usize) -> Result<MutexGuard<'_, HostState>> {
        let mut host = self.shared.host()?;
        if !host.queue.has_room_for(bytes) {
            host = self.wait_for_room(host, bytes)?;
        }
        heap::check_room()?;
        host.queue.reserve(1)?;
        Ok(host)
    }

    fn wait_for_room<'a>(
        &'a self,
        mut host: MutexGuard<'a, HostState>,
        bytes: usize,
    ) -> Result<MutexGuard<'a, HostState>> {
        if host.render_thread == ThreadId::current() {
            drop(host);
            self.render.catch_up()?;
            host = self.shared.host()?;
        } else {
            // Not all that fills the queue wakes the render thread.
            self.shared.changed.notify_all();
            host = self.shared.wait(host, LONGEST_WAIT, |host| host.queue.has_room_for(bytes))?;
        }
        ensure!(
            host.queue.has_room_for(bytes),
            Busy,
            "the queue is full of resource data; render a frame first"
        );
        Ok(host)
    }

    /// The caller has checked the description.
    pub fn create(
        &self,
        label: &str,
        description: Description,
        origin: Option<Origin>,
    ) -> Result<Handle> {
        let mut host = self.host_with_room(description.bytes())?;
        // The source is checked under the same lock, so that its destroy cannot be queued ahead of the
        // read-back.
        if let Description::Reading { source, .. } = description {
            host.catalog.pool.get(source)?;
        }
        let handle = host.create(Handle::NULL, label, description, origin)?;
        self.shared.changed.notify_all();
        Ok(handle)
    }

    pub fn load_in_background(&self, label: &str, file: ImageFile) -> Result<Handle> {
        let origin = Origin::of_image(&file);
        self.shared.host()?.loads.waiting.try_reserve(1)?;
        let texture = self.create(label, Description::Loading(Some(file)), origin)?;
        self.shared.host()?.loads.waiting.push_back(texture);
        self.loader.resume()?;
        Ok(texture)
    }

    pub fn edit(&self, handle: Handle, edit: Edit) -> Result<()> {
        let mut host = self.host_with_room(edit.bytes())?;
        host.catalog.admit_edit(handle, &edit)?;
        if is_in_task() {
            host.queue.push_urgent(handle, edit);
        } else {
            self.shared.enqueue(&mut host, Command::Edit(handle, edit));
        }
        Ok(())
    }

    pub fn set_patience(&self, visual: Handle, frames: u32) -> Result<()> {
        self.shared.host()?.catalog.pool.get_mut(visual)?.patience = frames;
        Ok(())
    }

    pub fn first_surface(&self) -> Result<Handle> {
        let surface = self.shared.host()?.catalog.first_surface;
        ensure!(!surface.is_null(), NullHandle, "the context has no first surface");
        Ok(surface)
    }

    pub fn surface_shape(&self, surface: Handle) -> Result<SurfaceShape> {
        Ok(*self.shared.host()?.catalog.surface(surface)?.0)
    }

    pub fn texture_shape(&self, texture: Handle) -> Result<TextureShape> {
        Ok(self.shared.host()?.catalog.texture(texture)?.0)
    }

    pub fn shader_variable(&self, shader: Handle, index: usize) -> Result<Option<Variable>> {
        Ok(self.shared.host()?.catalog.variables(shader)?.get(index).cloned())
    }

    /// An empty buffer for an edit's bytes, which comes back once the edit is carried out.
    pub fn edit_buffer(&self, size: usize) -> Result<Bytes> {
        self.shared.host()?.edit_buffers.take(size)
    }

    /// `pack` appends the pixels of the area, which is the whole picture unless one is given.
    pub fn write_texture(
        &self,
        handle: Handle,
        level: Level,
        area: Option<Rect>,
        pack: impl FnOnce(Format, Rect, &mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let shape = self.texture_shape(handle)?;
        let packed = shape.check_level(level).and_then(|size| {
            let area = area.unwrap_or(whole(size));
            let mut pixels = self.edit_buffer(shape.check_write(level, area)?)?;
            pack(shape.format, area, pixels.make_mut())?;
            Ok((area, pixels))
        });
        let (area, pixels) = match packed {
            Ok(packed) => packed,
            Err(error) => return Err(error.about(self.shared.host()?.catalog.name(handle)?)),
        };
        if pixels.is_empty() {
            return Ok(());
        }
        self.edit(handle, Edit::Texture { level, area, pixels })
    }

    /// `given` begins with the `count` vertices or indices, and `field` is its name in messages.
    pub fn write_mesh(
        &self,
        handle: Handle,
        part: MeshPart,
        (first, count): (u32, u32),
        given: &[u8],
        field: &str,
    ) -> Result<()> {
        let mut host = self.shared.host()?;
        let (shape, name) = host.catalog.mesh(handle)?;
        let (offset, size) = shape.locate(part, first, count).map_err(|error| error.about(name))?;
        let had = given.len();
        if size > had {
            let error =
                error!(OutOfRange, "{field}_size is {had}, but {count} {field} need {size} bytes");
            return Err(error.about(name));
        }
        if size == 0 {
            return Ok(());
        }
        let mut bytes = host.edit_buffers.take(size)?;
        drop(host);
        bytes.make_mut().extend_from_slice(&given[..size]);
        self.edit(handle, Edit::MeshPart { part, offset, bytes })
    }

    pub fn start_readback(&self, source: Handle, level: Level) -> Result<Handle> {
        let mut host = self.shared.host()?;
        let (shape, name) = if source.kind() == Some(Kind::Surface) {
            let (shape, name) = host.catalog.surface(source)?;
            (TextureShape::flat(shape.size, Format::Rgba8), name)
        } else {
            host.catalog.texture(source)?
        };
        shape.check_has_pixels().map_err(|error| error.about(name))?;
        shape.check_level(level).map_err(|error| error.about(name))?;
        drop(host);
        self.create("", Description::Reading { source, level, part: None }, None)
    }

    pub fn write_buffer(&self, handle: Handle, offset: u32, given: &[u8]) -> Result<()> {
        self.shared.host()?.catalog.buffer_part(handle, offset, given.len())?;
        if given.is_empty() {
            return Ok(());
        }
        let mut bytes = self.edit_buffer(given.len())?;
        bytes.make_mut().extend_from_slice(given);
        self.edit(handle, Edit::Buffer { offset, bytes })
    }

    pub fn start_buffer_readback(
        &self,
        source: Handle,
        offset: u32,
        size: usize,
    ) -> Result<Handle> {
        let part = Some(self.shared.host()?.catalog.buffer_part(source, offset, size)?);
        self.create("", Description::Reading { source, level: Level::default(), part }, None)
    }

    pub fn create_query(&self, label: &str) -> Result<Handle> {
        require!(self.shared.capabilities()?.features, FEATURE_OCCLUSION_QUERIES, "a query");
        self.create(label, Description::Query(None), None)
    }

    /// `None` until a frame that has the query has come back.
    pub fn query_result(&self, handle: Handle) -> Result<Option<Counted>> {
        let host = self.shared.host()?;
        let entry = host.catalog.pool.get(handle)?;
        match (&entry.body, &entry.state) {
            (_, State::Failed(cause)) => Err(cause.clone()),
            (Body::Query(counted), _) => Ok(*counted),
            _ => Err(handle.stale()),
        }
    }

    pub fn readback(&self, handle: Handle) -> Result<Pictures> {
        let host = self.shared.host()?;
        let entry = host.catalog.pool.get(handle)?;
        match (&entry.body, &entry.state) {
            (Body::Readback(Some(picture)), _) => Ok(picture.clone()),
            (_, State::Failed(cause)) => Err(cause.clone()),
            _ => Err(error!(Busy, "{handle} has not arrived yet")),
        }
    }

    pub fn configure_surface(
        &self,
        handle: Handle,
        change: impl FnOnce(&mut SurfaceShape),
    ) -> Result<()> {
        let mut host = self.host_with_room(0)?;
        let device = host.capabilities()?;
        let (current, name) = host.catalog.surface(handle)?;
        let mut shape = *current;
        change(&mut shape);
        shape.check(&device).map_err(|error| error.about(name))?;
        if std::mem::replace(current, shape) != shape {
            let edit = Edit::Surface { size: shape.size, vsync: shape.vsync };
            self.shared.enqueue(&mut host, Command::Edit(handle, edit));
        }
        Ok(())
    }
}
