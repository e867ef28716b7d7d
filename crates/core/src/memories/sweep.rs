//! Takes the words of deleted memories out of every other file of ours.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use handoff_agents::claude::{own_memory, promote};
use handoff_base::project::Project;
use handoff_base::{Environment, LAYERS_FOLDER, store, tr_error};
use handoff_memory::store::Store;
use handoff_memory::store::deleted::Trace;
use handoff_memory::{Memory, store as memories, sync};
use handoff_rules::memory_request;
use handoff_rules::memory_request::Request;
use handoff_search::index;
use handoff_session::forgotten::{Forgotten, Reach, files_below};
use handoff_session::record::Record;
use handoff_session::record::exchange::{Exchange, Message, Step};
use handoff_session::record::review::{Entry, RULE_KIND, ReviewAction};
use handoff_session::{OpenRecord, Session, list};

const RECORD_TIMEOUT: Duration = Duration::from_secs(20);
const REMEMBER_COMMANDS: [&str; 2] = ["/remember ", "/auto-handoff:remember "];

/// `known` is a deleted memory whose text is still at hand, so that the search index can say which
/// sessions need not be read.
pub(super) fn run(env: &Environment, here: &Path, known: Option<&Memory>) -> Result<()> {
    if Trace::all(env).is_empty() {
        return Ok(());
    }
    let traces = Store::open_to_write(env)?.traces()?;
    let sessions = list::scan(env)?;
    let projects = sessions.iter().map(|session| session.state.project.as_path());
    let projects: HashSet<&Path> = projects.chain([here]).collect();
    sync::remove_repositories(env)?;
    // These are made from transcripts, so they may quote what no file of a session does.
    store::remove(&env.data_dir().join("report.html"))?;
    handoff_base::cache::clear_tables(env, &["audits"])?;
    for trace in traces {
        let text = known.filter(|known| known.id == trace.id).map(|known| &known.content);
        let clean = text.map(|text| index::sessions_without(env, text)).unwrap_or_default();
        let mut sweep = Sweep::new(env, &trace);
        sweep.promoted_copies(here, &projects)?;
        let outcome = sweep.sessions(&sessions, &clean).and_then(|()| sweep.other_files(&projects));
        let changed: Vec<&str> = sweep.changed.iter().map(String::as_str).collect();
        index::after_removal(env, &changed)?;
        for other in Store::open_recent(env)?.other_configs()? {
            index::after_removal(&other, &[&trace.id])?;
        }
        outcome.with_context(|| tr_error!("the memory is deleted, but a session may still quote it; the next `handoff` command goes on", "记忆已删除，但可能还有会话引用着它；下一条 `handoff` 命令会继续清理"))?;
        trace.remove(env)?;
    }
    Ok(())
}

struct Sweep<'a> {
    env: &'a Environment,
    trace: &'a Trace,
    quotations: Forgotten,
    /// These are the quotations and the values together.
    words: Forgotten,
    /// This was said in the exchanges in which the memory was saved.
    talk: Forgotten,
    /// The search index must let go of these, which are given by the names that they have there.
    changed: Vec<String>,
    /// These rules stay.
    spared: Vec<String>,
}

impl<'a> Sweep<'a> {
    fn new(env: &'a Environment, trace: &'a Trace) -> Self {
        let mut quotations = Forgotten::default();
        quotations.add(trace.quotations.clone(), Reach { until: env.now, is_lasting: false });
        let mut words = Forgotten::default();
        let hashes = trace.quotations.iter().chain(&trace.values).copied();
        words.add(hashes, Reach { until: env.now, is_lasting: true });
        let changed = vec![trace.id.clone()];
        let talk = Forgotten::default();
        Self { env, trace, quotations, words, talk, changed, spared: Vec::new() }
    }

