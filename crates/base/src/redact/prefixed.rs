//! Finds the keys that their issuers mark with a prefix, such as `ghp_`.

use std::ops::Range;

use super::{is_word_byte, run_length};

/// Each prefix is listed with the least number of characters that follow it.
#[rustfmt::skip]
const PREFIXES: &[(&str, usize)] = &[
    ("sk-", 20), ("sk_live_", 12), ("sk_test_", 12), ("rk_live_", 12), ("rk_test_", 12), ("whsec_", 20), ("sk_", 32),
    ("ghp_", 20), ("gho_", 20), ("ghu_", 20), ("ghs_", 20), ("ghr_", 20), ("github_pat_", 20),
    ("glpat-", 16), ("glrt-", 16), ("gldt-", 16), ("glptt-", 16), ("ATATT", 24), ("ATBB", 24),
    ("AKIA", 16), ("ASIA", 16), ("LTAI", 12), ("AKID", 28), ("AIza", 30), ("ya29.", 20), ("GOCSPX-", 20),
    ("xoxb-", 16), ("xoxp-", 16), ("xoxa-", 16), ("xoxr-", 16), ("xoxs-", 16), ("xapp-", 16),
    ("re_", 32), ("cio", 32), ("npm_", 30), ("pypi-", 40), ("rubygems_", 30), ("dckr_pat_", 20), ("hf_", 30), ("r8_", 30), ("gsk_", 30),
    ("xai-", 30), ("pplx-", 30), ("nvapi-", 30), ("tvly-", 24), ("lsv2_", 30), ("SG.", 30), ("key-", 32), ("xkeysib-", 30),
    ("dop_v1_", 30), ("doo_v1_", 30), ("shpat_", 24), ("shpss_", 24), ("sq0atp-", 20), ("sq0csp-", 20), ("lin_api_", 24),
    ("ntn_", 30), ("secret_", 40), ("figd_", 24), ("PMAK-", 24), ("dapi", 32), ("dp.pt.", 24), ("hvs.", 24),
    ("glsa_", 24), ("glc_", 24), ("sntrys_", 24), ("sntryu_", 24), ("NRAK-", 20), ("sbp_", 30), ("sb_secret_", 20),
    ("nfp_", 30), ("pul-", 36), ("pscale_pw_", 20), ("pscale_tkn_", 20), ("tskey-", 20), ("AGE-SECRET-KEY-", 30), ("eyJ", 30),
    ("hooks.slack.com/services/", 20), ("discord.com/api/webhooks/", 30), ("open.feishu.cn/open-apis/bot/v2/hook/", 20),
];
const MIN_KEY_BYTES: usize = 16;
/// The tries in one word are limited, because each may read the rest of the word.
const MAX_TRIED: usize = 8;

/// This has the `prefix_hash` of each prefix, and so rules most words out by their first bytes.
static PREFIX_HASHES: [bool; 4_096] = {
    let mut hashes = [false; 4_096];
    let mut index = 0;
    while index < PREFIXES.len() {
        hashes[prefix_hash(PREFIXES[index].0.as_bytes())] = true;
        index += 1;
    }
    hashes
};

const fn prefix_hash(word: &[u8]) -> usize {
    let [first, second, third, ..] = *word else { return 0 };
    (first as usize * 961 + second as usize * 31 + third as usize) % 4_096
}

/// Returns the key that `word` starts with, or has after a hyphen or an underscore.
#[inline]
pub fn find(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    if word.len() < MIN_KEY_BYTES && bytes.get(word.end) != Some(&b'.') {
        return None;
    }
    // In the middle of a name, a prefix that is an ordinary word is only that.
    let is_inner_start = |start: usize| {
        matches!(bytes[start - 1], b'-' | b'_')
            && !["key-", "secret_", "re_"]
                .iter()
                .any(|plain| bytes[start..].starts_with(plain.as_bytes()))
    };
    let starts = word.clone().filter(|start| {
        (*start == word.start || is_inner_start(*start))
            && PREFIX_HASHES[prefix_hash(&bytes[*start..])]
    });
    starts.take(MAX_TRIED).find_map(|start| Some(start..start + key_len(&bytes[start..])?))
}

/// Returns the length of the key that `rest` starts with.
fn key_len(rest: &[u8]) -> Option<usize> {
    let mut prefixes = PREFIXES.iter().filter(|(prefix, _)| prefix.as_bytes()[0] == rest[0]);
    prefixes.find_map(|(prefix, min_len)| {
        let body = rest.strip_prefix(prefix.as_bytes())?;
        let is_dotted = prefix.contains('.') || *prefix == "eyJ";
        let belongs = |byte| {
            is_word_byte(byte)
                || (byte == b'.' && is_dotted)
                || (byte == b'/' && prefix.contains('/'))
        };
        let body = &body[..run_length(body, belongs)];
        (body.len() >= *min_len && !reads_as_words(body)).then_some(prefix.len() + body.len())
    })
}

/// `sk-learn-compatible-estimators` and `npm_config_registry_url` are names.
fn reads_as_words(body: &[u8]) -> bool {
    body.split(|byte| !byte.is_ascii_alphanumeric())
        .all(|part| part.len() < 14 && part.iter().all(u8::is_ascii_lowercase))
}

#[cfg(test)]
mod tests {
    use crate::redact::redact;

    #[test]
    fn every_prefix_is_found() {
        for (prefix, least) in super::PREFIXES {
            let body: String = "Q7w2E9r4".chars().cycle().take(*least).collect();
            assert_eq!(redact(&format!("用{prefix}{body}登录")), "用[REDACTED]登录", "{prefix}");
        }
    }
}
