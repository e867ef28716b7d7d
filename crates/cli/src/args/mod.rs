//! Defines the command line. The comments here are the text of `--help`, and `chinese.rs`
//! has the translation of each.

pub mod agents;
mod chinese;
mod errors;
mod help;
pub mod notes;
pub mod rules;
pub mod task;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, Subcommand};
use handoff_base::text::{ErrorText, Language};
use handoff_base::tr_error;
use handoff_board::integrity::Side;
use handoff_memory::Kind;

#[derive(Parser)]
#[command(
    name = "handoff",
    version,
    args_override_self = true,
    about = "Keeps your rules and work through every compaction, session and coding agent"
)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
}

/// Parses the words that follow `handoff`.
pub fn parse<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<Command, clap::Error> {
    Ok(Args::try_parse_from(["handoff"].into_iter().chain(words))?.command)
}

/// This is the help that was asked for, or what is wrong with the arguments.
pub enum Usage {
    English(clap::Error),
    Chinese(clap::error::Error<errors::InChinese>),
}

impl Usage {
    /// `words` begin with the program's name, and `error` is what parsing them gave.
    pub fn new(
        error: clap::Error,
        words: impl IntoIterator<Item = impl Into<OsString> + Clone>,
        language: Language,
    ) -> Self {
        let error = help::command(language).try_get_matches_from(words).err().unwrap_or(error);
        match language {
            Language::English => Self::English(error),
            Language::Chinese => Self::Chinese(error.apply()),
        }
    }

    pub fn text(&self) -> String {
        match self {
            Self::English(error) => error.to_string(),
            Self::Chinese(error) => error.to_string(),
        }
    }

