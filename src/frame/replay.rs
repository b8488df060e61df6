//! Which targets must run for a frame to be drawn a second time.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Frame;
use crate::{abi, error::Result, handle::Handle};

impl Frame {
    /// The textures whose targets run again beside those on surfaces. Most textures still hold what the
    /// frame sampled. These do not, since the frame drew into them again afterwards.
    pub fn overwritten_textures(&self) -> Result<FxHashSet<Handle>> {
        let mut last_writes = FxHashMap::default();
        let mut is_any_rewritten = false;
        for (at, target) in self.targets().enumerate() {
            if target.surface.is_null() && !target.has(abi::TARGET_WARM_UP) {
                last_writes.try_reserve(5)?;
                for texture in target.pictures() {
                    is_any_rewritten |= last_writes.insert(texture, at).is_some();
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
