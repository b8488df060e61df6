//! Voxels, from any thread.

use std::collections::BTreeSet;

use glam::IVec3;

use crate::{
    context::{
        Context,
        host::HostState,
        snapshot::{Command, Description, Edit},
    },
    error::Result,
    features::{
        tiles::grid::{NEIGHBORS, opposite},
        voxels::{ChunkData, Volume, step},
        worlds::cells::shrink_map,
    },
    frame::Recorder,
    handle::{Handle, Kind},
    os::heap,
};

/// The volumes that the next submit must look at, so that it costs nothing for the others.
#[derive(Default)]
pub struct EditedVolumes {
    handles: BTreeSet<Handle>,
    /// False until the first submit, which looks at all of them, since a snapshot may have brought some.
    is_complete: bool,
}

impl HostState {
    /// A volume that may be about to change.
    pub fn edit_volume(&mut self, handle: Handle) -> Result<&mut Volume> {
        let volume = self.volumes.get_mut(&handle).ok_or_else(|| handle.stale())?;
        self.worlds.edited_volumes.handles.insert(handle);
        Ok(volume)
    }

    /// `owner` may be null.
    pub fn create_volume(
        &mut self,
        owner: Handle,
        label: String,
        volume: Volume,
    ) -> Result<Handle> {
        self.volumes.try_reserve(1)?;
        let handle = self.create_piece(owner, label, Description::Voxels)?;
        self.volumes.insert(handle, volume);
        self.worlds.edited_volumes.handles.insert(handle);
        Ok(handle)
    }

    /// Does nothing unless they have as many voxels.
    pub fn link_volumes(&mut self, volume: Handle, side: usize, other: Handle) {
        let width = |handle: Handle| self.volumes.get(&handle).and_then(Volume::side);
        if width(volume) == width(other) {
            self.set_link(volume, side, other);
            self.set_link(other, opposite(side), volume);
        }
    }

    fn set_link(&mut self, volume: Handle, side: usize, other: Handle) {
        let Ok(Volume { chunks, edited, cell: Some((count, links)), .. }) =
            self.edit_volume(volume)
        else {
            return;
        };
        let faces = |at: i32, step: i32| step == 0 || at == if step < 0 { 0 } else { *count - 1 };
        links[side] = other;
        edited.extend(
            chunks
                .keys()
                .filter(|[x, _, z]| faces(*x, NEIGHBORS[side].0) && faces(*z, NEIGHBORS[side].1)),
        );
    }

    /// For any resource that is being destroyed.
    pub fn drop_volume(&mut self, handle: Handle) {
        let Some(Volume { chunks, cell, .. }) = self.volumes.remove(&handle) else { return };
        self.worlds.edited_volumes.handles.remove(&handle);
        shrink_map(&mut self.volumes);
        for (side, other) in cell.into_iter().flat_map(|(_, links)| links).enumerate() {
            self.set_link(other, opposite(side), Handle::NULL);
        }
        chunks.into_values().for_each(|(chunk, _)| _ = self.destroy(chunk));
    }

    /// The volume that has a chunk which may lie just beyond this one's cell, and its place in that.
    fn locate(&self, volume: Handle, at: IVec3) -> (Handle, [i32; 3]) {
        let Some((count, links)) = self.volumes.get(&volume).and_then(|volume| volume.cell) else {
            return (volume, at.into());
        };
        let side = NEIGHBORS
            .iter()
            .position(|&step| step == (at.x.div_euclid(count), at.z.div_euclid(count)));
        (
            side.map_or(volume, |side| links[side]),
            [at.x.rem_euclid(count), at.y, at.z.rem_euclid(count)],
        )
    }

