//! Starting programs, displays and drivers.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use libtest_mimic::Trial;

pub fn root() -> PathBuf {
    std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into()).into()
}

pub fn xtask(args: &[&str]) {
    let mut cargo = Command::new(env!("CARGO"));
    // The runner has the quick profile's flags, with which the release's glslang would be built again.
    cargo.env_remove("HOST_CXXFLAGS");
    let built = cargo.arg("xtask").args(args).current_dir(root()).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
}

pub fn trial(name: impl Into<String>, run: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        run();
        Ok(())
    })
}

/// A trial for each function, named after it and its module.
macro_rules! each {
    ($($test:ident),*) => {
        vec![$(trial(format!("{}::{}", module_path!().trim_start_matches("run::"), stringify!($test)), $test)),*]
    };
}
pub(crate) use each;

/// With validation on, and no display unless one is given.
pub fn program(path: PathBuf) -> Command {
    let mut command = Command::new(path);
    command.env("KAKAN_DEBUG", "1").env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
    command
        .env_remove("KAKAN_BACKEND")
        .env_remove("KAKAN_NO_INSTANCING")
        .env_remove("KAKAN_NO_CULLING");
    // A machine with a GPU tests the same drivers as any other, unless it is told to use that.
    if cfg!(unix) && std::env::var_os("KAKAN_DEVICE").is_none() {
        command.envs([("KAKAN_DEVICE", "llvmpipe"), ("LIBGL_ALWAYS_SOFTWARE", "1")]);
    }
    // Cargo points this at its own folders, where another build of the library may lie.
    command.env_remove("LD_LIBRARY_PATH");
    command
}

pub fn host(name: &str) -> Command {
    program(root().join("target/hosts/bin").join(name))
}

pub fn sample(name: &str) -> Command {
    program(root().join("target/dist/bin").join(name))
}

pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A program that is killed if the test ends first.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Polls until `check` gives something, and fails if that takes so long that it must be a hang.
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(300), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Runs a program to its end, and once it has started, `meanwhile` with the file of its output.
pub fn finish_with(command: &mut Command, meanwhile: impl FnOnce(&Path)) -> Finished {
    let folder = tempfile::tempdir().unwrap();
    let [out, err] = ["out", "err"].map(|name| folder.path().join(name));
    command.stdout(File::create(&out).unwrap()).stderr(File::create(&err).unwrap());
    let mut running =
        Running(command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}")));
    meanwhile(&out);
    let code = eventually("the program to end", || running.0.try_wait().unwrap()).code();
    let [stdout, stderr] =
        [out, err].map(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned());
    Finished { code, stdout, stderr }
}

pub fn finish(command: &mut Command) -> Finished {
    finish_with(command, |_| {})
}

impl Finished {
    /// Any word on stderr is a failure: validation messages go there.
    pub fn cleanly(self) -> String {
        assert!(
            self.code == Some(0) && self.stderr.is_empty(),
            "exit {:?}\n{}{}",
            self.code,
            self.stdout,
            self.stderr
        );
        self.stdout
    }
}

pub fn succeed(command: &mut Command) -> String {
    finish(command).cleanly()
}

pub fn snapshot_body(file: &Path) -> rmpv::Value {
    rmpv::decode::read_value(&mut &fs::read(file).unwrap()[24..]).unwrap()
}

/// An X server of the test's own.
pub struct Display {
    pub name: String,
    _server: Running,
}

impl Display {
    pub fn start() -> Self {
        let mut command = Command::new("Xvfb");
        command.args([
            "-displayfd",
            "1",
            "-screen",
            "0",
            "800x600x24",
            "-nolisten",
            "tcp",
            "-noreset",
        ]);
        let mut server =
            Running(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("Xvfb"));
        let number = BufReader::new(server.0.stdout.as_mut().unwrap())
            .lines()
            .next()
            .expect("Xvfb starts")
            .unwrap();
        Self { name: format!(":{number}"), _server: server }
    }
}

#[derive(PartialEq)]
pub struct Picture {
    pub width: usize,
    pub pixels: Vec<[u8; 3]>,
}

impl Picture {
    pub fn load(path: &Path) -> Self {
        let mut reader =
            png::Decoder::new(BufReader::new(File::open(path).unwrap())).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let info = reader.next_frame(&mut bytes).unwrap();
        let pixels = bytes
            .chunks(info.color_type.samples())
            .map(|pixel| pixel.first_chunk().copied().unwrap_or([pixel[0]; 3]));
        Self { width: info.width as usize, pixels: pixels.collect() }
    }

    pub fn share(&self, test: impl Fn([u8; 3]) -> bool) -> f64 {
        self.pixels.iter().filter(|&&pixel| test(pixel)).count() as f64 / self.pixels.len() as f64
    }

    /// The share of pixels in which no channel differs by more than `tolerance`.
    pub fn likeness(&self, other: &Self, tolerance: u8) -> f64 {
        assert_eq!((self.width, self.pixels.len()), (other.width, other.pixels.len()));
        let is_near =
            |(a, b): &(&[u8; 3], &[u8; 3])| (0..3).all(|at| a[at].abs_diff(b[at]) <= tolerance);
        self.pixels.iter().zip(&other.pixels).filter(is_near).count() as f64
            / self.pixels.len() as f64
    }
}
