//! Choosing a backend, agreeing with Vulkan, and living in a host's windows.

use std::process::{Command, Stdio};

use libtest_mimic::Trial;
use tempfile::TempDir;

use crate::{drivers::*, samples::run_any, support::*};

const NO_VULKAN: [(&str, &str); 2] =
    [("VK_ICD_FILENAMES", "/none.json"), ("VK_DRIVER_FILES", "/none.json")];
const NO_GL: (&str, &str) = ("__EGL_VENDOR_LIBRARY_FILENAMES", "/none.json");

fn tiles() -> Command {
    VULKAN.apply(sample("kakan-tiles"))
}

fn the_tile_sample_matches_vulkan(driver: Driver) {
    let reference = run_any(tiles().args(["--backend", "vulkan"]));
    let display = Display::start();
    for (name, switch, has_window) in [
        ("kakan-tiles", "0", false),
        ("kakan-tiles", "1", false),
        ("kakan-tiles-pascal", "0", true),
    ] {
        let mut command = driver.apply(sample(name));
        command
            .envs(has_window.then_some(("DISPLAY", &display.name)))
            .env("KAKAN_NO_INSTANCING", switch);
        let run = run_any(command.args(["--backend", driver.backend, "--frames", "1"]));
        let likeness = run.picture.likeness(&reference.picture, 3);
        assert!(likeness >= 0.99, "only {likeness} of the pixels are within 3/255");
        assert_eq!(
            (&run.stats["backend"], &run.stats["instances"]),
            (&driver.backend.into(), &reference.stats["instances"])
        );
        assert_eq!(run.stats["draw_calls"] == run.stats["instances"], switch == "1");
    }
}

fn with_vulkan_hidden_gl_starts_and_says_why() {
    let run = run_any(tiles().envs(NO_VULKAN).env_remove("KAKAN_DEBUG"));
    assert!(
        run.stdout.contains("Drew with gl; passed over vulkan: no Vulkan driver"),
        "{}",
        run.stdout
    );
    let old = run_any(DRIVERS[3].apply(tiles()).envs(NO_VULKAN).env_remove("KAKAN_DEBUG"));
    assert!(
        old.stats["backend"] == "gl21" && old.stdout.contains(". gl: EGL cannot make a context"),
        "{}",
        old.stdout
    );
}

fn with_no_driver_at_all_the_library_loads_and_says_what_is_missing() {
    let folder = tempfile::tempdir().unwrap();
    let Finished { code, stderr, .. } =
        finish(tiles().envs(NO_VULKAN).envs([NO_GL]).current_dir(&folder));
    let says = |words: &str| stderr.contains(words);
    assert!(code == Some(1) && stderr.lines().count() == 1, "{stderr}");
    assert!(
        says("vulkan: no Vulkan driver")
            && says("gles2: no EGL driver")
            && says("BACKEND_UNAVAILABLE"),
        "{stderr}"
    );
    assert_eq!(
        run_any(tiles().envs(NO_VULKAN).envs([NO_GL]).args(["--backend", "null"])).stats["draw_calls"],
        3
    );

    let library = root().join("target/dist/lib/libkakan.so");
    let needed = succeed(Command::new("readelf").arg("-d").arg(library));
    assert!(
        needed.contains("libc.so")
            && !["vulkan", "GL", "X11", "wayland"].iter().any(|name| needed.contains(name)),
        "{needed}"
    );
}

fn a_player_can_force_a_backend_or_a_device() {
    assert_eq!(
        run_any(tiles().env("KAKAN_BACKEND", " GLES ").args(["--backend", "vulkan"])).stats["backend"],
        "gles"
    );
    let run = run_any(
        tiles()
            .env("GALLIUM_DRIVER", "softpipe")
            .env("KAKAN_DEVICE", "SoftPipe")
            .env("KAKAN_BACKEND", ""),
    );
    assert!(
        run.stats["device"] == "softpipe" && run.stdout.contains("is not the device \"softpipe\""),
        "{}",
        run.stdout
    );
    let folder = tempfile::tempdir().unwrap();
    for (name, value, words) in [
        ("KAKAN_BACKEND", "metal", "none of auto, vulkan, gl"),
        ("KAKAN_DEVICE", "voodoo", "is not the device"),
    ] {
        let Finished { code, stderr, .. } = finish(tiles().env(name, value).current_dir(&folder));
        assert!(code == Some(1) && stderr.contains(words), "{stderr}");
    }
}

