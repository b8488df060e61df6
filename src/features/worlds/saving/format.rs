//! The bytes of a cell's file: a header, and then its [`Edits`] as MessagePack.
//!
//! A reader that skipped a key would lose it with its next write. So any change of what [`Edits`] holds
//! needs a new [`VERSION`].

use serde::Deserialize;

use super::super::edits::Edits;
use crate::{
    error::{Result, ensure, error},
    fallible::FallibleBuffer,
    os::{file::MAX_BYTES, heap},
};

const VERSION: u32 = 1;
/// The line ending reveals a transfer that treated the file as text.
const MAGIC: [u8; 8] = *b"kkedit\r\n";
const HEADER_SIZE: usize = size_of::<Header>();
/// A generous guess at the memory that decoding takes, for each byte of a body.
const MEMORY_PER_BYTE: usize = 16;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    version: u32,
    /// CRC-32 of the body.
    checksum: u32,
    body_size: u64,
}

/// Writes the header for the body that follows it.
pub fn write_header(bytes: &mut [u8]) {
    if let Some((header, body)) = bytes.split_at_mut_checked(HEADER_SIZE) {
        let checksum = crc32fast::hash(body);
        let new = Header { magic: MAGIC, version: VERSION, checksum, body_size: body.len() as u64 };
        header.copy_from_slice(bytemuck::bytes_of(&new));
    }
}

pub(super) fn encode(edits: &Edits) -> Result<Vec<u8>> {
    let mut out = FallibleBuffer(vec![0; HEADER_SIZE]);
    rmp_serde::encode::write_named(&mut out, edits)
        .map_err(|cause| error!(OutOfMemory, "the edits cannot be put together: {cause}"))?;
    let size = out.0.len() as u64;
    ensure!(size <= MAX_BYTES, Limit, "the edits have {size} bytes, over the limit of {MAX_BYTES}");
    write_header(&mut out.0);
    Ok(out.0)
}

/// Any error but a lack of memory is the fault of the bytes.
pub(super) fn decode(bytes: &[u8]) -> Result<Edits> {
    let (header, body) =
        bytes.split_at_checked(HEADER_SIZE).ok_or_else(|| error!(File, "it is cut short"))?;
    let Header { magic, version, checksum, body_size } = bytemuck::pod_read_unaligned(header);
    ensure!(
        magic == MAGIC && version > 0,
        File,
        "it does not hold a cell's edits, or was copied as text"
    );
    ensure!(
        version <= VERSION,
        Unsupported,
        "it is of format {version}, from a newer kakan; this one reads up to {VERSION}"
    );
    let size = body.len();
    ensure!(size as u64 == body_size, File, "its body has {size} bytes instead of {body_size}");
    ensure!(crc32fast::hash(body) == checksum, File, "its checksum is wrong");
    drop(heap::Room::for_bytes(size.saturating_mul(MEMORY_PER_BYTE))?);
    let mut reader = rmp_serde::Deserializer::from_read_ref(body);
    reader.set_max_depth(32);
    let edits = Edits::deserialize(&mut reader)
        .map_err(|cause| error!(File, "its body is malformed: {cause}"))?;
    edits.check().map_err(|cause| error!(File, "{}", cause.message()))?;
    Ok(edits)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::features::worlds::cells::{Channel, Heights};

    const FROZEN: &[u8] = include_bytes!("../../../../tests/frozen/edits/version-1.edits");

    #[test]
    fn the_frozen_file_holds_what_it_did_and_is_written_back_the_same() {
        let mut edits = decode(FROZEN).unwrap();
        assert_eq!(encode(&edits).unwrap(), FROZEN);
        let mut ground = Heights::new((17, 17), &[1.0; 17 * 17], 0, None).unwrap();
        for channel in [Channel::Heights, Channel::Splat] {
            edits.samples_mut(channel).paint(channel, &mut ground, |_| {}).unwrap();
        }
        assert_eq!(ground.sample(Channel::Heights, [4, 8]), 5.0_f32.to_le_bytes());
        assert_eq!(ground.sample(Channel::Heights, [5, 8]), 1.0_f32.to_le_bytes());
        assert_eq!(ground.sample(Channel::Splat, [8, 4]), [0, 200, 0, 55]);
    }

    #[test]
    fn a_file_that_is_cut_or_has_any_byte_changed_is_refused() {
        for at in 0..FROZEN.len() {
            assert!(decode(&FROZEN[..at]).is_err());
            let mut changed = FROZEN.to_vec();
            changed[at] ^= 1 << (at % 8);
            assert!(decode(&changed).is_err(), "byte {at}");
        }
    }
}
