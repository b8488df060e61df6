//! Checks that the library's imports run one way: never to a later group of `src/lib.rs`, and within
//! a group never in a circle.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use anyhow::{Context, Result, ensure};

use crate::shell::root;

/// Each module's group. A blank line ends one.
fn groups(lib: &str) -> BTreeMap<&str, usize> {
    let mut group = 0;
    let module = |line| {
        group += usize::from(str::is_empty(line));
        Some((line.split_once("mod ")?.1.strip_suffix(';')?, group))
    };
    lib.lines().filter_map(module).collect()
}

/// The first name of a path, or of each in a list such as `{a::{b, c}, d}`.
fn first_names(text: &str) -> Vec<&str> {
    let mut starts = vec![0];
    let mut depth = 0;
    for (at, character) in text.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        match (depth, character) {
            (..=0, _) => break,
            (1, '{' | ',') => starts.push(at + 1),
            _ => {}
        }
    }
    let ends_name = |character: char| !character.is_alphanumeric() && character != '_';
    starts.into_iter().filter_map(|at| text[at..].trim_start().split(ends_name).next()).collect()
}

/// Each file is its path below `src`, and its text.
fn check_files(lib: &str, files: &[(String, String)]) -> Result<()> {
    let groups = groups(lib);
    let mut imports = BTreeSet::new();
    for (path, text) in files {
        let parts: Vec<&str> =
            path.trim_end_matches(".rs").trim_end_matches("/mod").split('/').collect();
        let (&own, group) =
            groups.get_key_value(parts[0]).with_context(|| format!("src/lib.rs lacks {path}"))?;
        let code: String = text
            .lines()
            .filter_map(|line| line.split("//").next())
            .flat_map(|line| [line, "\n"])
            .collect();
        for root in ["crate::".into(), "super::".repeat(parts.len())] {
            let names =
                code.match_indices(&root).flat_map(|(at, _)| first_names(&code[at + root.len()..]));
            for (&other, other_group) in names.filter_map(|name| groups.get_key_value(name)) {
                ensure!(
                    other_group <= group,
                    "src/{path} imports {other}, which is of a later group in src/lib.rs"
                );
                imports.extend((other != own).then_some((own, other)));
            }
        }
    }
    // Only a circle is left once no import leads to a module that has none, or from one that none leads to.
    let is_end = |imports: &BTreeSet<(&str, &str)>, (from, to): (&str, &str)| {
        imports.iter().all(|each| each.0 != to) || imports.iter().all(|each| each.1 != from)
    };
    while let Some(&end) = imports.iter().find(|&&each| is_end(&imports, each)) {
        imports.remove(&end);
    }
    ensure!(imports.is_empty(), "these imports run in a circle: {imports:?}");
    Ok(())
}

fn read(src: &Path, below: &str, files: &mut Vec<(String, String)>) -> Result<()> {
    for entry in fs::read_dir(src.join(below))? {
        let path = format!("{below}{}", entry?.file_name().to_string_lossy());
        if src.join(&path).is_dir() {
            read(src, &format!("{path}/"), files)?;
        } else if path.ends_with(".rs") && path != "lib.rs" {
            let text = fs::read_to_string(src.join(&path))?;
            files.push((path, text));
        }
    }
    Ok(())
}

pub fn check() -> Result<()> {
    let src = root().join("src");
    let mut files = Vec::new();
    read(&src, "", &mut files)?;
    check_files(&fs::read_to_string(src.join("lib.rs"))?, &files)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_from_a_later_group_or_in_a_circle_fails() {
        let lib = "// First.\nmod low;\nmod peer;\n\n#[cfg(test)]\nmod high;\n";
        let later = Some("imports high, which is of a later group");
        for (path, text, failure) in [
            ("high/mod.rs", "use crate::{high::a, low::b, peer};", None),
            ("low.rs", "use crate::{low::{a, high}}; // As crate::high does.", None),
            ("low/a.rs", "use super::high;", None),
            ("low.rs", "use crate::high;", later),
            ("low.rs", "use crate::{\n    low::{a, b}, // Why.\n    high::*,\n};", later),
            ("low/a.rs", "fn a() { crate::high::b() }", later),
            ("low/mod.rs", "use super::high;", later),
            ("low/a.rs", "use super::super::high;", later),
            ("low.rs", "use crate::peer;", Some(r#"circle: {("low", "peer"), ("peer", "low")}"#)),
            ("stray.rs", "", Some("src/lib.rs lacks stray.rs")),
        ] {
            let files = [("peer.rs", "use crate::low;"), (path, text)];
            let outcome = check_files(lib, &files.map(|(path, text)| (path.into(), text.into())));
            match (outcome, failure) {
                (Err(error), Some(cause)) => assert!(error.to_string().contains(cause), "{error}"),
                (outcome, _) => assert_eq!(outcome.is_ok(), failure.is_none(), "{text}"),
            }
        }
    }
}
