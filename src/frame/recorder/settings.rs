//! The verbs that change a state.
//!
//! Settings that a job, a push or another target refers to are *frozen*. Changes go to a *draft*, which
//! lies after them in the recording's tables. When the draft is needed, it is frozen in turn, unless
//! earlier settings are alike: a host that sets each object's material repeats a few thousands of
//! times. Then the state takes those, and the draft stays for the next change, so that nothing is copied.

use std::hash::Hasher;

use rustc_hash::FxHasher;

use super::{Recorder, reserve};
use crate::{
    error::Result,
    frame::recording::*,
    handle::{Handle, Kind},
    os::cache::prefetch_ahead,
};

const RECENT: usize = 1024;

#[derive(Clone, Copy)]
pub enum StateMatrix {
    View,
    Projection,
    Matrix,
}

pub(super) struct Draft {
    /// How many settings, bindings and uniform words are frozen.
    settings: usize,
    bindings: usize,
    words: usize,
    /// The frozen settings that it is a copy of.
    twin: Option<u32>,
    /// Indices of settings, by a hash. Each is only a guess, so they are never cleared.
    recent: [u32; RECENT],
}

impl Default for Draft {
    fn default() -> Self {
        Self { settings: 0, bindings: 0, words: 0, twin: None, recent: [0; RECENT] }
    }
}

impl Recorder {
    pub(super) fn freeze(&mut self) {
        let Self { draft, recording, .. } = self;
        (draft.settings, draft.bindings, draft.words, draft.twin) = (
            recording.settings.len(),
            recording.bindings.len(),
            recording.uniform_words.len(),
            None,
        );
    }

    /// Leaves the current state with frozen settings.
    #[inline(always)]
    pub(super) fn settle(&mut self) {
        if self.state.settings as usize >= self.draft.settings {
            self.settle_draft();
        }
    }

    fn settle_draft(&mut self) {
        let (recording, mut hasher) = (&mut self.recording, FxHasher::default());
        let settings = recording.settings(self.state);
        hasher.write_u64(settings.options.shader.0);
        for (_, value) in recording.bindings(settings) {
            match value {
                Value::Uniform(_, words) => words.iter().for_each(|&word| hasher.write_u32(word)),
                Value::Texture(used) => hasher.write_u64(used.texture.0),
            }
        }
        let guess = &mut self.draft.recent[hasher.finish() as usize % RECENT];
        let earlier = State { settings: *guess, ..self.state };
        if (*guess as usize) < self.draft.settings && recording.alike(earlier, self.state) {
            recording.settings[self.state.settings as usize].like =
                recording.settings(earlier).like;
            (self.state.settings, self.draft.twin) = (*guess, Some(*guess));
        } else {
            *guess = self.state.settings;
            self.freeze();
        }
    }

    /// Gives the current state the draft, with the settings that it had.
    #[inline(always)]
    fn draft(&mut self) -> Result<&mut Settings> {
        let (current, draft) = (self.state.settings, self.draft.settings);
        if (current as usize) < draft {
            self.current_target()?;
            self.close_run();
            if self.draft.twin.take() != Some(current) {
                self.copy_to_draft()?;
            }
            self.state.settings = draft as u32;
        }
        Ok(&mut self.recording.settings[draft])
    }

    fn copy_to_draft(&mut self) -> Result<()> {
        let Recording { settings, bindings, uniform_words, .. } = &mut self.recording;
        settings.truncate(self.draft.settings);
        bindings.truncate(self.draft.bindings);
        uniform_words.truncate(self.draft.words);
        reserve(settings, 1, "states")?;
        prefetch_ahead(settings.as_ptr_range().end);
        settings.extend_from_within(self.state.settings as usize..=self.state.settings as usize);
        Ok(())
    }

    /// The draft, for a change of its options or its camera.
    fn unlike_draft(&mut self) -> Result<&mut Settings> {
        let index = self.draft.settings as u32;
        let draft = self.draft()?;
        draft.like = index;
        Ok(draft)
    }

