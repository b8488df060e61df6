//! What few draws have: a blend constant, a query, buffers, or a timer of their own.
//!
//! A backend draws a pass in *stretches*, within which none of that changes. So its loop over the draws, which
//! is the hot one, need not look at any of it.

use std::{borrow::Cow, ops::Range};

use super::{Draw, Pass, Plan};
use crate::{error::Result, fallible::try_push, handle::Handle, resources::BufferId};

/// A target's label, padded with zeros.
pub type Label = [u8; 64];

pub fn label_text(label: &Label) -> Cow<'_, str> {
    String::from_utf8_lossy(label.split(|&byte| byte == 0).next().unwrap_or_default())
}

#[derive(Clone, Debug, PartialEq)]
pub struct DrawExtra {
    /// For custom blending, the bits of four floats.
    pub blend_constant: Option<[u32; 4]>,
    /// The query that counts the draws' samples, or null.
    pub query: Handle,
    /// A range of the plan's `storage`.
    pub storage: Range<usize>,
    /// A buffer, and for how many draws it has arguments, each as large as a [`super::Command`]. They take the
    /// place of the draw's own ranges, and stay within its buffers.
    pub arguments: Option<(BufferId, u32)>,
}

impl DrawExtra {
    pub const NONE: Self =
        Self { blend_constant: None, query: Handle::NULL, storage: 0..0, arguments: None };
}

pub struct Stretch<'a> {
    pub draws: &'a [Draw],
    pub extra: &'a DrawExtra,
    /// Set if it starts a target of a plan that is timed.
    pub label: Option<&'a Label>,
    /// Set if its samples are to be counted: an index into the plan's `queries`.
    pub query: Option<usize>,
}

impl Plan {
    /// Gives the number for [`Draw::extra`].
    pub(super) fn add_extra(&mut self, extra: DrawExtra) -> Result<u32> {
        if extra == DrawExtra::NONE {
            return Ok(0);
        }
        if self.extras.last() != Some(&extra) {
            try_push(&mut self.extras, extra)?;
        }
        Ok(self.extras.len() as u32)
    }

    pub fn extra_of(&self, draw: &Draw) -> &DrawExtra {
        (draw.extra as usize).checked_sub(1).map_or(&DrawExtra::NONE, |at| &self.extras[at])
    }

    pub fn stretches(&self, pass: &Pass) -> impl Iterator<Item = Stretch<'_>> {
        let Range { mut start, end } = pass.draws;
        let labels = if self.is_timed { &self.labels[..] } else { &[] };
        std::iter::from_fn(move || {
            let (earlier, later) = labels.split_at(labels.partition_point(|each| each.0 <= start));
            let mut draws = &self.draws[start..later.first().map_or(end, |next| next.0.min(end))];
            let first = draws.first()?;
            if !self.extras.is_empty() {
                draws = &draws[..draws.iter().take_while(|draw| draw.extra == first.extra).count()];
            }
            let label = earlier.last().filter(|last| last.0 == start).map(|last| &last.1);
            let extra = self.extra_of(first);
            start += draws.len();
            Some(Stretch {
                draws,
                extra,
                label,
                query: self.queries.binary_search(&extra.query).ok(),
            })
        })
    }
}
