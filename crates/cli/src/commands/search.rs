//! `handoff search` and `handoff show`.

use std::io::Write;

use anyhow::Result;
use handoff_core::config::Config;
use handoff_core::internal::memory::store::{Care, Store};
use handoff_core::internal::render::receipts;
use handoff_core::internal::search;
use handoff_core::internal::search::query::Filters;
use handoff_core::internal::search::{Hit, query};
use handoff_core::project::Project;
use handoff_core::redact::redact;

use crate::args::Search;
use crate::context::Context;

pub fn search(context: &Context<'_>, arguments: &Search, out: &mut dyn Write) -> Result<()> {
    let now = context.env.now;
    let since = arguments.since.as_ref().map(|when| query::since(when, now)).transpose()?;
    let filters = Filters {
        kind: arguments.kind,
        project: arguments.project.as_deref().map(Project::named),
        since,
    };
    let search = |store: &Store<'_>| {
        search::search(
            store,
            &context.project,
            &arguments.query.join(" "),
            &filters,
            arguments.limit.into(),
        )
    };
    let mut store = Store::open_with(context.env, may_repair(context), Care::Quick)?;
    let mut results = search(&store)?;
    if results.is_doubtful {
        store.check(may_repair(context))?;
        results = search(&store)?;
    }
    let text = if arguments.json {
        serde_json::to_string_pretty(&results.hits)?
    } else {
        receipts::results(&results, &store.root, now, context.language)
    };
    store.abandon();
    Ok(writeln!(out, "{text}")?)
}

pub fn show(context: &Context<'_>, id: &str, is_json: bool, out: &mut dyn Write) -> Result<()> {
    let (mut fields, heading, text) = match search::show(context.env, &context.project, id) {
        Some(text) => (serde_json::json!({ "id": id }), String::new(), text?),
        None => {
            let store = Store::open(context.env, may_repair(context))?;
            let memory = store.find(id)?;
            let hit = Hit::about(&store, memory);
            let heading =
                receipts::hit(&hit, &store.root, context.env.now, context.language) + "\n\n";
            (serde_json::to_value(hit)?, heading, redact(&store.file_of(memory)?.1).into_owned())
        }
    };
    fields["whole"] = text.as_str().into();
    Ok(if is_json {
        writeln!(out, "{fields:#}")
    } else {
        writeln!(out, "{heading}{}", text.trim_end())
    }?)
}

fn may_repair(context: &Context<'_>) -> bool {
    Config::load(context.env).is_ok_and(|config| config.is_on_in(&context.project))
}
