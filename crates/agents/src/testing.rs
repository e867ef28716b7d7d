//! The tests of all hosts share these helpers.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use handoff_base::Environment;
use handoff_session::record::Record;
use handoff_session::{Session, replay};

pub struct Home {
    pub env: Environment,
    _folder: tempfile::TempDir,
}

impl Home {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { env: Environment::new(folder.path().into(), [], 0), _folder: folder }
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.env.home.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn record(&self, transcript: &Path) -> Record {
        let agent = crate::of_transcript(transcript).agent();
        let session = Session::of_transcript(&self.env, agent, "s", &self.env.home, transcript);
        crate::peek_record(&session.unwrap(), Instant::now() + Duration::from_secs(600)).unwrap()
    }

    /// Returns why a transcript cannot be read.
    pub fn refusal(&self, transcript: &Path) -> String {
        let host = crate::of_transcript(transcript);
        let replayed = replay::replay(host, transcript, &Default::default(), |_, _, _| {}, |_| {});
        format!("{:#}", replayed.err().unwrap())
    }
}

pub fn said(record: &Record) -> Vec<&str> {
    record.conversation.messages().map(|message| message.text.as_str()).collect()
}

pub fn replies(record: &Record) -> Vec<&str> {
    let steps = record.conversation.exchanges.iter().flat_map(|exchange| &exchange.steps);
    steps.filter_map(|step| step.reply()).collect()
}

pub fn changed(record: &Record) -> Vec<&str> {
    record.work.changed.iter().map(|file| file.path.as_str()).collect()
}
