//! Plans a compute target: its dispatches run in the order recorded, and each sees what those before it wrote.

use super::{
    Destination, Dispatch, Groups, JobBuffers, Material, Operation, Pass, Run, Source, Step,
    Storage, Value, WHITE,
    bind::Request,
    explain::{self, Note},
    guards::{self, Guarded},
    lighting::{ColorOutput, Lighting, Lights},
    passes,
    pictures::Picture,
    samplers::SamplerSources,
};
use crate::{
    abi,
    error::{Result, ensure},
    fallible::try_push,
    handle::Handle,
    resources::{Attachments, DrawRange, Inputs, whole},
    shader::{JOB_UNIFORM, Numbering, Variant},
};

impl Request<'_> {
    /// Gives a program that takes its job's instance as a uniform the transform and the values.
    pub(super) fn write_job(&self, program: &Inputs, job: &Run, block: &mut [u32]) {
        let Some((slot, _)) = program.uniforms.iter().find(|each| each.0.name == JOB_UNIFORM)
        else {
            return;
        };
        let given = self.recording.instances_of(job);
        let mut instance = [[0; 4]; 3 + abi::MAX_JOB_VALUES as usize];
        instance[3] = WHITE;
        instance[..given.len()].copy_from_slice(given);
        slot.write(instance.as_flattened(), block);
    }
}

impl Picture<'_, '_> {
    pub(super) fn add_dispatches(&mut self, lights: &Lights) {
        let place @ (recording_index, index) = self.group[0];
        let recording = &self.frame.recordings[recording_index];
        let target = self.target(place);
        if let Err(cause) = self.output.plan.passes.try_reserve(1) {
            return self.leave_out(Some(cause.into()));
        }
        let destination = Destination::Textures { colors: [None; 4], depth: None };
        let attachments = Attachments { colors: [None; 4], depth: None, samples: 1 };
        let pass = passes::empty(target, destination, attachments, (1, 1), &self.output.plan);
        let lighting = Lighting {
            lights,
            recording: recording_index,
            colors: ColorOutput::default(),
            casting: None,
        };
        self.output.counts.targets += 1;
        self.output.note(Note::Target { recording: recording_index, index, size: Some(pass.size) });

        let runs =
            recording.runs_of(target).filter(|run| !self.frame.choices.is_skipped(recording, run));
        for job in runs.flat_map(|run| (0..run.count).map(|index| run.job(index))) {
            self.output.counts.jobs += 1;
            self.output.note(Note::Batch(explain::Batch::of_dispatch(job)));
            if let Err(cause) = self.add_dispatch(&job, &pass, &lighting) {
                self.output
                    .drop_jobs(1, Some(cause.about(self.scene.store.shaders.labelled(job.visual))));
            }
        }
        passes::finish(pass, &mut self.output.plan);
    }

    fn add_dispatch(&mut self, job: &Run, pass: &Pass, lighting: &Lighting<'_>) -> Result<()> {
        let recording = &self.frame.recordings[lighting.recording];
        let buffers = match recording.extra(job).operation {
            Operation::Buffers(buffers) => buffers,
            Operation::Plain | Operation::Copy(_) => JobBuffers::default(),
        };
        let JobBuffers { arguments, argument_offset, groups, .. } = buffers;
        ensure!(
            buffers == JobBuffers { arguments, argument_offset, groups, ..JobBuffers::default() }
                && recording.excerpt(job) == DrawRange::default(),
            InvalidValue,
            "a dispatch takes groups or arguments, and nothing that is for a draw"
        );
        let request = Request {
            recording,
            state: job.state,
            settings: recording.settings(job.state),
            lifting: None,
            pass,
            target: self.target(self.group[0]),
            lighting,
            frame: self.frame,
            geometry: Source::Mesh(Handle::NULL),
            excerpt: DrawRange::default(),
            value_count: None,
            numbering: Numbering::Carried,
            material: Material::of(self.scene.mesh_shader),
            matrix: recording.matrix(job.state.matrix),
            joints: &[],
            is_inside_out: false,
            raster: None,
        };

        let plan = &mut self.output.plan;
        let groups = match arguments.non_null() {
            Some(handle) => {
                let given = *self.scene.store.buffers.get(handle)?;
                let checked =
                    guards::add(Guarded::Groups, given, (argument_offset, 3), self.scene, plan);
                Groups::InBuffer(checked.map_err(|error| error.about("argument_buffer"))?)
            }
            None => Groups::Given(groups.map(|count| count.max(1))),
        };

        let store = &mut *self.scene.store;
        let device = &mut *self.scene.device;
        let shader = store.shaders.get_mut(job.visual)?;
        ensure!(
            shader.is_compute(),
            WrongKind,
            "it is no compute shader, so it cannot be a job's visual"
        );
        let program = shader.program(
            device,
            &store.names,
            Variant { clip_depth: store.clip_depth, ..Variant::PLAIN },
        )?;
        let inputs = &program.inputs;
        let mut sources = SamplerSources {
            textures: &mut store.textures,
            surfaces: &store.surfaces,
            to_premultiply: &mut store.to_premultiply,
            warnings: &mut store.warnings,
        };
        let first_texture = plan.textures.len();
        let Some(sampled) = request.add_textures(inputs, &mut sources, device, plan)? else {
            return Ok(());
        };
        let storage = request.add_storage(inputs, &store.buffers, &store.textures, plan)?;
        let alignment = device.capabilities().uniform_alignment;
        let viewport = request.settings.options.viewport;
        let viewport = if viewport == abi::Rect::default() { whole(pass.size) } else { viewport };
        let uniforms = request.add_uniforms(inputs, viewport, sampled, alignment, plan)?;
        request.write_job(inputs, job, &mut plan.uniforms[uniforms..]);
        if request.target.has(abi::TARGET_WARM_UP) {
            return Ok(());
        }

        let textures = first_texture..plan.textures.len();
        let dispatch =
            Dispatch { program: program.id, uniforms, textures, storage: storage.clone(), groups };
        try_push(&mut plan.steps, Step::Dispatch(dispatch))?;
        for ((_, id), at) in inputs.storage.iter().zip(storage) {
            if let Storage::Image { texture, .. } = plan.storage[at]
                && let Some(Value::Texture(used)) = recording.binding(job.state, *id)
                && store.textures.get(used.texture)?.regenerates()
            {
                try_push(&mut plan.steps, Step::GenerateMips(texture))?;
            }
        }
        Ok(())
    }
}
