//! A volume on the host's side. Edits apply here at once, and go to the render thread with the next frame.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use glam::{IVec3, Mat4, UVec3};
use serde::{Deserialize, Serialize};

use super::{index::ChunkIndex, mesher};
use crate::{
    abi,
    bytes::Bytes,
    error::{Result, ensure},
    fallible::zeroed,
    frame::Expansion,
    handle::Handle,
    os::heap,
    turn::Turn,
};

const SIDE: i32 = mesher::SIDE as i32;
const CHUNK_SIZE: IVec3 = IVec3::splat(SIDE);
/// At this distance, a float still places a vertex to a sixteenth of a voxel.
const MAX_COORDINATE: i64 = 1 << 20;
const MAX_CHUNKS: usize = 1 << 16;
const MAX_AREA_VOXELS: u64 = 1 << 28;

/// The offset, in chunks, of the neighbour with this index in [`mesher::Around`].
pub fn neighbor_offset(index: usize) -> IVec3 {
    IVec3::new(index as i32 % 3, index as i32 / 9, index as i32 / 3 % 3) - 1
}

/// A box of voxels whose position and size are within the limits.
#[derive(Clone, Copy)]
pub struct Area {
    low: IVec3,
    size: IVec3,
}

impl Area {
    pub fn new(abi::VoxelBox { x, y, z, width, height, depth }: abi::VoxelBox) -> Result<Self> {
        let low = IVec3::new(x, y, z);
        let size = UVec3::new(width, height, depth);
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

    /// The whole of a chunk, unless that is beyond the limits.
    pub fn of_chunk(at: IVec3) -> Option<Self> {
        let most = MAX_COORDINATE as i32 / SIDE;
        let is_near = at.min_element() >= -most && at.max_element() < most;
        is_near.then(|| Self { low: at * SIDE, size: CHUNK_SIZE })
    }

    pub fn count(&self) -> usize {
        self.size.as_u64vec3().element_product() as usize
    }

    /// Each chunk that the area touches, with the corners of the overlap in that chunk's coordinates.
    fn parts(self) -> impl Iterator<Item = ([i32; 3], [IVec3; 2])> {
        let high = self.low + self.size;
        let first = self.low.div_euclid(CHUNK_SIZE);
        let last = (high - 1).div_euclid(CHUNK_SIZE);
        let layers = (first.y..=last.y).take_while(move |_| self.count() > 0);
        let chunks = layers.flat_map(move |y| {
            (first.z..=last.z)
                .flat_map(move |z| (first.x..=last.x).map(move |x| IVec3::new(x, y, z)))
        });
        chunks.map(move |at| {
            let in_chunk = |corner: IVec3| (corner - at * SIDE).clamp(IVec3::ZERO, CHUNK_SIZE);
            (at.into(), [in_chunk(self.low), in_chunk(high)])
        })
    }

    /// Each row of one of the [`Area::parts`], as its range in the chunk and in the area's array.
    fn rows(
        self,
        at: [i32; 3],
        [low, high]: [IVec3; 2],
    ) -> impl Iterator<Item = [Range<usize>; 2]> {
        let row = move |start: IVec3, size: IVec3| {
            let first = (start.x + size.x * (start.z + size.z * start.y)) as usize;
            first..first + (high.x - low.x) as usize
        };
        let to_area = IVec3::from(at) * SIDE - self.low;
        let starts = (low.y..high.y)
            .flat_map(move |y| (low.z..high.z).map(move |z| IVec3::new(low.x, y, z)));
        starts.map(move |start| [row(start, CHUNK_SIZE), row(start + to_area, self.size)])
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Volume {
    /// Each chunk's resource and kinds. A new chunk's resource is null until the next frame.
    pub chunks: BTreeMap<[i32; 3], (Handle, Bytes)>,
    pub palette: Bytes,
    /// The chunks whose meshes the edits have changed. They may not exist, or be a linked volume's.
    pub edited: BTreeSet<[i32; 3]>,
    /// In a world's cell: the cell's width in chunks, and the adjacent volumes, in the
    /// order of [`crate::features::tiles::grid::NEIGHBORS`].
    pub cell: Option<(i32, [Handle; 8])>,
    /// From its axes to those of each adjacent volume. Only the edges of a sphere turn.
    #[serde(default)]
    pub turns: [Turn; 8],
    /// In a world's cell: the chunks that have been written, as they were loaded. `None` is air.
    #[serde(default)]
    pub originals: BTreeMap<[i32; 3], Option<Bytes>>,
    /// The chunks that have a resource.
    #[serde(skip)]
    pub index: ChunkIndex,
}

impl Volume {
    /// `colors` holds the RGBA of the first kinds. The other kinds get pseudo-random opaque colours.
    pub fn new(colors: &[u8]) -> Self {
        let default_color = |kind: u32| {
            let [red, green, blue, _] = kind.wrapping_mul(0x9E37_79B9).to_be_bytes();
            [96 + red / 2, 96 + green / 2, 96 + blue / 2, 255]
        };
        let mut palette = colors.to_vec();
        palette.extend((0..256).flat_map(default_color).skip(colors.len()));
        Self { palette: palette.into(), ..Self::default() }
    }

    /// Makes this the volume of a world's cell, which is as wide as the given area.
    pub fn fit_cell(&mut self, Area { low, size }: Area) -> Result<()> {
        ensure!(
            low.x == 0 && low.z == 0 && size.x == size.z && size.x > 0 && size.x % SIDE == 0,
            InvalidValue,
            "the area is {}x{} from {},{}, but must be a square from 0,0 whose side is a \
             multiple of {SIDE}",
            size.x,
            size.z,
            low.x,
            low.z
        );
        self.cell = Some((size.x / SIDE, [Handle::NULL; 8]));
        Ok(())
    }

    /// Validates a volume that comes from a snapshot.
    pub fn check(&self) -> Result<()> {
        let is_near = |at: &[i32; 3]| {
            at.iter().all(|&at| i64::from(at).abs() <= MAX_COORDINATE / i64::from(SIDE) + 1)
        };
        let is_chunk = |kinds: &Bytes| kinds.len() == size_of::<mesher::Chunk>();
        let is_whole = self.chunks.iter().all(|(at, (_, kinds))| is_near(at) && is_chunk(kinds))
            && self.originals.values().flatten().all(is_chunk);
        let has_side = self.cell.is_none_or(|(side, _)| side > 0 && is_near(&[side; 3]));
        ensure!(
            is_whole && has_side && self.palette.len() == 1024 && self.edited.iter().all(is_near),
            InvalidValue,
            "the voxels are not whole"
        );
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.chunks.len() * size_of::<mesher::Chunk>()
    }

    /// The top of the highest chunk, in voxels.
    pub fn ceiling(&self) -> f32 {
        self.chunks.keys().map(|&[_, y, _]| y + 1).max().unwrap_or(0) as f32 * SIDE as f32
    }

    /// The width of the volume's cell, in voxels.
    pub fn side(&self) -> Option<i32> {
        self.cell.map(|(chunks, _)| chunks * SIDE)
    }

    /// After a failure nothing has changed.
    pub fn write(&mut self, area: Area, kinds: &[u8]) -> Result<()> {
        let low = area.low;
        let high = low + area.size;
        let is_inside =
            self.side().is_none_or(|side| low.x.min(low.z) >= 0 && high.x.max(high.z) <= side);
        ensure!(is_inside, OutOfRange, "the area from {low} to {high} reaches outside the cell");
        let mut changed = Vec::new();
        let mut count = self.chunks.len();
        for (at, part) in area.parts() {
            let old = self.chunks.get(&at);
            let differs = area.rows(at, part).any(|[to, from]| match old {
                Some((_, own)) => own[to] != kinds[from],
                None => kinds[from].iter().any(|&kind| kind != 0),
            });
            if differs {
                count += usize::from(old.is_none());
                ensure!(count <= MAX_CHUNKS, Limit, "there would be over {MAX_CHUNKS} chunks");
                changed.try_reserve(1)?;
                changed.push((at, part));
            }
        }
        // Every large allocation comes before any voxel changes.
        let mut new = BTreeMap::new();
        for &(at, _) in &changed {
            heap::check_room()?;
            let old = self.chunks.get_mut(&at).map(|(_, own)| own);
            if self.cell.is_some() {
                self.originals.entry(at).or_insert_with(|| old.as_deref().cloned());
            }
            if let Some(own) = old {
                // This copies a chunk that is shared with the render thread.
                own.make_mut();
            } else {
                new.insert(at, (Handle::NULL, zeroed(size_of::<mesher::Chunk>() as u64)?.into()));
            }
        }
        self.chunks.extend(new);
        for (at, part) in changed {
            let Some((_, own)) = self.chunks.get_mut(&at) else { continue };
            let own = own.make_mut();
            for [to, from] in area.rows(at, part) {
                own[to].copy_from_slice(&kinds[from]);
            }
            let [low, high] = part.map(|corner| corner.as_uvec3().into());
            for neighbor in mesher::affected_neighbors(low, high) {
                self.edited.insert((IVec3::from(at) + neighbor_offset(neighbor)).into());
            }
            self.edited.insert(at);
        }
        Ok(())
    }

    /// Reads a chunk of a cell as it was loaded.
    pub fn read_original_chunk(&self, at: [i32; 3], kinds: &mut [u8]) {
        let original = match self.originals.get(&at) {
            Some(original) => original.as_ref(),
            None => self.chunks.get(&at).map(|(_, own)| own),
        };
        match original {
            Some(original) => kinds.copy_from_slice(original),
            None => kinds.fill(0),
        }
    }

    pub fn read(&self, area: Area, kinds: &mut [u8]) {
        kinds.fill(0);
        for (at, part) in area.parts() {
            let Some((_, own)) = self.chunks.get(&at) else { continue };
            for [from, to] in area.rows(at, part) {
                kinds[to].copy_from_slice(&own[from]);
            }
        }
    }

    /// Adds each chunk that is in view.
    pub fn draw(&self, job: &mut Expansion<'_>) -> Result<()> {
        ensure!(
            job.excerpt() == Default::default(),
            InvalidValue,
            "first, count and base_vertex are not for voxels"
        );
        let Some(sight) = job.sight(job.transform()) else { return Ok(()) };
        let corner = |at: IVec3| at.as_vec3() * SIDE as f32;
        let corners = |at: IVec3, side: i32| [corner(at) - 0.5, corner(at + side) + 0.5];
        self.index.search(&|at, side| sight.touches(corners(at, side)), &mut |at, visual| {
            let transform = job.transform() * Mat4::from_translation(corner(at));
            job.add_within(visual, transform, &sight, corners(at, 1))
        })
    }
}
