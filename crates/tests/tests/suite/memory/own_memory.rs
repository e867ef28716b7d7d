use std::path::PathBuf;

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::json;

use super::{remember, varying};

fn with_folder(index: &str) -> (World, PathBuf) {
    let world = World::new();
    world.write(
        world.config.join("settings.json"),
        json!({ "autoMemoryDirectory": "~/notes" }).to_string(),
    );
    let index = world.write(world.home.join("notes/MEMORY.md"), index);
    (world, index)
}

#[test]
fn promoting_keeps_the_form_of_the_index_and_archiving_takes_it_back() {
    let mut shown = String::new();
    for before in [
        "- [Old](old.md) — kept\r\n",
        "# 项目记忆索引\n## 最近更新\n- 2025-03-02: 旧的\n## 记忆文件列表\n- `old.md` - 旧的\n",
    ] {
        let (world, index) = with_folder(before);
        let id = remember(
            &world,
            "We queue jobs in \"SQLite\": because nobody can run a broker",
            &["--type", "decision"],
        );
        (0..2).for_each(|_| _ = world.handoff(&["promote", &id]).ok());
        shown += &handoff_tests::files_below(&world.home.join("notes"))
            .iter()
            .map(|file| world.read(file))
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect::<String>();
        assert_eq!(Simulated::new(&world).start("startup"), "", "Claude Code loads it already");
        world.handoff(&["archive", &id]).ok();
        assert_eq!(
            (world.read(&index).as_str(), handoff_tests::files_below(&world.home.join("notes"))),
            (before, vec![index.clone()])
        );
        assert_has(&world.handoff(&["promote", &id]).failed(), &["is archived"]);
    }
    insta::with_settings!({ filters => [vec![(r"_[0-9a-f]{8}\.md", "_{id}.md")], varying()].concat() }, { insta::assert_snapshot!(shown) });
}

#[test]
fn what_claude_md_says_is_not_injected_again() {
    let world = World::new();
    remember(&world, "I prefer small commits", &[]);
    remember(&world, "I prefer early returns", &[]);
    world.write("CLAUDE.md", "# Style\n- I prefer small commits.\n");
    world.write(".claude/rules/web.md", "---\npaths:\n  - web/**\n---\nI prefer early returns");
    let brief = Simulated::new(&world).start("startup");
    assert_has(&brief, &["early returns"]);
    assert_lacks(&brief, &["small commits"]);
}

#[test]
fn doctor_reports_a_full_index_dead_links_and_unlisted_files() {
    let (world, index) = with_folder(&format!(
        "- [Gone](gone.md)\n- [Here](<my notes.md>)\n{}",
        "- a line\n".repeat(201)
    ));
    ["my notes.md", "stray.md"]
        .iter()
        .for_each(|name| _ = world.write(index.with_file_name(name), "text"));
    assert_has(
        &world.handoff(&["doctor"]).stdout,
        &["lines never loaded: 3", "dead links: gone.md\n", "does not list stray.md\n"],
    );
    assert_has(
        &world.handoff(&["promote", &remember(&world, "I prefer tabs", &[])]).failed(),
        &["is full", "--rule"],
    );
}

#[test]
fn what_claude_code_does_not_load_is_in_the_brief() {
    let text = "I prefer early returns";
    for (file, excludes, is_given) in [
        (text.to_owned(), json!([]), false),
        (format!("<!--\n{text}\n-->\n# Notes"), json!([]), true),
        (text.to_owned(), json!(["**/CLAUDE.md"]), true),
        (text.to_owned(), json!(["**/{CLAUDE,AGENTS}.md"]), true),
        (text.to_owned(), json!(["**/other/CLAUDE.md"]), false),
    ] {
        let world = World::new();
        remember(&world, text, &[]);
        world.write("CLAUDE.md", &file);
        world.write(
            ".claude/settings.local.json",
            json!({ "claudeMdExcludes": excludes }).to_string(),
        );
        assert_eq!(
            Simulated::new(&world).start("startup").contains(text),
            is_given,
            "{file} {excludes}"
        );
    }
}
