//! The half of a context that any thread sees: the catalog of resources, and the queue.

pub mod catalog;
pub mod deferred_groups;
pub mod edit_buffers;
pub mod kept_meshes;
pub mod logic_thread;
pub mod queue;
pub mod timings;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::{
    catalog::{Catalog, Claims, Entry},
    deferred_groups::DeferredGroups,
    edit_buffers::EditBuffers,
    logic_thread::LogicThread,
    queue::Queue,
    timings::Timings,
};
use super::{
    built_in::BuiltIns,
    render::renderer::no_device,
    snapshot::{Command, Description, Origin, Resource, Settings},
    texture_loader::Loads,
};
use crate::{
    abi,
    error::Result,
    frame::{Checker, Frame, Label, Moment},
    handle::{Handle, Pool},
    os::thread::ThreadId,
    resources::{Capabilities, Names},
};

pub struct HostState {
    pub catalog: Catalog,
    pub queue: Queue,
    pub loads: Loads,
    pub logic: LogicThread,
    pub deferred_groups: DeferredGroups,
    pub timings: Timings,
    /// For each surface, the colour and the depth that its scaled targets draw into.
    pub scaled_buffers: FxHashMap<Handle, [Handle; 2]>,
    pub edit_buffers: EditBuffers,
    /// Frames that the render thread has finished with, whose memory the next submit uses again.
    pub finished_frames: Vec<Frame>,
    /// The number of the frame that was submitted last.
    pub last_frame: u64,
    /// The thread that rendered last; until one has, the one that created the context.
    pub render_thread: ThreadId,
    pub has_rendered: bool,
    pub device: DeviceReport,
}

/// What the render thread has last said of its device.
#[derive(Default)]
pub struct DeviceReport {
    /// `None` only while the context is being created.
    pub capabilities: Option<Arc<Capabilities>>,
    /// The better devices that could not be used, and why.
    pub passed_over: String,
    pub stats: abi::Stats,
    pub target_times: TargetTimes,
}

/// The GPU's times for the latest frame that has come back with any.
#[derive(Default)]
pub struct TargetTimes {
    pub moment: Moment,
    /// Each label with its nanoseconds.
    pub all: Vec<(Label, u64)>,
}

impl HostState {
    pub fn new(tag: u16, settings: &Settings) -> Self {
        Self {
            catalog: Catalog {
                pool: Pool::new(tag),
                first_surface: Handle::NULL,
                kept_meshes: kept_meshes::KeptMeshes::new(settings.retain),
            },
            queue: Queue::new(settings.max_queued_frames, settings.max_queued_bytes),
            loads: Loads::default(),
            logic: LogicThread::default(),
            deferred_groups: DeferredGroups::default(),
            timings: Timings::default(),
            scaled_buffers: FxHashMap::default(),
            edit_buffers: EditBuffers::default(),
            finished_frames: Vec::new(),
            last_frame: 0,
            render_thread: ThreadId::current(),
            has_rendered: false,
            device: DeviceReport::default(),
        }
    }

    pub fn capabilities(&self) -> Result<Arc<Capabilities>> {
        self.device.capabilities.clone().ok_or_else(no_device)
    }

    /// Queues a resource. The host cannot destroy one that has an owner.
    pub fn create(
        &mut self,
        owner: Handle,
        label: &str,
        description: Description,
        origin: Option<Origin>,
    ) -> Result<Handle> {
        self.queue.reserve(1)?;
        self.queue.reserve_destroys(self.catalog.pool.len() + 1)?;
        let handle = self.catalog.add(label, &description)?;
        self.catalog.pool.get_mut(handle)?.owner = owner;
        if owner.is_null() {
            self.catalog.offer_mesh(handle, &description);
        }
        let resource = Resource { handle, label: label.into(), description, origin };
        self.queue.push(Command::Create(resource));
        Ok(handle)
    }

    /// Needs no room in the queue, which cannot hold more destroys than there were resources.
    pub fn destroy(&mut self, handle: Handle) -> Result<()> {
        let Entry { last_frame, belongs_to_host, .. } = self.catalog.pool.remove(handle)?;
        self.drop_scaled_buffers(handle);
        self.catalog.kept_meshes.forget(handle);
        if self.catalog.first_surface == handle {
            self.catalog.first_surface = Handle::NULL;
        }
        let destroy = Command::Destroy { handle, last_frame };
        if belongs_to_host {
            self.queue.push(destroy);
        } else if let Some(destroy) = self.deferred_groups.postpone(handle, destroy) {
            self.queue.push(destroy);
        }
        Ok(())
    }

    pub fn drop_scaled_buffers(&mut self, surface: Handle) {
        for texture in self.scaled_buffers.remove(&surface).into_iter().flatten() {
            _ = self.destroy(texture);
        }
    }

    /// Gives the frame the latest number, checks it, and claims the resources that it uses.
    pub fn check_frame(
        &mut self,
        frame: &mut Frame,
        checker: &mut Checker,
        names: &Names,
    ) -> Result<()> {
        frame.number = self.last_frame;
        let mut claims = Claims {
            catalog: &mut self.catalog,
            frame: frame.number,
            check_name: names.checker(),
            built_ins: BuiltIns::default(),
        };
        checker.check(frame, &mut claims)?;
        // The shader that stretches a scaled target must not be compiled just when the GPU is late.
        let upscale = if frame.is_scalable { BuiltIns::UPSCALE.0 } else { 0 };
        frame.built_ins = claims.built_ins.0 | upscale;
        Ok(())
    }
}
