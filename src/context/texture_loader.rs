//! Textures that load in the background. The thread that does it lives only while there are any.

use std::{
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread::{Builder, JoinHandle},
    time::Duration,
};

use super::{
    Context,
    host::{HostState, catalog::Body},
    registry,
};
use crate::{
    context::snapshot::{Command, Description, Edit, Origin},
    error::{Result, error},
    handle::{Handle, Kind},
    os::{float, heap, thread::lock},
    resources::files::ImageFile,
};

#[derive(Default)]
pub struct Loads {
    /// Some may have been destroyed since.
    pub waiting: VecDeque<Handle>,
    is_running: bool,
    /// How many threads are waiting for it to stop.
    pauses: u32,
}

pub type LoadThread = std::sync::Mutex<Option<JoinHandle<()>>>;

/// A panic fails only what was being loaded.
pub fn decoding<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(error!(Panic, "a fault inside kakan while it was decoded")))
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

impl Context {
    pub fn load_in_background(&self, label: &str, file: ImageFile) -> Result<Handle> {
        let origin = Origin::of_image(&file);
        self.host()?.loads.waiting.try_reserve(1)?;
        let texture = self.create(label, Description::Loading(Some(file)), origin)?;
        self.host()?.loads.waiting.push_back(texture);
        self.resume_loading().map(|()| texture)
    }

    /// Starts the thread if there is work for it. If it cannot start, the work is done here.
    pub fn resume_loading(&self) -> Result<()> {
        let mut host = self.host()?;
        if host.loads.waiting.is_empty() || host.loads.is_running || host.loads.pauses > 0 {
            return Ok(());
        }
        let Ok(context): Result<Arc<Self>> = registry::find(self.handle, &[Kind::Context]) else {
            return Ok(());
        };
        // The last one has let go of the front for good, so it ends at once.
        let mut thread = lock(&self.load_thread);
        _ = thread.take().map(JoinHandle::join);
        *thread = Builder::new()
            .name("kakan loader".into())
            .spawn(move || float::guarded(|| context.work()))
            .ok();
        host.loads.is_running = thread.is_some();
        let has_started = host.loads.is_running;
        drop((host, thread));
        if has_started { Ok(()) } else { self.finish_loading() }
    }

    fn work(&self) {
        // So that a host that is not rendering does not get the whole folder in its queue.
        let may_go_on = |host: &HostState| {
            host.loads.pauses > 0 || host.loads.waiting.is_empty() || host.queue.has_room_for_load()
        };
        loop {
            let Ok(mut host) =
                self.host().and_then(|host| self.wait(host, Duration::MAX, may_go_on))
            else {
                _ = self.host().map(|mut host| host.loads.is_running = false);
                return;
            };
            let Some((texture, file)) =
                (host.loads.pauses == 0).then(|| host.next_load()).flatten()
            else {
                host.loads.is_running = false;
                return;
            };
            drop(host);
            if self.load(texture, &file).is_err() {
                _ = self.host().map(|mut host| host.loads.is_running = false);
                return;
            }
        }
    }

    fn load(&self, texture: Handle, file: &ImageFile) -> Result<()> {
        let loaded = decoding(|| file.load());
        let (edit, mut host) = (loaded.map_or_else(Edit::Failure, Edit::Image), self.host()?);
        if let Err(error) = heap::check_room().and_then(|()| host.queue.reserve(1)) {
            // It has just left the list, so there is room. The next call of the render thread tries again.
            host.loads.waiting.push_front(texture);
            return Err(error);
        }
        if host.file_of(texture).is_some() {
            host.catalog.admit_edit(texture, &edit)?;
            self.enqueue(&mut host, Command::Edit(texture, edit));
        }
        Ok(())
    }

    /// Waits for the file that is being loaded. The rest wait for [`Context::resume_loading`].
    pub fn pause_loading(&self) {
        _ = self.host().map(|mut host| host.loads.pauses += 1);
        self.changed.notify_all();
        let thread = lock(&self.load_thread).take();
        _ = thread.map(JoinHandle::join);
        _ = self.host().map(|mut host| host.loads.pauses -= 1);
    }

    pub fn finish_loading(&self) -> Result<()> {
        self.pause_loading();
        loop {
            let Some((texture, file)) = self.host()?.next_load() else { return Ok(()) };
            self.load(texture, &file)?;
        }
    }
}
