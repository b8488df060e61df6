//! Objects, and the templates that they start from.

use glam::DVec2;

use super::{Folder, Importer, folder_of, properties::content_of};
use crate::{
    abi,
    error::Result,
    fallible::{try_push, try_to_vec},
    features::{
        levels::{
            grid::{Grid, corners_of},
            level::Object,
        },
        tiles::tiled::{self, Node, broken},
    },
    os::heap::try_collect_checked,
};

/// An object that is not placed yet, so its points are relative to its position. Its tags are kept in
/// `Level::templates`.
pub type Template = Object;

const OUTLINES: [(&str, u32); 6] = [
    ("ellipse", abi::OUTLINE_ELLIPSE),
    ("capsule", abi::OUTLINE_CAPSULE),
    ("point", abi::OUTLINE_POINT),
    ("polygon", abi::OUTLINE_POLYGON),
    ("polyline", abi::OUTLINE_POLYLINE),
    ("text", abi::OUTLINE_TEXT),
];

fn plain_object() -> Object {
    Object { is_visible: true, opacity: 1.0, ..Object::default() }
}

fn place_of(node: &Node<'_>) -> [f64; 2] {
    ["x", "y"].map(|name| node.number(name).unwrap_or(0.0))
}

/// XML has a polygon's points in an attribute, and JSON in a list.
fn points_of(outline: &Node<'_>) -> Result<Vec<[f64; 2]>> {
    let written = outline.string("points").split_ascii_whitespace().map(|pair| {
        let number =
            |text: &str| text.parse().ok().filter(|number: &f64| number.abs() <= f32::MAX.into());
        let point = pair.split_once(',').and_then(|(x, y)| Some([number(x)?, number(y)?]));
        point.ok_or_else(|| broken(format!("\"{pair:.40}\" is not a point")))
    });
    try_collect_checked(written.chain(outline.all("point").map(|point| Ok(place_of(point)))))
}

/// Overrides the fields of `object`, a template or the default, with those that the node sets.
fn overridden(mut object: Object, node: &Node<'_>) -> Result<Object> {
    let size = ["width", "height"].map(|name| node.number(name).unwrap_or(0.0));
    if size.iter().all(|&side| side > 0.0) || object.template.is_none() {
        object.size = size;
    }
    if node.get("gid").is_some()
        && let tile @ 1.. = node.whole("gid")?
    {
        object.tile = tile;
    }
    object.degrees = node.number("rotation").unwrap_or(object.degrees);
    object.opacity =
        node.number("opacity").map_or(object.opacity, |opacity| opacity.clamp(0.0, 1.0) as f32);
    object.is_visible = node.flag("visible", object.is_visible);
    if let Some((child, outline)) =
        OUTLINES.iter().find_map(|&(tag, outline)| Some((node.child(tag)?, outline)))
    {
        object.outline = outline;
        object.points = points_of(child)?;
        object.text = content_of(child)?.into();
    }
    Ok(object)
}

