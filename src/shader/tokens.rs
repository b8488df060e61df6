//! Cuts GLSL into just enough tokens to rewrite it without moving a line.

use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Identifier,
    /// A type that must have the same precision in both stages. Only a later rewrite sets this class.
    SharedType,
    Comment,
    Space,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
    /// The line that the token starts on, counted from 1.
    pub line: usize,
    /// Whether the token is part of a `#` line. Its closing line break is not.
    pub in_directive: bool,
}

impl Token<'_> {
    pub fn is_blank(&self) -> bool {
        matches!(self.class, Class::Comment | Class::Space)
    }

    /// How the token changes the nesting depth of `#if`.
    pub fn if_depth_change(&self) -> i32 {
        match (self.in_directive, self.text) {
            (true, "if" | "ifdef" | "ifndef") => 1,
            (true, "endif") => -1,
            _ => 0,
        }
    }
}

/// The tokens, joined, are the source again.
pub fn tokenize(source: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut rest = source;
    let mut line = 1;
    let mut in_directive = false;
    while let Some(first) = rest.chars().next() {
        let word = || rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let (class, length) = match first {
            '/' if rest.starts_with("//") => (Class::Comment, rest.find('\n')),
            '/' if rest.starts_with("/*") => match rest[2..].find("*/") {
                Some(end) => (Class::Comment, Some(end + 4)),
                // An unclosed comment is left for the compiler to report.
                None => (Class::Other, None),
            },
            '\\' if rest.starts_with("\\\n") => (Class::Space, Some(2)),
            'a'..='z' | 'A'..='Z' | '_' => (Class::Identifier, word()),
            '0'..='9' => (Class::Other, word()),
            _ if first.is_ascii_whitespace() => (Class::Space, Some(1)),
            _ => (Class::Other, Some(first.len_utf8())),
        };
        let text;
        (text, rest) = rest.split_at(length.unwrap_or(rest.len()));
        in_directive = (in_directive || text == "#") && text != "\n";
        tokens.push(Token { class, text, line, in_directive });
        line += text.matches('\n').count();
    }
    tokens
}

/// Every identifier outside comments.
pub fn identifiers(source: &str) -> FxHashSet<&str> {
    let tokens = tokenize(source).into_iter();
    tokens.filter(|token| token.class == Class::Identifier).map(|token| token.text).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn comments_and_numbers_hold_no_identifiers() {
        let found = identifiers("a /* b */ 1e5 0xFF // c\n#define d \\\n e");
        assert_eq!(found, ["a", "define", "d", "e"].into_iter().collect());
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn nothing_is_lost(source in "[a1#/*\\\\\n é;]{0,40}") {
            prop_assert_eq!(tokenize(&source).iter().map(|t| t.text).collect::<String>(), source);
        }
    }
}
