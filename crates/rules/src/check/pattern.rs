//! Matches a pattern, which is a command as a rule names it, against a program that a call runs.
//!
//! A pattern is a `Program` too. It may have `*` for any program, and a flag that ends in `*`.

use handoff_shell::program::{PACKAGE_MANAGERS, Program, without_version};

pub const ANY_PROGRAM: &str = "*";
/// These take their goals in any order.
const GOAL_RUNNERS: [&str; 5] = ["make", "mvn", "mvnw", "gradle", "gradlew"];

/// Reads a command from a rule, without its placeholders. A chain or a pipeline is no pattern.
pub fn parse(command: &str) -> Option<Program> {
    let mut words = shlex::split(command)?;
    words.retain(|word| !word.starts_with(['<', '…']) && word != "...");
    if words.iter().any(|word| matches!(&**word, "|" | "&&" | ";")) {
        return None;
    }
    let first = words.first_mut()?;
    if !first.contains('/') {
        first.make_ascii_lowercase();
    }
    Program::parse(&words).map(|(pattern, _)| pattern)
}

/// Returns a pattern as the user would write it, without its wildcards.
pub fn show(pattern: &Program) -> String {
    let is_any = pattern.written == ANY_PROGRAM;
    let text = if is_any { pattern.arguments.join(" ") } else { pattern.to_string() };
    text.replace("--force*", "--force")
}

/// Returns whether `call` does all that `pattern` names. `pip` stands for `pip3` too.
pub fn matches(pattern: &Program, call: &Program) -> bool {
    let names = [ANY_PROGRAM, call.name(), without_version(call.name())];
    names.contains(&pattern.name()) && matches_arguments(pattern, call)
}

/// Works like `matches`, but accepts only the pattern's own spelling of the program.
pub fn matches_exactly(pattern: &Program, call: &Program) -> bool {
    let is_same_program = if pattern.written.contains('/') {
        call.written.ends_with(pattern.written.trim_start_matches("./"))
    } else {
        pattern.written == ANY_PROGRAM || pattern.written == call.name()
    };
    is_same_program && matches_arguments(pattern, call)
}

fn matches_arguments(pattern: &Program, call: &Program) -> bool {
    let mut called = arguments_after_flags(call);
    arguments_after_flags(pattern).all(|(wanted, follows_flag)| {
        if wanted.starts_with('-') {
            // `-f` means something else to most programs, so a bare `--force` is taken as written.
            let is_literal = pattern.written == ANY_PROGRAM && call.name() != "git";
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
