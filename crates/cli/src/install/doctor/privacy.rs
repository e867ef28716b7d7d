//! These checks find out whether anything private could get out. They report only what they find.

use std::fs;
use std::path::PathBuf;

use handoff_base::config::{Config, LayersPlace};
use handoff_base::redact::redact;
use handoff_base::{config, store, tr_error};
use handoff_memory::{Kind, store as memories};

use super::{Check, Finding};
use crate::context::Context;

const MAX_FILES_NAMED: usize = 8;
/// These packers do not read `.claude/.gitignore`. Each comes with the files that show it to be in
/// use, and its own ignore file.
const PACKERS: [(&str, &[&str], &str); 3] = [
    ("Docker", &["Dockerfile", "Containerfile"], ".dockerignore"),
    ("gcloud", &["app.yaml", "cloudbuild.yaml"], ".gcloudignore"),
    ("Helm", &["Chart.yaml"], ".helmignore"),
];

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    unknown_settings(context)
        .into_iter()
        .chain(packers(context))
        .chain(stored_secrets(context))
        .chain(documents_with_messages(context))
        .collect()
}

fn unknown_settings(context: &Context<'_>) -> Option<Finding> {
    let unknown = config::unknown_keys(context.env).ok().filter(|keys| !keys.is_empty())?;
    let path = config::path(context.env);
    let detail = tr_error!(
        "{} has settings that do nothing: {unknown:?}",
        "{} 中有不起作用的设置：{unknown:?}",
        path.display()
    );
    Some(Check("configuration").note(
        detail,
        tr_error!("compare them with `handoff config`", "请与 `handoff config` 的输出对照"),
    ))
}

fn packers(context: &Context<'_>) -> Vec<Finding> {
    if Config::load(context.env).is_ok_and(|config| config.layers == LayersPlace::Home) {
        return Vec::new();
    }
    let project = &context.project;
    let is_exposed = |(_, signs, ignore): &(&str, &[&str], &str)| {
        let hides = |rule: &str| {
            let name = rule.trim().trim_start_matches("**/").trim_start_matches('/');
            let name = name.trim_end_matches("/**").trim_end_matches("/*").trim_end_matches('/');
            ["*", "**", ".*", ".claude"].contains(&name) || name.ends_with("auto-handoff-*")
        };
        let rules =
            || store::read_text_lossy(&project.join(ignore)).ok().flatten().unwrap_or_default();
        signs.iter().any(|sign| project.join(sign).exists()) && !rules().lines().any(hides)
    };
    let warn = |(packer, _, ignore): (&str, &[&str], &str)| {
        Check("privacy").note(
            tr_error!(
                "{packer} can copy the records in .claude/, which hold your prompts",
                "{packer} 可能会复制 .claude/ 中的记录，其中有你发的消息"
            ),
            tr_error!(
                "add the line .claude to {ignore}, or run `handoff config layers home`",
                "在 {ignore} 中加上一行 .claude，或运行 `handoff config layers home`"
            ),
        )
    };
    PACKERS.into_iter().filter(is_exposed).map(warn).collect()
}

/// Up to 0.2.0, a handoff document quoted the user's messages after one of these lines.
fn documents_with_messages(context: &Context<'_>) -> Option<Finding> {
    let leads = [
        "\nThe user's first and latest messages, as history:",
        "\n用户最初和最近的消息（历史记录）：",
    ];
    let folder = context.project.join(".claude/handoffs");
    let files = fs::read_dir(&folder).into_iter().flatten().flatten();
    let texts = files.filter_map(|file| store::read_editable(&file.path()).ok()?);
    let count = texts.filter(|text| leads.iter().any(|lead| text.contains(lead))).count();
    if count == 0 {
        return None;
    }
    let folder = folder.display();
    Some(Check("privacy").note(
        tr_error!(
            "documents in {folder} that an earlier version wrote with your messages: {count}",
            "{folder} 中有 {count} 份旧版本写的文档，其中含有你的消息"
        ),
        tr_error!(
            "delete them, or take the messages out before you commit or publish them",
            "删除它们，或在提交、发布之前去掉那些消息"
        ),
    ))
}

/// Looks in the files that are not written anew: memories, tasks and handoff documents.
fn stored_secrets(context: &Context<'_>) -> Vec<Finding> {
    let root = memories::root(context.env);
    let in_project = [
        ".working-memory",
        ".working-memory/ongoing",
        ".working-memory/archive",
        ".claude/handoffs",
    ];
    let folders = Kind::ALL.map(|kind| root.join(kind.folder())).into_iter();
    let folders = folders.chain(in_project.map(|folder| context.project.join(folder)));
    let files = folders.flat_map(|folder| fs::read_dir(folder).into_iter().flatten().flatten());
    let mut files: Vec<PathBuf> = files.map(|file| file.path()).collect();
    files.retain(|file| file.extension().is_some_and(|ending| ending == "md"));
    files.sort();
    let warn = |file: &PathBuf| {
        if file.starts_with(&root) && store::size(file) > memories::MAX_FILE {
            let finding = tr_error!(
                "{} is over 1 MB, and is not read",
                "{} 超过了 1 MB，不会被读取",
                file.display()
            );
            return Some(
                Check("files")
                    .note(finding, tr_error!("shorten it, or move it away", "精简它，或把它移走")),
            );
        }
        let text = match store::read_text(file) {
            Ok(text) => text?,
            Err(error) => {
                let detail = format!("{error:#}");
                return Some(
                    Check("files")
                        .note(detail, tr_error!("until then it is not read", "在此之前不会读取它")),
                );
            }
        };
        let line = line_with_secret(&text)?;
        Some(Check("privacy").note(
            tr_error!("{} seems to hold a secret on line {line}", "{} 的第 {line} 行似乎含有密钥", file.display()),
            tr_error!("take it out of the file, and change the secret if the file was ever sent or committed", "把它从文件中删掉；如果该文件发送或提交过，请更换密钥"),
        ))
    };
    files.iter().filter_map(warn).take(MAX_FILES_NAMED).collect()
}

fn line_with_secret(text: &str) -> Option<usize> {
    let clean = redact(text);
    let index = text.lines().zip(clean.lines()).position(|(stored, clean)| stored != clean)?;
    Some(index + 1)
}
