//! Reads one `Program` with its arguments: which flags it has, and which command it starts.

use std::fmt;

use crate::invocation::is_project_tool;
use crate::launcher::{self, LauncherKind};

pub const PACKAGE_MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
/// These take several goals, in any order.
pub const GOAL_RUNNERS: [&str; 8] =
    ["make", "just", "task", "rake", "mvn", "mvnw", "gradle", "gradlew"];
/// The value of these options of `git` and `gh` is the user's text, even if it looks like a flag.
const TEXT_OPTIONS: [&str; 7] =
    ["--message", "--trailer", "--body", "--title", "--notes", "--grep", "-S"];
/// These come before git's subcommand, and take the next word.
const GIT_OPTIONS: [&str; 4] = ["-C", "-c", "--git-dir", "--work-tree"];
/// Each row has a command and two spellings of one of its flags. An empty command stands for all.
const FLAG_ALIASES: [(&str, &str, &str); 10] = [
    ("", "--force", "-f"),
    ("", "--recursive", "-r"),
    ("", "--global", "-g"),
    ("rm", "-R", "-r"),
    ("sed", "--in-place", "-i"),
    ("docker", "--volumes", "-v"),
    ("git add", "--all", "-A"),
    ("git commit", "--all", "-a"),
    ("git commit", "--no-verify", "-n"),
    ("git rebase", "--interactive", "-i"),
];
/// More letters after one dash are a word, and not a group of short flags.
const MAX_JOINED_LETTERS: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    /// This is the program as the command spells it, with its folder.
    pub written: String,
    pub arguments: Vec<String>,
    /// It was given as `npm run NAME`.
    has_run_word: bool,
}

impl Program {
    /// Reads a program from unquoted words, and also returns the folder that `git -C` names.
    ///
    /// The arguments leave out what does not change the action: git's own options, the `run` of
    /// `npm run` and cargo's `+toolchain`. A message becomes `…`.
    pub fn parse(words: &[String]) -> Option<(Self, Option<&str>)> {
        let (written, mut rest) = words.split_first()?;
        let name = program_name(written);
        let mut folder = None;
        while name == "git"
            && let [option, more @ ..] = rest
            && option.starts_with('-')
            && !more.is_empty()
        {
            if option == "-C" {
                folder = Some(more[0].as_str());
            }
            rest = &more[usize::from(GIT_OPTIONS.contains(&option.as_str()))..];
        }
        let is_noise = |word: &&String| {
            (*word == "run" && PACKAGE_MANAGERS.contains(&name))
                || (word.starts_with('+') && name == "cargo")
        };
        let mut words = rest.iter().skip_while(is_noise);
        let mut arguments = Vec::new();
        while let Some(word) = words.next() {
            arguments.push(word.clone());
            // To a commit, `-S` means to sign it.
            let signs = word == "-S" && arguments[0] == "commit";
            let takes_text = is_text_option(name, word) && !signs;
            if takes_text && words.next().is_some() {
                arguments.push("…".to_owned());
            }
        }
        let has_run_word = rest.first().is_some_and(|first| first == "run" && is_noise(&first));
        Some((Self { written: written.clone(), arguments, has_run_word }, folder))
    }

    /// Returns the program's name without its folder and its Windows extension.
    pub fn name(&self) -> &str {
        program_name(&self.written)
    }

    /// Returns the arguments that are not flags.
    pub fn operands(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-'))
    }

    pub fn flags(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().map(String::as_str).filter(|word| word.starts_with('-'))
    }

    pub fn is_git(&self, subcommand: &str) -> bool {
        self.name() == "git" && self.arguments.first().is_some_and(|first| first == subcommand)
    }

    /// Returns whether it has `flag` under any of its names. Asking for `-rf` asks for both
    /// letters.
    pub fn has_flag(&self, flag: &str) -> bool {
        if self.has_flag_as_spelled(flag) {
            return true;
        }
        if let Some(letters) = joined_letters(flag).filter(|letters| letters.len() > 1) {
            return letters.chars().all(|letter| self.has_flag(&format!("-{letter}")));
        }
        let flag = flag.trim_end_matches('*');
        let applies = |command: &str| match command.strip_prefix("git ") {
            Some(subcommand) => self.is_git(subcommand),
            None => self.name().starts_with(command),
        };
        let has_alias = FLAG_ALIASES.iter().any(|&(command, long, short)| {
            let alias = if flag == long { short } else { long };
            (flag == long || flag == short) && applies(command) && self.has_flag_as_spelled(alias)
        });
        let forces_by_refspec =
            || self.is_git("push") && self.operands().any(|refspec| refspec.starts_with('+'));
        has_alias || (matches!(flag, "--force" | "-f") && forces_by_refspec())
    }

    /// Returns whether it has `flag` under that very name. A final `*` matches any suffix.
    pub fn has_flag_as_spelled(&self, flag: &str) -> bool {
        let letter = joined_letters(flag).filter(|letters| letters.len() == 1);
        self.flags().take_while(|own| *own != "--" || self.name() != "git").any(|own| {
            let name = own.split(['=', '.']).next().unwrap_or(own);
            own == flag
                || (name == flag && !own.ends_with("=false"))
                || flag.strip_suffix('*').is_some_and(|prefix| own.starts_with(prefix))
                || joined_letters(name).zip(letter).is_some_and(|(all, one)| all.contains(one))
        })
    }

