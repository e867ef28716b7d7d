//! `handoff to`.

use std::io::Write;

use anyhow::Result;

use super::resume;
use crate::args::Resume;
use crate::args::agents::To;
use crate::context::Context;

pub fn run(context: &Context<'_>, _: &To, out: &mut dyn Write) -> Result<()> {
    resume::run(context, &Resume::default(), out)
}
