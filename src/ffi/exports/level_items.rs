//! What is in a level, for the game's logic. `item` is a `KAKAN_LEVEL_ITEM_` value, which says what `index` counts.

use std::ffi::c_char;

use glam::DVec2;

use super::levels::with_level;
use crate::{
    abi::*,
    error::{Result, ensure, known_bool},
    features::levels::{self, Content, Property, bounds_of},
    ffi::args::{self, Out, TextOut, fixed_text},
};

/// An item's name and class.
fn names(level: &levels::Level, item: u32, index: u32) -> Result<[[c_char; 128]; 2]> {
    Ok([
        fixed_text(level.text(item, index, LEVEL_TEXT_NAME)?),
        fixed_text(level.text(item, index, LEVEL_TEXT_CLASS)?),
    ])
}

fn index_or_none(index: Option<u32>) -> i32 {
    index.map_or(-1, |index| index as i32)
}

/// Gives the index of the first layer, object or tileset from `start` on that has this name, or of the first such
/// tile that has this class. A layer also goes by its path, as in "group/name".
///
/// Thread: any. Errors: EMPTY if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_level_find(
    level: Level,
    item: u32,
    name: *const c_char,
    start: u32,
    index: *mut u32,
) -> Status {
    with_level(level, |level| {
        Ok(Out::new(index, "index")?.write_if_some(level.find(
            item,
            args::text(name, "name")?,
            start,
        )?))
    })
}

/// Describes a layer.
///
/// Thread: any. Errors: OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_level_get_layer(
    level: Level,
    index: u32,
    layer: *mut LevelLayer,
) -> Status {
    with_level(level, |level| {
        let out = Out::record(layer, "layer")?;
        let layer = level.layer(index)?;
        let (kind, objects) = match &layer.content {
            Content::Tiles { .. } => (LAYER_TILES, 0..0),
            Content::Objects { objects, .. } => (LAYER_OBJECTS, objects.clone()),
            Content::Image { .. } => (LAYER_IMAGE, 0..0),
            Content::Group { .. } => (LAYER_GROUP, 0..0),
        };
        let [name, class_name] = names(level, LEVEL_ITEM_LAYER, index)?;
        out.write(LevelLayer {
            struct_size: 0,
            kind,
            parent: index_or_none(layer.parent),
            inner_count: layer.inner_count() as u32,
            first_object: objects.start,
            object_count: objects.len() as u32,
            is_visible: layer.is_visible.into(),
            offset: layer.offset,
            parallax: layer.parallax,
            tint: layer.tint,
            name,
            class_name,
        });
        Ok(())
    })
}

/// Describes an object, or a collision shape.
///
/// Thread: any. Errors: OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_level_get_object(
    level: Level,
    index: u32,
    info: *mut LevelObject,
) -> Status {
    with_level(level, |level| {
        let out = Out::record(info, "info")?;
        let object = level.object(index)?;
        let offset = level.offset_of(object);
        let position = DVec2::from(object.position);
        let [least, greatest] = match object.points.is_empty() {
            true => [position; 2],
            false => bounds_of(object.points.iter().copied().map(DVec2::from)),
        };
        let [name, class_name] = names(level, LEVEL_ITEM_OBJECT, index)?;
        out.write(LevelObject {
            struct_size: 0,
            id: object.id,
            outline: object.outline,
            tile: object.tile,
            layer: index_or_none(object.layer),
            is_visible: object.is_visible.into(),
            position: (position + offset).as_vec2().into(),
            size: object.size.map(|side| side as f32),
            rotation: object.degrees.to_radians() as f32,
            bounds: bytemuck::cast([least + offset, greatest - least].map(|each| each.as_vec2())),
            point_count: object.points.len() as u32,
            name,
            class_name,
        });
        Ok(())
    })
}

/// Gives an object's outline as it lies in the level, turned and projected: an X and a Y for each point. `points`
/// has room for `capacity` points. Any outline but a point, a polygon or a polyline has the four corners of its box.
///
/// Thread: any. Errors: OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_level_get_points(
    level: Level,
    index: u32,
    points: *mut f32,
    capacity: u32,
) -> Status {
    with_level(level, |level| {
        let object = level.object(index)?;
        let count = object.points.len();
        ensure!(
            count <= capacity as usize,
            OutOfRange,
            "capacity is {capacity}, but the object has {count} points"
        );
        let room = args::bytes_mut(points.cast(), count * size_of::<[f32; 2]>(), "points")?;
        for (to, &point) in room.as_chunks_mut::<8>().0.iter_mut().zip(&object.points) {
            *to = bytemuck::cast((DVec2::from(point) + level.offset_of(object)).as_vec2());
        }
        Ok(())
    })
}

