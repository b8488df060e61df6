//! Rewrites a shader so that some of its uniforms come with each instance.
//!
//! A lifted uniform becomes a plain global variable, which a new `main` sets before it calls the host's. The
//! vertex stage reads it from attributes, and hands it to the fragment stage in flat varyings, which are exact.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{
    Source, Stage, UniformType,
    tokens::{Class, Token, tokenize},
};

/// Followed by the number of the vec4, counted from the first after the job's values.
pub const LIFTED_ATTRIBUTE: &str = "kakan_i_lifted";

const TYPES: [(&str, UniformType); 9] = [
    ("float", UniformType::Float),
    ("vec2", UniformType::Vec2),
    ("vec3", UniformType::Vec3),
    ("vec4", UniformType::Vec4),
    ("int", UniformType::Int),
    ("bool", UniformType::Int),
    ("mat2", UniformType::Mat2),
    ("mat3", UniformType::Mat3),
    ("mat4", UniformType::Mat4),
];

/// A uniform that [`lift`] can take out of a shader.
#[derive(Clone, Debug, PartialEq)]
pub struct Liftable {
    pub name: String,
    type_name: &'static str,
    pub kind: UniformType,
    /// Whether the vertex stage, and the fragment stage, declares it.
    stages: [bool; 2],
}

impl Liftable {
    /// How many vec4 of an instance it takes: one for each column, except that a mat2 fits in one.
    pub fn size(&self) -> u32 {
        if self.kind == UniformType::Mat2 { 1 } else { self.kind.shape().0 as u32 }
    }

    /// Before GLSL 1.30 there are no flat varyings, and an integer may have few bits.
    pub fn needs_modern_glsl(&self) -> bool {
        self.stages[Stage::Fragment as usize] || self.kind.is_integer()
    }

    /// Its value, out of the vec4 whose names are `prefix` and a number from `first` on.
    fn expression(&self, prefix: &str, first: u32) -> String {
        let at = |column: u32| format!("{prefix}{}", first + column);
        let only = at(0);
        match self.type_name {
            "float" => format!("{only}.x"),
            "vec2" => format!("{only}.xy"),
            "vec3" => format!("{only}.xyz"),
            "int" => format!("int({only}.x) * 65536 + int({only}.y)"),
            "bool" => format!("{only}.x != 0.0 || {only}.y != 0.0"),
            "mat2" => format!("mat2({only}.xy, {only}.zw)"),
            "mat3" => format!("mat3({only}.xyz, {}.xyz, {}.xyz)", at(1), at(2)),
            "mat4" => format!("mat4({only}, {}, {}, {})", at(1), at(2), at(3)),
            _ => only,
        }
    }
}

/// An integer travels as its two halves, since an attribute holds floats and may not keep every pattern of bits.
pub fn lifted_integer(value: i32) -> [f32; 4] {
    [(value >> 16) as f32, (value & 0xFFFF) as f32, 0.0, 0.0]
}

/// A statement of the form `uniform [precision] type name, name;`.
struct Declaration<'a> {
    tokens: Range<usize>,
    precision: &'a str,
    type_name: &'a str,
    names: Vec<&'a str>,
}

impl<'a> Declaration<'a> {
    /// `statement` has the indices of tokens that are not blank, up to the semicolon.
    fn parse(tokens: &[Token<'a>], statement: &[usize]) -> Option<Self> {
        let range = *statement.first()?..statement.last()? + 1;
        let words: Vec<&str> = statement.iter().map(|&at| tokens[at].text).collect();
        let (precision, type_name, list) = match words[..] {
            ["uniform", precision @ ("lowp" | "mediump" | "highp"), type_name, ref list @ ..] => {
                (precision, type_name, list)
            }
            ["uniform", type_name, ref list @ ..] => ("", type_name, list),
            _ => return None,
        };
        let is_plain = list.chunks(2).all(|pair| matches!(pair, [_, "," | ";"]))
            && !tokens[range.clone()].iter().any(|token| token.in_directive);
        let names = list.iter().copied().step_by(2).collect();
        is_plain.then_some(Self { tokens: range, precision, type_name, names })
    }
}

/// What one stage has outside its functions' bodies.
struct Globals<'a> {
    tokens: Vec<Token<'a>>,
    declarations: Vec<Declaration<'a>>,
    /// The names in all other statements.
    other_names: FxHashSet<&'a str>,
    /// Whether a variable's initialiser may read a uniform, which it would do before `main` has set that.
    reads_early: bool,
}

