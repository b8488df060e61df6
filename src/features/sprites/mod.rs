//! The one way in which flat pictures are drawn: a job of the unit square, which brings its own texture.
//!
//! The job's transform places the square. Its first value is the tint, and its second the part of the texture.

mod camera;
mod shapes;

use glam::{Affine2, Mat2, Vec2, Vec4, Vec4Swizzles};

pub use self::{
    camera::Camera,
    shapes::{Pen, Points},
};
use crate::{
    error::Result,
    frame::{Recorder, Rectangle, TexturedJob, TexturedShaders},
    handle::{Handle, Kind},
    resources::{AttributeFormat, Filter, Format, MeshData, Payload, TextureShape},
    shader::Source,
    shading::BuiltIn,
};

const SQUARE: Handle = Handle::built_in(Kind::Mesh, 10);
const TRIANGLE: Handle = Handle::built_in(Kind::Mesh, 11);
const WHITE: Handle = Handle::built_in(Kind::Texture, 12);
pub const SHADERS: TexturedShaders = TexturedShaders {
    one_slot: Handle::built_in(Kind::Shader, 13),
    many_slots: Handle::built_in(Kind::Shader, 14),
};

pub const INCLUDES: &[(&str, &str)] = &[("kakan/sprites.glsl", include_str!("sprites.glsl"))];

macro_rules! shader {
    ($vertex:literal, $fragment:literal) => {
        Ok(Payload::Shader(Source::built_in(
            concat!(include_str!("common.vert"), include_str!($vertex)),
            concat!(
                include_str!("sprites.glsl"),
                include_str!("common.frag"),
                include_str!($fragment)
            ),
        )))
    };
}

pub const BUILT_INS: [BuiltIn; 5] = [
    (SQUARE, "kakan's sprite", || mesh(&[0, 1, 2, 2, 1, 3])),
    (TRIANGLE, "kakan's triangle", || mesh(&[0, 1, 2])),
    (WHITE, "kakan's white", || {
        let shape =
            TextureShape { is_premultiplied: true, ..TextureShape::flat((1, 1), Format::Rgba8) };
        Ok(Payload::Texture { shape, pixels: Some(vec![255; 4].into()) })
    }),
    (SHADERS.one_slot, "kakan's sprites", || shader!("one.vert", "one.frag")),
    (SHADERS.many_slots, "kakan's sprites of many textures", || shader!("many.vert", "many.frag")),
];

fn mesh(indices: &[u32]) -> Result<Payload> {
    let corners =
        [[0.0_f32, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]].map(|[x, y]| [x, y, 0.0, x, y]);
    let attributes =
        [("a_position", AttributeFormat::Float3), ("a_texcoord", AttributeFormat::Float2)];
    MeshData::of(&attributes, &corners, indices).map(Payload::Mesh)
}

/// A part of a texture, as it is to be drawn.
#[derive(Clone, Copy)]
pub struct Picture {
    /// Null is white.
    pub texture: Handle,
    /// The left, top, width and height in texels. All zero is the whole texture.
    pub part: Vec4,
    pub filter: Filter,
    pub tint: Vec4,
}

impl Picture {
    /// The job that shows the picture where `place` puts the unit square.
    #[inline(always)]
    pub fn job(self, place: Affine2) -> TexturedJob {
        let [across, down, start] = place.to_cols_array_2d();
        TexturedJob {
            mesh: SQUARE,
            texture: self.texture.non_null().unwrap_or(WHITE),
            filter: self.filter,
            transform: [
                Vec4::new(across[0], across[1], 0.0, down[0]),
                Vec4::new(down[1], 0.0, 0.0, 0.0),
                Vec4::new(1.0, start[0], start[1], 0.0),
            ],
            values: [self.tint, self.part],
            is_marked: false,
            key: 0,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Sprite {
    pub picture: Picture,
    pub place: Rectangle,
    pub key: u32,
}

impl Sprite {
    /// Records the sprite. Like any recording call, it does no floating-point arithmetic outside a guard.
    #[inline(always)]
    pub fn record(&self, recorder: &mut Recorder) -> Result<()> {
        let job = TexturedJob { key: self.key, ..self.picture.job(Affine2::IDENTITY) };
        recorder.add_rectangle(&SHADERS, job, self.place)
    }

    /// Stretches only the middle of the part. `borders` are the left, top, right and bottom one
    /// in texels, and each texel of them is drawn `scale` large. Borders that do not fit shrink.
    pub fn record_sliced(&self, recorder: &mut Recorder, borders: Vec4, scale: f32) -> Result<()> {
        let part = self.picture.part;
        if part.zw() == Vec2::ZERO {
            return self.record(recorder);
        }
        let texels = [Vec2::ZERO, borders.xy(), part.zw() - borders.zw(), part.zw()];
        let share =
            (Vec2::splat(scale) / self.place.size.abs()).min((borders.xy() + borders.zw()).recip());
        let share = Vec2::select(share.is_finite_mask(), share, Vec2::ZERO);
        let cuts = [Vec2::ZERO, borders.xy() * share, 1.0 - borders.zw() * share, Vec2::ONE];
        let [across, down, start] = self.place.columns();
        let whole = Affine2::from_cols(across, down, start);
        recorder.reserve_jobs(9, 3, 9)?;
        for (column, row) in (0..9).map(|at| (at % 3, at / 3)) {
            let span = |lines: &[Vec2; 4]| {
                let start = Vec2::new(lines[column].x, lines[row].y);
                (start, Vec2::new(lines[column + 1].x, lines[row + 1].y) - start)
            };
            let (first_texel, texel_count) = span(&texels);
            let (start, size) = span(&cuts);
            if size.min_element() > 0.0 {
                // Where the borders meet, the line between them is stretched.
                let texel_count = texel_count.max(Vec2::splat(1e-3));
                let part = Vec4::from((part.xy() + first_texel, texel_count));
                let place =
                    whole * Affine2::from_mat2_translation(Mat2::from_diagonal(size), start);
                let job = Picture { part, ..self.picture }.job(place);
                recorder.add_textured(&SHADERS, TexturedJob { key: self.key, ..job }, 0)?;
            }
        }
        Ok(())
    }
}
