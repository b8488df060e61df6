//! `include/kakan.h`, by cbindgen.

use std::path::Path;

use anyhow::Result;

use super::model::{Api, c_name};

const VISUAL_MACRO: &str = "
// The handle of any resource, as a `kakan_visual`.
#ifdef __cplusplus
#define KAKAN_VISUAL(handle) (kakan_visual{(handle).id})
#else
#define KAKAN_VISUAL(handle) ((kakan_visual){(handle).id})
#endif";

pub fn write(api: &Api, table: &Path) -> Result<String> {
    let comment = |line: &str| format!("// {line}").trim_end().to_owned();
    let mut config = cbindgen::Config {
        language: cbindgen::Language::C,
        header: Some(
            include_str!("preamble.txt").lines().map(comment).collect::<Vec<_>>().join("\n"),
        ),
        include_guard: Some("KAKAN_H".into()),
        no_includes: true,
        sys_includes: vec!["stddef.h".into(), "stdint.h".into()],
        after_includes: Some(VISUAL_MACRO.into()),
        cpp_compat: true,
        usize_is_size_t: true,
        documentation_style: cbindgen::DocumentationStyle::C99,
        ..Default::default()
    };
    let types = api
        .structs
        .iter()
        .map(|each| each.name.as_str())
        .chain(api.callbacks.iter().map(|each| each.name.as_str()));
    for name in ["Status"].into_iter().chain(types).chain(["Api"]) {
        config.export.include.push(name.into());
        config.export.rename.insert(name.into(), c_name(name));
    }
    config.export.rename.extend(
        api.constants.iter().map(|each| (each.name.clone(), format!("KAKAN_{}", each.name))),
    );
    let builder = cbindgen::Builder::new().with_config(config).with_src(table);
    let mut text = Vec::new();
    api.files
        .iter()
        .fold(builder, |builder, file| builder.with_src(file))
        .generate()?
        .write(&mut text);
    let macros =
        api.table().map(|each| format!("#define {} (kakan_attached.{})\n", each.name, each.slot()));
    let devmode = include_str!("devmode.txt").replace("\r\n", "\n");
    Ok(String::from_utf8(text)? + &devmode.replace("<macros>\n", &macros.collect::<String>()))
}
