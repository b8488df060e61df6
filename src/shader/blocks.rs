//! Finds the interface blocks of a stage: `uniform Name { … } instance;`, and those of `in` and `out`.

use std::{borrow::Cow, fmt, ops::Range};

use rustc_hash::FxHashSet;

use super::{
    Stage,
    tokens::{Class, Token, tokenize},
};
use crate::error::{Error, Result, error};

/// The ranges and indices are into [`Blocks::code`].
pub struct Block<'a> {
    /// Its qualifiers, up to `uniform`, `in` or `out`. That keyword, the name and `{` follow.
    pub head: Range<usize>,
    pub name: &'a str,
    /// Each declaration, with its semicolon.
    pub members: Vec<Range<usize>>,
    /// From `}` through the last semicolon.
    pub tail: Range<usize>,
    pub instance: Option<&'a str>,
}

/// One stage, while its blocks are rewritten.
pub struct Blocks<'a> {
    stage: Stage,
    pub tokens: Vec<Token<'a>>,
    /// The indices of the tokens that are neither blank nor in a directive.
    pub code: Vec<usize>,
    /// What each token becomes.
    pub texts: Vec<Cow<'a, str>>,
}

impl<'a> Blocks<'a> {
    pub fn new(text: &'a str, stage: Stage) -> Self {
        let tokens = tokenize(text);
        let is_code = |at: &usize| !tokens[*at].is_blank() && !tokens[*at].in_directive;
        let code = (0..tokens.len()).filter(is_code).collect();
        let texts = tokens.iter().map(|token| token.text.into()).collect();
        Self { stage, tokens, code, texts }
    }

    /// Empty past the end.
    pub fn word(&self, at: usize) -> &'a str {
        self.code.get(at).map_or("", |&at| self.tokens[at].text)
    }

    pub fn is_name(&self, at: usize) -> bool {
        self.code.get(at).is_some_and(|&at| self.tokens[at].class == Class::Identifier)
    }

    pub fn text_mut(&mut self, at: usize) -> &mut Cow<'a, str> {
        &mut self.texts[self.code[at]]
    }

    pub fn erase(&mut self, range: Range<usize>) {
        range.for_each(|at| *self.text_mut(at) = " ".into());
    }

    pub fn error(&self, at: usize, message: impl fmt::Display) -> Error {
        error!(Shader, "{}, line {}: {message}", self.stage, self.tokens[self.code[at]].line)
    }

    /// Each `layout(…)` in the range.
    pub fn layouts(&self, mut range: Range<usize>) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        while let Some(start) = range.find(|&at| self.word(at) == "layout")
            && let Some(end) = range.find(|&at| self.word(at) == ")")
        {
            found.push(start..end + 1);
        }
        found
    }

    /// The blocks that have this keyword. One that does not end is left for the compiler to report.
    pub fn find(&self, keyword: &str) -> Vec<Block<'a>> {
        let mut found = Vec::new();
        let mut start = 0;
        let mut depth = 0;
        let mut at = 0;
        while at < self.code.len() {
            if depth == 0 && self.word(at) == keyword && self.opens_block(at) {
                let Some(block) = self.block(start..at) else { break };
                at = block.tail.end - 1;
                found.push(block);
            }
            depth += i32::from(self.word(at) == "{") - i32::from(self.word(at) == "}");
            if matches!(self.word(at), ";" | "}") {
                start = at + 1;
            }
            at += 1;
        }
        found
    }

    fn opens_block(&self, keyword: usize) -> bool {
        self.is_name(keyword + 1)
            && self.word(keyword + 1) != "struct"
            && self.word(keyword + 2) == "{"
    }

    fn block(&self, head: Range<usize>) -> Option<Block<'a>> {
        let next =
            |from: usize, word: &str| (from..self.code.len()).find(|&at| self.word(at) == word);
        let mut start = head.end + 3;
        let close = next(start, "}")?;
        let mut members = Vec::new();
        for at in (start..close).filter(|&at| self.word(at) == ";" || at + 1 == close) {
            members.push(start..at + 1);
            start = at + 1;
        }
        let tail = close..next(close, ";")? + 1;
        let instance = self.is_name(close + 1).then(|| self.word(close + 1));
        Some(Block { name: self.word(head.end + 1), head, members, tail, instance })
    }

    /// The tokens of each `#define` that are not blank, from the macro's name on.
    fn macros(&self) -> impl Iterator<Item = Vec<usize>> {
        let mut start = 0;
        self.tokens.chunk_by(|a, b| a.in_directive == b.in_directive).filter_map(move |line| {
            let range = start..start + line.len();
            start = range.end;
            let mut words = range.filter(|&at| !self.tokens[at].is_blank());
            (line[0].in_directive && self.tokens[words.nth(1)?].text == "define")
                .then(|| words.collect())
        })
    }

    /// Refuses the blocks whose members cannot be told apart without a preprocessor, and arrays of blocks.
    pub fn check(&self, blocks: &[Block<'_>]) -> Result<()> {
        let declares = |words: &Vec<usize>| words.iter().any(|&at| self.tokens[at].text == ";");
        let declaring: FxHashSet<&str> =
            self.macros().filter(declares).map(|words| self.tokens[words[0]].text).collect();
        for Block { name, members, tail, instance, .. } in blocks {
            if tail.len() != 2 + usize::from(instance.is_some()) {
                let message = match self.word(tail.start + 2) {
                    "[" => format!("block `{name}` is an array; put the array inside it"),
                    _ => format!("block `{name}` must end with at most one name, and a semicolon"),
                };
                return Err(self.error(tail.start, message));
            }
            for member in members {
                let tokens = &self.tokens[self.code[member.start]..=self.code[member.end - 1]];
                if self.word(member.end - 1) != ";"
                    || tokens.iter().any(|each| each.in_directive || declaring.contains(each.text))
                {
                    let message = format!(
                        "each member of block `{name}` must be written out up to its semicolon, \
                         with no directive in it"
                    );
                    return Err(self.error(member.start, message));
                }
            }
        }
        Ok(())
    }

    /// The tokens that may name a variable, in code and in the bodies of macros. Fields do not count, neither
    /// after a dot nor where a struct or a block declares them.
    pub fn variables(&self) -> Vec<usize> {
        let mut found = Vec::new();
        let mut is_in_fields = false;
        for at in 0..self.code.len() {
            let before = |count: usize| self.word(at.wrapping_sub(count));
            match self.word(at) {
                "{" => {
                    is_in_fields = before(1) == "struct"
                        || matches!(before(2), "struct" | "uniform" | "in" | "out")
                }
                "}" => is_in_fields = false,
                _ if !is_in_fields && before(1) != "." => found.push(self.code[at]),
                _ => {}
            }
        }
        for words in self.macros() {
            let pairs = words.windows(2).filter(|pair| self.tokens[pair[0]].text != ".");
            found.extend(pairs.map(|pair| pair[1]));
        }
        found.retain(|&at| self.tokens[at].class == Class::Identifier);
        found
    }
}
