//! The calls that record jobs: the hottest in the library.

use glam::{Mat4, Vec4};

use crate::{
    abi::*,
    error::{Result, ensure, known_flags},
    ffi::{
        args::{self, Out},
        guard::{recording, recording_quickly},
    },
    frame::{self, Extra, IDENTITY, JobBuffers, Operation, Scheduling, Vec4Bits},
    handle::Handle,
    os::prefetch::prefetch_ahead,
    resources::{DrawRange, require},
};

/// A job as the host gives it. Each pointer may be null.
#[derive(Clone, Copy)]
pub(super) struct Given {
    visual: Visual,
    transform: *const f32,
    values: *const f32,
    value_count: u32,
    key: u32,
    extra: u32,
}

impl Given {
    #[inline(always)]
    fn short(visual: Visual, transform: *const f32, value: *const f32) -> Self {
        Self { visual, transform, values: value, value_count: 1, key: 0, extra: 0 }
    }

    fn check_values(&self) -> Result<()> {
        let count = self.value_count;
        ensure!(
            count <= MAX_JOB_VALUES,
            Limit,
            "value_count is {count}, over the limit of {MAX_JOB_VALUES}"
        );
        ensure!(
            count > 0 || self.values.is_null(),
            InvalidValue,
            "values are given, but value_count is 0"
        );
        if count == 0 { Ok(()) } else { args::non_null(self.values, "values") }
    }

    #[inline(always)]
    pub unsafe fn add<R>(self, add: impl FnOnce(frame::Job<'_>) -> R) -> R {
        let mut more_values = [Vec4Bits::default(); MAX_JOB_VALUES as usize - 1];
        let more_values = &mut more_values[..self.value_count.saturating_sub(1) as usize];
        for (index, value) in more_values.iter_mut().enumerate() {
            *value = args::floats(self.values.add(4 + 4 * index)).unwrap_or_default();
        }
        // Reading vector by vector keeps the transform in registers.
        let vector =
            |floats: *const f32, index: usize| floats.cast::<Vec4>().add(index).read_unaligned();
        let m = if self.transform.is_null() { IDENTITY.as_ptr().cast() } else { self.transform };
        // Hosts mostly walk through an array of transforms.
        prefetch_ahead(m);
        let job = frame::Job {
            visual: Handle(self.visual.id),
            transform: Mat4::from_cols(vector(m, 0), vector(m, 1), vector(m, 2), vector(m, 3)),
            value: None,
            more_values: &[],
            key: self.key,
            extra: self.extra,
        };
        // `add` is inlined twice, so that each copy knows the job's size.
        match self.values.is_null() {
            true => add(job),
            false => add(frame::Job { value: Some(vector(self.values, 0)), more_values, ..job }),
        }
    }
}

#[inline(always)]
fn scheduling(flags: u32, priority: i32, quality_drop: f32, ticket: u64) -> Result<Scheduling> {
    // Bits are compared, since comparing a NaN would trap. The optimiser would turn a test of `<< 1 == 0`
    // back into a float comparison.
    let quality_drop = quality_drop.to_bits();
    ensure!(
        quality_drop <= 1.0_f32.to_bits() || quality_drop == 1 << 31,
        InvalidValue,
        "quality_drop is not from 0 to 1"
    );
    let flags = known_flags(flags, JOB_SKIPPABLE | JOB_DEFERRED | JOB_NO_SHADOW, "flags")?;
    Ok(Scheduling { flags, priority, quality_drop, ticket, whole: Handle::NULL })
}

#[inline(always)]
fn operation(desc: &JobDesc) -> Result<Operation> {
    let buffers = JobBuffers {
        vertices: Handle(desc.vertex_buffer.id),
        indices: Handle(desc.index_buffer.id),
        instances: Handle(desc.instance_buffer.id),
        arguments: Handle(desc.argument_buffer.id),
        argument_offset: desc.argument_offset,
        argument_count: desc.argument_count,
        instance_count: desc.instance_count,
        instance_value_count: desc.instance_value_count,
        groups: [desc.groups_x, desc.groups_y, desc.groups_z],
    };
    if buffers == JobBuffers::default() {
        return Ok(Operation::Plain);
    }
    buffers.check().map(|()| Operation::Buffers(buffers))
}

/// The bytes from one item of an array to the next. A null array gets zero, and so stays null.
fn step(array: *const f32, stride: u32, item: u32, name: &str) -> Result<usize> {
    ensure!(
        stride == 0 || stride >= item,
        InvalidValue,
        "{name} is {stride}, but an item has {item} bytes"
    );
    Ok(if array.is_null() { 0 } else { stride.max(item) as usize })
}

/// Arrays of transforms and values, as the host gives them.
pub(super) struct Many {
    first: Given,
    steps: (usize, usize),
}

impl Many {
    pub fn new(
        count: u32,
        transform: *const f32,
        transform_stride: u32,
        values: *const f32,
        value_count: u32,
        value_stride: u32,
    ) -> Result<Self> {
        let first = Given { value_count, ..Given::short(Visual::default(), transform, values) };
        if count > 0 {
            first.check_values()?;
        }
        let transform_step = step(transform, transform_stride, 64, "transform_stride")?;
        Ok(Self {
            first,
            steps: (
                transform_step,
                step(values, value_stride, value_count.saturating_mul(16), "value_stride")?,
            ),
        })
    }

