//! Draws that start at a base vertex and a first instance, one by one or many in a call.

use std::ffi::{CStr, c_void};

use glow::HasContext;

use super::{Gl, failure, features::function};
use crate::{
    error::Result,
    frame::{Command, Draw, LEAST_MULTI_DRAW, Plan},
};

/// The functions of `ARB_base_instance` and `ARB_multi_draw_indirect`, or of their `EXT` forms on ES.
#[derive(Clone, Copy)]
pub struct BaseDraws {
    elements: unsafe extern "system" fn(u32, i32, u32, *const c_void, i32, i32, u32),
    arrays: unsafe extern "system" fn(u32, i32, i32, i32, u32),
    indirect: Option<unsafe extern "system" fn(u32, u32, *const c_void, i32, i32)>,
}

/// Gives the function of the first of these extensions that the context has.
type Offered<'a> = &'a dyn Fn(&[(&str, &CStr)]) -> *const c_void;

impl BaseDraws {
    pub fn load(offered: Offered<'_>) -> Option<Self> {
        let [arb, ext] = ["GL_ARB_base_instance", "GL_EXT_base_instance"];
        // SAFETY: each name is that of a function of the field's type.
        unsafe {
            Some(Self {
                elements: function(offered(&[
                    (arb, c"glDrawElementsInstancedBaseVertexBaseInstance"),
                    (ext, c"glDrawElementsInstancedBaseVertexBaseInstanceEXT"),
                ]))?,
                arrays: function(offered(&[
                    (arb, c"glDrawArraysInstancedBaseInstance"),
                    (ext, c"glDrawArraysInstancedBaseInstanceEXT"),
                ]))?,
                indirect: function(offered(&[
                    ("GL_ARB_multi_draw_indirect", c"glMultiDrawElementsIndirect"),
                    ("GL_EXT_multi_draw_indirect", c"glMultiDrawElementsIndirectEXT"),
                ])),
            })
        }
    }

    /// Makes the calls for a draw with its commands, and gives how many that took.
    ///
    /// # Safety
    /// The context is current. All that the draw uses is bound, and so are the plan's commands.
    #[inline(always)]
    pub unsafe fn draw(
        &self,
        mode: u32,
        index_type: Option<(u32, u32)>,
        draw: &Draw,
        commands: &[Command],
    ) -> u32 {
        let offset = |items: u32, size: usize| std::ptr::without_provenance(items as usize * size);
        // SAFETY: the caller's promise. Each pointer is an offset in a bound buffer.
        unsafe {
            if commands.len() >= LEAST_MULTI_DRAW
                && let (Some(indirect), Some((kind, _))) = (self.indirect, index_type)
            {
                indirect(
                    mode,
                    kind,
                    offset(draw.commands.start, size_of::<Command>()),
                    commands.len() as i32,
                    0,
                );
                return 1;
            }
            let own = [draw.command()];
            let commands = if commands.is_empty() { &own } else { commands };
            for command in commands {
                let [count, instances, base_vertex] =
                    [command.count, command.instance_count, command.base_vertex]
                        .map(|each| each as i32);
                match index_type {
                    Some((kind, bytes)) => {
                        let start = offset(command.first_index, bytes as usize);
                        (self.elements)(
                            mode,
                            count,
                            kind,
                            start,
                            instances,
                            base_vertex,
                            command.first_instance,
                        );
                    }
                    None => {
                        (self.arrays)(mode, base_vertex, count, instances, command.first_instance)
                    }
                }
            }
            commands.len() as u32
        }
    }
}

/// The buffer of a plan's commands.
#[derive(Default)]
pub struct Commands {
    pub buffer: Option<glow::Buffer>,
    /// While the buffer is bound: what was bound before it.
    replaced: Option<Option<glow::Buffer>>,
}

impl Gl {
    /// Uploads and binds the plan's commands, if a multi-draw may need them.
    pub(super) fn bind_commands(&mut self, plan: &Plan) -> Result<()> {
        let gl = &self.gl;
        let commands = &mut self.commands;
        if plan.commands.len() < LEAST_MULTI_DRAW
            || gl.base_draws.is_none_or(|draws| draws.indirect.is_none())
        {
            return Ok(());
        }
        // SAFETY: the context is current, and has indirect draws.
        unsafe {
            if commands.buffer.is_none() {
                commands.buffer = Some(gl.create_buffer().map_err(failure)?);
            }
            let hosts = self
                .capabilities
                .belongs_to_host
                .then(|| gl.get_parameter_buffer(glow::DRAW_INDIRECT_BUFFER_BINDING));
            commands.replaced = Some(hosts.flatten());
            gl.bind_buffer(glow::DRAW_INDIRECT_BUFFER, commands.buffer);
            gl.buffer_data_u8_slice(
                glow::DRAW_INDIRECT_BUFFER,
                bytemuck::cast_slice(&plan.commands),
                glow::STREAM_DRAW,
            );
        }
        Ok(())
    }

    pub(super) fn unbind_commands(&mut self) {
        if let Some(replaced) = self.commands.replaced.take() {
            // SAFETY: the context is current, and has indirect draws.
            unsafe { self.gl.bind_buffer(glow::DRAW_INDIRECT_BUFFER, replaced) };
        }
    }
}
