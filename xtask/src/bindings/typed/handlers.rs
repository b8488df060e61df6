//! Callbacks as methods. kakan calls a trampoline, from which no exception gets out.

use super::{camel, documentation, records::Record};
use crate::bindings::{
    model::{Api, Function, Type},
    pascal::pascal_type,
};

/// The record that a callback is given. The loader of GL, which has none, gets a name and gives an address.
fn argument(callback: &Function) -> Option<&str> {
    let Type::Pointer { to, .. } = &callback.params[0].kind else { return None };
    let Type::Named(name) = &**to else { return None };
    callback.result.is_none().then_some(name)
}

fn declaration(callback: &Function) -> String {
    let param = camel(&callback.params[0].name);
    let signature = match argument(callback) {
        Some(record) => format!("procedure(const {param}: TK{record})"),
        None => format!("function(const {param}: string): Pointer"),
    };
    format!(
        "\n{}  TK{} = {signature} of object;\n",
        documentation(&callback.docs, "  "),
        callback.name
    )
}

/// All the records, each followed by the handlers that are given it.
pub fn among_records(api: &Api, records: &[Record<'_>]) -> String {
    let given = |record: Option<&str>| -> String {
        api.callbacks.iter().filter(|each| argument(each) == record).map(declaration).collect()
    };
    let declare = |each: &Record<'_>| each.declaration() + &given(Some(&each.raw.name));
    given(None) + &records.iter().map(declare).collect::<String>()
}

pub fn trampolines(api: &Api) -> String {
    let define = |callback: &Function| {
        let name = &callback.name;
        let params = format!("(Raw: {}; User: Pointer)", pascal_type(&callback.params[0].kind));
        let method = format!("TK{name}(PKeptMethod(User)^.Method)");
        let (head, call) = match argument(callback) {
            Some(record) => (
                format!("procedure Call{name}{params}; cdecl;\nvar\n  Value: TK{record};\nbegin"),
                format!("FromRaw(Raw^, Value);\n    {method}(Value);"),
            ),
            None => (
                format!("function Call{name}{params}: Pointer; cdecl;\nbegin\n  Result := nil;"),
                format!("Result := {method}(KFromUtf8(Raw));"),
            ),
        };
        format!(
            "\n{head}\n  try\n    {call}\n  except\n    ReportException('a TK{name}');\n  end;\nend;\n"
        )
    };
    api.callbacks.iter().map(define).collect()
}
