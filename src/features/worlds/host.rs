//! Worlds, from any thread. `cell_loaders` has the threads of kakan's that load for them.

use std::{
    collections::BTreeSet,
    ops::{
        Bound::{Excluded, Unbounded},
        ControlFlow,
    },
    time::Duration,
};

use rustc_hash::FxHashMap;

use super::loaders::Crew;
use crate::{
    abi,
    context::{
        Context, Event,
        host::{
            HostState,
            catalog::{Body, PATIENCE},
        },
        hot_swap,
        snapshot::{Command, Description, Edit},
    },
    error::{Error, Result, ensure, error},
    features::{
        tiles::{EditableMap, grid::Patch},
        voxels::{Volume, host::EditedVolumes},
        worlds::{
            self, Content, Look, PieceData, Uniforms, World,
            cells::{Cell, Observer, Place, Progress, Request, SEATS, shrink_map},
        },
    },
    frame::Recorder,
    handle::{Handle, Kind, Labelled},
    os::clock,
    resources::{MeshPart, Payload},
};

const PREFETCH: usize = SEATS - 1;

pub struct Streamed {
    pub world: World,
    pub crew: Crew,
    /// The number of the latest frame when the host last asked for its progress.
    asked_at: Option<u64>,
    has_warned_of_loader: bool,
    has_warned_of_atlas: bool,
}

impl Streamed {
    /// Whether cells wait for a loader that a snapshot could not keep.
    fn is_stalled(&self) -> bool {
        self.world.loader.is_some()
            && self.crew.loader.is_none()
            && self.world.residency.has_requests()
    }
}

fn missing_loader() -> Error {
    error!(InvalidValue, "the snapshot could not keep its loader; call kakan_world_set_loader")
}

#[derive(Default)]
pub struct Worlds {
    pub all: FxHashMap<Handle, Streamed>,
    /// The worlds that the next submit must look at, so that it costs nothing for the others.
    busy: BTreeSet<Handle>,
    /// With those that are in no world.
    pub edited_volumes: EditedVolumes,
    /// From the first world on.
    uniforms: Option<Uniforms>,
}

/// Has the worlds out of the front, so that one of them and the rest of the front can be changed
/// together. They go back when it is dropped, which a panic does too.
struct Loan<'a> {
    host: &'a mut HostState,
    worlds: FxHashMap<Handle, Streamed>,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.host.worlds.all = std::mem::take(&mut self.worlds);
    }
}

/// The front, as one world sees it.
pub struct Keeper<'a> {
    context: &'a Context,
    host: &'a mut HostState,
    world: Handle,
    has_warned_of_atlas: &'a mut bool,
}

