//! Which targets must run for a frame to be drawn a second time.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Frame, Run};
use crate::{abi, error::Result, handle::Handle, resources::Blend};

impl Frame {
    /// The textures whose targets must run again, beside the targets on surfaces. Most textures still hold
    /// what the frame sampled. These do not, since the frame drew into them again afterwards.
    pub fn overwritten_textures(&self) -> Result<FxHashSet<Handle>> {
        let mut last_writes = FxHashMap::default();
        let mut is_any_rewritten = false;
        // Textures that blend onto what earlier frames left. Drawing them again would change them for good.
        let mut accumulated = FxHashSet::default();
        for (at, (recording, target)) in self.recorded_targets().enumerate() {
            let blends =
                |run: &Run| recording.settings(run.state).options.raster.blend != Blend::Off;
            if target.surface.is_null() && !target.has(abi::TARGET_WARM_UP) {
                last_writes.try_reserve(5)?;
                for texture in target.pictures() {
                    let is_first = last_writes.insert(texture, at).is_none();
                    is_any_rewritten |= !is_first;
                    if is_first
                        && !target.has(abi::TARGET_CLEAR_COLOR)
                        && recording.runs_of(target).any(blends)
                    {
                        accumulated.try_reserve(1)?;
                        accumulated.insert(texture);
                    }
                }
            }
        }
        let mut overwritten = FxHashSet::default();
        // A target that runs again may itself sample such a texture, so repeat until none is new.
        while is_any_rewritten {
            let known = overwritten.len();
            for (at, (recording, target)) in self.recorded_targets().enumerate().rev() {
                if target.surface.is_null()
                    && !target.pictures().any(|each| overwritten.contains(&each))
                {
                    continue;
                }
                for used in recording.sampled_by(recording.runs_of(target))? {
                    if !used.previous_frame
                        && !accumulated.contains(&used.texture)
                        && last_writes.get(&used.texture).is_some_and(|&last| last > at)
                    {
                        overwritten.try_reserve(1)?;
                        overwritten.insert(used.texture);
                    }
                }
            }
            is_any_rewritten = overwritten.len() > known;
        }
        Ok(overwritten)
    }
}
