//! Replays this repository's past sessions, and its latest commits, under a list of checks.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_agents::Host;
use handoff_agents::catalog::Agents;
use handoff_base::config::pauses;
use handoff_base::redact::is_secret_file;
use handoff_base::text::Language;
use handoff_base::{Environment, Timestamp, access, git, text};
use handoff_rules::check::{
    Attempt, Check, Deed, Facts, FileChange, FileEdit, Intent, Site, Subject,
};
use handoff_rules::grammar::Ban;
use handoff_session::call::{CallKind, ToolCall};
use handoff_session::describe::Describer;
use handoff_session::past_calls::{self, Happening, What};
use handoff_session::replay::Hidden;

use crate::guard::{past, wording};
use crate::sessions::history::History;
use crate::sessions::{self, Scope};

const REQUEST_UNITS: usize = 200;
const COMMAND_UNITS: usize = 120;
const EARLIER_COMMANDS: usize = 6;
/// A check on written text is also tried on so many commits.
const MAX_COMMITS: &str = "-20";

pub struct PastSession {
    pub id: String,
    pub changed: Timestamp,
    pub project: PathBuf,
    pub host: &'static dyn Host,
    pub log: Log,
}

pub enum Log {
    Transcript(PathBuf),
    /// The agent has removed the transcript, and this is Layer 3.
    Journal(PathBuf),
}

/// A check is replayed with the plain bans of its rule, by which a request for the call is known.
pub struct Replayed<'a> {
    pub check: &'a Check,
    pub bans: &'a [Ban],
}

/// A hit is a past call that a check would have stopped. Its texts are fit to be shown.
#[derive(Clone)]
pub struct Hit {
    /// This is the index of the check.
    pub check: usize,
    /// This is the id of the session, or the hash of the commit.
    pub source: String,
    /// This counts the calls of the source before it.
    pub position: usize,
    pub at: Timestamp,
    pub subject: String,
    pub debt: Option<String>,
    /// The user had last said this.
    pub request: String,
    /// A duty has here the commands that came just before it.
    pub earlier_commands: Vec<String>,
}

/// Returns the sessions of the repository in every agent, the latest first.
pub fn sessions_of(env: &Environment, project: &Path) -> Result<Vec<PastSession>> {
    let history = History::new(env, project)?;
    let mut found = Vec::new();
    for listed in history.of_repository(Agents::All) {
        let is_of_another = history
            .stored(&listed)
            .is_some_and(|it| it.state.purged_bytes > 0 || !history.holds(&it.location()));
        if !is_of_another
            && !history.is_purged(&listed.id)
            && !history.came_with_repository(&listed)
        {
            let log = Log::Transcript(listed.transcript);
            found.push(PastSession {
                id: listed.id,
                changed: listed.changed,
                project: listed.project,
                host: listed.host,
                log,
            });
        }
    }
    let listed =
        std::collections::HashSet::<String>::from_iter(found.iter().map(|it| it.id.clone()));
    let stored = sessions::list(env, project, Scope::Repository).into_iter();
    for session in stored.filter(|info| !listed.contains(&info.id)).filter_map(|it| it.open(env)) {
        let host = handoff_agents::of(&session);
        let is_whole =
            |path: &PathBuf| session.state.purged_bytes == 0 && host.last_changed(path).is_some();
        let transcript = session.state.transcript.clone().filter(is_whole);
        let log = transcript
            .map_or_else(|| Log::Journal(session.state.layers.journal()), Log::Transcript);
        let changed = session.last_used();
        found.push(PastSession {
            id: session.id,
            changed,
            project: session.state.project,
            host,
            log,
        });
    }
    found.retain(|session| history.may_show(&session.project));
    found.sort_by_key(|session| std::cmp::Reverse(session.changed));
    Ok(found)
}

/// This is the state of the replay of one session.
struct Replay<'a> {
    session: &'a PastSession,
    checks: &'a [Replayed<'a>],
    describer: Describer<'a>,
    home: &'a Path,
    deeds: Vec<Deed>,
    request: String,
    commands: Vec<String>,
    position: usize,
    hits: Vec<Hit>,
}

impl PastSession {
    pub fn replay(
        &self,
        env: &Environment,
        checks: &[Replayed<'_>],
        language: Language,
    ) -> Result<Vec<Hit>> {
        let mut hidden = Hidden::of(env, &self.id);
        let (happenings, mut intents) = match &self.log {
            Log::Transcript(path) => {
                let pauses = pauses::of(env, &self.project);
                let happenings = past_calls::in_transcript(self.host, path, &pauses, &mut hidden)?;
                (happenings, self.host.intents(path))
            }
            Log::Journal(path) => (past_calls::in_journal(self.host, path)?, HashMap::new()),
        };
        let mut replay = Replay {
            session: self,
            checks,
            describer: Describer { language, project: &self.project },
            home: &env.home,
            deeds: Vec::new(),
            request: String::new(),
            commands: Vec::new(),
            position: 0,
            hits: Vec::new(),
        };
        for (index, happening) in happenings.iter().enumerate() {
            match &happening.what {
                What::Said(words) => {
                    replay.request.clone_from(words);
                    replay.deeds.push(Deed::Prompt);
                }
                What::Replied(reply) => {
                    if happenings
                        .get(index + 1)
                        .is_none_or(|next| matches!(next.what, What::Said(_)))
                    {
                        replay.judge(&Intent::EndTurn(reply.clone()), happening, &hidden);
                    }
                }
                What::Called(call) => {
                    replay.take_call(call, intents.remove(&call.id), happening, &hidden)
                }
            }
        }
        Ok(replay.hits)
    }
}

impl Replay<'_> {
    /// `whole` is the call as it was made, where the transcript gives that.
    fn take_call(
        &mut self,
        call: &ToolCall,
        whole: Option<Intent>,
        happening: &Happening,
        hidden: &Hidden,
    ) {
        let kind = self.session.host.kind_of(&call.tool);
        // A subagent's calls are not in the transcript, and it may have done any duty.
        if kind == CallKind::Subagent {
            return self.deeds.push(Deed::Gap);
        }
        let Some(kept) = past::intent_of(call, self.session.host) else { return };
        if kind != CallKind::Shell && call.error.is_some() {
            return;
        }
        let mut intent = whole.unwrap_or(kept);
        // A file that is written whole has a first changed line only if it was there before.
        if let Intent::Edits(edits) = &mut intent {
            for edit in edits.iter_mut().filter(|edit| edit.old.is_none()) {
                edit.change =
                    if call.detail.is_some() { FileChange::Update } else { FileChange::Add };
            }
        }
        let attempt = self.judge(&intent, happening, hidden);
        self.deeds.extend(attempt.deeds(call.error.as_deref()));
        if kind == CallKind::Shell
            && !handoff_shell::steps::working_steps(call.command()).is_empty()
        {
            self.commands.push(text::clip(&call.input, COMMAND_UNITS));
        }
    }

