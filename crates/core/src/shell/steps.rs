//! Enough of a shell command's shape to tell what it did, and when a later one repeats it.

/// Programs that look around, move files or steer the shell. How they end says nothing of the project.
const INCIDENTAL: &str = "awk basename cat cd chmod cp cut date df diff dirname do done du echo elif else env esac exit export \
    false fd fi file find for grep head if jq kill less ln ls lsof mkdir mv nl pgrep pkill popd printf ps pushd pwd read \
    realpath rg rm rmdir sed set sleep sort source stat tail tee test then touch tr tree true type uniq unset until wait wc \
    which while xargs case [ [[ { } . : open command break continue return local trap";
const GIT_CHANGES: &[&str] =
    &["push", "pull", "commit", "merge", "rebase", "cherry-pick", "revert"];
const GITHUB_CHANGES: &[&str] = &[
    "create", "comment", "close", "reopen", "merge", "edit", "review", "ready", "delete", "-f",
    "-F", "-X", "--method",
];
const TEST_FILTERS: &[&str] =
    &["-run", "-k", "-t", "--filter", "--grep", "--tests", "-Dtest", "-only-testing"];
const LAUNCHERS: &[&str] = &["sudo", "time", "timeout", "nohup", "exec", "env"];
const CHECK_WORDS: &str = "test tests pytest unittest jest vitest rspec phpunit nextest ctest tox check build lint eslint \
    clippy tsc mypy ruff vet typecheck make compile verify ci e2e mvn gradle gradlew xcodebuild";

/// One command of a chain, without the pipes and redirections that follow it.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    words: Vec<String>,
    /// How many of the first words only prepare the program: `RUST_LOG=1 timeout 60`.
    preamble: usize,
    /// Where an earlier `cd` of the chain went.
    pub folder: Option<String>,
}

impl Step {
    pub fn text(&self) -> String {
        self.words.join(" ")
    }

    pub fn program(&self) -> &str {
        self.words[self.preamble].rsplit(['/', '\\']).next().unwrap_or_default()
    }

    /// The program with its subcommands or script: `cargo test`, `npm run build`, `python3 tools/gen.py`.
    pub fn family(&self) -> String {
        // A git command that stopped on a conflict is finished by another, so they are one family.
        if self.program() == "git" {
            return if self.words.iter().any(|word| word == "push") { "git push" } else { "git" }
                .to_owned();
        }
        let is_name = |word: &&String| {
            word.starts_with(char::is_alphabetic) && !word.contains(['/', '.', '=', '"', '\''])
        };
        let arguments = self.arguments();
        let mut named: Vec<&str> =
            arguments.iter().take(2).take_while(is_name).map(String::as_str).collect();
        if let Some(check) = named.iter().position(|word| is_check_word(word)) {
            named.truncate(check + 1);
        } else if named.is_empty() && !is_check_word(self.program()) {
            let length = if arguments.first().is_some_and(|first| first == "-m") { 2 } else { 1 };
            named.extend(arguments.iter().take(length).map(String::as_str));
        }
        [&[self.program()], &named[..]].concat().join(" ")
    }

    /// Whether it tests, builds or lints.
    pub fn is_check(&self) -> bool {
        !matches!(self.program(), "git" | "gh")
            && self.family().split([' ', ':', '-', '_', '.', '/']).any(is_check_word)
    }

    pub fn is_test(&self) -> bool {
        self.is_check()
            && ["test", "jest", "spec", "phpunit", "tox", "e2e"]
                .iter()
                .any(|word| self.family().contains(word))
    }

    /// What is worth knowing of it for another time. Of a command that posts something, that is its name alone.
    pub fn reusable_text(&self) -> Option<String> {
        let has =
            |wanted: &[&str]| self.arguments().iter().any(|word| wanted.contains(&word.as_str()));
        let asks_version =
            self.arguments().len() == 1 && has(&["version", "--version", "-V", "--help", "-h"]);
        let needs_variable =
            self.words.iter().any(|word| word.trim_start_matches('"').starts_with('$'));
        match self.program() {
            _ if asks_version || self.is_inline_script() => None,
            "git" => None,
            program if needs_variable || (program == "gh" && has(GITHUB_CHANGES)) => {
                Some(format!("{} …", self.family()))
            }
            _ => Some(self.text()),
        }
    }

    /// Whether it picks out single tests by name.
    pub fn is_filtered(&self) -> bool {
        let is_filter = |word: &String| {
            TEST_FILTERS.iter().any(|filter| word.split(['=', ':']).next() == Some(filter))
        };
        self.is_check()
            && self.arguments().iter().any(|word| is_filter(word) || word.contains("::"))
    }

    fn is_inline_script(&self) -> bool {
        let is_inline = |first: &String| matches!(first.as_str(), "-c" | "-e" | "-" | "-p");
        let is_interpreter = ["python", "node", "ruby", "perl", "bash", "sh"]
            .iter()
            .any(|name| self.program().starts_with(name));
        is_interpreter && self.arguments().first().is_none_or(is_inline)
    }

    /// Whether this step's success shows that `failed` would pass too. A check must not be narrower.
    pub fn vouches_for(&self, failed: &Self) -> bool {
        let is_wide =
            |word: &&String| word.starts_with('-') || matches!(word.as_str(), "." | "./...");
        let is_narrower = self
            .arguments()
            .iter()
            .filter(|word| !is_wide(word))
            .any(|word| !failed.words.contains(word));
        self.family() == failed.family() && !(self.is_check() && is_narrower)
    }

