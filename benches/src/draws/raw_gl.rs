//! One instanced draw, written by hand in GL 3.3.

use anyhow::{Context, Result, anyhow, ensure};
use glam::Mat4;
use glow::HasContext;
use khronos_egl as egl;

use super::{
    cubes::{self, SIZE},
    race::Contender,
};

const VERTEX: &str = "#version 330
uniform mat4 camera;
layout(location = 0) in vec3 position;
layout(location = 1) in mat4 model;
void main() { gl_Position = camera * (model * vec4(position, 1.0)); }";
const FRAGMENT: &str = "#version 330
out vec4 color;
void main() { color = vec4(1.0); }";

pub struct RawGl {
    gl: glow::Context,
    egl: egl::DynamicInstance<egl::EGL1_4>,
    current: (egl::Display, egl::Context),
    is_current: bool,
}

impl RawGl {
    pub fn new() -> Result<Self> {
        // SAFETY: this is the system's EGL, and each GL call is on the context made current here.
        unsafe {
            let egl = egl::DynamicInstance::<egl::EGL1_4>::load_required()
                .map_err(|cause| anyhow!("{cause}"))?;
            let display = egl.get_display(egl::DEFAULT_DISPLAY).context("EGL has no display")?;
            egl.initialize(display)?;
            egl.bind_api(egl::OPENGL_API)?;
            let wanted = [
                egl::SURFACE_TYPE,
                egl::PBUFFER_BIT,
                egl::RENDERABLE_TYPE,
                egl::OPENGL_BIT,
                egl::NONE,
            ];
            let config = egl.choose_first_config(display, &wanted)?.context("EGL has no format")?;
            let version = [egl::CONTEXT_MAJOR_VERSION, 3, egl::CONTEXT_MINOR_VERSION, 3, egl::NONE];
            let context = egl.create_context(display, config, None, &version)?;
            egl.make_current(display, None, None, Some(context))?;
            let gl = glow::Context::from_loader_function(|name| {
                egl.get_proc_address(name).map_or(std::ptr::null(), |f| f as _)
            });
            set_up(&gl).map_err(|cause| anyhow!(cause))?;
            ensure!(gl.get_error() == glow::NO_ERROR, "the raw GL scene is wrong");
            egl.make_current(display, None, None, None)?;
            Ok(Self { gl, egl, current: (display, context), is_current: false })
        }
    }

    /// It stays current for a whole round, as in a program of its own, and for no one else's.
    fn set_current(&mut self, is_current: bool) {
        if std::mem::replace(&mut self.is_current, is_current) != is_current {
            let (display, context) = self.current;
            self.egl
                .make_current(display, None, None, is_current.then_some(context))
                .expect("the context is good");
        }
    }
}

/// Leaves the instance buffer bound.
///
/// # Safety
/// The context is current.
unsafe fn set_up(gl: &glow::Context) -> Result<(), String> {
    // SAFETY: the caller's promise.
    unsafe {
        gl.bind_framebuffer(glow::FRAMEBUFFER, Some(gl.create_framebuffer()?));
        for (format, place) in [
            (glow::RGBA8, glow::COLOR_ATTACHMENT0),
            (glow::DEPTH_COMPONENT24, glow::DEPTH_ATTACHMENT),
        ] {
            let storage = Some(gl.create_renderbuffer()?);
            gl.bind_renderbuffer(glow::RENDERBUFFER, storage);
            gl.renderbuffer_storage(glow::RENDERBUFFER, format, SIZE as i32, SIZE as i32);
            gl.framebuffer_renderbuffer(glow::FRAMEBUFFER, place, glow::RENDERBUFFER, storage);
        }
        gl.viewport(0, 0, SIZE as i32, SIZE as i32);
        gl.enable(glow::DEPTH_TEST);
        gl.depth_func(glow::LEQUAL);

        let program = gl.create_program()?;
        for (stage, source) in [(glow::VERTEX_SHADER, VERTEX), (glow::FRAGMENT_SHADER, FRAGMENT)] {
            let shader = gl.create_shader(stage)?;
            gl.shader_source(shader, source);
            gl.compile_shader(shader);
            gl.attach_shader(program, shader);
        }
        gl.link_program(program);
        gl.use_program(Some(program));
        let camera = cubes::projection() * cubes::view();
        gl.uniform_matrix_4_f32_slice(
            gl.get_uniform_location(program, "camera").as_ref(),
            false,
            camera.as_ref(),
        );

        gl.bind_vertex_array(Some(gl.create_vertex_array()?));
        gl.bind_buffer(glow::ELEMENT_ARRAY_BUFFER, Some(gl.create_buffer()?));
        gl.buffer_data_u8_slice(
            glow::ELEMENT_ARRAY_BUFFER,
            bytemuck::cast_slice(&cubes::INDICES),
            glow::STATIC_DRAW,
        );
        gl.bind_buffer(glow::ARRAY_BUFFER, Some(gl.create_buffer()?));
        gl.buffer_data_u8_slice(
            glow::ARRAY_BUFFER,
            bytemuck::cast_slice(&cubes::vertices(0)),
            glow::STATIC_DRAW,
        );
        gl.vertex_attrib_pointer_f32(0, 3, glow::FLOAT, false, 12, 0);
        gl.bind_buffer(glow::ARRAY_BUFFER, Some(gl.create_buffer()?));
        for column in 0..4 {
            gl.vertex_attrib_pointer_f32(1 + column, 4, glow::FLOAT, false, 64, column as i32 * 16);
            gl.vertex_attrib_divisor(1 + column, 1);
        }
        (0..5).for_each(|index| gl.enable_vertex_attrib_array(index));
    }
    Ok(())
}

impl Contender for RawGl {
    fn record(&mut self, pose: &[Mat4]) -> Result<()> {
        self.set_current(true);
        // SAFETY: the context is current, and the buffer gets an instance for each cube.
        unsafe {
            self.gl.clear(glow::COLOR_BUFFER_BIT | glow::DEPTH_BUFFER_BIT);
            self.gl.buffer_data_u8_slice(
                glow::ARRAY_BUFFER,
                bytemuck::cast_slice(pose),
                glow::STREAM_DRAW,
            );
            self.gl.draw_elements_instanced(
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
        // SAFETY: the context is current.
        unsafe { self.gl.flush() };
        Ok(())
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        let mut pixels = vec![0; SIZE * SIZE * 4];
        let size = SIZE as i32;
        // SAFETY: the context is current, and `pixels` has room.
        unsafe {
            self.gl.read_pixels(
                0,
                0,
                size,
                size,
                glow::RGBA,
                glow::UNSIGNED_BYTE,
                glow::PixelPackData::Slice(Some(&mut pixels)),
            )
        };
        self.set_current(false);
        Ok(cubes::top_down(&pixels))
    }
}
