//! The host's side of worlds. `loaders` has the threads that load for them.

use std::{
    collections::BTreeSet,
    ops::Bound::{Excluded, Unbounded},
    time::Duration,
};

use glam::{DAffine3, DQuat, DVec3};

use super::{
    Content, Look, Pieces, World,
    cells::{Cell, OBSERVER_SLOTS, Observer, Place, Request, Space},
    draw::{BUILT_INS, Uniforms},
    loaders::{LoaderThreads, Loading},
    saving::Writer,
};
use crate::{
    abi,
    error::{Error, Result, ensure, error},
    event::Event,
    features::{
        Access, Feature, Records, Scope, Services, Step, instances::InstanceSets, models::Models,
        tiles::TileMaps, voxels::Volumes,
    },
    frame::Expansion,
    handle::{Handle, Kind},
    os::{clock, heap::collect_checked},
    shading::BuiltIn,
};

/// A prefetch is one more observer, after the host's.
const PREFETCH: usize = OBSERVER_SLOTS - 1;

pub(super) struct HostedWorld {
    pub world: World,
    pub loader_threads: LoaderThreads,
    pub writer: Writer,
    /// [`Worlds::submits`] when the host last asked for its progress.
    pub asked_at: Option<u64>,
    has_warned_of_loader: bool,
}

impl HostedWorld {
    /// Whether cells wait for a loader that a snapshot could not keep.
    pub fn is_stalled(&self) -> bool {
        self.world.loader.is_some()
            && self.loader_threads.loader.is_none()
            && self.world.has_requests()
    }
}

pub(super) fn missing_loader() -> Error {
    error!(InvalidValue, "the snapshot could not keep its loader; call kakan_world_set_loader")
}

#[derive(Default)]
pub struct Worlds {
    pub(super) all: Records<HostedWorld>,
    /// The worlds that the next submit must look at, so that the others cost it nothing.
    busy: BTreeSet<Handle>,
    pub(super) loading: Loading,
    /// `None` until the first world is added.
    uniforms: Option<Uniforms>,
    pub(super) submits: u64,
}

pub type SavedWorlds = Vec<(Handle, World)>;

impl Feature for Worlds {
    const KIND: Kind = Kind::World;
    const BUILT_INS: &[BuiltIn] = &BUILT_INS;
    type Description = ();
    type Edit = ();
    type Saved = (SavedWorlds,);
    type Uses<'a> = (&'a mut InstanceSets, &'a mut TileMaps, &'a mut Volumes, &'a mut Models);

    /// Makes one frame's uploads for each busy world.
    fn before_submit(scope: &mut Scope<'_, Self>) -> Result<()> {
        scope.host.submits += 1;
        let mut last = Handle::NULL;
        while let Some(&world) = scope.host.busy.range((Excluded(last), Unbounded)).next() {
            last = world;
            scope.warn_if_stalled(world)?;
            scope.host.busy.remove(&world);
            scope.update(world, |world, pieces| world.upload(false, clock::seconds(), pieces))?;
        }
        Ok(())
    }

    fn expand(scope: &mut Scope<'_, Self>, job: &mut Expansion<'_>) -> Result<()> {
        let world = &mut scope.host.all.get_mut(job.group())?.world;
        let uniforms = scope.host.uniforms.as_ref().ok_or_else(|| job.group().stale())?;
        let (_, tiles, volumes, models) = &scope.uses;
        world.draw(job, uniforms, tiles, volumes, models, scope.services)
    }

    fn save(scope: &mut Scope<'_, Self>) -> Result<Self::Saved> {
        Ok((collect_checked(
            scope.host.all.0.iter().flat_map(|(handle, each)| each.world.saved(*handle)),
        )?,))
    }

    fn make_portable((worlds,): &mut Self::Saved) {
        for (_, world) in worlds {
            world.residency.cancel_requests();
        }
    }

    fn restore(scope: &mut Scope<'_, Self>, (worlds,): Self::Saved) -> Result<()> {
        for (handle, world) in super::far::gather(worlds)? {
            world.check_restored()?;
            scope.add_world(handle, world)?;
        }
        Ok(())
    }

    fn prepare_to_stop(access: &dyn Access<Self>) -> Result<()> {
        access.with(|scope| scope.host.loading.pause())
    }

    fn stop_threads(access: &dyn Access<Self>) {
        access.stop_loaders();
        access.stop_writers();
    }

    fn start_threads(access: &dyn Access<Self>) -> Result<()> {
        access.start_writers()?;
        access.start_loaders()
    }

    fn drop_callbacks(access: &dyn Access<Self>, should_drop: &dyn Fn(usize) -> bool) {
        access.drop_loaders_if(should_drop);
    }

    fn hand_over(scope: &mut Scope<'_, Self>) -> Result<Vec<u8>> {
        let mut state = scope.host.encode_loaders()?;
        scope.host.encode_save_folders(&mut state)?;
        Ok(state)
    }

