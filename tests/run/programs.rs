//! The hosts in `tests/hosts`, on each driver.

use std::process::Command;

use libtest_mimic::Trial;

use crate::support::*;

fn suite_case(case: &str, needs: &str, driver: Driver) -> Trial {
    let (case, needs_display) = (case.to_owned(), needs == "window");
    trial(format!("suite::{}::{case}", driver.name), move || {
        let display = needs_display.then(Display::start);
        let mut command = host("suite");
        command.envs(display.iter().map(|display| ("DISPLAY", &display.name)));
        succeed(command.arg(case).arg(driver.backend.1.to_string()));
    })
}

fn layouts_agree() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("layout");
    succeed(
        Command::new("rustc")
            .args(["--edition", "2024", "-o"])
            .arg(&program)
            .arg(root().join("target/hosts/layout/layout.rs")),
    );
    let rust = succeed(&mut Command::new(program));
    assert!(rust.contains("MeshDesc.vertices 32\n") && rust.contains("NEIGHBOR_NW 128\n"));
    for name in ["layout-c", "layout-pascal"] {
        let other = succeed(&mut host(name));
        rust.lines()
            .zip(other.lines())
            .for_each(|(rust, other)| assert_eq!(rust, other, "in {name}"));
        assert_eq!(rust.lines().count(), other.lines().count());
    }
}

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![trial("layouts_agree_in_rust_c_and_pascal", layouts_agree)];
    for line in succeed(host("suite").arg("--list")).lines() {
        let (case, needs) = line.split_once(' ').unwrap();
        let drivers = if needs == "null" { &[NULL] } else { &DRIVERS[..] };
        trials.extend(drivers.iter().map(|&driver| suite_case(case, needs, driver)));
    }
    let hosts = [
        "mistakes",
        "pascal-objfpc-linked",
        "pascal-objfpc-loaded",
        "pascal-delphi-linked",
        "pascal-delphi-loaded",
    ];
    for (driver, name) in DRIVERS.into_iter().flat_map(|driver| hosts.map(|name| (driver, name))) {
        trials.push(trial(format!("{name}::{}", driver.name), move || {
            let library =
                root().join("target/dist/lib").join(libloading::library_filename("kakan"));
            succeed(host(name).arg(driver.backend.1.to_string()).arg(library));
        }));
    }
    trials
}
