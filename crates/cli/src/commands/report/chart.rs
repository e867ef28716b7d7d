//! The chart of context use, in percent of its width and height, so that its labels keep their size on any screen.

use handoff_core::internal::host::Point;
use handoff_core::internal::session::gauge::Gauge;
use handoff_core::text::{Language, time};
use handoff_core::{Tokens, tr};

/// A longer pause is drawn as this long, or one night would flatten the days around it.
const LONGEST_PAUSE_SECONDS: i64 = 600;
/// More than a screen has pixels for.
const COLUMNS: f64 = 1_500.0;
const MOST_NUMBERED: usize = 16;

pub struct Chart {
    /// For a `polyline`.
    pub line: String,
    pub peak: Tokens,
    pub grid: Vec<Mark>,
    pub times: Vec<Mark>,
    pub save_point: Mark,
    pub threshold: Mark,
    /// Labelled with their numbers.
    pub compactions: Vec<Mark>,
}

pub struct Mark {
    /// From the left, or from the top.
    pub place: String,
    pub label: String,
}

impl Chart {
    /// `None` if there is nothing to draw.
    pub fn of(
        points: &[Point],
        compactions: usize,
        gauge: &Gauge,
        language: Language,
    ) -> Option<Self> {
        let peak = points.iter().map(|point| point.tokens).max()?;
        let step = [25_000, 50_000, 100_000, 250_000]
            .into_iter()
            .find(|step| step * 5 >= peak.max(gauge.limit()).0)
            .unwrap_or(peak.0.div_ceil(4));
        let top = (peak.max(gauge.limit()).0 / step).saturating_add(1).saturating_mul(step);
        let height =
            |tokens: Tokens| format!("{:.2}", 100.0 - tokens.0 as f64 * 100.0 / top as f64);
        let places = places(points);
        // A compaction after the last reply stands at the right edge.
        let compacted_at = |number: usize| {
            points
                .iter()
                .position(|point| point.compactions >= number)
                .map_or(100.0, |first| places[first])
        };
        let mut line = Vec::new();
        for (index, (point, place)) in points.iter().zip(&places).enumerate() {
            let next = points.get(index + 1).zip(places.get(index + 1));
            let is_turn = next.is_none_or(|(next, _)| next.compactions != point.compactions)
                || index == 0
                || points[index - 1].compactions != point.compactions;
            if is_turn
                || next.is_some_and(|(_, next)| {
                    (next * COLUMNS / 100.0).floor() > (place * COLUMNS / 100.0).floor()
                })
            {
                line.push(format!("{place:.2},{}", height(point.tokens)));
            }
            line.extend(
                next.map_or(Some(&100.0), |(next, place)| {
                    (next.compactions != point.compactions).then_some(place)
                })
                .map(|end| format!("{end:.2},{}", height(point.tokens))),
            );
        }
        let time_at = |place: f64| {
            let point = points[places.partition_point(|own| *own < place).min(points.len() - 1)];
            (point.at > 0).then(|| Mark { place: place.to_string(), label: text_of(point) })
        };
        let (save_point, limit, numbered) =
            (gauge.save_point(), gauge.limit(), compactions.div_ceil(MOST_NUMBERED));
        let compaction = |number: usize| Mark {
            place: format!("{:.2}", compacted_at(number)),
            label: if number.is_multiple_of(numbered) { number.to_string() } else { String::new() },
        };
        Some(Self {
            line: line.join(" "),
            peak,
            grid: (0..=top / step)
                .map(|line| Tokens(line * step))
                .map(|tokens| Mark { place: height(tokens), label: tokens.to_string() })
                .collect(),
            times: [0.0, 50.0, 100.0].into_iter().filter_map(time_at).collect(),
            save_point: Mark {
                place: height(save_point),
                label: tr!(language, "Save point {save_point}", "保存点 {save_point}"),
            },
            threshold: Mark {
                place: height(limit),
                label: tr!(language, "Threshold {limit}", "阈值 {limit}"),
            },
            compactions: (1..=compactions).map(compaction).collect(),
        })
    }
}

fn text_of(point: Point) -> String {
    time::absolute(point.at).chars().skip("2026-".len()).take("12-31 23:59".len()).collect()
}

fn places(points: &[Point]) -> Vec<f64> {
    let pauses =
        points.windows(2).map(|pair| (pair[1].at - pair[0].at).clamp(1, LONGEST_PAUSE_SECONDS));
    let elapsed: Vec<i64> = std::iter::once(0)
        .chain(pauses)
        .scan(0, |sum, pause| {
            *sum += pause;
            Some(*sum)
        })
        .collect();
    let whole = elapsed.last().copied().unwrap_or_default().max(1);
    elapsed.iter().map(|seconds| *seconds as f64 * 100.0 / whole as f64).collect()
}
