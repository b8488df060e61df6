//! A shader as the host wrote it, with its defines and includes put in.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{
    COMPONENTS, LIGHTING_MARK, Numbering, Stage, Variant,
    tokens::{self, Class},
};
use crate::{
    abi,
    error::{Code, Error, Result, ensure},
    text_file,
};

pub const MAX_SOURCE_BYTES: usize = 1 << 20;
const NOT_FOUND: &str = "cannot find the include ";
const MAX_DEPTH: usize = 32;
/// How the names of kakan's own includes start.
const BUILT_IN_FOLDER: &str = "kakan/";

/// From line `from` of a stage's expanded text on, the lines are those of `file`, from `line` on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct LineMapping {
    from: usize,
    file: String,
    line: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    vertex: Cow<'static, str>,
    fragment: Cow<'static, str>,
    places: [Vec<LineMapping>; 2],
    /// A compute shader has its one stage in `vertex`, and is rewritten much as that is. Its `fragment` is empty.
    #[serde(default)]
    pub is_compute: bool,
    /// The GLSL of the lighting model, for the stages that ask for it.
    #[serde(skip)]
    pub lighting: &'static str,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Text(String),
    File(PathBuf),
}

/// All that the host gave to create a shader.
#[derive(Clone, Serialize, Deserialize)]
pub struct SourceDesc {
    pub stages: [Input; 2],
    /// As in [`Source`].
    #[serde(default)]
    pub is_compute: bool,
    /// Each define, like each include, is a name and a text.
    pub defines: Vec<(String, String)>,
    pub includes: Vec<(String, String)>,
}

/// Expands the defines and includes of one stage.
struct Expansion<'a> {
    recipe: &'a SourceDesc,
    built_in: &'a [(&'a str, &'a str)],
    text: String,
    lines: usize,
    places: Vec<LineMapping>,
    /// The includes that are being expanded now, from the outermost.
    include_stack: Vec<String>,
    /// The includes with `#pragma once`. A guard's macro is named by the index here, to reveal no path.
    guarded: Vec<String>,
    files: &'a mut Vec<PathBuf>,
}

/// The line number of each directive, and its text without comments.
fn directives(text: &str) -> Vec<(usize, String)> {
    let mut found = Vec::new();
    for line in tokens::tokenize(text).chunk_by(|a, b| a.in_directive == b.in_directive) {
        if line[0].in_directive {
            let words = line.iter().filter(|token| token.class != Class::Comment);
            found.push((line[0].line, words.map(|token| token.text).collect()));
        }
    }
    found
}

