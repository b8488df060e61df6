//! Worlds, their observers and their places.

use super::{
    resources::{about_new, creating},
    tiles::read_style,
};
use crate::{
    abi::*,
    error::{Result, ensure, error},
    features::{
        Access,
        worlds::{
            self, CellSource, HeightCoding, Layer, Loader, Look, Worlds,
            cells::{self, Observer, Rules, Space},
            folder::{Folder, MAX_LOADER_THREADS, SavedLoader},
        },
    },
    ffi::{
        args::{self, Out},
        guard::{Outcome, on_context},
    },
    handle::{Handle, Kind},
    os::{callback::Callback, float},
};

unsafe fn read_rules(residency: *const Residency) -> Result<Rules> {
    let desc = args::desc_or_default(residency, "residency")?;
    let count = desc.ring_count as usize;
    Rules::check_ring_count(count.max(1))?;
    let rules = Rules {
        radii: if count == 0 { vec![1] } else { desc.radii[..count].into() },
        hysteresis: if desc.hysteresis < 0.0 { 0.0 } else { args::or(desc.hysteresis, 0.25) },
        look_ahead: args::or(desc.look_ahead, 1.0),
        retry: args::or(desc.retry_delay, 0.25),
        memory_budget: desc.memory_budget,
        upload_budget: args::or(desc.upload_budget, 1 << 20).into(),
    };
    ensure!(
        count > 0 || desc.radii == [0; 8],
        InvalidValue,
        "radii are given, but ring_count is 0"
    );
    rules.check()?;
    Ok(rules)
}

unsafe fn read_look(look: *const WorldLook) -> Result<Look> {
    let desc = args::desc_or_default(look, "look")?;
    let layer = |given: TerrainLayer| {
        let TerrainLayer { texture, normals, color, repeats, cover, threshold, fade, padding } =
            given;
        args::padding(padding)?;
        let texture = Handle(texture.id);
        let normals = Handle(normals.id);
        Ok(Layer { texture, normals, color, repeats, cover, threshold, fade })
    };
    let WorldLook { sun, fog_color, fog_start, fog_end, padding, .. } = desc;
    args::padding(padding)?;
    Look::check_layer_count(desc.layer_count as usize)?;
    let layers = args::array(desc.layers, desc.layer_count, desc.layer_stride, "layers")?;
    let layers = layers.into_iter().map(layer).collect::<Result<_>>()?;
    Ok(Look { layers, sun, fog_color, fog_start, fog_end })
}

/// `float_env` is the host's floating-point environment, which the callback runs in.
unsafe fn read_loader(
    loader: *const LoaderDesc,
    float_env: u64,
) -> Result<Option<(Loader, SavedLoader)>> {
    let Some(desc) = args::optional_desc(loader, "loader")? else { return Ok(None) };
    let threads = desc.threads.max(1);
    args::padding(desc.padding)?;
    args::check_limit(threads, MAX_LOADER_THREADS, "threads")?;
    let (source, saved) = match (desc.callback, desc.folder.is_null()) {
        (Some(function), true) => (
            CellSource::Callback(Callback::new(function, desc.user, float_env)),
            SavedLoader::Withheld,
        ),
        (Some(_), false) => return Err(error!(InvalidValue, "both callback and folder are given")),
        (None, true) => return Err(error!(NullPointer, "both callback and folder are null")),
        (None, false) => {
            let coding =
                HeightCoding::new(desc.height_coding, desc.height_scale, desc.height_offset)?;
            let folder = Folder {
                path: args::path(desc.folder, "folder")?,
                coding,
                style: read_style(desc.style)?.into(),
            };
            folder.check()?;
            let given = args::text(desc.folder, "folder")?;
            let saved = SavedLoader::of_folder(&folder, given.as_ref(), threads);
            (CellSource::Folder(folder), saved)
        }
    };
    Ok(Some((Loader { threads, source }, saved)))
}

/// Reads three floats as doubles. Null is zero.
unsafe fn read_vector(floats: *const f32) -> [f64; 3] {
    args::floats(floats).unwrap_or_default().map(|bits| f32::from_bits(bits).into())
}

unsafe fn optional_place(place: *const Place) -> Option<cells::Place> {
    (!place.is_null()).then(|| args::plain_or_default(place).into())
}

unsafe fn rebased(space: Space, place: *const Place, name: &str) -> Result<cells::Place> {
    let (place, _) =
        space.rebase(args::plain(place, name)?.into()).map_err(|error| error.about(name))?;
    Ok(place)
}

