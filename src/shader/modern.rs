//! Converts GLSL 3.30 and ES 3.00 to the portable dialect's form, so that one rewrite serves both.

use super::{Dialect, Flavor, Numbers, Source, Stage, Variant, rewrite::Rewriter, tokens::Class};
use crate::{abi, error::Result};

/// A fragment stage's `out` variable, which has become a plain one.
pub struct Output {
    pub location: usize,
    /// The name includes the index, if the output is an element of an array.
    pub name: String,
    pub numbers: Numbers,
}

/// What a variant writes to each colour of its target. One that the stage does not write has floats.
pub fn color_numbers(source: &Source, variant: Variant) -> [Numbers; abi::MAX_COLORS as usize] {
    let mut numbers = [Numbers::Float; _];
    let flavor = Flavor::of(Dialect::Vulkan);
    let mut stage = Rewriter::new(source.text(Stage::Fragment), Stage::Fragment, &flavor);
    if !variant.is_casting() && stage.take_directives().is_ok() && stage.is_modern {
        // A stage that is in error makes no program.
        for output in stage.take_interface().unwrap_or_default() {
            numbers[output.location] = output.numbers;
        }
    }
    numbers
}

fn numbers_of(type_name: &str) -> Option<Numbers> {
    match type_name {
        "int" | "ivec2" | "ivec3" | "ivec4" => Some(Numbers::Signed),
        "uint" | "uvec2" | "uvec3" | "uvec4" => Some(Numbers::Unsigned),
        _ => None,
    }
}

impl Rewriter<'_> {
    /// Makes attributes and varyings of the global `in` and `out`, and drops each `layout`, since
    /// kakan matches everything by name. Returns the fragment stage's outputs.
    pub fn take_interface(&mut self) -> Result<Vec<Output>> {
        let words = self.code(0..self.tokens.len());
        let mut outputs: Vec<Output> = Vec::new();
        let mut depth = 0;
        let mut location: Option<&str> = None;
        for (index, &at) in words.iter().enumerate() {
            let ahead: Vec<&str> =
                words[index + 1..].iter().take(16).map(|&at| self.tokens[at].text).collect();
            match (depth, self.tokens[at].text, self.stage) {
                (_, "(" | "{", _) => depth += 1,
                (_, ")" | "}", _) => depth -= 1,
                (0, ";", _) => location = None,
                (0, "layout", _) => {
                    let Some(end) = ahead.iter().position(|word| *word == ")") else { continue };
                    location = ahead[..end]
                        .windows(3)
                        .find(|words| words[0] == "location")
                        .map(|words| words[2]);
                    self.erase(at..words[index + 1 + end] + 1);
                }
                (0, "in", Stage::Vertex) => self.tokens[at].text = "attribute",
                (0, "out", Stage::Vertex) | (0, "in", Stage::Fragment) => {
                    self.tokens[at].text = "varying"
                }
                (0, "out", Stage::Fragment) => {
                    self.tokens[at].class = Class::Comment;
                    let first = location.map_or(Some(0), |number| number.parse::<usize>().ok());
                    let declared: Vec<&str> =
                        ahead.iter().copied().take_while(|word| *word != ";").collect();
                    let names: Option<Vec<String>> = match declared[..] {
                        [.., name, "[", count, "]"] => count.parse().ok().map(|count: u8| {
                            (0..count).map(|index| format!("{name}[{index}]")).collect()
                        }),
                        [.., _, name] if !declared.contains(&",") => Some(vec![name.into()]),
                        _ => None,
                    };
                    let fits = |(first, names): &(usize, Vec<String>)| {
                        first.saturating_add(names.len()) <= abi::MAX_COLORS as usize
                    };
                    let Some((first, names)) = first.zip(names).filter(fits) else {
                        let message = "an output must be declared alone, \
                                       with a plain number below 4 for its location";
                        return Err(self.error(at, message));
                    };
                    let numbers =
                        declared.iter().find_map(|word| numbers_of(word)).unwrap_or_default();
                    for (location, name) in (first..).zip(names) {
                        match outputs.iter().find(|known| known.location == location) {
                            Some(known) if known.numbers != numbers => {
                                let message = "the outputs of one location must all be floats, \
                                               all signed or all unsigned, in every branch";
                                return Err(self.error(at, message));
                            }
                            Some(_) => {}
                            None => outputs.push(Output { location, name, numbers }),
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(outputs)
    }
}
