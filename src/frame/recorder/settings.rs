//! The recording calls that change a state.
//!
//! Settings that a job, a push or another target refers to are *frozen*. Changes go to a *draft*, which
//! lies after them in the recording's tables. When the draft is needed, it is frozen in turn, unless
//! earlier settings are alike: a host that sets each object's material sets the same few again and
//! again. Then the state takes those, and the draft stays for the next change, so that nothing is copied.

use std::hash::Hasher;

use rustc_hash::FxHasher;

use super::{Recorder, reserve};
use crate::{
    error::Result,
    frame::{
        binding_tree::{MAX_LISTED, MAX_PATH, Tree},
        recording::*,
        state::*,
    },
    handle::{Handle, Kind},
    os::prefetch::prefetch_ahead,
};

const RECENT: usize = 1024;

#[derive(Clone, Copy)]
pub enum StateMatrix {
    View,
    Projection,
    Matrix,
}

pub(super) struct Draft {
    /// How many settings, bindings, nodes and uniform words are frozen.
    settings: usize,
    bindings: usize,
    nodes: usize,
    words: usize,
    /// The frozen settings that the draft is a copy of.
    copy_of: Option<u32>,
    /// A cache of hashes of settings, with their indices. A hit is checked before use, so it is never
    /// cleared.
    recent: Box<[(u32, u32); RECENT]>,
}

impl Default for Draft {
    fn default() -> Self {
        Self {
            settings: 0,
            bindings: 0,
            nodes: 0,
            words: 0,
            copy_of: None,
            recent: Box::new([(0, 0); RECENT]),
        }
    }
}

impl Recorder {
    pub(super) fn freeze(&mut self) {
        let Self { draft, recording, .. } = self;
        draft.settings = recording.settings.len();
        draft.bindings = recording.bindings.len();
        draft.nodes = recording.nodes.len();
        draft.words = recording.uniform_words.len();
        draft.copy_of = None;
    }

    /// Leaves the current state with frozen settings.
    #[inline(always)]
    pub(super) fn commit_draft(&mut self) {
        if !self.is_settled() {
            self.settle_draft();
        }
    }

    #[inline(always)]
    pub(super) fn is_settled(&self) -> bool {
        (self.state.settings as usize) < self.draft.settings
    }

    fn settle_draft(&mut self) {
        let recording = &mut self.recording;
        let mut hasher = FxHasher::default();
        let settings = recording.settings(self.state);
        // Hashes only what materials mostly differ in. Settings that collide are merged later, more slowly.
        let Options { shader, raster, .. } = settings.options;
        hasher.write_u64(shader.0 ^ (raster.blend as u64) << 32 ^ (raster.cull as u64) << 40);
        for (_, value) in recording.stored_bindings(settings) {
            match value {
                Value::Uniform(_, words) => hasher.write_u128(bytemuck::cast(words.head)),
                Value::Texture(used) => hasher.write_u64(used.texture.0),
            }
        }
        if settings.more_bindings != Tree::EMPTY {
            hasher.write_u64(recording.hash_of(settings.more_bindings));
        }
        let hash = hasher.finish() as u32;
        let (known, settings) = &mut self.draft.recent[hash as usize % RECENT];
        let earlier = State { settings: *settings, ..self.state };
        if *known == hash
            && (*settings as usize) < self.draft.settings
            && recording.alike(earlier, self.state)
        {
            recording.settings[self.state.settings as usize].like =
                recording.settings(earlier).like;
            (self.state.settings, self.draft.copy_of) = (*settings, Some(*settings));
        } else {
            *known = hash;
            *settings = self.state.settings;
            self.freeze();
        }
    }

    /// Switches the current state to the draft, which starts with the state's settings.
    #[inline(always)]
    fn draft(&mut self) -> Result<&mut Settings> {
        let current = self.state.settings;
        let draft = self.draft.settings;
        if self.is_settled() {
            self.current_target()?;
            self.close_run();
            if self.draft.copy_of.take() != Some(current) {
                self.copy_to_draft()?;
            }
            self.state.settings = draft as u32;
        }
        Ok(&mut self.recording.settings[draft])
    }

