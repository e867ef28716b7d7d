//! `handoff save`.

use std::io::Write;
use std::time::Instant;

use anyhow::Result;
use handoff_core::config::Config;
use handoff_core::internal::resume::document;
use handoff_core::internal::resume::document::DocumentRequest;
use handoff_core::tr;

use super::READING_TIME;
use crate::context::Context;

pub fn run(context: &Context<'_>, name: &str, out: &mut dyn Write) -> Result<()> {
    let config = Config::load(context.env)?;
    let session = context.current_or_latest().cloned();
    if session.is_none() {
        writeln!(
            out,
            "{}",
            tr!(
                context.language,
                "No session is recorded here, so the document has only what git knows.",
                "这里没有会话记录，文档中只有 Git 的信息。"
            )
        )?;
    }
    let request = DocumentRequest { project: &context.project, name, awaits_notes: false };
    let path =
        document::write(context.env, &config, session, &request, Instant::now() + READING_TIME)?;
    let path = path.display();
    Ok(writeln!(out, "{}", tr!(context.language, "Wrote {path}", "已写入 {path}"))?)
}
