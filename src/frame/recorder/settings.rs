//! The recording calls that change a state.
//!
//! A state's *settings* are its options, its camera and the names that it binds. Its *row* has those names' values.
//!
//! Settings and rows that a job, a push or another target refers to are *frozen*. Changes go to a *draft*,
//! which lies after them in the recording's tables. When the draft is needed, it is frozen in turn. But if
//! earlier settings are the same, the state takes those: a host sets the same few again and again.

use std::{hash::Hasher, mem::MaybeUninit};

use rustc_hash::FxHasher;

use super::{Recorder, reserve};
use crate::{
    error::Result,
    frame::{
        binding_tree::MAX_PATH,
        bindings::{Binding, BindingKind, MAX_LISTED, short_bits},
        recording::*,
        state::*,
    },
    handle::{Handle, Kind},
    os::prefetch::prefetch_ahead,
};

const RECENT: usize = 1024;
const SHORTCUTS: usize = 32;
/// The longest row that the fast path copies.
const SHORT_ROW: usize = 8;

#[derive(Clone, Copy)]
pub enum StateMatrix {
    View,
    Projection,
    Matrix,
}

/// Caches where a name's value is in the rows of certain frozen settings, so that setting it again takes no search.
#[derive(Clone, Copy)]
struct Shortcut {
    name: Handle,
    /// The index of the settings in the low 32 bits, and [`BindingKind::short_code`] in the high ones.
    key: u64,
    place: u32,
    row_length: u32,
}

impl Shortcut {
    const NONE: Self = Self { name: Handle::NULL, key: u64::MAX, place: 0, row_length: 0 };

    #[inline(always)]
    fn key(settings: u32, kind: BindingKind) -> u64 {
        u64::from(kind.short_code()) << 32 | u64::from(settings)
    }
}

pub(super) struct Draft {
    /// How much of each of these tables is frozen.
    settings: usize,
    bindings: usize,
    nodes: usize,
    rows: usize,
    /// A cache of hashes of settings, with their indices. A hit is checked before use, so it is never
    /// cleared.
    recent: Box<[(u32, u32); RECENT]>,
    /// By the index of the name.
    shortcuts: Box<[Shortcut; SHORTCUTS]>,
}

impl Default for Draft {
    fn default() -> Self {
        Self {
            settings: 0,
            bindings: 0,
            nodes: 0,
            rows: 0,
            recent: Box::new([(0, 0); RECENT]),
            shortcuts: Box::new([Shortcut::NONE; SHORTCUTS]),
        }
    }
}

impl Recorder {
    /// Clears the caches and freezes all that the recording holds. Call it whenever the recording is replaced.
    pub(super) fn adopt_recording(&mut self) {
        self.draft.shortcuts.fill(Shortcut::NONE);
        self.derived.clear();
        self.freeze();
    }

    fn freeze(&mut self) {
        let Self { draft, recording, .. } = self;
        draft.settings = recording.settings.len();
        draft.bindings = recording.bindings.len();
        draft.nodes = recording.nodes.len();
        draft.rows = recording.rows.len();
    }

    /// Freezes the current state's settings and row, so that jobs can refer to them.
    #[inline(always)]
    pub(super) fn commit_draft(&mut self) {
        self.freeze_row();
        if self.has_draft_settings() {
            self.commit_settings();
        }
    }

    #[inline(always)]
    pub(super) fn freeze_row(&mut self) {
        if self.has_draft_row() {
            self.draft.rows = self.recording.rows.len();
        }
    }

    #[inline(always)]
    pub(super) fn is_frozen(&self) -> bool {
        !self.has_draft_settings() && !self.has_draft_row()
    }

    #[inline(always)]
    pub(super) fn has_draft_settings(&self) -> bool {
        self.state.settings as usize >= self.draft.settings
    }

    #[inline(always)]
    fn has_draft_row(&self) -> bool {
        self.state.row as usize >= self.draft.rows
    }

    fn commit_settings(&mut self) {
        let recording = &self.recording;
        let settings = recording.settings(self.state);
        // Hashes only what materials mostly differ in. Settings that collide are merged later, more slowly.
        let Options { shader, raster, .. } = settings.options;
        let mut hasher = FxHasher::default();
        hasher.write_u64(shader.0 ^ (raster.blend as u64) << 32 ^ (raster.cull as u64) << 40);
        for binding in recording.listed(settings) {
            hasher.write_u64(binding.name.0);
        }
        hasher.write_u64(recording.hash_of(settings.more_bindings));
        let hash = hasher.finish() as u32;
        let (known, earlier) = &mut self.draft.recent[hash as usize % RECENT];
        if *known == hash
            && (*earlier as usize) < self.draft.settings
            && recording.same_settings(&recording.settings[*earlier as usize], settings)
        {
            self.state.settings = *earlier;
        } else {
            *known = hash;
            *earlier = self.state.settings;
            self.freeze();
        }
    }

    /// Switches the current state to draft settings, which start as a copy of its own.
    fn draft(&mut self) -> Result<&mut Settings> {
        if !self.has_draft_settings() {
            self.current_target()?;
            self.close_run();
            let Recording { settings, bindings, nodes, .. } = &mut self.recording;
            nodes.truncate(self.draft.nodes);
            settings.truncate(self.draft.settings);
            bindings.truncate(self.draft.bindings);
            reserve(settings, 1, "states")?;
            prefetch_ahead(settings.as_ptr_range().end);
            settings.push(settings[self.state.settings as usize].clone());
            self.state.settings = self.draft.settings as u32;
        }
        Ok(&mut self.recording.settings[self.draft.settings])
    }

