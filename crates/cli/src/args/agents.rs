//! The arguments that name an agent.

#[derive(clap::Args)]
pub struct To {
    /// Only print what the agent would be given
    #[arg(long)]
    pub print: bool,
}

#[derive(clap::Args)]
pub struct Setup {}
