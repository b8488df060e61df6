//! Finds the objects of one store that may meet a sweep.
//!
//! A short plan has one box. So does a long one at first, which makes planning cheap. But the boxes of
//! plans that cross the world overlap nearly every query. When a query has looked at many such boxes in
//! vain, their plans are split into *pieces*: small boxes, each for one period of time. A piece that is
//! still large is split again in the same way. So only the plans that get in a query's way take more memory.

use glam::Vec3A;
use rustc_hash::FxHashMap;

use super::{
    Plan, Sweep, Time, Waypoint,
    bounds::{Bounds, Period},
    index::Index,
    memory::{self, Slots},
    plan::bounds_of,
};
use crate::error::Result;

/// A query may look at this many large boxes in vain before any is split, so that a small scene never
/// pays for pieces.
const TOLERATED_MISSES: usize = 12;
/// One split halves a piece's time up to this often, and once more for a whole plan of several legs.
const SPLIT_DEPTH: u8 = 6;
/// A piece counts for a short time only, so it is split only if queries keep coming back to it.
const MISSES_TO_SPLIT: u8 = 4;
/// A plan with this many pieces is split no further. Once one of them has cost as much as splitting anew
/// would, the plan starts again from one box, and so gets its pieces where the queries are by then.
const MAX_PIECES: u32 = 320;
const MISSES_TO_RESTART: u8 = 128;
/// A long sweep is searched for in up to `MAX_SEGMENTS` segments, but in no more than one for every
/// `OBJECTS_PER_SEGMENT` objects of the store.
const MAX_SEGMENTS: usize = 256;
const OBJECTS_PER_SEGMENT: usize = 16;

/// Stands for no piece.
const NONE: u32 = u32::MAX;

#[derive(Clone, Default)]
struct Piece {
    period: Period,
    /// The slot of the piece's object.
    slot: u32,
    /// Another piece of the same plan.
    next: u32,
    /// The longest side of the piece's box, or 0 if the piece cannot be split.
    size: f32,
    misses: u8,
}

/// The pieces of one plan. A piece that was split stays in the chain, but has no box.
#[derive(Clone, Copy)]
struct Chain {
    /// The piece for all of the plan, which the others follow.
    whole: u32,
    count: u32,
}

/// An object that may meet a sweep.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub slot: u32,
    /// The piece that matched, if smaller pieces might not have; otherwise `NONE`.
    piece: u32,
}

impl Candidate {
    pub fn is_coarse(&self) -> bool {
        self.piece != NONE
    }
}

#[derive(Clone)]
pub struct Space {
    pub cell_size: f32,
    /// The boxes of short plans, by slot.
    short: Index,
    /// The boxes of long plans, by piece.
    long: Index,
    pieces: Slots<Piece>,
    /// The pieces of each long plan, by slot.
    chains: FxHashMap<u32, Chain>,
}

impl Space {
    pub fn new(cell_size: f32) -> Self {
        Self {
            cell_size,
            short: Index::new(cell_size),
            long: Index::new(cell_size),
            pieces: Slots::default(),
            chains: FxHashMap::default(),
        }
    }

    pub fn piece_count(&self) -> usize {
        self.pieces.len()
    }

    /// The length of the path in a box, in cells, or in radii if those are larger.
    #[inline(always)]
    fn length(&self, bounds: &Bounds, radius: f32) -> f64 {
        (f64::from(bounds.size()) - 2.0 * f64::from(radius)) / f64::from(self.cell_size.max(radius))
    }

    #[inline(always)]
    fn is_long(&self, bounds: &Bounds, radius: f32) -> bool {
        let limit = 2.0 * (radius + if radius > self.cell_size { radius } else { self.cell_size });
        (bounds.max - bounds.min).cmpgt(Vec3A::splat(limit)).any()
    }

    /// Gives a slot one box for all of its plan. After an error the slot keeps its old boxes.
    #[inline(always)]
    pub fn set(&mut self, slot: usize, plan: &[Waypoint], radius: f32) -> Result<()> {
        match bounds_of(plan, radius) {
            None => self.remove(slot),
            Some(bounds) if self.is_long(&bounds, radius) => {
                self.set_long(slot as u32, &bounds)?;
                self.short.remove(slot);
            }
            Some(bounds) => {
                self.short.set(slot, &bounds, Period::ALWAYS)?;
                self.remove_long(slot as u32);
            }
        }
        Ok(())
    }

    pub fn remove(&mut self, slot: usize) {
        self.short.remove(slot);
        self.remove_long(slot as u32);
    }

