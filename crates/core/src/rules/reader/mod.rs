//! The reader is a background process that asks a model about rules. No hook waits for it.
//!
//! For each of the user's messages it asks which words are a rule (`message`). For each rule it asks
//! once for checks (`checks`), which `acceptance` tries before they are used. It also follows edits
//! to the imported files of instructions, and keeps long-term memory current (`memories`). A reply that is of no use changes nothing.

pub(crate) mod acceptance;
pub(crate) mod asker;
pub(crate) mod checks;
mod memories;
mod message;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use handoff_agents::hook_input::Response;
use handoff_agents::model::NoReply;
use handoff_base::config::{Config, GuardMode};
use handoff_base::store::{Lock, problems};
use handoff_base::{Environment, process, text};
use handoff_rules::reading::{Effect, Lasts, Reading};
use handoff_session::Session;
use handoff_session::reader_state::MessageMark;
use handoff_session::record::Record;
use handoff_session::record::exchange::Message;
use handoff_session::writer_state::WriterRun;

use self::asker::Asker;
use super::{RuleCommands, import, notices};
use crate::guard::active::ActiveRule;
use crate::hook::HookCall;
use crate::notes::NoteCommands;
use crate::sessions::{self, Update};

/// The transcript lags the hook that started us by up to 150 ms.
const FLUSH_DELAY: Duration = Duration::from_millis(200);
const READ_TIMEOUT: Duration = Duration::from_secs(20);
/// A reader waits so long for the one before it, and then leaves its work to the next.
const TURN_TIMEOUT: Duration = Duration::from_secs(900);
/// After a time with no model, only so many of the latest messages are read.
const MAX_MESSAGES: usize = 8;
/// One run asks for the checks of so many rules, and the next prompt's run goes on.
const MAX_RULES: usize = 20;

/// Starts the reader for a message that a hook has logged, and returns whether a model will read it.
pub(crate) fn note_message(call: &mut HookCall<'_>) -> bool {
    let session = &mut call.session;
    let is_read = asker::can_ask(session, &call.config);
    session.change(|state| match is_read {
        true => state.reader.waiting += 1,
        // What is said while it is off is not sent later either.
        false => (state.reader.waiting, state.reader.last_read) = (0, None),
    });
    if (is_read || import::is_followed(session.env, &session.state.project))
        && let Some(command) = call.input.own_command()
    {
        problems::or_log(session.env, start(command, session));
    }
    is_read
}

/// `command` is our own command line program.
pub fn start(mut command: std::process::Command, session: &Session<'_>) -> Result<()> {
    command.args(["reader", &session.id]);
    process::detach(command)
}

/// Gives the user what the reader has had to say since the last hook.
pub(crate) fn take_notices(call: &mut HookCall<'_>) -> Response {
    if call.session.state.reader.notices.is_empty() {
        return Response::default();
    }
    let notices = call.session.change(|state| std::mem::take(&mut state.reader.notices));
    notices.into_iter().map(Response::tell_user).fold(Response::default(), Response::and)
}

/// Does the whole of one run, in the detached process.
pub fn run(env: &Environment, id: &str) -> Result<()> {
    let env = &env.clone().with_session(id).for_user();
    let Some(session) = Session::find(env, id)? else { return Ok(()) };
    let only_one = Lock::acquire(&session.folder.join("reader.lock"), TURN_TIMEOUT)?;
    std::thread::sleep(FLUSH_DELAY);
    let Some(session) = Session::find(env, id)? else { return Ok(()) };
    let config = Config::load(env)?;
    if !config.is_on_in(&session.state.project) {
        return Ok(());
    }
    let mut reader = Reader { language: config.language(env), session, failure: None };
    if let Err(cause) = reader.work(&config, only_one) {
        reader.failure = Some(cause);
    }
    let run = |NoReply { outcome, detail }| WriterRun { started: env.now, outcome, detail };
    let failure = reader.failure.map(run);
    // The session may have been purged meanwhile, and must not come back.
    if reader.session.folder.exists() {
        reader.session.change(|state| state.reader.failure.clone_from(&failure));
    }
    Ok(())
}

struct Reader<'a> {
    session: Session<'a>,
    language: text::Language,
    failure: Option<NoReply>,
}

