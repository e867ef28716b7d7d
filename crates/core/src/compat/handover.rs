//! Handing work to a later session.

pub mod document {
    pub use crate::internal::resume::document::{
        DocumentRequest as Order, add_notes, folder, write,
    };
}

pub mod resume {
    pub use crate::internal::resume::resumption::{
        BoardPart as Lead, Resumption, from_board_alone as without_saved, from_state as resume,
    };
}

pub mod saved {
    pub use crate::internal::resume::saved::{SavedState as Saved, StateFinder as Search};
}

pub mod start {
    pub use crate::internal::resume::start::{after_clear, brief};
}
