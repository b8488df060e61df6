//! Textures, meshes, shaders and the names of uniforms.

use std::{
    ffi::{c_char, c_void},
    sync::Arc,
};

use crate::{
    abi::*,
    error::{Error, Result, ensure, known_flags, try_to_vec},
    ffi::{
        args::{self, Out},
        guard::on_context,
    },
    handle::{Handle, Kind},
    resources::{
        self, AttributeFormat, BackendKind, Capabilities, Format, IndexFormat, MeshData, Native,
        Payload, Rows, TextureShape, Topology, VertexLayout, buffer_bytes,
    },
    runtime::State,
    shader::Source,
};

const VISUALS: &[Kind] = &[Kind::Texture, Kind::Shader, Kind::Mesh, Kind::Tilemap, Kind::Surface];
const MAX_ATTRIBUTES: u32 = 64;

/// Names, in an error, a resource that has no handle yet.
pub(super) fn unborn(kind: Kind, label: &str) -> impl FnOnce(Error) -> Error {
    move |error| match label {
        "" => error.about(format_args!("the new {kind}")),
        _ => error.about(format_args!("{kind} {label:?}")),
    }
}

pub(super) fn destroy(id: u64, kind: Kind) -> Status {
    on_context(id, &[kind], |context| context.destroy_resource(Handle(id)))
}

/// Gives a `KAKAN_RESOURCE_` value.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_visual_get_state(visual: Visual, state: *mut u32) -> Status {
    on_context(visual.id, VISUALS, |context| {
        Out::new(state, "state")?.write(match context.state(Handle(visual.id))? {
            State::Pending => RESOURCE_PENDING,
            State::Ready => RESOURCE_READY,
            State::Failed(_) => RESOURCE_FAILED,
        });
        Ok(())
    })
}

/// Fails as the resource did, with its code and message, if it has failed. Call
/// `kakan_context_flush` first to know at once, say, whether a shader compiles.
///
/// Thread: any. Errors: SHADER, OUT_OF_MEMORY, WINDOW, LIMIT.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_visual_check(visual: Visual) -> Status {
    on_context(visual.id, VISUALS, |context| match context.state(Handle(visual.id))? {
        State::Failed(error) => Err(error),
        State::Pending | State::Ready => Ok(()),
    })
}

unsafe fn pack(
    size: (u32, u32),
    pixels: *const c_void,
    pixels_size: usize,
    row_pitch: u32,
) -> Result<Vec<u8>> {
    let rows = Rows::new(size, row_pitch, pixels_size)?;
    rows.pack(args::bytes(pixels, rows.span(), "pixels")?)
}

fn texture_shape(
    size: (u32, u32),
    format: u32,
    flags: u32,
    samples: u32,
    device: &Capabilities,
) -> Result<TextureShape> {
    let format = Format::from_abi(format, "format")?;
    let has = |flag: u32| flags & flag != 0;
    known_flags(flags, TEXTURE_TARGET | TEXTURE_BOTTOM_UP, "flags")?;
    let is_target = has(TEXTURE_TARGET) || format == Format::Depth;
    let shape = TextureShape {
        size,
        format,
        samples: samples.max(1),
        is_target,
        is_bottom_up: has(TEXTURE_BOTTOM_UP),
    };
    shape.check(device).map(|()| shape)
}

unsafe fn texture_payload(desc: &TextureDesc, device: &Capabilities) -> Result<Payload> {
    args::padding(desc.padding)?;
    let shape =
        texture_shape((desc.width, desc.height), desc.format, desc.flags, desc.samples, device)?;
    ensure!(
        !shape.format.is_bgra(),
        Unsupported,
        "format is BGRA, which is only for a Vulkan image of the host's"
    );
    if desc.pixels.is_null() && desc.pixels_size == 0 {
        return Ok(Payload::Texture(shape, None));
    }
    shape.check_is_writable()?;
    Ok(Payload::Texture(
        shape,
        Some(pack(shape.size, desc.pixels, desc.pixels_size, desc.row_pitch)?),
    ))
}

