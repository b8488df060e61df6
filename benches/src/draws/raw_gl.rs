//! One instanced draw, written by hand in GL 3.3.

use anyhow::{Error, Result};
use glam::Mat4;
use glow::HasContext;

use super::cubes::{self, SIZE};
use crate::{peers::gl::GlContext, race::Contender};

const VERTEX: &str = "#version 330
uniform mat4 camera;
layout(location = 0) in vec3 position;
layout(location = 1) in mat4 model;
void main() { gl_Position = camera * (model * vec4(position, 1.0)); }";
const FRAGMENT: &str = "#version 330
out vec4 color;
void main() { color = vec4(1.0); }";

pub struct RawGl {
    context: GlContext,
}

impl RawGl {
    pub fn new() -> Result<Self> {
        let mut context = GlContext::new(SIZE as i32)?;
        let program = context.create_program(VERTEX, FRAGMENT)?;
        let camera = cubes::projection() * cubes::view();
        // SAFETY: the context is current.
        unsafe {
            let gl = &context.gl;
            gl.use_program(Some(program));
            let location = gl.get_uniform_location(program, "camera");
            gl.uniform_matrix_4_f32_slice(location.as_ref(), false, camera.as_ref());

            gl.bind_vertex_array(Some(gl.create_vertex_array().map_err(Error::msg)?));
            context
                .create_buffer(glow::ELEMENT_ARRAY_BUFFER, bytemuck::cast_slice(&cubes::INDICES))?;
            context.create_buffer(glow::ARRAY_BUFFER, bytemuck::cast_slice(&cubes::vertices(0)))?;
            context.gl.vertex_attrib_pointer_f32(0, 3, glow::FLOAT, false, 12, 0);

            // The instances' buffer stays bound.
            context.create_buffer(glow::ARRAY_BUFFER, &[])?;
            let gl = &context.gl;
            for column in 0..4 {
                gl.vertex_attrib_pointer_f32(
                    1 + column,
                    4,
                    glow::FLOAT,
                    false,
                    64,
                    column as i32 * 16,
                );
                gl.vertex_attrib_divisor(1 + column, 1);
            }
            (0..5).for_each(|index| gl.enable_vertex_attrib_array(index));
        }
        context.finish_setup()?;
        Ok(Self { context })
    }
}

impl Contender<[Mat4]> for RawGl {
    fn record(&mut self, pose: &[Mat4]) -> Result<()> {
        self.context.set_current(true);
        let gl = &self.context.gl;
        // SAFETY: the context is current, and the buffer gets an instance for each cube.
        unsafe {
            gl.clear(glow::COLOR_BUFFER_BIT | glow::DEPTH_BUFFER_BIT);
            gl.buffer_data_u8_slice(
                glow::ARRAY_BUFFER,
                bytemuck::cast_slice(pose),
                glow::STREAM_DRAW,
            );
            gl.draw_elements_instanced(
                glow::TRIANGLES,
                36,
                glow::UNSIGNED_SHORT,
                0,
                pose.len() as i32,
            );
        }
        Ok(())
    }

    fn end_frame(&mut self) -> Result<()> {
        self.context.end_frame();
        Ok(())
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        Ok(self.context.read())
    }
}
