//! Handing work to a later session.

pub mod document {
    pub use crate::internal::resume::document::{Order, add_notes, folder, write};
}

pub mod resume {
    pub use crate::internal::resume::resumption::{Lead, Resumption, resume, without_saved};
}

pub mod saved {
    pub use crate::internal::resume::saved::{Saved, Search};
}

pub mod start {
    pub use crate::internal::resume::start::{after_clear, brief};
}