    /// Returns the ways to write it on one line that a pattern may expect: with and without its
    /// folder, with the `run` of a package manager, and with each goal by itself.
    pub fn spellings(&self) -> Vec<String> {
        let name = self.name();
        let arguments = self.arguments.join(" ").replace('\n', " ");
        let line = |start: &str| format!("{start} {arguments}").trim_end().to_owned();
        let mut lines = vec![line(name)];
        if self.written != name {
            lines.extend([line(&self.written), line(self.written.trim_start_matches("./"))]);
        }
        // `python3.12` is `python3`, which a rule may well tell from `python`.
        if let Some((major, _)) = name.split_once('.').filter(|_| without_version(name) != name) {
            lines.push(line(major));
        }
        if self.has_run_word {
            lines.push(line(&format!("{name} run")));
        }
        if GOAL_RUNNERS.contains(&name) {
            lines.extend(self.operands().skip(1).map(|goal| format!("{name} {goal}")));
        }
        lines
    }

    /// Returns the commands that `bash -c`, `mise exec -c` or `eval` is given.
    pub(crate) fn inline_script(&self) -> Option<String> {
        if self.name() == "eval" {
            Some(self.arguments.join(" "))
        } else if launcher::kind_of(self.name()) == Some(LauncherKind::Shell) && self.has_flag("-c")
        {
            self.operands().last().map(str::to_owned)
        } else if self.name() == "mise" {
            let own = self.arguments.iter().take_while(|word| *word != "--");
            let joined = own.clone().find_map(|word| word.strip_prefix("--command="));
            let mut apart = own.skip_while(|word| !matches!(word.as_str(), "-c" | "--command"));
            joined.map(str::to_owned).or_else(|| apart.nth(1).cloned())
        } else {
            None
        }
    }

    /// Returns the words of the command that this program starts, if it starts one. `arguments`
    /// are its arguments as written, and `is_tool` knows further tools that `pnpm NAME` may run.
    pub(crate) fn launched<'w>(
        &self,
        arguments: &'w [String],
        is_tool: fn(&str) -> bool,
    ) -> Option<&'w [String]> {
        let name = tool_name(&self.written);
        if name == "find" {
            let exec = arguments.iter().position(|word| word == "-exec")?;
            return Some(&arguments[exec + 1..]);
        }
        if self.starts_nothing(name) {
            return None;
        }
        launcher::named(name).find_map(|launcher| {
            let command = launcher.command_in(arguments);
            if command.is_some() || !launcher::TOOL_RUNNERS.contains(&name) {
                return command;
            }
            let command = launcher.skip_options(arguments);
            let is_own_verb = arguments.first().is_some_and(|first| first == "rm");
            let runs_tool = is_project_tool(command.first()?) || is_tool(&arguments[0]);
            (runs_tool && !is_own_verb).then_some(command)
        })
    }

    /// Returns whether a launcher is given code, only checks a script, or runs it out of sight.
    fn starts_nothing(&self, name: &str) -> bool {
        match launcher::kind_of(name) {
            Some(LauncherKind::Foreign) => true,
            // These join the flag for code to others, as in `perl -0pe`.
            _ if matches!(name, "perl" | "ruby") => {
                self.flags().any(|flag| !flag.starts_with("--") && flag.ends_with(['e', 'E', 'c']))
            }
            Some(LauncherKind::Interpreter | LauncherKind::Shell) => {
                self.arguments.first().is_some_and(|first| matches!(&**first, "-c" | "-e" | "-n"))
            }
            _ => name == "command" && self.has_flag("-v"),
        }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.written)?;
        self.arguments.iter().try_for_each(|argument| write!(formatter, " {argument}"))
    }
}

/// To git, a group of short flags that ends in `m`, such as `-qam`, gives a message too.
pub(crate) fn is_text_option(program: &str, word: &str) -> bool {
    match program {
        "git" => {
            TEXT_OPTIONS.contains(&word) || joined_letters(word).is_some_and(|it| it.ends_with('m'))
        }
        "gh" => TEXT_OPTIONS.contains(&word) || ["-b", "-t"].contains(&word),
        _ => false,
    }
}

/// Returns the letters of a group of short flags, such as `rf` for `-rf`.
fn joined_letters(flag: &str) -> Option<&str> {
    let letters = flag.strip_prefix('-')?;
    let are_letters = letters.bytes().all(|byte| byte.is_ascii_alphabetic());
    (are_letters && letters.len() <= MAX_JOINED_LETTERS).then_some(letters)
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or_default()
}

fn program_name(written: &str) -> &str {
    let name = file_name(written);
    [".exe", ".cmd", ".bat"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

/// Strips the version from a name such as `pip3` or `python3.12`.
pub fn without_version(name: &str) -> &str {
    name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.')
}

/// Returns one name for all the ways to call a tool, such as `python3.12` or `./gradlew.bat`.
pub(crate) fn tool_name(written: &str) -> &str {
    let name = program_name(written);
    match without_version(name) {
        "python" | "py" => "python",
        "pip" => "pip",
        "gradlew" => "gradle",
        "mvnw" => "mvn",
        _ => name,
    }
}
