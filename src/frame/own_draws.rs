//! The draws that the planner adds for its own ends, each of which covers a viewport.

use super::{
    Attachment, Destination, Draw, Instances, Pass, Scene, Target,
    lighting::{ColorOutput, View},
    output::Output,
    passes,
};
use crate::{
    abi::Rect,
    error::{Result, error},
    fallible::try_push,
    resources::{
        Attachments, AttributeFormat, Blend, BuiltInShader, DepthTest, DepthWrite, DrawRange,
        Format, Geometry, MeshData, PipelineState, Raster, Sampling, TextureId, Topology,
        UniformSource, intersect, whole,
    },
    shader::Variant,
};

/// The shaders of those draws, but for the premultiplying; and of the dispatches that check what a shader wrote.
pub struct OwnShaders {
    pub sky_blur: BuiltInShader,
    pub background: BuiltInShader,
    pub bloom: BuiltInShader,
    pub develop: BuiltInShader,
    pub fxaa: BuiltInShader,
    pub copy: BuiltInShader,
    pub copy_depth: BuiltInShader,
    pub copy_signed: BuiltInShader,
    pub copy_unsigned: BuiltInShader,
    pub guard: BuiltInShader,
}

pub struct OwnDraw<'a> {
    pub shader: &'static BuiltInShader,
    pub options: u8,
    pub uniforms: &'a [(&'static str, [f32; 4])],
    pub textures: &'a [(&'static str, TextureId, Sampling)],
    /// Both are all of the pass if they are `None`.
    pub viewport: Option<Rect>,
    pub scissor: Option<Rect>,
    pub blend: Blend,
    /// Whether it writes depth in place of colour.
    pub writes_depth: bool,
    /// For a shader that has the lighting model.
    pub light: Option<(&'a View, ColorOutput)>,
}

/// A pass into one texture that has no samples and no depth.
pub fn color_pass(
    label: &str,
    color: impl Into<Attachment>,
    format: Format,
    size: (u32, u32),
    output: &Output,
) -> Pass {
    let destination =
        Destination::Textures { colors: [Some(color.into()), None, None, None], depth: None };
    let attachments =
        Attachments { colors: [Some(format), None, None, None], depth: None, samples: 1 };
    passes::empty(&Target::labelled(label), destination, attachments, size, &output.plan)
}

impl OwnDraw<'_> {
    pub fn of(shader: &'static BuiltInShader) -> Self {
        Self {
            shader,
            options: 0,
            uniforms: &[],
            textures: &[],
            viewport: None,
            scissor: None,
            blend: Blend::Off,
            writes_depth: false,
            light: None,
        }
    }

    /// Adds the pass with this as its only draw.
    pub fn add_with(&self, pass: Pass, scene: &mut Scene<'_>, output: &mut Output) -> Result<()> {
        output.plan.passes.try_reserve(1)?;
        self.add(&pass, scene, output)?;
        passes::finish(pass, &mut output.plan);
        Ok(())
    }

    pub fn add(&self, pass: &Pass, scene: &mut Scene<'_>, output: &mut Output) -> Result<()> {
        let Scene { store, device, .. } = scene;
        let triangle = match &mut store.fullscreen_triangle {
            Some(triangle) => triangle,
            none => {
                let corners = [[0.0_f32, 0.0], [0.0, 2.0], [2.0, 0.0]];
                let data =
                    MeshData::of(&[("a_position", AttributeFormat::Float2)], &corners, &[0, 1, 2])?;
                none.insert(Geometry::new(*device, &data)?)
            }
        }
        .drawable();
        let viewport = self.viewport.unwrap_or(whole(pass.size));
        let scissor = intersect(self.scissor.unwrap_or(viewport), whole(pass.size));
        let Some(elements) = triangle.excerpt(DrawRange::default())? else { return Ok(()) };
        if scissor.width == 0 || scissor.height == 0 {
            return Ok(());
        }
        let variant = Variant {
            colors: pass.attachments.color_count() as u8,
            options: self.options,
            light: self.light.map_or(0, |(_, colors)| Variant::LIGHT | colors.features()),
            clip_depth: store.clip_depth,
            ..Variant::PLAIN
        };
        let program =
            store.built_in_shaders.get(self.shader).program(*device, &store.names, variant)?;
        let inputs = program.inputs.clone();
        let state = PipelineState {
            topology: Topology::Triangles,
            raster: Raster {
                blend: self.blend,
                depth_test: DepthTest::Off,
                depth_write: if self.writes_depth { DepthWrite::On } else { DepthWrite::Off },
                color_mask: if self.writes_depth { Raster::KEEP_ALL } else { 0 },
                ..Raster::DEFAULT
            },
            details: None,
            attachments: pass.attachments,
            has_depth_bias: false,
            instance_size: inputs.instance_size,
        };
        let pipeline = program.pipeline(*device, triangle.layout, state)?;

        let plan = &mut output.plan;
        let first_texture = plan.textures.len();
        for (name, ..) in &inputs.samplers {
            let given = self.textures.iter().find(|given| given.0 == name);
            let &(_, texture, sampling) =
                given.ok_or_else(|| error!(MissingTexture, "`{name}` has no texture"))?;
            try_push(&mut plan.textures, (texture, sampling))?;
        }
        let uniforms =
            plan.add_block(inputs.block_words, device.capabilities().uniform_alignment)?;
        for (slot, source) in &inputs.uniforms {
            let mut write = |floats: &[f32]| {
                slot.write(bytemuck::cast_slice(floats), &mut plan.uniforms[uniforms..])
            };
            match (*source, self.light) {
                (UniformSource::PixelSize, _) => write(&[1.0]),
                (UniformSource::Light(input), Some((view, colors))) => {
                    view.write(input, colors, &mut write)
                }
                _ => {
                    if let Some((_, value)) = self.uniforms.iter().find(|own| own.0 == slot.name) {
                        write(value);
                    }
                }
            }
        }
        let draw = Draw {
            keeps_state: false,
            commands: 0..0,
            extra: 0,
            pipeline,
            dynamics: Default::default(),
            elements,
            instances: Instances { buffer: None, first: 0 },
            instance_count: 1,
            uniforms,
            textures: first_texture..plan.textures.len(),
            viewport,
            scissor,
        };
        // The shader does not read its instance, so nothing has to fill that.
        output.start_draw(&draw, inputs.instance_size)?;
        output.plan.instance_len += inputs.instance_size as usize;
        Ok(())
    }
}
