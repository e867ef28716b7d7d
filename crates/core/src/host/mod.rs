//! The agents. A host turns what its agent sends or stores into events, and our replies back.

pub mod claude;
