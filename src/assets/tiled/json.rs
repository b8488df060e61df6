//! Tiled's JSON format.

use serde::{Deserialize, Deserializer, de::Error};
use serde_json::value::RawValue;

use super::{
    Layer, SizeCheck, broken, check_orientation, choose,
    data::{Area, unpack},
};
use crate::error::Result;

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
    orientation: String,
    #[serde(borrow)]
    layers: Vec<Node<'a>>,
}

/// A layer of any type. Tile data is left unparsed until its layer is chosen.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Node<'a> {
    r#type: String,
    name: String,
    #[serde(deserialize_with = "whole")]
    width: u32,
    #[serde(deserialize_with = "whole")]
    height: u32,
    compression: Option<String>,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
    #[serde(borrow)]
    chunks: Option<Vec<Chunk<'a>>>,
    #[serde(borrow)]
    layers: Vec<Node<'a>>,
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

fn tile_layers<'a>(
    nodes: Vec<Node<'a>>,
    groups: &[String],
    found: &mut Vec<(Vec<String>, Node<'a>)>,
) {
    for node in nodes {
        let path = [groups, std::slice::from_ref(&node.name)].concat();
        match node.r#type.as_str() {
            "tilelayer" => found.push((path, node)),
            "group" => tile_layers(node.layers, &path, found),
            _ => {}
        }
    }
}

pub fn import(text: &str, wanted: Option<&str>, check_size: SizeCheck) -> Result<Layer> {
    let map: Map<'_> = serde_json::from_str(text).map_err(broken)?;
    check_orientation(&map.orientation)?;
    let mut layers = Vec::new();
    tile_layers(map.layers, &[], &mut layers);
    let (name, node) = choose(layers, wanted)?;
    node.read(check_size).map_err(|error| error.about(name))
}

impl Node<'_> {
    fn read(&self, check_size: SizeCheck) -> Result<Layer> {
        let Some(chunks) = &self.chunks else {
            let area = Area { width: self.width, height: self.height, ..Area::default() };
            let data = self.data.ok_or_else(|| broken("the layer has no data"))?;
            Area::check_all([area].into_iter(), check_size)?;
            return Ok(Layer::finite(area.width, area.height, self.ids(data, area)?));
        };
        Area::check_all(chunks.iter().map(Chunk::area), check_size)?;
        let ids = chunks.iter().map(|chunk| self.ids(chunk.data, chunk.area()));
        let ids = ids.collect::<Result<Vec<_>>>()?;
        let tiles = || {
            chunks.iter().zip(&ids).flat_map(|(chunk, ids)| {
                let width = chunk.width as i32;
                (0..)
                    .zip(ids)
                    .map(move |(at, &id)| (chunk.x + at % width, chunk.y + at / width, id))
            })
        };
        Layer::around(tiles, check_size)
    }

    fn ids(&self, data: &RawValue, area: Area) -> Result<Vec<u32>> {
        let failure = |cause: serde_json::Error| broken(format!("in the tile data, {cause}"));
        if data.get().starts_with('"') {
            let text: String = serde_json::from_str(data.get()).map_err(failure)?;
            let bytes = unpack(&text, self.compression.as_deref().unwrap_or_default(), area)?;
            return Ok(bytes.as_chunks().0.iter().map(|id| u32::from_le_bytes(*id)).collect());
        }
        let ids: Vec<Id> = serde_json::from_str(data.get()).map_err(failure)?;
        area.check_count(ids.len())?;
        Ok(ids.into_iter().map(|id| id.0).collect())
    }
}
