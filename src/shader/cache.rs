//! What the compiler has made in this process. Its first run takes a fifth of a second, which a new
//! device or a new build of kakan then need not spend again.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Mutex,
};

use serde::{Deserialize, Serialize};

use crate::{bytes::Bytes, error::Result, os::thread::lock};

/// Past this, the oldest go.
const MAX_BYTES: usize = 16 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Compiled {
    key: (u64, u64),
    stages: [Bytes; 2],
}

static CACHE: Mutex<Vec<Compiled>> = Mutex::new(Vec::new());

/// Of the sources, and of the code that sets up the compiler, which another build may have changed.
fn key(sources: [&str; 2]) -> (u64, u64) {
    let mut hasher = DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), include_str!("glslang.rs"), sources).hash(&mut hasher);
    let first = hasher.finish();
    sources.hash(&mut hasher);
    (first, hasher.finish())
}

/// The SPIR-V of both stages, from `compile` unless it is known.
pub fn get(
    sources: [&str; 2],
    compile: impl FnOnce() -> Result<[Vec<u32>; 2]>,
) -> Result<[Vec<u32>; 2]> {
    let key = key(sources);
    if let Some(known) = lock(&CACHE).iter().find(|known| known.key == key) {
        return Ok(known.stages.each_ref().map(|bytes| bytemuck::pod_collect_to_vec(bytes)));
    }
    let (words, mut cache, mut bytes) = (compile()?, lock(&CACHE), 0);
    cache.insert(0, Compiled { key, stages: words.each_ref().map(|words| Bytes::of(words)) });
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
