//! bgfx, from a host that culls, gives sort keys, and sets only what each pass needs.

use std::{ptr::null, time::Duration};

use anyhow::Result;
use bgfx_sys::*;
use glam::Vec4;

use super::{
    assets::{self, MATERIALS, MESHES},
    culling::Spheres,
    field::{Camera, Field, Pose, SIZE},
    shading::{self, MapLayout, SHADE},
};
use crate::{
    peers::{
        bgfx::{DEPTH_ONLY, Mesh, OPAQUE, Runtime},
        bgfx_shader::{MAT4, NORMAL, POSITION, SAMPLER, Stage, TEXCOORD, VEC4},
    },
    race::Contender,
};

const DEPTH_VIEW: u16 = 0;
const MAIN_VIEW: u16 = 1;

const DEPTH_VERTEX: Stage<'_> = Stage {
    vulkan: "#version 450
        layout(binding = 0) uniform Block { mat4 u_modelViewProj; };
        layout(location = 0) in vec3 a_position;
        void main() { gl_Position = u_modelViewProj * vec4(a_position, 1.0); }",
    gl: "uniform mat4 u_modelViewProj;
        attribute vec3 a_position;
        void main() { gl_Position = u_modelViewProj * vec4(a_position, 1.0); }",
    attributes: &[POSITION],
    uniforms: &[("u_modelViewProj", MAT4, 0, 4)],
};
const DEPTH_FRAGMENT: Stage<'_> = Stage {
    vulkan: "#version 450\nvoid main() {}",
    gl: "void main() {}",
    attributes: &[],
    uniforms: &[],
};

fn create_main_program(runtime: &Runtime) -> Result<bgfx_program_handle_t> {
    let place = "void main() {
        vec4 world = u_model * vec4(a_position, 1.0);
        gl_Position = u_viewProj * world;
        v_normal = normalize((u_model * vec4(a_normal, 0.0)).xyz);
        v_texcoord = a_texcoord0;
        v_in_map = (u_to_map * world).xyz;
    }";
    let gl_varyings = "varying vec3 v_normal; varying vec2 v_texcoord; varying vec3 v_in_map;";
    let vertex = Stage {
        vulkan: &format!(
            "#version 450
            layout(binding = 0) uniform Block {{ mat4 u_model; mat4 u_viewProj; mat4 u_to_map; }};
            layout(location = 0) in vec3 a_position;
            layout(location = 1) in vec3 a_normal;
            layout(location = 2) in vec2 a_texcoord0;
            layout(location = 0) out vec3 v_normal;
            layout(location = 1) out vec2 v_texcoord;
            layout(location = 2) out vec3 v_in_map;
            {place}"
        ),
        gl: &format!(
            "uniform mat4 u_model; uniform mat4 u_viewProj; uniform mat4 u_to_map;
            attribute vec3 a_position; attribute vec3 a_normal; attribute vec2 a_texcoord0;
            {gl_varyings} {place}"
        ),
        attributes: &[POSITION, NORMAL, TEXCOORD],
        uniforms: &[
            ("u_model", MAT4, 0, 4),
            ("u_viewProj", MAT4, 64, 4),
            ("u_to_map", MAT4, 128, 4),
        ],
    };
    let fragment = Stage {
        vulkan: &format!(
            "#version 450
            layout(binding = 1) uniform Block {{ vec4 u_material; vec4 u_tint; }};
            layout(binding = 2) uniform texture2D picture;
            layout(binding = 3) uniform texture2D map;
            layout(binding = 18) uniform sampler linear;
            layout(binding = 19) uniform sampler point;
            layout(location = 0) in vec3 v_normal;
            layout(location = 1) in vec2 v_texcoord;
            layout(location = 2) in vec3 v_in_map;
            layout(location = 0) out vec4 color;
            {SHADE}
            void main() {{
                vec4 albedo = texture(sampler2D(picture, linear), v_texcoord) * u_material * u_tint;
                float nearest = texture(sampler2D(map, point), v_in_map.xy).r;
                color = shade(albedo, v_normal, v_in_map.z, nearest);
            }}"
        ),
        gl: &format!(
            "uniform sampler2D s_picture; uniform sampler2D s_map;
            uniform vec4 u_material; uniform vec4 u_tint;
            {gl_varyings} {SHADE}
            void main() {{
                vec4 albedo = texture2D(s_picture, v_texcoord) * u_material * u_tint;
                gl_FragColor = shade(albedo, v_normal, v_in_map.z, texture2D(s_map, v_in_map.xy).r);
            }}"
        ),
        attributes: &[],
        uniforms: &[
            ("u_material", VEC4, 0, 1),
            ("u_tint", VEC4, 16, 1),
            ("s_picture", SAMPLER, 2, 0),
            ("s_map", SAMPLER, 3, 0),
        ],
    };
    runtime.create_program(&vertex, &fragment)
}

