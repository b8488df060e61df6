//! Runs the dispatches and the copies that come before a pass, and binds storage.

use glow::HasContext;

use super::{Gl, formats, host::Part, program::Key};
use crate::{
    error::Result,
    frame::{Dispatch, Groups, Pass, Plan, Step, Storage},
    resources::{BufferId, TextureKind},
};

impl Gl {
    /// A step that fails is reported, and left out.
    pub(super) fn run_steps(&mut self, plan: &Plan, pass: &Pass) {
        let steps = &plan.steps[pass.steps.clone()];
        let last_dispatch = steps.iter().rposition(|step| matches!(step, Step::Dispatch(_)));
        for (at, step) in steps.iter().enumerate() {
            let outcome = match *step {
                Step::Dispatch(ref dispatch) => {
                    let outcome = self.dispatch(plan, dispatch);
                    if pass.is_compute() || Some(at) == last_dispatch {
                        // SAFETY: the context is current, and has compute.
                        unsafe { self.gl.memory_barrier(glow::ALL_BARRIER_BITS) };
                    }
                    outcome
                }
                Step::Fetch { from, to } => self.fetch(from, to),
                Step::GenerateMips(id) => {
                    self.build_mips(id);
                    Ok(())
                }
            };
            if let Err(error) = outcome {
                self.report(error.about("a dispatch or a copy was left out"));
            }
        }
    }

    pub(super) fn bind_storage(&mut self, storage: &[Storage]) {
        let gl = &self.gl;
        for each in storage {
            // SAFETY: the context is current and has compute. A program has linked with these bindings.
            unsafe {
                match *each {
                    Storage::Buffer { binding, buffer } => {
                        self.bound.save(gl, Part::StorageBuffers);
                        let buffer = &self.buffers[buffer.0];
                        gl.bind_buffer_range(
                            glow::SHADER_STORAGE_BUFFER,
                            binding,
                            buffer.raw,
                            0,
                            buffer.size as i32,
                        );
                    }
                    Storage::Image { binding, texture, mip } => {
                        let texture = &self.textures[texture.0];
                        let format = formats::names(gl, texture.shape.format).internal;
                        let is_layered = texture.shape.kind != TextureKind::Flat;
                        self.bound.save(gl, Part::Images);
                        gl.bind_image_texture(
                            binding,
                            texture.raw,
                            mip as i32,
                            is_layered,
                            0,
                            glow::READ_WRITE,
                            format,
                        );
                    }
                }
            }
        }
    }

    /// Runs `call` with the buffer bound to the target of indirect draws or dispatches, and then binds what was
    /// there before.
    pub(super) fn with_arguments(&self, target: u32, buffer: BufferId, call: impl FnOnce()) {
        let gl = &self.gl;
        let is_for_draws = target == glow::DRAW_INDIRECT_BUFFER;
        let binding = if is_for_draws {
            glow::DRAW_INDIRECT_BUFFER_BINDING
        } else {
            glow::DISPATCH_INDIRECT_BUFFER_BINDING
        };
        // SAFETY: the context is current, and has compute.
        unsafe {
            let before = match self.capabilities.belongs_to_host {
                true => gl.get_parameter_buffer(binding),
                false => self.commands.buffer.filter(|_| is_for_draws),
            };
            gl.bind_buffer(target, self.buffers[buffer.0].raw);
            call();
            gl.bind_buffer(target, before);
        }
    }

    fn dispatch(&mut self, plan: &Plan, dispatch: &Dispatch) -> Result<()> {
        let bottom_up_samplers = self.bind_textures(&plan.textures[dispatch.textures.clone()])?;
        self.bind_storage(&plan.storage[dispatch.storage.clone()]);
        let gl = &self.gl;
        let key = Key { batch: 0, is_bottom_up: false, bottom_up_samplers };
        let (linked, interface) =
            self.programs[dispatch.program.0].linked(gl, &mut self.bound, key)?;
        // SAFETY: the context is current, all that the program uses is bound, and no count is over what every
        // device takes.
        unsafe {
            self.bound.program(gl, linked.raw);
            linked.set_uniforms(gl, interface, &plan.uniforms[dispatch.uniforms..], 0);
            match dispatch.groups {
                Groups::Given([x, y, z]) => gl.dispatch_compute(x, y, z),
                Groups::InBuffer(id) => {
                    self.with_arguments(glow::DISPATCH_INDIRECT_BUFFER, id, || {
                        gl.dispatch_compute_indirect(0)
                    })
                }
            }
        }
        Ok(())
    }
}
