//! Compilers' logs, as one line in the host's own terms.

use super::{Stage, restore_names};
use crate::error::{Error, error};

/// Turns a compiler's log into one message, with lines as "`stage`, line N: …".
pub fn compile_error(stage: Stage, log: &str) -> Error {
    let located = |line: &str| {
        // "0:12(3): error: …" from Mesa, "ERROR: 0:12: …" from most, "0(12) : error …" from NVIDIA.
        let rest = line.strip_prefix("0(").or_else(|| Some(line.split_once("0:")?.1))?;
        let digits = rest.find(|c: char| !c.is_ascii_digit()).filter(|&digits| digits > 0)?;
        let text = rest[digits..].split_once(": ")?.1.trim();
        let is_noise = text.contains("compilation terminated")
            || line.starts_with("WARNING")
            || text.starts_with("warning");
        (!is_noise).then(|| format!("{stage}, line {}: {text}", &rest[..digits]))
    };
    let lines: Vec<String> = log.lines().filter_map(located).take(5).collect();
    let message =
        if lines.is_empty() { format!("{stage}: {}", one_line(log)) } else { lines.join("; ") };
    error!(Shader, "{}", restore_names(&message))
}

pub fn link_error(log: &str) -> Error {
    error!(Shader, "the stages do not link: {}", restore_names(&one_line(log)))
}

/// For a uniform block that a compiler has found, and kakan has not.
pub fn hidden_block(name: &str) -> Error {
    error!(
        Shader,
        "block `{name}` must be declared with `uniform {name} {{` written out, not by a macro"
    )
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_vendors_log_gives_the_line() {
        for log in [
            "0:12(3): bad",
            "WARNING: 0:1: hm\nERROR: 0:12: bad",
            "0(12) : bad\n0(13) : warning C7: hm",
        ] {
            assert_eq!(compile_error(Stage::Vertex, log).message(), "vertex_source, line 12: bad");
        }
    }
}
