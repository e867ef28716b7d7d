use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks};

use super::{backdate, found, hits, remember};

#[test]
fn a_tag_here_then_a_tag_anywhere_then_text_here_then_text_anywhere() {
    let world = World::new();
    let flags: [&[&str]; 4] = [
        &["--tag", "pelican"],
        &["--tag", "pelican", "--project", "atlas"],
        &[],
        &["--project", "atlas"],
    ];
    let ids: Vec<String> = (0..)
        .zip(flags)
        .map(|(number, flags)| remember(&world, &format!("The pelican is number {number}"), flags))
        .collect();
    assert_eq!(found(&world, &["pelican"], "id"), ids);
    assert_eq!(found(&world, &["search atlas pelican"], "id"), [&*ids[1], &*ids[3]]);
    assert_eq!(found(&world, &[], "id"), ids.into_iter().rev().collect::<Vec<_>>());
}

#[test]
fn plain_language_and_flags_filter_alike() {
    let world = World::new();
    let old = remember(&world, "We're using PostgreSQL", &[]);
    backdate(&world, &old, "2020/1/5");
    let new = remember(&world, "We decided to back up the database nightly", &[]);
    let preference = remember(&world, "I prefer raw SQL for the database", &[]);
    remember(&world, "The decision tree is too deep", &["--type", "note"]);
    for query in [
        &["我们本周决定了什么"][..],
        &["search decisions about database this week"],
        &["数据库", "--type", "decision", "--since", "3d"],
    ] {
        assert_eq!(found(&world, query, "id"), [&*new], "{query:?}");
    }
    assert_eq!(
        found(&world, &["what did we decide about the database?"], "id"),
        [&*new, &*old, &*preference]
    );
    assert_eq!(
        (found(&world, &["显示偏好"], "id"), hits(&world, &["decision tree"]).len()),
        (vec![preference], 1)
    );
    remember(&world, "We decided to prune the tree", &[]);
    assert_eq!(found(&world, &["decision tree"], "type")[0], "NOTE");
    assert_has(&world.handoff(&["search", "--since", "03/02/2026"]).failed(), &["is not a time"]);
}

#[test]
fn one_search_covers_every_source_with_memories_first_and_show_opens_each() {
    let world = World::new().in_git();
    let claude = Simulated::new(&world);
    claude.bash("make status", "first\n对账 job id is Qx7_run-42 at src/jobs/recon.rs");
    claude.compact("DECISION: 对账每天跑一次");
    world.write(
        ".claude/handoffs/2026-01-01-090000-old.md",
        "# Handoff\n## Next\n- 修复对账 with token ghp_Zx81Qw7Lm3Np5Rt9Vb2Kd4Hf6Js0Yc8Ug1Ae",
    );
    world.write(world.config.join("rules/zh/money.md"), "对账不能跳过");
    let topic = "---\r\nname: Ledger\r\nmetadata:\r\n  type: feedback\r\n---\r\n对账要人工复核\r\n";
    world.write(world.config.join("projects/-srv-other/memory/ledger.md"), topic);
    remember(&world, "对账用银行的流水", &[]);

    let all = hits(&world, &["对账", "--all"]);
    let sources: Vec<&str> = all.iter().map(|hit| hit["source"].as_str().unwrap()).collect();
    assert_eq!(sources, ["memory", "rule", "handoff", "session", "auto-memory", "log"]);
    assert_eq!(all[4]["type"], "feedback");
    for hit in &all {
        let shown = world.handoff(&["show", hit["id"].as_str().unwrap()]).ok();
        assert!(
            shown.contains("对账") && hit["timestamp"].is_string() && hit["status"].is_string(),
            "{hit}"
        );
        assert_lacks(&format!("{shown}{hit}"), &["Zx81"]);
    }
    for value in ["qx7_run-42", "src/jobs/recon.rs"] {
        assert_eq!(found(&world, &[value], "source"), ["log"]);
    }
    assert_eq!(hits(&world, &["output"]).len(), 0, "a key of the log is not its content");
}

#[test]
fn results_stay_short() {
    let world = World::new();
    let claude = Simulated::new(&world);
    (0..40).for_each(|number| {
        _ = claude.say(&format!(
            "{number} {} the pelican {}",
            "before ".repeat(900),
            "after ".repeat(900)
        ))
    });
    let printed = world.handoff(&["search", "pelican"]).ok();
    assert!(printed.len() < 6_000 && printed.contains("before the pelican after"), "{printed}");
}
