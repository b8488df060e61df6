//! Moves jobs from their recordings into the frame's instance data.

use glam::{Mat4, Vec4};

use super::{Recording, Vec4Bits, WHITE, pack_transform};
use crate::os::prefetch::{prefetch, prefetch_ahead};

/// Jobs that are contiguous in a recording, and where they go. Offsets and sizes are in vec4.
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
    /// What each job adds to that index.
    pub matrix_step: u32,
}

/// The matrix is multiplied in whether or not the draw merged with others, so that instancing
/// cannot change the rounding, and with it the picture.
pub fn fill(spans: &[Span], recordings: &[Recording], out: &mut [Vec4Bits]) {
    for (at, span) in spans.iter().enumerate() {
        let recording = &recordings[span.recording as usize];
        // Sorted jobs are scattered over their recording, so they are prefetched.
        if let Some(soon) = spans.get(at + 16) {
            let first = recording.instances.as_ptr().wrapping_add(soon.from as usize);
            prefetch(first);
            prefetch(first.wrapping_add(2));
        }
        let from_size = span.from_size as usize;
        let to_size = span.to_size as usize;
        let count = span.count as usize;
        if (span.matrix, count, to_size) == (0, 1, 4) {
            let from = &recording.instances[span.from as usize..][..from_size];
            let value = *from.get(3).unwrap_or(&WHITE);
            out[span.to as usize..][..4].copy_from_slice(&[from[0], from[1], from[2], value]);
            continue;
        }
        let from = &recording.instances[span.from as usize..][..count * from_size];
        let to = &mut out[span.to as usize..][..count * to_size];
        match (span.matrix, from_size, to_size) {
            (0, ..) if from_size == to_size => to.copy_from_slice(from),
            // With the sizes known, the usual loops have no branches.
            (0, 3, 4) => convert(from, 3, to, 4, |_| None),
            (0, ..) => convert(from, from_size, to, to_size, |_| None),
            (first, ..) => {
                let matrix = |index: u32| Some(recording.matrix(first + index * span.matrix_step));
                match (from_size, to_size) {
                    (3, 4) => convert(from, 3, to, 4, matrix),
                    _ => convert(from, from_size, to, to_size, matrix),
                }
            }
        }
    }
}

#[inline(always)]
fn convert(
    from: &[Vec4Bits],
    from_size: usize,
    to: &mut [Vec4Bits],
    to_size: usize,
    matrix: impl Fn(u32) -> Option<Mat4>,
) {
    for (index, (from, to)) in
        (0..).zip(from.chunks_exact(from_size).zip(to.chunks_exact_mut(to_size)))
    {
        prefetch_ahead(from.as_ptr());
        match matrix(index) {
            Some(matrix) => pack_transform(product(matrix, from), to),
            None => to[..3].copy_from_slice(&from[..3]),
        }
        to[3] = from.get(3).copied().unwrap_or(WHITE);
        for (index, to) in to.iter_mut().enumerate().skip(4) {
            *to = from.get(index).copied().unwrap_or_default();
        }
    }
}

/// An affine matrix times an instance's transform.
#[inline(always)]
fn product(matrix: Mat4, instance: &[Vec4Bits]) -> Mat4 {
    let floats: &[f32] = bytemuck::cast_slice(&instance[..3]);
    let column = |at: usize| -> Vec4 {
        matrix.x_axis * floats[at] + matrix.y_axis * floats[at + 1] + matrix.z_axis * floats[at + 2]
    };
    Mat4::from_cols(column(0), column(3), column(6), column(9) + matrix.w_axis)
}
