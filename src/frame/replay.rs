//! Which targets must run for a frame to be drawn a second time.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Frame;
use crate::{abi, error::Result, handle::Handle, resources::Blend};

impl Frame {
    /// Whether a job blends in the target that runs in this place.
    fn blends(&self, place: usize) -> bool {
        let (recording, index) = self.order[place];
        let recording = &self.recordings[recording];
        let mut runs = recording.runs_of(&recording.targets[index]);
        runs.any(|run| recording.settings(run.state).options.raster.blend != Blend::Off)
    }

    /// The textures whose targets run again beside those on surfaces. Most textures still hold what the
    /// frame sampled. These do not, since the frame drew into them again afterwards.
    pub fn overwritten_textures(&self) -> Result<FxHashSet<Handle>> {
        let mut last_writes = FxHashMap::default();
        let mut is_any_rewritten = false;
        // These build on what earlier frames left, so drawing them again would change them for good.
        let mut accumulated = FxHashSet::default();
        for (at, target) in self.targets().enumerate() {
            if target.surface.is_null() && !target.has(abi::TARGET_WARM_UP) {
                last_writes.try_reserve(5)?;
                for texture in target.pictures() {
                    let is_first = last_writes.insert(texture, at).is_none();
                    is_any_rewritten |= !is_first;
                    if is_first && !target.has(abi::TARGET_CLEAR_COLOR) && self.blends(at) {
                        accumulated.try_reserve(1)?;
                        accumulated.insert(texture);
                    }
                }
            }
        }
        let mut overwritten = FxHashSet::default();
        // A target that runs again may itself sample such a texture, so it goes round until none is new.
        while is_any_rewritten {
            let known = overwritten.len();
            for (at, &(recording, index)) in self.order.iter().enumerate().rev() {
                let recording = &self.recordings[recording];
                let target = &recording.targets[index];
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
