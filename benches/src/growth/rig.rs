//! A small context with one triangle, and the calls that the cases share.

use std::{
    ffi::CStr,
    mem::zeroed,
    ops::Deref,
    ptr::{null, null_mut},
};

use anyhow::{Result, ensure};
use glam::Mat4;

use crate::{
    abi::*,
    api::{Functions, call, desc},
    measure::cpu_time,
    session::Session,
};

pub struct Rig<'a> {
    session: Session<'a>,
    pub mesh: Mesh,
}

impl<'a> Deref for Rig<'a> {
    type Target = Session<'a>;

    fn deref(&self) -> &Session<'a> {
        &self.session
    }
}

/// Seconds of the whole process, so that a software driver's threads count and other programs do not.
pub fn cpu(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = cpu_time(libc::CLOCK_PROCESS_CPUTIME_ID);
    work()?;
    Ok((cpu_time(libc::CLOCK_PROCESS_CPUTIME_ID) - start).as_secs_f64())
}

/// Of the cheapest of several times, since the first ones grow tables.
pub fn steady_cpu(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut least = f64::INFINITY;
    for _ in 0..6 {
        least = least.min(cpu(&mut work)?);
    }
    Ok(least)
}

/// From 0 to 1, and the same for the same seed.
pub fn random(seed: u32) -> f32 {
    let mixed = u64::from(seed).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((mixed ^ mixed >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93) >> 40) as f32 / (1 << 24) as f32
}

impl<'a> Rig<'a> {
    pub fn null(api: &'a Functions) -> Result<Self> {
        Self::new(api, BACKEND_NULL, 0)
    }

    pub fn new(api: &'a Functions, backend: u32, flags: u32) -> Result<Self> {
        // SAFETY: zero is valid in the descriptor.
        let session = Session::with(
            api,
            unsafe { desc!(ContextDesc { backend: backend, flags: flags }) },
            16,
        )?;
        let mut rig = Self { session, mesh: Mesh::default() };
        rig.mesh = rig.new_mesh()?;
        rig.small_frame()?;
        Ok(rig)
    }

    /// Its vertices have 8 bytes.
    pub fn new_mesh(&self) -> Result<Mesh> {
        let corners = [0.0_f32, 0.0, 0.01, 0.0, 0.0, 0.01];
        let attributes = [c"a_position", c"a_texcoord"].map(|name| Attribute {
            name: name.as_ptr(),
            format: ATTRIBUTE_FLOAT2,
            offset: 0,
        });
        let mut mesh = Mesh::default();
        // SAFETY: zero is valid in the descriptor, and all that it points to is alive.
        unsafe {
            let desc = desc!(MeshDesc {
                vertices: corners.as_ptr().cast(),
                vertex_count: 3,
                vertex_stride: 8,
                attributes: attributes.as_ptr(),
                attribute_count: 2,
                attribute_stride: size_of::<Attribute>() as u32,
            });
            call!(self.api, mesh_create(self.context, &desc, &mut mesh));
        }
        Ok(mesh)
    }

    pub fn new_texture(&self, side: u32, flags: u32) -> Result<Texture> {
        let mut texture = Texture::default();
        // SAFETY: zero is valid in the descriptor.
        unsafe {
            let desc = desc!(TextureDesc { width: side, height: side, flags: flags });
            call!(self.api, texture_create(self.context, &desc, &mut texture));
        }
        Ok(texture)
    }

    pub fn write_texel(&self, texture: Texture, x: u32) -> Result<()> {
        let area = Rect { x: x as i32, y: 0, width: 1, height: 1 };
        // SAFETY: there are four bytes for the one texel.
        unsafe {
            call!(self.api, texture_write(texture, 0, 0, &area, [u8::MAX; 4].as_ptr().cast(), 4, 0))
        };
        Ok(())
    }

    pub fn uniform(&self, name: &CStr) -> Result<Uniform> {
        let mut uniform = Uniform::default();
        // SAFETY: the name ends with a zero.
        unsafe { call!(self.api, uniform_intern(self.context, name.as_ptr(), &mut uniform)) };
        Ok(uniform)
    }

    pub fn set_texture(&self, name: &CStr, texture: Texture) -> Result<()> {
        // SAFETY: null is the default sampler.
        unsafe {
            call!(self.api, state_set_texture(self.recorder, self.uniform(name)?, texture, null()))
        };
        Ok(())
    }

    pub fn start_on_surface(&self) -> Result<()> {
        self.begin(Mat4::IDENTITY, Mat4::IDENTITY)
    }

    pub fn start_on(&self, texture: Texture, flags: u32) -> Result<()> {
        // SAFETY: zero is valid in the descriptor.
        unsafe {
            let mut desc = desc!(TargetDesc { flags: flags });
            desc.colors[0].texture = texture;
            call!(self.api, target_new(self.recorder, &desc, null_mut()));
        }
        Ok(())
    }

    pub fn draw(&self, id: u64) -> Result<()> {
        self.add_job(id, 0, 0, 0)
    }

    pub fn add_job(&self, id: u64, flags: u32, ticket: u32, priority: i32) -> Result<()> {
        // SAFETY: zero is valid in the descriptor.
        unsafe {
            let desc = desc!(JobDesc {
                visual: Visual { id },
                flags: flags,
                ticket: ticket.into(),
                priority: priority
            });
            call!(self.api, job_new(self.recorder, &desc, null_mut()));
        }
        Ok(())
    }

    pub fn small_frame(&self) -> Result<()> {
        self.start_on_surface()?;
        self.draw(self.mesh.id)?;
        self.end_frame()
    }

    pub fn flush(&self) -> Result<()> {
        // SAFETY: it takes no pointer.
        unsafe { call!(self.api, context_flush(self.context)) };
        Ok(())
    }

    /// Fails unless the last frame drew all its jobs, and so was worth timing.
    pub fn check_drew(&self, jobs: u32) -> Result<()> {
        let stats = self.stats()?;
        ensure!(
            stats.jobs == jobs && stats.dropped_jobs == 0,
            "{} jobs, of which {} were dropped",
            stats.jobs,
            stats.dropped_jobs
        );
        Ok(())
    }
}
