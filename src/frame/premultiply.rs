//! Draws the premultiplied copies of textures that a plan samples as colours.
//!
//! A filter that mixes a visible texel with a hidden one takes half of the hidden one's colour, which paint
//! programs leave black. Only the use tells a colour from data, whose values must stay, so the texture
//! itself is left alone. In the copy, and in the mips generated from it, each texel counts by its alpha.

use super::{
    Attachment, Scene,
    output::Output,
    own_draws::{OwnDraw, color_pass},
};
use crate::{
    error::Result,
    fallible::try_push,
    handle::Handle,
    resources::{BuiltInShader, Filter, Level, MipFilter, Sampling},
    shader::{self, SamplerType},
};

static SHADER: BuiltInShader = BuiltInShader {
    name: "premultiplying",
    source: shader::Source::built_in(
        "attribute vec2 a_position; varying vec2 v_place;
        void main() {
            gl_Position = vec4(a_position.x * 2.0 - 1.0, 1.0 - a_position.y * 2.0, 0.0, 1.0);
            v_place = a_position;
        }",
        "uniform sampler2D u_texture; varying vec2 v_place;
        void main() {
            vec4 texel = texture2D(u_texture, v_place);
            gl_FragColor = vec4(texel.rgb * texel.a, texel.a);
        }",
    ),
};

/// Keeps its tables between frames, so that a steady one allocates nothing.
#[derive(Default)]
pub struct Premultiplier {
    /// The textures whose copies the last plan draws, and how many draws that takes.
    pub drawn: Vec<Handle>,
    pub draws: u32,
}

impl Premultiplier {
    /// Puts the passes before all others of the plan.
    pub fn add_passes(&mut self, scene: &mut Scene<'_>, output: &mut Output) {
        self.drawn.clear();
        scene.store.to_premultiply.sort_unstable();
        scene.store.to_premultiply.dedup();
        let earlier = output.plan.passes.len();
        while let Some(texture) = scene.store.to_premultiply.pop() {
            if let Err(cause) = self.add_texture(texture, scene, output) {
                output.drop_jobs(0, Some(cause.about(scene.store.labelled(texture))));
            }
        }
        self.draws = (output.plan.passes.len() - earlier) as u32;
        output.plan.passes.rotate_left(earlier);
    }

    fn add_texture(
        &mut self,
        texture: Handle,
        scene: &mut Scene<'_>,
        output: &mut Output,
    ) -> Result<()> {
        let original = scene.store.textures.get(texture)?;
        let stale_area = original.stale_area;
        let Some(copy) = &original.premultiplied else { return Ok(()) };
        let id = copy.id;
        let shape = copy.stored;
        let regenerates = copy.regenerates();
        // Drawing a mip of the copy then takes the same mip of the texture.
        let sampling =
            Sampling { mip_filter: MipFilter::Nearest, ..Sampling::plain(Filter::Nearest) };
        let sampling =
            sampling.fitted(SamplerType::Flat, &original.stored, scene.device.capabilities())?;
        let textures = [("u_texture", original.id, sampling)];
        let mips = if regenerates { 1 } else { shape.mips };
        for mip in 0..mips {
            let color = Attachment { texture: id, level: Level { mip, layer: 0 } };
            let size = shape.layout().mip_size(mip);
            let mut pass = color_pass("kakan's premultiplying", color, shape.format, size, output);
            pass.halved[0] = regenerates.then_some(id);
            let scissor = (mip == 0).then_some(stale_area);
            OwnDraw { textures: &textures, scissor, ..OwnDraw::of(&SHADER) }
                .add_with(pass, scene, output)?;
        }
        try_push(&mut self.drawn, texture)
    }
}
