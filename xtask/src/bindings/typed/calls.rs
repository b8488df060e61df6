//! Exports as methods.

use anyhow::{Context, Result, bail};

use super::{
    body, camel, documentation, handles, hints,
    records::{Record, is_sized, loop_variable, needs_scratch},
    shapes::Shape,
};
use crate::bindings::{
    model::{Api, Field, Function, Type},
    pascal::pascal_type,
};

pub struct Routine {
    pub docs: Vec<String>,
    /// `procedure`, `function` or `class function`.
    pub keyword: &'static str,
    /// The handle or record that has it as a method.
    pub owner: Option<String>,
    pub signature: String,
    pub body: String,
}

impl Routine {
    pub fn declaration(&self, indent: &str) -> String {
        let binding = if self.keyword.starts_with("class") { " static;" } else { "" };
        let docs = documentation(&self.docs, indent);
        format!("{docs}{indent}{} {}; overload;{binding}\n", self.keyword, self.signature)
    }

    pub fn definition(&self) -> String {
        let owner = self.owner.as_ref().map_or(String::new(), |name| format!("TK{name}Helper."));
        format!("\n{} {owner}{};\n{}", self.keyword, self.signature, self.body)
    }
}

/// Reads routines that are written by hand: each with a comment, its heading on one line, and no blank line.
pub fn parse(text: &str) -> Result<Vec<Routine>> {
    let parse_one = |text: &str| {
        let docs: Vec<String> =
            text.lines().map_while(|line| line.strip_prefix("// ")).map(Into::into).collect();
        let mut lines = text.lines().skip(docs.len());
        let heading = lines.next()?.strip_suffix(';')?;
        let keywords = ["procedure", "function", "class function"];
        let keyword = keywords.into_iter().find(|each| heading.starts_with(each))?;
        let rest = &heading[keyword.len() + 1..];
        let (owner, signature) = match rest.split_once("Helper.") {
            Some((owner, signature)) => (Some(owner.strip_prefix("TK")?.into()), signature),
            None => (None, rest),
        };
        let body = lines.map(|line| format!("{line}\n")).collect();
        Some(Routine { docs, keyword, owner, signature: signature.into(), body })
    };
    text.split("\n\n")
        .map(|each| parse_one(each).with_context(|| format!("cannot read {each}")))
        .collect()
}

/// `texture_create` of a context is `CreateTexture`, and `texture_destroy` of a texture is `Destroy`.
fn method_name(export: &str, owner: &str) -> String {
    let mut words = export.splitn(3, '_');
    let [noun, verb, rest] = [(); 3].map(|()| words.next().unwrap_or_default());
    camel(&match (noun, verb) {
        _ if camel(noun) == owner => format!("{verb}_{rest}"),
        ("state", "set") | ("job", "draw") => format!("{verb}_{rest}"),
        ("job", _) if verb != "new" && verb != "share" => format!("draw_{verb}_{rest}"),
        _ => format!("{verb}_{noun}_{rest}"),
    })
}

struct Output {
    name: String,
    shape: Shape,
    raw: String,
}

/// One overload of an export, as it is put together.
#[derive(Default)]
struct Call {
    params: Vec<String>,
    default: Option<&'static str>,
    arguments: Vec<String>,
    variables: Vec<String>,
    before: Vec<String>,
    after: Vec<String>,
    outputs: Vec<Output>,
    /// Whether it gives text, for which it is called again if that did not fit.
    gives_text: bool,
}

struct Wrapper<'a> {
    api: &'a Api,
    records: &'a [Record<'a>],
    function: &'a Function,
}

