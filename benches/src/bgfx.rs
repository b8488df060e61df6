//! bgfx, with its render thread, and an encoder that submits each cube.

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

use crate::{
    cubes::{self, SIZE},
    race::{Contender, cpu_time},
};

const VERTEX: &str = "#version 450
layout(binding = 0) uniform Block { mat4 u_modelViewProj; };
layout(location = 0) in vec3 a_position;
void main() { gl_Position = u_modelViewProj * vec4(a_position, 1.0); }";
const FRAGMENT: &str = "#version 450
layout(location = 0) out vec4 color;
void main() { color = vec4(1.0); }";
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
fn container(code: &[u8], is_vertex: bool) -> Vec<u8> {
    const MATRIX: &[u8] = b"u_modelViewProj";
    let words =
        |words: &[u16]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
    // The version, and two hashes of the varyings.
    let mut bytes =
        [if is_vertex { b"VSH" } else { b"FSH" }, &[11, 0, 0, 0, 0, 0, 0, 0, 0][..]].concat();
    bytes.extend(words(&[is_vertex.into()]));
    if is_vertex {
        // One mat4, at offset 0, in four registers.
        bytes.extend([&[MATRIX.len() as u8], MATRIX, &[4, 1], &words(&[0, 4, 0, 0])].concat());
    }
    bytes.extend([&(code.len() as u32).to_le_bytes(), code, &[0, is_vertex.into()]].concat());
    // The position attribute, and the size of the uniform block.
    bytes.extend(words(if is_vertex { &[1, 64] } else { &[0] }));
    bytes
}

fn memory<T>(items: &[T]) -> *const bgfx_memory_t {
    // SAFETY: bgfx copies the bytes.
    unsafe { bgfx_copy(items.as_ptr().cast(), size_of_val(items) as u32) }
}

pub struct Bgfx {
    is_gl: bool,
    render_thread: Option<JoinHandle<()>>,
    render_clock: libc::clockid_t,
    vertices: bgfx_vertex_buffer_handle_t,
    indices: bgfx_index_buffer_handle_t,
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
    pub fn new(is_gl: bool) -> Result<Self> {
        let shaders = match is_gl {
            true => {
                [container(GL_VERTEX.as_bytes(), true), container(GL_FRAGMENT.as_bytes(), false)]
            }
            false => [
                container(&spirv("a.vert", VERTEX)?, true),
                container(&spirv("a.frag", FRAGMENT)?, false),
            ],
        };
        let (thread, mut render_clock, size) = (start_render_thread()?, 0, SIZE as u16);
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
            let [vertex, fragment] = shaders.map(|bytes| bgfx_create_shader(memory(&bytes)));
            Ok(Self {
                is_gl,
                render_thread: Some(thread),
                render_clock,
                vertices: bgfx_create_vertex_buffer(memory(&cubes::VERTICES), &layout, 0),
                indices: bgfx_create_index_buffer(memory(&cubes::INDICES), 0),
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
    fn record(&mut self, pose: &[Mat4]) {
        // SAFETY: the handles are alive, and each matrix has its 16 floats.
        unsafe {
            bgfx_set_view_transform(
                0,
                cubes::view().as_ref().as_ptr().cast(),
                cubes::projection().as_ref().as_ptr().cast(),
            );
            let encoder = bgfx_encoder_begin(false);
            // Set once and kept from one submit to the next, which is bgfx's cheapest way.
            bgfx_encoder_set_vertex_buffer(encoder, 0, self.vertices, 0, 8);
            bgfx_encoder_set_index_buffer(encoder, self.indices, 0, 36);
            bgfx_encoder_set_state(encoder, STATE, 0);
            for transform in pose {
                bgfx_encoder_set_transform(encoder, transform.as_ref().as_ptr().cast(), 1);
                bgfx_encoder_submit(encoder, 0, self.program, 0, BGFX_DISCARD_TRANSFORM as u8);
            }
            bgfx_encoder_discard(encoder, BGFX_DISCARD_ALL as u8);
            bgfx_encoder_end(encoder);
        }
    }

    fn end_frame(&mut self) -> Result<()> {
        // SAFETY: bgfx is running.
        unsafe { bgfx_frame(false) };
        Ok(())
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        let (mut pixels, size) = (vec![0_u8; SIZE * SIZE * 4], SIZE as u16);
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
