//! These tests put one made-up secret of each kind where people and programs really put it.

use crate::redact::{ends, redact};

/// `@` and a number stand for so many mixed letters and digits, and `#` and a number for
/// hexadecimal ones.
const KINDS: [(&str, &str); 56] = [
    ("Anthropic", "my key is sk-ant-api03-@80 ok"),
    ("OpenAI", "OpenAI(api_key='sk-proj-@60')"),
    ("DeepSeek", "用这个sk-#32试试"),
    ("Google API", "https://maps.example.com/api?key=AIza@35&q=1"),
    ("Google OAuth", "token ya29.@70"),
    (
        "Google service account",
        r#""private_key": "-----BEGIN PRIVATE KEY-----\n@64\n-----END PRIVATE KEY-----\n""#,
    ),
    ("AWS key id", "AKIA@16"),
    ("AWS secret", "aws_secret_access_key = @20/@19"),
    ("AWS session", "export AWS_SESSION_TOKEN=@90"),
    ("AWS signed address", "https://b.example.com/a?X-Amz-Signature=#64&x=1"),
    ("Azure storage", "AccountName=shop;AccountKey=@86==;EndpointSuffix=x"),
    ("Azure signed address", "https://a.example.com/c?sv=2022&sig=@43%3D"),
    ("Alibaba Cloud", "AccessKeyId: LTAI@20"),
    ("Tencent Cloud", "SecretId是AKID@32。"),
    ("GitHub classic", "git remote add origin https://ghp_@36@example.com/a/b"),
    ("GitHub fine-grained", "github_pat_@22_@59"),
    ("GitLab", "PRIVATE-TOKEN: glpat-@20"),
    ("Atlassian", "ATATT@60"),
    ("Slack bot", "xoxb-1234567890-@24"),
    ("Slack webhook", "https://hooks.slack.com/services/T01/B02/@24"),
    ("Discord webhook", "https://discord.com/api/webhooks/123456789/@60"),
    ("Telegram bot", "https://api.telegram.org/bot123456789:AA@33/getMe"),
    ("Telegram bot, bare", "the bot is 1234567890:AA@33"),
    ("Feishu webhook", "https://open.feishu.cn/open-apis/bot/v2/hook/#32"),
    ("DingTalk webhook", "https://oapi.dingtalk.com/robot/send?access_token=#64"),
    ("WeChat", "appsecret=#32"),
    ("Stripe", "sk_live_@24"),
    ("Stripe webhook", "whsec_@32"),
    ("Shopify", "shpat_#32"),
    ("Twilio", "TWILIO_AUTH_TOKEN: #32"),
    ("SendGrid", "SG.@22.@43"),
    ("Resend", "use re_@8_@24 for mail"),
    ("npm", "//registry.example.com/:_authToken=@36"),
    ("PyPI", "twine upload -p pypi-@70"),
    ("crates.io", "cargo login cio@32"),
    ("Docker", r#"{"auths":{"r.example.com":{"auth":"@38=="}}}"#),
    ("Hugging Face", "hf_@34"),
    ("DigitalOcean", "dop_v1_#64"),
    ("Vault", "hvs.@40"),
    ("Sentry address", "https://#32@o1.ingest.example.com/5"),
    ("Datadog", "DD-API-KEY: #32"),
    ("Kubernetes", "    client-key-data: @90"),
    ("JSON web token", "eyJ@30.eyJ@40.@43"),
    ("Bearer", "-H 'Authorization: Bearer @40'"),
    ("Basic", "Authorization: Basic @22=="),
    ("Cookie", "Cookie: theme=dark; sessionid=@32"),
    ("Database address", "mongodb+srv://app:@14@db.example.com/shop"),
    ("Redis address", "redis://:@14@cache.example.com:6379"),
    ("JDBC", "jdbc:mysql://db/shop?user=app&password=@12&ssl=true"),
    ("MySQL client", "mysql -u root -p@12 shop"),
    ("SQL", "CREATE USER app IDENTIFIED BY '@12'; ALTER ROLE app WITH PASSWORD '@14';"),
    ("sshpass", "sshpass -p @12 ssh host"),
    ("XML", "<server><password>@12</password></server>"),
    ("SSH key", "-----BEGIN OPENSSH PRIVATE KEY-----\n@70\n@70\n-----END OPENSSH PRIVATE KEY-----"),
    (
        "PGP key",
        "-----BEGIN PGP PRIVATE KEY BLOCK-----\n\n@64\n-----END PGP PRIVATE KEY BLOCK-----",
    ),
    ("Chinese sentence", "服务器的密码是@10，别告诉别人"),
];
const MIXED: &str = "Q7w2E9r4";
const HEXADECIMAL: &str = "c0ffee42";

fn filled(template: &str) -> String {
    let sizes = (1..100).rev().flat_map(|size| {
        [(format!("@{size}"), MIXED, size), (format!("#{size}"), HEXADECIMAL, size)]
    });
    sizes.fold(template.to_owned(), |text, (mark, letters, size)| {
        text.replace(&mark, &letters.repeat(13)[..size])
    })
}

#[test]
fn no_kind_gets_through_alone_in_json_or_at_the_end_of_long_output() {
    let leaks = |(_, template): &&(&str, &str)| {
        let text = filled(template);
        let long = format!("{}{text}\n", "a line of output\n".repeat(500));
        let results = [
            redact(&text).into_owned(),
            redact(&serde_json::json!([text]).to_string()).into_owned(),
            ends(&long),
        ];
        results.iter().any(|result| result.contains(MIXED) || result.contains(HEXADECIMAL))
    };
    assert_eq!(KINDS.iter().filter(leaks).map(|(kind, _)| *kind).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn nor_does_one_at_either_end_of_a_line_of_megabytes() {
    let secret = filled("password=@12");
    assert!(!ends(&format!("{secret} {} {secret}", "word ".repeat(500_000))).contains(MIXED));
}

#[test]
fn a_block_hides_the_ends_of_a_long_text_too() {
    let lines = "my salary\n".repeat(900);
    assert!(!ends(&format!("{}<PRIVATE>{lines}", "a line\n".repeat(900))).contains("salary"));
}
