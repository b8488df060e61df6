//! Blurs a sky's picture for rough surfaces, and draws a sky as the background.
//!
//! The blurred sky is one texture: a sharp panorama on top, and under it four small ones for a roughness of 1/4
//! to 1. The last is also the light on a matte surface. Each has its first and last texels on its very edges, so
//! that filtering needs no wrap.

use glam::{Vec3, Vec4};

use super::{ColorOutput, View, eye::ViewVolume};
use crate::{
    abi::Rect,
    error::{Result, ensure},
    fallible::try_push,
    frame::{
        Pass, Scene,
        effects::has_half_floats,
        output::Output,
        own_draws::{OwnDraw, color_pass},
        passes,
    },
    handle::Handle,
    resources::{
        Capabilities, Filter, Format, Sampling, Store, Texture, TextureId, TextureKind,
        TextureShape, whole,
    },
    shader::SamplerType,
};

/// `shade.glsl` has these sizes too.
const SIZE: (u32, u32) = (256, 160);
const SHARP: (u32, u32) = (256, 128);
const SMALL: (u32, u32) = (64, 32);
/// The panorama that the widest lobes are summed over. `blur.frag` has it too.
const TINY: (u32, u32) = (32, 16);

/// The options of the shaders.
const IS_CUBE: u8 = 1;
const HAS_LOBE: u8 = 2;
const SHOWS_PICTURE: u8 = 2;
const HAS_ONLY_BYTES: u8 = 4;

/// A picture of the sky, as `picture.glsl` reads it.
#[derive(Clone, Copy)]
pub struct Picture {
    id: TextureId,
    sampling: Sampling,
    is_cube: bool,
    encoding: f32,
}

impl Picture {
    pub fn of(texture: &Texture, device: &Capabilities) -> Result<Self> {
        let TextureShape { kind, format, .. } = texture.shape;
        ensure!(
            matches!(kind, TextureKind::Flat | TextureKind::Cube)
                && !format.is_depth()
                && !format.is_integer(),
            InvalidValue,
            "it is neither a 2D texture nor a cube of colours"
        );
        let is_cube = kind == TextureKind::Cube;
        let is_filtered = device.formats.filtered.has(texture.stored.format);
        let sampling = Sampling::plain(if is_filtered { Filter::Linear } else { Filter::Nearest });
        let sampler = if is_cube { SamplerType::Cube } else { SamplerType::Flat };
        let is_linear = texture.stored.format.is_srgb() || format.is_float();
        let sampling = sampling.fitted(sampler, &texture.stored, device)?;
        Ok(Self { id: texture.id, sampling, is_cube, encoding: (!is_linear).into() })
    }

    fn blurred(id: TextureId) -> Self {
        Self { id, sampling: Sampling::plain(Filter::Linear), is_cube: false, encoding: 2.0 }
    }
}

/// Keeps its table between frames, so that a steady one allocates nothing.
#[derive(Default)]
pub struct SkyBlurrer {
    /// The pictures that the plan blurs.
    blurred: Vec<Handle>,
}

impl SkyBlurrer {
    pub fn start_plan(&mut self) {
        self.blurred.clear();
    }

    pub fn note_executed(&self, store: &mut Store) {
        for &handle in &self.blurred {
            if let Some(texture) = store.textures.find_mut(handle) {
                // kakan is not told when these change.
                texture.has_stale_sky = texture.shape.is_target || texture.is_borrowed;
            }
        }
    }

    /// Gives the blurred sky of a texture, and adds the passes that draw it if that is out of date.
    pub fn blur(
        &mut self,
        handle: Handle,
        picture: Picture,
        scene: &mut Scene<'_>,
        output: &mut Output,
    ) -> Result<TextureId> {
        let is_deep = has_half_floats(scene.device.capabilities());
        let format = if is_deep { Format::Rgba16f } else { Format::Rgba8 };
        let shape =
            |size: (u32, u32)| TextureShape { is_target: true, ..TextureShape::flat(size, format) };
        let texture = scene.store.textures.get_mut(handle)?;
        let sky = match texture.sky {
            Some(sky) => sky,
            None => *texture.sky.insert(scene.device.create_texture(shape(SIZE))?),
        };
        if !texture.has_stale_sky || self.blurred.contains(&handle) {
            return Ok(sky);
        }
        let sharp = scene.store.scratch.take(scene.device, shape(SHARP))?;
        let tiny = scene.store.scratch.take(scene.device, shape(TINY))?;
        let steps = [
            (sharp, SHARP, &[Step::mean(picture, whole(SHARP), SHARP)][..]),
            (tiny, TINY, &[Step::mean(Picture::blurred(sharp), whole(TINY), TINY)]),
            (
                sky,
                SIZE,
                &[
                    Step::mean(Picture::blurred(sharp), whole(SHARP), (1024, 512)),
                    Step::mean(Picture::blurred(sharp), small_area(0), TINY),
                    Step::lobe(tiny, 1),
                    Step::lobe(tiny, 2),
                    Step::lobe(tiny, 3),
                ],
            ),
        ];
        for (id, size, steps) in steps {
            output.plan.passes.try_reserve(1)?;
            let pass = color_pass("kakan's sky", id, format, size, output);
            for step in steps {
                step.add(id == sky, &pass, scene, output)?;
            }
            passes::finish(pass, &mut output.plan);
        }
        try_push(&mut self.blurred, handle)?;
        Ok(sky)
    }
}

