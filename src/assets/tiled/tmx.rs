//! Tiled's XML format, through the `tiled` crate.
//!
//! That crate opens every tileset and object template that a map names, hides global ids, cannot
//! read `<tile>` elements, and trusts the data's length. So it is given a reduced map: the chosen
//! layer alone, checked, over one tileset that starts at id 1.

use std::{io::Cursor, path::Path, str::FromStr};

use quick_xml::events::{BytesStart, Event};

use super::{
    Layer, SizeCheck, broken, check_orientation, choose,
    data::{Area, unpack},
};
use crate::error::Result;

const MAX_GROUP_DEPTH: usize = 128;

/// A tile layer as it stands in the file.
#[derive(Default)]
struct Outline {
    infinite: bool,
    encoding: String,
    compression: String,
    blocks: Vec<(Area, String)>,
}

fn text_of(element: &BytesStart<'_>, name: &str) -> Result<String> {
    let Some(attribute) = element.try_get_attribute(name).map_err(broken)? else {
        return Ok(String::new());
    };
    Ok(attribute.unescape_value().map_err(broken)?.into_owned())
}

fn number_of<T: FromStr>(element: &BytesStart<'_>, name: &str) -> Result<T> {
    let text = text_of(element, name)?;
    let tag = || String::from_utf8_lossy(element.name().0).into_owned();
    text.trim().parse().map_err(|_| broken(format!("<{}> has the {name} {text:?}", tag())))
}

fn size_of(element: &BytesStart<'_>) -> Result<Area> {
    let (width, height) = (number_of(element, "width")?, number_of(element, "height")?);
    Ok(Area { width, height, ..Area::default() })
}

fn outline(text: &str) -> Result<Vec<(Vec<String>, Outline)>> {
    let mut reader = quick_xml::Reader::from_str(text);
    reader.expand_empty_elements(true);
    let (mut layers, mut groups) = (Vec::new(), Vec::new());
    let (mut in_map, mut infinite, mut in_block) = (false, false, false);
    loop {
        let event = reader.read_event().map_err(|cause| {
            let line = text.bytes().take(reader.buffer_position()).filter(|&b| b == b'\n').count();
            broken(format!("line {}: {cause}", line + 1))
        })?;
        let mut data = None;
        let layer = layers.last_mut().map(|(_, layer): &mut (_, Outline)| layer);
        match event {
            Event::Start(element) => match (element.name().0, layer) {
                (b"map", _) if !in_map => {
                    check_orientation(&text_of(&element, "orientation")?)?;
                    (in_map, infinite) = (true, text_of(&element, "infinite")? == "1");
                }
                (b"tileset", _) if !in_map => return Err(broken("it is a tileset")),
                _ if !in_map => return Err(broken("it does not start with <map>")),
                (b"group", _) if groups.len() < MAX_GROUP_DEPTH => {
                    groups.push(text_of(&element, "name")?)
                }
                (b"group", _) => return Err(broken("its groups are nested too deep")),
                (b"layer", _) => {
                    let blocks = if infinite {
                        Vec::new()
                    } else {
                        vec![(size_of(&element)?, String::new())]
                    };
                    let path = [&groups[..], &[text_of(&element, "name")?]].concat();
                    layers.push((path, Outline { infinite, blocks, ..Outline::default() }));
                }
                (b"data", Some(layer)) => {
                    layer.encoding = text_of(&element, "encoding")?;
                    layer.compression = text_of(&element, "compression")?;
                    in_block = !infinite;
                }
                (b"chunk", Some(layer)) => {
                    if !infinite {
                        return Err(broken("it has chunks, but is not infinite"));
                    }
                    let (x, y) = (number_of(&element, "x")?, number_of(&element, "y")?);
                    layer.blocks.push((Area { x, y, ..size_of(&element)? }, String::new()));
                    in_block = true;
                }
                (b"tile", _) if in_block => {
                    let id = text_of(&element, "gid")?;
                    data = Some(if id.is_empty() { "0,".into() } else { id + "," });
                }
                _ => _ = reader.read_to_end(element.name()).map_err(broken)?,
            },
            Event::End(element) => match element.name().0 {
                b"map" if text.contains("</map>") => return Ok(layers),
                b"group" => _ = groups.pop(),
                b"data" | b"chunk" => in_block = false,
                _ => {}
            },
            Event::Text(part) if in_block => {
                data = Some(part.unescape().map_err(broken)?.into_owned())
            }
            Event::CData(part) if in_block => {
                data = Some(String::from_utf8_lossy(&part).into_owned())
            }
            Event::Eof => return Err(broken("the file ends before </map>")),
            _ => {}
        }
        if let (Some(data), Some((_, layer))) = (data, layers.last_mut())
            && let Some((_, text)) = layer.blocks.last_mut()
        {
            text.extend(data.split_ascii_whitespace());
        }
    }
}

