//! Defines the arguments of `handoff task`. The comments here are the text of `--help`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use handoff_base::text::ErrorText;
use handoff_base::{config, tr_error};
use handoff_board::Mark;
use handoff_board::integrity::Side;

#[derive(Subcommand)]
pub enum TaskCommand {
    /// Make a task, and the board if there is none. Nothing is sent to GitHub
    New {
        /// The task's title
        #[arg(required_unless_present = "plan")]
        title: Vec<String>,
        /// A word for its kind, such as plan, impl or fix
        #[arg(long = "type", value_name = "TYPE", default_value = "plan")]
        kind: String,
        #[command(flatten)]
        edits: Edits,
    },
    /// Change a task. Its git baseline and its Issue stay as they are
    Update {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        edits: Edits,
    },
    /// Save a task at the current commit, and then back it up in its GitHub Issue
    Checkpoint {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        edits: Edits,
        /// Send nothing this time
        #[arg(long)]
        local: bool,
        /// Whether this repository's tasks may be posted as Issues. The answer is kept
        #[arg(long, value_name = "on|off", value_parser = switch, conflicts_with = "local")]
        github: Option<bool>,
    },
    /// Finish a task, and move it to this month's archive
    Archive {
        #[command(flatten)]
        which: Which,
        /// It was given up, not done
        #[arg(long)]
        cancelled: bool,
        /// Also close its Issue
        #[arg(long, conflicts_with = "local")]
        close: bool,
        /// Send nothing this time
        #[arg(long)]
        local: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

#[derive(Args, Default)]
pub struct Which {
    /// Its Issue number, its file or a part of its title. The default is the active task
    #[arg(value_name = "TASK")]
    pub name: Option<String>,
    /// The same, as a flag
    #[arg(long, value_name = "TASK")]
    pub task: Option<String>,
    /// Which to believe if the task's file and its checkpoint disagree
    #[arg(long = "use", value_name = "SIDE", value_parser = side())]
    pub side: Option<Side>,
}

#[derive(Args, Default)]
pub struct Edits {
    /// The goal, in one line
    #[arg(long)]
    pub goal: Option<String>,
    /// Add a checkpoint. Can be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub step: Vec<String>,
    /// Mark a checkpoint as in progress
    #[arg(long, value_name = "CP", value_delimiter = ',')]
    pub start: Vec<String>,
    /// Mark checkpoints as done, by number: 2, or 2,3
    #[arg(long, value_name = "CP", value_delimiter = ',')]
    pub done: Vec<String>,
    /// Mark a checkpoint as not started
    #[arg(long, value_name = "CP", value_delimiter = ',')]
    pub reopen: Vec<String>,
    /// The next action
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub next: Option<String>,
    /// planning, implementation, review, done, or a word of your own
    #[arg(long)]
    pub phase: Option<String>,
    /// todo, doing, paused, done or cancelled. The last two archive it
    #[arg(long, value_parser = mark)]
    pub status: Option<Mark>,
    /// Record a decision, here and in long-term memory
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub decision: Vec<String>,
    /// Record a blocker, here and in long-term memory
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub blocker: Vec<String>,
    /// Resolve the blocker that has these words, or the only one
    #[arg(long, value_name = "WORDS", num_args = 0..=1, default_missing_value = "")]
    pub unblock: Vec<String>,
    /// Write a note in aha-moments/, and link it on the board
    #[arg(long, value_name = "TEXT")]
    pub insight: Vec<String>,
    /// Write a note in analysis/, and link it on the board
    #[arg(long, value_name = "TEXT")]
    pub analysis: Vec<String>,
    /// Take the goal and checkpoints from a plan, marked as the evidence has them
    #[arg(long, value_name = "NAME")]
    pub plan: Option<String>,
    /// Link an Issue that exists. At a checkpoint, `new` replaces the task's Issue
    #[arg(long, value_name = "NUMBER|new", value_parser = issue)]
    pub issue: Option<IssueChoice>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum IssueChoice {
    Number(u64),
    New,
}

pub fn side() -> impl TypedValueParser<Value = Side> {
    PossibleValuesParser::new(["file", "checkpoint", "manual"]).map(|word| side_named(&word))
}

pub fn side_named(word: &str) -> Side {
    match word {
        "file" => Side::File,
        "checkpoint" => Side::Checkpoint,
        _ => Side::Manual,
    }
}

fn switch(word: &str) -> Result<bool, ErrorText> {
    config::switch(word).ok_or_else(|| tr_error!("give on or off", "请填 on 或 off"))
}

fn mark(word: &str) -> Result<Mark, ErrorText> {
    Mark::read(word).ok_or_else(|| {
        tr_error!(
            "give todo, doing, paused, done or cancelled",
            "请填 todo、doing、paused、done 或 cancelled"
        )
    })
}

fn issue(word: &str) -> Result<IssueChoice, ErrorText> {
    match word.trim_start_matches('#').parse() {
        Ok(number @ 1..) => Ok(IssueChoice::Number(number)),
        _ if word == "new" => Ok(IssueChoice::New),
        _ => Err(tr_error!("give an Issue's number, or new", "请填 Issue 的编号或 new")),
    }
}
