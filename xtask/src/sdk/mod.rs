//! The SDK: what lies beside the library in `dist`, and the archive of it.

mod licences;

use std::{fs, io::Cursor, path::PathBuf};

use anyhow::Result;
use ar_archive_writer::{COFFShortExport, MachineTypes, write_import_library};

use crate::{
    bindings, cmake,
    shell::{copy, quietly, root, write_if_changed},
    target::Target,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const COPIED: [&str; 5] =
    ["include", "bindings/cpp", "bindings/pascal", "LICENSE-MIT", "LICENSE-APACHE"];
const NOTICES: &str = "LICENSES-THIRD-PARTY.txt";

/// In Microsoft's format, which mingw's linker reads too: so one SDK serves both toolchains.
fn import_library(target: &Target) -> Result<Vec<u8>> {
    let (machine, prefix) = match target.triple.split('-').next() {
        Some("i686") => (MachineTypes::I386, "_"),
        Some("aarch64") => (MachineTypes::ARM64, ""),
        _ => (MachineTypes::AMD64, ""),
    };
    let export = |name: String| COFFShortExport {
        name: format!("{prefix}{name}"),
        ext_name: None,
        symbol_name: None,
        import_name: None,
        export_as: None,
        ordinal: 0,
        noname: false,
        data: false,
        private: false,
        constant: false,
    };
    let exports: Vec<COFFShortExport> = bindings::exports()?.into_iter().map(export).collect();
    let mut bytes = Cursor::new(Vec::new());
    write_import_library(&mut bytes, "kakan.dll", &exports, machine, false, true, &[])?;
    Ok(bytes.into_inner())
}

pub fn write_files(target: &Target) -> Result<()> {
    let dist = target.dist();
    COPIED.iter().try_for_each(|name| copy(&root().join(name), &dist.join(name)))?;
    for (name, folder) in [
        ("kakan-config.cmake", "lib/cmake/kakan"),
        ("kakan-config-version.cmake", "lib/cmake/kakan"),
        ("kakan.pc", "lib/pkgconfig"),
    ] {
        let text = fs::read_to_string(root().join(format!("bindings/package/{name}.in")))?
            .replace("@VERSION@", VERSION)
            .replace("@API_VERSION@", &bindings::API_VERSION.to_string())
            .replace("@POINTER_SIZE@", &target.pointer_size().to_string());
        write_if_changed(&dist.join(folder).join(name), text.as_bytes())?;
    }
    if target.is_windows() {
        write_if_changed(&dist.join("lib/kakan.lib"), &import_library(target)?)?;
    }
    write_if_changed(&dist.join(NOTICES), licences::notices(target)?.as_bytes())
}

/// All of `dist` but the samples. Gives the archive's path.
pub fn archive(target: &Target) -> Result<PathBuf> {
    let name =
        format!("kakan-{VERSION}{}-{}", if target.is_small { "-small" } else { "" }, target.triple);
    let dist = target.dist();
    let stage = root().join("target/sdk");
    let mut files: Vec<PathBuf> =
        COPIED.iter().chain(&["lib", NOTICES]).map(|name| dist.join(name)).collect();
    files.extend((!target.is_small).then(|| target.program("kakan-tool")));
    if target.is_windows() {
        files.extend([target.library(), dist.join("bin/dev/kakan.dll")]);
    }
    _ = fs::remove_dir_all(stage.join(&name));
    for file in files {
        copy(&file, &stage.join(&name).join(file.strip_prefix(&dist)?))?;
    }
    let (extension, how): (_, &[&str]) =
        if target.is_windows() { ("zip", &["--format=zip"]) } else { ("tar.gz", &[]) };
    let path = stage.join(format!("{name}.{extension}"));
    let mut pack = cmake::command();
    pack.args(["-E", "tar", if target.is_windows() { "cf" } else { "czf" }]).arg(&path).args(how);
    quietly(pack.arg(&name).current_dir(&stage))?;
    fs::remove_dir_all(stage.join(name))?;
    Ok(path)
}
