//! What a player can force through the environment, whatever the host asked for.

use super::{hot_swap, snapshot::Settings};
use crate::{
    abi,
    error::{Result, error},
    gpu::Options,
    resources::BackendKind,
};

fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_lowercase();
    (!value.is_empty()).then_some(value)
}

pub fn apply(settings: &mut Settings) -> Result<()> {
    let is_on = |name: &str| variable(name).is_some_and(|value| value != "0");
    settings.retain |= hot_swap::is_developing();
    settings.watch_files |= hot_swap::is_developing() || is_on("KAKAN_WATCH_FILES");
    if is_on("KAKAN_OVERLAY") {
        settings.overlay |= abi::OVERLAY_STATS | abi::OVERLAY_GRAPH;
    }
    settings.gpu.debug |= is_on("KAKAN_DEBUG");
    settings.gpu.instancing &= !is_on("KAKAN_NO_INSTANCING");
    settings.gpu.culling &= !is_on("KAKAN_NO_CULLING");
    apply_choice(&mut settings.gpu)
}

/// Applies only the choice of the backend and the device.
pub fn apply_choice(options: &mut Options) -> Result<()> {
    // The host's own device leaves nothing to choose, and a null backend is not meant to draw.
    if options.host.is_some() || options.backend == BackendKind::Null {
        return Ok(());
    }
    if let Some(device) = variable("KAKAN_DEVICE") {
        options.device = device;
    }
    if let Some(name) = variable("KAKAN_BACKEND") {
        let known =
            [&[BackendKind::Auto][..], &BackendKind::DRAWING, &[BackendKind::Null]].concat();
        let names: Vec<String> = known.iter().map(|kind| kind.name()).collect();
        let unknown = || {
            error!(UnknownEnum, "KAKAN_BACKEND is {name:?}, which is none of {}", names.join(", "))
        };
        let index = names.iter().position(|known| *known == name).ok_or_else(unknown)?;
        options.backend = known[index];
    }
    Ok(())
}