pub(super) fn origin(world: &worlds::World, observer: u32) -> Result<cells::Place> {
    let found = world.residency.observer(observer as usize).filter(|_| observer < MAX_OBSERVERS);
    Ok(found.ok_or_else(|| error!(InvalidValue, "it has no observer {observer}"))?.place)
}

pub(super) fn with_worlds<T: Outcome>(
    world: World,
    work: impl FnOnce(&dyn Access<Worlds>, Handle) -> Result<T>,
) -> Status {
    on_context(world.id, &[Kind::World], |context| work(context.features.of(), Handle(world.id)))
}

pub(super) fn read_world<T: Outcome>(
    world: World,
    read: impl FnOnce(&worlds::World) -> Result<T>,
) -> Status {
    with_worlds(world, |worlds, handle| worlds.with_world(handle, |world, _| read(world)))
}

/// Creates a world. It loads nothing until it has an observer. Its job draws the resident cells in
/// view, with the cell of the observer that the job's `first` names at the origin.
///
/// Thread: any. Ownership: the host destroys it, or its context does. Errors: INVALID_VALUE, LIMIT,
/// FILE if the loader's folder is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_world_create(
    context: Context,
    desc: *const WorldDesc,
    world: *mut World,
) -> Status {
    let float_env = float::control_words();
    creating(context, desc, world, "world", |context, desc| {
        let label = args::label(desc.debug_label);
        let create = || {
            let space = Space {
                cell_size: desc.cell_size,
                wrap: [desc.wrap_columns, desc.wrap_rows],
                sphere_cells: desc.sphere_cells.into(),
                far_levels: desc.far_levels.try_into().unwrap_or(u8::MAX),
                level: 0,
            };
            space.check()?;
            let rules = read_rules(desc.residency)?;
            worlds::check_rules(&space, &rules)?;
            let residency = cells::Residency::new(space, rules);
            let look = read_look(desc.look)?;
            let loader = read_loader(desc.loader, float_env)?;
            let worlds = context.features.of::<Worlds>();
            let world = worlds.create_world(&label, worlds::World::new(residency, look))?;
            worlds.set_loader(world, loader).inspect_err(|_| _ = worlds.destroy_world(world))?;
            Ok(World { id: world.0 })
        };
        create().map_err(about_new(Kind::World, &label))
    })
}

/// Destroys a world with all its cells, and waits until no other thread is in its loader. Calls that
/// wait on it return. Frames that are submitted already still have it. With a save folder, it first
/// writes the edits.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_world_destroy(world: World) -> Status {
    with_worlds(world, |worlds, world| worlds.destroy_world(world))
}

/// Changes which cells it holds. Null is the default.
///
/// Thread: any. Errors: INVALID_VALUE, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_world_set_residency(
    world: World,
    residency: *const Residency,
) -> Status {
    with_worlds(world, |worlds, world| {
        worlds.with_world(world, |world, _| world.set_rules(read_rules(residency)?))
    })
}

/// Changes its look, for frames submitted from now on. Null is the default.
///
/// Thread: any. Errors: INVALID_VALUE, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_world_set_look(world: World, look: *const WorldLook) -> Status {
    with_worlds(world, |worlds, world| worlds.set_look(world, read_look(look)?))
}

/// Replaces its loader, once no other thread is in the old one; a loader's own call does not wait.
/// Requests that are not answered by then are cancelled and made again. With null, only the host's
/// threads take them.
///
/// Thread: any. Ownership: kakan keeps `callback` and `user` until the next such call, or the
/// world's destroy. Errors: FILE, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_world_set_loader(world: World, loader: *const LoaderDesc) -> Status {
    let float_env = float::control_words();
    with_worlds(world, |worlds, world| worlds.set_loader(world, read_loader(loader, float_env)?))
}

/// Says where an observer is, from 0 up to `KAKAN_MAX_OBSERVERS`, and rebases `place` to the cell
/// that it is in. That cell is its origin in frames submitted from now on, so on a plane X, Y and Z of
/// `place` are then the camera's position; on a sphere, ask `kakan_world_get_pose`. A null `place` takes the
/// observer away. `velocity` is three floats, in lengths a second, or null.
///
/// Thread: any. Errors: INVALID_VALUE for a number that is not finite, OUT_OF_RANGE, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_world_observe(
    world: World,
    observer: u32,
    place: *mut Place,
    velocity: *const f32,
) -> Status {
    with_worlds(world, |worlds, world| {
        let velocity = read_vector(velocity);
        let given = optional_place(place).map(|place| Observer { place, velocity });
        let rebased = worlds.observe(world, observer, given)?;
        if let Some(rebased) = rebased {
            Out::optional(place).write(rebased.into());
        }
        Ok(())
    })
}

