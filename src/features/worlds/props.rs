//! A cell's groups of props, and the host's edits of them.
//!
//! An edit changes the host's copy of a group at once. The group's set of instances is made anew at the next
//! submit, however many edits it has had by then.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::{
    Content, PieceData, Pieces, Site, World,
    bounds::TransformRange,
    cells::{Cell, PropEdits, ShownProps},
    content::Piece,
};
use crate::{
    error::{Result, ensure, error},
    features::instances::{InstanceData, InstanceShape},
    handle::{Handle, Kind},
    resources::buffer_bytes,
};

/// One item of the `props` that a cell was answered with. It may have no instances.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct PropGroup {
    pub loaded: InstanceData,
    pub shader: Handle,
    pub texture: Handle,
    /// How far a shader may take a vertex from its instance's origin, or 0.
    pub radius: f32,
    /// Whether the group's piece is behind its props.
    pub is_stale: bool,
    /// `None` while the props are as they were loaded.
    #[serde(skip)]
    pub shown: Option<ShownProps>,
}

impl PropGroup {
    /// The props with the host's edits.
    pub fn instances(&self) -> InstanceData {
        let Some(ShownProps { items, .. }) = &self.shown else { return self.loaded.clone() };
        let count = (items.len() / self.loaded.shape.item_bytes()) as u32;
        InstanceData { shape: InstanceShape { count, ..self.loaded.shape }, bytes: items.clone() }
    }

    /// The piece that draws the group, with no visual yet, and its instances. `None` if nothing of it can be seen.
    pub fn drawn(&self, group: u32, site: &Site) -> Result<Option<(Piece, InstanceData)>> {
        let cell_size = site.space.cell_size;
        let mut instances = self.instances();
        site.bend_props(&mut instances)?;
        let Self { shader, texture, radius, .. } = *self;
        let sway = if radius == 0.0 { cell_size / 4.0 } else { 0.0 };
        let Some(range) = TransformRange::of(&instances, sway) else { return Ok(None) };
        let [low, high] = range.origins();
        let bounds = [low - radius, high + radius]
            .map(|at| (at / Vec3::new(cell_size, 1.0, cell_size)).into());
        let transform_range = Some(range);
        let piece = Piece { visual: Handle::NULL, shader, texture, bounds, transform_range, group };
        Ok(Some((piece, instances)))
    }

    pub fn show(&mut self, edits: &PropEdits) -> Result<()> {
        self.shown = Some(edits.show(&self.loaded.bytes, self.loaded.shape.item_bytes())?);
        Ok(())
    }
}

impl Content {
    pub fn prop_group_count(&self) -> usize {
        self.props.len()
    }

    /// A group's props with the host's edits.
    pub fn props(&self, group: u32) -> Result<InstanceData> {
        let count = self.props.len();
        let found = self.props.get(group as usize).map(PropGroup::instances);
        found.ok_or_else(|| {
            error!(OutOfRange, "group is {group}, but it has {count} groups of props")
        })
    }

    pub(super) fn revert_props(&mut self) {
        for group in &mut self.props {
            group.is_stale |= group.shown.take().is_some();
        }
    }

    /// Replaces the pieces of the stale groups, and returns how many bytes went to the GPU.
    pub(super) fn update_props(&mut self, cell: Cell, pieces: &mut Pieces<'_>) -> Result<u64> {
        let mut bytes = 0;
        for (number, group) in (0..).zip(&mut self.props).filter(|(_, group)| group.is_stale) {
            self.pieces.try_reserve(1)?;
            let mut new = None;
            if let Some((piece, instances)) = group.drawn(number, &self.site)? {
                bytes += instances.bytes.len() as u64;
                new = Some(Piece {
                    visual: pieces.create(cell, PieceData::Instances(instances))?,
                    ..piece
                });
            }
            // Props are the first of the pieces, from the last group to the first.
            let is_later = |piece: &&Piece| {
                piece.visual.kind() == Some(Kind::Instances) && piece.group > number
            };
            let at = self.pieces.iter().take_while(is_later).count();
            if let Some(old) = self.pieces.get(at)
                && old.visual.kind() == Some(Kind::Instances)
                && old.group == number
            {
                pieces.destroy(self.pieces.remove(at).visual);
            }
            self.pieces.splice(at..at, new);
            group.is_stale = false;
        }
        Ok(bytes)
    }
}

impl World {
    /// The shape of a group that is to be edited.
    fn shape_of_props(&self, cell: Cell, group: u32) -> Result<InstanceShape> {
        let content =
            self.content(cell).ok_or_else(|| error!(InvalidValue, "it is not resident"))?;
        Ok(content.props(group)?.shape)
    }

    /// The group must exist. `edit` is also told whether the cell is at the finest level.
    fn edit_props(
        &mut self,
        cell: Cell,
        number: u32,
        edit: impl FnOnce(&mut PropEdits, &mut ShownProps, bool) -> Result<()>,
    ) -> Result<()> {
        let Some(content) = self.resident.get_mut(&cell) else { return Ok(()) };
        let group = &mut content.props[number as usize];
        let all = self.edits.entry(cell).or_default();
        let edits = all.props.entry(number).or_default();
        let shown = match &mut group.shown {
            Some(shown) => shown,
            none => none.insert(edits.show(&group.loaded.bytes, group.loaded.shape.item_bytes())?),
        };
        edit(edits, shown, content.lod == 0)?;
        if edits.is_empty() {
            all.props.remove(&number);
        }
        all.is_changed = true;
        group.is_stale = true;
        self.stale_pieces.insert(cell);
        Ok(())
    }

    /// Replaces the props of a group from `first` on, and adds those that go past its end.
    pub fn write_props(
        &mut self,
        cell: Cell,
        group: u32,
        first: u32,
        new: &InstanceData,
    ) -> Result<()> {
        let InstanceShape { count, value_count, .. } = self.shape_of_props(cell, group)?;
        let given = new.shape.value_count;
        ensure!(
            given == value_count,
            InvalidValue,
            "value_count is {given}, but group {group} has {value_count}"
        );
        ensure!(
            first <= count,
            OutOfRange,
            "first is {first}, but group {group} has {count} props"
        );
        let total = first.saturating_add(new.shape.count);
        buffer_bytes("the group's count", total, new.shape.item_bytes() as u32)?;
        self.edit_props(cell, group, |edits, shown, is_finest| {
            edits.write(shown, first as usize, &new.bytes, is_finest)
        })
    }

    pub fn remove_props(&mut self, cell: Cell, group: u32, first: u32, count: u32) -> Result<()> {
        let all = self.shape_of_props(cell, group)?.count;
        ensure!(
            u64::from(first) + u64::from(count) <= all.into(),
            OutOfRange,
            "first is {first} and count {count}, but group {group} has {all} props"
        );
        self.edit_props(cell, group, |edits, shown, _| {
            edits.remove(shown, first as usize, count as usize)
        })
    }
}
