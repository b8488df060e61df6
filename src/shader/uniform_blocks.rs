//! Uniform blocks, which become plain uniforms. So a backend binds nothing more for them.
//!
//! Only a compiler knows a block's layout, since that depends on macros and constants. So a shader with blocks is
//! compiled twice: once as it is, for the layouts and for any error, and once with plain uniforms, to draw with.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{
    Source, Stage,
    blocks::{Block, Blocks},
};
use crate::error::Result;

/// Goes before a block's name, to name the struct uniform that stands for a block with an instance name.
pub const BLOCK_PREFIX: &str = "kakan_block_";
/// Stands for `layout`, which the later rewrite would remove.
pub const LAYOUT_MACRO: &str = "KAKAN_LAYOUT";

/// The two forms of a shader that has uniform blocks.
pub struct BlockForms {
    /// Its blocks are all std140, and its lines are where they were.
    pub laid_out: Source,
    pub plain: Source,
}

impl Source {
    /// The name of a uniform block that it has outside every `#if`.
    pub fn needed_block(&self) -> Option<&str> {
        [Stage::Vertex, Stage::Fragment].into_iter().find_map(|stage| {
            let text = Blocks::new(self.text(stage), stage);
            let mut depth = 0;
            let mut seen = 0;
            let needed = text.find("uniform").into_iter().find(|block| {
                let at = text.code[block.head.end];
                depth +=
                    text.tokens[seen..at].iter().map(|each| each.if_depth_change()).sum::<i32>();
                seen = at;
                depth == 0
            });
            needed.map(|block| block.name)
        })
    }

    /// `None` if it has no uniform block.
    pub fn block_forms(&self) -> Result<Option<BlockForms>> {
        let stages = [Stage::Vertex, Stage::Fragment].map(|stage| {
            let text = Blocks::new(self.text(stage), stage);
            (text.find("uniform"), text)
        });
        if stages.iter().all(|(blocks, _)| blocks.is_empty()) {
            return Ok(None);
        }
        let [vertex, fragment] = stages.map(|(blocks, mut text)| -> Result<[String; 2]> {
            text.check(&blocks)?;
            let defaults = default_layouts(&text);
            lay_out(&mut text, &blocks, &defaults)?;
            let laid_out = text.texts.concat();
            Ok([laid_out, make_plain(&mut text, &blocks, &defaults)])
        });
        let [vertex, plain_vertex] = vertex?;
        let [fragment, plain_fragment] = fragment?;
        Ok(Some(BlockForms {
            laid_out: self.with_stages([vertex, fragment]),
            plain: self.with_stages([plain_vertex, plain_fragment]),
        }))
    }
}

/// Each statement of the form `layout(…) uniform;`.
fn default_layouts(text: &Blocks<'_>) -> Vec<Range<usize>> {
    let mut layouts = text.layouts(0..text.code.len());
    layouts.retain(|layout| (text.word(layout.end), text.word(layout.end + 1)) == ("uniform", ";"));
    layouts.into_iter().map(|layout| layout.start..layout.end + 2).collect()
}

/// Erases the layout qualifiers in the range, and returns the order of matrices that they ask for.
fn take_order<'a>(text: &mut Blocks<'a>, range: Range<usize>) -> Result<Option<&'a str>> {
    let mut order = None;
    for layout in text.layouts(range) {
        for at in layout.clone().filter(|&at| matches!(text.word(at.wrapping_sub(1)), "(" | ",")) {
            match text.word(at) {
                word @ ("row_major" | "column_major") => order = Some(word),
                word @ ("std430" | "scalar" | "push_constant" | "offset" | "align") => {
                    let message = format!(
                        "a uniform block has the std140 layout, so it cannot have `{word}`"
                    );
                    return Err(text.error(at, message));
                }
                _ => {}
            }
        }
        text.erase(layout);
    }
    Ok(order)
}

