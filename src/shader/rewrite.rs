//! Rewrites the portable dialect for a backend, token by token, keeping every line in its place.

use std::{fmt, ops::Range};

use rustc_hash::FxHashSet;

use super::{
    Dialect, Flavor,
    tokens::{Class, Token, tokenize},
};
use crate::error::{Code, Error, Result, error};

/// Goes before a name of the host's that later versions of GLSL took for themselves.
const RENAMED: &str = "kakan_r_";

/// Stands for `texture2D` where the texture's bottom row comes first.
pub const FLIPPED: &str = "kakan_texture2D_flipped";

/// Those of GLSL 3.30 and ES 3.00.
const MODERN_WORDS: &str = "acosh active asinh atanh case common cosh determinant filter flat inverse isinf \
    isnan layout modf noperspective partition round roundEven sinh smooth superp tanh texelFetch texture \
    textureGrad textureLod textureOffset textureProj textureProjLod textureSize trunc uint uvec2 uvec3 uvec4";
/// Those of later versions still.
const LATER_WORDS: &str = "atomic_uint barrier bitCount buffer coherent fma frexp ldexp patch precise readonly \
    resource restrict sample sampler samplerShadow shared subpassInput subroutine textureGather writeonly";

/// Old names, and what they became in GLSL 1.30.
const SUCCESSORS: &[(&str, &str)] = &[
    ("attribute", "in"),
    ("texture2D", "texture"),
    ("texture2DProj", "textureProj"),
    ("texture2DLod", "textureLod"),
    ("texture2DLodEXT", "textureLod"),
    ("texture2DProjLod", "textureProjLod"),
    ("texture2DGradEXT", "textureGrad"),
    ("texture2DArray", "texture"),
    ("texture2DArrayLod", "textureLod"),
    ("textureCube", "texture"),
    ("textureCubeLodEXT", "textureLod"),
    ("textureCubeLod", "textureLod"),
    ("gl_FragDepthEXT", "gl_FragDepth"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Vertex,
    Fragment,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Vertex { "vertex_source" } else { "fragment_source" })
    }
}

/// A name, or a compiler's message, in the host's own words.
pub fn original(text: &str) -> String {
    text.replace(RENAMED, "").replace("kakan_main", "main").replace("kakan_Frag", "gl_Frag")
}

pub struct Body<'a> {
    pub stage: Stage,
    pub flavor: &'a Flavor,
    pub tokens: Vec<Token<'a>>,
    /// Whether its `#version` is 3.30 or ES 3.00.
    pub is_modern: bool,
    /// Whether the fragment stage's colours go to plain variables, which its real `main` copies.
    pub holds_colors: bool,
}

impl<'a> Body<'a> {
    pub fn new(text: &'a str, stage: Stage, flavor: &'a Flavor) -> Self {
        Self { stage, flavor, tokens: tokenize(text), is_modern: false, holds_colors: false }
    }

    pub fn error(&self, at: usize, message: fmt::Arguments<'_>) -> Error {
        error!(Shader, "{}, line {}: {message}", self.stage, self.tokens[at].line)
    }

    pub fn erase(&mut self, range: Range<usize>) {
        self.tokens[range].iter_mut().for_each(|token| token.class = Class::Comment);
    }

