//! `handoff resume` shows the saved state of the work, and asks the user what it must.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use handoff_core::handover::{OutputLimit, ResumeRequest, Resumed, resume};

use super::{print_with_text, reading_deadline};
use crate::args::Resume;
use crate::ask;
use crate::context::{Caller, Context};

pub fn run(context: &Context<'_>, arguments: &Resume, out: &mut dyn Write) -> Result<()> {
    let resumed = resumed(context, arguments, &std::env::current_dir()?)?;
    print_with_text(&resumed, &resumed.text, arguments.json, out)
}

/// A relative path is looked for in `folder` first.
pub fn resumed(context: &Context<'_>, arguments: &Resume, folder: &Path) -> Result<Resumed> {
    let mut request = ResumeRequest {
        name: arguments.name.clone(),
        task: arguments.task.clone(),
        side: arguments.side,
        is_local: arguments.local,
        ..ResumeRequest::new(folder)
    };
    if context.caller == Caller::Hook {
        request.cap = OutputLimit::HOOK;
    }
    loop {
        let deadline = reading_deadline();
        match resume(&context.board(), &request, context.current(), deadline)?.into_result() {
            Ok(resumed) => return Ok(resumed),
            Err(question) => request.answer(ask::require(context, &question, "resume")?),
        }
    }
}
