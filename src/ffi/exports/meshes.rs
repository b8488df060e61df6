//! Meshes, lasting and transient.

use std::{ffi::c_void, sync::Arc};

use super::resources::{create, creating, destroy};
use crate::{
    abi::*,
    context::snapshot::Edit,
    error::Result,
    fallible::try_to_vec,
    ffi::{
        args::{self, Out},
        detail_args,
        guard::{on_context, recording},
    },
    frame::TransientShape,
    handle::{Handle, Kind},
    resources::{
        self, AttributeFormat, IndexFormat, MeshData, MeshPart, Payload, Topology, VertexLayout,
        buffer_bytes,
    },
};

const MAX_ATTRIBUTES: u32 = 64;

unsafe fn mesh_data(desc: &MeshDesc) -> Result<MeshData> {
    let count = desc.attribute_count;
    args::check_limit(count, MAX_ATTRIBUTES, "attribute_count")?;
    let attribute = |given: &Attribute| -> Result<resources::Attribute> {
        let format = AttributeFormat::from_abi(given.format, "format")?;
        let name = args::text(given.name, "name")?.into();
        Ok(resources::Attribute { name, format, offset: given.offset })
    };
    let given = args::array(desc.attributes, count, desc.attribute_stride, "attributes")?;
    let attributes = given.iter().enumerate().map(|(index, given)| {
        attribute(given).map_err(|error| error.about(format_args!("attributes[{index}]")))
    });
    let layout = VertexLayout::new(desc.vertex_stride, attributes.collect::<Result<_>>()?)?;
    let index_format = IndexFormat::from_abi(desc.index_format, "index_format")?;
    let vertex_bytes = buffer_bytes("vertex_count", desc.vertex_count, desc.vertex_stride)?;
    let index_bytes = buffer_bytes("index_count", desc.index_count, index_format.bytes())?;
    let mesh = MeshData {
        layout: Arc::new(layout),
        topology: Topology::from_abi(desc.topology, "topology")?,
        vertices: try_to_vec(args::bytes(desc.vertices, vertex_bytes, "vertices")?)?.into(),
        index_format,
        indices: try_to_vec(args::bytes(desc.indices, index_bytes, "indices")?)?.into(),
        detail: None,
    };
    Ok(MeshData { detail: detail_args::of_mesh(desc.detail, &mesh)?.map(Arc::new), ..mesh })
}

/// Creates a mesh. One with no vertices is allowed, and draws nothing.
///
/// Thread: any. Ownership: the host destroys it, or its context does. Errors: OUT_OF_RANGE for an
/// index or attribute past the end, LIMIT, BUSY, UNSUPPORTED; and later, as a failed resource, OUT_OF_MEMORY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_mesh_create(
    context: Context,
    desc: *const MeshDesc,
    mesh: *mut Mesh,
) -> Status {
    creating(context, desc, mesh, "mesh", |context, desc| {
        let label = args::label(desc.debug_label);
        let payload = mesh_data(desc).map(Payload::Mesh);
        Ok(Mesh { id: create(context, Kind::Mesh, &label, payload, None)? })
    })
}

/// Gives a mesh all new data, of any size and layout, for frames submitted from now on. Its label stays.
///
/// Thread: any. Errors: as `kakan_mesh_create`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_mesh_replace(mesh: Mesh, desc: *const MeshDesc) -> Status {
    on_context(mesh.id, &[Kind::Mesh], |context| {
        context.resources.edit(Handle(mesh.id), Edit::Mesh(mesh_data(&args::desc(desc, "desc")?)?))
    })
}

unsafe fn write(
    mesh: Mesh,
    part: MeshPart,
    first: u32,
    count: u32,
    items: *const c_void,
    size: usize,
    name: &str,
) -> Status {
    on_context(mesh.id, &[Kind::Mesh], |context| {
        let bytes = args::bytes(items, size, name)?;
        context.resources.write_mesh(Handle(mesh.id), part, (first, count), bytes, name)
    })
}

/// Replaces `count` vertices from number `first` on, for frames submitted from now on. They have
/// the mesh's own stride.
///
/// Thread: any. Errors: OUT_OF_RANGE, also if `vertices_size` is too small; BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_mesh_write_vertices(
    mesh: Mesh,
    first: u32,
    count: u32,
    vertices: *const c_void,
    vertices_size: usize,
) -> Status {
    write(mesh, MeshPart::Vertices, first, count, vertices, vertices_size, "vertices")
}

/// Like `kakan_mesh_write_vertices`, for indices of the mesh's own format.
///
/// Thread: any. Errors: OUT_OF_RANGE, also for an index past the last vertex; BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_mesh_write_indices(
    mesh: Mesh,
    first: u32,
    count: u32,
    indices: *const c_void,
    indices_size: usize,
) -> Status {
    write(mesh, MeshPart::Indices, first, count, indices, indices_size, "indices")
}

/// Copies vertices and indices into the recorder, and gives a visual that its jobs can draw.
///
/// Thread: the recording one. Ownership: the visual lasts until the recorder is submitted or reset.
/// Errors: OUT_OF_RANGE for an index past the end, LIMIT; `like` is checked at submit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_mesh_transient(
    recorder: Recorder,
    desc: *const TransientDesc,
    visual: *mut Visual,
) -> Status {
    recording(recorder, |recorder| {
        let desc = args::desc(desc, "desc")?;
        let out = Out::new(visual, "visual")?;
        args::padding(desc.padding)?;
        let stride = desc.vertex_stride;
        let index_format = IndexFormat::from_abi(desc.index_format, "index_format")?;
        let vertex_bytes = buffer_bytes("vertex_count", desc.vertex_count, stride)?;
        let vertices = args::bytes(desc.vertices, vertex_bytes, "vertices")?;
        let index_bytes = buffer_bytes("index_count", desc.index_count, index_format.bytes())?;
        let indices = args::bytes(desc.indices, index_bytes, "indices")?;
        let shape = TransientShape { like: Handle(desc.like.id), stride, index_format };
        out.write(Visual { id: recorder.add_transient(shape, vertices, indices)?.0 });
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
