//! The SDK, as a project outside the checkout uses it.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::Mutex,
};

use libtest_mimic::Trial;
use object::{Object, ObjectSymbol};
use tempfile::TempDir;

use crate::{
    support::*,
    wine::{self, WINDOWS_32, WINDOWS_64},
};

/// For a tool that may talk as it works, and take minutes.
fn run(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
    assert!(status.success(), "{command:?}\n{stdout}{stderr}");
    stdout
}

/// Unpacks a new archive into `kakan`, in a project that has the two first samples.
pub fn project(triple: Option<&str>) -> TempDir {
    static PACKING: Mutex<()> = Mutex::new(());
    let _packing = PACKING.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    let host = run(Command::new("rustc").args(["--print", "host-tuple"]));
    let (triple, kind) = triple.map_or((host.trim(), "tar.gz"), |triple| (triple, "zip"));
    xtask(&["dist", "--target", triple]);
    let name = format!("kakan-{}-{triple}", env!("CARGO_PKG_VERSION"));
    let folder = empty_project();
    let archive = root().join(format!("target/sdk/{name}.{kind}"));
    run(Command::new("cmake").args(["-E", "tar", "xf"]).arg(archive).current_dir(&folder));
    fs::rename(folder.path().join(name), folder.path().join("kakan")).unwrap();
    folder
}

fn empty_project() -> TempDir {
    let folder = tempfile::Builder::new().prefix("my game ").tempdir().unwrap();
    for name in ["first.cpp", "first.pas"] {
        fs::copy(root().join("samples/first").join(name), folder.path().join(name)).unwrap();
    }
    folder
}

/// The `index`th block of this language on a page of the manual.
pub fn block(page: &str, language: &str, index: usize) -> String {
    let text = fs::read_to_string(root().join("docs").join(page)).unwrap();
    let start = text.split(&format!("```{language}\n")).nth(index + 1).unwrap();
    start.split("```").next().unwrap().into()
}

pub fn shell(folder: &TempDir, script: &str) -> String {
    run(program("sh".into()).args(["-ec", script]).current_dir(folder))
}

fn check_picture(folder: &Path) {
    let picture = Picture::load(&folder.join("first.png"));
    let petals = picture.share(|[red, ..]| red == 255);
    assert!((0.2..0.5).contains(&petals) && picture.pixels[0] == [0, 0, 38], "{petals}");
    fs::remove_file(folder.join("first.png")).unwrap();
}

fn the_manuals_first_steps_work_from_the_archive() {
    let folder = project(None);
    fs::write(folder.path().join("CMakeLists.txt"), block("start-cpp.md", "cmake", 0)).unwrap();
    let lazarus = "lazbuild --pcp=lazarus --lazarusdir=/usr/lib/lazarus/default";
    fs::copy(root().join("samples/first/first.lpi"), folder.path().join("first.lpi")).unwrap();
    for script in [
        block("start-cpp.md", "sh", 1),
        block("start-cpp.md", "sh", 2),
        block("start-pascal.md", "sh", 1),
        format!(
            "rm first *.o *.ppu; {lazarus} --add-package-link kakan/bindings/pascal/kakan_package.lpk
             {lazarus} first.lpi; LD_LIBRARY_PATH=kakan/lib ./first"
        ),
    ] {
        assert!(shell(&folder, &script).ends_with("Wrote first.png\n"));
        check_picture(folder.path());
    }
    assert!(shell(&folder, "readelf -d build/first").contains("[libkakan.so.1]"));
    assert!(shell(&folder, "kakan/bin/kakan-tool info").starts_with("vulkan\n"));
    shell(&folder, "LD_LIBRARY_PATH=kakan/lib/dev build/first");
    check_picture(folder.path());
    let notices = fs::read_to_string(folder.path().join("kakan/LICENSES-THIRD-PARTY.txt")).unwrap();
    for words in ["\nash v", "\nglow v", "3Dlabs", "Meta Platforms", "standard library of rustc"] {
        assert!(notices.contains(words), "{words}");
    }
    assert!(!notices.contains("proptest") && !notices.contains("bgfx"));
}

fn a_windows_program_builds_from_the_archive() {
    let folder = project(Some(WINDOWS_64));
    fs::write(folder.path().join("CMakeLists.txt"), block("start-cpp.md", "cmake", 0)).unwrap();
    shell(
        &folder,
        "cmake -B build -DCMAKE_PREFIX_PATH=\"$PWD/kakan\" -DCMAKE_SYSTEM_NAME=Windows \
         -DCMAKE_CXX_COMPILER=x86_64-w64-mingw32-g++-posix -DCMAKE_EXE_LINKER_FLAGS=-static; cmake --build build",
    );
    let mut first = wine::command(&folder.path().join("build/first.exe"), folder.path());
    finish(first.current_dir(&folder)).validly();
    check_picture(folder.path());
}

