//! Takes the folders out of a document before it is written, since their names can tell who the
//! player is. A file's own name stays, and so does text that the host wrote itself.

use std::path::{Component, Path, PathBuf};

use rustc_hash::FxHashSet;

use super::{Command, Description, Document, Edit, Item, Resource};
use crate::{
    abi,
    context::{
        feature_list::{each_feature, match_edit},
        feature_macros::Listed,
    },
    error::{Error, Result},
    features::Feature,
    handle::Kind,
    resources::Payload,
};

/// Both separators count on every system, since a file may be saved again on another one.
const SEPARATORS: [char; 2] = ['/', '\\'];

fn file_name(path: &str) -> &str {
    path.trim_end_matches(SEPARATORS).rsplit(SEPARATORS).next().unwrap_or_default()
}

fn is_absolute(text: &str) -> bool {
    let has_drive = matches!(text.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    let rest = &text[if has_drive { 2 } else { 0 }..];
    rest.starts_with(SEPARATORS)
        && rest.trim_start_matches(SEPARATORS).starts_with(|next: char| !next.is_whitespace())
}

/// Whether any word of `name` ends with a file extension.
fn has_extension(name: &str) -> bool {
    name.split([' ', ',']).any(|word| {
        let extension = word.rsplit_once('.').map_or("", |parts| parts.1);
        extension.starts_with(|first: char| first.is_ascii_alphabetic())
    })
}

/// Whether the label is the path that the resource was loaded from, as it is when the host gives none.
/// Only some kinds remember their files; for the others, it counts if it looks like a path.
fn is_labelled_by_path(resource: &Resource) -> bool {
    let label = &resource.label;
    if !label.contains(SEPARATORS) {
        return false;
    }
    let path = Path::new(label);
    // An origin has absolute paths, which lack the label's leading `.` and, on Windows, its `..`.
    let is_dots = |part: &Component| matches!(part, Component::CurDir | Component::ParentDir);
    let tail: PathBuf = path.components().skip_while(is_dots).collect();
    let mut files = resource.origin.iter().flat_map(|origin| origin.paths());
    if files.any(|file| file.ends_with(&tail)) {
        return true;
    }
    let looks_like_file = has_extension(file_name(label));
    if resource.description.kind().is(Kind::FROM_FILE) {
        looks_like_file || is_absolute(label) || path.is_file()
    } else {
        looks_like_file && (is_absolute(label) || label.contains(".."))
    }
}

/// Strips folders from text outside quotes, where a compiler or the system may have put a path.
fn strip_bare(clause: &str) -> String {
    let Some(last) = clause.rfind(SEPARATORS) else { return clause.into() };
    let first = clause.find(SEPARATORS).unwrap_or(last);
    let word = clause[..first].rfind(' ').map_or(0, |space| space + 1);
    let name = &clause[last + 1..];
    if name.contains(", line ") {
        // A place in a shader, whose folder may have spaces.
        name.into()
    } else if is_absolute(&clause[word..]) || has_extension(name) {
        format!("{}{name}", &clause[..word])
    } else {
        clause.into()
    }
}

/// The length of the text up to its first quote that is not escaped.
fn quoted_length(text: &str) -> Option<usize> {
    let mut is_escaped = false;
    text.bytes().position(|byte| {
        let is_end = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_end
    })
}

/// Strips the folders from each path in a message. kakan's messages quote paths and labels as Rust's
/// `Debug` does. `labels` are the host's own, quoted in that way, and are left as they are.
fn strip_message(message: &str, labels: &FxHashSet<String>) -> String {
    let mut stripped = String::new();
    for mut rest in message.split_inclusive('\n') {
        loop {
            let quote =
                rest.find('"').and_then(|at| Some((at, at + 2 + quoted_length(&rest[at + 1..])?)));
            let (start, end) = quote.unwrap_or((rest.len(), rest.len()));
            stripped.extend(rest[..start].split_inclusive(": ").map(strip_bare));
            if quote.is_none() {
                break;
            }
            let quoted = &rest[start..end];
            if labels.contains(quoted) {
                stripped += quoted;
            } else {
                let inside = quoted[1..quoted.len() - 1].replace("\\\\", "/");
                let name = inside.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
                stripped.extend(["\"", name, "\""]);
            }
            rest = &rest[end..];
        }
    }
    stripped
}

/// Strips folders from a message that kakan draws, since a snapshot holds the pixels.
pub fn without_folders(message: &str) -> String {
    strip_message(message, &FxHashSet::default())
}

impl Document {
    /// Must come before [`Document::make_portable`], which drops the origins that this needs.
    pub fn strip_folders(&mut self) -> Result<()> {
        let mut paths = FxHashSet::default();
        for resource in self.all_resources().filter(|each| is_labelled_by_path(each)) {
            paths.try_reserve(1)?;
            paths.insert(resource.label.clone());
        }
        let mut labels = FxHashSet::default();
        for Resource { label, .. } in self.all_resources() {
            // This reaches the pieces that have their owner's label, such as a model's texture.
            if paths.contains(label) {
                *label = file_name(label).into();
            } else if label.contains(SEPARATORS) {
                labels.try_reserve(1)?;
                labels.insert(format!("{label:?}"));
            }
        }
        let strip = |error: &mut Error| {
            *error = Error::new(error.code(), strip_message(error.message(), &labels));
        };
        for resource in self.all_resources() {
            match &mut resource.description {
                Description::Unloaded(cause) => strip(cause),
                Description::Plain(Payload::Shader(source)) => source.strip_folders(),
                other => {
                    each_feature!(F => if let Some(own) = F::description_in(other) {
                        F::reword_failure(own, &strip)?;
                    });
                }
            }
        }
        for item in &mut self.queue {
            match item {
                Item::Command(Command::Edit(_, Edit::Failure(cause))) => strip(cause),
                Item::Command(Command::Edit(_, Edit::Shader { source, .. })) => {
                    source.strip_folders()
                }
                Item::Command(Command::Edit(_, edit)) => match_edit!(edit,
                    F(own) => F::reword_failure_in_edit(own, &strip)?,
                    _ => {}
                ),
                _ => {}
            }
        }
        for event in &mut self.events {
            // That message is nothing but the path.
            event.message = if event.kind == abi::EVENT_CAPTURED && event.status == abi::OK {
                file_name(&event.message).into()
            } else {
                strip_message(&event.message, &labels)
            };
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strip(message: &str) -> String {
        strip_message(message, &["\"ui/button\"".to_owned()].into_iter().collect())
    }

    #[test]
    fn no_folder_is_left_in_a_message() {
        let folders =
            ["/home/Ann Lee/é", "C:\\Users\\Ann, Lee", "\\\\server\\Ann", "../Ann's mods", "Ann"];
        for folder in folders {
            let path = format!("{folder}{}a.png", if folder.contains('\\') { '\\' } else { '/' });
            assert_eq!(
                strip(&format!("texture {path:?}: cannot read {path:?}: no")),
                "texture \"a.png\": cannot read \"a.png\": no"
            );
            assert_eq!(strip(&format!("x: {path}, line 3: no\ny")), "x: a.png, line 3: no\ny");
            assert_eq!(strip(&format!("cannot open {path}: no")), "cannot open a.png: no");
        }
        assert_eq!(strip("\"/a \\\"b\\\": c/d/\" is not a folder"), "\"d\" is not a folder");
    }

    #[test]
    fn other_text_stays() {
        for message in [
            "drawing with gl on GeForce GTX 1080/PCIe/SSE2",
            "a.frag, line 2: '/' : wrong operand types",
            "mesh \"ui/button\": 1 / 2.5 of a \"quote",
        ] {
            assert_eq!(strip(message), message);
        }
    }
}
