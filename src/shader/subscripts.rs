//! Keeps each subscript of a buffer within its array, whatever index a shader has worked out or read.
//!
//! Only some devices promise that by themselves, and none that the host lends. And they differ in what such an
//! access does. Here it reaches the last element on all of them.

use rustc_hash::FxHashSet;

use super::{blocks::Blocks, storage::Declaration, tokens::Class};
use crate::error::{Result, ensure};

/// The function that the rewritten subscripts call.
pub const WITHIN: &str = "
uint kakan_within(uint at, int count) { return min(at, uint(max(count, 1) - 1)); }
uint kakan_within(int at, int count) { return kakan_within(uint(at), count); }
";

/// Each subscript repeats all that comes before it, so their number is limited.
const MAX_SUBSCRIPTS: usize = 16;

/// The names by which the blocks are reached: that of a block's instance, or else those of its members.
pub(super) fn roots<'a>(text: &Blocks<'a>, declarations: &[Declaration]) -> FxHashSet<&'a str> {
    let mut roots = FxHashSet::default();
    for members in declarations.iter().filter_map(|each| each.members.clone()) {
        if text.is_name(members.end + 1) {
            roots.insert(text.word(members.end + 1));
        } else {
            let is_declared =
                |&at: &usize| text.is_name(at) && matches!(text.word(at + 1), ";" | "," | "[");
            roots.extend(members.filter(is_declared).map(|at| text.word(at)));
        }
    }
    roots
}

pub(super) fn keep_in_bounds(text: &mut Blocks<'_>, declarations: &[Declaration]) -> Result<()> {
    let roots = roots(text, declarations);
    // The bodies of macros count too.
    let words: Vec<usize> =
        (0..text.tokens.len()).filter(|&at| !text.tokens[at].is_blank()).collect();
    let tokens = &text.tokens;
    let word = |at: usize| words.get(at).map_or("", |&at| tokens[at].text);
    let is_name =
        |at: usize| words.get(at).is_some_and(|&at| tokens[at].class == Class::Identifier);

    let mut closing = vec![None; words.len()];
    let mut open = Vec::new();
    for at in 0..words.len() {
        match word(at) {
            "[" => open.push(at),
            "]" if let Some(start) = open.pop() => closing[start] = Some(at),
            _ => {}
        }
    }
    let mut is_member = vec![false; tokens.len()];
    for members in declarations.iter().filter_map(|each| each.members.clone()) {
        members.for_each(|at| is_member[text.code[at]] = true);
    }

    for root in (1..words.len()).filter(|&at| roots.contains(word(at)) && !is_member[words[at]]) {
        // A name after a type declares a variable that hides the buffer's. Its own subscripts then stay in bounds too.
        let follows_type = is_name(root - 1)
            && !matches!(word(root - 1), "return" | "else" | "case" | "do")
            && word(root.wrapping_sub(2)) != "define"
            && tokens[words[root - 1]].in_directive == tokens[words[root]].in_directive;
        if follows_type || word(root - 1) == "." {
            continue;
        }
        let mut array = word(root).to_owned();
        let mut next = root + 1;
        let mut subscripts = 0;
        loop {
            if word(next) == "." && is_name(next + 1) {
                array.extend([".", word(next + 1)]);
                next += 2;
            } else if let Some(&Some(end)) = closing.get(next).filter(|end| **end != Some(next + 1))
            {
                subscripts += 1;
                ensure!(
                    subscripts <= MAX_SUBSCRIPTS,
                    Limit,
                    "`{}` has more subscripts in a row than the limit of {MAX_SUBSCRIPTS}",
                    word(root)
                );
                text.texts[words[next]] = "[kakan_within((".into();
                text.texts[words[end]] = format!("), {array}.length())]").into();
                array += "[0]";
                next = end + 1;
            } else {
                break;
            }
        }
    }
    Ok(())
}