    fn set_long(&mut self, slot: u32, bounds: &Bounds) -> Result<()> {
        let size = bounds.size();
        let piece = Piece { period: Period::ALWAYS, slot, next: NONE, size, misses: 0 };
        if let Some(chain) = self.chains.get_mut(&slot) {
            self.long.set(chain.whole as usize, bounds, Period::ALWAYS)?;
            chain.count = 1;
            let old = std::mem::replace(&mut self.pieces[chain.whole as usize], piece);
            self.free_pieces(old.next, NONE);
        } else {
            memory::reserve_key(&mut self.chains)?;
            let whole = self.add_piece(piece, bounds)?;
            self.chains.insert(slot, Chain { whole, count: 1 });
        }
        Ok(())
    }

    #[inline(always)]
    fn remove_long(&mut self, slot: u32) {
        if !self.chains.is_empty()
            && let Some(chain) = self.chains.remove(&slot)
        {
            self.free_pieces(chain.whole, NONE);
        }
    }

    fn add_piece(&mut self, piece: Piece, bounds: &Bounds) -> Result<u32> {
        self.pieces.reserve(1)?;
        self.long.set(self.pieces.next_slot(), bounds, piece.period)?;
        Ok(self.pieces.insert(piece) as u32)
    }

    /// Frees the pieces of a chain from `piece` on, up to but not including `end`.
    fn free_pieces(&mut self, mut piece: u32, end: u32) {
        while piece != end {
            self.long.remove(piece as usize);
            piece = self.pieces.remove(piece as usize).next;
        }
    }

    /// As [`Index::prefetch_place`].
    #[inline(always)]
    pub fn prefetch_place(&self, slot: usize) {
        self.short.prefetch_place(slot);
    }

    /// As [`Index::prefetch_cell`].
    #[inline(always)]
    pub fn prefetch_cell(&self, slot: usize) {
        self.short.prefetch_cell(slot);
    }

    /// Whether a search for this box is no more than [`Space::search_short`].
    #[inline(always)]
    pub fn is_all_short(&self, bounds: &Bounds, radius: f32) -> bool {
        self.chains.is_empty() && !self.is_long(bounds, radius)
    }

    /// Visits the slot of each short plan that may meet the box, once.
    #[inline(always)]
    pub fn search_short(
        &self,
        bounds: &Bounds,
        visit: impl FnMut(u32) -> Result<()>,
    ) -> Result<()> {
        // Short plans count for all of time, so any time finds them.
        self.short.near(bounds, [0; 2], visit)
    }

    /// Replaces `found` with all the objects that meet the sweep and some that do not, in the order of
    /// their slots. One may be there several times. The store has `objects` in all.
    pub fn search(&self, sweep: &Sweep, objects: usize, found: &mut Vec<Candidate>) -> Result<()> {
        found.clear();
        let bounds = sweep.bounds();
        let segments = if self.is_long(&bounds, sweep.radius) {
            let wanted = (self.length(&bounds, sweep.radius) / 2.0).ceil() as usize;
            wanted.min(objects / OBJECTS_PER_SEGMENT).clamp(1, MAX_SEGMENTS)
        } else {
            1
        };
        let mut unique = 0;
        for segment in 0..segments {
            let (bounds, times) = if segments == 1 {
                (bounds, [sweep.from_time, sweep.to_time])
            } else {
                sweep.segment(segment, segments)
            };
            let mut add = |candidate| memory::push(found, candidate);
            self.search_short(&bounds, |slot| add(Candidate { slot, piece: NONE }))?;
            self.long.near(&bounds, times, |piece| {
                let Piece { slot, size, .. } = self.pieces[piece as usize];
                let is_coarse = size > bounds.size();
                add(Candidate { slot, piece: if is_coarse { piece } else { NONE } })
            })?;
            // Each segment finds the large boxes again, and those duplicates must not pile up.
            if found.len() > 2 * unique || segment + 1 == segments {
                found.sort_unstable();
                found.dedup();
                unique = found.len();
            }
        }
        Ok(())
    }

    /// Takes note of the coarse candidates that a query at `time` has looked at in vain. `object` gives a
    /// slot's plan and radius.
    #[inline]
    pub fn refine<'a>(
        &mut self,
        missed: &[Candidate],
        time: Time,
        object: impl Fn(u32) -> (&'a Plan, f32),
    ) {
        if missed.len() <= TOLERATED_MISSES {
            return;
        }
        for candidate in missed {
            // A restart may have freed this piece since, or given its number to another plan.
            let Piece { slot, size, .. } = self.pieces[candidate.piece as usize];
            if size > 0.0 && slot == candidate.slot {
                let (plan, radius) = object(slot);
                // Without the memory for pieces, queries are only slower.
                if self.note_miss(candidate.piece, time, plan, radius).is_err() {
                    return;
                }
            }
        }
    }

