//! Timelines and their layers.

#![cfg_attr(not(feature = "timeline"), allow(unused))]

use std::ffi::c_void;

use crate::{
    abi::*,
    context::recorders,
    error::ensure,
    ffi::{
        args::{self, Out},
        guard::{arithmetic_guarded, float_guarded, guarded},
    },
    frame,
    handle::Handle,
    os::{callback::Callback, float},
};
#[cfg(feature = "timeline")]
use crate::{context::timelines, timeline};

const DEFAULT_CELL_SIZE: f32 = 32.0;

/// The body of an export, which a build without the feature still has.
macro_rules! if_built_in {
    ($body:expr) => {{
        #[cfg(feature = "timeline")]
        return $body;
        #[cfg(not(feature = "timeline"))]
        guarded(0, || {
            Err::<(), _>($crate::error::error!(Unsupported, "the timeline is not built in"))
        })
    }};
}

pub(super) use if_built_in;

/// Creates a timeline with layer 0 and no objects. `desc` may be null. docs/timeline.md explains it.
///
/// Thread: any, but one at a time for each timeline; a second gets WRONG_THREAD from any call.
/// Ownership: the host destroys it. Errors: UNSUPPORTED if it is not built in; LIMIT for a time
/// beyond 2^52 either way; OUT_OF_MEMORY, after which every layer is as it was. These hold for all the
/// calls on timelines and objects.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_timeline_create(
    desc: *const TimelineDesc,
    timeline: *mut Timeline,
) -> Status {
    let float_env = float::control_words();
    if_built_in!(float_guarded(0, || {
        let desc = args::desc_or_default(desc, "desc")?;
        let out = Out::new(timeline, "timeline")?;
        let cell_size = args::or(desc.cell_size, DEFAULT_CELL_SIZE);
        let rules = desc.callback.map(|function| Callback::new(function, desc.user, float_env));
        let handle = timelines::create(desc.time, cell_size, rules)?;
        out.write(Timeline { id: handle.0 });
        Ok(())
    }))
}

/// Destroys a timeline, with its layers and objects.
///
/// Thread: as `kakan_timeline_create`. Errors: REENTERED from a think.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_timeline_destroy(timeline: Timeline) -> Status {
    if_built_in!(guarded(0, || timelines::destroy(Handle(timeline.id))))
}

/// Replaces the host's rules, or with null takes them away. A module that had the callback must set
/// it again after its reload.
///
/// Thread: as `kakan_timeline_create`. Ownership: kakan keeps both pointers until the next such call,
/// or the timeline's destroy. Errors: REENTERED from a think.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_timeline_set_callback(
    timeline: Timeline,
    callback: ThinkCallback,
    user: *mut c_void,
) -> Status {
    let rules = callback.map(|function| Callback::new(function, user, float::control_words()));
    if_built_in!(guarded(0, || timelines::set_rules(Handle(timeline.id), rules)))
}

/// Brings a layer to `time`. Each object that is due up to then thinks: by time, and within a tick
/// the lowest id first. After ENDLESS_WAKE or OUT_OF_MEMORY the layer stands at the tick of its last
/// think, and can go on from there.
///
/// Thread: as `kakan_timeline_create`. Errors: OUT_OF_RANGE if there is no such layer, as in all
/// calls that name one; IN_THE_PAST, NO_CALLBACK, ENDLESS_WAKE; REENTERED from a think.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_timeline_advance(timeline: Timeline, layer: u32, time: i64) -> Status {
    if_built_in!(guarded(0, || timelines::advance(Handle(timeline.id), layer, time)))
}

/// Starts a layer as a copy of the one below it, at that one's time. It shares all the objects, so
/// nothing is copied yet. If the layer exists, it is dropped first, with all above it.
///
/// Thread: as `kakan_timeline_create`. Errors: OUT_OF_RANGE if there is none below; LIMIT;
/// REENTERED from a think.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_timeline_fork_layer(timeline: Timeline, layer: u32) -> Status {
    if_built_in!(guarded(0, || {
        timelines::with_idle(Handle(timeline.id), |timeline| timeline.fork(layer as usize))
    }))
}

/// Drops a layer, and all above it.
///
/// Thread: as `kakan_timeline_create`. Errors: OUT_OF_RANGE for layer 0; REENTERED from a think.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_timeline_drop_layer(timeline: Timeline, layer: u32) -> Status {
    if_built_in!(guarded(0, || {
        timelines::with_idle(Handle(timeline.id), |timeline| timeline.drop_layer(layer as usize))
    }))
}

