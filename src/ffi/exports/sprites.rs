//! Sprites, shapes and the 2D camera.

use glam::{DAffine2, Vec2, Vec4, Vec4Swizzles};

use crate::{
    abi::*,
    context::{recorders, registry},
    error::{Result, ensure, known_flags},
    features::{
        Services,
        sprites::{self, Camera, Pen, Picture, Points},
    },
    ffi::{
        args::{self, Out},
        guard::{arithmetic_guarded, float_guarded, guarded},
    },
    frame::Rectangle,
    handle::{Handle, Kind},
    resources::Filter,
};

const MAX_POINTS: u32 = 1 << 16;

const SPRITE_FLIPS: u32 = SPRITE_FLIP_X | SPRITE_FLIP_Y;

/// Only copies bits.
#[inline(always)]
unsafe fn copy_sprite(given: &Sprite) -> sprites::Sprite {
    let picture = Picture {
        texture: Handle(given.texture.id),
        part: given.part.into(),
        filter: if given.flags & SPRITE_NEAREST == 0 { Filter::Linear } else { Filter::Nearest },
        tint: args::vector(given.tint).unwrap_or(Vec4::ONE),
    };
    let place = Rectangle {
        position: given.position.into(),
        size: given.size.into(),
        origin: given.origin.into(),
        rotation: given.rotation,
        flips: given.flags & SPRITE_FLIPS,
    };
    sprites::Sprite { picture, place, key: given.sort_key.to_bits() }
}

/// The usual case of [`read_sprite`], which compares only bits: a valid sprite that has a size or a part.
#[inline(always)]
unsafe fn read_plain_sprite(given: &Sprite) -> Option<sprites::Sprite> {
    const SIGNS: u64 = 1 << 63 | 1 << 31;
    let [corner, part_size]: [u64; 2] = bytemuck::cast(given.part);
    let size: u64 = bytemuck::cast(given.size);
    let size = if size == 0 { part_size } else { size };
    let is_plain = given.flags & !(SPRITE_FLIPS | SPRITE_NEAREST) == 0
        && given.padding == 0
        && (corner | part_size) & SIGNS == 0
        && size & !SIGNS != 0;
    is_plain.then(|| copy_sprite(&Sprite { size: bytemuck::cast(size), ..*given }))
}

unsafe fn read_sprite(given: &Sprite) -> Result<sprites::Sprite> {
    args::padding(given.padding as u64)?;
    known_flags(given.flags, SPRITE_FLIPS | SPRITE_NEAREST, "flags")?;
    let mut sprite = copy_sprite(given);
    ensure!(
        !sprite.picture.part.cmplt(Vec4::ZERO).any(),
        InvalidValue,
        "part is {:?}, but cannot be negative",
        given.part
    );
    if sprite.place.size == Vec2::ZERO {
        sprite.place.size = size_of_part(sprite.picture)?;
    }
    Ok(sprite)
}

/// This may lock the context, so no recorder may be held. A texture that has no pixels yet has no size.
fn size_of_part(Picture { texture, part, .. }: Picture) -> Result<Vec2> {
    if part.zw() != Vec2::ZERO || texture.is_null() {
        return Ok(part.zw());
    }
    let shared = &registry::find(texture, &[Kind::Texture])?.shared;
    shared.check(texture, Kind::Texture)?;
    let (width, height) = shared.picture_size(texture).unwrap_or_default();
    Ok(Vec2::new(width as f32, height as f32))
}

/// Adds a sprite under the current state, which stays as it is. Sprites of up to eight textures share their
/// draws, in any order. Unless the state has a shader, `KAKAN_BLEND_OFF` counts as `KAKAN_BLEND_ALPHA`.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT; the texture is checked at submit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_job_sprite(recorder: Recorder, sprite: *const Sprite) -> Status {
    #[inline(never)]
    unsafe extern "C" fn any_case(recorder: Recorder, sprite: *const Sprite) -> Status {
        arithmetic_guarded(|| {
            let sprite = read_sprite(&args::desc(sprite, "sprite")?)?;
            recorders::with(Handle(recorder.id), |recorder| sprite.record(recorder))
        })
    }
    let is_whole =
        !sprite.is_null() && sprite.cast::<u32>().read_unaligned() as usize == size_of::<Sprite>();
    if is_whole && let Some(sprite) = read_plain_sprite(&sprite.read_unaligned()) {
        return guarded(
            recorder.id,
            #[inline(always)]
            || {
                recorders::with(
                    Handle(recorder.id),
                    #[inline(always)]
                    |recorder| sprite.record(recorder),
                )
            },
        );
    }
    any_case(recorder, sprite)
}

/// Adds `count` sprites that are `stride` bytes apart. Their `struct_size` is not read. After a failure, those
/// before the one that the message names are there.
///
/// Thread: the recording one. Errors: as for `kakan_job_sprite`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_job_sprites(
    recorder: Recorder,
    sprites: *const Sprite,
    count: u32,
    stride: u32,
) -> Status {
    float_guarded(recorder.id, || {
        let recorder = Handle(recorder.id);
        let all = args::items(sprites, count, stride, "sprites")?;
        recorders::with(recorder, |recorder| recorder.reserve_jobs(all.len(), 2, 1))?;
        for (index, given) in all.enumerate() {
            let sprite = given.and_then(|given| read_sprite(&given));
            sprite
                .and_then(|sprite| recorders::with(recorder, |recorder| sprite.record(recorder)))
                .map_err(|error| error.about(format_args!("sprites[{index}]")))?;
        }
        Ok(())
    })
}

