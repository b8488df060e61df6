//! With `KAKAN_CONTEXT_RETAIN`: each resource as it is on the device, but for what targets draw.

use crate::{
    context::snapshot::{Counted, Description, Edit, Resource},
    error::Result,
    fallible::{try_to_vec, zeroed},
    handle::{Handle, Table},
    resources::{Level, Payload, TextureShape, files::Pictures},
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

    /// Makes sure that [`Retained::insert`] has nothing to allocate.
    pub fn reserve(&mut self, handle: Handle) -> Result<()> {
        self.resources.reserve(handle)
    }

    /// Must come before [`Retained::apply`].
    pub fn reserve_for(&mut self, handle: Handle, edit: &Edit) -> Result<()> {
        let Ok(resource) = self.resources.get_mut(handle) else { return Ok(()) };
        let before = resource.description.bytes();
        resource.reserve_for(edit)?;
        self.bytes += resource.description.bytes() - before;
        Ok(())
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

    pub fn set_counted(&mut self, query: Handle, counted: Counted) {
        if let Ok(resource) = self.resources.get_mut(query) {
            resource.description = Description::Query(Some(counted));
        }
    }

    pub fn remove(&mut self, handle: Handle) {
        self.bytes -= self.resources.remove(handle).map_or(0, |gone| gone.description.bytes());
    }

    pub fn description(&self, handle: Handle) -> Option<&Description> {
        self.resources.get(handle).ok().map(|resource| &resource.description)
    }

    /// A picture of a texture, if it was given and no target can have changed it.
    pub fn picture(&self, handle: Handle, level: Level) -> Option<Pictures> {
        let Description::Plain(Payload::Texture { shape, pixels }) = self.description(handle)?
        else {
            return None;
        };
        let size = shape.check_level(level).ok()?;
        if shape.is_target || level.mip >= shape.given().mips {
            return None;
        }
        let range = shape.given().range(level.mip, level.layer);
        let pixels = match pixels {
            Some(all) if all.len() == range.len() => all.clone(),
            Some(all) => try_to_vec(&all[range]).ok()?.into(),
            None => zeroed(range.len() as u64).ok()?.into(),
        };
        Some(Pictures { shape: TextureShape::flat(size, shape.format), pixels })
    }
}