/// Creates a texture.
///
/// Thread: any. Ownership: the host destroys it, or its context does. Errors: OUT_OF_RANGE if
/// `pixels_size` is too small, UNSUPPORTED, LIMIT, BUSY; later, as a failed resource, OUT_OF_MEMORY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_texture_create(
    context: Context,
    desc: *const TextureDesc,
    texture: *mut Texture,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        let (desc, out) = (args::desc(desc, "desc")?, Out::new(texture, "texture")?);
        let label = args::loose_text(desc.debug_label);
        let payload =
            texture_payload(&desc, &context.capabilities).map_err(unborn(Kind::Texture, &label))?;
        out.write(Texture { id: context.create(&label, payload)?.0 });
        Ok(())
    })
}

fn borrowed_payload(desc: &NativeTextureDesc, device: &Capabilities) -> Result<Payload> {
    args::padding(desc.padding as u64)?;
    ensure!(
        device.is_hosts,
        Unsupported,
        "the context was created with neither the host's `gl` nor its `vulkan`"
    );
    ensure!(desc.native != 0, InvalidValue, "native is 0");
    let shape = texture_shape((desc.width, desc.height), desc.format, desc.flags, 1, device)?;
    shape.check_has_pixels()?;
    if device.backend == BackendKind::Vulkan {
        // `UNDEFINED` and `PREINITIALIZED`, which no image can be left in.
        ensure!(
            ![0, 8].contains(&desc.vulkan_layout),
            InvalidValue,
            "vulkan_layout is {}, which keeps no content",
            desc.vulkan_layout
        );
        ensure!(
            !shape.is_bottom_up,
            Unsupported,
            "a Vulkan image cannot be KAKAN_TEXTURE_BOTTOM_UP"
        );
    } else {
        ensure!(
            !shape.format.is_bgra(),
            Unsupported,
            "format is BGRA, but to GL such a texture is RGBA"
        );
    }
    Ok(Payload::Borrowed(shape, Native { handle: desc.native, vulkan_layout: desc.vulkan_layout }))
}

/// Makes a texture of one that the host's GL context or Vulkan device has, with no copy.
///
/// Thread: any. Ownership: the original stays the host's, and must last until the render thread has
/// come to this one's destroy. Errors: UNSUPPORTED, LIMIT, BUSY; and later, as a failed resource,
/// INVALID_VALUE if GL has no such 2D texture.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_texture_import(
    context: Context,
    desc: *const NativeTextureDesc,
    texture: *mut Texture,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        let (desc, out) = (args::desc(desc, "desc")?, Out::new(texture, "texture")?);
        let label = args::loose_text(desc.debug_label);
        let payload = borrowed_payload(&desc, &context.capabilities)
            .map_err(unborn(Kind::Texture, &label))?;
        out.write(Texture { id: context.create(&label, payload)?.0 });
        Ok(())
    })
}

/// Gives the name under which the host's GL context can sample a colour texture. Its first row is
/// the top one, unless it was made with `KAKAN_TEXTURE_BOTTOM_UP`.
///
/// Thread: the render thread. Ownership: the name stays kakan's, and lasts as long as the texture.
/// Errors: UNSUPPORTED unless the context has the host's GL, and those of `kakan_surface_read`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_texture_get_gl_name(texture: Texture, name: *mut u32) -> Status {
    on_context(texture.id, &[Kind::Texture], |context| {
        Out::new(name, "name")?.write(context.gl_texture(Handle(texture.id))?);
        Ok(())
    })
}

/// Replaces the pixels of `area`, or of the whole texture if that is null, for frames submitted
/// from now on. The rows are `row_pitch` bytes apart, or have no padding if that is 0.
///
/// Thread: any. Errors: OUT_OF_RANGE, BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_texture_write(
    texture: Texture,
    area: *const Rect,
    pixels: *const c_void,
    pixels_size: usize,
    row_pitch: u32,
) -> Status {
    on_context(texture.id, &[Kind::Texture], |context| {
        context.write_texture(Handle(texture.id), args::rect(area), |area| {
            pack((area.width, area.height), pixels, pixels_size, row_pitch)
        })
    })
}

/// Destroys a texture. Frames that are submitted already still have it.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_texture_destroy(texture: Texture) -> Status {
    destroy(texture.id, Kind::Texture)
}

