//! Worlds, from any thread. `cell_loaders` has the threads of kakan's that load for them.

use std::{ops::ControlFlow, time::Duration};

use rustc_hash::FxHashMap;

use super::{Context, Event, catalog::Body, cell_loaders::Crew, context::Front, handover};
use crate::{
    abi,
    cells::{Cell, Observer, Place, Progress, Request, SEATS},
    error::{Result, ensure, error},
    frame::Recorder,
    handle::{Handle, Kind, Labelled},
    os::clock,
    resources::{MeshPart, Payload},
    snapshot::{Command, Description, Edit},
    visuals::world::{self, Content, Look, Stuff, Uniforms, World},
};

const PREFETCH: usize = SEATS - 1;

pub(super) struct Streamed {
    pub world: World,
    pub crew: Crew,
    /// The number of the latest frame when the host last asked for its progress.
    asked_at: Option<u64>,
}

#[derive(Default)]
pub(super) struct Worlds {
    pub all: FxHashMap<Handle, Streamed>,
    /// From the first world on.
    uniforms: Option<Uniforms>,
}

/// The front, as one world sees it.
pub struct Keeper<'a> {
    context: &'a Context,
    front: &'a mut Front,
    world: Handle,
}

impl world::Keeper for Keeper<'_> {
    fn create(&mut self, cell: Cell, stuff: Stuff) -> Result<Handle> {
        let description = match stuff {
            Stuff::Mesh(mesh) => Description::Plain(Payload::Mesh(mesh)),
            Stuff::Instances(data) => Description::Instances(data),
            Stuff::Tilemap(map) => Description::Tilemap(map),
            Stuff::Voxels(volume) => {
                return self.front.create_volume(self.world, cell.to_string(), volume);
            }
        };
        self.front.create_piece(self.world, cell.to_string(), description)
    }

    fn rewrite(&mut self, mesh: Handle, vertices: &[u8]) -> Result<()> {
        let edit =
            Edit::MeshPart { part: MeshPart::Vertices, offset: 0, bytes: vertices.to_vec().into() };
        self.front.catalog.admit_edit(mesh, &edit)?;
        self.front.queue.push(Command::Edit(mesh, edit));
        Ok(())
    }

    fn destroy(&mut self, handle: Handle) {
        _ = self.front.destroy(handle);
    }

    fn link(&mut self, map: Handle, side: usize, other: Handle) {
        match map.kind() {
            Some(Kind::Voxels) => self.front.link_volumes(map, side, other),
            _ => _ = self.front.link(map, side, other),
        }
    }

    fn tell(&mut self, kind: u32, cell: Cell, lod: u8) {
        self.context.events.push(Event {
            cell,
            number: lod.into(),
            ..Event::new(kind, self.world, String::new())
        });
    }
}

impl Front {
    pub fn streamed(&mut self, world: Handle) -> Result<&mut Streamed> {
        self.worlds.all.get_mut(&world).ok_or_else(|| world.stale())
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
        let (Worlds { all, uniforms: Some(uniforms) }, catalog) = (&mut self.worlds, &self.catalog)
        else {
            return Ok(());
        };
        let format_of = |texture: Handle| match catalog.pool.get(texture)?.body {
            Body::Texture(shape) => Ok(Some(shape.format)),
            _ => Ok(None),
        };
        recorder.expand(Kind::World, |recorder, job| {
            let name = catalog.name(job.visual).map_err(|error| error.about("a job's visual"))?;
            let streamed = all.get_mut(&job.visual).ok_or_else(|| job.visual.stale())?;
            streamed
                .world
                .draw(recorder, job, uniforms, format_of)
                .map_err(|error| error.about(name))
        })
    }
}

