//! kakan inside Lazarus and Castle Game Engine. `cargo xtask test-engines` runs these.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use libtest_mimic::Trial;

use crate::{drivers::*, support::*, wine};

const LAZARUS: &str = "/usr/lib/lazarus/default";
/// Seconds after which the control's test gives up.
const PATIENCE: &str = "120";

/// A folder that lasts between runs, so that the LCL is not compiled each time.
fn workplace(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// Fails at an error, and at a warning about our own files.
fn compile(command: &mut Command) {
    let Finished { code, stdout, stderr } = finish(command);
    let is_ours = |line: &&str| {
        ["kakan_", "control.pas", "castle.pas"].iter().any(|name| line.contains(name))
    };
    let warns = stdout.lines().filter(is_ours).any(|line| line.contains("Warning:"));
    assert!(code == Some(0) && !warns, "{command:?}\n{stdout}{stderr}");
}

fn ask_pascal(question: &str) -> String {
    succeed(Command::new("fpc").arg(question)).trim().into()
}

fn on_display(file: PathBuf, display: &Display) -> Command {
    let mut command = program(file);
    command.env("DISPLAY", &display.name).env("LD_LIBRARY_PATH", root().join("target/dist/lib"));
    command
}

fn the_control_shows_beside_a_panel(widgets: &str) {
    let folder = workplace(&format!("lazarus-{widgets}"));
    let sources = [root().join("target/dist/bindings"), root().join("target/dist/lib")];
    succeed(Command::new("cp").arg("-rf").args(sources).arg(&folder));
    for name in ["control.pas", "control.lpi"] {
        fs::copy(root().join("tests/hosts/pascal").join(name), folder.join(name)).unwrap();
    }
    for arguments in [
        ["--add-package-link", "bindings/pascal/kakan_package.lpk"],
        ["--add-package-link", "bindings/pascal/lcl/kakan_lcl.lpk"],
        [&format!("--ws={widgets}"), "control.lpi"],
    ] {
        let settings = ["--pcp=settings".into(), format!("--lazarusdir={LAZARUS}")];
        compile(Command::new("lazbuild").args(settings).args(arguments).current_dir(&folder));
    }
    // GTK 2 does not scale.
    let scales: &[&str] = if widgets == "qt5" { &["1", "2"] } else { &["1"] };
    for driver in [VULKAN, DRIVERS[1]] {
        for scale in scales {
            let display = Display::start();
            let private = tempfile::tempdir().unwrap();
            succeed(Command::new("chmod").arg("700").arg(private.path()));
            let mut command = on_display(folder.join("control"), &display);
            command.env("QT_SCALE_FACTOR", scale).env("XDG_RUNTIME_DIR", private.path());
            succeed(command.arg(driver.number()).args([scale, PATIENCE]));
        }
    }
}

/// Debian has no LCL for Windows, so it is compiled from its sources, with the packages that it uses.
fn the_control_draws_under_wine() {
    let library = wine::folder("dist").join("bin");
    let folder = workplace("lazarus-win32");
    let version = ask_pascal("-iV");
    let packages = "chm/src fcl-base/src fcl-base/src/win fcl-image/src fcl-json/src fcl-process/src \
        fcl-process/src/win fcl-registry/src fcl-xml/src hash/src pasjpeg/src paszlib/src rtl-extra/src/inc \
        rtl-extra/src/win rtl-objpas/src/win rtl-objpas/src/inc rtl-objpas/src/common rtl-objpas/src/x86_64 \
        winunits-base/src";
    let parts = "components/lazutils lcl lcl/forms lcl/include lcl/interfaces/win32 lcl/widgetset";
    let units = root().join("bindings/pascal").display().to_string();
    let folders =
        (packages.split(' ').map(|each| format!("/usr/share/fpcsrc/{version}/packages/{each}")))
            .chain(parts.split(' ').map(|each| format!("{LAZARUS}/{each}")))
            .chain([format!("{units}/lcl"), units]);
    let runtime =
        Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name(format!("pascal-{version}-win64"));
    compile(
        Command::new(ask_pascal("-PB"))
            .args([
                "-n",
                "-vw",
                "-Twin64",
                "-Mobjfpc",
                "-Sghic",
                "-dLCL",
                "-dLCLwin32",
                "-FE.",
                "-FD/usr/bin",
            ])
            .arg(format!("-Fu{}", runtime.display()))
            .args(folders.flat_map(|each| [format!("-Fu{each}"), format!("-Fi{each}")]))
            .arg(root().join("tests/hosts/pascal/control.pas"))
            .current_dir(&folder),
    );
    // Wine 8 has no Vulkan in a child window.
    let mut command = wine::command(&folder.join("control.exe"), &library);
    finish(command.arg(DRIVERS[1].number()).args(["1", PATIENCE])).validly();
}

fn the_ring_passes_before_and_behind_castles_box() {
    let folder = workplace("castle");
    let castle =
        format!("/usr/lib/x86_64-linux-gnu/fpc/{}/units/castle-game-engine", ask_pascal("-iV"));
    let dist = root().join("target/dist").display().to_string();
    compile(
        Command::new("fpc")
            .args(["-B", "-vw", "-FE.", &format!("-Fu{castle}")])
            .args([format!("-Fu{dist}/bindings/pascal"), format!("-Fl{dist}/lib")])
            .arg(root().join("samples/castle/castle.pas"))
            .current_dir(&folder),
    );
    let file = folder.join("castle.png");
    _ = fs::remove_file(&file);
    succeed(on_display(folder.join("castle"), &Display::start()).arg(&file));
    let picture = Picture::load(&file);
    let at = |x: usize, y: usize| picture.pixels[y * picture.width + x];
    let is_ring = |[red, _, blue]: [u8; 3]| red == 255 && blue < 40;
    // The box hides the far side of the ring, and the near side hides the foot of the box.
    assert!((220..400).all(|x| (125..180).all(|y| at(x, y)[2] == 255)));
    assert!(is_ring(at(380, 256)) && is_ring(at(500, 200)));
    assert!(at(10, 10)[2] < 60 && at(10, 390) == at(10, 10));
}

pub fn trials() -> Vec<Trial> {
    let mut trials =
        each![the_control_draws_under_wine, the_ring_passes_before_and_behind_castles_box];
    trials.extend(["gtk2", "qt5"].map(|widgets| {
        trial(format!("engines::the_control::{widgets}"), move || {
            the_control_shows_beside_a_panel(widgets)
        })
    }));
    trials
}
