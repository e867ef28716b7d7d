//! Every text that a person or a model reads, and the composer that fits it into a budget.

pub(crate) mod compose;
pub mod describe;
pub(crate) mod document;
pub mod layer1;
pub mod layer2;
pub mod memories;
pub(crate) mod recalled;
pub mod receipts;
pub mod status_line;
pub mod steering;
pub(crate) mod writer_prompt;