impl Wrapper<'_> {
    fn hint<T: Copy>(&self, table: &[(&str, T)], param: &Field) -> Option<T> {
        hints::find(table, self.function.slot(), &param.name)
    }

    fn shape(&self, param: &Field) -> Result<Shape> {
        match &param.kind {
            Type::Pointer { to, .. } => Shape::behind(self.api, self.function.slot(), param, to),
            kind => Shape::of(self.api, self.function.slot(), param, kind),
        }
    }

    /// Passes `value` for the first of `params`, and gives how many of those that has served.
    fn add_input(&self, call: &mut Call, params: &[Field], value: &str) -> Result<usize> {
        let param = &params[0];
        let mut shape = self.shape(param)?;
        let raw = format!("Raw{}", camel(&param.name));
        let next = |at: usize| params.get(at).map_or("", |each| each.name.as_str());
        let is_pointer = matches!(param.kind, Type::Pointer { .. });
        let mut arguments = vec![raw.clone()];
        let mut raw_type = Some(pascal_type(&param.kind));
        match &shape {
            Shape::Data => {
                arguments = vec![format!("{value}.Address"), format!("{value}.Size")];
                raw_type = None;
            }
            Shape::Text => {
                arguments = vec![format!("PAnsiChar(KToUtf8({value}))")];
                raw_type = None;
            }
            Shape::Handler(_) => {
                call.variables.push("RawUser: Pointer;".into());
                call.before.extend([format!("{raw} := nil;"), "RawUser := nil;".into()]);
                arguments.push("RawUser".into());
            }
            _ if is_pointer && ["count", "size"].contains(&next(1)) => {
                arguments.push(format!("Length({value})"));
                match shape.record() {
                    Some(name) if next(2) == "stride" => {
                        arguments.push(format!("SizeOf(TKakan{name})"))
                    }
                    _ => call.before.push(format!("{raw} := nil;")),
                }
                shape = Shape::List(Box::new(shape));
            }
            Shape::Record(name) => {
                arguments = vec![format!("@{raw}")];
                raw_type = Some(format!("TKakan{name}"));
            }
            Shape::Floats(_) => (arguments, raw_type) = (vec![format!("Pointer(@{value})")], None),
            Shape::Number(name) if is_pointer && name == "Single" => {
                (arguments, raw_type) = (vec![format!("@{value}")], None);
            }
            _ if is_pointer => bail!("{} has no count", param.name),
            _ => (arguments, raw_type) = (shape.as_raw(value).into_iter().collect(), None),
        }
        let is_changed = self.hint(hints::CHANGED, param).is_some();
        if let Some(raw_type) = raw_type {
            call.variables.push(format!("{raw}: {raw_type};"));
            call.before.push(shape.write(value, &raw, needs_scratch(self.records, &shape)));
            if is_changed {
                call.after.extend(shape.read(&raw, value));
            }
        }
        if !value.contains("Self") {
            let is_small = shape.as_raw(value).is_some() || matches!(shape, Shape::Handler(_));
            let mode = if is_changed {
                "var "
            } else if is_small {
                ""
            } else {
                "const "
            };
            call.params.push(format!("{mode}{value}: {}", shape.name()));
            call.default = self.hint(hints::DEFAULTS, param);
        }
        let served = arguments.len();
        call.arguments.extend(arguments);
        Ok(served)
    }

    fn add_output(&self, call: &mut Call, param: &Field, to: &Type) -> Result<usize> {
        let shape = self.shape(param)?;
        let name = camel(&param.name);
        let raw = format!("Raw{name}");
        if matches!(shape, Shape::Text) {
            call.variables
                .extend([format!("{raw}: array of AnsiChar;"), "Needed: NativeUInt;".into()]);
            call.before.extend([format!("{raw} := nil;"), "Needed := 256;".into()]);
            call.arguments.extend([
                format!("@{raw}[0]"),
                format!("Length({raw})"),
                "@Needed".into(),
            ]);
            call.outputs.push(Output { name, shape: Shape::Chars, raw });
            call.gives_text = true;
            return Ok(3);
        }
        let raw_type =
            if matches!(shape, Shape::Floats(_)) { shape.name() } else { pascal_type(to) };
        call.variables.push(format!("{raw}: {raw_type};"));
        call.before.push(format!("{raw} := Default({raw_type});"));
        let record = self.records.iter().find(|each| Some(&*each.raw.name) == shape.record());
        if record.is_some_and(|each| is_sized(each.raw)) {
            call.before.push(format!("{raw}.struct_size := SizeOf({raw});"));
        }
        call.arguments.push(format!("Pointer(@{raw})"));
        call.outputs.push(Output { name, shape, raw });
        Ok(1)
    }

    /// `this` is the expression for the first parameter of a method. The `omitted` parameters are null.
    fn assemble(&self, this: Option<&str>, omitted: &[usize]) -> Result<Call> {
        let params = &self.function.params;
        let mut call = Call::default();
        let mut at = 0;
        while let Some(param) = params.get(at) {
            let is_input = self.hint(hints::CHANGED, param).is_some()
                || matches!(self.shape(param)?, Shape::Data);
            at += match &param.kind {
                _ if omitted.contains(&at) => {
                    call.arguments.push("nil".into());
                    1
                }
                Type::Pointer { to, is_const: false } if !is_input => {
                    self.add_output(&mut call, param, to)?
                }
                _ => {
                    let value = this.filter(|_| at == 0).map_or(camel(&param.name), Into::into);
                    self.add_input(&mut call, &params[at..], &value)?
                }
            };
        }
        Ok(call)
    }

    /// With `tells`, a status that is no failure is the result. Else it raises, and a sole output is.
    fn finish(
        &self,
        mut call: Call,
        owner: Option<&str>,
        name: &str,
        tells: Option<&str>,
    ) -> Routine {
        let mut result = tells.map(String::from);
        if let ([only], None) = (&mut call.outputs[..], tells) {
            only.name = "Result".into();
            result = Some(only.shape.name());
        }
        for output in &call.outputs {
            call.after.extend(output.shape.read(&output.raw, &output.name));
            if output.name != "Result" {
                call.params.push(format!("out {}: {}", output.name, output.shape.name()));
                call.default = None;
            }
        }
        if let (Some(last), Some(default)) = (call.params.last_mut(), call.default) {
            *last += &format!(" = {default}");
        }

        let mut status = format!("{}({})", self.function.name, call.arguments.join(", "));
        if call.gives_text {
            call.variables.push("Outcome: TKakanStatus;".into());
            call.before.push(format!(
                "repeat\n  SetLength(RawText, Needed);\n  Outcome := {status};\n\
                 until (Outcome <> KAKAN_OK) or (Needed <= NativeUInt(Length(RawText)));"
            ));
            status = "Outcome".into();
        }
        let checked = match tells {
            Some("Boolean") => format!("Result := IsFound({status});"),
            Some(_) => format!("Result := OutcomeOf({status});"),
            None => format!("KCheck({status});"),
        };
        let mut statements = [call.before, vec![checked], call.after].concat();
        call.variables.extend(loop_variable(&statements));
        if statements.iter().any(|each| each.contains("Scratch")) {
            call.variables.push("Scratch: TScratch;".into());
            statements.insert(0, "Scratch.Used := 0;".into());
        }

        let params = if call.params.is_empty() {
            String::new()
        } else {
            format!("({})", call.params.join("; "))
        };
        let is_static =
            owner.is_some() && !status.contains("Self") && !statements.concat().contains("Self");
        Routine {
            docs: Vec::new(),
            keyword: if is_static {
                "class function"
            } else if result.is_some() {
                "function"
            } else {
                "procedure"
            },
            owner: owner.map(Into::into),
            signature: format!(
                "{name}{params}{}",
                result.map_or(String::new(), |each| format!(": {each}"))
            ),
            body: body(&call.variables, &statements),
        }
    }

    /// The type of the result by which it tells of a status that is no failure.
    fn tells(&self) -> Option<&'static str> {
        let docs = self.function.docs.join(" ");
        match docs.split("Errors: ").nth(1).unwrap_or_default() {
            errors if errors.contains("STOPPED") => Some("TKStatus"),
            errors if errors.contains("EMPTY") => Some("Boolean"),
            _ => None,
        }
    }

    fn overloads(
        &self,
        owner: Option<&str>,
        name: &str,
        this: Option<&str>,
    ) -> Result<Vec<Routine>> {
        let params = self.function.params.iter().enumerate().rev();
        let optional = params.filter(|(_, each)| self.hint(hints::OPTIONAL, each).is_some());
        let optional: Vec<usize> = optional.map(|(at, _)| at).collect();
        let mut routines = Vec::new();
        for count in 0..=optional.len() {
            let assemble = || self.assemble(this, &optional[..count]);
            routines.push(self.finish(assemble()?, owner, name, self.tells()));
            if self.tells() == Some("Boolean") && assemble()?.outputs.len() == 1 {
                routines.push(self.finish(assemble()?, owner, name, None));
            }
        }
        let purpose = self.function.docs.iter().take_while(|line| !line.is_empty());
        routines[0].docs = purpose.cloned().collect();
        routines[0].docs.push(format!("See {}.", self.function.name));
        Ok(routines)
    }
}

/// An export is a method of the handle or record that it takes first, or else of the handle that it makes.
pub fn wrap(api: &Api, records: &[Record<'_>], function: &Function) -> Result<Vec<Routine>> {
    let wrapper = Wrapper { api, records, function };
    let export = function.slot();
    let shapes =
        function.params.iter().map(|each| wrapper.shape(each)).collect::<Result<Vec<_>>>()?;
    let (owner, this) = match &shapes[..] {
        [Shape::Handle(owner), ..] => (owner, Some("Self")),
        [.., Shape::Handle(owner)] => (owner, None),
        [Shape::Record(owner), ..] => (owner, Some("Self")),
        _ => return wrapper.overloads(None, &format!("K{}", method_name(export, "")), None),
    };
    let name = method_name(export, owner);
    let mut routines = wrapper.overloads(Some(owner), &name, this)?;
    if owner == "Visual" {
        let needs_picture = ["visual_save_png", "readback_start"].contains(&export);
        for resource in handles::resources(api) {
            if !needs_picture || ["Surface", "Texture"].contains(&resource) {
                let mut same = wrapper.overloads(Some(resource), &name, this)?;
                same[0].docs.clear();
                routines.extend(same);
            }
        }
    }
    Ok(routines)
}
