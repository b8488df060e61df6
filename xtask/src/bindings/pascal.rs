//! `bindings/pascal/kakan.pas`, by filling in `unit.txt`.

use super::model::{Api, Function, Type};

pub fn pascal_type(kind: &Type) -> String {
    match kind {
        Type::Array(item, count) => format!("array[0..{}] of {}", count - 1, pascal_type(item)),
        Type::Pointer { to, .. } => match pascal_type(to).as_str() {
            "" => "Pointer".into(),
            "Pointer" => "PPointer".into(),
            name => format!("P{}", name.trim_start_matches('T')),
        },
        Type::Named(name) => match name.as_str() {
            "c_void" => "",
            "c_char" => "AnsiChar",
            "u8" => "Byte",
            "u32" => "Cardinal",
            "i32" => "Integer",
            "u64" => "UInt64",
            "i64" => "Int64",
            "usize" => "NativeUInt",
            "f32" => "Single",
            "f64" => "Double",
            name => return format!("TKakan{name}"),
        }
        .into(),
    }
}

pub fn comment(lines: impl IntoIterator<Item = impl AsRef<str>>, indent: &str) -> String {
    lines
        .into_iter()
        .map(|line| format!("{indent}// {}", line.as_ref()).trim_end().to_owned() + "\n")
        .collect()
}

fn signature(function: &Function, name: &str) -> String {
    let params: Vec<String> = function
        .params
        .iter()
        .map(|param| format!("{}: {}", param.name, pascal_type(&param.kind)))
        .collect();
    let params = params.join("; ");
    match &function.result {
        Some(result) => format!("function{name}({params}): {}; cdecl;", pascal_type(result)),
        None => format!("procedure{name}({params}); cdecl;"),
    }
}

pub fn write(api: &Api) -> String {
    let constants = api.constants.iter().map(|each| {
        format!("{}  KAKAN_{} = {};\n", comment(&each.docs, "  "), each.name, each.value)
    });
    let pointers = api.structs.iter().map(|each| format!("  PKakan{0} = ^TKakan{0};\n", each.name));
    let callbacks = api.callbacks.iter().map(|each| {
        format!("\n{}  TKakan{} = {}\n", comment(&each.docs, "  "), each.name, signature(each, ""))
    });
    // A record's fields must be declared before it, so the plain records that others embed lead.
    let mut structs: Vec<_> = api.structs.iter().collect();
    structs.sort_by_key(|each| each.fields[0].name == "struct_size");
    let records = structs.iter().map(|each| {
        let fields = each.fields.iter().map(|field| {
            format!(
                "{}    {}: {};\n",
                comment(&field.docs, "    "),
                field.name,
                pascal_type(&field.kind)
            )
        });
        format!(
            "\n{}  TKakan{} = record\n{}  end;\n",
            comment(&each.docs, "  "),
            each.name,
            fields.collect::<String>()
        )
    });
    let slots = api.table().map(|each| format!("    {}: {}\n", each.slot(), signature(each, "")));
    let imports = api.functions.iter().map(|each| {
        format!(
            "\n{}{} external KakanLibrary;\n",
            comment(&each.docs, ""),
            signature(each, &format!(" {}", each.name))
        )
    });
    let variables =
        api.functions.iter().map(|each| format!("  {}: {}\n", each.name, signature(each, "")));
    let assignments =
        api.table().map(|each| format!("  {} := Table.{};\n", each.name, each.slot()));
    let parts: [(&str, String); 7] = [
        ("preamble", comment(include_str!("preamble.txt").lines(), "")),
        ("constants", constants.collect()),
        ("types", pointers.chain(callbacks).chain(records).collect()),
        ("slots", slots.collect()),
        ("imports", imports.collect()),
        ("variables", variables.collect()),
        ("assignments", assignments.collect()),
    ];
    let template = include_str!("unit.txt").replace("\r\n", "\n");
    parts
        .into_iter()
        .fold(template, |text, (name, part)| text.replace(&format!("<{name}>\n"), &part))
}
