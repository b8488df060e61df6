//! kakan as a contender.

use std::{ffi::CStr, mem::zeroed, ptr::null};

use anyhow::Result;
use glam::Mat4;

use super::cubes::{self, Case, MESHES, SIZE, TEXTURES};
use crate::{
    abi::*,
    api::{Functions, desc},
    race::{Contender, HasSession},
    session::Session,
};

const VERTEX: &CStr =
    c"attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); }";
const FRAGMENT: &CStr = c"void main() { gl_FragColor = vec4(1.0); }";
const MATERIAL: &CStr = c"uniform sampler2D u_texture; uniform vec4 u_color;
void main() { gl_FragColor = u_color * texture2D(u_texture, vec2(0.5)); }";
const TEXTURED: &CStr = c"uniform sampler2D u_texture;
void main() { gl_FragColor = texture2D(u_texture, vec2(0.5)); }";

pub struct Kakan<'a> {
    pub session: Session<'a>,
    case: Case,
    meshes: Vec<Mesh>,
    textures: Vec<Texture>,
    shader: Shader,
    /// `u_texture` and `u_color`.
    names: [Uniform; 2],
}

impl<'a> Kakan<'a> {
    pub fn new(api: &'a Functions, backend: u32, case: Case) -> Result<Self> {
        // SAFETY: zero is valid in the descriptor.
        let options =
            unsafe { desc!(ContextDesc { backend: backend, clip_depth: CLIP_DEPTH_ZERO_TO_ONE }) };
        let session = Session::with(api, options, SIZE as u32)?;
        let attributes = [(c"a_position", ATTRIBUTE_FLOAT3, 0)];
        let mesh =
            |number| session.create_mesh(&attributes, &cubes::vertices(number), &cubes::INDICES);
        let fragment = match case {
            Case::Each | Case::PushPop | Case::Bulk => FRAGMENT,
            Case::Mixed | Case::ColorEach => MATERIAL,
            Case::TextureEach => TEXTURED,
        };
        Ok(Self {
            case,
            meshes: (0..MESHES).map(mesh).collect::<Result<_>>()?,
            textures: case
                .texels()
                .map(|texel| session.create_texture(&[texel]))
                .collect::<Result<_>>()?,
            names: [session.intern(c"u_texture")?, session.intern(c"u_color")?],
            shader: session.create_shader(VERTEX, fragment)?,
            session,
        })
    }

    /// A call that fails here shows in `read`, as a frame that lacks cubes.
    pub fn record_in(&self, recorder: Recorder, flags: u32, pose: &[Mat4]) -> Result<()> {
        self.session.begin_in(recorder, flags, cubes::view(), cubes::projection())?;
        let api = self.session.api;
        let [u_texture, u_color] = self.names;
        let cube = Visual { id: self.meshes[0].id };
        let draw = api.job_draw;
        let floats = |matrix: &Mat4| matrix.as_ref().as_ptr();
        // SAFETY: each matrix has its 16 floats, and each colour its 4.
        unsafe {
            let set_color = |color: [f32; 4]| {
                (api.state_set_uniform)(recorder, u_color, UNIFORM_VEC4, color.as_ptr().cast(), 1)
            };
            (api.state_set_shader)(recorder, self.shader);
            match self.case {
                Case::Each => {
                    pose.iter().for_each(|at| _ = draw(recorder, cube, floats(at), null()))
                }
                Case::PushPop => {
                    for at in pose {
                        (api.state_push)(recorder);
                        (api.state_set_matrix)(recorder, floats(at));
                        draw(recorder, cube, null(), null());
                        (api.state_pop)(recorder);
                    }
                }
                Case::Bulk => {
                    let all = desc!(BulkDesc {
                        visual: cube,
                        count: pose.len() as u32,
                        transforms: pose.as_ptr().cast()
                    });
                    (api.job_new_bulk)(recorder, &all);
                }
                Case::Mixed => {
                    (api.state_set_order)(recorder, ORDER_FREE);
                    for (index, at) in pose.iter().enumerate() {
                        let (mesh, material) = cubes::look(index);
                        (api.state_set_texture)(
                            recorder,
                            u_texture,
                            self.textures[material],
                            null(),
                        );
                        set_color(cubes::color(material));
                        draw(recorder, Visual { id: self.meshes[mesh].id }, floats(at), null());
                    }
                }
                Case::ColorEach => {
                    (api.state_set_texture)(recorder, u_texture, self.textures[0], null());
                    for (index, at) in pose.iter().enumerate() {
                        set_color(cubes::color(index));
                        draw(recorder, cube, floats(at), null());
                    }
                }
                Case::TextureEach => {
                    for (index, at) in pose.iter().enumerate() {
                        let texture = self.textures[index % TEXTURES];
                        (api.state_set_texture)(recorder, u_texture, texture, null());
                        draw(recorder, cube, floats(at), null());
                    }
                }
            }
        }
        Ok(())
    }
}

impl Contender<[Mat4]> for Kakan<'_> {
    fn record(&mut self, pose: &[Mat4]) -> Result<()> {
        self.record_in(self.session.recorder, TARGET_CLEAR_COLOR | TARGET_CLEAR_DEPTH, pose)
    }

    fn end_frame(&mut self) -> Result<()> {
        self.session.end_frame()
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        self.session.ensure_nothing_dropped()?;
        self.session.read()
    }
}

impl HasSession for Kakan<'_> {
    fn session(&self) -> &Session<'_> {
        &self.session
    }
}