    fn take_over(scope: &mut Scope<'_, Self>, state: &[u8]) -> Result<()> {
        scope.host.decode_loaders(state)?;
        scope.decode_save_folders(state)
    }
}

fn check_look(look: &Look, services: &dyn Services) -> Result<()> {
    look.check()?;
    for (index, layer) in look.layers.iter().enumerate() {
        for texture in [layer.texture, layer.normals].into_iter().filter_map(Handle::non_null) {
            services
                .check(texture, Kind::Texture)
                .map_err(|error| error.about(format_args!("layers[{index}]")))?;
        }
    }
    Ok(())
}

impl Scope<'_, Worlds> {
    /// Runs `work` on a world, and then unloads the cells that the world no longer wants.
    pub(super) fn update<R>(
        &mut self,
        world: Handle,
        work: impl FnOnce(&mut World, &mut Pieces<'_>) -> Result<R>,
    ) -> Result<R> {
        let hosted = self.host.all.get_mut(world)?;
        let (instances, tiles, volumes, _) = &mut self.uses;
        let mut pieces = Pieces { world, instances, tiles, volumes, services: self.services };
        let result = work(&mut hosted.world, &mut pieces)
            .and_then(|result| hosted.world.apply_plan(&mut pieces).map(|()| result));
        if hosted.world.take_should_wake() {
            self.services.wake_waiters();
        }
        if hosted.world.has_uploads() || (hosted.is_stalled() && !hosted.has_warned_of_loader) {
            self.host.busy.insert(world);
        }
        result.map_err(|error| self.services.about(world, error))
    }

    pub(super) fn warn_if_stalled(&mut self, world: Handle) -> Result<()> {
        let hosted = self.host.all.get_mut(world)?;
        if hosted.is_stalled() && !hosted.has_warned_of_loader {
            hosted.has_warned_of_loader = true;
            let warning = self.services.about(world, missing_loader());
            self.services.raise(Event::failure(abi::EVENT_WARNING, world, &warning));
        }
        Ok(())
    }

    /// Adds a world that is new, or out of a snapshot. Its handle is in the catalog already.
    fn add_world(&mut self, handle: Handle, world: World) -> Result<()> {
        self.services.check(handle, Kind::World)?;
        for piece in world.pieces() {
            piece.expect(&[Kind::Mesh, Kind::Instances, Kind::Tilemap, Kind::Voxels])?;
        }
        if self.host.uniforms.is_none() {
            self.host.uniforms = Some(Uniforms::new(self.services.names())?);
        }
        let loader_threads = LoaderThreads::of_saved(world.loader.as_ref());
        let hosted = HostedWorld {
            world,
            loader_threads,
            writer: Writer::default(),
            asked_at: None,
            has_warned_of_loader: false,
        };
        self.host.all.insert(handle, hosted)?;
        self.host.loading.lacking_threads.insert(handle);
        self.update(handle, |world, pieces| world.resume(pieces))
    }

    /// Links two tile maps for the host. A world keeps such a link for its cell's later maps.
    pub fn link_maps(&mut self, map: Handle, side: usize, other: Handle) -> Result<()> {
        self.uses.1.scope(self.services).link(map, side, other)?;
        for hosted in self.host.all.0.values_mut() {
            hosted.world.note_link(map, side, other);
        }
        Ok(())
    }
}

