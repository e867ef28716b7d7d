//! These tests cover secrets as people and tools really write them, and text that only looks like
//! one.

use proptest::prelude::*;

use crate::redact::redact;
use crate::redact::strict::doubtful_values;

fn cases(table: &str) -> impl Iterator<Item = String> {
    table.lines().skip(1).map(|line| serde_json::from_str(line).unwrap())
}

/// Returns each text of `table` with the secret that it holds.
fn secrets(table: &str) -> impl Iterator<Item = (String, String)> {
    cases(table).map(|case| {
        let secret = case.split(['«', '»']).nth(1).unwrap().to_owned();
        (case.replace(['«', '»'], ""), secret)
    })
}

/// Showing either end of a secret counts as showing it.
fn shows(text: &str, secret: &str) -> bool {
    text.contains(&secret[..6]) || text.contains(&secret[secret.len() - 6..])
}

#[test]
fn no_awkward_secret_is_left_and_a_second_pass_changes_nothing() {
    let results = secrets(include_str!("../cases/awkward-secrets.txt"))
        .map(|(text, secret)| (redact(&text).into_owned(), secret));
    let faulty = results.filter(|(clean, secret)| {
        shows(clean, secret) || redact(clean) != **clean || !doubtful_values(clean).is_empty()
    });
    assert_eq!(faulty.map(|(clean, _)| clean).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn lookalikes_are_kept() {
    let changed =
        cases(include_str!("../cases/lookalikes.txt")).filter(|text| redact(text) != **text);
    assert_eq!(changed.map(|text| redact(&text).into_owned()).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn what_is_sent_needs_no_word_that_leads_to_the_value() {
    for (text, value) in [
        ("Staging takes Kq7Vx2Lm9Zp4Rt6Yw8Nb3Hd5 in the header", "Kq7Vx2Lm9Zp4Rt6Yw8Nb3Hd5"),
        ("The password they gave us, Heron62Gate, expires soon", "Heron62Gate"),
        ("登录时填 Shanzha#71 就行", "Shanzha#71"),
    ] {
        assert_eq!((redact(text).as_ref(), doubtful_values(text)), (text, vec![(1, value)]));
    }
    for (text, secret) in secrets(include_str!("../cases/unlabelled-secrets.txt")) {
        assert_eq!(doubtful_values(&text), [(1, secret.as_str())]);
    }
    let plain = "Fixed the login in 4e7a19c0d3b6 on fix-login-2, with SHA-256 and OAuth2 (ENG-142)";
    assert_eq!(doubtful_values(plain), []);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(7), cases: 2_000, ..ProptestConfig::default() })]

    #[test]
    fn any_mix_of_labels_and_marks_is_read_without_a_panic(
        text in r#"(password|app password|passphrase|密码|token|pw|kind: Secret|data:|value:|\| | -p| -u |mysql|echo |chpasswd|sign in|是| is | as |[“”"'\\=:;,/(){}|> \n]|[a-zé1]{1,9}){0,16}"#
    ) {
        let is_changed = redact(&text) != *text;
        prop_assert!(!is_changed || !doubtful_values(&text).is_empty());
    }
}
