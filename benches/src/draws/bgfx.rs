//! bgfx, with its render thread and an encoder.

use std::{
    fs,
    os::unix::thread::JoinHandleExt,
    process::Command,
    ptr::null,
    sync::mpsc,
    thread::{self, JoinHandle},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use bgfx_sys::*;
use glam::Mat4;

use super::{
    cubes::{self, Case, MATERIALS, MESHES, SIZE},
    race::Contender,
};
use crate::measure::cpu_time;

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
const GL_VERTEX: &str = "uniform mat4 u_modelViewProj; attribute vec3 a_position;
void main() { gl_Position = u_modelViewProj * vec4(a_position, 1.0); }";
const GL_FRAGMENT: &str = "void main() { gl_FragColor = vec4(1.0); }";
const STATE: u64 = (BGFX_STATE_WRITE_RGB | BGFX_STATE_WRITE_A | BGFX_STATE_DEPTH_TEST_LEQUAL)
    as u64
    | BGFX_STATE_WRITE_Z;

fn spirv(name: &str, source: &str) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join(name), source)?;
    let mut compiler = Command::new("glslangValidator");
    let output = compiler
        .args(["-V", "-o", "out", name])
        .current_dir(&folder)
        .output()
        .context("glslangValidator")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    Ok(fs::read(folder.path().join("out"))?)
}

/// The container that bgfx's own shader compiler writes, which the crate does not ship.
/// Each uniform is a name, a type, an offset or a binding, and a count of vec4.
fn container(code: &[u8], is_vertex: bool, uniforms: &[(&str, u8, u16, u16)]) -> Vec<u8> {
    let words =
        |words: &[u16]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
    // The version, and two hashes of the varyings.
    let mut bytes =
        [if is_vertex { b"VSH" } else { b"FSH" }, &[11, 0, 0, 0, 0, 0, 0, 0, 0][..]].concat();
    bytes.extend(words(&[uniforms.len() as u16]));
    for &(name, kind, place, count) in uniforms {
        let dimension = if count == 0 { 0x200 } else { 0 };
        bytes.extend(
            [
                &[name.len() as u8],
                name.as_bytes(),
                &[kind, 1],
                &words(&[place, count, dimension, 0]),
            ]
            .concat(),
        );
    }
    bytes.extend([&(code.len() as u32).to_le_bytes(), code, &[0, is_vertex.into()]].concat());
    // The position attribute, and the size of the uniform block.
    bytes.extend(words(&is_vertex.then_some(1).into_iter().collect::<Vec<u16>>()));
    bytes.extend(words(&[uniforms.iter().map(|uniform| uniform.3 * 16).sum()]));
    bytes
}

fn shaders(is_gl: bool, case: Case) -> Result<[Vec<u8>; 2]> {
    let matrix = [(if case == Case::Bulk { "u_viewProj" } else { "u_modelViewProj" }, 4, 0, 4)];
    if is_gl {
        return Ok([
            container(GL_VERTEX.as_bytes(), true, &matrix),
            container(GL_FRAGMENT.as_bytes(), false, &[]),
        ]);
    }
    let vertex = spirv("a.vert", if case == Case::Bulk { INSTANCED } else { VERTEX })?;
    let (fragment, uniforms): (_, &[_]) = match case.has_materials() {
        true => (MATERIAL, &[("u_color", 0x12, 0, 1), ("s_picture", 0x30, 2, 0)]),
        false => (FRAGMENT, &[]),
    };
    Ok([container(&vertex, true, &matrix), container(&spirv("a.frag", fragment)?, false, uniforms)])
}

fn memory<T>(items: &[T]) -> *const bgfx_memory_t {
    // SAFETY: bgfx copies the bytes.
    unsafe { bgfx_copy(items.as_ptr().cast(), size_of_val(items) as u32) }
}

pub struct Bgfx {
    is_gl: bool,
    case: Case,
    render_thread: Option<JoinHandle<()>>,
    render_clock: libc::clockid_t,
    meshes: [(bgfx_vertex_buffer_handle_t, bgfx_index_buffer_handle_t); MESHES],
    textures: [bgfx_texture_handle_t; MATERIALS],
    u_color: bgfx_uniform_handle_t,
    s_picture: bgfx_uniform_handle_t,
    program: bgfx_program_handle_t,
    color: bgfx_texture_handle_t,
    readable: bgfx_texture_handle_t,
}

/// The thread is ours rather than bgfx's own only so that its CPU time can be read.
fn start_render_thread() -> Result<JoinHandle<()>> {
    let (started, wait) = mpsc::channel();
    let thread = thread::spawn(move || {
        // SAFETY: the first call, before `bgfx_init`, makes this the render thread.
        let render = || unsafe { bgfx_render_frame(-1) };
        let mut last = render();
        _ = started.send(());
        while last != BGFX_RENDER_FRAME_EXITING {
            if last == BGFX_RENDER_FRAME_NO_CONTEXT {
                thread::sleep(Duration::from_millis(1));
            }
            last = render();
        }
    });
    Ok(wait.recv().map(|()| thread)?)
}

