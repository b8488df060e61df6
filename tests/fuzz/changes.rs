//! Changes to an input that get past its format's first checks.

use std::collections::BTreeSet;

use rmpv::Value;

use super::folder::{self, File};
use crate::context::snapshot::HEADER_SIZE;

const EDGES: [i64; 18] = [
    0,
    1,
    2,
    3,
    4,
    7,
    16,
    255,
    256,
    4096,
    16384,
    65535,
    65536,
    1 << 24,
    i32::MAX as i64,
    u32::MAX as i64,
    i64::MAX,
    i64::MIN,
];
const FLOATS: [f32; 8] = [0.0, -1.0, 0.5, 1e-40, 1e9, f32::MAX, f32::INFINITY, f32::NAN];

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u32) -> Self {
        Self(fastrand::Rng::with_seed(seed.into()))
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.0.usize(..count.max(1))
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        items.get(self.below(items.len())).cloned()
    }

    fn number(&mut self, old: i64) -> i64 {
        let near = [old.wrapping_add(1), old.wrapping_sub(1), old.wrapping_mul(2), old / 2, !old];
        let small = self.below(64) as i64;
        self.pick(&[&EDGES[..], &near, &near, &[small; 6]].concat()).unwrap_or(old)
    }

    /// Drops, repeats, swaps or replaces an item, or cuts the list.
    fn shuffle<T: Clone>(&mut self, items: &mut Vec<T>) -> Option<()> {
        let other = self.pick(items)?;
        let at = self.below(items.len());
        match self.below(9) {
            0 | 1 => _ = items.remove(at),
            2 | 3 => items.insert(at, other),
            4 => items.truncate(at),
            5 => items[at..].reverse(),
            _ => items[at] = other,
        }
        Some(())
    }

    /// Changes one 32-bit word, as a number or as a float.
    fn word(&mut self, bytes: &mut [u8]) -> Option<()> {
        let words = bytes.as_chunks_mut().0;
        let word = words.get_mut(self.below(words.len()))?;
        *word = match self.below(3) {
            0 => self.pick(&FLOATS)?.to_le_bytes(),
            _ => (self.number(u32::from_le_bytes(*word).into()) as u32).to_le_bytes(),
        };
        Some(())
    }

    /// Changes a word, or a byte or a bit of packed data, and leaves the rest in its place.
    fn in_place(&mut self, bytes: &mut [u8]) -> Option<()> {
        let byte = bytes.get_mut(self.below(bytes.len()))?;
        match self.below(4) {
            0 => *byte ^= 1 << self.below(8),
            1 => *byte = self.number((*byte).into()) as u8,
            _ => self.word(bytes)?,
        }
        Some(())
    }
}

/// Each value in the tree, with the nearest key above it.
fn nodes<'a>(value: &'a Value, key: &'a str, all: &mut Vec<(&'a str, &'a Value)>) {
    all.push((key, value));
    for (name, inner) in value.as_map().into_iter().flatten() {
        nodes(inner, name.as_str().unwrap_or(key), all);
    }
    value.as_array().into_iter().flatten().for_each(|inner| nodes(inner, key, all));
}

fn nth<'a>(value: &'a mut Value, skip: &mut usize) -> Option<&'a mut Value> {
    let Some(rest) = skip.checked_sub(1) else { return Some(value) };
    *skip = rest;
    match value {
        Value::Map(pairs) => pairs.iter_mut().find_map(|pair| nth(&mut pair.1, skip)),
        Value::Array(items) => items.iter_mut().find_map(|item| nth(item, skip)),
        _ => None,
    }
}

fn change_tree(tree: &mut Value, dice: &mut Dice) -> Option<()> {
    let mut all = Vec::new();
    nodes(tree, "", &mut all);
    // By key, so that a long list gets no more attention than a single field.
    let keys: BTreeSet<&str> = all.iter().map(|node| node.0).collect();
    let key = dice.pick(&Vec::from_iter(keys))?;
    let places: Vec<usize> = (0..all.len()).filter(|&at| all[at].0 == key).collect();
    let mut at = dice.pick(&places)?;
    let twin = all[dice.pick(&places)?].1.clone();
    let is_handle = |value: &Value| value.as_u64() > Some(u32::MAX.into());
    let handle = dice.pick(&Vec::from_iter(all.iter().map(|node| node.1).filter(|v| is_handle(v))));
    let handle = handle.cloned();
    let value = nth(tree, &mut at)?;
    match (dice.below(12), &mut *value) {
        (0..3, _) | (_, Value::Nil) => *value = twin,
        (3, _) => *value = Value::Nil,
        (4..11, old) if is_handle(old) || old.as_u64() == Some(0) && dice.below(4) == 0 => {
            *value = handle?
        }
        (_, Value::Integer(old)) => *value = dice.number(old.as_i64().unwrap_or(0)).into(),
        (_, Value::F32(_) | Value::F64(_)) => *value = dice.pick(&FLOATS)?.into(),
        (_, Value::Boolean(old)) => *old ^= true,
        (4..6, Value::Binary(bytes)) => bytes.resize(dice.below(bytes.len() * 2 + 16), 0),
        (_, Value::Binary(bytes)) => dice.word(bytes)?,
        (_, Value::Array(items)) => dice.shuffle(items)?,
        (_, Value::Map(pairs)) => dice.shuffle(pairs)?,
        _ => *value = twin,
    }
    Some(())
}