impl Expansion<'_> {
    fn add_line(&mut self, line: &str) -> Result<()> {
        ensure!(
            self.text.len() + line.len() <= MAX_SOURCE_BYTES,
            Limit,
            "it has more bytes than the limit of 1 MiB"
        );
        self.text.extend([line, "\n"]);
        self.lines += 1;
        Ok(())
    }

    fn map_next_line(&mut self, file: &str, line: usize) {
        self.places.push(LineMapping { from: self.lines + 1, file: file.into(), line });
    }

    fn read(&mut self, path: &Path) -> Result<String> {
        if !self.files.iter().any(|known| known == path) {
            self.files.push(path.into());
        }
        text_file::read(path, MAX_SOURCE_BYTES)
    }

    fn add(&mut self, name: &str, folder: Option<&Path>, text: &str) -> Result<()> {
        let text =
            text.strip_prefix('\u{FEFF}').unwrap_or(text).replace("\r\n", "\n").replace('\r', "\n");
        let mut directives = directives(&text).into_iter().peekable();
        let mut is_guarded = false;
        self.map_next_line(name, 1);
        for (number, line) in (1..).zip(text.lines()) {
            let (_, words) = directives.next_if(|(at, _)| *at == number).unwrap_or_default();
            let words = words.strip_prefix('#').unwrap_or_default().trim();
            // A comment that starts or ends on the line must stay as it is.
            let outside = |cut: &str| {
                line.find(cut).filter(|_| line.matches("/*").count() != line.matches("*/").count())
            };
            let before = outside("*/").map_or("", |at| &line[..at + 2]);
            let after = outside("/*").map_or("", |at| &line[at..]);
            if let Some(wanted) = words.strip_prefix("include") {
                self.add_line(before)?;
                self.include(wanted.trim().trim_matches(['"', '<', '>']), folder, (name, number))?;
                self.map_next_line(name, number);
                self.add_line(after)?;
            } else if words.split_whitespace().eq(["pragma", "once"]) {
                // The pragma becomes a guard, since only the compiler knows which includes are in effect.
                self.add_line(before)?;
                if let Some(file) = self.include_stack.last().filter(|_| !is_guarded) {
                    let known = self.guarded.iter().position(|known| known == file);
                    let guard = format!("KAKAN_ONCE_{}", known.unwrap_or(self.guarded.len()));
                    if known.is_none() {
                        self.guarded.push(file.clone());
                    }
                    self.add_line(&format!("#ifndef {guard}"))?;
                    self.add_line(&format!("#define {guard}"))?;
                    is_guarded = true;
                }
                self.map_next_line(name, number);
                self.add_line(after)?;
            } else {
                self.add_line(line)?;
            }
        }
        if is_guarded { self.add_line("#endif") } else { Ok(()) }
    }

    /// A missing include becomes an `#error` at `place`, so that it counts only where it is compiled.
    fn include(&mut self, name: &str, folder: Option<&Path>, place: (&str, usize)) -> Result<()> {
        let given = self.recipe.includes.iter().map(|(name, text)| (name.as_str(), text.as_str()));
        let mut texts = given.chain(self.built_in.iter().copied());
        let known = texts.find(|(each, _)| *each == name).map(|(_, text)| text);
        let path =
            folder.filter(|_| known.is_none()).map(|folder| folder.join(name.replace('\\', "/")));
        let path = path.map(|path| path.canonicalize().unwrap_or(path));
        let identity = path.as_ref().map_or(name.into(), |path| path.display().to_string());
        // A file that includes itself adds nothing, as its include guard would see to.
        if self.include_stack.contains(&identity) {
            return Ok(());
        }
        ensure!(
            self.include_stack.len() < MAX_DEPTH,
            Limit,
            "its includes are nested deeper than the limit of {MAX_DEPTH}"
        );
        let text = match path.as_ref().map(|path| self.read(path)) {
            Some(Err(error)) if error.code() == Code::File => None,
            Some(read) => Some(read?),
            None => known.map(Into::into),
        };
        let Some(text) = text else {
            self.map_next_line(place.0, place.1);
            let plain: String = name
                .replace('\\', "/")
                .chars()
                .map(|c| if c.is_ascii_alphanumeric() || ".-/".contains(c) { c } else { '_' })
                .collect();
            return self.add_line(&format!("#error {NOT_FOUND}{}", plain.replace("//", "/")));
        };
        self.include_stack.push(identity);
        self.add(name, path.as_deref().and_then(Path::parent).or(folder), &text)?;
        self.include_stack.pop();
        Ok(())
    }

    fn add_stage(&mut self, stage: Stage) -> Result<()> {
        for (name, value) in &self.recipe.defines {
            let line = format!("#define {name} {}", value.replace(['\n', '\r'], " "));
            self.add(&format!("the define {name}"), None, &line)?;
        }
        match &self.recipe.stages[stage as usize] {
            Input::Text(text) => self.add(&self.recipe.name_of(stage), None, text),
            Input::File(path) => {
                let text = self.read(path)?;
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                self.add(&name, path.parent(), &text)
            }
        }
    }
}

impl SourceDesc {
    fn name_of(&self, stage: Stage) -> String {
        if self.is_compute { "compute_source".into() } else { stage.to_string() }
    }

