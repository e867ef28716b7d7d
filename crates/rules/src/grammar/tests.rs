use std::path::Path;

use proptest::prelude::*;

use super::*;
use crate::check::{Attempt, Facts, FileChange, FileEdit, Intent, Site};

/// `call` is a command, or `edit PATH`.
fn is_breach(rule: &str, call: &str) -> bool {
    let intent = match call.strip_prefix("edit ") {
        Some(path) => Intent::Edits(vec![FileEdit::of_path(FileChange::Update, path)]),
        None => Intent::Command(call.to_owned()),
    };
    let project = Path::new("/nowhere/shop");
    let site = Site::new(project, project, Path::new("/nowhere"), Facts::Live);
    let attempt = Attempt::new(&intent, &site);
    // The hooks get each check through its JSON.
    let stored = |ban: &Ban| serde_json::to_string(&ban.compile(project)).unwrap();
    let mut checks = read(rule).into_iter().map(|ban| serde_json::from_str::<Check>(&stored(&ban)));
    checks.any(|check| check.unwrap().breach(&attempt, &site, &Vec::new()).is_some())
}

#[test]
fn another_spelling_of_the_same_thing_is_stopped_too() {
    for (rule, command) in [
        ("Don't touch dist/.", "make &> dist/log.txt"),
        ("Don't touch dist/.", "make 2>> dist/errors"),
        ("Don't touch dist/.", r"Remove-Item -Recurse -Force dist\old"),
        ("Don't touch dist/.", "Set-Content -Value 1 -Path dist/a.js"),
        ("Never run rm -rf.", "remove-item build -Recurse -Force"),
        ("Never run `just deploy`.", "just build deploy"),
        ("Never run npm install.", "mise exec --command='npm install'"),
        (
            "Never push to main.",
            "git switch main; git push -u origin \"$(git branch --show-current)\"",
        ),
        (
            "Never push to main.",
            "git switch main; B=`git rev-parse --abbrev-ref HEAD`; git push o $B",
        ),
    ] {
        assert!(is_breach(rule, command), "{command}");
    }
    for (rule, command) in [
        ("Don't touch 1/.", "make 2>&1"),
        ("Don't touch dist/.", "Set-Content notes.txt dist"),
        ("Don't touch dist/.", "pnpm rm dist"),
        ("Never push to main.", "git switch main; git push origin $TAG"),
    ] {
        assert!(!is_breach(rule, command), "{command}");
    }
}

#[test]
fn a_command_is_seen_wherever_it_really_runs() {
    for (command, runs) in [
        ("cd api && git push origin main", true),
        ("env -i GIT_TRACE=1 /usr/bin/git -C api -c a=b push -u origin HEAD:main", true),
        ("bash -lc 'make; sudo -u ci git push origin +refs/heads/main'", true),
        ("echo $(git push origin main)", true),
        ("timeout 30 git push origin main 2>&1 | tail -1", true),
        ("git checkout main && git push", true),
        ("echo 'git push origin main'", false),
        ("cat > notes.md <<EOF\ngit push origin main\nEOF", false),
        ("git commit -m 'git push origin main' # git push origin main", false),
        ("git push origin main:backup", false),
        ("git push --dry-run origin main", false),
        ("git checkout main && git switch -c fix && git push", false),
    ] {
        assert_eq!(is_breach("Never push to main.", command), runs, "{command}");
    }
}

/// A test puts a banned command in place of `{}`.
const LAUNCHERS: &[&str] = &[
    "sudo {}",
    "sudo -n -u ci {}",
    "doas -u ci {}",
    "env -u A B=1 {}",
    "time {}",
    "timeout -s KILL 5 {}",
    "nohup {}",
    "exec {}",
    "command {}",
    "arch -arm64 {}",
    "nice -n 5 {}",
    "watch -n 1 {}",
    "echo a | xargs -n 1 {}",
    "find . -exec {} +",
    "eval '{}'",
    "bash -lc '{}'",
    "sh -c '{}'",
    "zsh -c '{}'",
    "dash -c '{}'",
    "fish -c '{}'",
    "npx -y -p a {}",
    "npx.cmd {}",
    "bunx {}",
    "pnpx {}",
    "uvx --from a {}",
    "uv run --with a {}",
    "uv run -m {}",
    "uv --directory api run {}",
    "poetry run {}",
    "poetry -C api run {}",
    "pipenv run {}",
    "pdm run {}",
    "pipx run --spec a {}",
    "bundle exec {}",
    "npm exec -- {}",
    "npm --prefix web exec {}",
    "pnpm exec {}",
    "pnpm --filter web exec {}",
    "pnpm dlx {}",
    "pnpm {}",
    "yarn exec {}",
    "yarn dlx {}",
    "yarn {}",
    "mise exec -- {}",
    "mise exec node@22 -- {}",
    "mise x -- {}",
    "mise -E prod exec -- {}",
    "mise --env prod x -- {}",
    "mise exec node@20 --command '{}'",
    "python -m {}",
    "python3.12 -X dev -m {}",
    "py -3 -m {}",
    "node bin/{}",
    "php {}",
    "ruby bin/{}",
    "perl bin/{}",
    "bash -x bin/{}",
    "sudo env A=1 mise exec -- uv run python -m {}",
];