fn body(snapshot: &[u8]) -> Option<Value> {
    rmpv::decode::read_value(&mut snapshot.get(HEADER_SIZE..)?).ok()
}

/// The numbers in a snapshot that may be handles.
pub fn handles(snapshot: &[u8]) -> BTreeSet<u64> {
    let tree = body(snapshot).unwrap_or(Value::Nil);
    let mut all = Vec::new();
    nodes(&tree, "", &mut all);
    let named = all.iter().filter(|node| ["handle", "recorder"].contains(&node.0));
    named.filter_map(|node| node.1.as_u64()).collect()
}

pub fn of_snapshot(input: &[u8], dice: &mut Dice) -> Option<Vec<u8>> {
    let mut tree = body(input)?;
    let mut bytes = input[..HEADER_SIZE].to_vec();
    change_tree(&mut tree, dice)?;
    rmpv::encode::write_value(&mut bytes, &tree).ok().map(|()| bytes)
}

fn of_json(input: &[u8], dice: &mut Dice) -> Option<Vec<u8>> {
    let json: serde_json::Value = serde_json::from_slice(input).ok()?;
    let mut tree = rmpv::ext::to_value(json).ok()?;
    change_tree(&mut tree, dice)?;
    serde_json::to_vec(&tree).ok()
}

/// By its lines or its words, or as JSON if it is that.
pub fn of_text(input: &[u8], dice: &mut Dice) -> Option<Vec<u8>> {
    if input.starts_with(b"{") {
        return of_json(input, dice);
    }
    let by_lines = dice.below(3) == 0;
    let is_word = |c: &u8| c.is_ascii_alphanumeric() || *c == b'_';
    let is_joined = |a: &u8, b: &u8| if by_lines { *a != b'\n' } else { is_word(a) && is_word(b) };
    let mut parts: Vec<&[u8]> = input.chunk_by(is_joined).collect();
    let number = dice.number(1).to_string();
    let at = dice.below(parts.len());
    let like = |part: &&[u8]| is_word(&part[0]) == is_word(&parts[at][0]);
    match dice.below(4) {
        0 => *parts[at..].iter_mut().find(|part| part[0].is_ascii_digit())? = number.as_bytes(),
        1 => parts[at] = dice.pick(&Vec::from_iter(parts.iter().copied().filter(like)))?,
        _ => dice.shuffle(&mut parts)?,
    }
    Some(parts.concat())
}

pub fn of_words(input: &[u8], dice: &mut Dice) -> Option<Vec<u8>> {
    let mut bytes = input.to_vec();
    dice.word(&mut bytes).map(|()| bytes)
}

/// Nearly every field of a font has 16 bits, with the high ones first.
pub fn of_font(input: &[u8], dice: &mut Dice) -> Option<Vec<u8>> {
    let mut bytes = input.to_vec();
    let fields = bytes.as_chunks_mut().0;
    let field = fields.get_mut(dice.below(fields.len()))?;
    *field = (dice.number(u16::from_be_bytes(*field).into()) as u16).to_be_bytes();
    Some(bytes)
}

/// A PNG keeps its chunks' checksums right, and another file its length.
pub fn of_image(input: &[u8], dice: &mut Dice) -> Option<Vec<u8>> {
    let mut bytes = input.to_vec();
    if !input.starts_with(b"\x89PNG") {
        let header_or_all = dice.pick(&[input.len().min(160), input.len()])?;
        return dice.in_place(&mut bytes[..header_or_all]).map(|()| bytes);
    }
    *bytes.get_mut(8 + dice.below(input.len().min(96)))? = dice.number(4) as u8;
    let mut rest = &mut bytes[8..];
    while let Some((length, after)) = rest.split_first_chunk_mut()
        && let Some((chunk, after)) =
            after.split_at_mut_checked((u32::from_be_bytes(*length) as usize).saturating_add(4))
        && let Some((checksum, after)) = after.split_first_chunk_mut()
    {
        *checksum = crc32fast::hash(chunk).to_be_bytes();
        rest = after;
    }
    Some(bytes)
}

fn of_glb(input: &[u8], dice: &mut Dice) -> Option<Vec<u8>> {
    let length = u32::from_le_bytes(*input.get(12..)?.first_chunk()?) as usize;
    let (json, binary) = input.get(20..)?.split_at_checked(length)?;
    let mut json = json.to_vec();
    let mut binary = binary.to_vec();
    match dice.below(2) {
        0 => dice.in_place(binary.get_mut(8..)?)?,
        _ => json = of_json(&json, dice)?,
    }
    let [total, length] =
        [20 + json.len() + binary.len(), json.len()].map(|size| (size as u32).to_le_bytes());
    Some([&input[..8], &total, &length, b"JSON", &json, &binary].concat())
}

/// Changes one of the files, as suits its kind.
pub fn of_folder(input: &[u8], dice: &mut Dice) -> Option<Vec<u8>> {
    let mut files = folder::split(input);
    let at = if dice.below(2) == 0 { 0 } else { dice.below(files.len()) };
    let File { path, content } = files[at];
    let change = match content {
        [b'g', b'l', b'T', b'F', ..] => of_glb,
        [b'{' | b'<', ..] => of_text,
        _ => of_image,
    };
    let content = &change(content, dice)?;
    files[at] = File { path, content };
    Some(folder::join(&files))
}