    pub fn exit(&self) -> ! {
        match self {
            Self::English(error) => error.exit(),
            Self::Chinese(error) => error.exit(),
        }
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Play a sample session, and show what its compaction lost and what was restored
    Demo {
        /// Play the session in Chinese
        #[arg(long)]
        zh: bool,
    },
    /// Show how full the latest session's context is, and what its record holds
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show or change the settings, or turn recording off
    #[command(after_help = crate::commands::config::EXAMPLES)]
    Config(Config),
    /// Choose when the record is saved: ahead of a compaction (auto), or only at it (manual)
    Mode {
        /// Without this, the mode is toggled
        #[arg(value_name = "auto|manual")]
        mode: Option<String>,
    },
    /// Write a handoff: a document from which another session can go on with the work
    Save(Save),
    /// List this repository's sessions, in every worktree and agent
    Sessions(Sessions),
    /// Pick up earlier work: the task, what is done, what has changed and the next step
    Resume(Resume),
    /// Go on with the work in another agent
    To(agents::To),
    /// List the rules, notes and memories that hold here, or change one
    Notes(notes::Notes),
    /// List your rules and how each is checked, or add, try or import one
    Rules(rules::Rules),
    /// Show the task board
    Board {
        /// Show the tasks of every worktree. Nothing is changed, and GitHub is not asked
        #[arg(long)]
        all: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Make, change, save or archive a task on the board
    #[command(subcommand)]
    Task(Box<task::TaskCommand>),
    /// List the plans, and how far each has really come
    Plans(Plans),
    /// Search memories, rules, handoffs and past sessions
    Search(Search),
    /// Show a memory, a note or a search result in full
    Show(Show),
    /// Show the conversation that led to a line, a file or a commit
    Why {
        /// A file, with a line if you like, or a commit
        #[arg(value_name = "FILE[:LINE]|COMMIT")]
        target: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    #[command(flatten)]
    Memory(MemoryCommand),
    /// Show what past compactions dropped, and what was restored or would have been
    Audit(Audit),
    /// Write one HTML page on a session, and on the project's memories, board and plans
    Report(Report),
    /// Serve search, memory, handoffs and tasks to another agent, as an MCP server
    Mcp {
        /// The project's folder, for a client that does not start the server there
        #[arg(long, value_name = "FOLDER")]
        project: Option<PathBuf>,
    },
    /// Delete the record of one session, or of the project's. Memories, handoffs and tasks stay
    Purge(Purge),
    /// Let a value that only looks like a secret be synced or sent to GitHub
    Allow {
        /// A value that is no secret
        #[arg(required = true, value_name = "VALUE")]
        values: Vec<String>,
    },
    /// Check the installation, and show what has gone wrong in the hooks
    Doctor {
        /// Also put one short question to a model, the way that the latest session here would
        #[arg(long)]
        model: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Set up Claude Code's status line and permissions, or Codex's hooks
    Setup(agents::Setup),
    /// Remove the plugin and Codex's hooks, and put Claude Code's settings back
    Uninstall {
        /// Also remove the settings and every session's record
        #[arg(long)]
        purge: bool,
    },
    /// Print the completion script for a shell
    Completions {
        /// The shell that you use
        shell: clap_complete::Shell,
    },
    /// Register the plugin folder that holds this program, and set it up. `install.sh` runs this
    #[command(hide = true)]
    Install,
    /// Run the background writer. A hook starts this
    #[command(hide = true)]
    Writer { session: String },
    /// Ask a model about a session's rules. A hook starts this
    #[command(hide = true)]
    Reader { session: String },
    /// Carry out what a session's commands could not write from a sandbox. A hook runs this
    #[command(hide = true)]
    Finish { session: String },
    /// Finish moving and removing files. A start or a purge runs this in the background
    #[command(hide = true)]
    Tidy,
    /// Import past sessions, and put this command in place. A first start runs this in the background
    #[command(hide = true)]
    FirstStart { session: String },
}

impl Command {
    /// The errors of these commands are stored or given to a model, and no user reads them at once.
    pub fn is_for_programs(&self) -> bool {
        matches!(
            self,
            Self::Writer { .. }
                | Self::Reader { .. }
                | Self::Finish { .. }
                | Self::Tidy
                | Self::FirstStart { .. }
                | Self::Mcp { .. }
        )
    }
}

#[derive(Subcommand)]
pub enum MemoryCommand {
    /// Save something in long-term memory
    Remember(Remember),
    /// Change the text of a rule, note or memory
    Edit {
        /// Its id, or a few of its words in quotation marks
        id: String,
        /// Without this, a memory's file is opened in $EDITOR
        text: Vec<String>,
    },
    /// Mark a remembered blocker as solved
    Resolve {
        /// The blocker's id
        id: String,
        /// What fixed it
        fix: Vec<String>,
    },
    /// Put a memory away: it can still be found, but is no longer current
    Archive {
        /// The memory's id
        id: String,
        /// The memory that replaces it
        #[arg(long = "for", value_name = "ID")]
        successor: Option<String>,
    },
    /// End a rule or note, or delete a memory for good, also from the backups
    Forget {
        /// Its id, or a few of its words
        #[arg(required = true)]
        id: Vec<String>,
    },
    /// Take back the last change to long-term memory
    Undo,
    /// Copy a memory into Claude Code's own memory for this project
    Promote {
        /// The memory's id
        id: String,
        /// Write it as a rule instead
        #[arg(long)]
        rule: bool,
    },
    /// Keep the memories in step with your other machines, through git
    Sync {
        /// A private repository. It is needed only the first time
        #[arg(value_name = "URL")]
        remote: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct Config {
    /// A threshold (70%, 180k), on, off, or the name of a setting
    #[arg(value_name = "THRESHOLD|on|off|KEY")]
    pub first: Option<String>,
    /// The new value of that setting
    pub value: Option<String>,
    /// Turn it on or off for this project only
    #[arg(long)]
    pub project: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args)]
pub struct Plans {
    /// One plan: its path, or a part of its name or title
    pub name: Option<String>,
    /// Add the missing plans to .plan/plan_index.md
    #[arg(long)]
    pub update_index: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args)]
pub struct Show {
    /// An id as `search` or `notes` gives it, or a few words of a note or memory
    #[arg(required = true)]
    pub id: Vec<String>,
    /// The session that has the note. The default is the current or latest one
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args)]
pub struct Purge {
    /// The session's id, or its first characters. Inside Claude Code the default is the current session
    #[arg(conflicts_with_all = ["project", "imported"])]
    pub session: Option<String>,
    /// Remove every session of this project
    #[arg(long)]
    pub project: bool,
    /// Undo the import of past sessions: stop it, and remove every session that no hook saw
    #[arg(long, conflicts_with = "project")]
    pub imported: bool,
}

#[derive(clap::Args)]
pub struct Audit {
    /// Any agent's transcripts or exports. The default is those of this project
    #[arg(value_name = "TRANSCRIPT", conflicts_with = "all")]
    pub transcripts: Vec<PathBuf>,
    /// Those of every project
    #[arg(long)]
    pub all: bool,
    /// Also make these sessions searchable, redacted
    #[arg(long)]
    pub import: bool,
    /// List more of what was dropped, and print each restore
    #[arg(long)]
    pub verbose: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args)]
pub struct Report {
    /// A session's id, or any agent's transcript or export. The default is this project's latest
    pub transcript: Option<PathBuf>,
    /// Where to write the page, or - to print it. The default is report.html, beside the settings
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Open it in a browser
    #[arg(long)]
    pub open: bool,
    /// Report on the bundled session
    #[arg(long, conflicts_with = "transcript")]
    pub demo: bool,
}

#[derive(clap::Args, Default)]
pub struct Save {
    /// Its title, and part of its file name
    pub name: Vec<String>,
    /// A sentence, or a line that starts DECISION:, FINDING:, PITFALL:, VALUE:, OPEN:, NEXT: or RULE:. Can be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub note: Vec<String>,
    /// A file of such notes, or - for standard input. At most 100 KB
    #[arg(long, value_name = "FILE|-")]
    pub notes: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Sessions {
    /// Those of every repository
    #[arg(long)]
    pub all: bool,
    /// today, week, month, 3d, 12h or a date
    #[arg(long, value_name = "WHEN")]
    pub since: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args, Default)]
pub struct Resume {
    /// A handoff document or part of its name, any agent's transcript, the start of a session's id, a branch, a task, or '#7' to rebuild one from its Issue
    #[arg(value_name = "PATH|SESSION|BRANCH|TASK|#ISSUE")]
    pub name: Option<String>,
    /// A task: its Issue number, its file or a part of its title
    #[arg(long)]
    pub task: Option<String>,
    /// Which to believe if the task's file and its checkpoint disagree
    #[arg(long = "use", value_name = "SIDE", value_parser = task::side())]
    pub side: Option<Side>,
    /// Do not ask GitHub
    #[arg(long)]
    pub local: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args, Default)]
pub struct Remember {
    /// What to remember
    #[arg(required = true)]
    pub text: Vec<String>,
    /// decision, blocker, context, preference, procedure or note. The default is worked out from the text
    #[arg(long = "type", value_name = "TYPE", value_parser = kind)]
    pub kind: Option<Kind>,
    /// The default is the project that you are in
    #[arg(long, conflicts_with = "global")]
    pub project: Option<String>,
    /// For all projects
    #[arg(long)]
    pub global: bool,
    /// The memory that it replaces
    #[arg(long, value_name = "ID")]
    pub supersedes: Option<String>,
    /// The reason for it
    #[arg(long)]
    pub why: Option<String>,
    /// A tag beside those that are worked out. Can be repeated
    #[arg(long)]
    pub tag: Vec<String>,
    /// For the model, when it saves of its own accord: the receipt offers to undo it
    #[arg(long)]
    pub unasked: bool,
}

#[derive(clap::Args, Default)]
pub struct Search {
    /// Words, or a question such as "what did we decide this week?". Without any, the newest memories are listed
    pub query: Vec<String>,
    /// Only memories of this type
    #[arg(long = "type", value_name = "TYPE", value_parser = kind)]
    pub kind: Option<Kind>,
    /// Only this project, and what holds for all
    #[arg(long)]
    pub project: Option<String>,
    /// The sessions and files of every project, and not only this repository's
    #[arg(long, conflicts_with = "project")]
    pub all: bool,
    /// today, week, month, 3d, 12h or a date
    #[arg(long, value_name = "WHEN")]
    pub since: Option<String>,
    /// The most hits to show
    #[arg(long, default_value_t = DEFAULT_HITS)]
    pub limit: u16,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub const DEFAULT_HITS: u16 = 10;

fn kind(word: &str) -> Result<Kind, ErrorText> {
    Kind::read(word).ok_or_else(|| {
        tr_error!(
            "give decision, blocker, context, preference, procedure or note",
            "请填 decision、blocker、context、preference、procedure 或 note"
        )
    })
}
