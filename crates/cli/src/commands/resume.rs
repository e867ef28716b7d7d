//! `handoff resume`.

use std::io::Write;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use handoff_core::handover::{Cap, ResumeRequest, Resumed, resume};

use super::{READING_TIME, print};
use crate::args::Resume;
use crate::ask;
use crate::context::{Caller, Context};

pub fn run(context: &Context<'_>, arguments: &Resume, out: &mut dyn Write) -> Result<()> {
    let resumed = resumed(context, arguments, &std::env::current_dir()?)?;
    print(&resumed, &resumed.text, arguments.json, out)
}

/// A relative path is looked for in `folder` first.
pub fn resumed(context: &Context<'_>, arguments: &Resume, folder: &Path) -> Result<Resumed> {
    let mut request = ResumeRequest::new(folder);
    request.name = arguments.name.clone();
    request.task = arguments.task.clone();
    request.side = arguments.side;
    request.is_local = arguments.local;
    if context.caller == Caller::Hook {
        request.cap = Cap::HOOK;
    }
    loop {
        let deadline = Instant::now() + READING_TIME;
        match resume(&context.board(), &request, context.current(), deadline)?.into_result() {
            Ok(resumed) => return Ok(resumed),
            Err(question) => request.answer(ask::require(context, &question, "resume")?),
        }
    }
}
