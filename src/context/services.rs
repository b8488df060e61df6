//! What a context does for its features.

use std::{any::Any, sync::Arc};

use glam::Vec3;

use super::{
    feature_list::{wrap_description, wrap_edit},
    host::{
        catalog::{Body, PATIENCE},
        kept_meshes::{MAX_MESH_BYTES, MAX_TOTAL_BYTES},
    },
    hot_swap,
    shared::Shared,
    snapshot::{Command, Description, Edit},
    tasks::is_in_task,
};
use crate::{
    abi::Rect,
    error::{Error, Result, error},
    event::Event,
    features::{Queued, Services},
    handle::{Handle, Kind},
    rays::Triangles,
    resources::{Format, MeshPart, Names, Payload},
};

impl Shared {
    fn create(&self, owner: Handle, label: &str, description: Description) -> Result<Handle> {
        let handle = self.host()?.create(owner, label, description, None)?;
        // The host may be waiting to hear that its resource is ready. Pieces can wait for the next frame.
        if owner.is_null() {
            self.changed.notify_all();
        }
        Ok(handle)
    }
}

impl Services for Shared {
    fn create_any(
        &self,
        kind: Kind,
        owner: Handle,
        label: &str,
        description: &mut dyn Any,
    ) -> Result<Handle> {
        let description = wrap_description(kind, description).expect("the feature is in the list");
        self.create(owner, label, description)
    }

    /// A frame may have hundreds of these edits, and only the end of a load is worth waking the render thread for.
    fn edit_any(&self, handle: Handle, edit: &mut dyn Any, queued: Queued) -> Result<()> {
        let edit =
            handle.kind().and_then(|kind| wrap_edit(kind, edit)).ok_or_else(|| handle.stale())?;
        let mut host = self.host()?;
        host.queue.reserve(1)?;
        if queued == Queued::FirstInTask && is_in_task() {
            host.queue.push_urgent(handle, edit);
        } else {
            let ends_load = edit.ends_load();
            host.queue.push(Command::Edit(handle, edit));
            if ends_load {
                self.changed.notify_all();
            }
        }
        Ok(())
    }

    fn create_plain(&self, owner: Handle, label: &str, payload: Payload) -> Result<Handle> {
        self.create(owner, label, Description::Plain(payload))
    }

    fn write_vertices(&self, mesh: Handle, vertices: &[u8]) -> Result<()> {
        let mut host = self.host()?;
        host.queue.reserve(1)?;
        let mut bytes = host.edit_buffers.take(vertices.len())?;
        bytes.make_mut().extend_from_slice(vertices);
        let edit = Edit::MeshPart { part: MeshPart::Vertices, offset: 0, bytes };
        host.catalog.admit_edit(mesh, &edit)?;
        host.queue.push(Command::Edit(mesh, edit));
        Ok(())
    }

    fn write_pixels(&self, texture: Handle, area: Rect, pixels: &[u8]) -> Result<()> {
        let mut host = self.host()?;
        host.queue.reserve(1)?;
        let mut bytes = host.edit_buffers.take(pixels.len())?;
        bytes.make_mut().extend_from_slice(pixels);
        let edit = Edit::Texture { level: Default::default(), area, pixels: bytes };
        host.catalog.admit_edit(texture, &edit)?;
        host.queue.push(Command::Edit(texture, edit));
        Ok(())
    }

    fn reserve_edits(&self, count: usize) -> Result<()> {
        self.host()?.queue.reserve(count)
    }

    fn destroy(&self, handle: Handle) {
        let Ok(mut host) = self.host() else { return };
        let is_piece = host.catalog.pool.get(handle).is_ok_and(|entry| !entry.owner.is_null());
        if host.destroy(handle).is_ok() && !is_piece {
            self.changed.notify_all();
        }
    }

    fn set_owner(&self, piece: Handle, owner: Handle) {
        if let Ok(mut host) = self.host()
            && let Ok(entry) = host.catalog.pool.get_mut(piece)
        {
            entry.owner = owner;
        }
    }

    fn set_textures(&self, visual: Handle, textures: &[Handle]) -> Result<()> {
        let mut host = self.host()?;
        let list = &mut host.catalog.pool.get_mut(visual)?.textures;
        list.try_reserve(textures.len().saturating_sub(list.len()))?;
        textures.clone_into(list);
        Ok(())
    }

    fn check(&self, handle: Handle, kind: Kind) -> Result<()> {
        self.host()?.catalog.pool.get(handle.expect(&[kind])?).map(drop)
    }

    fn about(&self, handle: Handle, error: Error) -> Error {
        if let Ok(host) = self.host()
            && let Ok(name) = host.catalog.name(handle)
        {
            return error.about(name);
        }
        error
    }

    fn texture_format(&self, texture: Handle) -> Result<Option<Format>> {
        match self.host()?.catalog.pool.get(texture)?.body {
            Body::Texture(shape) => Ok(Some(shape.format)),
            _ => Ok(None),
        }
    }

    fn picture_size(&self, picture: Handle) -> Option<(u32, u32)> {
        let catalog = &self.host().ok()?.catalog;
        match catalog.pool.get(picture.non_null().unwrap_or(catalog.first_surface)).ok()?.body {
            Body::Texture(shape) => Some(shape.size),
            Body::Surface(shape) => Some(shape.size),
            _ => None,
        }
    }

    fn max_texture_size(&self) -> Result<u32> {
        Ok(self.capabilities()?.max_texture_size)
    }

    fn watches_files(&self) -> bool {
        self.watch_files
    }

    fn mesh_bounds(&self, mesh: Handle) -> Option<[Vec3; 2]> {
        Some(self.host().ok()?.catalog.mesh(mesh).ok()?.0.bounds)
    }

    fn mesh_triangles(&self, mesh: Handle) -> Result<Arc<Triangles>> {
        let kept = self.host()?.catalog.kept_meshes.get(mesh);
        let (data, arranged) = kept.ok_or_else(|| {
            error!(
                NotRetained,
                "a ray needs its triangles, but without KAKAN_CONTEXT_RETAIN only meshes of up to {} MiB \
                 are kept, and {} MiB in all",
                MAX_MESH_BYTES >> 20,
                MAX_TOTAL_BYTES >> 20
            )
        })?;
        if let Some(triangles) = arranged.get() {
            return Ok(triangles.clone());
        }
        let triangles = Arc::new(Triangles::new(data.triangles()?)?);
        Ok(arranged.get_or_init(|| triangles).clone())
    }

    fn may_be_piece(&self, handle: Handle) -> bool {
        let Ok(host) = self.host() else { return false };
        let has_owner = host.catalog.pool.get(handle).is_ok_and(|entry| !entry.owner.is_null());
        has_owner || host.catalog.kept_meshes.keeps_all
    }

    fn patience(&self, visual: Handle) -> Option<u32> {
        let frames = self.host().ok()?.catalog.pool.get(visual).ok()?.patience;
        (frames != PATIENCE).then_some(frames)
    }

    fn set_patience(&self, visual: Handle, frames: Option<u32>) {
        if let Ok(mut host) = self.host()
            && let Ok(entry) = host.catalog.pool.get_mut(visual)
        {
            entry.patience = frames.unwrap_or(PATIENCE);
        }
    }

    fn names(&self) -> &Names {
        &self.names
    }

    fn raise(&self, event: Event) {
        self.events.push(event);
    }

    fn wake_waiters(&self) {
        self.features_changed.notify();
    }

    fn check_may_wait(&self) -> Result<()> {
        hot_swap::check_not_interrupted()
    }
}