fn lay_out(text: &mut Blocks<'_>, blocks: &[Block<'_>], defaults: &[Range<usize>]) -> Result<()> {
    let heads = blocks.iter().map(|block| block.head.start..block.head.end + 1);
    for head in heads.chain(defaults.iter().map(|each| each.start..each.end - 1)) {
        let order =
            take_order(text, head.clone())?.map_or(String::new(), |order| format!(", {order}"));
        *text.text_mut(head.end - 1) = format!("{LAYOUT_MACRO}(std140{order}) uniform").into();
    }
    for member in blocks.iter().flat_map(|block| &block.members) {
        // The highest precision suits both stages, which must agree.
        for at in member.clone() {
            if matches!(text.word(at), "lowp" | "mediump" | "highp") {
                text.erase(at..at + 1);
            }
        }
        if let Some(order) = take_order(text, member.clone())? {
            let at = text.layouts(member.clone())[0].start;
            *text.text_mut(at) = format!("{LAYOUT_MACRO}({order}) ").into();
        }
    }
    Ok(())
}

/// Follows [`lay_out`]. An instance's name becomes a macro, since its block may be under an `#if`, and the other
/// stage may have another name for the same block.
fn make_plain(text: &mut Blocks<'_>, blocks: &[Block<'_>], defaults: &[Range<usize>]) -> String {
    const INSTANCE: &str = "kakan_instance_of_";
    let instances: FxHashSet<&str> = blocks.iter().filter_map(|block| block.instance).collect();
    for at in text.variables() {
        if instances.contains(text.tokens[at].text) {
            text.texts[at] = format!("{INSTANCE}{}", text.tokens[at].text).into();
        }
    }
    defaults.iter().for_each(|statement| text.erase(statement.clone()));
    for Block { head, name, members, tail, instance } in blocks {
        text.erase(head.end..head.end + 3);
        text.erase(tail.clone());
        for member in members {
            text.layouts(member.clone()).into_iter().for_each(|layout| text.erase(layout));
            if instance.is_none() && text.word(member.start) != "uniform" {
                text.text_mut(member.start).to_mut().insert_str(0, "uniform ");
            }
        }
        if let Some(instance) = instance {
            *text.text_mut(head.end) = format!("struct kakan_type_{name} {{").into();
            *text.text_mut(tail.start) = format!(
                "}}; uniform kakan_type_{name} {BLOCK_PREFIX}{name};\n\
                 #undef {INSTANCE}{instance}\n#define {INSTANCE}{instance} {BLOCK_PREFIX}{name}\n"
            )
            .into();
        }
    }
    let macros = instances.iter().map(|name| format!("#define {INSTANCE}{name} {name}\n"));
    macros.chain([text.texts.concat()]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error_of(fragment: &'static str) -> String {
        Source::built_in("", fragment).block_forms().err().unwrap().message().into()
    }

    #[test]
    fn what_has_no_plain_form_is_refused_at_its_line() {
        for (fragment, words) in [
            ("\nuniform B { vec4 a; } b[2];", "line 2: block `B` is an array"),
            ("uniform B { vec4 a; }\nvoid main() { a; }", "line 1: block `B` must end"),
            ("#define M vec4 a; vec4 b\nuniform B {\nM; };", "line 3: each member of block `B`"),
            ("uniform B {\n#if A\nvec4\n#else\nvec3\n#endif\na; };", "line 3: each member"),
            ("layout(push_constant) uniform B { vec4 a; };", "cannot have `push_constant`"),
            (
                "uniform B {\nlayout(offset = 16) vec4 a; };",
                "line 2: a uniform block has the std140",
            ),
        ] {
            assert!(error_of(fragment).contains(words), "{}", error_of(fragment));
        }
    }

    #[test]
    fn only_a_block_outside_every_if_is_needed() {
        let needed = |fragment| Source::built_in("", fragment).needed_block().map(String::from);
        assert_eq!(
            needed("#if X\nuniform A { int a; };\n#endif\nuniform struct { int s; } s;"),
            None
        );
        assert_eq!(
            needed("#if X\nuniform A { int a; };\n#endif\nuniform B { int b; };").unwrap(),
            "B"
        );
    }
}
