//! Pins the keys and tags of the snapshot format, so that renaming a field in Rust cannot change it.
//!
//! Each line of `keys.txt` has the keys of one record, or the tags of one choice. They are found by
//! asking the `Deserialize` code what it would read, so also those that no test's file happens to hold.

use std::{cell::RefCell, collections::BTreeSet};

use serde::{
    Deserialize,
    de::{
        self, DeserializeSeed, IntoDeserializer, Visitor,
        value::{Error, MapDeserializer, SeqDeserializer},
    },
};

use crate::context::snapshot::Document;

type Names = &'static [&'static str];

/// What a probe met at the end of its path: how many ways lead on, and their names if they have any.
type Found = RefCell<(usize, Names)>;

/// Follows a path of choices into a type. With no path, it gives the plainest value of any type.
#[derive(Clone, Copy)]
struct Probe<'a>(Option<(&'a [usize], &'a Found)>);

const PLAIN: Probe<'static> = Probe(None);

impl Probe<'_> {
    /// Gives the way to take and the probe for that, or `None` for a plain value.
    fn step(self, ways: usize, names: Names) -> Result<Option<(usize, Self)>, Error> {
        match self.0 {
            None => Ok(None),
            Some(([way, rest @ ..], found)) => Ok(Some((*way, Self(Some((rest, found)))))),
            Some(([], found)) => {
                found.replace((ways, names));
                Err(de::Error::custom("the path ends here"))
            }
        }
    }
}

impl IntoDeserializer<'_> for Probe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// The tag of a choice, and what follows it.
struct Choice<'a>(&'static str, Probe<'a>);

impl<'de, 'a> de::EnumAccess<'de> for Choice<'a> {
    type Error = Error;
    type Variant = Probe<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Probe<'a>), Error> {
        Ok((seed.deserialize(self.0.into_deserializer())?, self.1))
    }
}

impl<'de> de::VariantAccess<'de> for Probe<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Ok(())
    }
    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self)
    }
    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_tuple(self, length, visitor)
    }
    fn struct_variant<V: Visitor<'de>>(self, keys: Names, visitor: V) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_struct(self, "", keys, visitor)
    }
}

impl<'de> de::Deserializer<'de> for Probe<'_> {
    type Error = Error;

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char identifier ignored_any unit_struct
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_u64(0)
    }
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bool(false)
    }
    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_str("")
    }
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_str("")
    }
    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_borrowed_bytes(&[])
    }
    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_borrowed_bytes(&[])
    }
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_some() { visitor.visit_some(self) } else { visitor.visit_none() }
    }
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(SeqDeserializer::new(self.0.map(|_| self).into_iter()))
    }
    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let step = self.step(length, &[])?;
        let item = |at| step.filter(|step| step.0 == at).map_or(PLAIN, |step| step.1);
        visitor.visit_seq(SeqDeserializer::new((0..length).map(item)))
    }
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(length, visitor)
    }
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let entry = self
            .step(2, &[])?
            .map(|(way, next)| if way == 0 { (next, PLAIN) } else { (PLAIN, next) });
        visitor.visit_map(MapDeserializer::new(entry.into_iter()))
    }
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        keys: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let entries = match self.step(keys.len(), keys)? {
            Some((way, next)) => vec![(keys[way], next)],
            None => keys.iter().map(|&key| (key, PLAIN)).collect(),
        };
        visitor.visit_map(MapDeserializer::new(entries.into_iter()))
    }
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        tags: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let (way, next) = self.step(tags.len(), tags)?.unwrap_or((0, PLAIN));
        visitor.visit_enum(Choice(tags[way], next))
    }
}

fn explore(path: &mut Vec<usize>, lines: &mut BTreeSet<String>) {
    let found = Found::default();
    _ = Document::deserialize(Probe(Some((path, &found))));
    let (ways, names) = found.into_inner();
    if !names.is_empty() {
        let mut names = names.to_vec();
        names.sort_unstable();
        lines.insert(names.join(" "));
    }
    for way in 0..ways {
        path.push(way);
        explore(path, lines);
        path.pop();
    }
}

#[test]
fn the_keys_and_tags_of_a_snapshot_are_the_pinned_ones() {
    let mut found = BTreeSet::new();
    explore(&mut Vec::new(), &mut found);
    let pinned: BTreeSet<String> = include_str!("keys.txt").lines().map(Into::into).collect();
    let gone: Vec<_> = pinned.difference(&found).collect();
    let new: Vec<_> = found.difference(&pinned).collect();
    assert!(
        gone.is_empty() && new.is_empty(),
        "tests/format/keys.txt has {gone:#?}, but the code has {new:#?}. A field that is renamed keeps \
         its key with #[serde(rename)]. A key that is added needs a default, and goes into that file."
    );
}