/// Adds a sprite whose corners keep their size, and whose edges stretch only along their length, as for a panel
/// or a button. `borders` has four floats: the left, top, right and bottom one, in texels. A texel of them is drawn
/// `scale` large, where 0 is 1.
///
/// Thread: the recording one. Errors: as for `kakan_job_sprite`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_job_nine_slice(
    recorder: Recorder,
    sprite: *const Sprite,
    borders: *const f32,
    scale: f32,
) -> Status {
    float_guarded(recorder.id, || {
        let mut sprite = read_sprite(&args::desc(sprite, "sprite")?)?;
        args::non_null(borders, "borders")?;
        let borders = args::vector(borders).unwrap_or_default();
        let size = size_of_part(sprite.picture)?;
        sprite.picture.part = (sprite.picture.part.xy(), size).into();
        let fits = size == Vec2::ZERO || (borders.xy() + borders.zw()).cmple(size).all();
        ensure!(
            borders.cmpge(Vec4::ZERO).all() && fits,
            InvalidValue,
            "borders is {borders}, but the part is {size}"
        );
        let scale = args::or(length(scale, "scale")?, 1.0);
        recorders::with(Handle(recorder.id), |recorder| {
            sprite.record_sliced(recorder, borders, scale)
        })
    })
}

fn length(value: f32, name: &str) -> Result<f32> {
    ensure!((0.0..=f32::MAX).contains(&value), InvalidValue, "{name} is {value}");
    Ok(value)
}

unsafe fn read_points(points: *const f32, count: u32) -> Result<Points> {
    args::check_limit(count, MAX_POINTS, "count")?;
    let bytes = args::bytes(points.cast(), count as usize * size_of::<Vec2>(), "points")?;
    let points: Points =
        bytes.chunks_exact(size_of::<Vec2>()).map(bytemuck::pod_read_unaligned).collect();
    ensure!(points.iter().all(|point| point.is_finite()), InvalidValue, "a point is not finite");
    Ok(points)
}

unsafe fn with_pen(
    recorder: Recorder,
    width: f32,
    color: *const f32,
    draw: impl FnOnce(Pen<'_>) -> Result<()>,
) -> Result<()> {
    let width = length(width, "width")?;
    let color = args::vector(color).unwrap_or(Vec4::ONE);
    recorders::with(Handle(recorder.id), |recorder| {
        recorder.options()?;
        draw(Pen { recorder, color, width })
    })
}

/// Adds a line through `count` points, each an X and a Y, as a sprite would be added. `width` is in the same
/// units, and 0 is 1. `color` is red, green, blue and alpha, or null for white. Under `KAKAN_ORDER_BY_KEY` lines,
/// polygons and circles lie on top.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_job_line(
    recorder: Recorder,
    points: *const f32,
    count: u32,
    width: f32,
    color: *const f32,
) -> Status {
    float_guarded(recorder.id, || {
        let points = read_points(points, count)?;
        with_pen(recorder, width, color, |pen| {
            Pen { width: args::or(pen.width, 1.0), ..pen }.line(points, false)
        })
    })
}

/// Like `kakan_job_line`, but closed. With a `width` of 0 it is filled, and may be concave.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_job_polygon(
    recorder: Recorder,
    points: *const f32,
    count: u32,
    width: f32,
    color: *const f32,
) -> Status {
    float_guarded(recorder.id, || {
        let points = read_points(points, count)?;
        with_pen(recorder, width, color, |mut pen| pen.polygon(points))
    })
}

/// Like `kakan_job_polygon`, for a circle about `x`, `y`.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_job_circle(
    recorder: Recorder,
    x: f32,
    y: f32,
    radius: f32,
    width: f32,
    color: *const f32,
) -> Status {
    float_guarded(recorder.id, || {
        let radius = length(radius, "radius")?;
        with_pen(recorder, width, color, |mut pen| pen.circle(Vec2::new(x, y), radius))
    })
}

/// Sets the state's view and projection for two dimensions, and turns its depth test off.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_state_set_camera2d(
    recorder: Recorder,
    camera: *const Camera2d,
) -> Status {
    float_guarded(recorder.id, || {
        let camera = Camera::new(&args::desc(camera, "camera")?)?;
        recorders::with(Handle(recorder.id), |recorder| camera.record(recorder))
    })
}

unsafe fn convert(
    camera: *const Camera2d,
    given: Vec2,
    point: *mut f32,
    way: fn(DAffine2) -> DAffine2,
) -> Status {
    float_guarded(0, || {
        let camera = Camera::new(&args::desc(camera, "camera")?)?;
        let found = way(camera.screen_from_world).transform_point2(given.as_dvec2());
        Out::new(point.cast::<[f32; 2]>(), "point")?.write(found.as_vec2().into());
        Ok(())
    })
}

/// Gives the two floats of the place in the world that shows at a pixel, such as the mouse's.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_camera2d_to_world(
    camera: *const Camera2d,
    x: f32,
    y: f32,
    point: *mut f32,
) -> Status {
    convert(camera, Vec2::new(x, y), point, |matrix| matrix.inverse())
}

/// Gives the two floats of the pixel at which a place in the world shows.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_camera2d_to_screen(
    camera: *const Camera2d,
    x: f32,
    y: f32,
    point: *mut f32,
) -> Status {
    convert(camera, Vec2::new(x, y), point, |matrix| matrix)
}
