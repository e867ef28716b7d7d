#![no_main]

use handoff_base::Tokens;
use handoff_base::config::Threshold;

libfuzzer_sys::fuzz_target!(|input: (u32, &str)| {
    let window = Tokens(u64::from(input.0) + 1);
    if let Ok(threshold) = input.1.parse::<Threshold>() {
        assert!(threshold.save_point(window) <= window);
        assert_eq!(threshold.to_string().parse::<Threshold>().ok(), Some(threshold));
    }
});
