//! Fonts, and text in them.

use glam::{Vec2, Vec4};

use super::resources::{about_new, creating, destroy};
use crate::{
    abi::*,
    context::{recorders, registry},
    error::Result,
    fallible::try_to_vec,
    features::fonts::{self, Face, Fonts, Layout, Stop, Style},
    ffi::{
        args::{self, Out},
        guard::{float_guarded, on_context},
    },
    handle::{Handle, Kind},
    os::file::{self, MAX_BYTES},
};

const DEFAULT_SIZE: f32 = 16.0;
const REGULAR_WEIGHT: u32 = 400;

unsafe fn read_face(desc: &FontDesc) -> Result<Face> {
    args::padding(desc.padding as u64)?;
    args::check_limit(desc.weight, 1000_u32, "weight")?;
    args::path_or_data(desc.path, desc.data)?;
    let file = match args::optional_path(desc.path, "path")? {
        Some(path) => file::read(&path, MAX_BYTES)?,
        None => {
            args::check_limit(desc.data_size as u64, MAX_BYTES, "data_size")?;
            try_to_vec(args::bytes(desc.data, desc.data_size, "data")?)?
        }
    };
    Ok(Face {
        file: file.into(),
        index: desc.face,
        weight: args::or(desc.weight, REGULAR_WEIGHT) as u16,
    })
}

/// Loads a font, for text of any size.
///
/// Thread: any; the file is read on it. Ownership: the host destroys it, or its context does. Errors: FILE,
/// FONT_BROKEN, OUT_OF_RANGE, UNSUPPORTED, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_font_load(
    context: Context,
    desc: *const FontDesc,
    font: *mut Font,
) -> Status {
    creating(context, desc, font, "font", |context, desc| {
        let label = args::label_or_path(desc.debug_label, desc.path);
        let load = || {
            let fallbacks = args::items(
                desc.fallbacks,
                desc.fallback_count,
                size_of::<Font>() as u32,
                "fallbacks",
            )?;
            let fallbacks = fallbacks.map(|font| Ok(Handle(font?.id)));
            context.features.of::<Fonts>().load(&label, read_face(desc)?, fallbacks)
        };
        Ok(Font { id: load().map_err(about_new(Kind::Font, &label))?.0 })
    })
}

/// Describes a font.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_font_get_info(font: Font, info: *mut FontInfo) -> Status {
    on_context(font.id, &[Kind::Font], |context| {
        let out = Out::record(info, "info")?;
        out.write(
            context.features.of::<Fonts>().with_font(Handle(font.id), |font| Ok(font.info()))?,
        );
        Ok(())
    })
}

unsafe fn read_paragraph<'a>(given: &Paragraph) -> Result<(fonts::Paragraph, &'a str)> {
    args::padding(u64::from(given.padding) | given.more_padding as u64)?;
    let Paragraph { position, origin, outline_width, width, line_height, align, .. } = *given;
    let paragraph = fonts::Paragraph {
        position,
        origin,
        outline_color: args::vector(given.outline_color).unwrap_or(Vec4::W).into(),
        outline_width,
        style: Style { size: args::or(given.size, DEFAULT_SIZE), width, line_height, align },
    };
    let text = args::text(given.text, "text")?;
    paragraph.check(text).map(|()| (paragraph, text))
}

/// Adds a job that draws a text, as sprites are drawn. Its glyphs are made at the size that the state's camera and
/// matrix give them on the screen. The text is copied.
///
/// Thread: the recording one. Errors: NO_TARGET, INVALID_TEXT, LIMIT; the font is checked at submit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_job_paragraph(
    recorder: Recorder,
    paragraph: *const Paragraph,
) -> Status {
    float_guarded(recorder.id, || {
        let given = args::desc(paragraph, "paragraph")?;
        let font = Handle(given.font.id).expect(&[Kind::Font])?;
        let (paragraph, text) = read_paragraph(&given)?;
        let color = args::vector(given.color).unwrap_or(Vec4::ONE);
        recorders::with(Handle(recorder.id), |recorder| {
            paragraph.record(recorder, font, text, color, given.sort_key.to_bits())
        })
    })
}

/// Gives `work` the paragraph's layout, and the top left corner of its box.
unsafe fn with_layout(
    paragraph: *const Paragraph,
    work: impl FnOnce(&Layout, Vec2) -> Result<()>,
) -> Status {
    float_guarded(0, || {
        let given = args::desc(paragraph, "paragraph")?;
        let font = Handle(given.font.id);
        let context = registry::find(font, &[Kind::Font])?;
        let (paragraph, text) = read_paragraph(&given)?;
        let layout = context
            .features
            .of::<Fonts>()
            .with_font(font, |font| font.lay_out(text, paragraph.style))?;
        work(&layout, paragraph.corner(layout.size))
    })
}

/// Gives the room that `kakan_job_paragraph` would take. Drawing the text then does not shape it again.
///
/// Thread: any. Errors: INVALID_TEXT, FONT_BROKEN, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_paragraph_measure(
    paragraph: *const Paragraph,
    info: *mut ParagraphInfo,
) -> Status {
    with_layout(paragraph, |layout, corner| {
        Out::record(info, "info")?.write(ParagraphInfo {
            struct_size: 0,
            line_count: layout.lines.len() as u32,
            bounds: bytemuck::cast([corner, layout.size]),
            text_width: layout.text_width,
            baseline: corner.y + layout.baseline,
            missing_glyphs: layout.glyphs.iter().filter(|glyph| glyph.id == 0).count() as u32,
        });
        Ok(())
    })
}

fn caret_record(layout: &Layout, corner: Vec2, stop: Stop) -> Caret {
    let [previous, next] = layout.neighbors(stop);
    let position = (corner + Vec2::new(stop.x, stop.line as f32 * layout.line_height)).into();
    Caret {
        struct_size: 0,
        offset: stop.offset,
        previous,
        next,
        line: stop.line,
        position,
        height: layout.line_height,
    }
}

/// Gives the caret that has `offset` bytes of the text before it. Inside a character, or past the end, that is the
/// last one before.
///
/// Thread: any. Errors: as for `kakan_paragraph_measure`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_paragraph_get_caret(
    paragraph: *const Paragraph,
    offset: u32,
    caret: *mut Caret,
) -> Status {
    with_layout(paragraph, |layout, corner| {
        Out::record(caret, "caret")?.write(caret_record(layout, corner, layout.stop_at(offset)));
        Ok(())
    })
}

/// Gives the caret that is nearest to a point, as for a click.
///
/// Thread: any. Errors: as for `kakan_paragraph_measure`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_paragraph_find_caret(
    paragraph: *const Paragraph,
    x: f32,
    y: f32,
    caret: *mut Caret,
) -> Status {
    with_layout(paragraph, |layout, corner| {
        let stop = layout.nearest_stop(Vec2::new(x, y) - corner);
        Out::record(caret, "caret")?.write(caret_record(layout, corner, stop));
        Ok(())
    })
}

/// Destroys a font. Frames that are submitted already still have it.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_font_destroy(font: Font) -> Status {
    destroy(font.id, Kind::Font)
}
