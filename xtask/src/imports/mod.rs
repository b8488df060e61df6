//! Checks the layout of `src`, whose rows are the groups of modules in `src/lib.rs`:
//!
//! - A file imports only from its own row and those above it. So no feature names the context.
//! - A row's modules do not import each other in a circle. Nor do those of `base` or of `features`.
//! - The core names no feature, not even in a comment or a shader.
//! - The context names features only in its list.

mod paths;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};

use self::paths::ModulePath;
use crate::shell::root;

const CORE: [&str; 5] = ["shader", "resources", "frame", "gpu", "shading"];
/// The folders of features whose names are everyday words of graphics too, as in "model matrix".
/// The core may use those words, but not those features' kinds of handle.
const EVERYDAY_NAMES: [&str; 6] = ["instances", "levels", "models", "sprites", "text", "worlds"];
/// Words that belong to a feature, beside the name of its folder.
const FEATURE_WORDS: [&str; 4] = ["figure", "glyph", "terrain", "tilemap"];
const FEATURE_LIST: &str = "context/feature_list.rs";
/// The context draws its overlay with this feature, which has no resources.
const USED_BY_CONTEXT: &str = "text";

struct File {
    /// Below `src`.
    path: String,
    text: String,
}

struct Layout<'a> {
    /// The row of each module of the crate's root.
    rows: BTreeMap<&'a str, usize>,
    /// The modules of `base`, which the crate's root re-exports.
    base: BTreeSet<&'a str>,
    features: BTreeSet<&'a str>,
    /// The variants of `Kind` that features own.
    feature_kinds: BTreeSet<&'a str>,
}

impl<'a> Layout<'a> {
    fn new(lib: &'a str, files: &'a [File]) -> Self {
        let mut rows = BTreeMap::new();
        for (row, paragraph) in lib.split("\n\n").enumerate() {
            let modules = paragraph.lines().filter_map(|line| line.strip_prefix("mod "));
            rows.extend(modules.map(|module| (module.trim_end_matches(';'), row)));
        }
        let mut base = BTreeSet::new();
        let mut features = BTreeSet::new();
        let mut feature_kinds = BTreeSet::new();
        for file in files {
            if let ["base", module, ..] = paths::module_of(&file.path)[..] {
                base.insert(module);
            }
            if let Some((folder, _)) =
                file.path.strip_prefix("features/").and_then(|below| below.split_once('/'))
            {
                features.insert(folder);
                let kinds = file.text.split("const KIND: Kind = Kind::").skip(1);
                feature_kinds.extend(kinds.filter_map(|rest| rest.split(';').next()));
            }
        }
        Self { rows, base, features, feature_kinds }
    }

    /// The part of the library that a path leads into, which is what circles are looked for between.
    fn part_of<'p>(&self, path: &[&'p str]) -> Option<ModulePath<'p>> {
        match *path {
            ["base", module, ..] | [module, ..] if self.base.contains(module) => {
                Some(vec!["base", module])
            }
            ["features", folder, ..] if self.features.contains(folder) => {
                Some(vec!["features", folder])
            }
            [module, ..] if self.rows.contains_key(module) => Some(vec![module]),
            _ => None,
        }
    }

    fn check_import(&self, file: &File, own: &[&str], other: &[&str]) -> Result<()> {
        let path = &file.path;
        ensure!(
            (own[0], other[0]) != ("features", "context"),
            "src/{path} names the context, which a feature may reach only through its services"
        );
        ensure!(
            self.rows[other[0]] <= self.rows[own[0]],
            "src/{path} imports {}, which is of a later row in src/lib.rs",
            other.join("::")
        );
        Ok(())
    }

    fn feature_kind_in(&self, text: &str) -> Option<String> {
        let named = text.split("Kind::").skip(1);
        let mut kinds = named.filter_map(|rest| rest.split(|each| !paths::is_in_name(each)).next());
        let kind = kinds.find(|kind| self.feature_kinds.contains(kind))?;
        Some(format!("Kind::{kind}"))
    }

    fn feature_word_in(&self, text: &str) -> Option<String> {
        let folders = self.features.iter().filter(|name| !EVERYDAY_NAMES.contains(name));
        let refused: Vec<&str> =
            folders.map(|name| name.trim_end_matches('s')).chain(FEATURE_WORDS).collect();
        words(text).into_iter().find(|word| refused.contains(&word.trim_end_matches('s')))
    }

    fn check_names(&self, file: &File) -> Result<()> {
        let File { path, text } = file;
        let module = paths::module_of(path);
        if CORE.contains(&module[0])
            && let Some(name) = self.feature_kind_in(text).or_else(|| self.feature_word_in(text))
        {
            bail!("src/{path} is of the core, but names a feature: {name}");
        }
        if module[0] == "context" && path != FEATURE_LIST {
            let without_tests = text.split("#[cfg(test)]\nmod tests").next().unwrap_or(text);
            let code = paths::without_comments(without_tests);
            let imported = paths::named_in(&code, &module).into_iter().find_map(|path| {
                let ["features", folder] = self.part_of(&path)?[..] else { return None };
                (folder != USED_BY_CONTEXT).then(|| folder.to_owned())
            });
            if let Some(name) = imported.or_else(|| self.feature_kind_in(&code)) {
                bail!("src/{path} names a feature, which only src/{FEATURE_LIST} may: {name}");
            }
        }
        Ok(())
    }
}

/// The words of prose and of names such as `max_tiles` and `TileMap`, in lower case.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for character in text.chars() {
        if previous.is_lowercase() && character.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphabetic() { character } else { ' ' });
        previous = character;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

fn check_no_circle(mut imports: BTreeSet<(String, String)>) -> Result<()> {
    // An import is in no circle if nothing leads on from its end, or to its start.
    loop {
        let before = imports.clone();
        imports.retain(|(from, to)| {
            before.iter().any(|next| &next.0 == to) && before.iter().any(|last| &last.1 == from)
        });
        if imports == before {
            break;
        }
    }
    let circle: Vec<String> = imports.iter().map(|(from, to)| format!("{from} → {to}")).collect();
    ensure!(circle.is_empty(), "these imports run in a circle: {}", circle.join(", "));
    Ok(())
}

fn check_files(lib: &str, files: &[File]) -> Result<()> {
    let layout = Layout::new(lib, files);
    let mut imports = BTreeSet::new();
    for file in files {
        let module = paths::module_of(&file.path);
        let own =
            layout.part_of(&module).with_context(|| format!("src/lib.rs lacks {}", file.path))?;
        let code = paths::without_comments(&file.text);
        for other in paths::named_in(&code, &module).iter().filter_map(|path| layout.part_of(path))
        {
            layout.check_import(file, &own, &other)?;
            if other != own {
                imports.insert((own.join("::"), other.join("::")));
            }
        }
        layout.check_names(file)?;
    }
    check_no_circle(imports)
}

fn read(src: &Path, below: &str, files: &mut Vec<File>) -> Result<()> {
    for entry in fs::read_dir(src.join(below))? {
        let path = format!("{below}{}", entry?.file_name().to_string_lossy());
        if src.join(&path).is_dir() {
            read(src, &format!("{path}/"), files)?;
        } else if path != "lib.rs" {
            let text = fs::read_to_string(src.join(&path))
                .with_context(|| format!("src/{path} is not source text; see tests/files"))?;
            files.push(File { text, path });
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