impl Reader<'_> {
    /// A call that fails ends the run, and what is left is tried again at the next prompt.
    fn work(&mut self, config: &Config, only_one: Lock) -> Result<(), NoReply> {
        let mut asker = asker::can_ask(&self.session, config).then(|| Asker::of(&self.session));
        if let Some(asker) = &mut asker {
            self.read_messages(asker)?;
            if config.guard != GuardMode::Off {
                self.write_checks(asker)?;
            }
            self.replace_outdated(asker)?;
        }
        // An import takes long and has a lock of its own, so the next message need not wait for it.
        drop(only_one);
        self.follow_files(asker.as_mut())
    }

    fn commands(&self) -> RuleCommands<'_> {
        let session = &self.session;
        let deadline = Instant::now() + READ_TIMEOUT;
        RuleCommands::new(
            session.env,
            (&session.state.project, self.language),
            Some(session),
            deadline,
        )
    }

    fn read_messages(&mut self, asker: &mut Asker<'_>) -> Result<(), NoReply> {
        let state = self.session.state.reader.clone();
        if state.waiting == 0 {
            return Ok(());
        }
        let (record, _) = self.commands().record_and_rules()?;
        let mut unread = Vec::from_iter(record.conversation.history());
        let first = match state.last_read {
            Some(last) => match unread.iter().position(|message| last.is_of(message)) {
                Some(index) => index + 1,
                None => unread.partition_point(|message| message.number < last.number),
            },
            None => unread.len().saturating_sub(state.waiting),
        };
        unread.drain(..first.max(unread.len().saturating_sub(MAX_MESSAGES)));
        for message in unread {
            let outcome = self.read_message(asker, message);
            self.forgive(outcome)?;
            self.session.change(|state| state.reader.last_read = Some(MessageMark::of(message)));
        }
        self.session
            .change(|now| now.reader.waiting = now.reader.waiting.saturating_sub(state.waiting));
        Ok(())
    }

    /// Goes on after a reply of no use, since asking again would only cost more.
    fn forgive(&mut self, outcome: Result<(), NoReply>) -> Result<(), NoReply> {
        match outcome {
            Err(cause) if asker::is_final(&cause) => self.failure = Some(cause),
            other => other?,
        }
        Ok(())
    }

    fn read_message(&mut self, asker: &mut Asker<'_>, message: &Message) -> Result<(), NoReply> {
        let (record, mut rules) = self.commands().record_and_rules()?;
        rules.retain(|rule| {
            !rule.is_lifted && rule.message.is_none_or(|stated| stated < message.number)
        });
        let Some((reading, facts)) = message::read(asker, message, &record, &rules)? else {
            return Ok(());
        };
        self.keep_facts(&facts)?;
        let has_plain_rule =
            record.conversation.rules.iter().any(|it| it.quote.message == message.number);
        if reading.rules.is_empty() && reading.rulings.is_empty() && !has_plain_rule {
            return Ok(());
        }
        let record = self.file(MessageMark::of(message), &reading)?;
        self.tell_of_lifts(&reading, &rules);
        Ok(self.keep_lasting(&reading, &record)?)
    }

    fn file(&mut self, mark: MessageMark, reading: &Reading) -> Result<Record> {
        self.ensure_wanted()?;
        let how = Update::until(Instant::now() + READ_TIMEOUT).required();
        let updated = sessions::update(&mut self.session, how, |open| {
            if !open.record_mut().file_reading(mark, reading.clone()) {
                open.take_unconfirmed();
                open.record_mut().file_reading(mark, reading.clone());
            }
            Ok(())
        });
        Ok(updated?.record)
    }

    /// The user may have purged the session, or turned us off, while the model answered.
    fn ensure_wanted(&mut self) -> Result<()> {
        let env = self.session.env;
        self.session = Session::find(env, &self.session.id)?.context("the session was purged")?;
        Config::load(env)?.ensure_on_in(&self.session.state.project)
    }

    /// A model may have misread the message, so the user hears of each lift that ends a check.
    fn tell_of_lifts(&mut self, reading: &Reading, rules: &[ActiveRule]) {
        for ruling in reading.rulings.iter().filter(|ruling| ruling.effect != Effect::Allows) {
            let matters = |rule: &&ActiveRule| rule.memory.is_some() || !rule.checks.is_empty();
            for rule in rules.iter().filter(|rule| rule.text == ruling.rule).filter(matters) {
                self.tell(&notices::lifted(rule, ruling.effect, self.language));
            }
        }
    }

    /// Words that cannot be understood alone, or that were pasted, stay with their session.
    fn keep_lasting(&mut self, reading: &Reading, record: &Record) -> Result<()> {
        let lasting = reading.rules.iter().filter(|found| {
            found.lasts > Lasts::Session && !found.is_pasted && found.gloss.is_none()
        });
        for found in lasting {
            let mut rules = record.conversation.rules.in_force();
            let Some(rule) =
                rules.find(|it| it.memory.is_none() && text::is_same(&it.quote.text, &found.words))
            else {
                continue;
            };
            let commands = self.commands();
            if commands.find_active(&rule.id())?.memory.is_none() {
                let notes = NoteCommands::new(self.session.clone(), commands.deadline)?;
                notes.known_to_model().keep_for(&rule.id(), found.lasts == Lasts::Everywhere)?;
                let kept = commands.find(&rule.id())?;
                self.tell(&notices::receipt(&kept, self.language));
            }
        }
        Ok(())
    }

    fn write_checks(&mut self, asker: &mut Asker<'_>) -> Result<(), NoReply> {
        let (record, mut rules) = self.commands().record_and_rules()?;
        let failures = &self.session.state.reader.failures;
        // A message that is yet to be read may show that its wording made no rule.
        let read_up_to = self.session.state.reader.last_read.map_or(u32::MAX, |last| last.number);
        rules.retain(|rule| {
            rule.awaits_checks()
                && failures.allow(text::fingerprint(&rule.checked_words))
                && rule.message.is_none_or(|stated| stated <= read_up_to || rule.lasts.is_some())
        });
        for rule in rules.iter().take(MAX_RULES) {
            let outcome = self.commands().write_checks(asker, rule, &record);
            if let Err(cause) = &outcome {
                let hash = text::fingerprint(&rule.checked_words);
                self.session
                    .change(|state| state.reader.failures.note(hash, asker::is_final(cause)));
            }
            self.forgive(outcome)?;
            // A new message may ask for a call that is about to be made.
            self.session.reload()?;
            self.read_messages(asker)?;
        }
        Ok(())
    }

    fn follow_files(&mut self, asker: Option<&mut Asker<'_>>) -> Result<(), NoReply> {
        let is_asked_for =
            self.session.change(|state| std::mem::take(&mut state.reader.has_import));
        let outcome = self.commands().import_in_background(asker, is_asked_for);
        match &outcome {
            Ok(notices) => notices.iter().for_each(|notice| self.tell(notice)),
            Err(cause) if is_asked_for => self.tell(&notices::not_imported(cause, self.language)),
            Err(_) => {}
        }
        outcome.map(drop)
    }

    fn tell(&mut self, notice: &str) {
        self.session.change(|state| state.reader.notices.push(notice.to_owned()));
    }
}
