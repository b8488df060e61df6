//! A context, or one frame of it, into a snapshot.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::{
    Context, Event,
    host::{HostState, catalog::PATIENCE},
    recorders,
    render::{contents::Wanted, renderer::Renderer},
};
use crate::{
    abi,
    bytes::Bytes,
    context::snapshot::{
        self, Command, Contents, Description, Document, Item, Resource, SavedFrame,
    },
    error::{Code, Result, ensure, error},
    fallible::try_insert_all,
    frame::Frame,
    handle::{Handle, Kind},
    os::{
        file::Draft,
        heap::{gather, try_gather},
    },
    resources::{BackendKind, Format, Payload},
};

/// For each surface and texture that the frame draws into, the flags of the first target that does.
/// No target samples a texture before that one.
fn first_clears(frame: &Frame) -> Result<FxHashMap<Handle, u32>> {
    let mut clears = FxHashMap::default();
    for target in frame.targets() {
        let flags = if target.has(abi::TARGET_WARM_UP) { 0 } else { target.flags };
        for picture in target.pictures() {
            clears.try_reserve(1)?;
            clears.entry(picture).or_insert(flags);
        }
    }
    Ok(clears)
}

/// Whether a target with these flags leaves nothing of the resource's depth and stencil.
fn clears_all_depth(resource: &Resource, flags: u32) -> bool {
    let format = match &resource.description {
        Description::Plain(Payload::Surface(shape)) => shape.depth_format(),
        // A clear reaches only one picture of a texture, which may have more.
        Description::Plain(Payload::Texture { shape, .. }) if shape.is_one_picture() => {
            shape.format
        }
        _ => return false,
    };
    let stencil = if format == Format::DepthStencil { abi::TARGET_CLEAR_STENCIL } else { 0 };
    let needed = abi::TARGET_CLEAR_DEPTH | stencil;
    flags & needed == needed
}

/// Leaves out what only makes sense in this process, or is private to it, and writes the rest.
fn write_file(mut document: Document, draft: Draft) -> Result<()> {
    document.strip_folders()?;
    document.make_portable();
    draft.finish_with(|file| snapshot::write(&document, file))
}

impl Context {
    /// The renderer's `wanted` resources, and no work.
    fn document(
        &self,
        renderer: &Renderer,
        host: &HostState,
        wanted: impl Fn(&Resource) -> bool,
        contents: Vec<(Handle, Bytes)>,
    ) -> Result<Document> {
        let Contents { pixels, samples } = Contents::from_list(&contents)?;
        let resources = renderer.retained("a snapshot")?.iter().filter(|each| wanted(each));
        Ok(Document {
            tag: self.handle.tag(),
            clip_depth: renderer.settings.clip_depth,
            generations: host.catalog.pool.generations()?,
            names: self.names.all()?,
            first_surface: host.catalog.first_surface,
            frames_rendered: renderer.frames,
            resources: gather(resources.cloned())?,
            contents: pixels,
            samples,
            held: None,
            is_picture_kept: false,
            queue: Vec::new(),
            unsent: Vec::new(),
            links: Vec::new(),
            worlds: Vec::new(),
            volumes: Vec::new(),
            owners: Vec::new(),
            scaled_buffers: Vec::new(),
            patience: Vec::new(),
            recorders: Vec::new(),
            events: Vec::new(),
        })
    }

    pub fn whole_document(
        &self,
        renderer: &Renderer,
        contents: Vec<(Handle, Bytes)>,
    ) -> Result<Document> {
        let host = self.host()?;
        let kept = renderer
            .kept
            .iter()
            .map(|&handle| Item::Command(Command::Destroy { handle, last_frame: 0 }));
        let maps = host.catalog.tilemaps();
        let save = |&handle: &Handle| recorders::with(handle, |recorder| recorder.save());
        let unsent = maps.clone().filter(|(handle, _)| host.edited_maps.contains(handle));
        let links = maps.map(|(handle, map)| (handle, map.links));
        let entries = host.catalog.pool.iter();
        let patience = entries.clone().map(|(handle, entry)| (handle, entry.patience));
        Ok(Document {
            held: renderer.held.as_ref().map(SavedFrame::of).transpose()?,
            is_picture_kept: renderer.is_picture_kept && !renderer.is_blank,
            queue: try_gather(
                kept.map(Ok).chain(host.queue.save()).chain(host.deferred_groups.save()),
            )?,
            unsent: gather(unsent.map(|(handle, map)| (handle, map.changes())))?,
            links: gather(links.filter(|each| each.1 != [Handle::NULL; 8]))?,
            worlds: gather(
                host.worlds.all.iter().map(|(handle, each)| (*handle, each.world.clone())),
            )?,
            volumes: gather(host.volumes.iter().map(|(handle, volume)| (*handle, volume.clone())))?,
            owners: gather(
                entries.filter_map(|(piece, entry)| Some((piece, entry.owner.non_null()?))),
            )?,
            scaled_buffers: gather(
                host.scaled_buffers.iter().map(|(surface, pair)| (*surface, *pair)),
            )?,
            patience: gather(patience.filter(|each| each.1 != PATIENCE))?,
            recorders: host.recorders.iter().map(save).collect::<Result<_>>()?,
            events: self.events.waiting()?,
            ..self.document(renderer, &host, |_| true, contents)?
        })
    }

