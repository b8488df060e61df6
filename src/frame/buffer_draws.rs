//! Draws whose vertices, indices, instances or arguments are in the host's buffers.

use glam::Mat4;

use super::{
    DrawExtra, Instances, JobBuffers, Run, Source,
    batcher::Batcher,
    bind::Request,
    guards::{self, Guarded},
};
use crate::{
    abi,
    error::{Result, ensure, error},
    handle::Handle,
    resources::{Buffer, DrawRange, Elements, IndexFormat, require},
    shader::Numbering,
};

pub struct BufferGeometry {
    pub mesh: Handle,
    pub elements: Elements,
    pub vertex_count: u32,
}

impl Batcher<'_, '_> {
    fn buffer(&self, handle: Handle) -> Result<Option<Buffer>> {
        handle.non_null().map(|handle| self.scene.store.buffers.get(handle).copied()).transpose()
    }

    /// `None` if there is nothing to draw.
    fn geometry(&mut self, job: &Run, buffers: &JobBuffers) -> Result<Option<BufferGeometry>> {
        let mut mesh = self.scene.store.meshes.get(job.visual)?.drawable();
        let indices = self.buffer(buffers.indices)?;
        let excerpt = self.recording.excerpt(job);

        if let Some(vertices) = self.buffer(buffers.vertices)? {
            let count = vertices.size / mesh.layout.stride;
            let own = mesh.elements.filter(|own| own.indices.is_some() && indices.is_none());
            ensure!(
                own.is_none() || count >= mesh.vertex_count,
                OutOfRange,
                "its indices are for {} vertices, but vertex_buffer has room for {count}",
                mesh.vertex_count
            );
            let unindexed = Elements {
                vertices: vertices.id,
                vertex_offset: 0,
                base_vertex: 0,
                indices: None,
                first_index: 0,
                count,
                is_whole: false,
            };
            let with_indices = |Elements { indices, first_index, count, .. }| Elements {
                indices,
                first_index,
                count,
                ..unindexed
            };
            mesh.elements = (count > 0).then(|| own.map_or(unindexed, with_indices));
            mesh.vertex_count = count;
        }
        let vertex_count = mesh.vertex_count;
        let geometry = |elements| BufferGeometry { mesh: job.visual, elements, vertex_count };
        let Some(indices) = indices else { return Ok(mesh.excerpt(excerpt)?.map(geometry)) };

        let DrawRange { first, base_vertex, .. } = excerpt;
        ensure!(base_vertex == 0, InvalidValue, "base_vertex is not for an index_buffer");
        let count = excerpt.check(indices.size / 4, "indices in index_buffer")?;
        let Some(all) = mesh.elements.filter(|_| count > 0) else { return Ok(None) };
        let guarded = Guarded::Indices { vertex_count };
        let checked =
            guards::add(guarded, indices, (first * 4, count), self.scene, &mut self.output.plan)?;
        let indices = Some((checked, IndexFormat::U32));
        Ok(Some(geometry(Elements { indices, first_index: 0, count, is_whole: false, ..all })))
    }

    pub(super) fn add_buffer_draw(&mut self, job: &Run, buffers: &JobBuffers) -> Result<()> {
        require!(self.scene.device.capabilities().features, FEATURE_COMPUTE, "a draw from buffers");
        ensure!(buffers.groups == [0; 3], InvalidValue, "groups are only for a compute shader");
        let Some(geometry) = self.geometry(job, buffers)? else { return Ok(()) };
        let instances = self.buffer(buffers.instances)?;
        let arguments = self.buffer(buffers.arguments)?;

        let value_count = instances.map(|_| buffers.instance_value_count.max(1));
        let room =
            instances.zip(value_count).map(|(buffer, values)| buffer.size / ((3 + values) * 16));
        let instance_count = match (buffers.instance_count, room) {
            (0, Some(room)) => room,
            (0, None) if arguments.is_some() => i32::MAX as u32,
            (count, Some(room)) if count > room => {
                return Err(error!(
                    OutOfRange,
                    "instance_count is {count}, but instance_buffer has room for {room}"
                ));
            }
            (count, _) => count.max(1),
        };
        if instance_count == 0 {
            return Ok(());
        }

        // Instances of a buffer are inside the job's transform, as those of a set are.
        let transform =
            if instances.is_some() { self.recording.job(job, 0).0 } else { Mat4::IDENTITY };
        let matrix = self.recording.matrix(job.state.matrix) * transform;
        let request = Request {
            geometry: Source::Buffers(&geometry),
            numbering: Numbering::Device,
            value_count,
            ..self.request(job.state, matrix)
        };
        let plan = &mut self.output.plan;
        let Some(bound) = request.bind(self.scene.store, self.scene.device, plan)? else {
            return Ok(());
        };
        let mut draw = bound.draw;
        request.write_job(&bound.inputs, job, &mut plan.uniforms[draw.uniforms..]);

        let is_warm_up = self.target.has(abi::TARGET_WARM_UP);
        if let Some(arguments) = arguments.filter(|_| !is_warm_up) {
            let Elements { indices, first_index: first, count, .. } = draw.elements;
            let guarded =
                Guarded::Draws { is_indexed: indices.is_some(), first, count, instance_count };
            let draws = buffers.argument_count.max(1);
            let checked =
                guards::add(guarded, arguments, (buffers.argument_offset, draws), self.scene, plan)
                    .map_err(|error| error.about("argument_buffer"))?;
            draw.extra = plan.add_extra(DrawExtra {
                arguments: Some((checked, draws)),
                ..plan.extra_of(&draw).clone()
            })?;
        }
        // Only the GPU knows how many instances its arguments have.
        let known = if arguments.is_some() || is_warm_up { 1 } else { instance_count };
        self.output.counts.instances = self.output.counts.instances.saturating_add(known);
        self.output.push_draw(
            &draw,
            Instances { buffer: instances.map(|each| each.id), first: 0 },
            known,
        )
    }
}
