//! How `auto` picks a backend.

use super::{Backend, Options};
use crate::{
    error::{Code, Error, Result},
    os::window::Window,
    resources::{BackendKind, Capabilities, Object, SurfaceShape, Vsync},
};

/// Fails unless the backend can show the window that it was started for. A driver may start, and still refuse
/// that window's swapchain or its first present.
pub fn try_window(backend: &mut dyn Backend, options: &Options) -> Result<()> {
    let Some(window) = options.window else { return Ok(()) };
    let shape = SurfaceShape {
        window: Some(window),
        size: (1, 1),
        vsync: Vsync::On,
        samples: 1,
        has_stencil: false,
        is_transient: false,
    };
    // A Wayland surface must get no buffer before the host has configured it, and then only one of its own size.
    let presents = !options.has_started && !matches!(window, Window::Wayland { .. });
    backend.begin_turn()?;
    let outcome = backend.create_surface(&shape).and_then(|surface| {
        let shown = if presents { backend.show(&[surface]) } else { Ok(()) };
        backend.destroy(Object::Surface(surface));
        shown
    });
    backend.end_turn();
    outcome
}

/// The first backend that runs on hardware and passes `try_window`, or failing that the first that passes at
/// all; and the reason for each that was tried and passed over.
pub fn best<B>(
    mut open: impl FnMut(BackendKind) -> Result<B>,
    describe: impl Fn(&B) -> &Capabilities,
    try_window: impl Fn(&mut B) -> Result<()>,
) -> Result<(B, Vec<String>)> {
    let mut reasons = Vec::new();
    let mut code = Code::BackendUnavailable;
    let mut software = Vec::new();
    let mut passes = |kind: BackendKind, backend: &mut B| {
        try_window(backend).map_err(|error| {
            code = Code::Window;
            format!("{}: it started, but cannot show the window: {error}", kind.name())
        })
    };
    for kind in BackendKind::DRAWING {
        match open(kind) {
            Err(error) => reasons.push(format!("{}: {error}", kind.name())),
            Ok(mut backend) if !describe(&backend).software => match passes(kind, &mut backend) {
                Ok(()) => return Ok((backend, reasons)),
                Err(reason) => reasons.push(reason),
            },
            Ok(backend) => {
                let name = &describe(&backend).device_name;
                reasons.push(format!("{}: {name} draws on the CPU", kind.name()));
                software.push((kind, backend, reasons.len() - 1));
            }
        }
        // The tiers of GL come from one driver, so after one in software the older ones would be no faster.
        let has_software_gl = software.last().is_some_and(|each| each.0 != BackendKind::Vulkan);
        if !has_software_gl && Some(&kind) != BackendKind::DRAWING.last() {
            continue;
        }
        for (kind, mut backend, own_reason) in software.drain(..) {
            match passes(kind, &mut backend) {
                Ok(()) => {
                    reasons.remove(own_reason);
                    return Ok((backend, reasons));
                }
                Err(reason) => reasons[own_reason] = reason,
            }
        }
    }
    Err(Error::new(code, format!("no backend can draw. {}", reasons.join(". "))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{error::error, gpu::null::Null, resources::Device};

    /// A machine is a letter for each backend: hardware, software, or none. A capital cannot show the window.
    fn choose(machine: &str) -> Result<String> {
        let open = |backend: BackendKind| match machine.as_bytes()[backend as usize - 1] {
            b'-' => Err(error!(BackendUnavailable, "absent")),
            letter => Ok(Capabilities {
                backend,
                software: letter.eq_ignore_ascii_case(&b's'),
                device_name: "X".into(),
                ..Null::new().capabilities().clone()
            }),
        };
        let try_window = |device: &mut Capabilities| match machine.as_bytes()
            [device.backend as usize - 1]
            .is_ascii_uppercase()
        {
            true => Err(error!(Driver, "refused")),
            false => Ok(()),
        };
        best(open, |device| device, try_window)
            .map(|(device, reasons)| format!("{} {reasons:?}", device.backend.name()))
    }

    #[test]
    fn hardware_comes_first_and_then_the_newer_tier() {
        assert_eq!(choose("hhhhh").unwrap(), "vulkan []");
        assert_eq!(choose("-hhhh").unwrap(), r#"gl ["vulkan: absent"]"#);
        assert_eq!(
            choose("s--hh").unwrap(),
            r#"gl21 ["vulkan: X draws on the CPU", "gl: absent", "gles: absent"]"#
        );
        assert_eq!(choose("sssss").unwrap(), r#"vulkan ["gl: X draws on the CPU"]"#);
        assert_eq!(choose("-ssss").unwrap(), r#"gl ["vulkan: absent"]"#);
        assert!(choose("-----").unwrap_err().message().ends_with("gl21: absent. gles2: absent"));
    }

    #[test]
    fn one_that_cannot_show_the_window_gives_way_to_the_next() {
        let refusal =
            |name: &str| format!("{name}: it started, but cannot show the window: refused");
        assert_eq!(choose("Hhhhh").unwrap(), format!("gl {:?}", [refusal("vulkan")]));
        assert_eq!(choose("Sssss").unwrap(), format!("gl {:?}", [refusal("vulkan")]));
        assert_eq!(choose("SSsss").unwrap(), format!("gles {:?}", ["vulkan", "gl"].map(refusal)));
        assert_eq!(
            choose("sHHHH").unwrap(),
            format!("vulkan {:?}", ["gl", "gles", "gl21", "gles2"].map(refusal))
        );
        assert_eq!(choose("H-S--").unwrap_err().code(), Code::Window);
    }
}
