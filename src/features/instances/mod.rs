//! Instances of a mesh that stay on the GPU, so that scenery costs a frame one draw and no copy.

use serde::{Deserialize, Serialize};

use crate::{
    abi,
    bytes::Bytes,
    error::{Result, ensure},
    frame::{Kept, Part, Source, View, Visual},
    handle::Handle,
    resources::{BufferId, BufferUsage, Device, Excerpt, Object},
    shading::MESH_SHADER,
};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct InstanceShape {
    pub mesh: Handle,
    pub count: u32,
    pub value_count: u32,
}

impl InstanceShape {
    /// Of one instance: its transform's four columns of three floats, and then its values.
    pub fn item_bytes(&self) -> usize {
        (3 + self.value_count as usize) * 16
    }

    pub fn check_write(&self, first: u32, bytes: &[u8]) -> Result<()> {
        let (count, all) = (bytes.len() / self.item_bytes(), self.count);
        ensure!(
            count > 0 && bytes.len().is_multiple_of(self.item_bytes()),
            InvalidValue,
            "the instances are not whole"
        );
        Excerpt { first, count: count as u32, base_vertex: 0 }.check(all, "instances").map(drop)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct InstanceData {
    pub shape: InstanceShape,
    pub bytes: Bytes,
}

impl InstanceData {
    pub fn check(&self) -> Result<()> {
        let InstanceShape { count, value_count, .. } = self.shape;
        ensure!(
            (1..=abi::MAX_JOB_VALUES).contains(&value_count)
                && self.bytes.len() as u64 == u64::from(count) * self.shape.item_bytes() as u64,
            InvalidValue,
            "{} bytes are not {count} instances of {value_count} values",
            self.bytes.len()
        );
        Ok(())
    }

    /// The bytes are checked.
    pub fn write(&mut self, first: u32, bytes: &[u8]) {
        self.bytes.make_mut()[first as usize * self.shape.item_bytes()..][..bytes.len()]
            .copy_from_slice(bytes);
    }
}

/// The render thread's side.
pub struct InstanceSet {
    shape: InstanceShape,
    buffer: Option<BufferId>,
    /// The first and the count of those that the last job wanted.
    prepared: (u32, u32),
}

impl InstanceSet {
    pub fn new(
        device: &mut dyn Device,
        label: &str,
        InstanceData { shape, bytes }: &InstanceData,
    ) -> Result<Self> {
        let buffer = (!bytes.is_empty())
            .then(|| device.create_buffer(BufferUsage::Instances, bytes.len(), bytes))
            .transpose()?;
        buffer.into_iter().for_each(|buffer| device.label(Object::Buffer(buffer), label));
        Ok(Self { shape: *shape, buffer, prepared: (0, 0) })
    }

    pub fn write(&self, device: &mut dyn Device, first: u32, bytes: &[u8]) -> Result<()> {
        self.buffer.map_or(Ok(()), |buffer| {
            device.write_buffer(buffer, first as usize * self.shape.item_bytes(), bytes)
        })
    }

    pub fn destroy(self, device: &mut dyn Device) {
        self.buffer.into_iter().for_each(|buffer| device.destroy(Object::Buffer(buffer)));
    }
}

impl Visual for InstanceSet {
    fn prepare(&mut self, _: &mut dyn Device, view: &View) -> Result<bool> {
        ensure!(view.excerpt.base_vertex == 0, InvalidValue, "base_vertex is only for a mesh");
        self.prepared = (view.excerpt.first, view.excerpt.check(self.shape.count, "instances")?);
        Ok(false)
    }

    fn part(&self, index: usize) -> Option<Part<'_>> {
        let (first, count) = self.prepared;
        let buffer = self.buffer.filter(|_| index == 0 && count > 0)?;
        let kept = Some(Kept {
            buffer,
            instances: first..first + count,
            value_count: self.shape.value_count,
        });
        Some(Part { kept, ..Part::of_job(Source::Mesh(self.shape.mesh), &MESH_SHADER) })
    }
}
