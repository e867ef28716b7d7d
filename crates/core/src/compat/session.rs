//! One session: its state, its record and its layers.

pub use crate::internal::session::{
    Compaction, Ending, Handoff, Layers, OpenRecord, Restore, Session, State,
};

pub mod describe {
    pub use crate::internal::render::describe::Describer;
}

pub mod gauge {
    pub use crate::internal::session::gauge::{Gauge, Level, Reading};
}

pub mod journal {
    pub use crate::internal::session::journal::Entry;
}

pub mod layer2 {
    pub use crate::internal::render::layer2::{budget, seal, write};
}

pub mod record {
    pub use crate::internal::session::record::{
        OPEN_SUMMARIES, Recalled, Record, Remembered, Resumed, Source, Summary,
    };

    pub mod commands {
        pub use crate::internal::session::record::commands::{Commands, Failure, Recipe, TestRun};
    }

    pub mod conversation {
        pub use crate::internal::session::record::conversation::{
            Conversation, Kind, Message, Reply,
        };
    }

    pub mod notes {
        pub use crate::internal::session::record::notes::{Kind, Note, Notes};
    }

    pub mod work {
        pub use crate::internal::session::record::work::{ChangedFile, Plan, Work};
    }

    pub mod written {
        pub use crate::internal::session::record::written::{
            Notebook, Place, SECTIONS, Subject, Written,
        };
    }
}

pub mod replay {
    pub use crate::internal::session::replay::replay;
}

pub mod retention {
    pub use crate::internal::session::retention::{layers_in, prune, purge_session};
}

pub mod rules {
    pub use crate::internal::session::rules::{EARLIER_SESSION, Quote, Rule, Rules, Sequel};
}

pub mod writer_state {
    pub use crate::internal::session::writer_state::{Outcome, Spent, WriterRun, WriterState};
}
