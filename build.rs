fn main() {
    // The function table must hold this library's own exports, even where the development loader
    // has the same names earlier in the process.
    if std::env::var("CARGO_CFG_TARGET_FAMILY").as_deref() == Ok("unix") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-Bsymbolic-functions");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
