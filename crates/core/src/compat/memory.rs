//! Typed long-term memory.

pub use crate::internal::memory::{Filed, Kind, Memory, Status};

pub mod actions {
    pub use crate::internal::memory::actions::{Draft, Remembered, anchor};
}

pub mod classify {
    pub use crate::internal::memory::classify::{kind, split_reason, steps, tags};
}

pub mod familiar {
    pub use crate::internal::memory::familiar::matching;
}

pub mod promote {
    pub use crate::internal::host::claude::promote::{
        as_rule, as_topic, clear_set_aside, copies, mark, withdraw,
    };
}

pub mod request {
    pub use crate::internal::session::memory_request::{Request, read};
}

pub mod store {
    pub use crate::internal::memory::store::{Care, Store, root};

    pub mod undo {
        pub use crate::internal::memory::store::undo::{Change, last};
    }
}

pub mod summaries {
    pub use crate::internal::memory::summaries::{remove, write};
}

pub mod sync {
    pub use crate::internal::memory::sync::{Synced, run};
}
