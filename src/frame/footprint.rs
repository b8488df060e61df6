//! What the jobs of a target read and write, for deciding whether two targets may change places.

use rustc_hash::FxHashSet;

use super::{Attached, Recording, Run, State, Target, TextureUse, Value};
use crate::{
    abi::{self, Rect},
    error::Result,
    fallible::try_insert_all,
    handle::Handle,
    resources::{Level, MAX_TEXTURE_SIZE, has_pixels, intersect, union},
};

/// An area that covers any picture.
pub const EVERYWHERE: Rect = Rect { x: 0, y: 0, width: MAX_TEXTURE_SIZE, height: MAX_TEXTURE_SIZE };

/// A change to a part of one picture, or to all of a resource that is no texture.
#[derive(Clone, Copy)]
pub struct Write {
    pub resource: Handle,
    pub level: Level,
    pub area: Rect,
    /// Whether this is a depth buffer that is cleared, and serves to draw a colour. Targets that use a depth
    /// buffer only in this way can run in any order.
    pub is_scratch: bool,
}

impl Write {
    pub fn whole(resource: Handle) -> Self {
        Self { resource, level: Level::default(), area: EVERYWHERE, is_scratch: false }
    }

    pub fn overlaps(&self, area: Rect) -> bool {
        has_pixels(intersect(self.area, area))
    }
}

impl Recording {
    /// Whether a target is drawn into in its own frame.
    pub fn draws_at_once(&self, target: &Target) -> bool {
        let draws = |run: &Run| !run.is_task() && !self.is_deferred(run);
        target.has(abi::TARGET_CLEAR_ALWAYS) || self.runs_of(target).any(draws)
    }

    /// The area that these jobs can reach through their viewports and scissors.
    pub fn area_of<'a>(&self, runs: impl Iterator<Item = &'a Run>) -> Rect {
        runs.fold(Rect::default(), |area, run| {
            let options = &self.settings(run.state).options;
            let viewport =
                if options.viewport == Rect::default() { EVERYWHERE } else { options.viewport };
            let scissor = options.scissor.unwrap_or(EVERYWHERE);
            union(area, intersect(intersect(EVERYWHERE, viewport), scissor))
        })
    }

    /// What a target changes in textures and buffers, with these of its jobs.
    pub fn writes<'a>(&self, target: &Target, runs: impl Iterator<Item = &'a Run>) -> Vec<Write> {
        if target.has(abi::TARGET_WARM_UP) {
            return Vec::new();
        } else if target.has(abi::TARGET_COMPUTE) {
            return self.storage_writes(runs);
        }
        let reached = if target.scale == 1.0 { self.area_of(runs) } else { EVERYWHERE };
        let write = |Attached { texture, level }: Attached, clears: u32| Write {
            resource: texture,
            level,
            area: if target.has(clears) { EVERYWHERE } else { reached },
            is_scratch: false,
        };
        let colors = target.colors.map(|color| write(color, abi::TARGET_CLEAR_COLOR));
        let depth = Write {
            is_scratch: target.has(abi::TARGET_CLEAR_DEPTH) && !colors[0].resource.is_null(),
            ..write(target.depth, abi::TARGET_CLEAR_DEPTH | abi::TARGET_CLEAR_STENCIL)
        };
        colors.into_iter().chain([depth]).filter(|write| !write.resource.is_null()).collect()
    }

    /// Dispatches count as writing all the buffers and images of their states.
    fn storage_writes<'a>(&self, runs: impl Iterator<Item = &'a Run>) -> Vec<Write> {
        let stored: FxHashSet<_> = runs
            .flat_map(|run| self.textures(run.state))
            .filter_map(|used| Some((used.texture, used.storage?)))
            .collect();
        let write = |(resource, mip): (Handle, u8)| Write {
            level: Level { mip: mip.into(), layer: 0 },
            ..Write::whole(resource)
        };
        stored.into_iter().map(write).collect()
    }

    /// The textures, surfaces and buffers that these jobs read.
    pub fn sampled_by<'a>(
        &self,
        runs: impl Iterator<Item = &'a Run>,
    ) -> Result<FxHashSet<TextureUse>> {
        let mut sampled = FxHashSet::default();
        let mut last_state = None;
        for run in runs {
            let state = run.state.without_matrix();
            if last_state.replace(state) != Some(state) {
                try_insert_all(&mut sampled, self.textures(run.state))?;
            }
            if run.extra != 0 {
                try_insert_all(&mut sampled, self.operands(run))?;
            }
        }
        Ok(sampled)
    }

    /// Each resource that a target's jobs use. A handle may repeat, or be null.
    pub(super) fn used_by(&self, target: &Target) -> impl Iterator<Item = Handle> {
        let mut last = None;
        let is_new = move |run: &&Run| {
            let key = (run.visual, run.state.without_matrix(), run.extra);
            last.replace(key) != Some(key)
        };
        self.runs_of(target).filter(is_new).flat_map(|run| {
            let settings = self.settings(run.state);
            let visual = self.persistent_visual(run.visual).unwrap_or_default();
            let textures =
                self.textures(run.state).chain(self.operands(run)).map(|used| used.texture);
            textures.chain([visual, settings.options.shader, settings.options.details().query])
        })
    }

    fn textures(&self, state: State) -> impl Iterator<Item = TextureUse> {
        let bound = self.bindings(state).filter_map(|(_, value)| match value {
            Value::Texture(used) => Some(used),
            Value::Uniform(..) => None,
        });
        let sky = self.light(self.settings(state)).and_then(|light| light.sky_picture.non_null());
        bound.chain(sky.map(TextureUse::repeating))
    }
}
