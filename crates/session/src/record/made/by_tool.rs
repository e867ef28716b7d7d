//! Finds what a tool of an MCP server made. Servers differ, so this goes by the words of the tool's
//! name and by the usual fields of its reply, which may have been cut.

use handoff_base::text;
use serde_json::Value;

use super::{Made, MadeKind};
use crate::call::ToolCall;

pub(super) fn made(call: &ToolCall) -> Option<Made> {
    let kind = kind_made(call)?;
    let input = &call.input;
    let output = &call.output;
    if kind == MadeKind::Branch {
        return Some(Made::new(kind, &field(input, &["branch", "branch_name"])?));
    }
    let address =
        field(output, &["html_url", "web_url", "url"]).or_else(|| address_in_prose(output));
    let at_address = address.as_deref().and_then(Made::at_address);
    let at_address = at_address.filter(|made| made.kind == kind && !is_of_api(made));
    let by_id = || {
        let ids: &[&str] = match kind {
            MadeKind::Release => &["tag_name"],
            _ => &["identifier", "key", "number", "iid"],
        };
        let name = field(output, ids)?;
        Some(Made::new(kind, &name))
    };
    let title = field(input, &["title", "summary"]).or_else(|| field(output, &["title"]));
    Some(at_address.or_else(by_id)?.with_title(title.as_deref()))
}

fn address_in_prose(reply: &str) -> Option<String> {
    if reply.starts_with(['{', '[']) {
        return None;
    }
    let address = reply.split_whitespace().find(|word| word.starts_with("https://"))?;
    Some(address.trim_end_matches('.').to_owned())
}

fn kind_made(call: &ToolCall) -> Option<MadeKind> {
    let name = call.tool.rsplit("__").next()?.to_lowercase().replace(['_', '-'], "");
    let kinds = [
        ("pullrequest", MadeKind::PullRequest),
        ("mergerequest", MadeKind::PullRequest),
        ("issue", MadeKind::Issue),
        ("branch", MadeKind::Branch),
        ("release", MadeKind::Release),
    ];
    // The thing must end the name: `create_issue_comment` makes no Issue.
    let (ending, verb) = match name.strip_suffix("write") {
        Some(ending) => (ending, field(&call.input, &["method"])?),
        None => (name.strip_suffix("create").unwrap_or(&name), name.clone()),
    };
    let kind = kinds.iter().find(|(thing, _)| ending.ends_with(thing))?.1;
    verb.contains("create").then_some(kind)
}

fn is_of_api(made: &Made) -> bool {
    made.address
        .as_ref()
        .is_some_and(|address| address.contains("//api.") || address.contains("/api/"))
}

/// Returns the value of the first of `names` that a piece of JSON has as an uncut text or a number.
fn field(json: &str, names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| {
        let (_, rest) = json.split_once(&format!("\"{name}\":"))?;
        match serde_json::Deserializer::from_str(rest).into_iter().next()?.ok()? {
            Value::String(text) if !text.contains(text::CUT_MARK) => Some(text),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        }
    })
}
