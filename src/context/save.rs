//! A whole context into a snapshot.

use std::path::PathBuf;

use super::{
    Context,
    host::catalog::PATIENCE,
    recorders,
    render::renderer::Renderer,
    snapshot::{Command, Contents, Description, Document, Item, Resource, SavedFrame},
};
use crate::{
    error::{Result, error},
    handle::Handle,
    os::{
        file::AtomicFile,
        heap::{collect_checked, try_collect_checked},
    },
    resources::{BackendKind, Payload},
};

impl Context {
    pub fn whole_document(&self, renderer: &Renderer, contents: Contents) -> Result<Document> {
        let submitter = self.submitter.lock();
        let mut features = self.features.lock();
        let host = self.shared.host()?;
        let mut document = renderer.document(&host, |_| true, contents)?;
        if let Some(frame) = &renderer.held {
            document.held = Some(SavedFrame::of(frame)?);
        }
        document.is_picture_kept = renderer.is_picture_kept && !renderer.is_blank;
        let destroy = |&handle: &_| Ok(Item::Command(Command::Destroy { handle, last_frame: 0 }));
        let destroys = renderer.postponed_destroys.iter().map(destroy);
        document.queue = try_collect_checked(
            destroys.chain(host.queue.save()).chain(host.deferred_groups.save()),
        )?;
        let entries = || host.catalog.pool.iter();
        document.owners = collect_checked(
            entries().filter_map(|(piece, entry)| Some((piece, entry.owner.non_null()?))),
        )?;
        let patience = entries().map(|(handle, entry)| (handle, entry.patience));
        document.patience = collect_checked(patience.filter(|each| each.1 != PATIENCE))?;
        document.scaled_buffers =
            collect_checked(host.scaled_buffers.iter().map(|(surface, pair)| (*surface, *pair)))?;
        let save = |&handle: &Handle| recorders::with(handle, |recorder| recorder.save());
        document.recorders = try_collect_checked(submitter.recorders.iter().map(save))?;
        document.events = self.shared.events.waiting()?;
        drop(host);
        features.save(&mut document)?;
        Ok(document)
    }

    pub fn save(&self, path: PathBuf) -> Result<()> {
        self.shared.check_thread("kakan_context_save")?;
        let draft = AtomicFile::new(path)?;
        // Outside a frame that uses it, the host's image may be in any layout, or the display's.
        let is_vulkan = self.shared.capabilities()?.backend == BackendKind::Vulkan;
        let is_readable = |resource: &Resource| {
            !(is_vulkan
                && matches!(resource.description, Description::Plain(Payload::Borrowed { .. })))
        };
        self.loader.finish()?;
        self.features.finish_loads();
        let mut document = self.render.with_renderer(|renderer| {
            self.render.collect_readbacks(renderer, true)?;
            let cause =
                error!(Unsupported, "an image of the host's can be read only for a capture");
            renderer.report_lost_contents(|resource| !is_readable(resource), &cause);
            let contents = renderer.read_contents(is_readable)?;
            self.whole_document(renderer, contents)
        })?;
        document.fail_loads();
        document.write_file(draft)
    }
}
