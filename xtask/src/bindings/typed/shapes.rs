//! The Pascal type of a field or a parameter, and how a value gets to the C one and back.

use anyhow::{Context, Result, bail, ensure};

use super::{families::Family, handles::is_handle, hints};
use crate::bindings::{
    model::{Api, Field, Type},
    pascal::pascal_type,
};

#[derive(Clone)]
pub enum Shape {
    /// A number or an address that passes as it is.
    Number(String),
    Boolean,
    Family(Family),
    Handle(String),
    Record(String),
    /// A type of `kakan_math` that has the layout of the floats.
    Floats(&'static str),
    Fixed(Box<Shape>, usize),
    /// Text inside a record.
    Chars,
    Text,
    /// Items of a type that only the host knows.
    Data,
    Handler(String),
    Optional(Box<Shape>),
    List(Box<Shape>),
}

impl Shape {
    /// That of a value which `field` of `owner` holds or points to.
    pub fn of(api: &Api, owner: &str, field: &Field, kind: &Type) -> Result<Self> {
        let name = match kind {
            Type::Pointer { .. } => return Ok(Self::Number(pascal_type(kind))),
            Type::Array(item, count) => return Self::of_array(api, owner, field, item, *count),
            Type::Named(name) => name,
        };
        if let Some(record) = api.structs.iter().find(|each| each.name == *name) {
            return Ok(if is_handle(record) { Self::Handle } else { Self::Record }(name.clone()));
        }
        if api.callbacks.iter().any(|each| each.name == *name) {
            return Ok(Self::Handler(name.clone()));
        }
        let hinted = |prefix| Family::with_prefix(api, prefix);
        let family = match name.as_str() {
            "Status" => hinted("ERROR_"),
            "u32" | "u8" => Family::named_in(api, &field.docs)
                .or_else(|| hints::find(hints::FAMILIES, owner, &field.name).and_then(hinted)),
            _ => None,
        };
        if let Some(family) = family {
            return Ok(Self::Family(family));
        }
        ensure!(field.name != "flags", "say which flags {owner} has");
        let says_so = |line: &String| ["1 if ", "1 to "].iter().any(|each| line.starts_with(each));
        let is_boolean = field.name.starts_with("is_")
            || field.docs.first().is_some_and(says_so) && field.name != "max_samples"
            || hints::find(hints::BOOLEANS, owner, &field.name).is_some();
        Ok(if is_boolean { Self::Boolean } else { Self::Number(pascal_type(kind)) })
    }

    fn of_array(api: &Api, owner: &str, field: &Field, item: &Type, count: usize) -> Result<Self> {
        let Type::Named(name) = item else { bail!("{} is an array of arrays", field.name) };
        Ok(match (name.as_str(), count) {
            ("c_char", _) => Self::Chars,
            ("f32", 2) => Self::Floats("TKVec2"),
            ("f32", 3) => Self::Floats("TKVec3"),
            ("f32", 4) if field.name.ends_with("rotation") => Self::Floats("TKQuat"),
            ("f32", 4) => Self::Floats("TKVec4"),
            ("f32", 16) => Self::Floats("TKMat4"),
            ("f64", 3) => Self::Floats("TKDoubleVec3"),
            _ => Self::Fixed(Box::new(Self::of(api, owner, field, item)?), count),
        })
    }

    /// That of what a pointer to `to` gives, or of each item if that is an array.
    pub fn behind(api: &Api, owner: &str, field: &Field, to: &Type) -> Result<Self> {
        match to {
            Type::Named(name) if name == "c_char" => Ok(Self::Text),
            Type::Named(name) if name == "c_void" => Ok(Self::Data),
            Type::Named(name) if name == "f32" || name == "f64" => {
                let name = hints::find(hints::FLOATS, owner, &field.name)
                    .with_context(|| format!("say what {} of {owner} points to", field.name))?;
                Ok(if name == "Single" { Self::Number(name.into()) } else { Self::Floats(name) })
            }
            _ => Self::of(api, owner, field, to),
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Number(name) => name.clone(),
            Self::Boolean => "Boolean".into(),
            Self::Family(family) => family.name(),
            Self::Handle(name) | Self::Record(name) | Self::Handler(name) => format!("TK{name}"),
            Self::Floats(name) => (*name).into(),
            Self::Fixed(item, count) => format!("array[0..{}] of {}", count - 1, item.name()),
            Self::Chars | Self::Text => "string".into(),
            Self::Data => "TKData".into(),
            Self::Optional(item) => format!("TKOptional<{}>", item.name()),
            Self::List(item) => format!("array of {}", item.name()),
        }
    }

