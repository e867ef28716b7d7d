//! Shortens a long command so that its steps remain.

use handoff_base::text;

use crate::script;

/// A longer command is cut before it is read, which bounds a hook's time.
const MAX_READ_UNITS: usize = 200_000;

/// Returns at most `limit` units of `command`. Here-documents and long words are cut first, since
/// what runs after them matters more than what they hold.
pub fn condense(command: &str, limit: usize) -> String {
    if text::units(command) <= limit {
        return command.to_owned();
    }
    let command = text::head(command, MAX_READ_UNITS);
    let mut bulk = script::read(command).bulk;
    bulk.sort_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
    let mut short = String::new();
    let mut offset = 0;
    for range in bulk {
        if range.start >= offset {
            short.push_str(&command[offset..range.start]);
            short.push_str(if command[range.clone()].ends_with('\n') { "…\n" } else { "…" });
            offset = range.end;
        }
    }
    short.push_str(&command[offset..]);
    match text::head(&short, limit - 1) {
        start if start.len() < short.len() => format!("{start}…"),
        _ => short,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_follows_a_long_text_is_kept() {
        let filler = "修 it\n".repeat(900);
        for (command, expected) in [
            (format!("cat > a <<'E'\n{filler}E\npytest a"), "cat > a <<'E'\n…\nE\npytest a"),
            (
                format!("git commit -m \"$(cat <<E\n{filler}E\n)\" && make"),
                "git commit -m … && make",
            ),
        ] {
            assert_eq!(condense(&command, 100), expected);
        }
        assert_eq!(condense(&"a b ".repeat(9), 8), "a b a b…");
    }
}
