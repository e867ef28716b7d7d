#![no_main]

use handoff_agents::Host;
use handoff_agents::gemini::Gemini;
use handoff_agents::opencode::OpenCode;
use handoff_session::replay::replay;

// Both read a whole file, and not a line.
libfuzzer_sys::fuzz_target!(|session: &[u8]| {
    let path = std::env::temp_dir().join(format!("handoff-fuzz-{}", std::process::id()));
    std::fs::write(&path, session).unwrap();
    let readers: [&dyn Host; 2] = [&Gemini, &OpenCode];
    for reader in readers {
        _ = (reader.claims(&path), reader.session_of(&path), reader.project_of(&path));
        _ = replay(reader, &path, &Default::default(), |_, _, _| {}, |_| {});
    }
    std::fs::remove_file(path).unwrap();
});
