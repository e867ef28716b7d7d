//! Carrying a session through a compaction: the save point, the layers, the steering and the restore.

pub mod conversation;
pub mod hooks;
pub mod layer1;
pub mod layer2;
pub(crate) mod layers;
pub mod notices;
pub mod pieces;
pub mod restore;
pub mod save_point;
pub mod steering;
