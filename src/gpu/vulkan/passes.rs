//! Render passes and framebuffers, each made once. They change no layouts: barriers do.

use std::sync::Arc;

use ash::vk;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    barriers::Use,
    device::{Gpu, Owned},
    flight::FramesInFlight,
};
use crate::{
    error::Result,
    frame::Discards,
    gpu::framebuffers::{Framebuffers, Key},
    resources::{Attachments, Format},
};

/// The colours, the depth, and in a pass that resolves, each colour's resolve attachment.
pub type Views = SmallVec<[vk::ImageView; 9]>;

impl Key for Views {
    fn attachments(&self) -> impl Iterator<Item = u64> {
        self.iter().map(|&view| vk::Handle::as_raw(view))
    }
}

/// What a render pass does with its attachments, before and after its draws.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Operations {
    /// Whether the colours, the depth and the stencil are cleared.
    pub clears: [bool; 3],
    pub discards: Discards,
    pub resolves: bool,
}

pub struct Passes {
    gpu: Arc<Gpu>,
    render_passes: FxHashMap<(Attachments, Operations), Owned<vk::RenderPass>>,
    framebuffers: Framebuffers<Views, Owned<vk::Framebuffer>>,
}

impl Passes {
    pub fn new(gpu: &Arc<Gpu>) -> Self {
        Self {
            gpu: gpu.clone(),
            render_passes: FxHashMap::default(),
            framebuffers: Framebuffers::new(),
        }
    }

    /// Render passes with the same attachments take the same pipelines, since each has only one subpass.
    pub fn render_pass(
        &mut self,
        attachments: Attachments,
        operations: Operations,
    ) -> Result<vk::RenderPass> {
        use vk::{AttachmentLoadOp as Load, AttachmentStoreOp as Store};
        if let Some(known) = self.render_passes.get(&(attachments, operations)) {
            return Ok(known.raw);
        }
        let Operations { clears, discards, resolves } = operations;
        let store = |is_discarded: bool| if is_discarded { Store::DONT_CARE } else { Store::STORE };
        let [color_load, depth_load, stencil_load] =
            clears.map(|clear| if clear { Load::CLEAR } else { Load::LOAD });
        let mut descriptions = Vec::new();
        let mut attach =
            |format: Format, usage: Use, samples: u32, load: Load, is_discarded: bool| {
                let has_stencil = format == Format::DepthStencil;
                descriptions.push(
                    vk::AttachmentDescription::default()
                        .format(self.gpu.formats.get(format))
                        .samples(self.gpu.sample_count(samples))
                        .load_op(load)
                        .store_op(store(is_discarded))
                        .stencil_load_op(if has_stencil { stencil_load } else { Load::DONT_CARE })
                        .stencil_store_op(store(!has_stencil || discards.stencil))
                        .initial_layout(usage.layout())
                        .final_layout(usage.layout()),
                );
                vk::AttachmentReference {
                    attachment: descriptions.len() as u32 - 1,
                    layout: usage.layout(),
                }
            };
        let formats = attachments.colors.into_iter().flatten();
        let samples = attachments.samples;
        let colors: Vec<_> = formats
            .clone()
            .zip(discards.colors)
            .map(|(format, is_discarded)| {
                attach(format, Use::Color, samples, color_load, is_discarded)
            })
            .collect();
        let depth = attachments
            .depth
            .map(|format| attach(format, Use::Depth, samples, depth_load, discards.depth));
        let resolve_targets: Vec<_> = formats
            .filter(|_| resolves)
            .map(|format| attach(format, Use::Color, 1, Load::DONT_CARE, false))
            .collect();
        let mut subpass = vk::SubpassDescription::default().color_attachments(&colors);
        if !resolve_targets.is_empty() {
            subpass = subpass.resolve_attachments(&resolve_targets);
        }
        if let Some(depth) = &depth {
            subpass = subpass.depth_stencil_attachment(depth);
        }
        let subpasses = [subpass];
        let info =
            vk::RenderPassCreateInfo::default().attachments(&descriptions).subpasses(&subpasses);
        // SAFETY: all that `info` points to is alive.
        let made = self.gpu.own(unsafe { self.gpu.create_render_pass(&info, None) })?;
        Ok(self.render_passes.entry((attachments, operations)).or_insert(made).raw)
    }

    pub fn framebuffer(
        &mut self,
        render_pass: vk::RenderPass,
        views: Views,
        size: (u32, u32),
    ) -> Result<vk::Framebuffer> {
        if let Some(known) = self.framebuffers.get(&views) {
            return Ok(known.raw);
        }
        self.framebuffers.reserve()?;
        let info = vk::FramebufferCreateInfo::default()
            .render_pass(render_pass)
            .attachments(&views)
            .width(size.0)
            .height(size.1)
            .layers(1);
        // SAFETY: the views are alive, of this size, and of the render pass's formats.
        let made = self.gpu.own(unsafe { self.gpu.create_framebuffer(&info, None) })?;
        let raw = made.raw;
        self.framebuffers.insert(views, made);
        Ok(raw)
    }

    pub fn forget(&mut self, view: vk::ImageView, flight: &mut FramesInFlight) {
        while let Some(framebuffer) = self.framebuffers.remove_one_with(vk::Handle::as_raw(view)) {
            flight.retire(framebuffer, 0);
        }
    }
}
