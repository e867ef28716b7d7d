//! The tables in docs/performance.md.

mod hooks;
mod measure;
mod memory;

fn main() {
    hooks::run();
    memory::run();
}
