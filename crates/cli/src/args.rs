//! The command line. The comments here are the text of `--help`.

use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(name = "handoff", version, about = "Keeps a Claude Code session's rules and work through every compaction")]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Play a bundled session through the hooks, and show what its compaction lost and what came back
    Demo {
        /// Play the session in Chinese
        #[arg(long)]
        zh: bool,
    },
    /// Show the settings, and the context and layers of this project's latest session
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show or change the settings
    #[command(after_help = crate::commands::config::EXAMPLES)]
    Config {
        /// A threshold (70%, 180k), on, off, or the name of a setting
        #[arg(value_name = "THRESHOLD|on|off|KEY")]
        first: Option<String>,
        /// The new value of that setting
        value: Option<String>,
        /// Turn it on or off for this project only
        #[arg(long)]
        project: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Switch between saving at the save point (auto) and only at a compaction (manual)
    Mode {
        /// Without this, the mode is toggled
        #[arg(value_name = "auto|manual")]
        mode: Option<String>,
    },
    /// Write a handoff document from this project's latest session
    Save {
        /// Its title, and part of its file name
        name: Vec<String>,
    },
    /// Show the newest saved state, what has changed since, and the next step
    Resume {
        /// A handoff document, part of its name, or the start of a session's id
        #[arg(value_name = "PATH|SESSION")]
        name: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove the layers of one session, or of the whole project
    Purge {
        /// The session's id, or its first characters. Inside Claude Code the default is the current session
        #[arg(conflicts_with = "project")]
        session: Option<String>,
        /// Remove the layers of every session of this project
        #[arg(long)]
        project: bool,
    },
    /// Check the installation, and show what has gone wrong in the hooks
    Doctor {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Add the status line, the permissions and the `handoff` link
    Setup,
    /// Remove the plugin and put Claude Code's settings back
    Uninstall {
        /// Also remove the settings and every session's layers
        #[arg(long)]
        purge: bool,
    },
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Register the plugin folder that holds this program, and set it up. `install.sh` runs this
    #[command(hide = true)]
    Install,
    /// Run the background writer. A hook starts this
    #[command(hide = true)]
    Writer { session: String },
}
