//! Matches a `Template`, which is a command as a rule names it, against a program that a call runs.
//!
//! A template may have `*` for any program, and a flag that ends in `*`.

use std::ops::Deref;

use handoff_shell::program::{GOAL_RUNNERS, PACKAGE_MANAGERS, Program, without_version};
use serde::{Deserialize, Serialize};

pub const ANY_PROGRAM: &str = "*";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Template(pub Program);

impl Deref for Template {
    type Target = Program;

    fn deref(&self) -> &Program {
        &self.0
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(command: String) -> Result<Self, String> {
        parse(&command).map(Self).ok_or_else(|| format!("{command:?} is not one simple command"))
    }
}

impl From<Template> for String {
    fn from(Template(program): Template) -> Self {
        let quote = |word: &String| match word.contains([' ', '\'', '"', '\\', '#', '\t', '\n']) {
            true => shlex::try_quote(word).unwrap_or_default().into_owned(),
            false => word.clone(),
        };
        let words = std::iter::once(&program.written).chain(&program.arguments);
        Vec::from_iter(words.map(quote)).join(" ")
    }
}

/// Reads a command from a rule, without a closing ellipsis. A chain or a pipeline is no template, and
/// neither is a command with a placeholder, since `git checkout <path>` is not every checkout.
pub fn parse(command: &str) -> Option<Program> {
    let mut words = shlex::split(command)?;
    words.retain(|word| !word.starts_with('…') && word != "...");
    if words.iter().any(|word| word.starts_with('<') || matches!(&**word, "|" | "&&" | ";")) {
        return None;
    }
    let first = words.first_mut()?;
    if !first.contains('/') {
        first.make_ascii_lowercase();
    }
    Program::parse(&words).map(|(template, _)| template)
}

/// Returns a template as the user would write it, without its wildcards.
pub fn show(template: &Program) -> String {
    let is_any = template.written == ANY_PROGRAM;
    let text = if is_any { template.arguments.join(" ") } else { template.to_string() };
    text.replace("--force*", "--force")
}

/// Returns whether `call` does all that `template` names. `pip` stands for `pip3` too.
pub fn matches(template: &Program, call: &Program) -> bool {
    let names = [ANY_PROGRAM, call.name(), without_version(call.name())];
    names.contains(&template.name()) && matches_arguments(template, call)
}

/// Works like `matches`, but accepts only the template's own spelling of the program.
pub fn matches_exactly(template: &Program, call: &Program) -> bool {
    let is_same_program = if template.written.contains('/') {
        call.written.ends_with(template.written.trim_start_matches("./"))
    } else {
        template.written == ANY_PROGRAM || template.written == call.name()
    };
    is_same_program && matches_arguments(template, call)
}

fn matches_arguments(template: &Program, call: &Program) -> bool {
    let mut called = arguments_after_flags(call);
    arguments_after_flags(template).all(|(wanted, follows_flag)| {
        if wanted.starts_with('-') {
            // `-f` means something else to most programs, so a bare `--force` is taken as written.
            let is_literal = template.written == ANY_PROGRAM && call.name() != "git";
            return if is_literal {
                call.has_flag_as_spelled(wanted)
            } else {
                call.has_flag(wanted)
            };
        }
        if follows_flag || GOAL_RUNNERS.contains(&call.name()) {
            let mut values = call.arguments.iter().filter_map(|word| word.rsplit('=').next());
            return values.any(|value| is_same_word(wanted, value));
        }
        let means_install =
            matches!(wanted, "install" | "i") && PACKAGE_MANAGERS.contains(&call.name());
        for (word, follows_flag) in called.by_ref() {
            if is_same_word(wanted, word)
                || (means_install && matches!(word, "install" | "i" | "add"))
            {
                return true;
            }
            // A word after a flag may be that flag's value, so only another word is a mismatch.
            if !word.starts_with('-') && !follows_flag {
                break;
            }
        }
        false
    })
}

/// Returns each argument, and whether a flag stands just before it.
fn arguments_after_flags(program: &Program) -> impl Iterator<Item = (&str, bool)> {
    let words = program.arguments.iter().map(String::as_str);
    let are_flags = words.clone().map(|word| word.starts_with('-'));
    words.zip(std::iter::once(false).chain(are_flags))
}

fn is_same_word(one: &str, other: &str) -> bool {
    let bare = |word| str::trim_start_matches(word, "./").trim_end_matches('/');
    one.eq_ignore_ascii_case(other) || (bare(one) == bare(other) && !bare(one).is_empty())
}
