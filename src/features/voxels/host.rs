//! The host's side of voxel volumes: their links, and how their edits reach the queue.

use std::collections::BTreeSet;

use glam::IVec3;

use super::{Chunks, Volume, chunk::ChunkData, volume::neighbor_offset};
use crate::{
    error::Result,
    features::{Access, Feature, Queued, Records, Scope, Services, tiles::grid::NEIGHBORS},
    frame::Expansion,
    handle::{Handle, Kind},
    os::heap::{self, collect_checked},
    turn::Turn,
};

#[derive(Default)]
pub struct Volumes {
    pub all: Records<Volume>,
    /// The volumes that the next submit must look at. The others cost a submit nothing.
    edited: BTreeSet<Handle>,
}

pub type SavedVolumes = Vec<(Handle, Volume)>;

impl Feature for Volumes {
    const KIND: Kind = Kind::Voxels;
    type Description = ();
    type Edit = ();
    type Saved = (SavedVolumes,);
    type Uses<'a> = ();

    fn forget(scope: &mut Scope<'_, Self>, handle: Handle) {
        let Some(Volume { chunks, cell, turns, .. }) = scope.host.all.remove(handle) else {
            return;
        };
        scope.host.edited.remove(&handle);
        for (side, other) in cell.into_iter().flat_map(|(_, links)| links).enumerate() {
            scope.host.set_link(other, turns[side].way_back(side), Handle::NULL, Turn::NONE);
        }
        for (chunk, _) in chunks.into_values() {
            scope.services.destroy(chunk);
        }
    }

    /// Queues the chunks that edits have changed.
    fn before_submit(scope: &mut Scope<'_, Self>) -> Result<()> {
        let mut edited = Vec::new();
        for &handle in &scope.host.edited {
            let volume = scope.host.all.get(handle)?;
            edited.try_reserve(volume.edited.len())?;
            edited.extend(volume.edited.iter().map(|&at| scope.host.locate(handle, at.into())));
        }
        edited.sort_unstable();
        edited.dedup();
        for &(handle, at) in &edited {
            scope.create_or_drop_chunk(handle, at)?;
        }
        for (handle, at) in edited {
            heap::check_room()?;
            if let Some((chunk, data)) = scope.host.chunk(handle, at) {
                scope.services.edit::<Chunks>(chunk, Box::new(data), Queued::Last)?;
            }
        }
        while let Some(handle) = scope.host.edited.pop_first() {
            scope.host.all.get_mut(handle)?.edited.clear();
        }
        Ok(())
    }

    fn expand(scope: &mut Scope<'_, Self>, job: &mut Expansion<'_>) -> Result<()> {
        scope.host.all.get(job.group())?.draw(job)
    }

    fn save(scope: &mut Scope<'_, Self>) -> Result<Self::Saved> {
        Ok((collect_checked(
            scope.host.all.0.iter().map(|(handle, volume)| (*handle, volume.clone())),
        )?,))
    }

    fn restore(scope: &mut Scope<'_, Self>, (volumes,): Self::Saved) -> Result<()> {
        for (handle, mut volume) in volumes {
            heap::check_room()?;
            scope.services.check(handle, Kind::Voxels)?;
            volume.check()?;
            for (&at, &(chunk, _)) in &volume.chunks {
                if !chunk.is_null() {
                    volume.index.insert(at.into(), chunk.expect(&[Kind::Chunk])?);
                }
            }
            scope.host.all.insert(handle, volume)?;
            scope.host.edited.insert(handle);
        }
        Ok(())
    }
}

impl Volumes {
    pub fn scope<'a>(&'a mut self, services: &'a dyn Services) -> Scope<'a, Self> {
        Scope { host: self, uses: (), services }
    }

    /// Returns a volume for changing, and marks it as edited.
    pub fn edit(&mut self, handle: Handle) -> Result<&mut Volume> {
        let volume = self.all.get_mut(handle)?;
        self.edited.insert(handle);
        Ok(volume)
    }

    /// Links two cells' volumes both ways. Does nothing unless they are equally wide.
    pub fn link(&mut self, volume: Handle, side: usize, other: Handle, turn: Turn) {
        let width = |handle: Handle| self.all.0.get(&handle).and_then(Volume::side);
        if width(volume) == width(other) {
            self.set_link(volume, side, other, turn);
            self.set_link(other, turn.way_back(side), volume, turn.reversed());
        }
    }

