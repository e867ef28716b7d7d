#![no_main]

use handoff_base::redact::ends;
use handoff_base::redact::redact;
use handoff_base::redact::strict;

/// Made up.
const KEY: &str = "ghp_Q7w2E9r4Q7w2E9r4Q7w2E9r4";

libfuzzer_sys::fuzz_target!(|text: &str| {
    ends(text);
    strict::doubtful_values(text);
    assert!(!redact(&format!("{text}\n{KEY}\n{text}")).contains(KEY) || text.contains(&KEY[4..]));
});
