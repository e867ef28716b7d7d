//! Shows a progress bar on a terminal, once the work has taken long enough to be noticed.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use handoff_base::text::Language;
use indicatif::{ProgressBar, ProgressStyle};

/// Work that is over sooner than this shows no bar.
const DELAY: Duration = Duration::from_millis(200);

/// The bar is cleared when this is dropped.
pub struct Progress {
    template: &'static str,
    started: Instant,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    pub fn new(template: &'static str) -> Self {
        Self { template, started: Instant::now(), bar: OnceLock::new() }
    }

    pub fn set(&self, done: u64, total: u64) {
        if self.started.elapsed() > DELAY {
            let bar = self.bar.get_or_init(|| {
                let style = ProgressStyle::with_template(self.template);
                ProgressBar::new(total).with_style(style.unwrap_or(ProgressStyle::default_bar()))
            });
            bar.set_length(total);
            bar.set_position(done);
        }
    }

    /// Hides the bar while `print` runs.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        match self.bar.get() {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}

/// Gives `work` a function that it tells how many sessions are indexed, and of how many.
pub fn while_indexing<T>(language: Language, work: impl FnOnce(&dyn Fn(usize, usize)) -> T) -> T {
    let progress = Progress::new(language.pick(
        "Indexing sessions {wide_bar} {pos}/{len}",
        "正在为会话建立索引 {wide_bar} {pos}/{len}",
    ));
    work(&|done, total| progress.set(done as u64, total as u64))
}
