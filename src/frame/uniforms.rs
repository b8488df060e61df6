//! Fills a draw's block of uniforms.

use glam::Mat3;

use super::{
    Plan, Value,
    bind::{Request, scaled},
    camera,
    lighting::eye,
    samplers::Sampled,
};
use crate::{
    abi::{self, Rect},
    error::{Result, error},
    handle::Handle,
    resources::{Inputs, LightInput, UniformSource},
    shader::UniformType,
};

/// Whether the program can do without the state's value for this name. It then ignores one of another type, which
/// the host means for a shader of its own.
fn is_optional(program: &Inputs, id: Handle) -> bool {
    program
        .uniforms
        .iter()
        .any(|each| matches!(each.1, UniformSource::IsGiven(given) if given == id))
}

impl Request<'_> {
    /// Writes the members of the host's uniform blocks that the state gives whole, but for those that it also
    /// sets by name.
    #[inline(never)]
    pub fn write_blocks(&self, program: &Inputs, to: &mut [u32]) -> Result<()> {
        let value_of = |id| self.recording.binding(self.state, id);
        for block in &program.blocks {
            let mismatch = |given: &dyn std::fmt::Display| {
                let name = &block.layout.name;
                error!(
                    UniformType,
                    "the block `{name}` takes an array of vec4, but is given a {given}"
                )
            };
            let given = match value_of(block.id) {
                Some(Value::Uniform(UniformType::Vec4, words)) => words,
                Some(Value::Uniform(kind, _)) => return Err(mismatch(&kind)),
                Some(Value::Texture(_)) => return Err(mismatch(&"texture")),
                None => continue,
            };
            for &(member, uniform) in &block.read {
                if let (slot, UniformSource::State(id)) = &program.uniforms[uniform]
                    && value_of(*id).is_none()
                {
                    block.layout.members[member].copy(given, slot, to);
                }
            }
        }
        Ok(())
    }

    /// Returns where the block starts. A uniform that nothing sets has its initialiser or is zero, as in GL.
    pub fn add_uniforms(
        &self,
        program: &Inputs,
        viewport: Rect,
        sampled: Sampled,
        alignment: usize,
        plan: &mut Plan,
    ) -> Result<usize> {
        let Self { recording, settings, .. } = *self;
        let start = plan.add_block(program.block_words, alignment)?;
        // A shader counts in pixels of the full size. But one that reads a scaled texture by
        // `gl_FragCoord` counts in that texture's, so that it finds its own pixel there.
        let scale = self.target.scale;
        let follows_texture = sampled.is_scaled
            && self.target.has(abi::TARGET_SCALED)
            && program.uniforms.iter().any(|each| matches!(each.1, UniformSource::PixelSize));
        let counted_scale = if follows_texture { self.frame.texture_scale } else { 1.0 };
        let viewport = scaled(viewport, counted_scale);
        let is_reversed = camera::has_reversed_depth(self.target, settings);
        let lighting = self.lighting;
        let camera = || lighting.camera(recording, settings);
        let block = &mut plan.uniforms[start..];
        for (uniform, value) in &program.initialisers {
            program.uniforms[*uniform].0.write(value, block);
        }
        if !program.blocks.is_empty() {
            self.write_blocks(program, block)?;
        }
        for (slot, uniform_source) in &program.uniforms {
            let mut write = |floats: &[f32]| slot.write(bytemuck::cast_slice(floats), block);
            match *uniform_source {
                UniformSource::Clip => {
                    let [view, projection] = camera();
                    write((projection * view * self.matrix).as_ref())
                }
                UniformSource::Matrix => write(self.matrix.as_ref()),
                UniformSource::Joints => write(self.joints.as_flattened()),
                UniformSource::View => write(camera()[0].as_ref()),
                UniformSource::Projection => write(camera()[1].as_ref()),
                UniformSource::NormalMatrix => {
                    // Cofactors, unlike an inverse, are there for a flattened thing too.
                    let Mat3 { x_axis: x, y_axis: y, z_axis: z } = Mat3::from_mat4(self.matrix);
                    let turning = Mat3::from_cols(y.cross(z), z.cross(x), x.cross(y));
                    let sign = if x.dot(turning.x_axis) < 0.0 { -1.0 } else { 1.0 };
                    write((turning * (sign / turning.y_axis.length())).as_ref())
                }
                UniformSource::Light(_) if lighting.casting.is_some() => {}
                UniformSource::Light(input) => match (lighting.view_of(self.state), input) {
                    (Some(view), _) => view.write(input, lighting.colors, &mut write),
                    (None, LightInput::Origin) => {
                        let [view, projection] = camera();
                        write(eye::origin(view, projection).extend(1.0).as_ref())
                    }
                    (None, LightInput::Gaze) => {
                        write(eye::gaze(recording.clip_from_world(settings), is_reversed).as_ref())
                    }
                    (None, _) => write(&lighting.colors.uniform(false)),
                },
                UniformSource::Winding => {
                    let [view, projection] = camera();
                    let mirrors = camera::mirrors(view, projection, is_reversed);
                    write(&[if mirrors != self.is_inside_out { -1.0 } else { 1.0 }])
                }
                UniformSource::Scale => write(&[scale]),
                UniformSource::PixelSize => write(&[counted_scale / scale]),
                UniformSource::IsPremultiplied => write(&[sampled.is_premultiplied.into()]),
                UniformSource::Picture(at) => write(&sampled.pictures[at].uniform()),
                UniformSource::Blend => write(&[f32::from(settings.options.raster.blend as u8)]),
                UniformSource::IsLinear(sampler) => {
                    write(&[(sampled.linear >> sampler & 1) as f32])
                }
                UniformSource::IsGiven(id) => {
                    // An array counts only if it is whole. A shorter one is meant for a shader of the host's.
                    let is_it = |each: &&(_, UniformSource)| matches!(each.1, UniformSource::State(other) if other == id);
                    let count = program.uniforms.iter().find(is_it).map_or(1, |each| each.0.count);
                    let is_vector = matches!(
                        recording.binding(self.state, id),
                        Some(Value::Uniform(UniformType::Vec4, words)) if words.len() >= 4 * count
                    );
                    write(&[(is_vector || self.texture_of_state(id).is_some()).into()])
                }
                UniformSource::Viewport => {
                    let Rect { x, y, width, height } = viewport;
                    write(&[x as f32, y as f32, width as f32, height as f32]);
                }
                UniformSource::State(id) => {
                    let of_material = || {
                        let (_, value) =
                            self.material.uniforms.iter().find(|own| own.0 == slot.name)?;
                        Some(Value::Uniform(UniformType::Vec4, bytemuck::cast_slice(value)))
                    };
                    let mismatch = |given: &dyn std::fmt::Display| {
                        error!(
                            UniformType,
                            "it declares `{}` as {}, but is given a {given}", slot.name, slot.kind
                        )
                    };
                    match recording.binding(self.state, id).or_else(of_material) {
                        Some(Value::Uniform(kind, words)) if kind == slot.kind => {
                            slot.write(words, block)
                        }
                        Some(_) if is_optional(program, id) => {}
                        Some(Value::Uniform(kind, _)) => return Err(mismatch(&kind)),
                        Some(Value::Texture(_)) => return Err(mismatch(&"texture")),
                        None => {}
                    }
                }
            }
        }
        Ok(start)
    }
}
