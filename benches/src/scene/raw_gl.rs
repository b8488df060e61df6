//! GL 3.3, culled, sorted and instanced by hand, with all the meshes in one pair of buffers.

use anyhow::{Error, Result};
use glam::Vec4;
use glow::HasContext;

use super::{
    assets::{self, MATERIALS, MESHES, Vertex},
    culling::Spheres,
    field::{Camera, Field, Object, Pose, SIZE},
    shading::{self, MapLayout, SHADE},
};
use crate::{peers::gl::GlContext, race::Contender};

const INPUTS: &str = "#version 330
uniform mat4 to_clip;
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 texcoord;
layout(location = 3) in mat3x4 rows;
layout(location = 6) in vec4 tint;
";
const DEPTH_VERTEX: &str =
    "void main() { gl_Position = to_clip * vec4(vec4(position, 1.0) * rows, 1.0); }";
const DEPTH_FRAGMENT: &str = "#version 330\nvoid main() {}";
const MAIN_VERTEX: &str = "uniform mat4 to_map;
out vec3 v_normal; out vec2 v_texcoord; out vec3 v_in_map; flat out vec4 v_tint;
void main() {
    vec4 world = vec4(vec4(position, 1.0) * rows, 1.0);
    gl_Position = to_clip * world;
    v_normal = normalize(vec4(normal, 0.0) * rows);
    v_texcoord = texcoord;
    v_in_map = (to_map * world).xyz;
    v_tint = tint;
}";
const MAIN_FRAGMENT: &str =
    "uniform sampler2D picture; uniform sampler2D map; uniform vec4 material;
in vec3 v_normal; in vec2 v_texcoord; in vec3 v_in_map; flat in vec4 v_tint;
out vec4 color;
void main() {
    vec4 albedo = texture(picture, v_texcoord) * material * v_tint;
    color = shade(albedo, v_normal, v_in_map.z, texture(map, v_in_map.xy).r);
}";

/// Three rows of the transform, and the tint.
type Instance = [Vec4; 4];
const FIRST_INSTANCE_ATTRIBUTE: u32 = 3;

/// Where a mesh is in the shared buffers.
struct MeshRange {
    index_count: i32,
    index_offset: i32,
    base_vertex: i32,
}

/// Leaves the vertex array bound, and the buffer for the instances.
fn create_meshes(context: &mut GlContext) -> Result<Vec<MeshRange>> {
    let mut vertices = Vec::new();
    let mut indices = Vec::new();
    let mut ranges = Vec::new();
    for mesh in (0..MESHES).map(assets::mesh) {
        ranges.push(MeshRange {
            index_count: mesh.indices.len() as i32,
            index_offset: indices.len() as i32 * 2,
            base_vertex: vertices.len() as i32,
        });
        vertices.extend(mesh.vertices);
        indices.extend(mesh.indices);
    }
    context.set_current(true);
    // SAFETY: the context is current.
    unsafe {
        context.gl.bind_vertex_array(Some(context.gl.create_vertex_array().map_err(Error::msg)?));
        context.create_buffer(glow::ELEMENT_ARRAY_BUFFER, bytemuck::cast_slice(&indices))?;
        context.create_buffer(glow::ARRAY_BUFFER, bytemuck::cast_slice(&vertices))?;
        let gl = &context.gl;
        let stride = size_of::<Vertex>() as i32;
        for (attribute, floats, offset) in [(0, 3, 0), (1, 3, 12), (2, 2, 24)] {
            gl.vertex_attrib_pointer_f32(attribute, floats, glow::FLOAT, false, stride, offset);
            gl.enable_vertex_attrib_array(attribute);
        }
        for attribute in FIRST_INSTANCE_ATTRIBUTE..FIRST_INSTANCE_ATTRIBUTE + 4 {
            gl.vertex_attrib_divisor(attribute, 1);
            gl.enable_vertex_attrib_array(attribute);
        }
    }
    context.create_buffer(glow::ARRAY_BUFFER, &[])?;
    Ok(ranges)
}

