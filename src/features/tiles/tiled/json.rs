//! Tiled's JSON format, which is put into the form of its XML.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{Error, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{Node, broken, tree::MAX_DEPTH};
use crate::{
    error::{Result, error},
    fallible::try_push,
    os::heap::Room,
};

/// The message by which [`Members`] reports a lack of memory, because the parser's errors are only text.
const NO_ROOM: &str = "there is no room for the map's lists";

/// The names and values in an object, or the items of an array with empty names. Each is left unparsed, so that
/// tile data never becomes a list of values.
struct Members<'a>(Vec<(&'a str, &'a str)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object or an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<&RawValue>()? {
            try_push(&mut self.0, ("", item.get())).map_err(|_| Error::custom(NO_ROOM))?;
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((name, value)) = members.next_entry::<&RawValue, &RawValue>()? {
            try_push(&mut self.0, (name.get(), value.get())).map_err(|_| Error::custom(NO_ROOM))?;
        }
        Ok(self)
    }
}

fn members(json: &str) -> Result<Vec<(&str, &str)>> {
    serde_json::from_str(json).map(|Members(all)| all).map_err(|cause| match cause.to_string() {
        message if message.starts_with(NO_ROOM) => error!(OutOfMemory, "{NO_ROOM}"),
        message => broken(format!("{message:.300}")),
    })
}

/// A string's content, or any other value as it is written.
fn text_of(json: &str) -> Result<Cow<'_, str>> {
    match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(content) if content.contains('\\') => {
            Room::for_bytes(json.len().saturating_mul(3))?;
            serde_json::from_str(json).map(Cow::Owned).map_err(broken)
        }
        content => Ok(content.unwrap_or(json).into()),
    }
}

fn check_depth(depth: usize) -> Result<()> {
    if depth < MAX_DEPTH { Ok(()) } else { Err(broken("it is nested too deep")) }
}

pub fn parse<'a>(file: &'a str, tag: &'static str) -> Result<Node<'a>> {
    let mut root = element(tag, file, 0)?;
    // Early versions of Tiled write no "type", and then the file is taken to be the expected kind.
    if let Some(own) =
        ["map", "tileset", "template"].into_iter().find(|&each| root.get("type") == Some(each))
    {
        root.tag = own;
    }
    Ok(root)
}

fn element<'a>(tag: &'a str, json: &'a str, depth: usize) -> Result<Node<'a>> {
    check_depth(depth)?;
    let mut node = Node::new(tag);
    let mut data = None;
    for (name, value) in members(json)? {
        let name = text_of(name)?;
        let list = |into: &mut Node<'a>, tag: &'a str| {
            members(value)?.into_iter().filter(|each| each.1.starts_with('{')).try_for_each(
                |(key, item)| {
                    let mut child = element(tag, item, depth + 1)?;
                    // Before Tiled 1.2, tiles are an object with their ids for names.
                    if !key.is_empty() {
                        child.set("id", text_of(key)?)?;
                    }
                    into.add(child)
                },
            )
        };
        match (&*name, value.as_bytes()[0]) {
            (_, b'n') => {}
            ("layers", b'[') => list(&mut node, "")?,
            ("tilesets", b'[') => list(&mut node, "tileset")?,
            ("tiles", b'[' | b'{') => list(&mut node, "tile")?,
            ("objects", b'[') => list(&mut node, "object")?,
            ("chunks", b'[') => {
                let data = data.insert(Node::new("data"));
                data.set("infinite", "1")?;
                list(data, "chunk")?;
            }
            ("data", first) => {
                let is_list = first == b'[';
                let block =
                    if tag == "chunk" { &mut node } else { data.get_or_insert(Node::new("data")) };
                block.set("encoding", if is_list { "csv" } else { "base64" })?;
                block.text =
                    if is_list { value[1..value.len() - 1].into() } else { text_of(value)? };
            }
            ("tileproperties", b'{') => {
                for (id, own) in members(value)?.into_iter().filter(|each| each.1.starts_with('{'))
                {
                    let mut tile = Node::new("tileproperties");
                    tile.set("id", text_of(id)?)?;
                    tile.add(properties(own, depth + 1)?)?;
                    node.add(tile)?;
                }
            }
            ("properties", b'[' | b'{') => node.add(properties(value, depth + 1)?)?,
            (name, b'[') if let Some((tag, item)) = pair_for(name, &LISTS) => {
                let mut child = Node::new(tag);
                list(&mut child, item)?;
                node.add(child)?;
            }
            (name, b'{') if let Some(tag) = PARTS.iter().find(|&&each| each == name) => {
                node.add(element(tag, value, depth + 1)?)?
            }
            (name, b't') if let Some(tag) = MARKS.iter().find(|&&each| each == name) => {
                node.add(Node::new(tag))?
            }
            ("text", b'"') => node.text = text_of(value)?,
            (_, b'[' | b'{') => {}
            _ => node.set(name, text_of(value)?)?,
        }
    }
    finish(node, data)
}