    /// The record that it is or holds.
    pub fn record(&self) -> Option<&str> {
        match self {
            Self::Record(name) => Some(name),
            Self::Fixed(item, _) | Self::Optional(item) | Self::List(item) => item.record(),
            _ => None,
        }
    }

    /// The C value of `value`, where an expression can give that.
    pub fn as_raw(&self, value: &str) -> Option<String> {
        match self {
            Self::Number(_) => Some(value.into()),
            Self::Boolean => Some(format!("Ord({value})")),
            Self::Family(family) => Some(format!("{}({value})", family.integer())),
            Self::Handle(name) => Some(format!("TKakan{name}({value})")),
            _ => None,
        }
    }

    /// Statements that set `raw`, which is zeroed, to `value`. They may use `I`. `needs_scratch` says whether
    /// the record that it holds does.
    pub fn write(&self, value: &str, raw: &str, needs_scratch: bool) -> String {
        let each = |item: &Self, value: &str, raw: &str| item.write(value, raw, needs_scratch);
        match self {
            Self::Record(_) => {
                format!("ToRaw({value}, {raw}{});", if needs_scratch { ", Scratch" } else { "" })
            }
            Self::Floats(name) => format!("P{}(@{raw})^ := {value};", &name[1..]),
            Self::Fixed(item, count) => {
                let step = each(item, &format!("{value}[I]"), &format!("{raw}[I]"));
                format!("for I := 0 to {} do {step}", count - 1)
            }
            // Null is the default of all other text.
            Self::Text if raw.ends_with(".text") => format!("{raw} := KeepText({value}, Scratch);"),
            Self::Text => format!("if {value} <> '' then {raw} := KeepText({value}, Scratch);"),
            Self::Data => format!("{raw} := {value}.Address;"),
            Self::Handler(name) => {
                let user =
                    raw.rsplit_once('.').map_or("RawUser".into(), |(of, _)| format!("{of}.user"));
                format!(
                    "if Assigned({value}) then\nbegin\n  {raw} := Call{name};\n  {user} := KeepMethod(TMethod({value}));\nend;"
                )
            }
            Self::Optional(item) => match item.record() {
                Some(name) => format!(
                    "if {value}.IsSet then\nbegin\n  {raw} := Reserve(Scratch, SizeOf(TKakan{name}));\n  {}\nend;",
                    each(item, &format!("{value}.Value"), &format!("{raw}^"))
                ),
                None => format!("if {value}.IsSet then {raw} := Pointer(@{value}.Value);"),
            },
            Self::List(item) => match item.record() {
                Some(name) => format!(
                    "{raw} := Reserve(Scratch, Length({value}) * SizeOf(TKakan{name}));\nfor I := 0 to Length({value}) - 1 do\n  {}",
                    each(
                        item,
                        &format!("{value}[I]"),
                        &format!("PKakan{name}(PAnsiChar({raw}) + I * SizeOf(TKakan{name}))^")
                    )
                ),
                None => format!("if Length({value}) > 0 then {raw} := Pointer(@{value}[0]);"),
            },
            _ => format!("{raw} := {};", self.as_raw(value).unwrap_or_default()),
        }
    }

    /// Statements that set `value` to `raw`, for a shape that kakan can give. They may use `I`.
    pub fn read(&self, raw: &str, value: &str) -> Option<String> {
        Some(match self {
            Self::Number(_) => format!("{value} := {raw};"),
            Self::Boolean => format!("{value} := {raw} <> 0;"),
            Self::Family(family) => {
                format!("{value} := {}({}({raw}));", family.name(), family.integer())
            }
            Self::Handle(_) => format!("{value}.Id := {raw}.id;"),
            Self::Record(_) => format!("FromRaw({raw}, {value});"),
            Self::Floats(name) => format!("{value} := P{}(@{raw})^;", &name[1..]),
            Self::Fixed(item, count) => {
                let step = item.read(&format!("{raw}[I]"), &format!("{value}[I]"))?;
                format!("for I := 0 to {} do {step}", count - 1)
            }
            Self::Chars => format!("{value} := KFromUtf8(@{raw}[0]);"),
            Self::Data => format!("{value} := TKData.Borrow({raw}, {raw}_size);"),
            Self::Text | Self::Handler(_) | Self::Optional(_) | Self::List(_) => return None,
        })
    }
}
