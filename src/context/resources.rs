//! Creating, editing and destroying resources, from any thread.

use std::sync::MutexGuard;

use super::{
    Context, State,
    frame_loop::is_in_task,
    host::{
        HostState,
        catalog::{Body, Entry},
    },
    submit::LONGEST_WAIT,
};
use crate::{
    abi::Rect,
    bytes::Bytes,
    context::snapshot::{Command, Description, Edit, Origin, Resource},
    error::{Result, ensure},
    features::instances::InstanceShape,
    handle::{Handle, Kind},
    os::{heap, thread::ThreadId},
    resources::{Format, Level, MeshPart, SurfaceShape, TextureShape, Variable, whole},
};

impl HostState {
    pub fn destroy(&mut self, handle: Handle) -> Result<()> {
        if handle.kind() == Some(Kind::Tilemap) {
            self.unlink_all(handle)?;
            self.edited_maps.remove(&handle);
        }
        let Entry { last_frame, is_hosts, body, .. } = self.catalog.pool.remove(handle)?;
        if let Body::Model(model) = body {
            _ = model.texture.expect(&[Kind::Texture]).and_then(|texture| self.destroy(texture));
        }
        self.drop_volume(handle);
        self.drop_scaled_buffers(handle);
        if self.catalog.first_surface == handle {
            self.catalog.first_surface = Handle::NULL;
        }
        let destroy = Command::Destroy { handle, last_frame };
        let now =
            if is_hosts { Some(destroy) } else { self.deferred_groups.postpone(handle, destroy) };
        now.into_iter().for_each(|destroy| self.queue.push(destroy));
        Ok(())
    }

    /// Queues a resource. The host cannot destroy one that has an owner.
    pub fn create_piece(
        &mut self,
        owner: Handle,
        label: String,
        description: Description,
    ) -> Result<Handle> {
        self.queue.reserve(1)?;
        self.queue.reserve_destroys(self.catalog.pool.len() + 1)?;
        let handle = self.catalog.add(&label, &description)?;
        self.catalog.pool.get_mut(handle)?.owner = owner;
        self.queue.push(Command::Create(Resource { handle, label, description, origin: None }));
        Ok(handle)
    }
}

impl Context {
    /// The front, with room in its queue for `bytes` of data.
    pub fn host_with_room(&self, bytes: usize) -> Result<MutexGuard<'_, HostState>> {
        let mut host = self.host()?;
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
            self.catch_up()?;
            host = self.host()?;
        } else {
            // Not all that fills the queue wakes the render thread.
            self.changed.notify_all();
            host = self.wait(host, LONGEST_WAIT, |host| host.queue.has_room_for(bytes))?;
        }
        ensure!(
            host.queue.has_room_for(bytes),
            Busy,
            "the queue is full of resource data; render a frame first"
        );
        Ok(host)
    }

    pub fn enqueue(&self, host: &mut HostState, command: Command) {
        host.queue.push(command);
        self.changed.notify_all();
    }

    /// The description is checked already.
    pub fn create(
        &self,
        label: &str,
        description: Description,
        origin: Option<Origin>,
    ) -> Result<Handle> {
        let mut host = self.host_with_room(description.bytes())?;
        // Under the same lock, so that no destroy can get into the queue ahead of it.
        if let Description::Reading { source, .. } = description {
            host.catalog.pool.get(source)?;
        }
        let resources = host.catalog.pool.len() + 1;
        host.queue.reserve_destroys(resources)?;
        let handle = host.catalog.add(label, &description)?;
        self.enqueue(
            &mut host,
            Command::Create(Resource { handle, label: label.into(), description, origin }),
        );
        Ok(handle)
    }

    pub fn edit(&self, handle: Handle, edit: Edit) -> Result<()> {
        let mut host = self.host_with_room(edit.bytes())?;
        host.catalog.admit_edit(handle, &edit)?;
        if is_in_task() {
            host.queue.push_urgent(handle, edit);
        } else if let Edit::PoseInput(_) = edit {
            // There are hundreds of these in a frame, and none is worth waking the render thread for.
            host.queue.push(Command::Edit(handle, edit));
        } else {
            self.enqueue(&mut host, Command::Edit(handle, edit));
        }
        Ok(())
    }

    pub fn set_patience(&self, visual: Handle, frames: u32) -> Result<()> {
        self.host()?.catalog.pool.get_mut(visual).map(|entry| entry.patience = frames)
    }

    /// It never waits: there cannot be more destroys in the queue than there were resources.
    pub fn destroy_resource(&self, handle: Handle) -> Result<()> {
        let mut host = self.host()?;
        let owner = host.catalog.pool.get(handle)?.owner;
        ensure!(owner.is_null(), InvalidValue, "{handle} is a piece of {owner}, which destroys it");
        host.destroy(handle)?;
        self.changed.notify_all();
        Ok(())
    }

    pub fn state(&self, handle: Handle) -> Result<State> {
        Ok(self.host()?.catalog.pool.get(handle)?.state.clone())
    }

    pub fn first_surface(&self) -> Result<Handle> {
        let surface = self.host()?.catalog.first_surface;
        ensure!(!surface.is_null(), NullHandle, "the context has no first surface");
        Ok(surface)
    }

    pub fn surface_shape(&self, surface: Handle) -> Result<SurfaceShape> {
        Ok(*self.host()?.catalog.surface(surface)?.0)
    }

    pub fn texture_shape(&self, texture: Handle) -> Result<TextureShape> {
        Ok(self.host()?.catalog.texture(texture)?.0)
    }

    pub fn instance_shape(&self, instances: Handle) -> Result<InstanceShape> {
        Ok(self.host()?.catalog.instances(instances)?.0)
    }

    pub fn shader_variable(&self, shader: Handle, index: usize) -> Result<Option<Variable>> {
        Ok(self.host()?.catalog.variables(shader)?.get(index).cloned())
    }

    /// An empty buffer for an edit's bytes, which comes back once the edit is carried out.
    pub fn edit_buffer(&self, size: usize) -> Result<Bytes> {
        self.host()?.edit_buffers.take(size)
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
            Err(error) => return Err(error.about(self.host()?.catalog.name(handle)?)),
        };
        if pixels.is_empty() {
            Ok(())
        } else {
            self.edit(handle, Edit::Texture { level, area, pixels })
        }
    }

    /// `given` begins with the items, and `field` names it.
    pub fn write_mesh(
        &self,
        handle: Handle,
        part: MeshPart,
        (first, count): (u32, u32),
        given: &[u8],
        field: &str,
    ) -> Result<()> {
        let located = self.host()?.catalog.mesh(handle).and_then(|(shape, name)| {
            let fitting = shape.locate(part, first, count).and_then(|(offset, size)| {
                let had = given.len();
                ensure!(
                    size <= had,
                    OutOfRange,
                    "{field}_size is {had}, but {count} {field} need {size} bytes"
                );
                Ok((offset, &given[..size]))
            });
            fitting.map_err(|error| error.about(name))
        });
        match located? {
            (_, []) => Ok(()),
            (offset, items) => {
                let mut bytes = self.edit_buffer(items.len())?;
                bytes.make_mut().extend_from_slice(items);
                self.edit(handle, Edit::MeshPart { part, offset, bytes })
            }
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
            self.enqueue(
                &mut host,
                Command::Edit(handle, Edit::Surface { size: shape.size, vsync: shape.vsync }),
            );
        }
        Ok(())
    }
}
