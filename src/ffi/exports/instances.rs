//! Sets of instances that stay on the GPU.

use super::{
    jobs::Many,
    resources::{about_new, creating, destroy},
};
use crate::{
    abi::*,
    bytes::Bytes,
    context,
    error::{Result, ensure},
    features::instances::{InstanceData, InstanceSets, InstanceShape, InstanceWrite},
    ffi::{args, guard::on_context},
    frame::WHITE,
    handle::{Handle, Kind},
    resources::buffer_bytes,
};

/// For new instances, whose mesh or model must exist.
pub(super) unsafe fn instance_data(
    context: &context::Context,
    desc: &InstancesDesc,
) -> Result<InstanceData> {
    ensure!(
        desc.mesh.id == 0 || desc.model.id == 0,
        InvalidValue,
        "give just one of mesh and model"
    );
    let shown = match desc.model.id {
        0 => Handle(desc.mesh.id).expect(&[Kind::Mesh])?,
        id => Handle(id).expect(&[Kind::Model])?,
    };
    context.shared.state(shown)?;
    instance_data_in(desc, |_| Ok(Bytes::default()))
}

/// `buffer` is told the size that is needed, and returns an empty buffer to fill.
pub(super) unsafe fn instance_data_in(
    desc: &InstancesDesc,
    buffer: impl FnOnce(usize) -> Result<Bytes>,
) -> Result<InstanceData> {
    args::padding(u64::from(desc.padding) | desc.more_padding as u64)?;
    let InstancesDesc { count, transforms, transform_stride, values, value_stride, .. } = *desc;
    let shape = InstanceShape {
        mesh: Handle(desc.mesh.id | desc.model.id),
        count,
        value_count: desc.value_count.max(1),
    };
    let value_count =
        if values.is_null() && shape.value_count == 1 { 0 } else { shape.value_count };
    args::check_limit(value_count, MAX_JOB_VALUES, "value_count")?;
    let many = Many::new(count, transforms, transform_stride, values, value_count, value_stride)?;
    let size = buffer_bytes("count", count, shape.item_bytes() as u32)?;
    let mut bytes = buffer(size)?;
    let items = bytes.make_mut();
    items.try_reserve_exact(size)?;
    for index in 0..count as usize {
        let mut instance = [[0; 4]; 3 + MAX_JOB_VALUES as usize];
        instance[3] = WHITE;
        many.item(index).add(|job| job.write(&mut instance));
        items.extend_from_slice(&bytemuck::bytes_of(&instance)[..shape.item_bytes()]);
    }
    Ok(InstanceData { shape, bytes })
}

/// Creates a lasting set of instances of a mesh or a model. A job draws them, or those from its `first` on,
/// each with its own transform inside the job's, and with its own values in place of the job's.
///
/// Thread: any. Ownership: the host destroys them, or their context does; the mesh or model must be there
/// when a job of theirs is submitted. Errors: LIMIT, BUSY; later, as a failed resource, OUT_OF_MEMORY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_instances_create(
    context: Context,
    desc: *const InstancesDesc,
    instances: *mut Instances,
) -> Status {
    creating(context, desc, instances, "instances", |context, desc| {
        let label = args::label(desc.debug_label);
        let read = || instance_data(context, desc);
        let data = read().map_err(about_new(Kind::Instances, &label))?;
        Ok(Instances { id: context.features.of::<InstanceSets>().create(&label, data)?.0 })
    })
}

/// Replaces the instances from number `first` on with those of `desc`, for frames submitted from now
/// on. Its `value_count` must be theirs; its mesh, its model and its label are not looked at.
///
/// Thread: any. Errors: OUT_OF_RANGE, BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_instances_write(
    instances: Instances,
    first: u32,
    desc: *const InstancesDesc,
) -> Status {
    on_context(instances.id, &[Kind::Instances], |context| {
        let handle = Handle(instances.id);
        let InstanceData { shape, bytes } = instance_data_in(&args::desc(desc, "desc")?, |size| {
            context.resources.edit_buffer(size)
        })?;
        let sets = context.features.of::<InstanceSets>();
        let given = shape.value_count;
        let own = sets.with(|scope| Ok(scope.host.shapes.get(handle)?.value_count))?;
        ensure!(given == own, InvalidValue, "value_count is {given}, but the instances have {own}");
        if bytes.is_empty() { Ok(()) } else { sets.edit(handle, InstanceWrite { first, bytes }) }
    })
}

/// Destroys a set of instances. Frames that are submitted already still have it.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_instances_destroy(instances: Instances) -> Status {
    destroy(instances.id, Kind::Instances)
}