/// A material's texture, or with no texels the light's depth map. It is left bound.
///
/// # Safety
/// The context is current.
unsafe fn create_texture(gl: &glow::Context, texels: Option<&[[u8; 4]]>) -> Result<glow::Texture> {
    let (size, stored, format, filter) = match texels {
        Some(texels) => (texels.len().isqrt(), glow::RGBA8, glow::RGBA, glow::LINEAR),
        None => (SIZE, glow::DEPTH_COMPONENT24, glow::DEPTH_COMPONENT, glow::NEAREST),
    };
    let size = size as i32;
    let pixels = glow::PixelUnpackData::Slice(texels.map(bytemuck::cast_slice));
    // SAFETY: the caller's promise, and any texels fill the square.
    unsafe {
        let texture = gl.create_texture().map_err(Error::msg)?;
        gl.bind_texture(glow::TEXTURE_2D, Some(texture));
        gl.tex_image_2d(
            glow::TEXTURE_2D,
            0,
            stored as i32,
            size,
            size,
            0,
            format,
            glow::UNSIGNED_BYTE,
            pixels,
        );
        for (name, value) in [
            (glow::TEXTURE_MIN_FILTER, filter),
            (glow::TEXTURE_MAG_FILTER, filter),
            (glow::TEXTURE_WRAP_S, glow::CLAMP_TO_EDGE),
            (glow::TEXTURE_WRAP_T, glow::CLAMP_TO_EDGE),
        ] {
            gl.tex_parameter_i32(glow::TEXTURE_2D, name, value as i32);
        }
        Ok(texture)
    }
}

#[derive(Clone, Copy)]
struct Pass {
    frame_buffer: glow::Framebuffer,
    program: glow::Program,
    to_clip: Option<glow::UniformLocation>,
    /// The depth pass has no materials.
    material: Option<glow::UniformLocation>,
}

pub struct RawGl<'a> {
    context: GlContext,
    field: &'a Field,
    spheres: Spheres,
    seen: Vec<u32>,
    /// An object's material, its mesh and its number, in 16, 16 and 32 bits.
    keys: Vec<u64>,
    instances: Vec<Instance>,
    meshes: Vec<MeshRange>,
    textures: Vec<glow::Texture>,
    colors: [Vec4; MATERIALS],
    depth_pass: Pass,
    main_pass: Pass,
    to_map: Option<glow::UniformLocation>,
}

impl<'a> RawGl<'a> {
    pub fn new(field: &'a Field) -> Result<Self> {
        let mut context = GlContext::new(SIZE as i32)?;
        let meshes = create_meshes(&mut context)?;
        let depth = context.create_program(&[INPUTS, DEPTH_VERTEX].concat(), DEPTH_FRAGMENT)?;
        let fragment = ["#version 330", SHADE, MAIN_FRAGMENT].concat();
        let main = context.create_program(&[INPUTS, MAIN_VERTEX].concat(), &fragment)?;
        let gl = &context.gl;
        // SAFETY: the context is current.
        let mut raw = unsafe {
            // The map stays bound to unit 1.
            gl.active_texture(glow::TEXTURE1);
            let map = Some(create_texture(gl, None)?);
            gl.active_texture(glow::TEXTURE0);
            gl.use_program(Some(main));
            gl.uniform_1_i32(gl.get_uniform_location(main, "map").as_ref(), 1);

            let map_buffer = gl.create_framebuffer().map_err(Error::msg)?;
            gl.bind_framebuffer(glow::FRAMEBUFFER, Some(map_buffer));
            gl.framebuffer_texture(glow::FRAMEBUFFER, glow::DEPTH_ATTACHMENT, map, 0);
            gl.draw_buffer(glow::NONE);
            gl.read_buffer(glow::NONE);

            let pass = |frame_buffer, program| Pass {
                frame_buffer,
                program,
                to_clip: gl.get_uniform_location(program, "to_clip"),
                material: gl.get_uniform_location(program, "material"),
            };
            Self {
                field,
                spheres: Spheres::default(),
                seen: Vec::new(),
                keys: Vec::new(),
                instances: Vec::new(),
                meshes,
                textures: (0..MATERIALS)
                    .map(|material| create_texture(gl, Some(&assets::texels(material))))
                    .collect::<Result<_>>()?,
                colors: assets::colors(),
                depth_pass: pass(map_buffer, depth),
                main_pass: pass(context.frame_buffer, main),
                to_map: gl.get_uniform_location(main, "to_map"),
                context,
            }
        };
        raw.context.finish_setup()?;
        Ok(raw)
    }