impl worlds::Keeper for Keeper<'_> {
    fn create(&mut self, cell: Cell, piece_data: PieceData) -> Result<Handle> {
        let description = match piece_data {
            PieceData::Mesh(mesh) => Description::Plain(Payload::Mesh(mesh)),
            PieceData::Instances(data) => Description::Instances(data),
            PieceData::Tilemap(map) => Description::Tilemap(map),
            PieceData::Voxels(volume) => {
                return self.host.create_volume(self.world, cell.to_string(), volume);
            }
        };
        self.host.create_piece(self.world, cell.to_string(), description)
    }

    fn rewrite(&mut self, mesh: Handle, vertices: &[u8]) -> Result<()> {
        let edit =
            Edit::MeshPart { part: MeshPart::Vertices, offset: 0, bytes: vertices.to_vec().into() };
        self.host.catalog.admit_edit(mesh, &edit)?;
        self.host.queue.push(Command::Edit(mesh, edit));
        Ok(())
    }

    fn destroy(&mut self, handle: Handle) {
        _ = self.host.destroy(handle);
    }

    fn link(&mut self, map: Handle, side: usize, other: Handle) {
        match map.kind() {
            Some(Kind::Voxels) => self.host.link_volumes(map, side, other),
            _ => _ = self.host.link(map, side, other),
        }
    }

    fn tell(&mut self, kind: u32, cell: Cell, lod: u8) {
        self.context.events.push(Event {
            cell,
            number: lod.into(),
            ..Event::new(kind, self.world, String::new())
        });
    }

    fn tell_failure(&mut self, cell: Cell, lod: u8, error: Error) {
        let error = self.host.about_world(self.world, error.about(cell));
        self.context.events.push(Event {
            cell,
            number: lod.into(),
            ..Event::failure(abi::EVENT_CELL_FAILED, self.world, &error)
        });
    }

    /// The cells of a world mostly share an atlas, so one warning is enough for all of them.
    fn check_atlas(&mut self, map: Handle) {
        if !*self.has_warned_of_atlas
            && let Ok((editable, name)) = self.host.catalog.tilemap(map)
            && let Some(warning) = editable.take_warning()
        {
            self.context.events.push(Event::failure(abi::EVENT_WARNING, map, &warning.about(name)));
            *self.has_warned_of_atlas = true;
        }
    }

    fn tilemap(&mut self, map: Handle) -> Result<&EditableMap> {
        Ok(self.host.catalog.tilemap(map)?.0)
    }

    fn edit_tilemap(&mut self, map: Handle) -> Result<&mut EditableMap> {
        let (editable, _) = self.host.catalog.tilemap(map)?;
        self.host.edited_maps.insert(map);
        Ok(editable)
    }

    fn patch_tilemap(&mut self, map: Handle, patch: Patch<'_>) -> Result<()> {
        self.host.patch_tilemap(map, patch)
    }

    fn exists(&self, resource: Handle) -> bool {
        self.host.catalog.pool.get(resource).is_ok()
    }

    fn volume(&self, volume: Handle) -> Result<&Volume> {
        self.host.volumes.get(&volume).ok_or_else(|| volume.stale())
    }

    fn edit_volume(&mut self, volume: Handle) -> Result<&mut Volume> {
        self.host.edit_volume(volume)
    }

    fn patience(&self, piece: Handle) -> Option<u32> {
        let patience = self.host.catalog.pool.get(piece).ok()?.patience;
        (patience != PATIENCE).then_some(patience)
    }

    fn set_patience(&mut self, piece: Handle, frames: Option<u32>) {
        if let Ok(entry) = self.host.catalog.pool.get_mut(piece) {
            entry.patience = frames.unwrap_or(PATIENCE);
        }
    }
}

impl HostState {
    pub fn streamed(&mut self, world: Handle) -> Result<&mut Streamed> {
        self.worlds.all.get_mut(&world).ok_or_else(|| world.stale())
    }

    fn about_world(&self, world: Handle, error: Error) -> Error {
        error.about(Labelled(world, self.catalog.pool.get(world).map_or("", |entry| &entry.label)))
    }

    fn check_look(&self, look: &Look) -> Result<()> {
        look.check()?;
        for (index, layer) in look.layers.iter().enumerate() {
            for texture in [layer.texture, layer.normals].into_iter().filter_map(Handle::non_null) {
                let found = texture
                    .expect(&[Kind::Texture])
                    .and_then(|texture| self.catalog.pool.get(texture));
                found.map_err(|error| error.about(format_args!("layers[{index}]")))?;
            }
        }
        Ok(())
    }

    /// Puts the jobs of the pieces in the place of each job of a world.
    pub fn expand_worlds(&mut self, recorder: &mut Recorder) -> Result<()> {
        let (Worlds { all, uniforms: Some(uniforms), .. }, catalog) =
            (&mut self.worlds, &self.catalog)
        else {
            return Ok(());
        };
        let format_of = |texture: Handle| match catalog.pool.get(texture)?.body {
            Body::Texture(shape) => Ok(Some(shape.format)),
            _ => Ok(None),
        };
        let mesh_bounds = |mesh: Handle| match &catalog.pool.get(mesh).ok()?.body {
            Body::Mesh(shape) => Some(shape.bounds),
            _ => None,
        };
        recorder.expand(Kind::World, |recorder, job| {
            let name = catalog.name(job.visual).map_err(|error| error.about("a job's visual"))?;
            let streamed = all.get_mut(&job.visual).ok_or_else(|| job.visual.stale())?;
            streamed
                .world
                .draw(recorder, job, uniforms, format_of, mesh_bounds)
                .map_err(|error| error.about(name))
        })
    }
}

