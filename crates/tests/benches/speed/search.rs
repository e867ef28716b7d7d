//! Times search, and the hooks that recall from it, over a long history with many memories.

use std::time::Instant;

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, long_session, plugin};
use serde_json::{Value, json};

use crate::measure::{medians, peak_megabytes, prepared_medians};

const RUNS: usize = 41;
const MEMORIES: usize = 1_000;
const PROJECTS: usize = 20;
const VOCABULARY: f64 = 60_000.0;
const CAUSE: &str = "The gallery worker leaked memory because its thumbnail cache never evicted.";
/// The most frequent words. The others are made of syllables.
const FREQUENT: &str = "test file error run build function add fix change update check type value \
    module code return request user config data line new path server case call session branch \
    commit client cache database query memory response handler token worker queue schema";

/// `SESSIONS=1000` leaves out the larger history, which takes some minutes and 3 GB.
pub fn run() {
    let chosen = std::env::var("SESSIONS").ok().and_then(|count| count.parse().ok());
    let mut builds = Vec::new();
    println!(
        "\n| What | Sessions | Median | `cat` | Ratio | Peak memory |\n|---|---|---|---|---|---|"
    );
    for sessions in chosen.map_or(vec![1_000, 10_000], |count| vec![count]) {
        let world = World::new().in_git();
        let mut writer = Writer(1);
        let bytes: usize = (0..sessions).map(|number| writer.session(&world, number)).sum();
        (0..MEMORIES).for_each(|number| writer.memory(&world, number));
        let started = Instant::now();
        assert!(world.handoff(&["search", "thumbnail cache"]).ok().contains(CAUSE));
        let size = world.data().join("cache-3.db").metadata().unwrap().len() >> 20;
        let (stored, time) = (bytes >> 20, started.elapsed());
        builds.push(format!("| {sessions} | {stored} MB | {size} MB | {time:.1?} |"));
        time_all(&world, sessions);
    }
    println!("\n| Sessions | Records and logs | Index | Building it |\n|---|---|---|---|");
    println!("{}", builds.join("\n"));
}

fn time_all(world: &World, sessions: usize) {
    let cat = || world.command("/bin/cat");
    let row = |name: &str, (ours, cat): (std::time::Duration, std::time::Duration), memory: f64| {
        let ratio = ours.as_secs_f64() / cat.as_secs_f64();
        println!("| {name} | {sessions} | {ours:.1?} | {cat:.1?} | {ratio:.1} | {memory:.0} MB |");
    };
    for query in [
        "zanzibar",
        "How did we fix the memory leak?",
        "why does the build fail with a type error in the test",
    ] {
        let mut search = world.command(plugin::staged().join("bin/handoff"));
        search.args(["search", query]);
        row(
            &format!("`search {query}`"),
            medians(&mut search, &mut cat(), b"", RUNS),
            peak_megabytes(&search, b""),
        );
    }
    let claude = Simulated::new(world);
    let told = world.data().join("sessions").join(&claude.id).join("recalled");
    // A heavy user's log of edits is always full.
    let edits = format!("{0:016x} {0:016x}\n", 0).repeat(2_000);
    let forget = || {
        _ = std::fs::remove_file(&told);
        _ = std::fs::remove_file(world.data().join("edits-1.txt"));
        world.write(world.data().join("edits-1.txt"), &edits);
    };
    let question = "Why did the gallery worker leak memory?";
    assert!(claude.say(question).contains(CAUSE));
    let request = "Change the session handler so that the client gets a cached response, and add a test for the token query.";
    let call = json!({ "tool_name": "Bash", "tool_input": { "command": "make" }, "tool_response": { "stdout": "ok" } });
    let edit = |name: &str| json!({ "tool_name": "Edit", "tool_input": { "file_path": world.project.join(name) }, "tool_response": {} });
    let error = "Exit code 1\nerror: the walrus index of shard 7 has not been built yet";
    let failure =
        json!({ "tool_name": "Bash", "tool_input": { "command": "make" }, "error": error });
    let unanswered = "Which handler of the client returns the zanzibar token for a query?";
    for (name, event, fields) in [
        ("A prompt that recalls", "UserPromptSubmit", json!({ "prompt": question })),
        ("A question of frequent words", "UserPromptSubmit", json!({ "prompt": unanswered })),
        ("A request of frequent words", "UserPromptSubmit", json!({ "prompt": request })),
        ("A tool call", "PostToolUse", call),
        ("A failed call", "PostToolUseFailure", failure),
        ("The first edit of a file", "PostToolUse", edit("src/other.rs")),
        ("The same, if a memory names it", "PostToolUse", edit("src/module500.rs")),
    ] {
        let payload = claude.payload(event, fields).to_string().into_bytes();
        let times = prepared_medians(&forget, &mut claude.hook(event), &mut cat(), &payload, RUNS);
        forget();
        row(name, times, peak_megabytes(&claude.hook(event), &payload));
    }
    let next = Simulated::with_id(world, "a-new-session");
    let payload =
        next.payload("SessionStart", json!({ "source": "startup" })).to_string().into_bytes();
    let times = medians(&mut next.hook("SessionStart"), &mut cat(), &payload, RUNS);
    row("A session's start", times, peak_megabytes(&next.hook("SessionStart"), &payload));
    let content = "TAX_RATE_PERCENT = 19\n";
    claude.call(
        "Write",
        json!({ "file_path": world.write("tax.py", content), "content": content }),
        Ok(json!({})),
    );
    for words in ["why tax.py:1", "notes", "show module500.rs"] {
        let mut command = world.command(plugin::staged().join("bin/handoff"));
        command.args(words.split(' '));
        row(
            &format!("`{words}`"),
            medians(&mut command, &mut cat(), b"", RUNS),
            peak_megabytes(&command, b""),
        );
    }
    let payload = claude.payload("Stop", json!({})).to_string().into_bytes();
    let turn = || _ = (claude.say("Go on."), claude.bash("make", "ok"));
    let times = prepared_medians(&turn, &mut claude.hook("Stop"), &mut cat(), &payload, RUNS);
    turn();
    row("The end of a turn", times, peak_megabytes(&claude.hook("Stop"), &payload));
    let large = Simulated::with_id(world, "a-large-session");
    let record = || {
        // This waits for what the last purge left to the background.
        world.handoff(&["tidy"]).ok();
        _ = std::fs::remove_file(world.data().join("purged-1.txt"));
        std::fs::write(&large.transcript, "").unwrap();
        long_session::append(&large, 4 << 20);
        large.compact("Work went on.");
        assert!(world.handoff(&["search", "totals of report"]).ok().contains("a-large-"));
    };
    let mut purge = world.command(plugin::staged().join("bin/handoff"));
    purge.args(["purge", &large.id]);
    let times = prepared_medians(&record, &mut purge, &mut cat(), b"", 5);
    record();
    row("`purge` of a session of 4 MB", times, peak_megabytes(&purge, b""));
    world.handoff(&["tidy"]).ok();
    assert_eq!(world.hook_errors(), "", "a hook that fails is not being measured");
}

