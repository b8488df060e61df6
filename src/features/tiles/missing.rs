//! Finds kinds that a map's atlas has no cell for, without reading the whole map at each new style.

use super::{Map, Style, grid::Grid};
use crate::error::{Error, error};

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    /// The map has to be read to know.
    #[default]
    Unknown,
    /// Every kind has a cell, or there is no atlas.
    Complete,
    Lacks(u32),
    Warned,
}

#[derive(Default)]
pub struct MissingCells {
    state: State,
    /// A lower and an upper bound on the map's kinds other than 0, if they are known.
    bounds: Option<(u32, u32)>,
}

fn widened((mut least, mut most): (u32, u32), kinds: &[u32]) -> (u32, u32) {
    for &kind in kinds {
        least = least.min(if kind == 0 { u32::MAX } else { kind });
        most = most.max(kind);
    }
    (least, most)
}

fn chunks_of(grid: &Grid) -> impl Iterator<Item = &[u32]> {
    (0..grid.chunk_count()).map(|chunk| grid.chunk(chunk).kinds())
}

fn first_missing(map: &Map, kinds: &[u32]) -> Option<u32> {
    let atlas = map.style.atlas.as_ref()?;
    kinds.iter().copied().find(|&kind| kind != 0 && !atlas.has_cell(kind, map.layer.first_kind))
}

impl MissingCells {
    pub fn note_written(&mut self, map: &Map, kinds: &[u32]) {
        self.bounds = self.bounds.map(|bounds| widened(bounds, kinds));
        if self.state == State::Complete
            && let Some(kind) = first_missing(map, kinds)
        {
            self.state = State::Lacks(kind);
        }
    }

    /// Call this while `map` still has its old style.
    pub fn note_style(&mut self, map: &Map, style: &Style) {
        let first_kind = map.layer.first_kind;
        let keeps_cells = match (&map.style.atlas, &style.atlas) {
            (_, None) => true,
            (None, Some(_)) => false,
            (Some(old), Some(new)) => {
                let old_kinds = old.unlisted_kinds(first_kind);
                let new_kinds = new.unlisted_kinds(first_kind);
                new_kinds.contains(old_kinds.start())
                    && new_kinds.contains(old_kinds.end())
                    && old.listed_kinds().all(|kind| new.has_cell(kind, first_kind))
            }
        };
        if self.state != State::Warned && !(self.state == State::Complete && keeps_cells) {
            self.state = State::Unknown;
        }
    }

    /// Returns a warning if a kind has no cell, but only once in a map's life.
    pub fn take_warning(&mut self, map: &Map) -> Option<Error> {
        let atlas = map.style.atlas.as_ref()?;
        let (first, last) = atlas.unlisted_kinds(map.layer.first_kind).into_inner();
        if self.state == State::Unknown {
            let read_bounds = || chunks_of(&map.grid).fold((u32::MAX, 0), widened);
            let (least, most) = *self.bounds.get_or_insert_with(read_bounds);
            self.state = State::Complete;
            if (least < first || most > last)
                && let Some(kind) = chunks_of(&map.grid).find_map(|kinds| first_missing(map, kinds))
            {
                self.state = State::Lacks(kind);
            }
        }
        let State::Lacks(kind) = self.state else { return None };
        self.state = State::Warned;
        Some(error!(
            OutOfRange,
            "kind {kind} has no cell in the atlas, whose cells are for the kinds {first} to {last} \
             and those that it lists; such tiles {}",
            if map.style.is_flat { "are not drawn" } else { "show a plain colour" }
        ))
    }
}
