//! bgfx, with its render thread and an encoder.

use std::time::Duration;

use anyhow::{Result, ensure};
use bgfx_sys::*;
use glam::Mat4;

use super::cubes::{self, Case, MESHES, SIZE, TEXTURES};
use crate::{
    peers::{
        bgfx::{Mesh, OPAQUE, Runtime},
        bgfx_shader::{MAT4, POSITION, SAMPLER, Stage, Uniform, VEC4},
    },
    race::Contender,
};

const VERTEX: &str = "#version 450
layout(binding = 0) uniform Block { mat4 u_modelViewProj; };
layout(location = 0) in vec3 a_position;
void main() { gl_Position = u_modelViewProj * vec4(a_position, 1.0); }";
const FRAGMENT: &str = "#version 450
layout(location = 0) out vec4 color;
void main() { color = vec4(1.0); }";
const INSTANCED: &str = "#version 450
layout(binding = 0) uniform Block { mat4 u_viewProj; };
layout(location = 0) in vec3 a_position;
layout(location = 1) in mat4 model;
void main() { gl_Position = u_viewProj * (model * vec4(a_position, 1.0)); }";
const MATERIAL: &str = "#version 450
layout(binding = 1) uniform Block { vec4 u_color; };
layout(binding = 2) uniform texture2D picture;
layout(binding = 18) uniform sampler linear;
layout(location = 0) out vec4 color;
void main() { color = u_color * texture(sampler2D(picture, linear), vec2(0.5)); }";
const TEXTURED: &str = "#version 450
layout(binding = 2) uniform texture2D picture;
layout(binding = 18) uniform sampler linear;
layout(location = 0) out vec4 color;
void main() { color = texture(sampler2D(picture, linear), vec2(0.5)); }";
const GL_VERTEX: &str = "uniform mat4 u_modelViewProj; attribute vec3 a_position;
void main() { gl_Position = u_modelViewProj * vec4(a_position, 1.0); }";
const GL_FRAGMENT: &str = "void main() { gl_FragColor = vec4(1.0); }";
const GL_MATERIAL: &str = "uniform sampler2D s_picture; uniform vec4 u_color;
void main() { gl_FragColor = u_color * texture2D(s_picture, vec2(0.5)); }";
const GL_TEXTURED: &str = "uniform sampler2D s_picture;
void main() { gl_FragColor = texture2D(s_picture, vec2(0.5)); }";

fn create_program(runtime: &Runtime, case: Case) -> Result<bgfx_program_handle_t> {
    const COLOR: Uniform = ("u_color", VEC4, 0, 1);
    const PICTURE: Uniform = ("s_picture", SAMPLER, 2, 0);
    let (vulkan, matrix) = match case {
        Case::Bulk => (INSTANCED, "u_viewProj"),
        _ => (VERTEX, "u_modelViewProj"),
    };
    let uniforms = &[(matrix, MAT4, 0, 4)];
    let vertex = Stage { vulkan, gl: GL_VERTEX, attributes: &[POSITION], uniforms };
    let (vulkan, gl, uniforms): (_, _, &[Uniform]) = match case {
        Case::Each | Case::PushPop | Case::Bulk => (FRAGMENT, GL_FRAGMENT, &[]),
        Case::Mixed | Case::ColorEach => (MATERIAL, GL_MATERIAL, &[COLOR, PICTURE]),
        Case::TextureEach => (TEXTURED, GL_TEXTURED, &[PICTURE]),
    };
    runtime.create_program(&vertex, &Stage { vulkan, gl, attributes: &[], uniforms })
}

pub struct Bgfx {
    runtime: Runtime,
    case: Case,
    meshes: [Mesh; MESHES],
    textures: Vec<bgfx_texture_handle_t>,
    u_color: bgfx_uniform_handle_t,
    s_picture: bgfx_uniform_handle_t,
    program: bgfx_program_handle_t,
}

impl Bgfx {
    pub fn new(is_gl: bool, case: Case) -> Result<Self> {
        let runtime = Runtime::new(is_gl, 0, SIZE as u16)?;
        if case == Case::TextureEach {
            // SAFETY: bgfx is running.
            unsafe { bgfx_set_view_mode(0, BGFX_VIEW_MODE_SEQUENTIAL) };
        }
        let attributes = [(BGFX_ATTRIB_POSITION, 3)];
        Ok(Self {
            case,
            meshes: std::array::from_fn(|mesh| {
                runtime.create_mesh(&attributes, &cubes::vertices(mesh), &cubes::INDICES)
            }),
            textures: case.texels().map(|texel| runtime.create_texture(&[texel])).collect(),
            u_color: runtime.create_uniform(c"u_color", BGFX_UNIFORM_TYPE_VEC4),
            s_picture: runtime.create_uniform(c"s_picture", BGFX_UNIFORM_TYPE_SAMPLER),
            program: create_program(&runtime, case)?,
            runtime,
        })
    }
}

