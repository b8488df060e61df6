//! The paced frame loop, with its timings and the jobs that it skips.

use crate::{
    abi::*,
    context::snapshot::Pacing,
    error::{Result, ensure, known_bool, known_flags},
    ffi::{
        args::{self, Out},
        guard::{guarded, on_context, rendering},
    },
    handle::Kind,
    os::clock,
    pacing::Settings,
};

const MAX_THREADS: u32 = 64;

fn read_pacing(desc: PacingDesc) -> Result<Pacing> {
    let flags = known_flags(
        desc.flags,
        PACING_ALLOW_TEARING | PACING_NO_BALANCING | PACING_NO_OVERLAP,
        "flags",
    )?;
    let default = Pacing::DEFAULT;
    let number = |value: f32, field: &str, [least, most]: [f32; 2]| {
        ensure!(
            value == 0.0 || (least..=most).contains(&value),
            InvalidValue,
            "{field} is {value}, but must be from {least} to {most}"
        );
        Ok((value != 0.0).then_some(value))
    };
    let seconds = |value: f32, field: &str, least: f32| {
        number(value, field, [least, 3.6e6])
            .map(|given| given.map(|ms| f64::from(ms.max(0.0)) / 1e3))
    };
    let unless_never = |value: f32, field: &str, default: Option<f64>| -> Result<_> {
        Ok(if value < 0.0 { None } else { seconds(value, field, 1.0)?.or(default) })
    };
    let most_scale = number(desc.most_scale, "most_scale", [0.1, 1.0])?.unwrap_or(1.0);
    args::check_limit(desc.threads, MAX_THREADS, "threads")?;
    Ok(Pacing {
        balancer: Settings {
            cap: number(desc.frame_cap, "frame_cap", [1.0, 1e3])?
                .map_or(default.balancer.cap, f64::from),
            refresh_hint: number(desc.refresh_rate, "refresh_rate", [1.0, 1e3])?.map(f64::from),
            may_overlap: flags & PACING_NO_OVERLAP == 0,
            least_scale: number(desc.least_scale, "least_scale", [0.1, most_scale])?
                .unwrap_or(default.balancer.least_scale.min(most_scale)),
            is_balancing: flags & PACING_NO_BALANCING == 0,
            ..default.balancer
        },
        threads: desc.threads,
        replay: unless_never(desc.replay_ms, "replay_ms", default.replay)?,
        blue_screen: unless_never(desc.blue_screen_ms, "blue_screen_ms", default.blue_screen)?,
        advance_margin: seconds(desc.advance_margin_ms, "advance_margin_ms", -3.6e6)?
            .unwrap_or(default.advance_margin),
        most_scale,
    })
}

/// Gives the time in nanoseconds on the system's monotonic clock, which all of kakan's times are on.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_clock_read(time: *mut u64) -> Status {
    guarded(0, || Out::new(time, "time").map(|out| out.write(clock::nanoseconds())))
}

/// Changes the settings of the frame loop. Null is the defaults, with which a context starts. The next
/// turn may have been planned already, and then keeps the old flags and rates.
///
/// Thread: any. Errors: INVALID_VALUE, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_pacing_configure(
    context: Context,
    desc: *const PacingDesc,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        context.shared.configure_pacing(read_pacing(args::desc_or_default(desc, "desc")?)?)
    })
}

/// One turn of the paced loop, in place of `kakan_frame_render`. It wakes the logic thread, runs
/// deferred jobs, and prepares and shows the frame; or if none comes, the last one or the blue screen.
/// Then it sleeps until the next turn is due, so gather input just before each call. With a GL
/// context or Vulkan device of the host's, it returns before the swap: see `kakan_frame_shown`.
///
/// Thread: the caller becomes the render thread. Errors: EMPTY if it drew nothing; STOPPED; and
/// those of `kakan_frame_render`.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_frame_turn(context: Context) -> Status {
    rendering(context, |context| context.frame_loop.turn())
}

/// Ends a turn once the host has swapped or presented: learns, and sleeps. `time` is when the frame
/// was seen, if the host has waited for that and knows. With 0, kakan waits for the GPU. Where kakan
/// shows its frames itself, it does nothing.
///
/// Thread: the render thread. Errors: INVALID_VALUE for a time on another clock; DEVICE_LOST,
/// WRONG_THREAD.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_frame_shown(context: Context, time: u64) -> Status {
    rendering(context, |context| context.frame_loop.shown((time != 0).then(|| time as f64 / 1e9)))
}

/// Waits for the render thread's next turn, for up to `timeout_ms`. Set `struct_size` first. Then
/// record the world as it is at `display_time`, and submit.
///
/// Thread: the logic thread; the render thread would wait for itself, and gives up after 2 s.
/// Errors: EMPTY if no turn came; STOPPED; STALE_HANDLE once the context is
/// destroyed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_frame_wait(
    context: Context,
    timeout_ms: u32,
    wake: *mut Wake,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        let out = Out::record(wake, "wake")?;
        Ok(out.write_if_some(context.shared.wait_for_wake(args::timeout(timeout_ms))?))
    })
}

/// With 1, `kakan_frame_turn`, `kakan_frame_wait` and a submit that would wait all return STOPPED,
/// also those that are waiting now. So either thread can end the other's loop. With 0 they work again.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_pacing_set_stopped(context: Context, stopped: u32) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        context.shared.set_stopped(known_bool(stopped, "stopped")?)
    })
}

/// With 1, there is no blue screen however long logic takes, as it may while it loads or is debugged.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_pacing_set_suspended(context: Context, suspended: u32) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        context.shared.set_suspended(known_bool(suspended, "suspended")?)
    })
}

/// Gives the times of the frame that was shown `age` before the latest. Set `struct_size` first.
///
/// Thread: any. Errors: EMPTY past the oldest, of which 240 are kept.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_frame_get_timing(
    context: Context,
    age: u32,
    timing: *mut Timing,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        let out = Out::record(timing, "timing")?;
        Ok(out.write_if_some(context.shared.timing(age as usize)?))
    })
}

/// Lists what the latest new frame skipped, from index 0 on. Set `struct_size` first.
///
/// Thread: any; on the logic thread the list stays as it is from a wake-up to the submit. Errors:
/// EMPTY past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_frame_get_skipped(
    context: Context,
    index: u32,
    skipped: *mut Skipped,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        let out = Out::record(skipped, "skipped")?;
        let Some(found) = context.shared.skipped(index as usize)? else { return Ok(false) };
        let visual = Visual { id: found.visual };
        let priority = found.priority;
        let quality_drop = found.quality_drop;
        out.write(Skipped { struct_size: 0, jobs: found.count, visual, priority, quality_drop });
        Ok(true)
    })
}
