//! Pictures that come back from the GPU while frames go on. Each is a resource, ready when it is back.

use std::collections::BTreeMap;

use super::{RenderThread, pictures::Reading, renderer::Renderer};
use crate::{
    context::{host::catalog::Body, snapshot::Edit},
    error::{Result, ensure},
    handle::Handle,
    resources::{BufferPart, Level, files::Pictures},
};

/// The read-backs that are on their way.
#[derive(Default)]
pub struct PendingReadbacks {
    /// Keyed by a number that gives the order in which the read-backs started.
    all: BTreeMap<u64, (Handle, Reading)>,
    numbers: BTreeMap<Handle, u64>,
}

impl PendingReadbacks {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    fn push(&mut self, handle: Handle, reading: Reading) {
        let number = self.all.last_key_value().map_or(0, |(last, _)| last + 1);
        self.all.insert(number, (handle, reading));
        self.numbers.insert(handle, number);
    }

    fn oldest(&self) -> Option<(Handle, Reading)> {
        self.all.values().next().copied()
    }

    pub fn remove(&mut self, handle: Handle) -> Option<Reading> {
        self.all.remove(&self.numbers.remove(&handle)?).map(|(_, reading)| reading)
    }
}

impl Renderer {
    /// Reads a picture of a texture or a surface, and waits for it.
    pub fn read(&mut self, handle: Handle, level: Level) -> Result<Pictures> {
        self.device()?.finish_writes()?;
        self.retained_picture(handle, level).map_or_else(|| self.device()?.read(handle, level), Ok)
    }

    fn retained_picture(&self, handle: Handle, level: Level) -> Option<Pictures> {
        let is_ready = self.device.as_ref()?.store.is_ready(handle);
        if is_ready { self.retained.as_ref()?.picture(handle, level) } else { None }
    }

    pub fn start_readback(
        &mut self,
        readback: Handle,
        source: Handle,
        level: Level,
        part: Option<BufferPart>,
    ) -> Result<()> {
        if let Some(picture) = self.retained_picture(source, level) {
            self.arrived.insert(readback, Ok(picture));
            return Ok(());
        }
        ensure!(!self.is_blank, DeviceLost, "the picture went with the device that was lost");
        let device = self.device()?;
        device.finish_writes()?;
        let reading = match part {
            Some(part) => device.start_buffer_read(source, part),
            None => device.start_read(source, level),
        };
        let reading = reading.map_err(|error| error.about(device.name(source)))?;
        device.pending_readbacks.push(readback, reading);
        Ok(())
    }
}

impl RenderThread {
    /// Delivers the read-backs and measurements that have arrived or, with `wait`, all of them.
    pub fn collect_readbacks(&self, renderer: &mut Renderer, wait: bool) -> Result<()> {
        self.collect_measurements(renderer, wait)?;
        while let Some((handle, outcome)) = renderer.arrived.pop_first() {
            self.deliver_readback(renderer, handle, outcome)?;
        }
        while let Some((handle, reading)) = renderer.device()?.pending_readbacks.oldest() {
            let device = renderer.device()?;
            let Some(outcome) = device.finish_read(reading, wait) else { break };
            device.pending_readbacks.remove(handle);
            self.deliver_readback(renderer, handle, outcome)?;
        }
        Ok(())
    }

    fn deliver_readback(
        &self,
        renderer: &mut Renderer,
        handle: Handle,
        outcome: Result<Pictures>,
    ) -> Result<()> {
        if let Ok(picture) = &outcome {
            if let Some(retained) = &mut renderer.retained {
                retained.apply(handle, &Edit::Image(picture.clone()));
            }
            if let Ok(entry) = self.shared.host()?.catalog.pool.get_mut(handle) {
                entry.body = Body::Readback(Some(picture.clone()));
            }
        }
        self.report_outcome(renderer, handle, outcome.map(drop))
    }
}
