//! A program with its arguments, as a rule names it or as a call runs it.

use std::fmt;

use serde::{Deserialize, Serialize};

pub const PACKAGE_MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
/// Their goals may come in any order.
const GOAL_RUNNERS: [&str; 5] = ["make", "mvn", "mvnw", "gradle", "gradlew"];
/// Their value is the user's text, whatever it looks like.
const TEXT_OPTIONS: [&str; 8] =
    ["-m", "-am", "--message", "--body", "--title", "--notes", "--grep", "-S"];
/// These come before git's subcommand, and take the next word.
const GIT_OPTIONS: [&str; 4] = ["-C", "-c", "--git-dir", "--work-tree"];
/// The program that both spellings hold for, or nothing for all.
const SAME_FLAGS: [(&str, &str, &str); 10] = [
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
/// More letters after one dash are a word, as in `-race`.
const MAX_JOINED_LETTERS: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Invocation {
    /// As it is written, with its folder. In a rule, `*` is any program.
    pub written: String,
    pub arguments: Vec<String>,
}

impl Invocation {
    /// Also returns the folder that `git -C` names.
    pub fn of(words: &[String]) -> Option<(Self, Option<&str>)> {
        let (written, mut rest) = words.split_first()?;
        let mut invocation = Self { written: written.clone(), arguments: Vec::new() };
        let (program, mut folder) = (invocation.program().to_owned(), None);
        while let ("git", [option, more @ ..]) = (&*program, rest)
            && option.starts_with('-')
            && !more.is_empty()
        {
            folder = (option == "-C").then_some(&*more[0]).or(folder);
            rest = &more[usize::from(GIT_OPTIONS.contains(&&**option))..];
        }
        let mut words = rest.iter();
        while let Some(word) = words.next() {
            let is_first = invocation.arguments.is_empty();
            let says_nothing = (word == "run" && PACKAGE_MANAGERS.contains(&&*program))
                || (word.starts_with('+') && program == "cargo");
            if !(is_first && says_nothing) {
                invocation.arguments.push(word.clone());
            }
            if TEXT_OPTIONS.contains(&&**word) && ["git", "gh"].contains(&&*program) {
                invocation.arguments.extend(words.next().map(|_| "…".to_owned()));
            }
        }
        Some((invocation, folder))
    }

    pub fn of_rule(command: &str) -> Option<Self> {
        let is_placeholder = |word: &String| word.starts_with(['<', '…']) || word == "...";
        let mut words = shlex::split(command)?;
        words.retain(|word| !is_placeholder(word));
        if words.iter().any(|word| ["|", "&&", ";"].contains(&&**word)) {
            return None;
        }
        let first = words.first_mut()?;
        if !first.contains('/') {
            first.make_ascii_lowercase();
        }
        Self::of(&words).map(|(invocation, _)| invocation)
    }

    pub fn program(&self) -> &str {
        let name = self.written.rsplit(['/', '\\']).next().unwrap_or_default();
        name.trim_end_matches(".exe").trim_end_matches(".cmd")
    }

    /// The arguments that are no flags.
    pub fn plain(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-'))
    }

    pub fn flags(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().map(String::as_str).filter(|word| word.starts_with('-'))
    }

    pub fn is_git(&self, subcommand: &str) -> bool {
        self.program() == "git" && self.arguments.first().is_some_and(|first| first == subcommand)
    }

    /// Whether `call` does all that this names. `pip` stands for `pip3` too.
    pub fn covers(&self, call: &Self) -> bool {
        let (own, called) = (self.program(), call.program());
        let unnumbered = called.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
        (own == "*" || own == called || own == unnumbered) && self.covers_arguments(call)
    }

    /// The same, where only this very spelling of the program will do.
    pub fn covers_exactly(&self, call: &Self) -> bool {
        let is_same = match self.written.contains('/') {
            true => call.written.ends_with(self.written.trim_start_matches("./")),
            false => self.written == "*" || self.written == call.program(),
        };
        is_same && self.covers_arguments(call)
    }

    fn covers_arguments(&self, call: &Self) -> bool {
        let mut called = call.with_previous();
        self.with_previous().all(|(previous, word)| {
            if word.starts_with('-') {
                // `-f` means something else to most programs, so a bare `--force` is taken as written.
                let is_literal = self.written == "*" && call.program() != "git";
                return if is_literal { call.has_spelling(word) } else { call.has_flag(word) };
            }
            if previous.starts_with('-') || GOAL_RUNNERS.contains(&call.program()) {
                let is_it = |it: &String| it.rsplit('=').next().is_some_and(|it| is_same(word, it));
                return call.arguments.iter().any(is_it);
            }
            // A word after a flag may be that flag's value.
            let is_it = |it: &str| is_same(word, it) || call.means_install(word, it);
            let next = called.find(|(previous, it)| {
                is_it(it) || !(it.starts_with('-') || previous.starts_with('-'))
            });
            next.is_some_and(|(_, it)| is_it(it))
        })
    }

    fn with_previous(&self) -> impl Iterator<Item = (&str, &str)> {
        let words = self.arguments.iter().map(String::as_str);
        std::iter::once("").chain(words.clone()).zip(words)
    }

    fn means_install(&self, wanted: &str, word: &str) -> bool {
        PACKAGE_MANAGERS.contains(&self.program())
            && ["install", "i"].contains(&wanted)
            && ["install", "i", "add"].contains(&word)
    }

    /// In any of its spellings. `-rf` is both of its letters.
    pub fn has_flag(&self, flag: &str) -> bool {
        if self.has_spelling(flag) {
            return true;
        }
        if let Some(letters) = joined_letters(flag).filter(|letters| letters.len() > 1) {
            return letters.chars().all(|letter| self.has_flag(&format!("-{letter}")));
        }
        let flag = flag.trim_end_matches('*');
        let holds = |command: &str| match command.strip_prefix("git ") {
            Some(subcommand) => self.is_git(subcommand),
            None => command.is_empty() || self.program().starts_with(command),
        };
        let has_other = SAME_FLAGS.iter().any(|(command, long, short)| {
            let other = if flag == *long { short } else { long };
            (flag == *long || flag == *short) && holds(command) && self.has_spelling(other)
        });
        let forces_by_plus = || self.is_git("push") && self.plain().any(|it| it.starts_with('+'));
        has_other || (["--force", "-f"].contains(&flag) && forces_by_plus())
    }

    fn has_spelling(&self, flag: &str) -> bool {
        let letter = joined_letters(flag).filter(|letters| letters.len() == 1);
        self.flags().take_while(|own| *own != "--" || self.program() != "git").any(|own| {
            let name = own.split(['=', '.']).next().unwrap_or(own);
            own == flag
                || (name == flag && !own.ends_with("=false"))
                || flag.strip_suffix('*').is_some_and(|start| own.starts_with(start))
                || joined_letters(name).zip(letter).is_some_and(|(all, one)| all.contains(one))
        })
    }
}

fn joined_letters(flag: &str) -> Option<&str> {
    flag.strip_prefix('-').filter(|letters| {
        letters.len() <= MAX_JOINED_LETTERS && letters.bytes().all(|it| it.is_ascii_alphabetic())
    })
}

fn is_same(one: &str, other: &str) -> bool {
    let bare = |word| str::trim_start_matches(word, "./").trim_end_matches('/');
    one.eq_ignore_ascii_case(other) || (bare(one) == bare(other) && !bare(one).is_empty())
}

impl fmt::Display for Invocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let program = Some(&self.written).filter(|written| *written != "*");
        let words: Vec<&str> =
            program.into_iter().chain(&self.arguments).map(String::as_str).collect();
        formatter.write_str(words.join(" ").replace("--force*", "--force").as_str())
    }
}