/// Arrays that become a child, each with the tag of its items.
const LISTS: [(&str, &str); 3] =
    [("animation", "frame"), ("polygon", "point"), ("polyline", "point")];
/// Objects that become a child.
const PARTS: [&str; 6] = ["grid", "objectgroup", "tileoffset", "tileset", "object", "text"];
/// Booleans that become an empty child.
const MARKS: [&str; 3] = ["ellipse", "point", "capsule"];

fn pair_for(
    name: &str,
    pairs: &[(&'static str, &'static str)],
) -> Option<(&'static str, &'static str)> {
    pairs.iter().copied().find(|pair| pair.0 == name)
}

/// Makes the children that come of several members, and gives a layer its tag.
fn finish<'a>(mut node: Node<'a>, data: Option<Node<'a>>) -> Result<Node<'a>> {
    if node.tag.is_empty() {
        let tags = [
            ("tilelayer", "layer"),
            ("objectgroup", "objectgroup"),
            ("imagelayer", "imagelayer"),
            ("group", "group"),
        ];
        node.tag = pair_for(node.string("type"), &tags).map_or("", |pair| pair.1);
    }
    if let Some(mut data) = data {
        data.set("compression", node.owned("compression")?)?;
        node.add(data)?;
    }
    if node.get("image").is_some() {
        let mut image = Node::new("image");
        image.set("source", node.owned("image")?)?;
        image.set("trans", node.owned("transparentcolor")?)?;
        node.add(image)?;
    }
    Ok(node)
}

/// An array holds properties with their types. An object, as of a class or an old file, holds bare values.
fn properties(json: &str, depth: usize) -> Result<Node<'_>> {
    let mut all = Node::new("properties");
    for (name, value) in members(json)? {
        all.add(match name {
            "" => typed_property("property", value, depth)?,
            _ => {
                let mut node = Node::new("property");
                node.set("name", text_of(name)?)?;
                with_value(node, value, depth)?
            }
        })?;
    }
    Ok(all)
}

fn typed_property<'a>(tag: &'a str, json: &'a str, depth: usize) -> Result<Node<'a>> {
    let mut node = Node::new(tag);
    if !json.starts_with('{') {
        return with_value(node, json, depth);
    }
    let mut given = r#""""#;
    for (name, value) in members(json)? {
        match text_of(name)? {
            name if name == "value" => given = value,
            name => node.set(name, text_of(value)?)?,
        }
    }
    with_value(node, given, depth)
}

/// Also adds the type that the value suggests, which counts only if the property has none of its own.
fn with_value<'a>(mut node: Node<'a>, json: &'a str, depth: usize) -> Result<Node<'a>> {
    check_depth(depth)?;
    let kind = match json.as_bytes()[0] {
        b'{' => {
            node.add(properties(json, depth + 2)?)?;
            "class"
        }
        b'[' => {
            for (_, item) in members(json)? {
                node.add(typed_property("item", item, depth + 1)?)?;
            }
            "list"
        }
        first => {
            node.set("value", text_of(json)?)?;
            match first {
                b'"' | b'n' => "string",
                b't' | b'f' => "bool",
                _ if json.parse::<i64>().is_ok() => "int",
                _ => "float",
            }
        }
    };
    node.set("type", kind)?;
    Ok(node)
}
