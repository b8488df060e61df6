//! Tiled's XML format.
//!
//! The `tiled` crate does not fit here: it opens every tileset and object template that a map names,
//! hides global ids, cannot read `<tile>` elements, and aborts when memory runs out.

use std::str::FromStr;

use quick_xml::events::{BytesStart, Event};

use super::{
    Layer, SizeCheck, broken, check_orientation,
    choice::{Appearance, LayerChooser},
    data::{Area, read_csv, unpack},
    layer_info,
};
use crate::{error::Result, fallible::try_push, os::heap::Room};

/// The chosen tile layer as it stands in the file.
#[derive(Default)]
struct RawLayer {
    encoding: String,
    compression: String,
    /// Each block's area, and its data without white space.
    blocks: Vec<(Area, String)>,
}

/// What has been read of the `<map>` element.
struct Map<'a> {
    is_infinite: bool,
    size: Option<(u32, u32)>,
    tile_size: (u32, u32),
    first_kind: Option<u32>,
    chooser: LayerChooser<'a>,
    chosen: Option<RawLayer>,
    is_in_chosen: bool,
    is_in_block: bool,
}

fn text_of(element: &BytesStart<'_>, name: &str) -> Result<String> {
    let Some(attribute) = element.try_get_attribute(name).map_err(broken)? else {
        return Ok(String::new());
    };
    Room::for_bytes(attribute.value.len())?;
    Ok(attribute.unescape_value().map_err(broken)?.into_owned())
}

fn number_of<T: FromStr>(element: &BytesStart<'_>, name: &str) -> Result<T> {
    let text = text_of(element, name)?;
    text.trim().parse().map_err(|_| {
        let tag = String::from_utf8_lossy(element.name().0);
        broken(format!("<{tag}> has the {name} {:?}", format!("{text:.40}")))
    })
}

/// Reads an attribute that the import can do without, so a malformed one counts as absent.
fn optional_number<T: FromStr>(element: &BytesStart<'_>, name: &str) -> Result<Option<T>> {
    Ok(text_of(element, name)?.trim().parse().ok())
}

fn area_of(element: &BytesStart<'_>) -> Result<Area> {
    let (width, height) = (number_of(element, "width")?, number_of(element, "height")?);
    Ok(Area { width, height, ..Area::default() })
}

fn appearance_of(element: &BytesStart<'_>) -> Result<Appearance> {
    let offset = [optional_number(element, "offsetx")?, optional_number(element, "offsety")?];
    Ok(Appearance::new(
        offset,
        optional_number(element, "opacity")?,
        &text_of(element, "tintcolor")?,
    ))
}

impl<'a> Map<'a> {
    fn new(root: &BytesStart<'_>, wanted: Option<&'a str>) -> Result<Self> {
        match root.name().0 {
            b"map" => check_orientation(&text_of(root, "orientation")?)?,
            b"tileset" => return Err(broken("it is a tileset")),
            _ => return Err(broken("it does not start with <map>")),
        }
        let tile_width = optional_number(root, "tilewidth")?.unwrap_or(0);
        let tile_height = optional_number(root, "tileheight")?.unwrap_or(0);
        Ok(Self {
            is_infinite: text_of(root, "infinite")? == "1",
            size: optional_number(root, "width")?.zip(optional_number(root, "height")?),
            tile_size: (tile_width, tile_height),
            first_kind: None,
            chooser: LayerChooser::new(wanted),
            chosen: None,
            is_in_chosen: false,
            is_in_block: false,
        })
    }

