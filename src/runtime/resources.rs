//! Creating, editing and destroying resources, from any thread.

use std::sync::MutexGuard;

use super::{
    Context, State,
    catalog::Body,
    context::Front,
    queue::{Command, Creation, Edit},
    submit::PATIENCE,
};
use crate::{
    abi::Rect,
    error::{Result, ensure},
    handle::{Handle, Kind},
    os::thread::ThreadId,
    resources::{Payload, SurfaceShape, TextureShape, check_area, whole},
};

impl Context {
    /// The front, with room in its queue for `bytes` of data.
    pub(super) fn front_with_room(&self, bytes: usize) -> Result<MutexGuard<'_, Front>> {
        let mut front = self.front()?;
        if front.queue.has_room_for(bytes) {
            return Ok(front);
        }
        if front.render_thread == ThreadId::current() {
            drop(front);
            self.catch_up()?;
            front = self.front()?;
        } else {
            front = self.wait(front, PATIENCE, |front| front.queue.has_room_for(bytes))?;
        }
        ensure!(
            front.queue.has_room_for(bytes),
            Busy,
            "the queue is full of resource data; render a frame first"
        );
        Ok(front)
    }

    pub(super) fn enqueue(&self, front: &mut Front, command: Command) {
        front.queue.push(command);
        self.changed.notify_all();
    }

    /// The payload is checked already.
    pub fn create(&self, label: &str, payload: Payload) -> Result<Handle> {
        let body = match &payload {
            Payload::Texture(shape, _) | Payload::Borrowed(shape, _) => Body::Texture(*shape),
            Payload::Surface(shape) => Body::Surface(*shape),
            Payload::Mesh(_) => Body::Mesh,
            Payload::Shader(_) => Body::Shader,
        };
        let mut front = self.front_with_room(payload.bytes())?;
        let handle = front.catalog.add(label, body)?;
        self.enqueue(
            &mut front,
            Command::Create { handle, label: label.into(), creation: Creation::Resource(payload) },
        );
        Ok(handle)
    }

    /// It never waits: there cannot be more destroys in the queue than there were resources.
    pub fn destroy_resource(&self, handle: Handle) -> Result<()> {
        let mut front = self.front()?;
        if handle.kind() == Some(Kind::Tilemap) {
            front.unlink_all(handle)?;
            front.edited_maps.remove(&handle);
        }
        let last_frame = front.catalog.pool.remove(handle)?.last_frame;
        if front.catalog.first_surface == handle {
            front.catalog.first_surface = Handle::NULL;
        }
        self.enqueue(&mut front, Command::Destroy { handle, last_frame });
        Ok(())
    }

    pub fn state(&self, handle: Handle) -> Result<State> {
        Ok(self.front()?.catalog.pool.get(handle)?.state.clone())
    }

    pub fn first_surface(&self) -> Result<Handle> {
        let surface = self.front()?.catalog.first_surface;
        ensure!(!surface.is_null(), NullHandle, "the context has no first surface");
        Ok(surface)
    }

    /// `pack` gives the pixels of the area, which is the whole texture unless one is given.
    pub fn write_texture(
        &self,
        handle: Handle,
        area: Option<Rect>,
        pack: impl FnOnce(Rect) -> Result<Vec<u8>>,
    ) -> Result<()> {
        let (shape, name): (TextureShape, String) =
            self.front()?.catalog.texture(handle).map(|(shape, name)| (shape, name.to_string()))?;
        let area = area.unwrap_or(whole(shape.size));
        let checked = shape.check_is_writable().and_then(|()| check_area(area, shape.size));
        let pixels = checked.and_then(|()| pack(area)).map_err(|error| error.about(name))?;
        let mut front = self.front_with_room(pixels.len())?;
        // Another thread may have destroyed it while the pixels were copied.
        front.catalog.texture(handle)?;
        if !pixels.is_empty() {
            self.enqueue(&mut front, Command::Edit(handle, Edit::Texture(area, pixels)));
        }
        Ok(())
    }

    pub fn configure_surface(
        &self,
        handle: Handle,
        change: impl FnOnce(&mut SurfaceShape),
    ) -> Result<()> {
        let mut front = self.front_with_room(0)?;
        let (current, name) = front.catalog.surface(handle)?;
        let mut shape = *current;
        change(&mut shape);
        shape.check(&self.capabilities).map_err(|error| error.about(name))?;
        if std::mem::replace(current, shape) != shape {
            self.enqueue(&mut front, Command::Edit(handle, Edit::Surface(shape)));
        }
        Ok(())
    }
}