    pub fn save(&self, path: PathBuf) -> Result<()> {
        self.check_thread("kakan_context_save")?;
        let draft = Draft::new(path)?;
        // Outside a frame that uses it, the host's image may be in any layout, or the display's.
        let is_vulkan = self.capabilities()?.backend == BackendKind::Vulkan;
        let is_readable = |resource: &Resource| {
            !(is_vulkan
                && matches!(resource.description, Description::Plain(Payload::Borrowed { .. })))
        };
        self.finish_loading()?;
        let mut document = self.with_renderer(|renderer| {
            self.collect_readbacks(renderer, true)?;
            let cause =
                error!(Unsupported, "an image of the host's can be read only for a capture");
            renderer.report_lost_contents(|resource| !is_readable(resource), &cause);
            let contents = renderer.read_contents(is_readable)?;
            self.whole_document(renderer, contents)
        })?;
        document.fail_loads();
        write_file(document, draft)
    }

    /// Has the next frame that is submitted written to `path`.
    pub fn capture(&self, path: PathBuf) -> Result<()> {
        ensure!(
            self.retains,
            NotRetained,
            "a capture needs a context created with KAKAN_CONTEXT_RETAIN"
        );
        let path = Draft::new(path)?.path.clone();
        self.host()?.capture = Some(path);
        Ok(())
    }

    /// Comes before the frame is drawn: it needs the targets as they were, and so the file is there
    /// even if the frame takes the driver down.
    pub fn capture_if_asked(&self, renderer: &mut Renderer) -> Result<()> {
        let Some(path) = renderer.held.as_ref().and_then(|frame| frame.capture.clone()) else {
            return Ok(());
        };
        let event = match self.write_capture(renderer, path.clone()) {
            Ok(()) => Event::new(abi::EVENT_CAPTURED, Handle::NULL, path.display().to_string()),
            Err(error) if error.code() == Code::DeviceLost => return Err(error),
            Err(error) => Event::failure(abi::EVENT_CAPTURED, Handle::NULL, &error),
        };
        renderer.held.iter_mut().for_each(|frame| frame.capture = None);
        self.events.push(event);
        Ok(())
    }

    fn write_capture(&self, renderer: &mut Renderer, path: PathBuf) -> Result<()> {
        let Some(frame) = &renderer.held else { return Ok(()) };
        let retained = renderer.retained("a capture")?;
        let is_one_picture = |handle: Handle| !matches!(retained.description(handle), Some(Description::Plain(Payload::Texture { shape, .. })) if !shape.is_one_picture());
        let mut used = frame.resources()?;
        let needed = frame.inherited_pictures(is_one_picture)?;
        let item = Item::Frame(SavedFrame::of(frame)?);
        let clears = first_clears(frame)?;
        for handle in gather(used.iter().copied())? {
            let others = retained.description(handle).map_or(&[][..], Description::needs);
            try_insert_all(&mut used, others.iter().copied())?;
        }
        let contents = renderer.read_contents(|resource| {
            let flags = clears.get(&resource.handle).copied().unwrap_or(0);
            Wanted {
                color: needed.contains(&resource.handle),
                depth: used.contains(&resource.handle) && !clears_all_depth(resource, flags),
            }
        })?;
        let mut document = self.document(
            renderer,
            &*self.host()?,
            |resource| used.contains(&resource.handle),
            contents,
        )?;
        if !used.contains(&document.first_surface) {
            let surface = used.iter().filter(|handle| handle.kind() == Some(Kind::Surface)).min();
            document.first_surface = surface.copied().unwrap_or_default();
        }
        document.queue.push(item);
        write_file(document, Draft::new(path)?)
    }
}
