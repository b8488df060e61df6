//! A context with a square surface and a recorder, as every benchmark needs.

use std::{ffi::CStr, mem::zeroed, ptr::null_mut};

use anyhow::{Result, ensure};
use glam::Mat4;

use crate::{
    abi::*,
    api::{Functions, call, desc},
};

pub struct Session<'a> {
    pub api: &'a Functions,
    pub context: Context,
    pub recorder: Recorder,
    size: u32,
}

impl<'a> Session<'a> {
    pub fn new(api: &'a Functions, backend: u32, size: u32) -> Result<Self> {
        // SAFETY: zero is valid in the descriptor.
        Self::with(api, unsafe { desc!(ContextDesc { backend: backend }) }, size)
    }

    /// All that `options` points to is alive.
    pub fn with(api: &'a Functions, options: ContextDesc, size: u32) -> Result<Self> {
        let mut session =
            Self { api, context: Context::default(), recorder: Recorder::default(), size };
        // SAFETY: zero is valid in the descriptor, and the outputs are valid to write to.
        unsafe {
            let surface = desc!(SurfaceDesc { width: size, height: size });
            call!(
                api,
                context_create(&ContextDesc { surface: &surface, ..options }, &mut session.context)
            );
            call!(api, recorder_create(session.context, &mut session.recorder));
        }
        Ok(session)
    }

    /// Each attribute is a name, a format and an offset.
    pub fn create_mesh<Vertex>(
        &self,
        attributes: &[(&CStr, u32, u32)],
        vertices: &[Vertex],
        indices: &[u16],
    ) -> Result<Mesh> {
        let attributes: Vec<Attribute> = attributes
            .iter()
            .map(|&(name, format, offset)| Attribute { name: name.as_ptr(), format, offset })
            .collect();
        let mut mesh = Mesh::default();
        // SAFETY: zero is valid in the descriptor, and each array has the count given.
        unsafe {
            let desc = desc!(MeshDesc {
                vertices: vertices.as_ptr().cast(),
                vertex_count: vertices.len() as u32,
                vertex_stride: size_of::<Vertex>() as u32,
                indices: indices.as_ptr().cast(),
                index_count: indices.len() as u32,
                attributes: attributes.as_ptr(),
                attribute_count: attributes.len() as u32,
                attribute_stride: size_of::<Attribute>() as u32,
            });
            call!(self.api, mesh_create(self.context, &desc, &mut mesh));
        }
        Ok(mesh)
    }

    /// The texels make a square.
    pub fn create_texture(&self, texels: &[[u8; 4]]) -> Result<Texture> {
        let size = texels.len().isqrt() as u32;
        let mut texture = Texture::default();
        // SAFETY: zero is valid in the descriptor, and the texels have the size given.
        unsafe {
            let desc = desc!(TextureDesc {
                width: size,
                height: size,
                pixels: texels.as_ptr().cast(),
                pixels_size: size_of_val(texels)
            });
            call!(self.api, texture_create(self.context, &desc, &mut texture));
        }
        Ok(texture)
    }

    pub fn create_shader(&self, vertex: &CStr, fragment: &CStr) -> Result<Shader> {
        let mut shader = Shader::default();
        // SAFETY: zero is valid in the descriptor, and the sources end in a zero.
        unsafe {
            let desc = desc!(ShaderDesc {
                vertex_source: vertex.as_ptr(),
                fragment_source: fragment.as_ptr()
            });
            call!(self.api, shader_create(self.context, &desc, &mut shader));
        }
        Ok(shader)
    }

    pub fn intern(&self, name: &CStr) -> Result<Uniform> {
        let mut uniform = Uniform::default();
        // SAFETY: the name ends in a zero, and the output is valid to write to.
        unsafe { call!(self.api, uniform_intern(self.context, name.as_ptr(), &mut uniform)) };
        Ok(uniform)
    }

    /// Starts a target on the surface, and clears that.
    pub fn begin(&self, view: Mat4, projection: Mat4) -> Result<()> {
        self.begin_in(self.recorder, TARGET_CLEAR_COLOR | TARGET_CLEAR_DEPTH, view, projection)
    }

    pub fn begin_in(
        &self,
        recorder: Recorder,
        flags: u32,
        view: Mat4,
        projection: Mat4,
    ) -> Result<()> {
        // SAFETY: zero is valid in the descriptor, and each matrix has its 16 floats.
        unsafe {
            call!(self.api, target_new(recorder, &desc!(TargetDesc { flags: flags }), null_mut()));
            call!(
                self.api,
                state_set_camera(recorder, view.as_ref().as_ptr(), projection.as_ref().as_ptr())
            );
        }
        Ok(())
    }

    pub fn submit(&self) -> Result<()> {
        // SAFETY: there is one recorder.
        unsafe { call!(self.api, frame_submit(self.context, &self.recorder, 1, WAIT_FOREVER)) };
        Ok(())
    }

    pub fn render(&self) -> Result<()> {
        // SAFETY: it takes no pointer.
        unsafe { call!(self.api, frame_render(self.context, 0)) };
        Ok(())
    }

    pub fn end_frame(&self) -> Result<()> {
        self.submit().and_then(|()| self.render())
    }

    /// Waits until all is drawn, and gives RGBA rows from the top down.
    pub fn read(&self) -> Result<Vec<u8>> {
        let mut surface = Surface::default();
        let mut pixels = vec![0; (self.size * self.size * 4) as usize];
        // SAFETY: `pixels` has the size given.
        unsafe {
            call!(self.api, context_get_surface(self.context, &mut surface));
            call!(self.api, surface_read(surface, pixels.as_mut_ptr().cast(), pixels.len(), 0));
        }
        Ok(pixels)
    }

    pub fn stats(&self) -> Result<Stats> {
        // SAFETY: zero is valid in the record, and it is valid to write to.
        unsafe {
            let mut stats = desc!(Stats {});
            call!(self.api, context_get_stats(self.context, &mut stats));
            Ok(stats)
        }
    }

    /// Fails if the last frame drew nothing, or left out a job for any reason but culling.
    pub fn ensure_nothing_dropped(&self) -> Result<()> {
        let Stats { dropped_jobs, instances, .. } = self.stats()?;
        ensure!(dropped_jobs == 0, "kakan dropped {dropped_jobs} jobs");
        ensure!(instances > 0, "kakan drew nothing");
        Ok(())
    }

    pub fn device_name(&self) -> Result<String> {
        // SAFETY: as in `stats`, and kakan ends the name with a zero.
        unsafe {
            let mut info = desc!(ContextInfo {});
            call!(self.api, context_get_info(self.context, &mut info));
            Ok(CStr::from_ptr(info.device_name.as_ptr()).to_string_lossy().into_owned())
        }
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        // SAFETY: it takes no pointer.
        unsafe { (self.api.context_destroy)(self.context) };
    }
}
