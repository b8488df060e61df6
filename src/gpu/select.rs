//! How `auto` picks a backend.

use crate::{
    error::{Result, error},
    resources::{BackendKind, Capabilities},
};

/// The first backend that runs on hardware, or failing that the first that runs at all; and the
/// reason for each that was tried and passed over.
pub fn best<B>(
    mut open: impl FnMut(BackendKind) -> Result<B>,
    describe: impl Fn(&B) -> &Capabilities,
) -> Result<(B, Vec<String>)> {
    let mut reasons = Vec::new();
    let mut software = None;
    for kind in BackendKind::DRAWING {
        let backend = match open(kind) {
            Ok(backend) if !describe(&backend).software => return Ok((backend, reasons)),
            Ok(backend) => backend,
            Err(error) => {
                reasons.push(format!("{}: {error}", kind.name()));
                continue;
            }
        };
        reasons.push(format!(
            "{}: {} draws on the CPU",
            kind.name(),
            describe(&backend).device_name
        ));
        software.get_or_insert((backend, reasons.len() - 1));
        // The tiers of GL come from one driver, so the older ones would be no faster.
        if kind != BackendKind::Vulkan {
            break;
        }
    }
    let (backend, own) = software
        .ok_or_else(|| error!(BackendUnavailable, "no backend can draw. {}", reasons.join(". ")))?;
    reasons.remove(own);
    Ok((backend, reasons))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{gpu::null::Null, resources::Device};

    /// A machine is a letter for each backend: hardware, software, or none.
    fn choose(machine: &str) -> Result<String> {
        let open = |backend: BackendKind| match machine.as_bytes()[backend as usize - 1] {
            b'-' => Err(error!(BackendUnavailable, "absent")),
            letter => Ok(Capabilities {
                backend,
                software: letter == b's',
                device_name: "X".into(),
                ..Null::new().capabilities().clone()
            }),
        };
        best(open, |device| device)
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
}