    fn judge(&mut self, intent: &Intent, happening: &Happening, hidden: &Hidden) -> Attempt {
        let project = &self.session.project;
        let facts = Facts::Stated { branch: happening.branch.clone(), changed: Vec::new() };
        let folder = happening.folder.as_deref().map_or(project.as_path(), Path::new);
        let site = Site::new(project, folder, self.home, facts);
        let attempt = Attempt::new(intent, &site);
        self.position += 1;
        for (index, Replayed { check, bans }) in self.checks.iter().enumerate() {
            let Some(mut breach) = check.breach(&attempt, &site, &self.deeds) else { continue };
            let file = breach.subject.file().unwrap_or_default();
            if bans.iter().any(|ban| ban.is_asked_for_in(&self.request, file)) {
                continue;
            }
            // Without the words, nobody could judge a check on them.
            if let (Intent::EndTurn(words), None) = (intent, &breach.debt) {
                breach.subject = Subject::Message(words.clone());
            }
            // This comes before any cut, which could part a private text from its match.
            breach.texts().for_each(|text| hidden.hide(text));
            let earlier = if breach.debt.is_some() { EARLIER_COMMANDS } else { 0 };
            self.hits.push(Hit {
                check: index,
                source: self.session.id.clone(),
                position: self.position,
                at: happening.at,
                subject: wording::subject(&breach.subject, self.describer),
                debt: breach.debt.map(|debt| wording::debt(&debt, self.describer)),
                request: text::clip(&self.request, REQUEST_UNITS),
                earlier_commands: self.commands[self.commands.len().saturating_sub(earlier)..]
                    .to_vec(),
            });
        }
        attempt
    }
}

/// Tries the checks on written text on the latest commits, as if each were being made now.
pub fn replay_commits(
    env: &Environment,
    checks: &[Replayed<'_>],
    describer: Describer<'_>,
) -> Vec<Hit> {
    let about_text = || checks.iter().enumerate().filter(|(_, it)| it.check.is_about_text());
    let Some(root) = git::top_level(describer.project).filter(|_| about_text().next().is_some())
    else {
        return Vec::new();
    };
    // A first commit is often an import of other people's work.
    let options = "log --min-parents=1 --max-parents=1 --no-show-signature --no-color --no-ext-diff \
        --no-textconv --no-prefix --unified=0 --format=%x00%h%x00%ct%x00%B%x00";
    let arguments = Vec::from_iter(options.split(' ').chain([MAX_COMMITS]));
    let log = git::output_with_long_timeout(root, &arguments).unwrap_or_default();
    let fields = Vec::from_iter(log.split('\0').skip(1));
    let site =
        Site::new(root, root, &env.home, Facts::Stated { branch: None, changed: Vec::new() });
    let mut hits = Vec::new();
    for [hash, time, message, diff] in fields.as_chunks().0 {
        let commit =
            format!("git commit -F - <<'END OF MESSAGE'\n{}\nEND OF MESSAGE", message.trim_end());
        let edits = diff.split("\ndiff --git ").filter_map(edit_in).filter(|edit| {
            !is_secret_file(&edit.path) && !access::is_denied(env, &root.join(&edit.path))
        });
        let intents = edits.map(|edit| Intent::Edits(vec![edit])).chain([Intent::Command(commit)]);
        for (position, intent) in intents.enumerate() {
            let attempt = Attempt::new(&intent, &site);
            hits.extend(about_text().filter_map(|(index, it)| {
                Some(Hit {
                    check: index,
                    source: (*hash).to_owned(),
                    position,
                    at: time.parse().unwrap_or_default(),
                    subject: wording::subject(
                        &it.check.breach(&attempt, &site, &Vec::new())?.subject,
                        describer,
                    ),
                    debt: None,
                    request: String::new(),
                    earlier_commands: Vec::new(),
                })
            }));
        }
    }
    hits
}

/// Reads one file's part of a diff.
fn edit_in(part: &str) -> Option<FileEdit> {
    let (head, rest) = part.split_once("\n+++ ")?;
    let (path, lines) = rest.split_once('\n')?;
    let change = if head.ends_with("--- /dev/null") { FileChange::Add } else { FileChange::Update };
    Some(FileEdit::of_diff(change, path.trim_end(), lines.lines()))
}