    /// Handles a start tag, and says whether the element's contents have to be read.
    fn open(&mut self, element: &BytesStart<'_>) -> Result<bool> {
        let layer = self.chosen.as_mut().filter(|_| self.is_in_chosen);
        match (element.name().0, layer) {
            (b"tileset", None) => {
                let first_kind = optional_number(element, "firstgid")?;
                self.first_kind = self.first_kind.into_iter().chain(first_kind).min();
                return Ok(false);
            }
            (b"group", None) => {
                self.chooser.enter_group(text_of(element, "name")?, appearance_of(element)?)?
            }
            (b"layer", None) => {
                if !self.chooser.offer(&text_of(element, "name")?, appearance_of(element)?) {
                    return Ok(false);
                }
                let mut layer = RawLayer::default();
                if !self.is_infinite {
                    layer.blocks.push((area_of(element)?, String::new()));
                }
                self.chosen = Some(layer);
                self.is_in_chosen = true;
            }
            (b"data", Some(layer)) => {
                layer.encoding = text_of(element, "encoding")?;
                layer.compression = text_of(element, "compression")?;
                self.is_in_block = !self.is_infinite;
            }
            (b"chunk", Some(layer)) => {
                if !self.is_infinite {
                    return Err(broken("it has chunks, but is not infinite"));
                }
                let (x, y) = (number_of(element, "x")?, number_of(element, "y")?);
                try_push(&mut layer.blocks, (Area { x, y, ..area_of(element)? }, String::new()))?;
                self.is_in_block = true;
            }
            (b"tile", Some(_)) if self.is_in_block => {
                let id = text_of(element, "gid")?;
                self.add_data(if id.is_empty() { "0" } else { &id })?;
                self.add_data(",")?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn close(&mut self, name: &[u8]) {
        match name {
            b"group" => self.chooser.leave_group(),
            b"layer" => self.is_in_chosen = false,
            b"data" | b"chunk" => self.is_in_block = false,
            _ => {}
        }
    }

    fn add_data(&mut self, data: &str) -> Result<()> {
        if let Some((_, text)) = self.chosen.as_mut().and_then(|layer| layer.blocks.last_mut()) {
            text.try_reserve(data.len())?;
            text.extend(data.split_ascii_whitespace());
        }
        Ok(())
    }
}

fn read_map<'a>(text: &str, wanted: Option<&'a str>) -> Result<Map<'a>> {
    let mut reader = quick_xml::Reader::from_str(text);
    reader.expand_empty_elements(true);
    let mut root: Option<Map<'a>> = None;
    loop {
        let event = reader.read_event().map_err(|cause| {
            let line = text.bytes().take(reader.buffer_position()).filter(|&b| b == b'\n').count();
            broken(format!("line {}: {cause}", line + 1))
        })?;
        match (event, &mut root) {
            (Event::Start(element), None) => root = Some(Map::new(&element, wanted)?),
            (Event::Start(element), Some(map)) => {
                let reads_contents = map.open(&element)?;
                if !reads_contents {
                    reader.read_to_end(element.name()).map_err(broken)?;
                }
            }
            (Event::End(element), _) if element.name().0 == b"map" => {
                // The reader takes a file that is cut off inside its last tag for a whole one.
                let is_whole = text.as_bytes().get(reader.buffer_position() - 1) == Some(&b'>');
                let map = root.filter(|_| is_whole);
                return map.ok_or_else(|| broken("the file ends before </map>"));
            }
            (Event::End(element), Some(map)) => map.close(element.name().0),
            (Event::Text(part), Some(map)) if map.is_in_block => {
                Room::for_bytes(part.len())?;
                map.add_data(&part.unescape().map_err(broken)?)?
            }
            (Event::CData(part), Some(map)) if map.is_in_block => {
                map.add_data(&String::from_utf8_lossy(&part))?
            }
            (Event::Eof, _) => return Err(broken("the file ends before </map>")),
            _ => {}
        }
    }
}

impl RawLayer {
    fn read(&self, is_infinite: bool, check_size: SizeCheck) -> Result<Layer> {
        let is_base64 = match self.encoding.as_str() {
            "" | "csv" => false,
            "base64" => true,
            other => return Err(broken(format!("the encoding \"{other:.40}\" is unknown"))),
        };
        let blocks = self.blocks.iter().map(|(area, text)| (*area, text));
        Layer::of_blocks(blocks, is_infinite, check_size, |text, area| {
            if is_base64 { unpack(text, &self.compression, area) } else { read_csv(text, area) }
        })
    }
}

pub fn import(text: &str, wanted: Option<&str>, check_size: SizeCheck) -> Result<Layer> {
    let map = read_map(text, wanted)?;
    let (outline, name, appearance) = map.chooser.finish(map.chosen)?;
    let layer = outline.read(map.is_infinite, check_size).map_err(|error| error.about(name))?;
    let frame = map.size.filter(|_| map.is_infinite);
    Ok(Layer { info: layer_info(map.first_kind, map.tile_size, appearance), frame, ..layer })
}
