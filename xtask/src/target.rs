//! The system that a build is for, and where its files go.

use std::{path::PathBuf, process::Command, sync::LazyLock};

use anyhow::{Result, bail, ensure};

use crate::shell::{output, root};

pub const WINDOWS_64: &str = "x86_64-pc-windows-gnu";
pub const WINDOWS_32: &str = "i686-pc-windows-gnu";
pub const ARM_64: &str = "aarch64-unknown-linux-gnu";

static HOST: LazyLock<String> = LazyLock::new(|| {
    output(Command::new("rustc").args(["--print", "host-tuple"])).expect("rustc names its host")
});

#[derive(Clone)]
pub struct Target {
    pub triple: String,
    /// GL only, with no importers and no timeline. It needs no C++ compiler.
    pub is_small: bool,
    /// Less optimised, so that it is built sooner.
    pub is_quick: bool,
}

impl Target {
    pub fn of(triple: &str) -> Self {
        Self { triple: triple.into(), is_small: false, is_quick: false }
    }

    pub fn host() -> Self {
        Self::of(&HOST)
    }

    pub fn quick(&self) -> Self {
        Self { is_quick: true, ..self.clone() }
    }

    /// Cargo's name for how it is optimised.
    pub fn profile(&self) -> &'static str {
        if self.is_quick { "quick" } else { "release" }
    }

    /// Takes `--target TRIPLE` and `--small` from the front, and gives the other arguments.
    pub fn parse(mut args: &[String]) -> Result<(Self, &[String])> {
        let mut target = Self::host();
        while let Some((flag, rest)) = args.split_first() {
            args = match (flag.as_str(), flag.strip_prefix("--target="), rest) {
                ("--small", ..) => {
                    target.is_small = true;
                    rest
                }
                ("--target", _, []) => bail!("--target needs a triple, such as {WINDOWS_64}"),
                ("--target", _, [triple, rest @ ..]) => {
                    target.triple.clone_from(triple);
                    rest
                }
                (_, Some(triple), rest) => {
                    target.triple = triple.into();
                    rest
                }
                _ => break,
            };
        }
        ensure!(
            !target.is_foreign()
                || [WINDOWS_64, WINDOWS_32].contains(&target.triple.as_str())
                || cfg!(unix) && target.triple == ARM_64
                || cfg!(windows) && target.triple.ends_with("-pc-windows-msvc"),
            "cannot build for {:?} here; there are {}, {WINDOWS_64} and {WINDOWS_32}, on Linux {ARM_64}, and on Windows those for MSVC",
            target.triple,
            *HOST
        );
        Ok((target, args))
    }

    pub fn is_foreign(&self) -> bool {
        self.triple != *HOST
    }

    pub fn is_windows(&self) -> bool {
        self.triple.contains("-windows-")
    }

    /// Whether it is built with mingw and runs under Wine.
    pub fn needs_wine(&self) -> bool {
        self.is_windows() && !cfg!(windows)
    }

    /// Whether it is built for ARM on another processor, and runs under qemu.
    pub fn needs_qemu(&self) -> bool {
        self.is_foreign() && self.triple == ARM_64
    }

    pub fn pointer_size(&self) -> usize {
        if self.triple.contains("64") { 8 } else { 4 }
    }

    /// `target/NAME`, with the triple unless it is this machine's.
    pub fn folder(&self, name: &str) -> PathBuf {
        let small = if self.is_small { "-small" } else { "" };
        let triple = if self.is_foreign() { format!("-{}", self.triple) } else { String::new() };
        root().join(format!("target/{name}{small}{triple}"))
    }

    pub fn dist(&self) -> PathBuf {
        self.folder("dist")
    }

    /// Cargo's arguments for kakan's features.
    pub fn features(&self) -> &'static [&'static str] {
        if self.is_small { &["--no-default-features", "--features", "gl"] } else { &[] }
    }

    pub fn library_name(&self, name: &str) -> String {
        if self.is_windows() { format!("{name}.dll") } else { format!("lib{name}.so") }
    }

    /// The library in `dist`. The development loader has the same name, in `dev` beside it.
    pub fn library(&self) -> PathBuf {
        self.dist().join(if self.is_windows() { "bin/kakan.dll" } else { "lib/libkakan.so" })
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.dist().join(format!("bin/{name}{}", if self.is_windows() { ".exe" } else { "" }))
    }
}