unsafe fn mesh_data(desc: &MeshDesc) -> Result<MeshData> {
    let count = desc.attribute_count;
    ensure!(
        count <= MAX_ATTRIBUTES,
        Limit,
        "attribute_count is {count}, over the limit of {MAX_ATTRIBUTES}"
    );
    let attribute = |given: &Attribute| -> Result<resources::Attribute> {
        let format = AttributeFormat::from_abi(given.format, "format")?;
        Ok(resources::Attribute {
            name: args::text(given.name, "name")?.into(),
            format,
            offset: given.offset,
        })
    };
    let given = args::array(desc.attributes, count, desc.attribute_stride, "attributes")?;
    let attributes = given.iter().enumerate().map(|(index, given)| {
        attribute(given).map_err(|error| error.about(format_args!("attributes[{index}]")))
    });
    let layout = VertexLayout::new(desc.vertex_stride, attributes.collect::<Result<_>>()?)?;
    let index_format = IndexFormat::from_abi(desc.index_format, "index_format")?;
    let vertex_bytes = buffer_bytes("vertex_count", desc.vertex_count, desc.vertex_stride)?;
    let index_bytes = buffer_bytes("index_count", desc.index_count, index_format.bytes())?;
    let data = MeshData {
        layout: Arc::new(layout),
        topology: Topology::from_abi(desc.topology, "topology")?,
        vertices: try_to_vec(args::bytes(desc.vertices, vertex_bytes, "vertices")?)?,
        index_format,
        indices: try_to_vec(args::bytes(desc.indices, index_bytes, "indices")?)?,
    };
    data.check().map(|()| data)
}

/// Creates a mesh. One with no vertices is allowed, and draws nothing.
///
/// Thread: any. Ownership: the host destroys it, or its context does. Errors: OUT_OF_RANGE for an
/// index or attribute past the end, LIMIT, BUSY; and later, as a failed resource, OUT_OF_MEMORY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_mesh_create(
    context: Context,
    desc: *const MeshDesc,
    mesh: *mut Mesh,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        let (desc, out) = (args::desc(desc, "desc")?, Out::new(mesh, "mesh")?);
        let label = args::loose_text(desc.debug_label);
        let data = mesh_data(&desc).map_err(unborn(Kind::Mesh, &label))?;
        out.write(Mesh { id: context.create(&label, Payload::Mesh(data))?.0 });
        Ok(())
    })
}

/// Destroys a mesh. Frames that are submitted already still have it.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_mesh_destroy(mesh: Mesh) -> Status {
    destroy(mesh.id, Kind::Mesh)
}

/// Creates a shader, which the render thread compiles.
///
/// Thread: any. Ownership: the host destroys it, or its context does. Errors: LIMIT, BUSY; and
/// later, as a failed resource, SHADER with the host's own line numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_shader_create(
    context: Context,
    desc: *const ShaderDesc,
    shader: *mut Shader,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        let (desc, out) = (args::desc(desc, "desc")?, Out::new(shader, "shader")?);
        let label = args::loose_text(desc.debug_label);
        let source = args::padding(desc.padding)
            .and(args::non_null(desc.vertex_source, "vertex_source"))
            .and(args::non_null(desc.fragment_source, "fragment_source"))
            .and_then(|()| {
                Source::new(
                    &args::loose_text(desc.vertex_source),
                    &args::loose_text(desc.fragment_source),
                )
            })
            .map_err(unborn(Kind::Shader, &label))?;
        out.write(Shader { id: context.create(&label, Payload::Shader(source))?.0 });
        Ok(())
    })
}

/// Destroys a shader. Frames that are submitted already still have it.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_shader_destroy(shader: Shader) -> Status {
    destroy(shader.id, Kind::Shader)
}

/// Gives the id of a uniform's or sampler's name, such as "u_time" or "lights[1].color". An array
/// of plain values goes by its bare name. The id is the same for every shader.
///
/// Thread: any. Ownership: the id lasts as long as the context. Errors: LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_uniform_intern(
    context: Context,
    name: *const c_char,
    uniform: *mut Uniform,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        Out::new(uniform, "uniform")?
            .write(Uniform { id: context.names.intern(args::text(name, "name")?)?.0 });
        Ok(())
    })
}
