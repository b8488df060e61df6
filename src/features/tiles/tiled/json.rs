//! Tiled's JSON format.

use std::{fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{Error, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{
    Layer, SizeCheck, broken, check_orientation,
    choice::{Appearance, LayerChooser},
    data::{Area, unpack},
    layer_info,
};
use crate::{
    error::{Result, error},
    fallible::try_collect,
    os::heap::{self, Room},
};

/// The message by which a [`List`] reports a lack of memory, because the parser's errors are only text.
const NO_ROOM: &str = "there is no room for the map's lists";

/// An array whose length the file chooses, so that growing it may fail.
struct List<T>(Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_seq(ListVisitor(PhantomData))
    }
}

struct ListVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ListVisitor<T> {
    type Value = List<T>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<List<T>, A::Error> {
        let mut list = Vec::new();
        while let Some(item) = items.next_element()? {
            if list.try_reserve(1).is_err() || heap::check_room().is_err() {
                return Err(Error::custom(NO_ROOM));
            }
            list.push(item);
        }
        Ok(List(list))
    }
}

/// `place` starts the message of an error.
fn parse<'a, T: Deserialize<'a>>(text: &'a str, place: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|cause| match cause.to_string() {
        message if message.starts_with(NO_ROOM) => error!(OutOfMemory, "{NO_ROOM}"),
        message => broken(format!("{place}{message}")),
    })
}

/// Strings stay in the file until they are needed, because copying a huge one could abort.
fn text_of(value: Option<&RawValue>, field: &str) -> Result<String> {
    let Some(value) = value else { return Ok(String::new()) };
    Room::for_bytes(value.get().len().saturating_mul(3))?;
    parse(value.get(), field)
}

/// Reads a value that the import can do without, so a malformed one counts as absent.
fn optional_number(value: Option<&RawValue>) -> Option<f64> {
    value?.get().parse().ok()
}

/// Scripts that make maps may write an integer as `4.0`.
fn whole<'de, D: Deserializer<'de>, T: TryFrom<i64>>(from: D) -> Result<T, D::Error> {
    let number = f64::deserialize(from)?;
    let whole = T::try_from(number as i64).ok().filter(|_| number.fract() == 0.0);
    whole.ok_or_else(|| Error::custom(format_args!("{number} is not a whole number in range")))
}

#[derive(Deserialize)]
struct Id(#[serde(deserialize_with = "whole")] u32);

#[derive(Deserialize)]
struct Map<'a> {
    #[serde(borrow)]
    orientation: &'a RawValue,
    infinite: Option<&'a RawValue>,
    width: Option<&'a RawValue>,
    height: Option<&'a RawValue>,
    tilewidth: Option<&'a RawValue>,
    tileheight: Option<&'a RawValue>,
    tilesets: Option<List<Tileset<'a>>>,
    layers: List<Node<'a>>,
}

#[derive(Deserialize)]
struct Tileset<'a> {
    #[serde(borrow)]
    firstgid: Option<&'a RawValue>,
}

/// A layer of any type. Tile data is left unparsed until its layer is chosen.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Node<'a> {
    r#type: Option<&'a RawValue>,
    name: Option<&'a RawValue>,
    offsetx: Option<&'a RawValue>,
    offsety: Option<&'a RawValue>,
    opacity: Option<&'a RawValue>,
    tintcolor: Option<&'a RawValue>,
    #[serde(deserialize_with = "whole")]
    width: u32,
    #[serde(deserialize_with = "whole")]
    height: u32,
    compression: Option<&'a RawValue>,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
    #[serde(borrow)]
    chunks: Option<List<Chunk<'a>>>,
    #[serde(borrow)]
    layers: List<Node<'a>>,
}

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(deserialize_with = "whole")]
    x: i32,
    #[serde(deserialize_with = "whole")]
    y: i32,
    #[serde(deserialize_with = "whole")]
    width: u32,
    #[serde(deserialize_with = "whole")]
    height: u32,
    #[serde(borrow)]
    data: &'a RawValue,
}

impl Chunk<'_> {
    fn area(&self) -> Area {
        Area { x: self.x, y: self.y, width: self.width, height: self.height }
    }
}

/// Gives the last of the tile layers that `chooser` accepts.
fn choose<'n, 'a>(
    nodes: &'n [Node<'a>],
    chooser: &mut LayerChooser<'_>,
) -> Result<Option<&'n Node<'a>>> {
    let mut chosen = None;
    for node in nodes {
        let name = || text_of(node.name, "in a layer's name, ");
        match text_of(node.r#type, "in a layer's type, ")?.as_str() {
            "tilelayer" if chooser.offer(&name()?, node.appearance()?) => chosen = Some(node),
            "group" => {
                chooser.enter_group(name()?, node.appearance()?)?;
                chosen = choose(&node.layers.0, chooser)?.or(chosen);
                chooser.leave_group();
            }
            _ => {}
        }
    }
    Ok(chosen)
}

pub fn import(text: &str, wanted: Option<&str>, check_size: SizeCheck) -> Result<Layer> {
    let map: Map<'_> = parse(text, "")?;
    check_orientation(&text_of(Some(map.orientation), "in the orientation, ")?)?;
    let mut chooser = LayerChooser::new(wanted);
    let chosen = choose(&map.layers.0, &mut chooser)?;
    let (node, name, appearance) = chooser.finish(chosen)?;
    let layer = node.read(check_size).map_err(|error| error.about(name))?;

    let count = |value| optional_number(value).map(|number| number as u32);
    let tilesets = map.tilesets.unwrap_or_default().0;
    let first_kind = tilesets.iter().filter_map(|tileset| count(tileset.firstgid)).min();
    let tile_size = (count(map.tilewidth).unwrap_or(0), count(map.tileheight).unwrap_or(0));
    let is_infinite = map.infinite.is_some_and(|value| value.get() == "true");
    let frame = count(map.width).zip(count(map.height)).filter(|_| is_infinite);
    Ok(Layer { info: layer_info(first_kind, tile_size, appearance), frame, ..layer })
}

impl Node<'_> {
    fn appearance(&self) -> Result<Appearance> {
        let number = |value| optional_number(value).map(|number| number as f32);
        let tint = text_of(self.tintcolor, "in a layer's tintcolor, ")?;
        Ok(Appearance::new(
            [number(self.offsetx), number(self.offsety)],
            number(self.opacity),
            &tint,
        ))
    }

    fn read(&self, check_size: SizeCheck) -> Result<Layer> {
        let compression = text_of(self.compression, "in the compression, ")?;
        let decode = |data, area| read_ids(data, &compression, area);
        if let Some(chunks) = &self.chunks {
            let blocks = chunks.0.iter().map(|chunk| (chunk.area(), chunk.data));
            return Layer::of_blocks(blocks, true, check_size, decode);
        }
        let area = Area { width: self.width, height: self.height, ..Area::default() };
        let data = self.data.ok_or_else(|| broken("the layer has no data"))?;
        Layer::of_blocks([(area, data)].into_iter(), false, check_size, decode)
    }
}

fn read_ids(data: &RawValue, compression: &str, area: Area) -> Result<Vec<u32>> {
    const PLACE: &str = "in the tile data, ";
    if data.get().starts_with('"') {
        let mut text = text_of(Some(data), PLACE)?;
        text.retain(|letter| !letter.is_ascii_whitespace());
        return unpack(&text, compression, area);
    }
    let List(ids): List<Id> = parse(data.get(), PLACE)?;
    area.check_count(ids.len())?;
    try_collect(ids.iter().map(|id| Ok(id.0)))
}
