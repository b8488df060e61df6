//! Textures that a plan draws into for its own ends, such as shadow maps. None keeps its picture beyond that plan.

use super::{Device, Object, TextureId, TextureShape};
use crate::error::Result;

/// A texture that so many plans in a row have not taken makes way for a new one. So a window that is being
/// resized leaves no trail of old sizes.
const STALE_PLANS: u64 = 4;

struct Entry {
    shape: TextureShape,
    id: TextureId,
    is_taken: bool,
    last_plan: u64,
}

#[derive(Default)]
pub struct ScratchTextures {
    entries: Vec<Entry>,
    plan: u64,
    /// The number of the plan at the last call of [`ScratchTextures::free_unused`].
    checked_at: u64,
}

impl ScratchTextures {
    pub fn start_plan(&mut self) {
        self.plan += 1;
    }

    /// A texture that nothing else has until the next [`ScratchTextures::give_back_all`].
    pub fn take(&mut self, device: &mut dyn Device, shape: TextureShape) -> Result<TextureId> {
        let is_spare = |entry: &&mut Entry| !entry.is_taken && entry.shape == shape;
        if let Some(entry) = self.entries.iter_mut().find(is_spare) {
            entry.is_taken = true;
            entry.last_plan = self.plan;
            return Ok(entry.id);
        }
        self.free_older(device, self.plan.saturating_sub(STALE_PLANS));
        self.entries.try_reserve(1)?;
        let id = device.create_texture(shape.stored_on(device.capabilities())?)?;
        device.label(Object::Texture(id), "kakan's own target");
        self.entries.push(Entry { shape, id, is_taken: true, last_plan: self.plan });
        Ok(id)
    }

    pub fn ids(&self) -> impl Iterator<Item = TextureId> {
        self.entries.iter().map(|entry| entry.id)
    }

    /// Passes run in order, so later ones of the same plan may draw into the textures again.
    pub fn give_back_all(&mut self) {
        self.entries.iter_mut().for_each(|entry| entry.is_taken = false);
    }

    /// Frees the textures that no plan has taken since the last call.
    pub fn free_unused(&mut self, device: &mut dyn Device) {
        let since = std::mem::replace(&mut self.checked_at, self.plan);
        self.free_older(device, since);
    }

    fn free_older(&mut self, device: &mut dyn Device, plan: u64) {
        for entry in self.entries.extract_if(.., |entry| entry.last_plan < plan) {
            device.destroy(Object::Texture(entry.id));
        }
    }
}
