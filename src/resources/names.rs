//! The names of uniforms and samplers. An id is its name, so it holds across shaders and variants.

use std::sync::Mutex;

use rustc_hash::FxHashMap;

use crate::{
    error::{Result, ensure},
    handle::{Handle, Kind, MAX_INDICES},
    os::{heap, thread::lock},
};

const MAX_NAME_BYTES: usize = 1024;

/// The names that every context starts with, so that a recorder knows their ids.
#[derive(Clone, Copy)]
pub enum Standard {
    Texture,
    NormalMap,
    Material,
    /// Only the files of release 1.0 use it.
    Light,
}

const STANDARD: [&str; 4] = ["u_texture", "u_normal_map", "u_material", "u_light"];

/// The samplers beside `u_texture` in a draw of jobs that each bring their own texture. Their ids are the same in
/// every context, and apart from the numbered ones, which files hold.
const MORE_TEXTURES: [&str; 7] = [
    "kakan_u_texture1",
    "kakan_u_texture2",
    "kakan_u_texture3",
    "kakan_u_texture4",
    "kakan_u_texture5",
    "kakan_u_texture6",
    "kakan_u_texture7",
];

pub struct Names {
    tag: u16,
    ids: Mutex<FxHashMap<String, Handle>>,
}

impl Names {
    /// How many samplers [`Names::texture_slot`] has.
    pub const TEXTURE_SLOTS: usize = 1 + MORE_TEXTURES.len();

    /// The id of one of the samplers that jobs with textures of their own share. The first is `u_texture`.
    pub fn texture_slot(tag: u16, slot: usize) -> Handle {
        if slot == 0 {
            Self::standard(tag, Standard::Texture)
        } else {
            Handle::new(Kind::Uniform, 0, 1, slot)
        }
    }

    /// The name of any such sampler but the first.
    pub fn of_texture_slot(id: Handle) -> Option<&'static str> {
        let name = MORE_TEXTURES.get(id.index().wrapping_sub(1))?;
        (id == Self::texture_slot(0, id.index())).then_some(name)
    }

    pub fn new(tag: u16) -> Self {
        let standard = STANDARD
            .iter()
            .enumerate()
            .map(|(index, &name)| (name.to_owned(), Self::at(tag, index)));
        Self { tag, ids: Mutex::new(standard.collect()) }
    }

    fn at(tag: u16, index: usize) -> Handle {
        Handle::new(Kind::Uniform, tag, 0, index)
    }

    /// The id of `u_texture`, the sampler that is a component.
    pub fn texture(&self) -> Handle {
        Self::standard(self.tag, Standard::Texture)
    }

    /// The id of a standard name, in the context that has this tag.
    pub fn standard(tag: u16, which: Standard) -> Handle {
        Self::at(tag, which as usize)
    }

    pub fn intern(&self, name: &str) -> Result<Handle> {
        let mut ids = lock(&self.ids);
        if let Some(id) = ids.get(name) {
            return Ok(*id);
        }
        if let Some(at) = MORE_TEXTURES.iter().position(|each| *each == name) {
            return Ok(Self::texture_slot(self.tag, 1 + at));
        }
        ensure!(!name.is_empty(), InvalidValue, "the name is empty");
        ensure!(
            name.len() <= MAX_NAME_BYTES,
            Limit,
            "the name is over the limit of {MAX_NAME_BYTES} bytes"
        );
        ensure!(ids.len() < MAX_INDICES, Limit, "a context holds at most {MAX_INDICES} names");
        heap::check_room()?;
        ids.try_reserve(1)?;
        let id = Self::at(self.tag, ids.len());
        ids.insert(name.to_owned(), id);
        Ok(id)
    }

    /// All names, in the order of their ids.
    pub fn all(&self) -> Result<Vec<String>> {
        let mut all =
            heap::collect_checked(lock(&self.ids).iter().map(|(name, id)| (*id, name.clone())))?;
        all.sort_unstable();
        heap::collect_checked(all.into_iter().map(|(_, name)| name))
    }

    /// A check of ids against the names that exist now, which takes no lock of its own.
    pub fn checker(&self) -> impl Fn(Handle) -> Result<()> + use<> {
        let tag = self.tag;
        let count = lock(&self.ids).len();
        move |id| {
            if Self::of_texture_slot(id).is_some() {
                return Ok(());
            }
            let index = id.expect(&[Kind::Uniform])?.expect_tag(tag)?.index();
            if index < count && id == Self::at(tag, index) { Ok(()) } else { Err(id.stale()) }
        }
    }
}
