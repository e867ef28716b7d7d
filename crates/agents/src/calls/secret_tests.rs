//! These tests cover calls that print a secret, and calls that only seem to. Every secret here is
//! made up.

use super::*;

const ALONE: &str = "«Marlin.quay»";

fn ran(command: &str, output: &str, is_error: bool) -> ToolCall {
    let mut call = begin("1", "shell", CallInput::Command(command));
    end(&mut call, CallKind::Shell, &[output.to_owned()], is_error);
    call
}

#[test]
fn a_printed_secret_is_left_out_and_known_again() {
    let mut faults = Vec::new();
    for case in include_str!("secret-outputs.txt").lines().skip(1) {
        let (command, output) = case.split_once(" => ").unwrap_or((case, ALONE));
        let command = &command.replace("\\n", "\n");
        let secret = output.split(['«', '»']).nth(1).unwrap();
        let output = output.replace(['«', '»'], "").replace("\\n", "\n");
        let repeat = format!("mysql -p{secret} shop");
        for call in
            [ran(command, &output, false), ran(command, &format!("Exit code 1\n{output}"), true)]
        {
            if format!("{call:?}").contains(secret) {
                faults.push(format!("stored: {case}"));
            } else if redact::without(&repeat, call.secrets.find(&repeat))
                != "mysql -p[REDACTED] shop"
            {
                faults.push(format!("not known again: {case}"));
            }
        }
    }
    faults.dedup();
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn ordinary_output_is_kept() {
    let commands = include_str!("ordinary-commands.txt").lines().skip(1);
    let lost =
        commands.filter(|command| ran(command, "NODE_ENV=test", false).output != "NODE_ENV=test");
    assert_eq!(lost.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn what_stands_beside_a_secret_is_not_taken_for_one() {
    for (command, output, later) in [
        ("printenv DB_PASSWORD", "postgres", "Start postgres"),
        ("echo ${API_TOKEN:-not-given}", "not-given", "It is not-given"),
        ("cat .env", "DB_HOST=db-7.internal\nREGION=eu-west-1", "db-7.internal in eu-west-1"),
        ("source .env && git rev-parse HEAD", "4e7a19c0d3b6", "At 4e7a19c0d3b6"),
        ("printenv DATABASE_URL", "postgres://db/shop", "Use postgres://db/shop"),
    ] {
        assert!(ran(command, output, false).secrets.find(later).is_empty(), "{command}");
    }
}

#[test]
fn a_diff_loses_only_its_secret_file_however_long_that_is() {
    let settings = "+MOOD=confidential\n".repeat(2_000);
    let diff = format!(
        "--- a/.env\n+++ b/.env\n@@ -0,0 +1 @@\n{settings}--- a/a.rs\n+++ b/a.rs\n@@ -1 +1 @@\n+fn main() {{}}"
    );
    assert_eq!(
        ran("git show", &diff, false).output,
        "--- a/.env\n+++ b/.env\n[REDACTED]\n--- a/a.rs\n+++ b/a.rs\n@@ -1 +1 @@\n+fn main() {}"
    );
}

#[test]
fn each_agents_search_loses_only_the_lines_of_secret_files() {
    for (tool, output) in [
        ("Grep", ".env-1-A=confidential\n.env:2:MOOD=confidential\na.rs:1:MOOD"),
        ("grep_search", "File: .env\nL2: MOOD=confidential\n---\nFile: a.rs\nL1: MOOD"),
        ("grep", "/p/.env:\n  Line 2: MOOD=confidential\n\n/p/a.rs:\n  Line 1: MOOD"),
    ] {
        let mut call = begin("1", tool, CallInput::Arguments("MOOD"));
        end(&mut call, CallKind::Other, &[output.to_owned()], false);
        assert!(!call.output.contains("confidential") && call.output.ends_with("MOOD"), "{call:?}");
    }
}

#[test]
fn a_tool_that_reads_a_secret_has_its_output_left_out() {
    assert!(is_withheld(&begin("1", "mcp__vault__read_secret", CallInput::Arguments("{}"))));
    assert!(!is_withheld(&begin("1", "mcp__vault__list_secrets", CallInput::Arguments("{}"))));
}

#[test]
fn a_file_that_is_named_as_a_secret_is_left_out() {
    let mut call = begin("1", "Read", CallInput::Path("/p/db_password.txt"));
    end(&mut call, CallKind::Read, &["     1\tMarlin.quay".to_owned()], false);
    assert_eq!((call.output.as_str(), call.secrets.find("Marlin.quay").len()), (WITHHELD, 1));
    assert!(!is_withheld(&begin("1", "Read", CallInput::Path("/p/token.rs"))));
}
