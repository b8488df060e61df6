//! Programs in Rust, C and Pascal that print every size, offset and constant, for a test to compare.

use std::path::Path;

use super::model::{Api, Field, Type, c_name};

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
    let offset = |name: &str, field: &str, is_function: bool, rust: String| {
        let (c, pascal) = (
            format!("offsetof({}, {field})", c_name(name)),
            format!("PtrUInt(@@PKakan{name}(nil)^.{field})"),
        );
        (
            format!("{name}.{field}"),
            [rust, c, if is_function { pascal } else { pascal.replace("@@", "@") }],
        )
    };
    for record in &api.structs {
        let name = &record.name;
        facts.push(size(name, format!("size_of::<abi::{name}>()")));
        for Field { name: field, kind, .. } in &record.fields {
            let is_function =
                api.callbacks.iter().any(|each| *kind == Type::Named(each.name.clone()));
            facts.push(offset(
                name,
                field,
                is_function,
                format!("std::mem::offset_of!(abi::{name}, {field})"),
            ));
        }
    }
    let slot = |index: usize| format!("{index} * size_of::<usize>()");
    facts.push(size("Api", slot(api.slots.len())));
    facts.extend(
        api.table()
            .enumerate()
            .map(|(index, function)| offset("Api", function.slot(), true, slot(index))),
    );
    facts
}

pub fn programs(api: &Api, abi: &Path) -> [(&'static str, String); 3] {
    let [mut rust, mut c, mut pascal] = [const { String::new() }; 3];
    for (name, [in_rust, in_c, in_pascal]) in facts(api) {
        rust += &format!("    println!(\"{name} {{}}\", {in_rust});\n");
        c += &format!("    printf(\"{name} %llu\\n\", (unsigned long long){in_c});\n");
        pascal += &format!("  WriteLn('{name} ', {in_pascal});\n");
    }
    [
        (
            "layout.rs",
            format!(
                "#[allow(dead_code, unused_imports)]\n#[path = {abi:?}]\nmod abi;\n\nfn main() {{\n{rust}}}\n"
            ),
        ),
        (
            "layout.c",
            format!(
                "#include <kakan.h>\n#include <stdio.h>\n\nint main(void) {{\n{c}    return 0;\n}}\n"
            ),
        ),
        (
            "layout.pas",
            format!("program layout;\n\n{{$MODE DELPHI}}\n\nuses kakan;\n\nbegin\n{pascal}end.\n"),
        ),
    ]
}
