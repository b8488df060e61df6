//! Starting Windows programs: as they are on Windows, and elsewhere under Wine.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError},
};

use crate::support::*;

pub const WINDOWS_64: &str = "x86_64-pc-windows-gnu";
pub const WINDOWS_32: &str = "i686-pc-windows-gnu";

/// The system that `cargo xtask test --target` has named.
pub fn chosen() -> Option<String> {
    std::env::var("KAKAN_TEST_TARGET").ok()
}

/// `target/NAME` of the Windows build, which is made first.
pub fn folder(name: &str) -> PathBuf {
    static SUFFIX: LazyLock<String> = LazyLock::new(|| {
        let triple = chosen().or(cfg!(unix).then(|| WINDOWS_64.into()));
        triple.iter().for_each(|triple| xtask(&["hosts", "--target", triple]));
        triple.map_or(String::new(), |triple| format!("-{triple}"))
    });
    root().join("target").join(format!("{name}{}", *SUFFIX))
}

/// A path as the Windows program sees it.
pub fn path(path: &Path) -> String {
    let text = path.to_str().unwrap().replace('/', "\\");
    if cfg!(windows) { text } else { format!("Z:{text}") }
}

/// Wine's desktop belongs to one display, so all the programs share that.
static DISPLAY: Mutex<Option<Display>> = Mutex::new(None);

fn wine(name: &str) -> Command {
    let mut display = DISPLAY.lock().unwrap();
    let mut command = program(name.into());
    let prefix = format!("wine-{}", chosen().unwrap_or(WINDOWS_64.into()));
    command.env("WINEPREFIX", Path::new(env!("CARGO_TARGET_TMPDIR")).join(prefix));
    command.env("DISPLAY", &display.get_or_insert_with(Display::start).name);
    command.envs([
        ("LC_ALL", "C.UTF-8"),
        ("WINEDEBUG", "-all"),
        ("WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe="),
        // A backtrace would keep a library's file locked.
        ("RUST_BACKTRACE", "0"),
    ]);
    #[cfg(unix)]
    fix_addresses(&mut command);
    command
}

/// Debian's Wine has no preloader to reserve the addresses that Windows needs. About once in 2,000
/// starts it finds one taken and exits without a word, so its layout is not left to chance.
#[cfg(unix)]
fn fix_addresses(command: &mut Command) {
    use std::os::unix::process::CommandExt;
    // SAFETY: one system call, which may follow a fork. If it is refused, Wine starts as it would have.
    unsafe {
        command.pre_exec(|| {
            libc::personality(libc::ADDR_NO_RANDOMIZE as _);
            Ok(())
        })
    };
}

/// `library` is the folder that kakan.dll comes from, unless one lies beside the program.
pub fn command(file: &Path, library: &Path) -> Command {
    static STARTED: OnceLock<()> = OnceLock::new();
    if cfg!(windows) {
        let mut command = program(file.into());
        let before = std::env::var("PATH").unwrap_or_default();
        command.env("PATH", format!("{};{before}", path(library))).env_remove("KAKAN_DEBUG");
        return command;
    }
    STARTED.get_or_init(|| {
        let quietly = |command: &mut Command| {
            command.stdout(Stdio::null()).stderr(Stdio::null()).status().expect("Wine").success()
        };
        let start = |is_anew: bool| {
            let mut server = wine("wineserver");
            let prefix =
                server.get_envs().find(|(name, _)| *name == "WINEPREFIX").unwrap().1.unwrap();
            quietly(wine("wineserver").arg("-k"));
            quietly(wine("wineserver").arg("-w"));
            if is_anew {
                fs::remove_dir_all(prefix).unwrap();
            }
            fs::create_dir_all(prefix).unwrap();
            // It must outlast any pause between two programs, since one that starts as it shuts down
            // fails. It does not stay for good if the tests are killed.
            quietly(server.arg("-p3600")) && quietly(wine("wine").args(["wineboot", "-i"]))
        };
        // A prefix from before the 32-bit Wine was installed no longer starts.
        assert!(start(false) || start(true));
    });
    // Debian's `wine` prefers 32 bits, whose `taskkill` cannot see a 64-bit program.
    let wide = "/usr/lib/wine/wine64";
    let is_wide = chosen().as_deref() != Some(WINDOWS_32) && Path::new(wide).exists();
    let mut command = wine(if is_wide { wide } else { "wine" });
    let folders = [library, &folder("hosts").join("wine")].map(path).join(";");
    // Wine offers no layers, but Linux's own loader below it does, and they write to stdout.
    command.env_remove("KAKAN_DEBUG").env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
    command.env("WINEPATH", folders).arg(file);
    command
}

impl Finished {
    /// Like `cleanly`, but for what is to be expected here: no layer, and a library in mid-copy.
    pub fn validly(mut self) -> String {
        let is_fault = |line: &&str| {
            !line.contains("validation was asked for") && !line.contains("not a whole library")
        };
        self.stderr = self.stderr.split_inclusive('\n').filter(is_fault).collect();
        let stdout = self.cleanly().replace("\r\n", "\n");
        assert!(!stdout.contains("Validation"), "{stdout}");
        stdout
    }
}

/// For a program whose window must not be covered, or mistaken for another's.
pub fn whole_screen() -> MutexGuard<'static, ()> {
    static SCREEN: Mutex<()> = Mutex::new(());
    SCREEN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn stop() {
    if DISPLAY.lock().unwrap().is_some() {
        _ = wine("wineserver").arg("-k").status();
        DISPLAY.lock().unwrap().take();
    }
}
