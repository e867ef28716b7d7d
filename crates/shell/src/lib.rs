//! Reads a shell command: what it runs, with which flags, what it writes, and how it ended.
//!
//! `script` splits the text into simple commands, and `chain` makes a `Step` of each, with its
//! folder and environment. `launcher` lists the programs that start another one. From a step, `run`
//! gives the guard every `Program` that is started, `invocation` gives the record one name for the
//! job, and `writes` gives both the files that change. `outcome` and `diagnosis` read the output.

pub mod chain;
pub mod condense;
pub mod diagnosis;
pub mod folder;
pub mod invocation;
mod launcher;
pub mod outcome;
mod powershell;
pub mod program;
pub mod read_only;
pub mod run;
mod script;
pub mod secrets;
pub mod steps;
pub mod writes;