impl<'a> Globals<'a> {
    fn of(text: &'a str) -> Self {
        let tokens = tokenize(text);
        let mut globals = Self {
            tokens,
            declarations: Vec::new(),
            other_names: FxHashSet::default(),
            reads_early: false,
        };
        let mut statement = Vec::new();
        let mut depth = 0;
        for at in 0..globals.tokens.len() {
            let token = globals.tokens[at];
            if token.is_blank() || token.in_directive {
                // A macro can declare a uniform where this does not see it.
                globals.reads_early |= !token.is_blank() && token.text == "uniform";
                continue;
            }
            if depth == 0 {
                statement.push(at);
            }
            depth += i32::from(token.text == "{") - i32::from(token.text == "}");
            if depth == 0 && matches!(token.text, ";" | "}") {
                globals.add(&statement);
                statement.clear();
            }
        }
        globals.reads_early |= globals.may_initialise_in_a_macro();
        globals
    }

    /// Whether any macro has an `=`, and any is used outside the functions' bodies, since one may use another.
    fn may_initialise_in_a_macro(&self) -> bool {
        let mut has_assignment = false;
        let mut is_used = false;
        for directive in self.tokens.split(|token| !token.in_directive) {
            let mut words =
                directive.iter().filter(|token| !token.is_blank()).map(|token| token.text);
            if let (Some("define"), Some(name)) = (words.nth(1), words.next()) {
                is_used |= self.other_names.contains(name);
                has_assignment |= words.any(|word| word == "=");
            }
        }
        has_assignment && is_used
    }

    fn add(&mut self, statement: &[usize]) {
        if let Some(declaration) = Declaration::parse(&self.tokens, statement) {
            return self.declarations.push(declaration);
        }
        let tokens = || statement.iter().map(|&at| self.tokens[at]);
        let is_name = |token: &Token<'_>| {
            token.class == Class::Identifier && !TYPES.iter().any(|each| each.0 == token.text)
        };
        // A layout qualifier has its `=` in brackets.
        let mut brackets = 0;
        let initialiser = tokens().skip_while(|token| {
            brackets += i32::from(token.text == "(") - i32::from(token.text == ")");
            token.text != "=" || brackets > 0
        });
        self.reads_early |=
            tokens().all(|token| token.text != "const") && initialiser.filter(is_name).count() > 0;
        self.other_names.extend(tokens().filter(is_name).map(|token| token.text));
    }

    fn types_of(&self, name: &str) -> impl Iterator<Item = &'a str> {
        let declarations = self.declarations.iter().filter(move |each| each.names.contains(&name));
        declarations.map(|each| each.type_name)
    }
}

/// Those of the uniforms with these names that can be lifted, in the same order, up to `most` of them.
pub fn liftable<'a>(
    source: &Source,
    names: impl Iterator<Item = &'a str>,
    most: usize,
) -> Vec<Liftable> {
    let stages = [Stage::Vertex, Stage::Fragment].map(|stage| Globals::of(source.text(stage)));
    if stages.iter().any(|stage| stage.reads_early) {
        return Vec::new();
    }
    let examine = |name: &str| {
        let mut types = stages.iter().flat_map(|stage| stage.types_of(name));
        let first = types.next()?;
        let &(type_name, kind) = TYPES.iter().find(|each| each.0 == first)?;
        let is_plain = types.all(|other| other == first)
            && stages.iter().all(|stage| !stage.other_names.contains(name));
        let stages = stages.each_ref().map(|stage| stage.types_of(name).next().is_some());
        is_plain.then(|| Liftable { name: name.into(), type_name, kind, stages })
    };
    names.filter_map(examine).take(most).collect()
}

/// The same shader, with these uniforms in each instance, in this order.
pub fn lift(source: &Source, uniforms: &[&Liftable]) -> Source {
    let stages = [Stage::Vertex, Stage::Fragment];
    source.with_stages(
        stages.map(|stage| {
            without_uniforms(source.text(stage), uniforms) + &new_main(stage, uniforms)
        }),
    )
}