    fn promoted_copies(&mut self, here: &Path, projects: &HashSet<&Path>) -> Result<()> {
        let mut memory = Memory::default();
        memory.id.clone_from(&self.trace.id);
        for project in projects.iter().filter(|it| **it == here || promote::may_have_rules(it)) {
            for copy in promote::withdraw(self.env, &memory, project)? {
                let files = [copy.with_file_name(own_memory::INDEX), copy];
                self.changed.extend(files.map(|file| file.to_string_lossy().into_owned()));
            }
        }
        promote::clear_set_aside(self.env, &memory)
    }

    /// The index does not have all that a session was given, so `clean` counts only for those
    /// that were over before the memory was saved.
    fn sessions(&mut self, all: &[Session<'_>], clean: &HashSet<String>) -> Result<()> {
        let trace = self.trace;
        // Other memories have all of its words, as when its file was only renamed.
        if trace.quotations.is_empty() && trace.values.is_empty() {
            return Ok(());
        }
        let is_origin = |session: &Session<'_>| trace.session.as_ref() == Some(&session.id);
        let mut ordered: Vec<&Session<'_>> = all.iter().collect();
        ordered.sort_by_key(|session| !is_origin(session));
        let mut projects = HashMap::new();
        for session in ordered {
            let is_later = session.last_used() >= trace.saved_at;
            if !is_origin(session) && !is_later && clean.contains(&session.id) {
                continue;
            }
            let folder = &session.state.project;
            let was_given = is_later
                && trace.project.as_ref().is_none_or(|name| {
                    let project = projects.entry(folder).or_insert_with(|| Project::at(folder));
                    project.is(name, trace.repository.as_deref())
                });
            // A value alone tells of the memory only in a session that could have it from there.
            let sought = if was_given { &self.words } else { &self.quotations };
            if is_origin(session) || self.has(session, sought)? {
                let has_quotation = is_origin(session) || self.has(session, &self.quotations)?;
                self.session(session, has_quotation)?;
            } else if was_given {
                session.note_forgotten(&self.words)?;
            }
        }
        for rule in &self.spared {
            self.quotations.spare(rule);
            self.words.spare(rule);
        }
        self.quotations.note_everywhere(self.env)
    }

    fn has(&self, session: &Session<'_>, words: &Forgotten) -> Result<bool> {
        for file in session.files_with_words() {
            if words.is_in_file(&file, self.env.now)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The record's lock keeps a hook from writing back what it read before.
    fn session(&mut self, session: &Session<'_>, has_quotation: bool) -> Result<()> {
        let deadline = Instant::now() + RECORD_TIMEOUT;
        let mut open = OpenRecord::load(session, handoff_agents::of(session), deadline)?;
        ensure!(
            open.is_locked(),
            tr_error!("the record of session {} is in use", "会话 {} 的记录正在使用中", session.id)
        );
        let mut whole = handoff_agents::peek_record(session, deadline)?;
        let mut words = self.words.clone();
        if has_quotation {
            whole.unseal(&session.folder)?;
            self.add_exchanges(session, &whole);
            words.add_all(&self.talk);
        }
        // Another rule of the user's that only shares some of its words must stay whole.
        for rule in whole.entries().filter(|it| it.kind == RULE_KIND && it.is_active()) {
            if !self.is_ended_with_it(&rule) {
                words.spare(&rule.text);
                self.spared.push(rule.text);
            }
        }
        session.note_forgotten(&words)?;
        self.drop_entries(session, &mut open)?;
        // A line that the user has not been shown yet may quote the start of a rule.
        if has_quotation {
            let clear = |it: &mut Session<'_>| it.try_change(|state| state.reader.notices.clear());
            session.clone().keeping_times(clear)?;
        }
        self.changed.push(session.id.clone());
        // That file also has what a sweep that was killed had found.
        let words = session.forgotten();
        for file in session.files_with_words() {
            words.blank_file(&file, self.env.now)?;
        }
        Ok(())
    }

    fn add_exchanges(&mut self, session: &Session<'_>, record: &Record) {
        let exchanges = &record.conversation.exchanges;
        let quotes_it = |exchange: &&Exchange| {
            what_is_saved(exchange).iter().any(|words| self.quotations.is_in(words))
        };
        let mut saving: Vec<&Exchange> = exchanges.iter().filter(quotes_it).collect();
        // A memory that was edited since has other words, and is known by its time.
        if saving.is_empty() && self.trace.session.as_ref() == Some(&session.id) {
            let had_begun = |message: &Message| message.at <= self.trace.saved_at + 1;
            let mut earlier = exchanges.iter().filter(|it| it.message.iter().any(had_begun));
            saving.extend(earlier.next_back().filter(|it| !what_is_saved(it).is_empty()));
        }
        let mut rules: Vec<_> = record.entries().filter(|it| it.kind == RULE_KIND).collect();
        rules.retain(|rule| rule.is_active() && !self.words.is_in(&rule.text));
        for exchange in saving {
            let replies = exchange.steps.iter().filter_map(Step::reply);
            // A request to remember says which of its words are meant. The rest of it stays.
            let message = exchange.message.as_ref().map(|it| request(it).unwrap_or(&it.text));
            for text in message.into_iter().chain(replies) {
                // The user's other rules must outlast it.
                let text =
                    rules.iter().fold(text.to_owned(), |text, rule| text.replace(&rule.text, "\n"));
                self.talk.add_talk(&text, self.env.now);
            }
        }
    }

    fn is_ended_with_it(&self, entry: &Entry) -> bool {
        entry.memory.as_ref() == Some(&self.trace.id)
            || match entry.kind {
                RULE_KIND => self.quotations.is_stated_by(&entry.text),
                _ => self.quotations.is_in(&entry.text),
            }
    }

    /// A rule or note that states the memory ends with it.
    fn drop_entries(&self, session: &Session<'_>, open: &mut OpenRecord<'_>) -> Result<()> {
        let mut entries: Vec<_> = open.record_mut().entries().collect();
        entries.retain(|entry| entry.is_active() && self.is_ended_with_it(entry));
        if entries.is_empty() {
            return Ok(());
        }
        for entry in entries {
            open.record_mut().rule_on(&entry.id, ReviewAction::Drop);
        }
        // Otherwise it would count as used just now, and be taken for the latest session.
        session.clone().keeping_times(|session| open.save_or_fail(session))?;
        store::remove(&session.prepared_restore())
    }

    /// Sweeps the trips, the days' summaries, the log of errors and the handoff documents.
    fn other_files(&mut self, projects: &HashSet<&Path>) -> Result<()> {
        let data = self.env.data_dir();
        let mut folders = vec![data.join("trips"), memories::root(self.env).join("sessions")];
        for project in projects {
            let own = project.join(LAYERS_FOLDER);
            let documents = own.join("handoffs");
            if !own.is_symlink() && !documents.is_symlink() {
                folders.push(documents);
            }
        }
        let mut words = self.words.clone();
        words.add_all(&self.talk);
        let files = folders.iter().flat_map(|folder| files_below(folder));
        for file in files.chain([data.join("errors.log")]) {
            let is_later = store::modified(&file).is_some_and(|at| at >= self.trace.saved_at);
            let sought = if is_later { &words } else { &self.quotations };
            if sought.blank_file(&file, self.env.now)? {
                self.changed.push(file.to_string_lossy().into_owned());
            }
        }
        Ok(())
    }
}

/// Returns the user's request to remember, and the model's calls that save a memory.
fn what_is_saved(exchange: &Exchange) -> Vec<&str> {
    let calls = exchange.steps.iter().filter_map(|step| match step {
        Step::Call(call) if call.input.contains("handoff remember") => Some(&*call.input),
        Step::Call(call) if call.tool.ends_with("remember") => Some(&*call.input),
        _ => None,
    });
    exchange.message.iter().filter_map(request).chain(calls).collect()
}

fn request(message: &Message) -> Option<&str> {
    match memory_request::read(&message.text) {
        Some(Request::Remember(words)) => Some(words),
        _ => REMEMBER_COMMANDS.iter().find_map(|command| message.text.strip_prefix(command)),
    }
}
