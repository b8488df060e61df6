//! Checks on RGBA pictures that were cleared to zero and then drawn into.

use std::collections::HashSet;

use anyhow::{Result, ensure};

/// How many pixels were drawn.
pub fn covered(picture: &[u8]) -> usize {
    picture.chunks(4).filter(|pixel| pixel[3] != 0).count()
}

pub fn distinct_colors(picture: &[u8]) -> usize {
    picture.chunks(4).collect::<HashSet<_>>().len()
}

/// Fails unless 99 in 100 of the drawn pixels agree. The contenders multiply their matrices in
/// different orders, so an edge may round differently, and of two objects at one depth either may show.
pub fn compare(picture: &[u8], kakans: &[u8]) -> Result<()> {
    let count = covered(picture);
    let pairs = picture.chunks(4).zip(kakans.chunks(4));
    let differing =
        pairs.filter(|(a, b)| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 1)).count();
    ensure!(differing * 100 <= count, "it differs from kakan's in {differing} of {count} pixels");
    Ok(())
}

/// Turns a picture that GL gave with its bottom row first.
pub fn top_down(picture: &[u8], width: usize) -> Vec<u8> {
    picture.rchunks(width * 4).flatten().copied().collect()
}