    pub fn words(&self, range: Range<usize>) -> Vec<&'a str> {
        self.tokens[range].iter().filter(|t| !t.is_blank()).map(|t| t.text).collect()
    }

    /// The places of the words that are outside directives.
    pub fn code(&self, range: Range<usize>) -> Vec<usize> {
        range.filter(|&at| !self.tokens[at].is_blank() && !self.tokens[at].in_directive).collect()
    }

    /// Each stretch from `keyword` up to and with its `;`, outside directives.
    pub fn statements(&self, keyword: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        let mut start = None;
        for (at, token) in self.tokens.iter().enumerate() {
            if token.in_directive || token.is_blank() {
                continue;
            } else if token.text == keyword {
                start = Some(at);
            } else if token.text == ";" {
                found.extend(start.take().map(|start| start..at + 1));
            }
        }
        found
    }

    /// Removes `#version` and `#extension`, which must come before the prelude, and returns the
    /// extensions' names.
    pub fn take_directives(&mut self) -> Result<Vec<&'a str>> {
        let mut extensions = Vec::new();
        let mut at = 0;
        while at < self.tokens.len() {
            let length = self.tokens[at..].iter().take_while(|token| token.in_directive).count();
            let line = at..at + length;
            match self.words(line.clone())[..] {
                ["#", "version", "100" | "110" | "120"] => self.erase(line),
                ["#", "version", "130" | "140" | "150" | "330", ..]
                | ["#", "version", "300", "es"] => {
                    if !self.flavor.dialect.is_modern() {
                        let cause = self.error(at, format_args!("this #version needs KAKAN_FEATURE_MODERN_GLSL, which this device lacks"));
                        return Err(Error::new(Code::Unsupported, cause.message()));
                    }
                    self.is_modern = true;
                    self.erase(line);
                }
                ["#", "version", ref version @ ..] => {
                    let version = version.join(" ");
                    return Err(self.error(
                        at,
                        format_args!("#version {version} is none of 120, 100, 330 and 300 es"),
                    ));
                }
                ["#", "extension", name, ":", behaviour] => {
                    extensions.extend((behaviour != "disable" && name != "all").then_some(name));
                    self.erase(line);
                }
                _ => {}
            }
            at += length.max(1);
        }
        Ok(extensions)
    }

    /// ES has no uniform initialisers, and glslang drops them with only a warning.
    pub fn refuse_initialisers(&self) -> Result<()> {
        let initialised = |range: &Range<usize>| {
            self.tokens[range.clone()].iter().any(|token| token.text == "=" && !token.in_directive)
        };
        match self.statements("uniform").into_iter().find(initialised) {
            Some(range) => {
                let message =
                    format_args!("a uniform cannot have an initialiser; set it in the state");
                Err(self.error(range.start, message))
            }
            None => Ok(()),
        }
    }

    pub fn flip_samplers(&mut self) -> Result<()> {
        let declarations = self.statements("uniform");
        let words: Vec<usize> =
            (0..self.tokens.len()).filter(|&at| !self.tokens[at].is_blank()).collect();
        for window in words.windows(3) {
            let [function, bracket, name] = [0, 1, 2].map(|at| self.tokens[window[at]].text);
            let is_flipped = self.flavor.bottom_up_samplers.iter().any(|sampler| sampler == name);
            if !is_flipped || declarations.iter().any(|range| range.contains(&window[2])) {
                continue;
            } else if (function, bracket)
                != (if self.is_modern { "texture" } else { "texture2D" }, "(")
            {
                let message = format_args!(
                    "`{name}` has a bottom-up texture, so it can only be given straight to texture2D"
                );
                return Err(self.error(window[2], message));
            }
            self.tokens[window[0]].text = FLIPPED;
        }
        Ok(())
    }

    /// The names that a declaration brings in.
    pub fn declared(&self, range: Range<usize>) -> Vec<&'a str> {
        let words = self.words(range);
        words
            .windows(2)
            .filter(|pair| pair[0] != "]" && matches!(pair[1], ";" | "," | "["))
            .map(|pair| pair[0])
            .collect()
    }

    /// Some drivers would link it, and read garbage. Uses under an `#if` are left to the driver.
    pub fn refuse_unwritten_varyings(&self, written: &FxHashSet<&str>) -> Result<()> {
        let declarations = self.statements("varying");
        let mut lacking: Vec<&str> =
            declarations.iter().flat_map(|range| self.declared(range.clone())).collect();
        lacking.retain(|name| !written.contains(name));
        let mut depth = 0;
        for (at, token) in self.tokens.iter().enumerate().filter(|(_, token)| !token.is_blank()) {
            match (token.in_directive, token.text) {
                (true, "if" | "ifdef" | "ifndef") => depth += 1,
                (true, "endif") => depth -= 1,
                (true, "define") => lacking
                    .retain(|name| self.tokens.get(at + 2).is_none_or(|next| next.text != *name)),
                (false, name)
                    if depth == 0
                        && lacking.contains(&name)
                        && !declarations.iter().any(|range| range.contains(&at)) =>
                {
                    return Err(self.error(
                        at,
                        format_args!("it reads varying `{name}`, which vertex_source lacks"),
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Makes a plain variable of each varying that the fragment stage never names. GL does the
    /// same when it links; Vulkan's validation would warn.
    pub fn drop_unread_varyings(&mut self, read: &FxHashSet<&str>) {
        let in_macros: FxHashSet<&str> =
            self.tokens.iter().filter(|token| token.in_directive).map(|token| token.text).collect();
        for range in self.statements("varying") {
            if self
                .declared(range.clone())
                .iter()
                .any(|name| read.contains(name) || in_macros.contains(name))
            {
                continue;
            }
            let qualifies = |token: &&Token<'_>| {
                token.is_blank()
                    || matches!(
                        token.text,
                        "KAKAN_FLAT"
                            | "invariant"
                            | "centroid"
                            | "flat"
                            | "smooth"
                            | "noperspective"
                    )
            };
            let before = self.tokens[..range.start].iter().rev();
            let qualifiers = before.take_while(|token| !token.in_directive && qualifies(token));
            self.erase(range.start - qualifiers.count()..range.start + 1);
        }
    }

    /// ES 1.00 wants an invariant varying to be so in both stages; ES 3.00 and Vulkan only in the first.
    pub fn drop_invariant_inputs(&mut self) {
        if self.stage == Stage::Fragment
            && matches!(self.flavor.dialect, Dialect::Es300 | Dialect::Vulkan)
        {
            for range in self.statements("invariant") {
                let only_names = matches!(self.words(range.clone())[..], [_, _, ";" | ",", ..]);
                self.erase(if only_names { range } else { range.start..range.start + 1 });
            }
        }
    }

    /// A piece of the host's source, as it is written out.
    pub fn renamed(&self, text: &str) -> String {
        let mut out = String::new();
        Body { tokens: tokenize(text), ..*self }.write(&mut out);
        out
    }

    pub fn write(&self, out: &mut String) {
        // Old GLSL cannot continue a line, so line breaks within a directive come after it.
        let mut owed = 0;
        let words = [LATER_WORDS, if self.is_modern { "" } else { MODERN_WORDS }];
        let taken: FxHashSet<&str> = words.into_iter().flat_map(str::split_whitespace).collect();
        let is_taken = |name: &str| taken.contains(name);
        for token in &self.tokens {
            if !token.in_directive {
                out.extend(std::iter::repeat_n('\n', std::mem::take(&mut owed)));
            }
            match token.class {
                // Comments go, since old drivers refuse letters beyond ASCII even there.
                _ if token.class == Class::Comment || token.text == "\\\n" => {
                    out.push(' ');
                    owed += token.text.matches('\n').count();
                }
                Class::SharedType => out.extend(["KAKAN_SHARED ", token.text]),
                Class::Identifier if is_taken(token.text) => {
                    out.push_str(RENAMED);
                    out.push_str(token.text);
                }
                Class::Identifier => out.push_str(match (token.text, self.stage) {
                    ("main", Stage::Vertex) => "kakan_main",
                    ("main", _) if self.holds_colors => "kakan_main",
                    ("gl_FragColor", _) if self.holds_colors => "kakan_FragColor",
                    ("gl_FragData", _) if self.holds_colors => "kakan_FragData",
                    (name, _) if let Some(other) = self.flavor.replacement(name) => other,
                    (name, _) if !self.flavor.dialect.is_modern() => name,
                    ("varying", Stage::Vertex) => "out",
                    ("varying", Stage::Fragment) => "in",
                    (name, _) => SUCCESSORS.iter().find(|s| s.0 == name).map_or(name, |s| s.1),
                }),
                _ => out.push_str(token.text),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shader::{ClipDepth, Input, Recipe, Source, Variant, log::one_line, translate};

    const VARIANT: Variant = Variant {
        components: 0,
        colors: 1,
        draws_points: false,
        joints: 0,
        clip_depth: ClipDepth::ZeroToOne,
    };

    fn resolve(vertex: &str, fragment: &str) -> Result<Source> {
        let stages = [vertex, fragment].map(|text| Input::Text(text.into()));
        Recipe { stages, defines: Vec::new(), includes: Vec::new() }.resolve(&[], &mut Vec::new())
    }

    fn vertex(text: &str) -> Result<String> {
        let source = resolve(text, "varying float read; void main() {}")?;
        let out = translate(&source, Stage::Vertex, VARIANT, &Flavor::of(Dialect::Vulkan))?;
        Ok(out.split_once("#line 1\n").unwrap().1.to_owned())
    }

    #[test]
    fn lines_stay_where_the_host_wrote_them() {
        let text = "\u{FEFF}#version 100\r\n#extension GL_X : enable\r\nprecision\r\nhighp float;\r\n\
                    /* é\r\n */ attribute lowp vec2 sample;\r\nvoid main() {}";
        let lines: Vec<String> = vertex(text).unwrap().lines().map(one_line).collect();
        assert_eq!(
            lines[..7],
            ["", "", "", "", "", "in vec2 kakan_r_sample;", "void kakan_main() {}"]
        );
    }

    #[test]
    fn es2_gets_whole_directives_and_one_precision_for_shared_uniforms() {
        let vertex = "#define A 1 \\\n + /*\n*/ 2\nuniform vec2 both; uniform mat4 own; uniform bool flag; void main() {}";
        let source =
            resolve(vertex, "uniform vec2 both; uniform bool flag; void main() {}").unwrap();
        let out = translate(&source, Stage::Vertex, VARIANT, &Flavor::of(Dialect::Es100)).unwrap();
        let lines: Vec<String> =
            out.split_once("#line 1\n").unwrap().1.lines().map(one_line).collect();
        assert_eq!(lines[..3], ["#define A 1 + 2", "", ""]);
        assert!(
            lines[3].starts_with(
                "uniform KAKAN_SHARED vec2 both; uniform mat4 own; uniform bool flag;"
            )
        );
    }

    #[test]
    fn only_varyings_that_are_read_stay_outputs() {
        let out = vertex("varying float read; KAKAN_FLAT varying vec2 other[2]; void main() {}");
        assert!(one_line(&out.unwrap()).starts_with("out float read; vec2 other[2];"));
    }

    #[test]
    fn initialisers_and_other_versions_are_refused_at_their_line() {
        let error = vertex("void main() {}\nuniform float k = 1.0;").unwrap_err();
        assert!(error.message().starts_with("vertex_source, line 2: a uniform cannot"));
        let error = vertex("\n\n#version 460 core\nvoid main() {}").unwrap_err();
        assert!(error.message().contains("line 3: #version 460 core"));
    }
}
