//! Trains the scorer of rules, and judges it on repositories that it was not trained on.
//! docs/internals/figures.md gives the command and the format of the data.

use std::collections::{BTreeSet, HashSet};
use std::fs;

use anyhow::{Context, Result, bail};
use handoff_base::text::WordIndex;
use handoff_rules::scorer::{Candidate, SLOTS, WEIGHT_STEP, Weights, candidates};
use serde::Deserialize;

/// Real rules are too few to learn from alone, so these model-written ones are always added.
const WRITTEN: [(Label, &str); 4] = [
    (Label::Rule, include_str!("../src/cases/rules.txt")),
    (Label::Rule, include_str!("../src/cases/training/rules.txt")),
    (Label::None, include_str!("../src/cases/not-rules.txt")),
    (Label::None, include_str!("../src/cases/training/not-rules.txt")),
];
/// A sentence counts so many times as much as one of real talk.
const REAL_RULE_IMPORTANCE: f32 = 5.0;
const WRITTEN_IMPORTANCE: f32 = 3.0;
const L2_PENALTY: f32 = 2.0;
const LEARNING_RATE: f32 = 0.3;
const ROUNDS: usize = 400;

#[derive(Deserialize)]
struct LabelledMessage {
    repo: String,
    text: String,
    label: Option<Label>,
    /// These words state the rule.
    span: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Label {
    Rule,
    Unclear,
    None,
}

struct Example<'a> {
    /// This is `None` for a model-written example.
    repo: Option<&'a str>,
    sentence: Candidate<'a>,
    is_rule: bool,
    importance: f32,
}

/// This says what became of a message when its repository was left out of training.
struct Prediction {
    label: Label,
    has_cue: bool,
    is_taken: bool,
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [data, output] = &arguments[..] else {
        bail!("usage: train_rules MESSAGES.jsonl WEIGHTS.bin");
    };
    let messages = read(data)?;
    let examples = examples(&messages);
    report(&cross_validate(&messages, &examples));
    fs::write(output, train(&examples, None)).with_context(|| format!("cannot write {output}"))
}

fn read(path: &str) -> Result<Vec<LabelledMessage>> {
    let data = fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
    let lines = (1..).zip(data.lines()).filter(|(_, line)| !line.trim().is_empty());
    lines
        .map(|(number, line)| {
            serde_json::from_str(line).with_context(|| format!("line {number} of {path}"))
        })
        .collect()
}

fn examples(messages: &[LabelledMessage]) -> Vec<Example<'_>> {
    let mut examples = Vec::new();
    for (label, table) in WRITTEN {
        for sentence in table.lines().filter(|line| !line.starts_with('#')).flat_map(candidates) {
            let is_rule = label == Label::Rule;
            examples.push(Example {
                repo: None,
                sentence,
                is_rule,
                importance: WRITTEN_IMPORTANCE,
            });
        }
    }
    // A prompt that someone sends again and again counts once.
    let mut seen = HashSet::new();
    for message in messages {
        let span = message.span.as_deref().unwrap_or(&message.text);
        for sentence in candidates(&message.text) {
            let (is_rule, importance) = match message.label {
                Some(Label::None) => (false, 1.0),
                Some(Label::Rule) if overlap(sentence.text, span) => (true, REAL_RULE_IMPORTANCE),
                _ => continue,
            };
            if seen.insert((&message.repo, sentence.text)) {
                examples.push(Example { repo: Some(&message.repo), sentence, is_rule, importance });
            }
        }
    }
    examples
}

fn overlap(one: &str, other: &str) -> bool {
    WordIndex::new(one).quotes(other) || WordIndex::new(other).quotes(one)
}

/// Runs AdaGrad over all examples at once. Nothing is random, so the same data gives the same
/// table.
fn train(examples: &[Example<'_>], left_out: Option<&str>) -> Weights {
    let mut weights = vec![0.0_f32; SLOTS];
    let mut squares = vec![f32::EPSILON; SLOTS];
    for _ in 0..ROUNDS {
        let mut gradient: Vec<f32> = weights.iter().map(|weight| L2_PENALTY * weight).collect();
        for example in examples.iter().filter(|one| left_out.is_none() || one.repo != left_out) {
            let features = &example.sentence.features;
            let score: f32 = features.iter().map(|(slot, value)| weights[*slot] * value).sum();
            let error = 1.0 / (1.0 + (-score).exp()) - f32::from(example.is_rule);
            for (slot, value) in features {
                gradient[*slot] += example.importance * error * value;
            }
        }
        for ((weight, square), slope) in weights.iter_mut().zip(&mut squares).zip(gradient) {
            *square += slope * slope;
            *weight -= LEARNING_RATE * slope / square.sqrt();
        }
    }
    std::array::from_fn(|slot| (weights[slot] / WEIGHT_STEP).round() as i8 as u8)
}

fn cross_validate(messages: &[LabelledMessage], examples: &[Example<'_>]) -> Vec<Prediction> {
    let repos: BTreeSet<&str> = messages.iter().map(|message| message.repo.as_str()).collect();
    let mut predictions = Vec::new();
    for repo in repos {
        let weights = train(examples, Some(repo));
        for message in messages.iter().filter(|message| message.repo == repo) {
            let Some(label) = message.label else { continue };
            let sentences = candidates(&message.text);
            let has_cue = sentences.iter().any(|sentence| sentence.cue.is_for_a_rule());
            let is_taken = sentences.iter().any(|sentence| sentence.is_rule(&weights));
            predictions.push(Prediction { label, has_cue, is_taken });
        }
    }
    predictions
}

fn report(predictions: &[Prediction]) {
    println!("Each repository is scored with weights that were trained without it.");
    println!("label     messages  with a cue  taken for a rule");
    for label in [Label::Rule, Label::Unclear, Label::None] {
        let count = |holds: fn(&Prediction) -> bool| {
            predictions
                .iter()
                .filter(|prediction| prediction.label == label && holds(prediction))
                .count()
        };
        println!(
            "{:<9} {:>8}  {:>10}  {:>16}",
            format!("{label:?}").to_lowercase(),
            count(|_| true),
            count(|prediction| prediction.has_cue),
            count(|prediction| prediction.is_taken),
        );
    }
}
