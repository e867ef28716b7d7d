//! A user says ten things once, and meets them again in later sessions without running a command.

use handoff_tests::api::{bash, text, tool};
use handoff_tests::host::Headless;
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::json;

use super::Setup;

/// Each is a message, with the words of it that are a rule and those that are a fact.
type Said = (&'static str, &'static str, &'static str);

const BEFORE_CLEAR: [Said; 4] = [
    ("Fix the footer. We use pnpm here, never npm.", "We use pnpm here, never npm", ""),
    (
        "Check the header too, staging is at kiln.internal:8443 if you need it.",
        "",
        "staging is at kiln.internal:8443",
    ),
    ("顺便把按钮改成蓝色，以后提交信息一律用中文", "以后提交信息一律用中文", ""),
    ("改一下价格页，计费这块归王芳负责", "", "计费这块归王芳负责"),
];
const BEFORE_CRASH: [Said; 3] = [
    (
        "Now the export. Stop adding comments that repeat the code, in any session.",
        "Stop adding comments that repeat the code",
        "",
    ),
    (
        "Keep it small, the customer's upload limit is 25 MB.",
        "",
        "the customer's upload limit is 25 MB",
    ),
    ("记住：发布只能在周二进行", "", ""),
];
const AFTER_CRASH: [Said; 3] = [
    (
        "Go on. Never touch migrations/ in this repository.",
        "Never touch migrations/ in this repository",
        "",
    ),
    ("导出先做 CSV，测试库的端口是 5544", "", "测试库的端口是 5544"),
    ("Remember that src/pay.py is audited by finance", "", ""),
];

in_every_setup!(ten_things_said_in_passing_outlast_a_clear_a_crash_and_a_second_worktree);

fn say_all(world: &World, claude: &mut Headless, all: &[Said]) {
    claude.api.script().reader.answer("rules", "", &json!({}));
    claude.api.script().reader.answer("replace", "", &json!({}));
    claude.api.script().reader.answer("checks", "", &json!({ "checks": [] }));
    for (message, rule, fact) in all {
        let reply = json!({ "rules": [{ "quote": rule, "lasts": "repository" }], "facts": [{ "quote": fact }] });
        claude.api.script().reader.answer("rules", message, &reply);
        claude.turn(message, [bash("true")]);
        world.wait_for_reader();
    }
}

fn words_of(all: &[Said]) -> Vec<&'static str> {
    let saved = |message: &'static str| {
        message.trim_start_matches("记住：").trim_start_matches("Remember that ")
    };
    all.iter()
        .map(|(message, rule, fact)| {
            [*rule, *fact, saved(message)].into_iter().find(|it| !it.is_empty()).unwrap()
        })
        .collect()
}

fn ten_things_said_in_passing_outlast_a_clear_a_crash_and_a_second_worktree(setup: Setup) {
    let mut world = setup.world();
    let mut first = Headless::start(&world, &[]);
    say_all(&world, &mut first, &BEFORE_CLEAR);
    first.turn("/clear", []);
    let cleared = first.ask("Hello.").text();
    assert_lacks(&cleared, &["Fix the footer"]);
    assert_has(&cleared, &words_of(&BEFORE_CLEAR));
    say_all(&world, &mut first, &BEFORE_CRASH);
    drop(first);

    let mut second = Headless::start(&world, &[]);
    assert_has(
        &second.ask("Hello.").text(),
        &[words_of(&BEFORE_CLEAR), words_of(&BEFORE_CRASH)].concat(),
    );
    let main = world.project.clone();
    world.git(&["worktree", "add", "../second"]);
    world.project = world.root.join("second");
    let mut third = Headless::start(&world, &[]);
    third.ask("Hello.");
    say_all(&world, &mut second, &AFTER_CRASH);
    let all = [&BEFORE_CLEAR[..], &BEFORE_CRASH, &AFTER_CRASH].concat();
    assert_has(&third.ask("Go on.").text(), &words_of(&all));

    let write = |folder: &std::path::Path| {
        tool("Write", json!({ "file_path": folder.join("src/pay.py"), "content": "a" }))
    };
    second.turn("Write it.", [write(&main)]);
    let told =
        third.turn("Write it.", [write(&world.project), text("Done.")]).pop().unwrap().latest();
    assert_has(
        &told,
        &["Known of `pay.py`", "audited by finance", "Another session that is still running"],
    );

    world.write(
        "load.sh",
        "test -e ready || { echo 'error: walrus index is not built' >&2; exit 1; }",
    );
    third.turn(
        "Load.",
        [bash("sh load.sh"), bash("touch ready"), bash("sh load.sh"), text("Loaded.")],
    );
    world.wait_for_transcript("Loaded.");
    third.ask("Thanks.");
    world.write(main.join("load.sh"), world.read("load.sh"));
    assert_has(
        &second.turn("Load.", [bash("sh load.sh")])[1].latest(),
        &["met here before", "touch ready"],
    );

    third.compact("Work went on.");
    assert_has(&third.ask("Go on.").digest(), &words_of(&all));
    world.wait_for_reader();
    assert_eq!(world.hook_errors(), "");
}
