//! Search over memories, documents and sessions.

pub use crate::internal::search::{Hit, Results, Source, search, show};

pub mod query {
    pub use crate::internal::search::query::{Filters, Query, since};
}