/// Describes the tile with this global id, whose flips do not count. `time` is for an animated one, in seconds.
///
/// Thread: any. Errors: OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_level_get_tile(
    level: Level,
    id: u32,
    time: f64,
    tile: *mut LevelTile,
) -> Status {
    with_level(level, |level| {
        let out = Out::record(tile, "tile")?;
        let [_, class_name] = names(level, LEVEL_ITEM_TILE, id)?;
        let (tileset, number) = level.locate(id).unwrap_or_default();
        let art = level.tilesets[tileset].art_at(number, levels::milliseconds(time));
        let (texture, part) = art.and_then(|art| level.picture(art)).unwrap_or_default();
        let shapes = level.tile(id).map_or(0..0, |tile| tile.shapes.clone());
        out.write(LevelTile {
            struct_size: 0,
            tileset: tileset as u32,
            texture: Texture { id: texture.0 },
            part: part.into(),
            first_shape: shapes.start,
            shape_count: shapes.len() as u32,
            class_name,
        });
        Ok(())
    })
}

/// Gives a `KAKAN_LEVEL_TEXT_` of an item. As much as fits into `size` bytes is written to `text`, and `needed`
/// gets the size that all of it takes, with its zero. Either may be null.
///
/// Thread: any. Errors: OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_level_get_text(
    level: Level,
    item: u32,
    index: u32,
    which: u32,
    text: *mut c_char,
    size: usize,
    needed: *mut usize,
) -> Status {
    with_level(level, |level| {
        Ok(TextOut::new(text, size, needed)?.write_if_some(Some(level.text(item, index, which)?)))
    })
}

fn property_record(property: &Property) -> LevelProperty {
    LevelProperty {
        struct_size: 0,
        kind: property.kind,
        number: property.number,
        color: property.color,
        name: fixed_text(&property.name),
        type_name: fixed_text(&property.type_name),
        text: fixed_text(&property.text),
    }
}

/// Gives an item's property. An object also has those of its template and of its tile.
///
/// Thread: any. Errors: OUT_OF_RANGE; EMPTY if it has none of that name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_level_get_property(
    level: Level,
    item: u32,
    index: u32,
    name: *const c_char,
    info: *mut LevelProperty,
) -> Status {
    with_level(level, |level| {
        let out = Out::record(info, "info")?;
        Ok(out.write_if_some(
            level.property(item, index, args::text(name, "name")?)?.map(property_record),
        ))
    })
}

/// Gives an item's properties one by one, with `number` from 0 on.
///
/// Thread: any. Errors: OUT_OF_RANGE; EMPTY after the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_level_list_property(
    level: Level,
    item: u32,
    index: u32,
    number: u32,
    info: *mut LevelProperty,
) -> Status {
    with_level(level, |level| {
        let out = Out::record(info, "info")?;
        Ok(out.write_if_some(level.property_at(item, index, number as usize)?.map(property_record)))
    })
}

/// Gives all of a property's text, in the way of `kakan_level_get_text`.
///
/// Thread: any. Errors: as for `kakan_level_get_property`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_level_get_property_text(
    level: Level,
    item: u32,
    index: u32,
    name: *const c_char,
    text: *mut c_char,
    size: usize,
    needed: *mut usize,
) -> Status {
    with_level(level, |level| {
        let found = level.property(item, index, args::text(name, "name")?)?;
        Ok(TextOut::new(text, size, needed)?
            .write_if_some(found.map(|property| property.text.as_str())))
    })
}

/// Shows or hides a layer or an object, for frames submitted from now on.
///
/// Thread: any. Errors: OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_level_set_visible(
    level: Level,
    item: u32,
    index: u32,
    is_visible: u32,
) -> Status {
    with_level(level, |level| level.set_visible(item, index, known_bool(is_visible, "is_visible")?))
}
