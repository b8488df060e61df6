//! A context, or one frame of it, into a snapshot.

use std::path::PathBuf;

use super::{Context, Event, catalog::PATIENCE, context::Front, recorders, renderer::Renderer};
use crate::{
    abi,
    bytes::Bytes,
    error::{Code, Result, ensure},
    handle::{Handle, Kind},
    os::file::Draft,
    resources::{BackendKind, Payload},
    snapshot::{self, Command, Description, Document, Item, Resource},
};

impl Context {
    /// The renderer's `wanted` resources, and no work.
    fn document(
        &self,
        renderer: &Renderer,
        front: &Front,
        wanted: impl Fn(&Resource) -> bool,
        contents: Vec<(Handle, Bytes)>,
    ) -> Result<Document> {
        Ok(Document {
            tag: self.handle.tag(),
            clip_depth: renderer.settings.clip_depth,
            generations: front.catalog.pool.generations(),
            names: self.names.all(),
            first_surface: front.catalog.first_surface,
            frames_rendered: renderer.frames,
            resources: renderer
                .retained("a snapshot")?
                .iter()
                .filter(|each| wanted(each))
                .cloned()
                .collect(),
            contents,
            held: None,
            queue: Vec::new(),
            unsent: Vec::new(),
            links: Vec::new(),
            worlds: Vec::new(),
            volumes: Vec::new(),
            owners: Vec::new(),
            stand_ins: Vec::new(),
            patience: Vec::new(),
            recorders: Vec::new(),
            events: Vec::new(),
        })
    }

    pub(super) fn whole_document(
        &self,
        renderer: &Renderer,
        contents: Vec<(Handle, Bytes)>,
    ) -> Result<Document> {
        let front = self.front()?;
        let kept = renderer
            .kept
            .iter()
            .map(|&handle| Item::Command(Command::Destroy { handle, last_frame: 0 }));
        let maps = front.catalog.tilemaps();
        let save = |&handle: &Handle| recorders::with(handle, |recorder| Ok(recorder.save()));
        Ok(Document {
            held: renderer.held.as_ref().map(Into::into),
            queue: kept.chain(front.queue.save()).chain(front.errands.save()).collect(),
            unsent: (maps.clone().filter(|(handle, _)| front.edited_maps.contains(handle)))
                .map(|(handle, map)| (handle, map.changes()))
                .collect(),
            links: maps
                .map(|(handle, map)| (handle, map.links))
                .filter(|each| each.1 != [Handle::NULL; 8])
                .collect(),
            worlds: front
                .worlds
                .all
                .iter()
                .map(|(handle, each)| (*handle, each.world.clone()))
                .collect(),
            volumes: front
                .volumes
                .iter()
                .map(|(handle, volume)| (*handle, volume.clone()))
                .collect(),
            owners: front
                .catalog
                .pool
                .iter()
                .filter_map(|(piece, entry)| Some((piece, entry.owner.non_null()?)))
                .collect(),
            stand_ins: front.stand_ins.iter().map(|(surface, pair)| (*surface, *pair)).collect(),
            patience: front
                .catalog
                .pool
                .iter()
                .map(|(handle, entry)| (handle, entry.patience))
                .filter(|each| each.1 != PATIENCE)
                .collect(),
            recorders: front.recorders.iter().map(save).collect::<Result<_>>()?,
            events: self.events.waiting(),
            ..self.document(renderer, &front, |_| true, contents)?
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
            let contents = renderer.read_contents(is_readable)?;
            self.whole_document(renderer, contents)
        })?;
        document.fail_loads();
        document.make_portable();
        draft.finish(&snapshot::encode(&document)?)
    }

    /// Has the next frame that is submitted written to `path`.
    pub fn capture(&self, path: PathBuf) -> Result<()> {
        ensure!(
            self.retains,
            NotRetained,
            "a capture needs a context created with KAKAN_CONTEXT_RETAIN"
        );
        let path = Draft::new(path)?.path.clone();
        self.front()?.capture = Some(path);
        Ok(())
    }

    /// Comes before the frame is drawn: it needs the targets as they were, and so the file is there
    /// even if the frame takes the driver down.
    pub(super) fn capture_if_asked(&self, renderer: &mut Renderer) -> Result<()> {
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
        let (mut used, needed, item) = (
            frame.resources(),
            frame.inherited_pictures(is_one_picture),
            Item::Frame(frame.into()),
        );
        for handle in used.clone() {
            used.extend(retained.description(handle).into_iter().flat_map(Description::needs));
        }
        let contents = renderer.read_contents(|resource| needed.contains(&resource.handle))?;
        let mut document = self.document(
            renderer,
            &*self.front()?,
            |resource| used.contains(&resource.handle),
            contents,
        )?;
        if !used.contains(&document.first_surface) {
            let surface = used.iter().filter(|handle| handle.kind() == Some(Kind::Surface)).min();
            document.first_surface = surface.copied().unwrap_or_default();
        }
        document.queue.push(item);
        document.make_portable();
        Draft::new(path)?.finish(&snapshot::encode(&document)?)
    }
}
