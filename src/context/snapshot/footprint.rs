//! Finds out whether there is memory for a body before it is decoded, since serde's collections
//! abort the process when there is none.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::{error::Result, os::heap};

/// A generous guess at the memory for one key or value, which allows for a list that has doubled.
const VALUE_BYTES: usize = 48;
/// A string or binary value of at least this size is tried as an allocation of its own, since it needs
/// contiguous addresses.
const LARGE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Footprint {
    small_bytes: usize,
    large: Vec<usize>,
}

impl Footprint {
    /// Allocates the counted memory and frees it again. Nothing is written to it, so this is quick.
    pub fn check_fits(&self) -> Result<()> {
        let mut blocks = Vec::new();
        for &size in self.large.iter().chain([&self.small_bytes]) {
            let mut block = Vec::<u8>::new();
            block.try_reserve_exact(size)?;
            blocks.push(block);
        }
        // The optimiser may leave out an allocation that is never used.
        drop(std::hint::black_box(blocks));
        heap::check_room()
    }

    fn add<E>(&mut self, bytes: usize) -> Result<(), E> {
        self.small_bytes = self.small_bytes.saturating_add(VALUE_BYTES);
        if bytes >= LARGE_BYTES {
            self.large.push(bytes);
        } else {
            self.small_bytes = self.small_bytes.saturating_add(bytes);
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Footprint {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

/// A number takes no more in memory than its widest type.
macro_rules! visit_numbers {
    ($($method:ident: $number:ty),*) => {$(
        fn $method<E: de::Error>(self, _: $number) -> Result<(), E> {
            self.small_bytes = self.small_bytes.saturating_add(2 * size_of::<u64>());
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for &mut Footprint {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a plain value")
    }

    visit_numbers!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.add(0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.add(text.len())
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<(), E> {
        self.add(bytes.len())
    }

    /// A MessagePack extension value, which a later release may write under a key that this one ignores.
    fn visit_newtype_struct<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(&mut *self)?.is_some() {}
        self.add(0)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_key::<de::IgnoredAny>()?.is_some() {
            self.add::<A::Error>(0)?;
            entries.next_value_seed(&mut *self)?;
        }
        Ok(())
    }
}
