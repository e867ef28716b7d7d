//! Guesses the type, tags, reason and steps of a text that is to be remembered.

use std::collections::HashSet;

use handoff_base::text;
use handoff_base::text::lexicon::synonyms;
use handoff_base::text::phrase;

use crate::Kind;

const MAX_TAGS: usize = 20;
const STEP_LINKS: [&str; 10] =
    [", and then ", ", then ", " then ", "; ", " → ", " -> ", "，然后", "然后", "，再", "；"];
/// The first type with a matching phrase wins, so the order matters.
const CUES: [(Kind, &[&str]); 6] = [
    (
        Kind::Note,
        &[
            "^to !deploy|release|build|run|test|install|publish|restore|rollback|roll|reset|update|upgrade|add|set|start|fix|debug",
            "^todo|idea|reminder|提醒|待办|想法",
        ],
    ),
    (
        Kind::Procedure,
        &[
            "^how to|we|i|do_we|do_i",
            "^to * run|first|then|use",
            "steps|procedure|checklist|workflow to|for|is|are",
            "first * then",
            "如何|怎么|步骤|流程|的方法",
            "先 * 然后|再",
        ],
    ),
    (
        Kind::Preference,
        &[
            "i|user prefer|prefers|like|likes|hate|dislike|dont_like|would_rather|always|never|want_all",
            "id rather",
            "^prefer|always|never|dont|do_not|avoid",
            "my preference|style",
            "喜欢|偏好|习惯|倾向|讨厌",
            "^不要|别|永远|总是|一律|以后|今后|每次",
        ],
    ),
    (
        Kind::Blocker,
        &[
            "i|we cant|cannot|can_not|couldnt|are_unable|am_unable|dont_have_access|have_no_access",
            "^cant|cannot|unable|missing|no_access",
            "blocked|blocking|stuck|waiting_for|waiting_on|wont_work",
            "is|are down|broken|failing|missing|unavailable|expired",
            "做不到|行不通|卡在|卡住|无法|没有权限|没权限|连不上|等待|还在等|缺少|拿不到|访问不了|阻塞|挂了",
        ],
    ),
    (
        Kind::Decision,
        &[
            "we|i|team decided|chose|picked|agreed|settled|went_with|switched|moved|will_use|use|are_using",
            "were|im|well|lets using|use|going_with|go_with|switching",
            "^use|using|chose|decided|going_with|switch|switched|store|queue",
            "instead_of|rather_than",
            "决定|选择|选用|采用|选型|改用|定为|我们用|我们使用|统一用",
            "^用|使用",
            "都用|就用|一律用|库用|端用|存用|列用|架用|管理用|部署用|测试用",
        ],
    ),
    (
        Kind::Context,
        &[
            "this|it|project|app|tool|service is_for|serves|targets",
            "requirement|requirements|constraint|customer|customers|client|users|deadline|budget|must|background|compliance",
            "需求|客户|背景|面向|必须|业务|预算|截止|是给|用于",
        ],
    ),
];

/// Returns the type, and the text without a label such as `decision:`.
pub fn kind(text: &str) -> (Kind, &str) {
    if let Some((kind, rest)) = split_label(text)
        && !rest.is_empty()
    {
        return (kind, rest);
    }
    // A reason may mention anything: "we use SQLite because we can't run a server".
    let claim = phrase::normalize(text::head(split_reason(text).0, 600));
    let claim = phrase::strip_leading("remember|dont_forget|do_not_forget|that", &claim);
    let cued = CUES.iter().find(|(_, cues)| phrase::any(cues, claim));
    (cued.map_or(Kind::Note, |(kind, _)| *kind), text)
}

/// Splits a text such as `DECISION: Use SQLite` into its type and the rest.
pub(crate) fn split_label(text: &str) -> Option<(Kind, &str)> {
    let (label, rest) = text.split_once([':', '：'])?;
    Some((Kind::read(label)?, rest.trim()))
}

/// Returns the `#tags` in `text`, and its technical terms with their broader ones.
pub fn tags(text: &str) -> Vec<String> {
    let folded = text.to_lowercase();
    let own = folded
        .split_whitespace()
        .filter_map(|word| word.strip_prefix('#'))
        .filter(|tag| tag.starts_with(char::is_alphabetic))
        .map(|tag| tag.trim_end_matches(|mark: char| !mark.is_alphanumeric()))
        .map(|tag| tag.replace([',', ';'], "-"));
    let concepts = synonyms::concepts_in(&folded).into_iter();
    let derived = concepts.flat_map(|concept| [concept.tag()].into_iter().chain(concept.broader()));
    let mut seen = HashSet::new();
    own.chain(derived).filter(|tag| seen.insert(tag.clone())).take(MAX_TAGS).collect()
}

/// Returns what is claimed, and the reason given for it.
pub fn split_reason(text: &str) -> (&str, &str) {
    let split = [" because ", ", since ", "因为", "原因是"]
        .iter()
        .find_map(|link| text.split_once(link).filter(|(claim, _)| !claim.is_empty()));
    split.map_or((text, ""), |(claim, reason)| (claim, reason.trim()))
}

/// Returns the steps of a procedure: its lines, or the clauses of its one sentence.
pub fn steps(text: &str) -> Vec<String> {
    let is_step = |line: &&str| {
        !line.trim().is_empty()
            && !line.trim_start().starts_with("```")
            && !line.ends_with([':', '：'])
    };
    let lines: Vec<&str> = text.lines().filter(is_step).collect();
    if text.contains('\n') && !lines.is_empty() {
        return lines
            .iter()
            .map(|line| text::one_line(text::list_item(line).unwrap_or(line)))
            .collect();
    }
    let (_, sentence) =
        text.split_once(": ").or_else(|| text.split_once('：')).unwrap_or(("", text));
    let mut clauses = text::one_line(sentence);
    for link in STEP_LINKS {
        clauses = clauses.replace(link, "\n");
    }
    clauses.lines().map(text::one_line).filter(|step| !step.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_type_has_its_wordings() {
        let cases = [
            (
                Kind::Decision,
                &[
                    "We're using PostgreSQL because we can't shard",
                    "我们决定用 SQLite 做队列",
                    "数据库用 MySQL",
                    "for tests, we use pytest",
                    "Decision: tabs",
                ][..],
            ),
            (Kind::Blocker, &["I can't access the staging bucket", "卡在支付宝的公钥上"]),
            (Kind::Context, &["This is for a hospital", "客户要求数据不出境"]),
            (Kind::Preference, &["I prefer small commits", "我喜欢先看结论", "以后都用中文回答"]),
            (
                Kind::Procedure,
                &["How to deploy: build, then push", "发布流程：先打 tag，然后跑 CI"],
            ),
            (
                Kind::Note,
                &["remember to call the vendor", "Don't forget to tag it", "The wiki moved"],
            ),
        ];
        for (expected, texts) in cases {
            for text in texts {
                assert_eq!(kind(text).0, expected, "{text}");
            }
        }
    }

    #[test]
    fn steps_come_from_a_block_or_a_sentence() {
        for text in [
            "how to deploy:\n```sh\nmake build\nmake push\n```",
            "To deploy: make build, then make push",
        ] {
            assert_eq!(steps(text), ["make build", "make push"]);
        }
    }

    #[test]
    fn tags_include_the_broader_ones() {
        assert_eq!(
            tags("Use PostgreSQL for #billing."),
            ["billing", "postgresql", "database", "backend"]
        );
        assert_eq!(tags("数据库每天备份"), ["database", "backend", "backup"]);
    }
}
