//! `handoff report`, read as text and used in a browser.

use handoff_tests::{World, assert_has, assert_lacks};

use crate::audit::{SECRET, past_session};
use crate::memory::remember;
use crate::tasks::{task, with_task};

const MARKUP: &str =
    "</title></script><img src=https://example.com/a onerror=alert(1)> <marquee>\"&amp;";

fn full_project() -> World {
    let world = with_task(World::new());
    past_session(&world, "first", "my 项目", MARKUP);
    remember(&world, "我们决定用 Redis 做缓存", &[]);
    remember(&world, "I can't reach the VPN", &[]);
    remember(&world, "We chose Oracle", &["--project", "another"]);
    world.handoff(&["resolve", &remember(&world, "I can't open the bucket", &[]), MARKUP]).ok();
    task(&world, &format!("update|--done|1|--next|{MARKUP}"));
    world.write(".working-memory/ongoing/by-hand.md", format!("# Use {SECRET}\n"));
    world.write(
        ".plan/cache.md",
        format!("# Cache {MARKUP}\n\n- [ ] Create cache.py with {SECRET}\n"),
    );
    world
}

#[cfg(target_os = "linux")]
#[test]
fn the_page_works_in_a_browser_by_keyboard_and_loads_nothing() {
    use handoff_tests::{Ran, host, node};
    use serde_json::json;
    node::installed();
    host::isolated(|| {
        let world = full_project();
        world.handoff(&["report", "--output", "page.html"]).ok();
        let mut seen =
            Ran::of(node::in_browser(&world, "browse.mjs").arg(world.project.join("page.html")))
                .json();
        let text = seen["text"].take();
        assert_has(
            text.as_str().unwrap(),
            &[
                MARKUP,
                "src/money.py",
                "no rule for <b>zanzibar</b>",
                "Save point 110k",
                "Stream rows",
                "cache.py is missing",
            ],
        );
        seen["filtered"].as_array_mut().unwrap().sort_by_key(ToString::to_string);
        let expected = json!({
            "requests": [], "problems": [], "text": null, "markup": 0, "searched": ["我们决定用 Redis 做缓存"], "saysNoMatch": true,
            "filtered": ["I can't open the bucket", "I can't reach the VPN"], "active": ["I can't reach the VPN"],
            "hasDarkTheme": true, "phoneWidth": 360,
        });
        assert_eq!(seen, expected);
    });
}

#[test]
fn the_page_has_no_secret_and_no_other_project_and_goes_with_a_purge() {
    let world = full_project();
    let (board, page) = (world.read(".working-memory/board.md"), world.data().join("report.html"));
    assert_has(&world.handoff(&["report"]).ok(), &[page.to_str().unwrap()]);
    assert_has(&world.read(&page), &["Use [REDACTED]"]);
    assert_lacks(&world.read(&page), &[SECRET, "Oracle", "<marquee>"]);
    assert_eq!(world.read(".working-memory/board.md"), board);
    world.handoff(&["purge", "--project"]).ok();
    assert!(!page.exists());
}

#[test]
fn only_a_page_is_written_over() {
    let world = World::new();
    let transcript = past_session(&world, "first", "elsewhere", "Add an export");
    let (path, before) = (transcript.to_str().unwrap(), world.read(&transcript));
    assert_has(&world.handoff(&["report", path, "-o", path]).failed(), &["was left alone"]);
    assert_eq!(world.read(&transcript), before);
    (0..2).for_each(|_| _ = world.handoff(&["report", path, "-o", "new/page.html"]).ok());
    assert_has(
        &world.handoff(&["report", path, "-o", "-"]).ok(),
        &["<!doctype html>", "The session is of elsewhere"],
    );
}

#[test]
fn an_empty_project_and_the_demo_have_a_page_in_both_languages() {
    for (language, empty) in [("en", "no transcript yet"), ("zh", "还没有对话记录")] {
        let world = World::new().with("LANG", language);
        world.handoff(&["report", "-o", "empty.html"]).ok();
        assert_has(&world.read("empty.html"), &[empty]);
        world.handoff(&["report", "--demo", "-o", "demo.html"]).ok();
        let page = world.read("demo.html");
        let body = page.split_once("<main>").unwrap().1.split_once("<script>").unwrap().0;
        // This holds whatever the snapshot says: all that the summary dropped is restored.
        assert_has(body, &["<b>6</b> <small>/ 6</small>"]);
        let filters = vec![
            (r"<pre>\[AUTO-HANDOFF[^<]*", ""),
            (r"<[^>]*>", " "),
            (r"(20\d\d-)?\d\d-\d\d( \d\d:\d\d)?", "{time}"),
            (r"\b[0-9a-f]{8}\b", "{id}"),
            (r" *\n\s*", "\n"),
            (" +", " "),
        ];
        insta::with_settings!({ filters => filters }, { insta::assert_snapshot!(format!("demo_{language}"), body) });
        assert_eq!(world.our_files().len(), 0);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn open_gives_the_page_to_the_desktop() {
    use std::os::unix::fs::PermissionsExt;
    let world = World::new();
    let opener = world
        .write(world.root.join("bin/xdg-open"), "#!/bin/sh\nprintf %s \"$1\" >\"$HOME/opened\"\n");
    std::fs::set_permissions(opener, std::fs::Permissions::from_mode(0o755)).unwrap();
    world.handoff(&["report", "--open"]).ok();
    handoff_tests::wait_until("the page is opened", || {
        world.read(world.home.join("opened")).ends_with("report.html")
    });
}