#[test]
fn a_ban_holds_through_every_launcher() {
    for launcher in LAUNCHERS {
        for (rule, stopped, spared) in [
            ("Never run npm install.", "npm install", "npm test"),
            ("Never run prisma migrate reset.", "prisma migrate reset", "prisma migrate dev"),
            ("No --no-verify.", "git commit --no-verify", "git commit"),
            ("Don't touch migrations/.", "rm migrations/1.sql", "rm notes.txt"),
        ] {
            let command = launcher.replace("{}", stopped);
            let removes_package = command.starts_with("pnpm rm") || command.starts_with("yarn rm");
            assert_eq!(is_breach(rule, &command), !removes_package, "{command}");

            let command = launcher.replace("{}", spared);
            assert!(!is_breach(rule, &command), "{command}");
        }
    }
}

#[test]
fn a_banned_flag_counts_for_the_program_that_takes_it() {
    for (command, is_passed) in [
        ("uv --no-cache run pytest", true),
        ("pipx run --no-cache black .", true),
        ("mise exec -- docker build --no-cache .", true),
        ("mise exec -- echo --no-cache", false),
        ("env A=1 git commit -m --no-cache", false),
    ] {
        assert_eq!(is_breach("Never use --no-cache.", command), is_passed, "{command}");
    }
}

#[test]
fn a_launcher_is_followed_only_to_what_it_runs_here() {
    for (command, runs) in [
        ("pnpm --filter web playwright test", true),
        ("command -v playwright", false),
        ("python -c playwright", false),
        ("perl -lne playwright", false),
        ("bash -n playwright", false),
        ("uv add playwright", false),
        ("pnpm add playwright", false),
        ("mise use playwright", false),
        ("ssh playwright", false),
    ] {
        assert_eq!(is_breach("Never run `playwright`.", command), runs, "{command}");
    }
}

#[test]
fn a_flag_after_a_long_message_is_seen_and_one_inside_it_is_not() {
    let commit =
        |inside, after| format!("git commit -m \"$(cat <<'EOF'\n{inside}\nEOF\n)\" {after}");
    assert!(is_breach("No --no-verify.", &commit("Fix", "--no-verify")));
    assert!(!is_breach("No --no-verify.", &commit("--no-verify", "")));
}

#[test]
fn a_word_that_may_narrow_a_rule_leaves_it_a_reminder() {
    for rule in [
        "Don't change the public API in src/lib.rs.",
        "Never run rm -rf outside the project.",
        "Don't forget to run cargo fmt.",
        "If the tests fail, don't push.",
        "Don't push before the tests pass.",
        "Never force push, except on your own branches.",
        "Never use `any`.",
        "Don't commit secrets.",
        "Add a line to NOTES.md: Don't run npm publish.",
        "前端目录用 pnpm，不要用 npm",
        "不能修改 dev.toml，提示只读",
        "The run did not use --force.",
        "npm 不能用",
        "`git status` (read-only) and `npm test`",
        "Run `npm test` read-only",
        "| review | (no commits) |",
        "Never run bare `viewer`.",
        "Never undo it with `git checkout <path>`.",
        "不要在 src/api.ts 里写业务逻辑",
    ] {
        assert_eq!(read(rule), [], "{rule}");
    }
}

#[test]
fn an_exception_narrows_a_check() {
    for (rule, stopped, spared) in [
        (
            "Don't touch config/ except config/dev.toml.",
            "edit config/a.toml",
            "edit config/dev.toml",
        ),
        (
            "Never force push; --force-with-lease is fine.",
            "git push -f",
            "git push --force-with-lease",
        ),
        ("Use uv run pytest, never bare pytest.", "pytest -q", "uv run pytest -q"),
        ("In web/, use pnpm, not npm.", "cd web && npm ci", "cd api && npm ci"),
        ("## Tools Use pnpm, not npm.", "npm ci", "npm -v && npm view react"),
        ("Don't run cargo test, run only what you changed.", "cargo test", "cargo test parser"),
        (".env 里有密钥，不要提交", "git add .env", "git commit -m fix"),
        ("Use pnpm, not npm.", "mise exec -- npm install", "mise exec -- pnpm install"),
        ("Use python3, not python.", "python a.py", "python3 a.py"),
        ("不要手动改 dist/", "echo a > dist/a.js", "rm -rf dist"),
    ] {
        assert!(is_breach(rule, stopped) && !is_breach(rule, spared), "{rule}");
    }
}

#[test]
fn a_request_must_name_what_is_banned() {
    for (rule, asks, does_not) in [
        ("Never push to main.", "Push this fix to main.", "Commit and push."),
        ("Never push to main.", "Land it on main.", "Why did you push to main?!"),
        ("Never push to main.", "Can you push to main?", "Pull main and push your branch."),
        ("别动 migrations/", "加一个迁移", "The migrations look fine."),
        ("不要推送到 main", "这次直接推到 main 吧", "还是别推到 main"),
        ("Use pnpm, not npm.", "Try it with npm.", "Install lodash."),
        ("Don't touch migrations/.", "Add a migration for it.", "Look at migrations/ and explain."),
    ] {
        let is_asked = |message| read(rule)[0].is_asked_for_in(message, "");
        assert!(is_asked(asks) && !is_asked(does_not), "{rule}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_quick_test_misses_no_rule(
        words in prop::collection::vec(prop::sample::select(vec![
            "never", "use", "run", "git", "push", "`rm -rf`", "or", ",", "-f", "a/", "*.rs", "**", ".", "(", "not",
            "to", "main", "别", "动", "目录", "、", "“", "'", "npx", "except", "edit", "it", "always", "pnpm",
        ]), 0..9),
    ) {
        let rule = words.join(" ");
        prop_assert!(read(&rule).is_empty() || may_have_bans(&rule));
        is_breach(&rule, &rule);
    }
}
