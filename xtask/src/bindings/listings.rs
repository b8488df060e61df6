//! Copies the manual's listings from code that is compiled.
//!
//! `<!-- listing: FILE -->` before a block of code stands for the whole file, and
//! `<!-- listing: FILE | FIRST | LAST -->` for its lines from the one that has the words FIRST to the
//! next that has LAST.

use std::{fs, path::Path};

use anyhow::{Context, Result};

const MARK: &str = "<!-- listing: ";

fn excerpt(source: &str, first: &str, last: &str) -> Option<String> {
    let lines: Vec<&str> = source.lines().skip_while(|line| !line.contains(first)).collect();
    let lines = &lines[..=lines.iter().position(|line| line.contains(last))?];
    let margin = lines[0].len() - lines[0].trim_start().len();
    // A line may start further left than the first, as `#ifdef` does.
    let indent = |line: &str| margin.min(line.len() - line.trim_start().len());
    Some(lines.iter().map(|line| format!("{}\n", &line[indent(line)..])).collect())
}

pub fn fill(root: &Path, page: &str) -> Result<String> {
    let mut parts = page.split(MARK);
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let pieces = || {
            let (order, rest) = part.split_once(" -->\n```")?;
            let (language, rest) = rest.split_once('\n')?;
            Some((order, language, rest.split_once("```")?.1))
        };
        let (order, language, rest) = pieces().context("a listing has no block of code")?;
        let words: Vec<&str> = order.split(" | ").collect();
        let source = fs::read_to_string(root.join(words[0]))
            .with_context(|| format!("cannot read the listing {order}"))?
            .replace("\r\n", "\n");
        let code = match words[1..] {
            [first, last] => {
                excerpt(&source, first, last).with_context(|| format!("no {order}"))?
            }
            _ => source,
        };
        filled += &format!("{MARK}{order} -->\n```{language}\n{code}```{rest}");
    }
    Ok(filled)
}

#[test]
fn an_excerpt_loses_its_margin_and_nothing_else() {
    let source = "{\n    first\n#if A\n\n      last\n}\n";
    assert_eq!(excerpt(source, "first", "last").unwrap(), "first\n#if A\n\n  last\n");
}
