//! Turns targets into render passes.

use super::{Attached, Attachment, Clear, Destination, Discards, Pass, Plan, Target};
use crate::{
    abi,
    error::{Result, ensure},
    resources::{Attachments, Capabilities, Format, Store, Texture},
};

/// A pass that has no draws yet, and does not clear, resolve or generate mips.
pub fn empty(
    target: &Target,
    destination: Destination,
    attachments: Attachments,
    size: (u32, u32),
    plan: &Plan,
) -> Pass {
    Pass {
        label: target.label,
        destination,
        attachments,
        size,
        clear: Clear::default(),
        far_depth: Some(if target.has(abi::TARGET_REVERSED_DEPTH) { 0.0 } else { 1.0 }),
        discards: Discards::default(),
        resolves: false,
        halved: [None; 4],
        steps: plan.steps.len()..plan.steps.len(),
        draws: plan.draws.len()..plan.draws.len(),
        textures: plan.textures.len()..plan.textures.len(),
    }
}

/// The same pass, starting from the plan's present end.
pub fn restart(pass: Pass, plan: &Plan) -> Pass {
    Pass {
        steps: plan.steps.len()..plan.steps.len(),
        draws: plan.draws.len()..plan.draws.len(),
        textures: plan.textures.len()..plan.textures.len(),
        ..pass
    }
}

fn texture_pass(
    target: &Target,
    store: &Store,
    device: &Capabilities,
    plan: &Plan,
) -> Result<Option<Pass>> {
    let find = |Attached { texture, level }: Attached| -> Result<Option<(&Texture, Attachment)>> {
        if texture.is_null() {
            return Ok(None);
        }
        let texture = store.textures.get(texture)?;
        ensure!(
            texture.can_attach(level.mip, device),
            Unsupported,
            "it draws into mip {}, but this device lacks KAKAN_FEATURE_DRAWN_MIPS",
            level.mip
        );
        Ok(Some((texture, Attachment { texture: texture.id, level })))
    };
    let [a, b, c, d] = target.colors.map(find);
    let colors = [a?, b?, c?, d?];
    let depth = find(target.depth)?;
    let Some((first, Attachment { level, .. })) = colors[0].or(depth) else { return Ok(None) };
    let format =
        |found: Option<(&Texture, Attachment)>| found.map(|(texture, _)| texture.stored.format);
    let attachments = Attachments {
        colors: colors.map(format),
        depth: format(depth),
        samples: first.shape.samples,
    };
    let count = attachments.color_count();
    let most = device.max_colors;
    ensure!(
        count <= most as usize,
        Unsupported,
        "it has {count} colours, but this device's max_colors is {most}"
    );
    let attachment_of =
        |found: Option<(&Texture, Attachment)>| found.map(|(_, attachment)| attachment);
    let halved = colors.map(|found| {
        found.filter(|(texture, _)| texture.regenerates()).map(|(texture, _)| texture.id)
    });
    let destination =
        Destination::Textures { colors: colors.map(attachment_of), depth: attachment_of(depth) };
    let size = first.shape.layout().mip_size(level.mip);
    Ok(Some(Pass { halved, ..empty(target, destination, attachments, size, plan) }))
}

/// `None` if the target is a surface with no pixels.
pub fn start(
    target: &Target,
    store: &Store,
    device: &Capabilities,
    plan: &Plan,
) -> Result<Option<Pass>> {
    let pass = if target.surface.is_null() {
        texture_pass(target, store, device, plan)?
    } else {
        let surface = store.surfaces.get(target.surface)?;
        let colors = [Some(Format::Rgba8), None, None, None];
        let depth = Some(surface.shape.depth_format());
        let attachments = Attachments { colors, depth, samples: surface.shape.samples };
        if surface.shape.is_empty() {
            return Ok(None);
        }
        Some(empty(target, Destination::Surface(surface.id), attachments, surface.shape.size, plan))
    };
    let Some(pass) = pass else { return Ok(None) };
    let attachments = pass.attachments;
    let clear = Clear {
        color: attachments.colors[0]
            .filter(|_| target.has(abi::TARGET_CLEAR_COLOR))
            .map(|_| target.clear_color.map(f32::from_bits)),
        depth: attachments
            .depth
            .filter(|_| target.has(abi::TARGET_CLEAR_DEPTH))
            .and(pass.far_depth),
        stencil: attachments.depth == Some(Format::DepthStencil)
            && target.has(abi::TARGET_CLEAR_STENCIL),
    };
    let resolves = attachments.samples > 1 && !target.has(abi::TARGET_WARM_UP);
    Ok(Some(Pass { clear, resolves, ..pass }))
}

pub fn finish(mut pass: Pass, plan: &mut Plan) {
    if let Destination::Surface(surface) = pass.destination
        && plan.surfaces.last() != Some(&surface)
    {
        plan.surfaces.push(surface);
    }
    // A target that continues where the last one stopped, as a second recorder's does, joins that one's pass.
    let can_join = pass.clear == Clear::default()
        && pass.steps.start == plan.steps.len()
        && !pass.is_compute();
    if let Some(last) = plan.passes.pop_if(|last| can_join && last.destination == pass.destination)
    {
        let far_depth = last.far_depth.into_iter().chain(pass.far_depth).reduce(f32::min);
        pass = Pass { resolves: last.resolves || pass.resolves, far_depth, ..last };
    }
    pass.steps.end = plan.steps.len();
    pass.draws.end = plan.draws.len();
    pass.textures.end = plan.textures.len();
    plan.passes.push(pass);
}
