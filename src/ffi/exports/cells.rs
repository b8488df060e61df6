//! A world's cells: their requests, their answers, and what they hold.

use std::ffi::c_void;

use super::{
    images,
    instances::instance_data,
    tiles::new_map,
    voxels::new_volume,
    worlds::{read_world, with_worlds},
};
use crate::{
    abi::*,
    context::{self, registry},
    error::{Result, abi_enum, ensure, error},
    fallible::try_to_vec,
    features::{
        voxels::Area,
        worlds::{
            self, Content, HeightCoding, Site, Worlds,
            cells::{self, Request},
            to_abi_request,
        },
    },
    ffi::{
        args::{self, Out},
        guard::float_guarded,
    },
    handle::{Handle, Kind},
    resources::files::Pictures,
};

const MAX_DATA_BYTES: usize = 1 << 30;

abi_enum!(Answer {
    Loaded = ANSWER_LOADED,
    Absent = ANSWER_ABSENT,
    Failed = ANSWER_FAILED,
});

unsafe fn add_props(
    content: &mut Content,
    context: &context::Context,
    props: &Props,
) -> Result<()> {
    args::padding(u64::from(props.padding) | props.more_padding as u64)?;
    let desc = args::desc(props.instances, "instances")?;
    let radius = props.radius;
    ensure!(radius >= 0.0 && radius.is_finite(), InvalidValue, "radius is {radius}");
    let shader = Handle(props.shader.id);
    let texture = Handle(props.texture.id);
    for (handle, kind) in [(shader, Kind::Shader), (texture, Kind::Texture)] {
        if !handle.is_null() {
            context.shared.state(handle.expect(&[kind])?)?;
        }
    }
    content.add_props(instance_data(context, &desc)?, [shader, texture], radius)
}

unsafe fn terrain_image(image: *const Image, name: &str) -> Result<Option<Pictures>> {
    let read = || -> Result<_> {
        let Some(Image { width, height, .. }) = args::optional_desc(image, name)? else {
            return Ok(None);
        };
        worlds::check_samples((width, height))?;
        images::read_image(image, name).map(Some)
    };
    read().map_err(|error| error.about(name))
}

unsafe fn content(
    desc: &CellDesc,
    context: &context::Context,
    lod: u8,
    site: Site,
) -> Result<Content> {
    let size = desc.data_size;
    ensure!(size <= MAX_DATA_BYTES, Limit, "data_size is {size}, over the limit of 1 GiB");
    let is_far = site.space.level > 0;
    let data = if is_far { Vec::new() } else { try_to_vec(args::bytes(desc.data, size, "data")?)? };
    let mut content = Content::new(site, lod, data.into());
    match (terrain_image(desc.heights, "heights")?, terrain_image(desc.splat, "splat")?) {
        (Some(heights), splat) => {
            let coding =
                HeightCoding::new(desc.height_coding, desc.height_scale, desc.height_offset)?;
            content.add_terrain(&heights, coding, splat.as_ref(), 0)?;
        }
        (None, splat) => {
            ensure!(splat.is_none(), NullPointer, "splat is given, but heights is null")
        }
    }
    if is_far {
        return Ok(content);
    }
    if let Some(tiles) = args::optional_desc(desc.tiles, "tiles")? {
        content.add_tiles(new_map(&tiles).map_err(|error| error.about("tiles"))?)?;
    }
    if let Some(desc) = args::optional_desc(desc.voxels, "voxels")? {
        let fitted = new_volume(&desc)
            .and_then(|mut volume| volume.fit_cell(Area::new(desc.area)?).map(|()| volume));
        content.add_voxels(fitted.map_err(|error| error.about("voxels"))?)?;
    }
    let all_props = args::array(desc.props, desc.props_count, desc.props_stride, "props")?;
    for (index, props) in all_props.iter().enumerate() {
        add_props(&mut content, context, props)
            .map_err(|error| error.about(format_args!("props[{index}]")))?;
    }
    Ok(content)
}

/// Runs `work` on a request that is still wanted, with its context, its world and where its cell lies.
pub(super) unsafe fn if_wanted(
    request: *const CellRequest,
    work: impl FnOnce(&context::Context, Handle, Request, Site) -> Result<bool>,
) -> Status {
    let Ok(given) = args::desc(request, "request") else {
        return float_guarded(0, || args::desc(request, "request").map(drop));
    };
    float_guarded(given.world.id, || {
        let world = Handle(given.world.id).expect(&[Kind::World])?;
        let level = given.span.max(1).ilog2() as u8;
        let request = Request {
            level,
            ticket: given.ticket,
            cell: cells::Cell::from(given.cell).at_level(level),
            lod: given.lod.min(MAX_RINGS) as u8,
        };
        // A world that has gone, alone or with its context, wants nothing any more.
        let Ok(context) = registry::find(world, &[Kind::World]) else { return Ok(false) };
        let site = context
            .features
            .of::<Worlds>()
            .with_world(world, |world, _| Ok(world.site_if_wanted(request)));
        site.ok().flatten().map_or(Ok(false), |site| work(&context, world, request, site))
    })
}

