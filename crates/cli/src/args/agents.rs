//! The arguments that name an agent.

use clap::ValueEnum;

#[derive(clap::Args)]
pub struct To {
    /// Only print what the agent would be given
    #[arg(long)]
    pub print: bool,
}

#[derive(clap::Args)]
pub struct Setup {
    #[arg(value_enum, ignore_case = true, default_value_t = Hooked::Claude)]
    pub agent: Hooked,
}

/// The agents that run our hooks.
#[derive(Clone, Copy, ValueEnum)]
pub enum Hooked {
    Claude,
    Codex,
}
