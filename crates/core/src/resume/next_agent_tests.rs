//! What another agent is started with, and what its session then takes over.

use std::fs;
use std::time::{Duration, Instant};

use serde_json::json;

use super::for_next_agent;
use super::resumption::take_over_named;
use crate::Environment;
use crate::config::Config;
use crate::internal::render::compose::Size;
use crate::internal::session::Session;
use crate::internal::{board_service, host};
use crate::text::{self, Language};

#[test]
fn the_text_fits_offers_no_choice_and_names_what_to_take_over() {
    let folder = tempfile::tempdir().unwrap();
    let [home, project] = ["home", "project"].map(|name| folder.path().join(name));
    let history = home.join(".codex/sessions");
    [&history, &project].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
    for (number, rule) in [(1, "Never force-push."), (2, "Never push to main.")] {
        let at = format!("2026-03-0{number}T09:00:00Z");
        let id = format!("01a2b1cc-0000-7000-8000-00000000000{number}");
        let said = (0..80).map(|page| format!("Look at the heading of page {page}, please."));
        let lines = said.chain([rule.to_owned()]).map(|text| {
            let payload = json!({ "type": "user_message", "message": text });
            format!("{}\n", json!({ "timestamp": at, "type": "event_msg", "payload": payload }))
        });
        let header = json!({ "type": "session_meta", "payload": { "id": id, "cwd": project } });
        let content = format!("{header}\n{}", String::from_iter(lines));
        fs::write(history.join(format!("{id}.jsonl")), content).unwrap();
    }
    let env = Environment::new(home, [], chrono::Utc::now().timestamp());
    let deadline = Instant::now() + Duration::from_secs(300);
    let board = board_service::commands(&env, &project, Language::English, false);
    let resumed = for_next_agent(&board, Size { units: 2_500, lines: 100 }, deadline).unwrap();
    assert!(text::units(&resumed.text) <= 2_500, "{}", resumed.text);
    assert!(resumed.text.contains("Never push to main.") && !resumed.text.contains("choices"));

    let next = Session::find_or_begin(&env, "next", &project).unwrap();
    take_over_named(&next, &Config::default(), &resumed.used.unwrap().name, deadline).unwrap();
    let rules = host::peek_record(&next, deadline).unwrap().conversation.rules;
    assert_eq!(Vec::from_iter(rules.in_force().map(|it| &it.quote.text)), ["Never push to main."]);
}
