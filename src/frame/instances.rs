//! Moves jobs from their recordings into the frame's instance data.

use glam::{Mat4, Vec4};

use smallvec::SmallVec;

use super::{Recording, Vec4Bits, WHITE, numbering::write_indices, output::Output, pack_transform};
use crate::{
    os::prefetch::{prefetch, prefetch_ahead},
    resources::MAX_LIFTED_SIZE,
    shader::{UniformType, lifting::lifted_integer},
};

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
    /// The jobs' row, and the index of the lanes that end each of their instances, or [`NO_LANES`].
    pub row: u32,
    pub lanes: u32,
}

/// In place of a recording: the instances are among those that the planner has picked out of visuals' own.
pub const PICKED: u32 = u32::MAX;
pub const NO_LANES: u32 = u32::MAX;

/// Where one vec4 of the lifted uniforms comes from.
#[derive(Clone, Copy)]
pub enum Lane {
    /// The state does not set the uniform.
    Zero,
    /// The vec4 at this place of the row.
    Whole(u8),
    /// Up to four of the `words` of the uniform at this place, from `first` on.
    Words {
        place: u8,
        words: u32,
        first: u8,
    },
    Integer {
        place: u8,
        words: u32,
    },
}

pub type Lanes = SmallVec<[Lane; MAX_LIFTED_SIZE]>;

impl Lane {
    /// For one column of a uniform that has `words`, which are at least one whole value.
    pub fn of(place: usize, kind: UniformType, words: u32, column: u32) -> Self {
        let place = place as u8;
        match words {
            _ if kind.is_integer() => Self::Integer { place, words },
            ..=4 => Self::Whole(place),
            _ => Self::Words { place, words, first: (column as usize * kind.shape().1) as u8 },
        }
    }

    #[inline(always)]
    fn read(self, recording: &Recording, row: u32) -> Vec4Bits {
        let bits = |place: u8| &recording.rows[row as usize + usize::from(place)];
        match self {
            Self::Whole(place) => *bits(place),
            Self::Zero => Vec4Bits::default(),
            Self::Integer { place, words } => {
                bytemuck::cast(lifted_integer(recording.words(words, bits(place))[0] as i32))
            }
            Self::Words { place, words, first } => {
                let words = &recording.words(words, bits(place))[first.into()..];
                std::array::from_fn(|at| words.get(at).copied().unwrap_or(0))
            }
        }
    }
}

/// The matrix is multiplied in whether or not the draw merged with others, so that instancing
/// cannot change the rounding, and with it the picture.
pub fn fill(
    Output { spans, lanes, picked, indices, .. }: &Output,
    recordings: &[Recording],
    out: &mut [Vec4Bits],
) {
    for (at, span) in spans.iter().enumerate() {
        let from_size = span.from_size as usize;
        let to_size = span.to_size as usize;
        let count = span.count as usize;
        let to = &mut out[span.to as usize..][..count * to_size];
        let Some(recording) = recordings.get(span.recording as usize) else {
            to.copy_from_slice(&picked[span.from as usize..][..to.len()]);
            continue;
        };
        // Sorted jobs are scattered over their recording, so they are prefetched.
        if let Some(soon) = spans.get(at + 16) {
            let first = recording.instances.as_ptr().wrapping_add(soon.from as usize);
            prefetch(first);
            prefetch(first.wrapping_add(2));
            if soon.lanes != NO_LANES {
                recording.prefetch_row(soon.row);
            }
        }
        let from = &recording.instances[span.from as usize..][..count * from_size];
        let lanes = lanes.get(span.lanes as usize).map_or(&[][..], |lanes| lanes);
        let matrix = |index: u32| Some(recording.matrix(span.matrix + index * span.matrix_step));
        if (span.matrix, count) == (0, 1) {
            convert_one(from, write_lanes(lanes, recording, span.row, to), None);
            continue;
        }
        if !lanes.is_empty() {
            let instances = from.chunks_exact(from_size).zip(to.chunks_exact_mut(to_size));
            for (index, (from, to)) in (0..).zip(instances) {
                let own = write_lanes(lanes, recording, span.row, to);
                convert_one(from, own, matrix(index).filter(|_| span.matrix != 0));
            }
            continue;
        }
        // With the sizes known, the usual loops have no branches.
        match (span.matrix, from_size, to_size) {
            (0, ..) if from_size == to_size => to.copy_from_slice(from),
            (0, 3, 4) => convert(from, 3, to, 4, |_| None),
            (0, ..) => convert(from, from_size, to, to_size, |_| None),
            (_, 3, 3) => convert(from, 3, to, 3, matrix),
            (_, 3, 4) => convert(from, 3, to, 4, matrix),
            _ => convert(from, from_size, to, to_size, matrix),
        }
    }
    write_indices(indices, out);
}

/// Writes the lifted uniforms at the end of an instance, and gives the rest of it.
#[inline(always)]
fn write_lanes<'a>(
    lanes: &[Lane],
    recording: &Recording,
    row: u32,
    instance: &'a mut [Vec4Bits],
) -> &'a mut [Vec4Bits] {
    let (own, lifted) = instance.split_at_mut(instance.len() - lanes.len());
    for (to, lane) in lifted.iter_mut().zip(lanes) {
        *to = lane.read(recording, row);
    }
    own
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
        convert_one(from, to, matrix(index));
    }
}

#[inline(always)]
fn convert_one(from: &[Vec4Bits], to: &mut [Vec4Bits], matrix: Option<Mat4>) {
    match matrix {
        Some(matrix) => pack_transform(product(matrix, from), to),
        None => to[..3].copy_from_slice(&from[..3]),
    }
    if let Some(first_value) = to.get_mut(3) {
        *first_value = from.get(3).copied().unwrap_or(WHITE);
    }
    for (index, to) in to.iter_mut().enumerate().skip(4) {
        *to = from.get(index).copied().unwrap_or_default();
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