/// A repository with the checkout's files as they are now.
fn repository() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("repository");
    _ = fs::remove_dir_all(&folder);
    let git = |args: &[&str]| {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@localhost", "--git-dir"]);
        run(git.arg(&folder).arg("--work-tree").arg(root()).args(args))
    };
    run(Command::new("git").args(["init", "-q", "--bare", "-b", "main"]).arg(&folder));
    git(&["add", "-A"]);
    git(&["commit", "-qm", "All"]);
    folder
}

fn a_project_fetches_the_small_build_which_needs_no_cpp_compiler() {
    let folder = empty_project();
    let url = format!("file://{}", repository().display());
    let lists = block("start-cpp.md", "cmake", 0)
        .replace("find_package(kakan REQUIRED)\n", &block("start-cpp.md", "cmake", 1))
        .replace("<the repository's URL>", &url);
    fs::write(folder.path().join("CMakeLists.txt"), lists).unwrap();
    fs::copy(root().join("tests/hosts/small.c"), folder.path().join("small.c")).unwrap();
    let cargo = Path::new(env!("CARGO_TARGET_TMPDIR")).join("small");
    let said = shell(
        &folder,
        &format!(
            "cmake -B build -DKAKAN_SMALL=ON -DKAKAN_CARGO_TARGET_DIR='{0}'
             export CXX=false CC_{1}=false CARGO_TARGET_DIR='{0}'
             cmake --build build; build/first
             (cd build/_deps/kakan-src; cargo xtask dist --small)
             sdk=build/_deps/kakan-src/target/dist-small
             cc small.c -I$sdk/include -L$sdk/lib -lkakan; LD_LIBRARY_PATH=$sdk/lib ./a.out
             cmp $sdk/include/kakan.h '{2}/include/kakan.h'; readelf -d $sdk/lib/libkakan.so",
            cargo.display(),
            std::env::consts::ARCH.to_owned() + "_unknown_linux_gnu",
            root().display()
        ),
    );
    assert!(said.contains("5 parts are not built in") && !said.contains("stdc++"), "{said}");
    check_picture(folder.path());
}

/// What a library exports, and the libraries that it imports from if it is for Windows.
fn symbols(file: &Path) -> [BTreeSet<String>; 2] {
    let bytes = fs::read(file).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let text = |name: &[u8]| String::from_utf8_lossy(name).into_owned();
    [
        file.exports().unwrap().map(|each| text(each.unwrap().name().name().unwrap())).collect(),
        file.imports().unwrap().map(|each| text(each.unwrap().library()).to_lowercase()).collect(),
    ]
}

fn api() -> BTreeSet<String> {
    let header = fs::read_to_string(root().join("include/kakan.h")).unwrap();
    let macros = header.lines().filter(|line| line.contains("(kakan_attached."));
    macros.map(|line| line.split(' ').nth(1).unwrap().into()).collect()
}

/// The wrapper's functions are inline, so a host imports only what it uses.
fn every_export_is_used_by_a_test() {
    let mut unused = api();
    for name in ["suite", "mistakes", "pascal-objfpc-linked"] {
        let bytes = fs::read(host(name).get_program()).unwrap();
        for symbol in object::File::parse(&*bytes).unwrap().dynamic_symbols() {
            unused.remove(symbol.name().unwrap());
        }
    }
    assert!(unused.is_empty(), "{unused:?}");
}

fn only_the_api_is_exported_and_no_runtime_is_imported() {
    let api = api();
    let lib = root().join("target/dist/lib");
    let bin = wine::folder("dist").join("bin");
    for file in [
        lib.join("libkakan.so"),
        lib.join("dev/libkakan.so"),
        bin.join("kakan.dll"),
        bin.join("dev/kakan.dll"),
    ] {
        let [exports, mut imports] = symbols(&file);
        assert!(exports == api, "{file:?}: {:?}", exports.symmetric_difference(&api));
        let system =
            "advapi32 bcryptprimitives gdi32 kernel32 msvcrt ntdll user32 userenv winmm ws2_32";
        imports.retain(|name| {
            let name = name.strip_suffix(".dll");
            name.is_some_and(|name| {
                !name.starts_with("api-ms-win-core-") && !system.split(' ').any(|own| own == name)
            })
        });
        assert!(imports.is_empty(), "{file:?} needs {imports:?}");
    }
}

fn sizes_and_offsets_agree_in_rust_c_and_pascal_on_both_widths() {
    check_layout("layout", size_of::<usize>());
    check_layout(&format!("layout-{WINDOWS_64}"), 8);
    check_layout(&format!("layout-{WINDOWS_32}"), 4);
}

