//! Lists the programs that start another program, such as `sudo`, `uv run` and `bash`.
//!
//! This is the only such table. The guard follows a command through every `Launcher` that runs it
//! here. The record looks through fewer kinds, since the names that it gives to commands are
//! stored.

use LauncherKind::{Foreign, Interpreter, Prefix, Runner, Shell, Wrapper};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LauncherKind {
    /// It only prepares the program after it, so the record leaves it out of a step's name.
    Prefix,
    /// It runs the command in its arguments, but the record names the step after the wrapper.
    Wrapper,
    /// It runs a tool from a package or a project's environment.
    Runner,
    /// It runs a script or a module.
    Interpreter,
    /// It runs a script, or the commands that follow `-c`.
    Shell,
    /// It runs a command on another system, or in a syntax that is not read here. Only the search
    /// for printed secrets looks inside.
    Foreign,
}

pub(crate) struct Launcher {
    name: &'static str,
    pub kind: LauncherKind,
    /// If there are any, the program is a launcher only when one of them follows it.
    pub subcommands: &'static [&'static str],
    /// These options of its own take the next word as their value.
    value_options: &'static [&'static str],
}

const LAUNCHERS: &[Launcher] = &[
    row("env", Prefix, &[], &["-u", "-C"]),
    row("exec", Prefix, &[], &[]),
    row("nohup", Prefix, &[], &[]),
    row("sudo", Prefix, &[], &["-u", "-g"]),
    row("time", Prefix, &[], &[]),
    row("timeout", Prefix, &[], &["-s", "-k"]),
    row("arch", Wrapper, &[], &[]),
    row("command", Wrapper, &[], &[]),
    row("doas", Wrapper, &[], &["-u"]),
    row("eval", Wrapper, &[], &[]),
    row("mise", Wrapper, &["x"], MISE_OPTIONS),
    row("nice", Wrapper, &[], &["-n"]),
    row("watch", Wrapper, &[], &["-n"]),
    row("xargs", Wrapper, &[], &["-n", "-I", "-P", "-L"]),
    row("bundle", Runner, &["exec"], &[]),
    row("bunx", Runner, &[], &["-p", "--package"]),
    row("mise", Runner, &["exec"], MISE_OPTIONS),
    row("npm", Runner, &["exec", "dlx"], &["-w", "--workspace", "--prefix", "--package"]),
    row("npx", Runner, &[], &["-p", "--package", "--prefix"]),
    row("pdm", Runner, &["run"], &["-p", "--project"]),
    row("pipenv", Runner, &["run"], &["--python"]),
    row("pipx", Runner, &["run"], &["--spec", "--python"]),
    row("pnpm", Runner, &["exec", "dlx"], &["-F", "--filter", "-C", "--dir", "--package"]),
    row("pnpx", Runner, &[], &["--package"]),
    row("poetry", Runner, &["run"], &["-C", "--directory", "--project"]),
    row("uv", Runner, &["run"], UV_OPTIONS),
    row("uvx", Runner, &[], UV_OPTIONS),
    row("yarn", Runner, &["exec", "dlx"], &["-p", "--package", "--cwd"]),
    row("node", Interpreter, &[], &[]),
    row("perl", Interpreter, &[], &[]),
    row("php", Interpreter, &[], &[]),
    row("python", Interpreter, &[], &["-X", "-W"]),
    row("ruby", Interpreter, &[], &[]),
    row("bash", Shell, &[], &[]),
    row("dash", Shell, &[], &[]),
    row("fish", Shell, &[], &[]),
    row("sh", Shell, &[], &[]),
    row("zsh", Shell, &[], &[]),
    row("chroot", Foreign, &[], &[]),
    row("cmd", Foreign, &[], &[]),
    row("powershell", Foreign, &[], &[]),
    row("pwsh", Foreign, &[], &[]),
    row("ssh", Foreign, &[], &[]),
    row("sshpass", Foreign, &[], &[]),
    row("su", Foreign, &[], &[]),
    row("wsl", Foreign, &[], &[]),
];
const MISE_OPTIONS: &[&str] = &["-C", "--cd", "-E", "--env", "-j", "--jobs"];
#[rustfmt::skip]
const UV_OPTIONS: &[&str] = &[
    "--from", "--with", "-p", "--python", "--extra", "--group", "--package", "--project",
    "--directory", "--env-file",
];
/// These run the project's own copy of a tool without a subcommand, as in `pnpm vitest`.
pub(crate) const TOOL_RUNNERS: [&str; 2] = ["pnpm", "yarn"];

const fn row(
    name: &'static str,
    kind: LauncherKind,
    subcommands: &'static [&'static str],
    value_options: &'static [&'static str],
) -> Launcher {
    Launcher { name, kind, subcommands, value_options }
}

/// Returns the rows of a program. It has several if its subcommands are of different kinds.
pub(crate) fn named(name: &str) -> impl Iterator<Item = &'static Launcher> {
    LAUNCHERS.iter().filter(move |launcher| launcher.name == name)
}

/// Returns the kind of a program that is a launcher whatever follows it.
pub(crate) fn kind_of(name: &str) -> Option<LauncherKind> {
    named(name).find(|launcher| launcher.subcommands.is_empty()).map(|launcher| launcher.kind)
}

impl Launcher {
    /// Returns the command among the launcher's arguments, or `None` if its subcommand is missing.
    pub fn command_in<'w>(&self, arguments: &'w [String]) -> Option<&'w [String]> {
        let rest = self.skip_options(arguments);
        if self.subcommands.is_empty() {
            return Some(rest);
        }
        let (subcommand, rest) = rest.split_first()?;
        if !self.subcommands.contains(&subcommand.as_str()) {
            return None;
        }
        // The versions of tools come first in `mise exec node@22 -- npm ci`.
        if self.name == "mise"
            && let Some(dashes) = rest.iter().position(|word| word == "--")
        {
            return Some(&rest[dashes + 1..]);
        }
        Some(self.skip_options(rest))
    }

    /// Skips the leading options with their values, and numbers such as the seconds of `timeout`.
    pub fn skip_options<'w>(&self, mut words: &'w [String]) -> &'w [String] {
        while let [word, rest @ ..] = words
            && word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
        {
            let takes_value = self.value_options.contains(&word.as_str());
            words = rest.get(usize::from(takes_value)..).unwrap_or_default();
        }
        words
    }
}
