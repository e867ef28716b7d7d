//! Has the Chinese for `--help`.
//!
//! A description is looked up by its English text. So one that is added or reworded fails the test
//! here until it is translated.

const DESCRIPTIONS: &[(&str, &str)] = &[
    (
        "Keeps your rules and work through every compaction, session and coding agent",
        "让你的规则和工作在每次压缩后、在不同会话和编程智能体之间延续",
    ),
    ("Print help", "显示帮助"),
    ("Print version", "显示版本"),
    ("Print this message or the help of the given subcommand(s)", "显示本帮助，或某条命令的帮助"),
    ("Print JSON", "输出 JSON"),
    (
        "Play a sample session, and show what its compaction lost and what was restored",
        "演示一段示例会话，看看压缩丢了什么、又恢复了什么",
    ),
    ("Play the session in Chinese", "用中文演示"),
    (
        "Show how full the latest session's context is, and what its record holds",
        "查看最近会话的上下文用量，以及它的记录里有什么",
    ),
    ("Show or change the settings, or turn recording off", "查看或修改设置，或关闭记录"),
    (
        "Choose when the record is saved: ahead of a compaction (auto), or only at it (manual)",
        "选择何时保存记录：压缩前提前保存（auto），或只在压缩时保存（manual）",
    ),
    ("Without this, the mode is toggled", "不填则切换到另一种模式"),
    (
        "Write a handoff: a document from which another session can go on with the work",
        "写一份交接文档，让另一个会话能接着做",
    ),
    (
        "List this repository's sessions, in every worktree and agent",
        "列出本仓库在所有工作树、所有智能体中的会话",
    ),
    (
        "Pick up earlier work: the task, what is done, what has changed and the next step",
        "接上之前的工作：任务、已完成的部分、之后的变化和下一步",
    ),
    ("Go on with the work in another agent", "换一个智能体接着做"),
    (
        "List the rules, notes and memories that hold here, or change one",
        "列出在这里有效的规则、笔记和记忆，或修改其中一条",
    ),
    (
        "List your rules and how each is checked, or add, try or import one",
        "列出你的规则及其检查方式，或添加、试用、导入规则",
    ),
    ("Show the task board", "查看任务看板"),
    (
        "Show the tasks of every worktree. Nothing is changed, and GitHub is not asked",
        "显示所有工作树的任务。不做任何改动，也不访问 GitHub",
    ),
    ("Make, change, save or archive a task on the board", "在看板上创建、修改、存档或归档任务"),
    ("List the plans, and how far each has really come", "列出各个计划，以及实际做到了哪一步"),
    ("Search memories, rules, handoffs and past sessions", "搜索记忆、规则、交接文档和以前的会话"),
    ("Show a memory, a note or a search result in full", "查看一条记忆、笔记或搜索结果的全文"),
    (
        "Show the conversation that led to a line, a file or a commit",
        "查看某行代码、某个文件或某次提交出自哪段对话",
    ),
    ("A file, with a line if you like, or a commit", "文件（可带行号）或提交"),
    (
        "Show what past compactions dropped, and what was restored or would have been",
        "查看以前的压缩丢了什么，以及恢复了或本可恢复什么",
    ),
    (
        "Write one HTML page on a session, and on the project's memories, board and plans",
        "把一个会话连同项目的记忆、看板和计划整理成一个 HTML 页面",
    ),
    (
        "Serve search, memory, handoffs and tasks to another agent, as an MCP server",
        "作为 MCP 服务器，向其他智能体提供搜索、记忆、交接和任务",
    ),
    (
        "The project's folder, for a client that does not start the server there",
        "项目目录，供不在该目录启动服务器的客户端使用",
    ),
    (
        "Delete the record of one session, or of the project's. Memories, handoffs and tasks stay",
        "删除某个会话或本项目所有会话的记录。记忆、交接文档和任务保留",
    ),
    (
        "Let a value that only looks like a secret be synced or sent to GitHub",
        "允许同步只是看起来像密钥的值，或把它发送到 GitHub",
    ),
    ("A value that is no secret", "不是密钥的值"),
    (
        "Check the installation, and show what has gone wrong in the hooks",
        "检查安装，并显示钩子出过的问题",
    ),
    (
        "Also put one short question to a model, the way that the latest session here would",
        "再按这里最近的会话所用的方式，向模型提一个简短的问题",
    ),
    (
        "Set up Claude Code's status line and permissions, or Codex's hooks",
        "设置 Claude Code 的状态栏和权限，或 Codex 的钩子",
    ),
    (
        "Remove the plugin and Codex's hooks, and put Claude Code's settings back",
        "卸载插件和 Codex 的钩子，并还原 Claude Code 的设置",
    ),
    ("Also remove the settings and every session's record", "同时删除设置和所有会话的记录"),
    ("Print the completion script for a shell", "输出 shell 的补全脚本"),
    ("The shell that you use", "你使用的 shell"),
    ("Save something in long-term memory", "把一件事存入长期记忆"),
    ("Change the text of a rule, note or memory", "修改一条规则、笔记或记忆的内容"),
    ("Its id, or a few of its words in quotation marks", "它的编号，或其中的几个词（放在引号里）"),
    ("Without this, a memory's file is opened in $EDITOR", "不填则用 $EDITOR 打开记忆的文件"),
    ("Mark a remembered blocker as solved", "把记下的阻碍标记为已解决"),
    ("The blocker's id", "阻碍的编号"),
    ("What fixed it", "解决办法"),
    (
        "Put a memory away: it can still be found, but is no longer current",
        "归档一条记忆：仍能搜到，但不再有效",
    ),
    ("The memory's id", "记忆的编号"),
    ("The memory that replaces it", "取代它的记忆"),
    (
        "End a rule or note, or delete a memory for good, also from the backups",
        "结束一条规则或笔记，或彻底删除一条记忆（包括备份）",
    ),
    ("Its id, or a few of its words", "它的编号，或其中的几个词"),
    ("Take back the last change to long-term memory", "撤销对长期记忆的上一次改动"),
    (
        "Copy a memory into Claude Code's own memory for this project",
        "把一条记忆复制到 Claude Code 自己为本项目保存的记忆中",
    ),
    ("Write it as a rule instead", "改为写成规则"),
    (
        "Keep the memories in step with your other machines, through git",
        "通过 git 与你的其他机器同步记忆",
    ),
    ("A private repository. It is needed only the first time", "一个私有仓库，只有第一次需要填"),
    (
        "A threshold (70%, 180k), on, off, or the name of a setting",
        "阈值（70%、180k）、on、off 或某项设置的名称",
    ),
    ("The new value of that setting", "该设置的新值"),
    ("Turn it on or off for this project only", "只为本项目开启或关闭"),
    (
        "One plan: its path, or a part of its name or title",
        "某个计划：它的路径，或名称、标题的一部分",
    ),
    ("Add the missing plans to .plan/plan_index.md", "把缺少的计划补进 .plan/plan_index.md"),
    (
        "An id as `search` or `notes` gives it, or a few words of a note or memory",
        "`search` 或 `notes` 给出的编号，或笔记、记忆中的几个词",
    ),
    (
        "The session that has the note. The default is the current or latest one",
        "笔记所在的会话。默认是当前或最近的会话",
    ),
    (
        "The session's id, or its first characters. Inside Claude Code the default is the current session",
        "会话的编号或它的前几位。在 Claude Code 里默认是当前会话",
    ),
    ("Remove every session of this project", "删除本项目的所有会话"),
    (
        "Undo the import of past sessions: stop it, and remove every session that no hook saw",
        "撤销对以前会话的导入：停止导入，并删除所有未经钩子记录的会话",
    ),
    (
        "Any agent's transcripts or exports. The default is those of this project",
        "任何智能体的对话记录或导出文件。默认是本项目的",
    ),
    ("Those of every project", "包括所有项目"),
    ("Also make these sessions searchable, redacted", "同时导入这些会话（已脱敏），让它们能被搜索"),
    (
        "List more of what was dropped, and print each restore",
        "列出更多丢掉的内容，并显示每次恢复的原文",
    ),
    (
        "A session's id, or any agent's transcript or export. The default is this project's latest",
        "会话的编号，或任何智能体的对话记录或导出文件。默认是本项目最近的一份",
    ),
    (
        "Where to write the page, or - to print it. The default is report.html, beside the settings",
        "页面写到哪里，填 - 则直接输出。默认是设置文件旁的 report.html",
    ),
    ("Open it in a browser", "在浏览器中打开"),
    ("Report on the bundled session", "为内置的示例会话生成报告"),
    ("Its title, and part of its file name", "文档的标题，也用作文件名的一部分"),
    (
        "A sentence, or a line that starts DECISION:, FINDING:, PITFALL:, VALUE:, OPEN:, NEXT: or RULE:. Can be repeated",
        "一句话，或以 DECISION:、FINDING:、PITFALL:、VALUE:、OPEN:、NEXT: 或 RULE: 开头的一行。可重复使用",
    ),
    (
        "A file of such notes, or - for standard input. At most 100 KB",
        "存有这类笔记的文件，填 - 则读取标准输入。最大 100 KB",
    ),
    ("Those of every repository", "包括所有仓库"),
    (
        "today, week, month, 3d, 12h or a date",
        "今天、昨天、本周、上周、本月、3天、12h 或某个日期；也可以写 today、week、month、3d",
    ),
    (
        "A handoff document or part of its name, any agent's transcript, the start of a session's id, a branch, a task, or '#7' to rebuild one from its Issue",
        "交接文档或其名称的一部分、任何智能体的对话记录、会话编号的前几位、分支、任务，或用 '#7' 从 Issue 重建任务",
    ),
    (
        "A task: its Issue number, its file or a part of its title",
        "任务：它的 Issue 编号、文件或标题的一部分",
    ),
    (
        "Which to believe if the task's file and its checkpoint disagree",
        "任务文件与检查点不一致时以哪个为准",
    ),
    ("Do not ask GitHub", "不访问 GitHub"),
    ("What to remember", "要记住的内容"),
    (
        "decision, blocker, context, preference, procedure or note. The default is worked out from the text",
        "decision（决策）、blocker（阻碍）、context（背景）、preference（偏好）、procedure（流程）或 note（笔记）。默认根据内容判断",
    ),
    ("The default is the project that you are in", "默认是你当前所在的项目"),
    ("For all projects", "适用于所有项目"),
    ("The memory that it replaces", "被它取代的记忆"),
    ("The reason for it", "这样做的原因"),
    (
        "A tag beside those that are worked out. Can be repeated",
        "在自动生成的标签之外再加一个。可重复使用",
    ),
    (
        "For the model, when it saves of its own accord: the receipt offers to undo it",
        "供模型主动保存时使用：回执会提示可以撤销",
    ),
    (
        "Words, or a question such as \"what did we decide this week?\". Without any, the newest memories are listed",
        "几个词，或“这周我们决定了什么？”这样的问题。不填则列出最新的记忆",
    ),
    ("Only memories of this type", "只搜索这种类型的记忆"),
    ("Only this project, and what holds for all", "只搜索这个项目，以及适用于所有项目的内容"),
    (
        "The sessions and files of every project, and not only this repository's",
        "搜索所有项目的会话和文件，而不只是本仓库的",
    ),
    ("The most hits to show", "最多显示多少条结果"),
    ("The agent to start", "要启动的智能体"),
    ("Only print what the agent would be given", "只显示将要交给该智能体的内容"),
    (
        "Passed on to the agent, as in `handoff to codex -- --model NAME`",
        "原样传给该智能体，如 `handoff to codex -- --model 名称`",
    ),
    ("The agent to set up", "要设置的智能体"),
    (
        "The session's id, or its first characters. The default is the current or latest one",
        "会话的编号或它的前几位。默认是当前或最近的会话",
    ),
    (
        "Also list those that were overturned, done or dropped",
        "同时列出已推翻、已完成或已删除的条目",
    ),
    (
        "End a rule, note or memory, even if a later summary repeats it",
        "结束一条规则、笔记或记忆，即使以后的摘要再次提到它",
    ),
    ("Put your own words in place of an item's", "用你自己的话替换某一条的内容"),
    ("The new text", "新的内容"),
    ("Make a note a long-term memory of this project", "把一条笔记存为本项目的长期记忆"),
    ("State a rule for every session of this repository", "为本仓库的所有会话添加一条规则"),
    ("The rule, in your own words", "规则的内容，用你自己的话写"),
    ("For every project", "适用于所有项目"),
    ("Keep rules of the session for later sessions", "把本会话的规则保留给以后的会话"),
    ("The rule's id", "规则的编号"),
    ("End a rule, in this session and in later ones", "结束一条规则，对本会话和以后的会话都生效"),
    ("Turn off a wrong check, and keep its rule", "关闭一项有误的检查，但保留规则"),
    ("Turn a check on again", "重新开启一项检查"),
    (
        "Replay this repository's past sessions under today's rules, and list the breaches",
        "按今天的规则回放本仓库以前的会话，并列出违规",
    ),
    ("Replay every session, and not only the latest 100", "回放所有会话，而不只是最近的 100 个"),
    (
        "Say whether your rules would stop a shell command, and why. The command is not run",
        "说明你的规则会不会拦下某条 shell 命令，以及原因。命令不会被执行",
    ),
    ("The shell command", "要检查的 shell 命令"),
    (
        "Have a model read CLAUDE.md, AGENTS.md and .claude/rules/, and list or keep their rules",
        "让模型读取 CLAUDE.md、AGENTS.md 和 .claude/rules/，列出或保留其中的规则",
    ),
    (
        "List what you have told the model more than once, or keep some of it",
        "列出你对模型说过不止一次的话，或保留其中一些",
    ),
    (
        "The check's number in `handoff rules`. The default is all of the rule's checks",
        "该检查在 `handoff rules` 中的序号。默认是这条规则的全部检查",
    ),
    ("Keep those with these numbers", "保留这些序号对应的条目"),
    ("Keep all of them", "全部保留"),
    ("Keep them for every project", "为所有项目保留"),
    (
        "Make a task, and the board if there is none. Nothing is sent to GitHub",
        "创建任务；没有看板时一并创建。不会向 GitHub 发送任何内容",
    ),
    ("The task's title", "任务的标题"),
    ("A word for its kind, such as plan, impl or fix", "表示类型的一个词，如 plan、impl 或 fix"),
    (
        "Change a task. Its git baseline and its Issue stay as they are",
        "修改任务。它的 git 基线和 Issue 保持不变",
    ),
    (
        "Save a task at the current commit, and then back it up in its GitHub Issue",
        "在当前提交处为任务存档，再备份到它的 GitHub Issue",
    ),
    ("Send nothing this time", "这次不发送任何内容"),
    (
        "Whether this repository's tasks may be posted as Issues. The answer is kept",
        "是否允许把本仓库的任务发布为 Issue。这个选择会被记住",
    ),
    ("Finish a task, and move it to this month's archive", "结束任务，并移入本月的归档"),
    ("It was given up, not done", "任务是放弃了，而不是完成了"),
    ("Also close its Issue", "同时关闭它的 Issue"),
    (
        "Its Issue number, its file or a part of its title. The default is the active task",
        "它的 Issue 编号、文件或标题的一部分。默认是当前任务",
    ),
    ("The same, as a flag", "同上，以选项的形式给出"),
    ("The goal, in one line", "目标，写成一行"),
    ("Add a checkpoint. Can be repeated", "添加一个检查点。可重复使用"),
    ("Mark a checkpoint as in progress", "把检查点标记为进行中"),
    ("Mark checkpoints as done, by number: 2, or 2,3", "按序号把检查点标记为已完成：2 或 2,3"),
    ("Mark a checkpoint as not started", "把检查点标记为未开始"),
    ("The next action", "下一步"),
    (
        "planning, implementation, review, done, or a word of your own",
        "planning（规划）、implementation（实现）、review（评审）、done（完成）或你自己的说法",
    ),
    (
        "todo, doing, paused, done or cancelled. The last two archive it",
        "todo（未开始）、doing（进行中）、paused（已暂停）、done（已完成）或 cancelled（已取消）。后两种会归档任务",
    ),
    ("Record a decision, here and in long-term memory", "记下一项决策，同时存入长期记忆"),
    ("Record a blocker, here and in long-term memory", "记下一项阻碍，同时存入长期记忆"),
    (
        "Resolve the blocker that has these words, or the only one",
        "解决含有这些词的阻碍；只有一项时可以不填",
    ),
    (
        "Write a note in aha-moments/, and link it on the board",
        "在 aha-moments/ 中写一篇笔记，并链接到看板",
    ),
    (
        "Write a note in analysis/, and link it on the board",
        "在 analysis/ 中写一篇笔记，并链接到看板",
    ),
    (
        "Take the goal and checkpoints from a plan, marked as the evidence has them",
        "从计划中取出目标和检查点，并按现有依据标记进度",
    ),
    (
        "Link an Issue that exists. At a checkpoint, `new` replaces the task's Issue",
        "关联已有的 Issue。存档时填 `new` 则为任务换一个新的 Issue",
    ),
];

