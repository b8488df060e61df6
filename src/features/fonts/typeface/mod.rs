//! A font and its fallbacks, as the shaper and the rasteriser have them. No font of the system's is ever used, so
//! a text looks the same on every machine.

mod pictures;
mod raster;
mod shaping;

use std::sync::Arc;

use cosmic_text::{
    FontSystem,
    fontdb::{Database, FaceInfo, ID, Language, Source, Stretch, Style, Weight},
    skrifa::{
        self, MetadataProvider, Tag,
        instance::{LocationRef, Size},
        raw::{ReadError, TableProvider, tables::cmap::CmapSubtable},
    },
};
use swash::{CacheKey, scale::ScaleContext};

use super::Face;
use crate::{
    bytes::Bytes,
    error::{Error, Result, ensure, error},
};

/// Real fonts have their pictures in a dozen sizes at most. Each size is looked at for every glyph.
const MOST_STRIKES: usize = 256;

struct File(Bytes);

impl AsRef<[u8]> for File {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

struct LoadedFace {
    id: ID,
    face: Face,
    /// What the rasteriser knows it by.
    offset: u32,
    key: CacheKey,
}

pub struct Typeface {
    system: FontSystem,
    scaling: ScaleContext,
    faces: Vec<LoadedFace>,
    /// The index of the first face that has colours.
    emoji: Option<usize>,
    metrics: [f32; 3],
}

fn broken(cause: impl std::fmt::Display) -> Error {
    error!(FontBroken, "not a whole TrueType or OpenType font: {cause}")
}

/// The readers take a table that is cut off for one that is absent, which would only lose glyphs.
fn open(face: &Face) -> Result<skrifa::FontRef<'_>> {
    let is_web_font = face.file.starts_with(b"wOF");
    ensure!(!is_web_font, Unsupported, "it is a WOFF file; convert it to TTF or OTF");
    let font =
        skrifa::FontRef::from_index(&face.file, face.index).map_err(|cause| match cause {
            ReadError::InvalidCollectionIndex(index) => {
                error!(OutOfRange, "the file has no face {index}")
            }
            _ => broken("it does not start as one"),
        })?;
    for record in font.table_directory().table_records() {
        if u64::from(record.offset()) + u64::from(record.length()) > face.file.len() as u64 {
            return Err(broken(format!(
                "the file ends before its table {:?} does",
                record.tag().to_string()
            )));
        }
    }
    let tables = [
        ("head", font.head().err()),
        ("maxp", font.maxp().err()),
        ("cmap", font.cmap().err()),
        ("hhea", font.hhea().err()),
        ("hmtx", font.hmtx().err()),
    ];
    if let Some((name, cause)) = tables.into_iter().find_map(|(name, cause)| Some((name, cause?))) {
        return Err(broken(format!("its table {name:?} cannot be read: {cause}")));
    } else if !font.head().is_ok_and(|head| head.units_per_em() >= 16) {
        return Err(broken("its em has no size"));
    } else if !font.charmap().has_map() {
        return Err(broken("it maps no Unicode character to a glyph"));
    } else if maps_beyond_glyphs(&font) {
        return Err(broken("it maps characters to glyphs that no font can have"));
    } else if font.outline_glyphs().format().is_none() && !has_colors(&font) {
        return Err(broken("it has neither outlines nor colour pictures"));
    }
    let has_only_gradients = font.colr().is_ok_and(|colors| colors.num_base_glyph_records() == 0);
    ensure!(
        !has_only_gradients,
        Unsupported,
        "its colours are in COLR version 1; use its edition with version 0, CBDT or sbix"
    );
    Ok(font)
}

/// Whether a character has a glyph whose number needs over 16 bits, on which the shaper would panic.
fn maps_beyond_glyphs(font: &skrifa::FontRef<'_>) -> bool {
    /// Real fonts have a handful of tables, and looking at thousands would take long.
    const MOST_TABLES: usize = 64;
    let Ok(map) = font.cmap() else { return false };
    let is_beyond = |first: u32, more: u32| first.saturating_add(more) > u16::MAX.into();
    map.encoding_records().iter().take(MOST_TABLES).any(|record| {
        match record.subtable(map.offset_data()) {
            Ok(CmapSubtable::Format12(table)) => table.groups().iter().any(|group| {
                is_beyond(
                    group.start_glyph_id(),
                    group.end_char_code().saturating_sub(group.start_char_code()),
                )
            }),
            Ok(CmapSubtable::Format13(table)) => {
                table.groups().iter().any(|group| is_beyond(group.glyph_id(), 0))
            }
            _ => false,
        }
    })
}

fn has_colors(font: &skrifa::FontRef<'_>) -> bool {
    [b"CBDT", b"sbix", b"COLR"].iter().any(|tag| font.table_data(Tag::new(tag)).is_some())
}

/// The shaper knows a face by this name.
fn family_of(index: usize) -> String {
    index.to_string()
}

impl Typeface {
    pub fn new(faces: &[Face]) -> Result<Self> {
        let mut database = Database::new();
        let mut loaded = Vec::new();
        let mut emoji = None;
        for (at, face) in faces.iter().enumerate() {
            emoji = emoji.or(has_colors(&open(face)?).then_some(at));
            // With all else equal, the shaper falls back on the faces in the order in which they were added.
            let id = database.push_face_info(FaceInfo {
                id: ID::dummy(),
                source: Source::Binary(Arc::new(File(face.file.clone()))),
                index: face.index,
                families: vec![(family_of(at), Language::English_UnitedStates)],
                post_script_name: String::new(),
                style: Style::Normal,
                weight: Weight(faces[0].weight),
                stretch: Stretch::Normal,
                monospaced: false,
            });
            let font = swash::FontRef::from_index(&face.file, face.index as usize)
                .ok_or_else(|| broken("it does not start as one"))?;
            let strikes = font.color_strikes().len();
            if strikes > MOST_STRIKES {
                return Err(broken(format!("it claims to have pictures in {strikes} sizes")));
            }
            loaded.push(LoadedFace { id, face: face.clone(), offset: font.offset, key: font.key });
        }
        let own = open(&faces[0])?.metrics(Size::new(1.0), LocationRef::default());
        let line_height = own.ascent - own.descent + own.leading;
        Ok(Self {
            system: FontSystem::new_with_locale_and_db("en-US".into(), database),
            scaling: ScaleContext::new(),
            faces: loaded,
            emoji,
            metrics: [own.ascent, -own.descent, if line_height > 0.0 { line_height } else { 1.0 }],
        })
    }

    /// The ascent, the descent and the line height, for a size of 1.
    pub fn metrics(&self) -> [f32; 3] {
        self.metrics
    }

    /// Fallbacks have the weight of the font that they serve, so that a line is of one weight.
    fn weight(&self) -> u16 {
        self.faces[0].face.weight
    }
}
