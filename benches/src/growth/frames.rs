//! Frames with many deferred groups, uniforms, recorders or tasks.

use std::{
    ffi::{CStr, CString, c_void},
    mem::zeroed,
    ptr::{from_ref, null},
};

use anyhow::{Result, ensure};
use glam::Mat4;

use super::rig::{Rig, cpu, steady_cpu};
use crate::{
    abi::*,
    api::{Functions, call, desc},
};

/// Times the submit and all the deferred work.
fn run_deferred(rig: &Rig<'_>) -> Result<f64> {
    let seconds = cpu(|| {
        rig.end_frame()?;
        // SAFETY: it takes no pointer.
        unsafe { call!(rig.api, deferred_run(rig.context, WAIT_FOREVER)) };
        Ok(())
    })?;
    ensure!(rig.stats()?.deferred_groups == 0, "deferred groups are left");
    Ok(seconds)
}

/// Thumbnails, each in a texture of its own.
pub fn deferred_run(api: &Functions, count: u32) -> Result<f64> {
    let rig = Rig::null(api)?;
    for ticket in 0..count {
        rig.start_on(rig.new_texture(2, TEXTURE_TARGET)?, TARGET_CLEAR_COLOR)?;
        rig.add_job(rig.mesh.id, JOB_DEFERRED, ticket, 0)?;
    }
    run_deferred(&rig)
}

/// Thumbnails in one atlas, each a target of its own, and the last with the highest priority.
pub fn deferred_atlas(api: &Functions, count: u32) -> Result<f64> {
    let rig = Rig::null(api)?;
    let columns = count.isqrt() + 1;
    let atlas = rig.new_texture(4 * columns, TEXTURE_TARGET)?;
    for ticket in 0..count {
        let [x, y] = [ticket % columns, ticket / columns].map(|at| 4 * at as i32);
        rig.start_on(atlas, 0)?;
        // SAFETY: the rectangle is alive.
        unsafe {
            call!(api, state_set_viewport(rig.recorder, &Rect { x, y, width: 4, height: 4 }))
        };
        rig.add_job(rig.mesh.id, JOB_DEFERRED, ticket, ticket as i32)?;
    }
    run_deferred(&rig)
}

pub fn deferred_cancel(api: &Functions, count: u32) -> Result<f64> {
    let rig = Rig::null(api)?;
    rig.start_on(rig.new_texture(64, TEXTURE_TARGET)?, TARGET_CLEAR_COLOR)?;
    for ticket in 0..count {
        rig.add_job(rig.mesh.id, JOB_DEFERRED, ticket, 0)?;
    }
    rig.end_frame()?;
    cpu(|| {
        for ticket in 0..count {
            // SAFETY: it takes no pointer.
            unsafe { call!(api, deferred_cancel(rig.context, ticket.into())) };
        }
        Ok(())
    })
}

/// Each job adds a uniform to those that its state inherits.
pub fn uniforms(api: &Functions, count: u32) -> Result<f64> {
    let rig = Rig::null(api)?;
    let names = (0..count).map(|index| rig.uniform(&CString::new(format!("u_value{index}"))?));
    let names = names.collect::<Result<Vec<Uniform>>>()?;
    let seconds = steady_cpu(|| {
        rig.start_on_surface()?;
        for &name in &names {
            // SAFETY: there are four floats for the one vector.
            unsafe {
                call!(
                    api,
                    state_set_uniform(
                        rig.recorder,
                        name,
                        UNIFORM_VEC4,
                        [1.0_f32; 4].as_ptr().cast(),
                        1
                    )
                )
            };
            rig.draw(rig.mesh.id)?;
        }
        rig.end_frame()
    })?;
    rig.check_drew(count).map(|()| seconds)
}

/// Each has one job of the frame.
pub fn recorders(api: &Functions, count: u32) -> Result<f64> {
    let rig = Rig::null(api)?;
    let mut recorders = vec![Recorder::default(); count as usize];
    for recorder in &mut recorders {
        // SAFETY: the handle is valid to write to.
        unsafe { call!(api, recorder_create(rig.context, recorder)) };
    }
    let seconds = steady_cpu(|| {
        for &recorder in &recorders {
            rig.begin_in(recorder, 0, Mat4::IDENTITY, Mat4::IDENTITY)?;
            // SAFETY: null is the identity, and white.
            unsafe { call!(api, job_draw(recorder, Visual { id: rig.mesh.id }, null(), null())) };
        }
        // SAFETY: there are so many recorders.
        unsafe { call!(api, frame_submit(rig.context, recorders.as_ptr(), count, 0)) };
        rig.render()
    })?;
    rig.check_drew(count).map(|()| seconds)
}

struct Writer<'a> {
    rig: &'a Rig<'a>,
    textures: Vec<Texture>,
}

unsafe extern "C" fn write_in_task(call: *const TaskCall, user: *mut c_void) {
    // SAFETY: `user` is the writer, and kakan's record is alive.
    let (writer, ticket) = unsafe { (&*user.cast::<Writer<'_>>(), (*call).ticket) };
    writer.rig.write_texel(writer.textures[ticket as usize], 0).expect("a task can write");
}

/// Each task writes a texture, while the next frame and as many edits of logic's are in the queue.
pub fn task_writes(api: &Functions, count: u32) -> Result<f64> {
    let rig = Rig::null(api)?;
    let textures = (0..count).map(|_| rig.new_texture(1, 0)).collect::<Result<_>>()?;
    let writer = Writer { rig: &rig, textures };
    let own = rig.new_texture(1, 0)?;
    let mut task = Task::default();
    // SAFETY: zero is valid in the descriptor, and the writer outlives the frame that is rendered.
    unsafe {
        let desc = desc!(TaskDesc {
            callback: Some(write_in_task),
            user: from_ref(&writer).cast_mut().cast()
        });
        call!(api, task_create(rig.context, &desc, &mut task));
    }
    rig.flush()?;
    for _ in 0..2 {
        rig.start_on_surface()?;
        for ticket in 0..count {
            rig.write_texel(own, 0)?;
            rig.add_job(task.id, 0, ticket, 0)?;
        }
        rig.submit()?;
    }
    cpu(|| rig.render())
}
