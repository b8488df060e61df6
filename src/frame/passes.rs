//! Targets into passes.

use super::{Attached, Attachment, Clear, Destination, Pass, Plan, Target};
use crate::{
    abi,
    error::{Result, ensure},
    resources::{Attachments, Capabilities, Format, Store, Texture, TextureId},
};

/// What a pass draws into, with its size and the textures whose mips follow from it.
type Canvas = (Destination, Attachments, (u32, u32), [Option<TextureId>; 4]);

fn textures(target: &Target, store: &Store, device: &Capabilities) -> Result<Option<Canvas>> {
    let find = |Attached { texture, level }: Attached| -> Result<Option<(&Texture, Attachment)>> {
        let Some(texture) =
            texture.non_null().map(|handle| store.textures.get(handle)).transpose()?
        else {
            return Ok(None);
        };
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
    let place = |found: Option<(&Texture, Attachment)>| found.map(|(_, attachment)| attachment);
    let halved = colors.map(|found| {
        found.filter(|(texture, _)| texture.regenerates()).map(|(texture, _)| texture.id)
    });
    let destination = Destination::Textures { colors: colors.map(place), depth: place(depth) };
    Ok(Some((destination, attachments, first.shape.layout().mip_size(level.mip), halved)))
}

/// `None` if the target is a surface with no pixels.
pub fn start(
    target: &Target,
    store: &Store,
    device: &Capabilities,
    plan: &Plan,
) -> Result<Option<Pass>> {
    let canvas = if target.surface.is_null() {
        textures(target, store, device)?
    } else {
        let surface = store.surfaces.get(target.surface)?;
        let colors = [Some(Format::Rgba8), None, None, None];
        let depth = Some(surface.shape.depth_format());
        let attachments = Attachments { colors, depth, samples: surface.shape.samples };
        (!surface.shape.is_empty()).then_some((
            Destination::Surface(surface.id),
            attachments,
            surface.shape.size,
            [None; 4],
        ))
    };
    let Some((destination, attachments, size, halved)) = canvas else { return Ok(None) };
    let far = if target.has(abi::TARGET_REVERSED_DEPTH) { 0.0 } else { 1.0 };
    let clear = Clear {
        color: attachments.colors[0]
            .filter(|_| target.has(abi::TARGET_CLEAR_COLOR))
            .map(|_| target.clear_color.map(f32::from_bits)),
        depth: attachments.depth.filter(|_| target.has(abi::TARGET_CLEAR_DEPTH)).map(|_| far),
        stencil: attachments.depth == Some(Format::DepthStencil)
            && target.has(abi::TARGET_CLEAR_STENCIL),
    };
    Ok(Some(Pass {
        label: target.label,
        destination,
        attachments,
        size,
        clear,
        resolves: attachments.samples > 1 && !target.has(abi::TARGET_WARM_UP),
        halved,
        draws: plan.draws.len()..plan.draws.len(),
        textures: plan.textures.len()..plan.textures.len(),
    }))
}

pub fn finish(mut pass: Pass, plan: &mut Plan) {
    if let Destination::Surface(surface) = pass.destination
        && plan.surfaces.last() != Some(&surface)
    {
        plan.surfaces.push(surface);
    }
    // A target that only goes on where the last one stopped, as a second recorder's does, joins it.
    let goes_on = pass.clear == Clear::default();
    if let Some(last) = plan.passes.pop_if(|last| goes_on && last.destination == pass.destination) {
        pass = Pass { resolves: last.resolves || pass.resolves, ..last };
    }
    (pass.draws.end, pass.textures.end) = (plan.draws.len(), plan.textures.len());
    plan.passes.push(pass);
}
