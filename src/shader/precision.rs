//! Precision qualifiers, which only ES has. There a fragment stage may lack `highp`, and a uniform of
//! both stages links only if it has one precision in both. `KAKAN_SHARED` is the highest that both have.

use rustc_hash::FxHashSet;

use super::{Dialect, SamplerType, Stage, rewrite::Rewriter, tokens::Class};

const NUMERIC_TYPES: &str = "float vec2 vec3 vec4 int ivec2 ivec3 ivec4 mat2 mat3 mat4";
const MODERN_NUMERIC_TYPES: &str = "uint uvec2 uvec3 uvec4";

/// The default precision statements for an ES stage whose identifiers are `names`.
pub fn defaults(dialect: Dialect, stage: Stage, names: &FxHashSet<&str>) -> String {
    let is_fragment = stage == Stage::Fragment;
    let mut out = String::from("#if __VERSION__ > 100 || defined(GL_FRAGMENT_PRECISION_HIGH)\n");
    out += "#define KAKAN_SHARED highp\n#else\n#define KAKAN_SHARED mediump\n";
    out += if is_fragment { "#define highp mediump\n#endif\n" } else { "#endif\n" };
    let numbers = ["float", "int"].into_iter().filter(|_| is_fragment);
    // Samplers have little precision by default, or no default.
    for name in numbers.chain(SamplerType::NAMES.into_iter().filter(|name| names.contains(name))) {
        let statement = format!("precision KAKAN_SHARED {name};\n");
        // A type that ES 1.00 lacks may still be named, in a branch that is not compiled.
        match (dialect, name) {
            (Dialect::Es100, "sampler2DShadow") => {
                out += &format!("#ifdef GL_EXT_shadow_samplers\n{statement}#endif\n")
            }
            (Dialect::Es100, "float" | "int" | "sampler2D" | "samplerCube") => out += &statement,
            (Dialect::Es100, _) => {}
            _ => out += &statement,
        }
    }
    out
}

impl<'a> Rewriter<'a> {
    /// Removes `precision` statements, since ES gets the highest default that it has. Only ES keeps the
    /// qualifiers of single variables.
    pub fn drop_precision(&mut self) {
        for range in self.statements("precision") {
            self.erase(range);
        }
        if self.flavor.dialect.is_es() {
            return;
        }
        let mut before = "";
        for token in self.tokens.iter_mut().filter(|token| !token.is_blank() && token.text != "(") {
            // A source may itself define the qualifiers away, as macros.
            let names_macro = token.in_directive
                && matches!(before, "define" | "undef" | "ifdef" | "ifndef" | "defined");
            if matches!(token.text, "lowp" | "mediump" | "highp") && !names_macro {
                token.class = Class::Comment;
            }
            before = token.text;
        }
    }

    pub fn uniforms(&self) -> FxHashSet<&'a str> {
        self.statements("uniform").into_iter().flat_map(|range| self.declared(range)).collect()
    }

    /// The declarations within each struct of this name.
    fn members(&self, name: &str) -> Vec<Vec<usize>> {
        let code = self.code(0..self.tokens.len());
        let text = |at: &usize| self.tokens[*at].text;
        let mut members = Vec::new();
        for (index, head) in code.windows(3).enumerate() {
            if head.iter().map(text).eq(["struct", name, "{"]) {
                let inside = code[index + 3..].split(|at| text(at) == "}").take(1);
                let each = inside.flat_map(|inside| inside.split(|at| text(at) == ";"));
                members.extend(each.map(<[usize]>::to_vec));
            }
        }
        members
    }

    /// Gives `KAKAN_SHARED` to each uniform that the other stage has too, in place of any qualifier.
    pub fn agree_on_precision(&mut self, others: &FxHashSet<&str>) {
        let modern = if self.is_modern { MODERN_NUMERIC_TYPES } else { "" };
        let types: FxHashSet<&str> = [NUMERIC_TYPES, modern]
            .into_iter()
            .flat_map(str::split_whitespace)
            .chain(SamplerType::NAMES)
            .collect();
        let mut declarations: Vec<Vec<usize>> = (self.statements("uniform").into_iter())
            .filter(|range| self.declared(range.clone()).iter().any(|name| others.contains(name)))
            .map(|range| self.code(range.start + 1..range.end))
            .collect();
        let mut structs = FxHashSet::default();
        while let Some(words) = declarations.pop() {
            let is_type = |at: usize| types.contains(self.tokens[at].text);
            match words[..] {
                [type_name, ..] if is_type(type_name) => {
                    self.tokens[type_name].class = Class::SharedType
                }
                // The qualifier may be a macro.
                [qualifier, type_name, ..] if is_type(type_name) => {
                    self.tokens[qualifier].class = Class::Comment;
                    self.tokens[type_name].class = Class::SharedType;
                }
                [first, second, ..] => {
                    let at = if self.tokens[first].text == "struct" { second } else { first };
                    if structs.insert(self.tokens[at].text) {
                        declarations.extend(self.members(self.tokens[at].text));
                    }
                }
                _ => {}
            }
        }
    }
}
