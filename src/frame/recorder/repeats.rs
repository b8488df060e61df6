//! A host that sets each object's material repeats a few settings thousands of times. The recorder
//! keeps each once, so that the check and the planner tell them apart by their index.

use std::hash::Hasher;

use rustc_hash::FxHasher;

use super::Recorder;
use crate::frame::{State, Value};

/// Indices of settings, by a hash. Each is only a guess, so the table is never cleared.
pub(super) struct Recent([u32; 1024]);

impl Default for Recent {
    fn default() -> Self {
        Self([0; _])
    }
}

impl Recorder {
    /// Gives up the current settings, which are not frozen, if earlier ones are alike.
    pub(super) fn reuse_settings(&mut self) {
        let (recording, mut hasher) = (&mut self.recording, FxHasher::default());
        let settings = recording.settings(self.state);
        hasher.write_u64(settings.options.shader.0);
        for (_, value) in recording.bindings(settings) {
            match value {
                Value::Uniform(_, words) => hasher.write(bytemuck::cast_slice(words)),
                Value::Texture(used) => hasher.write_u64(used.texture.0),
            }
        }
        let guess = &mut self.recent.0[hasher.finish() as usize % 1024];
        let earlier = State { settings: *guess, ..self.state };
        if (*guess as usize) < self.frozen_settings && recording.alike(earlier, self.state) {
            recording.settings.truncate(self.frozen_settings);
            recording.bindings.truncate(self.frozen_bindings);
            recording.uniform_words.truncate(self.frozen_words);
            self.state = earlier;
        } else {
            *guess = self.state.settings;
        }
    }
}