impl Contender<[Mat4]> for Bgfx {
    fn record(&mut self, pose: &[Mat4]) -> Result<()> {
        // SAFETY: the handles are alive, and each matrix has its 16 floats.
        unsafe {
            bgfx_set_view_transform(
                0,
                cubes::view().as_ref().as_ptr().cast(),
                cubes::projection().as_ref().as_ptr().cast(),
            );
            let encoder = bgfx_encoder_begin(false);
            let set_texture = |number: usize| {
                bgfx_encoder_set_texture(
                    encoder,
                    0,
                    self.s_picture,
                    self.textures[number],
                    u32::MAX,
                )
            };
            let use_look = |mesh: usize, material: usize| {
                bgfx_encoder_set_vertex_buffer(encoder, 0, self.meshes[mesh].0, 0, 8);
                bgfx_encoder_set_index_buffer(encoder, self.meshes[mesh].1, 0, 36);
                if self.case.has_materials() {
                    set_texture(material);
                }
            };
            let set_color = |color: [f32; 4]| {
                bgfx_encoder_set_uniform(encoder, self.u_color, color.as_ptr().cast(), 1)
            };
            let submit = |transform: &Mat4, key: usize, discarded: u32| {
                bgfx_encoder_set_transform(encoder, transform.as_ref().as_ptr().cast(), 1);
                bgfx_encoder_submit(encoder, 0, self.program, key as u32, discarded as u8);
            };
            // Set once and kept from one submit to the next, which is bgfx's cheapest way.
            use_look(0, 0);
            bgfx_encoder_set_state(encoder, OPAQUE, 0);
            match self.case {
                Case::Each | Case::PushPop => {
                    pose.iter().for_each(|at| submit(at, 0, BGFX_DISCARD_TRANSFORM))
                }
                Case::Bulk => {
                    let mut buffer = std::mem::zeroed();
                    bgfx_alloc_instance_data_buffer(&mut buffer, pose.len() as u32, 64);
                    ensure!(
                        buffer.num as usize == pose.len(),
                        "bgfx has no room for the instances"
                    );
                    buffer.data.copy_from_nonoverlapping(pose.as_ptr().cast(), size_of_val(pose));
                    bgfx_encoder_set_instance_data_buffer(encoder, &buffer, 0, buffer.num);
                    bgfx_encoder_submit(encoder, 0, self.program, 0, BGFX_DISCARD_ALL as u8);
                }
                // Setting a texture sets its sampler's uniform too. If the state were kept, every
                // draw would go through the uniforms of all those before it.
                Case::TextureEach => {
                    for (index, at) in pose.iter().enumerate() {
                        set_texture(index % TEXTURES);
                        bgfx_encoder_set_state(encoder, OPAQUE, 0);
                        submit(at, 0, BGFX_DISCARD_TRANSFORM | BGFX_DISCARD_STATE);
                    }
                }
                // Only discarding the state starts a new range of uniforms.
                Case::Mixed | Case::ColorEach => {
                    for (index, at) in pose.iter().enumerate() {
                        let mut color = index;
                        let mut key = 0;
                        if self.case == Case::Mixed {
                            let (mesh, material) = cubes::look(index);
                            use_look(mesh, material);
                            // As its sort key, so that it changes state as seldom as it can.
                            color = material;
                            key = material * MESHES + mesh;
                        }
                        bgfx_encoder_set_state(encoder, OPAQUE, 0);
                        set_color(cubes::color(color));
                        submit(at, key, BGFX_DISCARD_TRANSFORM | BGFX_DISCARD_STATE);
                    }
                }
            }
            bgfx_encoder_discard(encoder, BGFX_DISCARD_ALL as u8);
            bgfx_encoder_end(encoder);
        }
        Ok(())
    }

    fn end_frame(&mut self) -> Result<()> {
        self.runtime.end_frame();
        Ok(())
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        Ok(self.runtime.read())
    }

    fn background_cpu(&self) -> Duration {
        self.runtime.render_thread_cpu()
    }
}
