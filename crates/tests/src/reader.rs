//! Scripts a model's replies about rules, for either API and for a stand-in `claude`.

use std::fs;

use serde_json::{Value, json};

use crate::{World, wait_until};

const MARKS: [&str; 5] = [
    "[AUTO-HANDOFF replace]",
    "[AUTO-HANDOFF rules]",
    "[AUTO-HANDOFF checks]",
    "[AUTO-HANDOFF review]",
    "[AUTO-HANDOFF import]",
];
/// It answers as `claude -p` does, with the latest scripted reply whose words the question has.
const STAND_IN: &str = r#"read -r _; read -r question
model="$HOME/model"
printf '%s\n' "$question" >>"$model/asked"
reply='{"type":"result","result":"ok"}'
for mark in "$model"/*.mark; do
  case $question in *"$(cat "$mark" 2>&1)"*"$(cat "${mark%mark}words" 2>&1)"*) reply=$(cat "${mark%mark}reply") ;; esac
done
printf '%s\n' "$reply""#;

#[derive(Default)]
pub struct ReaderScript {
    replies: Vec<(String, String, String)>,
    pub questions: Vec<String>,
    /// While this is set, no question gets its reply.
    pub is_held: bool,
}

impl ReaderScript {
    /// Gives `reply` to each question of this kind that has `words`. Any other gets "ok", which is
    /// of no use.
    pub fn answer(&mut self, kind: &str, words: &str, reply: &Value) {
        self.replies.push((mark_of(kind), words.to_owned(), reply.to_string()));
    }

    /// Returns `None` if the request is not the reader's.
    pub(crate) fn take(&mut self, request: &str) -> Option<String> {
        MARKS.iter().find(|mark| request.contains(**mark))?;
        self.questions.push(request.to_owned());
        let mut replies = self.replies.iter().rev();
        let found =
            replies.find(|(mark, words, _)| request.contains(mark) && request.contains(words));
        Some(found.map_or("ok", |(_, _, reply)| reply).to_owned())
    }
}

fn mark_of(kind: &str) -> String {
    format!("[AUTO-HANDOFF {kind}]")
}

/// Returns a model's reply that finds one rule in a message.
pub fn found(quote: &str, lasts: &str) -> Value {
    json!({ "rules": [{ "quote": quote, "lasts": lasts }] })
}

/// Returns a check that `./check.sh` has passed since a text file changed, at the `moment` "commit"
/// or "stop".
pub fn duty(moment: &str) -> Value {
    let edit = json!({ "edit": "a.txt", "text": "a" });
    let last = if moment == "stop" {
        json!({ "stop": "Done." })
    } else {
        json!({ "run": "git commit -am a" })
    };
    json!({
        "says": format!("a {moment} before check.sh has passed"), "on": [moment], "changed": ["*.txt"],
        "ran": r"^check\.sh", "pass": true,
        "stops": [edit, last], "passes": [edit, { "run": "sh check.sh" }, last],
    })
}

impl World {
    /// Puts a `claude` on PATH that gives the replies of `model_answers`.
    #[cfg(unix)]
    pub fn with_model(self) -> Self {
        self.write(self.home.join("model/asked"), "");
        self.add_script("claude", STAND_IN);
        self
    }

    /// Works like `ReaderScript::answer`. `words` must have nothing that JSON escapes.
    pub fn model_answers(&self, kind: &str, words: &str, reply: &Value) {
        let folder = self.home.join("model");
        let file = folder.join(format!("{:03}", fs::read_dir(&folder).unwrap().count()));
        let result = json!({ "type": "result", "result": reply.to_string(), "usage": { "input_tokens": 500 } });
        self.write(file.with_extension("reply"), result.to_string());
        self.write(file.with_extension("words"), words);
        self.write(file.with_extension("mark"), mark_of(kind));
    }

    /// Returns the questions that the stand-in has been asked, once the reader is done.
    pub fn model_questions(&self) -> Vec<String> {
        self.wait_for_reader();
        let question =
            |line| serde_json::from_str::<Value>(line).unwrap()["message"]["content"].take();
        let asked = self.read(self.home.join("model/asked"));
        asked.lines().map(|line| question(line).as_str().unwrap().to_owned()).collect()
    }

    /// Waits until no reader of this world runs. A hook has started its own by the time it exits.
    pub fn wait_for_reader(&self) {
        let is_ours = |process: fs::DirEntry| {
            let environment = self.read(process.path().join("environ"));
            // For a moment after its start, a process shows its program but neither its words nor
            // its environment.
            let is_starting = environment.is_empty()
                && fs::read_link(process.path().join("exe"))
                    .is_ok_and(|it| it.ends_with("handoff"));
            is_starting
                || (environment.contains(self.home.to_str().unwrap())
                    && self.read(process.path().join("cmdline")).contains("handoff\0reader\0"))
        };
        wait_until("the reader is done", || !fs::read_dir("/proc").unwrap().flatten().any(is_ours));
    }
}