fn small_area(index: u32) -> Rect {
    Rect { x: (index * SMALL.0) as i32, y: SHARP.1 as i32, ..whole(SMALL) }
}

/// One draw of `blur.frag`.
struct Step {
    from: Picture,
    area: Rect,
    /// The size of the box whose mean is taken, as a share of the panorama.
    box_size: [f32; 2],
    lobe_alpha: Option<f32>,
}

impl Step {
    /// The box is a texel of a panorama of the size `like`.
    fn mean(from: Picture, area: Rect, like: (u32, u32)) -> Self {
        Self { from, area, box_size: [1.0 / like.0 as f32, 1.0 / like.1 as f32], lobe_alpha: None }
    }

    fn lobe(tiny: TextureId, index: u32) -> Self {
        let roughness = (index + 1) as f32 / 4.0;
        let mean = Self::mean(Picture::blurred(tiny), small_area(index), TINY);
        Self { lobe_alpha: Some(roughness * roughness), ..mean }
    }

    fn add(
        &self,
        reaches_edges: bool,
        pass: &Pass,
        scene: &mut Scene<'_>,
        output: &mut Output,
    ) -> Result<()> {
        let Self { from, area, box_size: [width, height], lobe_alpha } = *self;
        let gaps = [area.width, area.height].map(|texels| 1.0 / (texels - 1) as f32);
        let stretched = [1.0 + gaps[0], 1.0 + gaps[1], -gaps[0] / 2.0, -gaps[1] / 2.0];
        let has_only_bytes = pass.attachments.colors[0] == Some(Format::Rgba8);
        let flag = |is_set: bool, option: u8| if is_set { option } else { 0 };
        let draw = OwnDraw {
            options: flag(from.is_cube, IS_CUBE)
                | flag(lobe_alpha.is_some(), HAS_LOBE)
                | flag(has_only_bytes, HAS_ONLY_BYTES),
            uniforms: &[
                ("u_grid", if reaches_edges { stretched } else { [1.0, 1.0, 0.0, 0.0] }),
                ("u_blur", [width, height, from.encoding, lobe_alpha.unwrap_or(0.0)]),
            ],
            textures: &[("u_picture", from.id, from.sampling)],
            viewport: Some(area),
            ..OwnDraw::of(&scene.shaders.sky_blur)
        };
        draw.add(pass, scene, output)
    }
}

/// The X and Z of a panorama, whose Y is `up`.
pub fn axes(up: Vec3, turn: f32) -> [Vec4; 2] {
    let level = Vec3::X.reject_from_normalized(up).normalize_or(Vec3::Z);
    let x = level.rotate_axis(up, turn);
    [x.extend(0.0), x.cross(up).extend(0.0)]
}

pub fn add_background(
    view: &View,
    viewport: Rect,
    colors: ColorOutput,
    pass: &Pass,
    scene: &mut Scene<'_>,
    output: &mut Output,
) -> Result<()> {
    let [camera, projection] = view.matrices;
    let Some(volume) = ViewVolume::new(camera, projection, scene.store.clip_depth) else {
        return Ok(());
    };
    let ahead = if volume.is_parallel() { -view.gaze.truncate() } else { volume.ahead.as_vec3() };
    let [x, y] = volume.spread.map(|axis| axis.as_vec3().extend(0.0).into());
    let picture = view.sky_picture.map(|(picture, _)| picture);
    let texture = picture.map(|picture| ("u_picture", picture.id, picture.sampling));
    let encoding = picture.map_or(0.0, |picture| picture.encoding);
    let draw = OwnDraw {
        options: picture.map_or(0, |picture| SHOWS_PICTURE | u8::from(picture.is_cube)),
        uniforms: &[
            ("u_ray", ahead.extend(0.0).into()),
            ("u_ray_x", x),
            ("u_ray_y", y),
            ("u_background", [encoding, view.has_fog.into(), 0.0, 0.0]),
            ("u_picture_x", view.sky_axes[0].into()),
            ("u_picture_z", view.sky_axes[1].into()),
        ],
        textures: texture.as_slice(),
        viewport: Some(viewport),
        light: Some((view, colors)),
        ..OwnDraw::of(&scene.shaders.background)
    };
    draw.add(pass, scene, output)
}
