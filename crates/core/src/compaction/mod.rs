//! Carries a session through a compaction: save point, layers, steering and restore.

pub(crate) mod conversation;
pub(crate) mod hooks;
pub(crate) mod layer1;
pub mod layer2;
pub(crate) mod layers;
pub(crate) mod pieces;
pub(crate) mod restore;
pub(crate) mod save_point;
mod stand_in;
pub(crate) mod steering;
