//! What Claude Code sends, writes and accepts.

pub use crate::internal::host::claude::{CONTEXT_CAP_UNITS, Payload, Reply};

pub mod launch {
    pub use crate::internal::host::claude::launch::Launch;
}

pub mod own_memory {
    pub use crate::internal::host::claude::own_memory::{
        INDEX, INDEX_LINES, INDEX_UNITS, all_folders, folder, listed_files, loaded_part,
        loaded_text, markdown_below, rule_files,
    };

    /// A one-line value of the front matter, at any depth: `type` is often under `metadata`.
    #[deprecated(note = "it reads lines, and not YAML")]
    pub fn front_matter<'a>(text: &'a str, key: &str) -> Option<&'a str> {
        crate::internal::host::claude::front_matter::value_as_written(text, key)
    }
}

pub mod settings {
    pub use crate::internal::host::claude::settings::{files, user_file};
    pub use crate::internal::session::gauge::CompactionSettings;
}

pub mod shell {
    pub use crate::internal::shell::steps::{Step, working_steps};
}

pub mod speech {
    pub use crate::internal::host::claude::speech::{is_refusal, read, reason_for_refusal};
    pub use crate::internal::session::event::{
        LONGEST_MESSAGE_UNITS, Speech, is_slash_command, storable,
    };
}

pub mod summary {
    pub use crate::internal::host::claude::summary::body;
}

pub mod tool;
pub mod transcript;

pub mod window {
    pub use crate::internal::session::gauge::{HostFacts, Window};
}
