//! Keeps what a shader has written from making the GPU read outside a buffer.
//!
//! No API promises that for the arguments of an indirect call, and only some devices do for indices. So draws and
//! dispatches never see the host's buffer: a dispatch of kakan's copies it into one of the plan's, within bounds.

use super::{Command, Dispatch, Groups, Plan, Scene, Step, Storage};
use crate::{
    abi,
    error::{Result, ensure},
    fallible::try_push,
    resources::{Buffer, BufferId, BufferPart},
    shader::Variant,
};

/// The local size in `guard.comp`.
const GROUP_SIZE: u32 = 64;

/// What is checked. The numbers are those of `guard.comp`.
pub enum Guarded {
    Indices {
        vertex_count: u32,
    },
    /// `first` is added to the first element of each draw, which then stays within `count` from there.
    Draws {
        is_indexed: bool,
        first: u32,
        count: u32,
        instance_count: u32,
    },
    Groups,
}

/// Adds a step that checks `count` items from byte `offset` of `given` on, and gives the buffer that it fills.
pub fn add(
    guarded: Guarded,
    given: Buffer,
    (offset, count): (u32, u32),
    scene: &mut Scene<'_>,
    plan: &mut Plan,
) -> Result<BufferId> {
    let command = size_of::<Command>() as u32;
    let (option, given_size, checked_size, bounds) = match guarded {
        Guarded::Indices { vertex_count } => (0, 4, 4, [vertex_count - 1, 0, 0, 0]),
        Guarded::Groups => (0, 4, 4, [abi::MAX_GROUPS, 0, 0, 0]),
        Guarded::Draws { is_indexed, first, count, instance_count } => (
            1,
            if is_indexed { command } else { command - 4 },
            command,
            [first, count, instance_count, 0],
        ),
    };
    BufferPart::new(offset, count as usize * given_size as usize, given.size)?;

    let Scene { store, device, shaders, .. } = scene;
    let checked = store.scratch_buffers.take(*device, count * checked_size)?;
    let variant = Variant { options: option, ..Variant::PLAIN };
    let program =
        store.built_in_shaders.get(&shaders.guard).program(*device, &store.names, variant)?;
    let inputs = &program.inputs;

    let uniforms = plan.add_block(inputs.block_words, device.capabilities().uniform_alignment)?;
    let items = [offset / 4, count, given_size / 4, 0];
    for (slot, _) in &inputs.uniforms {
        slot.write(
            if slot.name == "u_items" { &items } else { &bounds },
            &mut plan.uniforms[uniforms..],
        );
    }
    ensure!(inputs.storage.len() == 2, Driver, "the driver has lost a buffer of kakan's shader");
    let first = plan.storage.len();
    for (slot, _) in &inputs.storage {
        let buffer = if slot.name == "Given" { given.id } else { checked };
        try_push(&mut plan.storage, Storage::Buffer { binding: slot.binding, buffer })?;
    }
    let dispatch = Dispatch {
        program: program.id,
        uniforms,
        textures: 0..0,
        storage: first..plan.storage.len(),
        groups: Groups::Given([count.div_ceil(GROUP_SIZE).min(abi::MAX_GROUPS), 1, 1]),
    };
    try_push(&mut plan.steps, Step::Dispatch(dispatch))?;
    Ok(checked)
}
