//! kakan as a contender.

use std::{ffi::CStr, mem::zeroed, ptr::null};

use anyhow::{Result, ensure};
use glam::Mat4;

use super::{
    cubes::{self, Case, MATERIALS, MESHES, SIZE},
    race::Contender,
};
use crate::{
    abi::*,
    api::{Functions, call, desc},
    session::Session,
};

const VERTEX: &CStr =
    c"attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); }";
const FRAGMENT: &CStr = c"void main() { gl_FragColor = vec4(1.0); }";
const MATERIAL: &CStr = c"uniform sampler2D u_texture; uniform vec4 u_color;
void main() { gl_FragColor = u_color * texture2D(u_texture, vec2(0.5)); }";

pub struct Kakan<'a> {
    pub session: Session<'a>,
    case: Case,
    meshes: [Mesh; MESHES],
    textures: [Texture; MATERIALS],
    shader: Shader,
    /// `u_texture` and `u_color`.
    names: [Uniform; 2],
    recorded: usize,
}

impl<'a> Kakan<'a> {
    pub fn new(api: &'a Functions, backend: u32, case: Case) -> Result<Self> {
        let (mut textures, mut shader, mut names): ([Texture; MATERIALS], _, [Uniform; 2]) =
            Default::default();
        let mut meshes = [Mesh::default(); MESHES];
        let position =
            Attribute { name: c"a_position".as_ptr(), format: ATTRIBUTE_FLOAT3, offset: 0 };
        // SAFETY: zero is valid in every descriptor, and all that they point to is alive.
        unsafe {
            let options =
                desc!(ContextDesc { backend: backend, clip_depth: CLIP_DEPTH_ZERO_TO_ONE });
            let session = Session::with(api, options, SIZE as u32)?;
            for (number, mesh) in meshes.iter_mut().enumerate() {
                let vertices = cubes::vertices(number);
                let desc = desc!(MeshDesc {
                    vertices: vertices.as_ptr().cast(),
                    vertex_count: 8,
                    vertex_stride: 12,
                    indices: cubes::INDICES.as_ptr().cast(),
                    index_count: 36,
                    attributes: &position,
                    attribute_count: 1,
                    attribute_stride: size_of::<Attribute>() as u32,
                });
                call!(api, mesh_create(session.context, &desc, mesh));
            }
            for (number, texture) in textures.iter_mut().enumerate() {
                let texel = cubes::texel(number);
                let desc = desc!(TextureDesc {
                    width: 1,
                    height: 1,
                    pixels: texel.as_ptr().cast(),
                    pixels_size: 4
                });
                call!(api, texture_create(session.context, &desc, texture));
            }
            for (text, name) in [c"u_texture", c"u_color"].into_iter().zip(&mut names) {
                call!(api, uniform_intern(session.context, text.as_ptr(), name));
            }
            let sources = desc!(ShaderDesc {
                vertex_source: VERTEX.as_ptr(),
                fragment_source: if case.has_materials() { MATERIAL } else { FRAGMENT }.as_ptr()
            });
            call!(api, shader_create(session.context, &sources, &mut shader));
            Ok(Self { session, case, meshes, textures, shader, names, recorded: 0 })
        }
    }

    pub fn steady_frame_allocations(&mut self, count: usize) -> Result<u64> {
        let pose = cubes::pose(count, 0.0);
        let before = self.session.stats()?.heap_allocations;
        self.record(&pose)?;
        self.end_frame()?;
        Ok(self.session.stats()?.heap_allocations - before)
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
                Case::Unbatchable => {
                    (api.state_set_texture)(recorder, u_texture, self.textures[0], null());
                    for (index, at) in pose.iter().enumerate() {
                        set_color(cubes::color(index));
                        draw(recorder, cube, floats(at), null());
                    }
                }
            }
        }
        Ok(())
    }
}

impl Contender for Kakan<'_> {
    fn record(&mut self, pose: &[Mat4]) -> Result<()> {
        self.recorded = pose.len();
        self.record_in(self.session.recorder, TARGET_CLEAR_COLOR | TARGET_CLEAR_DEPTH, pose)
    }

    fn end_frame(&mut self) -> Result<()> {
        self.session.end_frame()
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        let Stats { instances, draw_calls, .. } = self.session.stats()?;
        ensure!(instances as usize == self.recorded, "kakan drew {instances} cubes");
        ensure!(self.case != Case::Unbatchable || draw_calls == instances, "kakan merged draws");
        self.session.read()
    }
}