    #[inline(always)]
    pub fn item(&self, index: usize) -> Given {
        let Given { transform, values, .. } = self.first;
        Given {
            transform: transform.wrapping_byte_add(index * self.steps.0),
            values: values.wrapping_byte_add(index * self.steps.1),
            ..self.first
        }
    }
}

/// Adds a job that draws a visual in the current state: the short form of
/// `kakan_job_new`. `transform` is an affine 4x4 matrix, or null for the identity; `value` is one
/// vec4 for the shader, or null for 1, 1, 1, 1.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT; the visual is checked at submit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_job_draw(
    recorder: Recorder,
    visual: Visual,
    transform: *const f32,
    value: *const f32,
) -> Status {
    recording_quickly!(
        recorder, visual: Visual, transform: *const f32, value: *const f32;
        |recorder| Given::short(visual, transform, value).add(#[inline(always)] |job| recorder.try_join(job)),
        |recorder| Given::short(visual, transform, value).add(#[inline(always)] |job| recorder.try_start_run(job)),
        |recorder| Given::short(visual, transform, value).add(#[inline(always)] |job| recorder.add_job(job))
    )
}

/// Adds a job to the current state. `job` may be null, unless the job is to be shared.
///
/// Ownership: the handle needs no destroying, and is good until the recorder is submitted or reset.
/// Thread: the recording one. Errors: NO_TARGET, UNSUPPORTED, LIMIT; its handles are checked at submit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_job_new(
    recorder: Recorder,
    desc: *const JobDesc,
    job: *mut Job,
) -> Status {
    recording(recorder, |recorder| {
        let desc @ JobDesc {
            value_count, visual, transform, values, first, count, base_vertex, ..
        } = args::desc(desc, "desc")?;
        let scheduling = args::padding(desc.padding | desc.more_padding).and(scheduling(
            desc.flags,
            desc.priority,
            desc.quality_drop,
            desc.ticket,
        ))?;
        let operation = operation(&desc)?;
        if matches!(operation, Operation::Buffers(_)) {
            require!(
                recorder.device_features(),
                FEATURE_COMPUTE,
                "a job with buffers, groups or an instance_count"
            );
        }
        let extra = recorder.extra(Extra {
            excerpt: DrawRange { first, count, base_vertex },
            scheduling,
            operation,
        })?;
        let given =
            Given { visual, transform, values, value_count, key: desc.sort_key.to_bits(), extra };
        given.check_values()?;
        if job.is_null() {
            return given.add(|job| recorder.add_job(job));
        }
        Out::optional(job).write(Job { id: given.add(|job| recorder.add_shared_job(job))?.0 });
        Ok(())
    })
}

/// Adds an earlier job of this recorder to the current state too, which may be of another target.
/// Its prepare work is not done again.
///
/// Thread: the recording one. Errors: STALE_HANDLE for a job of another frame or recorder, LIMIT.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_job_share(recorder: Recorder, job: Job) -> Status {
    recording(recorder, |recorder| recorder.share_job(Handle(job.id)))
}

/// Adds many jobs to the current state: all of them, or after a failure none.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT; the visual is checked at submit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_job_new_bulk(recorder: Recorder, desc: *const BulkDesc) -> Status {
    recording(recorder, |recorder| {
        let desc = args::desc(desc, "desc")?;
        args::padding(desc.padding as u64 | u64::from(desc.more_padding))?;
        let scheduling = scheduling(desc.flags, desc.priority, desc.quality_drop, desc.ticket)?;
        let extra = recorder.extra(Extra { scheduling, ..Extra::default() })?;
        let BulkDesc { visual, value_count, .. } = desc;
        let many = Many::new(
            desc.count,
            desc.transforms,
            desc.transform_stride,
            desc.values,
            value_count,
            desc.value_stride,
        )?;
        let count = desc.count as usize;
        let key_step = step(desc.sort_keys, desc.sort_key_stride, 4, "sort_key_stride")?;
        recorder.reserve_jobs(
            count,
            value_count as usize,
            if key_step == 0 { 1 } else { count },
        )?;
        if key_step == 0 && count > 0 {
            let instance = |index: usize, to: &mut [Vec4Bits]| {
                many.item(index).add(
                    #[inline(always)]
                    |job| job.write(to),
                )
            };
            return recorder.as_bulk(|recorder| {
                Given { visual, extra, ..many.item(0) }
                    .add(|like| recorder.add_reserved_jobs(like, desc.count, instance))
            });
        }
        recorder.as_bulk(|recorder| {
            (0..count).try_for_each(|index| {
                let key = args::floats(desc.sort_keys.wrapping_byte_add(index * key_step))
                    .map_or(0, |[key]| key);
                Given { visual, key, extra, ..many.item(index) }.add(|job| recorder.add_job(job))
            })
        })
    })
}
