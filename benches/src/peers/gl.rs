//! A GL 3.3 context from EGL, drawing into a square that can be read back.

use anyhow::{Context, Error, Result, anyhow, ensure};
use glow::HasContext;
use khronos_egl as egl;

use crate::picture;

pub struct GlContext {
    pub gl: glow::Context,
    /// The square's colour and depth.
    pub frame_buffer: glow::Framebuffer,
    size: i32,
    egl: egl::DynamicInstance<egl::EGL1_4>,
    current: (egl::Display, egl::Context),
    is_current: bool,
}

impl GlContext {
    /// The new context is current, with the square bound and the depth test on.
    pub fn new(size: i32) -> Result<Self> {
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
            let frame_buffer = gl.create_framebuffer().map_err(Error::msg)?;
            gl.bind_framebuffer(glow::FRAMEBUFFER, Some(frame_buffer));
            for (format, place) in [
                (glow::RGBA8, glow::COLOR_ATTACHMENT0),
                (glow::DEPTH_COMPONENT24, glow::DEPTH_ATTACHMENT),
            ] {
                let storage = Some(gl.create_renderbuffer().map_err(Error::msg)?);
                gl.bind_renderbuffer(glow::RENDERBUFFER, storage);
                gl.renderbuffer_storage(glow::RENDERBUFFER, format, size, size);
                gl.framebuffer_renderbuffer(glow::FRAMEBUFFER, place, glow::RENDERBUFFER, storage);
            }
            gl.viewport(0, 0, size, size);
            gl.enable(glow::DEPTH_TEST);
            gl.depth_func(glow::LEQUAL);
            Ok(Self { gl, frame_buffer, size, egl, current: (display, context), is_current: true })
        }
    }

    /// It stays current for a whole round, as in a program of its own, and for no one else's.
    pub fn set_current(&mut self, is_current: bool) {
        if std::mem::replace(&mut self.is_current, is_current) != is_current {
            let (display, context) = self.current;
            self.egl
                .make_current(display, None, None, is_current.then_some(context))
                .expect("the context is good");
        }
    }

    pub fn create_program(&mut self, vertex: &str, fragment: &str) -> Result<glow::Program> {
        self.set_current(true);
        let gl = &self.gl;
        // SAFETY: the context is current.
        unsafe {
            let program = gl.create_program().map_err(Error::msg)?;
            for (stage, source) in
                [(glow::VERTEX_SHADER, vertex), (glow::FRAGMENT_SHADER, fragment)]
            {
                let shader = gl.create_shader(stage).map_err(Error::msg)?;
                gl.shader_source(shader, source);
                gl.compile_shader(shader);
                gl.attach_shader(program, shader);
            }
            gl.link_program(program);
            ensure!(gl.get_program_link_status(program), "{}", gl.get_program_info_log(program));
            Ok(program)
        }
    }

    /// Leaves the buffer bound to `target`.
    pub fn create_buffer(&mut self, target: u32, bytes: &[u8]) -> Result<()> {
        self.set_current(true);
        // SAFETY: the context is current.
        unsafe {
            self.gl.bind_buffer(target, Some(self.gl.create_buffer().map_err(Error::msg)?));
            self.gl.buffer_data_u8_slice(target, bytes, glow::STATIC_DRAW);
        }
        Ok(())
    }

    /// Fails if a call so far was wrong, and leaves the thread to the other contenders.
    pub fn finish_setup(&mut self) -> Result<()> {
        self.set_current(true);
        // SAFETY: the context is current.
        let error = unsafe { self.gl.get_error() };
        ensure!(error == glow::NO_ERROR, "raw GL has the error {error:#x}");
        self.set_current(false);
        Ok(())
    }

    pub fn end_frame(&mut self) {
        self.set_current(true);
        // SAFETY: the context is current.
        unsafe { self.gl.flush() };
    }

    /// Ends a round. The square must be bound, and its RGBA rows come from the top down.
    pub fn read(&mut self) -> Vec<u8> {
        self.set_current(true);
        let size = self.size;
        let mut pixels = vec![0; (size * size * 4) as usize];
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
        picture::top_down(&pixels, size as usize)
    }
}
