//! What a snapshot holds.
//!
//! It is the renderer's state and then the queue. All that the host's threads see, such as a map
//! with its latest edits, follows from those, and a restore works it out by queueing them again.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{Command, Description, Edit, Resource};
use crate::{
    abi,
    bytes::Bytes,
    cells::Cell,
    error::{Result, ensure, error},
    frame::{Frame, SavedRecorder, SavedRecording},
    gpu,
    handle::Handle,
    os::callback::Callback,
    resources::Payload,
    shader::{ClipDepth, cache::Compiled},
    visuals::{
        tilemap::Changes,
        world::{World, folder::Folder},
    },
};

#[derive(Serialize, Deserialize)]
pub struct Document {
    /// That of all its handles.
    pub tag: u16,
    pub clip_depth: ClipDepth,
    pub generations: Vec<u32>,
    /// The uniforms', in the order of their ids.
    pub names: Vec<String>,
    pub first_surface: Handle,
    pub frames_rendered: u64,
    /// As the renderer has them.
    pub resources: Vec<Resource>,
    /// What surfaces and colour targets hold.
    pub contents: Vec<(Handle, Bytes)>,
    /// The frame that can be shown again.
    pub held: Option<SavedFrame>,
    pub queue: Vec<Item>,
    /// Edits that go into the queue with the next frame.
    pub unsent: Vec<(Handle, Changes)>,
    pub links: Vec<(Handle, [Handle; 8])>,
    pub worlds: Vec<(Handle, World)>,
    pub recorders: Vec<SavedRecorder>,
    pub events: Vec<Event>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "most items are commands")]
pub enum Item {
    Command(Command),
    Frame(SavedFrame),
}

#[derive(Serialize, Deserialize)]
pub struct SavedFrame {
    pub recordings: Vec<SavedRecording>,
    pub capture: Option<PathBuf>,
}

impl From<&Frame> for SavedFrame {
    fn from(frame: &Frame) -> Self {
        Self {
            recordings: frame.recordings.iter().map(|each| each.save()).collect(),
            capture: frame.capture.clone(),
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Event {
    pub kind: u32,
    pub visual: Handle,
    pub cell: Cell,
    pub shift: Cell,
    pub number: u64,
    pub status: abi::Status,
    pub message: String,
}

impl Document {
    /// With those that are still in the queue.
    pub fn all_resources(&mut self) -> impl Iterator<Item = &mut Resource> {
        let queued = self.queue.iter_mut().filter_map(|item| match item {
            Item::Command(Command::Create(resource)) => Some(resource),
            _ => None,
        });
        self.resources.iter_mut().chain(queued)
    }

    /// Ends each load whose outcome is not in the queue, since a file cannot go on with it.
    pub fn fail_loads(&mut self) {
        let ended = self.queue.iter().filter_map(|item| match item {
            Item::Command(Command::Edit(handle, Edit::Image(_) | Edit::Failure(_))) => {
                Some(*handle)
            }
            _ => None,
        });
        let ended: BTreeSet<Handle> = ended.collect();
        for Resource { handle, description, .. } in self.all_resources() {
            if matches!(description, Description::Loading(_)) && !ended.contains(handle) {
                *description = Description::Unloaded(error!(
                    File,
                    "it was still being loaded when the snapshot was taken"
                ));
            }
        }
    }

    /// Leaves out the host's pointers and paths, as a file must.
    pub fn make_portable(&mut self) {
        self.all_resources().for_each(Resource::make_portable);
        // Only a target is ever read back again, so one that was the host's must keep its pixels.
        for resource in &mut self.resources {
            if let Description::Plain(Payload::Texture { shape, pixels }) =
                &mut resource.description
                && !shape.is_target
                && let Some(at) = self.contents.iter().position(|each| each.0 == resource.handle)
            {
                *pixels = Some(self.contents.swap_remove(at).1);
            }
        }
        self.worlds.iter_mut().for_each(|(_, world)| world.residency.take_back_requests());
        self.held.iter_mut().for_each(|frame| frame.capture = None);
        for item in &mut self.queue {
            match item {
                Item::Frame(frame) => frame.capture = None,
                Item::Command(Command::Edit(_, Edit::Shader { origin, .. })) => *origin = None,
                Item::Command(_) => {}
            }
        }
    }

    /// For one out of a file, which must not make kakan use a pointer, or read or write a path.
    pub fn distrust(&mut self) -> Result<()> {
        let has_pointer = self.all_resources().any(|resource| resource.description.is_hosts());
        ensure!(!has_pointer, SnapshotBroken, "it holds a window or a texture of another process");
        self.make_portable();
        Ok(())
    }
}

/// How a context was created.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub gpu: gpu::Options,
    pub retain: bool,
    pub quiet: bool,
    pub watch_files: bool,
    /// `abi::OVERLAY_` flags.
    pub overlay: u32,
    /// Not in a context that was loaded, whose resources the host may know nothing of.
    pub reports_leaks: bool,
    pub clip_depth: ClipDepth,
    pub max_queued_frames: usize,
    pub max_queued_bytes: usize,
}

/// What loads a world's cells on threads of kakan's.
#[derive(Clone, Serialize, Deserialize)]
pub struct Loader {
    pub threads: u32,
    pub source: CellSource,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum CellSource {
    Callback(Callback<abi::CellRequest>),
    Folder(Folder),
}

/// What one build gives the next in the same process. It is never written to a file.
#[derive(Serialize, Deserialize)]
pub struct Estate {
    pub contexts: Vec<LiveContext>,
    pub modules: Vec<LiveModule>,
    pub compiled: Vec<Compiled>,
    /// So that no handle is given out a second time.
    pub last_tag: u16,
    pub last_recorder: u32,
    pub last_module: u64,
    pub next_serial: u64,
}

#[derive(Serialize, Deserialize)]
pub struct LiveContext {
    pub document: Document,
    pub settings: Settings,
    pub callback: Option<Callback<abi::Event>>,
    pub loaders: Vec<(Handle, Arc<Loader>)>,
    /// The resources that had failed. In a good build, no other does.
    pub failed: Vec<Handle>,
    pub dropped_jobs: bool,
    /// The names by which the host knows kakan's textures, and which these keep.
    pub gl_names: Vec<(Handle, u32)>,
    pub passed_over: String,
    pub capture: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct LiveModule {
    pub handle: Handle,
    pub path: PathBuf,
    pub copy: PathBuf,
    /// A newer build that is loaded, and waits for the host.
    pub next_copy: Option<PathBuf>,
    pub is_behind: bool,
}
