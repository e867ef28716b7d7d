use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// Returns each command's words, after `|` if it reads a pipe and `$` if it is substituted.
fn commands(text: &str) -> Vec<String> {
    let shown = |command: &SimpleCommand<'_>| {
        let marks = [(command.is_substituted, "$"), (command.reads_pipe, "|")];
        let marks = marks.into_iter().filter_map(|(applies, mark)| applies.then_some(mark));
        marks.chain(command.words.iter().map(|word| word.text)).collect::<Vec<_>>().join(" ")
    };
    read(text).commands.iter().map(shown).collect()
}

fn assert_whole(cases: &[(&str, &[&str])]) {
    for (text, expected) in cases {
        assert_eq!(commands(text), *expected, "{text}");
        assert!(!read(text).is_partial, "{text}");
    }
}

#[test]
fn chains_pipes_and_redirections() {
    assert_whole(&[
        ("a && b || c; d & e\r\nf", &["a", "b", "c", "d", "e", "f"]),
        ("a 2>&1 |\n b |& c; d", &["a", "| b", "| c", "d"]),
        ("> out a 5 <in b &>>log <<< 'c; d'", &["a 5 b"]),
        ("X=1 a \\\n b \\\r\n c # d; e", &["X=1 a b c"]),
    ]);
}

#[test]
fn what_is_quoted_is_no_command() {
    assert_whole(&[
        (r#"a 'b; $(c)' "d && \" e" f\;g h#i"#, &[r#"a 'b; $(c)' "d && \" e" f\;g h#i"#]),
        (r"a $'b\'; c' ${d:-e; f}", &[r"a $'b\'; c' ${d:-e; f}"]),
        ("a=(b c); d $((1 << 2)); ((e << 1))\nf @(g|h)", &["a=(b c)", "d $((1 << 2))", "f @(g|h)"]),
    ]);
}

#[test]
fn commands_inside_compound_ones() {
    assert_whole(&[
        ("for x in a b; do c $x; done > log", &["c $x"]),
        ("for ((i = 0; i < 3; i++)) do a; done", &["a"]),
        (
            "if ! a; then b; elif [[ c < d && (e) ]]; then f; else g fi; fi",
            &["a", "b", "f", "g fi"],
        ),
        ("a | while b\ndo\n c\ndone", &["a", "| b", "c"]),
        ("case $x in\n a|b) c;;\n (d) e;&\n *) f\nesac; g", &["c", "e", "f", "g"]),
        ("((a); b) && { c; }", &["a", "b", "c"]),
        ("f() { a; }; function g { b; }", &["a", "b"]),
    ]);
}

#[test]
fn commands_inside_substitutions() {
    assert_whole(&[
        (r#"a "$(b ")" | c)""#, &[r#"$ b ")""#, "$ | c", r#"a "$(b ")" | c)""#]),
        ("a `b` <(c) ${d:-$(e)}", &["$ b", "$ c", "$ e", "a `b` <(c) ${d:-$(e)}"]),
        ("x=$(case a in b) c;; esac)", &["$ c", "x=$(case a in b) c;; esac)"]),
    ]);
}

#[test]
fn a_here_document_is_data_and_the_reading_goes_on() {
    assert_whole(&[
        ("a <<'E' && b\nit's $(c)\n E\nE\nd", &["a", "b", "d"]),
        ("a <<E <<-\"F\"\n$(b) it's\nE\n\tc\n\tF\r\nd", &["a", "$ b", "d"]),
        ("a $(b <<E\n)\nE); c", &["$ b", "a $(b <<E\n)\nE)", "c"]),
    ]);
}

#[test]
fn a_script_that_was_cut_gives_what_came_before() {
    for text in ["a; b 'c", "a; b \"c", "a; b ${c", "a; b $(", "a; b <<E", "a; b <<E\nc"] {
        assert_eq!(commands(text), ["a", "b"], "{text}");
        assert!(read(text).is_partial, "{text}");
    }
}

#[test]
fn powershell_gives_its_plain_commands() {
    let text = "Write-Host \"a`n\"; .\\gradlew.bat test; if ($?) { npm test }";
    assert_eq!(commands(text), ["Write-Host \"a`n\"", ".\\gradlew.bat test", "$?", "npm test"]);
}

#[test]
fn nesting_past_the_limit_is_refused() {
    let nested = |depth: usize| format!("{}a{}", "$( ".repeat(depth), ")".repeat(depth));
    assert!(!read(&nested(MAX_NESTING)).is_partial);
    assert!(read(&nested(MAX_NESTING + 1)).is_partial);
    for opening in ["$(", "\"${", "<(", "a=(", "$(a <<E\n"] {
        let text = format!("first; {}", opening.repeat(100_000));
        assert!(read(&text).is_partial, "{opening}");
        assert_eq!(commands(&text)[0], "first");
    }
    assert_eq!(commands(&format!("{}a", "(".repeat(10_000))), ["a"]);
}

proptest! {
    #![proptest_config(Config { cases: 2048, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_gives_commands_that_have_words(
        text in "([ \t\r\n;&|()<>{}$`'\"\\\\#=2E修-]|<<E\n|\nE\n|\\$\\(|case |in |for |\\[\\[ ){0,24}",
    ) {
        for command in read(&text).commands {
            prop_assert!(!command.words.is_empty());
            prop_assert!(command.words.iter().all(|word| !word.text.is_empty()));
        }
    }
}
