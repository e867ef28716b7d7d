//! The chart of context use, in percent of its width and height, so that its labels keep their size on any screen.

use handoff_agents::UsagePoint;
use handoff_base::Tokens;
use handoff_base::text::time;
use handoff_session::gauge::Gauge;

/// A longer pause is drawn as this long, or one night would flatten the days around it.
const MAX_PAUSE_SECONDS: i64 = 600;
/// More than a screen has pixels for.
const COLUMNS: f64 = 1_500.0;
/// So many numbers fit below each other in the plot.
const MAX_NUMBERED: usize = 10;
/// The width of a number on the narrowest phone, in percent of the plot.
const NUMBER_WIDTH: f64 = 13.0;
const GRID_PERCENT: u64 = 25;
const MAX_GRID_STEPS: u64 = 5;

pub struct Chart {
    /// For a `polyline`.
    pub line: String,
    pub grid: Vec<Level>,
    pub times: Vec<String>,
    pub peak: Level,
    pub window: Level,
    pub save_point: Level,
    pub threshold: Level,
    pub compactions: Vec<Cut>,
}

/// A compaction.
pub struct Cut {
    /// From the left.
    pub place: String,
    /// `None` for one of too many to number.
    pub number: Option<usize>,
    /// From the top. Numbers that would overlap stand in different rows.
    pub row: usize,
}

pub struct Level {
    /// From the top.
    pub place: String,
    pub tokens: Tokens,
    /// Of the window.
    pub percent: u64,
}

impl Chart {
    /// `None` if there is nothing to draw. `compactions` are their places among the file's summaries.
    pub fn of(points: &[UsagePoint], compactions: &[usize], gauge: &Gauge) -> Option<Self> {
        let peak = points.iter().map(|point| point.tokens).max()?;
        let window = gauge.window.tokens.max(Tokens(1));
        // The window may have been larger earlier in the session, so the peak can be above it.
        let highest = peak.0.saturating_mul(100).div_ceil(window.0).max(100);
        let step = GRID_PERCENT * highest.div_ceil(MAX_GRID_STEPS * GRID_PERCENT);
        let steps = highest.div_ceil(step);
        let top = window.share(steps * step).max(peak).0;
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
            (point.at > 0).then(|| text_of(point))
        };
        let numbered = compactions.len().div_ceil(MAX_NUMBERED);
        let mut row_ends: Vec<f64> = Vec::new();
        let compaction = |(number, place): (usize, &usize)| {
            let place = compacted_at(*place);
            let number = number.is_multiple_of(numbered).then_some(number);
            let row = row_ends.iter().position(|end| *end <= place).unwrap_or(row_ends.len());
            if number.is_some() {
                row_ends.resize(row_ends.len().max(row + 1), 0.0);
                row_ends[row] = place + NUMBER_WIDTH;
            }
            Cut { place: format!("{place:.2}"), number, row }
        };
        let level = |tokens: Tokens| Level {
            place: height(tokens),
            tokens,
            percent: tokens.percent_of(window),
        };
        Some(Self {
            line: line.join(" "),
            grid: (0..=steps).map(|line| level(window.share(line * step))).collect(),
            times: [0.0, 50.0, 100.0].into_iter().filter_map(time_at).collect(),
            peak: level(peak),
            window: level(window),
            save_point: level(gauge.save_point()),
            threshold: level(gauge.limit()),
            compactions: (1..).zip(compactions).map(compaction).collect(),
        })
    }
}

fn text_of(point: UsagePoint) -> String {
    time::absolute(point.at).chars().skip("2026-".len()).take("12-31 23:59".len()).collect()
}

fn places(points: &[UsagePoint]) -> Vec<f64> {
    let pauses =
        points.windows(2).map(|pair| (pair[1].at - pair[0].at).clamp(1, MAX_PAUSE_SECONDS));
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
