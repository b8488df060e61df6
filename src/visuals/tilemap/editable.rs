//! The host's side of a map. Edits land here at once, and go to the render thread together, just
//! ahead of the next frame.

use std::sync::Arc;

use super::{Changes, Map, Style};
use crate::{abi::Rect, error::Result, handle::Handle, tiles::NEIGHBORS};

/// Past this many changed tiles, sending the whole map is cheaper than keeping the list.
const MAX_LISTED: usize = 1 << 16;

pub struct EditableMap {
    pub map: Map,
    /// The maps next door, in the order of [`NEIGHBORS`].
    pub links: [Handle; 8],
    /// `None` if everything changed.
    changed: Option<Vec<(u32, u32)>>,
}

impl From<Map> for EditableMap {
    fn from(map: Map) -> Self {
        Self { map, links: [Handle::NULL; 8], changed: Some(Vec::new()) }
    }
}

impl EditableMap {
    /// Catches up with changes out of a snapshot. Unless they are queued, they are sent again.
    pub fn restore(&mut self, changes: &Changes, is_queued: bool) -> Result<()> {
        self.map.check(changes)?;
        self.map.apply(changes);
        match (changes, &mut self.changed) {
            _ if is_queued => {}
            (Changes::Tiles { tiles, .. }, Some(list)) => list.extend(tiles),
            _ => self.changed = None,
        }
        Ok(())
    }

    /// `area` lies inside the map, and `kinds` are its rows.
    pub fn write(&mut self, area: Rect, kinds: &[u32]) {
        if kinds.len() > MAX_LISTED {
            self.map.grid.set_many(
                (area.x as u32, area.y as u32),
                area.width,
                kinds,
                &self.map.style.rule,
            );
            self.changed = None;
            return;
        }
        for (at, &kind) in (0..).zip(kinds) {
            self.set(area.x + at % area.width as i32, area.y + at / area.width as i32, kind);
        }
    }

    /// The position may lie in the ring just beyond the edge.
    fn set(&mut self, x: i32, y: i32, kind: u32) {
        self.map.grid.set(x, y, kind, &self.map.style.rule, |x, y| {
            self.changed.iter_mut().for_each(|list| list.push((x, y)))
        });
        self.changed.take_if(|list| list.len() > MAX_LISTED);
    }

    pub fn set_style(&mut self, style: Style) {
        self.map.grid.apply_rule(&style.rule);
        self.map.style = Arc::new(style);
        self.changed = None;
    }

    /// The tiles of `area` that touch the map on `side`, each as its column, row and kind.
    pub fn edge(&self, side: usize, area: Rect) -> Vec<(u32, u32, u32)> {
        let ((width, height), (dx, dy)) = (self.map.grid.size(), NEIGHBORS[side]);
        let along = |step: i32, length: u32, from: i32, count: u32| {
            let (first, end) = match step {
                0 => (0, length),
                1 => (length - 1, length),
                _ => (0, 1),
            };
            first.max(from as u32)..end.min(from as u32 + count)
        };
        let row = |y: u32| {
            along(dx, width, area.x, area.width).map(move |x| (x, y, self.map.grid.tile(x, y).kind))
        };
        along(dy, height, area.y, area.height).flat_map(row).collect()
    }

    /// Tells this map of a tile on the edge of the one that has it on its `side`.
    pub fn set_beyond(&mut self, side: usize, x: u32, y: u32, kind: u32) {
        let ((width, height), (dx, dy)) = (self.map.grid.size(), NEIGHBORS[side]);
        let across = |step: i32, at: u32, length: u32| match step {
            0 => at as i32,
            1 => -1,
            _ => length as i32,
        };
        self.set(across(dx, x, width), across(dy, y, height), kind);
    }

    pub fn take_changes(&mut self) -> Changes {
        let changes = self.changes();
        self.changed = Some(Vec::new());
        changes
    }

    /// What has changed since they were last taken.
    pub fn changes(&self) -> Changes {
        let Some(mut tiles) = self.changed.clone() else {
            return Changes::Everything(self.map.clone());
        };
        tiles.sort_unstable_by_key(|&(x, y)| self.map.grid.locate(x, y));
        tiles.dedup();
        let mut indices: Vec<usize> =
            tiles.iter().map(|&(x, y)| self.map.grid.locate(x, y).0).collect();
        indices.dedup();
        let chunks =
            indices.into_iter().map(|index| (index, self.map.grid.chunk(index).clone())).collect();
        Changes::Tiles { chunks, tiles }
    }
}
