//! The initialisers of uniforms. ES has none and glslang drops them, so kakan reads them and sets the values itself.

use rustc_hash::FxHashMap;

use super::{Dialect, Flavor, Source, Stage, rewrite::Rewriter};
use crate::error::Result;

/// By a uniform's name, its value as a host would give it.
pub type Initialisers = FxHashMap<String, Vec<u32>>;

/// Whether a type has integers, and its columns and rows.
fn shape_of(type_name: &str) -> Option<(bool, usize, usize)> {
    Some(match *type_name.as_bytes() {
        [b'v', b'e', b'c', rows @ b'2'..=b'4'] => (false, 1, usize::from(rows - b'0')),
        [b'i' | b'u' | b'b', b'v', b'e', b'c', rows @ b'2'..=b'4'] => {
            (true, 1, usize::from(rows - b'0'))
        }
        [b'm', b'a', b't', side @ b'2'..=b'4'] => {
            (false, usize::from(side - b'0'), usize::from(side - b'0'))
        }
        _ if type_name == "float" => (false, 1, 1),
        _ if matches!(type_name, "int" | "uint" | "bool") => (true, 1, 1),
        _ => return None,
    })
}

fn number(text: &str, is_integer: bool) -> Option<u32> {
    let digits = text.trim_start_matches(['-', '+']);
    let is_octal = digits.len() > 1
        && digits.starts_with('0')
        && !digits.contains(['.', 'e', 'E'])
        && digits != "0u";
    match text {
        "true" | "false" if is_integer => Some((text == "true").into()),
        _ if is_octal || !digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') => None,
        _ if is_integer => {
            text.trim_end_matches(['u', 'U']).parse::<i64>().ok().map(|value| value as u32)
        }
        _ => text.trim_end_matches(['f', 'F']).parse::<f32>().ok().map(f32::to_bits),
    }
}

/// One value of the type: a number, or the type's constructor with one number or with all of them.
fn element(type_name: &str, text: &str) -> Option<Vec<u32>> {
    let (is_integer, columns, rows) = shape_of(type_name)?;
    let list = match text.strip_prefix(type_name) {
        Some(rest) => rest.strip_prefix('(')?.strip_suffix(')')?,
        None if rows == 1 => text,
        None => return None,
    };
    let numbers: Vec<u32> =
        list.split(',').map(|each| number(each, is_integer)).collect::<Option<_>>()?;
    match numbers[..] {
        // One number fills a vector, and the diagonal of a matrix.
        [only] => {
            let is_filled = |at: usize| columns == 1 || at / rows == at % rows;
            Some((0..columns * rows).map(|at| if is_filled(at) { only } else { 0 }).collect())
        }
        _ => (numbers.len() == columns * rows).then_some(numbers),
    }
}

/// `text` has no blanks.
fn value(type_name: &str, text: &str) -> Option<Vec<u32>> {
    let Some(array) = text.strip_prefix(type_name).and_then(|rest| rest.strip_prefix('[')) else {
        return element(type_name, text);
    };
    let mut depth = 0;
    let elements = array.split_once("](")?.1.strip_suffix(')')?.split(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    });
    Some(elements.map(|each| element(type_name, each)).collect::<Option<Vec<_>>>()?.concat())
}

impl Rewriter<'_> {
    /// Removes the uniforms' initialisers, and adds them to `all`.
    pub fn take_initialisers(&mut self, all: &mut Initialisers) -> Result<()> {
        let mut lacking = Vec::new();
        let mut own = Vec::new();
        for range in self.statements("uniform") {
            let code = self.code(range.clone());
            let words: Vec<&str> = code.iter().map(|&at| self.tokens[at].text).collect();
            let Some(equals) = words.iter().position(|word| *word == "=") else {
                lacking.extend(
                    self.declared(range.clone()).into_iter().map(|name| (name, range.start)),
                );
                continue;
            };
            let start = if matches!(words[1], "lowp" | "mediump" | "highp") { 2 } else { 1 };
            let read = match words[start.min(equals)..equals] {
                [type_name, name] | [type_name, name, "[", .., "]"]
                    if !self.tokens[range.clone()].iter().any(|token| token.in_directive) =>
                {
                    value(type_name, &words[equals + 1..words.len() - 1].concat())
                        .map(|value| (name, value))
                }
                _ => None,
            };
            let Some((name, value)) = read.filter(|_| words[equals - 2] != "[") else {
                let message = "a uniform with an initialiser must be declared alone, with its length if it is an \
                               array, and with plain numbers; or set it in the state";
                return Err(self.error(range.start, message));
            };
            if *all.entry(name.into()).or_insert_with(|| value.clone()) != value {
                return Err(
                    self.error(range.start, format!("`{name}` has another initialiser elsewhere"))
                );
            }
            own.push(name);
            self.erase(code[equals]..range.end - 1);
        }
        // Only the compiler knows which of two declarations in a stage is in effect.
        own.sort_unstable();
        match lacking.into_iter().find(|(name, _)| own.binary_search(name).is_ok()) {
            Some((name, at)) => {
                Err(self.error(at, format!("`{name}` has an initialiser elsewhere, but not here")))
            }
            None => Ok(()),
        }
    }
}

impl Source {
    pub fn initialisers(&self) -> Result<Initialisers> {
        let flavor = Flavor::of(Dialect::Vulkan);
        let mut all = Initialisers::default();
        for stage in [Stage::Vertex, Stage::Fragment] {
            let mut text = Rewriter::new(self.text(stage), stage, &flavor);
            text.take_directives()?;
            if text.is_modern || self.is_compute {
                // A `layout` has an `=` too.
                text.take_interface()?;
            }
            text.take_initialisers(&mut all)?;
        }
        Ok(all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value_of(fragment: &'static str) -> Option<Vec<u32>> {
        Some(Source::built_in("", fragment).initialisers().ok()?.remove("k").unwrap())
    }

    #[test]
    fn plain_numbers_are_read_and_all_else_is_refused() {
        let floats = |all: &[f32]| Some(all.iter().map(|each| each.to_bits()).collect());
        assert_eq!(value_of("uniform lowp float k = -1.5e-1f;"), floats(&[-0.15]));
        assert_eq!(value_of("uniform mat2 k = mat2(2);"), floats(&[2.0, 0.0, 0.0, 2.0]));
        assert_eq!(
            value_of("uniform vec2 k[2] = vec2[](vec2(.5), vec2(1, 2.));"),
            floats(&[0.5, 0.5, 1.0, 2.0])
        );
        assert_eq!(value_of("uniform ivec2 k = ivec2(-1, 0);"), Some(vec![u32::MAX, 0]));
        let bound = "#version 420\nuniform layout(binding = 1) sampler2D s; uniform uint k = 7u;";
        assert_eq!(value_of(bound), Some(vec![7]));
        assert_eq!(value_of("uniform bool k = true;"), Some(vec![1]));
        for refused in [
            "uniform float k = 1.0 - 0.5;",
            "uniform float k = inf;",
            "uniform int k = 010;",
            "uniform float j, k = 1.0;",
            "uniform float k = 1.0, j = 2.0;",
            "uniform float k[] = float[](1.0);",
            "uniform vec3 k = vec3(1.0, 2.0);",
            "uniform = 1;",
            "#if A\nuniform int k = 1;\n#else\nuniform int k = 2;\n#endif",
            "#if A\nuniform int k = 1;\n#else\nuniform int k;\n#endif",
        ] {
            assert_eq!(value_of(refused), None, "{refused}");
        }
    }
}