    /// Queues the chunks that edits have changed.
    pub fn send_voxels(&mut self) -> Result<()> {
        if !self.worlds.edited_volumes.is_complete {
            for (&handle, volume) in &mut self.volumes {
                heap::check_room()?;
                for (&at, &(chunk, _)) in volume.chunks.iter().filter(|each| !each.1.0.is_null()) {
                    volume.index.insert(at.into(), chunk);
                }
                self.worlds.edited_volumes.handles.insert(handle);
            }
            self.worlds.edited_volumes.is_complete = true;
        }
        let mut edited = Vec::new();
        for &handle in &self.worlds.edited_volumes.handles {
            let Some(volume) = self.volumes.get(&handle) else { continue };
            edited.try_reserve(volume.edited.len())?;
            edited.extend(volume.edited.iter().map(|&at| self.locate(handle, at.into())));
        }
        edited.sort_unstable();
        edited.dedup();
        for &(handle, at) in &edited {
            self.create_or_drop_chunk(handle, at)?;
        }
        for (handle, at) in edited {
            let find =
                |(volume, at): (Handle, [i32; 3])| self.volumes.get(&volume)?.chunks.get(&at);
            let (Some((chunk, kinds)), Some(volume)) =
                (find((handle, at)), self.volumes.get(&handle))
            else {
                continue;
            };
            let around = std::array::from_fn(|index| {
                find(self.locate(handle, IVec3::from(at) + step(index)))
                    .map_or(Handle::NULL, |found| found.0)
            });
            heap::check_room()?;
            let data = ChunkData { kinds: kinds.clone(), palette: volume.palette.clone(), around };
            self.queue.push(Command::Edit(*chunk, Edit::Chunk(Box::new(data))));
        }
        while let Some(handle) = self.worlds.edited_volumes.handles.pop_first() {
            if let Some(volume) = self.volumes.get_mut(&handle) {
                volume.edited.clear();
            }
        }
        Ok(())
    }

    /// Gives a chunk its resource if it is new, or takes it away if it is all air.
    fn create_or_drop_chunk(&mut self, handle: Handle, at: [i32; 3]) -> Result<()> {
        let Some(volume) = self.volumes.get_mut(&handle) else { return Ok(()) };
        let Some((chunk, kinds)) = volume.chunks.get(&at).cloned() else { return Ok(()) };
        if kinds.iter().all(|&kind| kind == 0) {
            volume.chunks.remove(&at);
            volume.index.remove(at.into());
            _ = self.destroy(chunk);
        } else if chunk.is_null() {
            let data = ChunkData {
                kinds: kinds.clone(),
                palette: volume.palette.clone(),
                around: [Handle::NULL; 27],
            };
            let chunk = self.create_piece(
                handle,
                format!("chunk {at:?}"),
                Description::Chunk(Box::new(data)),
            )?;
            if let Some(volume) = self.volumes.get_mut(&handle) {
                volume.chunks.insert(at, (chunk, kinds));
                volume.index.insert(at.into(), chunk);
            }
        }
        Ok(())
    }

    pub fn expand_volumes(&self, recorder: &mut Recorder) -> Result<()> {
        recorder.expand(Kind::Voxels, |recorder, job| {
            let name =
                self.catalog.name(job.visual).map_err(|error| error.about("a job's visual"))?;
            self.volumes
                .get(&job.visual)
                .map_or(Ok(()), |volume| volume.draw(recorder, job))
                .map_err(|error| error.about(name))
        })
    }
}

impl Context {
    pub fn create_volume(&self, label: &str, volume: Volume) -> Result<Handle> {
        self.host()?.create_volume(Handle::NULL, label.into(), volume)
    }

    pub fn read_volume(
        &self,
        handle: Handle,
        read: impl FnOnce(&Volume) -> Result<()>,
    ) -> Result<()> {
        let host = self.host()?;
        let name = host.catalog.name(handle)?;
        let volume = host.volumes.get(&handle).ok_or_else(|| handle.stale())?;
        read(volume).map_err(|error| error.about(name))
    }

    pub fn edit_volume(
        &self,
        handle: Handle,
        edit: impl FnOnce(&mut Volume) -> Result<()>,
    ) -> Result<()> {
        let mut host = self.host()?;
        host.catalog.pool.get(handle)?;
        let result = host.edit_volume(handle).and_then(edit);
        let name = host.catalog.name(handle)?;
        result.map_err(|error| error.about(name))
    }
}