impl Context {
    /// Runs `work` on a world, and then has it drop what it no longer wants.
    fn tend<R>(
        &self,
        front: &mut Front,
        world: Handle,
        work: impl FnOnce(&mut World, &mut Keeper<'_>) -> Result<R>,
    ) -> Result<R> {
        let mut all = std::mem::take(&mut front.worlds.all);
        let result = all.get_mut(&world).ok_or_else(|| world.stale()).and_then(|streamed| {
            let mut keeper = Keeper { context: self, front, world };
            let result = work(&mut streamed.world, &mut keeper)
                .and_then(|result| streamed.world.settle(&mut keeper).map(|()| result));
            if streamed.world.residency.take_news() {
                self.cells_changed.notify_all();
            }
            result.map_err(|error| {
                error.about(Labelled(
                    world,
                    front.catalog.pool.get(world).map_or("", |entry| &entry.label),
                ))
            })
        });
        front.worlds.all = all;
        result
    }

    pub fn with_world<R>(
        &self,
        world: Handle,
        work: impl FnOnce(&mut World, &mut Keeper<'_>) -> Result<R>,
    ) -> Result<R> {
        self.tend(&mut *self.front()?, world, work)
    }

    /// For one that is new, or out of a snapshot. Its resource exists.
    pub(super) fn admit_world(
        &self,
        front: &mut Front,
        handle: Handle,
        world: World,
    ) -> Result<()> {
        front.catalog.pool.get(handle.expect(&[Kind::World])?)?;
        world.pieces().try_for_each(|piece| {
            piece.expect(&[Kind::Mesh, Kind::Instances, Kind::Tilemap, Kind::Voxels]).map(drop)
        })?;
        if front.worlds.uniforms.is_none() {
            front.worlds.uniforms = Some(Uniforms::new(&self.names)?);
        }
        front.worlds.all.insert(handle, Streamed { world, crew: Crew::default(), asked_at: None });
        self.tend(front, handle, |_, _| Ok(()))
    }

    pub fn create_world(&self, label: &str, world: World) -> Result<Handle> {
        let mut front = self.front()?;
        front.check_look(&world.look)?;
        let handle = front.create_piece(Handle::NULL, label.into(), Description::World)?;
        self.changed.notify_all();
        self.admit_world(&mut front, handle, world).map(|()| handle)
    }

    pub fn destroy_world(&self, world: Handle) -> Result<()> {
        let mut front = self.front()?;
        front.destroy(world)?;
        let Some(Streamed { world, crew, .. }) = front.worlds.all.remove(&world) else {
            return Ok(());
        };
        world.pieces().for_each(|piece| _ = front.destroy(piece));
        self.dismiss(front, crew);
        Ok(())
    }

    pub fn set_look(&self, world: Handle, look: Look) -> Result<()> {
        self.with_world(world, |world, keeper| {
            keeper.front.check_look(&look).map(|()| world.look = look)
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
                residency.observe(index as usize, None);
                return Ok(None);
            };
            ensure!(
                velocity.iter().all(|speed| speed.is_finite()),
                InvalidValue,
                "velocity is {velocity:?}"
            );
            let (place, carry) = residency.space.rebase(given)?;
            if let Some(old) = residency.observer(index as usize) {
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
            residency.observe(index as usize, Some(Observer { place, velocity }));
            if residency.observer(PREFETCH).is_some_and(|goal| goal.place.cell == place.cell) {
                residency.observe(PREFETCH, None);
            }
            Ok(Some(place))
        })
    }

    pub fn prefetch(&self, world: Handle, place: Option<Place>) -> Result<()> {
        self.with_world(world, |World { residency, .. }, _| {
            let rebased = place.map(|place| residency.space.rebase(place)).transpose()?;
            residency.observe(
                PREFETCH,
                rebased.map(|(place, _)| Observer { place, velocity: [0.0; 3] }),
            );
            Ok(())
        })
    }

    /// One frame's uploads of each world.
    pub(super) fn upload_cells(&self, front: &mut Front) -> Result<()> {
        for at in 0..front.worlds.all.len() {
            let Some(&world) = front.worlds.all.keys().nth(at) else { break };
            self.tend(front, world, |world, keeper| world.upload(false, keeper))?;
        }
        Ok(())
    }

    /// Tries `step` at each change of a world, and at the time that it names, until it has a result
    /// or the time is up.
    pub(super) fn wait_for_cells<R>(
        &self,
        timeout: Duration,
        mut step: impl FnMut(&mut Front) -> Result<ControlFlow<R, Option<f64>>>,
    ) -> Result<Option<R>> {
        let (end, mut front) = (clock::seconds() + timeout.as_secs_f64(), self.front()?);
        loop {
            match step(&mut front)? {
                ControlFlow::Break(result) => return Ok(Some(result)),
                ControlFlow::Continue(_) if clock::seconds() >= end => return Ok(None),
                ControlFlow::Continue(due) => {
                    front = self.doze(
                        front,
                        &self.cells_changed,
                        clock::until(due.unwrap_or(end).min(end)),
                    )?
                }
            }
        }
    }

    pub fn take_request(&self, world: Handle, timeout: Duration) -> Result<Option<Request>> {
        self.wait_for_cells(timeout, |front| {
            let taken = front.streamed(world)?.world.residency.take(clock::seconds());
            taken.map_or_else(
                |due| handover::check_not_interrupted().map(|()| ControlFlow::Continue(due)),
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
        let mut front = self.front()?;
        let Ok(entry) = front.catalog.pool.get(world) else { return Ok(false) };
        let about = |error: &crate::error::Error| {
            error.clone().about(format_args!("{}: {}", Labelled(world, &entry.label), request.cell))
        };
        let failure = loaded.as_ref().err().map(about);
        let is_wanted = self.tend(&mut front, world, |world, keeper| {
            Ok(world.answer(request, loaded.map_err(drop), clock::seconds(), keeper))
        })?;
        if let Some(error) = failure.filter(|_| is_wanted) {
            self.events.push(Event {
                cell: request.cell,
                number: request.lod.into(),
                ..Event::failure(abi::EVENT_CELL_FAILED, world, &error)
            });
        }
        Ok(is_wanted)
    }

    /// Around a place, or else the first observer. Also gives the world's totals.
    pub fn progress(
        &self,
        handle: Handle,
        place: Option<Place>,
        timeout: Duration,
    ) -> Result<(Progress, (usize, u64))> {
        self.run_crews()?;
        let mut latest = Default::default();
        self.wait_for_cells(timeout, |front| {
            // A host that asks again and again with no frame between would else wait for ever.
            let frame = Some(front.last_frame);
            let uploads = std::mem::replace(&mut front.streamed(handle)?.asked_at, frame) == frame
                || !timeout.is_zero();
            latest = self.tend(front, handle, |world, keeper| {
                let first = world.residency.observer(0).map(|observer| observer.place);
                let place = place.or(first).ok_or_else(|| {
                    error!(InvalidValue, "place is null, and it has no observer 0")
                })?;
                let cell = world.residency.space.rebase(place)?.0.cell;
                let is_watched = (0..SEATS)
                    .filter_map(|seat| world.residency.observer(seat))
                    .any(|each| each.place.cell == cell);
                ensure!(
                    is_watched || timeout.is_zero(),
                    InvalidValue,
                    "no observer or prefetch is in {cell}, so waiting would not end"
                );
                if uploads {
                    world.upload(!timeout.is_zero(), keeper)?;
                    world.settle(keeper)?;
                }
                Ok((world.residency.progress(cell), world.totals()))
            })?;
            let Progress { wanted, ready, failed } = latest.0;
            if ready + failed == wanted || timeout.is_zero() {
                return Ok(ControlFlow::Break(()));
            }
            handover::check_not_interrupted().map(|()| ControlFlow::Continue(None))
        })?;
        Ok(latest)
    }
}
