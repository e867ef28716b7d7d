//! Defines the arguments of `handoff notes`. The comments here are the text of `--help`.

use clap::Subcommand;

#[derive(clap::Args)]
pub struct Notes {
    #[command(subcommand)]
    pub change: Option<Change>,
    /// The session's id, or its first characters. The default is the current or latest one
    #[arg(long, value_name = "ID", global = true)]
    pub session: Option<String>,
    /// Also list those that were overturned, done or dropped
    #[arg(long)]
    pub all: bool,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Change {
    /// End a rule, note or memory, even if a later summary repeats it
    Drop {
        /// Its id, or a few of its words
        #[arg(required = true)]
        id: Vec<String>,
    },
    /// Put your own words in place of an item's
    Edit {
        /// Its id, or a few of its words in quotation marks
        id: String,
        /// The new text
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Make a note a long-term memory of this project
    Keep {
        /// Its id, or a few of its words
        #[arg(required = true)]
        id: Vec<String>,
    },
}
