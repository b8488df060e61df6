//! Finds the paths into the library that one of its files names.

/// The names of a module from the crate's root on, such as `["features", "tiles", "host"]`.
pub type ModulePath<'a> = Vec<&'a str>;

/// `file` is its path below `src`.
pub fn module_of(file: &str) -> ModulePath<'_> {
    let path = file.rsplit_once('.').map_or(file, |(path, _extension)| path);
    path.trim_end_matches("/mod").split('/').collect()
}

pub fn without_comments(text: &str) -> String {
    let lines = text.lines().filter_map(|line| line.split("//").next());
    lines.flat_map(|line| [line, "\n"]).collect()
}

pub fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Every path in `code` that starts with `crate` or `super`, as seen from the crate's root.
pub fn named_in<'a>(code: &'a str, module: &ModulePath<'a>) -> Vec<ModulePath<'a>> {
    let mut found = Vec::new();
    for (at, _) in code.match_indices("crate::").chain(code.match_indices("super::")) {
        let is_start = !code[..at].ends_with(is_in_name) && !code[..at].ends_with("::");
        if is_start {
            read_tree(&code[at..], module.clone(), &mut found);
        }
    }
    found
}

/// Reads a path, or a tree such as `a::{b::c, d}`, that goes on from `path`. Gives the text after it.
fn read_tree<'a>(
    text: &'a str,
    mut path: ModulePath<'a>,
    found: &mut Vec<ModulePath<'a>>,
) -> &'a str {
    let mut rest = text.trim_start();
    if rest.starts_with('{') {
        while rest.starts_with(['{', ',']) {
            rest = read_tree(&rest[1..], path.clone(), found);
            // What is skipped here is a `*` or an `as`.
            rest = rest.trim_start_matches(|character| !matches!(character, ',' | '}'));
        }
        return rest.strip_prefix('}').unwrap_or(rest);
    }
    let (name, rest) = rest.split_at(rest.find(|each| !is_in_name(each)).unwrap_or(rest.len()));
    match name {
        "crate" => path.clear(),
        "super" => _ = path.pop(),
        "self" | "" => {}
        _ => path.push(name),
    }
    if let Some(rest) = rest.strip_prefix("::") {
        return read_tree(rest, path, found);
    }
    found.push(path);
    rest
}
