//! The fuzz targets. This is a module of the library, for its unit tests and for `cargo xtask fuzz`.
//!
//! A target may refuse any input, and must not panic, crash or hang on one.

mod changes;
mod files;
mod folder;
mod shaders;

use self::changes::Dice;

pub struct Target {
    pub name: &'static str,
    /// Tells whether the input was accepted.
    pub run: fn(&[u8]) -> bool,
    /// A change that keeps the format's outer form, which one to any byte would seldom do.
    change: fn(&[u8], &mut Dice) -> Option<Vec<u8>>,
}

const TARGETS: &[Target] = &[
    Target { name: "snapshot", run: files::snapshot, change: changes::of_snapshot },
    Target { name: "image", run: files::image, change: changes::of_image },
    Target { name: "tiled", run: files::tiled, change: changes::of_text },
    Target { name: "level", run: files::level, change: changes::of_folder },
    Target { name: "font", run: files::font, change: changes::of_font },
    Target { name: "gltf", run: files::gltf, change: changes::of_folder },
    Target { name: "cells", run: files::cells, change: changes::of_folder },
    Target { name: "edits", run: files::edits, change: changes::of_snapshot },
    Target { name: "shader", run: shaders::preprocess, change: changes::of_text },
    #[cfg(feature = "vulkan")]
    Target { name: "compiler", run: shaders::compile, change: changes::of_text },
    #[cfg(feature = "vulkan")]
    Target { name: "spirv", run: shaders::reflect, change: changes::of_words },
];

impl Target {
    #[cfg(fuzzing)]
    pub fn chosen() -> &'static Self {
        let name = std::env::var("KAKAN_FUZZ").expect("KAKAN_FUZZ names the target");
        TARGETS.iter().find(|target| target.name == name).expect("KAKAN_FUZZ names a target")
    }

    /// `None` leaves the change to the fuzzer.
    pub fn change(&self, input: &[u8], seed: u32) -> Option<Vec<u8>> {
        let mut dice = Dice::new(seed);
        (dice.below(4) > 0).then(|| (self.change)(input, &mut dice))?
    }
}

/// Each input is one to start from, or else a finding: then its name starts with what is wrong with it.
#[test]
fn every_input_and_some_changes_of_it_are_survived() {
    use std::{fs, path::Path};

    let tests = Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("tests");
    for target in TARGETS {
        let own = if target.name == "compiler" { "shader" } else { target.name };
        let files = fs::read_dir(tests.join("fuzz/inputs").join(own)).unwrap();
        let mut good = 0;
        for path in files.map(|entry| entry.unwrap().path()) {
            let input = fs::read(&path).unwrap();
            let is_accepted = (target.run)(&input);
            if path.file_name().unwrap().as_encoded_bytes().starts_with(b"good-") {
                assert!(is_accepted, "{} refuses {path:?}", target.name);
                let changed = (0..24).filter_map(|seed| target.change(&input, seed));
                changed.for_each(|input| _ = (target.run)(&input));
                good += 1;
            }
        }
        assert!(good > 0, "{}", target.name);
    }
}
