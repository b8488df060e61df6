//! Decodes a file's images, on several threads and beside the rest of the import.

use std::{
    num::NonZero,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread,
};

use super::{File, unsupported, within};
use crate::{
    abi,
    error::{Result, catch_decoder_panic, ensure},
    os::float,
    resources::{
        FormatSet, TextureKind,
        files::{ImageFile, Input, Pictures, least_bytes},
    },
};

/// The most bytes of all of a file's images, as files and as pixels.
const MAX_BYTES: u64 = 3 << 30;
/// Each thread needs several times a picture's size while it works.
const MAX_THREADS: usize = 4;

/// Gives the pictures of `images`, and what `meanwhile` gave on this thread. `native` is as for
/// [`ImageFile::load_for`].
pub fn decode_beside<T>(
    file: &File<'_>,
    images: &[usize],
    native: FormatSet,
    meanwhile: impl FnOnce() -> Result<T>,
) -> Result<(Vec<Pictures>, T)> {
    let results: Vec<OnceLock<Result<Pictures>>> = images.iter().map(|_| OnceLock::new()).collect();
    let waiting = Mutex::new(read_files(file, images)?.into_iter().enumerate());
    let take_next = || waiting.lock().ok()?.next();
    let give_up = || while take_next().is_some() {};
    let bytes = AtomicU64::new(0);
    let work = || {
        while let Some((at, data)) = take_next() {
            let decoded = catch_decoder_panic(|| decode(data, native, &bytes));
            if decoded.is_err() {
                give_up();
            }
            results[at].get_or_init(|| decoded.map_err(within("images", images[at])));
        }
    };
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
    let other = thread::scope(|scope| {
        // If a thread cannot start, the others do its work.
        let start = |_| {
            thread::Builder::new()
                .name("kakan pictures".into())
                .spawn_scoped(scope, || float::guarded(work))
                .ok()
        };
        let helpers: Vec<_> = (0..images.len().min(threads - 1)).filter_map(start).collect();
        let other = meanwhile().inspect_err(|_| give_up());
        work();
        // The end of the scope would not wait for a thread to leave the library's code.
        helpers.into_iter().for_each(|helper| _ = helper.join());
        other
    })?;
    // A picture is missing only after one that has failed.
    Ok((results.into_iter().filter_map(OnceLock::into_inner).collect::<Result<_>>()?, other))
}

fn check_total(bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_BYTES, Limit, "the images take more memory than the limit of 3 GiB");
    Ok(())
}

/// Reads every file before any is decoded, since a few small ones can stand for more pixels than memory holds.
fn read_files(file: &File<'_>, images: &[usize]) -> Result<Vec<Vec<u8>>> {
    let mut total = 0;
    let mut files = Vec::new();
    for &image in images {
        let data = file.image(&file.root.images[image]).map_err(within("images", image))?;
        total += least_bytes(&data);
        check_total(total)?;
        files.push(data);
    }
    Ok(files)
}

/// `total` counts the pixels once more, since Basis data is larger than its header says on a device that lacks
/// compressed formats.
fn decode(data: Vec<u8>, native: FormatSet, total: &AtomicU64) -> Result<Pictures> {
    let input = Input::Data(data.into());
    let mut pictures = ImageFile { input, flags: abi::TEXTURE_GENERATE_MIPS }.load_for(native)?;
    if pictures.shape.kind != TextureKind::Flat || pictures.shape.format.is_integer() {
        return Err(unsupported("a cube, an array, a volume or integers as a material's texture"));
    }
    // The material says what is a colour, and every shader gets the same values from any kind of file.
    pictures.shape.format = pictures.shape.format.with_srgb(false);
    let size = pictures.pixels.len() as u64;
    check_total(total.fetch_add(size, Relaxed) + size)?;
    Ok(pictures)
}
