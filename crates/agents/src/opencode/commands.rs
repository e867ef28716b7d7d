//! `Commands` tells a slash command from a typed message. OpenCode stores only what the command's
//! template expanded to, with no mark, so that is compared with the templates that can be found.

use std::path::{Path, PathBuf};

use handoff_base::store::{lines, without_bom};

use crate::calls::values::string;

/// The templates of the built-in commands open with these words.
const BUILT_IN: [(&str, &str); 3] = [
    ("init", "Create or update `AGENTS.md` for this repository."),
    ("init", "Please analyze this codebase and create an AGENTS.md file"),
    ("review", "You are a code reviewer. Your job is to review code changes"),
];
/// With fewer bytes of its own, a template could match what somebody typed.
const MIN_OWN_BYTES: usize = 20;
const MAX_TEMPLATE_BYTES: u64 = 256 << 10;

/// This holds each command's name with its template.
pub struct Commands(Vec<(String, String)>);

/// This says what a template's placeholder becomes.
#[derive(Clone, Copy, PartialEq)]
enum Placeholder {
    Arguments,
    Output,
}

impl Commands {
    /// Loads the project's commands, and the user's if the session is in the usual place in their
    /// home.
    pub fn around(transcript: &Path, info: &serde_json::Value) -> Self {
        let data = transcript.ancestors().find(|folder| folder.ends_with(".local/share/opencode"));
        let own = data.and_then(|data| Some(data.ancestors().nth(3)?.join(".config/opencode")));
        let above = Path::new(string(&info["directory"])).ancestors();
        let folders = above.filter(|path| path.is_absolute()).map(|path| path.join(".opencode"));
        let files = folders.chain(own).flat_map(|folder| files_in(&folder));
        Self(files.filter_map(|file| read(&file)).collect())
    }

    /// Returns the command with its arguments, if `text` is the expansion of one.
    pub fn typed_for(&self, text: &str) -> Option<String> {
        if let Some((name, _)) = BUILT_IN.iter().find(|(_, opening)| text.starts_with(opening)) {
            return Some(format!("/{name}"));
        }
        self.0.iter().find_map(|(name, template)| {
            Some(format!("/{name} {}", arguments(template, text)?).trim_end().to_owned())
        })
    }
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let folder = glob::Pattern::escape(&folder.to_string_lossy());
    let patterns = ["command*/*.md", "command*/*/*.md"].map(|end| format!("{folder}/{end}"));
    patterns.iter().flat_map(|pattern| glob::glob(pattern)).flatten().flatten().collect()
}

fn read(file: &Path) -> Option<(String, String)> {
    let (opened, len) = lines::open(file).ok()?.filter(|(_, len)| *len <= MAX_TEMPLATE_BYTES)?;
    let bytes = lines::read_range(&opened, 0..len).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let text = without_bom(&text);
    let after_header = text.strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
    let template = after_header.map_or(text, |(_, template)| template).trim();
    Some((file.file_stem()?.to_str()?.to_owned(), template.to_owned()))
}

/// Returns `None` unless `text` has all of the template's own words, in their order.
fn arguments(mut template: &str, mut text: &str) -> Option<String> {
    let mut given = Vec::new();
    let mut before = None;
    let mut own_bytes = 0;
    loop {
        let (own, next) = split_at_placeholder(template);
        let own = own.trim();
        let (filling, rest) = match (before, own) {
            (None, _) => ("", text.strip_prefix(own)?),
            (Some(_), "") if next.is_none() => (text, ""),
            _ => text.split_once(own)?,
        };
        if before == Some(Placeholder::Arguments) {
            given.push(filling.trim());
        }
        text = rest;
        own_bytes += own.len();
        let Some((gap, later)) = next else { break };
        before = Some(gap);
        template = later;
    }
    // Arguments for which there is no placeholder are added at the end.
    given.push(text.trim());
    given.retain(|argument| !argument.is_empty());
    given.dedup();
    (own_bytes >= MIN_OWN_BYTES).then(|| given.join(" "))
}

/// The placeholders are `$ARGUMENTS`, `$1` and so on, and a shell command as ``!`…` ``.
fn split_at_placeholder(template: &str) -> (&str, Option<(Placeholder, &str)>) {
    let found = template.match_indices(['$', '!']).find_map(|(start, _)| {
        let rest = &template[start..];
        let numbered = || rest.strip_prefix('$')?.strip_prefix(|next: char| next.is_ascii_digit());
        let arguments = rest.strip_prefix("$ARGUMENTS").or_else(numbered);
        let output = || Some((Placeholder::Output, rest.strip_prefix("!`")?.split_once('`')?.1));
        Some((start, arguments.map(|later| (Placeholder::Arguments, later)).or_else(output)?))
    });
    found.map_or((template, None), |(start, next)| (&template[..start], Some(next)))
}

#[cfg(test)]
mod tests {
    use super::arguments;

    #[test]
    fn the_arguments_are_what_the_template_does_not_account_for() {
        for (template, text, given) in [
            (
                "Review this with care: $ARGUMENTS",
                "Review this with care: the lexer",
                Some("the lexer"),
            ),
            ("Review this with care: $ARGUMENTS", "Review this with care:", Some("")),
            (
                "Move $1 to $2 after !`git log`. Never push.",
                "Move a to b after c0ffee. Never push.",
                Some("a b"),
            ),
            (
                "Review everything with care.",
                "Review everything with care.\n\nquickly",
                Some("quickly"),
            ),
            ("Review $1 with care. Never push.", "Review it, please", None),
            ("Fix $ARGUMENTS", "Fix the lexer", None),
        ] {
            assert_eq!(arguments(template, text).as_deref(), given, "{template}");
        }
    }
}