    /// Expands both stages. `files` gets each path that was looked for, even if this fails.
    pub fn resolve(&self, built_in: &[(&str, &str)], files: &mut Vec<PathBuf>) -> Result<Source> {
        for (name, _) in &self.defines {
            let is_name =
                matches!(tokens::tokenize(name)[..], [token] if token.class == Class::Identifier);
            ensure!(is_name, InvalidValue, "the define {name:?} is not a name");
        }
        let mut expand = |stage: Stage| -> Result<(Cow<'static, str>, Vec<LineMapping>)> {
            let mut expansion = Expansion {
                recipe: self,
                built_in,
                text: String::new(),
                lines: 0,
                places: Vec::new(),
                include_stack: Vec::new(),
                guarded: Vec::new(),
                files,
            };
            expansion.add_stage(stage).map_err(|error| error.about(self.name_of(stage)))?;
            Ok((expansion.text.into(), expansion.places))
        };
        let (vertex, vertex_places) = expand(Stage::Vertex)?;
        let (fragment, fragment_places) =
            if self.is_compute { Default::default() } else { expand(Stage::Fragment)? };
        Ok(Source {
            vertex,
            fragment,
            places: [vertex_places, fragment_places],
            is_compute: self.is_compute,
            lighting: "",
        })
    }
}

impl Source {
    pub const fn built_in(vertex: &'static str, fragment: &'static str) -> Self {
        Self {
            vertex: Cow::Borrowed(vertex),
            fragment: Cow::Borrowed(fragment),
            places: [Vec::new(), Vec::new()],
            is_compute: false,
            lighting: "",
        }
    }

    pub const fn built_in_compute(text: &'static str) -> Self {
        let mut source = Self::built_in(text, "");
        source.is_compute = true;
        source
    }

    /// A shader that kakan has made out of another. No message of its compiler reaches the host.
    pub(super) fn with_stages(&self, [vertex, fragment]: [String; 2]) -> Self {
        Self {
            vertex: vertex.into(),
            fragment: fragment.into(),
            places: Default::default(),
            is_compute: self.is_compute,
            lighting: self.lighting,
        }
    }

    pub fn with_lighting(&self, lighting: &'static str) -> Self {
        Self { lighting, ..self.clone() }
    }

    pub fn has_lighting(&self) -> bool {
        [&self.vertex, &self.fragment]
            .iter()
            .any(|text| tokens::identifiers(text).contains(LIGHTING_MARK))
    }

    pub fn check(&self) -> Result<()> {
        ensure!(
            self.vertex.len().max(self.fragment.len()) <= MAX_SOURCE_BYTES + 1,
            Limit,
            "a stage is over the limit of 1 MiB"
        );
        Ok(())
    }

    /// Refuses a compute shader for a device whose `abi::FEATURE_` flags lack that.
    pub fn check_for(&self, features: u32) -> Result<()> {
        ensure!(
            !self.is_compute || features & abi::FEATURE_COMPUTE != 0,
            Unsupported,
            "a compute shader needs KAKAN_FEATURE_COMPUTE, which this device lacks"
        );
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.vertex.len() + self.fragment.len()
    }

    pub fn text(&self, stage: Stage) -> &str {
        match stage {
            Stage::Vertex => &self.vertex,
            Stage::Fragment => &self.fragment,
        }
    }

