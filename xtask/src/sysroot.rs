//! A folder with Debian's packages for 64-bit ARM, to link against and to run under qemu.
//!
//! They are unpacked rather than installed, since installing them would upgrade the machine's own libraries
//! to the same versions.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;

use crate::{
    packages,
    shell::{cargo_target, quietly},
};

/// Gives the folder, after filling it if need be.
pub fn arm() -> Result<PathBuf> {
    let root = cargo_target()?.join("root-arm64");
    let stamp = root.join("packages");
    let wanted = packages::ARM_ROOT.join(" ");
    if fs::read_to_string(&stamp).is_ok_and(|unpacked| unpacked == wanted) {
        return Ok(root);
    }
    eprintln!("   Unpacking Debian's packages for arm64");
    _ = fs::remove_dir_all(&root);
    let downloads = root.join("apt");
    download(&downloads)?;
    for entry in fs::read_dir(downloads.join("archives"))? {
        let file = entry?.path();
        if file.extension().is_some_and(|extension| extension == "deb") {
            quietly(Command::new("dpkg").arg("-x").arg(file).arg(&root))?;
        }
    }
    fs::remove_dir_all(downloads)?;
    keep_links_inside(&root)?;
    fs::write(stamp, wanted)?;
    Ok(root)
}

/// With a state of its own, in which nothing is installed, apt fetches every dependency too.
fn download(folder: &Path) -> Result<()> {
    for name in ["lists", "archives"] {
        fs::create_dir_all(folder.join(name).join("partial"))?;
    }
    fs::write(folder.join("status"), "")?;
    let settings = [
        "APT::Architecture=arm64".into(),
        "APT::Architectures=arm64".into(),
        "Debug::NoLocking=1".into(),
        format!("Dir::Cache={}", folder.display()),
        format!("Dir::State::lists={}", folder.join("lists").display()),
        format!("Dir::State::status={}", folder.join("status").display()),
    ];
    let apt = || {
        let mut command = Command::new("apt-get");
        command.args(settings.iter().flat_map(|setting: &String| ["-o", setting]));
        command
    };
    quietly(apt().arg("update"))?;
    let install = ["install", "-y", "--download-only", "--no-install-recommends"];
    quietly(apt().args(install).args(packages::ARM_ROOT))
}

/// A link to an absolute path would lead to this machine's file.
fn keep_links_inside(root: &Path) -> Result<()> {
    let relink = r#"for link; do ln -sfn "$0$(readlink "$link")" "$link"; done"#;
    let mut find = Command::new("find");
    find.arg(root).args(["-lname", "/*", "-exec", "sh", "-c", relink]);
    quietly(find.arg(root).args(["{}", "+"]))
}
