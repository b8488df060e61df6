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

pub struct Names {
    tag: u16,
    ids: Mutex<FxHashMap<String, Handle>>,
}

impl Names {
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
            let index = id.expect(&[Kind::Uniform])?.expect_tag(tag)?.index();
            if index < count && id == Self::at(tag, index) { Ok(()) } else { Err(id.stale()) }
        }
    }
}
