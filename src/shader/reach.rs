//! How far a vertex stage moves vertices, which says whether its jobs can be culled.

use super::tokens::{Token, tokenize};

const REACH: &str = "KAKAN_REACH";

/// The right sides of `gl_Position =` that leave a vertex where its mesh has it.
const PLAIN_POSITIONS: [&str; 4] = [
    "kakan_clip(a_position)",
    "kakan_clip(a_position.xyz)",
    "kakan_projection*kakan_view*kakan_world(a_position)",
    "kakan_projection*(kakan_view*kakan_world(a_position))",
];

/// The farthest that a vertex can end up from its `a_position`, in the mesh's own space. `None` if the
/// stage neither states that, nor plainly moves no vertex.
pub fn reach(vertex_stage: &str) -> Option<f32> {
    let mut tokens = tokenize(vertex_stage);
    tokens.retain(|token| !token.is_blank());
    let mut stated = None;
    for directive in tokens.chunk_by(|a, b| a.line == b.line && a.in_directive && b.in_directive) {
        if let [_, define, name, value @ ..] = directive
            && (define.text, name.text) == ("define", REACH)
        {
            let text: String = value.iter().map(|token| token.text).collect();
            let number = text.parse().ok().filter(|number| (0.0..=f32::MAX).contains(number))?;
            // Only the compiler knows which of several is in effect.
            stated = Some(f32::max(stated.unwrap_or(0.0), number));
        }
    }
    stated.or_else(|| moves_no_vertex(&tokens).then_some(0.0))
}

fn moves_no_vertex(tokens: &[Token<'_>]) -> bool {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let is_reserved = |name: &str| {
        name.starts_with("kakan_") || matches!(name, "a_position" | "gl_Position" | "xyz")
    };
    let mut assignments = 0;
    let mut braces = 0;
    let mut brackets = 0;
    for (at, token) in tokens.iter().enumerate() {
        let before = text(at.wrapping_sub(1));
        match token.text {
            // Pasting can make any name.
            "#" if before == "#" && tokens[at - 1].line == token.line => return false,
            name if matches!(before, "define" | "undef") && is_reserved(name) => return false,
            "gl_Position" if before == "invariant" => {}
            "gl_Position" => {
                let rest = tokens[at + 1..].iter().take(32).take_while(|token| token.text != ";");
                let rest: String = rest.map(|token| token.text).collect();
                let is_plain =
                    rest.strip_prefix('=').is_some_and(|value| PLAIN_POSITIONS.contains(&value));
                if !is_plain || token.in_directive {
                    return false;
                }
                assignments += 1;
            }
            // A local variable or a parameter of this name would hide the attribute.
            "a_position" if token.in_directive || braces + brackets > 0 => {
                let follows_type = before != "return" && before.starts_with(char::is_alphabetic);
                let is_macro_body = token.in_directive && text(at.wrapping_sub(2)) == "define";
                if follows_type || is_macro_body || (before == "," && brackets == 0) {
                    return false;
                }
            }
            "{" => braces += 1,
            "}" => braces -= 1,
            "(" => brackets += 1,
            ")" => brackets -= 1,
            _ => {}
        }
    }
    assignments > 0
}

#[cfg(test)]
mod tests {
    use super::reach;

    fn with_main(before: &str, body: &str) -> Option<f32> {
        reach(&format!("{before}\nattribute vec3 a_normal, a_position;\nvoid main() {{ {body} }}"))
    }

    const PLAIN: &str = "gl_Position = kakan_clip(a_position);";

    #[test]
    fn a_plain_position_reaches_nowhere() {
        for (before, body) in [
            ("", PLAIN),
            ("invariant gl_Position;", "gl_Position = kakan_clip( a_position.xyz ) /* Plain. */;"),
            ("", "gl_Position = kakan_projection * kakan_view * kakan_world(a_position);"),
            ("varying vec3 v;", &format!("v = max(a_normal, a_position); {PLAIN}")),
        ] {
            assert_eq!(with_main(before, body), Some(0.0), "{body}");
        }
    }

    #[test]
    fn whatever_may_move_a_vertex_has_no_known_reach() {
        for (before, body) in [
            ("", ""),
            ("", "gl_Position = kakan_clip(a_position + a_normal);"),
            ("", "gl_Position = kakan_clip(a_position) * 2.0;"),
            ("", &format!("{PLAIN} gl_Position.x += 1.0;")),
            ("", &format!("{PLAIN} move(gl_Position);")),
            ("", &format!("vec3 a_position = a_normal; {PLAIN}")),
            ("", &format!("vec3 other, a_position = a_normal; {PLAIN}")),
            (&format!("void place(vec3 a_position) {{ {PLAIN} }}"), "place(a_normal);"),
            ("#define kakan_clip(p) vec4(p, 1.0)", PLAIN),
            ("#define a_position a_normal", PLAIN),
            ("#define P a_position", &format!("vec3 P = a_normal; {PLAIN}")),
            ("#define OUT gl_Position", &format!("{PLAIN} OUT.x = 0.0;")),
            ("#define GL(x) gl_ ## x", &format!("{PLAIN} GL(Position).x = 0.0;")),
            ("#define KAKAN_REACH u_wind", PLAIN),
            ("#define KAKAN_REACH -1.0", PLAIN),
        ] {
            assert_eq!(with_main(before, body), None, "{before} {body}");
        }
    }

    #[test]
    fn the_greatest_stated_reach_counts() {
        let stated =
            "#ifdef A\n#define KAKAN_REACH 2.5 // Wind.\n#else\n#define KAKAN_REACH 1\n#endif";
        assert_eq!(
            with_main(stated, "gl_Position = kakan_clip(a_position + a_normal);"),
            Some(2.5)
        );
    }
}