/// Loads the cells around a place as if an observer stood there, until one enters its cell or
/// another place is given. Null is none.
///
/// Thread: any. Errors: as `kakan_world_observe`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_world_prefetch(world: World, place: *const Place) -> Status {
    with_worlds(world, |worlds, world| worlds.prefetch(world, optional_place(place)))
}

/// Counts the cells in the rings around a place, or with null around observer 0. Set `struct_size`
/// first. With a timeout, it first waits until each is ready or has failed, and heeds no upload budget.
///
/// Thread: any. Errors: INVALID_VALUE if it is to wait, but no observer or prefetch is in that cell;
/// or if it is to wait for ever for a loader that a snapshot could not keep.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_world_get_progress(
    world: World,
    place: *const Place,
    timeout_ms: u32,
    progress: *mut WorldProgress,
) -> Status {
    with_worlds(world, |worlds, world| {
        let out = Out::record(progress, "progress")?;
        let (cells::Progress { wanted, ready, failed }, (cells, resident_bytes)) =
            worlds.progress(world, optional_place(place), args::timeout(timeout_ms))?;
        out.write(WorldProgress {
            struct_size: 0,
            wanted,
            ready,
            failed,
            resident_cells: cells as u64,
            resident_bytes,
        });
        Ok(())
    })
}

/// Gives the height of the terrain as it is drawn, and its normal as three floats. Either may be null.
///
/// Thread: any. Errors: EMPTY if no terrain is resident there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_world_get_height(
    world: World,
    place: *const Place,
    height: *mut f32,
    normal: *mut f32,
) -> Status {
    read_world(world, |world| {
        let Some(ground) = world.ground(rebased(world.residency.space, place, "place")?) else {
            return Ok(false);
        };
        Out::optional(height).write(ground.0);
        Out::optional(normal.cast()).write(ground.1.to_array());
        Ok(true)
    })
}

/// Moves `place` to the cell that it is in, which on an axis that wraps counts from 0.
///
/// Thread: any. Errors: as `kakan_world_observe`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_world_rebase(world: World, place: *mut Place) -> Status {
    read_world(world, |world| {
        Out::optional(place).write(rebased(world.residency.space, place, "place")?.into());
        Ok(())
    })
}

/// Gives the shortest way from one place to another, as three doubles. From a place of all zeros,
/// that is a position in the whole world. On a sphere it is the straight line, in the space of `start`'s cell.
///
/// Thread: any. Errors: as `kakan_world_observe`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_world_measure(
    world: World,
    start: *const Place,
    goal: *const Place,
    offset: *mut f64,
) -> Status {
    read_world(world, |world| {
        let space = world.residency.space;
        let way = space.offset(rebased(space, start, "start")?, rebased(space, goal, "goal")?);
        Out::new(offset.cast(), "offset").map(|out| out.write(way.to_array()))
    })
}

/// Gives where to draw something for an observer, as three floats from that observer's origin. In
/// a world that wraps, it is the nearest copy.
///
/// Thread: any. Errors: INVALID_VALUE if there is no such observer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_world_to_local(
    world: World,
    observer: u32,
    place: *const Place,
    position: *mut f32,
) -> Status {
    read_world(world, |world| {
        let space = world.residency.space;
        let origin = origin(world, observer)?;
        let local = space.position_for(origin, rebased(space, place, "place")?);
        Out::new(position.cast(), "position").map(|out| out.write(local.as_vec3().to_array()))
    })
}

/// The inverse of `kakan_world_to_local`.
///
/// Thread: any. Errors: INVALID_VALUE if there is no such observer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_world_from_local(
    world: World,
    observer: u32,
    position: *const f32,
    place: *mut Place,
) -> Status {
    read_world(world, |world| {
        args::non_null(position, "position")?;
        let local = read_vector(position);
        let found = world.residency.space.place_at(origin(world, observer)?.cell, local.into())?;
        Out::new(place, "place").map(|out| out.write(found.into()))
    })
}
