//! Work that moves between agents.
