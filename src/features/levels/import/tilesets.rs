//! Tilesets, embedded or in files of their own.

use super::{Folder, Importer, folder_of};
use crate::{
    abi,
    error::{Result, ensure},
    fallible::try_push,
    features::{
        levels::{
            grid::{Grid, Orientation},
            tileset::{Art, Sheet, Tile, Tileset},
        },
        tiles::tiled::{self, Node, broken},
    },
};

fn alignment_of(name: &str) -> Option<[f32; 2]> {
    let known = [
        "topleft",
        "top",
        "topright",
        "left",
        "center",
        "right",
        "bottomleft",
        "bottom",
        "bottomright",
    ];
    known
        .iter()
        .position(|each| *each == name)
        .map(|at| [at % 3, at / 3].map(|place| place as f32 / 2.0))
}

/// Cuts a tileset's picture into a grid of tiles. As in Tiled, the picture's real size counts, not the
/// declared one, and the margin is needed only on the left and at the top.
fn cut(node: &Node<'_>, picture: Art) -> Result<Sheet> {
    let size: [u32; 2] = [node.whole("tilewidth")?, node.whole("tileheight")?];
    if size.contains(&0) {
        return Err(broken("its tiles have no size"));
    }
    let [margin, spacing] =
        ["margin", "spacing"].map(|name| node.number(name).unwrap_or(0.0) as u32);
    let step = size.map(|side| side.saturating_add(spacing));
    let [columns, rows] = [0, 1].map(|axis| {
        picture.size[axis]
            .checked_sub(margin.saturating_add(size[axis]))
            .map_or(0, |room| room / step[axis] + 1)
    });
    Ok(Sheet {
        first: Art { corner: [margin; 2], size, ..picture },
        step,
        columns,
        count: columns * rows,
    })
}

/// The part of its picture that a tile of a collection shows.
fn cropped(node: &Node<'_>, picture: Art) -> Option<Art> {
    let given = |names: [&str; 2]| names.map(|name| node.number(name).unwrap_or(0.0) as u32);
    let corner = given(["x", "y"]);
    let wanted =
        Some(given(["width", "height"])).filter(|size| *size != [0; 2]).unwrap_or(picture.size);
    let size = [0, 1].map(|axis| wanted[axis].min(picture.size[axis].saturating_sub(corner[axis])));
    (!size.contains(&0)).then_some(Art { corner, size, ..picture })
}

fn frames_of(tile: &Node<'_>) -> Result<Vec<(u32, u64)>> {
    let mut frames = Vec::new();
    let mut end = 0;
    for frame in tile.all("animation").flat_map(|animation| animation.all("frame")) {
        let duration = frame.number("duration").unwrap_or(0.0) as u32;
        end = if duration == 0 { u64::MAX } else { end + u64::from(duration) };
        try_push(&mut frames, (frame.whole("tileid")?, end))?;
        if duration == 0 {
            break;
        }
    }
    Ok(frames)
}

