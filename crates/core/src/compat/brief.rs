//! The texts that a model or a user is given during a session.

pub mod layer1 {
    pub use crate::internal::render::layer1::{file, restored};
}

pub mod receipts {
    pub use crate::internal::render::receipts::{
        familiar_error, hit, line, remembered, resolved, results, undone, when,
    };
}

pub mod status_line {
    pub use crate::internal::render::status_line::{coloured, plain};
}

pub mod steering {
    pub use crate::internal::render::steering::{carried, text};
}
