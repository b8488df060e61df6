//! Rewrites the portable dialect for a backend, token by token, keeping every line in its place.

use std::{fmt, ops::Range};

use rustc_hash::FxHashSet;

use super::{
    Dialect, Flavor,
    tokens::{Class, Token, tokenize},
    uniform_blocks::BLOCK_PREFIX,
    varying_blocks::DOT,
};
use crate::error::{Code, Error, Result, error};

/// Goes before a name of the host's that later versions of GLSL took for themselves.
const RENAME_PREFIX: &str = "kakan_r_";

/// The function that replaces `texture2D` where the texture's bottom row comes first.
pub const FLIPPED_TEXTURE_2D: &str = "kakan_texture2D_flipped";

/// Names that GLSL 3.30 and ES 3.00 reserve, and the portable dialect does not.
const MODERN_RESERVED: &str = "acosh active asinh atanh case common cosh determinant filter flat \
    inverse isinf isnan layout modf noperspective partition round roundEven sinh smooth superp \
    tanh texelFetch texture textureGrad textureLod textureOffset textureProj textureProjLod \
    textureSize trunc uint uvec2 uvec3 uvec4";
/// Names that only still later versions reserve.
const LATER_RESERVED: &str = "atomic_uint barrier bitCount buffer coherent fma frexp ldexp patch \
    precise readonly resource restrict sample sampler samplerShadow shared subpassInput subroutine \
    textureGather writeonly";

/// Those of them that a shader of GLSL 4.30 may still have taken.
const VULKAN_RESERVED: &str = "sampler samplerShadow subpassInput";
pub const VARYING_QUALIFIERS: [&str; 6] =
    ["KAKAN_FLAT", "invariant", "centroid", "flat", "smooth", "noperspective"];

/// Old names, and what they became in GLSL 1.30.
const MODERN_NAMES: &[(&str, &str)] = &[
    ("attribute", "in"),
    ("texture2D", "texture"),
    ("texture2DProj", "textureProj"),
    ("texture2DLod", "textureLod"),
    ("texture2DLodEXT", "textureLod"),
    ("texture2DProjLod", "textureProjLod"),
    ("texture2DGradEXT", "textureGrad"),
    ("texture2DArray", "texture"),
    ("texture2DArrayLod", "textureLod"),
    ("texture3D", "texture"),
    ("texture3DProj", "textureProj"),
    ("texture3DLod", "textureLod"),
    ("texture3DProjLod", "textureProjLod"),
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

/// Undoes kakan's renaming in a name or a compiler's message, so that it matches the host's source.
pub fn restore_names(text: &str) -> String {
    [
        (RENAME_PREFIX, ""),
        (BLOCK_PREFIX, ""),
        (DOT, "."),
        ("kakan_main", "main"),
        ("kakan_Frag", "gl_Frag"),
    ]
    .iter()
    .fold(text.into(), |text, (ours, hosts)| text.replace(ours, hosts))
}

/// The tokens of one stage, while they are rewritten. An erased token becomes a comment.
pub struct Rewriter<'a> {
    pub stage: Stage,
    pub flavor: &'a Flavor,
    pub tokens: Vec<Token<'a>>,
    /// Whether the source's `#version` is 1.30, ES 3.00 or later.
    pub is_modern: bool,
    /// Whether the fragment stage's colours go to plain variables, which its real `main` copies.
    pub wraps_outputs: bool,
    /// Whether the shader is a compute shader or has buffers, and so means the words of GLSL 4.30.
    pub has_storage: bool,
}

impl<'a> Rewriter<'a> {
    pub fn new(text: &'a str, stage: Stage, flavor: &'a Flavor) -> Self {
        Self {
            stage,
            flavor,
            tokens: tokenize(text),
            is_modern: false,
            wraps_outputs: false,
            has_storage: false,
        }
    }

    pub fn error(&self, at: usize, message: impl fmt::Display) -> Error {
        let message = restore_names(&message.to_string());
        error!(Shader, "{}, line {}: {message}", self.stage, self.tokens[at].line)
    }

    pub fn erase(&mut self, range: Range<usize>) {
        self.tokens[range].iter_mut().for_each(|token| token.class = Class::Comment);
    }

