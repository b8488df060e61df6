//! A context as data, and its bytes. `docs/snapshots.md` gives the format.
//!
//! The names of the fields in here, and in all that they hold, are that format: a field can be
//! added with a default, and any other change needs a new [`VERSION`] and a migration.

mod contents;
mod description;
mod document;
mod folders;
mod footprint;
mod origin;
mod swap_state;

use std::io::{self, BufWriter, Seek, Write};

pub use contents::Contents;
pub use description::{Command, Counted, Description, Edit, Resource};
pub use document::*;
pub use folders::without_folders;
pub use origin::Origin;
use serde::{Deserialize, Serialize, de::DeserializeSeed};
pub use swap_state::*;

use self::footprint::Footprint;
use crate::{
    error::{Result, ensure, error},
    fallible::FallibleBuffer,
};

pub const VERSION: u32 = 1;
pub const MAX_BYTES: u64 = 1 << 36;
/// The line ending reveals a transfer that treated the file as text.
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

pub fn encode(body: &impl Serialize) -> Result<Vec<u8>> {
    let mut out = FallibleBuffer(vec![0; HEADER_SIZE]);
    rmp_serde::encode::write_named(&mut out, body)
        .map_err(|cause| error!(OutOfMemory, "the snapshot cannot be put together: {cause}"))?;
    write_header(&mut out.0);
    Ok(out.0)
}

/// Passes a body on, and works out the checksum and size for its header.
struct ChecksumWriter<W> {
    out: W,
    checksum: crc32fast::Hasher,
    body_size: u64,
}

impl<W: Write> Write for ChecksumWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write_all(bytes)?;
        self.checksum.update(bytes);
        self.body_size += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Like [`encode`], but straight into a file, so that saving needs no second copy of a context.
pub fn write(body: &impl Serialize, mut file: impl Write + Seek) -> io::Result<()> {
    file.write_all(&[0; HEADER_SIZE])?;
    let writer =
        ChecksumWriter { out: &mut file, checksum: crc32fast::Hasher::new(), body_size: 0 };
    let mut buffered = BufWriter::with_capacity(1 << 16, writer);
    rmp_serde::encode::write_named(&mut buffered, body).map_err(io::Error::other)?;
    let ChecksumWriter { checksum, body_size, .. } = buffered.into_inner()?;
    let header =
        Header { magic: MAGIC, version: VERSION, checksum: checksum.finalize(), body_size };
    file.rewind()?;
    file.write_all(bytemuck::bytes_of(&header))
}

/// Writes the header for the body that follows it.
pub fn write_header(bytes: &mut [u8]) {
    if let Some((header, body)) = bytes.split_at_mut_checked(HEADER_SIZE) {
        let checksum = crc32fast::hash(body);
        let body_size = body.len() as u64;
        let sealed = Header { magic: MAGIC, version: VERSION, checksum, body_size };
        header.copy_from_slice(bytemuck::bytes_of(&sealed));
    }
}

pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    ensure!(
        !bytes.is_empty() && MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]),
        SnapshotBroken,
        "it is not a snapshot or capture of kakan's, or was copied as text"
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
