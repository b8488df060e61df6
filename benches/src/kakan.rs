//! kakan as a contender.

use std::{
    ffi::CStr,
    mem::zeroed,
    path::Path,
    ptr::{null, null_mut},
};

use anyhow::{Result, ensure};
use glam::Mat4;

use crate::{
    abi::*,
    api::{Functions, call, desc},
    cubes::{self, COUNT, SIZE},
    race::Contender,
};

const VERTEX: &CStr =
    c"attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); }";
const FRAGMENT: &CStr = c"void main() { gl_FragColor = vec4(1.0); }";

pub struct Kakan {
    api: Functions,
    context: Context,
    recorder: Recorder,
    cube: Mesh,
    shader: Shader,
}

impl Kakan {
    pub fn new(library: &Path, backend: u32) -> Result<Self> {
        let api = Functions::load(library)?;
        let (mut context, mut recorder, mut cube, mut shader) = Default::default();
        let position =
            Attribute { name: c"a_position".as_ptr(), format: ATTRIBUTE_FLOAT3, offset: 0 };
        // SAFETY: zero is valid in every descriptor, and all that they point to is alive.
        unsafe {
            let surface = desc!(SurfaceDesc { width: SIZE as u32, height: SIZE as u32 });
            let desc = desc!(ContextDesc {
                backend: backend,
                clip_depth: CLIP_DEPTH_ZERO_TO_ONE,
                surface: &surface
            });
            call!(api, context_create(&desc, &mut context));
            call!(api, recorder_create(context, &mut recorder));
            let mesh = desc!(MeshDesc {
                vertices: cubes::VERTICES.as_ptr().cast(),
                vertex_count: 8,
                vertex_stride: 12,
                indices: cubes::INDICES.as_ptr().cast(),
                index_count: 36,
                attributes: &position,
                attribute_count: 1,
                attribute_stride: size_of::<Attribute>() as u32,
            });
            call!(api, mesh_create(context, &mesh, &mut cube));
            let sources = desc!(ShaderDesc {
                vertex_source: VERTEX.as_ptr(),
                fragment_source: FRAGMENT.as_ptr()
            });
            call!(api, shader_create(context, &sources, &mut shader));
        }
        Ok(Self { api, context, recorder, cube, shader })
    }

    fn stats(&self) -> Result<Stats> {
        // SAFETY: zero is valid in the record, and it is valid to write to.
        unsafe {
            let mut stats = desc!(Stats {});
            call!(self.api, context_get_stats(self.context, &mut stats));
            Ok(stats)
        }
    }

    pub fn device_name(&self) -> Result<String> {
        // SAFETY: as in `stats`, and kakan ends the name with a zero.
        unsafe {
            let mut info = desc!(ContextInfo {});
            call!(self.api, context_get_info(self.context, &mut info));
            Ok(CStr::from_ptr(info.device_name.as_ptr()).to_string_lossy().into_owned())
        }
    }

    pub fn steady_frame_allocations(&mut self) -> Result<u64> {
        let (pose, before) = (cubes::pose(0.0), self.stats()?.heap_allocations);
        self.record(&pose);
        self.end_frame()?;
        Ok(self.stats()?.heap_allocations - before)
    }
}

impl Drop for Kakan {
    fn drop(&mut self) {
        // SAFETY: it takes no pointer.
        unsafe { (self.api.context_destroy)(self.context) };
    }
}

impl Contender for Kakan {
    /// A call that fails here shows in `read`, as a frame that lacks cubes.
    fn record(&mut self, pose: &[Mat4]) {
        let Self { api, recorder, .. } = self;
        // SAFETY: each matrix has its 16 floats.
        unsafe {
            (api.target_new)(
                *recorder,
                &desc!(TargetDesc { flags: TARGET_CLEAR_COLOR | TARGET_CLEAR_DEPTH }),
                null_mut(),
            );
            (api.state_set_camera)(
                *recorder,
                cubes::view().as_ref().as_ptr(),
                cubes::projection().as_ref().as_ptr(),
            );
            (api.state_set_shader)(*recorder, self.shader);
            for transform in pose {
                (api.job_draw)(
                    *recorder,
                    Visual { id: self.cube.id },
                    transform.as_ref().as_ptr(),
                    null(),
                );
            }
        }
    }

    fn end_frame(&mut self) -> Result<()> {
        // SAFETY: there is one recorder.
        unsafe {
            call!(self.api, frame_submit(self.context, &self.recorder, 1, WAIT_FOREVER));
            call!(self.api, frame_render(self.context, 0));
        }
        Ok(())
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        let (mut surface, mut pixels) = (Surface::default(), vec![0_u8; SIZE * SIZE * 4]);
        // SAFETY: `pixels` has the size given.
        unsafe {
            call!(self.api, context_get_surface(self.context, &mut surface));
            call!(self.api, surface_read(surface, pixels.as_mut_ptr().cast(), pixels.len(), 0));
        }
        let drawn = self.stats()?.instances;
        ensure!(drawn as usize == COUNT, "kakan drew {drawn} cubes");
        Ok(pixels)
    }
}