    fn set_link(&mut self, volume: Handle, side: usize, other: Handle, turn: Turn) {
        let Ok(Volume { chunks, edited, cell: Some((count, links)), turns, .. }) =
            self.edit(volume)
        else {
            return;
        };
        links[side] = other;
        turns[side] = turn;
        // The chunks along that side need new meshes.
        let (dx, dz) = NEIGHBORS[side];
        let is_at_edge = |at: i32, step: i32| match step {
            0 => true,
            1 => at == *count - 1,
            _ => at == 0,
        };
        edited.extend(chunks.keys().filter(|[x, _, z]| is_at_edge(*x, dx) && is_at_edge(*z, dz)));
    }

    /// Finds the volume that owns the chunk `at`, which may lie in a linked cell, and its position there.
    fn locate(&self, volume: Handle, at: IVec3) -> (Handle, [i32; 3]) {
        self.locate_turned(volume, at).0
    }

    /// Also gives the turn to that volume's axes.
    fn locate_turned(&self, volume: Handle, at: IVec3) -> ((Handle, [i32; 3]), Turn) {
        let Some(&Volume { cell: Some((count, links)), turns, .. }) = self.all.0.get(&volume)
        else {
            return ((volume, at.into()), Turn::NONE);
        };
        let cell_step = (at.x.div_euclid(count), at.z.div_euclid(count));
        let side = NEIGHBORS.iter().position(|&step| step == cell_step);
        let (owner, turn) = side.map_or((volume, Turn::NONE), |side| (links[side], turns[side]));
        let [x, z] =
            turn.place([at.x, at.z].map(|at| at.rem_euclid(count).into()), [count.into(); 2]);
        ((owner, [x as i32, at.y, z as i32]), turn)
    }

    /// A chunk's resource, and the data that the resource should now have.
    fn chunk(&self, volume: Handle, at: [i32; 3]) -> Option<(Handle, ChunkData)> {
        let find = |(volume, at): (Handle, [i32; 3])| self.all.0.get(&volume)?.chunks.get(&at);
        let (chunk, kinds) = find((volume, at))?;
        let around = std::array::from_fn(|index| {
            find(self.locate(volume, IVec3::from(at) + neighbor_offset(index)))
                .map_or(Handle::NULL, |found| found.0)
        });
        let palette = self.all.0.get(&volume)?.palette.clone();
        let turns = std::array::from_fn(|index| {
            self.locate_turned(volume, IVec3::from(at) + neighbor_offset(index)).1
        });
        Some((*chunk, ChunkData { kinds: kinds.clone(), palette, around, turns }))
    }
}

impl dyn Access<Volumes> + '_ {
    pub fn read(&self, handle: Handle, read: impl FnOnce(&Volume) -> Result<()>) -> Result<()> {
        self.with(|scope| {
            read(scope.host.all.get(handle)?).map_err(|error| scope.services.about(handle, error))
        })
    }

    pub fn write(
        &self,
        handle: Handle,
        write: impl FnOnce(&mut Volume) -> Result<()>,
    ) -> Result<()> {
        self.with(|scope| {
            write(scope.host.edit(handle)?).map_err(|error| scope.services.about(handle, error))
        })
    }
}

impl Scope<'_, Volumes> {
    /// `owner` may be null.
    pub fn create_volume(&mut self, owner: Handle, label: &str, volume: Volume) -> Result<Handle> {
        self.host.all.0.try_reserve(1)?;
        let handle = self.create(owner, label, ())?;
        self.host.all.insert(handle, volume)?;
        self.host.edited.insert(handle);
        Ok(handle)
    }

    /// Creates the resource of a new chunk, or destroys a chunk that is all air.
    fn create_or_drop_chunk(&mut self, handle: Handle, at: [i32; 3]) -> Result<()> {
        let Some(volume) = self.host.all.0.get_mut(&handle) else { return Ok(()) };
        let Some((chunk, kinds)) = volume.chunks.get_mut(&at) else { return Ok(()) };
        if kinds.iter().all(|&kind| kind == 0) {
            self.services.destroy(*chunk);
            volume.chunks.remove(&at);
            volume.index.remove(at.into());
        } else if chunk.is_null() {
            let data = ChunkData {
                kinds: kinds.clone(),
                palette: volume.palette.clone(),
                around: [Handle::NULL; 27],
                turns: Default::default(),
            };
            *chunk =
                self.services.create::<Chunks>(handle, &format!("chunk {at:?}"), Box::new(data))?;
            volume.index.insert(at.into(), *chunk);
        }
        Ok(())
    }
}