    pub fn options(&self) -> Result<Options> {
        self.current_target()?;
        Ok(self.recording.settings(self.state).options)
    }

    pub fn change(&mut self, change: impl FnOnce(&mut Options)) -> Result<()> {
        let old = self.options()?;
        let mut options = old;
        change(&mut options);
        if options != old {
            self.unlike_draft()?.options = options;
        }
        Ok(())
    }

    pub fn matrix(&self, which: StateMatrix) -> MatrixBits {
        let settings = self.recording.settings(self.state);
        self.recording.matrices[match which {
            StateMatrix::View => settings.view,
            StateMatrix::Projection => settings.projection,
            StateMatrix::Matrix => self.state.matrix,
        } as usize]
    }

    #[inline(always)]
    pub fn set_matrix(&mut self, which: StateMatrix, matrix: &MatrixBits) -> Result<()> {
        self.current_target()?;
        reserve(&mut self.recording.matrices, 1, "matrices")?;
        let index = self.recording.matrices.len() as u32;
        match which {
            StateMatrix::View => self.unlike_draft()?.view = index,
            StateMatrix::Projection => self.unlike_draft()?.projection = index,
            StateMatrix::Matrix => self.state.matrix = index,
        }
        prefetch_ahead(self.recording.matrices.as_ptr_range().end);
        self.recording.matrices.push(*matrix);
        self.close_run();
        Ok(())
    }

    pub fn is_bound(&self, name: Handle) -> bool {
        self.recording.binding(self.recording.settings(self.state), name).is_some()
    }

    /// Gives `name` a value in the current state, or with `None` takes it away.
    #[inline(always)]
    pub fn bind(&mut self, name: Handle, value: Option<Value<&[u8]>>) -> Result<()> {
        name.expect(&[Kind::Uniform])?;
        let start = self.draft.bindings;
        if self.draft()?.bindings.start as usize != start {
            self.copy_bindings()?;
        }
        let Recording { settings, bindings, uniform_words, .. } = &mut self.recording;
        let at = start + bindings[start..].iter().take_while(|binding| binding.0 < name).count();
        let old = bindings.get(at).filter(|binding| binding.0 == name).map(|binding| &binding.1);
        let is_new = old.is_none();
        let value = match value {
            Some(Value::Uniform(kind, bytes)) => {
                let words = bytes.as_chunks().0.iter().map(|word| u32::from_ne_bytes(*word));
                let range = match old {
                    Some(&Value::Uniform(_, (from, to)))
                        if from as usize >= self.draft.words
                            && (to - from) as usize == words.len() =>
                    {
                        let place = &mut uniform_words[from as usize..to as usize];
                        place.iter_mut().zip(words).for_each(|(to, word)| *to = word);
                        (from, to)
                    }
                    _ => {
                        reserve(uniform_words, words.len(), "uniform values")?;
                        let from = uniform_words.len() as u32;
                        uniform_words.extend(words);
                        (from, uniform_words.len() as u32)
                    }
                };
                Some(Value::Uniform(kind, range))
            }
            Some(Value::Texture(texture)) => Some(Value::Texture(texture)),
            None => None,
        };
        match value {
            Some(value) if is_new => {
                reserve(bindings, 1, "uniforms and textures")?;
                bindings.insert(at, (name, value));
            }
            Some(value) => bindings[at].1 = value,
            None if is_new => {}
            None => _ = bindings.remove(at),
        }
        settings[self.draft.settings].bindings.end = bindings.len() as u32;
        Ok(())
    }

    /// Until its first binding changes, the draft shares those of what it was copied from.
    fn copy_bindings(&mut self) -> Result<()> {
        let Recording { settings, bindings, .. } = &mut self.recording;
        let shared = &mut settings[self.draft.settings].bindings;
        reserve(bindings, shared.len(), "uniforms and textures")?;
        prefetch_ahead(bindings.as_ptr_range().end);
        bindings.extend_from_within(shared.start as usize..shared.end as usize);
        *shared = self.draft.bindings as u32..bindings.len() as u32;
        Ok(())
    }
}
