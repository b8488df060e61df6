//! Names, classes and properties.

use std::path::Path;

use super::{Folder, Importer, color_of};
use crate::{
    abi,
    error::Result,
    fallible::try_push,
    features::{
        levels::{Property, Tags},
        tiles::tiled::Node,
    },
    os::heap::Room,
};

const KINDS: [(&str, u32); 8] = [
    ("int", abi::PROPERTY_INT),
    ("float", abi::PROPERTY_FLOAT),
    ("bool", abi::PROPERTY_BOOL),
    ("color", abi::PROPERTY_COLOR),
    ("file", abi::PROPERTY_FILE),
    ("object", abi::PROPERTY_OBJECT),
    ("class", abi::PROPERTY_CLASS),
    ("list", abi::PROPERTY_LIST),
];

/// The text between an element's tags.
pub fn content_of(node: &Node<'_>) -> Result<String> {
    Room::for_bytes(node.text.len())?;
    Ok(node.text.to_string())
}

impl Importer<'_> {
    pub(super) fn tags(&mut self, node: &Node<'_>, folder: Folder<'_>) -> Result<Tags> {
        // Objects and tiles have a class under the name "type" in all versions but 1.9.
        let has_type = matches!(node.tag, "object" | "tile") && node.string("class").is_empty();
        let class = node.owned(if has_type { "type" } else { "class" })?;
        let mut properties = Vec::new();
        self.add_properties(node, "", folder, &mut properties)?;
        // If two properties have the same name, the later one is kept.
        properties.reverse();
        properties.sort_by(|a: &Property, b| a.name.cmp(&b.name));
        properties.dedup_by(|a, b| a.name == b.name);
        Ok(Tags { name: node.owned("name")?.into(), class: class.into(), properties })
    }

    fn add_properties(
        &mut self,
        node: &Node<'_>,
        prefix: &str,
        folder: Folder<'_>,
        all: &mut Vec<Property>,
    ) -> Result<()> {
        for property in node.all("properties").flat_map(|list| list.all("property")) {
            self.add_property(property, [prefix, property.string("name")], folder, all)?;
        }
        Ok(())
    }

    fn add_property(
        &mut self,
        node: &Node<'_>,
        name: [&str; 2],
        folder: Folder<'_>,
        all: &mut Vec<Property>,
    ) -> Result<()> {
        let name_bytes = name[0].len() + name[1].len();
        self.count(name_bytes + size_of::<Property>())?;
        Room::for_bytes(2 * name_bytes)?;
        let name = name.concat();
        let kind = KINDS
            .iter()
            .find(|kind| kind.0 == node.string("type"))
            .map_or(abi::PROPERTY_STRING, |kind| kind.1);
        let mut text =
            if node.string("value").is_empty() { content_of(node)? } else { node.owned("value")? };
        if kind == abi::PROPERTY_FILE && !text.is_empty() && !text.contains("://") {
            if folder.0 != Path::new("") {
                text = folder.resolve(&text)?.to_string_lossy().into();
            }
            Room::for_bytes(text.len())?;
            text = text.replace('\\', "/");
        }
        let prefix = format!("{name}.");
        self.add_properties(node, &prefix, folder, all)?;
        for (at, item) in node.all("item").enumerate() {
            self.add_property(item, [&prefix, &at.to_string()], folder, all)?;
        }
        let number = match kind {
            abi::PROPERTY_BOOL => node.flag("value", false).into(),
            abi::PROPERTY_LIST => node.all("item").count() as f64,
            abi::PROPERTY_INT | abi::PROPERTY_FLOAT | abi::PROPERTY_OBJECT => {
                text.trim().parse().unwrap_or(0.0)
            }
            _ => 0.0,
        };
        let color = if kind == abi::PROPERTY_COLOR { color_of(&text) } else { [0.0; 4] };
        try_push(
            all,
            Property { name, kind, type_name: node.owned("propertytype")?, text, number, color },
        )
    }
}
