//! Handing work to a later session.

pub mod document {
    pub use crate::internal::resume::document::{
        DocumentRequest as Order, add_notes, folder, write,
    };
}

pub mod resume {
    pub use crate::internal::resume::resumption::{
        BoardPart as Lead, Resumption, from_board_alone as without_saved, from_state as resume,
    };
}

pub mod saved {
    pub use crate::internal::resume::saved::{SavedState as Saved, StateFinder as Search};
}

pub mod start {
    use anyhow::Result;

    use super::saved::Search;
    use crate::config::Config;
    use crate::internal::host::claude::ClaudeCode;
    use crate::internal::resume::start::{self, Newcomer};
    use crate::internal::session::Session;
    use crate::internal::session::event::EventSource;
    use crate::internal::session::record::Record;

    /// The document of a `/handoff` in the session that this process has just cleared, once.
    pub fn after_clear<'a>(
        search: &Search<'a, '_>,
        config: &Config,
        open: impl FnOnce() -> Result<Session<'a>>,
    ) -> Result<Option<String>> {
        let new = in_claude_code(search.env.var("CLAUDE_PID"));
        let Some(mut cleared) = start::cleared(search, &new)? else { return Ok(None) };
        start::after_clear(search, config, &mut cleared, open)
    }

    /// What a new session is told. Empty if there is nothing to tell.
    pub fn brief(search: &Search<'_, '_>, config: &Config) -> Result<String> {
        let told = start::brief(search, config, &in_claude_code(None), None, &Record::default())?;
        Ok(told.for_model.unwrap_or_default())
    }

    fn in_claude_code(cleared_process: Option<&str>) -> Newcomer {
        let cleared_process = cleared_process.map(str::to_owned);
        Newcomer { agent: ClaudeCode.agent(), cleared_process, most_bytes: usize::MAX }
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use super::document::{Order, write};
    use super::saved::Search;
    use super::start::{after_clear, brief};
    use crate::Environment;
    use crate::config::Config;
    use crate::internal::session::Session;

    #[test]
    fn a_document_is_named_at_a_start_and_given_once_after_a_clear() {
        let folder = tempfile::tempdir().unwrap();
        let (project, config) = (&folder.path().join("project"), Config::default());
        std::fs::create_dir(project).unwrap();
        let env = Environment::new(folder.path().join("home"), [], chrono::Utc::now().timestamp());
        let (env, deadline) =
            (env.with_var("CLAUDE_PID", "7"), Instant::now() + Duration::from_secs(300));
        let mut cleared = Session::find_or_begin(&env, "cleared", project).unwrap();
        cleared.change(|state| state.host.pid = "7".to_owned());
        let order = Order { project, name: "export", awaits_notes: false };
        write(&env, &config, Some(cleared), &order, deadline).unwrap();

        let search = Search { env: &env, project, current: Some("next"), deadline };
        assert!(brief(&search, &config).unwrap().contains("-export.md"));
        let next =
            || after_clear(&search, &config, || Session::find_or_begin(&env, "next", project));
        assert!(next().unwrap().is_some_and(|text| text.contains("-export.md")));
        assert_eq!(next().unwrap(), None);
    }
}