/// These words stand for what the user types, as in `--since <WHEN>`.
const PLACEHOLDERS: &[(&str, &str)] = &[
    ("AGENT", "智能体"),
    ("ARGS", "参数"),
    ("BRANCH", "分支"),
    ("COMMAND", "命令"),
    ("COMMIT", "提交"),
    ("CP", "检查点"),
    ("FILE", "文件"),
    ("FIX", "解决办法"),
    ("FLAGS", "智能体的选项"),
    ("FOLDER", "目录"),
    ("GOAL", "目标"),
    ("ID", "编号"),
    ("ISSUE", "Issue"),
    ("KEY", "设置项"),
    ("LIMIT", "条数"),
    ("LINE", "行号"),
    ("NAME", "名称"),
    ("NUMBER", "序号"),
    ("OPTIONS", "选项"),
    ("PATH", "路径"),
    ("PHASE", "阶段"),
    ("PROJECT", "项目"),
    ("QUERY", "查询"),
    ("SESSION", "会话"),
    ("SHELL", "shell"),
    ("SIDE", "来源"),
    ("STATUS", "状态"),
    ("TAG", "标签"),
    ("TASK", "任务"),
    ("TEXT", "内容"),
    ("THRESHOLD", "阈值"),
    ("TITLE", "标题"),
    ("TRANSCRIPT", "对话记录"),
    ("TYPE", "类型"),
    ("URL", "地址"),
    ("VALUE", "值"),
    ("WHEN", "时间"),
    ("WHY", "原因"),
    ("WORDS", "词"),
];

