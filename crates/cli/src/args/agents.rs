//! Defines the arguments that name an agent.

use clap::ValueEnum;

#[derive(clap::Args)]
pub struct To {
    /// The agent to start
    #[arg(value_enum, ignore_case = true)]
    pub agent: Agent,
    /// Only print what the agent would be given
    #[arg(long)]
    pub print: bool,
    /// Passed on to the agent, as in `handoff to codex -- --model NAME`
    #[arg(last = true, conflicts_with = "print")]
    pub flags: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    Opencode,
}

#[derive(clap::Args)]
pub struct Setup {
    /// The agent to set up
    #[arg(value_enum, ignore_case = true, default_value_t = HookAgent::Claude)]
    pub agent: HookAgent,
}

/// The agents that run our hooks.
#[derive(Clone, Copy, ValueEnum)]
pub enum HookAgent {
    Claude,
    Codex,
}
