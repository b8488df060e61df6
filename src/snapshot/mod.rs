//! A context as data, and its bytes. `docs/snapshots.md` gives the format.
//!
//! The names of the fields in here, and in all that they hold, are that format: a field can be
//! added with a default, and any other change needs a new [`VERSION`] and a migration.

mod contents;
mod description;
mod document;
mod folders;
mod footprint;
mod live;
mod origin;

pub use contents::Contents;
pub use description::{Command, Description, Edit, Resource};
pub use document::*;
pub use live::*;
pub use origin::Origin;
use serde::{Deserialize, Serialize, de::DeserializeSeed};

use self::footprint::Footprint;
use crate::{
    error::{Result, ensure, error},
    os::heap,
};

pub const VERSION: u32 = 1;
pub const MAX_BYTES: u64 = 1 << 36;
/// The line ends show a transfer that took the file for text.
const MAGIC: [u8; 8] = *b"kakan\r\n\0";

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    version: u32,
    /// CRC-32 of the body.
    checksum: u32,
    body_size: u64,
}

pub const HEADER_SIZE: usize = size_of::<Header>();

/// Like `collect`, for a list that grows with the context. It fails if memory is short, also for
/// the small allocations that making the items takes.
pub fn gather<T>(items: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    for item in items {
        heap::check_room()?;
        all.try_reserve(1)?;
        all.push(item);
    }
    Ok(all)
}

/// Grows without aborting if memory is short.
struct Output(Vec<u8>);

impl std::io::Write for Output {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.try_reserve(bytes.len())?;
        self.0.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

pub fn encode(body: &impl Serialize) -> Result<Vec<u8>> {
    let mut out = Output(vec![0; HEADER_SIZE]);
    rmp_serde::encode::write_named(&mut out, body)
        .map_err(|cause| error!(OutOfMemory, "the snapshot cannot be put together: {cause}"))?;
    seal(&mut out.0);
    Ok(out.0)
}

/// Writes the header for the body that follows it.
pub fn seal(bytes: &mut [u8]) {
    if let Some((header, body)) = bytes.split_at_mut_checked(HEADER_SIZE) {
        let (checksum, body_size) = (crc32fast::hash(body), body.len() as u64);
        let sealed = Header { magic: MAGIC, version: VERSION, checksum, body_size };
        header.copy_from_slice(bytemuck::bytes_of(&sealed));
    }
}

pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    ensure!(
        !bytes.is_empty() && MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]),
        SnapshotBroken,
        "it is not a snapshot or capture of kakan's"
    );
    let cut = || error!(SnapshotBroken, "it is cut short after {} bytes", bytes.len());
    let (header, body) = bytes.split_at_checked(HEADER_SIZE).ok_or_else(cut)?;
    let Header { version, checksum, body_size, .. } = bytemuck::pod_read_unaligned(header);
    ensure!(
        version <= VERSION,
        SnapshotVersion,
        "it is of format {version}, from a newer kakan; this one reads up to {VERSION}"
    );
    let body = usize::try_from(body_size).ok().and_then(|size| body.get(..size)).ok_or_else(cut)?;
    ensure!(
        version > 0 && crc32fast::hash(body) == checksum,
        SnapshotBroken,
        "it is damaged: its checksum is wrong"
    );
    let reader = || {
        let mut reader = rmp_serde::Deserializer::from_read_ref(body);
        reader.set_max_depth(32);
        reader
    };
    let damaged = |cause| error!(SnapshotBroken, "it is damaged: {cause}");
    let mut footprint = Footprint::default();
    footprint.deserialize(&mut reader()).map_err(damaged)?;
    footprint.check_fits()?;
    T::deserialize(&mut reader()).map_err(damaged)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Code;

    #[test]
    fn every_cut_and_every_flipped_bit_is_refused() {
        let value = (7_u32, "seven".to_owned());
        let bytes = encode(&value).unwrap();
        let read = |bytes: &[u8]| decode::<(u32, String)>(bytes).map_err(|error| error.code());
        assert_eq!(read(&bytes), Ok(value));
        for at in 0..bytes.len() {
            assert_eq!(read(&bytes[..at]), Err(Code::SnapshotBroken));
            for bit in 0..8 {
                let mut flipped = bytes.clone();
                flipped[at] ^= 1 << bit;
                let is_newer = (8..12).contains(&at) && flipped[8] != 0;
                assert_eq!(
                    read(&flipped),
                    Err(if is_newer { Code::SnapshotVersion } else { Code::SnapshotBroken })
                );
            }
        }
    }
}