fn the_old_engine_and_kakan_share_a_picture(driver: Driver) {
    let embed = || driver.apply(sample("kakan-embed"));
    let display = Display::start();
    let run = run_any(embed().args(["--backend", driver.backend, "--frames", "2"]));
    let shown = run_any(
        embed().args(["--backend", driver.backend, "--frames", "2"]).env("DISPLAY", &display.name),
    );
    assert!(
        run.stats["backend"] == driver.backend && shown.picture.likeness(&run.picture, 3) > 0.99
    );
    let at = |x: usize, y: usize| run.picture.pixels[y * run.picture.width + x];
    let is_sand = |[r, g, b]: [u8; 3]| r > 180 && r > g && g > b + 30;
    assert!(at(240, 2)[2] > 150 && at(240, 2)[0] < 120, "the engine's sky, from before kakan");
    assert!(run.picture.share(is_sand) > 0.1, "kakan's map");
    assert!(
        at(40, 255)[0] > 200 && at(40, 255)[1] < 90,
        "the engine's health bar, from after kakan"
    );
    assert!((400..460).any(|x| is_sand(at(x, 40))), "kakan's mini-map, drawn by the engine");
    assert!(
        run.picture.share(|[r, g, b]| b > r && r > g + 50) > 0.001,
        "the engine's banner, drawn by kakan"
    );
}

/// A headless compositor of the test's own, with a display of 64x48 at scale 2.
struct Weston {
    _server: Running,
    folder: TempDir,
}

impl Weston {
    /// It takes each frame `lead_ms` before its next refresh.
    fn start(lead_ms: u32) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let config = folder.path().join("weston.ini");
        let settings = format!(
            "[core]\nrepaint-window={lead_ms}\n[shell]\nstartup-animation=none\npanel-position=none\n"
        );
        std::fs::write(&config, settings).unwrap();
        let mut weston = Command::new("weston");
        weston.args(["--backend=headless-backend.so", "--use-pixman", "--debug"]);
        weston.arg(format!("--config={}", config.display()));
        weston
            .args(["--socket=kakan", "--width=64", "--height=48", "--scale=2"])
            .env("XDG_RUNTIME_DIR", folder.path());
        let server =
            Running(weston.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("weston"));
        eventually("weston", || folder.path().join("kakan").exists().then_some(()));
        Self { _server: server, folder }
    }

    fn client(&self, name: &str, driver: Driver) -> Command {
        let mut command = driver.apply(host(name));
        command.arg(driver.number()).current_dir(&self.folder);
        command.env("XDG_RUNTIME_DIR", self.folder.path()).env("WAYLAND_DISPLAY", "kakan");
        command
    }
}

/// Headless Weston shows a frame 16 ms after it has taken it, and takes the next when that leaves `lead_ms` of a
/// period. So by default it has about 39 frames a second, and with 16 ms nearly 60.
fn westons_frames_are_predicted(driver: Driver) {
    for (lead_ms, longest_gap, company) in
        [(7, "28", "beside"), (7, "30", "alone"), (16, "19", "beside")]
    {
        let weston = Weston::start(lead_ms);
        succeed(weston.client("wayland-pacing", driver).args([longest_gap, company]));
    }
}

fn a_wayland_window_shows_the_frame(driver: Driver) {
    let weston = Weston::start(7);
    succeed(&mut weston.client("wayland-picture", driver));
    // The mark is 5x3 pixels of the buffer, whether that has the display's scale or half of it.
    for (name, color, zoom) in [("sharp.png", [0, 0, 255], 1), ("coarse.png", [0, 255, 0], 2)] {
        let picture = Picture::load(&weston.folder.path().join(name));
        let expected =
            |x: usize, y: usize| if x < 5 * zoom && y < 3 * zoom { [255, 0, 0] } else { color };
        // The compositor filters what it enlarges.
        let is_blurred = |x: usize, y: usize| {
            zoom == 2
                && (x < 11 && y < 7 && (x > 8 || y > 4)
                    || [0, 127].contains(&x)
                    || [0, 95].contains(&y))
        };
        assert_eq!((picture.width, picture.pixels.len()), (128, 128 * 96));
        for (x, y) in
            (0..128).flat_map(|x| (0..96).map(move |y| (x, y))).filter(|&(x, y)| !is_blurred(x, y))
        {
            assert_eq!(picture.pixels[y * 128 + x], expected(x, y), "{name} at {x}, {y}");
        }
    }
}

pub fn trials() -> Vec<Trial> {
    let mut trials = each![
        with_vulkan_hidden_gl_starts_and_says_why,
        with_no_driver_at_all_the_library_loads_and_says_what_is_missing,
        a_player_can_force_a_backend_or_a_device
    ];
    let mut add = |name: &str, test: fn(Driver), drivers: &[Driver]| {
        trials.extend(drivers.iter().map(|&driver| {
            trial(format!("hosting::{name}::{}", driver.name), move || test(driver))
        }));
    };
    add("the_tile_sample_matches_vulkan", the_tile_sample_matches_vulkan, &DRIVERS);
    add(
        "the_old_engine_and_kakan_share_a_picture",
        the_old_engine_and_kakan_share_a_picture,
        &DRIVERS[1..],
    );
    add("a_wayland_window_shows_the_frame", a_wayland_window_shows_the_frame, &DRIVERS);
    add("westons_frames_are_predicted", westons_frames_are_predicted, &DRIVERS[..2]);
    trials
}