    /// Turns each "`stage`, line N" of a compiler's error into the host's own file and line.
    pub fn locate(&self, error: Error) -> Error {
        let mut message = error.message().to_owned();
        for (stage, places) in [Stage::Vertex, Stage::Fragment].into_iter().zip(&self.places) {
            let prefix = format!("{stage}, line ");
            let mut parts = message.split(&prefix);
            let mut located = parts.next().unwrap_or_default().to_owned();
            for part in parts {
                let end = part.find(|c: char| !c.is_ascii_digit()).unwrap_or(part.len());
                let (digits, rest) = part.split_at(end);
                let number: usize = digits.parse().unwrap_or(0);
                located += &match places.iter().rfind(|place| place.from <= number) {
                    Some(LineMapping { from, file, line }) => {
                        format!("{file}, line {}{rest}", line.saturating_add(number - from))
                    }
                    None => format!("{prefix}{part}"),
                };
            }
            message = located;
        }
        // A compiler may have spelt the name out token by token.
        let tidy = |line: &str| match line.split_once(NOT_FOUND) {
            Some((start, name)) => format!("{start}{NOT_FOUND}{}", name.replace(' ', "")),
            None => line.into(),
        };
        Error::new(error.code(), message.lines().map(tidy).collect::<Vec<_>>().join("\n"))
    }

    /// Removes the folders from the name of each include, also of those that were not found.
    pub fn strip_folders(&mut self) {
        let file_name = |path: &str| path.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
        for place in self.places.iter_mut().flatten() {
            if place.file.strip_prefix(BUILT_IN_FOLDER).is_none_or(|name| name != file_name(name)) {
                place.file = file_name(&place.file);
            }
        }
        let error = format!("#error {NOT_FOUND}");
        let strip = |line: &str| match line.strip_prefix(&error) {
            Some(path) => format!("{error}{}", file_name(path)),
            None => line.into(),
        };
        for text in [&mut self.vertex, &mut self.fragment] {
            if text.contains(&error) {
                *text = text.split_inclusive('\n').map(strip).collect();
            }
        }
    }

    /// The words that the source has outside every `#if`, so that no variant does without them.
    pub fn needed_words(&self) -> FxHashSet<&str> {
        let mut depth = 0;
        let mut tokens = tokens::tokenize(&self.vertex);
        tokens.extend(tokens::tokenize(&self.fragment));
        tokens.retain(|token| {
            depth += token.if_depth_change();
            depth == 0 && !token.in_directive
        });
        tokens.iter().map(|token| token.text).collect()
    }

    /// The components whose macros the source tests. Only these make variants differ.
    pub fn components(&self) -> u32 {
        let names = [&self.vertex, &self.fragment].map(|text| tokens::identifiers(text));
        let tested = COMPONENTS.iter().filter(|each| names.iter().any(|set| set.contains(each.2)));
        tested.fold(0, |mask, each| mask | each.0)
    }

    pub fn reads_vertex_index(&self) -> bool {
        let names = tokens::identifiers(&self.vertex);
        names.contains("gl_VertexID") || names.contains("gl_VertexIndex")
    }

    /// Whether a stage has a `#version` of desktop GLSL from 1.30 on, which converts integers to floats unasked.
    pub fn is_for_desktop(&self) -> bool {
        let mut all = directives(&self.vertex).into_iter().chain(directives(&self.fragment));
        all.any(|(_, line)| {
            let words: Vec<&str> = line.trim_start_matches('#').split_whitespace().collect();
            matches!(words[..], ["version", number] | ["version", number, "core" | "compatibility"] if number >= "130")
        })
    }

    pub fn reads_instance_index(&self) -> bool {
        // Most sources need not be cut into tokens for this.
        self.vertex.contains("gl_InstanceI") && {
            let names = tokens::identifiers(&self.vertex);
            names.contains("gl_InstanceID") || names.contains("gl_InstanceIndex")
        }
    }

    /// Whether each instance of this variant has its index, in one more vec4 after the values.
    pub fn carries_index(&self, variant: Variant) -> bool {
        variant.numbering == Numbering::Carried && self.reads_instance_index()
    }

    /// How many vec4 values of a job the shader reads. Every instance has at least one.
    pub fn value_count(&self) -> u32 {
        let names = tokens::identifiers(&self.vertex);
        let read = |index: &u32| names.contains(format!("kakan_value{index}").as_str());
        (1..abi::MAX_JOB_VALUES).rev().find(read).map_or(1, |index| index + 1)
    }
}
