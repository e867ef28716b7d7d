//! Describes the MCP tools, and turns a call of one into a command of ours.

use std::borrow::Cow;

use anyhow::{Context as _, Result, bail};
use handoff_base::text::strip_ansi;
use handoff_memory::Kind;
use handoff_session::Session;
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::args::task::{Edits, TaskCommand, Which, side_named};
use crate::args::{Command, DEFAULT_HITS, MemoryCommand, Remember, Resume, Save, Search, Show};
use crate::commands::capture;
use crate::context::Context;

const CHECKPOINT_DESCRIPTION: &str = "Save a task's progress on the board, at the current commit.";
const ID_DESCRIPTION: &str = "What follows 🔗 in a hit of `search`.";

/// This has the arguments of all the tools.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    query: Option<String>,
    id: Option<String>,
    target: Option<String>,
    text: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    project: Option<String>,
    since: Option<String>,
    limit: Option<u16>,
    why: Option<String>,
    global: Option<bool>,
    supersedes: Option<String>,
    fix: Option<String>,
    task: Option<String>,
    #[serde(rename = "use")]
    side: Option<String>,
    name: Option<String>,
    notes: Value,
    next: Option<String>,
    phase: Option<String>,
    start: Value,
    done: Value,
    steps: Value,
    decisions: Value,
    blockers: Value,
}

/// Models also give one item where a list is asked for, and a checkpoint's number without quotes.
fn lines(list: Value) -> Result<Vec<String>> {
    let line = |item: Value| match item {
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        _ => bail!("the arguments do not fit the tool's schema: give a list of strings"),
    };
    match list {
        Value::Null => Ok(Vec::new()),
        Value::Array(items) => items.into_iter().map(line).collect(),
        item => Ok(vec![line(item)?]),
    }
}

pub fn all() -> Vec<Tool> {
    let text = |description: &str| json!({ "type": "string", "description": description });
    let kind = |description: &str| json!({ "type": "string", "enum": Kind::ALL.map(|kind| kind.name().to_lowercase()), "description": description });
    let list = |description: &str| json!({ "type": "array", "items": { "type": "string" }, "description": description });
    let side = json!({ "type": "string", "enum": ["file", "checkpoint"], "description": "The user's answer, after a call said that the two disagree." });
    vec![
        tool(
            "search",
            "Search the user's long-term memory, handoff notes and earlier coding sessions, in English or Chinese. Use it before you choose a \
             library or design, when an error seems familiar, or when asked what was decided. Follow what is active; other hits are history.",
            json!({
                "query": text("Words or a question. Leave it out to list the newest memories."),
                "type": kind("Only memories of this type."),
                "project": text("Another project than this one, by name."),
                "since": text("today, week, month, 3d or a date."),
                "limit": { "type": "integer", "minimum": 1, "maximum": 100, "description": "The most hits; 10 unless given." },
            }),
            &[],
        ),
        tool(
            "show",
            "Open one hit of `search` in full.",
            json!({ "id": text(ID_DESCRIPTION) }),
            &["id"],
        ),
        tool(
            "why",
            "Show the earlier exchanges that wrote some code: what the user asked and what the model said. Use it before you change or remove code whose reason is not clear.",
            json!({ "target": text("FILE, FILE:LINE or a commit. A path starts at the project's root.") }),
            &["target"],
        ),
        tool(
            "remember",
            "Save a decision, blocker, preference or procedure for every later session. Save only what the user said or agreed to, and no guess, secret or passing state.",
            json!({
                "text": text("One statement that makes sense alone."),
                "type": kind("Worked out from the text unless given."),
                "why": text("The reason for it."),
                "global": { "type": "boolean", "description": "True if it holds for all projects." },
                "supersedes": text("A memory that it replaces, by what follows 🔗 in its hit."),
            }),
            &["text"],
        ),
        tool(
            "resolve",
            "Close a blocker that is over, in memory and on the task board.",
            json!({ "id": text(ID_DESCRIPTION), "fix": text("What fixed it.") }),
            &["id"],
        ),
        tool(
            "resume",
            "Get the state of earlier work in this project: the task, what is really done, what has changed in git, and the next step. Use it when the user asks to go on.",
            json!({
                "task": text("A task's Issue number or a part of its title, if not the latest."),
                "use": side,
            }),
            &[],
        ),
        tool(
            "board",
            "List this project's open tasks, each with its phase, blockers and next action.",
            json!({}),
            &[],
        ),
        tool(
            "save",
            "Write a handoff document, so that another session, agent or person can go on. It gets the task, the project's decisions and blockers, \
             and the state of git by itself. Use it when the user asks to hand over or to stop for now.",
            json!({
                "name": text("A short title."),
                "notes": list("What a successor would otherwise redo, get wrong or ask again, with exact names and values and no secrets. Each is a \
                               sentence, or starts DECISION:, FINDING:, PITFALL:, VALUE:, OPEN: or NEXT:. One that starts RULE: must quote the user exactly."),
            }),
            &[],
        ),
        tool(
            "checkpoint",
            format!(
                "{CHECKPOINT_DESCRIPTION} It goes to the task's GitHub Issue only if the user has allowed that before."
            ),
            json!({
                "task": text("A task's Issue number or a part of its title, if not the latest."),
                "next": text("The next action."),
                "done": list("The numbers of the checkpoints that are done."),
                "start": list("The numbers of those that are in progress."),
                "steps": list("Checkpoints to add."),
                "decisions": list("What the user decided or agreed to."),
                "blockers": list("What stops the work."),
                "phase": text("planning, implementation or review."),
                "use": side,
            }),
            &[],
        ),
    ]
}

