//! The bytes of saved planes. `docs/snapshots.md` gives their layout.
//!
//! Samples differ only along edges, and depth is often flat over wide areas. So a plane is cut into
//! chunks, and only those are stored that cannot be guessed. That is about as fast as a copy, which
//! matters in a hot swap.

use super::Aspect;
use crate::{
    error::{Error, Result, error},
    fallible::zeroed,
};

/// One plane for each sample.
pub type Planes = Vec<Vec<u8>>;

const CHUNK: usize = 16;
const HEADER: usize = 4;
const MAX_PLANES: u8 = 64;

/// A chunk of the first plane is guessed to be like the one before it, and a chunk of any other to
/// be like the first plane's.
fn guess(first: &[u8], is_first: bool, chunk: usize, length: usize) -> Option<&[u8]> {
    let chunk = chunk.checked_sub(usize::from(is_first))?;
    Some(&first[chunk * CHUNK..][..length])
}

pub fn append(saved: &mut Vec<u8>, layer: u32, aspect: Aspect, planes: &Planes) -> Result<()> {
    let [low, high] = (layer as u16).to_le_bytes();
    saved.try_reserve(HEADER)?;
    saved.extend([low, high, aspect as u8, planes.len() as u8]);
    for (index, plane) in planes.iter().enumerate() {
        let bitmap = saved.len();
        let bitmap_bytes = plane.len().div_ceil(CHUNK * 8);
        saved.try_reserve(bitmap_bytes)?;
        saved.resize(bitmap + bitmap_bytes, 0);
        for (at, chunk) in plane.chunks(CHUNK).enumerate() {
            if guess(&planes[0], index == 0, at, chunk.len()) != Some(chunk) {
                saved[bitmap + at / 8] |= 1 << (at % 8);
                saved.try_reserve(chunk.len())?;
                saved.extend_from_slice(chunk);
            }
        }
    }
    Ok(())
}

fn damaged() -> Error {
    error!(SnapshotBroken, "its saved samples are damaged")
}

/// The layer and the aspect of the next record, unless there is none.
pub fn peek(saved: &[u8]) -> Result<Option<(u32, Aspect)>> {
    match *saved {
        [] => Ok(None),
        [low, high, aspect, 1..=MAX_PLANES, ..] => {
            let aspect = Aspect::ALL.get(usize::from(aspect)).ok_or_else(damaged)?;
            Ok(Some((u16::from_le_bytes([low, high]).into(), *aspect)))
        }
        _ => Err(damaged()),
    }
}

/// Takes the record that [`peek`] has found.
pub fn take(saved: &mut &[u8], plane_bytes: u64) -> Result<Planes> {
    let mut next = |length: usize| saved.split_off(..length).ok_or_else(damaged);
    let count = next(HEADER)?[3];
    let mut planes = Planes::new();
    for _ in 0..count {
        let bitmap = next(plane_bytes.div_ceil(CHUNK as u64 * 8) as usize)?;
        let mut plane: Vec<u8> = zeroed(plane_bytes)?;
        for at in 0..plane.len().div_ceil(CHUNK) {
            let (before, rest) = plane.split_at_mut(at * CHUNK);
            let length = rest.len().min(CHUNK);
            let chunk = if bitmap[at / 8] >> (at % 8) & 1 == 1 {
                next(length)?
            } else {
                let first = planes.first().map_or(&*before, Vec::as_slice);
                guess(first, planes.is_empty(), at, length).ok_or_else(damaged)?
            };
            rest[..length].copy_from_slice(chunk);
        }
        planes.push(plane);
    }
    Ok(planes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn planes_come_back_as_they_were_and_a_cut_is_refused() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let length = random.usize(1..400);
            let mut planes = vec![vec![random.u8(..); length]; random.usize(1..5)];
            for _ in 0..random.usize(..10) {
                let plane = random.usize(..planes.len());
                planes[plane][random.usize(..length)] = random.u8(..);
            }
            let mut saved = Vec::new();
            append(&mut saved, 2047, Aspect::Stencil, &planes).unwrap();
            assert_eq!(peek(&saved), Ok(Some((2047, Aspect::Stencil))));
            let mut rest = &saved[..];
            assert_eq!(take(&mut rest, length as u64), Ok(planes));
            assert!(rest.is_empty());
            assert!(take(&mut &saved[..random.usize(..saved.len())], length as u64).is_err());
        }
    }

    #[test]
    fn flat_planes_take_a_bit_for_each_chunk() {
        let mut saved = Vec::new();
        append(&mut saved, 0, Aspect::Depth, &vec![vec![7; 1280]; 4]).unwrap();
        assert_eq!(saved.len(), HEADER + 4 * 10 + CHUNK);
    }
}
