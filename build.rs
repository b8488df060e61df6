use std::env::var;

fn main() {
    let link = |argument: &str| println!("cargo::rustc-link-arg-cdylib={argument}");
    if var("CARGO_CFG_TARGET_FAMILY").as_deref() == Ok("unix") {
        // The function table must hold this library's own exports, even where the development
        // loader has the same names earlier in the process.
        link("-Wl,-Bsymbolic-functions");
        // The number is `API_VERSION`.
        link("-Wl,-soname,libkakan.so.1");
    }
    // Without such a line, any file's change runs this again. It names no file, since two packages share the script.
    println!("cargo::rerun-if-env-changed=CARGO_CFG_TARGET_FAMILY");
}
