//! What a snapshot holds.
//!
//! A document is the renderer's state and then the queue. All that the host's threads see, such as a map
//! with its latest edits, follows from those two, and a restore works it out by queueing them again.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use super::{Command, Contents, Description, Edit, Resource};
use crate::{
    bytes::Bytes,
    context::{
        feature_list::{each_feature, with_features},
        feature_macros::Listed,
    },
    error::{Result, ensure, error},
    event::Event,
    fallible::try_to_vec,
    frame::{DeferredGroup, Frame, SavedRecorder, SavedRecording, TaskJob},
    handle::Handle,
    os::{file::AtomicFile, heap::try_collect_checked},
    resources::Payload,
    shader::ClipDepth,
};

with_features! {
    #[derive(Default, Serialize, Deserialize)]
    pub struct Document {
        /// The context's tag, which all its handles have.
        pub tag: u16,
        pub clip_depth: ClipDepth,
        pub generations: Vec<u32>,
        /// The names of the uniforms, in the order of their ids.
        pub names: Vec<String>,
        pub first_surface: Handle,
        pub frames_rendered: u64,
        /// The resources as the renderer has them, without the edits in `queue`.
        pub resources: Vec<Resource>,
        /// What surfaces and colour targets hold.
        pub contents: Vec<(Handle, Bytes)>,
        /// Their separate samples, and the depth and stencil of surfaces and textures.
        #[serde(default)]
        pub samples: Vec<(Handle, Bytes)>,
        /// The frame that can be shown again.
        pub held: Option<SavedFrame>,
        /// Whether the contents of its surfaces are its picture, so that showing it again draws nothing.
        #[serde(default)]
        pub is_picture_kept: bool,
        pub queue: Vec<Item>,
        /// Each piece that kakan made for another resource, and that resource.
        pub owners: Vec<(Handle, Handle)>,
        /// For each surface, the colour and the depth of its scaled targets.
        #[serde(rename = "stand_ins")]
        pub scaled_buffers: Vec<(Handle, [Handle; 2])>,
        /// The visuals whose patience is not the default.
        pub patience: Vec<(Handle, u32)>,
        pub recorders: Vec<SavedRecorder>,
        pub events: Vec<Event>,
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "nearly all items are commands")]
pub enum Item {
    Command(Command),
    Frame(SavedFrame),
    Deferred(SavedDeferredGroup),
}

#[derive(Serialize, Deserialize)]
pub struct SavedFrame {
    pub recordings: Vec<SavedRecording>,
    pub tasks: Vec<TaskJob>,
    pub is_scalable: bool,
    pub capture: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedDeferredGroup {
    pub frame: SavedFrame,
    pub ticket: u64,
    pub priority: i32,
    /// Identifies the target: its recording's serial number, and its index in that.
    pub family: (u64, usize),
}

impl SavedDeferredGroup {
    pub fn of(group: &DeferredGroup) -> Result<Self> {
        let DeferredGroup { ref frame, ticket, priority, family } = *group;
        Ok(Self { frame: SavedFrame::of(frame)?, ticket, priority, family })
    }
}

impl SavedFrame {
    pub fn of(frame: &Frame) -> Result<Self> {
        Ok(Self {
            recordings: try_collect_checked(frame.recordings.iter().map(|each| each.save()))?,
            tasks: try_to_vec(&frame.tasks)?,
            is_scalable: frame.is_scalable,
            capture: frame.capture.clone(),
        })
    }
}

impl Document {
    /// Includes the resources whose creation is still in the queue.
    pub fn all_resources(&mut self) -> impl Iterator<Item = &mut Resource> {
        let queued = self.queue.iter_mut().filter_map(|item| match item {
            Item::Command(Command::Create(resource)) => Some(resource),
            _ => None,
        });
        self.resources.iter_mut().chain(queued)
    }

    pub fn take_contents(&mut self) -> Contents {
        Contents {
            pixels: std::mem::take(&mut self.contents),
            samples: std::mem::take(&mut self.samples),
        }
    }

    /// Marks as failed each texture that is still loading and whose outcome is not in the queue, since a
    /// snapshot file cannot resume the load.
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
                let cause = error!(File, "it was still being loaded when the snapshot was taken");
                *description = Description::Unloaded(cause);
            }
        }
    }

    /// Leaves out the host's pointers and paths, as a file must.
    pub fn make_portable(&mut self) {
        self.all_resources().for_each(Resource::make_portable);
        // Later snapshots read back only targets. So the contents of any other texture that was the
        // host's are moved into its description.
        let with_contents: BTreeSet<Handle> = self.contents.iter().map(|each| each.0).collect();
        let mut unread = BTreeMap::new();
        for resource in &mut self.resources {
            if let Description::Plain(Payload::Texture { shape, pixels }) =
                &mut resource.description
                && !shape.is_target
                && with_contents.contains(&resource.handle)
            {
                unread.insert(resource.handle, pixels);
            }
        }
        self.contents.retain(|(handle, content)| {
            let Some(pixels) = unread.remove(handle) else { return true };
            *pixels = Some(content.clone());
            false
        });
        each_feature!(F => F::make_saved_portable(self));
        if let Some(frame) = &mut self.held {
            frame.capture = None;
        }
        for item in &mut self.queue {
            match item {
                Item::Frame(frame) | Item::Deferred(SavedDeferredGroup { frame, .. }) => {
                    frame.capture = None
                }
                Item::Command(Command::Edit(_, Edit::Shader { origin, .. })) => *origin = None,
                Item::Command(_) => {}
            }
        }
    }

    /// Leaves out what only makes sense in this process, or is private to it, and writes the rest.
    pub fn write_file(mut self, draft: AtomicFile) -> Result<()> {
        self.strip_folders()?;
        self.make_portable();
        draft.finish_with(|file| super::write(&self, file))
    }

    /// Checks a document from a file, which must not make kakan use a pointer, or read or write a path.
    pub fn check_untrusted(&mut self) -> Result<()> {
        let has_pointer =
            self.all_resources().any(|resource| resource.description.belongs_to_host());
        ensure!(!has_pointer, SnapshotBroken, "it holds a window or a texture of another process");
        self.make_portable();
        Ok(())
    }
}
