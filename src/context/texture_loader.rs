//! Textures that load in the background. The thread that does it lives only while there are any.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
    thread::{Builder, JoinHandle},
    time::Duration,
};

use super::{
    host::{HostState, catalog::Body},
    shared::Shared,
    snapshot::{Command, Edit},
};
use crate::{
    error::{Result, catch_decoder_panic},
    handle::Handle,
    os::{float, heap, thread::lock},
    resources::files::ImageFile,
};

#[derive(Default)]
pub struct Loads {
    /// The textures to load. Some may have been destroyed since.
    pub waiting: VecDeque<Handle>,
    is_running: bool,
    /// How many threads are waiting for the loader's thread to stop.
    pauses: u32,
}

pub struct TextureLoader {
    shared: Arc<Shared>,
    /// This lock is taken after that of the host state.
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl HostState {
    fn file_of(&self, texture: Handle) -> Option<&ImageFile> {
        match &self.catalog.pool.get(texture).ok()?.body {
            Body::Loading(file) => file.as_ref(),
            _ => None,
        }
    }

    fn next_load(&mut self) -> Option<(Handle, ImageFile)> {
        loop {
            let texture = self.loads.waiting.pop_front()?;
            if let Some(file) = self.file_of(texture) {
                return Some((texture, file.clone()));
            }
        }
    }
}

impl TextureLoader {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared, thread: Mutex::default() }
    }

    /// Starts the thread if there is work for it. If it cannot start, the work is done here.
    pub fn resume(self: &Arc<Self>) -> Result<()> {
        let mut host = self.shared.host()?;
        if host.loads.waiting.is_empty() || host.loads.is_running || host.loads.pauses > 0 {
            return Ok(());
        }
        let loader = self.clone();
        // The previous thread has let go of the host state for good, so it ends at once.
        let mut thread = lock(&self.thread);
        _ = thread.take().map(JoinHandle::join);
        let work = move || float::guarded(|| loader.work());
        *thread = Builder::new().name("kakan loader".into()).spawn(work).ok();
        host.loads.is_running = thread.is_some();
        let has_started = host.loads.is_running;
        drop((host, thread));
        if has_started { Ok(()) } else { self.finish() }
    }

    fn work(&self) {
        if self.load_waiting().is_err()
            && let Ok(mut host) = self.shared.host()
        {
            host.loads.is_running = false;
        }
    }

    fn load_waiting(&self) -> Result<()> {
        // Loading waits for room, so that a host that is not rendering does not get a whole folder in its
        // queue.
        let may_go_on = |host: &HostState| {
            host.loads.pauses > 0 || host.loads.waiting.is_empty() || host.queue.has_room_for_load()
        };
        loop {
            let mut host = self.shared.wait(self.shared.host()?, Duration::MAX, may_go_on)?;
            let next = if host.loads.pauses == 0 { host.next_load() } else { None };
            let Some((texture, file)) = next else {
                host.loads.is_running = false;
                return Ok(());
            };
            drop(host);
            self.load(texture, &file)?;
        }
    }

    fn load(&self, texture: Handle, file: &ImageFile) -> Result<()> {
        let native =
            self.shared.capabilities().map(|device| device.formats.sampled).unwrap_or_default();
        let loaded = catch_decoder_panic(|| file.load_for(native));
        let edit = loaded.map_or_else(Edit::Failure, Edit::Image);
        let mut host = self.shared.host()?;
        if let Err(error) = heap::check_room().and_then(|()| host.queue.reserve(1)) {
            // The texture has just left the list, so there is room for it. The render thread's next call
            // tries again.
            host.loads.waiting.push_front(texture);
            return Err(error);
        }
        if host.file_of(texture).is_some() {
            host.catalog.admit_edit(texture, &edit)?;
            self.shared.enqueue(&mut host, Command::Edit(texture, edit));
        }
        Ok(())
    }

    /// Waits for the file that is being loaded. The rest wait for [`TextureLoader::resume`].
    pub fn pause(&self) {
        if let Ok(mut host) = self.shared.host() {
            host.loads.pauses += 1;
        }
        self.shared.changed.notify_all();
        let thread = lock(&self.thread).take();
        _ = thread.map(JoinHandle::join);
        if let Ok(mut host) = self.shared.host() {
            host.loads.pauses -= 1;
        }
    }

    pub fn finish(&self) -> Result<()> {
        self.pause();
        loop {
            let Some((texture, file)) = self.shared.host()?.next_load() else { return Ok(()) };
            self.load(texture, &file)?;
        }
    }
}
