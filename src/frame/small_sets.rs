//! Copies of the small sets of instances, side by side in memory.
//!
//! A scene may have thousands of such sets. Their visuals lie scattered among the driver's allocations, and
//! visiting them there made such a frame a quarter slower.

use super::{
    Vec4Bits, Visuals,
    clusters::{FEW_INSTANCES, boxes_of, pick},
    frustum::{FourBoxes, WideFrustum},
};
use crate::{
    error::Result,
    handle::{Handle, Table},
    os::prefetch::{prefetch, prefetch_ahead},
    resources::CenteredBox,
};

#[derive(Clone, Copy)]
pub struct SmallSet {
    pub mesh: Handle,
    pub count: u32,
    /// Of each instance, in vec4.
    pub size: u32,
    first_item: usize,
    first_box: usize,
}

impl SmallSet {
    fn length(&self) -> usize {
        (self.count * self.size) as usize
    }
}

struct Entry {
    set: SmallSet,
    /// Whether the visual has been edited since its instances were copied.
    is_stale: bool,
    /// The mesh's box that the instances' boxes are of.
    boxed_mesh: Option<CenteredBox>,
}

#[derive(Default)]
pub struct SmallSets {
    entries: Table<Entry>,
    items: Vec<Vec4Bits>,
    boxes: Vec<FourBoxes>,
    /// How many of the items are of sets that are gone.
    unused_items: usize,
}

impl SmallSets {
    pub fn note_edit(&mut self, visual: Handle) {
        if let Some(entry) = self.entries.find_mut(visual) {
            entry.is_stale = true;
        }
    }

    pub fn forget(&mut self, visual: Handle) {
        self.unused_items += self.entries.remove(visual).map_or(0, |entry| entry.set.length());
        // The sets that remain are copied again when they are next drawn.
        if self.unused_items > self.items.len() / 2 {
            *self = Self::default();
        }
    }

    /// `None` if the visual is not a small set.
    #[inline(always)]
    pub fn get(&mut self, visual: Handle, visuals: &Visuals) -> Result<Option<SmallSet>> {
        match self.entries.find(visual) {
            Some(entry) if !entry.is_stale => Ok(Some(entry.set)),
            _ => self.copy(visual, visuals),
        }
    }

    #[inline(never)]
    fn copy(&mut self, visual: Handle, visuals: &Visuals) -> Result<Option<SmallSet>> {
        let Some((mesh, clusters)) = visuals.find(visual).and_then(|each| each.as_instances())
        else {
            return Ok(None);
        };
        let count = clusters.count();
        if !(1..=FEW_INSTANCES).contains(&count) {
            return Ok(None);
        }
        let items = clusters.items(0..count);
        let set = match self.entries.find(visual) {
            // No edit changes how many instances a set has.
            Some(&Entry { set, .. }) => {
                self.items[set.first_item..][..set.length()].copy_from_slice(items);
                set
            }
            None => {
                let first_item = self.items.len();
                let first_box = self.boxes.len();
                let box_count = count.div_ceil(4) as usize;
                self.entries.reserve(visual)?;
                self.items.try_reserve(items.len())?;
                self.boxes.try_reserve(box_count)?;
                self.items.extend_from_slice(items);
                self.boxes.resize(first_box + box_count, FourBoxes::default());
                SmallSet { mesh, count, size: clusters.size(), first_item, first_box }
            }
        };
        self.entries.insert(visual, Entry { set, is_stale: false, boxed_mesh: None });
        Ok(Some(set))
    }

    /// Appends those of the instances that may be in view to `picked`, and returns how many they are. The visual
    /// is one that [`SmallSets::get`] has just found.
    #[inline(always)]
    pub fn pick_visible(
        &mut self,
        visual: Handle,
        mesh: CenteredBox,
        frustum: &WideFrustum,
        picked: &mut Vec<Vec4Bits>,
    ) -> Result<u32> {
        let Entry { set, boxed_mesh, .. } = self.entries.get_mut(visual)?;
        let size = set.size as usize;
        let items = &self.items[set.first_item..][..set.length()];
        let boxes = &mut self.boxes[set.first_box..][..set.count.div_ceil(4) as usize];
        if *boxed_mesh != Some(mesh) {
            boxes.iter_mut().zip(boxes_of(items, size, mesh)).for_each(|(to, from)| *to = from);
            *boxed_mesh = Some(mesh);
        }
        // The sets lie in the order in which they were first drawn, which is mostly this frame's too.
        for line in 0..5 {
            prefetch_ahead(boxes.as_ptr().wrapping_byte_add(line * 64));
        }
        for line in 0..10 {
            prefetch(items.as_ptr().wrapping_byte_add(2048 + line * 64));
        }
        pick(items, size, frustum.touched(boxes.iter().copied(), set.count), picked)
    }
}
