//! Tells whether a command prints a secret because it was asked to. `Printed` is the answer.
//!
//! Such output has no label for the redactor to find, so only the command tells what it is. This
//! reads what is written: it cannot see into a script, a function or an alias.

use handoff_base::redact::{is_named_as_secret, is_secret_name};

use crate::launcher::{self, LauncherKind};
use crate::program::file_name;
use crate::script::{self, Link, Script, SimpleCommand, Word, is_assignment, is_outside_name};

/// `ssh host "bash -c '…'"` is two deep.
const MAX_NESTING: usize = 4;
/// This many words may stand between a wrapper and the program that it starts.
const MAX_WRAPPER_WORDS: usize = 48;

/// Each row has a program, then words that all stand among its arguments. `|` separates
/// alternatives, and `?` is the name of a secret. `asks_in_usual_words` covers the programs that
/// need no row.
#[rustfmt::skip]
const REQUESTS: &[&str] = &[
    "age|gpg|gpg2|openssl|sops -d|decrypt",
    "ansible-vault view|decrypt",
    "argocd initial-password",
    "aws --with-decryption|get-secret-value|batch-get-secret-value|get-login|assume-role|create-access-key|decrypt",
    "az keyvault secret show|download",
    "az keys|credential|appsettings list|show|reset",
    "az create-for-rbac",
    "bw|rbw get|unlock|generate",
    "bw list items",
    "bws|chamber|infisical|teller get|read|export|secrets|env|list",
    "doppler secrets",
    "gcloud secrets access",
    "gh|glab auth status -t",
    "git credential|credential-store|credential-osxkeychain|credential-manager fill|get",
    "git config ?",
    "heroku config|pg:credentials:url|redis:credentials|authorizations:create",
    "keepassxc-cli|lpass|gopass|pass show|generate|otp|grep",
    "keyring|secret-tool get|lookup|search",
    "kubectl|oc config view --raw|--flatten",
    "oc whoami -t",
    "op read|inject|signin",
    "op item|document get",
    "openssl rand",
    "netlify env:list",
    "rails credentials:show|secret",
    "railway variables",
    "security find-generic-password|find-internet-password -w|-g",
    "terraform|tofu|terragrunt state pull",
    "vault|bao read|login|unwrap|init",
    "vault|bao kv get",
    "wg genkey|genpsk|showconf",
];
/// These rows have the same form. Their commands print settings that may include a secret.
const LISTINGS: &[&str] = &[
    "docker|podman|docker-compose inspect|config",
    "helm get values|all",
    "kubectl|oc describe|configmap|cm",
];
/// They make any program show what it would hide.
const REVEALING_FLAGS: &[&str] = &["--reveal", "--decrypt", "--show-sensitive", "-AsPlainText"];
const ASKING_VERBS: &[&str] = &["get", "show", "read", "print", "output", "reveal", "export"];
/// These ask only for what follows at once: `gh pr create --title token` asks for nothing.
const MAKING_VERBS: &[&str] = &["auth", "create", "generate"];
/// Their arguments are text, files, packages or tests, whatever those are called.
#[rustfmt::skip]
const TAKE_ANY_WORDS: &[&str] = &[
    "ag", "apt", "apt-cache", "awk", "brew", "cargo", "cat", "cd", "cp", "echo", "egrep", "find", "git",
    "go", "grep", "handoff", "ls", "man", "mkdir", "mv", "pip", "pip3", "printf", "pytest", "rg", "rm", "sed",
    "touch", "which",
];
const PRINTERS: &[&str] = &["echo", "printf", "print", "write-output", "write-host"];
const INTERPRETERS: &[&str] =
    &["python", "python3", "node", "bun", "deno", "ruby", "rails", "perl", "php"];
