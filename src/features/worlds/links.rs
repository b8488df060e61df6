//! The links that the host has made or undone at the tile maps of a world's cells.
//!
//! A cell's map gets a new handle with each load, so these are kept by cell. Each side that is not listed
//! here is linked with the cell next door.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::cells::Cell;
use crate::{features::tiles::grid::opposite, handle::Handle};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    Cell(Cell),
    /// A map that is not this world's.
    Map(Handle),
}

/// Maps an end and a side to the other end, or to `None` if the host has undone the link. Each link is listed
/// from both its ends.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Links(BTreeMap<(End, u8), Option<End>>);

impl Links {
    /// `None` if the host has not touched that side.
    pub fn get(&self, cell: Cell, side: usize) -> Option<Option<End>> {
        self.0.get(&(End::Cell(cell), side as u8)).copied()
    }

    /// Records a link that the host has made or undone. It is kept only if one end is a cell of this world.
    pub fn set(&mut self, end: End, side: usize, other: Option<End>) {
        self.forget(end, side);
        if let Some(other) = other {
            self.forget(other, opposite(side));
        }
        if matches!(end, End::Cell(_)) || matches!(other, Some(End::Cell(_))) {
            self.0.insert((end, side as u8), other);
            if let Some(other) = other {
                self.0.insert((other, opposite(side) as u8), Some(end));
            }
        }
    }

    /// Removes a link from both its ends, and returns what [`Links::get`] would have.
    pub fn forget(&mut self, end: End, side: usize) -> Option<Option<End>> {
        let old = self.0.remove(&(end, side as u8));
        if let Some(Some(other)) = old {
            self.0.remove(&(other, opposite(side) as u8));
        }
        old
    }
}