    pub fn words(&self, range: Range<usize>) -> Vec<&'a str> {
        self.tokens[range].iter().filter(|t| !t.is_blank()).map(|t| t.text).collect()
    }

    /// The indices of the tokens that are neither blank nor in a directive.
    pub fn code(&self, range: Range<usize>) -> Vec<usize> {
        range.filter(|&at| !self.tokens[at].is_blank() && !self.tokens[at].in_directive).collect()
    }

    /// Each range of tokens from `keyword` through its `;`, outside directives.
    pub fn statements(&self, keyword: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        let mut start = None;
        for (at, token) in self.tokens.iter().enumerate() {
            if token.in_directive || token.is_blank() {
                continue;
            }
            if token.text == keyword {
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
                | ["#", "version", "400" | "410" | "420" | "430" | "440" | "450" | "460", ..]
                | ["#", "version", "300" | "310" | "320", "es"] => {
                    if !self.flavor.dialect.is_modern() {
                        let message = "this #version needs KAKAN_FEATURE_MODERN_GLSL, \
                                       which this device lacks";
                        let located = self.error(at, message);
                        return Err(Error::new(Code::Unsupported, located.message()));
                    }
                    self.is_modern = true;
                    self.erase(line);
                }
                ["#", "version", ref version @ ..] => {
                    let version = version.join(" ");
                    let message = format!("#version {version} is no version of GLSL or of GLSL ES");
                    return Err(self.error(at, message));
                }
                ["#", "extension", name, ":", behaviour] => {
                    if behaviour != "disable" && name != "all" {
                        extensions.push(name);
                    }
                    self.erase(line);
                }
                _ => {}
            }
            at += length.max(1);
        }
        Ok(extensions)
    }

    /// Redirects each read of a bottom-up texture to [`FLIPPED_TEXTURE_2D`].
    pub fn flip_samplers(&mut self) -> Result<()> {
        let sample = if self.is_modern { "texture" } else { "texture2D" };
        let declarations = self.statements("uniform");
        let words: Vec<usize> =
            (0..self.tokens.len()).filter(|&at| !self.tokens[at].is_blank()).collect();
        for window in words.windows(3) {
            let [function, bracket, name] = [0, 1, 2].map(|at| self.tokens[window[at]].text);
            let is_flipped = self.flavor.bottom_up_samplers.iter().any(|sampler| sampler == name);
            if !is_flipped || declarations.iter().any(|range| range.contains(&window[2])) {
                continue;
            }
            if function != sample || bracket != "(" {
                let message = format!(
                    "`{name}` has a bottom-up texture, so it can only be given straight to \
                     texture2D"
                );
                return Err(self.error(window[2], message));
            }
            self.tokens[window[0]].text = FLIPPED_TEXTURE_2D;
        }
        Ok(())
    }

    /// The names that a declaration declares.
    pub fn declared(&self, range: Range<usize>) -> Vec<&'a str> {
        let words = self.words(range);
        words
            .windows(2)
            .filter(|pair| pair[0] != "]" && matches!(pair[1], ";" | "," | "[" | "="))
            .map(|pair| pair[0])
            .collect()
    }

    /// Refuses a fragment stage that reads a varying which the vertex stage lacks: some drivers would
    /// link it, and read garbage. Uses under an `#if` are left to the driver.
    pub fn refuse_unwritten_varyings(&self, written: &FxHashSet<&str>) -> Result<()> {
        let declarations = self.statements("varying");
        let mut unwritten: Vec<&str> =
            declarations.iter().flat_map(|range| self.declared(range.clone())).collect();
        unwritten.retain(|name| !written.contains(name));
        let mut depth = 0;
        for (at, token) in self.tokens.iter().enumerate().filter(|(_, token)| !token.is_blank()) {
            depth += token.if_depth_change();
            let name = token.text;
            if token.in_directive {
                if name == "define"
                    && let Some(defined) = self.tokens.get(at + 2)
                {
                    unwritten.retain(|varying| *varying != defined.text);
                }
            } else if depth == 0
                && unwritten.contains(&name)
                && !declarations.iter().any(|range| range.contains(&at))
            {
                let message = format!("it reads varying `{name}`, which vertex_source lacks");
                return Err(self.error(at, message));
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
            let names = self.declared(range.clone());
            if names.iter().any(|name| read.contains(name) || in_macros.contains(name)) {
                continue;
            }
            let qualifies =
                |token: &Token<'_>| token.is_blank() || VARYING_QUALIFIERS.contains(&token.text);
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

    /// Applies the renaming of [`Rewriter::write`] to a piece of the host's source.
    pub fn renamed(&self, text: &str) -> String {
        let mut out = String::new();
        Rewriter { tokens: tokenize(text), ..*self }.write(&mut out);
        out
    }

    pub fn write(&self, out: &mut String) {
        // Old GLSL cannot continue a line, so line breaks within a directive come after it.
        let mut pending_newlines = 0;
        let words = [
            if self.has_storage { VULKAN_RESERVED } else { LATER_RESERVED },
            if self.is_modern { "" } else { MODERN_RESERVED },
        ];
        let reserved: FxHashSet<&str> = words.into_iter().flat_map(str::split_whitespace).collect();
        for token in &self.tokens {
            if !token.in_directive {
                out.extend(std::iter::repeat_n('\n', std::mem::take(&mut pending_newlines)));
            }
            match token.class {
                // Comments are dropped, since old drivers refuse letters beyond ASCII even there.
                _ if token.class == Class::Comment || token.text == "\\\n" => {
                    out.push(' ');
                    pending_newlines += token.text.matches('\n').count();
                }
                Class::SharedType => out.extend(["KAKAN_SHARED ", token.text]),
                Class::Identifier if reserved.contains(token.text) => {
                    out.extend([RENAME_PREFIX, token.text])
                }
                Class::Identifier => out.push_str(match (token.text, self.stage) {
                    ("main", Stage::Vertex) => "kakan_main",
                    ("gl_InstanceID" | "gl_InstanceIndex", Stage::Vertex) => "KAKAN_INSTANCE_ID",
                    ("main", _) if self.wraps_outputs => "kakan_main",
                    ("gl_FragColor", _) if self.wraps_outputs => "kakan_FragColor",
                    ("gl_FragData", _) if self.wraps_outputs => "kakan_FragData",
                    (name, _) if let Some(other) = self.flavor.replacement(name) => other,
                    (name, _) if !self.flavor.dialect.is_modern() => name,
                    ("varying", Stage::Vertex) => "out",
                    ("varying", Stage::Fragment) => "in",
                    (name, _) => MODERN_NAMES.iter().find(|s| s.0 == name).map_or(name, |s| s.1),
                }),
                _ => out.push_str(token.text),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shader::{ClipDepth, Input, Source, SourceDesc, Variant, log::one_line, translate};

    const VARIANT: Variant = Variant { clip_depth: ClipDepth::ZeroToOne, ..Variant::PLAIN };

    fn resolve(vertex: &str, fragment: &str) -> Result<Source> {
        let stages = [vertex, fragment].map(|text| Input::Text(text.into()));
        SourceDesc { stages, is_compute: false, defines: Vec::new(), includes: Vec::new() }
            .resolve(&[], &mut Vec::new())
    }

    fn vertex(text: &str) -> Result<String> {
        let source = resolve(text, "varying float read; void main() {}")?;
        let out = translate(&source, Stage::Vertex, VARIANT, &Flavor::of(Dialect::Vulkan))?;
        Ok(out.split_once("#line 1\n").unwrap().1.to_owned())
    }

    #[test]
    fn lines_stay_where_the_host_wrote_them() {
        let text = "\u{FEFF}#version 100\r\n#extension GL_X : enable\r\nprecision\r\n\
                    highp float;\r\n/* é\r\n */ attribute lowp vec2 sample;\r\nvoid main() {}";
        let lines: Vec<String> = vertex(text).unwrap().lines().map(one_line).collect();
        assert_eq!(
            lines[..7],
            ["", "", "", "", "", "in vec2 kakan_r_sample;", "void kakan_main() {}"]
        );
    }

    #[test]
    fn es2_gets_whole_directives_and_one_precision_for_shared_uniforms() {
        let vertex = "#define A 1 \\\n + /*\n*/ 2\nuniform vec2 both; uniform mat4 own; \
                      uniform bool flag; void main() {}";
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
    fn computed_initialisers_and_other_versions_are_refused_at_their_line() {
        let error = vertex("void main() {}\nuniform float k = sin(1.0);").unwrap_err();
        assert!(error.message().starts_with("vertex_source, line 2: a uniform with an"));
        let error = vertex("\n\n#version 470 core\nvoid main() {}").unwrap_err();
        assert!(error.message().contains("line 3: #version 470 core"));
    }
}