pub fn description(english: &str) -> Option<&'static str> {
    find(DESCRIPTIONS, english)
}

/// Translates clap's `Usage:` line.
pub fn usage(english: &str) -> String {
    // Further lines are indented by the width of the heading.
    placeholders(english).replacen("Usage: ", "用法：", 1).replace("\n       ", "\n      ")
}

/// Translates the words in capitals.
pub fn placeholders(text: &str) -> String {
    let is_separator = |character: char| !character.is_ascii_uppercase();
    let translate = |piece: &str| {
        let (word, separator) = piece.split_at(piece.trim_end_matches(is_separator).len());
        find(PLACEHOLDERS, word).unwrap_or(word).to_owned() + separator
    };
    text.split_inclusive(is_separator).map(translate).collect()
}

fn find(table: &[(&str, &'static str)], english: &str) -> Option<&'static str> {
    table.iter().find(|(known, _)| *known == english).map(|(_, chinese)| *chinese)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::{Command, CommandFactory};

    use super::*;
    use crate::args::Args;

    /// Returns a command and those below it. Clap's `help` has a copy of each, which is left out.
    fn visible(command: &Command) -> Vec<Command> {
        let has_own = command.get_name() != "help";
        let below = command.get_subcommands().filter(|below| has_own && !below.is_hide_set());
        below.flat_map(visible).chain([command.clone()]).collect()
    }

    fn commands() -> Vec<Command> {
        let mut root = Args::command();
        root.build();
        visible(&root)
    }

    #[test]
    fn every_command_and_flag_has_chinese_help_and_none_is_left_over() {
        let mut used = BTreeSet::new();
        for command in commands() {
            let helps = command.get_arguments().map(|argument| argument.get_help());
            for english in helps.chain([command.get_about()]) {
                let english = english.map(ToString::to_string).unwrap_or_default();
                assert!(
                    description(&english).is_some(),
                    "`{command}` has no Chinese for {english:?}"
                );
                used.insert(english);
            }
        }
        let unused = DESCRIPTIONS.iter().filter(|(english, _)| !used.contains(*english));
        assert_eq!(Vec::from_iter(unused), Vec::<&(&str, &str)>::new());
    }

    #[test]
    fn every_placeholder_has_a_chinese_name() {
        for command in commands() {
            for argument in command.get_arguments() {
                let shown = placeholders(&argument.to_string());
                let is_word = |pair: &[u8]| pair.iter().all(u8::is_ascii_uppercase);
                assert!(!shown.as_bytes().windows(2).any(is_word), "`{command}` has {shown}");
            }
        }
    }
}
