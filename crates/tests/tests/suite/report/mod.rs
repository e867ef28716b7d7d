//! `handoff report`, read as text and used in a browser.

mod parts;
mod restores;

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks};

use crate::audit::{SECRET, past_session};
use crate::memory::remember;
use crate::tasks::{task, with_task};

const MARKUP: &str =
    "</title></script><img src=https://example.com/a onerror=alert(1)> <marquee>\"&amp;";

fn page_of(claude: &Simulated<'_>) -> String {
    claude.world.handoff(&["report", claude.transcript.to_str().unwrap(), "--output", "-"]).ok()
}

/// The page's body without its tags, on one line.
pub fn read_as_text(page: &str) -> String {
    let body = page.split_once("<main>").unwrap().1.split_once("<script>").unwrap().0;
    let pieces = body.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text));
    unescaped(&pieces.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" "))
}

/// The text of each restore on the page.
pub fn restores_in(page: &str) -> Vec<String> {
    let starts = page.split("<pre class=\"restore\">").skip(1);
    starts.map(|rest| unescaped(rest.split_once("</pre>").unwrap().0)).collect()
}

fn unescaped(html: &str) -> String {
    let signs = ['"', '\'', '<', '>', '&'].into_iter();
    signs.fold(html.to_owned(), |text, sign| {
        text.replace(&format!("&#{};", sign as u32), &sign.to_string())
    })
}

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

#[cfg(target_os = "linux")]
#[test]
fn on_a_phone_every_row_opens_and_the_search_agrees_with_its_box() {
    use handoff_tests::{Ran, host, node};
    use serde_json::json;
    node::installed();
    host::isolated(|| {
        let world = World::new();
        let claude = Simulated::new(&world);
        claude.say(&format!("{}THE END", "The totals differ from the export. ".repeat(20)));
        for number in 0..12 {
            claude.edit(&format!("src/{}/file{number}.py", "deep".repeat(20)));
        }
        for _ in 0..4 {
            claude.compact("Work went on.");
            claude.reply("It goes on.");
        }
        let (redis, twelve) = ("我们决定用 Redis 做缓存", "We decided on 12 workers");
        for text in [redis, twelve, "I prefer 512 MB, since 2025-12-12"] {
            let id = remember(&world, text, &[]);
            crate::memory::backdate(&world, &id, "2025-12-12 12:12");
        }
        let page = world.write("page.html", page_of(&claude));
        let searches = ["Redis缓存", "ＲＥＤＩＳ，缓存", "12", "2025-12 workers"];
        let seen = Ran::of(node::in_browser(&world, "find.mjs").arg(page).args(searches)).json();
        let expected = json!({
            "found": { "Redis缓存": [redis], "ＲＥＤＩＳ，缓存": [redis], "12": [twelve], "2025-12 workers": [twelve] },
            "files": [5, 12], "showsEnd": [false, true], "scrolling": 0, "width": 360,
            "coveredMarks": "0 of 4", "afterBack": ["Redis缓存", [redis]],
        });
        assert_eq!(seen, expected);
    });
}

#[test]
fn the_chart_gives_the_window_and_percentages_and_explains_its_terms() {
    let world = World::new();
    past_session(&world, "first", "my 项目", "Add an export");
    assert_has(
        &read_as_text(&world.handoff(&["report", "-o", "-"]).ok()),
        &[
            "0% 25% 50k 50% 100k 75% 150k 100% 200k",
            "at most 150k (75%)",
            "Window 200k (100%) The room",
            "Estimated from the transcript.",
            "Save point 110k (55%) Where",
            "Threshold 140k (70%) The warning",
            "That is a compaction.",
            "That is the restore.",
        ],
    );
}

#[test]
fn the_active_task_is_marked() {
    let world = with_task(World::new());
    world.handoff(&["task", "new", "Import CSV"]).ok();
    let page = read_as_text(&world.handoff(&["report", "-o", "-"]).ok());
    let marked = Vec::from_iter(page.split("active task").map(|it| it.rsplit(" CSV").nth(1)));
    assert!(marked.len() == 2 && marked[0].unwrap().ends_with("Import"), "{page}");
}

#[test]
fn a_paused_task_is_marked_and_its_phase_is_in_the_pages_language() {
    for (language, phase, expected) in [
        ("en", "review", ["phase: review", "Export CSV paused"]),
        ("zh", "review", ["阶段：评审", "Export CSV 已暂停"]),
        ("zh", "planning", ["阶段：规划", "Export CSV 已暂停"]),
    ] {
        let world = with_task(World::new().with("LANG", language));
        task(&world, &format!("update|--phase|{phase}|--status|paused"));
        assert_has(&read_as_text(&world.handoff(&["report", "-o", "-"]).ok()), &expected);
    }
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
    for (language, empty, none_missed) in
        [("en", "no transcript yet", "Not at all: 0"), ("zh", "还没有对话记录", "完全没有：0")]
    {
        let world = World::new().with("LANG", language);
        world.handoff(&["report", "-o", "empty.html"]).ok();
        assert_has(&world.read("empty.html"), &[empty]);
        world.handoff(&["report", "--demo", "-o", "demo.html"]).ok();
        let page = world.read("demo.html");
        let body = page.split_once("<main>").unwrap().1.split_once("<script>").unwrap().0;
        // This holds whatever the snapshot says: the demo's restores are real, and miss nothing wholly.
        assert_has(body, &[none_missed]);
        assert_lacks(body, &["ould have", "本可"]);
        let filters = vec![
            (r#"<pre class="restore">[^<]*"#, ""),
            (r"\d+ (characters|个字符)", "{n} $1"),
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
