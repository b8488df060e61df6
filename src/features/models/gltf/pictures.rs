//! Decodes a file's images, on several threads and beside the rest of the import.

use std::{
    num::NonZero,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use super::{File, unsupported};
use crate::{
    abi,
    error::{Result, catch_decoder_panic, ensure},
    os::float,
    resources::{
        FormatSet, TextureKind,
        files::{ImageFile, Input, Pictures},
    },
};

/// The most pixels of all of a file's images, in bytes.
const MAX_BYTES: usize = 3 << 30;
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
    let next = AtomicUsize::new(0);
    let bytes = AtomicUsize::new(0);
    let give_up = || next.store(images.len(), Relaxed);
    let work = || {
        while let at = next.fetch_add(1, Relaxed)
            && let Some(&image) = images.get(at)
        {
            let decoded = catch_decoder_panic(|| decode(file, image, native, &bytes));
            if decoded.is_err() {
                give_up();
            }
            results[at].get_or_init(|| {
                decoded.map_err(|error| error.about(format_args!("images[{image}]")))
            });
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

fn decode(
    file: &File<'_>,
    image: usize,
    native: FormatSet,
    total: &AtomicUsize,
) -> Result<Pictures> {
    let input = Input::Data(file.image(&file.root.images[image])?.into());
    let mut pictures = ImageFile { input, flags: abi::TEXTURE_GENERATE_MIPS }.load_for(native)?;
    if pictures.shape.kind != TextureKind::Flat || pictures.shape.format.is_integer() {
        return Err(unsupported("a cube, an array, a volume or integers as a material's texture"));
    }
    // The material says what is a colour, and every shader gets the same values from any kind of file.
    pictures.shape.format = pictures.shape.format.with_srgb(false);
    let size = pictures.pixels.len();
    let fits = total.fetch_add(size, Relaxed).saturating_add(size) <= MAX_BYTES;
    ensure!(fits, Limit, "the images have more pixels than the limit of 3 GiB");
    Ok(pictures)
}
