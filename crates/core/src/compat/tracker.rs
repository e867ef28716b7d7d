//! The board's commands.

pub use crate::internal::board::commands::{Backup, Order, Outcome, Tracker};

pub mod overview {
    pub use crate::internal::board::commands::overview::describe;
}

pub mod plans {}

pub mod records {
    pub use crate::internal::board::records::reflect_in;
}

pub mod recovery {
    pub use crate::internal::resume::recovery::{Recovery, Wish};
}