/// What is piped into these does not come out again.
#[rustfmt::skip]
const CONSUMERS: &[&str] = &[
    "wc", "md5sum", "sha1sum", "sha256sum", "shasum", "pbcopy", "xclip", "xsel", "wl-copy", "clip",
    "curl", "docker", "podman", "helm", "gh", "kubectl", "kubeseal", "psql", "mysql", "wrangler",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Printed {
    Nothing,
    /// It prints variables or settings. The names in the output say whether one is a secret.
    Settings,
    /// It prints the whole environment, unless a filter follows. The end of its pipeline turns this
    /// into another variant.
    Variables,
    Secret,
}

pub fn printed_by(command: &str) -> Printed {
    printed_and_saved_by(command).0
}

/// Also returns the files that the command redirects a secret to.
pub fn printed_and_saved_by(command: &str) -> (Printed, Vec<String>) {
    let mut saved = Vec::new();
    (read(command, 0, &mut saved), saved)
}

fn read(text: &str, depth: usize, saved: &mut Vec<String>) -> Printed {
    if depth > MAX_NESTING {
        return Printed::Nothing;
    }
    let script = script::read(text);
    let mut finder = SecretFinder { text, script: &script, depth, holders: Vec::new() };
    let mut worst = Printed::Nothing;
    let mut substituted = Printed::Nothing;
    for (index, command) in script.commands.iter().enumerate() {
        let mut prints = finder.of_command(command, saved);
        if !command.is_substituted {
            // A substitution is listed just before the command that is given its output.
            if substituted == Printed::Secret && finder.passes_on(command) {
                prints = Printed::Secret;
            }
            substituted = Printed::Nothing;
        }
        if prints != Printed::Nothing {
            prints = after_pipes(prints, &script.commands[index..], saved);
        }
        if command.is_substituted {
            substituted = substituted.max(prints);
        } else {
            worst = worst.max(prints);
        }
    }
    worst
}

struct SecretFinder<'a> {
    text: &'a str,
    script: &'a Script<'a>,
    depth: usize,
    /// The script has put a secret in these variables.
    holders: Vec<&'a str>,
}

impl<'a> SecretFinder<'a> {
    /// Returns whether a command prints the secret that is substituted into it. Also notes the
    /// variables in which it keeps the secret for later.
    fn passes_on(&mut self, command: &SimpleCommand<'a>) -> bool {
        let assigned = command.words.iter().filter_map(|word| word.text.split_once('='));
        let kept = assigned.filter(|(_, value)| value.contains(['(', '`']));
        self.holders.extend(kept.map(|(name, _)| name));
        let program = program_of(command.words[0]);
        PRINTERS.contains(&&*program) || ["cat", "base64", "jq"].contains(&&*program)
    }

    fn of_command(&self, command: &SimpleCommand<'_>, saved: &mut Vec<String>) -> Printed {
        let start = command.words.iter().take_while(|word| is_assignment(word.text)).count();
        let words = &command.words[start..];
        let Some(first) = words.first() else { return Printed::Nothing };
        let program = program_of(*first);
        let mut fed = command.redirections.iter().filter(|input| input.operator == "<<<");
        if fed.any(|input| self.expands_secret(input.target.text))
            && !CONSUMERS.contains(&&*program)
        {
            return Printed::Secret;
        }
        let mut worst = self.of_program(words);
        let runs_another = is_wrapper(&program)
            || !TAKE_ANY_WORDS.contains(&&*program)
                && words.iter().any(|word| ["exec", "run", "ssh", "--"].contains(&word.text));
        if !runs_another {
            return worst;
        }
        for index in 1..words.len().min(MAX_WRAPPER_WORDS) {
            let word = words[index].text;
            if ["test", "vitest", "jest"].contains(&word) {
                break;
            }
            // Only a shell has these two, so in `npm run export` one names a script.
            if !word.starts_with('-') && !["set", "export"].contains(&word) {
                worst = worst.max(self.of_program(&words[index..]));
            }
            if word.contains([' ', '$']) && word.starts_with(['"', '\'']) {
                let inner = words[index].unquoted().unwrap_or_default();
                worst = worst.max(read(&inner, self.depth + 1, saved));
            }
            if TAKE_ANY_WORDS.contains(&word) && words[index - 1].text != "-u" {
                break;
            }
        }
        if self.depth == 0
            && command.redirections.iter().any(|input| input.operator.starts_with("<<"))
        {
            worst = self.bulk().map(|text| read(text, 1, saved)).fold(worst, Printed::max);
        }
        worst
    }

