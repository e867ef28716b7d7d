//! Defines the arguments of `handoff rules`. The comments here are the text of `--help`.

use clap::Subcommand;

#[derive(clap::Args)]
pub struct Rules {
    #[command(subcommand)]
    pub action: Option<Action>,
    /// The session's id, or its first characters. The default is the current or latest one
    #[arg(long, value_name = "ID", global = true)]
    pub session: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Action {
    /// State a rule for every session of this repository
    Add {
        /// The rule, in your own words
        #[arg(required = true)]
        text: Vec<String>,
        /// For every project
        #[arg(long)]
        global: bool,
    },
    /// Keep rules of the session for later sessions
    Keep {
        /// The rule's id
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// For every project
        #[arg(long)]
        global: bool,
    },
    /// End a rule, in this session and in later ones
    Drop {
        /// The rule's id
        id: String,
    },
    /// Turn off a wrong check, and keep its rule
    Off(Switch),
    /// Turn a check on again
    On(Switch),
    /// Replay this repository's past sessions under today's rules, and list the breaches
    Audit {
        /// Replay every session, and not only the latest 100
        #[arg(long)]
        all: bool,
    },
    /// Say whether your rules would stop a shell command, and why. The command is not run
    Check {
        /// The shell command
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<String>,
    },
    /// Have a model read CLAUDE.md, AGENTS.md and .claude/rules/, and list or keep their rules
    Import(Picks),
    /// List what you have told the model more than once, or keep some of it
    Suggest(Picks),
}

#[derive(clap::Args)]
pub struct Switch {
    /// The rule's id
    pub id: String,
    /// The check's number in `handoff rules`. The default is all of the rule's checks
    pub number: Option<usize>,
}

#[derive(clap::Args)]
pub struct Picks {
    /// Keep those with these numbers
    #[arg(value_name = "NUMBER")]
    pub numbers: Vec<usize>,
    /// Keep all of them
    #[arg(long, alias = "yes", short_alias = 'y', conflicts_with = "numbers")]
    pub all: bool,
    /// Keep them for every project
    #[arg(long)]
    pub global: bool,
}

impl Action {
    pub fn is_change(&self) -> bool {
        match self {
            Self::Check { .. } | Self::Audit { .. } => false,
            Self::Import(picks) | Self::Suggest(picks) => picks.all || !picks.numbers.is_empty(),
            _ => true,
        }
    }
}
