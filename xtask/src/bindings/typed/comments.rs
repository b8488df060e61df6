//! The header's comments, in the terms of the typed layer, which has no pointers, sizes of structs or strides.

use anyhow::{Result, ensure};

use super::camel;
use crate::bindings::{model::Api, pascal::comment};

const LINE_WIDTH: usize = 120;

/// A sentence with any of these is only about how C passes something.
const ONLY_FOR_C: &[&str] = &[
    "Set `struct_size`",
    "Their `struct_size`",
    "A stride is",
    "Each stride is",
    "`needed`",
    "gets its size",
    "`pixels_size`",
    "It must not throw",
];

/// Phrases of C's, each with Pascal's. They are replaced in this order.
const PHRASES: &[(&str, &str)] = &[
    ("A pointer that must be given is null", "Something that must be given is left out"),
    (
        "A `struct_size` or stride is impossible",
        "The size of a struct of the unit kakan is impossible",
    ),
    (", with their count and stride", ""),
    ("`count` sprites that are `stride` bytes apart", "many sprites"),
    ("`count` points, each an X and a Y", "`points`"),
    (", of which there are `size`", ""),
    ("has `count` of them", "has them"),
    ("has `count` sets of", "has"),
    ("Null leaves it to them", "Without it, it is theirs"),
    ("a shader's `buffer` block", "a shader's buffer block"),
    ("A `buffer` block", "A buffer block"),
    ("the two floats of ", ""),
    (", as three floats", ""),
    (", as three doubles", ""),
    (", as 16 floats,", ""),
    ("With 1, ", "With True, "),
    (", and may be null.", "."),
    ("; `target` may be null", ""),
    ("A null `place` takes", "Leaving out `place` takes"),
    ("Null unregisters", "nil unregisters"),
    ("Null is ", "Left out, it is "),
    ("Null if ", "Left out if "),
    ("Null ", "Leaving it out "),
    ("With null, ", "Without it, "),
    ("With null ", "Without it, "),
    ("with null,", "without it,"),
    ("with null ", "without one "),
    (", or null for none", ", if any"),
    (", or null.", ", if any."),
    (" null", " left out"),
];

/// Such as "Either may be null.", which the layer's fields and overloads say by themselves.
fn only_allows_null(sentence: &str) -> bool {
    sentence.trim_end().ends_with("ay be null.") && !sentence.contains([',', ';'])
}

/// Gives each part between backquotes to `rename`.
fn with_names(text: &str, rename: impl Fn(&str) -> Option<String>) -> String {
    let part = |(at, part): (usize, &str)| {
        Some(part).filter(|_| at % 2 == 1).and_then(&rename).unwrap_or_else(|| part.into())
    };
    text.split('`').enumerate().map(part).collect::<Vec<_>>().join("`")
}

fn wrapped(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < width => line.extend([" ", word]),
            _ => lines.push(word.into()),
        }
    }
    lines
}

/// A comment of the header's. Its names are still C's, until [`finish`].
pub fn documentation(lines: &[String], indent: &str) -> String {
    let text = lines.join(" ");
    let is_kept = |sentence: &&str| {
        !only_allows_null(sentence) && !ONLY_FOR_C.iter().any(|words| sentence.contains(words))
    };
    let kept: String = text.split_inclusive(". ").filter(is_kept).collect();
    let reworded = PHRASES.iter().fold(kept, |text, (c, pascal)| text.replace(c, pascal));
    comment(wrapped(&reworded, LINE_WIDTH - indent.len() - "// ".len()), indent)
}

/// The name of a constant, a struct, a field or a parameter. A function keeps its own, by which its method is found.
fn pascal_name(api: &Api, name: &str) -> Option<String> {
    if let Some(constant) = name.strip_prefix("KAKAN_") {
        let is_family = constant.ends_with('_');
        let is_known = is_family || api.constants.iter().any(|each| each.name == constant);
        return is_known
            .then(|| format!("k{}{}", camel(constant), if is_family { "*" } else { "" }));
    }
    if let Some(record) = name.strip_prefix("kakan_") {
        let record = camel(record);
        return api.structs.iter().any(|each| each.name == record).then(|| format!("TK{record}"));
    }
    let fields = api.structs.iter().flat_map(|each| &each.fields);
    let params = api.functions.iter().flat_map(|each| &each.params);
    fields.chain(params).any(|each| each.name == name).then(|| camel(name))
}

/// Puts Pascal's names into the comments of the whole unit, and refuses one of its interface that is still about C.
pub fn finish(api: &Api, unit: &str) -> Result<String> {
    let is_comment = |line: &&str| line.trim_start().starts_with("//");
    for line in unit.lines().take_while(|line| *line != "implementation").filter(is_comment) {
        let mut words = line.split(|each: char| !each.is_alphanumeric() && each != '_');
        ensure!(
            !words.any(|word| ["null", "Null", "stride", "struct_size", "sizeof"].contains(&word)),
            "add a phrase to xtask/src/bindings/typed/comments.rs for this comment:\n{line}"
        );
    }
    let renamed = |line: &str| match is_comment(&line) {
        true => with_names(line, |name| pascal_name(api, name)),
        false => line.into(),
    };
    Ok(unit.split_inclusive('\n').map(renamed).collect())
}
