//! Turns a text into glyphs in lines.

use cosmic_text::{
    Align, Attrs, AttrsList, BufferLine, Ellipsize, Family, Hinting, LayoutGlyph, LineEnding,
    Shaping, Weight, Wrap,
};
use glam::Vec2;
use unicode_segmentation::UnicodeSegmentation;

use super::{Typeface, family_of};
use crate::{
    abi,
    error::Result,
    features::fonts::{Layout, Stop, Style, layout::Glyph, paragraph::BREAKS},
    os::heap::Room,
};

const SPACES_PER_TAB: u16 = 4;
/// The most memory that shaping takes for each byte of text.
const BYTES_PER_BYTE: usize = 1024;
/// The characters below U+10000 that Unicode shows as emoji by default.
const OLD_EMOJI: &str = "⌚⌛⏩⏪⏫⏬⏰⏳◽◾☔☕♈♉♊♋♌♍♎♏♐♑♒♓♿⚓⚡⚪⚫⚽⚾⛄⛅⛎⛔⛪⛲⛳⛵⛺⛽✅✊✋✨❌❎❓❔❕❗➕➖➗➰➿⬛⬜⭐⭕";

/// Each paragraph with its offset. A break at the end starts an empty one.
fn paragraphs(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut next = Some(0);
    std::iter::from_fn(move || {
        let start = next?;
        let rest = &text[start..];
        let length = rest.find(BREAKS).unwrap_or(rest.len());
        next = rest[length..].graphemes(true).next().map(|ending| start + length + ending.len());
        Some((start, &rest[..length]))
    })
}

/// Whether a reader expects a character in colour, although a font for text may have it in black.
fn is_emoji(character: &str) -> bool {
    let is_pictograph = character.starts_with(|first| {
        ('\u{1F000}'..='\u{1FAFF}').contains(&first) || first >= '⌚' && OLD_EMOJI.contains(first)
    });
    character.contains('\u{FE0F}') || is_pictograph && !character.contains('\u{FE0E}')
}

/// Adds where a caret can stand in and around each cluster of a line. A ligature is shared out evenly.
fn add_stops(
    glyphs: &[LayoutGlyph],
    paragraph: (usize, &str),
    line: u32,
    left: f32,
    stops: &mut Vec<(Stop, bool)>,
) {
    for cluster in glyphs.chunk_by(|a, b| a.start == b.start) {
        let LayoutGlyph { start, end, level, .. } = cluster[0];
        let least = cluster.iter().map(|glyph| glyph.x).fold(f32::MAX, f32::min) - left;
        let width: f32 = cluster.iter().map(|glyph| glyph.w).sum();
        let text = paragraph.1.get(start..end).unwrap_or_default();
        let count = text.graphemes(true).count().max(1);
        let offsets = text.grapheme_indices(true).map(|each| start + each.0).chain([end]);
        for (at, offset) in offsets.enumerate() {
            let share = at as f32 / count as f32;
            let x = least + width * if level.is_rtl() { 1.0 - share } else { share };
            stops.push((Stop { offset: (paragraph.0 + offset) as u32, line, x }, offset == end));
        }
    }
}

/// Leaves stops only between characters, since a font may draw a letter and its accent as two clusters. Spaces that
/// a wrap has swallowed get the stop before them. Two stops that are within `tolerance` become one.
fn one_for_each_character(text: &str, mut found: Vec<(Stop, bool)>, tolerance: f32) -> Vec<Stop> {
    found.sort_by_key(|(stop, is_end)| (stop.offset, *is_end));
    let mut found = found.into_iter().map(|each| each.0).peekable();
    let mut stops: Vec<Stop> = Vec::new();
    for offset in text
        .grapheme_indices(true)
        .map(|each| each.0)
        .chain([text.len()])
        .map(|offset| offset as u32)
    {
        while found.next_if(|stop| stop.offset < offset).is_some() {}
        if found.peek().is_none_or(|stop| stop.offset != offset) {
            stops.push(Stop { offset, ..stops.last().copied().unwrap_or_default() });
        }
        stops.extend(std::iter::from_fn(|| found.next_if(|stop| stop.offset == offset)));
    }
    stops
        .dedup_by(|a, b| (a.offset, a.line) == (b.offset, b.line) && (a.x - b.x).abs() < tolerance);
    stops
}

/// What the alignment of a line depends on.
struct Line {
    width: f32,
    is_right_to_left: bool,
}

