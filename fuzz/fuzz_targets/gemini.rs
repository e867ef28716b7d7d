#![no_main]

use handoff_agents::Host;
use handoff_agents::gemini::Gemini;
use handoff_session::replay::replay;

// The reader takes a whole file, and not a line.
libfuzzer_sys::fuzz_target!(|session: &[u8]| {
    let path = std::env::temp_dir().join(format!("handoff-fuzz-{}", std::process::id()));
    std::fs::write(&path, session).unwrap();
    _ = (Gemini.claims(&path), Gemini.session_of(&path), Gemini.project_of(&path));
    _ = replay(&Gemini, &path, &Default::default(), |_, _, _| {}, |_| {});
    std::fs::remove_file(path).unwrap();
});
