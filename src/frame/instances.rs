//! Moves jobs from their recordings into the frame's instance data.

use super::{Recording, Vec4Bits, pack_transform, unpack_transform};
use crate::os::cache::prefetch;

/// Jobs that lie together in a recording, and where they go. Offsets and sizes are in vec4.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub recording: u32,
    pub from: u32,
    pub from_size: u32,
    pub to: u32,
    pub to_size: u32,
    pub count: u32,
    /// An affine state matrix, which is multiplied into each transform. 0 is the identity.
    pub matrix: u32,
}

/// The matrix is multiplied in whether or not the draw merged with others, so that instancing
/// cannot change the rounding, and with it the picture.
pub fn fill(spans: &[Span], recordings: &[Recording], out: &mut [Vec4Bits]) {
    for (at, span) in spans.iter().enumerate() {
        // Sorted jobs lie all over their recording.
        if let Some(soon) = spans.get(at + 8) {
            let first = recordings[soon.recording as usize]
                .instances
                .as_ptr()
                .wrapping_add(soon.from as usize);
            [0, 3].into_iter().for_each(|vector| prefetch(first.wrapping_add(vector)));
        }
        let recording = &recordings[span.recording as usize];
        let (from_size, to_size, count) =
            (span.from_size as usize, span.to_size as usize, span.count as usize);
        let from = &recording.instances[span.from as usize..][..count * from_size];
        let to = &mut out[span.to as usize..][..count * to_size];
        if span.matrix == 0 && from_size == to_size {
            to.copy_from_slice(from);
            continue;
        }
        let matrix = recording.matrix(span.matrix);
        for (from, to) in from.chunks_exact(from_size).zip(to.chunks_exact_mut(to_size)) {
            if span.matrix == 0 {
                to[..4].copy_from_slice(&from[..4]);
            } else {
                pack_transform(matrix * unpack_transform(from), bytemuck::cast(from[3]), to);
            }
            for (index, to) in to.iter_mut().enumerate().skip(4) {
                *to = from.get(index).copied().unwrap_or_default();
            }
        }
    }
}