/// `name` is that of a folder in `target`, and `pointer` the size of one there.
pub fn check_layout(name: &str, pointer: usize) {
    let folder = root().join("target").join(name);
    let names = fs::read_to_string(folder.join("names")).unwrap();
    let table = |language: &str| -> Vec<(&str, u64)> {
        let bytes = fs::read(folder.join(format!("{language}.o"))).unwrap();
        let start = bytes.windows(8).position(|mark| mark == b"KAKANABI").unwrap() + 8;
        let numbers = bytes[start..].as_chunks().0.iter().map(|&each| u64::from_le_bytes(each));
        names.lines().zip(numbers).collect()
    };
    let rust = table("rust");
    for fact in [("MeshDesc.indices", 32 + pointer as u64), ("NEIGHBOR_NW", 128)] {
        assert!(rust.contains(&fact), "{fact:?} in {name}");
    }
    for language in ["c", "pascal"] {
        let other = table(language);
        rust.iter()
            .zip(&other)
            .for_each(|(rust, other)| assert_eq!(rust, other, "{language} in {name}"));
        assert_eq!(other.len(), names.lines().count());
    }
}

/// There is no MSVC here, so mingw's headers stand in for Microsoft's.
fn the_header_and_the_wrapper_compile_under_clang_cl() {
    let folder = tempfile::tempdir().unwrap();
    let compiles = |cpu: &str, name: &str, source: &str, flags: &[&str]| {
        fs::write(folder.path().join(name), source).unwrap();
        let mingw = format!("{cpu}-w64-mingw32");
        let library =
            run(Command::new(format!("{mingw}-g++-posix")).arg("-print-file-name=include/c++"));
        let library = library.trim();
        let mut command = Command::new(clang_cl());
        command
            .arg(format!("--target={cpu}-pc-windows-msvc"))
            .args(["/W4", "/WX", "/Zs", "/EHsc"])
            .args(flags);
        command.args([
            "-fno-ms-compatibility",
            "-fno-delayed-template-parsing",
            "/clang:-fgnuc-version=12",
        ]);
        // mingw's <time.h>, which its <memory> includes, needs this to be a macro, as it is in GCC.
        command.arg("-D__declspec=__declspec");
        command.args(["-D__MINGW32__", if cpu == "i686" { "-D_X86_" } else { "-D__MINGW64__" }]);
        for system in [library, &format!("{library}/{mingw}"), &format!("/usr/{mingw}/include")] {
            command.args(["/imsvc", system]);
        }
        for own in ["include", "bindings/cpp"] {
            command.arg("-I").arg(root().join(own));
        }
        finish(command.arg(name).current_dir(&folder))
    };
    let wrapper = "#include <kakan.hpp>\n#include <kakan_imgui.hpp>\n";
    let new_imgui = root().join("target/hosts/imgui/source");
    let new_imgui = new_imgui.to_str().unwrap();
    for cpu in ["x86_64", "i686"] {
        for mode in ["-DPLAIN", "-DKAKAN_DEVMODE_DLL"] {
            compiles(cpu, "a.c", "#include <kakan.h>\n#include <kakan_camera.h>\n", &[mode])
                .cleanly();
        }
        for flags in [
            ["-DPLAIN", "/imsvc", "/usr/include/imgui"],
            ["-DKAKAN_DEVMODE_DLL", "/imsvc", new_imgui],
            ["-DIMGUI_DISABLE_OBSOLETE_FUNCTIONS", "/imsvc", new_imgui],
        ] {
            compiles(cpu, "a.cpp", wrapper, &[&flags[..], &["/std:c++17"]].concat()).cleanly();
        }
    }
    let careless = compiles("x86_64", "a.c", "int f(int unused) { return 0; }", &[]);
    assert!(careless.code != Some(0) && careless.stderr.contains("unused"), "warnings are errors");
}

/// Debian has it only with its version in its name.
fn clang_cl() -> String {
    let version = run(Command::new("clang").arg("-dumpversion"));
    format!("clang-cl-{}", version.split('.').next().unwrap())
}

pub fn trials() -> Vec<Trial> {
    each![
        the_manuals_first_steps_work_from_the_archive,
        a_windows_program_builds_from_the_archive,
        a_project_fetches_the_small_build_which_needs_no_cpp_compiler,
        the_header_and_the_wrapper_compile_under_clang_cl,
        every_export_is_used_by_a_test,
        only_the_api_is_exported_and_no_runtime_is_imported,
        sizes_and_offsets_agree_in_rust_c_and_pascal_on_both_widths
    ]
}
