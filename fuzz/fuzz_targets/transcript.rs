#![no_main]

use handoff_agents::claude::{ClaudeCode, tool, transcript};
use handoff_session::event::{Event, EventSource};
use handoff_shell::steps as shell;

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    for event in transcript::decode(line).into_iter().flatten().flat_map(|entry| entry.events) {
        match event {
            Event::Prompt { text, .. } => _ = ClaudeCode.speech(&text),
            Event::CallBegan(call) => {
                shell::working_steps(call.command()).iter().for_each(|step| _ = step.program())
            }
            Event::CallResult(result) => {
                _ = ClaudeCode.finish(tool::begin("id", "Bash", &Default::default()), &result)
            }
            _ => {}
        }
    }
});
