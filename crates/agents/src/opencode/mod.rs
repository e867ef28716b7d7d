//! `OpenCode` reads what OpenCode stores of its sessions, from 1.2 to 2.2: a database, and exports
//! of one session.
//!
//! A session in the database has the path `…/opencode.db/ID`, as if that were a folder.

mod commands;
mod database;
mod events;
mod stored;
mod tables;
#[cfg(test)]
mod tests;
mod tool;
mod version2;
#[cfg(test)]
mod version2_tests;

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::{Environment, Timestamp, store};
use handoff_session::call::{CallKind, ToolCall};
use handoff_session::event::{Block, CallResult, EndedCall, EventSource, Extent, Speech};
use handoff_session::gauge::Window;

use self::commands::Commands;
use self::stored::StoredSession;
use crate::blocks::files::list_folder;
use crate::{Host, UsageHistory, id_of_path, whole_session};

const TITLE: &str = "OpenCode";
const LATEST_KNOWN: &str = "2.2.5";

pub struct OpenCode;

impl EventSource for OpenCode {
    fn agent(&self) -> &'static str {
        "opencode"
    }

    fn extent(&self, transcript: &Path) -> Result<Option<Extent>> {
        match database::locate(transcript) {
            Some((database, id)) => database::extent(database, id),
            None => whole_session::extent_of_file(transcript),
        }
    }

    fn is_rewritten(&self, _: &Path) -> bool {
        true
    }

    fn read(
        &self,
        path: &Path,
        bytes: Range<u64>,
        take: &mut dyn FnMut(Block) -> bool,
    ) -> io::Result<()> {
        whole_session::read(bytes, take, &|| {
            let stored = StoredSession::read(path)?;
            let entries = events::of(&stored, &Commands::around(path, &stored.info));
            Ok(Block { entries, end: None, fault: stored.fault.map(|error| (0, error)) })
        })
    }

    fn speech(&self, prompt: &str) -> Option<Speech> {
        events::speech(prompt)
    }

    fn kind_of(&self, tool: &str) -> CallKind {
        tool::kind_of(tool)
    }

    /// A call is stored with its result, so none is finished later.
    fn finish(&self, call: ToolCall, _: &CallResult) -> EndedCall {
        call.into()
    }
}

impl Host for OpenCode {
    fn title(&self) -> &'static str {
        TITLE
    }

    fn resume_command(&self) -> &'static str {
        "opencode --session"
    }

    fn claims(&self, transcript: &Path) -> bool {
        database::locate(transcript).is_some()
            || database::is_database(transcript)
            || stored::is_export(transcript)
    }

    fn folder(&self, env: &Environment) -> PathBuf {
        let data = env.var("XDG_DATA_HOME").map(PathBuf::from);
        data.unwrap_or_else(|| env.home.join(".local").join("share")).join("opencode")
    }

    /// Each release channel has a database of its own.
    fn transcripts(&self, env: &Environment, project: Option<&Path>) -> Vec<PathBuf> {
        let folder = self.folder(env);
        let mut databases =
            Vec::from_iter(list_folder(&folder).filter(|path| database::has_usual_name(path)));
        let chosen = env.var("OPENCODE_DB").map(|name| folder.join(name));
        databases.extend(chosen.filter(|path| path.is_file() && !databases.contains(path)));
        databases.iter().flat_map(|database| database::transcripts(database, project)).collect()
    }

    fn sessions_in(&self, file: &Path) -> Vec<PathBuf> {
        let all = if database::is_database(file) {
            database::transcripts(file, None)
        } else {
            Vec::new()
        };
        if all.is_empty() { vec![file.to_owned()] } else { all }
    }

    fn session_of(&self, transcript: &Path) -> String {
        let id = match database::locate(transcript) {
            Some((_, id)) => Some(id.to_owned()),
            None => stored::exported_info(transcript)["id"].as_str().map(str::to_owned),
        };
        id.filter(|id| handoff_session::is_plain_id(id)).unwrap_or_else(|| id_of_path(transcript))
    }

    fn project_of(&self, transcript: &Path) -> Option<PathBuf> {
        match database::locate(transcript) {
            Some((database, id)) => Some(database::listing_of(database, id).ok()??.directory),
            None => version2::directory_of(&stored::exported_info(transcript)).map(PathBuf::from),
        }
    }

    fn last_changed(&self, transcript: &Path) -> Option<Timestamp> {
        match database::locate(transcript) {
            Some((database, id)) => {
                Some(database::listing_of(database, id).ok()??.changed_milliseconds / 1_000)
            }
            None => store::modified(transcript),
        }
    }

    fn usage_history(&self, _: &Environment, transcript: &Path) -> Result<(UsageHistory, Window)> {
        Ok(events::usage_history(&StoredSession::read(transcript)?))
    }
}
