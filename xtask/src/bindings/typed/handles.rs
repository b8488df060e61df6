//! Handles, and the conversion of those of resources to visuals.

use super::documentation;
use crate::bindings::model::{Api, Struct};

const NOT_RESOURCES: [&str; 8] =
    ["Context", "Job", "Module", "Recorder", "Target", "Timeline", "Uniform", "Visual"];

pub fn is_handle(record: &Struct) -> bool {
    matches!(&record.fields[..], [only] if only.name == "id")
}

pub fn resources(api: &Api) -> impl Iterator<Item = &str> {
    let handles = api.structs.iter().filter(|each| is_handle(each));
    handles.map(|each| each.name.as_str()).filter(|name| !NOT_RESOURCES.contains(name))
}

/// The visual's operators are in `unit.txt` too, so this ends in the middle of its record.
pub fn declarations(api: &Api) -> String {
    let others = api.structs.iter().filter(|each| is_handle(each) && each.name != "Visual");
    let declare = |each: &Struct| {
        let docs = documentation(&each.docs, "  ");
        format!("\n{docs}  TK{} = record\n    Id: UInt64;\n  end;\n", each.name)
    };
    let convert =
        |name| format!("    class operator Implicit(Handle: TK{name}): TKVisual; inline;\n");
    others.map(declare).collect::<String>()
        + "\n  // Any resource. Assign its handle, or nil for none.\n  TKVisual = record\n    Id: UInt64;\n"
        + &resources(api).map(convert).collect::<String>()
}

pub fn operators(api: &Api) -> String {
    let define = |name| {
        format!(
            "\nclass operator TKVisual.Implicit(Handle: TK{name}): TKVisual;\nbegin\n  Result.Id := Handle.Id;\nend;\n"
        )
    };
    resources(api).map(define).collect()
}