/// Each declaration also defines a macro, since it may be under an `#if`.
fn without_uniforms(text: &str, uniforms: &[&Liftable]) -> String {
    let globals = Globals::of(text);
    let mut texts: Vec<&str> = globals.tokens.iter().map(|token| token.text).collect();
    let replacement =
        |Declaration { precision, type_name, names, .. }: &Declaration<'_>| -> String {
            let declare = |name: &&str| match uniforms.iter().position(|each| each.name == *name) {
                Some(index) => {
                    // As a uniform of both stages, it would have had the highest precision.
                    let precision =
                        if uniforms[index].stages == [true; 2] { "" } else { precision };
                    format!("{precision} {type_name} {name};\n#define KAKAN_LIFTED_{index}\n")
                }
                None => format!("uniform {precision} {type_name} {name};"),
            };
            names.iter().map(declare).collect()
        };
    let is_lifted = |name: &&str| uniforms.iter().any(|each| each.name == *name);
    let changed = globals.declarations.iter().filter(|each| each.names.iter().any(is_lifted));
    let replacements: Vec<_> =
        changed.map(|each| (each.tokens.clone(), replacement(each))).collect();
    for (range, replacement) in &replacements {
        texts[range.clone()].fill("");
        texts[range.start] = replacement;
    }
    texts.into_iter().map(|text| if text == "main" { "kakan_unlifted" } else { text }).collect()
}

fn new_main(stage: Stage, uniforms: &[&Liftable]) -> String {
    const VARYING: &str = "kakan_v_lifted";
    let mut declarations = String::new();
    let mut body = String::new();
    let mut first = 0;
    for (index, uniform) in uniforms.iter().enumerate() {
        for at in first..first + uniform.size() {
            if stage == Stage::Vertex {
                declarations += &format!("attribute vec4 {LIFTED_ATTRIBUTE}{at};\n");
            }
            if uniform.stages[Stage::Fragment as usize] {
                declarations += &format!("KAKAN_FLAT varying vec4 {VARYING}{at};\n");
                if stage == Stage::Vertex {
                    body += &format!("{VARYING}{at} = {LIFTED_ATTRIBUTE}{at};\n");
                }
            }
        }
        if uniform.stages[stage as usize] {
            let prefix = if stage == Stage::Vertex { LIFTED_ATTRIBUTE } else { VARYING };
            let value = uniform.expression(prefix, first);
            body += &format!("#ifdef KAKAN_LIFTED_{index}\n{} = {value};\n#endif\n", uniform.name);
        }
        first += uniform.size();
    }
    format!("\n{declarations}void main() {{\n{body}kakan_unlifted();\n}}\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn liftable_in(fragment: &'static str) -> Vec<String> {
        let source = Source::built_in("uniform vec2 both; void main() {}", fragment);
        let names = ["both", "a", "b"].into_iter();
        liftable(&source, names, 8).into_iter().map(|each| each.name).collect()
    }

    #[test]
    fn only_plainly_declared_uniforms_that_nothing_reads_before_main_are_liftable() {
        for (fragment, expected) in [
            (
                "uniform lowp vec4 a, b; const float K = PI; float k = float(1);",
                &["both", "a", "b"][..],
            ),
            ("uniform vec4 a[2]; uniform sampler2D b;", &["both"]),
            (
                "#if A\nuniform vec4 a;\n#else\nuniform vec3 a;\n#endif\nuniform int b;",
                &["both", "b"],
            ),
            ("uniform vec3 both; uniform PRECISION vec4 a;", &[]),
            ("uniform vec4 a; vec4 twice = a * 2.0;", &[]),
            ("uniform vec4 a; vec4 get() { return a; } vec4 copy = get();", &[]),
            ("layout(location = 0) out vec4 color; uniform vec4 a;", &["both", "a"]),
            ("uniform vec4 a;\n#define COPY vec4 copy = a\nCOPY;", &[]),
            ("uniform vec4 a;\n#define COPY vec4 copy = a\nvoid main() { COPY; }", &["both", "a"]),
            ("#define U uniform\nU vec2 both;", &[]),
        ] {
            assert_eq!(liftable_in(fragment), expected, "{fragment}");
        }
    }

    #[test]
    fn an_integer_is_exact_in_its_two_halves() {
        for value in [0, 1, -1, 65535, 65536, -65537, (1 << 24) + 1, i32::MIN, i32::MAX] {
            let [high, low, ..] = lifted_integer(value);
            assert_eq!(high as i32 * 65536 + low as i32, value);
        }
    }
}