impl Importer<'_> {
    /// Reads an object on top of `base`. Its geometry stays as in the file until [`Self::placed`].
    fn unplaced(&mut self, node: &Node<'_>, folder: Folder<'_>, base: Object) -> Result<Object> {
        let object = overridden(base, node)?;
        self.count(size_of::<Object>() + size_of_val(&object.points[..]) + object.text.len())?;
        let id = node.number("id").unwrap_or(0.0) as u32;
        Ok(Object {
            id,
            tags: self.tags(node, folder)?,
            position: place_of(node),
            depth: place_of(node)[1],
            ..object
        })
    }

    /// Reads a tile's collision shape. Its template's tileset is not loaded, since that may be the
    /// tileset that is being read.
    pub(super) fn collision_shape(
        &mut self,
        node: &Node<'_>,
        ground: &Grid,
        folder: Folder<'_>,
    ) -> Result<Object> {
        let base = self.template(node, folder, false)?;
        let shape = Object { tile: 0, ..self.unplaced(node, folder, base)? };
        Ok(self.placed(shape, ground))
    }

    pub(super) fn add_object(
        &mut self,
        node: &Node<'_>,
        layer: u32,
        folder: Folder<'_>,
    ) -> Result<()> {
        let base = self.template(node, folder, true)?;
        let object = Object { layer: Some(layer), ..self.unplaced(node, folder, base)? };
        let object = self.placed(object, &self.level.grid);
        try_push(&mut self.level.objects, object)
    }

    /// Converts the object's position to the level's pixels, and works out its outline's points in them.
    fn placed(&self, mut object: Object, grid: &Grid) -> Object {
        let in_file = DVec2::from(object.position);
        let position = grid.object_pixel(in_file);
        object.position = position.into();
        let box_at = |corner: DVec2, size: [f64; 2]| {
            corners_of([corner, corner + DVec2::from(size)]).map(Into::into).to_vec()
        };
        if object.tile != 0 {
            let own = self.level.art(object.tile).map_or([0; 2], |art| art.size);
            object.size = [0, 1].map(|axis| {
                if object.size[axis] == 0.0 { own[axis].into() } else { object.size[axis] }
            });
            let corner = self
                .level
                .tileset_of(object.tile)
                .map_or(DVec2::ZERO, |(tileset, _)| object.corner(grid, tileset));
            object.outline = abi::OUTLINE_TILE;
            object.points = box_at(corner, object.size);
        } else if object.outline == abi::OUTLINE_POINT {
            object.points = vec![[0.0; 2]];
        } else if !matches!(object.outline, abi::OUTLINE_POLYGON | abi::OUTLINE_POLYLINE) {
            object.points = box_at(DVec2::ZERO, object.size);
        }
        // On an isometric map, tiles and text stand upright, and all else lies on the ground.
        let is_upright = matches!(object.outline, abi::OUTLINE_TILE | abi::OUTLINE_TEXT);
        let turning = object.turning();
        for point in &mut object.points {
            let own = DVec2::from(*point);
            let flat = if is_upright { own } else { grid.object_pixel(in_file + own) - position };
            *point = turning.transform_point2(flat).into();
        }
        object
    }

    /// A copy of the template that the node names, or the default object if it names none.
    fn template(&mut self, node: &Node<'_>, folder: Folder<'_>, has_tiles: bool) -> Result<Object> {
        if node.string("template").is_empty() {
            return Ok(plain_object());
        }
        let key = (folder.resolve(node.string("template"))?, has_tiles);
        if !self.templates.contains_key(&key) {
            let path = &key.0;
            let template = self
                .read_file(path)
                .and_then(|file| {
                    tiled::parse(&file, "template", |root| {
                        self.read_template(root, folder_of(path), has_tiles)
                    })
                })
                .map_err(|error| {
                    error.about(format_args!(
                        "the template {path:?} of object {:.20}",
                        node.string("id")
                    ))
                })?;
            self.templates.try_reserve(1)?;
            self.templates.insert(key.clone(), template);
        }
        let template = &self.templates[&key];
        Ok(Object {
            points: try_to_vec(&template.points)?,
            text: template.text.clone(),
            tags: Default::default(),
            ..*template
        })
    }

    fn read_template(
        &mut self,
        root: &Node<'_>,
        folder: Folder<'_>,
        has_tiles: bool,
    ) -> Result<Template> {
        let node = root.child("object").ok_or_else(|| broken("it has no object"))?;
        let mut object = self.unplaced(node, folder, plain_object())?;
        if let Some(tileset) = root.child("tileset").filter(|_| has_tiles && object.tile != 0) {
            let number =
                (object.tile & abi::LEVEL_TILE_BITS).saturating_sub(tileset.whole("firstgid")?);
            let id = self.first_id_for(tileset, folder)? + number;
            object.tile = object.tile & !abi::LEVEL_TILE_BITS | id.min(abi::LEVEL_TILE_BITS);
        }
        object.template = Some(self.level.templates.len() as u32);
        try_push(&mut self.level.templates, std::mem::take(&mut object.tags))?;
        Ok(object)
    }
}
