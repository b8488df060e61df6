//! Memory that is shared, that goes back, and that a steady frame does not ask for.

use std::{ffi::CStr, mem::zeroed};

use anyhow::{Result, ensure};

use super::rig::Rig;
use crate::{
    abi::*,
    api::{Functions, call, desc},
};

/// By how many times its size the heap grows, when 100 deferred groups draw one transient mesh.
pub fn deferred_transient_copies(api: &Functions) -> Result<f64> {
    let rig = Rig::null(api)?;
    let vertices = vec![[0.0_f32; 2]; 150_000];
    let mut mesh = Visual::default();
    rig.start_on(rig.new_texture(8, TEXTURE_TARGET)?, TARGET_CLEAR_COLOR)?;
    let before = rig.stats()?.heap_bytes;
    // SAFETY: zero is valid in the descriptor, and the vertices are alive.
    unsafe {
        let desc = desc!(TransientDesc {
            like: rig.mesh,
            vertices: vertices.as_ptr().cast(),
            vertex_count: vertices.len() as u32,
            vertex_stride: 8
        });
        call!(api, mesh_transient(rig.recorder, &desc, &mut mesh));
    }
    for ticket in 0..100 {
        rig.add_job(mesh.id, JOB_DEFERRED, ticket, 0)?;
    }
    rig.submit()?;
    Ok((rig.stats()?.heap_bytes - before) as f64 / size_of_val(&vertices[..]) as f64)
}

/// The share of the heap and GPU memory of a frame of 500,000 jobs that Vulkan holds 1,000 small frames later.
pub fn left_of_peak(api: &Functions) -> Result<f64> {
    let rig = Rig::new(api, BACKEND_VULKAN, 0)?;
    let bytes = || rig.stats().map(|stats| (stats.heap_bytes + stats.gpu_bytes) as f64);
    rig.start_on_surface()?;
    for _ in 0..500_000 {
        rig.draw(rig.mesh.id)?;
    }
    rig.end_frame()?;
    let peak = bytes()?;
    for _ in 0..1000 {
        rig.small_frame()?;
    }
    Ok(bytes()? / peak)
}

/// For each frame that poses and draws 100 figures, and writes a texture 8 times.
pub fn steady_allocations(api: &Functions) -> Result<f64> {
    let rig = Rig::null(api)?;
    let atlas = rig.new_texture(8, 0)?;
    let mut model = Model::default();
    let mut figures = [Figure::default(); 100];
    // SAFETY: zero is valid in every record, all that they point to is alive, and the handles are valid to
    // write to.
    unsafe {
        let bone = Bone { parent: -1, ..zeroed() };
        let vertices = [ModelVertex { weights: [1.0, 0.0, 0.0, 0.0], ..zeroed() }; 3];
        let indices = [0, 1, 2];
        let desc = desc!(ModelDesc {
            bones: &bone,
            bone_count: 1,
            bone_stride: size_of::<Bone>() as u32,
            vertices: vertices.as_ptr(),
            vertex_count: 3,
            vertex_stride: size_of::<ModelVertex>() as u32,
            indices: indices.as_ptr(),
            index_count: 3,
        });
        call!(api, model_create(rig.context, &desc, &mut model));
        for figure in &mut figures {
            call!(api, figure_create(model, figure));
        }
    }
    let allocations_after = |frames: u32| -> Result<u64> {
        for frame in 0..frames {
            rig.start_on_surface()?;
            for x in 0..8 {
                rig.write_texel(atlas, x)?;
            }
            for figure in figures {
                // SAFETY: zero is a valid animation.
                unsafe { call!(api, figure_set_pose(figure, &zeroed(), frame as f32 / 100.0)) };
                rig.draw(figure.id)?;
            }
            rig.end_frame()?;
        }
        Ok(rig.stats()?.heap_allocations)
    };
    let before = allocations_after(20)?;
    Ok((allocations_after(100)? - before) as f64 / 100.0)
}
