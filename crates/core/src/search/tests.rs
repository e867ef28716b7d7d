//! The ranking figures in docs/recall.md. The memories and queries are model-written and model-labelled, by a
//! model that had not seen this code. Tune on `tuning.tsv` only.

use std::collections::HashMap;

use super::*;
use crate::internal::memory::actions::Draft;

const NOW: Timestamp = 1_800_000_000;

fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().map(|row| row.split('\t').collect())
}

#[test]
fn ranking() {
    let home = tempfile::tempdir().unwrap();
    let at = |now: Timestamp| Environment::new(home.path().to_owned(), [], now);
    let mut keys = HashMap::new();
    for row in rows(include_str!("cases/memories.tsv")) {
        let project = (row[2] != "-").then(|| Project::named(row[2]));
        let draft = Draft { text: row[4], kind: Kind::read(row[1]), project, ..Draft::default() };
        let env = at(NOW - row[3].parse::<i64>().unwrap() * 86_400);
        keys.insert(
            Store::open_to_write(&env).unwrap().remember(&draft).unwrap().memory.id,
            row[0],
        );
    }
    let env = at(NOW);
    let store = Store::open(&env, false).unwrap();
    let score = |table: &str| {
        let place_of = |row: Vec<&str>| {
            let hits = search(&store, &home.path().join(row[1]), row[0], &Filters::default(), 10)
                .unwrap()
                .hits;
            let place = hits
                .iter()
                .position(|hit| keys.get(&hit.id).is_some_and(|key| row[2].contains(key)));
            if place != Some(0) && table == include_str!("cases/tuning.tsv") {
                println!(
                    "{row:?} is at {place:?}, after {:?}",
                    hits.first().map(|hit| (keys.get(&hit.id), &hit.text))
                );
            }
            place
        };
        let places: Vec<Option<usize>> = rows(table).map(place_of).collect();
        let within = |most: usize| places.iter().flatten().filter(|place| **place < most).count();
        format!("of {}, {} first and {} in the first three", places.len(), within(1), within(3))
    };
    let (tuning, held_out) =
        (score(include_str!("cases/tuning.tsv")), score(include_str!("cases/held-out.tsv")));
    insta::assert_snapshot!(format!("tuning: {tuning}\nheld out: {held_out}"));
}
