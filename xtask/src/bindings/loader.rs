//! The development loader's exports, each of which forwards to the running build.

use super::{model::Api, table};

/// Those that `bindings/loader/src/own.rs` has.
const OWN: [&str; 3] = ["kakan_get_api", "kakan_status_name", "kakan_error_message"];
/// Those in which a swap may take place. Each has the context first.
const RENDERING: [&str; 4] =
    ["kakan_frame_render", "kakan_frame_turn", "kakan_frame_repeat", "kakan_context_flush"];

pub fn write(api: &Api) -> String {
    let is_own = |name: &str| OWN.contains(&name);
    let mut text = table::table(api, "use crate::{abi::*, gate, own};", |function| {
        format!("{}{}", if is_own(&function.name) { "own::" } else { "" }, function.name)
    });
    for function in api.table().filter(|function| !is_own(&function.name)) {
        let name = &function.name;
        let slot = function.slot();
        let signature = table::signature(function);
        let arguments: Vec<&str> =
            function.params.iter().map(|param| param.name.as_str()).collect();
        let way = if RENDERING.contains(&name.as_str()) { "render(context.id, " } else { "call(" };
        text += &format!(
            "\n#[unsafe(no_mangle)]\npub unsafe extern \"C\" fn {name}{signature} {{\n    gate::{way}|api| (api.{slot})({}))\n}}\n",
            arguments.join(", ")
        );
    }
    text
}
