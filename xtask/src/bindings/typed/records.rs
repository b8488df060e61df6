//! Descriptors and other records, which lack the C ones' sizes, counts, strides and padding.

use anyhow::{Result, ensure};

use super::{body, calls::Routine, camel, documentation, handles::is_handle, hints, shapes::Shape};
use crate::bindings::model::{Api, Field, Struct, Type};

/// A record with no `struct_size` and at most this many fields gets a function that makes one.
const MOST_CONSTRUCTED_FIELDS: usize = 6;

pub struct Record<'a> {
    pub raw: &'a Struct,
    pub fields: Vec<(&'a Field, Shape)>,
    /// Statements that set the C fields which this record lacks.
    derived: Vec<String>,
    /// Whether the C record points to memory that has to be made for the call.
    pub needs_scratch: bool,
    is_readable: bool,
}

fn singular(name: &str) -> &str {
    match name {
        "vertices" => "vertex",
        "indices" => "index",
        "props" => name,
        _ => name.trim_end_matches('s'),
    }
}

/// Gives the shape of a field that is a pointer, and the C fields that follow from it with their values.
fn pointer_shape(
    api: &Api,
    record: &Struct,
    field: &Field,
    to: &Type,
) -> Result<(Shape, Vec<(String, String)>)> {
    let has = |name: &String| record.fields.iter().any(|each| each.name == *name);
    let value = format!("Value.{}", camel(&field.name));
    let size = format!("{}_size", field.name);
    let [count, stride] = ["count", "stride"].map(|end| format!("{}_{end}", singular(&field.name)));
    let item = Shape::behind(api, &record.name, field, to)?;
    Ok(match item {
        Shape::Text => (item, Vec::new()),
        Shape::Data if has(&size) => (item, vec![(size, format!("{value}.Size"))]),
        Shape::Data if has(&count) => (item, Vec::new()),
        Shape::Data => (Shape::Number("Pointer".into()), Vec::new()),
        _ if hints::find(hints::UNCOUNTED, &record.name, &field.name).is_some() => {
            (Shape::List(Box::new(item)), Vec::new())
        }
        _ if has(&count) && field.name != singular(&field.name) || field.name == "props" => {
            let mut derived = vec![(count, format!("Length({value})"))];
            if let Some(name) = item.record().filter(|_| has(&stride)) {
                derived.push((stride, format!("SizeOf(TKakan{name})")));
            }
            (Shape::List(Box::new(item)), derived)
        }
        Shape::Record(_) | Shape::Floats(_) => (Shape::Optional(Box::new(item)), Vec::new()),
        _ => anyhow::bail!("{} of {} has no count", field.name, record.name),
    })
}

fn convert<'a>(api: &Api, raw: &'a Struct) -> Result<Record<'a>> {
    let mut hidden: Vec<String> =
        ["struct_size", "padding", "more_padding", "reserved", "user"].map(String::from).into();
    let mut fields = Vec::new();
    let mut derived = Vec::new();
    for field in &raw.fields {
        let (shape, following) = match &field.kind {
            Type::Pointer { to, .. } => pointer_shape(api, raw, field, to)?,
            kind => (Shape::of(api, &raw.name, field, kind)?, Vec::new()),
        };
        fields.push((field, shape));
        for (name, value) in following {
            derived.push(format!("Raw.{name} := {value};"));
            hidden.push(name);
        }
    }
    for (owners, names, statements) in hints::DERIVED {
        if owners.split(' ').any(|owner| owner == raw.name) {
            hidden.extend(names.split(' ').map(String::from));
            derived.extend(statements.iter().map(|&each| each.into()));
        }
    }
    fields.retain(|(field, _)| !hidden.contains(&field.name));
    Ok(Record { raw, fields, derived, needs_scratch: false, is_readable: false })
}

