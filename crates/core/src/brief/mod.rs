//! Every text that we put before the model or on the user's screen during a session.

pub(crate) mod compose;
pub mod layer1;
pub(crate) mod recalled;
pub mod receipts;
pub(crate) mod save;
pub mod status_line;
pub mod steering;
