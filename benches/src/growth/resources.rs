//! Contexts with many resources, or many writes to one.

use std::{
    ffi::{CStr, CString, c_void},
    mem::zeroed,
};

use anyhow::{Result, ensure};

use super::rig::{Rig, cpu, random, steady_cpu};
use crate::{
    abi::*,
    api::{Functions, call, desc},
};

extern "C" fn idle(_: *const TaskCall, _: *mut c_void) {}

pub fn tasks(api: &Functions, count: u32) -> Result<f64> {
    let rig = Rig::null(api)?;
    cpu(|| {
        for _ in 0..count {
            // SAFETY: zero is valid in the descriptor, and the handle is valid to write to.
            unsafe {
                call!(
                    api,
                    task_create(
                        rig.context,
                        &desc!(TaskDesc { callback: Some(idle) }),
                        &mut Task::default()
                    )
                )
            };
        }
        rig.flush()
    })
}

/// They all start, arrive and are destroyed.
pub fn readbacks(api: &Functions, count: u32) -> Result<f64> {
    let rig = Rig::null(api)?;
    let picture = Visual { id: rig.new_texture(2, TEXTURE_TARGET)?.id };
    let mut readbacks = vec![Readback::default(); count as usize];
    cpu(|| {
        for readback in &mut readbacks {
            // SAFETY: the handle is valid to write to.
            unsafe { call!(api, readback_start(picture, 0, 0, readback)) };
        }
        rig.small_frame()?;
        for &readback in &readbacks {
            // SAFETY: it takes no pointer.
            unsafe { call!(api, readback_destroy(readback)) };
        }
        rig.flush()
    })
}

/// A snapshot of so many targets, plain textures and meshes.
pub fn snapshot_targets(api: &Functions, count: u32) -> Result<f64> {
    let rig = Rig::new(api, BACKEND_NULL, CONTEXT_RETAIN)?;
    for _ in 0..count {
        rig.new_texture(2, TEXTURE_TARGET)?;
        rig.new_texture(2, 0)?;
        rig.new_mesh()?;
    }
    rig.flush()?;
    // SAFETY: zero is valid in the record, and it is valid to write to.
    while unsafe { (api.event_poll)(rig.context, &mut desc!(Event {})) } == OK {}
    let folder = tempfile::tempdir()?;
    let path = CString::new(folder.path().join("snapshot").into_os_string().into_encoded_bytes())?;
    cpu(|| {
        // SAFETY: the path ends with a zero.
        unsafe { call!(api, context_save(rig.context, path.as_ptr())) };
        Ok(())
    })
}

/// A frame on Vulkan that replaces 200 small textures, after every second one of so many was destroyed.
pub fn texture_churn(api: &Functions, count: u32) -> Result<f64> {
    let rig = Rig::new(api, BACKEND_VULKAN, 0)?;
    let mut seed = 0;
    let mut below = |end: u32| {
        seed += 1;
        (random(seed) * end as f32) as u32
    };
    let destroy = |texture: Texture| -> Result<()> {
        // SAFETY: it takes no pointer.
        unsafe { call!(api, texture_destroy(texture)) };
        Ok(())
    };
    let all =
        (0..count).map(|_| rig.new_texture(4 + below(28), 0)).collect::<Result<Vec<Texture>>>()?;
    rig.flush()?;
    let mut kept = Vec::new();
    for pair in all.chunks_exact(2) {
        destroy(pair[0])?;
        kept.push(pair[1]);
    }
    steady_cpu(|| {
        for _ in 0..200 {
            let texture = &mut kept[below(count / 2) as usize];
            destroy(*texture)?;
            *texture = rig.new_texture(4 + below(28), 0)?;
        }
        rig.small_frame()
    })
}

/// A frame on Vulkan with so many small writes to an atlas whose mips are generated.
pub fn mips_writes(api: &Functions, count: u32) -> Result<f64> {
    let rig = Rig::new(api, BACKEND_VULKAN, 0)?;
    let atlas = rig.new_texture(1024, TEXTURE_GENERATE_MIPS)?;
    steady_cpu(|| {
        for x in 0..count {
            rig.write_texel(atlas, x)?;
        }
        rig.start_on_surface()?;
        rig.set_texture(c"u_texture", atlas)?;
        rig.draw(rig.mesh.id)?;
        rig.end_frame()?;
        rig.read().map(drop)
    })
}
