//! The rules that an API must keep to be generated.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};

use super::model::{Api, Field, Type};

/// The reserved words of Turbo Pascal, Object Pascal and Delphi, and those that bar a field's name.
const RESERVED: &str = "absolute and array as asm begin case class const constref constructor destructor \
    dispinterface div do downto else end except exports file finalization finally for function goto if \
    implementation in inherited initialization inline interface is label library mod nil not object of on \
    operator or out packed private procedure program property protected public published raise record \
    repeat resourcestring result self set shl shr strict string then threadvar to try type unit until uses \
    var while with xor";

fn scope(owner: &str, names: impl IntoIterator<Item = String>) -> Result<()> {
    let mut seen = HashMap::new();
    for name in names {
        let folded = name.to_lowercase();
        ensure!(
            !RESERVED.split(' ').any(|word| word == folded),
            "`{name}` in {owner} is reserved in Pascal"
        );
        if let Some(other) = seen.insert(folded, name.clone()) {
            bail!("`{name}` and `{other}` in {owner} are one name in Pascal");
        }
    }
    Ok(())
}

pub fn names(api: &Api) -> Result<()> {
    let members =
        |fields: &[Field]| fields.iter().map(|field| field.name.clone()).collect::<Vec<_>>();
    api.structs.iter().try_for_each(|each| scope(&each.name, members(&each.fields)))?;
    api.functions
        .iter()
        .chain(&api.callbacks)
        .try_for_each(|each| scope(&each.name, members(&each.params)))?;
    for function in &api.functions {
        let docs = function.docs.join(" ");
        ensure!(
            docs.contains("Thread: ") && docs.contains("Errors: "),
            "{} must say its thread and errors",
            function.name
        );
    }
    let constants = api.constants.iter().map(|each| format!("KAKAN_{}", each.name));
    let types = api.structs.iter().map(|each| format!("TKakan{}", each.name));
    scope(
        "the API",
        constants.chain(types).chain(api.functions.iter().map(|each| each.name.clone())),
    )
}

/// An export that gives a handle which can be destroyed, or that takes a callback, says whose it is.
pub fn ownership(api: &Api) -> Result<()> {
    let ends = |name: &str| name.ends_with("_destroy") || name.ends_with("_close");
    let destroys = || api.functions.iter().filter(|each| ends(&each.name));
    let is_owned = |kind: &Type| destroys().any(|each| each.params[0].kind == *kind);
    let is_callback =
        |kind: &Type| api.callbacks.iter().any(|each| *kind == Type::Named(each.name.clone()));
    let has_callback = |kind: &Type| {
        let record = api.structs.iter().find(|each| *kind == Type::Named(each.name.clone()));
        record.is_some_and(|record| record.fields.iter().any(|field| is_callback(&field.kind)))
    };
    for function in &api.functions {
        let passes = function.params.iter().any(|param| match &param.kind {
            Type::Pointer { to, is_const: false } => is_owned(to),
            Type::Pointer { to, is_const: true } => has_callback(to),
            kind => is_callback(kind),
        });
        let says = function.docs.join(" ").contains("Ownership: ");
        ensure!(says || !passes, "{} must say its ownership", function.name);
    }
    Ok(())
}

/// The size and the natural alignment, where a pointer has `width` bytes.
fn measure(api: &Api, kind: &Type, width: usize) -> Result<(usize, usize)> {
    let name = match kind {
        Type::Pointer { .. } => return Ok((width, width)),
        Type::Array(item, count) => {
            return measure(api, item, width).map(|(size, align)| (size * count, align));
        }
        Type::Named(name) => name.as_str(),
    };
    let size = match name {
        "u8" | "c_char" => 1,
        "u32" | "i32" | "f32" | "Status" => 4,
        "u64" | "i64" | "f64" => 8,
        _ if name == "usize" || api.callbacks.iter().any(|callback| callback.name == name) => width,
        _ => {
            let record = api
                .structs
                .iter()
                .find(|each| each.name == name)
                .with_context(|| format!("{name} is unknown"))?;
            let mut offset = 0;
            let mut most = 1;
            for field in &record.fields {
                let (size, align) = measure(api, &field.kind, width)?;
                ensure!(
                    offset % align == 0,
                    "{name} has padding before {} with {width}-byte pointers",
                    field.name
                );
                offset += size;
                most = most.max(align);
            }
            ensure!(offset % most == 0, "{name} ends in padding with {width}-byte pointers");
            return Ok((offset, most));
        }
    };
    Ok((size, size))
}

/// With no implicit padding, compilers that align 64-bit fields differently still agree.
pub fn padding(api: &Api) -> Result<()> {
    for record in &api.structs {
        [4, 8].into_iter().try_for_each(|width| {
            measure(api, &Type::Named(record.name.clone()), width).map(drop)
        })?;
    }
    Ok(())
}

/// The C++ wrapper is written by hand, and must keep up.
pub fn wrapper(api: &Api, text: &str) -> Result<()> {
    let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let names = api.functions.iter().map(|each| each.name.as_str());
    let missing: Vec<&str> =
        names.filter(|name| *name != "kakan_get_api" && !words.contains(name)).collect();
    ensure!(missing.is_empty(), "the C++ wrapper lacks {}", missing.join(", "));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn complaint(source: &str) -> String {
        let mut api = Api::default();
        api.add("test", source).unwrap();
        names(&api)
            .and(ownership(&api))
            .and(padding(&api))
            .and(wrapper(&api, "kakan_other"))
            .map_or_else(|error| error.to_string(), |()| "none".into())
    }

    #[test]
    fn each_rule_refuses_what_breaks_it() {
        let export = "/// Thread: any. Errors: none.\npub extern \"C\" fn kakan_go() {}";
        let with = |name: &str, param: &str| export.replace("go()", &format!("{name}(a: {param})"));
        let callback = "pub type C = Option<extern \"C\" fn()>; pub struct D { pub c: C }";
        for (source, expected) in [
            ("pub struct A { pub a: u32, pub b: u32, pub c: *const u8 }", "none"),
            ("pub struct A { pub label: u32 }", "`label` in A is reserved"),
            (&format!("pub const GO: u32 = 1; {export}"), "`kakan_go` and `KAKAN_GO`"),
            ("pub extern \"C\" fn kakan_go() {}", "must say its thread"),
            ("pub struct A { pub a: u32, pub b: *const u8 }", "padding before b with 8-byte"),
            ("pub struct A { pub a: u64, pub b: *const u8 }", "ends in padding with 4-byte"),
            (
                &(with("destroy", "A") + &with("make", "*mut A")),
                "kakan_make must say its ownership",
            ),
            (&(with("set", "C") + callback), "kakan_set must say its ownership"),
            (&(with("set", "*const D") + callback), "kakan_set must say its ownership"),
            (export, "lacks kakan_go"),
        ] {
            assert!(complaint(source).contains(expected), "{source}: {}", complaint(source));
        }
    }
}
