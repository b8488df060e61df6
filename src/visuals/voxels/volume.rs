//! The host's side. Edits land here at once, and go to the render thread just ahead of the next frame.

use std::collections::{BTreeMap, BTreeSet};

use glam::{IVec3, Mat4, UVec3};
use serde::{Deserialize, Serialize};

use crate::{
    abi,
    bytes::Bytes,
    error::{Result, ensure},
    frame::{Job, Recorder},
    handle::Handle,
    voxels::{self, touched},
};

const SIDE: i32 = voxels::SIDE as i32;
/// Floats still place a voxel to a sixteenth there.
const MAX_COORDINATE: i64 = 1 << 20;
const MAX_CHUNKS: usize = 1 << 16;
const MAX_AREA_VOXELS: u64 = 1 << 28;

/// From a chunk to the one with this index in [`voxels::Around`].
pub fn step(index: usize) -> IVec3 {
    IVec3::new(index as i32 % 3, index as i32 / 9, index as i32 / 3 % 3) - 1
}

/// A box that is within the limits.
#[derive(Clone, Copy)]
pub struct Area {
    low: IVec3,
    size: IVec3,
}

impl Area {
    pub fn new(abi::VoxelBox { x, y, z, width, height, depth }: abi::VoxelBox) -> Result<Self> {
        let (low, size) = (IVec3::new(x, y, z), UVec3::new(width, height, depth));
        let reach =
            low.as_i64vec3().abs().max((low.as_i64vec3() + size.as_i64vec3()).abs()).max_element();
        ensure!(
            reach <= MAX_COORDINATE,
            Limit,
            "the area reaches {reach} voxels out, over the limit of {MAX_COORDINATE}"
        );
        let count = size.as_u64vec3().element_product();
        ensure!(
            count <= MAX_AREA_VOXELS,
            Limit,
            "the area has {count} voxels, over the limit of {MAX_AREA_VOXELS}"
        );
        Ok(Self { low, size: size.as_ivec3() })
    }

    pub fn count(&self) -> usize {
        self.size.as_u64vec3().element_product() as usize
    }

    /// Each chunk that it touches, with the corners of the part in there.
    fn parts(self) -> impl Iterator<Item = ([i32; 3], [IVec3; 2])> {
        let (first, last) = (
            self.low.div_euclid(IVec3::splat(SIDE)),
            (self.low + self.size - 1).div_euclid(IVec3::splat(SIDE)),
        );
        let layers = (first.y..=last.y).take_while(move |_| self.count() > 0);
        let chunks = layers.flat_map(move |y| {
            (first.z..=last.z)
                .flat_map(move |z| (first.x..=last.x).map(move |x| IVec3::new(x, y, z)))
        });
        chunks.map(move |at| {
            (
                at.into(),
                [self.low, self.low + self.size]
                    .map(|corner| (corner - at * SIDE).clamp(IVec3::ZERO, IVec3::splat(SIDE))),
            )
        })
    }

