//! libFuzzer's way in. `cargo xtask fuzz` builds it.

#![no_main]

use kakan::fuzz::Target;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

/// Without it, libFuzzer could not save an input that overflows the stack.
fn give_signals_a_stack() {
    let room = vec![0_u8; 1 << 20].leak();
    let stack = libc::stack_t { ss_sp: room.as_mut_ptr().cast(), ss_flags: 0, ss_size: room.len() };
    // SAFETY: the room is never freed, and all zero is the default action, whose flags libFuzzer keeps.
    unsafe {
        libc::sigaltstack(&stack, std::ptr::null_mut());
        let action = libc::sigaction { sa_flags: libc::SA_ONSTACK, ..std::mem::zeroed() };
        libc::sigaction(libc::SIGSEGV, &action, std::ptr::null_mut());
    }
}

fuzz_target!(init: give_signals_a_stack(), |input: &[u8]| {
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
