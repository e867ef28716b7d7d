//! `handoff why` shows the exchanges that wrote a line, a file or a commit.

use std::io::Write;

use anyhow::{Context as _, Result};
use handoff_base::tr;
use handoff_core::why::{self, wording};

use super::print;
use super::search::read_histories;
use crate::context::{Caller, Context};

pub fn run(context: &Context<'_>, target: &str, is_json: bool, out: &mut dyn Write) -> Result<()> {
    let folder = match context.caller {
        Caller::CommandLine => std::env::current_dir().with_context(|| {
            tr!(context.language, "the current folder is gone", "当前目录已不存在")
        })?,
        Caller::Hook | Caller::Program => context.project.clone(),
    };
    let (backlog, _) = read_histories(context)?;
    let mut explanation = why::explain(context.env, &context.project, &folder, target)?;
    explanation.faults.extend(backlog.faults);
    print(&explanation, &wording::explanation(&explanation, context.language), is_json, out)
}