    /// `words` start with the program.
    fn of_program(&self, words: &[Word<'_>]) -> Printed {
        let program = program_of(words[0]);
        let arguments: Vec<&str> = words[1..].iter().map(|word| bare(word.text)).collect();
        let names = || arguments.iter().copied().filter(|word| !word.starts_with('-'));
        let lists_all = names().next().is_none();
        let is_secret = match &*program {
            "env" | "printenv" if lists_all => return Printed::Variables,
            "set" if arguments.is_empty() => return Printed::Variables,
            "export" | "declare" | "typeset" if lists_all => return Printed::Variables,
            "printenv" => names().any(|name| self.is_secret(name)),
            "declare" | "typeset" => arguments.contains(&"-p") && names().any(is_secret_name),
            "get-childitem" | "gci" | "dir" | "ls" | "get-item" | "gi" | "get-content" | "gc" => {
                match names().find_map(powershell_variable) {
                    Some("" | "*" | "\\") => return Printed::Variables,
                    Some(name) => is_secret_name(name),
                    None => {
                        ["get-content", "gc"].contains(&&*program)
                            && names().any(is_named_as_secret)
                    }
                }
            }
            "[environment]::getenvironmentvariable"
            | "[system.environment]::getenvironmentvariable" => reads_variable(self.text),
            "get-secret" | "get-azkeyvaultsecret" | "pwgen" => true,
            // `pass NAME` is short for `pass show NAME`.
            "pass" | "gopass" if matches!(arguments[..], [name] if name != "ls") => true,
            "jq" | "yq" => names().any(|name| name.starts_with('.') && is_secret_name(name)),
            "cat" | "head" | "tail" => names().any(is_named_as_secret),
            "terraform" | "tofu" | "terragrunt" if names().next() == Some("output") => {
                // Without a name, only the JSON shows sensitive values.
                names().any(is_secret_name) || names().count() == 1 && arguments.contains(&"-json")
            }
            "kubectl" | "oc" if names().any(is_kubernetes_secret) => shows_data(&arguments),
            name if name.starts_with("$env:") => {
                arguments.is_empty()
                    && bare(words[0].text).rsplit(':').next().is_some_and(is_secret_name)
            }
            name if PRINTERS.contains(&name) => {
                words[1..].iter().any(|word| self.expands_secret(word.text))
            }
            name if INTERPRETERS.contains(&name) => {
                let prints_all = arguments.contains(&"-p");
                let mut lines = arguments.iter().copied().chain(self.bulk()).flat_map(str::lines);
                lines.any(|line| prints_variable(line, prints_all))
                    || is_listed(REQUESTS, name, &arguments)
            }
            _ if arguments.contains(&"--help") => false,
            name if is_listed(REQUESTS, name, &arguments) => true,
            name if is_listed(LISTINGS, name, &arguments) => return Printed::Settings,
            name => asks_in_usual_words(name, &arguments),
        };
        if is_secret { Printed::Secret } else { Printed::Nothing }
    }

    fn bulk(&self) -> impl Iterator<Item = &'a str> {
        self.script.bulk.iter().filter_map(|range| self.text.get(range.clone()))
    }

    fn is_secret(&self, variable: &str) -> bool {
        is_secret_name(variable) || self.holders.contains(&variable)
    }

    /// `${#TOKEN}` and `${TOKEN:+set}` tell only whether there is one.
    fn expands_secret(&self, word: &str) -> bool {
        if word.starts_with('\'') && word.ends_with('\'') {
            return false;
        }
        word.match_indices(['$', '%']).any(|(start, sign)| {
            let rest = word[start + 1..].trim_start_matches('{');
            // `${!name}` is whichever variable the script has named.
            if word[start..].starts_with("${!") {
                return self.text.split(is_outside_name).any(is_secret_name);
            }
            let rest = powershell_variable(rest).unwrap_or(rest);
            let (name, after) = rest.split_at(rest.find(is_outside_name).unwrap_or(rest.len()));
            let is_shown = match sign {
                "%" => after.starts_with('%'),
                _ => ![":+", "+", ".Length"].iter().any(|test| after.starts_with(test)),
            };
            is_shown && !word[..start].ends_with('\\') && self.is_secret(name)
        })
    }
}

/// Returns whether `program` always runs a command that stands among its arguments.
fn is_wrapper(program: &str) -> bool {
    launcher::kind_of(program).is_some_and(|kind| kind != LauncherKind::Interpreter)
}