fn tool(
    name: &'static str,
    description: impl Into<Cow<'static, str>>,
    properties: Value,
    required: &[&str],
) -> Tool {
    let schema = JsonObject::from_iter([
        ("type".into(), "object".into()),
        ("properties".into(), properties),
        ("required".into(), required.into()),
    ]);
    let hints = ToolAnnotations::new()
        .read_only(["search", "show", "why"].contains(&name))
        .destructive(false)
        .open_world(["resume", "board", "checkpoint"].contains(&name));
    Tool::new(name, description, schema).with_annotations(hints)
}

/// The mod offers these, and nobody is asked before they run. So none of them leaves this machine.
pub fn without_approval() -> Vec<Tool> {
    let mut tools = all();
    tools.retain(|tool| ["search", "show", "remember", "checkpoint"].contains(&&*tool.name));
    for tool in tools.iter_mut().filter(|tool| tool.name == "checkpoint") {
        tool.description = Some(CHECKPOINT_DESCRIPTION.into());
    }
    tools
}

pub fn call_without_approval(
    context: &Context<'_>,
    name: &str,
    arguments: JsonObject,
) -> Result<String> {
    let tool = without_approval().into_iter().find(|tool| tool.name == name);
    call(context, &tool.with_context(|| format!("there is no tool {name:?}"))?, arguments, false)
}

/// Runs a tool. Only if it `may_post` does a checkpoint go to GitHub.
pub fn call(
    context: &Context<'_>,
    tool: &Tool,
    mut arguments: JsonObject,
    may_post: bool,
) -> Result<String> {
    if let Some(session) = context.current() {
        arguments.values_mut().for_each(|value| hide_private(value, session));
    }
    let printed = capture(command(tool, arguments, may_post)?, context)?;
    Ok(strip_ansi(&printed).replace("`handoff show ID`", "`show`"))
}

/// A model may repeat the session's private text in what it asks us to store.
fn hide_private(value: &mut Value, session: &Session<'_>) {
    match value {
        Value::String(text) => *text = session.without_private(text.as_str()),
        Value::Array(items) => items.iter_mut().for_each(|item| hide_private(item, session)),
        _ => {}
    }
}

fn command(tool: &Tool, arguments: JsonObject, may_post: bool) -> Result<Command> {
    let name = &*tool.name;
    let properties = tool.input_schema["properties"].as_object();
    let known = Vec::from_iter(properties.into_iter().flat_map(JsonObject::keys));
    if let Some(unknown) = arguments.keys().find(|key| !known.contains(key)) {
        bail!("{name} has no argument {unknown:?}, only {known:?}");
    }
    let given: Arguments = serde_json::from_value(arguments.into())
        .context("the arguments do not fit the tool's schema")?;
    let required =
        |value: Option<String>, name: &str| value.with_context(|| format!("give `{name}`"));
    let parse_kind =
        |word: String| Kind::read(&word).with_context(|| format!("{word:?} is no type of memory"));
    let kind = given.kind.map(parse_kind).transpose()?;
    let side = given.side.as_deref().map(side_named);
    Ok(match name {
        "search" => Command::Search(Search {
            query: given.query.into_iter().collect(),
            kind,
            project: given.project,
            since: given.since,
            limit: given.limit.unwrap_or(DEFAULT_HITS).clamp(1, 100),
            ..Search::default()
        }),
        "show" => {
            Command::Show(Show { id: vec![required(given.id, "id")?], session: None, json: false })
        }
        "why" => Command::Why { target: required(given.target, "target")?, json: false },
        "remember" => Command::Memory(MemoryCommand::Remember(Remember {
            text: vec![required(given.text, "text")?],
            kind,
            why: given.why,
            global: given.global.unwrap_or_default(),
            supersedes: given.supersedes,
            ..Remember::default()
        })),
        "resolve" => Command::Memory(MemoryCommand::Resolve {
            id: required(given.id, "id")?,
            fix: given.fix.into_iter().collect(),
        }),
        "resume" => Command::Resume(Resume { task: given.task, side, ..Resume::default() }),
        "save" => Command::Save(Save {
            name: given.name.into_iter().collect(),
            note: lines(given.notes)?,
            notes: None,
        }),
        "checkpoint" => Command::Task(Box::new(TaskCommand::Checkpoint {
            which: Which { name: None, task: given.task, side },
            edits: Edits {
                next: given.next,
                phase: given.phase,
                start: lines(given.start)?,
                done: lines(given.done)?,
                step: lines(given.steps)?,
                decision: lines(given.decisions)?,
                blocker: lines(given.blockers)?,
                ..Edits::default()
            },
            local: !may_post,
            github: None,
        })),
        _ => Command::Board { all: false, json: false },
    })
}
