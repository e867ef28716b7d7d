#![no_main]

use std::path::Path;

use handoff_agents::Host;
use handoff_agents::codex::Codex;
use handoff_base::Environment;
use handoff_session::glance::Glance;
use handoff_session::replay::replay;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

// Random bytes are seldom a valid frame, so the input is also compressed here.
libfuzzer_sys::fuzz_target!(|session: &[u8]| {
    // The reader looks for a session's earlier files in the same folder.
    let folder = std::env::temp_dir().join(format!("handoff-fuzz-{}", std::process::id()));
    std::fs::create_dir_all(&folder).unwrap();
    let plain = read(&folder, "rollout.jsonl", session);
    let packed = compress_to_vec(session, CompressionLevel::Fastest);
    assert_eq!(read(&folder, "rollout.jsonl.zst", &packed), plain);
    read(&folder, "rollout.jsonl.zst", session);
    std::fs::remove_dir(folder).unwrap();
});

/// Returns the user's messages, or `None` if the file is refused.
fn read(folder: &Path, name: &str, content: &[u8]) -> Option<Vec<String>> {
    let path = folder.join(name);
    std::fs::write(&path, content).unwrap();
    _ = (Codex.claims(&path), Codex.session_of(&path), Codex.project_of(&path));
    _ = Codex.after_compactions(&path, &[""]);
    _ = Codex.usage_history(&Environment::new(folder.into(), [], 0), &path);
    _ = Glance::at(&Codex, &path);
    let replayed = replay(&Codex, &path, &Default::default(), |_, _, _| {}, |_| {});
    std::fs::remove_file(path).unwrap();
    Some(replayed.ok()?.record.conversation.messages().map(|it| it.text.clone()).collect())
}
