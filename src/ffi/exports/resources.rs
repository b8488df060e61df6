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
        self, AttributeFormat, Format, IndexFormat, MeshData, Native, Payload, Rows, TextureShape,
        Topology, VertexLayout, buffer_bytes,
    },
    runtime::{self, State},
    shader::Source,
    snapshot::{Description, Edit, Origin},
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

fn texture_shape(size: (u32, u32), format: u32, flags: u32, samples: u32) -> Result<TextureShape> {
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
    shape.check().map(|()| shape)
}

/// Checks the payload, whose own errors come first, and queues it.
fn create(
    context: &runtime::Context,
    kind: Kind,
    label: &str,
    payload: Result<Payload>,
    origin: Option<Origin>,
) -> Result<u64> {
    let device = context.capabilities()?;
    let payload = payload
        .and_then(|payload| payload.check().and(payload.check_for(&device)).map(|()| payload));
    Ok(context.create(label, Description::Plain(payload.map_err(unborn(kind, label))?), origin)?.0)
}

unsafe fn texture_payload(desc: &TextureDesc) -> Result<Payload> {
    args::padding(desc.padding)?;
    let shape = texture_shape((desc.width, desc.height), desc.format, desc.flags, desc.samples)?;
    if desc.pixels.is_null() && desc.pixels_size == 0 {
        return Ok(Payload::Texture { shape, pixels: None });
    }
    let pixels = pack(shape.size, desc.pixels, desc.pixels_size, desc.row_pitch)?;
    Ok(Payload::Texture { shape, pixels: Some(pixels.into()) })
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
        out.write(Texture {
            id: create(context, Kind::Texture, &label, texture_payload(&desc), None)?,
        });
        Ok(())
    })
}

fn borrowed_payload(desc: &NativeTextureDesc, device: u32) -> Result<Payload> {
    args::padding(desc.padding as u64)?;
    let shape = texture_shape((desc.width, desc.height), desc.format, desc.flags, 1)?;
    Ok(Payload::Borrowed {
        shape,
        native: Native { handle: desc.native, vulkan_layout: desc.vulkan_layout, device },
    })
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
        let payload = borrowed_payload(&desc, context.capabilities()?.number);
        out.write(Texture { id: create(context, Kind::Texture, &label, payload, None)? });
        Ok(())
    })
}

/// Gives the name under which the host's GL context can sample a colour texture. Its first row is
/// the top one, unless it was made with `KAKAN_TEXTURE_BOTTOM_UP`.
///
/// Thread: the render thread. Ownership: the name stays kakan's, and lasts as long as the texture
/// and the device do, through a hot swap too.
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
    Ok(MeshData {
        layout: Arc::new(layout),
        topology: Topology::from_abi(desc.topology, "topology")?,
        vertices: try_to_vec(args::bytes(desc.vertices, vertex_bytes, "vertices")?)?.into(),
        index_format,
        indices: try_to_vec(args::bytes(desc.indices, index_bytes, "indices")?)?.into(),
    })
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
        out.write(Mesh {
            id: create(context, Kind::Mesh, &label, mesh_data(&desc).map(Payload::Mesh), None)?,
        });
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

unsafe fn shader_source(desc: &ShaderDesc) -> Result<(Source, Option<Origin>)> {
    args::padding(desc.padding)?;
    let path = |stage: &str, source: *const c_char, path: *const c_char| {
        ensure!(
            !(source.is_null() && path.is_null()),
            NullPointer,
            "{stage}_source is null, and so is {stage}_path"
        );
        ensure!(
            source.is_null() || path.is_null(),
            InvalidValue,
            "both {stage}_source and {stage}_path are given"
        );
        (!path.is_null()).then(|| args::path(path, &format!("{stage}_path"))).transpose()
    };
    let vertex_path = path("vertex", desc.vertex_source, desc.vertex_path)?;
    let fragment_path = path("fragment", desc.fragment_source, desc.fragment_path)?;
    let given = Source::new(
        &args::loose_text(desc.vertex_source),
        &args::loose_text(desc.fragment_source),
    )?;
    if vertex_path.is_none() && fragment_path.is_none() {
        return Ok((given, None));
    }
    let origin = Origin::Shader { vertex_path, fragment_path };
    Ok((origin.read_shader(&given)?, Some(origin)))
}

/// Creates a shader, which the render thread compiles.
///
/// Thread: any; files are read on it. Ownership: the host destroys it, or its context does. Errors:
/// FILE, LIMIT, BUSY; and later, as a failed resource, SHADER with the host's own line numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_shader_create(
    context: Context,
    desc: *const ShaderDesc,
    shader: *mut Shader,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        let (desc, out) = (args::desc(desc, "desc")?, Out::new(shader, "shader")?);
        let label = args::loose_text(if desc.debug_label.is_null() {
            desc.fragment_path
        } else {
            desc.debug_label
        });
        let (source, origin) = shader_source(&desc).map_err(unborn(Kind::Shader, &label))?;
        out.write(Shader {
            id: create(context, Kind::Shader, &label, Ok(Payload::Shader(source)), origin)?,
        });
        Ok(())
    })
}

/// Gives a shader new sources, for frames submitted from now on; its label stays. If they compile,
/// `KAKAN_EVENT_READY` follows, also for a shader that had failed. If not, the old ones go on
/// drawing, and a `KAKAN_EVENT_WARNING` says why.
///
/// Thread: any; files are read on it. Errors: FILE, LIMIT, BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_shader_replace(shader: Shader, desc: *const ShaderDesc) -> Status {
    on_context(shader.id, &[Kind::Shader], |context| {
        let (source, origin) = shader_source(&args::desc(desc, "desc")?)?;
        context.edit(Handle(shader.id), Edit::Shader { source, origin })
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
