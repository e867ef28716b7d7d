//! A `Proposal` is a check as a model gives it, with calls that it must stop and must let through.

use std::path::Path;

use handoff_base::text;
use serde::Deserialize;
use serde_json::Value;

use super::{Attempt, Check, Deed, Facts, FileChange, FileEdit, Intent, Site, WrittenCheck};

const PROJECT: &str = "/example/project";
const HOME: &str = "/example/home";
const USUAL_BRANCH: &str = "work";
const MAX_EXAMPLE_CALLS: usize = 20;
const MAX_SAYS_UNITS: usize = 200;

pub struct Proposal {
    pub written: WrittenCheck,
    stops: Vec<ExampleCall>,
    passes: Vec<ExampleCall>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ExampleCall {
    run: Option<String>,
    edit: Option<String>,
    create: Option<String>,
    delete: Option<String>,
    read: Option<String>,
    stop: Option<String>,
    text: Option<String>,
    fails: bool,
    /// This and the later calls are made on this branch.
    branch: Option<String>,
}

impl Proposal {
    /// Returns the check if it is well formed and does what its examples say. Otherwise the error
    /// says what is wrong, for the model.
    pub fn verify(given: &Value) -> Result<WrittenCheck, String> {
        let proposal = Self::read(given.clone())?;
        proposal.written.check.validate()?;
        let stopped = proposal.stopped_among(&proposal.stops)?;
        if !stopped.contains(&(proposal.stops.len() - 1)) {
            return Err("it does not stop the last call of `stops`".to_owned());
        }
        match proposal.stopped_among(&proposal.passes)?.first() {
            Some(index) => Err(format!("it stops call {} of `passes`", index + 1)),
            None => Ok(proposal.written),
        }
    }

    fn read(given: Value) -> Result<Self, String> {
        let Value::Object(mut fields) = given else { return Err("it is no object".to_owned()) };
        fields.retain(|_, value| !value.is_null());
        let mut calls = |name: &str| {
            let calls = match fields.shift_remove(name) {
                Some(Value::Array(calls)) => calls,
                one => Vec::from_iter(one),
            };
            if calls.is_empty() || calls.len() > MAX_EXAMPLE_CALLS {
                return Err(format!("`{name}` needs 1 to {MAX_EXAMPLE_CALLS} calls"));
            }
            serde_json::from_value(calls.into()).map_err(|error| format!("in `{name}`: {error}"))
        };
        let stops = calls("stops")?;
        let passes = calls("passes")?;
        let Some(Value::String(says)) = fields.shift_remove("says") else {
            return Err("`says` is missing".to_owned());
        };
        let check: Check = serde_json::from_value(fields.into()).map_err(|it| it.to_string())?;
        let written = WrittenCheck { says: text::clip(&says, MAX_SAYS_UNITS), check };
        Ok(Self { written, stops, passes })
    }

    /// Makes the calls one after another, and returns the indices of those that are stopped.
    fn stopped_among(&self, calls: &[ExampleCall]) -> Result<Vec<usize>, String> {
        let mut stopped = Vec::new();
        let mut past: Vec<Deed> = Vec::new();
        let mut branch = USUAL_BRANCH;
        let mut changed = Vec::new();
        for (index, call) in calls.iter().enumerate() {
            branch = call.branch.as_deref().unwrap_or(branch);
            let Some(intent) = call.intent() else {
                call.branch.as_ref().ok_or("a call of an example does nothing")?;
                continue;
            };
            let facts = Facts::Stated { branch: Some(branch.to_owned()), changed: changed.clone() };
            let site = Site::new(Path::new(PROJECT), Path::new(PROJECT), Path::new(HOME), facts);
            let attempt = Attempt::new(&intent, &site);
            if self.written.check.breach(&attempt, &site, &past).is_some() {
                stopped.push(index);
            }
            changed.extend(attempt.changes.iter().map(|change| change.path.clone()));
            past.extend(attempt.deeds(call.fails.then_some("Exit code 1")));
        }
        Ok(stopped)
    }
}

impl ExampleCall {
    fn intent(&self) -> Option<Intent> {
        let edit = |change, path: &Option<String>| {
            let new = Some(self.text.clone().unwrap_or_default());
            let edit = FileEdit { change, path: path.clone()?, old: Some(String::new()), new };
            Some(Intent::Edits(vec![edit]))
        };
        (self.run.clone().map(Intent::Command))
            .or_else(|| edit(FileChange::Update, &self.edit))
            .or_else(|| edit(FileChange::Add, &self.create))
            .or_else(|| edit(FileChange::Delete, &self.delete))
            .or_else(|| self.read.clone().map(Intent::Read))
            .or_else(|| self.stop.clone().map(Intent::EndTurn))
    }
}
