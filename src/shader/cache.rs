//! Caches compiled SPIR-V in memory, and with a cache folder also on disk.
//!
//! The compiler's first run takes a fifth of a second, which a new device or a new build of kakan
//! then need not spend again.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
    sync::Mutex,
};

use serde::{Deserialize, Serialize};

use crate::{
    bytes::Bytes,
    error::Result,
    os::{cache_file, thread::lock},
};

/// Past this size, the least recently used programs are dropped from memory.
const MAX_BYTES: usize = 16 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Compiled {
    key: (u64, u64),
    stages: [Bytes; 2],
}

static CACHE: Mutex<Vec<Compiled>> = Mutex::new(Vec::new());

/// A hash of the sources, and of the code that sets up the compiler, which another build may have changed.
fn key(sources: [&str; 2]) -> (u64, u64) {
    let mut hasher = DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), include_str!("glslang.rs"), sources).hash(&mut hasher);
    let first = hasher.finish();
    sources.hash(&mut hasher);
    (first, hasher.finish())
}

/// Parses a cache file: the length of the first stage in words, and then both stages.
pub fn split(bytes: &[u8]) -> Option<[Vec<u32>; 2]> {
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(bytes);
    let (&length, stages) = words.split_first()?;
    let (vertex, fragment) = stages.split_at_checked(length as usize)?;
    Some([vertex.to_vec(), fragment.to_vec()])
}

/// The SPIR-V of both stages, from the cache or else from `compile`.
pub fn get(
    sources: [&str; 2],
    folder: Option<&Path>,
    compile: impl FnOnce() -> Result<[Vec<u32>; 2]>,
) -> Result<[Vec<u32>; 2]> {
    let key = key(sources);
    let path = folder.map(|folder| folder.join(format!("{:016x}{:016x}.spirv", key.0, key.1)));
    let from_file = path.as_deref().and_then(cache_file::read).and_then(|bytes| split(&bytes));
    let is_on_disk = from_file.is_some();
    let in_memory =
        |known: &Compiled| known.stages.each_ref().map(|bytes| bytemuck::pod_collect_to_vec(bytes));
    let known = lock(&CACHE).iter().find(|known| known.key == key).map(in_memory);
    let words = known.or(from_file).map_or_else(compile, Ok)?;
    if let Some(path) = path.filter(|_| !is_on_disk) {
        let file = [&[words[0].len() as u32], &*words[0], &words[1]].concat();
        cache_file::write(&path, bytemuck::cast_slice(&file));
    }
    let mut cache = lock(&CACHE);
    let mut bytes = 0;
    cache.retain(|known| known.key != key);
    cache.insert(0, Compiled { key, stages: [Bytes::of(&words[0])?, Bytes::of(&words[1])?] });
    cache.retain(|known| {
        bytes += known.stages[0].len() + known.stages[1].len();
        bytes <= MAX_BYTES
    });
    Ok(words)
}

pub fn all() -> Vec<Compiled> {
    lock(&CACHE).clone()
}

pub fn replace(all: Vec<Compiled>) {
    *lock(&CACHE) = all;
}
