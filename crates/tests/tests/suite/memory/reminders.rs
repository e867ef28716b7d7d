//! What is known comes back at the first edit of a file, at an error, and with its missing files.

use handoff_tests::simulated::{Simulated, added_context};
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::json;

use super::{found, remember, varying};

const ERROR: &str = "Exit code 1\nImportError: libpq.so.5: cannot open shared object file";

fn edit(claude: &Simulated<'_>, path: &str) -> String {
    let input =
        json!({ "file_path": claude.project.join(path), "old_string": "a", "new_string": "b" });
    added_context(&claude.call("Edit", input, Ok(json!({}))))
}

fn fail(claude: &Simulated<'_>, command: &str, error: &str) -> String {
    added_context(&claude.call("Bash", json!({ "command": command }), Err(error)))
}

fn in_worktree<'a>(world: &'a World, id: &str) -> Simulated<'a> {
    world.git(&["worktree", "add", &format!("../{id}")]);
    Simulated { project: world.root.join(id), ..Simulated::with_id(world, id) }
}

#[test]
fn the_first_edit_of_a_file_brings_what_names_it_once() {
    let world = World::new().in_git();
    let earlier = Simulated::with_id(&world, "earlier0");
    earlier.say("Fix the totals.");
    fail(&earlier, "python src/pay.py", "Exit code 127\nbash: python: command not found");
    earlier.bash("python3 src/pay.py", "ok");
    earlier.compact("PITFALL: Floats in src/pay.py lose cents\nOPEN: Split pay.py\nPITFALL: tests/pay.py is slow");
    earlier.fire("SessionEnd", json!({}));
    remember(&world, "pay.py is audited by finance", &[]);
    let closed = remember(&world, "pay.py is frozen", &[]);
    world.handoff(&["archive", &closed]).ok();
    remember(&world, "pay.py of atlas is generated", &["--project", "atlas"]);

    let later = in_worktree(&world, "later000");
    assert_eq!(edit(&later, "src/repay.py"), "");
    let told = edit(&later, "src/pay.py");
    insta::with_settings!({ filters => varying() }, { insta::assert_snapshot!(told) });
    assert_eq!(edit(&later, "src/pay.py"), "");
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn many_long_items_about_a_file_stay_within_500_characters() {
    let world = World::new();
    for number in 0..6 {
        remember(
            &world,
            &format!("对账.md 第{number}条：{}", "金额要先换算成分😀".repeat(30)),
            &[],
        );
    }
    let told = edit(&Simulated::new(&world), "文档/对账.md");
    assert!(told.contains("第5条") && told.encode_utf16().count() <= 500, "{told}");
    assert_has(&told, &["more."]);
}

#[test]
fn an_error_brings_what_made_it_go_away_in_another_session_once() {
    let mut world = World::new().in_git();
    {
        let earlier = Simulated::with_id(&world, "earlier0");
        earlier.say("Run the tests.");
        fail(&earlier, "pytest -q", ERROR);
        earlier.reply("The driver's library is missing.");
        earlier.bash("cat requirements.txt", "psycopg");
        earlier.bash("pip install psycopg-binary", "ok");
        edit(&earlier, "requirements.txt");
        earlier.bash("pytest -q", "3 passed");
        fail(&earlier, "make docs", "Exit code 2\nerror: theme walrus is not installed");
        earlier.bash("make html", "ok");
        earlier.compact("PITFALL: `socket hang up after handshake` means the VPN is down");
        earlier.fire("SessionEnd", json!({}));

        let later = in_worktree(&world, "later000");
        let told = fail(&later, "python app.py", ERROR);
        insta::with_settings!({ filters => varying() }, { insta::assert_snapshot!(told) });
        assert_eq!(fail(&later, "python app.py", ERROR), "");
        // Another command that passed does not show that this one was mended.
        assert_eq!(
            fail(&later, "make docs", "Exit code 2\nerror: theme walrus is not installed"),
            ""
        );
        let quoted =
            fail(&later, "npm run sync", "Exit code 1\nError: socket hang up after handshake");
        assert_has(&quoted, &["pitfall (noted by a model)", "the VPN is down"]);
    }
    world.project = world.root.join("tmp");
    assert_eq!(fail(&Simulated::with_id(&world, "other000"), "pytest -q", ERROR), "");
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn a_model_hears_once_of_each_running_session_that_edits_the_same_file() {
    let world = World::new().in_git();
    let ended = Simulated::with_id(&world, "ended000");
    edit(&ended, "src/pay.py");
    ended.fire("SessionEnd", json!({}));
    let first = Simulated::with_id(&world, "first000");
    assert_eq!(edit(&first, "src/pay.py"), "");

    let second = in_worktree(&world, "second00");
    assert_eq!(edit(&second, "pay.py"), "");
    assert_has(&edit(&second, "src/pay.py"), &["(first000)", "`src/pay.py`", "in the worktree"]);
    assert_has(&edit(&first, "src/pay.py"), &["(second00)"]);
    assert_eq!([edit(&second, "src/pay.py"), edit(&first, "src/pay.py")], ["", ""]);
    assert_has(&edit(&Simulated::with_id(&world, "third000"), "src/pay.py"), &["in this worktree"]);
}

#[test]
fn an_item_says_which_of_its_files_were_deleted_or_renamed_wherever_it_is_shown() {
    let world = World::new().in_git();
    for name in ["src/pay.py", "src/tax.py", "src/vat.py", "src/kept.py", "docs/部署.md"] {
        world.write(name, format!("# {name}\n").repeat(9));
    }
    world.git(&["add", "."]);
    world.git(&["commit", "-m", "Add"]);
    world.write("scratch.txt", "a");
    for text in [
        "src/pay.py rounds",
        "tax.py is slow",
        "kept.py needs Node.js",
        "See scratch.txt",
        "不要动docs/部署.md这个文件",
    ] {
        remember(&world, text, &[]);
    }
    remember(&world, "Always put rounding in src/pay.py", &["--global"]);
    let claude = Simulated::new(&world);
    assert_lacks(&claude.start("startup"), &["has been"]);
    claude.say("Never edit src/vat.py.");

    world.git(&["mv", "src/pay.py", "src/money.py"]);
    world.git(&["commit", "-m", "Rename"]);
    world.git(&["mv", "src/money.py", "src/cash.py"]);
    for name in ["src/tax.py", "src/vat.py", "scratch.txt", "docs/部署.md"] {
        std::fs::remove_file(world.project.join(name)).unwrap();
    }
    let renamed = "`src/pay.py` has been renamed to `src/cash.py`";
    let marks = [renamed, "`tax.py` has been deleted", "`scratch.txt` has been deleted or moved"];
    let brief = Simulated::with_id(&world, "later000").start("startup");
    assert_has(&brief, &marks);
    assert_eq!(brief.matches("has been").count(), 4, "{brief}");
    for text in [claude.compact("Work went on."), world.handoff(&["notes"]).ok()] {
        assert_has(&text, &[&marks[..], &["`src/vat.py` has been deleted"]].concat());
    }
    assert_eq!(found(&world, &["pay rounds"], "missing_files")[0], renamed);

    world.git(&["reset", "--hard", "HEAD~"]);
    assert_lacks(&world.handoff(&["notes"]).ok(), &["renamed", "py` has been"]);
}
