//! Measures the ranking figures in docs/internals/figures.md. The memories and queries are
//! model-written and model-labelled, by a model that had not seen this code. Tune on `tuning.tsv`
//! only.

use std::collections::HashMap;
use std::fmt;

use handoff_base::project::Project;
use handoff_base::{Environment, Timestamp};
use handoff_memory::Kind;
use handoff_memory::actions::Draft;
use handoff_memory::store::Store;

use crate::query::Filters;
use crate::{Request, find};

const NOW: Timestamp = 1_800_000_000;

/// These are the worst scores that pass. Raise them when the ranking improves.
const TUNING_FLOOR: Score = Score { queries: 110, first: 107, in_first_three: 109 };
const HELD_OUT_FLOOR: Score = Score { queries: 110, first: 100, in_first_three: 106 };

struct Score {
    queries: usize,
    first: usize,
    in_first_three: usize,
}

impl Score {
    /// `ranks` has the index of the right hit for each query.
    fn of(ranks: &[Option<usize>]) -> Self {
        let within = |places: usize| ranks.iter().flatten().filter(|rank| **rank < places).count();
        Self { queries: ranks.len(), first: within(1), in_first_three: within(3) }
    }

    fn reaches(&self, floor: &Self) -> bool {
        self.queries == floor.queries
            && self.first >= floor.first
            && self.in_first_three >= floor.in_first_three
    }
}

impl fmt::Display for Score {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { queries, first, in_first_three } = self;
        write!(out, "of {queries}, {first} first and {in_first_three} in the first three")
    }
}

fn rows<const COLUMNS: usize>(table: &str) -> impl Iterator<Item = [&str; COLUMNS]> {
    table.lines().map(|row| row.split('\t').collect::<Vec<_>>().try_into().unwrap())
}

#[test]
fn ranking() {
    let home = tempfile::tempdir().unwrap();
    let at = |now: Timestamp| Environment::new(home.path().to_owned(), [], now);
    let mut keys = HashMap::new();
    for [key, kind, project, days_ago, text] in rows(include_str!("cases/memories.tsv")) {
        let project = (project != "-").then(|| Project::named(project));
        let draft = Draft { text, kind: Kind::read(kind), project, ..Draft::default() };
        let env = at(NOW - days_ago.parse::<i64>().unwrap() * 86_400);
        keys.insert(Store::open_to_write(&env).unwrap().remember(&draft).unwrap().memory.id, key);
    }
    let env = at(NOW);
    let store = Store::open(&env, false).unwrap();
    let rank_of = |[query, project, right_keys]: [&str; 3]| {
        let folder = home.path().join(project);
        let hits =
            find(&store, &Request::new(&folder, query, &Filters::default(), 10)).unwrap().hits;
        hits.iter().position(|hit| keys.get(&hit.id).is_some_and(|key| right_keys.contains(key)))
    };

    let tuning_ranks: Vec<_> = rows(include_str!("cases/tuning.tsv")).map(rank_of).collect();
    // Only the tuning set's misses are shown, so that nothing is tuned on the other.
    for (row, rank) in include_str!("cases/tuning.tsv").lines().zip(&tuning_ranks) {
        if *rank != Some(0) {
            println!("{row} is at {rank:?}");
        }
    }
    let tuning = Score::of(&tuning_ranks);
    let held_out =
        Score::of(&rows(include_str!("cases/held-out.tsv")).map(rank_of).collect::<Vec<_>>());

    assert!(tuning.reaches(&TUNING_FLOOR), "tuning: {tuning}; held out: {held_out}");
    assert!(held_out.reaches(&HELD_OUT_FLOOR), "held out: {held_out}");
    insta::assert_snapshot!(format!("tuning: {tuning}\nheld out: {held_out}"));
}