    /// Switches the current state from its frozen row of this length to a copy. There must be room for that.
    fn copy_row(&mut self, length: usize) {
        let start = self.state.row as usize;
        self.recording.rows.truncate(self.draft.rows);
        self.recording.rows.extend_from_within(start..start + length);
        self.state.row = self.draft.rows as u32;
        self.close_run();
    }

    /// Like [`Recorder::copy_row`], with no call of `memcpy`.
    #[inline(always)]
    fn try_copy_row(&mut self, length: usize) -> bool {
        type Half = MaybeUninit<[Vec4Bits; SHORT_ROW / 2]>;
        let rows = &mut self.recording.rows;
        let start = self.state.row as usize;
        let frozen = self.draft.rows;
        if length > SHORT_ROW || start + length > frozen || frozen + SHORT_ROW > rows.capacity() {
            return false;
        }
        // SAFETY: both places are within the capacity, and all that is frozen is initialised. What is copied from
        // beyond the row's end lands beyond the new length.
        unsafe {
            let from = rows.as_ptr().add(start).cast::<Half>();
            let to = rows.as_mut_ptr().add(frozen).cast::<Half>();
            to.write(from.read());
            if length > SHORT_ROW / 2 {
                to.add(1).write(from.add(1).read());
            }
            prefetch_ahead(to);
            prefetch_ahead(to.wrapping_add(1));
            rows.set_len(frozen + length);
        }
        self.state.row = frozen as u32;
        self.open_form = 0;
        true
    }

    /// The draft, for a change of its options or its camera. Its `like` then no longer names the settings that it
    /// was copied from.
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
        self.open_form = 0;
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
        self.recording.binding(self.state, name).is_some()
    }

    /// The usual case of [`Recorder::bind`]: a texture or a short uniform, which was set under these settings
    /// before.
    #[inline(always)]
    pub fn try_bind(&mut self, name: Handle, value: Value<&[u8]>) -> bool {
        let Some(bits) = short_bits(value) else { return false };
        let Shortcut { name: known, key, place, row_length } =
            self.draft.shortcuts[name.index() % SHORTCUTS];
        if known != name || key != Shortcut::key(self.state.settings, BindingKind::of(value)) {
            return false;
        }
        if !self.has_draft_row() {
            if self.recording.rows.get(self.state.row as usize + place as usize) == Some(&bits) {
                return true;
            }
            if !self.try_copy_row(row_length as usize) {
                return false;
            }
        }
        let slot = self.recording.rows.get_mut(self.state.row as usize + place as usize);
        slot.map(|slot| *slot = bits).is_some()
    }

    /// Gives `name` a value in the current state, or with `None` takes it away.
    pub fn bind(&mut self, name: Handle, value: Option<Value<&[u8]>>) -> Result<()> {
        name.expect(&[Kind::Uniform])?;
        self.current_target()?;
        let recording = &mut self.recording;
        let settings = recording.settings(self.state);
        let length = settings.bindings.len();
        let place = recording.place_of(settings, name);
        let kind = value.map(BindingKind::of);
        // The place, if the name is there with the same type and length.
        let kept = place.filter(|&place| Some(recording.listed(settings)[place].kind) == kind);
        let goes_in_tree = place.is_none()
            && (length == MAX_LISTED || recording.find_in(settings.more_bindings, name).is_some());
        if let (Some(place), Some(kind)) = (kept, kind)
            && (self.state.settings as usize) < self.draft.settings
            && !kind.is_long()
        {
            let key = Shortcut::key(self.state.settings, kind);
            self.draft.shortcuts[name.index() % SHORTCUTS] =
                Shortcut { name, key, place: place as u32, row_length: length as u32 };
        }
        if recording.binding(self.state, name).map(Value::as_bytes) == value {
            return Ok(());
        }
        if let Some(Value::Uniform(_, bytes)) = value {
            reserve(&mut recording.uniform_words, bytes.len() / 4, "uniform values")?;
        }
        reserve(&mut recording.rows, length + 1, "uniforms and textures")?;
        let stored = kind.zip(value.map(|value| recording.store(value)));
        if let (Some(place), Some((_, bits))) = (kept, stored) {
            if !self.has_draft_row() {
                self.copy_row(length);
            }
            self.recording.rows[self.state.row as usize + place] = bits;
        } else if goes_in_tree {
            let tree = self.draft()?.more_bindings;
            reserve(&mut self.recording.nodes, MAX_PATH, "uniforms and textures")?;
            self.draft()?.more_bindings = self.recording.set_in(tree, name, stored);
        } else {
            self.change_list(name, stored)?;
        }
        Ok(())
    }

    /// Adds a name to the state's list, gives it another type, or takes it away. The rows have room.
    fn change_list(&mut self, name: Handle, stored: Option<(BindingKind, Vec4Bits)>) -> Result<()> {
        let old = self.draft()?.bindings.clone();
        reserve(&mut self.recording.bindings, old.len() + 1, "uniforms and textures")?;
        if !self.has_draft_row() {
            self.copy_row(old.len());
        }
        let Recording { settings, bindings, rows, .. } = &mut self.recording;
        let first = self.draft.bindings;
        let row = self.draft.rows;
        // Until now, the draft may have shared the list of the settings that it was copied from.
        if old.start as usize != first {
            bindings.extend_from_within(old.start as usize..old.end as usize);
        }
        let place = bindings[first..].partition_point(|binding| binding.name < name);
        if bindings.get(first + place).is_some_and(|binding| binding.name == name) {
            bindings.remove(first + place);
            rows.remove(row + place);
        }
        if let Some((kind, bits)) = stored {
            bindings.insert(first + place, Binding { name, kind });
            rows.insert(row + place, bits);
        }
        settings[self.draft.settings].set_list(first, &bindings[first..]);
        if bindings.len() == first {
            self.state.row = 0;
        }
        Ok(())
    }
}
