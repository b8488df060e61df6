//! libFuzzer's way in. `cargo xtask fuzz` builds it.

#![no_main]

use kakan::fuzz::Target;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_target!(|input: &[u8]| {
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
