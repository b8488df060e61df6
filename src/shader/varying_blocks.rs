//! Turns the blocks between the stages into plain varyings, since ES 3.00 has no such blocks. Lines stay in place.

use std::{borrow::Cow, ops::Range};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Source, Stage,
    blocks::{Block, Blocks},
    rewrite::VARYING_QUALIFIERS,
};
use crate::error::Result;

/// Goes between the names of a block and of its member, to name the varying.
pub const DOT: &str = "KAKAN_DOT";

impl Source {
    pub(super) fn without_varying_blocks(&self) -> Result<Cow<'_, Self>> {
        let stages = [(Stage::Vertex, "out"), (Stage::Fragment, "in")].map(|(stage, keyword)| {
            let text = Blocks::new(self.text(stage), stage);
            (text.find(keyword), text)
        });
        let all = || stages.iter().flat_map(|(blocks, _)| blocks);
        if all().next().is_none() {
            return Ok(Cow::Borrowed(self));
        }
        let with_instances =
            all().filter(|block| block.instance.is_some()).map(|block| block.name).collect();
        let [vertex, fragment] = stages.map(|(blocks, mut text)| -> Result<String> {
            text.check(&blocks)?;
            flatten(&mut text, &blocks, &with_instances)?;
            Ok(text.texts.concat())
        });
        Ok(Cow::Owned(self.with_stages([vertex?, fragment?])))
    }
}

/// Where the type of a member stands, after the qualifiers that go before `in` or `out`.
fn type_of(text: &Blocks<'_>, member: &Range<usize>) -> usize {
    let start = text.layouts(member.clone()).last().map_or(member.start, |layout| layout.end);
    (start..member.end).find(|&at| !VARYING_QUALIFIERS.contains(&text.word(at))).unwrap_or(start)
}

/// Where a member has the names that it declares.
fn names_of(text: &Blocks<'_>, member: &Range<usize>) -> Vec<usize> {
    let mut depth = 0;
    let is_declared = |&at: &usize| {
        depth += i32::from(text.word(at) == "[") - i32::from(text.word(at) == "]");
        let follows_type =
            !matches!(text.word(at - 1), "in" | "out" | "lowp" | "mediump" | "highp");
        depth == 0
            && follows_type
            && text.is_name(at)
            && matches!(text.word(at + 1), "," | ";" | "[")
    };
    (type_of(text, member) + 1..member.end).filter(is_declared).collect()
}

/// The members of a block keep their own names unless either stage has an instance name for it.
fn flatten(
    text: &mut Blocks<'_>,
    blocks: &[Block<'_>],
    with_instances: &FxHashSet<&str>,
) -> Result<()> {
    // By the instance's name, if any, and the member's.
    let mut varyings = FxHashMap::default();
    for block in blocks {
        let keyword = text.word(block.head.end);
        let shared: FxHashSet<&str> = block.head.clone().map(|at| text.word(at)).collect();
        let shared: Vec<&str> =
            VARYING_QUALIFIERS.into_iter().filter(|each| shared.contains(each)).collect();
        let shared = shared.join(" ");
        for member in &block.members {
            if block.name == "gl_PerVertex" {
                text.erase(member.clone());
                continue;
            }
            for at in
                names_of(text, member).into_iter().filter(|_| with_instances.contains(block.name))
            {
                let varying = format!("{}{DOT}{}", block.name, text.word(at));
                varyings.insert((block.instance, text.word(at)), varying.clone());
                *text.text_mut(at) = varying.into();
            }
            let at = type_of(text, member);
            let storage = if text.word(at) == keyword { "" } else { keyword };
            text.text_mut(at).to_mut().insert_str(0, &format!("{shared} {storage} "));
        }
        for at in block.head.clone() {
            if shared.split(' ').any(|qualifier| qualifier == text.word(at)) {
                text.erase(at..at + 1);
            }
        }
        text.layouts(block.head.clone()).into_iter().for_each(|layout| text.erase(layout));
        text.erase(block.head.end..block.head.end + 3);
        text.erase(block.tail.clone());
    }
    refuse_hiding(text, blocks)?;
    for at in text.variables() {
        let name = text.tokens[at].text;
        let mut after = (at + 1..text.tokens.len()).filter(|&at| !text.tokens[at].is_blank());
        if let (Some(dot), Some(member)) = (after.next(), after.next())
            && text.tokens[dot].text == "."
            && let Some(varying) = varyings.get(&(Some(name), text.tokens[member].text))
        {
            text.texts[at] = varying.clone().into();
            text.texts[dot] = "".into();
            text.texts[member] = "".into();
        } else if let Some(varying) = varyings.get(&(None, name)) {
            text.texts[at] = varying.clone().into();
        }
    }
    Ok(())
}

/// The fields of a struct variable with an instance's name would be taken for the block's members.
fn refuse_hiding(text: &Blocks<'_>, blocks: &[Block<'_>]) -> Result<()> {
    let instances: FxHashSet<&str> = blocks.iter().filter_map(|block| block.instance).collect();
    let mut structs = FxHashSet::default();
    for at in 1..text.code.len() {
        let [before, word] = [at - 1, at].map(|at| text.word(at));
        if before == "struct" {
            structs.insert(word);
        } else if structs.contains(before) && instances.contains(word) {
            return Err(
                text.error(at, format!("`{word}` names a block, so it cannot name a struct too"))
            );
        }
    }
    Ok(())
}