    /// Each row of a part: where it is in the chunk, and in the area's array.
    fn rows(
        self,
        at: [i32; 3],
        [low, high]: [IVec3; 2],
    ) -> impl Iterator<Item = [std::ops::Range<usize>; 2]> + Clone {
        let start = |at: IVec3, size: IVec3| (at.x + size.x * (at.z + size.z * at.y)) as usize;
        let starts = (low.y..high.y)
            .flat_map(move |y| (low.z..high.z).map(move |z| IVec3::new(low.x, y, z)));
        starts.map(move |within| {
            [
                start(within, IVec3::splat(SIDE)),
                start(within + IVec3::from(at) * SIDE - self.low, self.size),
            ]
            .map(|from| from..from + (high.x - low.x) as usize)
        })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Volume {
    /// Each with its resource, which is null until the next frame.
    pub chunks: BTreeMap<[i32; 3], (Handle, Bytes)>,
    pub palette: Bytes,
    /// The chunks whose meshes the edits have changed. They may not exist, or be a linked volume's.
    pub edited: BTreeSet<[i32; 3]>,
    /// In a world's cell: how many chunks that has along X and Z, and the volumes next door, in the
    /// order of [`crate::tiles::NEIGHBORS`].
    pub cell: Option<(i32, [Handle; 8])>,
}

impl Volume {
    /// `colors` are those of the first kinds.
    pub fn new(colors: &[u8]) -> Self {
        let picked = (0..256_u32).flat_map(|kind| {
            kind.wrapping_mul(0x9E37_79B9).to_be_bytes().map(|byte| 96 + byte / 2)
        });
        let picked = picked.enumerate().map(|(at, byte)| if at % 4 == 3 { 255 } else { byte });
        let palette =
            colors.iter().copied().chain(picked.skip(colors.len())).collect::<Vec<u8>>().into();
        Self { chunks: BTreeMap::new(), palette, edited: BTreeSet::new(), cell: None }
    }

    /// Has it fill a cell, as `area` does.
    pub fn fit_cell(&mut self, Area { low, size }: Area) -> Result<()> {
        ensure!(
            low.x == 0 && low.z == 0 && size.x == size.z && size.x > 0 && size.x % SIDE == 0,
            InvalidValue,
            "the area is {}x{} from {},{}, but must be a square from 0,0 whose side is a multiple of {SIDE}",
            size.x,
            size.z,
            low.x,
            low.z
        );
        self.cell = Some((size.x / SIDE, [Handle::NULL; 8]));
        Ok(())
    }

    /// For one out of a snapshot.
    pub fn check(&self) -> Result<()> {
        let is_near = |at: &[i32; 3]| at.iter().all(|&at| i64::from(at).abs() <= MAX_COORDINATE);
        let is_whole = self
            .chunks
            .iter()
            .all(|(at, (_, kinds))| is_near(at) && kinds.len() == size_of::<voxels::Chunk>());
        let has_side = self.cell.is_none_or(|(side, _)| side > 0 && is_near(&[side; 3]));
        ensure!(
            is_whole && has_side && self.palette.len() == 1024 && self.edited.iter().all(is_near),
            InvalidValue,
            "the voxels are not whole"
        );
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.chunks.len() * size_of::<voxels::Chunk>()
    }

    /// Voxels along the side of its cell.
    pub fn side(&self) -> Option<i32> {
        self.cell.map(|(chunks, _)| chunks * SIDE)
    }

    /// After a failure nothing has changed.
    pub fn write(&mut self, area: Area, kinds: &[u8]) -> Result<()> {
        let (low, high) = (area.low, area.low + area.size);
        let is_inside =
            self.side().is_none_or(|side| low.x.min(low.z) >= 0 && high.x.max(high.z) <= side);
        ensure!(is_inside, OutOfRange, "the area from {low} to {high} reaches outside the cell");
        let is_air = |at: [i32; 3], part: [IVec3; 2]| {
            area.rows(at, part).all(|[_, from]| kinds[from].iter().all(|&kind| kind == 0))
        };
        let is_new = |&(at, part): &([i32; 3], [IVec3; 2])| {
            !self.chunks.contains_key(&at) && !is_air(at, part)
        };
        let new: Vec<[i32; 3]> = area.parts().filter(is_new).map(|(at, _)| at).collect();
        ensure!(
            self.chunks.len() + new.len() <= MAX_CHUNKS,
            Limit,
            "there would be over {MAX_CHUNKS} chunks"
        );
        self.chunks.extend(
            new.into_iter()
                .map(|at| (at, (Handle::NULL, vec![0; size_of::<voxels::Chunk>()].into()))),
        );
        for (at, part) in area.parts() {
            let Some((_, own)) = self.chunks.get_mut(&at) else { continue };
            if area.rows(at, part).any(|[to, from]| own[to] != kinds[from]) {
                let own = own.make_mut();
                area.rows(at, part).for_each(|[to, from]| own[to].copy_from_slice(&kinds[from]));
                let [low, high] = part.map(|corner| corner.as_uvec3().into());
                self.edited.extend(
                    touched(low, high)
                        .map(|index| (IVec3::from(at) + step(index)).to_array())
                        .chain([at]),
                );
            }
        }
        Ok(())
    }

    pub fn read(&self, area: Area, kinds: &mut [u8]) {
        kinds.fill(0);
        for (at, part, (_, own)) in
            area.parts().filter_map(|(at, part)| Some((at, part, self.chunks.get(&at)?)))
        {
            area.rows(at, part).for_each(|[from, to]| kinds[to].copy_from_slice(&own[from]));
        }
    }

    /// Adds a job for each chunk in view, to a recorder that is in the state of `job`.
    pub fn draw(&self, recorder: &mut Recorder, job: Job<'_>) -> Result<()> {
        ensure!(
            recorder.extra_of(&job).excerpt == Default::default(),
            InvalidValue,
            "first, count and base_vertex are not for voxels"
        );
        let (Some(frustum), extra) =
            (recorder.frustum(job.transform), recorder.extra_of_pieces(&job)?)
        else {
            return Ok(());
        };
        for (&at, &(visual, _)) in &self.chunks {
            let corner = (IVec3::from(at) * SIDE).as_vec3();
            if frustum.touches([corner - 0.5, corner + SIDE as f32 + 0.5]) {
                recorder.add_job(Job {
                    visual,
                    transform: job.transform * Mat4::from_translation(corner),
                    extra,
                    ..job
                })?;
            }
        }
        Ok(())
    }
}
