//! The help, the errors, `doctor`, memories and search, as a Chinese user meets them.

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::json;

use crate::commands::dialogue;

fn world() -> World {
    World::new().with("LANG", "zh_CN.UTF-8")
}

#[test]
fn help() {
    let commands =
        ["--help", "search -h", "help config", "rules --help", "task new --help", "to -h"];
    insta::assert_snapshot!(dialogue(&world(), &commands));
}

#[test]
fn argument_errors() {
    let commands = [
        "serch",
        "search --jsno",
        "remember -x",
        "remember",
        "search --limit",
        "search --limit many",
        "search --type idea",
        "to codx",
        "purge --project --imported",
        "status --json=yes",
    ];
    insta::assert_snapshot!(dialogue(&world(), &commands));
}

#[test]
fn errors_of_commands() {
    let commands = [
        "config cooldown soon",
        "search --since never",
        "forget abcdef12",
        "notes --session abc",
        "resume nothing",
        "why missing.rs",
        "audit missing.jsonl",
        "sync",
    ];
    insta::assert_snapshot!(dialogue(&world().in_git(), &commands));
}

#[test]
fn the_setting_counts_before_the_locale() {
    let world = world();
    world.handoff(&["config", "language", "en"]).ok();
    assert_has(&world.handoff(&["--help"]).ok(), &["Usage:"]);
    assert_has(&world.handoff(&["mode", "fast"]).failed(), &["is not a mode"]);
}

#[test]
fn doctor() {
    let world = world();
    world.write(world.data().join("config.json"), r#"{"mode":"fast"}"#);
    insta::assert_snapshot!(dialogue(&world, &["doctor"]));
}

#[test]
fn json_is_the_same_in_both_languages() {
    let [english, chinese] = [World::new(), world()].map(|world| {
        world.write(world.data().join("config.json"), r#"{"mode":"fast"}"#);
        dialogue(&world, &["doctor --json"])
    });
    assert_has(&english, &["is not a mode"]);
    assert_eq!(chinese, english);
}

#[test]
fn what_a_command_logs_stays_in_english() {
    let world = world();
    world.handoff(&["remember", "用 pnpm"]).ok();
    world.write(world.home.join(".claude-memories/notes/gbk.md"), b"\xd6\xd0\xce\xc4");
    world.handoff(&["search"]).ok();
    assert_has(&world.hook_errors(), &["is not UTF-8 text"]);
}

/// Returns the id of the first hit for `words`.
fn first_hit(world: &World, words: &str) -> String {
    world.handoff(&["search", words, "--json"]).json()[0]["id"].as_str().unwrap().to_owned()
}

fn assert_dialogue(name: &str, dialogue: &str) {
    let filters = vec![
        (r"\b[0-9a-f]{7,8}(-[0-9a-f-]{27})?\b", "{id}"),
        (r"\d{4}-\d\d-\d\d[ T][\d:]+(Z| \+00:00)", "{time}"),
        (r"\d+ (分钟|小时|天|周|个月)前|刚刚", "{ago}"),
    ];
    insta::with_settings!({ filters => filters }, { insta::assert_snapshot!(name, dialogue) });
}

#[test]
fn tags_are_shown_in_chinese_and_stored_in_english() {
    let world = world();
    let commands =
        ["remember 测试用的数据库在 5433 端口", "remember 图片用 Docker 处理 #cache #kiln"];
    let receipts = dialogue(&world, &commands);
    let page = world.handoff(&["report", "-o", "-"]).ok();
    let mut tags =
        Vec::from_iter(page.lines().filter(|line| line.contains("标签：")).map(str::trim));
    tags.sort_unstable();
    assert_dialogue("tags", &(receipts + &tags.join("\n")));
    assert_has(&world.read(world.home.join(".claude-memories/index.json")), &["\"database\""]);
}

#[test]
fn types_of_memories() {
    let world = world().in_git();
    world.handoff(&["remember", "我喜欢先看结论"]).ok();
    let id = first_hit(&world, "结论");
    let commands = [
        "search 结论".to_owned(),
        format!("edit {id} 我喜欢先看结论，再看理由"),
        format!("archive {id}"),
        format!("show {id}"),
        "undo".to_owned(),
        format!("forget {id}"),
    ];
    assert_dialogue("types", &dialogue(&world, &commands.each_ref().map(String::as_str)));
}

#[test]
fn the_frame_of_a_session() {
    let world = world();
    let claude = Simulated::with_id(&world, "leak0000");
    claude.say(&"先读代码。".repeat(1_500));
    claude.say("相册有内存泄漏，找出原因");
    claude.call("Bash", json!({ "command": "make check" }), Err("Exit code 2\nout of memory"));
    claude.reply("原因是缩略图从不释放。");
    claude.say(&"再补测试。".repeat(1_500));
    claude.fire("SessionEnd", json!({}));
    let id = first_hit(&world, "相册");
    let shown = dialogue(&world, &[&format!("show {id}")]);
    let frame = Vec::from_iter(shown.lines().filter(|line| !line.starts_with('>')));
    assert_dialogue("frame", &frame.join("\n"));
    let json = world.handoff(&["show", &id, "--json"]).ok();
    assert_has(&json, &["Session leak0000 in", "#2 Bash failed", "Earlier: ", "Later: "]);
}

#[test]
fn labels_of_hits() {
    let world = world().in_git();
    let claude = Simulated::with_id(&world, "leak0000");
    claude.say("看看相册");
    claude.reply("相册很慢。");
    claude.bash("ls", "walrus.txt");
    claude.fire("SessionEnd", json!({}));
    world.write(".claude/handoffs/a.md", "# 交接文档\n\n海豚的事还没做完。\n");
    world.write(".working-memory/ongoing/a.md", "# 导出企鹅\n");
    world.handoff(&["remember", "我们决定用斑马做队列"]).ok();
    let commands = ["search 相册", "search walrus", "search 海豚", "search 企鹅", "search 斑马"];
    assert_dialogue("labels", &dialogue(&world, &commands));
    let hits = world.handoff(&["search", "斑马", "--json"]).ok();
    assert_has(&hits, &["\"DECISION\"", "\"commit "]);
    assert_lacks(&hits, &["决策", "提交"]);
}

#[test]
fn since_takes_the_words_of_its_help() {
    let world = world();
    for when in ["今天", "昨天", "本周", "上周", "本月", "3天"] {
        world.handoff(&["search", "--since", when]).ok();
    }
}
