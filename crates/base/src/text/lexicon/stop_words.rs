//! Stop words say little of what a text is about.
//!
//! Which words those are depends on the text: "not" tells two memories apart, but not two errors.
//! So each word has a `Class`, and a caller's `StopWords` names the classes that it ignores.

use std::sync::LazyLock;

use super::dictionary::Dictionary;

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    /// Leaving one of these out changes nothing in what is said.
    Light,
    /// These are the other pronouns, prepositions, conjunctions and auxiliary verbs.
    Grammar,
    /// These verbs go with any subject.
    PlainVerb,
    Negation,
    /// These give an instruction or take it back.
    Instructing,
    /// These announce a decision.
    Announcing,
    /// These ask a question.
    Asking,
    /// Any error message may have these.
    Error,
    /// These name what is done in every session, whatever it is about.
    Routine,
}

/// The words are as `phrase::normalize` leaves them. A word may be in several classes.
const TABLE: &[(Class, &str)] = &[
    (Class::Light, "a am an are i im is my our please that the we were will 我们 我 的 了"),
    (
        Class::Grammar,
        "about again all and any anything as at be been by can could did do does for from had \
         has have if in into it its me of on or should so their them there this to up us was what \
         when which with would you your \
         之前 所有 这个 那个 可以 是 吗 呢 吧 啊 你 在 和 要 把 都 就 里 给",
    ),
    (Class::PlainVerb, "get go remember said say use used using 用"),
    (
        Class::Negation,
        "cant dont never no not without 不需要 不可以 不要 不用 不能 不许 不准 不得 不必 不再 别",
    ),
    (
        Class::Instructing,
        "actually add after ahead allowed alone also always anymore ask avoid because before both \
         but change changed directly doing each earlier edit else even ever every everything feel file \
         files fine forget forward free going got here id ignore ill instead ive js just keep \
         leave let lets like longer make may md mind modify more must need new now off ok okay \
         once one only out over prefer py really rs rule rules shall some still stop sure than \
         thats then these they thing things those time told too touch ts under unless until want \
         whenever while yeah yes yet youre \
         从现在开始 从现在起 任何时候 没问题 没关系 现在 以后 今后 之后 刚才 必须 务必 一定 一律 \
         永远 始终 禁止 严禁 允许 取消 解除 作废 规则 规矩 限制 记住 每次 任何 直接 使用 修改 改动 \
         改用 改成 已经 这条 那条 这样 那样 千万 绝对 随便 文件 统一 东西 \
         请 也 先 再 到 改 动 说 做 它 只 前 加 写 往",
    ),
    (Class::Announcing, "chose decided well 决定 请 使"),
    (
        Class::Asking,
        "find how know list recall search show tell whats where who why \
         为什么 是什么 怎么样 怎么办 有没有 是多少 什么 怎么 怎样 如何 哪些 哪个 哪里 哪儿 多少 \
         多久 咱们 以前 当时 上次 关于 相关 有关 搜索 查找 显示 列出 回忆 全部 一下 那些 应该 需要 \
         还是 有 对 还 啥 谁",
    ),
    (
        Class::Error,
        "but cannot code command denied directory error errors exception exit expected fail failed \
         failing failure fatal file find found got invalid line make module permission run such \
         test tests unable unexpected while",
    ),
    (
        Class::Routine,
        "address ago another back bit branch bug build cause check clean close comment commit \
         continue correct create current delete didnt doc doesnt done explain feedback first fix give \
         good great happen help implement isnt issue last later latest little look main many master \
         merge move much next open other part plan pr problem proceed project pull push put read \
         reason rebase remove repo review right same see seem start step take task thank think \
         try update very way work write wrong \
         提交 推送 合并 分支 修复 问题 继续 代码 检查 测试 运行 更新 删除 添加 看看 帮我 原因 项目 错误 报错 \
         実装 確認 修正 作成 追加",
    ),
];

static WORDS: LazyLock<Dictionary<Class>> = LazyLock::new(|| {
    let entries = TABLE
        .iter()
        .flat_map(|&(class, words)| words.split_ascii_whitespace().map(move |word| (word, class)));
    Dictionary::new(entries)
});

/// This stands for all the words of some classes.
#[derive(Clone, Copy)]
pub struct StopWords(pub &'static [Class]);

impl StopWords {
    pub const NONE: Self = Self(&[]);

    pub fn contains(self, word: &str) -> bool {
        self.candidates(word).any(|known| known == word)
    }

    /// Returns the longest stop word that a run of Chinese starts with.
    pub(super) fn longest_at(self, run: &str) -> Option<&str> {
        self.candidates(run).filter(|word| run.starts_with(word)).max_by_key(|word| word.len())
    }

    fn candidates(self, text: &str) -> impl Iterator<Item = &str> {
        let entries = WORDS.candidates(text);
        entries.filter(move |entry| self.0.contains(&entry.meaning)).map(|entry| entry.word)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_of_the_named_classes_count() {
        let grammar = StopWords(&[Class::Light, Class::Grammar]);
        assert!(["a", "the", "there", "我们"].iter().all(|word| grammar.contains(word)));
        assert!(!["not", "theme", "a1", "我方", ""].iter().any(|word| grammar.contains(word)));
    }
}
