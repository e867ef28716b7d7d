//! The tables in docs/internals/performance.md.

mod claude_mod;
mod codex;
mod growth;
mod guard;
mod hooks;
mod measure;
mod memory;
mod search;
mod sessions;
mod tasks;
mod views;

/// `cargo bench -- hooks` prints one of them.
fn main() {
    handoff_tests::plugin::use_release_build();
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let tables: [(&str, fn()); 10] = [
        ("codex", codex::run),
        ("growth", growth::run),
        ("guard", guard::run),
        ("hooks", hooks::run),
        ("memory", memory::run),
        ("mod", claude_mod::run),
        ("search", search::run),
        ("sessions", sessions::run),
        ("tasks", tasks::run),
        ("views", views::run),
    ];
    tables
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
        .for_each(|(_, run)| run());
}
