//! Tables in Rust, C and Pascal of every size, offset and constant, for a test to compare.

use std::path::Path;

use super::model::{Api, Field, c_name};

/// Each fact's name, and the expression for it in Rust, C and Pascal.
fn facts(api: &Api) -> Vec<(String, [String; 3])> {
    let mut facts = Vec::new();
    for name in api.constants.iter().map(|each| &each.name) {
        facts.push((
            name.clone(),
            [format!("abi::{name}"), format!("KAKAN_{name}"), format!("KAKAN_{name}")],
        ));
    }
    let size = |name: &str, rust: String| {
        (
            name.to_owned(),
            [rust, format!("sizeof({})", c_name(name)), format!("SizeOf(TKakan{name})")],
        )
    };
    let offset = |name: &str, field: &str, rust: String| {
        let c = format!("offsetof({}, {field})", c_name(name));
        (format!("{name}.{field}"), [rust, c, format!("PtrUInt(@PKakan{name}(nil)^.{field})")])
    };
    for record in &api.structs {
        let name = &record.name;
        facts.push(size(name, format!("size_of::<abi::{name}>()")));
        for Field { name: field, .. } in &record.fields {
            facts.push(offset(name, field, format!("std::mem::offset_of!(abi::{name}, {field})")));
        }
    }
    let slot = |index: usize| format!("{index} * size_of::<usize>()");
    facts.push(size("Api", slot(api.slots.len())));
    facts.extend(
        api.table()
            .enumerate()
            .map(|(index, function)| offset("Api", function.slot(), slot(index))),
    );
    facts
}

/// Each table starts with the bytes of "KAKANABI", and then has 8 bytes for each line of `names`.
pub fn tables(api: &Api, abi: &Path) -> [(&'static str, String); 4] {
    let facts = facts(api);
    let mark = u64::from_le_bytes(*b"KAKANABI");
    let [mut names, mut rust, mut c, mut pascal] = [const { String::new() }; 4];
    for (name, [in_rust, in_c, in_pascal]) in &facts {
        names += &format!("{name}\n");
        rust += &format!(",\n    ({in_rust}) as u64");
        c += &format!(",\n    {in_c}");
        pascal += &format!(",\n    {in_pascal}");
    }
    let last = facts.len();
    [
        ("names", names),
        (
            "layout.rs",
            format!(
                "#[allow(dead_code, unused_imports)]\n#[path = {abi:?}]\nmod abi;\n\n#[unsafe(no_mangle)]\npub static FACTS: [u64; {last} + 1] = [{mark}{rust}];\n"
            ),
        ),
        ("layout.c", format!("#include <kakan.h>\n\nconst uint64_t facts[] = {{{mark}{c}}};\n")),
        (
            "layout.pas",
            format!(
                "unit layout;\n\n{{$MODE OBJFPC}}\n\ninterface\n\nuses kakan;\n\nconst\n  Facts: array[0..{last}] of QWord = ({mark}{pascal});\n\nimplementation\n\nend.\n"
            ),
        ),
    ]
}
