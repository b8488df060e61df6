//! Render passes and framebuffers, each made once. They change no layouts: barriers do.

use std::sync::Arc;

use ash::vk;
use rustc_hash::FxHashMap;

use super::{
    device::{Gpu, Owned},
    flight::Flight,
    memory::{Use, vk_format},
};
use crate::{
    error::Result,
    resources::{Attachments, Format},
};

pub struct Passes {
    gpu: Arc<Gpu>,
    /// Also by whether the colour and the depth are cleared.
    render_passes: FxHashMap<(Attachments, [bool; 2]), Owned<vk::RenderPass>>,
    framebuffers: FxHashMap<[Option<vk::ImageView>; 3], Owned<vk::Framebuffer>>,
}

impl Passes {
    pub fn new(gpu: &Arc<Gpu>) -> Self {
        Self {
            gpu: gpu.clone(),
            render_passes: FxHashMap::default(),
            framebuffers: FxHashMap::default(),
        }
    }

    pub fn render_pass(
        &mut self,
        attachments: Attachments,
        clears: [bool; 2],
    ) -> Result<vk::RenderPass> {
        if let Some(known) = self.render_passes.get(&(attachments, clears)) {
            return Ok(known.raw);
        }
        let mut descriptions = Vec::new();
        let mut attach = |format: Format, usage: Use, samples: u32, load: vk::AttachmentLoadOp| {
            descriptions.push(
                vk::AttachmentDescription::default()
                    .format(vk_format(&self.gpu, format))
                    .samples(self.gpu.sample_count(samples))
                    .load_op(load)
                    .store_op(vk::AttachmentStoreOp::STORE)
                    .stencil_load_op(vk::AttachmentLoadOp::DONT_CARE)
                    .stencil_store_op(vk::AttachmentStoreOp::DONT_CARE)
                    .initial_layout(usage.layout())
                    .final_layout(usage.layout()),
            );
            vk::AttachmentReference {
                attachment: descriptions.len() as u32 - 1,
                layout: usage.layout(),
            }
        };
        let Attachments { color: format, has_depth, samples } = attachments;
        let loads = clears.map(|clear| {
            if clear { vk::AttachmentLoadOp::CLEAR } else { vk::AttachmentLoadOp::LOAD }
        });
        let color = format.map(|format| attach(format, Use::Color, samples, loads[0]));
        let depth = has_depth.then(|| attach(Format::Depth, Use::Depth, samples, loads[1]));
        let average = format
            .filter(|_| samples > 1)
            .map(|format| attach(format, Use::Color, 1, vk::AttachmentLoadOp::DONT_CARE));
        let mut subpass = vk::SubpassDescription::default().color_attachments(color.as_slice());
        if average.is_some() {
            subpass = subpass.resolve_attachments(average.as_slice());
        }
        if let Some(depth) = &depth {
            subpass = subpass.depth_stencil_attachment(depth);
        }
        let subpasses = [subpass];
        let info =
            vk::RenderPassCreateInfo::default().attachments(&descriptions).subpasses(&subpasses);
        // SAFETY: all that `info` points to is alive.
        let made = self.gpu.own(unsafe { self.gpu.create_render_pass(&info, None) })?;
        Ok(self.render_passes.entry((attachments, clears)).or_insert(made).raw)
    }

    /// `views` are the colour, the depth, and the average of a colour of several samples.
    pub fn framebuffer(
        &mut self,
        render_pass: vk::RenderPass,
        views: [Option<vk::ImageView>; 3],
        size: (u32, u32),
    ) -> Result<vk::Framebuffer> {
        if let Some(known) = self.framebuffers.get(&views) {
            return Ok(known.raw);
        }
        let attachments: Vec<_> = views.into_iter().flatten().collect();
        let info = vk::FramebufferCreateInfo::default()
            .render_pass(render_pass)
            .attachments(&attachments)
            .width(size.0)
            .height(size.1)
            .layers(1);
        // SAFETY: the views are alive, of this size, and of the render pass's formats.
        let made = self.gpu.own(unsafe { self.gpu.create_framebuffer(&info, None) })?;
        Ok(self.framebuffers.entry(views).or_insert(made).raw)
    }

    pub fn forget(&mut self, view: vk::ImageView, flight: &mut Flight) {
        let using = self.framebuffers.extract_if(|views, _| views.contains(&Some(view)));
        using.for_each(|(_, framebuffer)| flight.retire(framebuffer, 0));
    }
}