impl Outline {
    fn reduced_map(&self, check_size: SizeCheck) -> Result<String> {
        Area::check_all(self.blocks.iter().map(|block| block.0), check_size)?;
        let encoding = match (self.encoding.as_str(), self.compression.as_str()) {
            ("" | "csv", _) => r#"encoding="csv""#.to_owned(),
            ("base64", "") => r#"encoding="base64""#.to_owned(),
            ("base64", compression) => format!(r#"encoding="base64" compression={compression:?}"#),
            (other, _) => return Err(broken(format!("the encoding {other:?} is unknown"))),
        };
        let mut data = String::new();
        for (area, text) in &self.blocks {
            let text = text.trim_end_matches(',');
            if self.encoding == "base64" {
                unpack(text, &self.compression, *area)?;
            } else if let Some(id) =
                text.split_terminator(',').find(|id| id.parse::<u32>().is_err())
            {
                return Err(broken(format!("{:?} is not a tile id", format!("{id:.40}"))));
            } else {
                area.check_count(text.split_terminator(',').count())?;
            }
            let Area { x, y, width, height } = area;
            data += &match self.infinite {
                true => format!(
                    r#"<chunk x="{x}" y="{y}" width="{width}" height="{height}">{text}</chunk>"#
                ),
                false => text.to_owned(),
            };
        }
        let Area { width, height, .. } =
            self.blocks.first().map(|block| block.0).unwrap_or_default();
        let size = format!(r#"width="{width}" height="{height}""#);
        let infinite = u8::from(self.infinite);
        Ok(format!(
            r#"<map version="1" orientation="orthogonal" {size} tilewidth="1" tileheight="1" infinite="{infinite}">
               <tileset firstgid="1" name="" tilewidth="1" tileheight="1" tilecount="0" columns="0"></tileset>
               <layer {size}><data {encoding}>{data}</data></layer></map>"#
        ))
    }

    fn read(&self, check_size: SizeCheck) -> Result<Layer> {
        let text = self.reduced_map(check_size)?;
        let open = |_: &Path| Ok::<_, std::io::Error>(Cursor::new(text.as_bytes()));
        let map = tiled::Loader::with_reader(open).load_tmx_map("map.tmx").map_err(broken)?;
        let id = |tile: Option<&tiled::LayerTileData>| tile.map_or(0, |tile| tile.id() + 1);
        let cells = |width: u32, height: u32| {
            (0..height as i32).flat_map(move |y| (0..width as i32).map(move |x| (x, y)))
        };
        match map.get_layer(0).and_then(|layer| layer.as_tile_layer()) {
            Some(tiled::TileLayer::Finite(layer)) => {
                let ids = cells(map.width, map.height).map(|(x, y)| id(layer.get_tile_data(x, y)));
                Ok(Layer::finite(map.width, map.height, ids.collect()))
            }
            Some(tiled::TileLayer::Infinite(layer)) => {
                let (width, height) = (tiled::ChunkData::WIDTH, tiled::ChunkData::HEIGHT);
                let tiles = || {
                    layer.chunk_data().flat_map(|((column, row), chunk)| {
                        let (left, top) = (column * width as i32, row * height as i32);
                        cells(width, height)
                            .map(move |(x, y)| (left + x, top + y, id(chunk.get_tile_data(x, y))))
                    })
                };
                Layer::around(tiles, check_size)
            }
            None => Err(broken("the layer has no data")),
        }
    }
}

pub fn import(text: &str, wanted: Option<&str>, check_size: SizeCheck) -> Result<Layer> {
    let (name, layer) = choose(outline(text)?, wanted)?;
    layer.read(check_size).map_err(|error| error.about(name))
}
