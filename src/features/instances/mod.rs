//! Persistent sets of instances of a mesh or a model, so that scenery costs a frame only what is in view.

mod rays;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{
    abi,
    bytes::Bytes,
    error::{Result, ensure},
    features::{Feature, Records, Scope, VisualContext},
    frame::{Clusters, InstanceBuffer, Material, Part, Source, View, Visual},
    handle::{Handle, Kind},
    resources::{BufferId, BufferUsage, Device, DrawRange, Object},
    shading::MESH_SHADER,
};

pub use rays::{InstanceHit, KeptInstances};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct InstanceShape {
    /// A mesh or a model.
    pub mesh: Handle,
    pub count: u32,
    pub value_count: u32,
}

impl InstanceShape {
    /// The size of one instance: its transform's four columns of three floats, and then its values.
    pub fn item_bytes(&self) -> usize {
        (3 + self.value_count as usize) * 16
    }

    fn check_write(&self, first: u32, bytes: &[u8]) -> Result<()> {
        let count = bytes.len() / self.item_bytes();
        ensure!(
            count > 0 && bytes.len().is_multiple_of(self.item_bytes()),
            InvalidValue,
            "the instances are not whole"
        );
        DrawRange { first, count: count as u32, base_vertex: 0 }.check(self.count, "instances")?;
        Ok(())
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct InstanceData {
    pub shape: InstanceShape,
    pub bytes: Bytes,
}

impl InstanceData {
    pub fn check(&self) -> Result<()> {
        let InstanceShape { mesh, count, value_count } = self.shape;
        mesh.expect(&[Kind::Mesh, Kind::Model])?;
        ensure!(
            (1..=abi::MAX_JOB_VALUES).contains(&value_count)
                && self.bytes.len() as u64 == u64::from(count) * self.shape.item_bytes() as u64,
            InvalidValue,
            "{} bytes are not {count} instances of {value_count} values",
            self.bytes.len()
        );
        Ok(())
    }
}

/// Replaces some instances.
#[derive(Clone, Serialize, Deserialize)]
pub struct InstanceWrite {
    pub first: u32,
    pub bytes: Bytes,
}

/// The host's side, which checks writes.
#[derive(Default)]
pub struct InstanceSets {
    pub shapes: Records<InstanceShape>,
    /// The sets that are pieces of another resource, for rays.
    pub kept: Records<KeptInstances>,
}

impl Feature for InstanceSets {
    const KIND: Kind = Kind::Instances;
    type Description = InstanceData;
    type Edit = InstanceWrite;
    type Saved = ();
    type Uses<'a> = ();

    fn bytes(data: &InstanceData) -> usize {
        data.bytes.len()
    }

    fn edit_bytes(write: &InstanceWrite) -> usize {
        write.bytes.len()
    }

    fn check(data: &InstanceData) -> Result<()> {
        data.check()
    }

    fn base(data: &InstanceData) -> Handle {
        data.shape.mesh
    }

    fn reserve_for(data: &mut InstanceData, _: &InstanceWrite) -> Result<()> {
        data.bytes.unshare()
    }

    fn apply(data: &mut InstanceData, InstanceWrite { first, bytes }: &InstanceWrite) {
        let start = *first as usize * data.shape.item_bytes();
        data.bytes.make_mut()[start..][..bytes.len()].copy_from_slice(bytes);
    }

    fn into_buffer(write: InstanceWrite) -> Option<Bytes> {
        Some(write.bytes)
    }

    fn create_visual(
        InstanceData { shape, bytes }: &InstanceData,
        site: VisualContext<'_>,
    ) -> Result<Box<dyn Visual>> {
        let clusters = Clusters::new(bytes, shape.item_bytes() / 16)?;
        let mut set = InstanceSet { shape: *shape, buffer: None, clusters, prepared: 0..0 };
        if !bytes.is_empty() && set.family().is_none() {
            let buffer = site.device.create_buffer(BufferUsage::Instances, bytes.len(), bytes)?;
            site.device.label(Object::Buffer(buffer), site.label);
            set.buffer = Some(buffer);
        }
        Ok(Box::new(set))
    }

    fn edit_visual(
        visual: &mut dyn Visual,
        device: &mut dyn Device,
        write: &InstanceWrite,
    ) -> Result<()> {
        let Some(InstanceSet { shape, buffer, clusters, .. }) = visual.downcast_mut() else {
            return Ok(());
        };
        if let Some(buffer) = *buffer {
            device.write_buffer(buffer, write.first as usize * shape.item_bytes(), &write.bytes)?;
        }
        clusters.write(write.first, &write.bytes);
        Ok(())
    }

    fn admit(scope: &mut Scope<'_, Self>, handle: Handle, data: &InstanceData) -> Result<()> {
        if scope.services.may_be_piece(handle) {
            scope.host.kept.insert(handle, KeptInstances::new(data.clone()))?;
        }
        scope.host.shapes.insert(handle, data.shape)
    }

    fn admit_edit(
        scope: &mut Scope<'_, Self>,
        handle: Handle,
        write: &InstanceWrite,
    ) -> Result<()> {
        // Only the host writes to a set, so this one is not a piece and needs no copy for rays.
        scope.host.kept.remove(handle);
        let checked = scope.host.shapes.get(handle)?.check_write(write.first, &write.bytes);
        checked.map_err(|error| scope.services.about(handle, error))
    }

    fn forget(scope: &mut Scope<'_, Self>, handle: Handle) {
        scope.host.shapes.remove(handle);
        scope.host.kept.remove(handle);
    }

    fn save(_: &mut Scope<'_, Self>) -> Result<()> {
        Ok(())
    }
}

/// The render thread's side.
struct InstanceSet {
    shape: InstanceShape,
    buffer: Option<BufferId>,
    clusters: Clusters,
    /// The instances that the last job asked for.
    prepared: Range<u32>,
}

impl Visual for InstanceSet {
    fn prepare(&mut self, _: &mut dyn Device, view: &View) -> Result<bool> {
        ensure!(view.excerpt.base_vertex == 0, InvalidValue, "base_vertex is only for a mesh");
        let count = view.excerpt.check(self.shape.count, "instances")?;
        self.prepared = view.excerpt.first..view.excerpt.first + count;
        self.clusters.prepare(view.frame);
        Ok(false)
    }

    fn part(&self, index: usize) -> Option<Part<'_>> {
        let buffer = self.buffer.filter(|_| index == 0 && !self.prepared.is_empty())?;
        let InstanceShape { mesh, value_count, .. } = self.shape;
        Some(Part {
            instances: Some(InstanceBuffer {
                buffer,
                instances: self.prepared.clone(),
                value_count,
                clusters: Some(&self.clusters),
            }),
            ..Part::new(Source::Mesh(mesh), Material::of(&MESH_SHADER))
        })
    }

    fn as_instances(&self) -> Option<(Handle, &Clusters)> {
        self.buffer.map(|_| (self.shape.mesh, &self.clusters))
    }

    fn family(&self) -> Option<Handle> {
        Some(self.shape.mesh).filter(|shown| shown.kind() == Some(Kind::Model))
    }

    fn copies(&self) -> Option<(&Clusters, Range<u32>)> {
        Some((&self.clusters, self.prepared.clone()))
    }

    fn destroy(self: Box<Self>, device: &mut dyn Device) {
        if let Some(buffer) = self.buffer {
            device.destroy(Object::Buffer(buffer));
        }
    }
}
