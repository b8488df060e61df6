//! The layers of a map, each with what its groups add to it.

use std::path::Path;

use glam::IVec2;

use super::{Folder, Importer};
use crate::{
    abi,
    error::{Result, ensure, error},
    fallible::try_push,
    features::{
        levels::{
            Content,
            buckets::{CHUNK, Cells},
            grid::FARTHEST_CELL,
            level::Layer,
        },
        tiles::tiled::{Appearance, Blocks, MAX_GROUP_DEPTH, Node, broken, read_color},
    },
    resources::Blend,
};

const MAX_SIDE: u64 = 1 << 16;
const MAX_CELLS: u64 = 1 << 26;

pub fn check_size(width: u64, height: u64) -> Result<()> {
    ensure!(
        width.max(height) <= MAX_SIDE && width * height <= MAX_CELLS,
        Limit,
        "the size {width}x{height} is over the limit of {MAX_SIDE} a side and {MAX_CELLS} cells"
    );
    Ok(())
}

impl Importer<'_> {
    /// `node` is the map, or the group with the index `parent`.
    pub(super) fn add_layers(
        &mut self,
        node: &Node<'_>,
        parent: Option<u32>,
        depth: usize,
    ) -> Result<()> {
        if depth > MAX_GROUP_DEPTH {
            return Err(broken("its groups are nested too deep"));
        }
        for child in &node.children {
            let index = self.level.layers.len();
            if matches!(child.tag, "layer" | "objectgroup" | "imagelayer" | "group") {
                let layer = self.layer(child, parent).map_err(|error| {
                    error.about(format_args!("layer \"{:.200}\"", child.string("name")))
                })?;
                try_push(&mut self.level.layers, layer)?;
            }
            if child.tag == "group" {
                self.add_layers(child, Some(index as u32), depth + 1)?;
                let inner_count = (self.level.layers.len() - index - 1) as u32;
                self.level.layers[index].content = Content::Group { inner_count };
            }
        }
        Ok(())
    }

    fn layer(&mut self, node: &Node<'_>, parent: Option<u32>) -> Result<Layer> {
        self.count(size_of::<Layer>())?;
        let here = Folder(Path::new(""));
        let mut appearance = Appearance::of(node);
        // Before Tiled 0.15, an image layer has a position and no offset.
        if node.tag == "imagelayer" && appearance.offset == [0.0; 2] {
            appearance.offset = node.pair(["x", "y"], 0.0);
        }
        let mut parallax = node.pair(["parallaxx", "parallaxy"], 1.0);
        let mut is_tinted =
            read_color(node.string("tintcolor")).is_some_and(|color| color != [u8::MAX; 4]);
        if let Some(group) = parent.map(|parent| &self.level.layers[parent as usize]) {
            appearance = appearance.inside(Appearance { offset: group.offset, tint: group.tint });
            parallax = [0, 1].map(|axis| parallax[axis] * group.parallax[axis]);
            is_tinted |= group.is_tinted;
        }
        let content = match node.tag {
            "layer" => Content::Tiles { cells: self.cells(node)?, reach: Default::default() },
            "objectgroup" => {
                let first = self.level.objects.len() as u32;
                for object in node.all("object") {
                    self.add_object(object, self.level.layers.len() as u32, here)?;
                }
                let objects = first..self.level.objects.len() as u32;
                Content::Objects {
                    objects,
                    keeps_order: node.string("draworder") == "index",
                    index: Default::default(),
                }
            }
            "imagelayer" => {
                let repeats = ["repeatx", "repeaty"].map(|name| node.flag(name, false));
                let art =
                    self.picture(node, here)?.map(|art| self.enlarged(art, repeats)).transpose()?;
                Content::Image { art, repeats }
            }
            _ => Content::Group { inner_count: 0 },
        };
        Ok(Layer {
            tags: self.tags(node, here)?,
            parent,
            is_visible: node.flag("visible", true),
            offset: appearance.offset,
            parallax,
            tint: appearance.tint,
            is_tinted,
            blend: self.blend(node),
            content,
        })
    }

    fn blend(&mut self, node: &Node<'_>) -> Option<Blend> {
        match node.string("mode") {
            "" | "normal" => None,
            "add" => Some(Blend::Add),
            "multiply" => Some(Blend::Multiply),
            other => {
                let name = node.string("name");
                self.warn(error!(
                    Unsupported,
                    "layer \"{name:.200}\" is drawn without its blend mode \"{other:.40}\""
                ));
                None
            }
        }
    }

    fn cells(&mut self, node: &Node<'_>) -> Result<Cells> {
        const BYTES_PER_CHUNK: usize = (CHUNK * CHUNK) as usize * size_of::<u32>();
        let mut cells = Cells::default();
        let shift = IVec2::from(node.pair(["x", "y"], 0.0).map(|along| along as i32));
        for block in Blocks::of(node, self.level.is_infinite, check_size)?.decoded() {
            let (area, mut tiles) = block?;
            let first = shift.saturating_add(IVec2::new(area.x, area.y));
            let is_near = first
                .to_array()
                .iter()
                .all(|along| along.unsigned_abs() < FARTHEST_CELL as u32 - MAX_SIDE as u32);
            ensure!(
                is_near,
                Limit,
                "its tiles at {}, {} are too far from the origin",
                first.x,
                first.y
            );
            // An empty cell may still have flip bits, which are cleared so that it is 0.
            tiles
                .iter_mut()
                .filter(|tile| **tile & abi::LEVEL_TILE_BITS == 0)
                .for_each(|tile| *tile = 0);
            let before = cells.chunk_count();
            for (row, tiles) in (0..).zip(tiles.chunks(area.width.max(1) as usize)) {
                cells.set_row(first + IVec2::Y * row, tiles)?;
            }
            self.count(
                size_of_val(&tiles[..])
                    .max(cells.chunk_count().saturating_sub(before) * BYTES_PER_CHUNK),
            )?;
        }
        Ok(cells)
    }
}
