//! Lays out `--help`: the commands in groups, and every page in Chinese.
//!
//! Clap can do neither, since it has one list of commands, English headings and columns that take
//! every character for one cell. The descriptions still come from its definitions.

use clap::{Arg, Command, CommandFactory};
use handoff_base::text::Language;
use handoff_base::tr;

use super::{Args, chinese};
use crate::commands::config::{CHINESE_EXAMPLES, EXAMPLES};
use crate::style;

/// Each group has its heading in English and in Chinese, and its commands.
const GROUPS: [(&str, &str, &[&str]); 7] = [
    ("Everyday", "日常使用", &["search", "notes", "remember", "rules", "resume", "status"]),
    (
        "Check and correct what is known",
        "查看和更正已知的内容",
        &["show", "edit", "forget", "resolve", "archive", "undo"],
    ),
    (
        "Move between sessions, agents and machines",
        "在会话、智能体和机器之间切换",
        &["save", "sessions", "to", "promote", "sync", "mcp"],
    ),
    ("Track tasks", "跟踪任务", &["board", "task", "plans"]),
    ("Look back", "回顾", &["why", "audit", "report"]),
    ("Control what is kept and sent", "管理保存和发送的内容", &["purge", "allow"]),
    (
        "Set up",
        "安装与设置",
        &["demo", "setup", "config", "mode", "doctor", "completions", "uninstall"],
    ),
];

struct Section {
    heading: &'static str,
    /// Each row has a name and its description.
    rows: Vec<(String, String)>,
}

/// Returns the command line with its help. This is slow, so a good command is parsed without it.
pub fn command(language: Language) -> Command {
    let mut root = Args::command();
    // This adds clap's own flags and `help` commands, which the pages list too.
    root.build();
    if language == Language::Chinese {
        root.get_subcommands_mut().for_each(translate);
    }
    let group = |(english, chinese, names): (_, _, &[&str])| {
        let commands = names.iter().filter_map(|name| root.find_subcommand(name));
        let rows = commands.map(|command| command_row(command, language)).collect();
        Section { heading: language.pick(english, chinese), rows }
    };
    let groups = GROUPS.map(group).into();
    let closing = language.pick(
        "`handoff COMMAND --help` describes one command.",
        "用 `handoff 命令 --help` 查看某条命令的用法。",
    );
    let page = page(&mut root, groups, language) + "\n" + closing;
    root.override_help(page)
}

/// Gives a command, and each below it, a Chinese page.
fn translate(command: &mut Command) {
    let language = Language::Chinese;
    command.get_subcommands_mut().for_each(translate);
    let rows = command.get_subcommands().map(|below| command_row(below, language)).collect();
    let mut page = page(command, vec![Section { heading: "命令", rows }], language);
    if command.get_after_help().is_some_and(|text| text.to_string() == EXAMPLES) {
        page = page + "\n" + CHINESE_EXAMPLES;
    }
    *command = std::mem::take(command).override_help(page);
}

fn page(command: &mut Command, mut sections: Vec<Section>, language: Language) -> String {
    let usage = command.render_usage().to_string();
    let usage = if language == Language::Chinese { chinese::usage(&usage) } else { usage };
    let rows = |is_positional: bool| {
        let arguments = command.get_arguments().filter(|it| it.is_positional() == is_positional);
        arguments.map(|argument| argument_row(argument, language)).collect()
    };
    sections.push(Section { heading: language.pick("Arguments", "参数"), rows: rows(true) });
    sections.push(Section { heading: language.pick("Options", "选项"), rows: rows(false) });
    let names = sections.iter().flat_map(|section| &section.rows).map(|(name, _)| name);
    let width = names.map(|name| style::cells(name)).max().unwrap_or(0);
    let header = command.get_styles().get_header();
    let literal = command.get_styles().get_literal();
    let mut page = format!("{}\n\n{usage}\n", described(command.get_about(), language));
    for Section { heading, rows } in sections.iter().filter(|section| !section.rows.is_empty()) {
        page +=
            &tr!(language, "\n{header}{heading}:{header:#}\n", "\n{header}{heading}：{header:#}\n");
        for (name, description) in rows {
            let padding = " ".repeat(width - style::cells(name));
            page += &format!("  {literal}{name}{literal:#}{padding}  {description}\n");
        }
    }
    page
}

fn command_row(command: &Command, language: Language) -> (String, String) {
    (command.get_name().to_owned(), described(command.get_about(), language))
}

fn argument_row(argument: &Arg, language: Language) -> (String, String) {
    let mut name = match argument.get_short() {
        Some(letter) => format!("-{letter}, {argument}"),
        None if argument.is_positional() => argument.to_string(),
        None => format!("    {argument}"),
    };
    if language == Language::Chinese {
        name = chinese::placeholders(&name);
    }
    let mut description = described(argument.get_help(), language);
    if argument.get_action().takes_values() {
        if let [default] = argument.get_default_values() {
            let default = default.to_string_lossy();
            description += &tr!(language, " [default: {default}]", "（默认：{default}）");
        }
        let values = argument.get_possible_values();
        let values = Vec::from_iter(values.iter().map(|value| value.get_name()));
        if !values.is_empty() {
            let values = values.join(language.pick(", ", "、"));
            description += &tr!(language, " [possible values: {values}]", "（可选值：{values}）");
        }
    }
    (name, description)
}

fn described(english: Option<&clap::builder::StyledStr>, language: Language) -> String {
    let english = english.map(ToString::to_string).unwrap_or_default();
    language.pick(&english, chinese::description(&english).unwrap_or(&english)).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_visible_command_is_in_exactly_one_group() {
        let root = Args::command();
        let visible = root.get_subcommands().filter(|command| !command.is_hide_set());
        let mut visible = Vec::from_iter(visible.map(Command::get_name));
        let mut grouped = GROUPS.map(|(.., names)| names).concat();
        visible.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, visible);
    }
}