/// Also makes it the target of the depth view.
fn create_map(_running: &Runtime) -> bgfx_texture_handle_t {
    let size = SIZE as u16;
    let flags = BGFX_TEXTURE_RT | u64::from(BGFX_SAMPLER_POINT | BGFX_SAMPLER_UVW_CLAMP);
    // SAFETY: bgfx is running, and the frame buffer has the one attachment given.
    unsafe {
        let map =
            bgfx_create_texture_2d(size, size, false, 1, BGFX_TEXTURE_FORMAT_D32F, flags, null());
        bgfx_set_view_frame_buffer(
            DEPTH_VIEW,
            bgfx_create_frame_buffer_from_handles(1, &map, true),
        );
        bgfx_set_view_rect(DEPTH_VIEW, 0, 0, size, size);
        bgfx_set_view_clear(DEPTH_VIEW, BGFX_CLEAR_DEPTH as u16, 0, 1.0, 0);
        map
    }
}

pub struct Bgfx<'a> {
    runtime: Runtime,
    field: &'a Field,
    spheres: Spheres,
    /// The objects in the view that is being recorded.
    seen: Vec<u32>,
    meshes: Vec<Mesh>,
    textures: [bgfx_texture_handle_t; MATERIALS],
    colors: [Vec4; MATERIALS],
    map: bgfx_texture_handle_t,
    s_picture: bgfx_uniform_handle_t,
    s_map: bgfx_uniform_handle_t,
    u_material: bgfx_uniform_handle_t,
    u_tint: bgfx_uniform_handle_t,
    u_to_map: bgfx_uniform_handle_t,
    depth_program: bgfx_program_handle_t,
    main_program: bgfx_program_handle_t,
}

impl<'a> Bgfx<'a> {
    pub fn new(is_gl: bool, field: &'a Field) -> Result<Self> {
        let runtime = Runtime::new(is_gl, MAIN_VIEW, SIZE as u16)?;
        let attributes =
            [(BGFX_ATTRIB_POSITION, 3), (BGFX_ATTRIB_NORMAL, 3), (BGFX_ATTRIB_TEXCOORD0, 2)];
        Ok(Self {
            field,
            spheres: Spheres::default(),
            seen: Vec::new(),
            meshes: (0..MESHES)
                .map(assets::mesh)
                .map(|mesh| runtime.create_mesh(&attributes, &mesh.vertices, &mesh.indices))
                .collect(),
            textures: std::array::from_fn(|material| {
                runtime.create_texture(&assets::texels(material))
            }),
            colors: assets::colors(),
            map: create_map(&runtime),
            s_picture: runtime.create_uniform(c"s_picture", BGFX_UNIFORM_TYPE_SAMPLER),
            s_map: runtime.create_uniform(c"s_map", BGFX_UNIFORM_TYPE_SAMPLER),
            u_material: runtime.create_uniform(c"u_material", BGFX_UNIFORM_TYPE_VEC4),
            u_tint: runtime.create_uniform(c"u_tint", BGFX_UNIFORM_TYPE_VEC4),
            u_to_map: runtime.create_uniform(c"u_to_map", BGFX_UNIFORM_TYPE_MAT4),
            depth_program: runtime.create_program(&DEPTH_VERTEX, &DEPTH_FRAGMENT)?,
            main_program: create_main_program(&runtime)?,
            runtime,
        })
    }

    /// Sets a view's camera, and finds what it sees. Gives the encoder, which the caller ends.
    fn begin_view(&mut self, view: u16, camera: &Camera) -> *mut bgfx_encoder_t {
        self.spheres.cull(camera, &mut self.seen);
        let [view_matrix, projection] =
            [&camera.view, &camera.projection].map(|matrix| matrix.as_ref().as_ptr().cast());
        // SAFETY: bgfx is running, and each matrix has its 16 floats.
        unsafe {
            bgfx_set_view_transform(view, view_matrix, projection);
            bgfx_encoder_begin(false)
        }
    }

