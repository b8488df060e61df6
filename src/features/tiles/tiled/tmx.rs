//! Tiled's XML format.

use std::borrow::Cow;

use quick_xml::events::{BytesStart, Event};

use super::{Node, broken, tree::MAX_DEPTH};
use crate::{error::Result, os::heap::Room};

/// The same bytes, borrowed from the file that they lie in. The reader lends them only for one event.
fn in_file<'a>(file: &'a str, part: &[u8]) -> &'a str {
    let start = part.as_ptr().addr().wrapping_sub(file.as_ptr().addr());
    file.get(start..).and_then(|rest| rest.get(..part.len())).unwrap_or_default()
}

/// In XML, each kind of line end stands for a line feed.
fn with_line_feeds(text: &str) -> Result<Cow<'_, str>> {
    if !text.contains('\r') {
        return Ok(text.into());
    }
    Room::for_bytes(text.len().saturating_mul(3))?;
    Ok(text.replace("\r\n", "\n").replace('\r', "\n").into())
}

fn unescape(text: &str) -> Result<Cow<'_, str>> {
    if text.contains('&') {
        Room::for_bytes(text.len())?;
    }
    // Scripts that write maps may leave a bare "&" in a name.
    Ok(quick_xml::escape::unescape(text).unwrap_or(text.into()))
}

/// What an attribute, or the text between tags, stands for.
fn value_of(text: &str) -> Result<Cow<'_, str>> {
    match with_line_feeds(text)? {
        Cow::Borrowed(text) => unescape(text),
        Cow::Owned(text) => Ok(unescape(&text)?.into_owned().into()),
    }
}

fn line_at(file: &[u8], position: usize) -> usize {
    let ends_line = |&at: &usize| matches!(file[at..], [b'\n', ..] | [b'\r', ..] if !file[at..].starts_with(b"\r\n"));
    1 + (0..position.min(file.len())).filter(ends_line).count()
}

fn open<'a>(file: &'a str, element: &BytesStart<'_>) -> Result<Node<'a>> {
    let mut node = Node::new(in_file(file, element.name().0));
    // The check for doubled names would take quadratic time.
    for attribute in element.attributes().with_checks(false) {
        let attribute = attribute.map_err(broken)?;
        node.set(in_file(file, attribute.key.0), value_of(in_file(file, &attribute.value))?)?;
    }
    Ok(node)
}

/// The oldest encoding has an element for each tile. Those become comma-separated text, which takes far less memory.
fn close<'a>(parent: &mut Node<'a>, node: Node<'a>) -> Result<()> {
    if node.tag != "tile" || !matches!(parent.tag, "data" | "chunk") {
        return parent.add(node);
    }
    let id = node.attributes.into_iter().find(|each| each.0 == "gid" && !each.1.is_empty());
    parent.add_text(id.map_or("0".into(), |each| each.1))?;
    parent.add_text(",".into())
}

pub fn parse(file: &str) -> Result<Node<'_>> {
    let mut reader = quick_xml::Reader::from_str(file);
    reader.expand_empty_elements(true);
    let mut open_nodes: Vec<Node<'_>> = Vec::new();
    loop {
        let event = reader.read_event().map_err(|cause| {
            broken(format!("line {}: {cause}", line_at(file.as_bytes(), reader.buffer_position())))
        })?;
        match event {
            Event::Start(_) if open_nodes.len() == MAX_DEPTH => {
                return Err(broken("it is nested too deep"));
            }
            Event::Start(element) => open_nodes.push(open(file, &element)?),
            Event::End(_) if let Some(node) = open_nodes.pop() => match open_nodes.last_mut() {
                Some(parent) => close(parent, node)?,
                // The reader takes a file that is cut off inside its last tag for a whole one.
                None if file.as_bytes().get(reader.buffer_position() - 1) == Some(&b'>') => {
                    return Ok(node);
                }
                None => open_nodes.push(node),
            },
            Event::Text(part)
                if let Some(node) = open_nodes.last_mut()
                    && !part.trim_ascii().is_empty() =>
            {
                // Tile data may be huge, and its line ends mean nothing.
                let read = if matches!(node.tag, "data" | "chunk") { unescape } else { value_of };
                node.add_text(read(in_file(file, &part))?)?
            }
            Event::CData(part) if let Some(node) = open_nodes.last_mut() => {
                node.add_text(with_line_feeds(in_file(file, &part))?)?
            }
            Event::Eof => {
                let root = open_nodes.first().map_or("map", |root| root.tag);
                return Err(broken(format!("the file ends before </{root:.40}>")));
            }
            _ => {}
        }
    }
}