/// Each record comes after those that it holds.
pub fn read(api: &Api) -> Result<Vec<Record<'_>>> {
    let raws = api.structs.iter().filter(|each| !is_handle(each));
    let mut waiting = raws.map(|each| convert(api, each)).collect::<Result<Vec<_>>>()?;
    let mut done: Vec<Record<'_>> = Vec::new();
    while !waiting.is_empty() {
        let find = |shape: &Shape| done.iter().find(|each| Some(&*each.raw.name) == shape.record());
        let is_known = |(_, shape): &(_, Shape)| shape.record().is_none() || find(shape).is_some();
        let next = waiting.iter().position(|each| each.fields.iter().all(is_known));
        ensure!(next.is_some(), "the API's records hold each other in a circle");
        let mut record = waiting.remove(next.unwrap_or_default());
        record.needs_scratch = record.fields.iter().any(|(_, shape)| match shape {
            Shape::Text => true,
            Shape::Optional(_) | Shape::List(_) => shape.record().is_some(),
            _ => find(shape).is_some_and(|each| each.needs_scratch),
        });
        record.is_readable = record.fields.iter().all(|(_, shape)| {
            shape.read("", "").is_some() && find(shape).is_none_or(|each| each.is_readable)
        }) && record.derived.iter().all(|each| each.ends_with(".Size;"));
        done.push(record);
    }
    Ok(done)
}

pub fn needs_scratch(records: &[Record<'_>], shape: &Shape) -> bool {
    records.iter().any(|each| Some(&*each.raw.name) == shape.record() && each.needs_scratch)
}

pub fn is_sized(record: &Struct) -> bool {
    record.fields[0].name == "struct_size"
}

pub fn loop_variable(statements: &[String]) -> Vec<String> {
    let loops = statements.iter().any(|each| each.contains("for I :="));
    if loops { vec!["I: NativeInt;".into()] } else { Vec::new() }
}

impl Record<'_> {
    pub fn declaration(&self) -> String {
        let declare = |(field, shape): &(&Field, Shape)| {
            let mut docs = field.docs.clone();
            if let (Shape::Boolean, Some(first)) = (shape, docs.first_mut())
                && let Some(rest) = first.strip_prefix("1 ")
            {
                *first = format!("True {rest}");
            }
            let docs = documentation(&docs, "    ");
            format!("{docs}    {}: {};\n", camel(&field.name), shape.name())
        };
        let fields: String = self.fields.iter().map(declare).collect();
        let docs = documentation(&self.raw.docs, "  ");
        format!("\n{docs}  TK{} = record\n{fields}  end;\n", self.raw.name)
    }

    pub fn constructor(&self) -> Option<Routine> {
        let is_simple =
            |(_, shape): &(_, Shape)| !matches!(shape, Shape::List(_) | Shape::Fixed(..));
        let is_small = self.fields.len() <= MOST_CONSTRUCTED_FIELDS;
        if is_sized(self.raw) || !is_small || !self.fields.iter().all(is_simple) {
            return None;
        }
        let names = || self.fields.iter().map(|(field, shape)| (camel(&field.name), shape.name()));
        let params: Vec<_> = names().map(|(name, kind)| format!("const {name}: {kind}")).collect();
        let statements: Vec<_> =
            names().map(|(name, _)| format!("Result.{name} := {name};")).collect();
        Some(Routine {
            docs: Vec::new(),
            keyword: "function",
            owner: None,
            signature: format!("K{0}({1}): TK{0}", self.raw.name, params.join("; ")),
            body: body(&[], &statements),
        })
    }

    pub fn reader(&self) -> Option<String> {
        let read = |(field, shape): &(&Field, Shape)| {
            shape.read(&format!("Raw.{}", field.name), &format!("Value.{}", camel(&field.name)))
        };
        let statements: Vec<_> = self.fields.iter().map(read).collect::<Option<_>>()?;
        self.is_readable.then(|| {
            let body = body(&loop_variable(&statements), &statements);
            format!(
                "\nprocedure FromRaw(const Raw: TKakan{0}; out Value: TK{0}); overload;\n{body}",
                self.raw.name
            )
        })
    }

    pub fn writer(&self, records: &[Self]) -> Option<String> {
        if self.fields.iter().any(|(_, shape)| matches!(shape, Shape::Chars)) {
            return None;
        }
        let mut statements = vec![format!("Raw := Default(TKakan{});", self.raw.name)];
        if is_sized(self.raw) {
            statements.push("Raw.struct_size := SizeOf(Raw);".into());
        }
        for (field, shape) in &self.fields {
            let value = format!("Value.{}", camel(&field.name));
            let raw = format!("Raw.{}", field.name);
            statements.push(shape.write(&value, &raw, needs_scratch(records, shape)));
        }
        statements.extend(self.derived.iter().cloned());
        let scratch = if self.needs_scratch { "; var Scratch: TScratch" } else { "" };
        let body = body(&loop_variable(&statements), &statements);
        Some(format!(
            "\nprocedure ToRaw(const Value: TK{0}; out Raw: TKakan{0}{scratch}); overload;\n{body}",
            self.raw.name
        ))
    }
}
