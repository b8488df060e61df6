//! libFuzzer's way in. `cargo xtask fuzz` builds it.

#![no_main]

use kakan::fuzz::Target;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

/// Without it, libFuzzer could not save an input that overflows the stack.
fn give_signals_a_stack() {
    const SIZE: usize = 1 << 20;
    static mut ROOM: [u8; SIZE] = [0; SIZE];
    let stack = libc::stack_t { ss_sp: (&raw mut ROOM).cast(), ss_flags: 0, ss_size: SIZE };
    // SAFETY: nothing else uses the room, and all zero is the default action, whose flags libFuzzer keeps.
    unsafe {
        libc::sigaltstack(&stack, std::ptr::null_mut());
        let action = libc::sigaction { sa_flags: libc::SA_ONSTACK, ..std::mem::zeroed() };
        libc::sigaction(libc::SIGSEGV, &action, std::ptr::null_mut());
    }
}

/// Any panic is a finding, even one that is caught, except in the crates of which kakan expects it. There
/// the target still fails, unless kakan reports a damaged file.
fn let_guarded_crates_panic() {
    const CRATES: [&str; 8] =
        ["/basisu-", "/image-webp-", "/cosmic-text-", "/harfrust-", "/read-fonts-", "/skrifa-", "/swash-", "/zeno-"];
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let file = panic.location().map_or("", |location| location.file());
        if !CRATES.iter().any(|name| file.contains(name)) {
            abort(panic);
        }
    }));
}

fn prepare() {
    give_signals_a_stack();
    let_guarded_crates_panic();
}

fuzz_target!(init: prepare(), |input: &[u8]| {
    (Target::chosen().run)(input);
});

fuzz_mutator!(|room: &mut [u8], size: usize, most: usize, seed: u32| {
    match Target::chosen().change(&room[..size], seed).filter(|new| new.len() <= most) {
        Some(new) => {
            room[..new.len()].copy_from_slice(&new);
            new.len()
        }
        None => fuzzer_mutate(room, size, most),
    }
});
