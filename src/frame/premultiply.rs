//! Draws the premultiplied copies of textures that a plan samples as colours.
//!
//! A filter that mixes a visible texel with a hidden one takes half of the hidden one's colour, which paint
//! programs leave black. Only the use tells a colour from data, whose values must stay, so the texture
//! itself is left alone. In the copy, and in the mips generated from it, each texel counts by its alpha.

use glam::Mat4;

use super::{
    Attachment, Destination, Frame, Material, Pass, Recording, Scene, Settings, Source, State,
    Target, TextureUse, Value, bind::Request, bound::Bound, output::Output, passes,
};
use crate::{
    abi::Rect,
    error::Result,
    fallible::try_push,
    handle::Handle,
    resources::{
        Attachments, AttributeFormat, BuiltInShader, DrawRange, Filter, Geometry, Level, MeshData,
        MipFilter, Sampling,
    },
    shader,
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
    /// Holds only the state that samples the texture.
    recording: Recording,
    state: State,
    /// The textures whose copies the last plan draws, and how many draws that takes.
    pub drawn: Vec<Handle>,
    pub draws: u32,
}

impl Premultiplier {
    /// Puts the passes before all others of the plan.
    pub fn add_passes(&mut self, frame: &Frame, scene: &mut Scene<'_>, output: &mut Output) {
        self.drawn.clear();
        scene.store.to_premultiply.sort_unstable();
        scene.store.to_premultiply.dedup();
        let earlier = output.plan.passes.len();
        while let Some(texture) = scene.store.to_premultiply.pop() {
            if let Err(cause) = self.add_texture(texture, frame, scene, output) {
                output.drop_jobs(0, Some(cause.about(scene.store.labelled(texture))));
            }
        }
        self.draws = (output.plan.passes.len() - earlier) as u32;
        output.plan.passes.rotate_left(earlier);
    }

    fn add_texture(
        &mut self,
        texture: Handle,
        frame: &Frame,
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
        let used = TextureUse { texture, sampling, previous_frame: false };
        self.recording.reset();
        let bindings = [(scene.store.names.texture(), Value::Texture(used))];
        self.state =
            self.recording.add_state(Settings::DEFAULT.options, [0; 2], bindings.into_iter())?;
        let target = Target::labelled("kakan's premultiplying");
        let colors = [Some(shape.format), None, None, None];
        let attachments = Attachments { colors, depth: None, samples: 1 };
        let mips = if regenerates { 1 } else { shape.mips };
        for mip in 0..mips {
            let color = Attachment { texture: id, level: Level { mip, layer: 0 } };
            let destination =
                Destination::Textures { colors: [Some(color), None, None, None], depth: None };
            let size = shape.layout().mip_size(mip);
            let mut pass = passes::empty(&target, destination, attachments, size, &output.plan);
            pass.halved[0] = regenerates.then_some(id);
            self.add_draw(&pass, (mip == 0).then_some(stale_area), frame, scene, output)?;
            pass.draws.end = output.plan.draws.len();
            pass.textures.end = output.plan.textures.len();
            try_push(&mut output.plan.passes, pass)?;
        }
        try_push(&mut self.drawn, texture)
    }

    fn add_draw(
        &self,
        pass: &Pass,
        scissor: Option<Rect>,
        frame: &Frame,
        scene: &mut Scene<'_>,
        output: &mut Output,
    ) -> Result<()> {
        let triangle = match scene.store.fullscreen_triangle.take() {
            Some(triangle) => triangle,
            None => {
                let corners = [[0.0_f32, 0.0], [0.0, 2.0], [2.0, 0.0]];
                let data =
                    MeshData::of(&[("a_position", AttributeFormat::Float2)], &corners, &[0, 1, 2])?;
                Geometry::new(scene.device, &data)?
            }
        };
        let mut settings = self.recording.settings(self.state).clone();
        settings.options.scissor = scissor;
        let request = Request {
            recording: &self.recording,
            state: self.state,
            settings: &settings,
            lifting: None,
            pass,
            target: &Target::labelled(""),
            frame,
            geometry: Source::Given(&triangle),
            excerpt: DrawRange::default(),
            value_count: None,
            material: Material::of(&SHADER),
            matrix: Mat4::IDENTITY,
            joints: &[],
            is_inside_out: false,
            raster: None,
        };
        let bound = request.bind(scene.store, scene.device, &mut output.plan);
        scene.store.fullscreen_triangle = Some(triangle);
        if let Some(Bound { mut draw, instance_size: size, .. }) = bound? {
            // The shader does not read its instance, so nothing has to fill that.
            draw.instance_count = 1;
            output.start_draw(&draw, size)?;
            output.plan.instance_len += size as usize;
        }
        Ok(())
    }
}
