//! With `KAKAN_CONTEXT_RETAIN`: each resource as it is on the device, but for what targets draw.

use crate::{
    bytes::Bytes,
    handle::{Handle, Table},
    resources::Payload,
    snapshot::{Description, Edit, Resource},
};

#[derive(Default)]
pub struct Retained {
    resources: Table<Resource>,
    bytes: usize,
}

impl Retained {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn iter(&self) -> impl Iterator<Item = &Resource> {
        self.resources.iter().map(|(_, resource)| resource)
    }

    pub fn insert(&mut self, resource: Resource) {
        self.bytes += resource.description.bytes();
        self.resources.insert(resource.handle, resource);
    }

    pub fn apply(&mut self, handle: Handle, edit: &Edit) {
        if let Ok(resource) = self.resources.get_mut(handle) {
            self.bytes -= resource.description.bytes();
            resource.apply(edit);
            self.bytes += resource.description.bytes();
        }
    }

    pub fn remove(&mut self, handle: Handle) {
        self.bytes -= self.resources.remove(handle).map_or(0, |gone| gone.description.bytes());
    }

    /// A texture's size and pixels, if no target can have changed them.
    pub fn pixels(&self, handle: Handle) -> Option<((u32, u32), Bytes)> {
        match &self.resources.get(handle).ok()?.description {
            Description::Plain(Payload::Texture { shape, pixels }) if !shape.is_target => {
                Some((shape.size, pixels.clone()?))
            }
            _ => None,
        }
    }
}
