//! A level's pictures, which are packed into a few textures so that its tiles share draws.

use std::path::PathBuf;

use etagere::{AtlasAllocator, size2};
use rustc_hash::FxHashMap;

use super::{Folder, Importer};
use crate::{
    error::{Result, ensure},
    fallible::{try_collect, try_push, try_with_capacity, zeroed},
    features::{
        levels::tileset::Art,
        tiles::tiled::{Node, read_base64, read_color},
    },
    resources::{
        Format, TextureShape,
        files::{ImageFile, Input, Pictures},
    },
};

/// Every device can hold a texture of this size. A larger picture is a texture of its own.
const PAGE_SIDE: u32 = 2048;
/// A repeating picture is tiled until it is at least this large, so that drawing it takes few sprites.
const LEAST_REPEATED_SIDE: u32 = 256;
/// Only this many of the latest pages are searched for room, which keeps the packing time linear.
const OPEN_PAGES: usize = 4;

type Texel = [u8; 4];

/// Pictures share pages, which therefore all have straight alpha.
fn with_straight_alpha([red, green, blue, alpha]: Texel) -> Texel {
    let divided = |color: u8| (f32::from(color) * 255.0 / f32::from(alpha.max(1))).round() as u8;
    [divided(red), divided(green), divided(blue), alpha]
}

struct Picture {
    size: [u32; 2],
    texels: Vec<Texel>,
}

/// The decoded pictures, which wait here to be packed.
pub struct Gallery {
    max_texture_size: u32,
    pictures: Vec<Picture>,
    /// The pictures read so far, by their file and their transparent colour key.
    known: FxHashMap<(PathBuf, Option<Texel>), Art>,
}

impl Gallery {
    pub fn new(max_texture_size: u32) -> Self {
        Self { max_texture_size, pictures: Vec::new(), known: FxHashMap::default() }
    }

    fn add(&mut self, picture: Picture) -> Result<Art> {
        let art = Art { picture: self.pictures.len() as u32, corner: [0; 2], size: picture.size };
        try_push(&mut self.pictures, picture).map(|()| art)
    }

    /// Gives the textures. `places` gets each picture's texture, and where it starts in that.
    pub fn pack(self, places: &mut Vec<(u32, [u32; 2])>) -> Result<Vec<Pictures>> {
        let side = PAGE_SIDE.min(self.max_texture_size);
        let mut tallest_first = try_collect((0..self.pictures.len()).map(Ok))?;
        tallest_first
            .sort_unstable_by_key(|&at| (std::cmp::Reverse(self.pictures[at].size[1]), at));
        *places = zeroed(self.pictures.len() as u64)?;
        let mut open: Vec<(usize, AtlasAllocator)> = Vec::new();
        // How much of each page is used.
        let mut sizes: Vec<[u32; 2]> = Vec::new();
        for at in tallest_first {
            let size @ [width, height] = self.pictures[at].size;
            let allocate = |(page, room): &mut (usize, AtlasAllocator)| {
                let corner = room.allocate(size2(width as i32, height as i32))?.rectangle.min;
                Some((*page, [corner.x as u32, corner.y as u32]))
            };
            let mut found = open.iter_mut().find_map(allocate);
            if found.is_none() {
                let mut page = (sizes.len(), AtlasAllocator::new(size2(side as i32, side as i32)));
                try_push(&mut sizes, [0; 2])?;
                found = allocate(&mut page);
                open.extend(found.map(|_| page));
                open.drain(..open.len().saturating_sub(OPEN_PAGES));
            }
            let (page, corner) = found.unwrap_or((sizes.len() - 1, [0; 2]));
            sizes[page] = [0, 1].map(|axis| sizes[page][axis].max(corner[axis] + size[axis]));
            places[at] = (page as u32, corner);
        }
        let blank =
            |&[width, height]: &[u32; 2]| zeroed::<u8>(4 * u64::from(width) * u64::from(height));
        let mut pages = try_collect(sizes.iter().map(blank))?;
        for (picture, &(page, [x, y])) in self.pictures.into_iter().zip(&*places) {
            let rows = pages[page as usize]
                .as_chunks_mut()
                .0
                .chunks_mut(sizes[page as usize][0] as usize)
                .skip(y as usize);
            for (to, from) in rows.zip(picture.texels.chunks(picture.size[0] as usize)) {
                to[x as usize..][..from.len()].copy_from_slice(from);
            }
        }
        try_collect(pages.into_iter().zip(sizes).map(|(pixels, size)| {
            Ok(Pictures {
                shape: TextureShape::flat(size.into(), Format::Rgba8),
                pixels: pixels.into(),
            })
        }))
    }
}

