//! Jobs that are placed by a position, a size and an angle.
//!
//! Their transforms take arithmetic, and entering the float guard for each would cost more than all the rest of the
//! call. So a job is first stored with those numbers in place of its transform, and dozens are worked out together,
//! four at a time, while they are still in the cache.

use glam::{Mat4, Vec2, Vec4};
use wide::f32x4;

use super::{Recorder, TexturedJob, TexturedShaders};
use crate::{error::Result, frame::Vec4Bits, os::float};

const BATCH: usize = 64;

/// Where the unit square goes.
#[derive(Clone, Copy)]
pub struct Rectangle {
    pub position: Vec2,
    pub size: Vec2,
    /// The pivot, in fractions of the size. It lies at `position`, and the rectangle turns about it.
    pub origin: Vec2,
    pub rotation: f32,
    /// Bit 0 mirrors the square within the rectangle along X, and bit 1 along Y.
    pub flips: u32,
}

/// Where the instances start whose transforms are still to be worked out.
pub(super) struct Unplaced {
    starts: [u32; BATCH],
    pub count: usize,
}

impl Default for Unplaced {
    fn default() -> Self {
        Self { starts: [0; BATCH], count: 0 }
    }
}

impl Rectangle {
    #[inline(always)]
    fn stored(&self) -> [Vec4; 2] {
        [
            (self.position, self.size).into(),
            (self.origin, self.rotation, f32::from_bits(self.flips)).into(),
        ]
    }

    /// The columns across and down, and the translation.
    pub fn columns(&self) -> [Vec2; 3] {
        let [first, second, third] = transforms([self.stored(); 4])[0];
        [Vec2::new(first.x, first.y), Vec2::new(first.w, second.x), Vec2::new(third.y, third.z)]
    }
}

fn transposed(rows: [Vec4; 4]) -> [Vec4; 4] {
    bytemuck::cast(bytemuck::cast::<_, Mat4>(rows).transpose())
}

/// The transforms of four stored rectangles, each packed as the first three vec4 of an instance.
#[inline(always)]
fn transforms(stored: [[Vec4; 2]; 4]) -> [[Vec4; 3]; 4] {
    let [x, y, width, height] = transposed(stored.map(|each| each[0]));
    let [origin_x, origin_y, rotation, flips] = transposed(stored.map(|each| each[1]));
    let (sine, cosine) = bytemuck::cast::<_, f32x4>(rotation).sin_cos();
    let [sine, cosine]: [Vec4; 2] = bytemuck::cast([sine, cosine]);
    let flips: [u32; 4] = bytemuck::cast(flips);
    let [flip_x, flip_y] =
        [0, 1].map(|bit| Vec4::from(flips.map(|flips| (flips >> bit & 1) as i32 as f32)));

    let across = [cosine * width, sine * width];
    let down = [-sine * height, cosine * height];
    let start = |axis: usize| across[axis] * (flip_x - origin_x) + down[axis] * (flip_y - origin_y);
    let [sign_x, sign_y] = [flip_x, flip_y].map(|flip| 1.0 - 2.0 * flip);
    let first = transposed([across[0] * sign_x, across[1] * sign_x, Vec4::ZERO, down[0] * sign_y]);
    let second = transposed([down[1] * sign_y, Vec4::ZERO, Vec4::ZERO, Vec4::ZERO]);
    let third = transposed([Vec4::ONE, x + start(0), y + start(1), Vec4::ZERO]);
    [0, 1, 2, 3].map(|at| [first[at], second[at], third[at]])
}

impl Recorder {
    /// Like [`Recorder::add_textured`], but `place` replaces the job's transform. The caller needs no float guard.
    #[inline(always)]
    pub fn add_rectangle(
        &mut self,
        shaders: &TexturedShaders,
        job: TexturedJob,
        place: Rectangle,
    ) -> Result<()> {
        let start = self.instances_used;
        let [first, second] = place.stored();
        self.add_textured(
            shaders,
            TexturedJob { transform: [first, second, Vec4::ZERO], ..job },
            0,
        )?;
        let unplaced = &mut self.derived.unplaced;
        unplaced.starts[unplaced.count % BATCH] = start;
        unplaced.count += 1;
        if unplaced.count == BATCH {
            self.place_rectangles();
        }
        Ok(())
    }

    /// Works out the transforms of the rectangles that still lack them. Call it before anything reads the instances.
    #[inline(never)]
    pub(super) fn place_rectangles(&mut self) {
        let Unplaced { starts, count } = &mut self.derived.unplaced;
        let count = std::mem::take(count);
        let Some(&last) = starts[..count].last() else { return };
        // The last group of four may have one job several times.
        starts[count..].fill(last);
        let instances: &mut [Vec4Bits] = &mut self.recording.instances;
        float::arithmetic(|| {
            for four in starts[..count.next_multiple_of(4)].as_chunks::<4>().0 {
                let read = |at: usize| -> [Vec4; 2] {
                    bytemuck::pod_read_unaligned(bytemuck::cast_slice(
                        &instances[four[at] as usize..][..2],
                    ))
                };
                let placed = transforms([read(0), read(1), read(2), read(3)]);
                for (&start, transform) in four.iter().zip(&placed) {
                    instances[start as usize..][..3]
                        .copy_from_slice(bytemuck::cast_slice(transform));
                }
            }
        });
    }
}
