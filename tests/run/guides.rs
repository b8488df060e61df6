//! The guides, followed beside the unpacked archive with the commands that they print.

use std::{fs, path::Path, process::Command};

use libtest_mimic::Trial;
use tempfile::TempDir;

use crate::{
    sdk::{block, project, shell},
    support::*,
};

/// Wherever a guide has commands, it has a block for C++ and then one for Pascal.
const LANGUAGES: [usize; 2] = [0, 1];

struct User {
    folder: TempDir,
    display: Display,
}

fn commands(guide: &str, index: usize) -> String {
    block(&format!("guides/{guide}.md"), "sh", index)
}

impl User {
    fn set_up() -> Self {
        let folder = project(None);
        let samples = root().join("samples");
        let samples = samples.display();
        shell(
            &folder,
            &format!(
                "cp -R '{samples}/guides/.' '{samples}/platformer/level' .
                 export CXXFLAGS='-Wall -Wextra -Wpedantic -Wshadow -Werror'
                 {}{}",
                commands("README", 1),
                commands("README", 2)
            ),
        );
        Self { folder, display: Display::start() }
    }

    fn terminal(&self, script: &str) -> Command {
        let mut sh = program("sh".into());
        sh.args(["-ec", script]).current_dir(&self.folder).env("DISPLAY", &self.display.name);
        sh
    }

    fn run(&self, script: &str) -> String {
        let said = succeed(&mut self.terminal(script));
        assert!(!said.contains("Warning:"), "{said}");
        said
    }

    /// Removes the file, so that the other language's program has to write its own.
    fn take(&self, name: &str) -> Picture {
        let path = self.folder.path().join(name);
        let picture = Picture::load(&path);
        fs::remove_file(path).unwrap();
        picture
    }

    /// Follows a guide in both languages, and gives the picture on which they agree.
    fn follow(&self, guide: &str, last_words: &str) -> Picture {
        agreed(LANGUAGES.map(|language| {
            let said = self.run(&commands(guide, language));
            assert!(said.ends_with(&format!("{last_words}Wrote {guide}.png\n")), "{said}");
            self.take(&format!("{guide}.png"))
        }))
    }

    /// Runs both builds of a program with a file that it must refuse in one line.
    fn is_refused(&self, name: &str, file: &str, words: &str) {
        for start in ["build/", "LD_LIBRARY_PATH=kakan/lib ./"] {
            let Finished { code, stderr, .. } =
                finish(&mut self.terminal(&format!("{start}{name} {file}")));
            let is_clear = stderr.lines().count() == 1 && stderr.contains(words);
            assert!(code == Some(1) && is_clear, "{start}{name}: {stderr}");
        }
    }

    fn edit(&self, name: &str, from: &str, to: &str) {
        let path = self.folder.path().join(name);
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.contains(from), "{name} has no {from}");
        fs::write(path, text.replace(from, to)).unwrap();
    }
}

#[track_caller]
fn agreed([cpp, pascal]: [Picture; 2]) -> Picture {
    let likeness = cpp.likeness(&pascal, 2);
    assert!(likeness > 0.998, "C++ and Pascal are {likeness} alike");
    cpp
}

/// The rows from `top` to `bottom`, as shares of the height.
fn band(picture: &Picture, top: f64, bottom: f64) -> Picture {
    let rows = (picture.pixels.len() / picture.width) as f64;
    let [start, end] = [top, bottom].map(|share| (share * rows) as usize * picture.width);
    Picture { width: picture.width, pixels: picture.pixels[start..end].to_vec() }
}

#[track_caller]
fn has(picture: &Picture, what: &str, least: f64, test: fn([i32; 3]) -> bool) {
    let share = picture.share(|pixel| test(pixel.map(i32::from)));
    assert!(share > least, "{share} of the picture is {what}");
}

/// So that the manual shows what its programs draw. The margin is for another version of the driver.
#[track_caller]
fn is_in_the_manual(picture: &Picture, name: &str) {
    let likeness = picture.likeness(&Picture::load(&root().join("docs/guides").join(name)), 8);
    assert!(likeness > 0.97, "the picture is {likeness} like {name}");
}

fn is_roof([red, green, blue]: [i32; 3]) -> bool {
    red > 130 && red > 2 * green && red > 2 * blue
}

fn is_green([red, green, blue]: [i32; 3]) -> bool {
    green > red + 15 && green > blue + 15
}

fn is_blue([red, green, blue]: [i32; 3]) -> bool {
    blue > red + 50 && blue > green + 10
}

fn is_orange([red, green, blue]: [i32; 3]) -> bool {
    red > 160 && red > green + 40 && green > blue + 50
}

fn show_a_model(user: &User) {
    let picture = user.follow("model", "");
    has(&band(&picture, 0.25, 0.5), "the roof", 0.005, is_roof);
    has(&band(&picture, 0.75, 1.0), "grass", 0.05, is_green);
    for edge in [band(&picture, 0.0, 0.02), band(&picture, 0.98, 1.0)] {
        has(&edge, "sky, around the whole model", 0.999, is_blue);
    }
    is_in_the_manual(&picture, "model.png");
    user.is_refused("show_model", "absent.glb", "absent.glb");
}

fn light_a_scene(user: &User) {
    let picture = user.follow("light", "");
    has(&band(&picture, 0.6, 0.8), "sunlit grass", 0.3, |[red, green, blue]| {
        green > 110 && green > blue + 40 && green > red
    });
    is_in_the_manual(&picture, "light.png");
    user.edit("shadows.pas", "kLightShadows, ", "");
    user.run(&commands("light", 1));
    let unshaded = user.take("light.png");
    let pairs = picture.pixels.iter().zip(&unshaded.pixels);
    let darker = pairs.filter(|(with, without)| without[1].saturating_sub(with[1]) > 30).count();
    assert!(darker > picture.pixels.len() / 50, "{darker} pixels are in shadow");
}