    /// # Safety
    /// The encoder has begun and not ended.
    unsafe fn set_geometry(&self, encoder: *mut bgfx_encoder_t, index: usize, pose: &Pose) {
        let (vertices, indices) = self.meshes[usize::from(self.field.objects[index].mesh)];
        // SAFETY: the caller's promise; the handles are alive, and the matrix has its 16 floats.
        unsafe {
            bgfx_encoder_set_vertex_buffer(encoder, 0, vertices, 0, u32::MAX);
            bgfx_encoder_set_index_buffer(encoder, indices, 0, u32::MAX);
            bgfx_encoder_set_transform(encoder, pose.transforms[index].as_ref().as_ptr().cast(), 1);
        }
    }

    fn record_depth(&mut self, pose: &Pose) {
        let encoder = self.begin_view(DEPTH_VIEW, &pose.light);
        // SAFETY: the encoder has begun, and the handles are alive.
        unsafe {
            // It is kept from one submit to the next.
            bgfx_encoder_set_state(encoder, DEPTH_ONLY, 0);
            for &index in &self.seen {
                let key = self.field.objects[index as usize].mesh.into();
                self.set_geometry(encoder, index as usize, pose);
                let discarded = BGFX_DISCARD_TRANSFORM as u8;
                bgfx_encoder_submit(encoder, DEPTH_VIEW, self.depth_program, key, discarded);
            }
            bgfx_encoder_discard(encoder, BGFX_DISCARD_ALL as u8);
            bgfx_encoder_end(encoder);
        }
    }

    fn record_main(&mut self, pose: &Pose) {
        let encoder = self.begin_view(MAIN_VIEW, &pose.camera);
        let layout = if self.runtime.is_gl { MapLayout::Gl } else { MapLayout::TopDown };
        let to_map = shading::to_map(pose.light, layout);
        // SAFETY: the encoder has begun, the handles are alive, and each uniform gets its size.
        unsafe {
            let set_uniform = |uniform, floats: &[f32]| {
                bgfx_encoder_set_uniform(encoder, uniform, floats.as_ptr().cast(), 1)
            };
            let set_map = || bgfx_encoder_set_texture(encoder, 1, self.s_map, self.map, u32::MAX);
            // An empty draw is sorted first, and its uniforms, with the sampler's, hold for the
            // whole view. It discards the binding, which the other draws keep.
            set_uniform(self.u_to_map, to_map.as_ref());
            set_map();
            bgfx_encoder_touch(encoder, MAIN_VIEW);
            set_map();
            for &index in &self.seen {
                let object = &self.field.objects[index as usize];
                let material = usize::from(object.material);
                self.set_geometry(encoder, index as usize, pose);
                bgfx_encoder_set_texture(
                    encoder,
                    0,
                    self.s_picture,
                    self.textures[material],
                    u32::MAX,
                );
                set_uniform(self.u_material, self.colors[material].as_ref());
                set_uniform(self.u_tint, object.tint.as_ref());
                bgfx_encoder_set_state(encoder, OPAQUE, 0);
                let key = (material * MESHES + usize::from(object.mesh)) as u32;
                // Only discarding the state starts a new range of uniforms.
                let discarded = (BGFX_DISCARD_TRANSFORM | BGFX_DISCARD_STATE) as u8;
                bgfx_encoder_submit(encoder, MAIN_VIEW, self.main_program, key, discarded);
            }
            bgfx_encoder_discard(encoder, BGFX_DISCARD_ALL as u8);
            bgfx_encoder_end(encoder);
        }
    }
}

impl Contender<Pose> for Bgfx<'_> {
    /// Two views of under 28% each stay within bgfx's 65,535 draws, even for 100,000 objects.
    /// On Vulkan they also just fit its 8 MB for a frame's uniforms, if those align to 32 bytes or less.
    fn record(&mut self, pose: &Pose) -> Result<()> {
        self.spheres.update(self.field, pose);
        self.record_depth(pose);
        self.record_main(pose);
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
