//! A cache of framebuffers, from which those of one attachment can be removed without a search.

use std::{collections::BTreeMap, hash::Hash};

use rustc_hash::FxHashMap;

use crate::{error::Result, os::heap};

/// What a framebuffer is looked up by.
pub trait Key: Clone + Eq + Hash {
    /// A number for each object that is attached.
    fn attachments(&self) -> impl Iterator<Item = u64>;
}

pub struct Framebuffers<K, V> {
    /// Each framebuffer with its serial number.
    by_key: FxHashMap<K, (u64, V)>,
    /// The keys, by attachment and then by serial number.
    by_attachment: BTreeMap<(u64, u64), K>,
    next_serial: u64,
}

impl<K: Key, V> Framebuffers<K, V> {
    pub fn new() -> Self {
        Self { by_key: FxHashMap::default(), by_attachment: BTreeMap::new(), next_serial: 0 }
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.by_key.get(key).map(|(_, framebuffer)| framebuffer)
    }

    /// Makes room for one more.
    pub fn reserve(&mut self) -> Result<()> {
        heap::check_room()?;
        Ok(self.by_key.try_reserve(1)?)
    }

    pub fn insert(&mut self, key: K, framebuffer: V) {
        for attachment in key.attachments() {
            self.by_attachment.insert((attachment, self.next_serial), key.clone());
        }
        self.by_key.insert(key, (self.next_serial, framebuffer));
        self.next_serial += 1;
    }

    /// Takes out one framebuffer that has this attachment, if any is left.
    pub fn remove_one_with(&mut self, attachment: u64) -> Option<V> {
        let (_, key) = self.by_attachment.range((attachment, 0)..=(attachment, u64::MAX)).next()?;
        let (key, (serial, framebuffer)) = self.by_key.remove_entry(key)?;
        for each in key.attachments() {
            self.by_attachment.remove(&(each, serial));
        }
        // Shrinking allocates and cannot fail, so it waits until the new table is small.
        if self.by_key.len() <= 1024 && self.by_key.capacity() > (self.by_key.len() * 8).max(256) {
            self.by_key.shrink_to(self.by_key.len() * 2);
        }
        Some(framebuffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Key for [u64; 2] {
        fn attachments(&self) -> impl Iterator<Item = u64> {
            self.iter().copied()
        }
    }

    #[test]
    fn exactly_those_with_the_attachment_are_removed() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut cache = Framebuffers::new();
        let mut expected = Vec::new();
        for _ in 0..2000 {
            let key = [random.u64(..20), random.u64(..20)];
            if random.u8(..8) == 0 {
                let mut removed: Vec<_> =
                    std::iter::from_fn(|| cache.remove_one_with(key[0])).collect();
                let mut due: Vec<[u64; 2]> =
                    expected.extract_if(.., |each: &mut [u64; 2]| each.contains(&key[0])).collect();
                removed.sort_unstable();
                due.sort_unstable();
                assert_eq!(removed, due);
            } else if cache.get(&key).is_none() {
                cache.insert(key, key);
                expected.push(key);
            }
        }
    }
}
