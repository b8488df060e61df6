//! `bindings/pascal/kakan_typed.pas`, by filling in `unit.txt`.
//!
//! Each export becomes a method unless `by_hand.txt` calls it. One of a shape that no rule here knows is an
//! error, so the layer cannot fall behind the API.

mod calls;
mod comments;
mod families;
mod handlers;
mod handles;
mod hints;
mod records;
mod shapes;

use anyhow::{Context, Result};

use self::{calls::Routine, comments::documentation};
use super::model::Api;

/// `clear_color` and `CLEAR_COLOR` become `ClearColor`.
fn camel(name: &str) -> String {
    let capitalise = |word: &str| word[..1].to_uppercase() + &word[1..].to_lowercase();
    name.split('_').filter(|word| !word.is_empty()).map(capitalise).collect()
}

fn indented(lines: &[String]) -> String {
    lines.iter().flat_map(|each| each.lines()).map(|line| format!("  {line}\n")).collect()
}

/// A routine's variables and statements.
fn body(variables: &[String], statements: &[String]) -> String {
    let variables =
        if variables.is_empty() { String::new() } else { format!("var\n{}", indented(variables)) };
    format!("{variables}begin\n{}end;\n", indented(statements))
}

/// Records cannot be declared forward, so handles and records get their methods from helpers.
fn helpers(routines: &[Routine]) -> String {
    let mut owners: Vec<&str> = routines.iter().filter_map(|each| each.owner.as_deref()).collect();
    owners.sort_unstable();
    owners.dedup();
    let helper = |owner: &str| {
        let methods = routines.iter().filter(|each| each.owner.as_deref() == Some(owner));
        let methods: String = methods.map(|each| each.declaration("    ")).collect();
        format!("\n  TK{owner}Helper = record helper for TK{owner}\n{methods}  end;\n")
    };
    owners.into_iter().map(helper).collect()
}

pub fn write(api: &Api) -> Result<String> {
    let by_hand = include_str!("by_hand.txt").replace("\r\n", "\n");
    let template = include_str!("unit.txt").replace("\r\n", "\n");
    let records = records::read(api)?;
    let mut routines = Vec::new();
    for function in &api.functions {
        let call = format!("{}(", function.name);
        if !by_hand.contains(&call) && !template.contains(&call) {
            routines.extend(calls::wrap(api, &records, function).context(function.name.clone())?);
        }
    }
    routines.extend(records.iter().filter_map(records::Record::constructor));
    routines.extend(calls::parse(&by_hand)?);

    let functions = routines.iter().filter(|each| each.owner.is_none());
    let parts: [(&str, String); 11] = [
        ("constants", families::constants(api)),
        ("families", families::declarations(api)?),
        ("handles", handles::declarations(api)),
        ("records", handlers::among_records(api, &records)),
        ("helpers", helpers(&routines)),
        ("functions", functions.map(|each| each.declaration("")).collect()),
        ("operators", handles::operators(api)),
        ("readers", records.iter().filter_map(records::Record::reader).collect()),
        ("trampolines", handlers::trampolines(api)),
        ("writers", records.iter().filter_map(|each| each.writer(&records)).collect()),
        ("routines", routines.iter().map(Routine::definition).collect()),
    ];
    let unit = parts
        .into_iter()
        .fold(template, |text, (name, part)| text.replace(&format!("<{name}>\n"), &part));
    comments::finish(api, &unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unit_with(source: &str) -> Result<String> {
        let mut api = Api::read(&crate::shell::root())?;
        api.add("test", source)?;
        write(&api)
    }

    #[test]
    fn a_new_export_becomes_a_method_or_is_refused() {
        let export = |params: &str| {
            unit_with(&format!(
                "pub extern \"C\" fn kakan_mesh_bend(mesh: Mesh, {params}) -> Status {{}}"
            ))
        };
        let unit = export("is_soft: u32, position: *const f32, angle: *mut u32").unwrap();
        assert!(unit.contains("function Bend(IsSoft: Boolean; const Position: TKVec3): Cardinal;"));
        for params in ["flags: u32", "odd: *const f32", "bytes: *const u8"] {
            assert!(export(params).is_err(), "{params}");
        }
        assert!(unit_with("pub const NEW_THING: u32 = 1;").is_err());
        assert!(unit_with("pub const JOB_FAR_OFF: u32 = 1024;").is_err());
    }

    #[test]
    fn a_comment_is_in_pascals_terms_or_is_refused() {
        let export = |comment: &str| {
            unit_with(&format!(
                "/// {comment}\npub extern \"C\" fn kakan_mesh_bend(mesh: Mesh, far_angle: f32) -> Status {{}}"
            ))
        };
        let unit =
            export("Bends a `kakan_mesh` by `far_angle`. Set `struct_size` first. Null is none.");
        let expected =
            "// Bends a `TKMesh` by `FarAngle`. Left out, it is none. See kakan_mesh_bend.";
        assert!(unit.unwrap().contains(expected));
        assert!(export("Bends by a stride.").is_err());
    }
}
