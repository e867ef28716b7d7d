//! The texts that a model or a user is given during a session.

#[deprecated(note = "these take format version 1's view of a record")]
pub mod layer1 {
    use crate::compat::version_1::Record;
    use crate::internal::render::describe::Describer;
    use crate::internal::render::layer1;
    use crate::internal::session::Layers;

    pub fn file(record: &Record, layers: &Layers, say: Describer<'_>) -> String {
        layer1::file(&record.to_current(), layers, say)
    }

    pub fn restored(
        record: &Record,
        layers: &Layers,
        say: Describer<'_>,
        summary: Option<&str>,
    ) -> String {
        layer1::restored(&record.to_current(), layers, say, summary)
    }
}

pub mod receipts {
    pub use crate::internal::render::receipts::{
        familiar_error, hit, line, remembered, resolved, results, undone, when,
    };
}

pub mod status_line {
    pub use crate::internal::render::status_line::{coloured, plain};
}

#[deprecated(note = "these take format version 1's view of a record")]
pub mod steering {
    use crate::compat::version_1::Record;
    use crate::internal::render::steering;
    use crate::text::Language;

    pub fn text(record: &Record, language: Language, is_manual: bool) -> String {
        steering::text(&record.to_current(), language, is_manual)
    }

    pub fn carried(record: &Record, heading: &'static str) -> String {
        steering::gists(&record.to_current(), heading, steering::FULL_LISTING)
    }
}