impl Importer<'_> {
    /// The picture of a tileset, a tile or an image layer, if it names one.
    pub(super) fn picture(&mut self, owner: &Node<'_>, folder: Folder<'_>) -> Result<Option<Art>> {
        let Some(image) = owner.child("image") else { return Ok(None) };
        let hidden = read_color(image.string("trans"));
        if let Some(data) = image.child("data") {
            return self
                .decode(read_base64(&data.text)?, hidden)
                .map(Some)
                .map_err(|error| error.about("its embedded picture"));
        } else if image.string("source").is_empty() {
            return Ok(None);
        }
        let key = (folder.resolve(image.string("source"))?, hidden);
        if let Some(&art) = self.gallery.known.get(&key) {
            return Ok(Some(art));
        }
        let file = self.read_file(&key.0)?;
        let art =
            self.decode(file, hidden).map_err(|error| error.about(format_args!("{:?}", key.0)))?;
        self.gallery.known.try_reserve(1)?;
        self.gallery.known.insert(key, art);
        Ok(Some(art))
    }

    fn decode(&mut self, file: Vec<u8>, hidden: Option<Texel>) -> Result<Art> {
        let mut pictures = ImageFile { input: Input::Data(file.into()), flags: 0 }.load()?;
        let (width, height) = pictures.shape.size;
        let most = self.gallery.max_texture_size;
        ensure!(
            width.max(height) <= most,
            Limit,
            "its size {width}x{height} is over this device's limit of {most}"
        );
        let count = width as usize * height as usize;
        self.count(count * size_of::<Texel>())?;
        if pictures.shape.format.with_srgb(false) != Format::Rgba8 {
            pictures = pictures.converted(Format::Rgba8)?;
        }
        let mut texels: Vec<Texel> = try_with_capacity(count)?;
        let given = pictures.pixels.as_chunks().0.iter().take(count).map(|&texel| {
            if pictures.shape.is_premultiplied { with_straight_alpha(texel) } else { texel }
        });
        texels.extend(given.map(|texel| if Some(texel) == hidden { [0; 4] } else { texel }));
        self.gallery.add(Picture { size: [width, height], texels })
    }

    /// Tiles a small picture along the axes on which it repeats, to at least [`LEAST_REPEATED_SIDE`].
    pub(super) fn enlarged(&mut self, art: Art, repeats: [bool; 2]) -> Result<Art> {
        let copies = |axis: usize| {
            if repeats[axis] { LEAST_REPEATED_SIDE.div_ceil(art.size[axis]) } else { 1 }
        };
        let size = [0, 1].map(|axis| art.size[axis] * copies(axis));
        if size == art.size {
            return Ok(art);
        }
        let count = size[0] as usize * size[1] as usize;
        self.count(count * size_of::<Texel>())?;
        let mut texels = try_with_capacity(count)?;
        let rows = self.gallery.pictures[art.picture as usize].texels.chunks(art.size[0] as usize);
        for row in rows.cycle().take(size[1] as usize) {
            texels.extend(row.iter().cycle().take(size[0] as usize));
        }
        self.gallery.add(Picture { size, texels })
    }
}