impl dyn Access<Worlds> + '_ {
    pub fn with_world<R>(
        &self,
        world: Handle,
        work: impl FnOnce(&mut World, &mut Pieces<'_>) -> Result<R>,
    ) -> Result<R> {
        self.with(|scope| scope.update(world, work))
    }

    pub fn create_world(&self, label: &str, world: World) -> Result<Handle> {
        self.with(|scope| {
            check_look(&world.look, scope.services)?;
            let handle = scope.create(Handle::NULL, label, ())?;
            if let Err(error) = scope.add_world(handle, world) {
                scope.host.all.remove(handle);
                scope.destroy(handle);
                return Err(error);
            }
            Ok(handle)
        })
    }

    /// Returns once the world's loader threads have ended, and its edits are saved.
    pub fn destroy_world(&self, handle: Handle) -> Result<()> {
        let mut last_writes = None;
        let threads = self.with(|scope| {
            scope.services.check(handle, Kind::World)?;
            scope.destroy(handle);
            scope.host.busy.remove(&handle);
            let Some(mut hosted) = scope.host.all.remove(handle) else {
                return Ok(LoaderThreads::default());
            };
            let (instances, tiles, volumes, _) = &mut scope.uses;
            let services = scope.services;
            let mut pieces = Pieces { world: handle, instances, tiles, volumes, services };
            last_writes = hosted.writer.stop(&mut hosted.world, &mut pieces);
            hosted.world.pieces().for_each(|piece| pieces.destroy(piece));
            Ok(hosted.loader_threads)
        })?;
        self.join(threads);
        if let Some(last_writes) = last_writes {
            self.write_last(last_writes);
        }
        Ok(())
    }

    pub fn set_look(&self, world: Handle, look: Look) -> Result<()> {
        self.with_world(world, |world, pieces| {
            check_look(&look, pieces.services)?;
            world.look = look;
            Ok(())
        })
    }

    /// Moves an observer, and returns its rebased place. `None` removes the observer.
    pub fn observe(
        &self,
        handle: Handle,
        index: u32,
        observer: Option<Observer>,
    ) -> Result<Option<Place>> {
        self.with_world(handle, |world, pieces| {
            let most = abi::MAX_OBSERVERS;
            ensure!(index < most, Limit, "observer is {index}, but there can be only {most}");
            let Some(Observer { place: given, velocity }) = observer else {
                return world.observe(index as usize, None).map(|()| None);
            };
            ensure!(
                velocity.iter().all(|speed| speed.is_finite()),
                InvalidValue,
                "velocity is {velocity:?}"
            );
            let space = world.residency.space;
            let (place, carry) = space.rebase(given)?;
            let velocity = (space.rotation(given.cell, place.cell) * DVec3::from(velocity)).into();
            let old = world.residency.observer(index as usize);
            world.observe(index as usize, Some(Observer { place, velocity }))?;
            if let Some(event) = old
                .and_then(|old| origin_event(space, old.place.cell, given.cell, carry, place.cell))
            {
                pieces.services.raise(Event { visual: handle, number: index.into(), ..event });
            }
            if world.residency.observer(PREFETCH).is_some_and(|goal| goal.place.cell == place.cell)
            {
                world.observe(PREFETCH, None)?;
            }
            Ok(Some(place))
        })
    }

    pub fn prefetch(&self, world: Handle, place: Option<Place>) -> Result<()> {
        self.with_world(world, |world, _| {
            let Some(place) = place else { return world.observe(PREFETCH, None) };
            let (place, _) = world.residency.space.rebase(place)?;
            world.observe(PREFETCH, Some(Observer { place, velocity: [0.0; 3] }))
        })
    }

    pub fn take_request(&self, world: Handle, timeout: Duration) -> Result<Option<Request>> {
        self.wait_for(timeout, |scope| {
            let hosted = scope.host.all.get_mut(world)?;
            // The host's own threads have taken the place of a loader that a snapshot did not keep.
            if hosted.loader_threads.loader.is_none() {
                hosted.world.loader = None;
            }
            match hosted.world.take_request(clock::seconds()) {
                Ok(request) => Ok(Step::Done(request)),
                Err(due) => scope.services.check_may_wait().map(|()| Step::Wait(due)),
            }
        })
    }

    /// `Ok(None)` in `loaded` means that there is no such cell. Returns whether the request was still wanted.
    pub fn answer(
        &self,
        world: Handle,
        request: Request,
        mut loaded: Result<Option<Content>>,
    ) -> Result<bool> {
        let far_files = match &mut loaded {
            Ok(Some(content)) if request.level > 0 => Some(self.read_far_edits(world, content)),
            _ => None,
        };
        let has_content = request.level == 0 && matches!(loaded, Ok(Some(_)));
        let saved = if has_content { self.read_saved_edits(world, request.cell) } else { None };
        self.with(|scope| {
            if !scope.host.all.0.contains_key(&world) {
                return Ok(false);
            }
            scope.update(world, |world, pieces| {
                if let Some(read) = far_files
                    && let Ok(Some(content)) = &mut loaded
                {
                    loaded =
                        read.and_then(|read| world.complete_far_edits(content, &read)).and(loaded);
                }
                if has_content && world.residency.is_wanted(request) {
                    loaded = world.receive_saved_edits(request.cell, saved, pieces).and(loaded);
                }
                Ok(world.answer(request, loaded, clock::seconds(), pieces))
            })
        })
    }
}

/// Says how the origin has moved from the cell `old` to `new`, if it has. The host gave a place in `given`, and
/// rebasing that took the step `carry`.
fn origin_event(space: Space, old: Cell, given: Cell, carry: Cell, new: Cell) -> Option<Event> {
    let (shift, motion) = match space.sphere() {
        Some(sphere) => {
            (new != old).then(|| (Cell(0, 0), sphere.frame(new).inverse() * sphere.frame(old)))?
        }
        None => {
            // Going once round a world that wraps is a shift too, though it ends in the same cell.
            let jump = space.between(old, given);
            let shift = Cell(jump.0.wrapping_add(carry.0), jump.1.wrapping_add(carry.1));
            let way = DVec3::new(shift.0 as f64, 0.0, shift.1 as f64) * f64::from(space.cell_size);
            (shift != Cell(0, 0)).then(|| (shift, DAffine3::from_translation(DVec3::ZERO - way)))?
        }
    };
    Some(Event {
        cell: [new.0, new.1],
        shift: [shift.0, shift.1],
        rotation: DQuat::from_mat3(&motion.matrix3).as_quat().into(),
        offset: motion.translation.into(),
        ..Event::new(abi::EVENT_ORIGIN_SHIFTED, Handle::NULL, String::new())
    })
}
