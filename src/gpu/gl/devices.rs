//! Finds the devices on which kakan can make a context of its own.

use super::{features::Functions, own};
use crate::{
    error::{Error, Result},
    gpu::Options,
    resources::{BackendKind, Capabilities},
};

/// Lazily makes a context from each source. A device that `options` does not ask for gives an error.
fn contexts(
    tier: BackendKind,
    options: &Options,
) -> Result<impl Iterator<Item = Result<(own::Context, Functions, Capabilities)>>> {
    Ok(own::ContextSource::all(options.window)?.into_iter().map(move |source| {
        let mut context = own::Context::new(source, options.window, tier, options.debug)?;
        context.enter()?;
        let gl = Functions::load(&|name| context.address(name), tier)?;
        let device = gl.capabilities(false, false);
        context.leave(false);
        options.check_device(&device.device_name)?;
        Ok((context, gl, device))
    }))
}

/// `reasons` must not be empty.
fn no_device(mut reasons: Vec<Error>) -> Error {
    reasons.dedup();
    let messages: Vec<&str> = reasons.iter().map(Error::message).collect();
    Error::new(reasons[0].code(), messages.join("; "))
}

pub fn devices(tier: BackendKind) -> Result<Vec<Capabilities>> {
    let mut found = Vec::<Capabilities>::new();
    let mut reasons = Vec::new();
    for made in contexts(tier, &Options::of(tier))? {
        match made {
            Ok((.., device))
                if found.iter().any(|known| known.device_name == device.device_name) => {}
            Ok((.., device)) => found.push(device),
            Err(error) => reasons.push(error),
        }
    }
    found.sort_by_key(|device| device.software);
    if found.is_empty() { Err(no_device(reasons)) } else { Ok(found) }
}

/// The first device that is wanted and is hardware, or else the first that is wanted.
pub fn start(tier: BackendKind, options: &Options) -> Result<(own::Context, Functions)> {
    let mut software = None;
    let mut reasons = Vec::new();
    for made in contexts(tier, options)? {
        match made {
            Ok((context, gl, device)) if !device.software => return Ok((context, gl)),
            Ok((context, gl, _)) => _ = software.get_or_insert((context, gl)),
            Err(error) => reasons.push(error),
        }
    }
    software.ok_or_else(|| no_device(reasons))
}
