//! The task board, its backup in GitHub Issues, and plans.

pub use crate::internal::board::{Choice, FOLDER, Mark, PHASES, Question, Task};

pub mod board {
    pub use crate::internal::board::table::{Block, Board, PATH, Row, pair};
}

pub mod changes {
    pub use crate::internal::board::changes::{Changes, storable};
}

pub mod desk {
    pub use crate::internal::board::desk::{ARCHIVED_ROWS, Desk, exists_in};
}

pub mod file {
    pub use crate::internal::board::file::{Entry, Field, Step, TaskFile};
}

pub mod integrity {
    pub use crate::internal::board::integrity::{Drift, Side};
}

pub mod plan {
    pub use crate::internal::board::plan::{
        Assessor, Evidence, FOLDERS, History, Plan, Progress, StepProgress, Verdict, files, named,
    };

    pub mod index {
        pub use crate::internal::board::plan::index::{Index, NAME, PATH};
    }
}

pub mod remote {
    pub use crate::internal::board::remote::{Remote, Repository, Source, send_later};
}
