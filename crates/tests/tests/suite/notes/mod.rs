//! The notes that a session carries, from a model's marked lines to the user's corrections.

mod carrying;
mod news;
mod one_list;
mod review;
