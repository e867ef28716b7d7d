//! Every text that we put before the model or on the user's screen during a session.

mod compose;
pub mod layer1;
pub mod status_line;
pub mod steering;
