//! Rewrites the portable dialect for a backend, token by token, keeping every line in its place.

use std::{fmt, ops::Range};

use rustc_hash::FxHashSet;

use super::{
    Dialect, Flavor,
    tokens::{Class, Token, tokenize},
};
use crate::error::{Error, Result, error};

/// Goes before a name of the host's that later versions of GLSL took for themselves.
const RENAMED: &str = "kakan_r_";

/// Stands for `texture2D` where the texture's bottom row comes first.
pub const FLIPPED: &str = "kakan_texture2D_flipped";

const LATER_WORDS: &[&str] = &[
    "active",
    "atomic_uint",
    "buffer",
    "case",
    "coherent",
    "common",
    "filter",
    "flat",
    "layout",
    "noperspective",
    "partition",
    "patch",
    "precise",
    "readonly",
    "resource",
    "restrict",
    "sample",
    "sampler",
    "samplerShadow",
    "shared",
    "smooth",
    "subpassInput",
    "subroutine",
    "superp",
    "uint",
    "uvec2",
    "uvec3",
    "uvec4",
    "writeonly",
    "acosh",
    "asinh",
    "atanh",
    "barrier",
    "bitCount",
    "cosh",
    "determinant",
    "fma",
    "frexp",
    "inverse",
    "isinf",
    "isnan",
    "ldexp",
    "modf",
    "round",
    "roundEven",
    "sinh",
    "tanh",
    "texelFetch",
    "texture",
    "textureGather",
    "textureGrad",
    "textureLod",
    "textureOffset",
    "textureProj",
    "textureProjLod",
    "textureSize",
    "trunc",
];

/// Old names, and what they became in GLSL 1.30.
const SUCCESSORS: &[(&str, &str)] = &[
    ("attribute", "in"),
    ("texture2D", "texture"),
    ("texture2DProj", "textureProj"),
    ("texture2DLod", "textureLod"),
    ("texture2DLodEXT", "textureLod"),
    ("texture2DProjLod", "textureProjLod"),
    ("texture2DGradEXT", "textureGrad"),
    ("textureCube", "texture"),
    ("textureCubeLod", "textureLod"),
    ("gl_FragColor", "kakan_FragColor"),
    ("gl_FragData", "kakan_FragData"),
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
    stage: Stage,
    flavor: &'a Flavor,
    tokens: Vec<Token<'a>>,
}

impl<'a> Body<'a> {
    pub fn new(text: &'a str, stage: Stage, flavor: &'a Flavor) -> Self {
        Self { stage, flavor, tokens: tokenize(text) }
    }

    fn error(&self, at: usize, message: fmt::Arguments<'_>) -> Error {
        error!(Shader, "{}, line {}: {message}", self.stage, self.tokens[at].line)
    }

    fn erase(&mut self, range: Range<usize>) {
        self.tokens[range].iter_mut().for_each(|token| token.class = Class::Comment);
    }

    fn words(&self, range: Range<usize>) -> Vec<&'a str> {
        self.tokens[range].iter().filter(|t| !t.is_blank()).map(|t| t.text).collect()
    }

    /// Each stretch from `keyword` up to and with its `;`, outside directives.
    fn statements(&self, keyword: &str) -> Vec<Range<usize>> {
        let (mut found, mut start) = (Vec::new(), None);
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
        let (mut extensions, mut at) = (Vec::new(), 0);
        while at < self.tokens.len() {
            let length = self.tokens[at..].iter().take_while(|token| token.in_directive).count();
            let line = at..at + length;
            match self.words(line.clone())[..] {
                ["#", "version", "100" | "110" | "120"] => self.erase(line),
                ["#", "version", ref version @ ..] => {
                    let version = version.join(" ");
                    let message =
                        format_args!("#version {version} is not the portable dialect, 120 or 100");
                    return Err(self.error(at, message));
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

    /// ES gets the highest default that it has, and keeps the qualifiers of single variables.
    pub fn drop_precision(&mut self) {
        for range in self.statements("precision") {
            self.erase(range);
        }
        for token in &mut self.tokens {
            if matches!(token.text, "lowp" | "mediump" | "highp") && !self.flavor.dialect.is_es() {
                token.class = Class::Comment;
            }
        }
    }

    /// ES 2.0 links a uniform of both stages only if it has one precision in both, and a fragment
    /// stage may lack the vertex stage's default.
    pub fn agree_on_precision(&mut self, others: &FxHashSet<&str>) {
        for range in self.statements("uniform") {
            let kind = self.words(range.clone()).get(1).copied().unwrap_or_default();
            let is_number = matches!(
                kind.trim_end_matches(['2', '3', '4']),
                "float" | "int" | "vec" | "ivec" | "mat"
            );
            let is_shared = self.declared(range.clone()).iter().any(|name| others.contains(name));
            if self.flavor.dialect == Dialect::Es100 && is_number && is_shared {
                self.tokens[range.start].text = "uniform KAKAN_SHARED";
            }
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
            } else if (function, bracket) != ("texture2D", "(") {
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
    fn declared(&self, range: Range<usize>) -> Vec<&'a str> {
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
                token.is_blank() || matches!(token.text, "KAKAN_FLAT" | "invariant" | "centroid")
            };
            let before = self.tokens[..range.start].iter().rev();
            let qualifiers = before.take_while(|token| !token.in_directive && qualifies(token));
            self.erase(range.start - qualifiers.count()..range.start + 1);
        }
    }

    pub fn write(&self, out: &mut String) {
        // Old GLSL cannot continue a line, so line breaks within a directive come after it.
        let mut owed = 0;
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
                Class::Identifier if LATER_WORDS.contains(&token.text) => {
                    out.push_str(RENAMED);
                    out.push_str(token.text);
                }
                Class::Identifier => out.push_str(match (token.text, self.stage) {
                    ("main", Stage::Vertex) => "kakan_main",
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
    use crate::shader::{ClipDepth, Source, Variant, log::one_line, translate};

    const VARIANT: Variant = Variant {
        components: 0,
        writes_color: true,
        draws_points: false,
        clip_depth: ClipDepth::ZeroToOne,
    };

    fn vertex(text: &str) -> Result<String> {
        let source = Source::new(text, "varying float read; void main() {}")?;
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
            Source::new(vertex, "uniform vec2 both; uniform bool flag; void main() {}").unwrap();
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
