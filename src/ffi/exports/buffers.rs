//! Buffers, and the calls that give a state its buffers and images.

use std::ffi::c_void;

use super::resources::{create, creating, destroy};
use crate::{
    abi::*,
    bytes::Bytes,
    error::{Result, ensure},
    ffi::{
        args::{self, Out},
        guard::{on_context, recording},
    },
    frame::{TextureUse, Value},
    handle::{Handle, Kind},
    resources::{BufferData, MAX_BUFFER_BYTES, Payload},
};

unsafe fn payload(desc: &BufferDesc) -> Result<Payload> {
    args::padding(desc.padding as u64)?;
    args::check_limit(desc.data_size as u64, MAX_BUFFER_BYTES, "data_size")?;
    let bytes = Bytes::of(args::bytes(desc.data, desc.data_size, "data")?)?;
    Ok(Payload::Buffer(BufferData { size: args::or(desc.size, bytes.len() as u32), bytes }))
}

/// Creates a buffer. Any buffer can be storage, vertices, indices, instances and arguments: see docs/compute.md.
///
/// Thread: any. Ownership: the host destroys it, or its context does. Errors: UNSUPPORTED, OUT_OF_RANGE, LIMIT,
/// BUSY; and later, as a failed resource, OUT_OF_MEMORY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_buffer_create(
    context: Context,
    desc: *const BufferDesc,
    buffer: *mut Buffer,
) -> Status {
    creating(context, desc, buffer, "buffer", |context, desc| {
        Ok(Buffer {
            id: create(context, Kind::Buffer, &args::label(desc.debug_label), payload(desc), None)?,
        })
    })
}

/// Replaces the bytes from `offset` on, for frames submitted from now on.
///
/// Thread: any. Errors: OUT_OF_RANGE, BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_buffer_write(
    buffer: Buffer,
    offset: u32,
    data: *const c_void,
    data_size: usize,
) -> Status {
    on_context(buffer.id, &[Kind::Buffer], |context| {
        context.resources.write_buffer(
            Handle(buffer.id),
            offset,
            args::bytes(data, data_size, "data")?,
        )
    })
}

/// Waits for the GPU, and gives the bytes from `offset` on, as the frames rendered so far left them.
///
/// Thread: the render thread. Errors: OUT_OF_RANGE, RESOURCE_FAILED, BUSY if the buffer was created after a frame
/// that is still queued.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_buffer_read(
    buffer: Buffer,
    offset: u32,
    data: *mut c_void,
    data_size: usize,
) -> Status {
    on_context(buffer.id, &[Kind::Buffer], |context| {
        context.render.read_buffer(
            Handle(buffer.id),
            offset,
            args::bytes_mut(data, data_size, "data")?,
        )
    })
}

/// Like `kakan_readback_start`, for `size` bytes of a buffer. `kakan_readback_get` gives them as one row of
/// `KAKAN_FORMAT_R8`.
///
/// Thread: any. Ownership: the host destroys it, or its context does. Errors: OUT_OF_RANGE, BUSY; and later, as a
/// failed resource, DEVICE_LOST.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_buffer_start_readback(
    buffer: Buffer,
    offset: u32,
    size: u32,
    readback: *mut Readback,
) -> Status {
    on_context(buffer.id, &[Kind::Buffer], |context| {
        let out = Out::new(readback, "readback")?;
        out.write(Readback {
            id: context
                .resources
                .start_buffer_readback(Handle(buffer.id), offset, size as usize)?
                .0,
        });
        Ok(())
    })
}

/// Destroys a buffer. Frames that are submitted already still have it.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_buffer_destroy(buffer: Buffer) -> Status {
    destroy(buffer.id, Kind::Buffer)
}

fn storage(id: u64, kind: Kind, mip: u32) -> Result<Option<Value<&'static [u8]>>> {
    let Some(resource) = Handle(id).non_null() else { return Ok(None) };
    ensure!(mip < u32::BITS, OutOfRange, "no texture has a mip {mip}");
    Ok(Some(Value::Texture(TextureUse::storage(resource.expect(&[kind])?, mip as u8))))
}

/// Gives a shader's `buffer` block, by the block's name, a buffer; or with zero takes it away. A compute target
/// counts as writing each buffer that the state of any of its jobs has, and any other target as reading it.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT; the buffer is checked at submit.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_state_set_buffer(
    recorder: Recorder,
    uniform: Uniform,
    buffer: Buffer,
) -> Status {
    recording(recorder, |recorder| {
        recorder.bind(Handle(uniform.id), storage(buffer.id, Kind::Buffer, 0)?)
    })
}

/// Gives a compute shader's image all the layers of one mip of a texture that has `KAKAN_TEXTURE_STORAGE`, or with
/// zero takes them away. A compute target counts as writing each such texture, as it does a buffer.
///
/// Thread: the recording one. Errors: NO_TARGET, OUT_OF_RANGE, LIMIT; the texture is checked at submit.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_state_set_image(
    recorder: Recorder,
    uniform: Uniform,
    texture: Texture,
    mip: u32,
) -> Status {
    recording(recorder, |recorder| {
        recorder.bind(Handle(uniform.id), storage(texture.id, Kind::Texture, mip)?)
    })
}