    /// Fills `keys` and `instances` with what the camera sees, in the order of drawing.
    fn gather(&mut self, camera: &Camera, pose: &Pose, has_materials: bool) {
        let objects = &self.field.objects;
        self.spheres.cull(camera, &mut self.seen);
        self.keys.clear();
        self.keys.extend(self.seen.iter().map(|&index| {
            let Object { material, mesh, .. } = objects[index as usize];
            let material = if has_materials { material } else { 0 };
            u64::from(material) << 48 | u64::from(mesh) << 32 | u64::from(index)
        }));
        self.keys.sort_unstable();
        self.instances.clear();
        self.instances.extend(self.keys.iter().map(|&key| {
            let index = key as u32 as usize;
            let rows = pose.transforms[index].transpose();
            [rows.x_axis, rows.y_axis, rows.z_axis, objects[index].tint]
        }));
    }

    /// # Safety
    /// The context is current, and the pass's program is in use.
    unsafe fn draw(&mut self, pass: Pass, camera: &Camera, pose: &Pose) {
        self.gather(camera, pose, pass.material.is_some());
        let gl = &self.context.gl;
        let stride = size_of::<Instance>() as i32;
        // SAFETY: the caller's promise, and each draw's instances are in the buffer.
        unsafe {
            gl.bind_framebuffer(glow::FRAMEBUFFER, Some(pass.frame_buffer));
            gl.clear(glow::COLOR_BUFFER_BIT | glow::DEPTH_BUFFER_BIT);
            gl.uniform_matrix_4_f32_slice(pass.to_clip.as_ref(), false, camera.to_clip().as_ref());
            let bytes = bytemuck::cast_slice(&self.instances);
            gl.buffer_data_u8_slice(glow::ARRAY_BUFFER, bytes, glow::STREAM_DRAW);
            let mut offset = 0;
            for of_material in self.keys.chunk_by(|a, b| a >> 48 == b >> 48) {
                if let Some(location) = &pass.material {
                    let material = (of_material[0] >> 48) as usize;
                    gl.bind_texture(glow::TEXTURE_2D, Some(self.textures[material]));
                    gl.uniform_4_f32_slice(Some(location), self.colors[material].as_ref());
                }
                for of_mesh in of_material.chunk_by(|a, b| a >> 32 == b >> 32) {
                    // GL 3.3 has no base instance, so the attributes move instead.
                    for row in 0..4 {
                        let attribute = FIRST_INSTANCE_ATTRIBUTE + row as u32;
                        let start = offset + row * 16;
                        gl.vertex_attrib_pointer_f32(
                            attribute,
                            4,
                            glow::FLOAT,
                            false,
                            stride,
                            start,
                        );
                    }
                    let mesh = &self.meshes[usize::from((of_mesh[0] >> 32) as u16)];
                    gl.draw_elements_instanced_base_vertex(
                        glow::TRIANGLES,
                        mesh.index_count,
                        glow::UNSIGNED_SHORT,
                        mesh.index_offset,
                        of_mesh.len() as i32,
                        mesh.base_vertex,
                    );
                    offset += of_mesh.len() as i32 * stride;
                }
            }
        }
    }
}

impl Contender<Pose> for RawGl<'_> {
    fn record(&mut self, pose: &Pose) -> Result<()> {
        self.context.set_current(true);
        self.spheres.update(self.field, pose);
        let to_map = shading::to_map(pose.light, MapLayout::Gl);
        // SAFETY: the context is current, and each pass's program is in use.
        unsafe {
            self.context.gl.use_program(Some(self.depth_pass.program));
            self.draw(self.depth_pass, &pose.light, pose);

            self.context.gl.use_program(Some(self.main_pass.program));
            self.context.gl.uniform_matrix_4_f32_slice(
                self.to_map.as_ref(),
                false,
                to_map.as_ref(),
            );
            self.draw(self.main_pass, &pose.camera, pose);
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
