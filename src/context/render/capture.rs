//! Writes one frame into a file, with all that it needs.

use std::{iter::successors, path::PathBuf};

use rustc_hash::FxHashMap;

use super::{RenderThread, contents::Wanted, renderer::Renderer};
use crate::{
    abi,
    context::{
        host::{HostState, catalog::MAX_BASES},
        snapshot::{Contents, Description, Document, Item, Resource, SavedFrame},
    },
    error::{Code, Result},
    event::Event,
    fallible::try_insert_all,
    frame::Frame,
    handle::{Handle, Kind},
    os::{file::AtomicFile, heap::collect_checked},
    resources::{Format, Payload},
};

/// Maps each surface and texture that the frame draws into to the flags of the first target that does. No
/// target samples a texture before that one.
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

impl Renderer {
    /// A document with the renderer's `wanted` resources, and no frames or commands.
    pub fn document(
        &self,
        host: &HostState,
        wanted: impl Fn(&Resource) -> bool,
        Contents { pixels, samples }: Contents,
    ) -> Result<Document> {
        let resources = self.retained("a snapshot")?.iter().filter(|each| wanted(each));
        Ok(Document {
            tag: self.names.texture().tag(),
            clip_depth: self.settings.clip_depth,
            generations: host.catalog.pool.generations()?,
            names: self.names.all()?,
            first_surface: host.catalog.first_surface,
            frames_rendered: self.frames,
            resources: collect_checked(resources.cloned())?,
            contents: pixels,
            samples,
            ..Document::default()
        })
    }
}

impl RenderThread {
    /// Must run before the frame is drawn: a capture needs the targets as they were, and the file then
    /// exists even if the frame crashes the driver.
    pub fn capture_if_asked(&self, renderer: &mut Renderer) -> Result<()> {
        let Some(path) = renderer.held.as_ref().and_then(|frame| frame.capture.clone()) else {
            return Ok(());
        };
        let event = match self.write_capture(renderer, path.clone()) {
            Ok(()) => Event::new(abi::EVENT_CAPTURED, Handle::NULL, path.display().to_string()),
            Err(error) if error.code() == Code::DeviceLost => return Err(error),
            Err(error) => Event::failure(abi::EVENT_CAPTURED, Handle::NULL, &error),
        };
        if let Some(frame) = &mut renderer.held {
            frame.capture = None;
        }
        self.shared.events.push(event);
        Ok(())
    }

    fn write_capture(&self, renderer: &mut Renderer, path: PathBuf) -> Result<()> {
        let Some(frame) = &renderer.held else { return Ok(()) };
        let retained = renderer.retained("a capture")?;
        let is_one_picture = |handle: Handle| match retained.description(handle) {
            Some(Description::Plain(Payload::Texture { shape, .. })) => shape.is_one_picture(),
            _ => true,
        };
        let mut used = frame.resources()?;
        let needed = frame.inherited_pictures(is_one_picture)?;
        let item = Item::Frame(SavedFrame::of(frame)?);
        let clears = first_clears(frame)?;
        for handle in collect_checked(used.iter().copied())? {
            let base = |handle: &Handle| retained.description(*handle)?.base().non_null();
            for handle in successors(Some(handle), base).take(1 + MAX_BASES) {
                let neighbors =
                    retained.description(handle).map_or(&[][..], Description::neighbors);
                try_insert_all(&mut used, neighbors.iter().copied().chain([handle]))?;
            }
        }
        let contents = renderer.read_contents(|resource| {
            let flags = clears.get(&resource.handle).copied().unwrap_or(0);
            Wanted {
                color: needed.contains(&resource.handle),
                depth: used.contains(&resource.handle) && !clears_all_depth(resource, flags),
            }
        })?;
        let is_used = |resource: &Resource| used.contains(&resource.handle);
        let mut document = renderer.document(&*self.shared.host()?, is_used, contents)?;
        if !used.contains(&document.first_surface) {
            let surface = used.iter().filter(|handle| handle.kind() == Some(Kind::Surface)).min();
            document.first_surface = surface.copied().unwrap_or_default();
        }
        document.queue.push(item);
        document.write_file(AtomicFile::new(path)?)
    }
}