impl Typeface {
    pub fn lay_out(&mut self, text: &str, style: Style) -> Result<Layout> {
        Room::for_bytes(text.len() * BYTES_PER_BYTE)?;
        let [ascent, descent, own_height] = self.metrics.map(|length| length * style.size);
        let line_height = if style.line_height > 0.0 { style.line_height } else { own_height };
        let mut layout = Layout {
            line_height,
            baseline: (line_height + ascent - descent) / 2.0,
            ..Layout::default()
        };
        // Each stop comes with whether it is at the end of its cluster.
        let mut stops = Vec::new();
        let mut lines = Vec::new();
        for paragraph in paragraphs(text) {
            self.add_paragraph(paragraph, style, &mut layout, &mut lines, &mut stops);
        }

        layout.text_width = lines.iter().map(|line| line.width).fold(0.0, f32::max);
        let width = if style.width > 0.0 { style.width } else { layout.text_width };
        layout.size = Vec2::new(width, lines.len() as f32 * line_height);
        let shift_of = |line: &Line| match style.align {
            abi::ALIGN_CENTER => (width - line.width) / 2.0,
            abi::ALIGN_RIGHT => width - line.width,
            abi::ALIGN_START | abi::ALIGN_JUSTIFY if line.is_right_to_left => width - line.width,
            _ => 0.0,
        };
        for (glyphs, line) in layout.lines.iter().zip(&lines) {
            layout.glyphs[glyphs.clone()]
                .iter_mut()
                .for_each(|glyph| glyph.position.x += shift_of(line));
        }
        layout.stops = one_for_each_character(text, stops, 0.01 * style.size);
        for stop in &mut layout.stops {
            stop.x += shift_of(&lines[stop.line as usize]);
        }
        Ok(layout)
    }

    /// Adds its lines, each with its left end at 0.
    fn add_paragraph(
        &mut self,
        paragraph: (usize, &str),
        style: Style,
        layout: &mut Layout,
        lines: &mut Vec<Line>,
        stops: &mut Vec<(Stop, bool)>,
    ) {
        let (start, text) = paragraph;
        let families = [0, self.emoji.unwrap_or(0)].map(family_of);
        let [plain, emoji] = families
            .each_ref()
            .map(|family| Attrs::new().family(Family::Name(family)).weight(Weight(self.weight())));
        let mut spans = AttrsList::new(&plain);
        if self.emoji.is_some() {
            for (at, character) in text.grapheme_indices(true).filter(|each| is_emoji(each.1)) {
                spans.add_span(at..at + character.len(), &emoji);
            }
        }
        let mut shaped = BufferLine::new(text, LineEnding::None, spans, Shaping::Advanced);
        let width = (style.width > 0.0).then_some(style.width);
        let is_justified = style.align == abi::ALIGN_JUSTIFY && width.is_some();
        shaped.set_align(Some(if is_justified { Align::Justified } else { Align::Left }));
        let is_right_to_left = shaped.shape(&mut self.system, SPACES_PER_TAB).rtl;
        let wrap = if width.is_some() { Wrap::WordOrGlyph } else { Wrap::None };
        let wrapped = shaped.layout(
            &mut self.system,
            style.size,
            width,
            wrap,
            Ellipsize::None,
            None,
            SPACES_PER_TAB,
            Hinting::Disabled,
        );

        for glyphs in
            wrapped.iter().map(|line| &line.glyphs[..]).chain(wrapped.is_empty().then_some(&[][..]))
        {
            let line = lines.len() as u32;
            let left = glyphs.iter().map(|glyph| glyph.x).reduce(f32::min).unwrap_or(0.0);
            let right = glyphs.iter().map(|glyph| glyph.x + glyph.w).fold(left, f32::max);
            let baseline = line as f32 * layout.line_height + layout.baseline;
            let first = layout.glyphs.len();
            // A tab is only room, and a font that lacks it would draw a box.
            let inked =
                glyphs.iter().filter(|glyph| text.get(glyph.start..glyph.end) != Some("\t"));
            layout.glyphs.extend(inked.map(|glyph| Glyph {
                face: self.faces.iter().position(|face| face.id == glyph.font_id).unwrap_or(0)
                    as u16,
                id: glyph.glyph_id,
                position: Vec2::new(glyph.x - left, baseline + glyph.y)
                    + Vec2::new(glyph.x_offset, -glyph.y_offset) * style.size,
            }));
            layout.lines.push(first..layout.glyphs.len());
            lines.push(Line { width: right - left, is_right_to_left });
            add_stops(glyphs, paragraph, line, left, stops);
            if glyphs.is_empty() {
                stops.push((Stop { offset: start as u32, line, x: 0.0 }, true));
            }
        }
    }
}