/// Returns what is left of the first command's output at the end of its pipeline.
fn after_pipes(
    prints: Printed,
    commands: &[SimpleCommand<'_>],
    saved: &mut Vec<String>,
) -> Printed {
    let is_substituted = commands[0].is_substituted;
    let mut is_filtered = false;
    let mut is_named = false;
    let stages = commands.iter().filter(|command| command.is_substituted == is_substituted);
    for (index, stage) in stages.enumerate() {
        let program = program_of(stage.words[0]);
        let has = |flags: &[&str]| stage.words.iter().any(|word| flags.contains(&word.text));
        let is_search = ["grep", "egrep", "rg", "findstr", "select-string", "sls", "where-object"]
            .contains(&&*program);
        let is_consumed = CONSUMERS.contains(&&*program)
            || has(&["--password-stdin"])
            || is_search && has(&["-q", "-c"]);
        let file = stage.redirections.iter().find(|output| {
            [">", ">>", "1>", "&>"].contains(&output.operator)
                && !output.target.text.starts_with("/dev/std")
        });
        if index > 0 && is_consumed {
            return Printed::Nothing;
        }
        if let Some(file) = file.map(|output| bare(output.target.text)) {
            if prints == Printed::Secret && !file.starts_with("/dev/") {
                saved.push(file.to_owned());
            }
            return Printed::Nothing;
        }
        if index > 0 {
            is_filtered |= is_search && !has(&["-v"]);
            is_named |= stage.words.iter().any(|word| names_secret(word.text));
        }
        if stage.link != Link::Pipe {
            break;
        }
    }
    match prints {
        Printed::Settings if !is_named => Printed::Settings,
        Printed::Variables if is_filtered && !is_named => Printed::Settings,
        _ => Printed::Secret,
    }
}

fn is_listed(rows: &[&str], program: &str, arguments: &[&str]) -> bool {
    let is_given = |part: &str| match part {
        "?" => arguments.last().is_some_and(|last| is_secret_name(last)),
        _ => part.split('|').any(|word| arguments.contains(&word)),
    };
    rows.iter().filter_map(|row| row.split_once(' ')).any(|(programs, words)| {
        programs.split('|').any(|name| name == program) && words.split(' ').all(is_given)
    })
}

/// Recognizes `gh auth token`, `heroku config:get API_KEY` and `gcloud auth print-access-token`.
fn asks_in_usual_words(program: &str, arguments: &[&str]) -> bool {
    if TAKE_ANY_WORDS.contains(&program) || is_wrapper(program) {
        return false;
    }
    // What follows these is for another program, or picks tests.
    let own = arguments.iter().take_while(|word| !["--", "test"].contains(word)).count();
    arguments[..own].iter().enumerate().any(|(index, word)| {
        let later = &arguments[index + 1..own];
        let verb = word.rsplit(':').next().unwrap_or(word);
        let subject = if ASKING_VERBS.contains(&verb) {
            later.iter().copied().find(|word| !word.starts_with('-'))
        } else if MAKING_VERBS.contains(&verb) {
            later.first().copied().filter(|word| !word.starts_with('-'))
        } else {
            let joined = word.trim_start_matches('-').split_once(['-', ':']);
            let asked = joined
                .filter(|(verb, _)| ASKING_VERBS.contains(verb) || MAKING_VERBS.contains(verb));
            asked.map(|(_, name)| name)
        };
        REVEALING_FLAGS.contains(word) || subject.is_some_and(is_secret_name)
    })
}

fn is_kubernetes_secret(word: &str) -> bool {
    word.split([',', '/']).any(|kind| ["secret", "secrets"].contains(&kind))
}

/// `kubectl get secrets` only lists them.
fn shows_data(arguments: &[&str]) -> bool {
    let formats = ["yaml", "json", "template", "custom-columns"];
    arguments.contains(&"extract")
        || arguments.iter().any(|word| formats.iter().any(|format| word.contains(format)))
}

fn prints_variable(line: &str, prints_all: bool) -> bool {
    let printers = ["print", "console.log", "puts", "echo", "stdout.write"];
    match printers.iter().filter_map(|printer| line.find(printer)).min() {
        Some(start) => reads_variable(&line[start..]),
        None => prints_all && reads_variable(line),
    }
}

/// Recognizes code such as `os.environ["API_TOKEN"]` and `process.env.API_TOKEN`.
fn reads_variable(code: &str) -> bool {
    let readers =
        ["env", "ENV", "environ", "getenv", "GetEnvironmentVariable", "settings", "credentials"];
    let words = code.split(is_outside_name).filter(|word| !["", "get", "fetch"].contains(word));
    words
        .clone()
        .zip(words.skip(1))
        .any(|(word, name)| readers.contains(&word) && is_secret_name(name))
}

/// Returns whether a pattern such as `pass|token` or `^API_KEY=` looks for a secret.
pub fn names_secret(pattern: &str) -> bool {
    let is_part = |word: &str| ["pass", "key"].iter().any(|part| word.eq_ignore_ascii_case(part));
    pattern.split(is_outside_name).any(|word| is_secret_name(word) || is_part(word))
}

fn powershell_variable(word: &str) -> Option<&str> {
    let (drive, name) = word.split_at_checked("env:".len())?;
    drive.eq_ignore_ascii_case("env:").then_some(name)
}

fn program_of(word: Word<'_>) -> String {
    file_name(bare(word.text)).trim_end_matches(".exe").to_ascii_lowercase()
}

fn bare(word: &str) -> &str {
    word.trim_matches(['"', '\''])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_that_holds_itself_or_odd_names_is_read_to_its_end() {
        let nested = format!("bash \"$(bash <<E\n{}\nE\n)\"", "true; ".repeat(99));
        for script in [&nested, "修复/$env:é", "echo ${ % $", "sudo '", "| |"] {
            assert_eq!(printed_by(script), Printed::Nothing);
        }
    }
}