impl Importer<'_> {
    /// `node` is the tileset, or names its file.
    pub(super) fn add_tileset(
        &mut self,
        node: &Node<'_>,
        first_id: u32,
        folder: Folder<'_>,
    ) -> Result<()> {
        let is_valid = (1..=abi::LEVEL_TILE_BITS).contains(&first_id);
        ensure!(is_valid, MapBroken, "a tileset has the first id {first_id}");
        let tileset = match node.string("source") {
            "" => self.tileset(node, folder).map_err(|error| {
                error.about(format_args!("its tileset \"{:.200}\"", node.string("name")))
            })?,
            source => {
                let path = folder.resolve(source)?;
                let tileset = self
                    .read_file(&path)
                    .and_then(|file| {
                        tiled::parse(&file, "tileset", |node| self.tileset(node, folder_of(&path)))
                    })
                    .map_err(|error| error.about(format_args!("its tileset {path:?}")))?;
                self.tileset_files.insert(self.whole_path(&path), first_id);
                tileset
            }
        };
        try_push(&mut self.level.tilesets, Tileset { first_id, ..tileset })
    }

    /// The first id of the tileset that a template names. One that the map lacks is added after the others.
    pub(super) fn first_id_for(&mut self, node: &Node<'_>, folder: Folder<'_>) -> Result<u32> {
        if let Some(&known) =
            self.tileset_files.get(&self.whole_path(&folder.resolve(node.string("source"))?))
        {
            return Ok(known);
        }
        let first_id = self.level.tilesets.last().map_or(1, |last| {
            let listed =
                last.tiles.last_key_value().map_or(1, |(number, _)| number.saturating_add(1));
            last.first_id
                .saturating_add(listed.max(last.sheet.as_ref().map_or(0, |sheet| sheet.count)))
        });
        self.add_tileset(node, first_id, folder).map(|()| first_id)
    }

    fn tileset(&mut self, node: &Node<'_>, folder: Folder<'_>) -> Result<Tileset> {
        let mut tileset = Tileset {
            tags: self.tags(node, folder)?,
            sheet: self.picture(node, folder)?.map(|picture| cut(node, picture)).transpose()?,
            offset: node
                .child("tileoffset")
                .map_or([0.0; 2], |offset| offset.pair(["x", "y"], 0.0)),
            alignment: alignment_of(node.string("objectalignment")),
            fills_cells: node.string("tilerendersize") == "grid",
            keeps_aspect: node.string("fillmode") == "preserve-aspect-fit",
            ..Tileset::default()
        };
        let ground = self.ground_of(node)?;
        for each in node.all("tile") {
            let number: u32 = each.whole("id")?;
            let tile = self
                .tile(each, tileset.sheet.as_ref(), &ground, folder)
                .map_err(|error| error.about(format_args!("tile {number}")))?;
            tileset.tiles.insert(number, tile);
        }
        // JSON from before Tiled 1.2 lists the tiles' properties separately from the tiles.
        for each in node.all("tileproperties") {
            let properties = self.tags(each, folder)?.properties;
            tileset.tiles.entry(each.whole("id")?).or_default().tags.properties = properties;
        }
        Ok(tileset)
    }

    /// The grid that a tileset's collision shapes are drawn on. An isometric one has a single cell.
    fn ground_of(&self, node: &Node<'_>) -> Result<Grid> {
        let flat = Grid { orientation: Orientation::Orthogonal, ..self.level.grid };
        let Some(grid) =
            node.child("grid").filter(|grid| grid.string("orientation") == "isometric")
        else {
            return Ok(flat);
        };
        let grid = Grid {
            orientation: Orientation::Isometric,
            cell_size: [grid.whole("width")?, grid.whole("height")?],
            rows: 1,
            ..flat
        };
        Ok(if grid.check().is_ok() { grid } else { flat })
    }

    fn tile(
        &mut self,
        node: &Node<'_>,
        sheet: Option<&Sheet>,
        ground: &Grid,
        folder: Folder<'_>,
    ) -> Result<Tile> {
        self.count(size_of::<Tile>())?;
        let art = self.picture(node, folder)?.and_then(|picture| cropped(node, picture));
        // An isometric cell lies at the bottom of the picture.
        let height = sheet
            .map(|sheet| sheet.first)
            .or(art)
            .filter(|_| ground.orientation == Orientation::Isometric);
        let lowering = height.map_or(0.0, |art| f64::from(art.size[1]) - ground.size().y);
        let first_shape = self.shapes.len() as u32;
        for shape in node.all("objectgroup").flat_map(|group| group.all("object")) {
            let mut shape = self.collision_shape(shape, ground, folder)?;
            shape
                .points
                .iter_mut()
                .chain([&mut shape.position])
                .for_each(|point| point[1] += lowering);
            try_push(&mut self.shapes, shape)?;
        }
        Ok(Tile {
            tags: self.tags(node, folder)?,
            art,
            frames: frames_of(node)?,
            shapes: first_shape..self.shapes.len() as u32,
        })
    }
}