    fn copy_to_draft(&mut self) -> Result<()> {
        let Recording { settings, bindings, nodes, uniform_words, .. } = &mut self.recording;
        nodes.truncate(self.draft.nodes);
        settings.truncate(self.draft.settings);
        bindings.truncate(self.draft.bindings);
        uniform_words.truncate(self.draft.words);
        reserve(settings, 1, "states")?;
        prefetch_ahead(settings.as_ptr_range().end);
        settings.push(settings[self.state.settings as usize].clone());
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

    /// The usual case of setting the state's own matrix. Like each `try_` method, it calls nothing and cannot
    /// fail; in any other case it changes nothing and returns false.
    #[inline(always)]
    pub fn try_set_matrix(&mut self, matrix: &MatrixBits) -> bool {
        let matrices = &mut self.recording.matrices;
        if self.target.is_none() || matrices.len() == matrices.capacity() {
            return false;
        }
        self.state.matrix = matrices.len() as u32;
        matrices.push(*matrix);
        prefetch_ahead(matrices.as_ptr_range().end);
        self.close_run();
        true
    }

    pub fn set_matrix(&mut self, which: StateMatrix, matrix: &MatrixBits) -> Result<()> {
        self.current_target()?;
        reserve(&mut self.recording.matrices, 1, "matrices")?;
        let index = self.recording.matrices.len() as u32;
        match which {
            StateMatrix::View => self.unlike_draft()?.view = index,
            StateMatrix::Projection => self.unlike_draft()?.projection = index,
            StateMatrix::Matrix => self.state.matrix = index,
        }
        self.recording.matrices.push(*matrix);
        self.close_run();
        Ok(())
    }

    pub fn is_bound(&self, name: Handle) -> bool {
        self.recording.binding(self.recording.settings(self.state), name).is_some()
    }

    /// The usual case of [`Recorder::bind`]: the draft has a texture or a vec4 of that name already.
    #[inline(always)]
    pub fn try_bind(&mut self, name: Handle, value: Value<&[u8]>) -> bool {
        if self.is_settled() && self.draft.copy_of != Some(self.state.settings) {
            return false;
        }
        // The bindings after the frozen ones are the draft's alone, and can be overwritten.
        let own = self.recording.bindings.get_mut(self.draft.bindings..).unwrap_or_default();
        let Some((_, old)) = own.iter_mut().find(|binding| binding.0 == name) else { return false };
        match (old, value) {
            (Value::Texture(old), Value::Texture(new)) => *old = new,
            (Value::Uniform(old, words), Value::Uniform(kind, bytes)) if bytes.len() == 16 => {
                (*old, words.count, words.head) = (kind, 4, bytemuck::pod_read_unaligned(bytes))
            }
            _ => return false,
        }
        self.state.settings = self.draft.settings as u32;
        self.draft.copy_of = None;
        self.close_run();
        true
    }

    /// Gives `name` a value in the current state, or with `None` takes it away.
    pub fn bind(&mut self, name: Handle, value: Option<Value<&[u8]>>) -> Result<()> {
        name.expect(&[Kind::Uniform])?;
        let tree = self.draft()?.more_bindings;
        let is_in_tree = self.recording.find_in(tree, name).is_some();
        let Recording { settings, bindings, nodes, uniform_words, .. } = &mut self.recording;
        let range = &mut settings[self.draft.settings].bindings;
        let start = self.draft.bindings;
        let is_listed = || {
            bindings[range.start as usize..range.end as usize]
                .iter()
                .any(|binding| binding.0 == name)
        };
        let goes_in_tree =
            is_in_tree || (range.len() >= MAX_LISTED && value.is_some() && !is_listed());
        if goes_in_tree {
            reserve(nodes, MAX_PATH, "uniforms and textures")?;
        } else {
            reserve(bindings, range.len() + 1, "uniforms and textures")?;
        }
        let value = match value {
            Some(Value::Uniform(kind, bytes)) => {
                reserve(uniform_words, bytes.len() / 4, "uniform values")?;
                Some(Value::Uniform(kind, Words::new(bytes, uniform_words)))
            }
            Some(Value::Texture(texture)) => Some(Value::Texture(texture)),
            None => None,
        };
        if goes_in_tree {
            self.recording.settings[self.draft.settings].more_bindings =
                self.recording.set_in(tree, name, value);
            return Ok(());
        }
        // Until now, the draft may have shared the bindings of the settings that it was copied from.
        if range.start as usize != start {
            prefetch_ahead(bindings.as_ptr_range().end);
            bindings.extend_from_within(range.start as usize..range.end as usize);
        }
        match (bindings[start..].binary_search_by_key(&name, |binding| binding.0), value) {
            (Ok(at), Some(value)) => bindings[start + at].1 = value,
            (Ok(at), None) => _ = bindings.remove(start + at),
            (Err(at), Some(value)) => bindings.insert(start + at, (name, value)),
            (Err(_), None) => {}
        }
        *range = start as u32..bindings.len() as u32;
        Ok(())
    }
}
