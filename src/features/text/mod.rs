//! Text in the built-in bitmap font, and rectangles, both in pixels. Each glyph or rectangle is an ordinary job with
//! a built-in mesh and shader. TrueType and OpenType text is in `features/fonts`.

mod font;

use glam::{Mat4, Vec3, Vec4};

pub use self::font::CELL;
use crate::{
    abi::Rect,
    error::Result,
    frame::{IDENTITY, Job, Options, Recorder, Settings, StateMatrix, TextureUse, Value},
    handle::{Handle, Kind},
    resources::*,
    shader::Source,
    shading::BuiltIn,
};

const TAB_COLUMNS: u32 = 4;

pub const GLYPH: Handle = Handle::built_in(Kind::Mesh, 0);
pub const FONT: Handle = Handle::built_in(Kind::Texture, 1);
pub const TEXT_SHADER: Handle = Handle::built_in(Kind::Shader, 2);

pub const INCLUDES: &[(&str, &str)] = &[];

pub const BUILT_INS: [BuiltIn; 3] = [
    (GLYPH, "kakan's text", glyph),
    (FONT, "kakan's text", || {
        let shape = TextureShape::flat((font::ATLAS_SIDE, font::ATLAS_SIDE), Format::Rgba8);
        Ok(Payload::Texture { shape, pixels: Some(font::atlas().into()) })
    }),
    (TEXT_SHADER, "kakan's text", || {
        Ok(Payload::Shader(Source::built_in(include_str!("text.vert"), include_str!("text.frag"))))
    }),
];

fn glyph() -> Result<Payload> {
    let corners = [[0.0_f32, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]];
    MeshData::of(&[("a_position", AttributeFormat::Float2)], &corners, &[0, 1, 2, 2, 1, 3])
        .map(Payload::Mesh)
}

#[derive(Clone, Copy)]
pub struct TextStyle {
    /// The text's top left corner, in the viewport's pixels.
    pub position: (i32, i32),
    pub scale: u32,
    /// Lines are broken after this many characters.
    pub columns: u32,
    /// The colour of the glyphs.
    pub ink: Vec4,
    /// The colour behind the glyphs.
    pub paper: Vec4,
}

/// Each character that takes room, with its column and row.
fn lay_out(text: &str, columns: u32) -> impl Iterator<Item = (char, u32, u32)> {
    let mut column = 0;
    let mut row = 0;
    text.chars().filter_map(move |character| {
        if character == '\n' || (column >= columns && character != '\r') {
            column = 0;
            row += 1;
        }
        match character {
            '\t' => column = (column + 1).next_multiple_of(TAB_COLUMNS),
            '\n' | '\r' | '\u{FEFF}' => {}
            _ => {
                column += 1;
                return Some((character, column - 1, row));
            }
        }
        None
    })
}

/// The width and height in pixels, at a scale of 1.
pub fn measure(text: &str, columns: u32) -> (u32, u32) {
    let mut width = 0_u32;
    let mut height = 0_u32;
    for (_, column, row) in lay_out(text, columns) {
        width = width.max(column + 1);
        height = row + 1;
    }
    (width.saturating_mul(CELL.0), height.saturating_mul(CELL.1))
}

/// Calls `add`, which records `count` jobs over what the current target shows. They keep to the current
/// viewport and scissor, and the recorder's state is restored afterwards.
fn with_text_state<R>(
    recorder: &mut Recorder,
    sampler: Handle,
    count: usize,
    add: impl FnOnce(&mut Recorder) -> Result<R>,
) -> Result<R> {
    recorder.reserve_jobs(count, 3, 1)?;
    recorder.push()?;
    let result = set_state(recorder, sampler).and_then(|()| add(recorder));
    recorder.pop()?;
    result
}

/// `sampler` is the id of `u_texture`. Returns how many rows the text took.
pub fn record(
    recorder: &mut Recorder,
    sampler: Handle,
    text: &str,
    style: TextStyle,
) -> Result<u32> {
    with_text_state(recorder, sampler, text.chars().count(), |recorder| {
        add_glyphs(recorder, text, style)
    })
}

/// `picture` is a texture, and the corner and size of the part to show. Without one the font stays
/// bound, so that the job shares a draw with the text around it.
pub fn record_rect(
    recorder: &mut Recorder,
    sampler: Handle,
    Rect { x, y, width, height }: Rect,
    color: Vec4,
    picture: Option<(Value<&[u8]>, Vec4)>,
) -> Result<()> {
    let area = [x as f32, y as f32, width as f32, height as f32];
    with_text_state(recorder, sampler, 1, |recorder| {
        let Some((texture, part)) = picture else { return add_box(recorder, area, color) };
        recorder.bind(sampler, Some(texture))?;
        add_quad(recorder, area, color, Vec4::ZERO, part)
    })
}

/// Adds a rectangle of one colour, in the state of [`set_state`]: X, Y, width and height in pixels.
pub fn add_box(recorder: &mut Recorder, area: [f32; 4], color: Vec4) -> Result<()> {
    add_quad(recorder, area, Vec4::ZERO, color, Vec4::ZERO)
}

fn add_quad(
    recorder: &mut Recorder,
    [x, y, width, height]: [f32; 4],
    ink: Vec4,
    paper: Vec4,
    part: Vec4,
) -> Result<()> {
    let transform = Mat4::from_translation(Vec3::new(x, y, 0.0))
        * Mat4::from_scale(Vec3::new(width, height, 1.0));
    recorder.add_job(Job {
        visual: GLYPH,
        transform,
        value: Some(ink),
        more_values: &[paper, part].map(bytemuck::cast),
        key: 0,
        extra: 0,
    })
}

pub fn set_state(recorder: &mut Recorder, sampler: Handle) -> Result<()> {
    let defaults = Settings::DEFAULT.options;
    let raster = Raster {
        blend: Blend::Premultiplied,
        depth_test: DepthTest::Off,
        depth_write: DepthWrite::Off,
        ..defaults.raster
    };
    recorder.change(|options| {
        let Options { scissor, viewport, .. } = *options;
        *options = Options { shader: TEXT_SHADER, raster, scissor, viewport, ..defaults }
    })?;
    let sampling = Sampling::plain(Filter::Nearest);
    let font = TextureUse::sampled(FONT, sampling);
    recorder.bind(sampler, Some(Value::Texture(font)))?;
    recorder.set_matrix(StateMatrix::Matrix, &IDENTITY)
}

fn add_glyphs(recorder: &mut Recorder, text: &str, style: TextStyle) -> Result<u32> {
    let cell = Vec3::new(CELL.0 as f32, CELL.1 as f32, 1.0);
    let size = cell * style.scale as f32;
    let origin = Vec3::new(style.position.0 as f32, style.position.1 as f32, 0.0);
    let mut rows = 0;
    for (character, column, row) in lay_out(text, style.columns) {
        let (x, y) = font::corner(character);
        let in_font = Vec4::new(x as f32, y as f32, cell.x, cell.y) / font::ATLAS_SIDE as f32;
        let place = origin + size * Vec3::new(column as f32, row as f32, 0.0);
        add_quad(recorder, [place.x, place.y, size.x, size.y], style.ink, style.paper, in_font)?;
        rows = row + 1;
    }
    Ok(rows)
}
