mod awkward;
mod kinds;

use super::*;

#[test]
fn secrets_are_removed_and_their_surroundings_kept() {
    let key = ["sk-ant-", "api03-Zk81mQx7Lw2Rt5Yb9Nc4"].concat();
    for (template, secret) in [
        ("我的密钥是{}，别泄露", key.as_str()),
        ("{\"text\":\"line\\n{}\"}", &key),
        ("export DB_PASSWORD={} && make", "hunter"),
        ("password: \"{}\"", "correct horse battery"),
        ("the password is {} for now", "Tr0ub4dor&3"),
        ("数据库密码是{}，请保密", "s3cretpw"),
        ("plans/2026-12-01-old_{}.md", &key),
        ("密码：{}", "opensesame"),
        ("{\"apiKey\": \"{}\"}", "9f8a7b6c5d4e3f2a"),
        ("{\\\"client_secret\\\":\\\"{}\\\"}", "9f8a7b6c5d4e3f2a"),
        ("aws_secret_access_key = {}", "wJa1rXUtnFEMI/K7MDENG/bPxRfiCYzzzzzzKEY"),
        ("postgres://app:{}@db.example.com/shop", "p@ss:w0rd"),
        ("https://example.com/a?access_token={}&page=2", "a1b2c3d4e5f6g7h8"),
        ("https://maps.example.com/a?key={}&page=2", "a1b2c3d4e5f6g7h8i9j0"),
        ("curl -H 'Authorization: Bearer {}' host", "abc123def456ghi789"),
        ("Authorization: Basic {}", "dXNlcjpwYXNzd29yZA=="),
        ("curl -u admin:{} host", "letmein"),
        ("deploy --token {} --force", "a1b2c3d4e5f6"),
        ("STRIPE_KEY={}", "a1b2c3d4e5f6g7h8"),
        ("a {} b", "<private>salary <private>x</private> 90k</PRIVATE>"),
        ("a {}", "<private>never closed"),
        ("a {} b", "-----BEGIN RSA PRIVATE KEY-----\nMIIEow\n-----END RSA PRIVATE KEY-----"),
    ] {
        assert_eq!(redact(&template.replace("{}", secret)), template.replace("{}", MARK));
    }
}

#[test]
fn ordinary_text_and_code_survive() {
    for text in [
        "commit 9f8e7d6c5b4a39281706f5e4d3c2b1a098765432 in 035d60c4-c980-4c0a-baca-570ea9af431d",
        "/srv/task-runner/sk-learn-compatible-estimators/token.rs:12: error",
        "let token = lexer.next_token(); password: String, secret: Option<Secret2>",
        "max_tokens: 128000, API_KEY=$OPENAI_KEY password=${DB_PASS} token: process.env.GH_TOKEN2",
        "the password is required; 密码是必填的; Basic authentication; PWD=/home/dev/a1",
        "https://example.com:8080/a@b ssh://git@example.com/repo git push -u origin HEAD:main",
        "-----BEGIN CERTIFICATE-----",
        "privateKey: Uint8Array; git\\-credentials\\-a1b2c3d4e5; mysql -p shop; mkdir -p a1b2; <key>Label</key>",
    ] {
        assert_eq!(redact(text), text);
    }
}