fn id_of(number: usize) -> String {
    format!("{number:08}-past")
}

/// Seeded text whose words are as unevenly frequent as real ones.
struct Writer(u64);

impl Writer {
    fn share(&mut self) -> f64 {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Between 1 and `most`, with the small ones likelier.
    fn size(&mut self, most: f64) -> usize {
        most.powf(self.share()) as usize
    }

    fn text(&mut self, words: usize) -> String {
        let mut text = String::new();
        for index in 1..=words {
            // Of every three words, one is too common to be indexed.
            let mut rank = (12.0 * (VOCABULARY / 12.0).powf(self.share())) as usize - 12;
            match FREQUENT.split_whitespace().nth(rank.min(100)) {
                _ if index % 3 == 0 => text += "the",
                Some(word) => text += word,
                None => {
                    while rank > 0 {
                        text.extend(
                            [b"bdfgklmnprtvz"[rank % 13], b"aiou"[rank / 13 % 4]].map(char::from),
                        );
                        rank /= 52;
                    }
                }
            }
            text += if index % 14 == 0 { ". " } else { " " };
        }
        text
    }

    /// Every one is of the project, and one in ten names a file.
    fn memory(&mut self, world: &World, number: usize) {
        let folder = ["decisions", "context", "procedures", "notes"][number % 4];
        let mut text = self.text(20);
        if number.is_multiple_of(10) {
            let name = format!("src/module{number}.rs");
            world.write(&name, "");
            text += &name;
        }
        let project = world.project.file_name().unwrap().to_str().unwrap();
        let file = format!(".claude-memories/{folder}/{}.md", uuid::Uuid::new_v4());
        world.write(world.home.join(file), format!("**Project**: {project}\n\n{text}\n"));
    }

    /// Writes a session that has ended, as the hooks store one. Returns its bytes.
    fn session(&mut self, world: &World, number: usize) -> usize {
        let (id, at) = (id_of(number), chrono::Utc::now().timestamp() - 500 * number as i64);
        let project = match self.size(PROJECTS as f64) {
            _ if number == 500 => world.project.clone(),
            1 => world.project.clone(),
            other => world.root.join(format!("project{other}")),
        };
        let (mut exchanges, mut log) = (Vec::new(), String::new());
        for exchange in 1..=self.size(90.0) + 1 {
            let mut steps: Vec<Value> = Vec::new();
            for _ in 0..self.size(30.0) {
                let (input, words) = (self.text(9), self.size(8.0) * 14);
                let line =
                    json!({ "ts": at, "tool": "Bash", "input": input, "output": self.text(words) });
                log += &format!("{line}\n");
                steps.push(json!({ "call": { "at": at, "kind": "shell", "tool": "Bash", "input": input } }));
            }
            for words in [self.size(40.0), self.size(40.0), 40 + self.size(700.0)] {
                steps.push(json!({ "reply": { "at": at, "text": self.text(words) } }));
            }
            if (number, exchange) == (500, 1) {
                steps.push(json!({ "reply": { "at": at, "text": CAUSE } }));
            }
            let words = 5 + self.size(150.0);
            let message = json!({ "number": exchange, "at": at, "text": self.text(words), "kind": "words", "standing": "said" });
            exchanges.push(json!({ "number": exchange, "agent": "claude", "message": message, "steps": steps }));
        }
        let folder = world.session_folder(&id);
        let layers = json!({ "folder": folder, "id": &id[..8] });
        let state = json!({ "version": 1, "data": { "project": project, "layers": layers, "is_closed": true } });
        let record = json!({ "record": { "conversation": { "exchanges": exchanges } }, "journal_offset": log.len() });
        let record = json!({ "version": 2, "data": record }).to_string();
        std::fs::create_dir_all(&project).unwrap();
        world.write(folder.join("state.json"), state.to_string());
        world.write(folder.join("record.json"), &record);
        world.write(folder.join(format!("auto-handoff-obs-{}.jsonl", &id[..8])), &log);
        record.len() + log.len()
    }
}