impl Bgfx {
    pub fn new(is_gl: bool, case: Case) -> Result<Self> {
        let shaders = shaders(is_gl, case)?;
        let thread = start_render_thread()?;
        let mut render_clock = 0;
        let size = SIZE as u16;
        // SAFETY: this is bgfx's documented start, and all that the calls point to is alive.
        unsafe {
            libc::pthread_getcpuclockid(thread.as_pthread_t(), &mut render_clock);
            let mut init = std::mem::zeroed();
            bgfx_init_ctor(&mut init);
            init.type_ = if is_gl { BGFX_RENDERER_TYPE_OPENGL } else { BGFX_RENDERER_TYPE_VULKAN };
            (init.resolution.width, init.resolution.height) = (0, 0);
            ensure!(
                bgfx_init(&init) && bgfx_get_renderer_type() == init.type_,
                "bgfx cannot start"
            );

            let mut layout = std::mem::zeroed();
            bgfx_vertex_layout_begin(&mut layout, init.type_);
            bgfx_vertex_layout_add(
                &mut layout,
                BGFX_ATTRIB_POSITION,
                3,
                BGFX_ATTRIB_TYPE_FLOAT,
                false,
                false,
            );
            bgfx_vertex_layout_end(&mut layout);
            let texture =
                |format, flags| bgfx_create_texture_2d(size, size, false, 1, format, flags, null());
            let targets = [
                texture(BGFX_TEXTURE_FORMAT_RGBA8, BGFX_TEXTURE_RT),
                texture(BGFX_TEXTURE_FORMAT_D32F, BGFX_TEXTURE_RT_WRITE_ONLY),
            ];
            bgfx_set_view_frame_buffer(
                0,
                bgfx_create_frame_buffer_from_handles(2, targets.as_ptr(), true),
            );
            bgfx_set_view_rect(0, 0, 0, size, size);
            bgfx_set_view_clear(0, (BGFX_CLEAR_COLOR | BGFX_CLEAR_DEPTH) as u16, 0, 1.0, 0);
            let u_color = bgfx_create_uniform(c"u_color".as_ptr(), BGFX_UNIFORM_TYPE_VEC4, 1);
            let s_picture =
                bgfx_create_uniform(c"s_picture".as_ptr(), BGFX_UNIFORM_TYPE_SAMPLER, 1);
            let [vertex, fragment] = shaders.map(|bytes| bgfx_create_shader(memory(&bytes)));
            Ok(Self {
                is_gl,
                case,
                render_thread: Some(thread),
                render_clock,
                meshes: std::array::from_fn(|mesh| {
                    let vertices =
                        bgfx_create_vertex_buffer(memory(&cubes::vertices(mesh)), &layout, 0);
                    (vertices, bgfx_create_index_buffer(memory(&cubes::INDICES), 0))
                }),
                textures: std::array::from_fn(|material| {
                    let texel = memory(&cubes::texel(material));
                    bgfx_create_texture_2d(1, 1, false, 1, BGFX_TEXTURE_FORMAT_RGBA8, 0, texel)
                }),
                u_color,
                s_picture,
                program: bgfx_create_program(vertex, fragment, true),
                color: targets[0],
                readable: texture(
                    BGFX_TEXTURE_FORMAT_RGBA8,
                    BGFX_TEXTURE_BLIT_DST | BGFX_TEXTURE_READ_BACK,
                ),
            })
        }
    }
}

impl Drop for Bgfx {
    fn drop(&mut self) {
        // SAFETY: bgfx is running, and is not used again.
        unsafe { bgfx_shutdown() };
        self.render_thread.take().map(JoinHandle::join);
    }
}

impl Contender for Bgfx {
    fn record(&mut self, pose: &[Mat4]) -> Result<()> {
        // SAFETY: the handles are alive, and each matrix has its 16 floats.
        unsafe {
            bgfx_set_view_transform(
                0,
                cubes::view().as_ref().as_ptr().cast(),
                cubes::projection().as_ref().as_ptr().cast(),
            );
            let encoder = bgfx_encoder_begin(false);
            let use_look = |mesh: usize, material: usize| {
                bgfx_encoder_set_vertex_buffer(encoder, 0, self.meshes[mesh].0, 0, 8);
                bgfx_encoder_set_index_buffer(encoder, self.meshes[mesh].1, 0, 36);
                if self.case.has_materials() {
                    bgfx_encoder_set_texture(
                        encoder,
                        0,
                        self.s_picture,
                        self.textures[material],
                        u32::MAX,
                    );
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
            bgfx_encoder_set_state(encoder, STATE, 0);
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
                // Only discarding the state starts a new range of uniforms.
                Case::Mixed | Case::Unbatchable => {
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
                        bgfx_encoder_set_state(encoder, STATE, 0);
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
        // SAFETY: bgfx is running.
        unsafe { bgfx_frame(false) };
        Ok(())
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        let mut pixels = vec![0_u8; SIZE * SIZE * 4];
        let size = SIZE as u16;
        // SAFETY: `pixels` has room for the texture, and lives until the frame that fills it.
        unsafe {
            bgfx_blit(1, self.readable, 0, 0, 0, 0, self.color, 0, 0, 0, 0, size, size, 1);
            let ready = bgfx_read_texture(self.readable, pixels.as_mut_ptr().cast(), 0);
            while bgfx_frame(false) < ready {}
        }
        Ok(if self.is_gl { cubes::top_down(&pixels) } else { pixels })
    }

    fn background_cpu(&self) -> Duration {
        cpu_time(self.render_clock)
    }
}