    fn arguments(&self) -> &[String] {
        &self.words[self.preamble + 1..]
    }

    fn does_work(&self) -> bool {
        match self.program() {
            "git" => {
                self.arguments().iter().take(3).any(|word| GIT_CHANGES.contains(&word.as_str()))
            }
            program => {
                self.words[self.preamble]
                    .starts_with(|first: char| first.is_alphabetic() || "./~".contains(first))
                    && !INCIDENTAL.split(' ').any(|name| name == program)
            }
        }
    }
}

fn is_check_word(word: &str) -> bool {
    CHECK_WORDS.split(' ').any(|check| check == word)
}

/// The steps of `command` that do more than look around.
pub fn working_steps(command: &str) -> Vec<Step> {
    let mut folder = None;
    let mut steps = Vec::new();
    for words in split(command) {
        let is_preamble = |word: &&String| {
            LAUNCHERS.contains(&word.as_str())
                || word.contains('=')
                || word.starts_with(|first: char| first.is_ascii_digit())
        };
        let preamble = words.iter().take_while(is_preamble).count();
        let step = Step { words, preamble, folder: folder.clone() };
        if preamble == step.words.len() {
            continue;
        } else if step.program() == "cd" {
            folder = step.arguments().first().cloned();
        } else if step.does_work() {
            steps.push(step);
        }
    }
    steps
}

/// The words of each command in a chain. A here-document ends the reading, since its lines are data.
fn split(command: &str) -> Vec<Vec<String>> {
    let (mut commands, mut words, mut word) = (Vec::new(), Vec::new(), String::new());
    let (mut quote, mut substitutions, mut is_piped) = (None, 0_u32, false);
    let mut characters = command.chars().chain(['\n']).peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' if characters.next_if_eq(&'\n').is_some() => {}
            '\\' if quote != Some('\'') => {
                word.extend([character].into_iter().chain(characters.next()))
            }
            '<' if quote != Some('\'') && characters.peek() == Some(&'<') => break,
            _ if quote.is_some() || matches!(character, '"' | '\'') => {
                quote = if quote == Some(character) { None } else { quote.or(Some(character)) };
                word.push(character);
            }
            _ if substitutions > 0 || (character == '(' && word.ends_with('$')) => {
                substitutions =
                    substitutions + u32::from(character == '(') - u32::from(character == ')');
                word.push(character);
            }
            '#' if word.is_empty() => while characters.next_if(|next| *next != '\n').is_some() {},
            '>' | '<' => {
                if word.parse::<u8>().is_ok() {
                    word.clear();
                }
                characters.next_if_eq(&'&');
                is_piped = true;
            }
            ' ' | '\t' | '\r' | '\n' | ';' | '&' | '|' | '(' | ')' => {
                let finished = std::mem::take(&mut word);
                words.extend((!finished.is_empty() && !is_piped).then_some(finished));
                if character == '|' && characters.next_if_eq(&'|').is_none() {
                    is_piped = true;
                } else if !matches!(character, ' ' | '\t' | '\r') {
                    commands.push(std::mem::take(&mut words));
                    is_piped = false;
                }
            }
            _ => word.push(character),
        }
    }
    commands.push(words);
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(command: &str) -> Step {
        working_steps(command).remove(0)
    }

    #[test]
    fn a_chain_is_reduced_to_its_work() {
        for (command, expected) in [
            ("cd web && CI=1 npm run build 2>&1 | tail -5; echo done", vec!["CI=1 npm run build"]),
            ("grep -r 'a && make' . | xargs wc || true", vec![]),
            (
                "# don't\n(cargo fmt && cargo test \\\n --all) > log",
                vec!["cargo fmt", "cargo test --all"],
            ),
            (
                "git add . && git commit -m \"$(cat <<'EOF'\nmake it\nEOF\n)\"",
                vec!["git commit -m"],
            ),
            ("ID=$(make id | head -1); git status", vec![]),
        ] {
            assert_eq!(
                working_steps(command).iter().map(Step::text).collect::<Vec<_>>(),
                expected,
                "{command}"
            );
        }
    }

    #[test]
    fn one_off_acts_are_not_offered_again() {
        for (command, expected) in [
            ("gh pr comment 7 --body hi", Some("gh pr comment …")),
            ("gh pr diff $number", Some("gh pr diff …")),
            ("gh pr checks 7", Some("gh pr checks 7")),
            ("go version", None),
            ("python3 -c 'print(1)'", None),
        ] {
            assert_eq!(step(command).reusable_text().as_deref(), expected);
        }
    }

    #[test]
    fn only_a_run_as_wide_vouches_for_a_failed_check() {
        for (passed, failed, expected) in [
            ("go test ./...", "go test ./queue -run TestRetry", true),
            ("go test ./mail", "go test ./queue", false),
            ("cargo test retry", "cargo test", false),
            ("pytest -q", "pytest tests/test_a.py", true),
            ("cargo build", "cargo test", false),
            ("git commit -m x", "git merge topic", true),
            ("git commit -m x", "git push", false),
            ("git push origin HEAD", "git push", true),
        ] {
            assert_eq!(step(passed).vouches_for(&step(failed)), expected, "{passed} for {failed}");
        }
    }
}
