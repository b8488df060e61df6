//! Meshes, and sets of their instances.

use std::{ffi::c_void, sync::Arc};

use super::{
    jobs::Many,
    resources::{create, destroy, unborn},
};
use crate::{
    abi::*,
    error::{Result, ensure, try_to_vec},
    ffi::{
        args::{self, Out},
        guard::{on_context, recording},
    },
    frame::{TransientShape, WHITE},
    handle::{Handle, Kind},
    pixels::zeroed,
    resources::{
        self, AttributeFormat, IndexFormat, MeshData, MeshPart, Payload, Topology, VertexLayout,
        buffer_bytes,
    },
    snapshot::{Description, Edit},
    visuals::instances::{InstanceData, InstanceShape},
};

const MAX_ATTRIBUTES: u32 = 64;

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

/// Gives a mesh all new data, of any size and layout, for frames submitted from now on. Its label stays.
///
/// Thread: any. Errors: as `kakan_mesh_create`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_mesh_replace(mesh: Mesh, desc: *const MeshDesc) -> Status {
    on_context(mesh.id, &[Kind::Mesh], |context| {
        context.edit(Handle(mesh.id), Edit::Mesh(mesh_data(&args::desc(desc, "desc")?)?))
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
        context.write_mesh(
            Handle(mesh.id),
            part,
            (first, count),
            args::bytes(items, size, name)?,
            name,
        )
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
        let (desc, out) = (args::desc(desc, "desc")?, Out::new(visual, "visual")?);
        args::padding(desc.padding)?;
        let (stride, index_format) =
            (desc.vertex_stride, IndexFormat::from_abi(desc.index_format, "index_format")?);
        let vertices = args::bytes(
            desc.vertices,
            buffer_bytes("vertex_count", desc.vertex_count, stride)?,
            "vertices",
        )?;
        let indices = args::bytes(
            desc.indices,
            buffer_bytes("index_count", desc.index_count, index_format.bytes())?,
            "indices",
        )?;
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

pub(super) unsafe fn instance_data(desc: &InstancesDesc) -> Result<InstanceData> {
    args::padding(u64::from(desc.padding) | desc.more_padding as u64)?;
    let InstancesDesc { count, transforms, transform_stride, values, value_stride, .. } = *desc;
    let shape =
        InstanceShape { mesh: Handle(desc.mesh.id), count, value_count: desc.value_count.max(1) };
    let value_count =
        if values.is_null() && shape.value_count == 1 { 0 } else { shape.value_count };
    ensure!(
        value_count <= MAX_JOB_VALUES,
        Limit,
        "value_count is {value_count}, over the limit of {MAX_JOB_VALUES}"
    );
    let many = Many::new(count, transforms, transform_stride, values, value_count, value_stride)?;
    let mut bytes: Vec<u8> =
        zeroed(buffer_bytes("count", count, shape.item_bytes() as u32)? as u64)?;
    for (index, item) in bytes.chunks_exact_mut(shape.item_bytes()).enumerate() {
        let mut instance = [[0; 4]; 3 + MAX_JOB_VALUES as usize];
        instance[3] = WHITE;
        many.item(index).add(|job| job.write(&mut instance));
        item.copy_from_slice(&bytemuck::bytes_of(&instance)[..item.len()]);
    }
    Ok(InstanceData { shape, bytes: bytes.into() })
}

/// Creates instances of a mesh that stay on the GPU. A job draws them, or those from its `first` on,
/// each with its own transform inside the job's, and with its own values in place of the job's.
///
/// Thread: any. Ownership: the host destroys them, or their context does; the mesh must be there
/// when a job of theirs is submitted. Errors: LIMIT, BUSY; later, as a failed resource, OUT_OF_MEMORY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_instances_create(
    context: Context,
    desc: *const InstancesDesc,
    instances: *mut Instances,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        let (desc, out) = (args::desc(desc, "desc")?, Out::new(instances, "instances")?);
        let (label, mesh) =
            (args::loose_text(desc.debug_label), Handle(desc.mesh.id).expect(&[Kind::Mesh]));
        let data = mesh
            .and_then(|mesh| context.state(mesh))
            .and_then(|_| instance_data(&desc))
            .map_err(unborn(Kind::Instances, &label))?;
        out.write(Instances { id: context.create(&label, Description::Instances(data), None)?.0 });
        Ok(())
    })
}

/// Replaces the instances from number `first` on with those of `desc`, for frames submitted from now
/// on. Its `value_count` must be theirs; its mesh and its label are not looked at.
///
/// Thread: any. Errors: OUT_OF_RANGE, BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_instances_write(
    instances: Instances,
    first: u32,
    desc: *const InstancesDesc,
) -> Status {
    on_context(instances.id, &[Kind::Instances], |context| {
        let (handle, InstanceData { shape, bytes }) =
            (Handle(instances.id), instance_data(&args::desc(desc, "desc")?)?);
        let (given, own) = (shape.value_count, context.instance_shape(handle)?.value_count);
        ensure!(given == own, InvalidValue, "value_count is {given}, but the instances have {own}");
        if bytes.is_empty() {
            Ok(())
        } else {
            context.edit(handle, Edit::Instances { first, bytes })
        }
    })
}

/// Destroys a set of instances. Frames that are submitted already still have it.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_instances_destroy(instances: Instances) -> Status {
    destroy(instances.id, Kind::Instances)
}
