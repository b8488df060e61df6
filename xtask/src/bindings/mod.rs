//! Generates the header, the Pascal units, the function table and the development loader's exports
//! from `src/base/abi` and `src/ffi`, with the manifest of the ABI; and the manual's listings.

mod check;
mod header;
mod layout;
mod listings;
mod loader;
mod manifest;
mod model;
mod pascal;
mod table;
mod typed;

use std::{fs, path::Path};

use anyhow::{Result, ensure};

use self::model::Api;
use crate::shell::{root, write_if_changed};

pub const API_VERSION: u32 = 1;
const TABLE: &str = "src/ffi/table.rs";
const MANIFEST: &str = "bindings/abi.txt";
/// The manifest of each release, so that deleting a line of the current one hides no break.
const FROZEN: [&str; 2] = ["tests/frozen/v1/abi.txt", "tests/frozen/v1.1/abi.txt"];
const WRAPPER: &str = "bindings/cpp/kakan";

fn read_api() -> Result<Api> {
    let mut api = Api::read(&root())?;
    check::names(&api)?;
    check::ownership(&api)?;
    check::padding(&api)?;
    api.slots = table::slots(&api, &fs::read_to_string(root().join(TABLE)).unwrap_or_default())?;
    Ok(api)
}

/// Calls `each` for every generated file. The table goes before the header, which is made from it.
fn for_each_file(each: impl Fn(&Path, String) -> Result<()>) -> Result<()> {
    let api = read_api()?;
    for released in FROZEN {
        manifest::write(&api, &fs::read_to_string(root().join(released))?)?;
    }
    let committed = fs::read_to_string(root().join(MANIFEST)).unwrap_or_default();
    each(&root().join(MANIFEST), manifest::write(&api, &committed)?)?;
    each(&root().join(TABLE), table::write(&api))?;
    each(&root().join("include/kakan.h"), header::write(&api, &root().join(TABLE))?)?;
    each(&root().join("bindings/pascal/kakan.pas"), pascal::write(&api))?;
    each(&root().join("bindings/pascal/kakan_typed.pas"), typed::write(&api)?)?;
    each(&root().join("bindings/loader/src/exports.rs"), loader::write(&api))?;
    let guides = fs::read_dir(root().join("docs/guides"))?;
    let pages =
        fs::read_dir(root().join("docs"))?.chain(guides).flatten().map(|entry| entry.path());
    for page in pages.chain([root().join("README.md")]) {
        if page.extension().is_some_and(|extension| extension == "md") {
            let text = fs::read_to_string(&page)?.replace("\r\n", "\n");
            each(&page, listings::fill(&root(), &text)?)?;
        }
    }
    let parts = fs::read_dir(root().join(WRAPPER))?.map(|entry| fs::read_to_string(entry?.path()));
    check::wrapper(&api, &parts.collect::<Result<String, _>>()?)
}

pub fn generate() -> Result<()> {
    for_each_file(|path, text| write_if_changed(path, text.as_bytes()))
}

pub fn exports() -> Result<Vec<String>> {
    Ok(read_api()?.functions.into_iter().map(|function| function.name).collect())
}

pub fn check() -> Result<()> {
    for_each_file(|path, text| {
        let is_current =
            fs::read_to_string(path).is_ok_and(|old| old.replace("\r\n", "\n") == text);
        ensure!(is_current, "{} is out of date; run `cargo xtask generate`", path.display());
        Ok(())
    })
}

pub fn write_layout_tables(folder: &Path) -> Result<()> {
    let tables = layout::tables(&read_api()?, &root().join("src/base/abi/mod.rs"));
    tables
        .into_iter()
        .try_for_each(|(name, text)| write_if_changed(&folder.join(name), text.as_bytes()))
}