fn make_a_2d_game(user: &User) {
    let picture = user.follow("2d-game", "Took 6 coins\n");
    has(&band(&picture, 0.0, 0.3), "sky", 0.6, is_blue);
    has(&band(&picture, 0.45, 0.52), "the fox in its jump", 0.003, is_orange);
    is_in_the_manual(&picture, "2d-game.png");
    user.is_refused("tiled_game", "absent.tmx", "absent.tmx");
    user.edit("level/meadow.tmx", "\"Ground\"", "\"Floor\"");
    user.is_refused("tiled_game", "level/meadow.tmx", "the level has no Ground");
}

fn stream_a_world(user: &User) {
    let picture = user.follow("world", &format!("{} cells are resident\n", 19 * 19));
    has(&band(&picture, 0.0, 0.4), "snow", 0.02, |pixel| pixel.iter().all(|&each| each > 235));
    has(&band(&picture, 0.6, 1.0), "a lake", 0.3, is_blue);
    has(&picture, "pines", 0.02, |[red, green, blue]| red < 80 && is_green([red, green, blue]));
    is_in_the_manual(&picture, "world.png");
}

fn put_it_inside_an_engine(user: &User) {
    let [window, pass] = [0, 2].map(|first| {
        agreed(LANGUAGES.map(|language| {
            user.run(&format!("{} engine.png", commands("engine", first + language).trim_end()));
            user.take("engine.png")
        }))
    });
    has(&window, "the roof", 0.002, is_roof);
    has(&window, "sky", 0.7, is_blue);
    has(&band(&pass, 0.0, 0.05), "the engine's sky", 0.99, is_blue);
    has(&band(&pass, 0.6, 0.85), "the island, which the sea must not cover", 0.6, is_green);
    has(&band(&pass, 0.95, 1.0), "the sea, over the rocks", 0.99, |[red, _, blue]| blue > red + 50);
    is_in_the_manual(&pass, "engine.png");
}

/// Starts the engine, does `meanwhile` once it is running, and presses Escape.
fn play(user: &User, language: usize, meanwhile: impl FnOnce(&dyn Fn(&str))) -> Picture {
    let steps = |output: &Path| {
        let wait_for = |words: &str| {
            eventually(words, || fs::read_to_string(output).unwrap().contains(words).then_some(()))
        };
        wait_for("Running\n");
        meanwhile(&wait_for);
        user.run(
            "xdotool search --sync --name Reloading windowfocus --sync %1 key --window 0 Escape",
        );
    };
    let said = finish_with(&mut user.terminal(&commands("reload", language)), steps).cleanly();
    assert_eq!(said.matches("Running\n").count(), 1, "the count of frames goes on: {said}");
    user.take("reload.png")
}

fn reload_while_it_runs(user: &User) {
    let before = agreed(LANGUAGES.map(|language| play(user, language, |_| {})));
    has(&band(&before, 0.0, 0.1), "blue sky", 0.9, is_blue);
    is_in_the_manual(&before, "reload-before.png");

    let [day, sunset] = ["vec3(0.85, 0.93, 1.0)", "vec3(1.0, 0.6, 0.35)"];
    let games = [("game.cpp", "->pine", "->maple"), ("game.pas", "(Pine", "(Maple")];
    let after = agreed(LANGUAGES.map(|language| {
        let picture = play(user, language, |wait_for| {
            let (game, pine, maple) = games[language];
            user.edit("reload/sky.frag", day, sunset);
            user.edit(&format!("reload/{game}"), pine, maple);
            user.run(&commands("reload", 2 + language));
            wait_for("Reloaded the game after ");
        });
        user.edit("reload/sky.frag", sunset, day);
        picture
    }));
    has(&band(&after, 0.95, 1.0), "the new horizon", 0.3, is_orange);
    has(&band(&after, 0.35, 0.55), "maples", 0.05, is_orange);
    is_in_the_manual(&after, "reload-after.png");
}

fn find_out_why_a_frame_is_slow(user: &User) {
    let [counters, batches] = [0, 1].map(|index| block("guides/slow-frame.md", "text", index));
    // Above and below these rows, the overlay shows times.
    let forest = |picture: &Picture| band(picture, 0.3, 0.8);
    let picture = agreed(LANGUAGES.map(|language| {
        let said = user.run(&commands("slow-frame", language));
        assert!(said.ends_with(&counters), "{said}");
        assert!(user.run("cat before.txt; rm before.txt").contains(&batches));
        let [before, after] = ["before.png", "after.png"].map(|name| forest(&user.take(name)));
        assert!(before.likeness(&after, 0) > 0.999, "the order does not show");
        before
    }));
    has(&picture, "pines", 0.3, is_green);
    has(&picture, "maples", 0.15, is_orange);
    let printed = forest(&Picture::load(&root().join("docs/guides/slow-frame.png")));
    assert!(picture.likeness(&printed, 8) > 0.97);
}

/// It is one test, so that the archive is unpacked and the Pascal units are compiled only once.
fn each_works_as_it_is_printed_in_cpp_and_pascal() {
    let user = User::set_up();
    show_a_model(&user);
    light_a_scene(&user);
    make_a_2d_game(&user);
    stream_a_world(&user);
    put_it_inside_an_engine(&user);
    reload_while_it_runs(&user);
    find_out_why_a_frame_is_slow(&user);
}

pub fn trials() -> Vec<Trial> {
    each![each_works_as_it_is_printed_in_cpp_and_pascal]
}