    fn note_miss(&mut self, index: u32, time: Time, plan: &Plan, radius: f32) -> Result<()> {
        let piece = &mut self.pieces[index as usize];
        piece.misses = piece.misses.saturating_add(1);
        let Piece { slot, misses, .. } = *piece;
        let chain = self.chains[&slot];
        if index == chain.whole || (misses >= MISSES_TO_SPLIT && chain.count < MAX_PIECES) {
            self.split(index, chain, time, plan, radius)
        } else if misses >= MISSES_TO_RESTART {
            self.set(slot as usize, plan.waypoints(), radius)
        } else {
            Ok(())
        }
    }

    fn split(
        &mut self,
        index: u32,
        old: Chain,
        time: Time,
        plan: &Plan,
        radius: f32,
    ) -> Result<()> {
        let Piece { slot, period, .. } = self.pieces[index as usize];
        let old_first = self.pieces[old.whole as usize].next;
        let focus = (index == old.whole).then_some(time);
        let mut cut = Cut { plan, radius, slot, focus, first: old_first, count: old.count };
        let added = if index == old.whole {
            self.cut_plan(&mut cut)
        } else {
            self.cut_halves(&mut cut, period, period.bits.saturating_sub(SPLIT_DEPTH))
        };
        if added.is_err() {
            self.free_pieces(cut.first, old_first);
            return added;
        }
        self.pieces[old.whole as usize].next = cut.first;
        self.pieces[index as usize].size = 0.0;
        self.long.remove(index as usize);
        self.chains.entry(slot).and_modify(|chain| chain.count = cut.count);
        Ok(())
    }

    /// Adds pieces for all of time.
    fn cut_plan(&mut self, cut: &mut Cut<'_>) -> Result<()> {
        let waypoints = cut.plan.waypoints();
        let start = waypoints[0].time;
        let end = waypoints[waypoints.len() - 1].time;
        // The object stands still before its plan, and after it.
        for time in [start, end] {
            let bounds = cut.plan.bounds_between([time; 2], cut.radius);
            self.link_piece(cut, Period::ALWAYS, &bounds, 0.0)?;
        }
        let bits = ((end - start) as u64).next_power_of_two().ilog2() as u8;
        let depth = SPLIT_DEPTH + u8::from(waypoints.len() > 2);
        for number in Period::at(start, bits).number..=Period::at(end, bits).number {
            self.cut(cut, Period { bits, number }, bits.saturating_sub(depth))?;
        }
        Ok(())
    }

    /// Adds pieces for a period, which is halved while its box is over a cell wide, down to `least_bits`.
    fn cut(&mut self, cut: &mut Cut<'_>, period: Period, least_bits: u8) -> Result<()> {
        let bounds = cut.plan.bounds_between(period.times(), cut.radius);
        if period.bits > least_bits && self.length(&bounds, cut.radius) > 1.0 {
            return self.cut_halves(cut, period, least_bits);
        }
        let can_be_split = period.bits > 0 && self.is_long(&bounds, cut.radius);
        let has_focus = |time: &mut Time| Period::at(*time, period.bits) == period;
        if can_be_split && cut.focus.take_if(has_focus).is_some() {
            return self.cut(cut, period, period.bits.saturating_sub(SPLIT_DEPTH));
        }
        self.link_piece(cut, period, &bounds, if can_be_split { bounds.size() } else { 0.0 })
    }

    fn cut_halves(&mut self, cut: &mut Cut<'_>, period: Period, least_bits: u8) -> Result<()> {
        period.halves().into_iter().try_for_each(|half| self.cut(cut, half, least_bits))
    }

    fn link_piece(
        &mut self,
        cut: &mut Cut<'_>,
        period: Period,
        bounds: &Bounds,
        size: f32,
    ) -> Result<()> {
        let piece = Piece { period, slot: cut.slot, next: cut.first, size, misses: 0 };
        cut.first = self.add_piece(piece, bounds)?;
        cut.count += 1;
        Ok(())
    }
}

/// A split that is under way. Its pieces join the plan's chain only once they are all there.
struct Cut<'a> {
    plan: &'a Plan,
    radius: f32,
    slot: u32,
    /// The query's time. The next queries are likely to be near it, so the piece there is split at once.
    focus: Option<Time>,
    /// The newest piece, from which the links lead on to the old ones.
    first: u32,
    count: u32,
}
