//! What one build gives the next in the same process, beside the documents. It holds the host's
//! pointers and paths, and is never written to a file.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Document;
use crate::{
    abi, gpu,
    handle::Handle,
    os::callback::Callback,
    pacing,
    shader::{ClipDepth, cache::Compiled},
};

/// How a context was created.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub gpu: gpu::Options,
    pub retain: bool,
    pub quiet: bool,
    pub watch_files: bool,
    /// `abi::OVERLAY_` flags.
    pub overlay: u32,
    /// False in a context that was loaded from a file, whose resources the host may know nothing of.
    pub reports_leaks: bool,
    pub clip_depth: ClipDepth,
    pub max_queued_frames: usize,
    pub max_queued_bytes: usize,
}

#[derive(Serialize, Deserialize)]
pub struct SwapState {
    pub contexts: Vec<SwappedContext>,
    pub modules: Vec<SwappedModule>,
    #[cfg(feature = "timeline")]
    #[serde(default)]
    pub timelines: SwappedTimelines,
    pub compiled: Vec<Compiled>,
    /// These counters go on in the next build, so that no handle is given out a second time.
    pub last_tag: u16,
    pub last_recorder: u32,
    pub last_module: u64,
    pub next_serial: u64,
}

#[cfg(feature = "timeline")]
#[derive(Default, Serialize, Deserialize)]
pub struct SwappedTimelines {
    /// The serial number of the last handle.
    pub last: u64,
    pub all: Vec<(Handle, crate::timeline::Timeline, Option<Callback<abi::Think>>)>,
}

#[derive(Serialize, Deserialize)]
pub struct SwappedContext {
    pub document: Document,
    pub settings: Settings,
    pub callback: Option<Callback<abi::Event>>,
    pub frame_loop: SwappedLoop,
    /// What each feature hands over, by the number of its kind.
    pub features: Vec<(u8, Vec<u8>)>,
    /// The resources that had failed. In a good build, no other does.
    pub failed: Vec<Handle>,
    /// Whether the old build's dry run failed. If so, the new build need not pass one.
    pub dropped_jobs: bool,
    /// The GL names by which the host knows kakan's textures. They stay the same in the next build.
    pub gl_names: Vec<(Handle, u32)>,
    /// What was passed over in choosing the device, as `abi::ContextInfo` reports it.
    pub passed_over: String,
    pub capture: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct SwappedModule {
    pub handle: Handle,
    pub path: PathBuf,
    pub copy: PathBuf,
    /// A newer build that is loaded, and waits for the host.
    pub next_copy: Option<PathBuf>,
    /// Whether the file at `path` has changed since its watch last reported it.
    pub is_behind: bool,
}

/// The settings of the frame loop. Times are in seconds.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Pacing {
    pub balancer: pacing::Settings,
    /// 0 leaves it to the number of processors.
    pub threads: u32,
    /// The waits before a replay and before the blue screen. `None` is never.
    pub replay: Option<f64>,
    pub blue_screen: Option<f64>,
    pub advance_margin: f64,
    pub most_scale: f32,
}

impl Pacing {
    const REPLAY: f64 = 1.0 / 30.0;
    pub const DEFAULT: Self = Self {
        balancer: pacing::Settings::DEFAULT,
        threads: 0,
        replay: Some(Self::REPLAY),
        blue_screen: Some(0.5),
        advance_margin: 0.002,
        most_scale: 1.0,
    };

    /// How long a turn of the frame loop waits for a frame. The wait is finite even with replays off,
    /// since the host must go on handling its window's messages.
    pub fn wait(&self) -> f64 {
        self.replay.unwrap_or(Self::REPLAY)
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Task {
    pub callback: Callback<abi::TaskCall>,
    pub is_for_any_thread: bool,
}

/// Counts of frames, except `skipped`, which counts jobs.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Totals {
    pub shown: u64,
    pub missed: u64,
    pub replayed: u64,
    pub blue: u64,
    pub skipped: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SwappedLoop {
    pub pacing: Pacing,
    pub is_stopped: bool,
    pub is_suspended: bool,
    pub skip_counts: Vec<(u64, u32)>,
    pub totals: Totals,
    pub tasks: Vec<(Handle, Task)>,
    pub trace: Option<PathBuf>,
}