/// Gives a layer's time and counts. Set `struct_size` first.
///
/// Thread: as `kakan_timeline_create`. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_timeline_get_info(
    timeline: Timeline,
    layer: u32,
    info: *mut TimelineInfo,
) -> Status {
    if_built_in!(guarded(0, || {
        timelines::with(Handle(timeline.id), |timeline| {
            let layer = timeline.layer(layer as usize)?;
            Out::record(info, "info")?.write(TimelineInfo {
                struct_size: 0,
                layer_count: timeline.layer_count() as u32,
                time: layer.now,
                objects: layer.objects as u32,
                copies: layer.copies() as u32,
                thinks: layer.thinks,
            });
            Ok(())
        })
    }))
}

#[cfg(feature = "timeline")]
#[inline(always)]
fn sweep_of(query: &TimelineQueryDesc) -> crate::error::Result<timeline::Sweep> {
    let &TimelineQueryDesc { from_time, to_time, position, travel, radius, .. } = query;
    args::padding(query.padding)?;
    Ok(timeline::Sweep { from_time, to_time, position, travel, radius })
}

/// Finds the objects whose spheres, as they follow their plans, touch the query's at some moment of
/// its span. `count` gets how many there are, and `ids` the lowest `capacity` of them, in rising order.
///
/// Thread: as `kakan_timeline_create`. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_timeline_query(
    timeline: Timeline,
    layer: u32,
    query: *const TimelineQueryDesc,
    ids: *mut u64,
    capacity: u32,
    count: *mut u32,
) -> Status {
    if_built_in!(arithmetic_guarded(|| {
        let query = args::desc(query, "query")?;
        let count = Out::new(count, "count")?;
        let sweep = sweep_of(&query)?;
        ensure!(capacity == 0 || !ids.is_null(), NullPointer, "ids is null");
        timelines::with(Handle(timeline.id), |timeline| {
            let found = timeline.query(layer as usize, &sweep, query.kinds, query.ignored)?;
            for (at, &id) in found.iter().take(capacity as usize).enumerate() {
                ids.add(at).write_unaligned(id);
            }
            count.write(found.len() as u32);
            Ok(())
        })
    }))
}

/// Finds the same objects as `kakan_timeline_query`, each with its first contact. `count` gets how many
/// there are, and `contacts` the earliest `capacity` of them: by time, then along the way, then by id.
/// One that touches from the start has its contact at `from_time`. `stride` is
/// `sizeof(kakan_timeline_contact)`.
///
/// Thread: as `kakan_timeline_create`. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_timeline_find_contacts(
    timeline: Timeline,
    layer: u32,
    query: *const TimelineQueryDesc,
    contacts: *mut TimelineContact,
    capacity: u32,
    stride: u32,
    count: *mut u32,
) -> Status {
    if_built_in!(arithmetic_guarded(|| {
        let query = args::desc(query, "query")?;
        let count = Out::new(count, "count")?;
        let sweep = sweep_of(&query)?;
        let room = Out::items(contacts, capacity, stride, "contacts")?;
        timelines::with(Handle(timeline.id), |timeline| {
            let found = timeline.contacts(layer as usize, &sweep, query.kinds, query.ignored)?;
            for (out, &timeline::Contact { id, tick, time, share }) in room.zip(found) {
                out.write(TimelineContact { id, tick, time, share });
            }
            count.write(found.len() as u32);
            Ok(())
        })
    }))
}

/// Adds a job to the recorder's current state for each object of a layer, in its pose at `time`,
/// which may lie between ticks. They come by visual and then by id, so each visual is one draw.
/// Only objects whose `kind` has a bit of `kinds` are drawn, or with 0 all.
///
/// Thread: the recording one, and as `kakan_timeline_create`. Errors: NO_TARGET, LIMIT; the visuals
/// are checked at submit.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_timeline_draw(
    timeline: Timeline,
    layer: u32,
    recorder: Recorder,
    time: f64,
    kinds: u32,
) -> Status {
    if_built_in!(float_guarded(recorder.id, || {
        timelines::with(Handle(timeline.id), |timeline| {
            let mut draws = timeline.draws(layer as usize, time, kinds)?;
            recorders::with(Handle(recorder.id), |recorder| {
                recorder.reserve_jobs(draws.len(), 1, draws.len())?;
                draws.try_for_each(|(timeline::Look { visual, value }, transform)| {
                    let value = Some(value.into());
                    let job =
                        frame::Job { visual, transform, value, more_values: &[], key: 0, extra: 0 };
                    recorder.add_job(job)
                })
            })
        })
    }))
}