/// Takes the most urgent load, waiting for one for up to `timeout_ms`. Set `struct_size` first. It
/// is not given out again, so answer each.
///
/// Thread: any, and many at once. Errors: EMPTY if none came; STALE_HANDLE once the world is destroyed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_cell_take_request(
    world: World,
    timeout_ms: u32,
    request: *mut CellRequest,
) -> Status {
    with_worlds(world, |worlds, world| {
        let out = Out::record(request, "request")?;
        let taken = worlds.take_request(world, args::timeout(timeout_ms))?;
        Ok(out.write_if_some(taken.map(|taken| to_abi_request(world, taken))))
    })
}

/// Says whether a request is still wanted, so that a long load can stop early.
///
/// Thread: any. Errors: EMPTY if it was cancelled or answered, or its world is gone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_cell_check_request(request: *const CellRequest) -> Status {
    if_wanted(request, |_, _, _, _| Ok(true))
}

/// Answers a request, at any time and in any order. The cell's meshes are built in this call.
///
/// Thread: any. Errors: EMPTY as for `kakan_cell_check_request`, which does no harm. An error about
/// `desc` also counts as the cell's failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_cell_answer(
    request: *const CellRequest,
    desc: *const CellDesc,
) -> Status {
    if_wanted(request, |context, world, request, site| {
        let read = || {
            let desc = args::desc(desc, "desc")?;
            args::padding(desc.padding)?;
            Ok(match Answer::from_abi(desc.answer, "answer")? {
                Answer::Loaded => Ok(Some(content(&desc, context, request.lod, site)?)),
                Answer::Absent => Ok(None),
                Answer::Failed if desc.message.is_null() => {
                    Err(error!(ResourceFailed, "it could not be loaded"))
                }
                Answer::Failed => Err(error!(ResourceFailed, "{}", args::label(desc.message))),
            })
        };
        // The outer error is a mistake in `desc`, and the inner one a failure that the host reports.
        let read: Result<Result<Option<Content>>> = read();
        let mistake = read
            .as_ref()
            .err()
            .map(|error| error.clone().about(request.cell.first_within(request.level)));
        let is_wanted =
            context.features.of::<Worlds>().answer(world, request, read.flatten()).unwrap_or(false);
        mistake.map_or(Ok(is_wanted), Err)
    })
}

pub(super) unsafe fn canonical(space: cells::Space, cell: *const Cell) -> Result<cells::Cell> {
    Ok(space.canonical(args::plain(cell, "cell")?.into()))
}

/// Has a cell requested again, because it has changed or has come to exist. It keeps what it holds
/// until the answer, and the host's edits go into what is answered. The far cells that hold it are requested too.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_cell_reload(world: World, cell: *const Cell) -> Status {
    with_worlds(world, |worlds, world| {
        worlds.with_world(world, |world, pieces| {
            canonical(world.residency.space, cell).map(|cell| world.reload(cell, pieces))
        })
    })
}

/// Forgets the edits so far of a cell, or with null those of every cell, also in the save folder. A
/// resident cell is at once as it was loaded, and keeps its handles.
///
/// Thread: any. Errors: FILE if the save folder cannot be listed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_cell_discard_edits(world: World, cell: *const Cell) -> Status {
    with_worlds(world, |worlds, world| {
        worlds.with_world(world, |world, pieces| {
            let space = world.residency.space;
            let cell = if cell.is_null() { None } else { Some(canonical(space, cell)?) };
            world.discard_edits(cell, pieces)
        })
    })
}

/// Says how far a cell has come, and what it holds. Set `struct_size` first.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_cell_get_info(
    world: World,
    cell: *const Cell,
    info: *mut CellInfo,
) -> Status {
    read_world(world, |world| {
        let cell = canonical(world.residency.space, cell)?;
        let content = world.content(cell);
        let piece =
            |kind: Kind| content.and_then(|content| content.piece(kind)).unwrap_or_default().0;
        let [sample_columns, sample_rows] = content.map_or([0; 2], Content::sample_counts);
        Out::record(info, "info")?.write(CellInfo {
            struct_size: 0,
            state: world.residency.state(cell),
            lod: content.map_or(0, |content| content.lod.into()),
            data_size: content.map_or(0, |content| content.data.len() as u32),
            bytes: content.map_or(0, Content::bytes),
            tiles: Tilemap { id: piece(Kind::Tilemap) },
            voxels: Voxels { id: piece(Kind::Voxels) },
            sample_columns,
            sample_rows,
            prop_groups: content.map_or(0, Content::prop_group_count) as u32,
            padding: 0,
        });
        Ok(())
    })
}

/// Copies the `data` that a cell was answered with. `size` gets its size, and may be null.
///
/// Thread: any. Errors: EMPTY if the cell is not resident; OUT_OF_RANGE if `capacity` is too small.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_cell_read_data(
    world: World,
    cell: *const Cell,
    data: *mut c_void,
    capacity: usize,
    size: *mut usize,
) -> Status {
    read_world(world, |world| {
        let cell = canonical(world.residency.space, cell)?;
        let Some(content) = world.content(cell) else { return Ok(false) };
        let needed = content.data.len();
        ensure!(
            needed <= capacity,
            OutOfRange,
            "capacity is {capacity}, but {cell} has {needed} bytes"
        );
        args::bytes_mut(data, needed, "data")?.copy_from_slice(&content.data);
        Out::optional(size).write(needed);
        Ok(true)
    })
}
