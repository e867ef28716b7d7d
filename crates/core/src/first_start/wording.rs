//! These are the two things that a user is told about the first import.

use handoff_base::text::Language;
use handoff_base::tr;

use super::import::Imported;

pub(super) fn begun(language: Language) -> String {
    tr!(
        language,
        "[AUTO-HANDOFF] Your past sessions are being made searchable in the background. They stay on this machine, with secrets removed. To undo it: handoff purge --imported",
        "[AUTO-HANDOFF] 正在后台导入你以前的会话，以便搜索。内容只留在本机，并已脱敏。如需撤销：handoff purge --imported"
    )
}

/// Returns `None` if there is no loss to show, since the import itself was announced already.
pub(super) fn ended(imported: &Imported, language: Language) -> Option<String> {
    let Imported { sessions, compactions, totals } = imported;
    let all = totals.all.all();
    let dropped = totals.all.dropped();
    (dropped > 0).then(|| {
        tr!(
            language,
            "[AUTO-HANDOFF] Past sessions read: {sessions}. Compactions in them: {compactions}. Going by their wording, the summaries dropped {dropped} of {all} items, such as your requests, rules and changed files. To see which: handoff audit --all",
            "[AUTO-HANDOFF] 已读完 {sessions} 个以前的会话，其中有 {compactions} 次压缩。按字面比对，摘要丢掉了 {all} 项中的 {dropped} 项，如你的请求、规则和改过的文件。查看详情：handoff audit --all"
        )
    })
}