impl Context {
    /// Runs `work` on a world, and then has it drop what it no longer wants.
    fn tend<R>(
        &self,
        host: &mut HostState,
        world: Handle,
        work: impl FnOnce(&mut World, &mut Keeper<'_>) -> Result<R>,
    ) -> Result<R> {
        let worlds = std::mem::take(&mut host.worlds.all);
        let mut loan = Loan { host, worlds };
        let streamed = loan.worlds.get_mut(&world).ok_or_else(|| world.stale())?;
        let has_warned_of_atlas = &mut streamed.has_warned_of_atlas;
        let mut keeper = Keeper { context: self, host: loan.host, world, has_warned_of_atlas };
        let result = work(&mut streamed.world, &mut keeper)
            .and_then(|result| streamed.world.apply_plan(&mut keeper).map(|()| result));
        if streamed.world.residency.take_news() {
            self.cells_changed.notify_all();
        }
        if streamed.world.has_uploads() || (streamed.is_stalled() && !streamed.has_warned_of_loader)
        {
            loan.host.worlds.busy.insert(world);
        }
        result.map_err(|error| loan.host.about_world(world, error))
    }

    fn warn_if_stalled(&self, host: &mut HostState, world: Handle) -> Result<()> {
        let streamed = host.streamed(world)?;
        if streamed.is_stalled() && !std::mem::replace(&mut streamed.has_warned_of_loader, true) {
            let warning = host.about_world(world, missing_loader());
            self.events.push(Event::failure(abi::EVENT_WARNING, world, &warning));
        }
        Ok(())
    }

    pub fn with_world<R>(
        &self,
        world: Handle,
        work: impl FnOnce(&mut World, &mut Keeper<'_>) -> Result<R>,
    ) -> Result<R> {
        self.tend(&mut *self.host()?, world, work)
    }

    /// For one that is new, or out of a snapshot. Its resource exists.
    pub fn admit_world(&self, host: &mut HostState, handle: Handle, world: World) -> Result<()> {
        host.catalog.pool.get(handle.expect(&[Kind::World])?)?;
        world.pieces().try_for_each(|piece| {
            piece.expect(&[Kind::Mesh, Kind::Instances, Kind::Tilemap, Kind::Voxels]).map(drop)
        })?;
        if host.worlds.uniforms.is_none() {
            host.worlds.uniforms = Some(Uniforms::new(&self.names)?);
        }
        host.worlds.all.try_reserve(1)?;
        let crew = Crew::of_saved(world.loader.as_ref());
        let streamed = Streamed {
            world,
            crew,
            asked_at: None,
            has_warned_of_loader: false,
            has_warned_of_atlas: false,
        };
        host.worlds.all.insert(handle, streamed);
        host.crews.understaffed.insert(handle);
        self.tend(host, handle, |world, keeper| world.resume(keeper))
    }

    pub fn create_world(&self, label: &str, world: World) -> Result<Handle> {
        let mut host = self.host()?;
        host.check_look(&world.look)?;
        let handle = host.create_piece(Handle::NULL, label.into(), Description::World)?;
        self.changed.notify_all();
        if let Err(error) = self.admit_world(&mut host, handle, world) {
            host.worlds.all.remove(&handle);
            _ = host.destroy(handle);
            return Err(error);
        }
        Ok(handle)
    }

    pub fn destroy_world(&self, world: Handle) -> Result<()> {
        let mut host = self.host()?;
        host.destroy(world)?;
        host.worlds.busy.remove(&world);
        let Some(Streamed { world, crew, .. }) = host.worlds.all.remove(&world) else {
            return Ok(());
        };
        shrink_map(&mut host.worlds.all);
        world.pieces().for_each(|piece| _ = host.destroy(piece));
        self.dismiss(host, crew);
        Ok(())
    }

    pub fn set_look(&self, world: Handle, look: Look) -> Result<()> {
        self.with_world(world, |world, keeper| {
            keeper.host.check_look(&look).map(|()| world.look = look)
        })
    }

    /// Gives the place as it is rebased. `None` takes the observer away.
    pub fn observe(
        &self,
        handle: Handle,
        index: u32,
        observer: Option<Observer>,
    ) -> Result<Option<Place>> {
        self.with_world(handle, |World { residency, .. }, _| {
            let most = abi::MAX_OBSERVERS;
            ensure!(index < most, Limit, "observer is {index}, but there can be only {most}");
            let Some(Observer { place: given, velocity }) = observer else {
                return residency.observe(index as usize, None).map(|()| None);
            };
            ensure!(
                velocity.iter().all(|speed| speed.is_finite()),
                InvalidValue,
                "velocity is {velocity:?}"
            );
            let (place, carry) = residency.space.rebase(given)?;
            let old = residency.observer(index as usize);
            residency.observe(index as usize, Some(Observer { place, velocity }))?;
            if let Some(old) = old {
                // Once round a small world is a shift too, though it ends in the same cell.
                let jump = residency.space.between(old.place.cell, given.cell);
                let shift = Cell(jump.0.wrapping_add(carry.0), jump.1.wrapping_add(carry.1));
                if shift != Cell(0, 0) {
                    let event = Event::new(abi::EVENT_ORIGIN_SHIFTED, handle, String::new());
                    self.events.push(Event {
                        cell: place.cell,
                        shift,
                        number: index.into(),
                        ..event
                    });
                }
            }
            if residency.observer(PREFETCH).is_some_and(|goal| goal.place.cell == place.cell) {
                residency.observe(PREFETCH, None)?;
            }
            Ok(Some(place))
        })
    }

    pub fn prefetch(&self, world: Handle, place: Option<Place>) -> Result<()> {
        self.with_world(world, |World { residency, .. }, _| {
            let rebased = place.map(|place| residency.space.rebase(place)).transpose()?;
            residency
                .observe(PREFETCH, rebased.map(|(place, _)| Observer { place, velocity: [0.0; 3] }))
        })
    }

    /// One frame's uploads of each world.
    pub fn upload_cells(&self, host: &mut HostState) -> Result<()> {
        let mut last = Handle::NULL;
        while let Some(&world) = host.worlds.busy.range((Excluded(last), Unbounded)).next() {
            last = world;
            self.warn_if_stalled(host, world)?;
            host.worlds.busy.remove(&world);
            self.tend(host, world, |world, keeper| world.upload(false, clock::seconds(), keeper))?;
        }
        Ok(())
    }

    /// Tries `step` at each change of a world, and at the time that it names, until it has a result
    /// or the time is up.
    pub fn wait_for_cells<R>(
        &self,
        timeout: Duration,
        mut step: impl FnMut(&mut HostState) -> Result<ControlFlow<R, Option<f64>>>,
    ) -> Result<Option<R>> {
        let (end, mut host) = (clock::seconds() + timeout.as_secs_f64(), self.host()?);
        loop {
            match step(&mut host)? {
                ControlFlow::Break(result) => return Ok(Some(result)),
                ControlFlow::Continue(_) if clock::seconds() >= end => return Ok(None),
                ControlFlow::Continue(due) => {
                    host = self.wait_for_signal(
                        host,
                        &self.cells_changed,
                        clock::until(due.unwrap_or(end).min(end)),
                    )?
                }
            }
        }
    }

    pub fn take_request(&self, world: Handle, timeout: Duration) -> Result<Option<Request>> {
        self.wait_for_cells(timeout, |host| {
            let streamed = host.streamed(world)?;
            // The host's own threads have taken the place of a loader that a snapshot did not keep.
            if streamed.crew.loader.is_none() {
                streamed.world.loader = None;
            }
            let taken = streamed.world.residency.take(clock::seconds());
            taken.map_or_else(
                |due| hot_swap::check_not_interrupted().map(|()| ControlFlow::Continue(due)),
                |request| Ok(ControlFlow::Break(request)),
            )
        })
    }

    /// `None` is no such cell. Says whether the request was still wanted.
    pub fn answer(
        &self,
        world: Handle,
        request: Request,
        loaded: Result<Option<Content>>,
    ) -> Result<bool> {
        let mut host = self.host()?;
        if !host.worlds.all.contains_key(&world) {
            return Ok(false);
        }
        self.tend(&mut host, world, |world, keeper| {
            Ok(world.answer(request, loaded, clock::seconds(), keeper))
        })
    }

    /// Around a place, or else the first observer. Also gives the world's totals.
    pub fn progress(
        &self,
        handle: Handle,
        place: Option<Place>,
        timeout: Duration,
    ) -> Result<(Progress, (usize, u64))> {
        self.run_crews()?;
        let mut pending = None;
        let mut centre = Cell::default();
        let count = |host: &mut HostState, centre: Cell| -> Result<_> {
            let world = &host.streamed(handle)?.world;
            Ok((world.residency.progress(centre), world.totals()))
        };
        let counts = self.wait_for_cells(timeout, |host| {
            // A host that asks again and again with no frame between would else wait for ever.
            let frame = Some(host.last_frame);
            let uploads = std::mem::replace(&mut host.streamed(handle)?.asked_at, frame) == frame
                || !timeout.is_zero();
            centre = self.tend(host, handle, |world, keeper| {
                let cell = centre_of_progress(world, place, !timeout.is_zero())?;
                if uploads {
                    world.upload(!timeout.is_zero(), clock::seconds(), keeper)?;
                }
                Ok(cell)
            })?;
            self.warn_if_stalled(host, handle)?;
            if timeout.is_zero() {
                return count(host, centre).map(ControlFlow::Break);
            }
            let streamed = host.streamed(handle)?;
            pending = streamed.world.residency.find_pending(centre, pending);
            if pending.is_none() {
                return count(host, centre).map(ControlFlow::Break);
            }
            if timeout == Duration::MAX && streamed.is_stalled() {
                return Err(host.about_world(handle, missing_loader()));
            }
            hot_swap::check_not_interrupted().map(|()| ControlFlow::Continue(None))
        })?;
        match counts {
            Some(counts) => Ok(counts),
            None => count(&mut *self.host()?, centre),
        }
    }
}

/// The cell of a place, or else of the first observer.
fn centre_of_progress(world: &World, place: Option<Place>, will_wait: bool) -> Result<Cell> {
    let first = world.residency.observer(0).map(|observer| observer.place);
    let place = place
        .or(first)
        .ok_or_else(|| error!(InvalidValue, "place is null, and it has no observer 0"))?;
    let cell = world.residency.space.rebase(place)?.0.cell;
    let is_watched = (0..SEATS)
        .filter_map(|seat| world.residency.observer(seat))
        .any(|each| each.place.cell == cell);
    ensure!(
        is_watched || !will_wait,
        InvalidValue,
        "no observer or prefetch is in {cell}, so waiting would not end"
    );
    Ok(cell)
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;
    use crate::{
        context::registry,
        features::worlds::cells::{Residency, Rules, Space},
    };

    unsafe extern "C" {
        fn kakan_context_create(desc: *const u32, context: *mut abi::Context) -> abi::Status;
    }

    fn new_world() -> World {
        let rules = Rules {
            radii: vec![1],
            hysteresis: 0.0,
            look_ahead: 0.0,
            retry: 1.0,
            memory_budget: 0,
            upload_budget: 1,
        };
        let look = Look {
            layers: Vec::new(),
            sun: [0.0; 3],
            fog_color: [0.0; 3],
            fog_start: 0.0,
            fog_end: 0.0,
        };
        World::new(Residency::new(Space { cell_size: 1.0, wrap: [0; 2] }, rules), look)
    }

    #[test]
    fn a_panic_in_one_world_loses_neither_it_nor_any_other() {
        let desc = [8, abi::BACKEND_NULL];
        let mut created = abi::Context::default();
        // SAFETY: the descriptor has the 8 bytes that it says.
        assert_eq!(unsafe { kakan_context_create(desc.as_ptr(), &mut created) }, abi::OK);
        let context = registry::find(Handle(created.id), &[Kind::Context]).unwrap();
        let worlds = ["a", "b"].map(|label| context.create_world(label, new_world()).unwrap());
        let work = || context.with_world(worlds[0], |_, _| -> Result<()> { panic!("boom") });
        assert!(catch_unwind(AssertUnwindSafe(work)).is_err());
        for world in worlds {
            assert_eq!(context.with_world(world, |world, _| Ok(world.totals())), Ok((0, 0)));
        }
        context.destroy().unwrap();
    }
}
