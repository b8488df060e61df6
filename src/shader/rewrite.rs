//! Rewrites the portable dialect for a backend, token by token, keeping every line in its place.

use std::{collections::BTreeSet, fmt, ops::Range};

use rustc_hash::FxHashSet;

use super::{
    COMPONENTS, ClipDepth, Source, Variant,
    tokens::{Class, Token, identifiers, tokenize},
};
use crate::error::{Error, Result, error};

/// Goes before a name of the host's that later versions of GLSL took for themselves.
const RENAMED: &str = "kakan_r_";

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

/// Extensions whose features GLSL 1.30 has built in, and whose names it no longer knows.
const ABSORBED: &[&str] = &[
    "GL_OES_standard_derivatives",
    "GL_EXT_shader_texture_lod",
    "GL_ARB_shader_texture_lod",
    "GL_EXT_frag_depth",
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

pub fn translate(source: &Source, stage: Stage, variant: Variant) -> Result<String> {
    let mut body = Body { stage, tokens: tokenize(source.text(stage)) };
    let names = identifiers(source.text(stage));
    if !names.contains("main") {
        return Err(error!(Shader, "{stage} has no function `main`"));
    }
    let extensions = body.take_directives()?;
    body.refuse_initialisers()?;
    body.drop_precision();
    if stage == Stage::Vertex {
        body.drop_unread_varyings(&identifiers(source.text(Stage::Fragment)));
    }

    let mut out = String::from("#version 450\n");
    for name in extensions.iter().filter(|name| !ABSORBED.contains(name)) {
        out += &format!("#extension {name} : enable\n");
    }
    out += &format!("#define KAKAN_FLAT flat\n#define KAKAN_VALUES {}\n", source.value_count());
    for (_, _, name) in COMPONENTS.iter().filter(|each| variant.components & each.0 != 0) {
        out += &format!("#define {name} 1\n");
    }
    for name in names.iter().filter(|name| name.starts_with("kakan_")).collect::<BTreeSet<_>>() {
        out += &format!("#define KAKAN_USES_{name}\n");
    }
    let write = |text: &str, out: &mut String| Body { stage, tokens: tokenize(text) }.write(out);
    write(include_str!("prelude.glsl"), &mut out);
    if stage == Stage::Vertex {
        write(include_str!("prelude.vert"), &mut out);
    } else {
        let storage = if variant.writes_color { "layout(location = 0) out " } else { "" };
        let name = if names.contains("gl_FragData") { "Data[1]" } else { "Color" };
        out += &format!("{storage}vec4 kakan_Frag{name};\n");
    }
    out += "#line 1\n";
    body.write(&mut out);
    if stage == Stage::Vertex {
        out += "\nvoid main() { gl_PointSize = 1.0; kakan_main(); gl_Position.y = -gl_Position.y;";
        if variant.clip_depth == ClipDepth::MinusOneToOne {
            out += " gl_Position.z = (gl_Position.z + gl_Position.w) * 0.5;";
        }
        out += " }";
    }
    Ok(out + "\n")
}

struct Body<'a> {
    stage: Stage,
    tokens: Vec<Token<'a>>,
}

impl<'a> Body<'a> {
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
    fn take_directives(&mut self) -> Result<Vec<&'a str>> {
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
    fn refuse_initialisers(&self) -> Result<()> {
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

    fn drop_precision(&mut self) {
        for range in self.statements("precision") {
            self.erase(range);
        }
        for token in &mut self.tokens {
            if matches!(token.text, "lowp" | "mediump" | "highp") {
                token.class = Class::Comment;
            }
        }
    }

    /// Makes a plain variable of each varying that the fragment stage never names. GL does the
    /// same when it links; Vulkan's validation would warn.
    fn drop_unread_varyings(&mut self, read: &FxHashSet<&str>) {
        let in_macros: FxHashSet<&str> =
            self.tokens.iter().filter(|token| token.in_directive).map(|token| token.text).collect();
        for range in self.statements("varying") {
            let words = self.words(range.clone());
            let mut names =
                words.windows(2).filter(|w| matches!(w[1], ";" | "," | "[")).map(|w| w[0]);
            if names.any(|name| name != "]" && (read.contains(name) || in_macros.contains(name))) {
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

    fn write(&self, out: &mut String) {
        for token in &self.tokens {
            match token.class {
                // Comments go, since old drivers refuse letters beyond ASCII even there.
                Class::Comment if token.text.contains('\n') => {
                    let line_break = if token.in_directive { " \\\n" } else { "\n" };
                    out.push_str(&line_break.repeat(token.text.matches('\n').count()));
                }
                Class::Comment => out.push(' '),
                Class::Identifier if LATER_WORDS.contains(&token.text) => {
                    out.push_str(RENAMED);
                    out.push_str(token.text);
                }
                Class::Identifier => out.push_str(match (token.text, self.stage) {
                    ("main", Stage::Vertex) => "kakan_main",
                    ("varying", Stage::Vertex) => "out",
                    ("varying", Stage::Fragment) => "in",
                    (name, _) => SUCCESSORS.iter().find(|s| s.0 == name).map_or(name, |s| s.1),
                }),
                Class::Space | Class::Other => out.push_str(token.text),
            }
        }
    }
}

/// Turns a compiler's log into one message, with lines as "`stage`, line N: …".
pub fn compile_error(stage: Stage, log: &str) -> Error {
    let located = |line: &str| {
        let (_, rest) = line.split_once("0:")?;
        let digits = rest.find(|c: char| !c.is_ascii_digit()).filter(|&digits| digits > 0)?;
        let text = rest[digits..].split_once(": ")?.1.trim();
        let noise = text.contains("compilation terminated") || line.starts_with("WARNING");
        (!noise).then(|| format!("{stage}, line {}: {text}", &rest[..digits]))
    };
    let lines: Vec<String> = log.lines().filter_map(located).take(5).collect();
    let message =
        if lines.is_empty() { format!("{stage}: {}", one_line(log)) } else { lines.join("; ") };
    error!(Shader, "{}", original(&message))
}

pub fn link_error(log: &str) -> Error {
    error!(Shader, "the stages do not link: {}", original(&one_line(log)))
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    const VARIANT: Variant =
        Variant { components: 0, writes_color: true, clip_depth: ClipDepth::ZeroToOne };

    fn vertex(text: &str) -> Result<String> {
        let source = Source::new(text, "varying float read; void main() {}")?;
        let out = translate(&source, Stage::Vertex, VARIANT)?;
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
