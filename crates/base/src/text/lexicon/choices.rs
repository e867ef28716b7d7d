//! `Choices` finds the products that a text names, so that "we moved to bun" can be seen to bear on
//! "use npm".

use super::synonyms::{self, Concept};

/// A project usually has one product in each of these fields.
const EXCLUSIVE_FIELDS: &[&str] = &[
    "api",
    "bundler",
    "cache",
    "ci",
    "cloud",
    "database",
    "e2e",
    "frontend-framework",
    "language",
    "orm",
    "package-manager",
    "queue",
    "state-management",
    "test-framework",
    "web-framework",
];

/// This lists the products that a text names, each with its field, such as SQLite in "database".
#[derive(Default)]
pub struct Choices(Vec<Choice>);

struct Choice {
    field: &'static str,
    product: &'static str,
}

impl Choice {
    fn of(concept: Concept) -> Option<Self> {
        let field = concept.nearest_broader().filter(|field| EXCLUSIVE_FIELDS.contains(field))?;
        let product = concept.first_name();
        // A product has no Chinese name, unlike an idea such as a migration.
        let is_idea = concept.has_chinese_name() || ["sql", "orm"].contains(&product);
        (!is_idea).then_some(Self { field, product })
    }

    fn is_rival_of(&self, other: &Self) -> bool {
        self.field == other.field && self.product != other.product
    }
}

impl Choices {
    pub fn in_text(text: &str) -> Self {
        let concepts = synonyms::concepts_in(&text.to_lowercase());
        Self(concepts.into_iter().filter_map(Choice::of).collect())
    }

    /// Returns whether this names a rival to one of `other`'s products.
    pub fn differs_from(&self, other: &Self) -> bool {
        self.0.iter().any(|ours| other.0.iter().any(|theirs| ours.is_rival_of(theirs)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_two_products_of_one_field_are_rivals() {
        let differ = |one, other| Choices::in_text(one).differs_from(&Choices::in_text(other));
        assert!(differ("Use npm", "改用Yarn"));
        assert!(!differ("Use Postgres", "PostgreSQL is down"));
        assert!(!differ("Use npm", "Use SQLite"));
        assert!(!differ("Use SQLite", "Write the migration in SQL"));
    }
}
