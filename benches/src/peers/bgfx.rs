//! bgfx with its render thread, drawing into a square that can be read back.

use std::{
    ffi::CStr,
    mem::zeroed,
    os::unix::thread::JoinHandleExt,
    ptr::null,
    sync::mpsc,
    thread::{self, JoinHandle},
    time::Duration,
};

use anyhow::{Result, ensure};
use bgfx_sys::*;

use super::bgfx_shader::Stage;
use crate::{measure::cpu_time, picture};

pub const VERSION: &str = "bgfx-sys 0.15.0";

/// Tests and writes the depth, and nothing else.
pub const DEPTH_ONLY: u64 = BGFX_STATE_DEPTH_TEST_LEQUAL as u64 | BGFX_STATE_WRITE_Z;
pub const OPAQUE: u64 = (BGFX_STATE_WRITE_RGB | BGFX_STATE_WRITE_A) as u64 | DEPTH_ONLY;

pub type Mesh = (bgfx_vertex_buffer_handle_t, bgfx_index_buffer_handle_t);

/// bgfx runs for as long as this lives, and starts only once in a process.
pub struct Runtime {
    pub is_gl: bool,
    size: u16,
    view: u16,
    render_thread: Option<JoinHandle<()>>,
    render_clock: libc::clockid_t,
    color: bgfx_texture_handle_t,
    readable: bgfx_texture_handle_t,
}

fn memory<T>(items: &[T]) -> *const bgfx_memory_t {
    // SAFETY: bgfx copies the bytes.
    unsafe { bgfx_copy(items.as_ptr().cast(), size_of_val(items) as u32) }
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

impl Runtime {
    /// `view` clears the square and draws into it. It must be the last view in use.
    pub fn new(is_gl: bool, view: u16, size: u16) -> Result<Self> {
        let thread = start_render_thread()?;
        let mut render_clock = 0;
        // SAFETY: this is bgfx's documented start, and all that the calls point to is alive.
        unsafe {
            libc::pthread_getcpuclockid(thread.as_pthread_t(), &mut render_clock);
            let mut init = zeroed();
            bgfx_init_ctor(&mut init);
            init.type_ = if is_gl { BGFX_RENDERER_TYPE_OPENGL } else { BGFX_RENDERER_TYPE_VULKAN };
            (init.resolution.width, init.resolution.height) = (0, 0);
            ensure!(
                bgfx_init(&init) && bgfx_get_renderer_type() == init.type_,
                "bgfx cannot start"
            );

            let texture =
                |format, flags| bgfx_create_texture_2d(size, size, false, 1, format, flags, null());
            let targets = [
                texture(BGFX_TEXTURE_FORMAT_RGBA8, BGFX_TEXTURE_RT),
                texture(BGFX_TEXTURE_FORMAT_D32F, BGFX_TEXTURE_RT_WRITE_ONLY),
            ];
            let frame_buffer = bgfx_create_frame_buffer_from_handles(2, targets.as_ptr(), true);
            bgfx_set_view_frame_buffer(view, frame_buffer);
            bgfx_set_view_rect(view, 0, 0, size, size);
            bgfx_set_view_clear(view, (BGFX_CLEAR_COLOR | BGFX_CLEAR_DEPTH) as u16, 0, 1.0, 0);
            Ok(Self {
                is_gl,
                size,
                view,
                render_thread: Some(thread),
                render_clock,
                color: targets[0],
                readable: texture(
                    BGFX_TEXTURE_FORMAT_RGBA8,
                    BGFX_TEXTURE_BLIT_DST | BGFX_TEXTURE_READ_BACK,
                ),
            })
        }
    }

    /// Each attribute comes with its count of floats.
    pub fn create_mesh<Vertex>(
        &self,
        attributes: &[(bgfx_attrib_t, u8)],
        vertices: &[Vertex],
        indices: &[u16],
    ) -> Mesh {
        // SAFETY: bgfx is running, and fills the layout before it reads it.
        unsafe {
            let mut layout = zeroed();
            bgfx_vertex_layout_begin(&mut layout, bgfx_get_renderer_type());
            for &(name, floats) in attributes {
                bgfx_vertex_layout_add(
                    &mut layout,
                    name,
                    floats,
                    BGFX_ATTRIB_TYPE_FLOAT,
                    false,
                    false,
                );
            }
            bgfx_vertex_layout_end(&mut layout);
            (
                bgfx_create_vertex_buffer(memory(vertices), &layout, 0),
                bgfx_create_index_buffer(memory(indices), 0),
            )
        }
    }

    /// A square, filtered linearly and clamped, as kakan's are by default.
    pub fn create_texture(&self, texels: &[[u8; 4]]) -> bgfx_texture_handle_t {
        let size = texels.len().isqrt() as u16;
        let flags = BGFX_SAMPLER_UVW_CLAMP.into();
        // SAFETY: bgfx is running.
        unsafe {
            bgfx_create_texture_2d(
                size,
                size,
                false,
                1,
                BGFX_TEXTURE_FORMAT_RGBA8,
                flags,
                memory(texels),
            )
        }
    }

    pub fn create_uniform(&self, name: &CStr, kind: bgfx_uniform_type_t) -> bgfx_uniform_handle_t {
        // SAFETY: bgfx is running, and copies the name.
        unsafe { bgfx_create_uniform(name.as_ptr(), kind, 1) }
    }

    pub fn create_program(
        &self,
        vertex: &Stage<'_>,
        fragment: &Stage<'_>,
    ) -> Result<bgfx_program_handle_t> {
        let stages = [vertex.compile(self.is_gl)?, fragment.compile(self.is_gl)?];
        // SAFETY: bgfx is running, and the bytes are in its format.
        unsafe {
            let [vertex, fragment] = stages.map(|bytes| bgfx_create_shader(memory(&bytes)));
            Ok(bgfx_create_program(vertex, fragment, true))
        }
    }

    pub fn end_frame(&self) {
        // SAFETY: bgfx is running.
        unsafe { bgfx_frame(false) };
    }

    /// Waits until all is drawn, and gives RGBA rows from the top down.
    pub fn read(&self) -> Vec<u8> {
        let size = self.size;
        let width = usize::from(size);
        let mut pixels = vec![0_u8; width * width * 4];
        // SAFETY: `pixels` has room for the texture, and lives until the frame that fills it.
        unsafe {
            bgfx_blit(
                self.view + 1,
                self.readable,
                0,
                0,
                0,
                0,
                self.color,
                0,
                0,
                0,
                0,
                size,
                size,
                1,
            );
            let ready = bgfx_read_texture(self.readable, pixels.as_mut_ptr().cast(), 0);
            while bgfx_frame(false) < ready {}
        }
        if self.is_gl { picture::top_down(&pixels, width) } else { pixels }
    }

    pub fn render_thread_cpu(&self) -> Duration {
        cpu_time(self.render_clock)
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        // SAFETY: bgfx is running, and is not used again.
        unsafe { bgfx_shutdown() };
        self.render_thread.take().map(JoinHandle::join);
    }
}
