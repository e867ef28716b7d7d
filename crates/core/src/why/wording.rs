//! Words what `handoff why` prints.

use handoff_base::text::{Language, time};
use handoff_base::{text, tr};

use super::{Cause, Commit, Explanation, Talk};

const MAX_EXCHANGES: usize = 10;
const PLACES_UNITS: usize = 200;

pub fn explanation(explanation: &Explanation, language: Language) -> String {
    let Explanation { lines, unknown_lines, commit, exchanges, uncompared, faults } = explanation;
    let mut parts = Vec::new();
    if let Some(Commit { hash, subject, at }) = commit {
        let hash = text::head(hash, 8);
        let day = time::day(*at);
        parts.push(tr!(
            language,
            "Commit {hash}, {day}: {subject}",
            "提交 {hash}，{day}：{subject}"
        ));
    }
    let shown = exchanges.iter().take(MAX_EXCHANGES);
    parts.extend(shown.map(|cause| format!("{}\n{}", places(cause), talk(&cause.talk, language))));
    if exchanges.len() > MAX_EXCHANGES {
        let more = exchanges.len() - MAX_EXCHANGES;
        parts.push(tr!(
            language,
            "Exchanges not shown: {more}. Ask about one line, or add `--json`.",
            "另有 {more} 轮对话未列出。可以只问某一行，或加 `--json`。"
        ));
    }
    if *lines == 0 {
        parts.push(tr!(
            language,
            "It has no new line of text. A merge, a rename and a removal are not traced.",
            "其中没有新增的文本行。合并、重命名和删除不会被追溯。"
        ));
    } else if exchanges.is_empty() && uncompared.is_empty() {
        parts.push(tr!(
            language,
            "Not known: this matches no recorded edit. A person or a shell command may have written it, or a session that is not stored. `handoff audit --import` adds older sessions.",
            "不知道：记录里没有与之相符的编辑。它可能出自人手、shell 命令或未保存的会话。`handoff audit --import` 可导入更早的会话。"
        ));
    } else if *unknown_lines > 0 && !exchanges.is_empty() {
        parts.push(tr!(
            language,
            "The other {unknown_lines} of {lines} lines match no recorded edit.",
            "{lines} 行中的其余 {unknown_lines} 行，记录里没有对应的编辑。"
        ));
    }
    if !uncompared.is_empty() {
        parts.push(tr!(
            language,
            "Not known for sure. These edited the file earlier, but not all that they wrote is on record:",
            "无法确定。以下对话更早编辑过该文件，但写入的内容没有完整记录："
        ));
        parts.extend(uncompared.iter().map(|it| talk(it, language)));
    }
    parts.extend(faults.iter().cloned());
    parts.join("\n\n")
}

fn places(cause: &Cause) -> String {
    let run = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        one => String::from_iter(one.iter().map(usize::to_string)),
    };
    let of_file = |(name, numbers): (&String, &Vec<usize>)| {
        let runs = numbers.chunk_by(|one, next| one + 1 == *next).map(run);
        format!("{name}:{}", Vec::from_iter(runs).join(","))
    };
    text::clip(&Vec::from_iter(cause.lines.iter().map(of_file)).join(" "), PLACES_UNITS)
}

fn talk(talk: &Talk, language: Language) -> String {
    let Talk { session, agent, exchange, at, is_by_subagent, request, agreed_to, reply } = talk;
    let session = text::head(session, 8);
    let day = time::day(*at);
    let of_model = |words: &String| tr!(language, "  model: {words}", "  模型：{words}");
    let mut lines = vec![tr!(
        language,
        "  Session {session} in {agent}, exchange #{exchange}, {day}",
        "  {agent} 的会话 {session}，第 {exchange} 轮，{day}"
    )];
    if *is_by_subagent {
        lines.push(tr!(
            language,
            "  A subagent made the edit at that time. An earlier request may have started it.",
            "  这是子智能体在那时做的编辑，它也可能是更早的请求启动的。"
        ));
    }
    lines.extend(agreed_to.iter().map(of_model));
    lines.push(tr!(language, "  user: {request}", "  用户：{request}"));
    lines.extend(reply.iter().map(of_model));
    lines.join("\n")
}
