//! `handoff allow` lets values that only look like secrets leave the machine.

use std::io::Write;

use anyhow::Result;
use handoff_base::outbound::Allowed;

use crate::context::Context;

pub fn run(context: &Context<'_>, values: &[String], out: &mut dyn Write) -> Result<()> {
    Allowed::add(context.env, values)?;
    let receipt = context.language.pick(
        "That will no longer stop a sync or a checkpoint. Run yours again.",
        "它不会再阻止同步或存档。请重新运行刚才的命令。",
    );
    Ok(writeln!(out, "{receipt}")?)
}
