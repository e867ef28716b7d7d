//! What a sentence is about, in terms that compare across English and Chinese.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{is_cjk, phrase};

/// Words that say how something is asked, and not what is asked about.
const ENGLISH_FILLER: &str = "a about actually add again ahead all allowed also always am an and any anymore anything are as \
    ask at avoid be because been before both but by can cant change changed could did directly do does doing dont each \
    earlier edit else even ever every everything feel file files fine for forget forward free from get go going got had has \
    have here i id if ignore ill im in instead into is it its ive just keep leave let lets like longer make may me mind \
    modify more must my need never new no not now of off ok okay on once one only or our out over please prefer really \
    remember rule rules said say shall should so some still stop sure than that thats the their them then there these they \
    thing things this those time to told too touch under unless until up us use used using want was we were what when \
    whenever which while will with without would yeah yes yet you your youre alone after py js ts rs md";
const CHINESE_FILLER: &str = "从现在开始 从现在起 任何时候 没问题 没关系 不需要 不可以 不要 不用 不能 不许 不准 不得 不必 不再 可以 现在 以后 \
    今后 之前 之后 刚才 必须 务必 一定 一律 永远 始终 禁止 严禁 允许 取消 解除 作废 规则 规矩 限制 记住 每次 所有 任何 直接 使用 修改 改动 改用 \
    改成 已经 我们 这个 那个 这条 那条 这样 那样 千万 绝对 随便 文件 统一 东西 请 别 的 了 吧 啊 呢 吗 都 也 就 要 先 再 把 在 到 我 你 是 用 \
    改 动 和 说 做 它 只 前 里 加 写 往 给";
/// Terms of the trade that users mix freely. The first of a row stands for the rest.
const GLOSSARY: &[&str] = &[
    "main master trunk 主分支 主干",
    "push 推送 推",
    "commit 提交",
    "merge 合并",
    "branch 分支",
    "database db 数据库 资料库",
    "schema 表结构 结构",
    "migration 迁移",
    "test 测试 单测",
    "dependency dependencies dep deps library libraries package crate 依赖 第三方库",
    "comment 注释",
    "delete remove 删除 删",
    "deploy deployment 部署 上线",
    "release publish 发布",
    "production prod 生产 线上",
    "api interface 接口",
    "config configuration 配置",
    "documentation doc docs 文档",
    "log 日志",
    "english 英文 英语",
    "chinese 中文 汉语",
    "reply answer respond 回答 回复",
    "emoji 表情",
    "indent indentation 缩进",
];

static FILLERS: LazyLock<HashSet<&str>> = LazyLock::new(|| ENGLISH_FILLER.split(' ').collect());
/// By the stem of each synonym.
static TERMS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let synonyms =
        |row: &&'static str| row.split(' ').map(stem).zip(row.split(' ').take(1).cycle());
    GLOSSARY.iter().rev().flat_map(synonyms).collect()
});
/// By their first character, the longest first.
static CHINESE_WORDS: LazyLock<HashMap<char, Vec<&str>>> = LazyLock::new(|| {
    let mut words: Vec<&str> =
        GLOSSARY.iter().chain([&CHINESE_FILLER]).flat_map(|row| row.split(' ')).collect();
    words.sort_by_key(|word| std::cmp::Reverse(word.len()));
    words.into_iter().fold(HashMap::new(), |mut sorted, word| {
        sorted.entry(word.chars().next().unwrap_or_default()).or_default().push(word);
        sorted
    })
});

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Topic(BTreeSet<String>);

impl Topic {
    pub fn of(sentence: &str) -> Self {
        let normal = phrase::normalize(sentence);
        let mut terms = BTreeSet::new();
        for word in normal.split(|character| character == ' ' || is_cjk(character)) {
            if word.len() > 1 && !FILLERS.contains(word) {
                let stem = stem(word);
                terms.insert(TERMS.get(stem).copied().unwrap_or(stem).to_owned());
            }
        }
        // A file such as `a.py` has no word that counts, so it counts whole.
        let names = sentence
            .split([' ', ',', ';', '/', '`'])
            .filter(|name| name.find('.') == Some(1) && name.len() > 3 && name.is_ascii());
        terms.extend(
            names
                .filter(|name| !["e.g.", "i.e."].contains(name))
                .map(|name| name.trim_end_matches('.').to_owned()),
        );
        for run in normal.split(|character| !is_cjk(character)).filter(|run| !run.is_empty()) {
            add_chinese_terms(run, &mut terms);
        }
        Self(terms)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn shared_with(&self, other: &Self) -> usize {
        self.0.intersection(&other.0).count()
    }
}

fn stem(word: &str) -> &str {
    let stem = ["ing", "ed", "es", "s", "e"]
        .iter()
        .find_map(|ending| word.strip_suffix(ending).filter(|stem| stem.len() > 2));
    let stem = stem.unwrap_or(word);
    match stem.as_bytes() {
        [_, _, .., before, last] if before == last && last.is_ascii_alphabetic() => {
            &stem[..stem.len() - 1]
        }
        _ => stem,
    }
}

/// Takes known words off the front, and pairs up the characters between them.
fn add_chinese_terms(mut run: &str, terms: &mut BTreeSet<String>) {
    let mut previous: Option<char> = None;
    while let Some(character) = run.chars().next() {
        if let Some(word) =
            CHINESE_WORDS.get(&character).into_iter().flatten().find(|word| run.starts_with(**word))
        {
            terms.extend(TERMS.get(word).map(|&term| term.to_owned()));
            (run, previous) = (&run[word.len()..], None);
        } else {
            terms.extend(previous.map(|previous| String::from_iter([previous, character])));
            (run, previous) = (&run[character.len_utf8()..], Some(character));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inflections_and_languages_meet() {
        assert_eq!(Topic::of("Never push to main"), Topic::of("现在可以直接推送到主分支了"));
        assert_eq!(Topic::of("committing dependencies"), Topic::of("commit the deps"));
        assert!(Topic::of("don't do that again").is_empty());
    }
}
