//! The frame loop. A time is in nanoseconds, on the clock of `kakan_clock_read`.

use std::ffi::{c_char, c_void};

use super::{Task, Visual};

/// It has no effect: kakan measures each frame without tearing.
pub const PACING_ALLOW_TEARING: u32 = 1;
/// Frames are still predicted and capped, but nothing is skipped, scaled or overlapped, and logic is
/// woken early.
pub const PACING_NO_BALANCING: u32 = 2;
/// A frame never starts before the last is seen, even where that halves the rate.
pub const PACING_NO_OVERLAP: u32 = 4;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct PacingDesc {
    pub struct_size: u32,
    /// `KAKAN_PACING_` flags.
    pub flags: u32,
    /// How many do prepare work, the render thread included: 64 at most. By default it is one for
    /// each processor, up to 8.
    pub threads: u32,
    /// With no new frame for this long, the last one is shown again: 33.3 by default. If this is
    /// negative it never is, and the turn gives `KAKAN_EMPTY` instead.
    pub replay_ms: f32,
    /// With none for this long, the blue screen is: 500 by default, and never if this is negative.
    pub blue_screen_ms: f32,
    /// How far `advance_time` is before the next frame: 2 by default, and 0 if this is negative.
    pub advance_margin_ms: f32,
    /// Frames a second where there is no vsync, up to 1000: 60 by default.
    pub frame_cap: f32,
    /// The display's rate as the window system gives it, or 0. A change has it measured again.
    pub refresh_rate: f32,
    /// The bounds of the resolution of `KAKAN_TARGET_SCALED`, from 0.1 to 1: 0.5 and 1 by default.
    /// Outside the paced loop it is the greater.
    pub least_scale: f32,
    pub most_scale: f32,
}

/// What the logic thread is woken with.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Wake {
    pub struct_size: u32,
    /// From 0 to 1. Each skipped job takes away its `quality_drop`, and it recovers in 30 frames.
    pub quality: f32,
    /// That of the scaled targets in the frame to be submitted.
    pub scale: f32,
    /// Must be 0.
    pub padding: u32,
    /// When that frame will be seen.
    pub display_time: u64,
    /// How far to simulate ahead after the submit: to just before the next frame will be seen.
    pub advance_time: u64,
    /// About when the next wake-up comes.
    pub next_wake_time: u64,
}

/// A new frame.
pub const SHOWN_FRAME: u32 = 0;
/// The last one again.
pub const SHOWN_REPLAY: u32 = 1;
pub const SHOWN_BLUE_SCREEN: u32 = 2;

/// How one frame went. Outside the paced loop, only the times from `arrival_time` to
/// `execute_end_time` are known, and `shown_time` is the last of them.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Timing {
    pub struct_size: u32,
    /// A `KAKAN_SHOWN_` value.
    pub kind: u32,
    /// 1 if it was a new frame, and later than was predicted.
    pub missed: u32,
    pub skipped_jobs: u32,
    pub quality: f32,
    pub scale: f32,
    /// It counts all that was shown, from 1.
    pub number: u64,
    pub wake_time: u64,
    pub arrival_time: u64,
    /// When the prepare work that cannot be skipped had ended, and when all of it had.
    pub mandatory_end_time: u64,
    pub prepare_end_time: u64,
    /// Around the planning and the commands.
    pub execute_start_time: u64,
    pub execute_end_time: u64,
    /// When the frame was seen. Without vsync that is when it had been drawn and presented.
    pub shown_time: u64,
    pub predicted_time: u64,
    /// Nanoseconds from this frame to the next, as planned.
    pub period: u64,
    /// Nanoseconds on the GPU, or 0 if the driver has no timer.
    pub gpu_duration: u64,
}

/// Jobs of one visual and priority that were skipped.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Skipped {
    pub struct_size: u32,
    pub jobs: u32,
    pub visual: Visual,
    pub priority: i32,
    /// Of each job.
    pub quality_drop: f32,
}

/// One job of a task.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TaskCall {
    pub struct_size: u32,
    /// As in `kakan_wake`.
    pub quality: f32,
    pub task: Task,
    /// The job's own.
    pub ticket: u64,
    pub value: [f32; 4],
}

/// It must not throw, render, or destroy the context.
pub type TaskCallback = Option<unsafe extern "C" fn(call: *const TaskCall, user: *mut c_void)>;

/// Its jobs may run on kakan's workers, several at once. A Pascal program needs `cthreads` for this.
pub const TASK_ANY_THREAD: u32 = 1;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct TaskDesc {
    pub struct_size: u32,
    /// `KAKAN_TASK_` flags.
    pub flags: u32,
    pub callback: TaskCallback,
    pub user: *mut c_void,
    /// Names the task in messages and traces. May be null.
    pub debug_label: *const c_char,
}
